//! What may readers see of an agent's sources? A login or key in what the operator supplied is
//! used for fetching, and is taken out before anything is made for a reader.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};

use super::AgentUri;
use super::secret_values::without_secret_values;
use crate::agent::{AgentKey, Imported, Sources, TargetKind};
use crate::text::secrets::{has_secret, secrets_in, without_folder, without_secrets, without_secrets_but};

/// What to take out of the texts about one agent.
pub struct Secrets<'a> {
    /// What only looks like a secret, since a chain or a public document publishes it.
    published: HashSet<Cow<'a, str>>,
    folders: BTreeSet<&'a String>,
}

/// The texts of a record that may hold a URL.
fn texts(record: &Imported) -> impl Iterator<Item = &String> {
    let Imported { uri, registration, a2a_endpoint, image, description, ati_bundle, .. } = record;
    let single = [uri, registration, a2a_endpoint, image, description, ati_bundle].into_iter().flatten();
    single.chain(&record.cards).chain(record.tool_lists.keys()).chain(&record.warnings)
}

/// The document inside a record's URI, if that holds a secret. Its encoding would hide it from the search.
fn inline_secret(record: &Imported) -> Option<String> {
    match AgentUri::read(record.uri.as_ref().filter(|uri| !uri.starts_with("http"))?) {
        AgentUri::Inline(document) => {
            without_secret_values(&document).or_else(|| has_secret(&document).then_some(document))
        }
        _ => None,
    }
}

impl<'a> Secrets<'a> {
    /// `None` if the operator supplied none, which is nearly always so.
    pub fn of(sources: &'a Sources) -> Option<Self> {
        let (public, supplied): (Vec<_>, Vec<_>) = sources.all_records().partition(|record| record.is_public);
        let listing = sources.listing.iter().filter(|listing| listing.protected);
        let listed = listing.flat_map(|listing| listing.endpoints.iter().map(|endpoint| &endpoint.url));
        let folders: BTreeSet<&String> = supplied.iter().flat_map(|record| &record.secret_folders).collect();
        let has_any = supplied.iter().flat_map(|record| texts(record)).chain(listed).any(|text| has_secret(text))
            || supplied.iter().any(|record| inline_secret(record).is_some());
        if !has_any && folders.is_empty() {
            return None;
        }
        let is_open = |address: &str| !has_secret(address) && folders.iter().all(|folder| !address.contains(*folder));
        let openly_fetched = sources.fetched.iter().filter(|entry| is_open(&entry.target.address));
        let published = (sources.chain.iter().flat_map(|chain| chain.current_uri()))
            .chain(public.into_iter().flat_map(texts))
            .chain(openly_fetched.flat_map(|entry| &entry.outcome.body));
        Some(Self { published: published.flat_map(|text| secrets_in(text)).collect(), folders })
    }

    pub fn hide(&self, text: &str) -> String {
        let served = without_secrets_but(text, |secret| self.published.contains(secret));
        self.folders.iter().fold(served, |text, folder| without_folder(&text, folder))
    }
}

/// The sources without the operator's secrets. What was fetched keeps its order.
pub fn served_sources(sources: &Sources) -> Cow<'_, Sources> {
    let sources = without_clients_values(sources);
    let Some(secrets) = Secrets::of(&sources) else { return sources };
    let mut decoded = Sources::clone(&sources);
    let on_chain = sources.chain.as_ref().and_then(|chain| chain.current_uri());
    let records = decoded.records_mut();
    for record in records.filter(|record| !record.is_public && record.uri.as_ref() != on_chain) {
        if let Some(document) = inline_secret(record) {
            record.uri = Some(format!("data:application/json,{document}"));
        }
    }
    // Going through the stored form reaches every text, also in fields that are added later.
    let hidden = serde_json::to_string(&decoded).and_then(|stored| serde_json::from_str(&secrets.hide(&stored)));
    Cow::Owned(Sources { chain: sources.chain.clone(), ..hidden.unwrap_or_default() })
}

/// In the documents that the operator supplied, or gave the address of.
fn without_clients_values(sources: &Sources) -> Cow<'_, Sources> {
    let is_published = sources.chain.is_some() || sources.all_records().any(|record| record.is_public);
    let is_private = |kind: TargetKind| !is_published && [TargetKind::Registration, TargetKind::Card].contains(&kind);
    let supplied = sources.all_records().filter(|record| !record.is_public);
    let fetched = sources.fetched.iter().filter(|entry| is_private(entry.target.kind));
    let mut documents = (supplied.flat_map(|record| record.registration.iter().chain(&record.cards)))
        .chain(fetched.flat_map(|entry| &entry.outcome.body));
    if !documents.any(|text| without_secret_values(text).is_some()) {
        return Cow::Borrowed(sources);
    }
    let mut served = sources.clone();
    let clean = |text: &mut String| {
        if let Some(without) = without_secret_values(text) {
            *text = without;
        }
    };
    let supplied = served.records_mut().filter(|record| !record.is_public);
    supplied.flat_map(|record| record.registration.iter_mut().chain(&mut record.cards)).for_each(clean);
    let fetched = served.fetched.iter_mut().filter(|entry| is_private(entry.target.kind));
    fetched.flat_map(|entry| &mut entry.outcome.body).for_each(clean);
    Cow::Owned(served)
}

/// An off-chain id may be a URL.
pub fn served_key(key: AgentKey) -> AgentKey {
    match key.off_chain_parts().filter(|(_, name)| has_secret(name)) {
        Some((prefix, name)) => AgentKey::off_chain(prefix, &without_secrets(name)).unwrap_or(key),
        None => key,
    }
}

/// An export has no secrets, and importing it again must not take them from the stored record.
pub fn keep_secrets(record: &mut Imported, stored: &Imported) {
    let single = [
        (&mut record.uri, &stored.uri),
        (&mut record.registration, &stored.registration),
        (&mut record.a2a_endpoint, &stored.a2a_endpoint),
    ];
    let single = single.into_iter().filter_map(|(text, stored)| text.as_mut().zip(stored.as_ref()));
    for (text, stored) in single.chain(record.cards.iter_mut().zip(&stored.cards)) {
        if text != stored && has_secret(stored) && *text == without_secrets(stored) {
            text.clone_from(stored);
        }
    }
}
