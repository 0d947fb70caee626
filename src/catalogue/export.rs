//! Agents as import records, for a file or for a catalogue that pulls.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::budget::Permit;
use super::error::Result;
use super::{Catalogue, DEFAULT_UPTIME_DAYS};
use crate::agent::{Agent, AgentKey, Search, Sources};
use crate::document::{assemble, combined_record, export_record, observed_fields};

const MATCHES_PER_SEARCH: usize = 1000;
/// A page for a puller ends with the record that takes it past this size.
const PAGE_BYTES: usize = 4 << 20;

/// What each exported record holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exported {
    ForImport,
    /// What this catalogue has observed, too.
    ForAnalysis,
}

#[derive(Default)]
pub struct ExportPage {
    pub records: Vec<Value>,
    /// Agents before `last` that are not for this puller.
    pub passed_over: u64,
    /// About the size of the records.
    pub bytes: usize,
    /// `None` past the last agent.
    pub last: Option<AgentKey>,
}

/// An agent of a registry protocol lives by its lease on this server, so it is left out.
fn exported(key: &AgentKey, sources: &Sources) -> Option<(Value, Agent)> {
    let assembled = (key.protocol().is_none() && sources.is_shown()).then(|| assemble(key, sources))?;
    Some((export_record(sources, &assembled), assembled.agent))
}

/// Leaves out what came from the puller. Two catalogues would otherwise keep each other's agents for ever.
fn exported_for(puller: Option<&str>, own_id: &str, key: &AgentKey, mut sources: Sources) -> Option<Value> {
    let records_before = sources.pulled.len();
    sources.pulled.retain(|pulled| puller.is_none_or(|puller| !pulled.record.via.contains(puller)));
    let (mut record, _) = exported(key, &sources)?;
    let combined = combined_record(&sources);
    record["viaCatalogues"] = json!(&combined.via | &BTreeSet::from([own_id.to_owned()]));
    // Each side's write would move the time for the other, without end.
    if sources.pulled.len() < records_before && combined.updated_at.is_none() && sources.chain.is_none() {
        record["updatedAtTime"] = Value::Null;
    }
    Some(record)
}

impl Catalogue {
    async fn record(&self, key: &AgentKey, sources: &Sources, content: Exported) -> Result<Option<Value>> {
        let Some((mut record, agent)) = exported(key, sources) else { return Ok(None) };
        if let Some(fields) = record.as_object_mut().filter(|_| content == Exported::ForAnalysis) {
            let uptime = self.uptime(&agent, DEFAULT_UPTIME_DAYS).await?;
            let response_ms = if agent.watched.is_empty() { None } else { self.response_ms(&agent).await? };
            fields.extend(observed_fields(&agent, uptime, response_ms));
        }
        Ok(Some(record))
    }

    /// Gives `write` the import record of each agent.
    pub async fn export(
        &self,
        chain_id: Option<i64>,
        content: Exported,
        mut write: impl FnMut(Value) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let mut page = self.store.scan(chain_id, None).await?;
        while let Some(last) = page.last() {
            for stored in &page {
                self.record(&stored.key, &stored.parse()?, content).await?.into_iter().try_for_each(&mut write)?;
            }
            page = self.store.scan(chain_id, Some(&last.key)).await?;
        }
        Ok(())
    }

    /// The same for the matches of a search, in its order. `search.first` is the most that are taken.
    pub async fn export_matches(
        &self,
        permit: &Permit,
        mut search: Search,
        content: Exported,
        mut write: impl FnMut(Value) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let snapshot = self.snapshot().await?;
        while search.first > 0 {
            let first = search.first.min(MATCHES_PER_SEARCH);
            let page = self.search_in(permit, &snapshot, Search { first, ..search.clone() }).await?;
            for hit in &page.hits {
                let key = hit.key()?;
                let sources = self.store.sources(&key).await?.unwrap_or_default();
                self.record(&key, &sources, content).await?.into_iter().try_for_each(&mut write)?;
            }
            let left = if page.has_more { search.first - page.hits.len() } else { 0 };
            search = Search { first: left, skip: 0, after: page.end, ..search };
        }
        Ok(())
    }

    /// Up to `first` records, in the store's own order, which no write disturbs.
    pub async fn export_page(
        &self,
        permit: &Permit,
        first: usize,
        after: Option<&AgentKey>,
        puller: Option<&str>,
    ) -> Result<ExportPage> {
        let own_id = self.store.catalogue_id().await?;
        let mut page = ExportPage::default();
        for stored in self.store.scan(None, after).await? {
            if page.records.len() >= first.max(1) || page.bytes >= PAGE_BYTES {
                break;
            }
            permit.pause().await;
            match exported_for(puller, &own_id, &stored.key, stored.parse()?) {
                Some(record) => {
                    page.bytes += stored.sources.len();
                    page.records.push(record);
                }
                None => page.passed_over += 1,
            }
            page.last = Some(stored.key);
        }
        Ok(page)
    }
}
