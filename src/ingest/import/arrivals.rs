//! Entries on their way to the store. One thread reads and parses while the store writes.

use std::path::Path;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use indicatif::ProgressBar;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::entries::{Entries, ReadEntry, read_entries, unreadable};
use super::files::{is_standard_input, open_text};
use super::identity::{Identities, Item, SharedBareIds};
use crate::document::{Bare, Entry, EntryContext, Leftovers, Notice, Refusal};
use crate::store::{BATCH_BYTES, Result, StoreError};

const ENTRIES_PER_TRANSACTION: usize = 5000;
/// Entries that trickle in through a pipe share a transaction, which costs far more than an entry.
const GATHERING_TIME: Duration = Duration::from_millis(100);
/// The most text that may wait between the reader and the store.
const BYTES_IN_FLIGHT: usize = 2 * BATCH_BYTES;

pub struct Arrival {
    pub path: Arc<Path>,
    pub line: u64,
    pub bytes: usize,
    pub item: Result<Item, Refusal>,
    pub leftovers: Leftovers,
}

/// Everything in one file, ready for the store.
pub fn read_file(
    path: &Path,
    context: &EntryContext,
    bare_ids: &SharedBareIds,
    progress: &ProgressBar,
) -> impl Iterator<Item = Arrival> + use<> {
    let place = path.canonicalize().ok().filter(|_| !is_standard_input(path));
    read_file_as(path, place.map(|path| path.to_string_lossy().into_owned()).as_deref(), context, bare_ids, progress)
}

/// The same, with `place` standing for the file's path.
pub fn read_file_as(
    path: &Path,
    place: Option<&str>,
    context: &EntryContext,
    bare_ids: &SharedBareIds,
    progress: &ProgressBar,
) -> impl Iterator<Item = Arrival> + use<> {
    let entries =
        open_text(path, progress).map_or_else(|error| unreadable(1, &error), |text| read_entries(text, context));
    identified(entries, path, Identities::new(place, bare_ids.clone()))
}

/// Everything in a text that came over the network.
pub fn read_text(text: String) -> impl Iterator<Item = Arrival> {
    let entries = read_entries(std::io::Cursor::new(text), &EntryContext::default());
    identified(entries, Path::new(""), Identities::new(None, SharedBareIds::default()))
}

fn identified(mut entries: Entries, path: &Path, mut identities: Identities) -> impl Iterator<Item = Arrival> + use<> {
    let first = entries.next().unwrap_or(ReadEntry { line: 1, bytes: 0, entry: Ok(Entry::Notice(Notice::EmptyFile)) });
    let path = Arc::<Path>::from(path);
    [first].into_iter().chain(entries).map(move |ReadEntry { line, bytes, mut entry }| {
        let leftovers = match &mut entry {
            Ok(Entry::Record { leftovers, .. } | Entry::Bare(Bare { leftovers, .. })) => std::mem::take(leftovers),
            _ => Leftovers::default(),
        };
        let item = entry.and_then(|entry| Ok(identities.identify(entry)?));
        Arrival { path: path.clone(), line, bytes, leftovers, item }
    })
}

/// Arrivals in amounts that suit one transaction each.
pub struct Batches {
    receiver: mpsc::Receiver<(Arrival, OwnedSemaphorePermit)>,
    reader: Option<JoinHandle<Option<()>>>,
    /// The last batch's share of the bytes in flight.
    held_room: Vec<OwnedSemaphorePermit>,
}

impl Batches {
    /// `read` runs on a thread of its own.
    pub fn of<I: Iterator<Item = Arrival>>(read: impl FnOnce() -> I + Send + 'static) -> Self {
        let (sender, receiver) = mpsc::channel(ENTRIES_PER_TRANSACTION);
        let room = Arc::new(Semaphore::new(BYTES_IN_FLIGHT));
        let runtime = Handle::current();
        let reader = std::thread::spawn(move || {
            read().try_for_each(|arrival| {
                let share = room.clone().acquire_many_owned(arrival.bytes.min(BYTES_IN_FLIGHT) as u32);
                sender.blocking_send((arrival, runtime.block_on(share).ok()?)).ok()
            })
        });
        Self { receiver, reader: Some(reader), held_room: Vec::new() }
    }

    pub async fn next(&mut self) -> Result<Option<Vec<Arrival>>> {
        self.held_room.clear();
        let mut waiting = Vec::new();
        if self.receiver.recv_many(&mut waiting, ENTRIES_PER_TRANSACTION).await == 0 {
            let ended = self.reader.take().map(JoinHandle::join).transpose();
            return ended
                .map(|_| None)
                .map_err(|_| StoreError::Refused("reading the input failed unexpectedly".to_owned()));
        }
        let gather = async {
            while let missing @ 1.. = ENTRIES_PER_TRANSACTION - waiting.len()
                && self.receiver.recv_many(&mut waiting, missing).await > 0
            {}
        };
        let _full_or_not = tokio::time::timeout(GATHERING_TIME, gather).await;
        let (batch, room) = waiting.into_iter().unzip();
        self.held_room = room;
        Ok(Some(batch))
    }
}
