//! Exhaustive vector search: how near in meaning is each candidate?

use rayon::prelude::*;
use roaring::RoaringBitmap;

use super::Result;
use super::best_match::Scores;
use super::caches::Docs;
use super::parts::Part;
use super::postings::DocCollector;
use super::text_table::TextTable;
use crate::agent::Level;
use crate::derived::vectors::{Cosines, QueryVector, VectorSet, similarity};

/// With fewer candidates than this share of the rows, only their own texts are compared.
const FEW_CANDIDATES: u64 = 4;
const ROWS_PER_JOB: usize = 1 << 14;

/// Below every similarity. A plain number keeps a million of them small.
pub const UNKNOWN: f32 = -1.0;

/// From 0 up; [`UNKNOWN`] for a row that is no candidate or has no vector yet.
pub fn similarities(
    parts: &[Part],
    level: Level,
    candidates: &[Docs],
    set: &VectorSet,
    query: &QueryVector,
) -> Result<Scores> {
    let tables = parts.iter().map(|part| part.segment.text_table(level, set)).collect::<Result<Vec<_>>>()?;
    let candidate_count: u64 = candidates.iter().map(|rows| rows.len()).sum();
    let row_count: u64 = tables.iter().map(|table| table.len() as u64).sum();
    let cosines = if candidate_count * FEW_CANDIDATES < row_count {
        let of_candidates = tables.iter().zip(candidates).flat_map(|(table, rows)| {
            rows.iter().flat_map(|row| table.texts(row..row + 1).iter().copied().chain(table.name(row)))
        });
        set.cosines_of(query, of_candidates)
    } else {
        set.all_cosines(query)
    };
    // A few letters of nonsense lie near everything, so an agent that says little counts for less.
    let priors = parts.iter().map(|part| part.segment.priors(level)).collect::<Result<Vec<_>>>()?;
    let of_part = |part: usize| in_segment(&tables[part], &candidates[part], &cosines, &priors[part]);
    Ok((0..parts.len()).into_par_iter().map(of_part).collect())
}

pub fn at_least(similarities: &[f32], floor: f32) -> RoaringBitmap {
    let mut rows = DocCollector::new();
    for (row, similarity) in (0..).zip(similarities) {
        if *similarity >= floor.max(f32::MIN_POSITIVE) {
            rows.insert(row);
        }
    }
    rows.finish()
}

fn in_segment(table: &TextTable, candidates: &RoaringBitmap, cosines: &Cosines, priors: &[f32]) -> Vec<f32> {
    let mut similarities = vec![UNKNOWN; table.len()];
    similarities.par_chunks_mut(ROWS_PER_JOB).enumerate().for_each(|(job, of_job)| {
        let first = (job * ROWS_PER_JOB) as u32;
        let rows = first..first + of_job.len() as u32;
        // The cosines lie scattered in memory. Fetched in a loop of their own, many are on their way at once.
        let of_texts: Vec<Option<f32>> = table.texts(rows.clone()).iter().map(|slot| cosines.of(*slot)).collect();
        let place = |row| table.start(row) - table.start(first);
        candidates.range(rows).for_each(|row| {
            let texts = of_texts[place(row)..place(row + 1)].iter().copied();
            if let Some(similarity) = similarity(texts, table.name(row).and_then(|slot| cosines.of(slot))) {
                of_job[(row - first) as usize] = similarity.max(0.0) * priors[row as usize];
            }
        });
    });
    similarities
}
