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
use super::query_terms::QueryTerms;
use super::recording::Recording;
use super::segment::Segment;
use super::{Result, check_cancelled, top_scores};
use crate::agent::{
    CopyGroup, Cursor, Direction, Filter, Level, Number, Position, Search, Sort, SortValue, Statistics, TextMode,
    TextQuery,
};
use crate::derived::vectors::Meaning;
use crate::limits::RANKED_TEXT_BYTES;
use crate::store::LogPosition;

/// Collapsing looks at every match, so a snapshot keeps a few results for the pages that follow.
const KEPT_COLLAPSES: usize = 32;
const HEAVIEST_KEPT_FILTER: usize = 100;

pub struct Snapshot {
    pub position: LogPosition,
    pub(super) parts: Arc<[Part]>,
    collapsed: Cache<(Filter, Sort, Direction, [bool; 2]), Vec<Docs>>,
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
            parts.push(Part::new(segment, deleted));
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
        let mut recording = Recording::for_search(search, meaning.is_some());
        let mut matches = self.filtered(&search.filter, token)?;
        if search.level == Level::Skills {
            matches = self.skills_of(search, matches)?;
        }
        let ranking = self.rank(search, &mut matches, meaning.as_ref(), &mut recording, token)?;
        check_cancelled(token)?;
        if search.level == Level::Agents {
            matches = self.collapsed(search, matches, &ranking)?;
            check_cancelled(token)?;
        }
        let total: u64 = matches.iter().map(|docs| docs.len()).sum();

        // One more than asked for tells whether more remain.
        let window = Window {
            sort,
            direction,
            after: search.after.as_ref().map(|cursor| &cursor.position),
            after_skill: search.after.as_ref().map_or(0, |cursor| cursor.skill),
            skip,
            take: first.saturating_add(1),
        };
        let is_known_from_total = search.after.is_none() && first == 0;
        let needs_no_rows = is_known_from_total || skip as u64 >= total;
        let mut selected = if needs_no_rows { Vec::new() } else { self.select(&matches, &ranking, window)? };
        let has_more = if is_known_from_total { total > skip as u64 } else { selected.len() > first };
        selected.truncate(first);

        let hits = selected.iter().map(|found| {
            let relevance = found.score.map_or(0.0, |score| ranking.relevance(score));
            Hit {
                relevance,
                skill: found.skill as usize,
                segment: self.parts[found.part].segment.clone(),
                doc: found.doc,
            }
        });
        Ok(Page {
            hits: hits.collect(),
            total,
            has_more,
            end: selected.last().map(|last| self.cursor_after(last, sort, recording.statistics)).transpose()?,
            position: self.position,
            explainer: Explainer { query: ranking.into_terms(), meaning, filter: search.filter.clone() },
            level: search.level,
            notice: None,
            parts: self.parts.clone(),
            matches,
        })
    }

    fn cursor_after(&self, found: &Selected, sort: Sort, statistics: Statistics) -> Result<Cursor> {
        let Position { value, key } = self.parts[found.part].segment.position(found.doc, sort)?;
        let position = Position { value: found.score.map(SortValue::Number).or(value), key };
        Ok(Cursor { position, skill: found.skill, statistics })
    }

    /// The agents that pass a filter, by segment.
    pub(super) fn filtered(&self, filter: &Filter, token: &CancellationToken) -> Result<Vec<Docs>> {
        let mut matches = Vec::with_capacity(self.parts.len());
        for part in self.parts.iter() {
            let mut docs = part.segment.matching(filter, token)?;
            if !part.deleted.is_empty() && !docs.is_empty() {
                *Arc::make_mut(&mut docs) -= &*part.deleted;
            }
            matches.push(docs);
        }
        Ok(matches)
    }

    /// Copies have the same skills, so they are collapsed before any is ranked.
    fn skills_of(&self, search: &Search, agents: Vec<Docs>) -> Result<Vec<Docs>> {
        let by_completeness = Search { sort: Sort::Number(Number::Completeness), ..search.clone() };
        let agents = self.collapsed(&by_completeness, agents, &Ranking::None)?;
        self.segments().zip(agents).map(|(segment, docs)| Ok(Arc::new(segment.skills()?.of_docs(&docs)))).collect()
    }

    /// Narrows `matches` to those that have the search's text.
    fn rank<'a>(
        &'a self,
        search: &'a Search,
        matches: &mut Vec<Docs>,
        meaning: Option<&Meaning>,
        recording: &mut Recording,
        token: &CancellationToken,
    ) -> Result<Ranking<'a>> {
        let Some(TextQuery { text, mode }) = &search.text else { return Ok(Ranking::None) };
        if *mode == TextMode::AllWords {
            let words = AllWords::look_up(&self.parts, text, recording)?;
            words.narrow(matches);
            return Ok(Ranking::AllWords(words));
        }
        let text = &text[..text.floor_char_boundary(RANKED_TEXT_BYTES)];
        let mut words = BestMatch::look_up(&self.parts, search.level, text, recording)?;
        check_cancelled(token)?;
        let with_bearing = words.rank(matches, meaning, recording, token)?;
        if *mode == TextMode::BestMatch {
            *matches = with_bearing;
        }
        Ok(Ranking::BestMatch(words))
    }

    fn collapsed(&self, search: &Search, matches: Vec<Docs>, ranking: &Ranking) -> Result<Vec<Docs>> {
        let Search { sort, direction, collapses_copies, collapses_hosts, .. } = *search;
        if !collapses_copies && !collapses_hosts {
            return Ok(matches);
        }
        let scores = match ranking {
            Ranking::AllWords(words) if sort == Sort::Relevance => Some(words.scores(&matches)?),
            Ranking::BestMatch(words) if sort == Sort::Relevance => {
                Some((0..matches.len()).map(|part| words.scores(part).into_owned()).collect())
            }
            _ => None,
        };
        let collapser = Collapser { parts: &self.parts, sort, direction, scores: scores.as_deref() };
        let collapse = || {
            let mut winners = matches;
            if collapses_copies {
                winners = collapser.winners(&winners, |segment, doc| Some(segment.copy_group(doc)))?;
            }
            if collapses_hosts {
                winners = collapser.winners(&winners, |segment, doc| segment.publisher(doc))?;
            }
            Ok(winners)
        };
        if matches!(ranking, Ranking::None) && search.filter.weight() <= HEAVIEST_KEPT_FILTER {
            let key = (search.filter.clone(), sort, direction, [collapses_copies, collapses_hosts]);
            return self.collapsed.get_or_insert_with(&key, collapse);
        }
        collapse()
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

    fn into_terms(self) -> QueryTerms {
        match self {
            Self::None => QueryTerms::default(),
            Self::AllWords(words) => QueryTerms::unweighted(words.terms),
            Self::BestMatch(words) => words.query,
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
