//! Which indexed words does a word of a search stand for?

use rust_stemmers::{Algorithm, Stemmer};
use tantivy::Term;
use tantivy::query::FuzzyTermQuery;

use super::Result;
use super::layout::LAYOUT;
use super::postings::Postings;
use super::stored::StoredSegment;
use crate::agent::TextPart;

const MIN_TYPO_CHARS: usize = 5;

/// A word, and how far to look beyond its English forms.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct QueryTerm {
    pub word: String,
    pub as_prefix: bool,
    pub forgives_typo: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Closeness {
    Exact,
    /// Another form, or a completion.
    Variant,
    Typo,
}

pub fn may_be_typo(word: &str) -> bool {
    word.chars().count() >= MIN_TYPO_CHARS && word.chars().all(char::is_alphabetic)
}

/// Words are indexed as written. Stems are compared here, which keeps prefixes and typos exact.
pub struct WordForms<'a> {
    sought: &'a QueryTerm,
    stemmer: Stemmer,
    pub stem: String,
}

impl<'a> WordForms<'a> {
    pub fn of(sought: &'a QueryTerm) -> Self {
        let stemmer = Stemmer::create(Algorithm::English);
        Self { sought, stem: stemmer.stem(&sought.word).into_owned(), stemmer }
    }

    /// What all variants start with. Stemming may change a stem's last letter, as in `query`, `queri`.
    fn shared_start(&self) -> &[u8] {
        let word = &self.sought.word;
        let common = word.bytes().zip(self.stem.bytes()).take_while(|(left, right)| left == right).count();
        let may_differ = self.stem.len() > 2 && self.stem.ends_with(['i', 'e', 'l']);
        &word.as_bytes()[..common.min(self.stem.len() - usize::from(may_differ)).max(1)]
    }

    fn is_variant(&self, other: &str) -> bool {
        other.as_bytes().starts_with(self.shared_start())
            && ((self.sought.as_prefix && other.starts_with(&self.sought.word))
                || self.stemmer.stem(other) == self.stem)
    }

    pub fn includes(&self, other: &str) -> bool {
        self.is_variant(other) || (self.sought.forgives_typo && self.is_one_typo_from(other))
    }

    fn is_one_typo_from(&self, other: &str) -> bool {
        let word = &self.sought.word;
        word.len().abs_diff(other.len()) <= char::MAX.len_utf8() && strsim::osa_distance(word, other) <= 1
    }

    /// Visits each indexed word of one part that counts as this one.
    pub fn visit(
        &self,
        segment: &StoredSegment,
        part: TextPart,
        mut visit: impl FnMut(Closeness, Postings) -> Result<()>,
    ) -> Result<()> {
        let field = LAYOUT.words(part);
        segment.each_term(field, self.shared_start(), |term, postings| match str::from_utf8(term) {
            Ok(term) if term == self.sought.word => visit(Closeness::Exact, postings),
            Ok(term) if self.is_variant(term) => visit(Closeness::Variant, postings),
            _ => Ok(()),
        })?;
        if self.sought.forgives_typo {
            let near = FuzzyTermQuery::new(Term::from_field_text(field, &self.sought.word), 1, true).automaton()?;
            let index = segment.reader.inverted_index(field)?;
            let mut terms = index.terms().search(&near).into_stream()?;
            while terms.advance() {
                if !str::from_utf8(terms.key()).is_ok_and(|term| self.is_variant(term)) {
                    visit(Closeness::Typo, Postings::Indexed { index: &index, term: terms.value() })?;
                }
            }
        }
        Ok(())
    }
}
