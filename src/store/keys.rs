//! An agent's key as the tables hold it.

use super::{Result, StoreError};
use crate::agent::AgentKey;

pub(super) fn stored_key(chain_id: i64, agent_id: &str) -> Result<AgentKey> {
    AgentKey::new(chain_id, agent_id).map_err(|error| StoreError::Unreadable(error.to_string()))
}
