//! For `BEST_MATCH`: how much a word says about each agent or skill of a segment, by BM25F.
//!
//! Lengths are compared with fixed ones and not with the catalogue's averages. An impact then never
//! changes, so it can be kept, and replicas agree on it.

use roaring::RoaringBitmap;
use strum::VariantArray;
use tantivy::DocId;

use super::Result;
use super::layout::LAYOUT;
use super::postings::DocCollector;
use super::skill_table::{POSITIONS_PER_SKILL, SkillTable};
use super::stored::StoredSegment;
use crate::agent::{QueryTerm, TextPart, WordForms};

/// BM25's `k1`: how soon repeating a word stops helping.
const SATURATION: f32 = 1.5;
/// BM25's `b`. It also keeps a long list of unrelated skills from winning every search.
const LENGTH_PENALTY: f32 = 0.6;
/// An agent that says less than this about itself counts for less, down to a half.
const WORDS_OF_SUBSTANCE: u32 = 5;
/// Small, so that it decides only between matches that are nearly equal.
const CALLABLE_BONUS: f32 = 1.02;
/// An agent that is known to be offline comes after those that match nearly as well.
const OFFLINE_PENALTY: f32 = 0.85;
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
        TextPart::Name => PartScale { weight: 2.5, usual_words: 3.0 },
        TextPart::Skills => PartScale { weight: 1.6, usual_words: 10.0 },
        TextPart::Description => PartScale { weight: 1.0, usual_words: 40.0 },
        TextPart::Provider => PartScale { weight: 1.0, usual_words: 3.0 },
        TextPart::Examples => PartScale { weight: 1.0, usual_words: 100.0 },
    }
}

const SKILL_LABELS: PartScale = PartScale { weight: 2.0, usual_words: 3.0 };
const SKILL_TEXTS: PartScale = PartScale { weight: 1.0, usual_words: 15.0 };
/// A tool named `search` is told from its like by the name of its server.
const OWNERS_NAME: PartScale = PartScale { weight: 1.5, usual_words: 3.0 };

impl PartScale {
    /// What one occurrence counts for, in a part with this many words.
    fn occurrence(&self, words: u32) -> f32 {
        self.weight / (1.0 - LENGTH_PENALTY + LENGTH_PENALTY * words as f32 / self.usual_words)
    }
}

/// What the score of each agent, or with `skills` of each skill, is multiplied by, whatever the search.
pub fn priors(
    segment: &StoredSegment,
    skills: Option<&SkillTable>,
    callable: &RoaringBitmap,
    offline: &RoaringBitmap,
) -> Result<Vec<f32>> {
    let standing = |doc| match (offline.contains(doc), callable.contains(doc)) {
        (true, _) => OFFLINE_PENALTY,
        (false, true) => CALLABLE_BONUS,
        (false, false) => 1.0,
    };
    if let Some(skills) = skills {
        return Ok(skills.owners.iter().copied().map(standing).collect());
    }
    let lengths_of = |part| segment.reader.get_fieldnorms_reader(LAYOUT.words(part));
    let lengths = [lengths_of(TextPart::Skills)?, lengths_of(TextPart::Description)?, lengths_of(TextPart::Examples)?];
    let prior = |doc| {
        let words =
            lengths.iter().map(|lengths| lengths.fieldnorm(doc)).fold(0, u32::saturating_add).min(WORDS_OF_SUBSTANCE);
        let substance = 0.5 + 0.5 * words as f32 / WORDS_OF_SUBSTANCE as f32;
        substance * standing(doc)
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
    pub fn of_agents(segment: &StoredSegment, term: &QueryTerm, priors: &[f32]) -> Result<Self> {
        let forms = WordForms::of(term);
        let mut occurrences = Vec::new();
        for part in TextPart::VARIANTS {
            let lengths = segment.reader.get_fieldnorms_reader(LAYOUT.words(*part))?;
            segment.each_form(LAYOUT.words(*part), &forms, |_, postings| {
                postings.for_each_with_frequency(|doc, frequency| {
                    occurrences.push((doc, frequency as f32 * scale(*part).occurrence(lengths.fieldnorm(doc))));
                })
            })?;
        }
        Ok(Self::saturated(occurrences, segment.len(), |doc| priors[doc as usize]))
    }

    pub fn of_skills(segment: &StoredSegment, term: &QueryTerm, skills: &SkillTable, priors: &[f32]) -> Result<Self> {
        let forms = WordForms::of(term);
        let mut occurrences = Vec::new();
        for field in [LAYOUT.skill_labels, LAYOUT.skill_texts] {
            segment.each_form(field, &forms, |_, postings| {
                skills.each_position(postings, |position| {
                    let skill = position / POSITIONS_PER_SKILL;
                    let lengths = skills.lengths[skill as usize];
                    let (scale, words) = if field == LAYOUT.skill_labels {
                        (SKILL_LABELS, lengths.labels)
                    } else {
                        (SKILL_TEXTS, lengths.texts)
                    };
                    occurrences.push((skill, scale.occurrence(words.into())));
                })
            })?;
        }
        let names = LAYOUT.words(TextPart::Name);
        let lengths = segment.reader.get_fieldnorms_reader(names)?;
        segment.each_form(names, &forms, |_, postings| {
            postings.for_each(|doc| {
                let occurrence = OWNERS_NAME.occurrence(lengths.fieldnorm(doc));
                occurrences.extend(skills.of_doc(doc).map(|skill| (skill, occurrence)));
            })
        })?;
        Ok(Self::saturated(occurrences, skills.len(), |skill| priors[skill as usize]))
    }

    fn saturated(mut occurrences: Vec<(DocId, f32)>, rows: u32, prior: impl Fn(DocId) -> f32) -> Self {
        // Each form's documents are in order already, so this only merges them.
        occurrences.sort_by_key(|(doc, _)| *doc);
        let mut docs = Vec::new();
        let mut impacts = Vec::new();
        for in_one in occurrences.chunk_by(|left, right| left.0 == right.0) {
            let doc = in_one[0].0;
            let frequency: f32 = in_one.iter().map(|(_, frequency)| frequency).sum();
            docs.push(doc);
            impacts.push((FULL_IMPACT * prior(doc) * frequency / (SATURATION + frequency)).ceil() as u16);
        }
        let mut any = DocCollector::new();
        docs.iter().for_each(|doc| any.insert(*doc));
        Self { any: any.finish(), impacts: Impacts::new(docs, impacts, rows as usize) }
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
