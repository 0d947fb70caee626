//! What `ALL_WORDS` asks of an agent and `skills_match` of a skill, and the same tests in memory.

use std::collections::HashSet;
use std::sync::Arc;

use super::words::{all_words, word_set};
use super::{Agent, QueryTerm, QueryWord, Skill, TextPart, is_filler, query_words};

/// A text needs the whole word, one of its alternatives, or all its pieces.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NeededWord {
    pub whole: QueryTerm,
    pub pieces: Vec<QueryTerm>,
    pub alternatives: Vec<QueryTerm>,
}

impl NeededWord {
    fn exact(word: &QueryWord) -> Self {
        let terms = |words: &[String]| words.iter().map(|word| QueryTerm::plain(word)).collect();
        Self {
            whole: QueryTerm::plain(&word.whole),
            pieces: terms(&word.parts),
            alternatives: terms(&word.alternatives),
        }
    }

    /// The last word may still be being typed, so it counts as a prefix.
    pub fn typed(word: &QueryWord, is_last: bool) -> Self {
        let mut needed = Self::exact(word);
        needed.whole.as_prefix = is_last;
        if !word.parts.iter().all(|part| is_filler(part)) {
            needed.pieces.retain(|piece| !is_filler(&piece.word));
        }
        if let Some(last_piece) =
            needed.pieces.last_mut().filter(|piece| !piece.word.ends_with(|last: char| last.is_ascii_digit()))
        {
            last_piece.as_prefix = is_last;
        }
        needed
    }

    /// The sets of terms of which a text needs any one.
    pub fn ways(&self) -> impl Iterator<Item = &[QueryTerm]> {
        let single = [&self.whole].into_iter().chain(&self.alternatives).map(std::slice::from_ref);
        single.chain([self.pieces.as_slice()]).filter(|terms| !terms.is_empty())
    }
}

/// It forgives no typos: a search does that only for a word that no agent has, which changes with every agent.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NeededWords(pub Arc<[NeededWord]>);

impl NeededWords {
    pub fn of(text: &str) -> Self {
        let words = query_words(text);
        Self(words.iter().enumerate().map(|(index, word)| NeededWord::typed(word, index + 1 == words.len())).collect())
    }

    /// Filler counts too, since skills have names such as `get` and `find`.
    pub fn of_phrase(phrase: &str) -> Self {
        Self(all_words(phrase).iter().map(NeededWord::exact).collect())
    }

    pub fn terms(&self) -> impl Iterator<Item = &QueryTerm> {
        self.0.iter().flat_map(NeededWord::ways).flatten()
    }

    pub fn are_in(&self, agent: &Agent) -> bool {
        self.are_among(&TextPart::all_words_of(agent))
    }

    /// Whether its id has them all, or its name.
    pub fn are_in_skill(&self, skill: &Skill) -> bool {
        [&skill.id].into_iter().chain(&skill.name).any(|label| self.are_among(&word_set([label.as_str()])))
    }

    fn are_among(&self, present: &HashSet<String>) -> bool {
        let is_met = |word: &NeededWord| word.ways().any(|terms| terms.iter().all(|term| term.is_among(present)));
        !self.0.is_empty() && self.0.iter().all(is_met)
    }
}
