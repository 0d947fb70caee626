//! The words of a `BEST_MATCH` search, each with its weight, and which clause has which.

use std::collections::HashMap;
use std::sync::Arc;

use super::Result;
use super::parts::Part;
use super::recording::Recording;
use super::word_impacts::WordImpacts;
use crate::agent::{Level, QueryTerm, WordForms, clauses, is_filler, may_be_typo, query_words};
use crate::limits::RANKED_WORDS;

/// Above 1, a rare word outweighs several common ones. Requests are wordy, and name their need in few.
const RARITY_POWER: f32 = 1.25;
/// A word that a request repeats counts for a little more.
const REPEAT_POWER: f32 = 0.35;
/// For a word that is only a guess at what was meant.
const GUESS_WEIGHT: f32 = 0.5;
const SHORTEST_PREFIX_BYTES: usize = 3;
/// A lone letter is rare but says little, so it counts for this share of the commonest other word.
const LONE_LETTER_SHARE: f32 = 0.2;

#[derive(Clone)]
pub struct WeightedTerm {
    pub term: QueryTerm,
    /// 0 for a word that nobody has.
    pub weight: f32,
}

/// The places of a clause's terms, each with what its repeats make it count for.
pub type Clause = Vec<(usize, f32)>;

#[derive(Clone, Default)]
pub struct QueryTerms {
    pub terms: Vec<WeightedTerm>,
    /// The whole text, and then its clauses if it has several.
    pub clauses: Vec<Clause>,
    /// The weight of a word that only one row has.
    pub unique_weight: f32,
}

/// By term, and then by segment.
pub type Impacts = Vec<Vec<Arc<WordImpacts>>>;

impl QueryTerms {
    /// For a search that has no weights.
    pub fn unweighted(terms: Vec<QueryTerm>) -> Self {
        Self { terms: terms.into_iter().map(|term| WeightedTerm { term, weight: 1.0 }).collect(), ..Self::default() }
    }

    pub fn look_up(parts: &[Part], level: Level, text: &str, recording: &mut Recording) -> Result<(Self, Impacts)> {
        let mut query = Self::default();
        let mut places: HashMap<String, usize> = HashMap::new();
        for clause_text in [text].into_iter().chain(clauses(text)) {
            let mut clause = Clause::new();
            for term in terms_of(clause_text) {
                let stem = WordForms::of(&term).stem;
                if query.clauses.is_empty() && places.len() < RANKED_WORDS && !places.contains_key(&stem) {
                    places.insert(stem.clone(), query.terms.len());
                    query.terms.push(WeightedTerm { term, weight: 0.0 });
                }
                let Some(place) = places.get(&stem) else { continue };
                match clause.iter_mut().find(|(known, _)| known == place) {
                    Some((_, repeats)) => *repeats += 1.0,
                    None => clause.push((*place, 1.0)),
                }
            }
            query
                .clauses
                .push(clause.into_iter().map(|(place, repeats)| (place, repeats.powf(REPEAT_POWER))).collect());
        }
        let rows = live_rows(parts, level)?;
        query.unique_weight = recording.keep(rarity(1.0, rows.max(1.0)));
        let impacts =
            query.terms.iter_mut().map(|term| term.weigh(parts, level, rows, recording)).collect::<Result<_>>()?;
        query.discount_lone_letters();
        Ok((query, impacts))
    }

    fn discount_lone_letters(&mut self) {
        let is_lone = |weighted: &WeightedTerm| weighted.term.word.len() == 1;
        let others = self.terms.iter().filter(|term| !is_lone(term) && term.weight > 0.0);
        let Some(lightest) = others.map(|term| term.weight).reduce(f32::min) else { return };
        for letter in self.terms.iter_mut().filter(|term| is_lone(term)) {
            letter.weight = letter.weight.min(LONE_LETTER_SHARE * lightest);
        }
    }
}

/// Each term says which guesses it allows if nobody has it: it may be mistyped or, at the end, unfinished.
fn terms_of(text: &str) -> Vec<QueryTerm> {
    let words = query_words(text);
    let mut terms = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let is_plain = word.parts.is_empty();
        let as_prefix = is_plain && index + 1 == words.len() && word.whole.len() >= SHORTEST_PREFIX_BYTES;
        terms.push(QueryTerm {
            word: word.whole.clone(),
            as_prefix,
            forgives_typo: is_plain && may_be_typo(&word.whole),
        });
        let pieces = word.parts.iter().filter(|part| !is_filler(part));
        terms.extend(pieces.map(|piece| QueryTerm { forgives_typo: may_be_typo(piece), ..QueryTerm::plain(piece) }));
    }
    terms
}

pub fn live_rows(parts: &[Part], level: Level) -> Result<f32> {
    let mut rows = 0;
    for part in parts {
        rows += u64::from(part.segment.rows(level)?) - part.deleted_rows(level)?.len();
    }
    Ok(rows as f32)
}

/// Inverse document frequency.
fn rarity(having: f32, rows: f32) -> f32 {
    if having > 0.0 { (1.0 + (rows - having + 0.5) / (having + 0.5)).ln().powf(RARITY_POWER) } else { 0.0 }
}

impl WeightedTerm {
    /// A negative weight in the recording stands for a guess.
    fn weigh(
        &mut self,
        parts: &[Part],
        level: Level,
        rows: f32,
        recording: &mut Recording,
    ) -> Result<Vec<Arc<WordImpacts>>> {
        let plain = QueryTerm::plain(&self.term.word);
        let (mut by_part, mut having) = find(parts, level, &plain)?;
        let is_guess = recording.earlier_number().map_or(having == 0.0, f32::is_sign_negative);
        if is_guess {
            (by_part, having) = find(parts, level, &self.term)?;
        } else {
            self.term = plain;
        }
        let rarity = rarity(having, rows);
        self.weight = recording.keep(if is_guess { -GUESS_WEIGHT * rarity } else { rarity }).abs();
        Ok(by_part)
    }
}

/// Also counts who has the term. Deleted rows do not count, so that replicas agree however they were merged.
fn find(parts: &[Part], level: Level, term: &QueryTerm) -> Result<(Vec<Arc<WordImpacts>>, f32)> {
    let mut by_part = Vec::with_capacity(parts.len());
    let mut having = 0;
    for part in parts {
        let impacts = part.segment.word_impacts(level, term)?;
        having += impacts.any.difference_len(part.deleted_rows(level)?);
        by_part.push(impacts);
    }
    Ok((by_part, having as f32))
}
