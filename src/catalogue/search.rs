//! Finding agents.

use std::sync::Arc;
use std::time::Duration;

use super::error::{Kind, Result};
use super::{Catalogue, Hit, Page, Snapshot, check_weight};
use crate::agent::{AgentKey, Facet, Filter, Matcher, Number, Search, Sort, TextMode};
use crate::derived::index;
use crate::limits;

/// How long a request waits for the index, at start or after its own write.
const INDEX_PATIENCE: Duration = Duration::from_secs(5);

/// A light search takes microseconds, so moving it to another thread would cost more than doing it.
fn is_light(search: &Search) -> bool {
    let is_presorted = matches!(search.sort, Sort::Id | Sort::Number(Number::CreatedAt));
    is_presorted
        && search.text.is_none()
        && search.skip.saturating_add(search.first) <= 250
        && search.filter.weight() <= 20
}

impl Catalogue {
    /// Whether the index has caught up with the store once, so that searches are answered.
    pub fn is_searchable(&self) -> bool {
        self.published.borrow().is_some()
    }

    pub async fn snapshot(&self) -> Result<Arc<Snapshot>> {
        let current = self.published.borrow().clone();
        let snapshot = if current.is_some() { current } else { self.snapshot_reaching(0).await };
        snapshot.ok_or_else(|| Kind::Unavailable.because("the index is still being built; try again shortly"))
    }

    /// A snapshot that holds the log entry `seq`, unless that takes too long.
    async fn snapshot_reaching(&self, seq: i64) -> Option<Arc<Snapshot>> {
        let mut published = self.published.subscribe();
        let has_reached =
            |snapshot: &Option<Arc<Snapshot>>| snapshot.as_ref().is_some_and(|snapshot| snapshot.position.seq >= seq);
        tokio::time::timeout(INDEX_PATIENCE, published.wait_for(has_reached)).await.ok()?.ok()?.clone()
    }

    /// Waits a while for a log entry, or else for everything stored by now, and gives whether it is searchable.
    pub(super) async fn becomes_searchable(&self, last_written: Option<i64>) -> Result<bool> {
        let seq = match last_written {
            Some(seq) => seq,
            None => self.store.head().await?.seq,
        };
        Ok(self.snapshot_reaching(seq).await.is_some())
    }

    pub async fn search(&self, search: Search) -> Result<Page> {
        self.search_in(&self.snapshot().await?, search).await
    }

    pub async fn search_in(&self, snapshot: &Arc<Snapshot>, search: Search) -> Result<Page> {
        check_weight(search.filter.weight())?;
        if let Some(text) = search.text.as_ref().filter(|query| query.text.len() > limits::SEARCH_WORDS) {
            let (words, limit) = (index::words(&text.text).len(), limits::SEARCH_WORDS);
            if words > limit && text.mode == TextMode::AllWords {
                return Err(Kind::OverLimit.because(format!("`text` has {words} words; the limit is {limit}")));
            }
        }
        if is_light(&search) {
            return Ok(snapshot.search(&search)?);
        }
        let snapshot = snapshot.clone();
        self.compute(move || Ok(snapshot.search(&search)?)).await
    }

    pub async fn find(&self, key: &AgentKey) -> Result<Option<Hit>> {
        Ok(self.search(Search { filter: Filter::key(key), first: 1, ..Search::default() }).await?.hits.pop())
    }

    /// The commonest values of a facet at or below a path, among all matches of a search.
    pub async fn counts(&self, page: Arc<Page>, facet: Facet, under: &str, first: usize) -> Result<Vec<(String, u64)>> {
        let matcher = Matcher::under(under);
        self.compute(move || Ok(page.counts(facet, &matcher, first)?)).await
    }
}
