//! The catalogue at one position of the change log. Everything in one response is read from one.

use std::collections::HashSet;
use std::sync::Arc;

use quick_cache::sync::Cache;
use roaring::RoaringBitmap;
use tantivy::SegmentReader;
use tokio_util::sync::CancellationToken;

use super::all_words::AllWords;
use super::best_match::BestMatch;
use super::blobs::Blobs;
use super::caches::{Caches, Docs};
use super::collapse::Collapser;
use super::explain::Explainer;
use super::order::{self, Window};
use super::page::{Hit, Page};
use super::parts::{self, Part, Selected};
use super::postings::DocCollector;
use super::segment::Segment;
use super::word_forms::QueryTerm;
use super::{Result, check_cancelled, top_scores};
use crate::agent::{CopyGroup, Direction, Filter, Number, Position, Search, Sort, SortValue, TextMode, TextQuery};
use crate::derived::vectors::Meaning;
use crate::store::LogPosition;

/// Collapsing looks at every match, so a snapshot keeps a few results for the pages that follow.
const KEPT_COLLAPSES: usize = 32;
const HEAVIEST_KEPT_FILTER: usize = 100;

pub struct Snapshot {
    pub position: LogPosition,
    parts: Arc<[Part]>,
    collapsed: Cache<(Filter, Sort, Direction), Vec<Docs>>,
}

impl Default for Snapshot {
    fn default() -> Self {
        Self { position: LogPosition::default(), parts: Arc::new([]), collapsed: Cache::new(KEPT_COLLAPSES) }
    }
}

impl Snapshot {
    /// Opens the index's segments, keeping what `previous` has worked out about those it shares.
    pub(super) fn open(
        segments: impl Iterator<Item = tantivy::Segment>,
        position: LogPosition,
        previous: &Self,
        caches: &Arc<Caches>,
        blobs: &Blobs,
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
                None => Arc::new(Segment::open(reader, caches.clone(), blobs.clone())?),
            };
            // The two common orders are ready before any search waits for them.
            segment.sorted(Sort::Number(Number::CreatedAt))?;
            parts.push(Part { segment, deleted });
        }
        Ok(Self { position, parts: parts.into(), ..Self::default() })
    }

    pub(super) fn has_segments(&self, ids: &[tantivy::index::SegmentId]) -> bool {
        ids.len() == self.parts.len() && self.segments().all(|segment| ids.contains(&segment.reader.segment_id()))
    }

    fn segments(&self) -> impl Iterator<Item = &Segment> {
        self.parts.iter().map(|part| &*part.segment)
    }

    pub(super) fn blob_names(&self) -> Result<HashSet<String>> {
        let by_segment: Vec<_> = self.segments().map(|segment| segment.blob_names()).collect::<Result<_>>()?;
        Ok(by_segment.into_iter().flatten().collect())
    }

    pub fn agent_count(&self) -> u64 {
        parts::agent_count(&self.parts)
    }

    /// `meaning` is used only by the modes that rank by best match. `token` ends the search between two steps.
    pub fn search(&self, search: &Search, meaning: Option<Meaning>, token: &CancellationToken) -> Result<Page> {
        let Search { sort, direction, skip, first, .. } = *search;
        let (mut matches, ranking) = self.matches_and_ranking(search, meaning.as_ref(), token)?;
        check_cancelled(token)?;
        if search.collapses_copies {
            matches = self.without_copies(search, &matches, &ranking)?;
            check_cancelled(token)?;
        }
        let total: u64 = matches.iter().map(|docs| docs.len()).sum();

        // One more than asked for tells whether more remain.
        let window = Window { sort, direction, after: search.after.as_ref(), skip, take: first.saturating_add(1) };
        let is_known_from_total = search.after.is_none() && first == 0;
        let needs_no_rows = is_known_from_total || skip as u64 >= total;
        let mut selected = if needs_no_rows { Vec::new() } else { self.select(&matches, &ranking, window)? };
        let has_more = if is_known_from_total { total > skip as u64 } else { selected.len() > first };
        selected.truncate(first);

        let hits = selected.iter().map(|found| {
            let relevance = found.score.map_or(0.0, |score| ranking.relevance(score));
            Hit { relevance, segment: self.parts[found.part].segment.clone(), doc: found.doc }
        });
        Ok(Page {
            hits: hits.collect(),
            total,
            has_more,
            end: selected.last().map(|last| self.position_of(last, sort)).transpose()?,
            position: self.position,
            explainer: Explainer { sought: ranking.into_terms(), meaning },
            notice: None,
            parts: self.parts.clone(),
            matches,
        })
    }

    fn position_of(&self, found: &Selected, sort: Sort) -> Result<Position> {
        let Position { value, key } = self.parts[found.part].segment.position(found.doc, sort)?;
        Ok(Position { value: found.score.map(SortValue::Number).or(value), key })
    }

    fn matches_and_ranking<'a>(
        &'a self,
        search: &'a Search,
        meaning: Option<&Meaning>,
        token: &CancellationToken,
    ) -> Result<(Vec<Docs>, Ranking<'a>)> {
        let mut matches = Vec::with_capacity(self.parts.len());
        for part in self.parts.iter() {
            let mut docs = part.segment.matching(&search.filter, token)?;
            if !part.deleted.is_empty() && !docs.is_empty() {
                *Arc::make_mut(&mut docs) -= &*part.deleted;
            }
            matches.push(docs);
        }
        let Some(TextQuery { text, mode }) = &search.text else { return Ok((matches, Ranking::None)) };
        check_cancelled(token)?;
        if *mode == TextMode::AllWords {
            let words = AllWords::look_up(&self.parts, text)?;
            words.narrow(&mut matches);
            return Ok((matches, Ranking::AllWords(words)));
        }
        let mut words = BestMatch::look_up(&self.parts, text)?;
        check_cancelled(token)?;
        let with_bearing = words.rank(&matches, meaning)?;
        Ok((if *mode == TextMode::BestMatch { with_bearing } else { matches }, Ranking::BestMatch(words)))
    }

    fn without_copies(&self, search: &Search, matches: &[Docs], ranking: &Ranking) -> Result<Vec<Docs>> {
        let Search { sort, direction, .. } = *search;
        let winners =
            |scores: Option<&[Vec<f32>]>| Collapser { parts: &self.parts, sort, direction, scores }.winners(matches);
        match ranking {
            Ranking::AllWords(words) if sort == Sort::Relevance => winners(Some(&words.scores(matches)?)),
            Ranking::BestMatch(words) if sort == Sort::Relevance => {
                winners(Some(&Vec::from_iter((0..matches.len()).map(|part| words.scores(part).into_owned()))))
            }
            Ranking::None if search.filter.weight() <= HEAVIEST_KEPT_FILTER => {
                self.collapsed.get_or_insert_with(&(search.filter.clone(), sort, direction), || winners(None))
            }
            _ => winners(None),
        }
    }

    fn select(&self, matches: &[Docs], ranking: &Ranking, window: Window) -> Result<Vec<Selected>> {
        match ranking {
            Ranking::AllWords(words) if window.sort == Sort::Relevance => words.select(matches, window),
            Ranking::BestMatch(words) if window.sort == Sort::Relevance => {
                top_scores::select(&self.parts, matches, words, window)
            }
            _ => order::select(self.segments().zip(matches.iter().map(Arc::as_ref)), window),
        }
    }

    /// How many agents are in a group of copies.
    pub fn copy_count(&self, group: CopyGroup) -> Result<u64> {
        let mut count = 0;
        for part in self.parts.iter() {
            let groups = part.segment.copy_groups()?;
            let members = groups.members(&part.segment, group);
            count += if part.deleted.is_empty() {
                members.len() as u64
            } else {
                members.iter().filter(|doc| !part.deleted.contains(**doc)).count() as u64
            };
        }
        Ok(count)
    }
}

/// What a search's text has to say about the order.
enum Ranking<'a> {
    None,
    AllWords(AllWords<'a>),
    BestMatch(BestMatch<'a>),
}

impl Ranking<'_> {
    fn relevance(&self, score: i64) -> f64 {
        match self {
            Self::None => 0.0,
            Self::AllWords(words) => score as f64 / words.best_score() as f64,
            Self::BestMatch(..) => top_scores::from_sort_value(score).min(1.0),
        }
    }

    fn into_terms(self) -> Vec<QueryTerm> {
        match self {
            Self::None => Vec::new(),
            Self::AllWords(words) => words.sought,
            Self::BestMatch(words) => words.sought,
        }
    }
}

fn deleted_docs(reader: &SegmentReader) -> RoaringBitmap {
    let mut deleted = DocCollector::new();
    if let Some(alive) = reader.alive_bitset() {
        (0..reader.max_doc()).filter(|doc| alive.is_deleted(*doc)).for_each(|doc| deleted.insert(doc));
    }
    deleted.finish()
}
