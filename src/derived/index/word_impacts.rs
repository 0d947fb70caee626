//! For `BEST_MATCH`: how much a word says about each document of a segment, by BM25F.
//!
//! Lengths are compared with fixed ones and not with the catalogue's averages. An impact then never
//! changes, so it can be kept, and replicas agree on it.

use roaring::RoaringBitmap;
use strum::VariantArray;
use tantivy::DocId;

use super::Result;
use super::layout::LAYOUT;
use super::stored::StoredSegment;
use super::word_forms::{QueryTerm, WordForms};
use crate::agent::TextPart;

/// BM25's `k1`: how soon repeating a word stops helping.
const SATURATION: f32 = 2.0;
/// BM25's `b`. It also keeps a long list of unrelated skills from winning every search.
const LENGTH_PENALTY: f32 = 0.75;
/// An agent that says less than this about itself counts for less, down to a half.
const WORDS_OF_SUBSTANCE: u32 = 5;
/// Small, so that it decides only between matches that are nearly equal.
const CALLABLE_BONUS: f32 = 1.02;
pub const HIGHEST_PRIOR: f32 = CALLABLE_BONUS;
/// An impact of 1 is stored as this.
const FULL_IMPACT: f32 = 60_000.0;
/// A word is common when one document in this many has it.
const COMMON_WORD_SHARE: usize = 6;

struct PartScale {
    weight: f32,
    usual_words: f32,
}

fn scale(part: TextPart) -> PartScale {
    match part {
        TextPart::Name => PartScale { weight: 2.0, usual_words: 3.0 },
        TextPart::Skills => PartScale { weight: 1.0, usual_words: 10.0 },
        TextPart::Description => PartScale { weight: 1.0, usual_words: 40.0 },
        TextPart::Provider => PartScale { weight: 1.0, usual_words: 3.0 },
    }
}

/// What each document's score is multiplied by, whatever the search.
pub fn priors(segment: &StoredSegment, callable: &RoaringBitmap) -> Result<Vec<f32>> {
    let skills = segment.reader.get_fieldnorms_reader(LAYOUT.words(TextPart::Skills))?;
    let description = segment.reader.get_fieldnorms_reader(LAYOUT.words(TextPart::Description))?;
    let prior = |doc| {
        let words = skills.fieldnorm(doc).saturating_add(description.fieldnorm(doc)).min(WORDS_OF_SUBSTANCE);
        let substance = 0.5 + 0.5 * words as f32 / WORDS_OF_SUBSTANCE as f32;
        if callable.contains(doc) { substance * CALLABLE_BONUS } else { substance }
    };
    Ok((0..segment.len()).map(prior).collect())
}

pub struct WordImpacts {
    pub any: RoaringBitmap,
    impacts: Impacts,
}

/// Each has its document's prior in it.
enum Impacts {
    Listed {
        docs: Box<[DocId]>,
        impacts: Box<[u16]>,
    },
    /// For a common word, one for every document is about as small, and far faster to add up.
    ByDocument(Box<[u16]>),
}

impl Impacts {
    fn new(docs: Vec<DocId>, impacts: Vec<u16>, doc_count: usize) -> Self {
        if docs.len() * COMMON_WORD_SHARE < doc_count {
            return Self::Listed { docs: docs.into(), impacts: impacts.into() };
        }
        let mut by_document = vec![0; doc_count];
        for (doc, impact) in docs.into_iter().zip(impacts) {
            by_document[doc as usize] = impact;
        }
        Self::ByDocument(by_document.into())
    }
}

impl WordImpacts {
    pub fn find(segment: &StoredSegment, sought: &QueryTerm, priors: &[f32]) -> Result<Self> {
        let forms = WordForms::of(sought);
        let mut occurrences: Vec<(DocId, f32)> = Vec::new();
        for part in TextPart::VARIANTS {
            let PartScale { weight, usual_words } = scale(*part);
            let lengths = segment.reader.get_fieldnorms_reader(LAYOUT.words(*part))?;
            forms.visit(segment, *part, |_, postings| {
                postings.for_each_with_frequency(|doc, frequency| {
                    let relative_length = lengths.fieldnorm(doc) as f32 / usual_words;
                    let discount = 1.0 - LENGTH_PENALTY + LENGTH_PENALTY * relative_length;
                    occurrences.push((doc, weight * frequency as f32 / discount));
                })
            })?;
        }
        // Each form's documents are in order already, so this only merges them.
        occurrences.sort_by_key(|(doc, _)| *doc);
        let mut docs = Vec::new();
        let mut impacts = Vec::new();
        for in_one in occurrences.chunk_by(|left, right| left.0 == right.0) {
            let doc = in_one[0].0;
            let frequency: f32 = in_one.iter().map(|(_, frequency)| frequency).sum();
            docs.push(doc);
            impacts.push((FULL_IMPACT * priors[doc as usize] * frequency / (SATURATION + frequency)).ceil() as u16);
        }
        Ok(Self { any: docs.iter().collect(), impacts: Impacts::new(docs, impacts, segment.len() as usize) })
    }

    pub fn add_to(&self, scores: &mut [f32], weight: f32) {
        let weight = weight / FULL_IMPACT;
        match &self.impacts {
            Impacts::Listed { docs, impacts } => {
                for (doc, impact) in docs.iter().zip(impacts) {
                    scores[*doc as usize] += weight * f32::from(*impact);
                }
            }
            Impacts::ByDocument(impacts) => {
                for (score, impact) in scores.iter_mut().zip(impacts) {
                    *score += weight * f32::from(*impact);
                }
            }
        }
    }

    pub fn size(&self) -> usize {
        let impact_bytes = match &self.impacts {
            Impacts::Listed { docs, impacts } => size_of_val(&**docs) + size_of_val(&**impacts),
            Impacts::ByDocument(impacts) => size_of_val(&**impacts),
        };
        self.any.serialized_size() + impact_bytes
    }
}
