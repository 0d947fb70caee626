//! What is read from the store and not from the index: chain records, and times that are not logged.

use std::collections::HashMap;

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};

use super::error::Result;
use super::{Catalogue, FailingFetch, FetchPlace, FetchTimes, RecordQuery};
use crate::agent::{Agent, AgentKey, ChainRecord, Health, Target};
use crate::document::Secrets;
use crate::text::secrets::{has_secret, key_like_folders};

/// Records are read one at a time, since each may be large.
type Records<'a> = BoxStream<'a, Result<(AgentKey, ChainRecord)>>;

/// Where the store may have seen an agent alive.
pub struct SignsOfLife {
    pub key: AgentKey,
    is_listed: bool,
    probes: Vec<Target>,
}

impl SignsOfLife {
    pub fn of(agent: &Agent) -> Self {
        let observed = agent.probes.iter().filter(|probe| probe.health != Health::Unknown);
        let probes = observed.filter_map(|probe| probe.target.clone()).collect();
        Self { key: agent.key.clone(), is_listed: agent.listing.is_some(), probes }
    }
}

impl Catalogue {
    pub fn records(&self, query: &RecordQuery) -> Records<'_> {
        self.store.records(query).err_into().boxed()
    }

    pub async fn count_records(&self, query: &RecordQuery) -> Result<u64> {
        Ok(self.store.count_records(query).await?)
    }

    /// The agents' metadata, each agent's sorted by key.
    pub fn metadata_of(&self, keys: &[AgentKey]) -> Records<'_> {
        self.store.metadata_of(keys).err_into().boxed()
    }

    pub async fn fetch_times(&self, targets: &[&Target]) -> Result<HashMap<Target, FetchTimes>> {
        if targets.is_empty() {
            return Ok(HashMap::new());
        }
        self.outage.look_up(async { Ok(self.store.fetch_times(targets).await?) }).await
    }

    pub async fn failing_fetches(
        &self,
        host: &str,
        cause: &str,
        after: Option<&FetchPlace>,
        limit: usize,
    ) -> Result<Vec<FailingFetch>> {
        let mut fetches = self.store.failing_fetches(host, cause, after, limit).await?;
        for FailingFetch { place, target, error } in &mut fetches {
            if !has_secret(&target.address) && key_like_folders(&target.address).next().is_none() {
                continue;
            }
            let sources = self.store.sources(&place.agent).await?;
            for text in error.iter_mut().chain([&mut target.address]) {
                match sources.as_ref().map(Secrets::of) {
                    Some(secrets) => secrets.iter().for_each(|secrets| *text = secrets.hide(text)),
                    // The agent has just gone, so nothing says whose the key is.
                    None => text.clear(),
                }
            }
        }
        Ok(fetches)
    }

    /// When each agent last wrote to its registry or answered a probe, in Unix milliseconds.
    pub async fn last_seen(&self, agents: &[SignsOfLife]) -> Result<HashMap<AgentKey, i64>> {
        let listed: Vec<&AgentKey> = agents.iter().filter(|agent| agent.is_listed).map(|agent| &agent.key).collect();
        let probes: Vec<&Target> = agents.iter().flat_map(|agent| &agent.probes).collect();
        let presences = if listed.is_empty() {
            HashMap::new()
        } else {
            self.outage.look_up(async { Ok(self.store.presences(&listed).await?) }).await?
        };
        let times = self.fetch_times(&probes).await?;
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
