//! Which documents of a segment collapse into one?
//!
//! A group has the same number in every segment (dictionary encoding), so the groups that any matches have
//! between them are a union of bitmaps.

use foldhash::HashMap;
use parking_lot::Mutex;
use roaring::RoaringBitmap;
use tantivy::DocId;

use super::Result;
use super::grouped::Grouped;
use super::postings::{DocCollector, each_doc};
use super::stored::StoredSegment;
use crate::agent::Search;

/// The group of an agent that stands alone.
pub const NO_GROUP: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Grouping {
    Copies,
    Publishers,
    /// Copies have one publisher, so this is the publisher where there is one, and else the group of copies.
    Both,
}

impl Grouping {
    pub fn of(search: &Search) -> Option<Self> {
        match (search.collapses_copies, search.collapses_hosts) {
            (false, false) => None,
            (true, false) => Some(Self::Copies),
            (false, true) => Some(Self::Publishers),
            (true, true) => Some(Self::Both),
        }
    }

    fn digest(self, segment: &StoredSegment, doc: DocId) -> Option<u64> {
        match self {
            Self::Copies => Some(segment.copy_group(doc)),
            Self::Publishers => segment.publisher(doc),
            Self::Both => segment.publisher(doc).or_else(|| Some(segment.copy_group(doc))),
        }
    }
}

/// The number of each group, by its digest. It only grows.
#[derive(Default)]
pub struct GroupNumbers(Mutex<HashMap<u64, u32>>);

impl GroupNumbers {
    pub fn get(&self, digest: u64) -> Option<u32> {
        self.0.lock().get(&digest).copied()
    }

    pub fn len(&self) -> usize {
        self.0.lock().len()
    }

    fn get_or_add(&self, digest: u64) -> u32 {
        let mut numbers = self.0.lock();
        let next = numbers.len() as u32;
        *numbers.entry(digest).or_insert(next)
    }
}

/// One segment's groups, with its deleted documents in them.
pub struct Groups {
    by_doc: Vec<u32>,
    /// In ascending order.
    numbers: Vec<u32>,
    /// The same numbers. Most groups are in few segments, and this says so faster than a search.
    present: RoaringBitmap,
    /// One row for each of `numbers`.
    members: Grouped,
    pub alone: RoaringBitmap,
}

impl Groups {
    pub fn build(segment: &StoredSegment, grouping: Grouping, known: &GroupNumbers) -> Result<Self> {
        let number = |doc| grouping.digest(segment, doc).map_or(NO_GROUP, |digest| known.get_or_add(digest));
        let by_doc: Vec<u32> = (0..segment.len()).map(number).collect();
        let mut present = DocCollector::new();
        let mut alone = DocCollector::new();
        for (doc, group) in (0..).zip(&by_doc) {
            if *group == NO_GROUP { alone.insert(doc) } else { present.insert(*group) }
        }
        let present = present.finish();
        let numbers: Vec<u32> = present.iter().collect();
        let members = Grouped::build(numbers.len(), |add| {
            for (doc, group) in (0..).zip(&by_doc) {
                numbers.binary_search(group).into_iter().for_each(|row| add(row as u32, doc));
            }
            Ok(())
        })?;
        Ok(Self { by_doc, numbers, present, members, alone: alone.finish() })
    }

    pub fn of(&self, doc: DocId) -> u32 {
        self.by_doc[doc as usize]
    }

    pub fn members(&self, group: u32) -> &[DocId] {
        let row = self.present.contains(group).then(|| self.numbers.binary_search(&group).ok()).flatten();
        row.map_or(&[], |row| self.members.row(row as u32))
    }

    /// Those of `docs` that are in the group. It goes through whichever of the two is smaller.
    pub fn members_among(&self, group: u32, docs: &RoaringBitmap) -> Vec<DocId> {
        let members = self.members(group);
        if members.len() as u64 <= docs.len() {
            members.iter().copied().filter(|doc| docs.contains(*doc)).collect()
        } else {
            docs.iter().filter(|doc| self.of(*doc) == group).collect()
        }
    }

    /// The groups that have a member besides these documents.
    pub fn left_without(&self, docs: &RoaringBitmap) -> RoaringBitmap {
        let mut touched = DocCollector::new();
        self.collect(docs, &mut touched);
        let is_lost = |group: &u32| self.members(*group).iter().all(|doc| docs.contains(*doc));
        &self.present - touched.finish().into_iter().filter(is_lost).collect::<RoaringBitmap>()
    }

    /// Adds the group of each of these documents.
    pub fn collect(&self, docs: &RoaringBitmap, found: &mut DocCollector) {
        each_doc(docs, |doc| match self.of(doc) {
            NO_GROUP => {}
            group => found.insert(group),
        });
    }
}
