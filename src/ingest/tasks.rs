//! The one list of background work. `serve` keeps each task running, and `index` runs each once.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio_util::sync::CancellationToken;

use super::Ingest;
use super::chain::ChainFollower;
use super::crawl::{Crawler, Fetcher, Tally};
use super::sources::Puller;
use crate::agent::DAY_SECONDS;
use crate::derived::StoreFollower;
use crate::derived::plan::FetchPlan;
use crate::derived::vectors::Vectors;

/// When chains or sources take longer than this, a round starts to fetch for the agents that it has so far.
const HEAD_START: Duration = Duration::from_secs(30);
const REPLAN_INTERVAL: Duration = Duration::from_secs(1);
const VECTORS_INTERVAL: Duration = Duration::from_millis(250);
const SPREAD_INTERVAL: Duration = Duration::from_millis(250);
const LEASE_SWEEP_INTERVAL: Duration = Duration::from_millis(250);
const LONGEST_PRUNE_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub enum Task {
    Replan,
    Chain(Arc<ChainFollower>),
    Pull(Arc<Puller>),
    Crawl(Arc<Fetcher>),
    SpreadAnswers,
    ExpireLeases,
    QueueTexts(Arc<Vectors>),
    Embed(Arc<Vectors>),
    LoadVectors(Arc<Vectors>),
    PruneLog,
}

impl Task {
    /// For logs and metrics.
    pub fn name(&self) -> String {
        match self {
            Self::Replan => "fetch plan".to_owned(),
            Self::Chain(chain) => format!("chain {}", chain.id()),
            Self::Pull(source) => format!("source {}", source.name()),
            Self::Crawl(_) => "crawler".to_owned(),
            Self::SpreadAnswers => "answers".to_owned(),
            Self::ExpireLeases => "lease".to_owned(),
            Self::QueueTexts(_) => "text queue".to_owned(),
            Self::Embed(_) => "embedding".to_owned(),
            Self::LoadVectors(_) => "vectors".to_owned(),
            Self::PruneLog => "tidying".to_owned(),
        }
    }
}

/// Hears of each block that a chain reaches.
pub trait ChainProgress: Sync {
    fn reached(&self, chain_id: i64, block: i64, head: i64);
}

/// What running tasks once came to.
#[derive(Default)]
pub struct Round {
    pub fetches: Tally,
    /// A chain, a source or an embedding service that fails leaves the other tasks to finish.
    pub failures: Vec<String>,
    pub warnings: Vec<String>,
}

impl Ingest {
    /// The tasks in stages. Each stage makes work for the later ones.
    pub fn stages(&self) -> Vec<Vec<Task>> {
        vec![
            vec![Task::Replan],
            self.chains.iter().cloned().map(Task::Chain).chain(self.sources.iter().cloned().map(Task::Pull)).collect(),
            self.fetcher.iter().cloned().map(Task::Crawl).collect(),
            vec![Task::SpreadAnswers, Task::ExpireLeases],
            self.vectors.iter().cloned().map(Task::QueueTexts).collect(),
            self.vectors.iter().cloned().map(Task::Embed).collect(),
            self.vectors.iter().cloned().map(Task::LoadVectors).collect(),
            vec![Task::PruneLog],
        ]
    }

    /// Does what is due now, and what that leads to. With `asks_for_all`, no source is asked only for changes.
    pub async fn run_round(
        &self,
        asks_for_all: bool,
        progress: &dyn ChainProgress,
        stop: &CancellationToken,
    ) -> anyhow::Result<Round> {
        let mut whole = Round::default();
        for stage in self.stages() {
            let stage_ended = stop.child_token();
            let tasks = async {
                let _at_end = stage_ended.drop_guard_ref();
                join_all(stage.iter().map(|task| self.run_once(task, asks_for_all, progress, stop))).await
            };
            let (parts, meanwhile) = tokio::join!(tasks, self.crawl_beside(&stage, &stage_ended));
            for part in parts.into_iter().chain([meanwhile]) {
                let part = part?;
                whole.fetches.succeeded += part.fetches.succeeded;
                whole.fetches.failed += part.fetches.failed;
                whole.failures.extend(part.failures);
                whole.warnings.extend(part.warnings);
            }
        }
        Ok(whole)
    }

    async fn crawl_beside(&self, stage: &[Task], stage_ended: &CancellationToken) -> anyhow::Result<Round> {
        let mut round = Round::default();
        if let Some(fetcher) =
            self.fetcher.as_ref().filter(|_| matches!(stage.first(), Some(Task::Chain(_) | Task::Pull(_))))
            && stage_ended.run_until_cancelled(tokio::time::sleep(HEAD_START)).await.is_some()
        {
            round.fetches = self.crawler(fetcher).run(None, stage_ended).await?;
        }
        Ok(round)
    }

    async fn replan(&self, stop: &CancellationToken) -> anyhow::Result<()> {
        stop.run_until_cancelled(self.store.finish_sweep()).await.transpose()?;
        Ok(FetchPlan.catch_up(&self.store, stop).await?)
    }

    async fn run_once(
        &self,
        task: &Task,
        asks_for_all: bool,
        progress: &dyn ChainProgress,
        stop: &CancellationToken,
    ) -> anyhow::Result<Round> {
        let mut round = Round::default();
        match task {
            Task::Replan => self.replan(stop).await?,
            Task::Chain(chain) => {
                let report = |block, head| progress.reached(chain.id(), block, head);
                match chain.catch_up(&report, stop).await {
                    Ok(warning) => round.warnings.extend(warning.map(|warning| format!("{}: {warning}", task.name()))),
                    Err(error) => round.failures.push(format!("{}: {error}", task.name())),
                }
            }
            Task::Pull(source) => {
                let pull = source.pull_once(asks_for_all, stop).await?.unwrap_or_default();
                round.failures.extend(pull.error.map(|error| format!("{}: {error}", task.name())));
                round.warnings.extend(pull.warning.map(|warning| format!("{}: {warning}", task.name())));
            }
            Task::Crawl(fetcher) => {
                round.fetches = self.crawler(fetcher).run(Some(self.store.clock().now()), stop).await?
            }
            Task::SpreadAnswers => self.spread_answers(stop).await?,
            Task::ExpireLeases => self.store.expire_leases().await?,
            Task::QueueTexts(vectors) => vectors.queue_texts(stop).await?,
            Task::Embed(vectors) => {
                round.failures.extend(vectors.embed_waiting(stop).await?.map(|error| error.to_string()))
            }
            // A round searches nothing.
            Task::LoadVectors(_) => {}
            Task::PruneLog => self.prune_log(stop).await?,
        }
        Ok(round)
    }

    /// Ends only when told to stop, or with an error.
    pub async fn keep_running(&self, task: &Task, stop: &CancellationToken) -> anyhow::Result<()> {
        match task {
            Task::Replan => repeat(REPLAN_INTERVAL, stop, || self.replan(stop)).await?,
            Task::Chain(chain) => chain.follow(stop).await?,
            Task::Pull(source) => source.keep_pulling(stop).await?,
            Task::Crawl(fetcher) => self.crawler(fetcher).run(None, stop).await.map(drop)?,
            Task::SpreadAnswers => repeat(SPREAD_INTERVAL, stop, || self.spread_answers(stop)).await?,
            Task::ExpireLeases => repeat(LEASE_SWEEP_INTERVAL, stop, || self.store.expire_leases()).await?,
            Task::QueueTexts(vectors) => repeat(VECTORS_INTERVAL, stop, || vectors.queue_texts(stop)).await?,
            Task::Embed(vectors) => vectors.keep_embedding(stop).await?,
            Task::LoadVectors(vectors) => repeat(VECTORS_INTERVAL, stop, || vectors.load()).await?,
            Task::PruneLog => {
                let retention = Duration::from_secs(self.settings.index.change_retention_seconds.max(1).into());
                let interval = retention.min(LONGEST_PRUNE_INTERVAL);
                // Subscribers that resume after a restart get a moment to read what they missed.
                stop.run_until_cancelled(tokio::time::sleep(interval)).await;
                repeat(interval, stop, || self.prune_log(stop)).await?;
            }
        }
        Ok(())
    }

    fn crawler(&self, fetcher: &Arc<Fetcher>) -> Crawler {
        Crawler::new(self.store.clone(), fetcher.clone(), &self.settings.fetch, self.metrics.clone())
    }

    async fn spread_answers(&self, stop: &CancellationToken) -> crate::store::Result<()> {
        stop.run_until_cancelled(self.store.spread_answers(None)).await.transpose().map(drop)
    }

    async fn prune_log(&self, stop: &CancellationToken) -> crate::store::Result<()> {
        let pruning = async {
            let cutoff = self.store.clock().now() - i64::from(self.settings.index.history_days) * DAY_SECONDS;
            self.store.prune_events(cutoff).await?;
            self.store.prune_spans(cutoff).await?;
            self.store.prune_gone_servers(cutoff).await?;
            self.store.prune_log(self.settings.index.change_retention_seconds.into()).await
        };
        stop.run_until_cancelled(pruning).await.transpose().map(drop)
    }
}

async fn repeat<E, F: Future<Output = Result<(), E>>>(
    pause: Duration,
    stop: &CancellationToken,
    work: impl Fn() -> F,
) -> Result<(), E> {
    while !stop.is_cancelled() {
        work().await?;
        stop.run_until_cancelled(tokio::time::sleep(pause)).await;
    }
    Ok(())
}
