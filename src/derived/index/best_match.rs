//! `BEST_MATCH`: scores each agent by its words and, where there are vectors, by meaning.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use rayon::prelude::*;
use roaring::MultiOps;

use super::Result;
use super::caches::Docs;
use super::nearest::{self, Nearness};
use super::parts::{Part, agent_count};
use super::word_forms::{QueryTerm, WordForms, may_be_typo};
use super::word_impacts::{HIGHEST_PRIOR, WordImpacts};
use crate::agent::{is_filler, query_words};
use crate::derived::vectors::{HIGHEST_SIMILARITY, Meaning};
use crate::limits::SEARCH_WORDS;

/// Above 1, a rare word outweighs several common ones. Requests are wordy, and name their need in few.
const RARITY_POWER: f32 = 1.5;
/// For a word that is only a guess at what was meant.
const GUESS_WEIGHT: f32 = 0.5;
/// What the best match by words adds to its similarity.
const WORDS_BESIDE_MEANING: f32 = 0.2;

struct Word {
    by_part: Vec<Arc<WordImpacts>>,
    weight: f32,
}

/// A search's words, looked up in every segment.
pub struct BestMatch<'a> {
    parts: &'a [Part],
    words: Vec<Word>,
    /// The scores by segment and document, once meaning has been weighed in.
    with_meaning: Option<Vec<Vec<f32>>>,
    /// What was looked for in the end.
    pub sought: Vec<QueryTerm>,
}

impl<'a> BestMatch<'a> {
    pub fn look_up(parts: &'a [Part], text: &str) -> Result<Self> {
        let listed = query_words(text);
        let mut found = Self { parts, words: Vec::new(), with_meaning: None, sought: Vec::new() };
        let mut stems = HashSet::new();
        for (index, word) in listed.iter().enumerate() {
            let pieces = word.parts.iter().filter(|part| !is_filler(part));
            for text in [&word.whole].into_iter().chain(pieces) {
                let sought = QueryTerm { word: text.clone(), as_prefix: false, forgives_typo: false };
                if stems.len() < SEARCH_WORDS && stems.insert(WordForms::of(&sought).stem) {
                    found.add(sought, index + 1 == listed.len())?;
                }
            }
        }
        Ok(found)
    }

    /// A word that no agent has may be mistyped or, at the end of the text, unfinished.
    fn add(&mut self, mut sought: QueryTerm, is_last: bool) -> Result<()> {
        let mut by_part = self.find(&sought)?;
        let is_unknown = self.count_having(&by_part) == 0.0;
        if is_unknown {
            sought = QueryTerm { as_prefix: is_last, forgives_typo: may_be_typo(&sought.word), ..sought };
            by_part = self.find(&sought)?;
        }
        let agents = agent_count(self.parts) as f32;
        let having = self.count_having(&by_part);
        if having > 0.0 {
            let rarity = (1.0 + (agents - having + 0.5) / (having + 0.5)).ln().powf(RARITY_POWER);
            self.words.push(Word { by_part, weight: if is_unknown { GUESS_WEIGHT * rarity } else { rarity } });
            self.sought.push(sought);
        }
        Ok(())
    }

    fn find(&self, sought: &QueryTerm) -> Result<Vec<Arc<WordImpacts>>> {
        self.parts.iter().map(|part| part.segment.word_impacts(sought)).collect()
    }

    fn count_having(&self, by_part: &[Arc<WordImpacts>]) -> f32 {
        self.parts.iter().zip(by_part).map(|(part, impacts)| part.count_alive(&impacts.any)).sum::<u64>() as f32
    }

    /// Gives the candidates that match. The nearest in meaning are chosen among the candidates.
    pub fn rank(&mut self, candidates: &[Docs], meaning: Option<&Meaning>) -> Result<Vec<Docs>> {
        let with_a_word = |(index, docs): (usize, &Docs)| {
            Arc::new(self.words.iter().map(|word| &word.by_part[index].any).union() & &**docs)
        };
        let mut matches: Vec<Docs> = candidates.iter().enumerate().map(with_a_word).collect();
        let Some(meaning) = meaning else { return Ok(matches) };

        let nearness = nearest::measure(self.parts, candidates, meaning)?;
        let (nearest, scores) = rayon::join(|| nearness.nearest(), || self.blend(&matches, &nearness));
        for (docs, nearest) in matches.iter_mut().zip(nearest) {
            *Arc::make_mut(docs) |= nearest;
        }
        self.with_meaning = Some(scores?);
        Ok(matches)
    }

    /// From 0 to 1, for each document of a segment. Only the scores of the matches mean anything.
    /// Scoring one segment at a time keeps the work within the processor's cache.
    pub fn scores(&self, part: usize) -> Cow<'_, [f32]> {
        match &self.with_meaning {
            Some(scores) => Cow::Borrowed(&scores[part]),
            None => Cow::Owned(self.word_scores(part)),
        }
    }

    fn word_scores(&self, part: usize) -> Vec<f32> {
        let highest: f32 = self.words.iter().map(|word| word.weight * HIGHEST_PRIOR).sum();
        let mut scores = vec![0.0; self.parts[part].segment.len() as usize];
        for word in &self.words {
            word.by_part[part].add_to(&mut scores, word.weight / highest);
        }
        scores
    }

    fn blend(&self, with_a_word: &[Docs], nearness: &Nearness) -> Result<Vec<Vec<f32>>> {
        let mut scores: Vec<Vec<f32>> =
            (0..self.parts.len()).into_par_iter().map(|part| self.word_scores(part)).collect();
        let best_of_part = |(docs, scores): (&Docs, &Vec<f32>)| {
            docs.iter().map(|doc| scores[doc as usize]).fold(f32::MIN_POSITIVE, f32::max)
        };
        let best_by_words =
            with_a_word.par_iter().zip(&scores).map(best_of_part).reduce(|| f32::MIN_POSITIVE, f32::max);
        let highest = HIGHEST_SIMILARITY * HIGHEST_PRIOR + WORDS_BESIDE_MEANING;
        for ((part, scores), similarities) in self.parts.iter().zip(&mut scores).zip(&nearness.similarities) {
            let priors = part.segment.priors()?;
            for ((score, similarity), prior) in scores.iter_mut().zip(similarities).zip(priors.iter()) {
                let by_words = *score / best_by_words;
                // Until an agent has a vector, its words stand in for one, so that it is not buried under the others.
                let by_meaning =
                    if *similarity == nearest::UNKNOWN { by_words * nearness.highest } else { *similarity };
                *score = (by_meaning * prior + WORDS_BESIDE_MEANING * by_words) / highest;
            }
        }
        Ok(scores)
    }
}
