//! The segments of one snapshot, each with its deletions.

use std::sync::{Arc, OnceLock};

use roaring::RoaringBitmap;
use tantivy::DocId;

use super::Result;
use super::caches::Docs;
use super::segment::Segment;
use crate::agent::Level;

#[derive(Clone)]
pub struct Part {
    pub segment: Arc<Segment>,
    pub deleted: Docs,
    deleted_skills: OnceLock<Docs>,
}

impl Part {
    pub fn new(segment: Arc<Segment>, deleted: Docs) -> Self {
        Self { segment, deleted, deleted_skills: OnceLock::new() }
    }

    pub fn deleted_rows(&self, level: Level) -> Result<&Docs> {
        if level == Level::Agents {
            return Ok(&self.deleted);
        }
        let skills = self.segment.skills()?;
        Ok(self.deleted_skills.get_or_init(|| Arc::new(skills.of_docs(&self.deleted))))
    }

    pub fn count_alive(&self, docs: &RoaringBitmap) -> u64 {
        docs.difference_len(&self.deleted)
    }
}

pub fn agent_count(parts: &[Part]) -> u64 {
    parts.iter().map(|part| u64::from(part.segment.len()) - part.deleted.len()).sum()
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
