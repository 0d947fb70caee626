//! The terms that nearly every agent has to itself: its name and its accounts.
//!
//! tantivy's term dictionary takes time for every byte that no other term shares, at each commit and
//! each merge. A column takes far less, so these terms lie in one, and it is turned around on first use.
//! That saves 5% of the instructions of importing and indexing the `core` corpus.

use std::sync::OnceLock;

use tantivy::DocId;
use tantivy::columnar::BytesColumn;

use super::grouped::Grouped;
use super::{IndexError, Result};

pub struct RareTerms {
    column: BytesColumn,
    /// The documents of each term.
    holders: OnceLock<Result<Grouped>>,
}

fn holders_of(column: &BytesColumn) -> Result<Grouped> {
    Grouped::build(column.num_terms(), |add| {
        for doc in 0..column.num_rows() {
            column.term_ords(doc).for_each(|ordinal| add(ordinal as u32, doc));
        }
        Ok(())
    })
}

impl RareTerms {
    pub fn new(column: BytesColumn) -> Self {
        Self { column, holders: OnceLock::new() }
    }

    /// Visits the terms that start with `prefix` in order, each with its documents.
    pub fn each(&self, prefix: &[u8], mut visit: impl FnMut(&[u8], &[DocId]) -> Result<()>) -> Result<()> {
        let mut terms = self.column.dictionary().prefix_range(prefix).into_stream()?;
        while terms.advance() {
            let holders = self.holders.get_or_init(|| holders_of(&self.column));
            let holders = holders.as_ref().map_err(|error| IndexError::Damaged(error.to_string()))?;
            visit(terms.key(), holders.row(terms.term_ord() as u32))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use tantivy::columnar::{ColumnarReader, ColumnarWriter, DynamicColumn};

    use super::*;

    #[test]
    fn each_prefix_gives_the_terms_and_documents_that_a_scan_does() {
        const DOCS: DocId = 5000;
        let mut random = fastrand::Rng::with_seed(1);
        let mut random_bytes = |length: usize| -> Vec<u8> {
            (0..length).map(|_| random.choice([0, 1, b'a', b'b', 0xfe, 0xff]).unwrap()).collect()
        };
        let mut writer = ColumnarWriter::default();
        let mut all = BTreeMap::<Vec<u8>, Vec<DocId>>::new();
        for doc in 0..DOCS {
            // The short terms are shared, and the long ones fill many blocks of the dictionary.
            for term in [2, 24].into_iter().take(doc as usize % 3).map(&mut random_bytes) {
                writer.record_bytes(doc, "terms", &term);
                all.entry(term).or_default().push(doc);
            }
        }
        let mut file = Vec::new();
        writer.serialize(DOCS, None, &mut file).unwrap();
        let columns = ColumnarReader::open(file).unwrap().read_columns("terms").unwrap();
        let DynamicColumn::Bytes(column) = columns[0].open().unwrap() else { panic!("not a column of bytes") };
        let rare_terms = RareTerms::new(column);

        let others = (0..200).map(|index| random_bytes(index % 8)).chain([vec![0; 30], vec![0xff; 30]]);
        for prefix in all.keys().step_by(5).cloned().chain(others) {
            let mut found = Vec::new();
            let keep = |term: &[u8], docs: &[DocId]| {
                found.push((term.to_vec(), docs.to_vec()));
                Ok(())
            };
            rare_terms.each(&prefix, keep).unwrap();
            let expected = all.range(prefix.clone()..).take_while(|(term, _)| term.starts_with(&prefix));
            assert!(found.iter().map(|(term, docs)| (term, docs)).eq(expected), "{prefix:?}");
        }
    }
}
