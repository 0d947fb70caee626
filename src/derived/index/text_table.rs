//! Which embedded texts does each agent or skill of a segment have?

use std::ops::Range;

use tantivy::DocId;

use super::Result;
use super::layout::{NAME_DIGEST_COLUMN, SKILL_DIGESTS_COLUMN, TEXT_DIGESTS_COLUMN};
use super::stored::StoredSegment;
use crate::agent::Level;
use crate::derived::vectors::{Slot, VectorSet};

/// The slots of a segment's texts in one set of vectors.
pub struct TextTable {
    pub set_serial: u64,
    /// Row `r` has the texts `texts[starts[r]..starts[r + 1]]`.
    starts: Vec<u32>,
    texts: Vec<Slot>,
    /// The agent's name for each row. Empty where names are not embedded.
    names: Vec<Option<Slot>>,
}

impl TextTable {
    pub fn build(segment: &StoredSegment, level: Level, set: &VectorSet) -> Result<Self> {
        let columns = segment.reader.fast_fields();
        let text_digests = columns.column_opt::<u64>(if level == Level::Skills {
            SKILL_DIGESTS_COLUMN
        } else {
            TEXT_DIGESTS_COLUMN
        })?;
        let name_digests = columns.column_opt::<u64>(NAME_DIGEST_COLUMN)?.filter(|_| set.has_names);
        let mut starts = vec![0];
        let mut digests = Vec::new();
        let mut names = Vec::new();
        for doc in 0..segment.len() {
            let first = digests.len() as u32;
            digests.extend(text_digests.iter().flat_map(|column| column.values_for_doc(doc)));
            match level {
                Level::Agents => starts.push(digests.len() as u32),
                Level::Skills => starts.extend(first + 1..=digests.len() as u32),
            }
            if let Some(column) = &name_digests {
                names.resize(starts.len() - 1, column.first(doc).and_then(|name| set.slots(&[name]).pop()));
            }
        }
        Ok(Self { set_serial: set.serial, starts, texts: set.slots(&digests), names })
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// Where a row's texts begin among those of all rows.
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
