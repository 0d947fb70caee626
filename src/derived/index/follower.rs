//! Keeps the index at the head of the change log, and publishes its snapshots.
//! Everything here blocks, so it runs on a thread of its own.

use std::collections::HashSet;
use std::fs::File;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tantivy::Index;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::writer::Writer;
use super::{IndexError, IndexFolder, Result, Snapshot, layout};
use crate::derived::follow::next_batch;
use crate::store::{Bookmark, Store};

/// How soon another process's writes are noticed.
const POLL_INTERVAL: Duration = Duration::from_millis(150);
/// With more entries than this waiting, the follower does not pause.
const FAR_BEHIND: i64 = 1000;
/// While far behind, progress is published this often.
const LONGEST_STEP: Duration = Duration::from_secs(3);
/// Longer than any request reads one snapshot.
const BLOB_SWEEP_INTERVAL: Duration = Duration::from_secs(300);
const FAILURE_PAUSE: Duration = Duration::from_secs(1);

/// The newest snapshot. `None` until the index has first caught up with the store.
pub type Published = watch::Sender<Option<Arc<Snapshot>>>;

pub struct Follower {
    folder: IndexFolder,
    store: Store,
    runtime: Handle,
    stop: CancellationToken,
    /// `None` when the index must be built anew.
    writer: Option<Writer>,
    /// A rebuilt index holds every agent only once it has reached this log entry.
    whole_at: i64,
    snapshot: Arc<Snapshot>,
    unused_blobs: HashSet<String>,
    swept_at: Instant,
    _lock: File,
}

impl Follower {
    /// `lock` comes from [`IndexFolder::try_lock`].
    pub fn new(folder: IndexFolder, lock: File, store: Store, runtime: Handle, stop: CancellationToken) -> Self {
        let mut follower = Self {
            folder,
            store,
            runtime,
            stop,
            writer: None,
            whole_at: 0,
            snapshot: Arc::default(),
            unused_blobs: HashSet::new(),
            swept_at: Instant::now(),
            _lock: lock,
        };
        follower.reopen();
        follower
    }

    /// Goes back to the last commit, dropping whatever the writer held.
    fn reopen(&mut self) {
        self.writer = None;
        if let Err(error) = self.open_last_commit() {
            tracing::debug!(%error, "no usable index");
        }
    }

    fn open_last_commit(&mut self) -> Result<()> {
        let (index, snapshot) = self.folder.open()?;
        let bookmark = Bookmark { version: *layout::VERSION, position: snapshot.position, scan: None };
        self.writer = Some(Writer::new(index, self.folder.blobs.clone(), bookmark)?);
        self.snapshot = Arc::new(snapshot);
        Ok(())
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
    pub fn run(mut self, published: &Published, mut report_failure: impl FnMut(Option<&IndexError>)) {
        let mut audit = self.writer.as_ref().map(|writer| {
            let index = writer.index.clone();
            let blobs = self.folder.blobs.clone();
            let names = self.snapshot.blob_names();
            std::thread::spawn(move || {
                has_sound_files(&index) && names.is_ok_and(|names| names.iter().all(|name| blobs.is_sound(name)))
            })
        });
        while !self.stop.is_cancelled() {
            if audit.take_if(|audit| audit.is_finished()).is_some_and(|audit| !audit.join().unwrap_or(false)) {
                tracing::warn!("an index file fails its checksum");
                self.writer = None;
            }
            let is_ready = published.borrow().is_some();
            let stepped = if is_ready { self.step() } else { self.catch_up().map(drop) };
            report_failure(stepped.as_ref().err());
            match stepped {
                Ok(()) if self.stop.is_cancelled() => {}
                Ok(()) => self.publish(published),
                Err(error) if error.is_outage() => {}
                Err(_) => {
                    std::thread::sleep(FAILURE_PAUSE);
                    self.reopen();
                }
            }
            self.runtime.block_on(self.wait_for_entries());
        }
    }

    fn publish(&self, published: &Published) {
        let is_published = published.borrow().as_ref().is_some_and(|old| Arc::ptr_eq(old, &self.snapshot));
        if !is_published {
            published.send_replace(Some(self.snapshot.clone()));
        }
    }

    async fn wait_for_entries(&self) {
        let is_far_behind =
            self.store.head().await.is_ok_and(|head| head.seq - self.snapshot.position.seq > FAR_BEHIND);
        if !is_far_behind {
            let _ = tokio::time::timeout(POLL_INTERVAL, self.stop.run_until_cancelled(self.store.logged())).await;
        }
    }

    fn step(&mut self) -> Result<()> {
        self.apply_and_commit().map_err(|error| self.folder.with_likely_cause(error))
    }

    /// Applies entries for a while and commits them. During a rebuild, searches keep the old snapshot.
    fn apply_and_commit(&mut self) -> Result<()> {
        let started = Instant::now();
        loop {
            let has_more = self.apply_next_batch()?;
            let is_whole = self.is_whole();
            if self.stop.is_cancelled() && !is_whole {
                return Ok(());
            }
            let is_time_to_commit = self.stop.is_cancelled() || started.elapsed() > LONGEST_STEP;
            if !has_more || (is_whole && is_time_to_commit) {
                return self.commit().and_then(|()| self.sweep_blobs());
            }
        }
    }

    /// Right after a commit, every blob that is needed belongs to the snapshot.
    fn sweep_blobs(&mut self) -> Result<()> {
        if self.swept_at.elapsed() > BLOB_SWEEP_INTERVAL {
            self.unused_blobs = self.folder.blobs.sweep(&self.snapshot.blob_names()?, &self.unused_blobs);
            self.swept_at = Instant::now();
        }
        Ok(())
    }

    fn is_whole(&self) -> bool {
        let bookmark = self.writer.as_ref().map(|writer| &writer.bookmark);
        bookmark.is_some_and(|bookmark| bookmark.scan.is_none() && bookmark.position.seq >= self.whole_at)
    }

    /// Gives whether more is waiting.
    fn apply_next_batch(&mut self) -> Result<bool> {
        let bookmark = self.writer.as_ref().map(|writer| &writer.bookmark);
        let is_scanning = bookmark.is_some_and(|bookmark| bookmark.scan.is_some());
        let batch = self.runtime.block_on(next_batch(&self.store, *layout::VERSION, bookmark))?;
        let has_more = batch.has_more;
        if is_scanning {
            self.whole_at = self.runtime.block_on(self.store.head())?.seq;
        }
        match &mut self.writer {
            Some(writer) if !batch.starts_over => writer.apply(batch)?,
            _ => self.start_over(batch.bookmark)?,
        }
        Ok(has_more)
    }

    fn start_over(&mut self, bookmark: Bookmark) -> Result<()> {
        if bookmark.position.seq > 0 {
            tracing::info!("building the index from the store, as there is none that fits this database");
        }
        // The old writer must let go of the folder first.
        self.writer = None;
        self.writer = Some(Writer::new(self.folder.create()?, self.folder.blobs.clone(), bookmark)?);
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        let Some(writer) = &mut self.writer else { return Ok(()) };
        if writer.has_uncommitted {
            writer.commit()?;
        } else if self.snapshot.has_segments(&writer.index.searchable_segment_ids()?) {
            return Ok(());
        }
        self.snapshot = Arc::new(self.folder.snapshot(&writer.index, &self.snapshot)?);
        Ok(())
    }
}

/// Reads every file against its checksum. That takes seconds, so it runs beside the first searches.
fn has_sound_files(index: &Index) -> bool {
    // A merge can delete a file in mid-read, so only a failure that repeats counts.
    let verdict = std::iter::repeat_with(|| index.validate_checksum()).take(3).find_map(|damaged| damaged.ok());
    verdict.is_some_and(|damaged| damaged.is_empty())
}
