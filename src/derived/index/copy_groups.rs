//! Which documents of a segment are in a group of copies?
//!
//! Most groups have one member, so a term for each would slow indexing for little use.

use tantivy::DocId;

use super::stored::StoredSegment;
use crate::agent::CopyGroup;

pub struct CopyGroups {
    /// Every document, in the order of the groups.
    docs: Vec<DocId>,
}

impl CopyGroups {
    pub fn build(segment: &StoredSegment) -> Self {
        let mut docs: Vec<DocId> = (0..segment.len()).collect();
        docs.sort_by_cached_key(|doc| segment.copy_group(*doc));
        Self { docs }
    }

    /// Deleted documents included.
    pub fn members(&self, segment: &StoredSegment, CopyGroup(group): CopyGroup) -> &[DocId] {
        let from_first = &self.docs[self.docs.partition_point(|doc| segment.copy_group(*doc) < group)..];
        &from_first[..from_first.partition_point(|doc| segment.copy_group(*doc) == group)]
    }
}
