//! The entity `AgentMetadata`.

use async_graphql::{ID, SimpleObject};

use super::agent::Agent;
use super::scalars::{BigInt, Bytes};
use crate::agent::{AgentKey, Metadata, RecordBody};
use crate::api::graphql::engine::lists::Lazy;
use crate::catalogue::FoundRecord;

pub fn metadata_id(agent: &AgentKey, entry: &Metadata) -> String {
    format!("{agent}:{}", entry.key)
}

/// An on-chain key/value entry of an agent.
#[derive(SimpleObject)]
pub struct AgentMetadata {
    /// `CHAIN:AGENTID:KEY`.
    id: ID,
    /// Whose entry it is.
    agent: Lazy<Agent>,
    /// The key.
    key: String,
    /// The value.
    value: Bytes,
    /// When it was last set, in Unix seconds.
    updated_at: BigInt,
}

impl AgentMetadata {
    /// `None` for a record of another kind.
    pub fn new(FoundRecord { key, agent, record }: FoundRecord) -> Option<Self> {
        let RecordBody::Metadata(entry) = record.body else { return None };
        Some(Self {
            id: metadata_id(&key, &entry).into(),
            agent: Agent::lazy(agent),
            value: Bytes(entry.value.to_string()),
            key: entry.key,
            updated_at: BigInt::of(record.event.time),
        })
    }

    /// The size of its unbounded texts.
    pub fn text_bytes(&self) -> usize {
        self.id.len() + self.key.len() + self.value.0.len()
    }
}
