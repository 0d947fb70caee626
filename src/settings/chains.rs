//! Which chains to follow, and how.

use std::time::Duration;

use alloy_primitives::Address;
use anyhow::{Context, ensure};
use url::Url;

use super::table::table;
use crate::agent::{default_stall_seconds, known_deployment};

const DEFAULT_POLL: Duration = Duration::from_secs(12);

table!(ChainSettings {
    id: i64 = 0,
    #[serde(deserialize_with = "super::parsed_list")]
    rpc_url: Vec<Url> = Vec::new(),
    identity_registry: Option<Address> = None,
    reputation_registry: Option<Address> = None,
    validation_registry: Option<Address> = None,
    start_block: Option<i64> = None,
    poll_ms: Option<u32> = None,
    stall_seconds: Option<u32> = None,
});

/// A chain with its defaults filled in.
#[derive(Clone)]
pub struct Chain {
    pub id: i64,
    pub rpc_urls: Vec<Url>,
    pub identity: Address,
    pub reputation: Option<Address>,
    pub validation: Option<Address>,
    pub start_block: i64,
    pub poll_interval: Duration,
    /// The operator chose the interval, so it is not lengthened to save calls.
    pub is_interval_fixed: bool,
    /// A node whose newest block is older than this has stalled.
    pub stall_seconds: Option<i64>,
}

impl Chain {
    pub fn registry(&self) -> String {
        format!("eip155:{}:{:#x}", self.id, self.identity)
    }

    pub fn addresses(&self) -> Vec<Address> {
        [Some(self.identity), self.reputation, self.validation].into_iter().flatten().collect()
    }
}

impl ChainSettings {
    pub fn resolve(&self) -> anyhow::Result<Chain> {
        ensure!(self.id > 0, "`id` must be set, and above 0");
        ensure!(self.start_block.is_none_or(|block| block >= 0), "`start_block` must not be negative");
        let is_http = |url: &Url| matches!(url.scheme(), "http" | "https");
        ensure!(!self.rpc_url.is_empty() && self.rpc_url.iter().all(is_http), "`rpc_url` must be an http or https URL");
        // Another identity registry numbers its agents differently, so no default applies to it.
        let known = known_deployment(self.id)
            .filter(|known| self.identity_registry.is_none_or(|named| named == known.registries[0]));
        let built_in = |index: usize| known.map(|known| known.registries[index]);
        let stall_seconds = self.stall_seconds.unwrap_or_else(|| default_stall_seconds(self.id));
        let no_deployment =
            "no deployment is known; describe it under [[chain]] in the settings file, with `identity_registry`";
        Ok(Chain {
            id: self.id,
            rpc_urls: self.rpc_url.clone(),
            identity: self.identity_registry.or(built_in(0)).context(no_deployment)?,
            reputation: self.reputation_registry.or(built_in(1)),
            validation: self.validation_registry.or(built_in(2)),
            start_block: self.start_block.or(known.map(|known| known.start_block)).unwrap_or(0),
            poll_interval: self.poll_ms.map_or(DEFAULT_POLL, |pause| Duration::from_millis(pause.max(10).into())),
            is_interval_fixed: self.poll_ms.is_some(),
            stall_seconds: (stall_seconds > 0).then_some(stall_seconds.into()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_known_chain_needs_only_a_url_and_another_registry_inherits_nothing() {
        let base =
            ChainSettings { id: 8453, rpc_url: vec!["http://127.0.0.1:1".parse().unwrap()], ..Default::default() };
        let known = base.resolve().unwrap();
        assert_eq!(known.registry(), "eip155:8453:0x8004a169fb4a3325136eb29fa0ceb6d2e539a432");
        assert_eq!((known.start_block, known.addresses().len()), (41_663_783, 3));

        let other = ChainSettings { identity_registry: Some(Address::repeat_byte(1)), ..base }.resolve().unwrap();
        assert_eq!((other.start_block, other.addresses().len()), (0, 1));
    }
}
