//! Finding agents.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::budget::{Lane, Permit};
use super::error::{Kind, Result};
use super::{Catalogue, Hit, Page, Snapshot, Suggestion, check_weight};
use crate::agent::{
    AgentKey, CopyGroup, Facet, Filter, Matcher, Number, Search, Sort, TextMode, TextQuery, query_words,
};
use crate::limits;

/// How long a request waits for the index, at start or after its own write.
const INDEX_PATIENCE: Duration = Duration::from_secs(5);

/// A light search takes microseconds, so moving it to another thread would cost more than doing it.
fn is_light(search: &Search) -> bool {
    let is_presorted = matches!(search.sort, Sort::Id | Sort::Number(Number::CreatedAt));
    is_presorted
        && search.text.is_none()
        && !search.collapses_copies
        && !search.collapses_hosts
        && search.skip.saturating_add(search.first) <= 250
        && search.filter.weight() <= 20
}

/// A heavy filter takes several scans of the index.
fn lane_of(search: &Search) -> Lane {
    Lane::slow_if(search.filter.weight() > 5000).max(Lane::of_rows(search.first))
}

/// A search that needs every word must not drop any. The others use as many as the limit allows.
pub fn check_word_count(query: &TextQuery) -> Result<()> {
    let limit = limits::SEARCH_WORDS;
    if query.mode != TextMode::AllWords || query.text.len() <= limit {
        return Ok(());
    }
    match query_words(&query.text).len() {
        words if words > limit => {
            Err(Kind::OverLimit.because(format!("`text` has {words} words; the limit is {limit}")))
        }
        _ => Ok(()),
    }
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

    pub async fn search(&self, permit: &Permit, search: Search) -> Result<Page> {
        self.search_in(permit, &self.snapshot().await?, search).await
    }

    /// Set if the search goes by meaning.
    pub fn text_to_embed<'a>(&self, search: &'a Search) -> Option<&'a str> {
        let by_best_match = search.text.as_ref().filter(|query| query.mode != TextMode::AllWords)?;
        self.vectors_in_use().map(|_| by_best_match.text.as_str())
    }

    pub async fn search_in(&self, permit: &Permit, snapshot: &Arc<Snapshot>, mut search: Search) -> Result<Page> {
        check_weight(search.filter.weight())?;
        search.text.iter().try_for_each(check_word_count)?;
        self.complete_reviewers(snapshot, &mut search.filter).await?;
        if is_light(&search) {
            permit.pause().await;
            return Ok(snapshot.search(&search, None, &CancellationToken::new())?);
        }
        let mut meaning = None;
        let mut notice = None;
        if let Some((text, vectors)) = self.text_to_embed(&search).zip(self.vectors_in_use()) {
            match vectors.meaning_of(text).await {
                Ok(embedded) => meaning = embedded,
                Err(error) => notice = Some(format!("ranked by words alone, because {error}")),
            }
        }
        let snapshot = snapshot.clone();
        let mut page = permit
            .in_lane(lane_of(&search))
            .compute(move |token| Ok(snapshot.search(&search, meaning, token)?))
            .await?;
        page.notice = notice;
        Ok(page)
    }

    /// For each group, how many agents it has.
    pub async fn copy_counts(
        &self,
        permit: &Permit,
        snapshot: Arc<Snapshot>,
        groups: HashSet<CopyGroup>,
    ) -> Result<HashMap<CopyGroup, u64>> {
        permit
            .compute(move |_| groups.into_iter().map(|group| Ok((group, snapshot.copy_count(group)?))).collect())
            .await
    }

    /// For each publisher, how many agents it has.
    pub async fn publisher_counts(
        &self,
        permit: &Permit,
        snapshot: Arc<Snapshot>,
        publishers: HashSet<String>,
    ) -> Result<HashMap<String, u64>> {
        let count_each = move |token: &CancellationToken| {
            let count = |publisher: String| {
                let search = Search { filter: Filter::has(Facet::Publisher, &publisher), ..Search::default() };
                Ok((publisher, snapshot.search(&search, None, token)?.total))
            };
            publishers.into_iter().map(count).collect()
        };
        permit.compute(count_each).await
    }

    /// The skills that complete a text, among the agents that pass a filter.
    pub async fn suggest(
        &self,
        permit: &Permit,
        snapshot: Arc<Snapshot>,
        text: String,
        mut filter: Filter,
        first: usize,
    ) -> Result<Vec<Suggestion>> {
        check_weight(filter.weight())?;
        self.complete_reviewers(&snapshot, &mut filter).await?;
        permit
            .in_lane(Lane::of_rows(first))
            .compute(move |token| Ok(snapshot.suggest(&text, &filter, first, token)?))
            .await
    }

    pub async fn find(&self, permit: &Permit, key: &AgentKey) -> Result<Option<Hit>> {
        Ok(self.search(permit, Search { filter: Filter::key(key), first: 1, ..Search::default() }).await?.hits.pop())
    }

    /// The commonest values of a facet at or below a path, among all matches of a search.
    pub async fn counts(
        &self,
        permit: &Permit,
        page: Arc<Page>,
        facet: Facet,
        under: &str,
        first: usize,
    ) -> Result<Vec<(String, u64)>> {
        let matcher = Matcher::under(under);
        permit.compute(move |_| Ok(page.counts(facet, &matcher, first)?)).await
    }
}
