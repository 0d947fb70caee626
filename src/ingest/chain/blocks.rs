//! Reads headers and logs from a node, and makes sure that a range is whole and of one chain.

use std::collections::{BTreeSet, HashMap};

use alloy_primitives::{Address, B256, Bytes};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::provider_errors::RpcError;
use super::rpc::{Call, Node, Reply, parse};

/// How far a node's logs may lag behind its headers and still be noticed.
const CONFIRMED_BLOCKS: i64 = 8;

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
pub struct Header {
    pub hash: B256,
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

#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub from: i64,
    pub to: i64,
    /// A reorg could still reach it.
    pub is_recent: bool,
}

pub struct Range {
    pub span: Span,
    /// The hash of the block before the range, for a recent one.
    pub parent_hash: Option<B256>,
    pub end_hash: B256,
    /// In order, each with its block's time.
    pub logs: Vec<Log>,
}

fn header_call(block: i64) -> Call {
    ("eth_getBlockByNumber", json!([format!("{block:#x}"), false]))
}

fn header_in(reply: Option<Reply>, block: i64) -> Result<Header, RpcError> {
    let header = reply.map(parse::<Option<Header>>).transpose()?.flatten();
    header.ok_or_else(|| RpcError::Behind(format!("it does not have block {block} yet")))
}

impl Node {
    pub async fn quantity(&self, method: &'static str) -> Result<i64, RpcError> {
        parse(self.call(&(method, json!([]))).await).map(|Quantity(number)| number)
    }

    pub async fn header(&self, block: i64) -> Result<Header, RpcError> {
        header_in(Some(self.call(&header_call(block)).await), block)
    }

    pub async fn range(&self, span: Span, addresses: &[Address]) -> Result<Range, RpcError> {
        let filter = json!([{"fromBlock": format!("{:#x}", span.from), "toBlock": format!("{:#x}", span.to), "address": addresses}]);
        // A node that lacks the last block answers an empty list, so it has to show that block too.
        let mut replies = self.call_all(&[header_call(span.to), ("eth_getLogs", filter)]).await.into_iter();
        let end_hash = header_in(replies.next(), span.to)?.hash;
        let mut logs: Vec<Log> = replies.next().map(parse).transpose()?.ok_or(RpcError::Moved)?;
        logs.retain(|log| log.removed != Some(true) && (span.from..=span.to).contains(&log.block_number.0));
        logs.sort_by_key(|log| (log.block_number.0, log.log_index.0));
        logs.dedup_by_key(|log| (log.block_number.0, log.log_index.0, log.transaction_hash));
        self.fill_in_times(&mut logs).await?;

        let mut parent_hash = None;
        if span.is_recent {
            self.confirm_last_blocks(span, end_hash, &logs, addresses).await?;
            if span.from > 0 {
                parent_hash = Some(self.header(span.from - 1).await?.hash);
            }
            if self.header(span.to).await?.hash != end_hash {
                return Err(RpcError::Moved);
            }
        }
        Ok(Range { span, parent_hash, end_hash, logs })
    }

    /// Behind a load balancer, logs can lag headers. Asked by hash, a lagging node has to admit it.
    async fn confirm_last_blocks(
        &self,
        span: Span,
        end_hash: B256,
        logs: &[Log],
        addresses: &[Address],
    ) -> Result<(), RpcError> {
        let first_unproven = logs.last().map_or(span.from, |newest| newest.block_number.0 + 1);
        let earlier = first_unproven.max(span.to + 1 - CONFIRMED_BLOCKS)..span.to;
        let headers = self.call_all(&Vec::from_iter(earlier.clone().map(header_call))).await;
        let mut hashes = vec![end_hash];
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
                Ok(_) | Err(RpcError::Rejected(_) | RpcError::TooLarge { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    async fn fill_in_times(&self, logs: &mut [Log]) -> Result<(), RpcError> {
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
