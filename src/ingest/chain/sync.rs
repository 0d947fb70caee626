//! One pass over a chain: undo what a reorg took away, then apply everything up to the head.

use std::collections::VecDeque;
use std::sync::Arc;

use alloy_primitives::B256;
use tokio_util::task::AbortOnDropHandle;

use super::blocks::{Log, Range, Span};
use super::events::{self, Event};
use super::pace::Pace;
use super::provider_errors::RpcError;
use super::rpc::Node;
use super::{ChainError, ledger};
use crate::limits::REORG_BLOCKS;
use crate::settings::Chain;
use crate::store::{BEFORE_FIRST_BLOCK, ChainCursor, ChainStep, Store};

const RANGES_IN_FLIGHT: usize = 4;
const LOGS_PER_TRANSACTION: usize = 8000;
const BLOCKS_COMMITTED_SINGLY: i64 = 16;

pub struct Pass<'a> {
    pub chain: &'a Chain,
    pub node: &'a Arc<Node>,
    pub store: &'a Store,
    pub cursor: &'a mut ChainCursor,
    pub pace: &'a mut Pace,
    pub head: i64,
    /// Hears of each block reached, with the head.
    pub progress: &'a (dyn Fn(i64, i64) + Sync),
}

impl Pass<'_> {
    pub async fn run(mut self) -> Result<(), ChainError> {
        let mut tip = self.rewind_to_common_block().await?;
        let mut in_flight = VecDeque::new();
        let mut next = self.next_block();
        loop {
            while in_flight.len() < RANGES_IN_FLIGHT && next <= self.head {
                let span = self.span_from(next);
                let (node, addresses) = (self.node.clone(), self.chain.addresses());
                in_flight.push_back((
                    span,
                    AbortOnDropHandle::new(tokio::spawn(async move { node.range(span, &addresses).await })),
                ));
                next = span.to + 1;
            }
            let Some((span, request)) = in_flight.pop_front() else { return Ok(()) };
            let blocks = span.to - span.from + 1;
            match request.await.unwrap_or_else(|failure| Err(RpcError::Failed(failure.to_string()))) {
                Ok(range) if range.parent_hash.zip(tip).is_some_and(|(parent, tip)| parent != tip) => {
                    return Err(RpcError::Moved.into());
                }
                Ok(range) => {
                    self.pace.answered(blocks, range.logs.len());
                    tip = Some(range.end_hash);
                    self.commit_range(range).await?;
                }
                Err(RpcError::TooLarge { suggested_blocks, .. }) if blocks > 1 => {
                    self.pace.refused(blocks, suggested_blocks);
                    in_flight.clear();
                    next = self.next_block();
                }
                Err(error) => {
                    // A time-out or an unknown wording may also mean that the range was too much.
                    if matches!(error, RpcError::Failed(_) | RpcError::Rejected(_)) && blocks > 1 {
                        self.pace.refused(blocks, Some(blocks / 4));
                    }
                    return Err(error.into());
                }
            }
        }
    }

    fn next_block(&self) -> i64 {
        self.cursor.block.map_or(self.chain.start_block, |block| block + 1)
    }

    /// No span crosses the oldest block that a reorg may keep, so that block gets a checkpoint.
    fn span_from(&self, from: i64) -> Span {
        let settled = self.head - REORG_BLOCKS;
        let is_recent = from > settled;
        Span { from, to: (from + self.pace.blocks() - 1).min(if is_recent { self.head } else { settled }), is_recent }
    }

    /// Gives the hash of the block that the cursor is then at.
    async fn rewind_to_common_block(&mut self) -> Result<Option<B256>, ChainError> {
        let Some(indexed) = self.cursor.block else { return Ok(None) };
        let mut has_diverged = false;
        for (block, hash) in
            self.store.checkpoints(self.chain.id).await?.into_iter().filter(|(block, _)| *block <= self.head)
        {
            let current = if block == BEFORE_FIRST_BLOCK { None } else { Some(self.node.header(block).await?.hash) };
            if current.is_some_and(|current| current.to_string() != hash) {
                has_diverged = true;
            } else if has_diverged {
                tracing::warn!(chain_id = self.chain.id, from_block = indexed, to_block = block, "undoing a reorg");
                self.store.rewind_chain(self.cursor, current.map(|_| block)).await?;
                return Ok(current);
            } else if block == indexed {
                return Ok(current);
            } else {
                break;
            }
        }
        Err(match has_diverged {
            true => ChainError::ReorgTooDeep(self.chain.id),
            false => {
                RpcError::Behind(format!("its head is block {}, and block {indexed} is indexed", self.head)).into()
            }
        })
    }

    /// The newest blocks are committed one by one, so that the usual reorg undoes no more than it must.
    async fn commit_range(&mut self, range: Range) -> Result<(), ChainError> {
        let (mut start, mut end) = (0, 0);
        for block in range.logs.chunk_by(|left, right| left.block_number.0 == right.block_number.0) {
            end += block.len();
            let is_newest = self.head - block[0].block_number.0 <= BLOCKS_COMMITTED_SINGLY;
            if (is_newest || end - start >= LOGS_PER_TRANSACTION) && block[0].block_number.0 < range.span.to {
                self.commit(&range.logs[start..end], block[0].block_number.0, block[0].block_hash).await?;
                start = end;
            }
        }
        self.commit(&range.logs[start..], range.span.to, range.end_hash).await
    }

    async fn commit(&mut self, logs: &[Log], to_block: i64, to_hash: B256) -> Result<(), ChainError> {
        let (mut decoded, mut skipped_logs) = (Vec::<Event>::new(), 0);
        for log in logs {
            match events::decode(self.chain, log) {
                Ok(event) => decoded.extend(event),
                Err(reason) => {
                    skipped_logs += 1;
                    let (block, index) = (log.block_number.0, log.log_index.0);
                    tracing::warn!(chain_id = self.chain.id, block, index, topic = ?log.topics.first(), reason, "skipped a log");
                }
            }
        }
        let step = ChainStep {
            to_block,
            to_hash: to_hash.to_string(),
            head_block: self.head,
            agents: decoded.iter().map(|event| event.agent.clone()).collect(),
            records: decoded.iter().filter_map(ledger::record_key).collect(),
            skipped_logs,
        };
        let registry = self.chain.registry();
        let apply = |states: &mut _, records: &mut _| {
            decoded.into_iter().for_each(|event| ledger::apply(&registry, event, states, records))
        };
        self.store.advance_chain(self.cursor, step, apply).await?;
        (self.progress)(to_block, self.head);
        Ok(())
    }
}
