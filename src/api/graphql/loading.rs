//! What the agents of one page need from the store or from other agents. Each kind is loaded once for them all.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::TryStreamExt;
use tokio::sync::OnceCell;

use super::Scope;
use crate::agent::{Agent, AgentKey, ChainRecord, CopyGroup, Origin, RecordBody, Target};
use crate::catalogue::budget::Reservation;
use crate::catalogue::error::Result;
use crate::catalogue::{FetchTimes, Hit, SignsOfLife};

#[derive(Default)]
pub struct Times(HashMap<Target, FetchTimes>);

impl Times {
    pub fn of(&self, target: &Option<Target>) -> FetchTimes {
        target.as_ref().and_then(|target| self.0.get(target)).copied().unwrap_or_default()
    }
}

pub struct Metadata {
    by_agent: HashMap<AgentKey, Vec<Arc<ChainRecord>>>,
    _reservation: Reservation,
}

#[derive(Default)]
pub struct Loader {
    hits: Vec<Hit>,
    /// In place of hits.
    from_feed: Option<Arc<Agent>>,
    change_seq: Option<i64>,
    copy_counts: OnceCell<Result<HashMap<CopyGroup, u64>>>,
    publisher_counts: OnceCell<Result<HashMap<String, u64>>>,
    card_times: OnceCell<Result<Times>>,
    all_times: OnceCell<Result<Times>>,
    metadata_keys: OnceCell<Result<Metadata>>,
    metadata_values: OnceCell<Result<Metadata>>,
    last_seen: OnceCell<Result<HashMap<AgentKey, i64>>>,
}

/// A failure is kept too, so that a database that is down is asked only once.
async fn once<T>(cell: &OnceCell<Result<T>>, load: impl Future<Output = Result<T>>) -> Result<&T> {
    cell.get_or_init(|| load).await.as_ref().map_err(Clone::clone)
}

impl Loader {
    pub fn of_hits(hits: &[Hit]) -> Arc<Self> {
        Arc::new(Self { hits: hits.to_vec(), ..Self::default() })
    }

    pub fn of_change(agent: Arc<Agent>, seq: i64) -> Arc<Self> {
        Arc::new(Self { from_feed: Some(agent), change_seq: Some(seq), ..Self::default() })
    }

    /// The log entry at which these agents stand.
    pub async fn log_seq(&self, scope: &Scope) -> Result<i64> {
        match self.change_seq {
            Some(seq) => Ok(seq),
            None => Ok(scope.snapshot().await?.position.seq),
        }
    }

    pub fn hits(&self) -> &[Hit] {
        &self.hits
    }

    /// A little of each agent. Only one whole agent is in memory at a time.
    async fn gather<T>(&self, scope: &Scope, pick: fn(&Agent) -> T) -> Result<Vec<T>> {
        let mut picked = Vec::from_iter(self.from_feed.as_deref().map(pick));
        for hit in &self.hits {
            picked.push(pick(&*hit.agent()?));
            scope.permit().pause().await;
        }
        Ok(picked)
    }

    async fn load_times(&self, scope: &Scope, pick: fn(&Agent) -> Vec<Target>) -> Result<Times> {
        let targets = self.gather(scope, pick).await?;
        let targets: Vec<&Target> = targets.iter().flatten().collect();
        let _turn = scope.store_turn.lock().await;
        Ok(Times(scope.app.catalogue.fetch_times(&targets).await?))
    }

    pub async fn card_times(&self, scope: &Scope) -> Result<&Times> {
        once(&self.card_times, self.load_times(scope, |agent| Vec::from_iter(agent.card_dated_by.clone()))).await
    }

    pub async fn all_times(&self, scope: &Scope) -> Result<&Times> {
        let targets = |agent: &Agent| {
            let documents = [&agent.registration, &agent.card, &agent.mcp_server];
            let of_probes = agent.probes.iter().map(|probe| &probe.target);
            documents.iter().map(|status| &status.target).chain(of_probes).flatten().cloned().collect()
        };
        once(&self.all_times, self.load_times(scope, targets)).await
    }

    /// In Unix milliseconds.
    pub async fn last_seen(&self, scope: &Scope, key: &AgentKey) -> Result<Option<i64>> {
        let load = async {
            let signs = self.gather(scope, SignsOfLife::of).await?;
            let _turn = scope.store_turn.lock().await;
            scope.app.catalogue.last_seen(&signs).await
        };
        Ok(once(&self.last_seen, load).await?.get(key).copied())
    }

    pub async fn copy_count(&self, scope: &Scope, group: CopyGroup) -> Result<u64> {
        let load = async {
            let of_change = self.from_feed.iter().map(|agent| agent.copy_group);
            let groups = self.hits.iter().map(Hit::copy_group).chain(of_change).collect();
            scope.app.catalogue.copy_counts(scope.permit(), scope.snapshot().await?.clone(), groups).await
        };
        Ok(once(&self.copy_counts, load).await?.get(&group).map_or(1, |count| (*count).max(1)))
    }

    pub async fn publisher_count(&self, scope: &Scope, publisher: Option<&str>) -> Result<u64> {
        let Some(publisher) = publisher else { return Ok(1) };
        let load = async {
            let publishers = self.gather(scope, |agent| agent.publisher.clone()).await?.into_iter().flatten().collect();
            scope.app.catalogue.publisher_counts(scope.permit(), scope.snapshot().await?.clone(), publishers).await
        };
        Ok(once(&self.publisher_counts, load).await?.get(publisher).map_or(1, |count| (*count).max(1)))
    }

    /// Values can be large, so they are dropped as they arrive unless they are wanted.
    pub async fn metadata(&self, scope: &Scope, key: &AgentKey, with_values: bool) -> Result<&[Arc<ChainRecord>]> {
        let cell = if with_values { &self.metadata_values } else { &self.metadata_keys };
        let loaded = once(cell, self.load_metadata(scope, with_values)).await?;
        Ok(loaded.by_agent.get(key).map_or(&[], Vec::as_slice))
    }

    async fn load_metadata(&self, scope: &Scope, with_values: bool) -> Result<Metadata> {
        let keys = self.gather(scope, |agent| (agent.origin == Origin::Chain).then(|| agent.key.clone())).await?;
        let keys: Vec<AgentKey> = keys.into_iter().flatten().collect();
        let mut by_agent = HashMap::<_, Vec<_>>::new();
        let reservation = scope.permit().reservation();
        let _turn = scope.store_turn.lock().await;
        let mut records = scope.app.catalogue.metadata_of(&keys);
        while let Some((key, mut record)) = records.try_next().await? {
            let RecordBody::Metadata(entry) = &mut record.body else { continue };
            if !with_values {
                entry.value = Default::default();
            }
            scope.charge(entry.key.len() + entry.value.len())?;
            scope.fatal(reservation.add(2 * size_of::<ChainRecord>()))?;
            by_agent.entry(key).or_default().push(Arc::new(record));
            scope.permit().pause().await;
        }
        Ok(Metadata { by_agent, _reservation: reservation })
    }
}
