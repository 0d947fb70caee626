//! The change feed. Each reader pulls from the store's log at its own speed, so a slow one holds
//! up nobody and queues nothing.

use std::sync::Arc;
use std::time::Duration;

use futures_util::Stream;
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::Catalogue;
use super::budget::Permit;
use super::error::{Kind, RequestError, Result};
use crate::agent::{Agent, AgentKey, Documents, Sources};
use crate::document::assemble;
use crate::store::{LogEntry, LogPosition, StoreError};
use crate::text::printable::excerpt;

const ENTRIES_PER_READ: i64 = 200;
/// A short URI can unpack to a large agent, so a batch ends once its agents take this much.
const BATCH_BYTES: usize = 2 << 20;
const CACHE_BYTES: u64 = 32 << 20;
/// An agent in memory, against the size of its documents.
const BYTES_PER_DOCUMENT_BYTE: usize = 3;

/// An agent on either side of one log entry; `None` where it did not exist or was blocked.
pub struct AgentChange {
    pub position: LogPosition,
    pub logged_at: i64,
    pub key: AgentKey,
    /// This catalogue has never held it before.
    pub has_appeared: bool,
    pub before: Option<Agent>,
    pub after: Option<(Arc<Agent>, Arc<Documents>)>,
    /// About how much memory it takes.
    pub bytes: usize,
}

#[derive(Clone)]
struct Batch {
    changes: Vec<Arc<AgentChange>>,
    bytes: usize,
}

#[derive(Clone)]
struct ByBytes;

impl Weighter<LogPosition, Batch> for ByBytes {
    fn weight(&self, _: &LogPosition, batch: &Batch) -> u64 {
        batch.bytes as u64
    }
}

pub struct Feed {
    /// Readers at the same position share one read of the log.
    batches: Cache<LogPosition, Batch, ByBytes>,
    /// Readers at many positions must leave connections and cores for the index and for searches.
    read_places: Semaphore,
}

impl Default for Feed {
    fn default() -> Self {
        Self { batches: Cache::with_weighter(32, CACHE_BYTES, ByBytes), read_places: Semaphore::new(1) }
    }
}

fn expired() -> RequestError {
    Kind::CursorExpired.because("the cursor is too old, or from another catalogue; search again and follow from there")
}

fn present(change: LogEntry) -> Result<Arc<AgentChange>> {
    let parse = |text: &Option<String>| -> Result<Option<Sources>, StoreError> {
        Ok(text.as_deref().map(serde_json::from_str).transpose()?)
    };
    let (before, after) = (parse(&change.before)?, parse(&change.after)?);
    let has_appeared = !before.as_ref().is_some_and(Sources::has_identity)
        && after.as_ref().is_some_and(|after| after.first_stored_at == change.logged_at);
    let side =
        |sources: Option<Sources>| sources.filter(Sources::is_shown).map(|sources| assemble(&change.key, &sources));
    let (before, after) = (side(before), side(after));
    let document_bytes: usize = before.iter().chain(&after).map(|side| side.documents.bytes()).sum();
    Ok(Arc::new(AgentChange {
        position: change.position,
        logged_at: change.logged_at,
        bytes: size_of::<AgentChange>() + BYTES_PER_DOCUMENT_BYTE * document_bytes.max(change.bytes()),
        key: change.key,
        has_appeared,
        before: before.map(|side| side.agent),
        after: after.map(|side| (Arc::new(side.agent), Arc::new(side.documents))),
    }))
}

fn present_some(entries: Vec<LogEntry>) -> Result<Batch> {
    let mut batch = Batch { changes: Vec::new(), bytes: 0 };
    for entry in entries {
        let change = present(entry)?;
        batch.bytes += change.bytes;
        batch.changes.push(change);
        if batch.bytes >= BATCH_BYTES {
            break;
        }
    }
    Ok(batch)
}

impl Catalogue {
    /// Where a reader starts: at its cursor, or else now. `argument` names the cursor in errors.
    pub async fn feed_start(&self, argument: &str, cursor: Option<&str>) -> Result<LogPosition> {
        let Some(cursor) = cursor else { return Ok(self.snapshot().await?.position) };
        let malformed =
            || Kind::BadInput.because(format!("`{argument}` is not a change cursor: `{}`", excerpt(cursor)));
        let position = cursor.parse().map_err(|_| malformed())?;
        self.store.changes_after(position, 0, false).await?.map(|_| position).ok_or_else(expired)
    }

    /// Every change after `position`, each once it is searchable. Ends after an error or when told to stop.
    pub fn changes(
        self: Arc<Self>,
        permit: Permit,
        mut position: LogPosition,
        stop: CancellationToken,
    ) -> impl Stream<Item = Result<Arc<AgentChange>>> + Send + 'static {
        async_stream::try_stream! {
            while let Some(Some(searchable)) = stop.run_until_cancelled(self.next_searchable(position)).await {
                let Batch { mut changes, bytes } = self.read_batch(position, searchable).await?;
                // A reader keeps its batch for as long as it takes over it. Without room, it keeps one change at a time.
                let room = self.budget.standing_room(bytes);
                if room.is_err() {
                    changes.truncate(1);
                }
                for change in changes {
                    permit.pause().await;
                    position = change.position;
                    let offered_at = self.clock().steady();
                    yield change;
                    if self.clock().steady() - offered_at > Duration::from_millis(self.settings.server.client_timeout_ms.into()) / 3 {
                        Err(Kind::SlowSubscriber.because(format!("dropped for reading too slowly; resume after `{position}`")))?;
                    }
                }
            }
        }
    }

    /// Waits for the index to move past `position`, or to turn out to be on another timeline.
    async fn next_searchable(&self, position: LogPosition) -> Option<i64> {
        let mut published = self.published.subscribe();
        let has_moved = |at: LogPosition| at.seq >= position.seq && at != position;
        let waiting =
            published.wait_for(|snapshot| snapshot.as_ref().is_some_and(|snapshot| has_moved(snapshot.position)));
        Some(waiting.await.ok()?.as_ref()?.position.seq)
    }

    async fn read_batch(self: &Arc<Self>, from: LogPosition, searchable: i64) -> Result<Batch> {
        if let Some(batch) = self.feed.batches.get(&from) {
            return Ok(batch);
        }
        // Other readers wait for this read, so it must go on even while its own reader is held up.
        let catalogue = self.clone();
        let reading = tokio::spawn(async move {
            let read = async {
                let _place = catalogue.feed.read_places.acquire().await;
                let count = (searchable - from.seq).min(ENTRIES_PER_READ);
                let page = catalogue.store.changes_after(from, count, true).await?;
                let entries =
                    page.map(|page| page.entries).filter(|entries| !entries.is_empty()).ok_or_else(expired)?;
                catalogue.budget.permit().compute(move |_| present_some(entries)).await
            };
            catalogue.feed.batches.get_or_insert_async(&from, read).await
        });
        let read = AbortOnDropHandle::new(reading).await;
        read.unwrap_or_else(|_| Err(Kind::Internal.because("reading the changes failed unexpectedly")))
    }
}
