//! Top-k selection: picks a page from matches that each have a score, with a bounded heap for each segment.
//! A run of scores that are all too low is passed over at once.

use std::collections::BinaryHeap;

use roaring::RoaringBitmap;
use tantivy::DocId;

use super::Result;
use super::best_match::BestMatch;
use super::caches::Docs;
use super::order::Window;
use super::parts::{Part, Selected};
use crate::agent::{Direction, Level, Position, Sort, SortValue};

/// With fewer matches than this share of a segment, walking them beats scanning all scores.
const FEW_MATCHES: u64 = 64;
/// So many scores are compared at once with the one to beat, and passed over together.
const SCORES_PER_RUN: usize = 64;

/// A score as a cursor holds it. The bits of a float that is not negative order as the float does.
pub fn to_sort_value(score: f32) -> i64 {
    score.to_bits().into()
}

pub fn from_sort_value(value: i64) -> f64 {
    f32::from_bits(value as u32).into()
}

pub fn select(parts: &[Part], matches: &[Docs], ranking: &BestMatch, window: Window) -> Result<Vec<Selected>> {
    let wanted = window.end();
    let mut best: Vec<(Position, Selected)> = Vec::new();
    for (part, docs) in matches.iter().enumerate().filter(|(_, docs)| !docs.is_empty()) {
        // What is selected so far tells how good a match of the next segment must be.
        let to_beat = best.get(wanted - 1).and_then(|(_, last)| last.score).map(|score| rank(score, window.direction));
        let scores = ranking.scores(part);
        for (doc, skill, score) in best_of_segment(&parts[part], ranking.level, docs, &scores, window, to_beat)? {
            let score = Some(score);
            let position = Position { value: score.map(SortValue::Number), key: parts[part].segment.key(doc)? };
            best.push((position, Selected { part, doc, skill, score }));
        }
        best.sort_by(|left, right| left.0.compare(&right.0, window.direction).then(left.1.skill.cmp(&right.1.skill)));
        best.truncate(wanted);
    }
    Ok(best.into_iter().skip(window.skip).map(|(_, selected)| selected).collect())
}

/// Visits the matches that score above a bar. Each visit gives the bar for the rest.
pub fn each_above(scores: &[f32], matches: &RoaringBitmap, mut bar: f32, mut visit: impl FnMut(DocId) -> f32) {
    if matches.len() * FEW_MATCHES < scores.len() as u64 {
        for row in matches {
            if scores[row as usize] > bar {
                bar = visit(row);
            }
        }
        return;
    }
    for (first, run) in (0..).step_by(SCORES_PER_RUN).zip(scores.chunks(SCORES_PER_RUN)) {
        // With no early exit, this compiles to vector instructions.
        if !run.iter().fold(false, |is_above, score| is_above | (*score > bar)) {
            continue;
        }
        for (row, score) in (first..).zip(run) {
            if *score > bar && matches.contains(row) {
                bar = visit(row);
            }
        }
    }
}

/// Lower comes first.
fn rank(sort_value: i64, direction: Direction) -> i64 {
    match direction {
        Direction::Ascending => sort_value,
        Direction::Descending => sort_value.saturating_neg(),
    }
}

/// Each with its document, its place among that agent's skills, and its score.
fn best_of_segment(
    part: &Part,
    level: Level,
    docs: &RoaringBitmap,
    scores: &[f32],
    window: Window,
    to_beat: Option<i64>,
) -> Result<Vec<(DocId, u32, i64)>> {
    let segment = &part.segment;
    let direction = window.direction;
    let skills = (level == Level::Skills).then(|| segment.skills()).transpose()?;
    let by_key = segment.sorted(Sort::Id)?;
    let wanted = window.end();
    // A row is placed by its rank, then by its document's step in the order by key, and then by its skill.
    let mut first_allowed = (i64::MIN, 0, 0);
    let mut resumed = 0..0;
    if let Some(Position { value: Some(SortValue::Number(value)), key }) = window.after {
        let by_key_alone = Position { value: None, key: key.clone() };
        let step = by_key.first_step_after(segment, Sort::Id, direction, &by_key_alone)?;
        first_allowed = (rank(*value, direction), step, 0);
        // The last agent may have further skills of the same score. Its deleted versions have the same key.
        if let Some(last) = step.checked_sub(1).filter(|_| skills.is_some())
            && segment.key(by_key.doc_at(last, direction))? == *key
        {
            let of_same_key = (0..=last)
                .rev()
                .take_while(|step| segment.key(by_key.doc_at(*step, direction)).is_ok_and(|own| own == *key));
            resumed = of_same_key.last().unwrap_or(last)..step;
            first_allowed.1 = resumed.start;
        }
    }

    let mut best: BinaryHeap<(i64, u32, u32)> = BinaryHeap::new();
    let mut worst_rank = to_beat.unwrap_or(i64::MAX);
    // In ascending order the best come last, so none can be passed over.
    let bar = |worst_rank: i64| match direction {
        Direction::Descending => f32::from_bits(worst_rank.min(0).unsigned_abs() as u32).next_down(),
        Direction::Ascending => f32::MIN,
    };
    each_above(scores, docs, bar(worst_rank), |row| {
        let rank = rank(to_sort_value(scores[row as usize]), direction);
        if !(first_allowed.0..=worst_rank).contains(&rank) {
            return bar(worst_rank);
        }
        let (doc, skill) = skills.as_ref().map_or((row, 0), |skills| skills.locate(row));
        let place = (rank, by_key.step_of(doc, direction), skill);
        let was_listed = rank == first_allowed.0 && resumed.contains(&place.1) && skill <= window.after_skill;
        if place < first_allowed || was_listed {
            return bar(worst_rank);
        }
        if best.len() < wanted {
            best.push(place);
        } else if let Some(mut worst) = best.peek_mut().filter(|worst| place < **worst) {
            *worst = place;
        }
        if let Some((rank, ..)) = best.peek().filter(|_| best.len() == wanted) {
            worst_rank = *rank;
        }
        bar(worst_rank)
    });
    Ok(best
        .into_iter()
        .map(|(ranked, step, skill)| (by_key.doc_at(step, direction), skill, rank(ranked, direction)))
        .collect())
}
