//! Keeps the index at the head of the change log, and rebuilds it when it cannot get there.
//! Everything here blocks, so it runs on a thread of its own.

use std::fs::File;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tantivy::indexer::{IndexWriterOptions, LogMergePolicy};
use tantivy::{Index, IndexWriter};
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::folder::Payload;
use super::{IndexError, IndexFolder, Result, Snapshot, layout};
use crate::agent::{AgentKey, Sources};
use crate::document::assemble;
use crate::store::{LogPosition, Store, StoreError};

const ENTRIES_PER_READ: i64 = 1000;
/// How soon another process's writes are noticed.
const POLL_INTERVAL: Duration = Duration::from_millis(150);
/// While far behind, progress is published this often.
const LONGEST_BATCH: Duration = Duration::from_secs(3);
const MAX_QUEUED_BYTES: usize = 256 << 20;
const WRITER_MEMORY_BYTES: usize = 128 << 20;

/// The newest snapshot. `None` until the index has first caught up with the store.
pub type Published = watch::Sender<Option<Arc<Snapshot>>>;

pub struct Follower {
    folder: IndexFolder,
    store: Store,
    runtime: Handle,
    stop: CancellationToken,
    /// `None` when the index must be built anew.
    open: Option<OpenIndex>,
    snapshot: Arc<Snapshot>,
    _lock: File,
}

struct OpenIndex {
    index: Index,
    writer: IndexWriter,
    /// The last entry handed to the writer, committed or not.
    applied: LogPosition,
    /// Of the sources handed over since the writer's queue was last empty.
    queued_bytes: usize,
}

impl OpenIndex {
    fn new(index: Index, applied: LogPosition) -> Result<Self> {
        let options = IndexWriterOptions::builder().memory_budget_per_thread(WRITER_MEMORY_BYTES).num_merge_threads(2);
        let writer = index.writer_with_options(options.build())?;
        // tantivy gives a new writer's first operation the last commit's stamp. Were that a deletion,
        // a merge of committed segments could take it for applied, and leave the agent in twice.
        writer.run([])?;
        let mut policy = LogMergePolicy::default();
        policy.set_min_num_segments(6);
        policy.set_min_layer_size(1000);
        policy.set_max_docs_before_merge(150_000);
        policy.set_del_docs_ratio_before_merge(0.3);
        writer.set_merge_policy(Box::new(policy));
        Ok(Self { index, writer, applied, queued_bytes: 0 })
    }

    fn add(&mut self, key: &AgentKey, sources: &str) -> Result<()> {
        // tantivy bounds its queue by count alone. Preparing a commit empties it and publishes nothing.
        if self.queued_bytes > MAX_QUEUED_BYTES {
            self.writer.prepare_commit()?;
            self.queued_bytes = 0;
        }
        self.queued_bytes += sources.len();
        let sources: Sources = serde_json::from_str(sources).map_err(StoreError::from)?;
        if !sources.blocked {
            self.writer.add_document(layout::to_document(&assemble(key, &sources))?)?;
        }
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        let payload = Payload { layout: layout::VERSION, position: self.applied };
        let mut commit = self.writer.prepare_commit()?;
        commit.set_payload(&serde_json::to_string(&payload).map_err(StoreError::from)?);
        commit.commit()?;
        self.queued_bytes = 0;
        Ok(())
    }
}

impl Follower {
    /// `lock` comes from [`IndexFolder::try_lock`].
    pub fn new(folder: IndexFolder, lock: File, store: Store, runtime: Handle, stop: CancellationToken) -> Self {
        let mut follower = Self { folder, store, runtime, stop, open: None, snapshot: Arc::default(), _lock: lock };
        follower.reopen();
        follower
    }

    /// Goes back to the last commit, dropping whatever the writer held.
    fn reopen(&mut self) {
        self.open = None;
        match self.folder.open().and_then(|(index, snapshot)| Ok((OpenIndex::new(index, snapshot.position)?, snapshot)))
        {
            Ok((open, snapshot)) => (self.open, self.snapshot) = (Some(open), Arc::new(snapshot)),
            Err(error) => tracing::debug!(%error, "no usable index"),
        }
    }

    /// Applies everything that is logged by now.
    pub fn catch_up(&mut self) -> Result<Arc<Snapshot>> {
        let head = self.runtime.block_on(self.store.head())?;
        loop {
            self.step()?;
            if self.snapshot.position.seq >= head.seq || self.stop.is_cancelled() {
                return Ok(self.snapshot.clone());
            }
        }
    }

    /// Follows the log until told to stop. After a failure it goes on from the last commit.
    pub fn run(mut self, published: &Published, report_failure: impl Fn(Option<&IndexError>)) {
        let mut audit: Option<std::thread::JoinHandle<bool>> = self.open.as_ref().map(|open| {
            let index = open.index.clone();
            std::thread::spawn(move || has_sound_files(&index))
        });
        while !self.stop.is_cancelled() {
            if audit.take_if(|audit| audit.is_finished()).is_some_and(|audit| !audit.join().unwrap_or(false)) {
                tracing::warn!("an index file fails its checksum");
                self.open = None;
            }
            let is_ready = published.borrow().is_some();
            let stepped = if is_ready { self.step() } else { self.catch_up().map(drop) };
            report_failure(stepped.as_ref().err());
            match stepped {
                Ok(()) if !self.stop.is_cancelled() => {
                    published.send_if_modified(|current| {
                        current.replace(self.snapshot.clone()).is_none_or(|old| !Arc::ptr_eq(&old, &self.snapshot))
                    });
                }
                Ok(()) | Err(IndexError::Store(_)) => {}
                Err(_) => {
                    std::thread::sleep(Duration::from_secs(1));
                    self.reopen();
                }
            }
            let is_behind = self
                .runtime
                .block_on(self.store.head())
                .is_ok_and(|head| head.seq - self.snapshot.position.seq > ENTRIES_PER_READ);
            if !is_behind {
                self.runtime.block_on(async {
                    let _ =
                        tokio::time::timeout(POLL_INTERVAL, self.stop.run_until_cancelled(self.store.logged())).await;
                });
            }
        }
    }

    /// Applies one batch of entries and commits it.
    fn step(&mut self) -> Result<()> {
        let started = Instant::now();
        if self.open.is_none() || !self.apply_while(|_| started.elapsed() < LONGEST_BATCH)? {
            return self.rebuild();
        }
        let Some(open) = &mut self.open else { return Ok(()) };
        if open.applied != self.snapshot.position {
            open.commit()?;
        } else if self.snapshot.has_segments(&open.index.searchable_segment_ids()?) {
            return Ok(());
        }
        self.snapshot = Arc::new(self.folder.snapshot(&open.index, &self.snapshot)?);
        Ok(())
    }

    /// Hands entries to the writer until the log ends or `goes_on` says no. False if the log does
    /// not hold the index's position.
    fn apply_while(&mut self, goes_on: impl Fn(LogPosition) -> bool) -> Result<bool> {
        let Some(open) = &mut self.open else { return Ok(false) };
        loop {
            let read = self.runtime.block_on(self.store.changes_after(open.applied, ENTRIES_PER_READ, false))?;
            let Some(changes) = read else { return Ok(false) };
            for change in &changes.entries {
                if !change.is_new {
                    open.writer.delete_term(layout::key_term(&change.key));
                }
                change.after.iter().try_for_each(|sources| open.add(&change.key, sources))?;
                open.applied = change.position;
            }
            if !changes.is_full || !goes_on(open.applied) || self.stop.is_cancelled() {
                return Ok(true);
            }
        }
    }

    /// Searches keep the old snapshot until the new index is whole.
    fn rebuild(&mut self) -> Result<()> {
        self.open = None;
        let start = self.runtime.block_on(self.store.head())?;
        if start.seq > 0 {
            tracing::info!("building the index from the store, as there is none that fits this database");
        }
        let mut open = OpenIndex::new(self.folder.create()?, start)?;
        let mut last = None;
        loop {
            let mut agents = self.runtime.block_on(self.store.scan(None, last.as_ref()))?;
            // An agent that changed during the scan comes from the log below, and only from there.
            agents
                .iter()
                .filter(|agent| agent.seq <= start.seq)
                .try_for_each(|agent| open.add(&agent.key, &agent.sources))?;
            last = agents.pop().map(|agent| agent.key);
            if last.is_none() || self.stop.is_cancelled() {
                break;
            }
        }
        let end = self.runtime.block_on(self.store.head())?;
        self.open = Some(open);
        let caught_up = self.apply_while(|applied| applied.seq < end.seq);
        let Some(mut open) = self.open.take() else { return Ok(()) };
        if caught_up? && !self.stop.is_cancelled() {
            open.commit()?;
            self.snapshot = Arc::new(self.folder.snapshot(&open.index, &Snapshot::default())?);
            self.open = Some(open);
        }
        Ok(())
    }
}

/// Reads every file against its checksum. That takes seconds, so it runs beside the first searches.
fn has_sound_files(index: &Index) -> bool {
    // A merge can delete a file in mid-read, so only a failure that repeats counts.
    let verdict = std::iter::repeat_with(|| index.validate_checksum()).take(3).find_map(|damaged| damaged.ok());
    verdict.is_some_and(|damaged| damaged.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_deletion_after_reopening_survives_a_merge() {
        let data = tempfile::tempdir().unwrap();
        let folder = IndexFolder::new(data.path(), 1 << 20);
        let key = |id: &str| AgentKey::new(1, id).unwrap();
        let mut open = OpenIndex::new(folder.create().unwrap(), LogPosition::default()).unwrap();
        open.writer.set_merge_policy(Box::new(tantivy::indexer::NoMergePolicy));
        for ids in [&["1"][..], &["2", "3", "4", "5", "6", "7", "8", "9"]] {
            ids.iter().for_each(|id| open.add(&key(id), r#"{"imported": {}}"#).unwrap());
            open.writer.delete_term(layout::key_term(&key("2")));
            open.commit().unwrap();
        }
        drop(open);

        let mut open = OpenIndex::new(folder.open().unwrap().0, LogPosition::default()).unwrap();
        open.writer.delete_term(layout::key_term(&key("3")));
        let mut segments = open.index.searchable_segment_metas().unwrap();
        segments.sort_by_key(|segment| segment.max_doc());
        open.writer.merge(&Vec::from_iter(segments.iter().map(|segment| segment.id()))).wait().unwrap();
        open.commit().unwrap();
        assert_eq!(folder.read().unwrap().agent_count(), 7);
    }
}
