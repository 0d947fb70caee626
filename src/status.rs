//! Counts, backlog and lag: the same figures for the command line, GraphQL and `/metrics`.

use serde::Serialize;

use crate::index::Snapshot;
use crate::store::{ChainStatus, Result, Store};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub agents: u64,
    pub pending_fetches: i64,
    pub oldest_due_fetch_at: Option<i64>,
    /// Log entries that the index has not applied.
    pub index_lag: i64,
    pub chains: Vec<ChainStatus>,
}

impl Status {
    pub async fn read(store: &Store, snapshot: &Snapshot) -> Result<Self> {
        let backlog = store.backlog().await?;
        Ok(Self {
            agents: snapshot.agent_count(),
            pending_fetches: backlog.due,
            oldest_due_fetch_at: backlog.oldest_due_at,
            index_lag: (store.head().await?.seq - snapshot.position.seq).max(0),
            chains: store.chain_statuses().await?,
        })
    }
}
