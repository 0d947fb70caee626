//! Counts the values of a facet among the matches. Most skills occur once, so the most frequent are found
//! without adding up the others across segments.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use roaring::RoaringBitmap;

use super::value_table::ValueTable;
use crate::agent::Matcher;

/// Looking a key up in a segment takes about as long as adding up this many.
pub const COST_OF_LOOK_UP: usize = 4;

/// What one segment's matches have of a facet.
pub struct Tally {
    pub table: Arc<ValueTable>,
    /// Each value that they have, in ascending order, and how many have it.
    pub counts: Vec<(u32, u32)>,
    /// The keys that occur more than once, as one of their values, with their counts. The most frequent is first.
    repeated: Vec<(u32, u32)>,
}

impl Tally {
    pub fn count(table: Arc<ValueTable>, matches: &RoaringBitmap) -> Self {
        Self::new(table.count(matches), table)
    }

    fn new(counts: Vec<(u32, u32)>, table: Arc<ValueTable>) -> Self {
        let by_key = counts.chunk_by(|left, right| table.have_one_key(left.0, right.0));
        let totals = by_key.map(|values| (values[0].0, values.iter().map(|(_, count)| count).sum()));
        let mut repeated: Vec<(u32, u32)> = totals.filter(|(_, count)| *count > 1).collect();
        repeated.sort_unstable_by_key(|(_, count)| Reverse(*count));
        Self { table, counts, repeated }
    }

    pub fn only(self: Arc<Self>, matcher: &Matcher) -> Arc<Self> {
        if *matcher == Matcher::under("") {
            return self;
        }
        let accepted = self.counts.iter().filter(|(value, _)| self.table.is_accepted(*value, matcher));
        Arc::new(Self::new(accepted.copied().collect(), self.table.clone()))
    }

    pub fn sum(&self) -> u64 {
        self.counts.iter().map(|(_, count)| u64::from(*count)).sum()
    }

    pub fn count_of(&self, value: u32) -> u32 {
        self.counts.binary_search_by_key(&value, |(value, _)| *value).map_or(0, |place| self.counts[place].1)
    }

    fn with_keys<'a>(&'a self, counts: &'a [(u32, u32)]) -> impl Iterator<Item = (&'a str, u64)> {
        counts.iter().map(|(value, count)| (self.table.key(*value), u64::from(*count)))
    }

    fn details_of<'a>(&'a self, key: &'a str) -> impl Iterator<Item = (&'a str, u64)> {
        self.table.values_of(key).map(|value| (self.table.detail(value), self.count_of(value).into()))
    }
}

/// The `first` most frequent keys, largest count first. Each is shown by its most frequent detail, which for
/// a skill is its spelling, or else by itself.
pub fn most_frequent(tallies: &[Arc<Tally>], first: usize) -> Vec<(String, u64)> {
    let details_of = |key| tallies.iter().flat_map(move |tally| tally.details_of(key));
    let totals = match candidates(tallies, first) {
        Some(keys) => keys.into_iter().map(|key| (key, details_of(key).map(|(_, count)| count).sum())).collect(),
        None => added_up(tallies.iter().flat_map(|tally| tally.with_keys(&tally.counts))),
    };
    let shown = largest(totals, first).into_iter().map(|(key, total)| {
        let commonest = added_up(details_of(key)).into_iter().max_by_key(|(detail, count)| (*count, *detail));
        (commonest.map(|(detail, _)| detail).filter(|detail| !detail.is_empty()).unwrap_or(key).to_owned(), total)
    });
    shown.collect()
}

/// The keys that can be among the `first`, by a uniform threshold (TPUT): a key with some total has an equal
/// share of it in at least one segment. `None` where that rules out too few.
fn candidates(tallies: &[Arc<Tally>], first: usize) -> Option<HashSet<&str>> {
    let leading = tallies.iter().flat_map(|tally| tally.with_keys(&tally.repeated).take(first));
    let (_, least_total) = *largest(added_up(leading), first).get(first.checked_sub(1)?)?;
    let share = Some(least_total.div_ceil(tallies.len() as u64)).filter(|share| *share > 1)?;
    let frequent =
        tallies.iter().flat_map(|tally| tally.with_keys(&tally.repeated).take_while(|(_, count)| *count >= share));
    let keys: HashSet<&str> = frequent.map(|(key, _)| key).collect();
    let all: usize = tallies.iter().map(|tally| tally.counts.len()).sum();
    (keys.len() * tallies.len() * COST_OF_LOOK_UP < all).then_some(keys)
}

fn added_up<'a>(counts: impl Iterator<Item = (&'a str, u64)>) -> HashMap<&'a str, u64> {
    let mut totals = HashMap::default();
    counts.for_each(|(key, count)| *totals.entry(key).or_default() += count);
    totals
}

fn largest(totals: HashMap<&str, u64>, first: usize) -> Vec<(&str, u64)> {
    let mut largest: Vec<(&str, u64)> = totals.into_iter().collect();
    if largest.len() > first {
        largest.select_nth_unstable_by_key(first, |(key, total)| (Reverse(*total), *key));
        largest.truncate(first);
    }
    largest.sort_unstable_by_key(|(key, total)| (Reverse(*total), *key));
    largest
}
