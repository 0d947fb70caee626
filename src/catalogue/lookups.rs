//! What is read from the store and not from the index: chain records, and times that are not logged.

use std::collections::HashMap;

use super::error::Result;
use super::{Catalogue, FailingFetch, FetchPlace, FetchTimes, RecordQuery};
use crate::agent::{Agent, AgentKey, ChainRecord, Health, Target};

impl Catalogue {
    pub async fn records(&self, query: &RecordQuery) -> Result<Vec<(AgentKey, ChainRecord)>> {
        Ok(self.store.records(query).await?)
    }

    pub async fn count_records(&self, query: &RecordQuery) -> Result<u64> {
        Ok(self.store.count_records(query).await?)
    }

    /// Each agent's metadata, sorted by key.
    pub async fn metadata_of(&self, keys: &[&AgentKey]) -> Result<HashMap<AgentKey, Vec<ChainRecord>>> {
        Ok(self.store.metadata_of(keys).await?)
    }

    pub async fn fetch_times(&self, targets: &[&Target]) -> Result<HashMap<Target, FetchTimes>> {
        Ok(self.store.fetch_times(targets).await?)
    }

    pub async fn failing_fetches(
        &self,
        host: &str,
        cause: &str,
        after: Option<&FetchPlace>,
        limit: usize,
    ) -> Result<Vec<FailingFetch>> {
        Ok(self.store.failing_fetches(host, cause, after, limit).await?)
    }

    /// When each agent last wrote to its registry or answered a fetch, in Unix milliseconds.
    pub async fn last_seen(&self, agents: &[&Agent]) -> Result<HashMap<AgentKey, i64>> {
        let listed: Vec<&AgentKey> =
            agents.iter().filter(|agent| agent.listing.is_some()).map(|agent| &agent.key).collect();
        let was_checked = |agent: &&&Agent| agent.health != Health::Unknown;
        let probes: Vec<&Target> = agents.iter().filter(was_checked).flat_map(|agent| &agent.probes).collect();
        let (presences, times) = (self.store.presences(&listed).await?, self.store.fetch_times(&probes).await?);
        let seen = agents.iter().filter_map(|agent| {
            let answers = agent.probes.iter().filter_map(|probe| Some(times.get(probe)?.succeeded_at? * 1000));
            Some((
                agent.key.clone(),
                answers.chain(presences.get(&agent.key).map(|presence| presence.seen_at_ms)).max()?,
            ))
        });
        Ok(seen.collect())
    }
}
