//! Picks a page from the matches without ranking them all: each segment is sorted once, and a
//! search walks that order until its page is full.

use std::sync::Arc;

use roaring::RoaringBitmap;
use tantivy::DocId;

use super::Result;
use super::segment::Segment;
use super::terms::Keys;
use crate::agent::{AgentKey, Direction, Facet, Position, Sort, SortValue};

/// A segment's documents in ascending order, followed by those with no value, ascending by key.
pub struct SortedDocs {
    docs: Vec<DocId>,
    /// Each document's index in `docs`.
    places: Vec<u32>,
    valued: u32,
}

impl SortedDocs {
    fn new(docs: Vec<DocId>, valued: usize) -> Self {
        let mut places = vec![0; docs.len()];
        for (place, doc) in docs.iter().enumerate() {
            places[*doc as usize] = place as u32;
        }
        Self { docs, places, valued: valued as u32 }
    }

    /// Sorts by value. The sort is stable, so ties keep the order of `by_key`.
    fn by_value<V: Ord + Copy>(by_key: &Self, value: impl Fn(DocId) -> Option<V>) -> Self {
        let mut valued: Vec<(V, DocId)> = by_key.docs.iter().filter_map(|doc| Some((value(*doc)?, *doc))).collect();
        valued.sort_by_key(|(value, _)| *value);
        let mut docs: Vec<DocId> = valued.iter().map(|(_, doc)| *doc).collect();
        if docs.len() < by_key.docs.len() {
            docs.extend(by_key.docs.iter().filter(|doc| value(**doc).is_none()));
        }
        Self::new(docs, valued.len())
    }

    /// Maps between an index in `docs` and a step of the walk, either way round.
    fn turn(&self, index: u32, direction: Direction) -> u32 {
        match direction {
            Direction::Ascending => index,
            Direction::Descending if index < self.valued => self.valued - 1 - index,
            Direction::Descending => self.docs.len() as u32 - 1 - (index - self.valued),
        }
    }

    fn doc_at(&self, step: u32, direction: Direction) -> DocId {
        self.docs[self.turn(step, direction) as usize]
    }
}

impl Segment {
    pub fn sorted(&self, sort: Sort) -> Result<Arc<SortedDocs>> {
        self.orders.get_or_build(sort, || match sort {
            Sort::Id | Sort::Relevance => self.sort_by_key(),
            Sort::Number(number) => {
                let column = self.number_column(number);
                Ok(SortedDocs::by_value(&*self.sorted(Sort::Id)?, |doc| column?.first(doc)))
            }
            Sort::Text(facet) => {
                let ranks = self.text_ranks(facet)?;
                Ok(SortedDocs::by_value(&*self.sorted(Sort::Id)?, |doc| ranks[doc as usize]))
            }
        })
    }

    fn sort_by_key(&self) -> Result<SortedDocs> {
        let mut small = Vec::with_capacity(self.len() as usize);
        small.extend((0..self.len()).filter_map(|doc| Some((self.small_key(doc)?, doc))));
        small.sort();
        let mut others: Vec<(AgentKey, DocId)> = Vec::new();
        if small.len() < self.len() as usize {
            for doc in (0..self.len()).filter(|doc| self.small_key(*doc).is_none()) {
                others.push((self.key(doc)?, doc));
            }
            others.sort();
        }
        let (off_chain, huge) = others.split_at(others.partition_point(|(key, _)| key.chain_id == 0));
        let doc_of = |(_, doc): &(AgentKey, DocId)| *doc;
        let docs = off_chain.iter().map(doc_of).chain(small.iter().map(|(_, doc)| *doc)).chain(huge.iter().map(doc_of));
        Ok(SortedDocs::new(docs.collect(), self.len() as usize))
    }

    /// For each document, how many distinct values sort before its own.
    fn text_ranks(&self, facet: Facet) -> Result<Vec<Option<u32>>> {
        let mut ranks = vec![None; self.len() as usize];
        let mut texts: Vec<(String, u32)> = Vec::new();
        self.each_value(facet, Keys::All, |key, detail, postings| {
            let term = texts.len() as u32;
            texts.push((facet.sort_text(key, detail), term));
            postings.for_each(|doc| ranks[doc as usize] = Some(term))
        })?;
        texts.sort_unstable();
        let mut rank_of_term = vec![0; texts.len()];
        for (rank, equals) in texts.chunk_by(|left, right| left.0 == right.0).enumerate() {
            equals.iter().for_each(|(_, term)| rank_of_term[*term as usize] = rank as u32);
        }
        ranks.iter_mut().flatten().for_each(|term| *term = rank_of_term[*term as usize]);
        Ok(ranks)
    }

    /// Where a document stands, in a form that compares across segments.
    pub fn position(&self, doc: DocId, sort: Sort) -> Result<Position> {
        let mut value = None;
        match sort {
            Sort::Id | Sort::Relevance => {}
            Sort::Number(number) => {
                value = self.number_column(number).and_then(|column| column.first(doc)).map(SortValue::Number)
            }
            Sort::Text(facet) => {
                facet.visit(&*self.agent(doc)?, &mut |key, detail| {
                    value = Some(SortValue::Text(facet.sort_text(key, detail)))
                });
            }
        }
        Ok(Position { value, key: self.key(doc)? })
    }
}

/// Which part of an order to return.
#[derive(Clone, Copy)]
pub struct Window<'a> {
    pub sort: Sort,
    pub direction: Direction,
    pub after: Option<&'a Position>,
    pub skip: usize,
    pub take: usize,
}

/// One segment's matches in order, found as they are needed.
struct Run<'a> {
    index: usize,
    segment: &'a Segment,
    matches: &'a RoaringBitmap,
    order: Arc<SortedDocs>,
    window: Window<'a>,
    found: Vec<DocId>,
    next_step: u32,
    used: usize,
    has_begun: bool,
}

impl<'a> Run<'a> {
    fn new(index: usize, segment: &'a Segment, matches: &'a RoaringBitmap, window: Window<'a>) -> Result<Self> {
        let order = segment.sorted(window.sort)?;
        Ok(Self { index, segment, matches, order, window, found: Vec::new(), next_step: 0, used: 0, has_begun: false })
    }

    /// The next match or, until the run has begun, the segment's first document, which no match precedes.
    fn head(&mut self) -> Result<Option<(DocId, Position)>> {
        if self.has_begun {
            return self.peek(0);
        }
        let first = self.order.doc_at(0, self.window.direction);
        Ok(Some((first, self.segment.position(first, self.window.sort)?)))
    }

    fn begin(&mut self) -> Result<()> {
        let Self { segment, matches, window, .. } = *self;
        self.has_begun = true;
        if let Some(after) = window.after {
            self.seek_past(after)?;
        }
        // A walk passes about len/matches documents for each that it finds. Where that would cost
        // more than looking at every match, look at every match.
        let wanted = window.skip.saturating_add(window.take);
        if matches.len().saturating_mul(matches.len()) < (wanted as u64).saturating_mul(segment.len().into()) {
            self.find_best(wanted);
        }
        Ok(())
    }

    fn seek_past(&mut self, after: &Position) -> Result<()> {
        let Window { sort, direction, .. } = self.window;
        let mut end = self.segment.len();
        while self.next_step < end {
            let middle = self.next_step.midpoint(end);
            if self.segment.position(self.order.doc_at(middle, direction), sort)?.compare(after, direction).is_le() {
                self.next_step = middle + 1;
            } else {
                end = middle;
            }
        }
        Ok(())
    }

    fn find_best(&mut self, wanted: usize) {
        let (order, direction) = (&self.order, self.window.direction);
        let mut steps: Vec<u32> = Vec::with_capacity(self.matches.len() as usize);
        self.matches.iter().for_each(|doc| steps.push(order.turn(order.places[doc as usize], direction)));
        steps.retain(|step| *step >= self.next_step);
        if steps.len() > wanted {
            steps.select_nth_unstable(wanted);
            steps.truncate(wanted);
        }
        steps.sort_unstable();
        self.found = steps.into_iter().map(|step| order.doc_at(step, direction)).collect();
        self.next_step = self.segment.len();
    }

    /// The match `ahead` places after the next unused one.
    fn peek(&mut self, ahead: usize) -> Result<Option<(DocId, Position)>> {
        if !self.has_begun {
            self.begin()?;
        }
        let place = self.used.saturating_add(ahead);
        while self.found.len() <= place && self.next_step < self.segment.len() {
            let doc = self.order.doc_at(self.next_step, self.window.direction);
            self.next_step += 1;
            if self.matches.contains(doc) {
                self.found.push(doc);
            }
        }
        self.found.get(place).map(|doc| Ok((*doc, self.segment.position(*doc, self.window.sort)?))).transpose()
    }
}

fn earliest(candidates: &[Option<(DocId, Position)>], direction: Direction) -> Option<usize> {
    let present = candidates.iter().enumerate().filter_map(|(run, candidate)| Some((run, &candidate.as_ref()?.1)));
    present.min_by(|left, right| left.1.compare(right.1, direction)).map(|(run, _)| run)
}

/// A document, with its segment's index and its position.
pub type Selected = (usize, DocId, Position);

pub fn select<'a>(
    parts: impl Iterator<Item = (&'a Segment, &'a RoaringBitmap)>,
    window: Window<'a>,
) -> Result<Vec<Selected>> {
    let with_matches = parts.enumerate().filter(|(_, (_, matches))| !matches.is_empty());
    let runs = with_matches.map(|(index, (segment, matches))| Run::new(index, segment, matches, window));
    let mut runs = runs.collect::<Result<Vec<_>>>()?;

    // Of the runs' next `stride` matches each, the batch that ends earliest is among the first
    // `stride * runs` overall, so it can be skipped unseen.
    let mut to_skip = window.skip;
    while to_skip > 0 {
        let stride = (to_skip / runs.len().max(1)).max(1);
        let ends = runs.iter_mut().map(|run| run.peek(stride - 1)).collect::<Result<Vec<_>>>()?;
        let Some(run) = earliest(&ends, window.direction) else { return Ok(Vec::new()) };
        runs[run].used += stride;
        to_skip -= stride;
    }

    // Segments tend to hold agents of one period, so most never come to the front, and never begin.
    let mut heads = runs.iter_mut().map(Run::head).collect::<Result<Vec<_>>>()?;
    let mut selected = Vec::with_capacity(window.take.min(1024));
    while selected.len() < window.take
        && let Some(run) = earliest(&heads, window.direction)
    {
        if !runs[run].has_begun {
            heads[run] = runs[run].peek(0)?;
            continue;
        }
        runs[run].used += 1;
        let next = runs[run].peek(0)?;
        selected
            .extend(std::mem::replace(&mut heads[run], next).map(|(doc, position)| (runs[run].index, doc, position)));
    }
    Ok(selected)
}
