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
use super::caches::{Caches, Docs};
use super::groups::{GroupNumbers, Grouping, Groups};
use super::postings::DocCollector;
use super::skill_table::SkillTable;
use super::sorted::SortedDocs;
use super::spellings::Spellings;
use super::stored::StoredSegment;
use super::terms::Keys;
use super::text_table::TextTable;
use super::value_table::ValueTable;
use super::word_impacts::{self, WordImpacts};
use super::word_tiers::WordTiers;
use crate::agent::{Facet, Flag, Health, Level, QueryTerm, Sort};
use crate::derived::vectors::VectorSet;

pub struct Segment {
    stored: StoredSegment,
    pub caches: Arc<Caches>,
    orders: Memo<Sort, SortedDocs>,
    tables: Memo<Facet, ValueTable>,
    pub group_numbers: Arc<GroupNumbers>,
    groups: Memo<Grouping, Groups>,
    standings: Memo<(), Vec<u32>>,
    callable: Memo<(), RoaringBitmap>,
    priors: Memo<Level, Vec<f32>>,
    skills: Memo<(), SkillTable>,
    spellings: Memo<(), Spellings>,
    /// By level.
    text_tables: [Mutex<Option<Arc<TextTable>>>; 2],
}

impl Deref for Segment {
    type Target = StoredSegment;

    fn deref(&self) -> &StoredSegment {
        &self.stored
    }
}

impl Segment {
    pub fn open(
        reader: SegmentReader,
        caches: Arc<Caches>,
        blobs: Blobs,
        group_numbers: Arc<GroupNumbers>,
    ) -> Result<Self> {
        let stored = StoredSegment::open(reader, caches.rows.clone(), blobs)?;
        Ok(Self {
            stored,
            caches,
            orders: Memo::default(),
            tables: Memo::default(),
            group_numbers,
            groups: Memo::default(),
            standings: Memo::default(),
            callable: Memo::default(),
            priors: Memo::default(),
            skills: Memo::default(),
            spellings: Memo::default(),
            text_tables: Default::default(),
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

    pub fn groups(&self, grouping: Grouping) -> Result<Arc<Groups>> {
        self.groups.get_or_build(grouping, || Groups::build(self, grouping, &self.group_numbers))
    }

    /// Each document's place by its standing and then its key.
    pub fn standings(&self) -> Result<Arc<Vec<u32>>> {
        self.standings.get_or_build((), || Ok(self.sorted(Sort::Id)?.places_by_standing(self, &*self.callable()?)))
    }

    pub fn word_tiers(&self, term: &QueryTerm) -> Result<Arc<WordTiers>> {
        self.caches.tiers.get_or_insert_with(&(self.serial, term.clone()), || WordTiers::find(self, term).map(Arc::new))
    }

    pub fn word_impacts(&self, level: Level, term: &QueryTerm) -> Result<Arc<WordImpacts>> {
        let find = || match level {
            Level::Agents => WordImpacts::of_agents(self, term, &self.priors(level)?),
            Level::Skills => WordImpacts::of_skills(self, term, &*self.skills()?, &self.priors(level)?),
        };
        self.caches.impacts.get_or_insert_with(&(self.serial, level, term.clone()), || find().map(Arc::new))
    }

    pub fn skills(&self) -> Result<Arc<SkillTable>> {
        self.skills.get_or_build((), || SkillTable::build(self))
    }

    pub fn spellings(&self) -> Result<Arc<Spellings>> {
        self.spellings.get_or_build((), || Ok(Spellings::build(&*self.table(Facet::Skill)?)))
    }

    pub fn labels_with(&self, term: &QueryTerm) -> Result<Docs> {
        let find = || self.skills()?.labels_with(self, term).map(Arc::new);
        self.caches.labels.get_or_insert_with(&(self.serial, term.clone()), find)
    }

    /// How many agents or skills it has, deleted ones too.
    pub fn rows(&self, level: Level) -> Result<u32> {
        Ok(if level == Level::Skills { self.skills()?.len() } else { self.len() })
    }

    pub fn callable(&self) -> Result<Arc<RoaringBitmap>> {
        self.callable.get_or_build((), || {
            let mut docs = DocCollector::new();
            self.each_value(Facet::Flag, Keys::One(Flag::Callable.name()), |_, _, postings| docs.add(postings))?;
            Ok(docs.finish())
        })
    }

    pub fn priors(&self, level: Level) -> Result<Arc<Vec<f32>>> {
        self.priors.get_or_build(level, || {
            let mut offline = DocCollector::new();
            self.each_value(Facet::Health, Keys::One(Health::Offline.name()), |_, _, postings| offline.add(postings))?;
            let skills = (level == Level::Skills).then(|| self.skills()).transpose()?;
            word_impacts::priors(self, skills.as_deref(), &*self.callable()?, &offline.finish())
        })
    }

    pub fn text_table(&self, level: Level, set: &VectorSet) -> Result<Arc<TextTable>> {
        let mut kept = self.text_tables[level as usize].lock();
        match kept.as_ref().filter(|table| table.set_serial == set.serial) {
            Some(table) => Ok(table.clone()),
            None => Ok(kept.insert(Arc::new(TextTable::build(self, level, set)?)).clone()),
        }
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
