//! Puts all documents of one segment in order.

use roaring::RoaringBitmap;
use tantivy::DocId;

use super::Result;
use super::stored::StoredSegment;
use super::terms::Keys;
use crate::agent::{AgentKey, Collation, Direction, Facet, Number, Position, Sort, SortValue};

/// A segment's documents in ascending order, followed by those with no value, ascending by key.
pub struct SortedDocs {
    docs: Vec<DocId>,
    /// Each document's index in `docs`.
    places: Vec<u32>,
    valued: u32,
}

impl SortedDocs {
    fn new(docs: Vec<DocId>, valued: usize) -> Self {
        let mut places = vec![0; docs.len()];
        for (place, doc) in docs.iter().enumerate() {
            places[*doc as usize] = place as u32;
        }
        Self { docs, places, valued: valued as u32 }
    }

    pub fn by_key(segment: &StoredSegment) -> Result<Self> {
        Ok(Self::new(segment.docs_by_key()?, segment.len() as usize))
    }

    /// Sorts an order by key again, by a number.
    pub fn by_number(&self, segment: &StoredSegment, number: Number) -> Self {
        let column = segment.number_column(number);
        self.by_value(|doc| column?.first(doc))
    }

    /// Each document's place by its standing, and then by this order.
    pub fn places_by_standing(&self, segment: &StoredSegment, callable: &RoaringBitmap) -> Vec<u32> {
        self.by_value(|doc| Some(segment.standing(callable, doc))).places
    }

    /// Sorts an order by key again, by a facet's text.
    pub fn by_text(&self, segment: &StoredSegment, facet: Facet, collation: Collation) -> Result<Self> {
        let ranks = segment.text_ranks(facet, collation)?;
        Ok(self.by_value(|doc| ranks[doc as usize]))
    }

    /// Sorts by value. The sort is stable, so ties keep their order.
    fn by_value<V: Ord + Copy>(&self, value: impl Fn(DocId) -> Option<V>) -> Self {
        let mut valued: Vec<(V, DocId)> = self.docs.iter().filter_map(|doc| Some((value(*doc)?, *doc))).collect();
        valued.sort_by_key(|(value, _)| *value);
        let mut docs: Vec<DocId> = valued.iter().map(|(_, doc)| *doc).collect();
        if docs.len() < self.docs.len() {
            docs.extend(self.docs.iter().filter(|doc| value(**doc).is_none()));
        }
        Self::new(docs, valued.len())
    }

    /// Maps between an index in `docs` and a step of the walk, either way round.
    fn turn(&self, index: u32, direction: Direction) -> u32 {
        match direction {
            Direction::Ascending => index,
            Direction::Descending if index < self.valued => self.valued - 1 - index,
            Direction::Descending => self.docs.len() as u32 - 1 - (index - self.valued),
        }
    }

    /// After how many steps the walk meets this document.
    pub fn step_of(&self, doc: DocId, direction: Direction) -> u32 {
        self.turn(self.places[doc as usize], direction)
    }

    /// The step of the first document that comes after a position. `sort` is what this was sorted by.
    pub fn first_step_after(
        &self,
        segment: &StoredSegment,
        sort: Sort,
        direction: Direction,
        after: &Position,
    ) -> Result<u32> {
        let mut start = 0;
        let mut end = segment.len();
        while start < end {
            let middle = start.midpoint(end);
            if segment.position(self.doc_at(middle, direction), sort)?.compare(after, direction).is_le() {
                start = middle + 1;
            } else {
                end = middle;
            }
        }
        Ok(start)
    }

    pub fn doc_at(&self, step: u32, direction: Direction) -> DocId {
        self.docs[self.turn(step, direction) as usize]
    }
}

impl StoredSegment {
    fn docs_by_key(&self) -> Result<Vec<DocId>> {
        let mut small = Vec::with_capacity(self.len() as usize);
        small.extend((0..self.len()).filter_map(|doc| Some((self.small_key(doc)?, doc))));
        small.sort();
        let mut others: Vec<(AgentKey, DocId)> = Vec::new();
        if small.len() < self.len() as usize {
            for doc in (0..self.len()).filter(|doc| self.small_key(*doc).is_none()) {
                others.push((self.key(doc)?, doc));
            }
            others.sort();
        }
        let (off_chain, huge) = others.split_at(others.partition_point(|(key, _)| key.chain_id == 0));
        let doc_of = |(_, doc): &(AgentKey, DocId)| *doc;
        let docs = off_chain.iter().map(doc_of).chain(small.iter().map(|(_, doc)| *doc)).chain(huge.iter().map(doc_of));
        Ok(docs.collect())
    }

    /// For each document, how many distinct values sort before its own.
    fn text_ranks(&self, facet: Facet, collation: Collation) -> Result<Vec<Option<u32>>> {
        let mut ranks = vec![None; self.len() as usize];
        let mut texts: Vec<(String, u32)> = Vec::new();
        self.each_value(facet, Keys::All, |key, detail, postings| {
            let term = texts.len() as u32;
            texts.push((collation.sort_text(key, detail), term));
            postings.for_each(|doc| ranks[doc as usize] = Some(term))
        })?;
        texts.sort_unstable();
        let mut rank_of_term = vec![0; texts.len()];
        for (rank, equals) in texts.chunk_by(|left, right| left.0 == right.0).enumerate() {
            equals.iter().for_each(|(_, term)| rank_of_term[*term as usize] = rank as u32);
        }
        ranks.iter_mut().flatten().for_each(|term| *term = rank_of_term[*term as usize]);
        Ok(ranks)
    }

    /// Where a document stands, in a form that compares across segments.
    pub fn position(&self, doc: DocId, sort: Sort) -> Result<Position> {
        let mut value = None;
        match sort {
            Sort::Id | Sort::Relevance => {}
            Sort::Number(number) => value = self.number(number, doc).map(SortValue::Number),
            Sort::Text(facet, collation) => {
                facet.visit(&*self.agent(doc)?, &mut |key, detail| {
                    value = Some(SortValue::Text(collation.sort_text(key, detail)))
                });
            }
        }
        Ok(Position { value, key: self.key(doc)? })
    }
}
