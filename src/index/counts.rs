//! Counts the values of a facet among the matches.

use std::collections::HashMap;
use std::sync::Arc;

use roaring::RoaringBitmap;
use tantivy::postings::TermInfo;

use super::Result;
use super::segment::Segment;
use super::terms::Keys;
use crate::agent::{Facet, Matcher};

/// One facet of a segment turned around: from each document to its values.
pub struct ValueTable {
    /// Key and detail.
    values: Vec<(Box<str>, Box<str>)>,
    terms: Vec<TermInfo>,
    /// Document `d` has the values `entries[starts[d]..starts[d + 1]]`.
    starts: Vec<u32>,
    entries: Vec<u32>,
}

impl Segment {
    pub fn table(&self, facet: Facet) -> Result<Arc<ValueTable>> {
        self.tables.get_or_build(facet, || ValueTable::build(self, facet))
    }
}

impl ValueTable {
    pub fn accepted_terms(&self, matcher: &Matcher) -> impl Iterator<Item = &TermInfo> {
        self.values
            .iter()
            .zip(&self.terms)
            .filter(|((key, detail), _)| matcher.accepts(key, detail))
            .map(|(_, term)| term)
    }

    fn build(segment: &Segment, facet: Facet) -> Result<Self> {
        let (mut values, mut terms) = (Vec::new(), Vec::new());
        let mut starts = vec![0u32; segment.len() as usize + 2];
        segment.each_value(facet, Keys::All, |key, detail, postings| {
            values.push((key.into(), detail.into()));
            terms.push(postings.term.clone());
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
        Ok(Self { values, terms, starts, entries })
    }

    fn count_each(&self, docs: &RoaringBitmap) -> Vec<u32> {
        let mut counts = vec![0; self.values.len()];
        docs.iter().for_each(|doc| {
            let range = self.starts[doc as usize] as usize..self.starts[doc as usize + 1] as usize;
            self.entries[range].iter().for_each(|value| counts[*value as usize] += 1);
        });
        counts
    }

    /// When most documents match, counting the others is less work.
    fn count(&self, matches: &RoaringBitmap, len: u32) -> Vec<u32> {
        if matches.len() * 2 <= u64::from(len) {
            return self.count_each(matches);
        }
        let mut others = RoaringBitmap::new();
        others.insert_range(0..len);
        let excluded = self.count_each(&(others - matches));
        self.terms.iter().zip(excluded).map(|(term, excluded)| term.doc_freq - excluded).collect()
    }
}

type Counted = (Arc<ValueTable>, Vec<u32>);

fn count_by_segment<'a>(
    parts: impl Iterator<Item = (&'a Segment, &'a RoaringBitmap)>,
    facet: Facet,
) -> Result<Vec<Counted>> {
    let counted = parts.filter(|(_, matches)| !matches.is_empty()).map(|(segment, matches)| {
        let table = segment.table(facet)?;
        let counts = table.count(matches, segment.len());
        Ok((table, counts))
    });
    counted.collect()
}

fn accepted<'a>(counted: &'a [Counted], matcher: &Matcher) -> impl Iterator<Item = (&'a str, u64)> {
    let values = counted.iter().flat_map(|(table, counts)| table.values.iter().zip(counts));
    let present = values.filter(|((key, detail), count)| **count > 0 && matcher.accepts(key, detail));
    present.map(|((key, _), count)| (&**key, u64::from(*count)))
}

/// How many accepted values the matches have between them.
pub fn count_all<'a>(
    parts: impl Iterator<Item = (&'a Segment, &'a RoaringBitmap)>,
    facet: Facet,
    matcher: &Matcher,
) -> Result<u64> {
    Ok(accepted(&count_by_segment(parts, facet)?, matcher).map(|(_, count)| count).sum())
}

/// The `first` most frequent accepted keys, largest count first. Each is shown by its most
/// frequent detail, which for a skill is its spelling, or else by itself.
pub fn count_values<'a>(
    parts: impl Iterator<Item = (&'a Segment, &'a RoaringBitmap)>,
    facet: Facet,
    matcher: &Matcher,
    first: usize,
) -> Result<Vec<(String, u64)>> {
    let counted = count_by_segment(parts, facet)?;
    let mut totals: HashMap<&str, u64> = HashMap::new();
    accepted(&counted, matcher).for_each(|(key, count)| *totals.entry(key).or_default() += count);
    let mut largest: Vec<(&str, u64)> = totals.into_iter().collect();
    largest.sort_unstable_by(|left, right| right.1.cmp(&left.1).then(left.0.cmp(right.0)));
    largest.truncate(first);

    let shown = largest.into_iter().map(|(key, total)| {
        let mut details: HashMap<&str, u32> = HashMap::new();
        for (table, counts) in &counted {
            // Terms end their key with 0xff, so a key sorts after the longer ones that start with it.
            let sorts_before = |other: &str| other.bytes().chain([0xff]).lt(key.bytes().chain([0xff]));
            let start = table.values.partition_point(|(other, _)| sorts_before(other));
            let same_key = table.values.iter().zip(counts).skip(start).take_while(|((other, _), _)| **other == *key);
            same_key.for_each(|((_, detail), count)| *details.entry(detail).or_default() += count);
        }
        let commonest = details.into_iter().max_by(|left, right| left.1.cmp(&right.1).then(left.0.cmp(right.0)));
        (commonest.map(|(detail, _)| detail).filter(|detail| !detail.is_empty()).unwrap_or(key).to_owned(), total)
    });
    Ok(shown.collect())
}
