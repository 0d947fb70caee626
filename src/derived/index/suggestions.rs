//! Type-ahead over skill ids. The spellings of one skill count as one, and many publishers beat many agents.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use roaring::RoaringBitmap;
use tokio_util::sync::CancellationToken;

use super::caches::Docs;
use super::counts::{COST_OF_LOOK_UP, Tally};
use super::segment::Segment;
use super::snapshot::Snapshot;
use super::spellings::{Spellings, compact};
use super::{Result, check_cancelled};
use crate::agent::{Facet, Filter, Matcher, QueryTerm, WordForms, all_words};
use crate::limits::{FILTER_VALUES, SEARCH_WORDS};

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
    tally: Arc<Tally>,
    spellings: Arc<Spellings>,
}

impl Counted<'_> {
    /// The spellings of one skill that the matches use, each with how many do.
    fn offered(&self, group: u64) -> impl Iterator<Item = (u32, u32)> {
        self.spellings.in_group(group).map(|id| (id, self.tally.count_of(id))).filter(|(_, count)| *count > 0)
    }

    /// Every spelling counts, also one that does not complete the text.
    fn add_to(&self, bounds: &mut HashMap<u64, u64>) {
        if bounds.len() * COST_OF_LOOK_UP < self.tally.size() {
            for (group, bound) in bounds {
                *bound += self.offered(*group).map(|(_, count)| u64::from(count)).sum::<u64>();
            }
            return;
        }
        for (id, count) in self.tally.counts() {
            bounds.entry(self.spellings.groups[id as usize]).and_modify(|bound| *bound += u64::from(count));
        }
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
        let mut bounds: HashMap<u64, u64> = HashMap::default();
        for (part, matches) in self.parts.iter().zip(self.filtered(filter, token)?).filter(|(_, docs)| !docs.is_empty())
        {
            let spellings = part.segment.spellings()?;
            let tally = part.tally(Facet::Skill, &matches)?;
            let completing = spellings.completing(&starts, text);
            let offered = completing.iter().filter(|id| tally.count_of(*id) > 0);
            bounds.extend(offered.map(|id| (spellings.groups[id as usize], 0)));
            segments.push(Counted { segment: &part.segment, matches, tally, spellings });
        }
        segments.iter().for_each(|counted| counted.add_to(&mut bounds));
        let mut bounds: BinaryHeap<(u64, u64)> = bounds.into_iter().map(|(group, bound)| (bound, group)).collect();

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
    for counted @ Counted { segment, matches, tally, .. } in segments {
        let mut docs = RoaringBitmap::new();
        for (id, count) in counted.offered(group) {
            let key = tally.table.key(id);
            *uses.entry(tally.table.detail(id)).or_default() += count;
            docs |= &*segment.matching(&Filter::Has(Facet::Skill, Matcher::Key(key.to_owned())), token)? & &**matches;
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
