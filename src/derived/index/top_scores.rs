//! Picks a page from matches that each have a score of their own.

use std::collections::BinaryHeap;

use roaring::RoaringBitmap;
use tantivy::DocId;

use super::Result;
use super::caches::Docs;
use super::order::Window;
use super::parts::{Part, Selected};
use crate::agent::{Direction, Position, Sort, SortValue};

/// With fewer matches than this share of a segment, walking them beats scanning all scores.
const FEW_MATCHES: u64 = 4;

/// A score as a cursor holds it. The bits of a float that is not negative order as the float does.
pub fn to_sort_value(score: f32) -> i64 {
    score.to_bits().into()
}

pub fn from_sort_value(value: i64) -> f64 {
    f32::from_bits(value as u32).into()
}

pub fn select(parts: &[Part], matches: &[Docs], scores: &[Vec<f32>], window: Window) -> Result<Vec<Selected>> {
    let wanted = window.skip.saturating_add(window.take);
    let mut selected: Vec<Selected> = Vec::new();
    for (index, docs) in matches.iter().enumerate().filter(|(_, docs)| !docs.is_empty()) {
        // What is selected so far tells how good a match of the next segment must be.
        let to_beat = selected.get(wanted - 1).map(|last| rank(scores[last.part][last.doc as usize], window.direction));
        for doc in best_of_segment(&parts[index], docs, &scores[index], window, to_beat)? {
            let value = Some(SortValue::Number(to_sort_value(scores[index][doc as usize])));
            selected.push(Selected {
                part: index,
                doc,
                position: Position { value, key: parts[index].segment.key(doc)? },
            });
        }
        selected.sort_by(|left, right| left.position.compare(&right.position, window.direction));
        selected.truncate(wanted);
    }
    selected.drain(..window.skip.min(selected.len()));
    Ok(selected)
}

/// Lower comes first.
fn rank(score: f32, direction: Direction) -> i64 {
    match direction {
        Direction::Ascending => to_sort_value(score),
        Direction::Descending => -to_sort_value(score),
    }
}

fn best_of_segment(
    part: &Part,
    docs: &RoaringBitmap,
    scores: &[f32],
    window: Window,
    to_beat: Option<i64>,
) -> Result<Vec<DocId>> {
    let (segment, direction) = (&part.segment, window.direction);
    let by_key = segment.sorted(Sort::Id)?;
    let wanted = window.skip.saturating_add(window.take);
    // A document is placed by its rank, and then by its step in the order by key.
    let mut first_allowed = (i64::MIN, 0);
    if let Some(Position { value: Some(SortValue::Number(value)), key }) = window.after {
        let cursor_rank = if direction == Direction::Ascending { *value } else { value.saturating_neg() };
        let by_key_alone = Position { value: None, key: key.clone() };
        first_allowed = (cursor_rank, by_key.first_step_after(segment, Sort::Id, direction, &by_key_alone)?);
    }

    let mut best: BinaryHeap<(i64, u32)> = BinaryHeap::new();
    let mut worst_rank = to_beat.unwrap_or(i64::MAX);
    let mut offer = |doc: DocId, score: f32, is_known_match: bool| {
        let rank = rank(score, direction);
        if rank > worst_rank || rank < first_allowed.0 || !(is_known_match || docs.contains(doc)) {
            return;
        }
        let place = (rank, by_key.step_of(doc, direction));
        if place < first_allowed {
            return;
        }
        if best.len() < wanted {
            best.push(place);
        } else if let Some(mut worst) = best.peek_mut().filter(|worst| place < **worst) {
            *worst = place;
        }
        if best.len() == wanted {
            worst_rank = best.peek().map_or(worst_rank, |(rank, _)| *rank);
        }
    };
    if docs.len() * FEW_MATCHES < scores.len() as u64 {
        docs.iter().for_each(|doc| offer(doc, scores[doc as usize], true));
    } else {
        scores.iter().enumerate().for_each(|(doc, score)| offer(doc as DocId, *score, false));
    }
    Ok(best.into_iter().map(|(_, step)| by_key.doc_at(step, direction)).collect())
}
