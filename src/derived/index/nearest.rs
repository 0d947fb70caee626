//! How near in meaning is each candidate, and which are the nearest?

use std::collections::BTreeSet;

use roaring::RoaringBitmap;

use super::Result;
use super::caches::Docs;
use super::parts::{Part, agent_count};
use crate::derived::vectors::{Meaning, agent_similarity};

/// Meaning alone makes a match of this many agents at most. Agents with the same texts count as one.
const NEAREST: usize = 200;
/// With fewer candidates than this share of the agents, only their own texts are compared.
const FEW_CANDIDATES: u64 = 4;

/// Below every similarity. A plain number keeps a million of them small.
pub const UNKNOWN: f32 = -1.0;

pub struct Nearness {
    /// By segment and document, from 0 up; [`UNKNOWN`] for a document that is no candidate or has no vector yet.
    pub similarities: Vec<Vec<f32>>,
    /// The similarity of the nearest of all, and at least the floor for a match.
    pub highest: f32,
    /// The similarity of the last of the nearest.
    threshold: f32,
}

impl Nearness {
    pub fn nearest(&self, part: usize) -> RoaringBitmap {
        let near = self.similarities[part].iter().enumerate().filter(|(_, similarity)| **similarity >= self.threshold);
        near.map(|(doc, _)| doc as u32).collect()
    }
}

pub fn measure(parts: &[Part], candidates: &[Docs], meaning: &Meaning) -> Result<Nearness> {
    let tables = parts.iter().map(|part| part.segment.text_table(&meaning.set)).collect::<Result<Vec<_>>>()?;
    let candidate_count: u64 = candidates.iter().map(|docs| docs.len()).sum();
    let cosines = if candidate_count * FEW_CANDIDATES < agent_count(parts) {
        let of_candidates = tables.iter().zip(candidates).flat_map(|(table, docs)| {
            docs.iter().flat_map(|doc| table.texts(doc).iter().copied().chain(table.name(doc)))
        });
        meaning.set.cosines_of(&meaning.query, of_candidates)
    } else {
        meaning.set.all_cosines(&meaning.query)
    };

    // The bits of a positive float order as the float does.
    let mut highest: BTreeSet<u32> = BTreeSet::new();
    let mut threshold = meaning.min_similarity.max(f32::MIN_POSITIVE);
    let mut similarities = Vec::with_capacity(parts.len());
    for (table, docs) in tables.iter().zip(candidates) {
        let mut of_part = vec![UNKNOWN; docs.max().map_or(0, |last| last as usize + 1)];
        docs.iter().for_each(|doc| {
            let texts = table.texts(doc).iter().map(|slot| cosines.of(*slot));
            let similarity = agent_similarity(texts, table.name(doc).and_then(|slot| cosines.of(slot)));
            let similarity = similarity.map_or(UNKNOWN, |known| known.max(0.0));
            of_part[doc as usize] = similarity;
            if similarity >= threshold && highest.insert(similarity.to_bits()) && highest.len() > NEAREST {
                highest.pop_first();
                threshold = highest.first().copied().map_or(threshold, f32::from_bits);
            }
        });
        similarities.push(of_part);
    }
    let highest = highest.last().copied().map_or(threshold, f32::from_bits);
    Ok(Nearness { similarities, highest, threshold })
}
