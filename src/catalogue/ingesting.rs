//! Bringing agents in, and keeping them fresh.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use indicatif::ProgressBar;
use tokio_util::sync::CancellationToken;

use super::budget::Permit;
use super::error::{Kind, Result};
use super::{Catalogue, ChainStatus, SourceStatus};
use crate::agent::{AgentId, AgentKey, Facet, Filter, Search};
use crate::ingest::{ChainProgress, Ingest, Round, Task, import, static_agents};
use crate::store::EmbeddingProgress;

const MAX_CHAINS_WITH_ONE_ID: usize = 32;

/// How things stand after every task has run once.
#[derive(Default)]
pub struct RoundReport {
    pub round: Round,
    pub stored_agents: u64,
    pub pending_fetches: i64,
    pub followed_chains: Vec<ChainStatus>,
    pub pulled_sources: Vec<SourceStatus>,
    /// Set if the round embedded.
    pub embedding: Option<EmbeddingProgress>,
}

/// How re-reading agents on request went.
#[derive(Default)]
pub struct Refreshed {
    /// The chains that had the agent.
    pub chain_ids: Vec<i64>,
    pub chain_errors: Vec<String>,
    pub document_errors: Vec<String>,
    /// Why an agent was not re-read at all.
    pub refusals: Vec<String>,
    pub has_fetched: bool,
    pub is_searchable: bool,
}

impl Catalogue {
    async fn ingest(&self) -> anyhow::Result<&Ingest> {
        let set_up =
            async || Ingest::new(&self.settings, self.store.clone(), self.metrics.clone(), self.vectors().await?).await;
        self.ingest.get_or_try_init(set_up).await
    }

    /// `report` is told of each rejected entry, and of each kind of warning.
    pub async fn import(
        &self,
        files: Vec<PathBuf>,
        options: import::Options,
        progress: &ProgressBar,
        report: &(dyn Fn(String) + Sync),
    ) -> anyhow::Result<import::Summary> {
        let summary = import::import(&self.store, files, options, progress, report).await;
        let summary =
            summary.context("the import stopped; what it stored so far is kept, and running it again is safe")?;
        self.store.prune_log(self.settings.index.change_retention_seconds.into()).await?;
        Ok(summary)
    }

    /// Does what must precede a server's first answer, and gives the tasks that it then keeps running.
    pub async fn prepare_to_serve(&self) -> anyhow::Result<Vec<Task>> {
        let tasks = self.ingest().await?.stages().concat();
        self.load_vectors().await?;
        self.store.expire_leases().await?;
        self.finish_blocking().await?;
        if let Some(agents) = &self.settings.static_agent {
            static_agents::replace(&self.store, agents).await?;
        }
        Ok(tasks)
    }

    pub async fn keep_running(&self, task: &Task, stop: &CancellationToken) -> anyhow::Result<()> {
        self.ingest().await?.keep_running(task, stop).await
    }

    /// Runs every task once. With `refetch_all`, every fetch is due and every source is walked in full.
    pub async fn run_round(
        &self,
        refetch_all: bool,
        progress: &dyn ChainProgress,
        stop: &CancellationToken,
    ) -> anyhow::Result<RoundReport> {
        let ingest = self.ingest().await?;
        if refetch_all && !self.settings.no_fetch {
            self.store.make_all_due().await?;
        }
        let round = ingest.run_round(refetch_all, progress, stop).await?;
        let mut followed_chains = self.store.chain_statuses().await?;
        followed_chains.retain(|status| ingest.followed_chains().any(|chain_id| chain_id == status.chain_id));
        let mut pulled_sources = self.source_statuses().await?;
        pulled_sources.retain(|status| ingest.pulls(&status.name));
        let embedding = match self.vectors_in_use() {
            Some(vectors) => vectors.progress().await?,
            None => None,
        };
        Ok(RoundReport {
            round,
            stored_agents: self.store.count_agents().await?,
            pending_fetches: self.store.backlog().await?.due,
            followed_chains,
            pulled_sources,
            embedding,
        })
    }

    /// Re-reads the agent with this id on one chain, or on every chain that is followed or has the id.
    /// `may_refresh` is asked for each.
    pub async fn refresh(
        self: &Arc<Self>,
        permit: &Permit,
        agent_id: &str,
        chain_id: Option<i64>,
        may_refresh: impl Fn(&AgentKey) -> Result<()>,
    ) -> Result<Refreshed> {
        let chain_ids = match chain_id {
            Some(chain_id) => BTreeSet::from([chain_id]),
            None => self.chains_that_may_have(permit, agent_id).await?,
        };
        let mut refreshed = Refreshed::default();
        for chain_id in chain_ids {
            let Ok(key) = AgentKey::new(chain_id, agent_id) else { continue };
            if let Err(refusal) = may_refresh(&key) {
                refreshed.refusals.push(refusal.message);
                continue;
            }
            let catalogue = self.clone();
            // A task of its own, so that a caller who hangs up leaves no lease behind.
            let refreshing =
                tokio::spawn(async move { Result::<_>::Ok(catalogue.running_ingest()?.refresh(&key).await?) });
            let refresh = refreshing.await.map_err(|_| Kind::Internal.because("the refresh failed unexpectedly"))??;
            refreshed.chain_ids.extend(refresh.is_found.then_some(chain_id));
            refreshed.chain_errors.extend(refresh.chain_error);
            refreshed.document_errors.extend(refresh.document_errors);
            refreshed.has_fetched |= refresh.has_fetched;
        }
        refreshed.is_searchable = self.becomes_searchable(None).await?;
        Ok(refreshed)
    }

    pub(super) fn running_ingest(&self) -> Result<&Ingest> {
        self.ingest.get().ok_or_else(|| Kind::Unavailable.because("the server is still starting"))
    }

    async fn chains_that_may_have(&self, permit: &Permit, agent_id: &str) -> Result<BTreeSet<i64>> {
        let filter = Filter::has(Facet::Id, &AgentId::canonical(agent_id));
        let page = self.search(permit, Search { filter, first: MAX_CHAINS_WITH_ONE_ID, ..Search::default() }).await?;
        let keys: Vec<AgentKey> = page.hits.iter().map(super::Hit::key).collect::<Result<_, _>>()?;
        Ok(keys.iter().map(|key| key.chain_id).chain(self.running_ingest()?.followed_chains()).collect())
    }
}
