//! Field collapsing. The winner of a group is its best match under the order, and among equals the callable
//! one, then the oldest. A page needs only the winners at the front of its order, and a total needs none.

use std::cmp::Ordering;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};
use roaring::MultiOps;
use tantivy::DocId;

use super::Result;
use super::best_match::Scores;
use super::caches::Docs;
use super::groups::{Grouping, Groups, NO_GROUP};
use super::order::{self, Window};
use super::parts::{Part, Selected};
use super::postings::DocCollector;
use super::top_scores::{each_above, to_sort_value};
use crate::agent::{Direction, Sort};

/// The best members of a group this large are kept, so that it is not gone through for each search.
const LARGE_GROUP: usize = 64;
/// Enough that deletions and filters seldom leave none.
const KEPT_MEMBERS: usize = 8;
/// For more rows than this, finding all winners at once is faster than asking about each.
const MOST_ROWS_ONE_BY_ONE: usize = 2000;

pub struct Collapser {
    parts: Arc<[Part]>,
    grouping: Grouping,
    /// For each segment.
    groups: Vec<Arc<Groups>>,
    standings: Vec<Arc<Vec<u32>>>,
    sort: Sort,
    direction: Direction,
    /// Set under the order by relevance.
    pub scores: Option<Arc<Scores>>,
}

#[derive(Clone, Copy)]
struct Member {
    part: usize,
    doc: DocId,
    /// The sorted value, where that is a number or a small id.
    number: Option<i64>,
}

impl Collapser {
    pub fn new(parts: Arc<[Part]>, grouping: Grouping, sort: Sort, direction: Direction) -> Result<Self> {
        let groups = parts.iter().map(|part| part.segment.groups(grouping)).collect::<Result<_>>()?;
        let standings = parts.iter().map(|part| part.segment.standings()).collect::<Result<_>>()?;
        Ok(Self { parts, grouping, groups, standings, sort, direction, scores: None })
    }

    /// How many winners there are.
    pub fn count(&self, matches: &[Docs]) -> Result<u64> {
        let mut of_whole_parts = Vec::new();
        let mut of_others = DocCollector::new();
        let mut alone = 0;
        for ((part, groups), docs) in self.parts.iter().zip(&self.groups).zip(matches) {
            alone += docs.intersection_len(&groups.alone);
            if part.is_all(docs) {
                of_whole_parts.push(part.live_groups(self.grouping)?);
            } else {
                groups.collect(docs, &mut of_others);
            }
        }
        Ok(alone + of_whole_parts.iter().map(Arc::as_ref).union().union_len(&of_others.finish()))
    }

    pub fn winners(&self, matches: &[Docs]) -> Result<Vec<Docs>> {
        let mut best: HashMap<u32, Member> = HashMap::new();
        for (part, docs) in matches.iter().enumerate() {
            let mut present = DocCollector::new();
            self.groups[part].collect(docs, &mut present);
            for group in present.finish() {
                let Some(member) = self.best_in(part, group, docs)? else { continue };
                let held = best.entry(group).or_insert(member);
                if held.part != part && self.compare(member, *held)?.is_lt() {
                    *held = member;
                }
            }
        }
        let mut winners: Vec<DocCollector> = matches.iter().map(|_| DocCollector::new()).collect();
        best.into_values().for_each(|member| winners[member.part].insert(member.doc));
        let alone = matches.iter().zip(&self.groups).map(|(docs, groups)| &**docs & &groups.alone);
        Ok(winners.into_iter().zip(alone).map(|(winners, alone)| Arc::new(winners.finish() | alone)).collect())
    }

    /// A page in an order that the segments are sorted by. The walk asks of each match that it meets whether it wins.
    pub fn select(&self, matches: &[Docs], window: Window) -> Result<Vec<Selected>> {
        if window.end() > MOST_ROWS_ONE_BY_ONE {
            return order::select(&self.parts, &self.winners(matches)?, window, None);
        }
        let mut winners: HashMap<u32, Option<Member>> = HashMap::new();
        let mut wins = |part: usize, doc: DocId| {
            let winner = match winners.entry(self.groups[part].of(doc)) {
                Entry::Vacant(entry) if *entry.key() == NO_GROUP => return Ok(true),
                Entry::Vacant(entry) => {
                    let winner = self.winner(*entry.key(), matches)?;
                    *entry.insert(winner)
                }
                Entry::Occupied(entry) => *entry.get(),
            };
            Ok(winner.is_some_and(|winner| winner.part == part && winner.doc == doc))
        };
        order::select(&self.parts, matches, window, Some(&mut wins))
    }

    /// Under the order by relevance: the winners down to a score that is low enough to fill the page.
    pub fn leading_winners(
        &self,
        matches: &[Docs],
        scores: &Scores,
        window: Window,
        cursor_score: Option<f32>,
    ) -> Result<Vec<Docs>> {
        if self.direction == Direction::Ascending {
            return self.winners(matches);
        }
        let too_low = self.lowest_needed_score(matches, scores, window, cursor_score).next_down();
        let leading = matches.iter().zip(scores).map(|(docs, scores)| {
            let mut leading = DocCollector::new();
            each_above(scores, docs, too_low, |doc| {
                leading.insert(doc);
                too_low
            });
            Arc::new(leading.finish())
        });
        self.winners(&leading.collect::<Vec<_>>())
    }

    /// A score that enough groups reach, apart from those that an earlier page may have had.
    fn lowest_needed_score(&self, matches: &[Docs], scores: &Scores, window: Window, cursor_score: Option<f32>) -> f32 {
        let group_of = |part: usize, doc: DocId| match self.groups[part].of(doc) {
            NO_GROUP => (Some(part), doc),
            group => (None, group),
        };
        let mut listed = foldhash::HashSet::default();
        if let Some(too_low) = cursor_score.map(f32::next_down) {
            for (part, docs) in matches.iter().enumerate() {
                each_above(&scores[part], docs, too_low, |doc| {
                    listed.insert(group_of(part, doc));
                    too_low
                });
            }
        }
        let mut best = HashMap::new();
        let mut lowest = f32::MIN;
        for (part, docs) in matches.iter().enumerate() {
            each_above(&scores[part], docs, lowest, |doc| {
                let group = group_of(part, doc);
                if !listed.contains(&group) {
                    let held = best.entry(group).or_insert(f32::MIN);
                    *held = held.max(scores[part][doc as usize]);
                }
                if best.len() >= window.end().saturating_mul(2) {
                    lowest = keep_highest(&mut best, window.end());
                }
                lowest
            });
        }
        if best.len() >= window.end() { keep_highest(&mut best, window.end()) } else { lowest }
    }

    fn winner(&self, group: u32, matches: &[Docs]) -> Result<Option<Member>> {
        let mut of_parts = Vec::new();
        for (part, docs) in matches.iter().enumerate() {
            of_parts.extend(self.best_in(part, group, docs)?);
        }
        Ok(self.best_of(of_parts.into_iter(), 1)?.pop())
    }

    /// The best of a group among one segment's matches.
    fn best_in(&self, part: usize, group: u32, docs: &Docs) -> Result<Option<Member>> {
        let member = |doc: &DocId| self.member(part, *doc);
        let members = self.groups[part].members(group);
        match members {
            [] => return Ok(None),
            [only] => return Ok(docs.contains(*only).then(|| member(only))),
            _ => {}
        }
        if members.len() >= LARGE_GROUP && self.scores.is_none() {
            let segment = &self.parts[part].segment;
            let key = (segment.serial, self.grouping, group, self.sort, self.direction);
            let best = segment.caches.best_members.get_or_insert_with(&key, || {
                let best = self.best_of(members.iter().map(member), KEPT_MEMBERS)?;
                Result::<_>::Ok(best.iter().map(|member| member.doc).collect())
            })?;
            if let Some(doc) = best.iter().find(|doc| docs.contains(**doc)) {
                return Ok(Some(member(doc)));
            }
        }
        Ok(self.best_of(self.groups[part].members_among(group, docs).iter().map(member), 1)?.pop())
    }

    /// The best first.
    fn best_of(&self, members: impl Iterator<Item = Member>, count: usize) -> Result<Vec<Member>> {
        let mut best: Vec<Member> = Vec::with_capacity(count + 1);
        for member in members {
            if best.len() == count && self.compare(member, best[count - 1])?.is_ge() {
                continue;
            }
            best.truncate(count - 1);
            let mut place = 0;
            while place < best.len() && self.compare(best[place], member)?.is_lt() {
                place += 1;
            }
            best.insert(place, member);
        }
        Ok(best)
    }

    fn member(&self, part: usize, doc: DocId) -> Member {
        let segment = &self.parts[part].segment;
        let number = match (&self.scores, self.sort) {
            (Some(scores), _) => Some(to_sort_value(scores[part][doc as usize])),
            (None, Sort::Number(number)) => segment.number(number, doc),
            (None, Sort::Id | Sort::Relevance) => segment.small_key(doc).and_then(|(id, _)| id.try_into().ok()),
            (None, Sort::Text(..)) => None,
        };
        Member { part, doc, number }
    }

    /// The better one is less.
    fn compare(&self, left: Member, right: Member) -> Result<Ordering> {
        let by_order = self.compare_values(left, right)?;
        if by_order.is_ne() {
            return Ok(by_order);
        }
        if left.part == right.part {
            let standings = &self.standings[left.part];
            return Ok(standings[left.doc as usize].cmp(&standings[right.doc as usize]));
        }
        let segment = |member: Member| &self.parts[member.part].segment;
        let standing = |member| Result::<_>::Ok(segment(member).standing(&*segment(member).callable()?, member.doc));
        match standing(left)?.cmp(&standing(right)?) {
            Ordering::Equal => Ok(segment(left).key(left.doc)?.cmp(&segment(right).key(right.doc)?)),
            unequal => Ok(unequal),
        }
    }

    fn compare_values(&self, left: Member, right: Member) -> Result<Ordering> {
        let segment = |member: Member| &self.parts[member.part].segment;
        Ok(match (left.number, right.number, self.sort) {
            (Some(_), Some(_), _) | (_, _, Sort::Number(_)) => self.in_direction(left.number, right.number),
            (_, _, Sort::Text(facet, collation)) => {
                let text = |member| Result::<_>::Ok(segment(member).table(facet)?.sort_text(collation, member.doc));
                self.in_direction(text(left)?, text(right)?)
            }
            (_, _, Sort::Id | Sort::Relevance) => {
                self.in_direction(Some(segment(left).key(left.doc)?.id), Some(segment(right).key(right.doc)?.id))
            }
        })
    }

    /// Unknown values come last in both directions.
    fn in_direction<T: Ord>(&self, left: Option<T>, right: Option<T>) -> Ordering {
        left.is_none().cmp(&right.is_none()).then_with(|| match self.direction {
            Direction::Ascending => left.cmp(&right),
            Direction::Descending => right.cmp(&left),
        })
    }
}

/// Keeps the `count` highest scores, or fewer among equals, and gives the lowest of those.
fn keep_highest<K>(scores: &mut HashMap<K, f32>, count: usize) -> f32 {
    let mut highest: Vec<f32> = scores.values().copied().collect();
    let lowest = *highest.select_nth_unstable_by(count - 1, |left, right| right.total_cmp(left)).1;
    scores.retain(|_, score| *score > lowest);
    lowest
}
