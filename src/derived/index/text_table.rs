//! Which embedded texts does each document of a segment have?

use std::ops::Range;

use tantivy::DocId;

use super::Result;
use super::layout::{NAME_DIGEST_COLUMN, TEXT_DIGESTS_COLUMN};
use super::stored::StoredSegment;
use crate::derived::vectors::{Slot, VectorSet};

/// The slots of a segment's texts in one set of vectors.
pub struct TextTable {
    pub set_serial: u64,
    /// Document `d` has the texts `texts[starts[d]..starts[d + 1]]`.
    starts: Vec<u32>,
    texts: Vec<Slot>,
    /// Empty where names are not embedded.
    names: Vec<Option<Slot>>,
}

impl TextTable {
    pub fn build(segment: &StoredSegment, set: &VectorSet) -> Result<Self> {
        let columns = segment.reader.fast_fields();
        let text_digests = columns.column_opt::<u64>(TEXT_DIGESTS_COLUMN)?;
        let mut starts = vec![0];
        let mut digests = Vec::new();
        for doc in 0..segment.len() {
            digests.extend(text_digests.iter().flat_map(|column| column.values_for_doc(doc)));
            starts.push(digests.len() as u32);
        }
        let mut names = Vec::new();
        if let Some(column) = columns.column_opt::<u64>(NAME_DIGEST_COLUMN)?.filter(|_| set.has_names) {
            names = (0..segment.len()).map(|doc| set.slots(&[column.first(doc)?]).pop()).collect();
        }
        Ok(Self { set_serial: set.serial, starts, texts: set.slots(&digests), names })
    }

    /// Where a document's texts begin among those of all documents.
    pub fn start(&self, doc: DocId) -> usize {
        self.starts[doc as usize] as usize
    }

    pub fn texts(&self, docs: Range<DocId>) -> &[Slot] {
        &self.texts[self.start(docs.start)..self.start(docs.end)]
    }

    pub fn name(&self, doc: DocId) -> Option<Slot> {
        self.names.get(doc as usize).copied().flatten()
    }
}
