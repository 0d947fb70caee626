//! The segments of one snapshot, each with its deletions.

use std::sync::Arc;

use roaring::RoaringBitmap;
use tantivy::DocId;

use super::caches::Docs;
use super::segment::Segment;

#[derive(Clone)]
pub struct Part {
    pub segment: Arc<Segment>,
    pub deleted: Docs,
}

impl Part {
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
    /// What it sorts by under relevance order, as a cursor holds it.
    pub score: Option<i64>,
}
