//! Bounded caches that all segments share. The entries of a merged segment age out.

use std::sync::Arc;

use quick_cache::sync::Cache;
use quick_cache::{Equivalent, Weighter};
use roaring::RoaringBitmap;
use serde_json::value::RawValue;
use tantivy::DocId;

use super::groups::Grouping;
use super::stored::{ENTRY_OVERHEAD_BYTES, RowBytes, RowCache};
use super::word_impacts::WordImpacts;
use super::word_tiers::WordTiers;
use crate::agent::{Direction, Filter, Level, QueryTerm, Sort};

pub type Docs = Arc<RoaringBitmap>;

/// Names one way of writing an agent as JSON.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RowFormat {
    pub name: &'static str,
    /// Anything besides the agent that the JSON depends on.
    pub variant: Option<i64>,
}

/// Finds an entry of [`Caches::matches`] without copying its filter.
#[derive(Hash)]
pub struct MatchKey<'a>(pub u64, pub &'a Filter);

impl Equivalent<(u64, Filter)> for MatchKey<'_> {
    fn equivalent(&self, (serial, filter): &(u64, Filter)) -> bool {
        self.0 == *serial && self.1 == filter
    }
}

/// One segment's members of a large group, under one order.
type OrderedGroup = (u64, Grouping, u32, Sort, Direction);

/// Every key starts with a segment's serial number.
pub struct Caches {
    pub matches: Cache<(u64, Filter), Docs, ByBytes>,
    pub tiers: Cache<(u64, QueryTerm), Arc<WordTiers>, ByBytes>,
    pub labels: Cache<(u64, QueryTerm), Docs, ByBytes>,
    pub impacts: Cache<(u64, Level, QueryTerm), Arc<WordImpacts>, ByBytes>,
    pub rows: Arc<RowCache>,
    pub rendered: Cache<(u64, DocId, RowFormat), Arc<RawValue>, ByBytes>,
    pub best_members: Cache<OrderedGroup, Arc<[DocId]>>,
}

impl Caches {
    pub fn new(bytes: u64) -> Self {
        let share = |percent: u64| bytes / 100 * percent;
        Self {
            matches: Cache::with_weighter(20_000, share(8), ByBytes),
            tiers: Cache::with_weighter(10_000, share(8), ByBytes),
            labels: Cache::with_weighter(10_000, share(4), ByBytes),
            // Few items, so that a shard has room for the list of a common word.
            impacts: Cache::with_weighter(100, share(40), ByBytes),
            rows: Arc::new(Cache::with_weighter(50_000, share(24), RowBytes)),
            rendered: Cache::with_weighter(50_000, share(16), ByBytes),
            best_members: Cache::new(50_000),
        }
    }
}

#[derive(Clone)]
pub struct ByBytes;

impl Weighter<(u64, Filter), Docs> for ByBytes {
    fn weight(&self, (_, filter): &(u64, Filter), docs: &Docs) -> u64 {
        (ENTRY_OVERHEAD_BYTES + filter.bytes() + docs.serialized_size()) as u64
    }
}

impl Weighter<(u64, QueryTerm), Arc<WordTiers>> for ByBytes {
    fn weight(&self, _: &(u64, QueryTerm), tiers: &Arc<WordTiers>) -> u64 {
        (ENTRY_OVERHEAD_BYTES + tiers.size()) as u64
    }
}

impl Weighter<(u64, QueryTerm), Docs> for ByBytes {
    fn weight(&self, _: &(u64, QueryTerm), labels: &Docs) -> u64 {
        (ENTRY_OVERHEAD_BYTES + labels.serialized_size()) as u64
    }
}

impl Weighter<(u64, Level, QueryTerm), Arc<WordImpacts>> for ByBytes {
    fn weight(&self, _: &(u64, Level, QueryTerm), impacts: &Arc<WordImpacts>) -> u64 {
        (ENTRY_OVERHEAD_BYTES + impacts.size()) as u64
    }
}

impl Weighter<(u64, DocId, RowFormat), Arc<RawValue>> for ByBytes {
    fn weight(&self, _: &(u64, DocId, RowFormat), json: &Arc<RawValue>) -> u64 {
        (ENTRY_OVERHEAD_BYTES + json.get().len()) as u64
    }
}
