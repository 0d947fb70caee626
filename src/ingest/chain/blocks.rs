//! Reads headers and logs from a node.

use std::collections::{BTreeSet, HashMap};

use alloy_primitives::{Address, B256, Bytes};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::provider_errors::RpcError;
use super::rpc::{Call, Reply, Rpc, parse};
use crate::store::LoggedBlock;

/// A block number, time or index.
#[derive(Clone, Copy, Debug)]
pub struct Quantity(pub i64);

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let number = match Value::deserialize(source)? {
            Value::String(text) => text.strip_prefix("0x").and_then(|digits| i64::from_str_radix(digits, 16).ok()),
            other => other.as_i64(),
        };
        // Leaves room for arithmetic on it.
        number
            .filter(|number| (0..1 << 62).contains(number))
            .map(Self)
            .ok_or_else(|| serde::de::Error::custom("expected a hex quantity"))
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    pub number: Quantity,
    pub hash: B256,
    pub parent_hash: Option<B256>,
    pub timestamp: Quantity,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Log {
    pub address: Address,
    pub topics: Vec<B256>,
    pub data: Bytes,
    pub block_number: Quantity,
    pub block_hash: B256,
    pub block_timestamp: Option<Quantity>,
    pub transaction_hash: Option<B256>,
    pub log_index: Quantity,
    pub removed: Option<bool>,
}

pub fn by_block(logs: &[Log]) -> impl Iterator<Item = &[Log]> {
    logs.chunk_by(|left, right| left.block_number.0 == right.block_number.0)
}

/// Enough of each block to tell later whether its logs are still the same.
pub fn logged_blocks(logs: &[Log]) -> Vec<LoggedBlock> {
    let summary = |logs: &[Log]| LoggedBlock {
        block: logs[0].block_number.0,
        hash: logs[0].block_hash.to_string(),
        logs: logs.len(),
    };
    by_block(logs).map(summary).collect()
}

fn header_call(block: i64) -> Call {
    ("eth_getBlockByNumber", json!([format!("{block:#x}"), false]))
}

fn header_in(reply: Option<Reply>, block: i64) -> Result<Header, RpcError> {
    let header = reply.map(parse::<Option<Header>>).transpose()?.flatten();
    header.ok_or_else(|| RpcError::Behind(format!("it does not have block {block} yet")))
}

impl Rpc {
    pub async fn latest_header(&self) -> Result<Header, RpcError> {
        let header: Option<Header> = parse(self.call(&("eth_getBlockByNumber", json!(["latest", false]))).await)?;
        header.ok_or_else(|| RpcError::Behind("it has no block yet".to_owned()))
    }

    pub async fn header(&self, block: i64) -> Result<Header, RpcError> {
        header_in(Some(self.call(&header_call(block)).await), block)
    }

    /// In order. They may lack their times.
    pub async fn logs(&self, from: i64, to: i64, addresses: &[Address]) -> Result<Vec<Log>, RpcError> {
        let filter = json!([{"fromBlock": format!("{from:#x}"), "toBlock": format!("{to:#x}"), "address": addresses}]);
        let mut logs: Vec<Log> = parse(self.call(&("eth_getLogs", filter)).await)?;
        logs.retain(|log| log.removed != Some(true) && (from..=to).contains(&log.block_number.0));
        logs.sort_by_key(|log| (log.block_number.0, log.log_index.0));
        logs.dedup_by_key(|log| (log.block_number.0, log.log_index.0, log.transaction_hash));
        Ok(logs)
    }

    /// Behind a load balancer, logs can lag headers. Asked by hash, a lagging node has to admit it.
    /// This checks `logs` against the blocks from `first` to `last`.
    pub async fn confirm_logs(
        &self,
        first: i64,
        last: &Header,
        logs: &[Log],
        addresses: &[Address],
    ) -> Result<(), RpcError> {
        let first_unproven = logs.last().map_or(first, |newest| first.max(newest.block_number.0 + 1));
        let earlier = first_unproven..last.number.0;
        let headers = self.call_all(&Vec::from_iter(earlier.clone().map(header_call))).await;
        let mut hashes = vec![last.hash];
        for (block, reply) in earlier.zip(headers) {
            hashes.push(header_in(Some(reply), block)?.hash);
        }
        let by_hash = |hash: &B256| ("eth_getLogs", json!([{"blockHash": hash, "address": addresses}]));
        for (hash, reply) in hashes.iter().zip(self.call_all(&Vec::from_iter(hashes.iter().map(by_hash))).await) {
            let in_block =
                |logs: &[Log]| logs.iter().filter(|log| log.block_hash == *hash && log.removed != Some(true)).count();
            match parse::<Vec<Log>>(reply) {
                Ok(confirmed) if in_block(&confirmed) > in_block(logs) => {
                    return Err(RpcError::Behind("it left out the newest logs".to_owned()));
                }
                // Not every node can filter by hash.
                Err(error) if !error.is_refusal() => return Err(error),
                Ok(_) | Err(_) => {}
            }
        }
        Ok(())
    }

    /// Fails unless the node's logs have got as far as this block.
    pub async fn confirm_logs_reach(&self, block: &Header, addresses: &[Address]) -> Result<(), RpcError> {
        match self.call(&("eth_getLogs", json!([{"blockHash": block.hash, "address": addresses}]))).await {
            Err(error) if !error.is_refusal() => Err(error),
            Ok(_) | Err(_) => Ok(()),
        }
    }

    pub async fn fill_in_times(&self, logs: &mut [Log]) -> Result<(), RpcError> {
        // Some nodes send the field and leave it at zero.
        let lacks_time = |log: &Log| log.block_timestamp.is_none_or(|time| time.0 == 0);
        let blocks: BTreeSet<i64> = logs.iter().filter(|log| lacks_time(log)).map(|log| log.block_number.0).collect();
        let calls: Vec<Call> = blocks.iter().map(|block| header_call(*block)).collect();
        let mut times = HashMap::new();
        for (block, reply) in blocks.iter().zip(self.call_all(&calls).await) {
            let header = header_in(Some(reply), *block)?;
            times.insert(header.hash, header.timestamp);
        }
        for log in logs.iter_mut().filter(|log| lacks_time(log)) {
            log.block_timestamp = Some(*times.get(&log.block_hash).ok_or(RpcError::Moved)?);
        }
        Ok(())
    }
}
