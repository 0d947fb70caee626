//! How much of a chain's history is in the store? This is written together with the cursor.

use serde::{Deserialize, Serialize};

use crate::limits::REORG_BLOCKS;

/// Stored as JSON.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Coverage {
    /// The registration of every id below this one has been seen in a log.
    pub first_unlogged_id: u64,
    pub highest_logged_id: Option<u64>,
    /// A token that exists, though the logs up to the cursor did not show its registration.
    pub missing_id: Option<u64>,
    /// The sentinel block: the last with logs. A node that shows none there has pruned its history.
    #[serde(rename = "witness")]
    pub sentinel: Option<i64>,
    /// A sentinel that a node lacked, though the blocks after it were then read from that node.
    #[serde(rename = "lost_witness")]
    pub pruned_sentinel: Option<i64>,
    /// The blocks with logs, from `recent_from` up to the cursor.
    pub recent: Vec<LoggedBlock>,
    pub recent_from: Option<i64>,
    /// The cursor's earlier place, while the logs are read a second time.
    pub replay_end: Option<i64>,
    /// The chain's head when its logs were first read. What happened up to there is not in any history.
    pub first_head: Option<i64>,
    /// The missing id of each replay so far.
    pub replayed_for: Vec<Option<u64>>,
    /// Set while the registry's state is read in place of logs.
    pub reading: Option<ReadingProgress>,
    /// Some agents may have a `Reading`.
    pub has_readings: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoggedBlock {
    pub block: i64,
    pub hash: String,
    pub logs: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReadingProgress {
    pub next_new_id: u64,
    pub next_old_id: u64,
}

impl Coverage {
    pub fn has_gap(&self) -> bool {
        self.missing_id.is_some() || self.pruned_sentinel.is_some()
    }

    pub fn note_registration(&mut self, id: u64) {
        self.highest_logged_id = self.highest_logged_id.max(Some(id));
        if id == self.first_unlogged_id {
            self.first_unlogged_id += 1;
        }
    }

    /// `logged` are the blocks with logs in a range that starts at `from`.
    pub fn note_range(&mut self, from: i64, logged: Vec<LoggedBlock>, head: i64) {
        self.sentinel = logged.last().map(|last| last.block).or(self.sentinel);
        let recent_from = self.recent_from.unwrap_or(from).max(head - REORG_BLOCKS + 1);
        self.recent.extend(logged);
        self.recent.retain(|logged| logged.block >= recent_from);
        self.recent_from = Some(recent_from);
    }

    /// Forgets what came after `block`, where `first_undone_id` was the lowest id to be registered.
    pub(super) fn rewind(&mut self, block: i64, first_undone_id: Option<u64>) {
        self.recent.retain(|logged| logged.block <= block);
        self.recent_from = self.recent_from.map(|from| from.min(block + 1));
        if self.sentinel > Some(block) {
            self.sentinel = self.recent.last().map(|last| last.block);
        }
        if let Some(id) = first_undone_id {
            self.first_unlogged_id = self.first_unlogged_id.min(id);
            self.highest_logged_id = self.highest_logged_id.min(id.checked_sub(1));
        }
    }
}
