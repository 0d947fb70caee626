//! The documents of a term, and a set that gathers them.

use roaring::RoaringBitmap;
use tantivy::postings::{Postings as _, TermInfo};
use tantivy::schema::IndexRecordOption;
use tantivy::{DocId, DocSet, InvertedIndexReader, TERMINATED};

use super::Result;

/// The documents that have one term.
#[derive(Clone, Copy)]
pub enum Postings<'a> {
    /// Read only if asked for.
    Indexed { index: &'a InvertedIndexReader, term: &'a TermInfo },
    /// Of a rare term, which a document has once.
    Listed(&'a [DocId]),
}

impl Postings<'_> {
    pub fn count(self) -> u32 {
        match self {
            Self::Indexed { term, .. } => term.doc_freq,
            Self::Listed(docs) => docs.len() as u32,
        }
    }

    pub fn for_each(self, mut visit: impl FnMut(DocId)) -> Result<()> {
        match self {
            Self::Listed(docs) => docs.iter().copied().for_each(visit),
            Self::Indexed { index, term } => {
                let mut blocks = index.read_block_postings_from_terminfo(term, IndexRecordOption::Basic)?;
                while !blocks.docs().is_empty() {
                    blocks.docs().iter().copied().for_each(&mut visit);
                    blocks.advance();
                }
            }
        }
        Ok(())
    }

    /// Visits each occurrence, in a field that has positions.
    pub fn for_each_position(self, mut visit: impl FnMut(DocId, u32)) -> Result<()> {
        let Self::Indexed { index, term } = self else { return Ok(()) };
        let mut postings = index.read_postings_from_terminfo(term, IndexRecordOption::WithFreqsAndPositions)?;
        let mut positions = Vec::new();
        while postings.doc() != TERMINATED {
            postings.positions(&mut positions);
            positions.iter().for_each(|position| visit(postings.doc(), *position));
            postings.advance();
        }
        Ok(())
    }

    /// Also gives how often each document has the term.
    pub fn for_each_with_frequency(self, mut visit: impl FnMut(DocId, u32)) -> Result<()> {
        let Self::Indexed { index, term } = self else { return self.for_each(|doc| visit(doc, 1)) };
        let mut blocks = index.read_block_postings_from_terminfo(term, IndexRecordOption::WithFreqs)?;
        while !blocks.docs().is_empty() {
            blocks.docs().iter().zip(blocks.freqs()).for_each(|(doc, frequency)| visit(*doc, *frequency));
            blocks.advance();
        }
        Ok(())
    }
}

/// Gathers documents in any order. A plain bit set takes them far faster than a roaring bitmap.
pub struct DocCollector {
    bits: Vec<u8>,
}

impl DocCollector {
    pub fn new() -> Self {
        Self { bits: Vec::new() }
    }

    pub fn insert(&mut self, doc: DocId) {
        let byte = doc as usize / 8;
        if byte >= self.bits.len() {
            self.bits.resize((byte + 1).next_multiple_of(1024), 0);
        }
        self.bits[byte] |= 1 << (doc % 8);
    }

    pub fn add(&mut self, postings: Postings) -> Result<()> {
        postings.for_each(|doc| self.insert(doc))
    }

    pub fn finish(self) -> RoaringBitmap {
        RoaringBitmap::from_lsb0_bytes(0, &self.bits)
    }
}

/// Reads them in batches, which is faster than one by one.
#[expect(clippy::disallowed_methods, reason = "no range here is as long as the run that it would skip")]
pub fn each_doc(docs: &RoaringBitmap, mut visit: impl FnMut(DocId)) {
    const RANGE: u32 = 1 << 15;
    let mut batch = [0; 256];
    for start in (0..=docs.max().unwrap_or(0)).step_by(RANGE as usize) {
        let mut within = docs.range(start..start + RANGE);
        while let found @ [_, ..] = within.next_many(&mut batch) {
            found.iter().copied().for_each(&mut visit);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_doc_visits_single_documents_and_runs_of_any_length() {
        let mut rng = fastrand::Rng::with_seed(1);
        for longest_run in [1, 3, 300, 40_000, 200_000].repeat(6) {
            let mut docs = RoaringBitmap::new();
            for _ in 0..rng.u32(0..(300_000 / longest_run).clamp(4, 20_000)) {
                let start = rng.u32(0..200_000);
                docs.insert_range(start..=start + rng.u32(0..longest_run));
            }
            if rng.bool() {
                docs.optimize();
            }
            let mut visited = Vec::new();
            each_doc(&docs, |doc| visited.push(doc));
            assert!(docs.iter().eq(visited), "runs of up to {longest_run}");
        }
    }
}
