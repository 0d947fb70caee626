//! Who pulls each source, how did that go, and which agents does it list?

use std::collections::HashMap;

use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, PaginatorTrait, QueryFilter, QueryOrder};
use serde::Serialize;

pub use super::entities::pulls::Model as Pull;
use super::entities::{catalogue_id, pulled_agents, pulls};
use super::keys::stored_key;
use super::{LEASE_SECONDS, Result, Store, StoreError, Txn, bulk};
use crate::agent::{AgentKey, Pulled, Sources};

/// However often a source is pulled, one pull may take this long.
const LEAST_PATIENCE_SECONDS: i64 = 60;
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
    /// False once it has left the settings.
    pub is_pulled: bool,
    /// No pull has ended for two of its intervals: one hangs, or nothing pulls it.
    pub is_overdue: bool,
    /// Agents that it no longer lists, and that stay until the operator agrees.
    pub withheld_removals: u64,
}

impl SourceStatus {
    /// The command that accepts the withheld removals, for a shell.
    pub fn accepting_command(name: &str) -> String {
        let is_plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.:".contains(letter));
        let word = if is_plain { name.to_owned() } else { format!("'{}'", name.replace('\'', r"'\''")) };
        format!("agentdex remove --source {word} --missing")
    }
}

/// The place of each source, by which an agent's records are kept.
pub(super) struct SourceOrder(HashMap<String, i64>);

impl SourceOrder {
    pub async fn load(db: &impl ConnectionTrait) -> Result<Self> {
        Ok(Self(pulls::Entity::find().all(db).await?.into_iter().map(|row| (row.name, row.place)).collect()))
    }

    fn rank<'a>(&self, pulled: &'a Pulled) -> (i64, &'a str) {
        (self.0.get(&pulled.source).copied().unwrap_or(i64::MAX), &pulled.source)
    }

    pub fn sort(&self, sources: &mut Sources) {
        sources.pulled.sort_by(|one, other| self.rank(one).cmp(&self.rank(other)));
    }

    pub fn holds_for(&self, sources: &Sources) -> bool {
        sources.pulled.is_sorted_by_key(|pulled| self.rank(pulled))
    }
}

fn membership(source: &str, key: &AgentKey) -> pulled_agents::Model {
    let chain_id = key.chain_id;
    let agent_id = key.id.to_string();
    pulled_agents::Model { source: source.to_owned(), chain_id, agent_id, is_missing: false }
}

fn agents_of(source: &str) -> sea_orm::Select<pulled_agents::Entity> {
    pulled_agents::Entity::find().filter(pulled_agents::Column::Source.eq(source))
}

fn missing_agents_of(source: &str) -> sea_orm::Select<pulled_agents::Entity> {
    agents_of(source).filter(pulled_agents::Column::IsMissing.eq(true))
}

fn keys_of(rows: &[pulled_agents::Model]) -> Result<Vec<AgentKey>> {
    rows.iter().map(|row| stored_key(row.chain_id, &row.agent_id)).collect()
}

fn no_such_source(source: &str) -> StoreError {
    StoreError::Refused(format!("there is no source {source}; `status` lists them"))
}

impl Txn<'_> {
    /// Keeps the list of each source's agents in step with their records before and after a change.
    pub(super) async fn note_sources<'a>(
        &self,
        changes: impl Iterator<Item = (&'a AgentKey, &'a Sources, &'a Sources)>,
    ) -> Result<()> {
        let mut joined = Vec::new();
        let mut left = Vec::new();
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

    /// Each of these agents has a record from the source.
    pub async fn mark_missing(&self, source: &str, keys: &[AgentKey], is_missing: bool) -> Result<()> {
        let rows = keys.iter().map(|key| pulled_agents::Model { is_missing, ..membership(source, key) });
        bulk::upsert(&self.db, &Vec::from_iter(rows)).await
    }

    /// Takes one source's records from these agents. Gives how many had one.
    pub async fn forget_pulled(&mut self, source: &str, keys: Vec<AgentKey>) -> Result<usize> {
        self.edit_each(keys, |_, sources| sources.set_pulled(source, None)).await
    }
}

impl Store {
    /// By this, a catalogue that pulls knows the records that came from itself.
    pub async fn catalogue_id(&self) -> Result<String> {
        let row = catalogue_id::Entity::find().one(&self.reader).await?;
        Ok(format!("{:x}", row.ok_or_else(|| StoreError::Unreadable("it has no id".to_owned()))?.id))
    }

    /// Puts the sources of the settings first, in their order. Any others follow as they stood, and are retired.
    pub async fn order_sources(&self, configured: Vec<Pull>) -> Result<()> {
        let in_order = || pulls::Entity::find().order_by_asc(pulls::Column::Place).order_by_asc(pulls::Column::Name);
        // A start under the same settings waits for no other writer.
        let stored = in_order().all(&self.reader).await?;
        if reordered(&stored, &configured) == stored {
            return Ok(());
        }
        let txn = self.begin().await?;
        let stored = in_order().all(&txn.db).await?;
        let rows = reordered(&stored, &configured);
        let has_moved = |old: &Pull| rows.iter().any(|row| row.name == old.name && row.place != old.place);
        if stored.len() > 1 && stored.iter().any(has_moved) {
            txn.begin_sweep().await?;
        }
        bulk::upsert(&txn.db, &rows).await?;
        txn.commit().await.map(drop)
    }

    /// For a process that still pulls a source which another's settings lack.
    pub async fn end_retirement(&self, source: &str) -> Result<()> {
        let txn = self.begin().await?;
        if let Some(row) = pulls::Entity::find_by_id(source).one(&txn.db).await? {
            bulk::upsert(&txn.db, &[Pull { is_retired: false, ..row }]).await?;
        }
        txn.commit().await.map(drop)
    }

    pub async fn pull(&self, source: &str) -> Result<Option<Pull>> {
        Ok(pulls::Entity::find_by_id(source).one(&self.reader).await?)
    }

    /// Takes the lease, unless another process has it or has pulled since `seen` was read.
    pub async fn claim_pull(&self, seen: Option<&Pull>, wanted: Pull, holder: i64) -> Result<Option<Pull>> {
        let txn = self.begin().await?;
        let now = self.clock.now();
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
        keys_of(&bulk::page_after(&self.reader, agents_of(source), after.as_ref(), KEYS_PER_READ).await?)
    }

    /// How many agents have a record from the source, and how many of those it no longer lists.
    pub async fn count_pulled(&self, source: &str) -> Result<(u64, u64)> {
        Ok((agents_of(source).count(&self.reader).await?, missing_agents_of(source).count(&self.reader).await?))
    }

    /// The sources that are or were pulled.
    pub async fn source_statuses(&self, interval_of: impl Fn(&str) -> i64 + Send) -> Result<Vec<SourceStatus>> {
        let mut statuses = Vec::new();
        for row in pulls::Entity::find().order_by_asc(pulls::Column::Name).all(&self.reader).await? {
            let (agents, withheld_removals) = self.count_pulled(&row.name).await?;
            let Pull { name, kind, attempted_at, succeeded_at, error, warning, is_retired, .. } = row;
            let patience = (2 * interval_of(&name)).max(LEAST_PATIENCE_SECONDS);
            statuses.push(SourceStatus {
                is_overdue: !is_retired && attempted_at.is_some_and(|ended| self.clock.now() - ended > patience),
                name,
                kind,
                agents,
                last_attempt_at: attempted_at,
                last_success_at: succeeded_at,
                error,
                warning,
                is_pulled: !is_retired,
                withheld_removals,
            });
        }
        Ok(statuses)
    }

    /// Carries out the removals that were withheld. Gives how many there were.
    pub async fn remove_missing(&self, source: &str) -> Result<usize> {
        let mut removed = 0;
        let mut last = None;
        loop {
            let mut txn = self.begin().await?;
            let row = pulls::Entity::find_by_id(source).one(&txn.db).await?.ok_or_else(|| no_such_source(source))?;
            let mut rows = bulk::page_after(&txn.db, missing_agents_of(source), last.as_ref(), KEYS_PER_READ).await?;
            if rows.is_empty() {
                bulk::upsert(&txn.db, &[Pull { warning: row.warning.filter(|_| removed == 0), ..row }]).await?;
                return txn.commit().await.map(|_| removed);
            }
            removed += txn.forget_pulled(source, keys_of(&rows)?).await?;
            txn.commit().await?;
            last = rows.pop();
        }
    }

    /// Takes a source's records from all agents, and then forgets the source. Gives how many there were.
    pub async fn remove_source(&self, source: &str) -> Result<usize> {
        let mut removed = 0;
        loop {
            let keys = self.pulled_keys(source, None).await?;
            let mut txn = self.begin().await?;
            let row = pulls::Entity::find_by_id(source).one(&txn.db).await?;
            let row = row.ok_or_else(|| no_such_source(source))?;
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

fn reordered(stored: &[Pull], configured: &[Pull]) -> Vec<Pull> {
    let find = |rows: &[Pull], name: &str| rows.iter().find(|row| row.name == name).cloned();
    let pulled =
        configured.iter().map(|new| Pull { is_retired: false, ..find(stored, &new.name).unwrap_or(new.clone()) });
    let others = stored.iter().filter(|old| find(configured, &old.name).is_none());
    let retired = others.map(|old| Pull { is_retired: true, ..old.clone() });
    pulled.chain(retired).zip(1..).map(|(row, place)| Pull { place, ..row }).collect()
}
