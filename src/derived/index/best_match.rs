//! `BEST_MATCH`: scores each row by its words and, where there are vectors, by meaning. A row is an agent
//! or a skill, by the search's level.

use std::borrow::Cow;
use std::sync::Arc;

use roaring::MultiOps;
use tokio_util::sync::CancellationToken;

use super::Result;
use super::blending::Blender;
use super::caches::Docs;
use super::parts::Part;
use super::query_terms::{Clause, Impacts, QueryTerms};
use super::recording::Recording;
use super::word_impacts::HIGHEST_PRIOR;
use crate::agent::Level;
use crate::derived::vectors::Meaning;

/// By segment and row.
pub type Scores = Vec<Vec<f32>>;

/// A search's words, looked up in every segment.
pub struct BestMatch<'a> {
    pub parts: &'a [Part],
    pub level: Level,
    pub query: QueryTerms,
    impacts: Impacts,
    /// For each segment.
    row_counts: Vec<u32>,
    /// Set where there is more to add up than the words of one clause, or once all were asked for.
    kept: Option<Arc<Scores>>,
}

impl<'a> BestMatch<'a> {
    pub fn look_up(parts: &'a [Part], level: Level, text: &str, recording: &mut Recording) -> Result<Self> {
        let (query, impacts) = QueryTerms::look_up(parts, level, text, recording)?;
        let row_counts = parts.iter().map(|part| part.segment.rows(level)).collect::<Result<_>>()?;
        Ok(Self { parts, level, query, impacts, row_counts, kept: None })
    }

    /// Gives the candidates that match. Whether one does never depends on the others.
    pub fn rank(
        &mut self,
        candidates: &[Docs],
        meaning: Option<&Meaning>,
        recording: &mut Recording,
        token: &CancellationToken,
    ) -> Result<Vec<Docs>> {
        let known = || self.impacts.iter().zip(&self.query.terms).filter(|(_, term)| term.weight > 0.0);
        let with_a_word =
            |(part, rows): (usize, &Docs)| Arc::new(known().map(|(by_part, _)| &by_part[part].any).union() & &**rows);
        let mut matches: Vec<Docs> = candidates.iter().enumerate().map(with_a_word).collect();
        if meaning.is_some() || self.query.clauses.len() > 1 {
            let blender = Blender { ranking: self, candidates, matches: &mut matches, meaning, recording };
            self.kept = Some(Arc::new(blender.scores(token)?));
        }
        Ok(matches)
    }

    /// From 0 to 1, for each row of a segment. Only the scores of the matches mean anything.
    /// Scoring one segment at a time keeps the work within the processor's cache.
    pub fn scores(&self, part: usize) -> Cow<'_, [f32]> {
        if let Some(scores) = &self.kept {
            return Cow::Borrowed(&scores[part]);
        }
        let whole = &self.query.clauses[0];
        let highest: f32 =
            whole.iter().map(|(term, repeats)| self.query.terms[*term].weight * repeats * HIGHEST_PRIOR).sum();
        Cow::Owned(self.word_scores(whole, part, highest))
    }

    pub fn all_scores(&mut self) -> Arc<Scores> {
        let of_each = || Arc::new((0..self.parts.len()).map(|part| self.scores(part).into_owned()).collect());
        let scores = self.kept.clone().unwrap_or_else(of_each);
        self.kept.insert(scores).clone()
    }

    /// Term-at-a-time scoring, in units of `unit`.
    pub fn word_scores(&self, clause: &Clause, part: usize, unit: f32) -> Vec<f32> {
        let mut scores = vec![0.0; self.row_counts[part] as usize];
        for (term, repeats) in clause {
            let weight = self.query.terms[*term].weight;
            if weight > 0.0 {
                self.impacts[*term][part].add_to(&mut scores, weight * repeats / unit);
            }
        }
        scores
    }
}
