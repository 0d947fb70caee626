//! Automatic persisted queries: a client sends a query's hash, and its text only when asked to.

use alloy_primitives::hex;
use async_graphql::{Request, ServerError, Value};
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::errors::code;
use crate::api::wire;
use crate::catalogue::error::{Result, bad_input};

pub const NOT_FOUND: &str = "PERSISTED_QUERY_NOT_FOUND";
const CACHE_BYTES: u64 = 8 << 20;
const ENTRY_OVERHEAD_BYTES: usize = 200;
/// A longer query runs, but must be sent in full each time.
const LONGEST_KEPT_TEXT: usize = 64 << 10;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PersistedQuery {
    version: u32,
    sha256_hash: String,
}

pub fn named_in(request: &Request) -> Result<Option<PersistedQuery>> {
    match request.extensions.get("persistedQuery") {
        None | Some(Value::Null) => Ok(None),
        Some(given) => wire::decode("persistedQuery", &serde_json::json!(given)).map(Some),
    }
}

#[derive(Clone)]
struct ByBytes;

impl Weighter<String, String> for ByBytes {
    fn weight(&self, _: &String, text: &String) -> u64 {
        (ENTRY_OVERHEAD_BYTES + text.len()) as u64
    }
}

/// Texts by their hash. Nobody can file a text under another's hash, so all callers share them.
pub struct PersistedQueries(Cache<String, String, ByBytes>);

impl Default for PersistedQueries {
    fn default() -> Self {
        // Few items, so that a shard has room for the longest text.
        Self(Cache::with_weighter(256, CACHE_BYTES, ByBytes))
    }
}

impl PersistedQueries {
    /// Gives a request the text that it names by hash, or keeps the text that it brings.
    pub fn fill_in(&self, request: &mut Request) -> Result<(), ServerError> {
        let Some(named) = named_in(request)? else { return Ok(()) };
        if named.version != 1 {
            return Err(bad_input("`persistedQuery.version` must be 1").into());
        }
        let hash = named.sha256_hash.to_ascii_lowercase();
        if request.query.is_empty() {
            // Clients look for exactly this message.
            let not_found =
                || ServerError { extensions: code(NOT_FOUND), ..ServerError::new("PersistedQueryNotFound", None) };
            request.query = self.0.get(&hash).ok_or_else(not_found)?;
        } else if hex::encode(Sha256::digest(&request.query)) != hash {
            return Err(bad_input("`persistedQuery.sha256Hash` is not the hash of `query`").into());
        } else if request.query.len() <= LONGEST_KEPT_TEXT {
            self.0.insert(hash, request.query.clone());
        }
        Ok(())
    }
}
