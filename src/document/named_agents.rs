//! Reads the `registrations` list, in which a document says which agents it belongs to.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::json;
use crate::agent::{Account, AgentKey, Sources};

/// One usable entry of a `registrations` list.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NamedAgent {
    pub key: AgentKey,
    /// `eip155:CHAIN:0xlowercase`.
    pub registry: String,
}

impl NamedAgent {
    /// An imported agent may not say which registry it is in, and then any on its chain will do.
    pub fn is(&self, key: &AgentKey, sources: &Sources) -> bool {
        self.key == *key && sources.registry().is_none_or(|registry| registry == self.registry)
    }
}

/// The entries of a document's `registrations` that have an id and a registry.
pub fn named_agents(document: &str) -> Vec<NamedAgent> {
    #[derive(Deserialize)]
    struct Document<'a> {
        #[serde(borrow)]
        registrations: &'a RawValue,
    }
    // The text is read again, because a uint256 would not survive a parsed number.
    let read = |text: &str| {
        let Document { registrations } = serde_json::from_str(text).ok()?;
        let entries = serde_json::from_str(registrations.get()).unwrap_or_else(|_| vec![registrations]);
        Some(entries.into_iter().filter_map(read_entry).collect())
    };
    let text = json::trim(document);
    read(text).or_else(|| read(&json::repair(text))).unwrap_or_default()
}

fn read_entry(entry: &RawValue) -> Option<NamedAgent> {
    let entry: HashMap<Cow<str>, &RawValue> = serde_json::from_str(entry.get()).ok()?;
    let registry = Account::parse(&json::scalar_text(entry.get("agentRegistry")?)?);
    let chain_id = registry.chain_id.filter(|id| *id > 0 && registry.is_ethereum_address())?;
    let key = AgentKey::new(chain_id, &json::scalar_text(entry.get("agentId")?)?).ok()?;
    Some(NamedAgent { key, registry: format!("eip155:{}", registry.on_chain(chain_id)) })
}
