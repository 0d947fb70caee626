//! Which documents of a segment have a word?

use roaring::RoaringBitmap;
use rust_stemmers::{Algorithm, Stemmer};
use strum::VariantArray;
use tantivy::Term;
use tantivy::query::FuzzyTermQuery;

use super::Result;
use super::layout::LAYOUT;
use super::stored::{DocCollector, Postings, StoredSegment};
use crate::agent::TextPart;

/// Points for the word itself in each field, then for a variant of it in each, then for a typo.
pub const TIER_POINTS: [i64; 7] = [12, 8, 6, 7, 5, 4, 1];
const TYPO_TIER: usize = 6;
const MIN_TYPO_CHARS: usize = 5;

/// The documents that have a word, each in its best tier only.
pub struct WordTiers {
    pub tiers: Vec<RoaringBitmap>,
    pub any: RoaringBitmap,
}

impl WordTiers {
    pub fn size(&self) -> usize {
        self.tiers.iter().chain([&self.any]).map(RoaringBitmap::serialized_size).sum()
    }
}

/// Words are indexed as written. Stems are compared here, which keeps prefixes and typos exact.
pub struct Variants<'a> {
    word: &'a str,
    as_prefix: bool,
    stemmer: Stemmer,
    stem: String,
}

impl<'a> Variants<'a> {
    pub fn of(word: &'a str, as_prefix: bool) -> Self {
        let stemmer = Stemmer::create(Algorithm::English);
        Self { word, as_prefix, stem: stemmer.stem(word).into_owned(), stemmer }
    }

    /// What all variants start with. Stemming may change a stem's last letter, as in `query`, `queri`.
    pub fn shared_start(&self) -> &[u8] {
        let common = self.word.bytes().zip(self.stem.bytes()).take_while(|(left, right)| left == right).count();
        let may_differ = self.stem.len() > 2 && self.stem.ends_with(['i', 'e', 'l']);
        &self.word.as_bytes()[..common.min(self.stem.len() - usize::from(may_differ)).max(1)]
    }

    pub fn includes(&self, other: &str) -> bool {
        (self.as_prefix && other.starts_with(self.word)) || self.stemmer.stem(other) == self.stem
    }
}

impl WordTiers {
    pub fn find(segment: &StoredSegment, word: &str, as_prefix: bool) -> Result<Self> {
        let mut found = TIER_POINTS.map(|_| DocCollector::new());
        let variants = Variants::of(word, as_prefix);
        let forgives_typo = word.chars().count() >= MIN_TYPO_CHARS && word.chars().all(char::is_alphabetic);
        let fuzzy = forgives_typo
            .then(|| FuzzyTermQuery::new(Term::from_field_text(LAYOUT.words(TextPart::Name), word), 1, true));
        let near = fuzzy.map(|query| query.automaton()).transpose()?;
        for (tier, part) in TextPart::VARIANTS.iter().enumerate() {
            segment.each_term(LAYOUT.words(*part), variants.shared_start(), |term, postings| {
                match str::from_utf8(term) {
                    Ok(term) if term == word => found[tier].add(&postings),
                    Ok(term) if variants.includes(term) => found[tier + TextPart::VARIANTS.len()].add(&postings),
                    _ => Ok(()),
                }
            })?;
            if let Some(near) = &near {
                let index = segment.reader.inverted_index(LAYOUT.words(*part))?;
                let mut terms = index.terms().search(near).into_stream()?;
                while terms.advance() {
                    found[TYPO_TIER].add(&Postings { index: &index, term: terms.value() })?;
                }
            }
        }
        let mut tiers: Vec<RoaringBitmap> = found.into_iter().map(DocCollector::finish).collect();
        let mut best_first: Vec<usize> = (0..tiers.len()).collect();
        best_first.sort_by_key(|tier| -TIER_POINTS[*tier]);
        let mut any = RoaringBitmap::new();
        for tier in best_first {
            tiers[tier] -= &any;
            any |= &tiers[tier];
        }
        Ok(Self { tiers, any })
    }
}
