//! Which values of a facet does each document of a segment have?

use roaring::RoaringBitmap;
use tantivy::postings::TermInfo;

use super::Result;
use super::grouped::Grouped;
use super::postings::Postings;
use super::skill_table::up_to;
use super::stored::StoredSegment;
use super::terms::Keys;
use crate::agent::{Collation, Facet, Matcher};

const COPIED_VALUES: usize = 16;
const GATHERED_VALUES: usize = 2048;

/// One facet of a segment turned around: from each document to its values.
pub struct ValueTable {
    /// Key and detail.
    pub values: Vec<(Box<str>, Box<str>)>,
    /// How many documents have each value.
    totals: Vec<u32>,
    /// Empty for a facet whose terms are rare.
    terms: Vec<TermInfo>,
    /// The values of each document.
    by_doc: Grouped,
}

impl ValueTable {
    pub fn accepted_terms(&self, matcher: &Matcher) -> impl Iterator<Item = &TermInfo> {
        debug_assert_eq!(self.terms.len(), self.values.len(), "rare terms are not in the dictionary");
        self.values
            .iter()
            .zip(&self.terms)
            .filter(|((key, detail), _)| matcher.accepts(key, detail))
            .map(|(_, term)| term)
    }

    pub fn build(segment: &StoredSegment, facet: Facet) -> Result<Self> {
        let mut values = Vec::new();
        let mut totals = Vec::new();
        let mut terms = Vec::new();
        let by_doc = Grouped::build(segment.len() as usize, |add| {
            let mut value = 0;
            segment.each_value(facet, Keys::All, |key, detail, postings| {
                if value as usize == values.len() {
                    values.push((key.into(), detail.into()));
                    totals.push(postings.count());
                    if let Postings::Indexed { term, .. } = postings {
                        terms.push(term.clone());
                    }
                }
                postings.for_each(|doc| add(doc, value))?;
                value += 1;
                Ok(())
            })
        })?;
        Ok(Self { values, totals, terms, by_doc })
    }

    /// What a document sorts by, for a facet with at most one value.
    pub fn sort_text(&self, collation: Collation, doc: u32) -> Option<String> {
        let (key, detail) = &self.values[*self.by_doc.row(doc).first()? as usize];
        Some(collation.sort_text(key, detail))
    }

    /// A loop over each document's few values would mispredict its end nearly every time. So a run of fixed
    /// length is copied, the next document overwrites what was too much, and the counting is one long loop.
    /// This branch-free gather makes skill counts 40% faster.
    fn count_each(&self, docs: &RoaringBitmap) -> Vec<u32> {
        let mut counts = vec![0; self.values.len()];
        let mut add = |values: &[u32]| values.iter().for_each(|value| counts[*value as usize] += 1);
        let mut gathered = [0; GATHERED_VALUES + COPIED_VALUES];
        let mut length = 0;
        let mut docs = docs.iter();
        let mut some_docs = [0; 256];
        while let found @ [_, ..] = docs.next_many(&mut some_docs) {
            for doc in found {
                let start = self.by_doc.starts[*doc as usize] as usize;
                let end = self.by_doc.starts[*doc as usize + 1] as usize;
                match self.by_doc.items[start..].first_chunk::<COPIED_VALUES>() {
                    Some(run) if end - start <= COPIED_VALUES => {
                        gathered[length..length + COPIED_VALUES].copy_from_slice(run);
                        length += end - start;
                    }
                    _ => add(&self.by_doc.items[start..end]),
                }
                if length >= GATHERED_VALUES {
                    add(&gathered[..length]);
                    length = 0;
                }
            }
        }
        add(&gathered[..length]);
        counts
    }

    /// When most documents match, counting the others is less work.
    pub fn count(&self, matches: &RoaringBitmap, len: u32) -> Vec<u32> {
        if matches.len() * 2 <= u64::from(len) {
            return self.count_each(matches);
        }
        let excluded = self.count_each(&(up_to(len) - matches));
        self.totals.iter().zip(excluded).map(|(total, excluded)| total - excluded).collect()
    }
}
