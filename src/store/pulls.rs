//! Who pulls each source, how did that go, and which agents does it list?

use sea_orm::{ColumnTrait, EntityTrait, PaginatorTrait, QueryFilter, QueryOrder};
use serde::Serialize;

pub use super::entities::pulls::Model as Pull;
use super::entities::{pulled_agents, pulls};
use super::keys::stored_key;
use super::{LEASE_SECONDS, Result, Store, StoreError, Txn, bulk};
use crate::agent::{AgentKey, Sources};

const KEYS_PER_READ: u64 = 1000;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SourceStatus {
    pub name: String,
    pub kind: String,
    pub agents: u64,
    pub last_attempt_at: Option<i64>,
    pub last_success_at: Option<i64>,
    /// Why the last pull failed.
    pub error: Option<String>,
    /// What a pull that succeeded had to leave out.
    pub warning: Option<String>,
}

fn membership(source: &str, key: &AgentKey) -> pulled_agents::Model {
    pulled_agents::Model { source: source.to_owned(), chain_id: key.chain_id, agent_id: key.id.to_string() }
}

fn agents_of(source: &str) -> sea_orm::Select<pulled_agents::Entity> {
    pulled_agents::Entity::find().filter(pulled_agents::Column::Source.eq(source))
}

impl Txn<'_> {
    /// Keeps the list of each source's agents in step with their records before and after a change.
    pub(super) async fn note_sources<'a>(
        &self,
        changes: impl Iterator<Item = (&'a AgentKey, &'a Sources, &'a Sources)>,
    ) -> Result<()> {
        let (mut joined, mut left) = (Vec::new(), Vec::new());
        for (key, before, after) in changes {
            for (rows, one, other) in [(&mut joined, after, before), (&mut left, before, after)] {
                let only_in_one = one.pulled.iter().filter(|pulled| other.pulled_from(&pulled.source).is_none());
                rows.extend(only_in_one.map(|pulled| membership(&pulled.source, key)));
            }
        }
        bulk::upsert(&self.db, &joined).await?;
        bulk::delete(&self.db, &left).await
    }

    /// Fails unless `holder` still has the lease.
    pub async fn held_pull(&self, source: &str, holder: i64) -> Result<Pull> {
        let row = pulls::Entity::find_by_id(source).one(&self.db).await?;
        row.filter(|row| row.lease_holder == Some(holder)).ok_or_else(|| StoreError::SourceTakenOver(source.to_owned()))
    }

    /// Takes one source's records from these agents. Gives how many had one.
    pub async fn forget_pulled(&mut self, source: &str, keys: Vec<AgentKey>) -> Result<usize> {
        let mut edits = self.load(keys).await?;
        edits.iter_mut().for_each(|(_, sources)| sources.set_pulled(source, None));
        Ok(self.save(edits).await?.len())
    }
}

impl Store {
    pub async fn pull(&self, source: &str) -> Result<Option<Pull>> {
        Ok(pulls::Entity::find_by_id(source).one(&self.reader).await?)
    }

    /// Takes the lease, unless another process has it or has pulled since `seen` was read.
    pub async fn claim_pull(&self, seen: Option<&Pull>, wanted: Pull, holder: i64) -> Result<Option<Pull>> {
        let (txn, now) = (self.begin().await?, self.clock.now());
        let stored = pulls::Entity::find_by_id(&wanted.name).one(&txn.db).await?;
        if stored.as_ref() != seen || stored.is_some_and(|row| row.leased_until > now) {
            return Ok(None);
        }
        let row = Pull { lease_holder: Some(holder), leased_until: now + LEASE_SECONDS, ..wanted };
        bulk::upsert(&txn.db, std::slice::from_ref(&row)).await?;
        txn.commit().await.map(|_| Some(row))
    }

    /// Changes a source's row, for the process that has its lease.
    pub async fn update_pull(&self, source: &str, holder: i64, change: impl FnOnce(&mut Pull)) -> Result<()> {
        let txn = self.begin().await?;
        let mut row = txn.held_pull(source, holder).await?;
        change(&mut row);
        bulk::upsert(&txn.db, &[row]).await?;
        txn.commit().await.map(drop)
    }

    /// The next of a source's agents, in the store's own order.
    pub async fn pulled_keys(&self, source: &str, after: Option<&AgentKey>) -> Result<Vec<AgentKey>> {
        let after = after.map(|key| membership(source, key));
        let rows = bulk::page_after(&self.reader, agents_of(source), after.as_ref(), KEYS_PER_READ).await?;
        rows.iter().map(|row| stored_key(row.chain_id, &row.agent_id)).collect()
    }

    /// The sources that are or were pulled.
    pub async fn source_statuses(&self) -> Result<Vec<SourceStatus>> {
        let mut statuses = Vec::new();
        for row in pulls::Entity::find().order_by_asc(pulls::Column::Name).all(&self.reader).await? {
            let agents = agents_of(&row.name).count(&self.reader).await?;
            let Pull { name, kind, attempted_at, succeeded_at, error, warning, .. } = row;
            statuses.push(SourceStatus {
                name,
                kind,
                agents,
                last_attempt_at: attempted_at,
                last_success_at: succeeded_at,
                error,
                warning,
            });
        }
        Ok(statuses)
    }

    /// Takes a source's records from all agents, and then forgets the source. Gives how many there were.
    pub async fn remove_source(&self, source: &str) -> Result<usize> {
        let mut removed = 0;
        loop {
            let keys = self.pulled_keys(source, None).await?;
            let mut txn = self.begin().await?;
            let row = pulls::Entity::find_by_id(source).one(&txn.db).await?;
            let row =
                row.ok_or_else(|| StoreError::Refused(format!("there is no source {source}; `status` lists them")))?;
            removed += txn.forget_pulled(source, keys).await?;
            if agents_of(source).one(&txn.db).await?.is_none() {
                bulk::delete(&txn.db, &[row]).await?;
                return txn.commit().await.map(|_| removed);
            }
            // This ends a pull that is under way, and a later one starts afresh.
            bulk::upsert(&txn.db, &[Pull { lease_holder: None, checkpoint: None, ..row }]).await?;
            txn.commit().await?;
        }
    }
}
