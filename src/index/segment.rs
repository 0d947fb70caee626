//! One immutable tantivy segment, with what has been worked out about it so far.
//! Nothing here knows about deletions, so it all stays valid for the segment's whole life.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::RwLock;
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use roaring::RoaringBitmap;
use serde_json::value::RawValue;
use tantivy::columnar::Column;
use tantivy::postings::TermInfo;
use tantivy::schema::{Field, IndexRecordOption, Value};
use tantivy::store::StoreReader;
use tantivy::{DocId, InvertedIndexReader, SegmentReader, TantivyDocument};

use super::counts::ValueTable;
use super::layout::{self, LAYOUT};
use super::order::SortedDocs;
use super::terms::{self, Keys};
use super::text::WordTiers;
use super::{IndexError, Result};
use crate::agent::{Agent, AgentId, AgentKey, Documents, Facet, Filter, Number, Sort};

pub type Docs = Arc<RoaringBitmap>;

/// Everything but the agent itself that a protocol's row for it depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Rendering {
    Rest { last_seen_ms: Option<i64> },
    Rtfs,
    Announce,
}

/// Bounded caches that all segments share. The entries of a merged segment age out.
pub struct Caches {
    pub matches: Cache<(u64, Filter), Docs, ByBytes>,
    pub words: Cache<(u64, String, bool), Arc<WordTiers>, ByBytes>,
    rows: Cache<(u64, DocId), (Arc<Agent>, u32), ByBytes>,
    pub rendered: Cache<(u64, DocId, Rendering), Arc<RawValue>, ByBytes>,
    next_serial: AtomicU64,
}

impl Caches {
    pub fn new(bytes: u64) -> Self {
        Self {
            matches: Cache::with_weighter(20_000, bytes / 5, ByBytes),
            words: Cache::with_weighter(10_000, bytes / 5, ByBytes),
            rows: Cache::with_weighter(50_000, bytes / 5 * 2, ByBytes),
            rendered: Cache::with_weighter(50_000, bytes / 5, ByBytes),
            next_serial: AtomicU64::new(0),
        }
    }
}

#[derive(Clone)]
pub struct ByBytes;

const ENTRY_OVERHEAD_BYTES: usize = 400;

impl Weighter<(u64, Filter), Docs> for ByBytes {
    fn weight(&self, (_, filter): &(u64, Filter), docs: &Docs) -> u64 {
        let key_bytes = match filter {
            Filter::Text(_, pattern) => pattern.size(),
            Filter::Has(_, matcher) => matcher.size(),
            _ => 0,
        };
        (ENTRY_OVERHEAD_BYTES + key_bytes + docs.serialized_size()) as u64
    }
}

impl Weighter<(u64, String, bool), Arc<WordTiers>> for ByBytes {
    fn weight(&self, _: &(u64, String, bool), tiers: &Arc<WordTiers>) -> u64 {
        (ENTRY_OVERHEAD_BYTES + tiers.size()) as u64
    }
}

impl Weighter<(u64, DocId), (Arc<Agent>, u32)> for ByBytes {
    fn weight(&self, _: &(u64, DocId), (_, stored_bytes): &(Arc<Agent>, u32)) -> u64 {
        (size_of::<Agent>() + ENTRY_OVERHEAD_BYTES) as u64 + 3 * u64::from(*stored_bytes)
    }
}

impl Weighter<(u64, DocId, Rendering), Arc<RawValue>> for ByBytes {
    fn weight(&self, _: &(u64, DocId, Rendering), json: &Arc<RawValue>) -> u64 {
        (ENTRY_OVERHEAD_BYTES + json.get().len()) as u64
    }
}

pub struct Segment {
    /// Names the segment in the shared caches.
    pub serial: u64,
    pub reader: SegmentReader,
    pub caches: Arc<Caches>,
    pub orders: Memo<Sort, SortedDocs>,
    pub tables: Memo<Facet, ValueTable>,
    store: StoreReader,
    chain: Option<Column<i64>>,
    small_id: Option<Column<u64>>,
    numbers: Vec<Option<Column<i64>>>,
}

impl Segment {
    pub fn open(reader: SegmentReader, caches: Arc<Caches>) -> Result<Self> {
        let columns = reader.fast_fields();
        let numbers = Number::ALL.iter().map(|number| columns.column_opt(&layout::number_column(*number)));
        Ok(Self {
            serial: caches.next_serial.fetch_add(1, Ordering::Relaxed),
            store: reader.get_store_reader(0)?,
            chain: columns.column_opt(layout::CHAIN_COLUMN)?,
            small_id: columns.column_opt(layout::SMALL_ID_COLUMN)?,
            numbers: numbers.collect::<Result<_, _>>()?,
            orders: Memo::default(),
            tables: Memo::default(),
            reader,
            caches,
        })
    }

    pub fn len(&self) -> u32 {
        self.reader.max_doc()
    }

    pub fn number_column(&self, number: Number) -> Option<&Column<i64>> {
        self.numbers[number as usize].as_ref()
    }

    /// The id and chain of an agent whose token id fits in 64 bits.
    pub fn small_key(&self, doc: DocId) -> Option<(u64, i64)> {
        Some((self.small_id.as_ref()?.first(doc)?, self.chain.as_ref()?.first(doc)?))
    }

    pub fn key(&self, doc: DocId) -> Result<AgentKey> {
        match self.small_key(doc) {
            Some((id, chain_id)) => Ok(AgentKey { id: AgentId::Token(alloy_primitives::U256::from(id)), chain_id }),
            None => Ok(self.agent(doc)?.key.clone()),
        }
    }

    pub fn agent(&self, doc: DocId) -> Result<Arc<Agent>> {
        if let Some((agent, _)) = self.caches.rows.get(&(self.serial, doc)) {
            return Ok(agent);
        }
        let stored = self.store.get(doc)?;
        let bytes = stored_bytes(&stored, LAYOUT.row)?;
        let agent: Arc<Agent> = Arc::new(postcard::from_bytes(bytes)?);
        self.caches.rows.insert((self.serial, doc), (agent.clone(), bytes.len() as u32));
        Ok(agent)
    }

    pub fn documents(&self, doc: DocId) -> Result<Documents> {
        let stored = self.store.get(doc)?;
        Ok(postcard::from_bytes(&lz4_flex::decompress_size_prepended(stored_bytes(&stored, LAYOUT.documents)?)?)?)
    }

    /// Visits the key and detail of a facet's values, in the order of their terms.
    pub fn each_value(
        &self,
        facet: Facet,
        keys: Keys,
        mut visit: impl FnMut(&str, &str, Postings) -> Result<()>,
    ) -> Result<()> {
        let mut reader = terms::Reader::default();
        self.each_term(LAYOUT.terms, &terms::prefix(facet, keys), |term, postings| {
            let parts = reader.read(term).ok_or_else(|| IndexError::Damaged("a malformed term".to_owned()))?;
            if parts.facet == facet as u8 { visit(parts.key, parts.detail, postings) } else { Ok(()) }
        })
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
            visit(terms.key(), Postings { index: &index, term: terms.value() })?;
        }
        Ok(())
    }
}

fn stored_bytes(stored: &TantivyDocument, field: Field) -> Result<&[u8]> {
    let bytes = stored.get_first(field).and_then(|value| value.as_bytes());
    bytes.ok_or_else(|| IndexError::Damaged("a row is missing".to_owned()))
}

/// The documents that have one term, read only if asked for.
pub struct Postings<'a> {
    pub index: &'a InvertedIndexReader,
    pub term: &'a TermInfo,
}

impl Postings<'_> {
    pub fn for_each(&self, mut visit: impl FnMut(DocId)) -> Result<()> {
        let mut blocks = self.index.read_block_postings_from_terminfo(self.term, IndexRecordOption::Basic)?;
        while !blocks.docs().is_empty() {
            blocks.docs().iter().copied().for_each(&mut visit);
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

    pub fn add(&mut self, postings: &Postings) -> Result<()> {
        postings.for_each(|doc| self.insert(doc))
    }

    pub fn finish(self) -> RoaringBitmap {
        RoaringBitmap::from_lsb0_bytes(0, &self.bits)
    }
}

/// Values that are built on first use. There are few keys, so nothing is evicted.
pub struct Memo<K, V> {
    built: RwLock<HashMap<K, Arc<V>>>,
    building: parking_lot::ReentrantMutex<()>,
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self { built: RwLock::default(), building: parking_lot::ReentrantMutex::new(()) }
    }
}

impl<K: Hash + Eq, V> Memo<K, V> {
    pub fn get_or_build(&self, key: K, build: impl FnOnce() -> Result<V>) -> Result<Arc<V>> {
        let find = |key: &K| self.built.read().get(key).cloned();
        if let Some(value) = find(&key) {
            return Ok(value);
        }
        let _only_builder = self.building.lock();
        if let Some(value) = find(&key) {
            return Ok(value);
        }
        let value = Arc::new(build()?);
        self.built.write().insert(key, value.clone());
        Ok(value)
    }
}
