//! Counts the values of a facet among the matches. Most skills occur once, so the most frequent are found
//! without adding up the others across segments.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use roaring::RoaringBitmap;

use super::skill_table::up_to;
use super::value_table::{Counts, ValueTable};
use crate::agent::Matcher;

/// Looking a key up in a segment takes about as long as adding up this many.
pub const COST_OF_LOOK_UP: usize = 4;

/// What one segment's matches have of a facet.
pub struct Tally {
    pub table: Arc<ValueTable>,
    /// Of the matches or, under `is_of_others`, of the other documents.
    counted: Counts,
    /// When most documents match, counting the others is less work.
    is_of_others: bool,
    /// What [`ValueTable::repeated_keys`] gives for the matches. Where the others were counted, it is that of all.
    repeated: Arc<Counts>,
}

impl Tally {
    pub fn count(table: Arc<ValueTable>, matches: &RoaringBitmap) -> Self {
        if matches.len() * 2 <= table.doc_count.into() {
            return Self::of_matches(table.count(matches), table);
        }
        let counted = table.count(&(up_to(table.doc_count) - matches));
        Self { repeated: table.repeated.clone(), table, counted, is_of_others: true }
    }

    fn of_matches(counted: Counts, table: Arc<ValueTable>) -> Self {
        Self { repeated: Arc::new(table.repeated_keys(&counted)), table, counted, is_of_others: false }
    }

    pub fn only(self: Arc<Self>, matcher: &Matcher) -> Arc<Self> {
        if *matcher == Matcher::under("") {
            return self;
        }
        let accepted = self.counts().filter(|(value, _)| self.table.is_accepted(*value, matcher));
        Arc::new(Self::of_matches(accepted.collect(), self.table.clone()))
    }

    /// The values that the matches have, in ascending order, each with how many have it.
    pub fn counts(&self) -> Box<dyn Iterator<Item = (u32, u32)> + '_> {
        if !self.is_of_others {
            return Box::new(self.counted.iter().copied());
        }
        let mut others = self.counted.iter().peekable();
        let less_others = (0..self.table.len()).map(move |value| {
            let of_others = others.next_if(|(other, _)| *other == value).map_or(0, |(_, count)| *count);
            (value, self.table.total(value) - of_others)
        });
        Box::new(less_others.filter(|(_, count)| *count > 0))
    }

    /// How many values [`Self::counts`] goes through.
    pub fn size(&self) -> usize {
        if self.is_of_others { self.table.len() as usize } else { self.counted.len() }
    }

    pub fn sum(&self) -> u64 {
        self.counts().map(|(_, count)| u64::from(count)).sum()
    }

    pub fn count_of(&self, value: u32) -> u32 {
        let place = self.counted.binary_search_by_key(&value, |(value, _)| *value);
        let counted = place.map_or(0, |place| self.counted[place].1);
        if self.is_of_others { self.table.total(value) - counted } else { counted }
    }

    fn with_key(&self, (value, count): (u32, u32)) -> (&str, u64) {
        (self.table.key(value), count.into())
    }

    /// No key has more than its count here, and the highest is first.
    fn repeated_keys(&self) -> impl Iterator<Item = (&str, u64)> {
        self.repeated.iter().map(|repeated| self.with_key(*repeated))
    }

    fn details_of<'a>(&'a self, key: &'a str) -> impl Iterator<Item = (&'a str, u64)> {
        self.table.values_of(key).map(|value| (self.table.detail(value), self.count_of(value).into()))
    }
}

/// The `first` most frequent keys, largest count first. Each is shown by its most frequent detail, which for
/// a skill is its spelling, or else by itself.
pub fn most_frequent(tallies: &[Arc<Tally>], first: usize) -> Vec<(String, u64)> {
    let totals = totals_of_frequent(tallies, first).unwrap_or_else(|| {
        added_up(tallies.iter().flat_map(|tally| tally.counts().map(|count| tally.with_key(count))))
    });
    let shown = largest(totals, first).into_iter().map(|(key, total)| {
        let commonest = added_up(details_of(tallies, key)).into_iter().max_by_key(|(detail, count)| (*count, *detail));
        (commonest.map(|(detail, _)| detail).filter(|detail| !detail.is_empty()).unwrap_or(key).to_owned(), total)
    });
    shown.collect()
}

fn details_of<'a>(tallies: &'a [Arc<Tally>], key: &'a str) -> impl Iterator<Item = (&'a str, u64)> {
    tallies.iter().flat_map(move |tally| tally.details_of(key))
}

/// The totals of the keys that can be among the `first`, by a threshold algorithm (TPUT): a key that stays
/// within a limit in every segment cannot reach the total that it takes. `None` where that rules out too few.
fn totals_of_frequent(tallies: &[Arc<Tally>], first: usize) -> Option<HashMap<&str, u64>> {
    let size: usize = tallies.iter().map(|tally| tally.size()).sum();
    let is_worth_it = |keys: &usize| keys.saturating_mul(tallies.len() * COST_OF_LOOK_UP) < size;
    let total = |key| details_of(tallies, key).map(|(_, count)| count).sum::<u64>();

    // Any `first` keys show what total it takes, and those that lead in the segments show it best.
    let first = Some(first).filter(is_worth_it)?;
    let leading = largest(added_up(tallies.iter().flat_map(|tally| tally.repeated_keys().take(first))), first);
    let mut totals: HashMap<&str, u64> = leading.into_iter().map(|(key, _)| (key, total(key))).collect();
    let least_total = *totals.values().min().filter(|_| totals.len() == first)?;

    // The limits add up to less than that total. Each is at least 1, and follows the segment's leading counts.
    let spare = least_total.checked_sub(tallies.len() as u64 + 1)?;
    let weight = |tally: &Arc<Tally>| tally.repeated.get(first - 1).map_or(1, |(_, count)| u64::from(*count));
    let all_weight: u64 = tallies.iter().map(weight).sum();
    let frequent = tallies.iter().flat_map(|tally| {
        let limit = 1 + spare * weight(tally) / all_weight;
        tally.repeated_keys().take_while(move |(_, count)| *count > limit)
    });
    let others: HashSet<&str> = frequent.map(|(key, _)| key).filter(|key| !totals.contains_key(key)).collect();
    is_worth_it(&others.len()).then(|| {
        totals.extend(others.into_iter().map(|key| (key, total(key))));
        totals
    })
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
