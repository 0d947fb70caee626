//! The answer to a search.

use std::sync::{Arc, OnceLock};

use serde_json::value::RawValue;
use tantivy::DocId;

use super::Result;
use super::caches::{Docs, RowFormat};
use super::collapse::Collapser;
use super::counts::{Tally, most_frequent};
use super::explain::Explainer;
use super::parts::Part;
use super::segment::Segment;
use crate::agent::{Agent, AgentKey, CopyGroup, Cursor, Documents, Facet, Level, Matcher};
use crate::store::LogPosition;

/// One agent of a page. Its row is read only when it is used, since a page of large rows would fill the memory.
#[derive(Clone)]
pub struct Hit {
    /// From 0 to 1 under relevance order, and otherwise 0.
    pub relevance: f64,
    /// In a search for skills, the place of the one that was found in the agent's list.
    pub skill: usize,
    pub(super) segment: Arc<Segment>,
    pub(super) doc: DocId,
}

impl Hit {
    pub fn agent(&self) -> Result<Arc<Agent>> {
        self.segment.agent(self.doc)
    }

    /// The agent, and about how much memory it takes.
    pub fn agent_with_bytes(&self) -> Result<(Arc<Agent>, usize)> {
        self.segment.agent_with_bytes(self.doc)
    }

    pub fn key(&self) -> Result<AgentKey> {
        self.segment.key(self.doc)
    }

    pub fn copy_group(&self) -> CopyGroup {
        CopyGroup(self.segment.copy_group(self.doc))
    }

    pub fn documents(&self) -> Result<Documents> {
        self.segment.documents(self.doc)
    }

    /// The agent as JSON in one format, kept for next time. A changed agent is another document.
    pub fn rendered<E>(
        &self,
        format: RowFormat,
        render: impl FnOnce() -> Result<Box<RawValue>, E>,
    ) -> Result<Arc<RawValue>, E> {
        let key = (self.segment.serial, self.doc, format);
        if let Some(json) = self.segment.caches.rendered.get(&key) {
            return Ok(json);
        }
        let json: Arc<RawValue> = render()?.into();
        self.segment.caches.rendered.insert(key, json.clone());
        Ok(json)
    }
}

pub struct Page {
    pub hits: Vec<Hit>,
    pub total: u64,
    pub has_more: bool,
    /// Leads to the next page.
    pub end: Option<Cursor>,
    /// Of the snapshot that was searched.
    pub position: LogPosition,
    pub explainer: Explainer,
    /// Set when the search could not be done as it was asked for.
    pub notice: Option<String>,
    pub(super) level: Level,
    pub(super) parts: Arc<[Part]>,
    /// All matches, by segment, before they are collapsed.
    pub(super) matches: Vec<Docs>,
    pub(super) collapser: Option<Collapser>,
    /// What collapsing leaves of them. Only counts need it.
    pub(super) winners: OnceLock<Vec<Docs>>,
}

impl Page {
    /// The most frequent values of a facet among all matches, not only the page's.
    pub fn counts(&self, facet: Facet, matcher: &Matcher, first: usize) -> Result<Vec<(String, u64)>> {
        Ok(most_frequent(&self.tallies(facet, matcher)?, first))
    }

    /// How many accepted values of a facet all matches have between them.
    pub fn count_all(&self, facet: Facet, matcher: &Matcher) -> Result<u64> {
        Ok(self.tallies(facet, matcher)?.iter().map(|tally| tally.sum()).sum())
    }

    /// Whether the hit at this place has too little of the text to be what was asked for. No match at all is weak too.
    pub fn is_weak(&self, index: usize) -> Result<bool> {
        let Some(hit) = self.hits.get(index) else { return Ok(self.total == 0 && self.explainer.is_best_match()) };
        let agent = hit.agent()?;
        Ok(self.explainer.is_weak(&agent, agent.claims.skills.get(hit.skill).filter(|_| self.level == Level::Skills)))
    }

    /// About how much memory its matches take.
    pub fn bytes(&self) -> usize {
        let scores = self.collapser.iter().flat_map(|collapser| &collapser.scores).flat_map(|scores| scores.iter());
        self.matches.iter().map(|docs| docs.serialized_size()).chain(scores.map(|scores| size_of_val(&**scores))).sum()
    }

    fn tallies(&self, facet: Facet, matcher: &Matcher) -> Result<Vec<Arc<Tally>>> {
        if let Some(collapser) = self.collapser.as_ref().filter(|_| self.winners.get().is_none()) {
            let _ = self.winners.set(collapser.winners(&self.matches)?);
        }
        let matches = self.parts.iter().zip(self.winners.get().unwrap_or(&self.matches));
        let with_matches = matches.filter(|(_, docs)| !docs.is_empty());
        with_matches.map(|(part, docs)| Ok(part.tally(facet, docs)?.only(matcher))).collect()
    }
}
