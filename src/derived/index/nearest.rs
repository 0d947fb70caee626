//! How near in meaning is each candidate, and which are the nearest?

use std::collections::BTreeSet;

use rayon::prelude::*;
use roaring::RoaringBitmap;

use super::Result;
use super::caches::Docs;
use super::parts::{Part, agent_count};
use super::text_table::TextTable;
use crate::derived::vectors::{Cosines, Meaning, agent_similarity};

/// Meaning alone makes a match of this many agents at most. Agents with the same texts count as one.
const NEAREST: usize = 200;
/// With fewer candidates than this share of the agents, only their own texts are compared.
const FEW_CANDIDATES: u64 = 4;
const DOCS_PER_JOB: usize = 1 << 14;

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
    /// By segment.
    pub fn nearest(&self) -> Vec<RoaringBitmap> {
        let of_part = |similarities: &Vec<f32>| {
            let near = similarities.iter().enumerate().filter(|(_, similarity)| **similarity >= self.threshold);
            near.map(|(doc, _)| doc as u32).collect()
        };
        self.similarities.iter().map(of_part).collect()
    }
}

pub fn measure(parts: &[Part], candidates: &[Docs], meaning: &Meaning) -> Result<Nearness> {
    let tables = parts.iter().map(|part| part.segment.text_table(&meaning.set)).collect::<Result<Vec<_>>>()?;
    let candidate_count: u64 = candidates.iter().map(|docs| docs.len()).sum();
    let cosines = if candidate_count * FEW_CANDIDATES < agent_count(parts) {
        let of_candidates = tables.iter().zip(candidates).flat_map(|(table, docs)| {
            docs.iter().flat_map(|doc| table.texts(doc..doc + 1).iter().copied().chain(table.name(doc)))
        });
        meaning.set.cosines_of(&meaning.query, of_candidates)
    } else {
        meaning.set.all_cosines(&meaning.query)
    };

    let of_part = |index: usize| similarities(parts[index].segment.len(), &tables[index], &candidates[index], &cosines);
    let similarities: Vec<Vec<f32>> = (0..parts.len()).into_par_iter().map(of_part).collect();

    // The bits of a positive float order as the float does.
    let mut highest: BTreeSet<u32> = BTreeSet::new();
    let mut threshold = meaning.min_similarity.max(f32::MIN_POSITIVE);
    similarities.iter().flatten().for_each(|similarity| {
        if *similarity >= threshold && highest.insert(similarity.to_bits()) && highest.len() > NEAREST {
            highest.pop_first();
            threshold = highest.first().copied().map_or(threshold, f32::from_bits);
        }
    });
    let highest = highest.last().copied().map_or(threshold, f32::from_bits);
    Ok(Nearness { similarities, highest, threshold })
}

fn similarities(doc_count: u32, table: &TextTable, candidates: &RoaringBitmap, cosines: &Cosines) -> Vec<f32> {
    let mut similarities = vec![UNKNOWN; doc_count as usize];
    similarities.par_chunks_mut(DOCS_PER_JOB).enumerate().for_each(|(job, of_job)| {
        let first = (job * DOCS_PER_JOB) as u32;
        let docs = first..first + of_job.len() as u32;
        // The cosines lie scattered in memory. Fetched in a loop of their own, many are on their way at once.
        let of_texts: Vec<Option<f32>> = table.texts(docs.clone()).iter().map(|slot| cosines.of(*slot)).collect();
        let place = |doc| table.start(doc) - table.start(first);
        candidates.range(docs).for_each(|doc| {
            let texts = of_texts[place(doc)..place(doc + 1)].iter().copied();
            if let Some(similarity) = agent_similarity(texts, table.name(doc).and_then(|slot| cosines.of(slot))) {
                of_job[(doc - first) as usize] = similarity.max(0.0);
            }
        });
    });
    similarities
}
