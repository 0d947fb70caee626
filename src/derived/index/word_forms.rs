//! Query-time expansion: which indexed words does a word of a search stand for?

use tantivy::Term;
use tantivy::query::FuzzyTermQuery;
use tantivy::schema::Field;

use super::Result;
use super::postings::Postings;
use super::stored::StoredSegment;
use crate::agent::WordForms;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Closeness {
    Exact,
    /// Another form, or a completion.
    Variant,
    Typo,
}

impl StoredSegment {
    /// Visits each word of one field that counts as this one.
    pub fn each_form(
        &self,
        field: Field,
        forms: &WordForms,
        mut visit: impl FnMut(Closeness, Postings) -> Result<()>,
    ) -> Result<()> {
        self.each_term(field, forms.shared_start(), |term, postings| match str::from_utf8(term) {
            Ok(term) if term == forms.term.word => visit(Closeness::Exact, postings),
            Ok(term) if forms.is_variant(term) => visit(Closeness::Variant, postings),
            _ => Ok(()),
        })?;
        if forms.term.forgives_typo {
            let near = FuzzyTermQuery::new(Term::from_field_text(field, &forms.term.word), 1, true).automaton()?;
            let index = self.reader.inverted_index(field)?;
            let mut terms = index.terms().search(&near).into_stream()?;
            while terms.advance() {
                if !str::from_utf8(terms.key()).is_ok_and(|term| forms.is_variant(term)) {
                    visit(Closeness::Typo, Postings::Indexed { index: &index, term: terms.value() })?;
                }
            }
        }
        Ok(())
    }
}
