//! The terms that nearly every agent has to itself: its name and its accounts.
//!
//! tantivy's term dictionary takes time for every byte that no other term shares, at each commit and
//! each merge. A column takes far less, so these terms lie in one, and it is turned around on first use.

use std::sync::OnceLock;

use tantivy::DocId;
use tantivy::columnar::BytesColumn;

use super::Result;

pub struct RareTerms {
    column: BytesColumn,
    holders: OnceLock<Holders>,
}

/// The term with the ordinal `t` is in the documents `docs[starts[t]..starts[t + 1]]`.
struct Holders {
    starts: Vec<u32>,
    docs: Vec<DocId>,
}

impl Holders {
    fn of(column: &BytesColumn) -> Self {
        let ordinals = |doc| column.term_ords(doc).map(|ordinal| ordinal as usize);
        // A term's slot first holds the end of its documents, and moves to their start as they are filled in.
        let mut starts = vec![0; column.num_terms() + 1];
        (0..column.num_rows()).flat_map(ordinals).for_each(|ordinal| starts[ordinal] += 1);
        for ordinal in 1..starts.len() {
            starts[ordinal] += starts[ordinal - 1];
        }
        let mut docs = vec![0; starts[column.num_terms()] as usize];
        for doc in (0..column.num_rows()).rev() {
            for ordinal in ordinals(doc) {
                starts[ordinal] -= 1;
                docs[starts[ordinal] as usize] = doc;
            }
        }
        Self { starts, docs }
    }

    fn of_term(&self, ordinal: usize) -> &[DocId] {
        &self.docs[self.starts[ordinal] as usize..self.starts[ordinal + 1] as usize]
    }
}

impl RareTerms {
    pub fn new(column: BytesColumn) -> Self {
        Self { column, holders: OnceLock::new() }
    }

    /// Visits the terms that start with `prefix` in order, each with its documents.
    pub fn each(&self, prefix: &[u8], mut visit: impl FnMut(&[u8], &[DocId]) -> Result<()>) -> Result<()> {
        let mut terms = self.column.dictionary().prefix_range(prefix).into_stream()?;
        while terms.advance() {
            let holders = self.holders.get_or_init(|| Holders::of(&self.column));
            visit(terms.key(), holders.of_term(terms.term_ord() as usize))?;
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
        let (mut writer, mut all) = (ColumnarWriter::default(), BTreeMap::<Vec<u8>, Vec<DocId>>::new());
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
