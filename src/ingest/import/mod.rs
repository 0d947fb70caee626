//! Reads files into the store. One thread reads and parses while the store writes.

mod files;
mod identity;
mod split;

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use indicatif::ProgressBar;
use serde::Serialize;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

pub use self::files::expand;
pub use self::identity::Item;
use self::identity::{Identities, claim_refused};
#[cfg(test)]
pub use self::split::Splitter;
use crate::agent::{AgentKey, Imported, Sources};
use crate::document::Entry;
use crate::printable::printable;
use crate::store::{Edits, Effect, Result, Store, StoreError, Txn};

const ENTRIES_PER_TRANSACTION: usize = 5000;
/// Entries that trickle in through a pipe share a transaction, which costs far more than an entry.
const GATHERING_TIME: Duration = Duration::from_millis(100);
/// The most text that may wait between the reader and the store.
const BYTES_IN_FLIGHT: usize = 32 << 20;

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Summary {
    pub added: u64,
    pub updated: u64,
    pub unchanged: u64,
    pub rejected: u64,
}

impl fmt::Display for Summary {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { added, updated, unchanged, rejected } = self;
        write!(formatter, "{added} added, {updated} updated, {unchanged} unchanged, {rejected} rejected")
    }
}

/// One entry on its way to the store.
pub struct Arrival {
    pub path: Arc<Path>,
    pub line: u64,
    pub bytes: usize,
    pub item: Result<Item, String>,
}

impl Arrival {
    pub fn describe(&self, message: &str) -> String {
        printable(&format!("{}:{}: {message}", self.path.display(), self.line))
    }
}

/// Everything in one file, ready for the store.
pub fn read_file(path: &Path, progress: &ProgressBar) -> impl Iterator<Item = Arrival> + use<> {
    let mut entries = files::read_entries(path, progress).peekable();
    let first = entries.next();
    // Looking ahead in a pipe would hold an entry back until the next one comes.
    let is_bare = first.as_ref().is_some_and(|first| matches!(first.entry, Ok(Entry::Bare(_))));
    let is_single = is_bare && !files::is_standard_input(path) && entries.peek().is_none();
    let (mut identities, path) = (Identities::of_file(path, is_single), Arc::<Path>::from(path));
    first.into_iter().chain(entries).map(move |read| Arrival {
        path: path.clone(),
        line: read.line,
        bytes: read.bytes,
        item: read.entry.and_then(|entry| identities.identify(entry)),
    })
}

/// Imports the files. `report` is told of each rejected record, doubtful field and refused claim.
pub async fn import(
    store: &Store,
    files: Vec<PathBuf>,
    progress: &ProgressBar,
    report: &(dyn Fn(String) + Sync),
) -> Result<Summary> {
    let (sender, mut receiver) = mpsc::channel::<(Arrival, OwnedSemaphorePermit)>(ENTRIES_PER_TRANSACTION);
    let (room, runtime, reader_progress) =
        (Arc::new(Semaphore::new(BYTES_IN_FLIGHT)), Handle::current(), progress.clone());
    let reader = std::thread::spawn(move || {
        files.iter().flat_map(|path| read_file(path, &reader_progress)).try_for_each(|arrival| {
            let share = room.clone().acquire_many_owned(arrival.bytes.min(BYTES_IN_FLIGHT) as u32);
            sender.blocking_send((arrival, runtime.block_on(share).ok()?)).ok()
        })
    });
    let mut importer = Importer { summary: Summary::default(), report };
    let mut waiting = Vec::new();
    while receiver.recv_many(&mut waiting, ENTRIES_PER_TRANSACTION).await > 0 {
        let gather = async {
            while let missing @ 1.. = ENTRIES_PER_TRANSACTION - waiting.len()
                && receiver.recv_many(&mut waiting, missing).await > 0
            {}
        };
        let _full_or_not = tokio::time::timeout(GATHERING_TIME, gather).await;
        let (batch, _room): (Vec<_>, Vec<_>) = waiting.drain(..).unzip();
        importer.write(store, batch).await?;
    }
    reader.join().map_err(|_| StoreError::Refused("reading the input failed unexpectedly".to_owned()))?;
    Ok(importer.summary)
}

struct Importer<'a> {
    summary: Summary,
    report: &'a (dyn Fn(String) + Sync),
}

impl Importer<'_> {
    async fn write(&mut self, store: &Store, batch: Vec<Arrival>) -> Result<()> {
        let keys = batch.iter().flat_map(|arrival| match &arrival.item {
            Ok(Item::Record(key, _)) => [Some(key.clone()), None],
            Ok(Item::Claimant { claim, fallback, .. }) => [Some(claim.clone()), Some(fallback.clone())],
            Ok(Item::Listing(..)) | Err(_) => [None, None],
        });
        let keys: Vec<AgentKey> = keys.flatten().collect();
        let mut txn = store.begin().await?;
        let mut edits = txn.load(keys).await?;
        let mut registries = Registries::default();
        let (mut effects, mut remarks, mut accepted) = (Vec::new(), Vec::new(), 0);
        for mut arrival in batch {
            let refusal = match std::mem::replace(&mut arrival.item, Err(String::new())) {
                Err(cause) => Some(cause),
                Ok(Item::Record(key, imported)) => {
                    let conflict = registries.bind(&txn, key.chain_id, imported.registry.as_deref()).await?;
                    if conflict.is_none() {
                        for warning in &imported.warnings {
                            remarks.push(arrival.describe(&format!("warning: {warning}")));
                        }
                        put(&mut edits, &key, Some(imported));
                    }
                    conflict
                }
                Ok(Item::Claimant { claim, registry, fallback, mut imported }) => {
                    let is_own_registry =
                        txn.bound_registry(claim.chain_id).await?.is_none_or(|bound| bound == registry);
                    if is_own_registry && edits.get(&claim).is_some_and(|held| is_free_for(held, &imported)) {
                        put(&mut edits, &claim, Some(Imported { registry: Some(registry), ..imported }));
                        put(&mut edits, &fallback, None);
                    } else {
                        remarks.push(arrival.describe(&format!("warning: {}", claim_refused(&claim))));
                        imported.warnings.push(claim_refused(&claim));
                        put(&mut edits, &fallback, Some(imported));
                    }
                    None
                }
                Ok(Item::Listing(key, listing)) => {
                    effects.extend(txn.put_listing(&key, listing).await?);
                    None
                }
            };
            match refusal {
                Some(cause) => {
                    self.summary.rejected += 1;
                    remarks.push(arrival.describe(&cause));
                }
                None => accepted += 1,
            }
        }
        effects.extend(txn.save(edits).await?);
        txn.commit().await?;
        // Only now, since a terminal that is not read would keep the write lock held.
        for remark in remarks {
            (self.report)(remark);
        }
        let count = |wanted| effects.iter().filter(|effect| **effect == wanted).count() as u64;
        let (added, updated) = (count(Effect::Added), count(Effect::Updated));
        self.summary.added += added;
        self.summary.updated += updated;
        self.summary.unchanged += u64::saturating_sub(accepted, added + updated);
        Ok(())
    }
}

fn put(edits: &mut Edits, key: &AgentKey, imported: Option<Imported>) {
    if let Some(sources) = edits.get(key) {
        sources.imported = imported;
    }
}

/// A claim may only create an agent, or replace the one that the same file's claim created.
fn is_free_for(held: &Sources, claimant: &Imported) -> bool {
    match &held.imported {
        Some(earlier) => earlier.file == claimant.file,
        None => !held.has_identity(),
    }
}

/// The bindings that this transaction has checked, which spares a query for each record.
#[derive(Default)]
struct Registries(HashMap<i64, String>);

impl Registries {
    /// Gives the reason if the chain is bound to another registry.
    async fn bind(&mut self, txn: &Txn<'_>, chain_id: i64, registry: Option<&str>) -> Result<Option<String>> {
        let Some(registry) = registry.filter(|named| self.0.get(&chain_id).is_none_or(|bound| bound != named)) else {
            return Ok(None);
        };
        match txn.bind_registry(chain_id, registry).await {
            Err(conflict @ StoreError::RegistryConflict { .. }) => Ok(Some(conflict.to_string())),
            bound => {
                self.0.insert(chain_id, registry.to_owned());
                bound.map(|()| None)
            }
        }
    }
}
