//! Which values of a facet does each document of a segment have?

use roaring::RoaringBitmap;
use tantivy::postings::TermInfo;

use super::Result;
use super::postings::Postings;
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
    /// Document `d` has the values `entries[starts[d]..starts[d + 1]]`.
    starts: Vec<u32>,
    entries: Vec<u32>,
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
        let (mut values, mut totals, mut terms) = (Vec::new(), Vec::new(), Vec::new());
        let mut starts = vec![0u32; segment.len() as usize + 2];
        segment.each_value(facet, Keys::All, |key, detail, postings| {
            values.push((key.into(), detail.into()));
            totals.push(postings.count());
            if let Postings::Indexed { term, .. } = postings {
                terms.push(term.clone());
            }
            postings.for_each(|doc| starts[doc as usize + 2] += 1)
        })?;
        for index in 1..starts.len() {
            starts[index] += starts[index - 1];
        }
        // Filling moves each document's slot from its own start to its successor's.
        let mut entries = vec![0; starts.pop().unwrap_or_default() as usize];
        let mut value = 0;
        segment.each_value(facet, Keys::All, |_, _, postings| {
            value += 1;
            postings.for_each(|doc| {
                let slot = &mut starts[doc as usize + 1];
                entries[*slot as usize] = value - 1;
                *slot += 1;
            })
        })?;
        Ok(Self { values, totals, terms, starts, entries })
    }

    /// What a document sorts by, for a facet with at most one value.
    pub fn sort_text(&self, collation: Collation, doc: u32) -> Option<String> {
        let values = &self.entries[self.starts[doc as usize] as usize..self.starts[doc as usize + 1] as usize];
        let (key, detail) = &self.values[*values.first()? as usize];
        Some(collation.sort_text(key, detail))
    }

    /// A loop over each document's few values would mispredict its end nearly every time. So a run of fixed
    /// length is copied, the next document overwrites what was too much, and the counting is one long loop.
    fn count_each(&self, docs: &RoaringBitmap) -> Vec<u32> {
        let mut counts = vec![0; self.values.len()];
        let mut add = |values: &[u32]| values.iter().for_each(|value| counts[*value as usize] += 1);
        let (mut gathered, mut length) = ([0; GATHERED_VALUES + COPIED_VALUES], 0);
        let (mut docs, mut some_docs) = (docs.iter(), [0; 256]);
        while let found @ [_, ..] = docs.next_many(&mut some_docs) {
            for doc in found {
                let (start, end) = (self.starts[*doc as usize] as usize, self.starts[*doc as usize + 1] as usize);
                match self.entries[start..].first_chunk::<COPIED_VALUES>() {
                    Some(run) if end - start <= COPIED_VALUES => {
                        gathered[length..length + COPIED_VALUES].copy_from_slice(run);
                        length += end - start;
                    }
                    _ => add(&self.entries[start..end]),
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
        let mut others = RoaringBitmap::new();
        others.insert_range(0..len);
        let excluded = self.count_each(&(others - matches));
        self.totals.iter().zip(excluded).map(|(total, excluded)| total - excluded).collect()
    }
}
