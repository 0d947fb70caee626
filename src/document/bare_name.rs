//! What a document without an id is known by: its name and its address.

use std::collections::HashMap;

use alloy_primitives::hex;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Card, Registration, web_url};
use crate::agent::Imported;
use crate::text::digest::digest;
use crate::text::secrets::without_secrets;

/// The part of an off-chain id that stands for a text.
pub fn short_hash(text: &str) -> String {
    hex::encode(&Sha256::digest(text.as_bytes())[..10])
}

/// A hash of the record's name and first address, which survives edits to everything else. A document
/// with neither is known by its text. It is stored, so it never changes.
pub fn bare_name(record: &Imported) -> String {
    let registration =
        record.registration.as_deref().and_then(|text| Registration::read(text).ok()).unwrap_or_default();
    let card = record.cards.first().and_then(|text| Card::read(text).ok()).unwrap_or_default();
    let name = registration.claims.name.as_ref().or(card.claims.name.as_ref()).or(record.name.as_ref());
    let mut addresses = (card.urls.iter())
        .chain(&registration.a2a_endpoints)
        .chain(&record.a2a_endpoint)
        .chain(registration.claims.interfaces.iter().map(|interface| &interface.url))
        .chain(registration.claims.endpoints.iter().map(|endpoint| &endpoint.url))
        .chain(&record.uri);
    let address = addresses.next().map(|address| one_spelling(address));
    if name.is_none() && address.is_none() {
        let documents = record.registration.iter().chain(&record.cards);
        return short_hash(&documents.flat_map(|text| text.split_whitespace()).collect::<String>());
    }
    short_hash(&format!("{}\n{}", name.map_or("", String::as_str), address.unwrap_or_default()))
}

/// The ids of the bare documents in one import or pull. Different documents with one name and address each get their own.
#[derive(Default)]
pub struct BareIds {
    /// By the digest of a name, how many different documents had it.
    counts: HashMap<u64, u32>,
    /// By the digest of a document, its number among those.
    numbers: HashMap<u64, u32>,
}

impl BareIds {
    pub fn of(&mut self, record: &Imported) -> String {
        let name = bare_name(record);
        let number = self.numbers.entry(digest(json!(record).to_string())).or_insert_with(|| {
            let count = self.counts.entry(digest(&name)).or_default();
            *count += 1;
            *count
        });
        if *number == 1 { name } else { short_hash(&format!("{name} {number}")) }
    }
}

fn one_spelling(address: &str) -> String {
    let url = web_url(address).map_or_else(|_| address.to_owned(), String::from);
    without_secrets(url.trim_end_matches('/'))
}
