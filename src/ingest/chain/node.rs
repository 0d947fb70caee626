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
        let (mut stretch, mut ranges) = (Stretch { logs: Vec::new(), to: from - 1 }, 0);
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
            Err(RpcError::Pruned(_)) => Ok(false),
            Err(error) => Err(error),
        }
    }
}
