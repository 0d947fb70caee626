//! Numbers a segment's skills in the order of their documents, so that a bitmap can hold skills.

use roaring::RoaringBitmap;
use tantivy::DocId;

use super::Result;
use super::layout::{LAYOUT, SKILL_LENGTHS_COLUMN, SkillLengths};
use super::postings::{DocCollector, Postings};
use super::stored::StoredSegment;
use crate::agent::{QueryTerm, WordForms};

/// A skill's id and its name each have a position.
pub const POSITIONS_PER_SKILL: u32 = 2;

pub struct SkillTable {
    /// Document `d` has the skills `starts[d]..starts[d + 1]`.
    starts: Vec<u32>,
    /// The document of each skill.
    pub owners: Vec<DocId>,
    pub lengths: Vec<SkillLengths>,
}

impl SkillTable {
    pub fn build(segment: &StoredSegment) -> Result<Self> {
        let column = segment.reader.fast_fields().column_opt::<u64>(SKILL_LENGTHS_COLUMN)?;
        let mut table = Self { starts: vec![0], owners: Vec::new(), lengths: Vec::new() };
        for doc in 0..segment.len() {
            for lengths in column.iter().flat_map(|column| column.values_for_doc(doc)) {
                table.owners.push(doc);
                table.lengths.push(SkillLengths::from_bits(lengths));
            }
            table.starts.push(table.owners.len() as u32);
        }
        Ok(table)
    }

    pub fn len(&self) -> u32 {
        self.owners.len() as u32
    }

    pub fn of_doc(&self, doc: DocId) -> std::ops::Range<u32> {
        self.starts[doc as usize]..self.starts[doc as usize + 1]
    }

    /// A skill's document, and its place in that agent's list.
    pub fn locate(&self, skill: u32) -> (DocId, u32) {
        let doc = self.owners[skill as usize];
        (doc, skill - self.starts[doc as usize])
    }

    /// When most documents are given, the skills of the others are taken from all.
    pub fn of_docs(&self, docs: &RoaringBitmap) -> RoaringBitmap {
        let doc_count = self.starts.len() as u32 - 1;
        if docs.len() * 2 > u64::from(doc_count) {
            return up_to(self.len()) - self.of_docs(&(up_to(doc_count) - docs));
        }
        let mut skills = DocCollector::new();
        docs.iter().flat_map(|doc| self.of_doc(doc)).for_each(|skill| skills.insert(skill));
        skills.finish()
    }

    /// Visits each occurrence of a word in a field of skills, by its position among those of the whole segment.
    pub fn each_position(&self, postings: Postings, mut visit: impl FnMut(u32)) -> Result<()> {
        postings.for_each_position(|doc, position| {
            let skills = self.of_doc(doc);
            if position / POSITIONS_PER_SKILL < skills.len() as u32 {
                visit(skills.start * POSITIONS_PER_SKILL + position);
            }
        })
    }

    /// The positions of the ids and names that have a form of the word.
    pub fn labels_with(&self, segment: &StoredSegment, term: &QueryTerm) -> Result<RoaringBitmap> {
        let mut labels = DocCollector::new();
        segment.each_form(LAYOUT.skill_labels, &WordForms::of(term), |_, postings| {
            self.each_position(postings, |position| labels.insert(position))
        })?;
        Ok(labels.finish())
    }
}

pub fn up_to(end: u32) -> RoaringBitmap {
    let mut all = RoaringBitmap::new();
    all.insert_range(0..end);
    all
}
