//! For `ALL_WORDS`: the documents of a segment that have a word, by where and how exactly.

use roaring::RoaringBitmap;
use strum::VariantArray;

use super::Result;
use super::layout::LAYOUT;
use super::postings::DocCollector;
use super::stored::StoredSegment;
use super::word_forms::Closeness;
use crate::agent::{QueryTerm, TextPart, WordForms};

/// The points of each tier, best first.
pub const TIER_POINTS: [i64; 7] = [12, 8, 7, 6, 5, 4, 1];
/// For a word that is found only in parts, or by an alternative.
const PARTS_TIER: usize = 5;

fn tier(closeness: Closeness, part: TextPart) -> usize {
    match (closeness, part) {
        (Closeness::Exact, TextPart::Name) => 0,
        (Closeness::Exact, TextPart::Skills) => 1,
        (Closeness::Variant, TextPart::Name) => 2,
        (Closeness::Exact, TextPart::Description | TextPart::Provider | TextPart::Examples) => 3,
        (Closeness::Variant, TextPart::Skills) => 4,
        (Closeness::Variant, TextPart::Description | TextPart::Provider | TextPart::Examples) => 5,
        (Closeness::Typo, _) => 6,
    }
}

/// Each document is in its best tier only.
#[derive(Clone)]
pub struct WordTiers {
    pub tiers: Vec<RoaringBitmap>,
    pub any: RoaringBitmap,
}

impl WordTiers {
    pub fn find(segment: &StoredSegment, term: &QueryTerm) -> Result<Self> {
        let mut found = TIER_POINTS.map(|_| DocCollector::new());
        let forms = WordForms::of(term);
        for part in TextPart::VARIANTS {
            segment.each_form(LAYOUT.words(*part), &forms, |closeness, postings| {
                found[tier(closeness, *part)].add(postings)
            })?;
        }
        let mut tiers: Vec<RoaringBitmap> = found.into_iter().map(DocCollector::finish).collect();
        let mut any = RoaringBitmap::new();
        for tier in &mut tiers {
            *tier -= &any;
            any |= &*tier;
        }
        Ok(Self { tiers, any })
    }

    /// Adds the documents that have every part of the word.
    pub fn add_parts(&mut self, with_every_part: RoaringBitmap) {
        let new = with_every_part - &self.any;
        self.tiers[PARTS_TIER] |= &new;
        self.any |= new;
    }

    pub fn size(&self) -> usize {
        self.tiers.iter().chain([&self.any]).map(RoaringBitmap::serialized_size).sum()
    }
}
