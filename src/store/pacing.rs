//! Keeps a writer of large agents in step with the index.
//!
//! The index follows the log in order. Were such a writer to run ahead, every other change would wait behind its work.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant};

use super::Store;

const LARGE_AGENT_BYTES: usize = 64 << 10;
/// A transaction with this much of large agents is a heavy one.
const HEAVY_BYTES: usize = 2 << 20;
const POLL: Duration = Duration::from_millis(20);
/// An index that has stopped slows such writers down, but does not stop them.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// The bytes of the large agents that a transaction has written.
#[derive(Clone, Copy, Default)]
pub struct Load(usize);

impl Load {
    pub fn count(&mut self, agent_bytes: usize) {
        self.0 += if agent_bytes > LARGE_AGENT_BYTES { agent_bytes } else { 0 };
    }
}

#[derive(Default)]
pub struct Pacing {
    indexed_seq: OnceLock<Box<dyn Fn() -> Option<i64> + Send + Sync>>,
    last_heavy_seq: AtomicI64,
}

impl Pacing {
    /// It waits for the heavy transaction before this one, so that writing and indexing overlap.
    pub async fn after_commit(&self, seq: i64, load: Load) {
        let Some(indexed_seq) = self.indexed_seq.get().filter(|_| load.0 >= HEAVY_BYTES) else { return };
        let awaited = self.last_heavy_seq.swap(seq, Ordering::Relaxed);
        let started = Instant::now();
        while indexed_seq().is_some_and(|indexed| indexed < awaited) && started.elapsed() < LONGEST_WAIT {
            tokio::time::sleep(POLL).await;
        }
    }
}

impl Store {
    /// `indexed_seq` gives the log entry that the index has reached, or `None` while nobody keeps an index.
    pub fn keep_pace_with(&self, indexed_seq: impl Fn() -> Option<i64> + Send + Sync + 'static) {
        self.pacing.indexed_seq.get_or_init(|| Box::new(indexed_seq));
    }
}
