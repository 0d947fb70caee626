//! Picks a page by a lazy k-way merge, without ranking all matches: each segment is sorted once, and a
//! search walks that order until its page is full.

use std::sync::Arc;

use roaring::RoaringBitmap;
use tantivy::DocId;

use super::Result;
use super::parts::Selected;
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
    fn head(&mut self) -> Result<Option<Position>> {
        if self.has_begun {
            return self.peek(0);
        }
        let first = self.order.doc_at(0, self.window.direction);
        self.segment.position(first, self.window.sort).map(Some)
    }

    fn begin(&mut self) -> Result<()> {
        let Self { segment, matches, window, .. } = *self;
        self.has_begun = true;
        if let Some(after) = window.after {
            self.next_step = self.order.first_step_after(segment, window.sort, window.direction, after)?;
        }
        // A walk passes about len/matches documents for each that it finds. Where that would cost
        // more than looking at every match, look at every match.
        let wanted = window.skip.saturating_add(window.take);
        if matches.len().saturating_mul(matches.len()) < (wanted as u64).saturating_mul(segment.len().into()) {
            self.find_best(wanted);
        }
        Ok(())
    }

    fn find_best(&mut self, wanted: usize) {
        let order = &self.order;
        let direction = self.window.direction;
        let mut steps: Vec<u32> = Vec::with_capacity(self.matches.len() as usize);
        self.matches.iter().for_each(|doc| steps.push(order.step_of(doc, direction)));
        steps.retain(|step| *step >= self.next_step);
        if steps.len() > wanted {
            steps.select_nth_unstable(wanted);
            steps.truncate(wanted);
        }
        steps.sort_unstable();
        self.found = steps.into_iter().map(|step| order.doc_at(step, direction)).collect();
        self.next_step = self.segment.len();
    }

    /// Where the match stands that is `ahead` places after the next unused one.
    fn peek(&mut self, ahead: usize) -> Result<Option<Position>> {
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
        if runs[run].has_begun {
            selected.push(runs[run].take());
        }
        heads[run] = runs[run].peek(0)?;
    }
    Ok(selected)
}
