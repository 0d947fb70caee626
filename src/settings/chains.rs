//! Which chains to follow, and where the ERC-8004 registries of the known ones are.

use std::time::Duration;

use alloy_primitives::{Address, address};
use anyhow::{Context, ensure};
use serde::Deserialize;
use url::Url;

/// Identity, reputation and validation. The last has no confirmed deployment, but an address
/// without a contract only stays silent.
const MAINNET: [Address; 3] = [
    address!("8004A169FB4a3325136EB29fA0ceB6D2e539a432"),
    address!("8004BAa17C55a88189AE136b182e5fdA19dE9b63"),
    address!("8004Cc8439f36fd5F9F049D9fF86523Df6dAAB58"),
];
const TESTNET: [Address; 3] = [
    address!("8004A818BFB912233c491871b3d84c89A494BD9e"),
    address!("8004B663056A597Dffe9eCcC1965A193B7388713"),
    address!("8004Cb1BF31DAf7788923b405b754f57acEB4272"),
];

/// Id, name, registries and start block; 0 where the deployment block is not known.
const KNOWN: [(i64, &str, [Address; 3], i64); 20] = [
    (1, "Ethereum", MAINNET, 24_339_924),
    (10, "Optimism", MAINNET, 0),
    (56, "BSC", MAINNET, 79_031_671),
    (100, "Gnosis", MAINNET, 0),
    (137, "Polygon", MAINNET, 82_458_528),
    (143, "Monad", MAINNET, 52_952_898),
    (196, "XLayer", MAINNET, 0),
    (2741, "Abstract", MAINNET, 0),
    (5000, "Mantle", MAINNET, 0),
    (8453, "Base", MAINNET, 41_663_799),
    (42_161, "Arbitrum", MAINNET, 0),
    (42_220, "Celo", MAINNET, 0),
    (43_114, "Avalanche", MAINNET, 0),
    (59_144, "Linea", MAINNET, 0),
    (167_000, "Taiko", MAINNET, 0),
    (534_352, "Scroll", MAINNET, 0),
    (97, "BSC testnet", TESTNET, 77_785_485),
    (10_143, "Monad testnet", TESTNET, 10_392_352),
    (84_532, "Base Sepolia", TESTNET, 37_174_254),
    (11_155_111, "Sepolia", TESTNET, 9_980_000),
];

pub fn chain_name(chain_id: i64) -> String {
    match KNOWN.iter().find(|known| known.0 == chain_id) {
        Some((_, name, ..)) => (*name).to_owned(),
        None if chain_id == 0 => "Off-chain".to_owned(),
        None => format!("Chain {chain_id}"),
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChainSettings {
    pub id: i64,
    #[serde(default, alias = "rpc_urls", deserialize_with = "super::parsed_list")]
    pub rpc_url: Vec<Url>,
    pub identity_registry: Option<Address>,
    pub reputation_registry: Option<Address>,
    pub validation_registry: Option<Address>,
    pub start_block: Option<i64>,
    pub poll_ms: Option<u32>,
}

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
        ensure!(self.id > 0, "the id must be above 0");
        ensure!(self.start_block.is_none_or(|block| block >= 0), "`start_block` must not be negative");
        let is_http = |url: &Url| matches!(url.scheme(), "http" | "https");
        ensure!(!self.rpc_url.is_empty() && self.rpc_url.iter().all(is_http), "`rpc_url` must be an http or https URL");
        // Another identity registry numbers its agents differently, so no default applies to it.
        let known = KNOWN.iter().find(|(id, _, registries, _)| {
            *id == self.id && self.identity_registry.is_none_or(|named| named == registries[0])
        });
        let built_in = |index: usize| known.map(|(_, _, registries, _)| registries[index]);
        let no_deployment =
            "no deployment is known; describe it under [[chain]] in the settings file, with `identity_registry`";
        Ok(Chain {
            id: self.id,
            rpc_urls: self.rpc_url.clone(),
            identity: self.identity_registry.or(built_in(0)).context(no_deployment)?,
            reputation: self.reputation_registry.or(built_in(1)),
            validation: self.validation_registry.or(built_in(2)),
            start_block: self.start_block.or(known.map(|(.., start)| *start)).unwrap_or(0),
            poll_interval: Duration::from_millis(self.poll_ms.unwrap_or(2000).max(10).into()),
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
        assert_eq!((known.start_block, known.addresses().len()), (41_663_799, 3));

        let other = ChainSettings { identity_registry: Some(Address::repeat_byte(1)), ..base }.resolve().unwrap();
        assert_eq!((other.start_block, other.addresses().len()), (0, 1));
    }
}
