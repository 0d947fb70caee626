//! Counts, backlog and lag: the same figures for the command line, GraphQL and `/metrics`.

use serde::Serialize;
use strum::IntoEnumIterator;

use super::error::Result;
use super::{Catalogue, ChainStatus, EmbeddingStatus, FailureGroup, Snapshot, SourceStatus, SyncState};
use crate::platform::metrics::Gauges;
use crate::settings::SourceSettings;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub agents: u64,
    pub pending_fetches: i64,
    pub oldest_due_fetch_at: Option<i64>,
    /// Targets whose last attempt failed.
    pub failing_fetches: i64,
    #[serde(skip)]
    pub failures: Vec<FailureGroup>,
    /// Log entries that the index has not applied.
    pub index_lag: i64,
    pub chains: Vec<ChainStatus>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<SourceStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub embedding: Option<EmbeddingStatus>,
}

impl Catalogue {
    pub async fn status(&self, snapshot: &Snapshot) -> Result<Status> {
        let backlog = self.store.backlog().await?;
        let failures = self.store.failures().await?;
        Ok(Status {
            failing_fetches: failures.iter().map(|group| group.fetches).sum(),
            failures,
            agents: snapshot.agent_count(),
            pending_fetches: backlog.due,
            oldest_due_fetch_at: backlog.oldest_due_at,
            index_lag: (self.store.head().await?.seq - snapshot.position.seq).max(0),
            chains: self.store.chain_statuses().await?,
            sources: self.source_statuses().await?,
            embedding: self.embedding_status().await?,
        })
    }

    /// A source that only another process has in its settings is taken to have the default interval.
    pub(super) async fn source_statuses(&self) -> Result<Vec<SourceStatus>> {
        let configured = self.settings.sources().unwrap_or_default();
        let interval_of = |name: &str| {
            let source = configured.iter().find(|source| source.name == name);
            source.map_or(SourceSettings::default().interval_seconds.into(), |source| source.interval_seconds)
        };
        Ok(self.store.source_statuses(interval_of).await?)
    }

    /// `None` for a chain that was never followed.
    pub async fn chain_status(&self, chain_id: i64) -> Result<Option<ChainStatus>> {
        Ok(self.store.chain_statuses().await?.into_iter().find(|chain| chain.chain_id == chain_id))
    }

    /// Everything for `/metrics`. The store's gauges are left out while the database is down.
    pub async fn gauges(&self) -> Gauges {
        let snapshot = self.published.borrow().clone().unwrap_or_default();
        let status = self.status(&snapshot).await.ok();
        let mut gauges = Gauges::default();
        gauges.set("database_up", "Whether the database answers", status.is_some().into());
        if let Some(status) = status {
            status.fill(&mut gauges, self.clock().now());
        }
        gauges
    }
}

impl Status {
    fn fill(&self, gauges: &mut Gauges, now: i64) {
        gauges.set("agents", "Searchable agents", self.agents as i64);
        gauges.set("index_lag_changes", "Stored changes that are not searchable yet", self.index_lag);
        gauges.set("fetch_backlog", "Fetches that are due", self.pending_fetches);
        let overdue = self.oldest_due_fetch_at.map_or(0, |due| now - due);
        gauges.set("fetch_overdue_seconds", "Age of the oldest due fetch", overdue);
        gauges.set("fetches_failing", "Targets whose last fetch failed", self.failing_fetches);
        for group in &self.failures {
            gauges.add_to(
                "fetch_failures",
                "Failing targets by cause",
                vec![("cause", group.cause.clone())],
                group.fetches,
            );
        }
        if let Some(EmbeddingStatus { progress, .. }) = &self.embedding {
            gauges.set("embedded_texts", "Texts that have a vector", progress.embedded_texts as i64);
            gauges.set("embedding_backlog", "Texts that wait for a vector", progress.pending_texts as i64);
            gauges.set(
                "embedding_failing",
                "Whether the last attempt to embed failed",
                progress.error.is_some().into(),
            );
        }
        for source in &self.sources {
            // The encoder writes a label as it is.
            let label = source.name.replace('\\', "\\\\").replace('"', "\\\"");
            let mut set = |name, help, value| gauges.add_to(name, help, vec![("source", label.clone())], value);
            set("source_agents", "Agents that the source lists", source.agents as i64);
            set("source_failing", "Whether the last pull failed", source.error.is_some().into());
            set("source_incomplete", "Whether the last pull ended with a warning", source.warning.is_some().into());
            set("source_pulled", "0 for a source that has left the settings", source.is_pulled.into());
            set(
                "source_withheld_removals",
                "Agents that the source no longer lists; `agentdex remove --source NAME --missing` removes them",
                source.withheld_removals as i64,
            );
            set(
                "source_succeeded_at_seconds",
                "Unix time of the last pull that succeeded",
                source.last_success_at.unwrap_or(0),
            );
        }
        for chain in &self.chains {
            let mut set =
                |name, help, value| gauges.add_to(name, help, vec![("chain_id", chain.chain_id.to_string())], value);
            let lag = chain.head_block.zip(chain.indexed_block).map_or(0, |(head, indexed)| head - indexed);
            set("chain_lag_blocks", "Blocks between the index and the head", lag);
            set("chain_failing", "Whether the last poll failed, or found logs missing", chain.error.is_some().into());
            set("chain_skipped_logs", "Logs that could not be decoded", chain.skipped_logs);
            set("chain_polled_at_seconds", "Unix time of the last poll that succeeded", chain.polled_at.unwrap_or(0));
            for state in SyncState::iter() {
                let labels = vec![("chain_id", chain.chain_id.to_string()), ("state", state.name().to_owned())];
                gauges.add_to(
                    "chain_state",
                    "1 for the state that the chain is in",
                    labels,
                    (chain.state == state).into(),
                );
            }
        }
    }
}
