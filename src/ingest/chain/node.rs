//! One node of a chain, with what has been learned about it.

use alloy_primitives::Address;
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::OnceCell;

use super::blocks::{Header, Log, Quantity};
use super::error::{ChainError, Result};
use super::pace::Pace;
use super::provider_errors::RpcError;
use super::rpc::{Rpc, parse};
use crate::limits::REORG_BLOCKS;
use crate::settings::Chain;

pub struct Node {
    pub rpc: Rpc,
    pub pace: Mutex<Pace>,
    pub identity_registry: Address,
    /// The registries whose logs are read.
    pub addresses: Vec<Address>,
    pub has_multicall: OnceCell<bool>,
    /// Set once the registry has denied an id that cannot exist.
    pub tells_ids_apart: OnceCell<()>,
    chain_id: i64,
    serves_chain: OnceCell<()>,
}

/// The logs of the blocks up to `to`, in order.
pub struct Stretch {
    pub logs: Vec<Log>,
    pub to: i64,
}

impl Node {
    pub fn new(rpc: Rpc, chain: &Chain) -> Self {
        Self {
            rpc,
            pace: Mutex::default(),
            identity_registry: chain.identity,
            addresses: chain.addresses(),
            has_multicall: OnceCell::new(),
            tells_ids_apart: OnceCell::new(),
            chain_id: chain.id,
            serves_chain: OnceCell::new(),
        }
    }

    /// The newest block, once the node has shown that it serves this chain.
    pub async fn head(&self) -> Result<Header> {
        let check = async || match parse(self.rpc.call(&("eth_chainId", json!([]))).await)? {
            Quantity(found) if found == self.chain_id => Ok(()),
            Quantity(found) => Err(ChainError::WrongChain { wanted: self.chain_id, found }),
        };
        self.serves_chain.get_or_try_init(check).await?;
        Ok(self.rpc.latest_header().await?)
    }

    /// Reads from `from` towards `to`, in at most `most_ranges` ranges of the size that the node takes.
    pub async fn stretch(&self, from: i64, to: i64, most_ranges: usize) -> Result<Stretch, RpcError> {
        let mut stretch = Stretch { logs: Vec::new(), to: from - 1 };
        let mut ranges = 0;
        while stretch.to < to && ranges < most_ranges {
            let blocks = self.pace.lock().blocks().min(to - stretch.to);
            match self.rpc.logs(stretch.to + 1, stretch.to + blocks, &self.addresses).await {
                Ok(logs) => {
                    self.pace.lock().answered(blocks, logs.len());
                    stretch.logs.extend(logs);
                    stretch.to += blocks;
                    ranges += 1;
                }
                Err(error) => self.pace.lock().failed(blocks, error)?,
            }
        }
        Ok(stretch)
    }

    /// Whether it still has the logs of a block that is known to have some.
    pub async fn has_logs_at(&self, block: i64) -> Result<bool, RpcError> {
        match self.stretch(block, block, 1).await {
            Ok(stretch) => Ok(!stretch.logs.is_empty()),
            Err(error) => match self.diagnose(error, block).await {
                RpcError::Pruned(_) => Ok(false),
                error => Err(error),
            },
        }
    }

    /// Whether it keeps refusing the logs of this one block.
    pub async fn refuses_block(&self, block: i64) -> Result<bool, RpcError> {
        for _ in 0..2 {
            match self.rpc.logs(block, block, &self.addresses).await {
                Ok(_) => return Ok(false),
                Err(RpcError::Pruned(_)) => break,
                Err(error @ RpcError::Throttled { .. }) => return Err(error),
                Err(_) => {}
            }
        }
        Ok(true)
    }

    /// What a failure to give the logs from `block` on amounts to, whatever its words: `Pruned` if
    /// the node gives newer ones, `Disabled` if it refuses those too, and otherwise the same error.
    pub async fn diagnose(&self, error: RpcError, block: i64) -> RpcError {
        if matches!(error, RpcError::Pruned(_) | RpcError::Throttled { .. } | RpcError::Moved) {
            return error;
        }
        let Ok(Header { number: Quantity(head), .. }) = self.rpc.latest_header().await else { return error };
        // Near the head, a node that fails is more likely to be catching up.
        if (!error.is_refusal() && head - block <= REORG_BLOCKS) || self.refuses_block(block).await != Ok(true) {
            return error;
        }
        let words = match &error {
            RpcError::Disabled(words) | RpcError::Rejected(words) => words.clone(),
            other => other.to_string(),
        };
        match self.rpc.logs(head, head, &self.addresses).await {
            Ok(_) => RpcError::Pruned(words),
            Err(refusal) if refusal.is_refusal() => RpcError::Disabled(words),
            Err(_) => error,
        }
    }
}
