//! Type-ahead over skill ids. The spellings of one skill count as one, and many publishers beat many agents.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use roaring::{MultiOps, RoaringBitmap};
use tokio_util::sync::CancellationToken;

use super::caches::Docs;
use super::segment::Segment;
use super::snapshot::Snapshot;
use super::value_table::ValueTable;
use super::{Result, check_cancelled};
use crate::agent::{Facet, Filter, Matcher, QueryTerm, WordForms, all_words, alphabetical, visit_indexed_words};
use crate::limits::{FILTER_VALUES, SEARCH_WORDS};
use crate::text::digest::digest;

/// Among skills with this many publishers, the number of agents decides.
const MANY_PUBLISHERS: u64 = 50;

pub struct Suggestion {
    /// The spellings that agents under the filter use, the commonest first.
    pub skill_ids: Vec<String>,
    /// The agents that have one of them.
    pub count: u64,
    publishers: u64,
}

impl Suggestion {
    fn rank(&self) -> (Reverse<u64>, Reverse<u64>, String) {
        (
            Reverse(self.publishers),
            Reverse(self.count),
            self.skill_ids.first().map(|id| compact(id)).unwrap_or_default(),
        )
    }
}

/// An id without case and separators, which all its spellings share.
fn compact(id: &str) -> String {
    let letters: String =
        alphabetical(id).chars().filter(|letter| letter.is_alphanumeric() || "+#".contains(*letter)).collect();
    if letters.is_empty() { id.to_owned() } else { letters }
}

/// The skill ids of one segment by their words. Each is named by its place in the value table.
pub struct Spellings {
    /// For each id, the digest of its compact form.
    groups: Vec<u64>,
    by_group: HashMap<u64, Vec<u32>>,
    /// The compact form counts as a word too.
    by_word: BTreeMap<String, RoaringBitmap>,
}

impl Spellings {
    pub fn build(table: &ValueTable) -> Self {
        let mut spellings = Self { groups: Vec::new(), by_group: HashMap::default(), by_word: BTreeMap::new() };
        for (place, (_, id)) in (0..).zip(&table.values) {
            let mut add = |word: &str| {
                spellings.by_word.entry(word.to_owned()).or_default().insert(place);
            };
            let compact = compact(id);
            visit_indexed_words(id, &mut add);
            add(&compact);
            spellings.groups.push(digest(&compact));
            spellings.by_group.entry(digest(&compact)).or_default().push(place);
        }
        spellings
    }

    fn starting_with(&self, start: &str) -> RoaringBitmap {
        let words = self.by_word.range(start.to_owned()..).take_while(|(word, _)| word.starts_with(start));
        words.map(|(_, ids)| ids).union()
    }

    /// The ids that have each of the words' starts, or that start with the text as a whole.
    fn completing(&self, starts: &[String], text: &str) -> RoaringBitmap {
        starts.iter().map(|start| self.starting_with(start)).intersection() | self.starting_with(&compact(text.trim()))
    }
}

/// What another form of each word starts with too, such as `token` for `tokens`.
fn word_starts(text: &str) -> Vec<String> {
    let words =
        all_words(text).into_iter().flat_map(|word| if word.parts.is_empty() { vec![word.whole] } else { word.parts });
    let start_of = |word: String| {
        let stem = WordForms::of(&QueryTerm::plain(&word)).stem;
        word.chars().zip(stem.chars()).take_while(|(left, right)| left == right).map(|(letter, _)| letter).collect()
    };
    words.take(SEARCH_WORDS).map(start_of).collect()
}

struct Counted<'a> {
    segment: &'a Segment,
    matches: Docs,
    table: Arc<ValueTable>,
    spellings: Arc<Spellings>,
    /// For each id, among the matches.
    counts: Vec<u32>,
}

impl Counted<'_> {
    /// The spellings of one skill that the matches use.
    fn offered(&self, group: u64) -> impl Iterator<Item = usize> {
        let ids = self.spellings.by_group.get(&group).into_iter().flatten();
        ids.map(|id| *id as usize).filter(|id| self.counts[*id] > 0)
    }
}

impl Snapshot {
    /// The threshold algorithm: skills are taken by their number of agents, which also bounds their
    /// publishers, until none that is left could make the list.
    pub fn suggest(
        &self,
        text: &str,
        filter: &Filter,
        first: usize,
        token: &CancellationToken,
    ) -> Result<Vec<Suggestion>> {
        let starts = word_starts(text);
        let mut segments = Vec::new();
        let mut groups: HashSet<u64> = HashSet::default();
        for (part, matches) in self.parts.iter().zip(self.filtered(filter, token)?).filter(|(_, docs)| !docs.is_empty())
        {
            let segment = &*part.segment;
            let table = segment.table(Facet::Skill)?;
            let spellings = segment.spellings()?;
            let counts = table.count(&matches, segment.len());
            let completing = spellings.completing(&starts, text);
            let offered = completing.iter().filter(|id| counts[*id as usize] > 0);
            groups.extend(offered.map(|id| spellings.groups[id as usize]));
            segments.push(Counted { segment, matches, table, spellings, counts });
        }
        // Every spelling counts, also one that does not complete the text.
        let bound = |group: u64| -> u64 {
            let in_segment =
                |counted: &Counted| counted.offered(group).map(|id| u64::from(counted.counts[id])).sum::<u64>();
            segments.iter().map(in_segment).sum()
        };
        let mut bounds: BinaryHeap<(u64, u64)> = groups.into_iter().map(|group| (bound(group), group)).collect();

        let mut best: Vec<Suggestion> = Vec::new();
        while let Some((bound, group)) = bounds.pop() {
            let last = first.checked_sub(1).and_then(|last| best.get(last));
            if first == 0
                || last.is_some_and(|last| (last.publishers, last.count) >= (bound.min(MANY_PUBLISHERS), bound))
            {
                break;
            }
            check_cancelled(token)?;
            let suggestion = suggestion(&segments, group, token)?;
            let rank = suggestion.rank();
            best.insert(best.partition_point(|other| other.rank() < rank), suggestion);
            best.truncate(first);
        }
        Ok(best)
    }
}

fn suggestion(segments: &[Counted], group: u64, token: &CancellationToken) -> Result<Suggestion> {
    let mut uses: BTreeMap<&str, u32> = BTreeMap::new();
    let mut publishers: HashSet<u64> = HashSet::default();
    let mut count = 0;
    for counted @ Counted { segment, matches, table, counts, .. } in segments {
        let mut docs = RoaringBitmap::new();
        for id in counted.offered(group) {
            let (key, spelling) = &table.values[id];
            *uses.entry(spelling).or_default() += counts[id];
            docs |= &*segment.matching(&Filter::Has(Facet::Skill, Matcher::Key(key.to_string())), token)? & &**matches;
        }
        count += docs.len();
        for doc in &docs {
            if publishers.len() as u64 == MANY_PUBLISHERS {
                break;
            }
            // Without an address, copies are the only sign of one publisher.
            publishers.insert(segment.publisher(doc).unwrap_or_else(|| segment.copy_group(doc)));
        }
    }
    let mut spellings: Vec<(&str, u32)> = uses.into_iter().collect();
    spellings.sort_by_key(|(spelling, uses)| (Reverse(*uses), *spelling));
    let skill_ids = spellings.into_iter().take(FILTER_VALUES).map(|(spelling, _)| spelling.to_owned()).collect();
    Ok(Suggestion { skill_ids, count, publishers: publishers.len() as u64 })
}
