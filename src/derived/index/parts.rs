//! The segments of one snapshot, each with its deletions. Snapshots share a part until it has more of those.

use std::sync::{Arc, OnceLock};

use roaring::RoaringBitmap;
use tantivy::DocId;

use super::Result;
use super::caches::Docs;
use super::counts::Tally;
use super::groups::Grouping;
use super::segment::{Memo, Segment};
use super::skill_table::up_to;
use crate::agent::{Facet, Level};

#[derive(Clone)]
pub struct Part {
    pub segment: Arc<Segment>,
    pub deleted: Docs,
    /// The others.
    pub live: Docs,
    deleted_skills: OnceLock<Docs>,
    live_groups: Arc<Memo<Grouping, RoaringBitmap>>,
    live_tallies: Arc<Memo<Facet, Tally>>,
}

impl Part {
    pub fn new(segment: Arc<Segment>, deleted: Docs) -> Self {
        let mut live = up_to(segment.len());
        // Taking single documents out of a run is slow.
        live.remove_run_compression();
        live -= &*deleted;
        Self {
            live: Arc::new(live),
            segment,
            deleted,
            deleted_skills: OnceLock::new(),
            live_groups: Arc::default(),
            live_tallies: Arc::default(),
        }
    }

    pub fn deleted_rows(&self, level: Level) -> Result<&Docs> {
        if level == Level::Agents {
            return Ok(&self.deleted);
        }
        let skills = self.segment.skills()?;
        Ok(self.deleted_skills.get_or_init(|| Arc::new(skills.of_docs(&self.deleted))))
    }

    /// Whether these documents, none of them deleted, are all that it has.
    pub fn is_all(&self, docs: &RoaringBitmap) -> bool {
        docs.len() == self.live.len()
    }

    pub fn live_groups(&self, grouping: Grouping) -> Result<Arc<RoaringBitmap>> {
        self.live_groups.get_or_build(grouping, || Ok(self.segment.groups(grouping)?.left_without(&self.deleted)))
    }

    pub fn tally(&self, facet: Facet, matches: &RoaringBitmap) -> Result<Arc<Tally>> {
        let count = || Ok(Tally::count(self.segment.table(facet)?, matches));
        if self.is_all(matches) { self.live_tallies.get_or_build(facet, count) } else { count().map(Arc::new) }
    }

    pub fn count_alive(&self, docs: &RoaringBitmap) -> u64 {
        docs.difference_len(&self.deleted)
    }
}

pub fn agent_count(parts: &[Part]) -> u64 {
    parts.iter().map(|part| part.live.len()).sum()
}

/// A document that belongs on the page.
pub struct Selected {
    /// Its segment's place among the parts.
    pub part: usize,
    pub doc: DocId,
    /// Among skills, its place in the agent's list.
    pub skill: u32,
    /// What it sorts by under relevance order, as a cursor holds it.
    pub score: Option<i64>,
}
