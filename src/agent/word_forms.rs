//! Which words count as the same one?

use std::borrow::Cow;
use std::collections::HashSet;

use rust_stemmers::{Algorithm, Stemmer};

const MIN_TYPO_CHARS: usize = 5;

/// A word, and how far to look beyond its English forms.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct QueryTerm {
    pub word: String,
    pub as_prefix: bool,
    pub forgives_typo: bool,
}

impl QueryTerm {
    pub fn plain(word: &str) -> Self {
        Self { word: word.to_owned(), as_prefix: false, forgives_typo: false }
    }

    pub fn is_among(&self, words: &HashSet<String>) -> bool {
        let forms = WordForms::of(self);
        words.iter().any(|word| forms.includes(word))
    }
}

pub fn may_be_typo(word: &str) -> bool {
    word.chars().count() >= MIN_TYPO_CHARS && word.chars().all(char::is_alphabetic)
}

/// The library makes `ad` of `added` and `adding`, which parts them from `add`.
fn stem_of<'a>(stemmer: &Stemmer, word: &'a str) -> Cow<'a, str> {
    match word.as_bytes() {
        [b'a' | b'e' | b'o', second, third, ending @ ..]
            if second == third && second.is_ascii() && matches!(ending, b"ed" | b"ing") =>
        {
            word[..3].into()
        }
        _ => stemmer.stem(word),
    }
}

/// Words are indexed as written. Stems are compared here, which keeps prefixes and typos exact.
pub struct WordForms<'a> {
    pub term: &'a QueryTerm,
    stemmer: Stemmer,
    pub stem: String,
}

impl<'a> WordForms<'a> {
    pub fn of(term: &'a QueryTerm) -> Self {
        let stemmer = Stemmer::create(Algorithm::English);
        Self { term, stem: stem_of(&stemmer, &term.word).into_owned(), stemmer }
    }

    /// What all variants start with. Stemming may change a stem's last letter, as in `query`, `queri`.
    pub fn shared_start(&self) -> &[u8] {
        let word = &self.term.word;
        let common = word.bytes().zip(self.stem.bytes()).take_while(|(left, right)| left == right).count();
        let may_differ = self.stem.len() > 2 && self.stem.ends_with(['i', 'e', 'l']);
        &word.as_bytes()[..common.min(self.stem.len() - usize::from(may_differ)).max(1)]
    }

    pub fn is_variant(&self, other: &str) -> bool {
        other.as_bytes().starts_with(self.shared_start())
            && ((self.term.as_prefix && other.starts_with(&self.term.word))
                || stem_of(&self.stemmer, other) == self.stem)
    }

    pub fn includes(&self, other: &str) -> bool {
        self.is_variant(other) || (self.term.forgives_typo && self.is_one_typo_from(other))
    }

    fn is_one_typo_from(&self, other: &str) -> bool {
        let word = &self.term.word;
        word.len().abs_diff(other.len()) <= char::MAX.len_utf8() && strsim::osa_distance(word, other) <= 1
    }
}
