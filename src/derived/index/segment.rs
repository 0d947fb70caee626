//! A segment with what has been worked out about it so far. Nothing here knows about deletions, so
//! it all stays valid for the segment's whole life.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Deref;
use std::sync::Arc;

use parking_lot::RwLock;
use tantivy::SegmentReader;

use super::Result;
use super::caches::Caches;
use super::sorted::SortedDocs;
use super::stored::StoredSegment;
use super::value_table::ValueTable;
use super::word_docs::WordTiers;
use crate::agent::{Facet, Sort};

pub struct Segment {
    stored: StoredSegment,
    pub caches: Arc<Caches>,
    orders: Memo<Sort, SortedDocs>,
    tables: Memo<Facet, ValueTable>,
}

impl Deref for Segment {
    type Target = StoredSegment;

    fn deref(&self) -> &StoredSegment {
        &self.stored
    }
}

impl Segment {
    pub fn open(reader: SegmentReader, caches: Arc<Caches>) -> Result<Self> {
        let stored = StoredSegment::open(reader, caches.rows.clone())?;
        Ok(Self { stored, caches, orders: Memo::default(), tables: Memo::default() })
    }

    pub fn sorted(&self, sort: Sort) -> Result<Arc<SortedDocs>> {
        self.orders.get_or_build(sort, || match sort {
            Sort::Id | Sort::Relevance => SortedDocs::by_key(self),
            Sort::Number(number) => Ok(self.sorted(Sort::Id)?.by_number(self, number)),
            Sort::Text(facet) => self.sorted(Sort::Id)?.by_text(self, facet),
        })
    }

    pub fn table(&self, facet: Facet) -> Result<Arc<ValueTable>> {
        self.tables.get_or_build(facet, || ValueTable::build(self, facet))
    }

    pub fn word_tiers(&self, word: &str, as_prefix: bool) -> Result<Arc<WordTiers>> {
        let key = (self.serial, word.to_owned(), as_prefix);
        self.caches.words.get_or_insert_with(&key, || WordTiers::find(self, word, as_prefix).map(Arc::new))
    }
}

/// Values that are built on first use. There are few keys, so nothing is evicted.
struct Memo<K, V> {
    built: RwLock<HashMap<K, Arc<V>>>,
    building: parking_lot::ReentrantMutex<()>,
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self { built: RwLock::default(), building: parking_lot::ReentrantMutex::new(()) }
    }
}

impl<K: Hash + Eq, V> Memo<K, V> {
    fn get_or_build(&self, key: K, build: impl FnOnce() -> Result<V>) -> Result<Arc<V>> {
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
