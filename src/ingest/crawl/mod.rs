//! The crawler: takes due jobs from the store's queue, many hosts at once and few jobs per host.

mod client;
mod error;
mod fetcher;
mod guard;
mod mcp;
mod schedule;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

pub use self::fetcher::Fetcher;
use crate::agent::Target;
use crate::metrics::Metrics;
use crate::settings::FetchSettings;
use crate::store::{Claim, Completed, FetchJob, LEASE_SECONDS, Result, Store, is_on_host, random_tag};

/// Jobs held for each one that runs, so that a quick host does not wait for the store.
const QUEUE_DEPTH: usize = 4;
const IDLE_POLL: Duration = Duration::from_millis(250);
/// Answers that arrive this close together share a transaction.
const GATHERING_TIME: Duration = Duration::from_millis(20);
const ANSWERS_PER_TRANSACTION: usize = 500;
pub const LEASE_RENEWAL: Duration = Duration::from_secs(LEASE_SECONDS as u64 / 3);

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub succeeded: u64,
    pub failed: u64,
}

pub struct Crawler {
    store: Store,
    fetcher: Arc<Fetcher>,
    settings: FetchSettings,
    metrics: Arc<Metrics>,
    holder: i64,
    slots: Arc<Semaphore>,
    host_slots: HashMap<String, Arc<Semaphore>>,
    /// The host of each job that is leased and not yet recorded.
    held: HashMap<Target, String>,
    running: JoinSet<Completed>,
    tally: Tally,
}

impl Crawler {
    pub fn new(store: Store, fetcher: Arc<Fetcher>, settings: &FetchSettings, metrics: Arc<Metrics>) -> Self {
        Self {
            store,
            fetcher,
            settings: settings.clone(),
            metrics,
            holder: random_tag(),
            slots: Arc::new(Semaphore::new(settings.concurrency)),
            host_slots: HashMap::new(),
            held: HashMap::new(),
            running: JoinSet::new(),
            tally: Tally::default(),
        }
    }

    /// Works until told to stop. With `round_started_at`, it ends once it has done what was due
    /// then and what that led to.
    pub async fn run(mut self, round_started_at: Option<i64>, stop: &CancellationToken) -> Result<Tally> {
        self.store.finish_spreading().await?;
        let mut renewed_at = Instant::now();
        while !stop.is_cancelled() {
            self.take_jobs(round_started_at).await?;
            if self.running.is_empty() {
                if round_started_at.is_some() {
                    break;
                }
                stop.run_until_cancelled(tokio::time::sleep(IDLE_POLL)).await;
            } else if let Ok(Some(first)) = tokio::time::timeout(IDLE_POLL, self.running.join_next()).await {
                tokio::time::sleep(GATHERING_TIME).await;
                let finished = std::iter::once(first).chain(std::iter::from_fn(|| self.running.try_join_next()));
                let answers = finished
                    .map(|answer| answer.unwrap_or_else(|failure| std::panic::resume_unwind(failure.into_panic())));
                let answers: Vec<Completed> = answers.collect();
                self.record(&answers).await?;
            }
            if renewed_at.elapsed() > LEASE_RENEWAL {
                renewed_at = Instant::now();
                self.extend_leases(LEASE_SECONDS).await?;
            }
        }
        self.running.abort_all();
        self.extend_leases(0).await?;
        Ok(self.tally)
    }

    async fn extend_leases(&self, seconds: i64) -> Result<()> {
        self.store.extend_leases(&Vec::from_iter(self.held.keys().cloned()), self.holder, seconds).await
    }

    async fn take_jobs(&mut self, round_started_at: Option<i64>) -> Result<()> {
        let capacity = self.settings.concurrency * QUEUE_DEPTH;
        while self.held.len() < capacity {
            let mut held: HashMap<String, usize> = HashMap::new();
            self.held.values().for_each(|host| *held.entry(host.clone()).or_default() += 1);
            self.host_slots.retain(|host, _| held.contains_key(host));
            let (limit, per_host) = (capacity - self.held.len(), self.settings.per_host * QUEUE_DEPTH);
            let claim = Claim { holder: self.holder, limit, per_host, held: &held, chain_id: None, round_started_at };
            let jobs = self.store.claim(&claim).await?;
            if jobs.is_empty() {
                break;
            }
            let blocked_hosts = self.store.blocked_hosts().await?;
            jobs.into_iter().for_each(|job| self.start(job, &blocked_hosts));
        }
        Ok(())
    }

    fn start(&mut self, job: FetchJob, blocked_hosts: &HashSet<String>) {
        // Our own lease ran out and we took it again: the job is still running.
        if self.held.insert(job.target.clone(), job.host.clone()).is_some() {
            return;
        }
        if is_on_host(&job.target.address, blocked_hosts) {
            let due_at = Some(self.store.clock().now() + i64::from(self.settings.refresh_seconds));
            self.running.spawn(std::future::ready(Completed { target: job.target, memory: None, due_at }));
            return;
        }
        let host_slots =
            self.host_slots.entry(job.host.clone()).or_insert_with(|| Arc::new(Semaphore::new(self.settings.per_host)));
        let (host_slots, slots, fetcher) = (host_slots.clone(), self.slots.clone(), self.fetcher.clone());
        self.running.spawn(async move {
            let _turns = (host_slots.acquire().await, slots.acquire().await);
            Box::pin(fetcher.run(job, true)).await
        });
    }

    async fn record(&mut self, answers: &[Completed]) -> Result<()> {
        for batch in answers.chunks(ANSWERS_PER_TRANSACTION) {
            self.store.complete(batch, self.holder).await?;
        }
        for answer in answers {
            self.held.remove(&answer.target);
            let Some(memory) = &answer.memory else { continue };
            let has_failed = memory.outcome.error.is_some();
            *if has_failed { &mut self.tally.failed } else { &mut self.tally.succeeded } += 1;
            self.metrics.count_fetch(answer.target.kind, has_failed);
        }
        Ok(())
    }
}
