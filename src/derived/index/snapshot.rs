//! The catalogue at one position of the change log. Everything in one response is read from one.

use std::collections::BTreeMap;
use std::sync::Arc;

use roaring::RoaringBitmap;
use serde_json::value::RawValue;
use tantivy::{DocId, SegmentReader};

use super::Result;
use super::caches::{Caches, Docs, RowFormat};
use super::counts::{count_all, count_values};
use super::order::{self, Selected, Window};
use super::segment::Segment;
use super::stored::DocCollector;
use super::text::TextMatch;
use crate::agent::{Agent, Direction, Documents, Facet, Matcher, Number, Position, Search, Sort, SortValue};
use crate::store::LogPosition;

#[derive(Default)]
pub struct Snapshot {
    pub position: LogPosition,
    parts: Vec<Part>,
}

#[derive(Clone)]
struct Part {
    segment: Arc<Segment>,
    deleted: Docs,
}

/// One agent of a page.
#[derive(Clone)]
pub struct Hit {
    pub agent: Arc<Agent>,
    /// From 0 to 1 under relevance order, and otherwise 0.
    pub relevance: f64,
    segment: Arc<Segment>,
    doc: DocId,
}

impl Hit {
    pub fn documents(&self) -> Result<Documents> {
        self.segment.documents(self.doc)
    }

    /// The agent as JSON in one format, kept for next time. A changed agent is another document.
    pub fn rendered<E>(
        &self,
        format: RowFormat,
        render: impl FnOnce() -> Result<Box<RawValue>, E>,
    ) -> Result<Arc<RawValue>, E> {
        let (cache, key) = (&self.segment.caches.rendered, (self.segment.serial, self.doc, format));
        if let Some(json) = cache.get(&key) {
            return Ok(json);
        }
        let json: Arc<RawValue> = render()?.into();
        cache.insert(key, json.clone());
        Ok(json)
    }
}

pub struct Page {
    pub hits: Vec<Hit>,
    pub total: u64,
    pub has_more: bool,
    /// The position of the last hit.
    pub end: Option<Position>,
    snapshot: Arc<Snapshot>,
    /// All matches, by segment.
    matches: Vec<Docs>,
}

impl Page {
    /// The most frequent values of a facet among all matches, not only the page's.
    pub fn counts(&self, facet: Facet, matcher: &Matcher, first: usize) -> Result<Vec<(String, u64)>> {
        count_values(self.matches_by_segment(), facet, matcher, first)
    }

    /// How many accepted values of a facet all matches have between them.
    pub fn count_all(&self, facet: Facet, matcher: &Matcher) -> Result<u64> {
        count_all(self.matches_by_segment(), facet, matcher)
    }

    fn matches_by_segment(&self) -> impl Iterator<Item = (&Segment, &RoaringBitmap)> {
        self.snapshot.segments().zip(self.matches.iter().map(Arc::as_ref))
    }

    pub fn position(&self) -> LogPosition {
        self.snapshot.position
    }
}

impl Snapshot {
    /// Opens the index's segments, keeping what `previous` has worked out about those it shares.
    pub(super) fn open(
        segments: impl Iterator<Item = tantivy::Segment>,
        position: LogPosition,
        previous: &Self,
        caches: &Arc<Caches>,
    ) -> Result<Self> {
        let mut parts = Vec::new();
        for segment in segments {
            let known = previous.parts.iter().find(|part| part.segment.reader.segment_id() == segment.id());
            if let Some(part) = known.filter(|part| part.deleted.len() == u64::from(segment.meta().num_deleted_docs()))
            {
                parts.push(part.clone());
                continue;
            }
            let reader = SegmentReader::open(&segment)?;
            let deleted = Arc::new(deleted_docs(&reader));
            let segment = match known {
                Some(part) => part.segment.clone(),
                None => Arc::new(Segment::open(reader, caches.clone())?),
            };
            // The two common orders are ready before any search waits for them.
            segment.sorted(Sort::Number(Number::CreatedAt))?;
            parts.push(Part { segment, deleted });
        }
        Ok(Self { position, parts })
    }

    pub(super) fn has_segments(&self, ids: &[tantivy::index::SegmentId]) -> bool {
        ids.len() == self.parts.len() && self.segments().all(|segment| ids.contains(&segment.reader.segment_id()))
    }

    fn segments(&self) -> impl Iterator<Item = &Segment> {
        self.parts.iter().map(|part| &*part.segment)
    }

    pub fn agent_count(&self) -> u64 {
        self.parts.iter().map(|part| u64::from(part.segment.len()) - part.deleted.len()).sum()
    }

    pub fn search(self: &Arc<Self>, search: &Search) -> Result<Page> {
        let segments: Vec<&Segment> = self.segments().collect();
        let text = search.text.as_ref().map(|query| TextMatch::look_up(query, &segments)).transpose()?;
        let mut matches = Vec::with_capacity(self.parts.len());
        for (index, part) in self.parts.iter().enumerate() {
            let mut docs = part.segment.matching(&search.filter)?;
            if let Some(text) = &text {
                docs = text.narrow(index, docs);
            }
            if !part.deleted.is_empty() && !docs.is_empty() {
                *Arc::make_mut(&mut docs) -= &*part.deleted;
            }
            matches.push(docs);
        }
        let total: u64 = matches.iter().map(|docs| docs.len()).sum();

        let Search { sort, direction, skip, first, .. } = *search;
        // One more than asked for tells whether more remain.
        let window = Window { sort, direction, after: search.after.as_ref(), skip, take: first.saturating_add(1) };
        let is_known_from_total = search.after.is_none() && first == 0;
        let (mut selected, best_score) = match text.filter(|_| sort == Sort::Relevance) {
            _ if is_known_from_total || skip as u64 >= total => (Vec::new(), 0),
            Some(text) => self.select_by_relevance(&text, &matches, window)?,
            None => (order::select(self.segments().zip(matches.iter().map(Arc::as_ref)), window)?, 0),
        };
        let has_more = if is_known_from_total { total > skip as u64 } else { selected.len() > first };
        selected.truncate(first);

        let hits = selected.iter().map(|(index, doc, position)| {
            let segment = self.parts[*index].segment.clone();
            let relevance = match position.value {
                Some(SortValue::Number(score)) if best_score > 0 => score as f64 / best_score as f64,
                _ => 0.0,
            };
            Ok(Hit { agent: segment.agent(*doc)?, relevance, segment, doc: *doc })
        });
        let hits = hits.collect::<Result<_>>()?;
        let end = selected.pop().map(|(_, _, position)| position);
        Ok(Page { hits, total, has_more, end, snapshot: self.clone(), matches })
    }

    /// Takes the sets of equal score in order, and each set by key. Also gives the best possible score.
    fn select_by_relevance(&self, text: &TextMatch, matches: &[Docs], window: Window) -> Result<(Vec<Selected>, i64)> {
        let deleted: Vec<&RoaringBitmap> = self.parts.iter().map(|part| &*part.deleted).collect();
        let rarities = text.rarities(&deleted, self.agent_count());
        let sign = if window.direction == Direction::Descending { -1 } else { 1 };
        let mut sets: BTreeMap<i64, Vec<RoaringBitmap>> = BTreeMap::new();
        for (index, (segment, docs)) in
            self.segments().zip(matches).enumerate().filter(|(_, (_, docs))| !docs.is_empty())
        {
            for (score, docs) in text.scores(index, segment, docs, &rarities)? {
                sets.entry(sign * score).or_insert_with(|| vec![RoaringBitmap::new(); matches.len()])[index] = docs;
            }
        }
        let resume = window.after.map(|after| {
            let score = if let Some(SortValue::Number(score)) = after.value { score } else { 0 };
            (score.saturating_mul(sign), Position { value: None, key: after.key.clone() })
        });

        let mut selected = Vec::new();
        let wanted = window.skip.saturating_add(window.take);
        let mut passed = 0;
        for (rank, set) in sets.range(resume.as_ref().map_or(i64::MIN, |(rank, _)| *rank)..) {
            let after = resume.as_ref().filter(|(resumed, _)| resumed == rank).map(|(_, position)| position);
            let size = set.iter().map(RoaringBitmap::len).sum::<u64>() as usize;
            if after.is_none() && passed + size <= window.skip {
                passed += size;
                continue;
            }
            // Past a cursor the size of the rest is unknown, so the skipped part is fetched too.
            let skip = if after.is_none() { window.skip.saturating_sub(passed) } else { 0 };
            let within = Window { sort: Sort::Id, after, skip, take: wanted - passed - skip, ..window };
            passed += skip;
            for (index, doc, position) in order::select(self.segments().zip(set), within)? {
                passed += 1;
                if passed > window.skip {
                    selected.push((index, doc, Position { value: Some(SortValue::Number(rank * sign)), ..position }));
                }
            }
            if passed >= wanted {
                break;
            }
        }
        Ok((selected, text.best_score(&rarities)))
    }
}

fn deleted_docs(reader: &SegmentReader) -> RoaringBitmap {
    let mut deleted = DocCollector::new();
    if let Some(alive) = reader.alive_bitset() {
        (0..reader.max_doc()).filter(|doc| alive.is_deleted(*doc)).for_each(|doc| deleted.insert(doc));
    }
    deleted.finish()
}
