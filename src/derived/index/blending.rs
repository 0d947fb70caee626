//! Score fusion: adds up words and meaning, over the whole text and its best clause.
//!
//! Each signal is first scaled for the query (min-max normalisation), so that its best is 1 and a middling
//! row 0. Neither can then drown the other. `docs/performance.md` says how the weights were chosen.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use rayon::prelude::*;
use tokio_util::sync::CancellationToken;

use super::best_match::{BestMatch, Scores};
use super::caches::Docs;
use super::nearest::{self, UNKNOWN};
use super::query_terms::live_rows;
use super::recording::Recording;
use super::top_scores::each_above;
use super::{Result, check_cancelled};
use crate::agent::{Filter, Level, Sort};
use crate::derived::vectors::Meaning;

/// What words count for beside meaning's 1, where their best match is as good as one unique word.
/// A poorer best match counts for less: the request is then phrased in other words than the catalogue.
const WORDS_WEIGHT: f32 = 0.5;
/// A request of several clauses has more words to go by.
const WORDS_WEIGHT_WITH_CLAUSES: f32 = 0.75;
/// Rows with many skills have more words to be found by, so words count for more among such rows.
const SKILLS_PER_ROW_POWER: f32 = 0.5;
const BEST_CLAUSE_SHARE: f32 = 0.55;
/// A clause whose best match is poor beside another clause's counts for a little less.
const CLAUSE_STRENGTH_POWER: f32 = 0.25;
/// The ranks that are scaled to 0.
const MIDDLING_BY_WORDS: usize = 50;
const MIDDLING_BY_MEANING: usize = 100;
/// Where many are as good as the best, the scale still spans this share of the best score.
const NARROWEST_SCALE: f32 = 0.2;
/// The best match of each clause, and a good best match by words, come before all that are from this rank on.
const LEADERS_BEFORE_RANK: usize = 5;

pub struct Blender<'a, 'r> {
    pub ranking: &'a BestMatch<'a>,
    pub candidates: &'a [Docs],
    /// Those with a word. The ones that are near in meaning join them.
    pub matches: &'a mut [Docs],
    pub meaning: Option<&'a Meaning>,
    pub recording: &'a mut Recording<'r>,
}

struct Scale {
    best: f32,
    zero: f32,
    factor: f32,
}

impl Scale {
    fn apply(&self, score: f32) -> f32 {
        (score - self.zero) * self.factor
    }
}

impl Blender<'_, '_> {
    /// From 0 to 1.
    pub fn scores(mut self, token: &CancellationToken) -> Result<Scores> {
        let by_words = self.by_words(0);
        let mut leaders = Vec::new();
        if self.meaning.is_some() {
            leaders.extend(self.leader(&by_words, self.ranking.query.unique_weight)?);
        }
        let (mut scores, _) = self.with_meaning(0, by_words)?;
        let clause_count = self.ranking.query.clauses.len() - 1;
        let mut of_best_clause: Scores = Vec::new();
        let mut strongest = 0.0_f32;
        for clause in 1..=clause_count {
            check_cancelled(token)?;
            let (own, best_by_words) = self.with_meaning(clause, self.by_words(clause))?;
            leaders.extend(self.leader(&own, 0.0)?);
            let strength = best_by_words.max(1.0).powf(CLAUSE_STRENGTH_POWER);
            strongest = strongest.max(strength);
            if of_best_clause.is_empty() {
                of_best_clause = own.iter().map(|scores| vec![f32::MIN; scores.len()]).collect();
            }
            combine(&mut of_best_clause, &own, |best, score| best.max(score * strength));
        }
        combine(&mut scores, &of_best_clause, |whole, clause| {
            (1.0 - BEST_CLAUSE_SHARE) * whole + BEST_CLAUSE_SHARE * clause / strongest
        });
        // This keeps the order. Only a row that was written since the first page can be above 1.
        scores
            .par_iter_mut()
            .for_each(|scores| scores.iter_mut().for_each(|score| *score = 1.0 / (2.0 - score.min(1.5))));
        self.lift_leaders(&mut scores, leaders, clause_count + 1)?;
        Ok(scores)
    }

    fn by_words(&self, clause: usize) -> Scores {
        let of_part = |part| self.ranking.word_scores(&self.ranking.query.clauses[clause], part, 1.0);
        (0..self.ranking.parts.len()).into_par_iter().map(of_part).collect()
    }

    /// The scaled scores for the whole text or one clause, and the best score by words before scaling.
    fn with_meaning(&mut self, clause: usize, mut scores: Scores) -> Result<(Scores, f32)> {
        let BestMatch { parts, level, query, .. } = self.ranking;
        let mut highest = highest_scores(&scores, self.matches, MIDDLING_BY_WORDS);
        if self.meaning.is_none() {
            highest.truncate(1);
        }
        let by_words = self.scale(&highest, MIDDLING_BY_WORDS);
        let Some((meaning, vector)) = self.meaning.and_then(|meaning| Some((meaning, meaning.vectors.get(clause)?)))
        else {
            scores.iter_mut().flatten().for_each(|score| *score = by_words.apply(*score));
            return Ok((scores, by_words.best));
        };

        let similarities = nearest::similarities(parts, *level, self.candidates, &meaning.set, vector)?;
        let near: Vec<_> =
            similarities.par_iter().map(|of_part| nearest::at_least(of_part, meaning.min_similarity)).collect();
        self.matches.iter_mut().zip(near).for_each(|(rows, near)| *Arc::make_mut(rows) |= near);
        let by_meaning =
            self.scale(&highest_scores(&similarities, self.candidates, MIDDLING_BY_MEANING), MIDDLING_BY_MEANING);
        let words_weight = self.words_weight()? * by_words.best / query.unique_weight;
        let share = 1.0 / (1.0 + words_weight);
        combine(&mut scores, &similarities, |words, similarity| {
            let words = by_words.apply(words);
            // Until a row has a vector, its words stand in for one, so that it is not buried under the others.
            if similarity == UNKNOWN { words } else { (1.0 - share) * words + share * by_meaning.apply(similarity) }
        });
        Ok((scores, by_words.best))
    }

    fn words_weight(&mut self) -> Result<f32> {
        let BestMatch { parts, level, query, .. } = self.ranking;
        let weight = if query.clauses.len() > 1 { WORDS_WEIGHT_WITH_CLAUSES } else { WORDS_WEIGHT };
        let skills_per_row = live_rows(parts, Level::Skills)? / live_rows(parts, *level)?.max(1.0);
        Ok(self.recording.keep(weight * (1.0 + skills_per_row).powf(SKILLS_PER_ROW_POWER)))
    }

    fn scale(&mut self, highest: &[f32], middling_rank: usize) -> Scale {
        let best = self.recording.keep(highest.first().copied().unwrap_or(0.0));
        let middling = self.recording.keep(highest.get(middling_rank - 1).copied().unwrap_or(0.0));
        let zero = middling.min(best * (1.0 - NARROWEST_SCALE));
        Scale { best, zero, factor: if best > zero { 1.0 / (best - zero) } else { 0.0 } }
    }

    /// The best match, as an agent's key and a skill's place. Among equals it is the one that a page lists first.
    fn leader(&self, scores: &Scores, least: f32) -> Result<Option<(String, u32)>> {
        let Some(best) = highest_scores(scores, self.matches, 1).pop().filter(|best| *best >= least) else {
            return Ok(None);
        };
        let mut leader = None;
        for ((part, rows), scores) in self.ranking.parts.iter().zip(self.matches.iter()).zip(scores) {
            let mut equals = Vec::new();
            each_above(scores, rows, best.next_down(), |row| {
                equals.push(row);
                best.next_down()
            });
            let by_key = part.segment.sorted(Sort::Id)?;
            let skills = (self.ranking.level == Level::Skills).then(|| part.segment.skills()).transpose()?;
            let located = equals.into_iter().map(|row| skills.as_ref().map_or((row, 0), |skills| skills.locate(row)));
            if let Some((doc, skill)) =
                located.min_by_key(|(doc, skill)| (by_key.step_of(*doc, Default::default()), *skill))
            {
                leader = leader.max(Some((part.segment.key(doc)?, skill)));
            }
        }
        Ok(leader.map(|(key, skill)| (key.to_string(), skill)))
    }

    /// Many matches for one need, or by meaning, would otherwise keep the others off the first page.
    fn lift_leaders(&mut self, scores: &mut Scores, found: Vec<(String, u32)>, most: usize) -> Result<()> {
        let leaders = self.recording.keep_leaders(found, most).to_vec();
        if leaders.is_empty() {
            return Ok(());
        }
        let to_pass = highest_scores(scores, self.matches, LEADERS_BEFORE_RANK).get(LEADERS_BEFORE_RANK - 1).copied();
        let to_pass = self.recording.keep(to_pass.unwrap_or(0.0));
        for (key, skill) in leaders {
            let Ok(key) = key.parse() else { continue };
            for (part, scores) in self.ranking.parts.iter().zip(scores.iter_mut()) {
                for doc in part.segment.matching(&Filter::key(&key), &CancellationToken::new())?.iter() {
                    let row = match self.ranking.level {
                        Level::Agents => Some(doc),
                        Level::Skills => part.segment.skills()?.of_doc(doc).nth(skill as usize),
                    };
                    if let Some(score) = row.map(|row| &mut scores[row as usize]).filter(|score| **score <= to_pass) {
                        // The leaders keep their order among themselves.
                        *score = to_pass + *score * 1e-4;
                    }
                }
            }
        }
        Ok(())
    }
}

fn combine(scores: &mut Scores, others: &Scores, combined: impl Fn(f32, f32) -> f32 + Sync) {
    scores.par_iter_mut().zip(others).for_each(|(scores, others)| {
        scores.iter_mut().zip(others).for_each(|(score, other)| *score = combined(*score, *other));
    });
}

/// The `count` highest positive scores of these rows, the best first.
fn highest_scores(scores: &Scores, rows: &[Docs], count: usize) -> Vec<f32> {
    // The bits of a positive float order as the float does.
    let mut heap: BinaryHeap<Reverse<u32>> = BinaryHeap::new();
    let mut to_beat = 0.0;
    for (scores, rows) in scores.iter().zip(rows) {
        each_above(scores, rows, to_beat, |row| {
            heap.push(Reverse(scores[row as usize].to_bits()));
            if heap.len() > count {
                heap.pop();
            }
            to_beat = heap.peek().filter(|_| heap.len() == count).map_or(0.0, |last| f32::from_bits(last.0));
            to_beat
        });
    }
    heap.into_sorted_vec().into_iter().map(|Reverse(bits)| f32::from_bits(bits)).collect()
}
