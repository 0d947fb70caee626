//! The crawler: takes due jobs from the store's queue, many hosts at once and few jobs per host.

mod client;
mod compression;
mod error;
mod fetcher;
mod gateways;
mod guard;
mod hosts;
mod mcp;
mod outage;
mod probe;
mod queue;
mod robots;
mod room;
mod schedule;
mod turns;
mod visit;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

pub use self::client::{Outgoing, validators};
pub use self::fetcher::{Fetcher, Turn};
use self::queue::Queue;
use self::room::Room;
use crate::agent::Target;
use crate::platform::metrics::Metrics;
use crate::settings::FetchSettings;
use crate::store::{Completed, FetchJob, LEASE_SECONDS, Result, Store, random_tag};

const IDLE_POLL: Duration = Duration::from_millis(250);
/// Answers that arrive this close together share a transaction.
const GATHERING_TIME: Duration = Duration::from_millis(20);
/// A few answers wait this much longer for company, since a transaction costs more than a fetch.
const MOST_GATHERINGS: u32 = 8;
const FEW_ANSWERS: usize = 200;
/// A round waits for a host that has been answering, and asks for no longer a pause than this.
const LONGEST_AWAITED_PAUSE_SECONDS: i64 = 15;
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
    /// The client limits each host too. These keep the jobs that wait for their own host from taking `slots`.
    host_slots: HashMap<String, Arc<Semaphore>>,
    /// The host of each job that is leased and not yet recorded.
    held: HashMap<Target, String>,
    queue: Queue,
    /// The hosts that gave a document since the round last waited for one.
    productive_hosts: HashSet<String>,
    running: JoinSet<(Completed, Option<Room>)>,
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
            queue: Queue::new(settings.concurrency, settings.per_host),
            productive_hosts: HashSet::new(),
            running: JoinSet::new(),
            tally: Tally::default(),
        }
    }

    /// Works until told to stop. With `round_started_at`, it ends once it has done what was due
    /// then and what that led to, and other processes have done their part of it.
    pub async fn run(mut self, round_started_at: Option<i64>, stop: &CancellationToken) -> Result<Tally> {
        let mut renewed_at = Instant::now();
        while !stop.is_cancelled() {
            // Asked first, so that whatever those fetches lead to is seen by the scan.
            let is_idle = self.running.is_empty();
            let awaits_others = match round_started_at {
                Some(started_at) if is_idle => self.store.has_held_fetches(started_at).await?,
                _ => false,
            };
            self.take_jobs(round_started_at).await?;
            if !self.running.is_empty() {
                let (answers, _rooms): (Vec<_>, Vec<_>) = self.gather().await.into_iter().unzip();
                self.record(&answers).await?;
            } else if round_started_at.is_none() || awaits_others {
                stop.run_until_cancelled(tokio::time::sleep(IDLE_POLL)).await;
            } else if stop.run_until_cancelled(self.store.spread_answers(None)).await.transpose()? == Some(true) {
                // Those answers may lead to further fetches.
                continue;
            } else if let Some(pause) = self.pause_worth_waiting_for() {
                stop.run_until_cancelled(tokio::time::sleep(pause)).await;
            } else {
                break;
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

    async fn gather(&mut self) -> Vec<(Completed, Option<Room>)> {
        let Ok(Some(first)) = tokio::time::timeout(IDLE_POLL, self.running.join_next()).await else {
            return Vec::new();
        };
        let mut finished = vec![first];
        for _ in 0..MOST_GATHERINGS {
            tokio::time::sleep(GATHERING_TIME).await;
            finished.extend(std::iter::from_fn(|| self.running.try_join_next()));
            if finished.len() >= FEW_ANSWERS || self.running.len() <= finished.len() {
                break;
            }
        }
        let answers = finished.into_iter();
        answers.map(|answer| answer.unwrap_or_else(|failure| std::panic::resume_unwind(failure.into_panic()))).collect()
    }

    fn pause_worth_waiting_for(&mut self) -> Option<Duration> {
        let now = self.store.clock().now();
        let pauses = self.productive_hosts.iter().map(|host| (self.queue.rest_end(host) - now, host));
        let (seconds, host) =
            pauses.filter(|(seconds, _)| (1..=LONGEST_AWAITED_PAUSE_SECONDS).contains(seconds)).min()?;
        self.productive_hosts.remove(&host.clone());
        Some(Duration::from_secs(seconds.unsigned_abs()))
    }

    async fn take_jobs(&mut self, round_started_at: Option<i64>) -> Result<()> {
        self.lease_waiting_jobs(round_started_at).await?;
        if self.queue.is_scan_due() || self.running.is_empty() {
            self.queue.scan(&self.store, round_started_at).await?;
            self.host_slots.retain(|host, _| self.queue.is_held(host));
            if round_started_at.is_none() {
                self.productive_hosts.clear();
            }
            self.lease_waiting_jobs(round_started_at).await?;
        }
        Ok(())
    }

    /// Another process may have taken some of them since the scan.
    async fn lease_waiting_jobs(&mut self, round_started_at: Option<i64>) -> Result<()> {
        loop {
            let ids = self.queue.next_ids(self.store.clock().now());
            if ids.is_empty() {
                return Ok(());
            }
            self.fetcher.hosts().load(&self.store).await?;
            for chunk in ids.chunks(ANSWERS_PER_TRANSACTION) {
                let jobs = self.store.claim(chunk.to_vec(), round_started_at, self.holder).await?;
                jobs.into_iter().for_each(|job| self.start(job));
            }
        }
    }

    fn start(&mut self, job: FetchJob) {
        // Our own lease ran out and we took it again: the job is still running.
        if self.held.contains_key(&job.target) {
            return;
        }
        self.held.insert(job.target.clone(), job.host.clone());
        self.queue.started(&job.host);
        if self.fetcher.hosts().is_blocked(&job.target.address) {
            let due_at = self.store.clock().now() + i64::from(self.settings.refresh_seconds);
            self.running.spawn(std::future::ready((Completed::put_off(job.target, due_at), None)));
            return;
        }
        let host_slots =
            self.host_slots.entry(job.host.clone()).or_insert_with(|| Arc::new(Semaphore::new(self.settings.per_host)));
        let host_slots = host_slots.clone();
        let slots = self.slots.clone();
        let fetcher = self.fetcher.clone();
        self.running.spawn(async move {
            let _turn = host_slots.acquire().await;
            let (answer, room) = Box::pin(fetcher.run(job, Turn::Queued(&slots))).await;
            (answer, Some(room))
        });
    }

    async fn record(&mut self, answers: &[Completed]) -> Result<()> {
        self.fetcher.hosts().save(&self.store).await?;
        for batch in answers.chunks(ANSWERS_PER_TRANSACTION) {
            self.store.complete(batch, self.holder).await?;
        }
        for answer in answers {
            let host = self.held.remove(&answer.target).unwrap_or_default();
            self.queue.finished(&host, answer.memory.is_some());
            let has_failed = answer.memory.as_ref().is_none_or(|memory| memory.failures > 0);
            if !has_failed {
                self.productive_hosts.insert(host);
            } else if let Some(end) = self.fetcher.pause_end(&answer.target)
                // The jobs of a failing host are still taken, so that its addresses cease to count as online.
                && !self.fetcher.host_keeps_failing(&answer.target)
            {
                self.queue.rest(&host, end);
            }
            if answer.memory.is_none() {
                continue;
            }
            *if has_failed { &mut self.tally.failed } else { &mut self.tally.succeeded } += 1;
            self.metrics.count_fetch(answer.target.kind, has_failed);
        }
        Ok(())
    }
}
