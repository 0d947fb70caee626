//! Counts the values of a facet among the matches.

use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};
use roaring::RoaringBitmap;

use super::Result;
use super::segment::Segment;
use super::value_table::ValueTable;
use crate::agent::{Facet, Matcher};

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
    let most_values = counted.iter().map(|(_, counts)| counts.len()).max().unwrap_or(0);
    let mut totals: HashMap<&str, u64> = HashMap::with_capacity(most_values);
    accepted(&counted, matcher).for_each(|(key, count)| *totals.entry(key).or_default() += count);
    let mut largest: Vec<(&str, u64)> = totals.into_iter().collect();
    let largest_first = |left: &(&str, u64), right: &(&str, u64)| right.1.cmp(&left.1).then(left.0.cmp(right.0));
    if largest.len() > first {
        largest.select_nth_unstable_by(first, largest_first);
        largest.truncate(first);
    }
    largest.sort_unstable_by(largest_first);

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
