//! Why following a chain failed, and what that says about the node.

use super::provider_errors::RpcError;
use crate::limits::REORG_BLOCKS;
use crate::store::{StoreError, SyncState};

pub type Result<T, E = ChainError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum ChainError {
    #[error(transparent)]
    Rpc(#[from] RpcError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the node serves chain {found}, not chain {wanted}")]
    WrongChain { wanted: i64, found: i64 },
    #[error(
        "stopped at a reorg deeper than {REORG_BLOCKS} blocks, which cannot be undone; check the node, then run `agentdex remove --chain {0}` to sync afresh"
    )]
    ReorgTooDeep(i64),
    #[error("the node has stalled: {0}")]
    Stalled(String),
    #[error("the node has not shown that it has old logs, so another is tried first")]
    Unproven,
    /// What another process, or an earlier poll, has reported.
    #[error("{0}")]
    Reported(String),
}

impl ChainError {
    pub fn state(&self) -> SyncState {
        match self {
            Self::Rpc(RpcError::Throttled { .. }) => SyncState::Throttled,
            Self::Rpc(RpcError::Behind(_)) | Self::Stalled(_) => SyncState::Stalled,
            _ => SyncState::Failing,
        }
    }

    /// Whether the next attempt, or the next node, will usually do. It is then reported only if it keeps coming.
    pub fn is_passing(&self) -> bool {
        use RpcError::{Behind, Disabled, Moved, Pruned};
        matches!(self, Self::Unproven | Self::Rpc(Moved | Behind(_) | Pruned(_) | Disabled(_)))
    }

    /// After how many such failures in a row `index` gives the node up.
    pub fn attempts(&self) -> u32 {
        match self {
            Self::WrongChain { .. } | Self::ReorgTooDeep(_) | Self::Stalled(_) => 1,
            Self::Rpc(RpcError::Throttled { .. }) => 7,
            _ => 5,
        }
    }
}
