//! Reads what one immutable tantivy segment stores: rows, columns and terms.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use quick_cache::Weighter;
use quick_cache::sync::Cache;
use roaring::RoaringBitmap;
use strum::VariantArray;
use tantivy::columnar::Column;
use tantivy::schema::{Field, Value};
use tantivy::store::StoreReader;
use tantivy::{DocId, SegmentReader, TantivyDocument};

use super::blobs::Blobs;
use super::layout::{self, LAYOUT};
use super::packing::{PackedAgent, PackedDocuments};
use super::postings::Postings;
use super::rare_terms::RareTerms;
use super::terms::{self, Keys};
use super::{IndexError, Result};
use crate::agent::{Agent, AgentId, AgentKey, Documents, Facet, Number, Skill};

/// What a cache entry takes besides its content.
pub const ENTRY_OVERHEAD_BYTES: usize = 400;

/// Decoded agents by segment and document, each with about how much memory it takes.
pub type RowCache = Cache<(u64, DocId), (Arc<Agent>, usize), RowBytes>;

#[derive(Clone)]
pub struct RowBytes;

impl Weighter<(u64, DocId), (Arc<Agent>, usize)> for RowBytes {
    fn weight(&self, _: &(u64, DocId), (_, bytes): &(Arc<Agent>, usize)) -> u64 {
        (ENTRY_OVERHEAD_BYTES + bytes) as u64
    }
}

pub struct StoredSegment {
    /// Names the segment in the shared caches.
    pub serial: u64,
    pub reader: SegmentReader,
    rows: Arc<RowCache>,
    blobs: Blobs,
    store: StoreReader,
    chain: Option<Column<i64>>,
    small_id: Option<Column<u64>>,
    copy_group: Option<Column<u64>>,
    publisher: Option<Column<u64>>,
    numbers: Vec<Option<Column<i64>>>,
    rare_terms: Option<RareTerms>,
}

impl StoredSegment {
    pub fn open(reader: SegmentReader, rows: Arc<RowCache>, blobs: Blobs) -> Result<Self> {
        static NEXT_SERIAL: AtomicU64 = AtomicU64::new(0);
        let columns = reader.fast_fields();
        let numbers = Number::VARIANTS.iter().map(|number| columns.column_opt(&layout::number_column(*number)));
        Ok(Self {
            serial: NEXT_SERIAL.fetch_add(1, Ordering::Relaxed),
            store: reader.get_store_reader(0)?,
            chain: columns.column_opt(layout::CHAIN_COLUMN)?,
            small_id: columns.column_opt(layout::SMALL_ID_COLUMN)?,
            copy_group: columns.column_opt(layout::COPY_GROUP_COLUMN)?,
            publisher: columns.column_opt(layout::PUBLISHER_COLUMN)?,
            numbers: numbers.collect::<Result<_, _>>()?,
            rare_terms: columns.bytes(layout::RARE_TERMS_COLUMN)?.map(RareTerms::new),
            reader,
            rows,
            blobs,
        })
    }

    pub fn len(&self) -> u32 {
        self.reader.max_doc()
    }

    pub fn number_column(&self, number: Number) -> Option<&Column<i64>> {
        self.numbers[number as usize].as_ref()
    }

    pub fn number(&self, number: Number, doc: DocId) -> Option<i64> {
        self.number_column(number)?.first(doc)
    }

    /// What decides between equals of a group, before their keys do. The better is less.
    pub fn standing(&self, callable: &RoaringBitmap, doc: DocId) -> (bool, Option<i64>) {
        (!callable.contains(doc), self.number(Number::CreatedAt, doc))
    }

    /// The id and chain of an agent whose token id fits in 64 bits.
    pub fn small_key(&self, doc: DocId) -> Option<(u64, i64)> {
        Some((self.small_id.as_ref()?.first(doc)?, self.chain.as_ref()?.first(doc)?))
    }

    pub fn copy_group(&self, doc: DocId) -> u64 {
        self.copy_group.as_ref().and_then(|column| column.first(doc)).unwrap_or_default()
    }

    /// A digest of its name.
    pub fn publisher(&self, doc: DocId) -> Option<u64> {
        self.publisher.as_ref()?.first(doc)
    }

    pub fn key(&self, doc: DocId) -> Result<AgentKey> {
        match self.small_key(doc) {
            Some((id, chain_id)) => Ok(AgentKey { id: AgentId::Token(alloy_primitives::U256::from(id)), chain_id }),
            None => Ok(self.agent(doc)?.key.clone()),
        }
    }

    pub fn agent(&self, doc: DocId) -> Result<Arc<Agent>> {
        Ok(self.agent_with_bytes(doc)?.0)
    }

    pub fn agent_with_bytes(&self, doc: DocId) -> Result<(Arc<Agent>, usize)> {
        if let Some(cached) = self.rows.get(&(self.serial, doc)) {
            return Ok(cached);
        }
        let stored = self.store.get(doc)?;
        let (agent, row_bytes) = match stored_bytes(&stored, LAYOUT.packed_row) {
            Some(packed) => postcard::from_bytes::<PackedAgent>(packed)?.unpack(&self.blobs)?,
            None => {
                let row = stored_bytes(&stored, LAYOUT.row).ok_or_else(missing_row)?;
                (postcard::from_bytes(row)?, row.len())
            }
        };
        let bytes = size_of::<Agent>() + agent.claims.skills.len() * size_of::<Skill>() + 3 * row_bytes;
        let agent = Arc::new(agent);
        self.rows.insert((self.serial, doc), (agent.clone(), bytes));
        Ok((agent, bytes))
    }

    pub fn documents(&self, doc: DocId) -> Result<Documents> {
        let stored = self.store.get(doc)?;
        if let Some(packed) = stored_bytes(&stored, LAYOUT.packed_documents) {
            return postcard::from_bytes::<PackedDocuments>(packed)?.unpack(&self.blobs);
        }
        let texts = |field| stored.get_all(field).filter_map(|value| value.as_str()).map(str::to_owned);
        Ok(Documents {
            tool_lists: texts(LAYOUT.tool_lists).step_by(2).zip(texts(LAYOUT.tool_lists).skip(1).step_by(2)).collect(),
            uri: texts(LAYOUT.uri).next(),
            registration: texts(LAYOUT.registration).next(),
            cards: texts(LAYOUT.cards).collect(),
            ati_bundle: texts(LAYOUT.ati_bundle).next(),
        })
    }

    /// Those of deleted agents too.
    pub fn blob_names(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        if let Some(column) = self.reader.fast_fields().bytes(layout::BLOBS_COLUMN)? {
            let mut terms = column.dictionary().stream()?;
            while terms.advance() {
                names.push(String::from_utf8_lossy(terms.key()).into_owned());
            }
        }
        Ok(names)
    }

    /// Visits the key and detail of a facet's values, in the order of their terms.
    pub fn each_value(
        &self,
        facet: Facet,
        keys: Keys,
        mut visit: impl FnMut(&str, &str, Postings) -> Result<()>,
    ) -> Result<()> {
        debug_assert!(facet != Facet::CopyGroup, "copy groups have no terms");
        let prefix = terms::prefix(facet, keys);
        let mut visit_term = |term: &[u8], postings: Postings| {
            let (key, detail) = terms::read(term).ok_or_else(|| IndexError::Damaged("a malformed term".to_owned()))?;
            visit(key, detail, postings)
        };
        if !terms::is_rare(facet) {
            return self.each_term(LAYOUT.terms, &prefix, visit_term);
        }
        let Some(rare_terms) = &self.rare_terms else { return Ok(()) };
        rare_terms.each(&prefix, |term, docs| visit_term(term, Postings::Listed(docs)))
    }

    pub fn each_term(
        &self,
        field: Field,
        prefix: &[u8],
        mut visit: impl FnMut(&[u8], Postings) -> Result<()>,
    ) -> Result<()> {
        let index = self.reader.inverted_index(field)?;
        let mut terms = index.terms().range().ge(prefix).into_stream()?;
        while terms.advance() && terms.key().starts_with(prefix) {
            visit(terms.key(), Postings::Indexed { index: &index, term: terms.value() })?;
        }
        Ok(())
    }
}

fn stored_bytes(stored: &TantivyDocument, field: Field) -> Option<&[u8]> {
    stored.get_first(field).and_then(|value| value.as_bytes())
}

fn missing_row() -> IndexError {
    IndexError::Damaged("a row is missing".to_owned())
}
