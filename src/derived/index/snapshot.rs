//! The catalogue at one position of the change log. Everything in one response is read from one.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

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
use super::groups::Grouping;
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

/// A search for skills collapses all agents first, so a snapshot keeps a few results for the searches that follow.
const KEPT_COLLAPSES: usize = 32;
const HEAVIEST_KEPT_FILTER: usize = 100;
/// Groups that are gone keep their numbers. With this many more than agents can have, the numbering starts over.
const SPARE_GROUP_NUMBERS: usize = 100_000;

pub struct Snapshot {
    pub position: LogPosition,
    pub(super) parts: Arc<[Part]>,
    collapsed: Cache<(Filter, Grouping, Direction), Vec<Docs>>,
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
        let numbers = previous.segments().next().map(|segment| segment.group_numbers.clone());
        // Each agent has a group of copies and a publisher.
        let numbers =
            numbers.filter(|numbers| numbers.len() < 2 * previous.agent_count() as usize + SPARE_GROUP_NUMBERS);
        let known_parts = if numbers.is_some() { &*previous.parts } else { &[] };
        let numbers = numbers.unwrap_or_default();
        let mut parts = Vec::new();
        for segment in segments {
            let known = known_parts.iter().find(|part| part.segment.reader.segment_id() == segment.id());
            if let Some(part) = known.filter(|part| part.deleted.len() == u64::from(segment.meta().num_deleted_docs()))
            {
                parts.push(part.clone());
                continue;
            }
            let reader = SegmentReader::open(&segment)?;
            let deleted = Arc::new(deleted_docs(&reader));
            let segment = match known {
                Some(part) => part.segment.clone(),
                None => Arc::new(Segment::open(reader, caches.clone(), blobs.clone(), numbers.clone())?),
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
        let mut ranking = self.rank(search, &mut matches, meaning.as_ref(), &mut recording, token)?;
        check_cancelled(token)?;
        let collapser = self.collapser(search, &matches, &mut ranking)?;
        let total = match &collapser {
            Some(collapser) => collapser.count(&matches)?,
            None => matches.iter().map(|docs| docs.len()).sum(),
        };
        check_cancelled(token)?;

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
        let mut selected =
            if needs_no_rows { Vec::new() } else { self.select(&matches, &ranking, collapser.as_ref(), window)? };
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
            collapser,
            winners: OnceLock::new(),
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
            if docs.len() == u64::from(part.segment.len()) {
                docs = part.live.clone();
            } else if !part.deleted.is_empty() && !docs.is_empty() {
                *Arc::make_mut(&mut docs) -= &*part.deleted;
            }
            matches.push(docs);
        }
        Ok(matches)
    }

    /// Copies have the same skills, so they are collapsed before any is ranked.
    fn skills_of(&self, search: &Search, mut agents: Vec<Docs>) -> Result<Vec<Docs>> {
        if let Some(grouping) = Grouping::of(search) {
            let by_completeness = Sort::Number(Number::Completeness);
            let collapse =
                || Collapser::new(self.parts.clone(), grouping, by_completeness, search.direction)?.winners(&agents);
            agents = if search.filter.weight() <= HEAVIEST_KEPT_FILTER {
                self.collapsed.get_or_insert_with(&(search.filter.clone(), grouping, search.direction), collapse)?
            } else {
                collapse()?
            };
        }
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

    fn collapser(&self, search: &Search, matches: &[Docs], ranking: &mut Ranking) -> Result<Option<Collapser>> {
        let Some(grouping) = Grouping::of(search).filter(|_| search.level == Level::Agents) else { return Ok(None) };
        let mut collapser = Collapser::new(self.parts.clone(), grouping, search.sort, search.direction)?;
        collapser.scores = match ranking {
            Ranking::AllWords(words) if search.sort == Sort::Relevance => Some(Arc::new(words.scores(matches)?)),
            Ranking::BestMatch(words) if search.sort == Sort::Relevance => Some(words.all_scores()),
            _ => None,
        };
        Ok(Some(collapser))
    }

    fn select(
        &self,
        matches: &[Docs],
        ranking: &Ranking,
        collapser: Option<&Collapser>,
        window: Window,
    ) -> Result<Vec<Selected>> {
        if let Some(collapser) = collapser {
            let Some(scores) = &collapser.scores else { return collapser.select(matches, window) };
            let cursor_score = window.after.and_then(|cursor| ranking.score_at(cursor));
            let winners = collapser.leading_winners(matches, scores, window, cursor_score)?;
            return self.select(&winners, ranking, None, window);
        }
        match ranking {
            Ranking::AllWords(words) if window.sort == Sort::Relevance => words.select(matches, window),
            Ranking::BestMatch(words) if window.sort == Sort::Relevance => {
                top_scores::select(&self.parts, matches, words, window)
            }
            _ => order::select(&self.parts, matches, window, None),
        }
    }

    /// How many agents are in a group of copies.
    pub fn copy_count(&self, CopyGroup(digest): CopyGroup) -> Result<u64> {
        let mut count = 0;
        for part in self.parts.iter() {
            let groups = part.segment.groups(Grouping::Copies)?;
            let Some(group) = part.segment.group_numbers.get(digest) else { continue };
            count += (groups.members(group).len() - groups.members_among(group, &part.deleted).len()) as u64;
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

    /// The score that a cursor holds, on the scale of the collapser's scores.
    fn score_at(&self, cursor: &Position) -> Option<f32> {
        let Some(SortValue::Number(value)) = cursor.value else { return None };
        match self {
            Self::None => None,
            Self::AllWords(_) => Some(value as f32),
            Self::BestMatch(_) => Some(top_scores::from_sort_value(value) as f32),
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
