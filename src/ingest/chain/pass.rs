//! One visit to one node, and how the logs that it brings reach the store.

use std::sync::Arc;
use std::time::{Duration, Instant};

use alloy_primitives::B256;

use super::blocks::{Header, Log, by_block, logged_blocks};
use super::error::Result;
use super::events::{self, Event};
use super::ledger::{self, Records, States};
use super::node::Node;
use crate::limits::REORG_BLOCKS;
use crate::settings::Chain;
use crate::store::{ChainCursor, ChainStep, Store};

/// Long work is cut into passes, so that the state is reported and the first node gets its turn again.
pub const LONGEST_PASS: Duration = Duration::from_secs(12);
const LOGS_PER_TRANSACTION: usize = 8000;
const BLOCKS_COMMITTED_SINGLY: i64 = 16;

/// Hears of each block reached, with the head.
pub type Progress<'a> = &'a (dyn Fn(i64, i64) + Sync);

pub struct Pass<'a> {
    pub chain: &'a Chain,
    pub node: &'a Arc<Node>,
    pub store: &'a Store,
    pub cursor: ChainCursor,
    pub head: Header,
    pub started_at: Instant,
    pub progress: Progress<'a>,
}

impl Pass<'_> {
    pub fn head_block(&self) -> i64 {
        self.head.number.0
    }

    /// The newest block that no reorg can reach.
    pub fn settled_block(&self) -> i64 {
        self.head_block() - REORG_BLOCKS
    }

    pub fn next_block(&self) -> i64 {
        self.cursor.block.map_or(self.chain.start_block, |block| block + 1)
    }

    pub fn blocks_left(&self) -> i64 {
        (self.head_block() + 1 - self.next_block()).max(0)
    }

    pub fn has_time(&self) -> bool {
        self.started_at.elapsed() < LONGEST_PASS
    }

    pub async fn save_coverage(&self) -> Result<()> {
        Ok(self.store.save_coverage(&self.cursor).await?)
    }

    /// Applies the logs from the cursor up to `to`. The newest blocks are committed one by one, so
    /// that the usual reorg undoes no more than it must.
    pub async fn commit(&mut self, logs: &[Log], to: i64, to_hash: Option<B256>) -> Result<()> {
        let mut start = 0;
        let mut end = 0;
        for in_block in by_block(logs) {
            end += in_block.len();
            let block = in_block[0].block_number.0;
            let is_newest = self.head_block() - block <= BLOCKS_COMMITTED_SINGLY;
            if (is_newest || end - start >= LOGS_PER_TRANSACTION) && block < to {
                self.commit_step(&logs[start..end], block, Some(in_block[0].block_hash)).await?;
                start = end;
            }
        }
        self.commit_step(&logs[start..], to, to_hash).await
    }

    async fn commit_step(&mut self, logs: &[Log], to_block: i64, to_hash: Option<B256>) -> Result<()> {
        let mut decoded = Vec::<Event>::new();
        let mut skipped_logs = 0;
        for log in logs {
            match events::decode(self.chain, log) {
                Ok(event) => decoded.extend(event),
                Err(reason) => {
                    skipped_logs += 1;
                    let block = log.block_number.0;
                    let index = log.log_index.0;
                    tracing::warn!(chain_id = self.chain.id, block, index, topic = ?log.topics.first(), reason, "skipped a log");
                }
            }
        }
        let from_block = self.next_block();
        let head_block = self.head_block();
        self.cursor.coverage.note_range(from_block, logged_blocks(logs), head_block);
        decoded.iter().filter_map(Event::registered_id).for_each(|id| self.cursor.coverage.note_registration(id));
        let step = ChainStep {
            to_block,
            to_hash: to_hash.map(|hash| hash.to_string()).unwrap_or_default(),
            head_block,
            agents: decoded.iter().map(|event| event.agent.clone()).collect(),
            records: decoded.iter().filter_map(ledger::record_key).collect(),
            skipped_logs,
        };
        let registry = self.chain.registry();
        let replay_end = self.cursor.coverage.replay_end;
        let apply = |states: &mut States, records: &mut Records| {
            if let Some((replay_end, last)) = replay_end.zip(decoded.last()) {
                // An agent that has seen later events must not go back to an earlier owner or URI meanwhile.
                let ahead = states.values_mut().flatten().filter(|state| state.updated_at > last.place.time);
                ahead.for_each(|state| state.pin(replay_end));
            }
            decoded.into_iter().for_each(|event| ledger::apply(&registry, event, states, records))
        };
        self.store.advance_chain(&mut self.cursor, step, apply).await?;
        (self.progress)(to_block, head_block);
        Ok(())
    }
}
