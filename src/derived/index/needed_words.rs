//! What `ALL_WORDS` asks of an agent, and the same test for one agent in memory.

use std::collections::HashSet;

use strum::VariantArray;

use super::word_forms::{QueryTerm, WordForms};
use crate::agent::{Agent, QueryWord, TextPart, is_filler, query_words, visit_indexed_words};

/// An agent needs the whole word or, for one in camelCase, all its pieces.
pub struct NeededWord {
    pub whole: QueryTerm,
    pub pieces: Vec<QueryTerm>,
}

impl NeededWord {
    /// The last word may still be being typed, so it counts as a prefix.
    pub fn new(word: &QueryWord, is_last: bool) -> Self {
        let is_all_filler = word.parts.iter().all(|part| is_filler(part));
        let pieces = word.parts.iter().filter(|part| is_all_filler || !is_filler(part));
        Self {
            whole: QueryTerm { word: word.whole.clone(), as_prefix: is_last, forgives_typo: false },
            pieces: pieces
                .map(|part| QueryTerm { word: part.clone(), as_prefix: false, forgives_typo: false })
                .collect(),
        }
    }
}

/// It forgives no typos: a search does that only for a word that no agent has, which changes with every agent.
pub struct NeededWords(Vec<NeededWord>);

impl NeededWords {
    pub fn of(text: &str) -> Self {
        let words = query_words(text);
        Self(words.iter().enumerate().map(|(index, word)| NeededWord::new(word, index + 1 == words.len())).collect())
    }

    pub fn are_in(&self, agent: &Agent) -> bool {
        let mut present: HashSet<String> = HashSet::new();
        for part in TextPart::VARIANTS {
            part.visit(agent, |text| {
                visit_indexed_words(text, |word| {
                    present.insert(word.to_owned());
                });
            });
        }
        let has = |sought: &QueryTerm| {
            let forms = WordForms::of(sought);
            present.iter().any(|word| forms.includes(word))
        };
        let is_met = |word: &NeededWord| has(&word.whole) || (!word.pieces.is_empty() && word.pieces.iter().all(has));
        !self.0.is_empty() && self.0.iter().all(is_met)
    }
}
