//! How many of a search's matches have each value of a property.

use async_graphql::{Enum, SimpleObject};

use super::types::Health;
use crate::agent::Flag;

/// How many of the matching agents offer a skill.
#[derive(SimpleObject)]
pub struct SkillCount {
    /// The skill, in its commonest spelling.
    pub skill_id: String,
    /// The number of agents.
    pub count: u64,
}

/// How many of the matching agents are on a chain.
#[derive(SimpleObject)]
pub struct ChainCount {
    /// The chain; 0 for off-chain agents.
    pub chain_id: i64,
    /// Its display name.
    pub name: String,
    /// The number of agents.
    pub count: u64,
}

/// How many of the matching agents are in one state of health.
#[derive(SimpleObject)]
pub struct HealthCount {
    /// The state.
    pub health: Health,
    /// The number of agents.
    pub count: u64,
}

/// A protocol by which agents can be filtered.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    /// As in the condition `hasA2aEndpoint`.
    #[graphql(name = "A2A")]
    A2a,
    /// As in the condition `mcp`.
    Mcp,
    /// As in the condition `x402support`.
    #[graphql(name = "X402")]
    X402,
}

impl Protocol {
    pub fn of_flag(name: &str) -> Option<Self> {
        let protocols = [(Flag::HasA2aEndpoint, Self::A2a), (Flag::Mcp, Self::Mcp), (Flag::X402, Self::X402)];
        protocols.into_iter().find(|(flag, _)| flag.name() == name).map(|(_, protocol)| protocol)
    }
}

/// How many of the matching agents offer a protocol.
#[derive(SimpleObject)]
pub struct ProtocolCount {
    /// The protocol.
    pub protocol: Protocol,
    /// The number of agents.
    pub count: u64,
}

/// How many of the matching agents have a tag, on themselves or on a skill.
#[derive(SimpleObject)]
pub struct TagCount {
    /// The tag in lower case, as `skillTags_in` takes it.
    pub tag: String,
    /// The number of agents.
    pub count: u64,
}
