//! The change feed. Each reader pulls from the store's log at its own speed, so a slow one holds
//! up nobody and queues nothing.

use std::sync::Arc;

use futures_util::Stream;
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use tokio_util::sync::CancellationToken;

use super::Catalogue;
use super::error::{Kind, RequestError, Result};
use crate::agent::{Agent, AgentKey, Documents, Sources};
use crate::document::assemble;
use crate::printable::excerpt;
use crate::store::{LogEntry, LogPosition, StoreError};

const ENTRIES_PER_READ: i64 = 200;
const CACHE_BYTES: u64 = 16 << 20;

/// An agent on either side of one log entry; `None` where it did not exist or was blocked.
pub struct AgentChange {
    pub position: LogPosition,
    pub logged_at: i64,
    pub key: AgentKey,
    pub before: Option<Agent>,
    pub after: Option<(Arc<Agent>, Arc<Documents>)>,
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
        (2 * batch.bytes + batch.changes.len() * 2 * size_of::<Agent>()) as u64
    }
}

/// Readers at the same position share one read of the log.
pub struct Feed(Cache<LogPosition, Batch, ByBytes>);

impl Default for Feed {
    fn default() -> Self {
        Self(Cache::with_weighter(64, CACHE_BYTES, ByBytes))
    }
}

fn expired() -> RequestError {
    Kind::CursorExpired.because("the cursor is too old, or from another catalogue; search again and follow from there")
}

fn present(change: LogEntry) -> Result<Arc<AgentChange>> {
    let side = |text: &Option<String>| -> Result<_, StoreError> {
        let sources: Option<Sources> = text.as_deref().map(serde_json::from_str).transpose()?;
        Ok(sources.filter(Sources::is_shown).map(|sources| assemble(&change.key, &sources)))
    };
    let before = side(&change.before)?.map(|side| side.agent);
    let after = side(&change.after)?.map(|side| (Arc::new(side.agent), Arc::new(side.documents)));
    Ok(Arc::new(AgentChange { position: change.position, logged_at: change.logged_at, key: change.key, before, after }))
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
        mut position: LogPosition,
        stop: CancellationToken,
    ) -> impl Stream<Item = Result<Arc<AgentChange>>> + Send + 'static {
        async_stream::try_stream! {
            while let Some(Some(searchable)) = stop.run_until_cancelled(self.next_searchable(position)).await {
                let Batch { changes, .. } = self.read_batch(position, searchable).await?;
                for change in changes {
                    position = change.position;
                    let offered_at = self.clock().now_ms();
                    yield change;
                    if self.clock().now_ms() - offered_at > i64::from(self.settings.server.client_timeout_ms / 3) {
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

    async fn read_batch(&self, from: LogPosition, searchable: i64) -> Result<Batch> {
        let read = async {
            let count = (searchable - from.seq).min(ENTRIES_PER_READ);
            let changes = self
                .store
                .changes_after(from, count, true)
                .await?
                .map(|changes| changes.entries)
                .filter(|changes| !changes.is_empty())
                .ok_or_else(expired)?;
            let bytes = changes.iter().map(LogEntry::bytes).sum();
            let changes = self.compute(move || changes.into_iter().map(present).collect()).await?;
            Ok(Batch { changes, bytes })
        };
        self.feed.0.get_or_insert_async(&from, read).await
    }
}
