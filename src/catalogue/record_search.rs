//! Finds feedback and metadata by a test that the database cannot make.

use std::collections::HashMap;
use std::sync::Arc;

use quick_cache::sync::Cache;

use super::budget::Permit;
use super::error::Result;
use super::{Catalogue, Hit, RecordWalk, Snapshot};
use crate::agent::{AgentKey, ChainRecord, Facet, Filter, Search};
use crate::store::{LogPosition, WalkPlace, WalkedRecord};
use crate::text::digest::digest;

const KEPT_PAGE_ENDS: usize = 1024;

pub struct RecordSearch<Test> {
    pub walk: RecordWalk,
    pub test: Test,
    /// Two searches with the same text must have the same test.
    pub test_text: String,
    pub skip: usize,
    pub first: usize,
}

pub struct FoundRecord {
    pub key: AgentKey,
    pub agent: Hit,
    pub record: ChainRecord,
}

/// A page that ended after `passed` matches, while the catalogue was at `position`.
#[derive(PartialEq, Eq, Hash)]
struct PageEnd {
    search_digest: u64,
    position: LogPosition,
    passed: usize,
}

/// With a rising `skip`, each page goes on where the one before ended, and does not count from the start.
pub struct PageEnds(Cache<PageEnd, WalkPlace>);

impl Default for PageEnds {
    fn default() -> Self {
        Self(Cache::new(KEPT_PAGE_ENDS))
    }
}

impl Catalogue {
    /// Gives each record of the page to `take` as it is found. Records of agents that the snapshot lacks do not count.
    pub async fn search_records(
        &self,
        permit: &Permit,
        snapshot: &Arc<Snapshot>,
        search: RecordSearch<impl Fn(&AgentKey, &ChainRecord) -> bool>,
        mut take: impl FnMut(FoundRecord) -> Result<()>,
    ) -> Result<()> {
        let RecordSearch { walk, test, test_text, skip, first } = search;
        if first == 0 {
            return Ok(());
        }
        let search_digest = digest(format!("{walk:?} {test_text}"));
        let end_after = |passed| PageEnd { search_digest, position: snapshot.position, passed };
        let mut place = self.page_ends.0.get(&end_after(skip));
        let mut passed = if place.is_some() { skip } else { 0 };
        let wanted = skip.saturating_add(first);
        loop {
            let mut step = self.store.walk_records(&walk, place.as_ref()).await?;
            let Some(last) = step.last() else { return Ok(()) };
            place = Some(last.place.clone());
            step.retain(|walked| test(&walked.agent, &walked.record));
            let agents = self.agents_of(permit, snapshot, walk.chain_id, &step).await?;
            for WalkedRecord { agent: key, record, place } in step {
                let Some(agent) = agents.get(&key) else { continue };
                passed += 1;
                if passed > skip {
                    take(FoundRecord { key, agent: agent.clone(), record })?;
                }
                if passed == wanted {
                    self.page_ends.0.insert(end_after(passed), place);
                    return Ok(());
                }
            }
        }
    }

    async fn agents_of(
        &self,
        permit: &Permit,
        snapshot: &Arc<Snapshot>,
        chain_id: i64,
        records: &[WalkedRecord],
    ) -> Result<HashMap<AgentKey, Hit>> {
        let ids = Filter::among(Facet::Id, records.iter().map(|walked| walked.agent.id.to_string()));
        let filter = Filter::All(vec![ids, Filter::chain(chain_id)]);
        let page =
            self.search_in(permit, snapshot, Search { filter, first: records.len(), ..Search::default() }).await?;
        page.hits.into_iter().map(|hit| Ok((hit.key()?, hit))).collect()
    }
}
