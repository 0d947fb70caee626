//! Picks a page by a lazy k-way merge, without ranking all matches: each segment is sorted once, and a
//! search walks that order until its page is full.

use std::borrow::Borrow;
use std::ops::Range;
use std::sync::Arc;

use roaring::RoaringBitmap;
use tantivy::DocId;

use super::Result;
use super::parts::{Part, Selected};
use super::segment::Segment;
use super::sorted::SortedDocs;
use crate::agent::{Direction, Position, Sort};

/// Which part of an order to return.
#[derive(Clone, Copy)]
pub struct Window<'a> {
    pub sort: Sort,
    pub direction: Direction,
    pub after: Option<&'a Position>,
    /// Among skills, the place of the last one in its agent's list.
    pub after_skill: u32,
    pub skip: usize,
    pub take: usize,
}

impl Window<'_> {
    /// How many rows it takes to reach its end.
    pub fn end(&self) -> usize {
        self.skip.saturating_add(self.take)
    }
}

/// Says whether a match, given by its segment's place and its document, belongs in the order.
pub type Keeps<'a> = Option<&'a mut dyn FnMut(usize, DocId) -> Result<bool>>;

/// One segment's matches in order, found as they are needed.
struct Run<'a> {
    index: usize,
    segment: &'a Segment,
    matches: &'a RoaringBitmap,
    order: Arc<SortedDocs>,
    window: Window<'a>,
    found: Vec<DocId>,
    /// The steps that are still to be taken.
    steps: Steps,
    used: usize,
    has_begun: bool,
}

enum Steps {
    Walk(Range<u32>),
    /// Only those at which there is a match.
    Listed(std::vec::IntoIter<u32>),
}

impl<'a> Run<'a> {
    fn new(index: usize, segment: &'a Segment, matches: &'a RoaringBitmap, window: Window<'a>) -> Result<Self> {
        let order = segment.sorted(window.sort)?;
        Ok(Self {
            index,
            segment,
            matches,
            order,
            window,
            found: Vec::new(),
            steps: Steps::Walk(0..0),
            used: 0,
            has_begun: false,
        })
    }

    /// The segment's first document, which no match precedes.
    fn start(&self) -> Result<Option<Position>> {
        let first = self.order.doc_at(0, self.window.direction);
        self.segment.position(first, self.window.sort).map(Some)
    }

    fn begin(&mut self, keeps_all: bool) -> Result<()> {
        let Self { segment, matches, window, .. } = *self;
        self.has_begun = true;
        let first = match window.after {
            Some(after) => self.order.first_step_after(segment, window.sort, window.direction, after)?,
            None => 0,
        };
        // A walk passes about len/matches documents for each that it finds. Where that would cost
        // more than looking at every match, look at every match.
        if matches.len().saturating_mul(matches.len()) >= (window.end() as u64).saturating_mul(segment.len().into()) {
            self.steps = Steps::Walk(first..segment.len());
            return Ok(());
        }
        let mut steps: Vec<u32> = Vec::with_capacity(matches.len() as usize);
        matches.iter().for_each(|doc| steps.push(self.order.step_of(doc, window.direction)));
        steps.retain(|step| *step >= first);
        if keeps_all && steps.len() > window.end() {
            steps.select_nth_unstable(window.end());
            steps.truncate(window.end());
        }
        steps.sort_unstable();
        self.steps = Steps::Listed(steps.into_iter());
        Ok(())
    }

    fn next_match(&mut self) -> Option<DocId> {
        let doc_at = |step| self.order.doc_at(step, self.window.direction);
        match &mut self.steps {
            Steps::Walk(steps) => steps.map(doc_at).find(|doc| self.matches.contains(*doc)),
            Steps::Listed(steps) => steps.next().map(doc_at),
        }
    }

    /// Where the match stands that is `ahead` places after the next unused one.
    fn peek(&mut self, ahead: usize, keeps: &mut Keeps) -> Result<Option<Position>> {
        if !self.has_begun {
            self.begin(keeps.is_none())?;
        }
        let place = self.used.saturating_add(ahead);
        while self.found.len() <= place
            && let Some(doc) = self.next_match()
        {
            if keeps.as_mut().map_or(Ok(true), |keeps| keeps(self.index, doc))? {
                self.found.push(doc);
            }
        }
        self.found.get(place).map(|doc| self.segment.position(*doc, self.window.sort)).transpose()
    }

    /// Uses up a match that has been peeked at.
    fn take(&mut self) -> Selected {
        self.used += 1;
        Selected { part: self.index, doc: self.found[self.used - 1], skill: 0, score: None }
    }
}

fn earliest(candidates: &[Option<Position>], direction: Direction) -> Option<usize> {
    let present = candidates.iter().enumerate().filter_map(|(run, candidate)| Some((run, candidate.as_ref()?)));
    present.min_by(|left, right| left.1.compare(right.1, direction)).map(|(run, _)| run)
}

pub fn select(
    parts: &[Part],
    matches: &[impl Borrow<RoaringBitmap>],
    window: Window,
    mut keeps: Keeps,
) -> Result<Vec<Selected>> {
    let with_matches = matches.iter().map(Borrow::borrow).enumerate().filter(|(_, matches)| !matches.is_empty());
    let runs = with_matches.map(|(index, matches)| Run::new(index, &parts[index].segment, matches, window));
    let mut runs = runs.collect::<Result<Vec<_>>>()?;

    // Of the runs' next `stride` matches each, the batch that ends earliest is among the first
    // `stride * runs` overall, so it can be skipped unseen.
    let mut to_skip = window.skip;
    while to_skip > 0 {
        let stride = (to_skip / runs.len().max(1)).max(1);
        let ends = runs.iter_mut().map(|run| run.peek(stride - 1, &mut keeps)).collect::<Result<Vec<_>>>()?;
        let Some(run) = earliest(&ends, window.direction) else { return Ok(Vec::new()) };
        runs[run].used += stride;
        to_skip -= stride;
    }

    // Segments tend to hold agents of one period, so most never come to the front, and never begin.
    let heads = runs.iter_mut().map(|run| if run.has_begun { run.peek(0, &mut keeps) } else { run.start() });
    let mut heads = heads.collect::<Result<Vec<_>>>()?;
    let mut selected = Vec::with_capacity(window.take.min(1024));
    while selected.len() < window.take
        && let Some(run) = earliest(&heads, window.direction)
    {
        if runs[run].has_begun {
            selected.push(runs[run].take());
        }
        heads[run] = runs[run].peek(0, &mut keeps)?;
    }
    Ok(selected)
}
