//! The addresses that are fetched or probed. Their names are stored.

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

use crate::text::digest::digest;

/// Something to fetch, shared by all agents that name it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Target {
    pub kind: TargetKind,
    pub address: String,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, EnumString, IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum TargetKind {
    /// An agent URI: `https://…`, `http://…`, `ipfs://…`, `ipns://…` or `ar://…`.
    Registration,
    /// An A2A endpoint, at or near which a card is sought.
    Card,
    /// A registered endpoint, asked only whether it answers.
    Probe,
    /// An account, `CHAIN:0x…`, whose controller the chain is asked for.
    Controller,
    /// An MCP server, asked whether it is there, and for its tools.
    Mcp,
    /// A domain's list of the agents that it vouches for. The body has a line `CHAIN:AGENTID REGISTRY` for each.
    Domain,
    /// The JSON Web Key Set with which a card may have been signed.
    Keys,
    /// An A2A interface, asked for a task that does not exist. Each transport and version has its own request.
    #[serde(rename = "a2a-jsonrpc")]
    #[strum(serialize = "a2a-jsonrpc")]
    A2aJsonRpc,
    #[serde(rename = "a2a-rest")]
    #[strum(serialize = "a2a-rest")]
    A2aRest,
    #[serde(rename = "a2a-0.3-jsonrpc")]
    #[strum(serialize = "a2a-0.3-jsonrpc")]
    A2a03JsonRpc,
    #[serde(rename = "a2a-0.3-rest")]
    #[strum(serialize = "a2a-0.3-rest")]
    A2a03Rest,
}

impl TargetKind {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn is_a2a_probe(self) -> bool {
        matches!(self, Self::A2aJsonRpc | Self::A2aRest | Self::A2a03JsonRpc | Self::A2a03Rest)
    }

    /// Whether it is an address to call, so that an answer shows the agent itself to be alive.
    pub fn is_probe(self) -> bool {
        matches!(self, Self::Probe | Self::Mcp) || self.is_a2a_probe()
    }

    /// Whether its answer may give an agent addresses or skills.
    pub fn describes_agent(self) -> bool {
        matches!(self, Self::Registration | Self::Card | Self::Mcp)
    }
}

impl Target {
    /// Ends the name of a host under which failed fetches wait apart.
    pub const RETRIES: &str = " retries";

    pub fn new(kind: TargetKind, address: impl Into<String>) -> Self {
        Self { kind, address: address.into() }
    }

    /// The stored form.
    pub fn text(&self) -> String {
        [self.kind.name(), " ", &self.address].concat()
    }

    /// What its uptime is stored under.
    pub fn digest(&self) -> i64 {
        digest(self.text()) as i64
    }

    /// Reads what [`Self::text`] wrote.
    pub fn parse(text: &str) -> Option<Self> {
        let (kind, address) = text.split_once(' ')?;
        Some(Self::new(kind.parse().ok()?, address))
    }

    /// Content that is named by its hash never changes, so one success is enough.
    pub fn is_immutable(&self) -> bool {
        self.address.starts_with("ipfs://") || self.address.starts_with("ar://")
    }

    /// Set for an address that has no host of its own, and is fetched through gateways.
    pub fn network(&self) -> Option<&'static str> {
        match self.address.split_once("://")?.0 {
            "ipfs" | "ipns" => Some("ipfs"),
            "ar" => Some("arweave"),
            _ => None,
        }
    }

    /// Who bears the load of fetching it: `host:port`, its network or `chain ID`.
    pub fn host(&self) -> String {
        if self.kind == TargetKind::Controller {
            return Self::chain_host(self.address.split(':').next().unwrap_or_default());
        }
        if let Some(network) = self.network() {
            return network.to_owned();
        }
        let after_scheme = self.address.split_once("://").map_or("", |(_, rest)| rest);
        let authority = after_scheme.split(['/', '?', '#']).next().unwrap_or_default();
        authority.rsplit('@').next().unwrap_or_default().to_owned()
    }

    /// A whole network shares its gateways, so content that is gone waits apart and delays nothing new.
    pub fn retry_host(&self) -> String {
        if self.network().is_some() { self.host() + Self::RETRIES } else { self.host() }
    }

    pub fn chain_host(chain_id: impl fmt::Display) -> String {
        format!("chain {chain_id}")
    }
}
