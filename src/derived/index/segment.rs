//! A segment with what has been worked out about it so far. Nothing here knows about deletions, so
//! it all stays valid for the segment's whole life.

use std::hash::Hash;
use std::ops::Deref;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};
use roaring::RoaringBitmap;
use tantivy::SegmentReader;

use super::Result;
use super::blobs::Blobs;
use super::caches::Caches;
use super::copy_groups::CopyGroups;
use super::postings::DocCollector;
use super::sorted::SortedDocs;
use super::stored::StoredSegment;
use super::terms::Keys;
use super::text_table::TextTable;
use super::value_table::ValueTable;
use super::word_forms::QueryTerm;
use super::word_impacts::{self, WordImpacts};
use super::word_tiers::WordTiers;
use crate::agent::{Facet, Flag, Sort};
use crate::derived::vectors::VectorSet;

pub struct Segment {
    stored: StoredSegment,
    pub caches: Arc<Caches>,
    orders: Memo<Sort, SortedDocs>,
    tables: Memo<Facet, ValueTable>,
    copy_groups: Memo<(), CopyGroups>,
    callable: Memo<(), RoaringBitmap>,
    priors: Memo<(), Vec<f32>>,
    text_table: Mutex<Option<Arc<TextTable>>>,
}

impl Deref for Segment {
    type Target = StoredSegment;

    fn deref(&self) -> &StoredSegment {
        &self.stored
    }
}

impl Segment {
    pub fn open(reader: SegmentReader, caches: Arc<Caches>, blobs: Blobs) -> Result<Self> {
        let stored = StoredSegment::open(reader, caches.rows.clone(), blobs)?;
        Ok(Self {
            stored,
            caches,
            orders: Memo::default(),
            tables: Memo::default(),
            copy_groups: Memo::default(),
            callable: Memo::default(),
            priors: Memo::default(),
            text_table: Mutex::default(),
        })
    }

    pub fn sorted(&self, sort: Sort) -> Result<Arc<SortedDocs>> {
        self.orders.get_or_build(sort, || match sort {
            Sort::Id | Sort::Relevance => SortedDocs::by_key(self),
            Sort::Number(number) => Ok(self.sorted(Sort::Id)?.by_number(self, number)),
            Sort::Text(facet, collation) => self.sorted(Sort::Id)?.by_text(self, facet, collation),
        })
    }

    pub fn table(&self, facet: Facet) -> Result<Arc<ValueTable>> {
        self.tables.get_or_build(facet, || ValueTable::build(self, facet))
    }

    pub fn copy_groups(&self) -> Result<Arc<CopyGroups>> {
        self.copy_groups.get_or_build((), || Ok(CopyGroups::build(self)))
    }

    pub fn word_tiers(&self, sought: &QueryTerm) -> Result<Arc<WordTiers>> {
        self.caches
            .tiers
            .get_or_insert_with(&(self.serial, sought.clone()), || WordTiers::find(self, sought).map(Arc::new))
    }

    pub fn word_impacts(&self, sought: &QueryTerm) -> Result<Arc<WordImpacts>> {
        let find = || WordImpacts::find(self, sought, &self.priors()?).map(Arc::new);
        self.caches.impacts.get_or_insert_with(&(self.serial, sought.clone()), find)
    }

    pub fn callable(&self) -> Result<Arc<RoaringBitmap>> {
        self.callable.get_or_build((), || {
            let mut docs = DocCollector::new();
            self.each_value(Facet::Flag, Keys::One(Flag::Callable.name()), |_, _, postings| docs.add(postings))?;
            Ok(docs.finish())
        })
    }

    pub fn priors(&self) -> Result<Arc<Vec<f32>>> {
        self.priors.get_or_build((), || word_impacts::priors(self, &*self.callable()?))
    }

    pub fn text_table(&self, set: &VectorSet) -> Result<Arc<TextTable>> {
        let mut kept = self.text_table.lock();
        match kept.as_ref().filter(|table| table.set_serial == set.serial) {
            Some(table) => Ok(table.clone()),
            None => Ok(kept.insert(Arc::new(TextTable::build(self, set)?)).clone()),
        }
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
