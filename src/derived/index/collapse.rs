//! Field collapsing. It keeps one agent of each group of copies, or of each publisher: the best under the order, and among equals the callable
//! one, then the oldest.

use std::cmp::Ordering;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};
use tantivy::DocId;

use super::Result;
use super::caches::Docs;
use super::parts::Part;
use super::postings::DocCollector;
use super::stored::StoredSegment;
use crate::agent::{Direction, Number, Sort};

/// What decides between two of a group.
pub struct Collapser<'a> {
    pub parts: &'a [Part],
    pub sort: Sort,
    pub direction: Direction,
    /// By segment and document, under the order by relevance.
    pub scores: Option<&'a [Vec<f32>]>,
}

#[derive(Clone, Copy)]
struct Member {
    part: u32,
    doc: DocId,
    /// The sorted value, where that is a number or a small id.
    number: Option<i64>,
}

impl Collapser<'_> {
    /// An agent without a group stays.
    pub fn winners(&self, matches: &[Docs], group_of: fn(&StoredSegment, DocId) -> Option<u64>) -> Result<Vec<Docs>> {
        let match_count: u64 = matches.iter().map(|docs| docs.len()).sum();
        let mut best: HashMap<u64, Member> = HashMap::with_capacity(match_count as usize / 2);
        let mut winners: Vec<DocCollector> = matches.iter().map(|_| DocCollector::new()).collect();
        for (part, docs) in matches.iter().enumerate() {
            let segment = &self.parts[part].segment;
            for doc in docs.iter() {
                let Some(group) = group_of(segment, doc) else {
                    winners[part].insert(doc);
                    continue;
                };
                let member = Member { part: part as u32, doc, number: self.number(part, doc) };
                match best.entry(group) {
                    Entry::Vacant(entry) => {
                        entry.insert(member);
                    }
                    Entry::Occupied(mut entry) => {
                        if self.compare(member, *entry.get())?.is_lt() {
                            entry.insert(member);
                        }
                    }
                }
            }
        }
        for member in best.into_values() {
            winners[member.part as usize].insert(member.doc);
        }
        Ok(winners.into_iter().map(|docs| Arc::new(docs.finish())).collect())
    }

    fn number(&self, part: usize, doc: DocId) -> Option<i64> {
        let segment = &self.parts[part].segment;
        match (self.scores, self.sort) {
            (Some(scores), _) => Some(scores[part][doc as usize].to_bits().into()),
            (None, Sort::Number(number)) => segment.number_column(number)?.first(doc),
            (None, Sort::Id | Sort::Relevance) => segment.small_key(doc)?.0.try_into().ok(),
            (None, Sort::Text(..)) => None,
        }
    }

    /// The better one is less.
    fn compare(&self, left: Member, right: Member) -> Result<Ordering> {
        let by_order = self.compare_values(left, right)?;
        if by_order.is_ne() {
            return Ok(by_order);
        }
        let standing = |member: Member| -> Result<_> {
            let segment = &self.parts[member.part as usize].segment;
            let created_at = segment.number_column(Number::CreatedAt).and_then(|column| column.first(member.doc));
            Ok((!segment.callable()?.contains(member.doc), created_at, segment.key(member.doc)?))
        };
        Ok(standing(left)?.cmp(&standing(right)?))
    }

    fn compare_values(&self, left: Member, right: Member) -> Result<Ordering> {
        let segment = |member: Member| &self.parts[member.part as usize].segment;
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
