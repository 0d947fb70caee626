//! The fetch queue: what is due, who holds it, and how an answer reaches the agents that wait for it.

use std::collections::{BTreeMap, HashMap};

use sea_orm::sea_query::{Expr, LockBehavior, LockType};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, TransactionTrait,
};
use serde::{Deserialize, Serialize};

use super::agents::stored_key;
use super::entities::fetch_links;
use super::entities::fetches::{self, Column};
use super::{Result, Store, StoreError, Txn, bulk};
use crate::agent::{Outcome, Target, TargetKind};

/// How long a claim lasts unless its holder renews it.
pub const LEASE_SECONDS: i64 = 15;
const AGENTS_PER_TRANSACTION: u64 = 1000;
/// Every `Target::chain_host` is between these, and no `host:port` is.
const CHAIN_HOSTS: (&str, &str) = ("chain 0", "chain :");

/// What is remembered about a target from one fetch to the next. Stored as JSON.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FetchMemory {
    pub outcome: Outcome,
    pub validators: Validators,
    pub failures: u32,
    pub failing_since: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Validators {
    pub etag: Option<String>,
    pub last_modified: Option<String>,
}

#[derive(Clone, Debug)]
pub struct FetchJob {
    pub target: Target,
    pub host: String,
    pub memory: FetchMemory,
}

#[derive(Clone, Debug)]
pub struct Completed {
    pub target: Target,
    /// `None` when the job was put off without an attempt.
    pub memory: Option<FetchMemory>,
    pub due_at: Option<i64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct FetchTimes {
    pub attempted_at: Option<i64>,
    pub succeeded_at: Option<i64>,
    pub due_at: Option<i64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Backlog {
    pub due: i64,
    pub oldest_due_at: Option<i64>,
}

/// Which due jobs a worker can take.
pub struct Claim<'a> {
    pub holder: i64,
    pub limit: usize,
    pub per_host: usize,
    /// How many jobs the worker holds already, by host.
    pub held: &'a HashMap<String, usize>,
    /// Take this chain's look-ups, in place of fetches from the web.
    pub chain_id: Option<i64>,
    /// Leave what has been attempted and fell due again after this time, so that a round ends.
    pub round_started_at: Option<i64>,
}

fn memory_of(row: &fetches::Model) -> Result<FetchMemory> {
    Ok(row.state.as_deref().map(serde_json::from_str).transpose()?.unwrap_or_default())
}

fn target_of(text: &str) -> Result<Target> {
    Target::parse(text).ok_or_else(|| StoreError::Unreadable("a fetch target of an unknown kind".to_owned()))
}

fn is_web_fetch() -> Expr {
    Column::Host.not_between(CHAIN_HOSTS.0, CHAIN_HOSTS.1)
}

async fn find(db: &impl ConnectionTrait, targets: &[String]) -> Result<Vec<fetches::Model>> {
    bulk::find_in(db, fetches::Entity::find(), Column::Target, targets).await
}

async fn lease(db: &impl ConnectionTrait, targets: &[String], holder: i64, now: i64) -> Result<Vec<FetchJob>> {
    let rows = find(db, targets).await?;
    let leased = fetches::Entity::update_many()
        .col_expr(Column::LeaseHolder, Expr::val(holder))
        .col_expr(Column::LeasedUntil, Expr::val(now + LEASE_SECONDS));
    leased.filter(Column::Target.is_in(targets)).exec(db).await?;
    let job = |row: fetches::Model| {
        Ok(FetchJob { target: target_of(&row.target)?, memory: memory_of(&row)?, host: row.host })
    };
    rows.into_iter().map(job).collect()
}

impl Store {
    /// Leases due jobs, the longest overdue first.
    pub async fn claim(&self, claim: &Claim<'_>) -> Result<Vec<FetchJob>> {
        let now = self.clock.now();
        let is_free = Condition::all().add(Column::DueAt.lte(now)).add(Column::LeasedUntil.lte(now));
        let full_hosts = claim.held.iter().filter(|(_, held)| **held >= claim.per_host).map(|(host, _)| host);
        let mut due = fetches::Entity::find().filter(is_free.clone()).filter(Column::Host.is_not_in(full_hosts));
        due = due.filter(claim.chain_id.map_or_else(is_web_fetch, |id| Column::Host.eq(Target::chain_host(id))));
        if let Some(started_at) = claim.round_started_at {
            due = due.filter(Condition::any().add(Column::DueAt.lte(started_at)).add(Column::AttemptedAt.is_null()));
        }
        let due = due.order_by_asc(Column::DueAt).limit(4 * claim.limit as u64).select_only();
        let due: Vec<(String, String)> =
            due.columns([Column::Target, Column::Host]).into_tuple().all(&self.reader).await?;

        let mut held = claim.held.clone();
        let within_share = due.into_iter().filter_map(|(target, host)| {
            let count = held.entry(host).or_default();
            *count += 1;
            (*count <= claim.per_host).then_some(target)
        });
        let wanted: Vec<String> = within_share.take(claim.limit).collect();
        if wanted.is_empty() {
            return Ok(Vec::new());
        }

        let still_free = fetches::Entity::find().filter(is_free).filter(Column::Target.is_in(wanted));
        let still_free = still_free.select_only().column(Column::Target);
        if self.turnstile.is_some() {
            let txn = self.begin().await?;
            let targets: Vec<String> = still_free.into_tuple().all(&txn.db).await?;
            let jobs = lease(&txn.db, &targets, claim.holder, now).await?;
            return txn.commit().await.map(|_| jobs);
        }
        // Claims log nothing, so on PostgreSQL they need not wait for the writers' lock.
        let txn = self.writer.begin().await?;
        let unlocked = still_free.lock_with_behavior(LockType::Update, LockBehavior::SkipLocked);
        let targets: Vec<String> = unlocked.into_tuple().all(&txn).await?;
        let jobs = lease(&txn, &targets, claim.holder, now).await?;
        txn.commit().await?;
        Ok(jobs)
    }

    /// Leases these targets whether they are due or not. An earlier holder's answer is discarded.
    pub async fn claim_now(&self, targets: &[Target], holder: i64) -> Result<Vec<FetchJob>> {
        let targets: Vec<String> = targets.iter().map(Target::to_string).collect();
        let txn = self.begin().await?;
        let jobs = lease(&txn.db, &targets, holder, self.clock.now()).await?;
        txn.commit().await.map(|_| jobs)
    }

    /// Moves the end of the holder's leases to `seconds` from now; 0 gives them up.
    pub async fn extend_leases(&self, targets: &[Target], holder: i64, seconds: i64) -> Result<()> {
        for chunk in targets.chunks(bulk::ROWS_PER_STATEMENT) {
            let txn = self.begin().await?;
            let extended =
                fetches::Entity::update_many().col_expr(Column::LeasedUntil, Expr::val(self.clock.now() + seconds));
            let held = Column::Target.is_in(chunk.iter().map(Target::to_string));
            extended.filter(held).filter(Column::LeaseHolder.eq(holder)).exec(&txn.db).await?;
            txn.commit().await?;
        }
        Ok(())
    }

    /// Records answers and hands them to the agents. An answer is discarded if no agent names its
    /// target any more, or if its lease has passed to someone else.
    pub async fn complete(&self, answers: &[Completed], holder: i64) -> Result<()> {
        let now = self.clock.now();
        let by_target: HashMap<String, &Completed> =
            answers.iter().map(|done| (done.target.to_string(), done)).collect();
        let mut txn = self.begin().await?;
        let mut rows = find(&txn.db, &Vec::from_iter(by_target.keys().cloned())).await?;
        rows.retain(|row| row.lease_holder == Some(holder));
        let mut news = HashMap::new();
        for row in &mut rows {
            let done = by_target[&row.target];
            (row.due_at, row.leased_until, row.lease_holder) = (done.due_at, 0, None);
            let Some(memory) = &done.memory else { continue };
            // Even an unchanged probe can outdate what an agent has reported since.
            if memory_of(row)?.outcome != memory.outcome || done.target.kind == TargetKind::Probe {
                news.insert(row.target.clone(), memory.outcome.clone());
            }
            row.host = if memory.failures > 0 { done.target.retry_host() } else { done.target.host() };
            row.attempted_at = Some(now);
            row.succeeded_at = if memory.outcome.error.is_none() { Some(now) } else { row.succeeded_at };
            row.state = Some(serde_json::to_string(memory)?);
        }
        let links = fetch_links::Entity::find().filter(fetch_links::Column::Target.is_in(news.keys()));
        let links = links.limit(AGENTS_PER_TRANSACTION + 1).all(&txn.db).await?;
        let is_widely_shared = links.len() as u64 > AGENTS_PER_TRANSACTION;
        for row in &mut rows {
            row.is_spreading |= is_widely_shared && news.contains_key(&row.target);
        }
        bulk::upsert(&txn.db, &rows).await?;
        if !is_widely_shared {
            txn.hand_over(&links, &news).await?;
        }
        txn.commit().await?;
        if is_widely_shared { self.finish_spreading().await } else { Ok(()) }
    }

    /// Hands widely shared answers to their agents in short transactions. Safe to repeat after a crash.
    pub async fn finish_spreading(&self) -> Result<()> {
        let spreading = fetches::Entity::find().filter(Expr::col(Column::IsSpreading));
        while let Some(row) = spreading.clone().one(&self.reader).await? {
            let mut last = None;
            loop {
                let mut txn = self.begin().await?;
                let current = find(&txn.db, std::slice::from_ref(&row.target)).await?.pop();
                let news = HashMap::from([(row.target.clone(), memory_of(&row)?.outcome)]);
                let Some(current) = current.filter(|current| current.state == row.state) else { break };
                let links = fetch_links::Entity::find().filter(fetch_links::Column::Target.eq(&row.target));
                let mut links = bulk::page_after(&txn.db, links, last.as_ref(), AGENTS_PER_TRANSACTION).await?;
                if links.is_empty() {
                    bulk::upsert(&txn.db, &[fetches::Model { is_spreading: false, ..current }]).await?;
                }
                txn.hand_over(&links, &news).await?;
                txn.commit().await?;
                last = links.pop();
                if last.is_none() {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Makes everything due now, except immutable content that has arrived.
    pub async fn make_all_due(&self) -> Result<()> {
        let now = self.clock.now();
        loop {
            let txn = self.begin().await?;
            let later = fetches::Entity::find().filter(Column::DueAt.gt(now)).limit(2000).select_only();
            let targets: Vec<String> = later.column(Column::Target).into_tuple().all(&txn.db).await?;
            if targets.is_empty() {
                return Ok(());
            }
            let due = fetches::Entity::update_many().col_expr(Column::DueAt, Expr::val(now));
            due.filter(Column::Target.is_in(targets)).exec(&txn.db).await?;
            txn.commit().await?;
        }
    }

    pub async fn fetch_times(&self, targets: &[&Target]) -> Result<HashMap<Target, FetchTimes>> {
        let mut times = HashMap::new();
        for chunk in targets.chunks(bulk::ROWS_PER_STATEMENT) {
            let rows = fetches::Entity::find().filter(Column::Target.is_in(chunk.iter().map(ToString::to_string)));
            let rows =
                rows.select_only().columns([Column::Target, Column::AttemptedAt, Column::SucceededAt, Column::DueAt]);
            for (target, attempted_at, succeeded_at, due_at) in
                rows.into_tuple::<(String, _, _, _)>().all(&self.reader).await?
            {
                times.insert(target_of(&target)?, FetchTimes { attempted_at, succeeded_at, due_at });
            }
        }
        Ok(times)
    }

    /// The fetches from the web that are due now.
    pub async fn backlog(&self) -> Result<Backlog> {
        let due = fetches::Entity::find().filter(Column::DueAt.lte(self.clock.now())).filter(is_web_fetch());
        let due = due.select_only().expr(Column::DueAt.count()).expr(Column::DueAt.min());
        let (due, oldest_due_at) = due.into_tuple().one(&self.reader).await?.unwrap_or_default();
        Ok(Backlog { due, oldest_due_at })
    }
}

impl Txn<'_> {
    pub(super) async fn outcomes(&self, targets: &[String]) -> Result<Vec<(Target, Outcome)>> {
        find(&self.db, targets)
            .await?
            .iter()
            .map(|row| Ok((target_of(&row.target)?, memory_of(row)?.outcome)))
            .collect()
    }

    /// Queues newly named targets: the urgent ones now, the others within one refresh interval.
    pub(super) async fn enqueue(
        &self,
        is_urgent: BTreeMap<&Target, bool>,
        queued: &HashMap<Target, Outcome>,
    ) -> Result<()> {
        let (now, refresh) = (self.store.clock.now(), self.store.refresh_seconds);
        let (mut rows, mut hurried) = (Vec::new(), Vec::new());
        for (target, is_urgent) in is_urgent {
            if !queued.contains_key(target) {
                let due_at = Some(if is_urgent { now } else { now + fastrand::i64((refresh + 1) / 2..=refresh) });
                rows.push(fetches::Model {
                    target: target.to_string(),
                    host: target.host(),
                    due_at,
                    ..Default::default()
                });
            } else if is_urgent {
                hurried.push(target.to_string());
            }
        }
        for chunk in hurried.chunks(bulk::ROWS_PER_STATEMENT) {
            let waiting = Condition::all().add(Column::AttemptedAt.is_null()).add(Column::DueAt.gt(now));
            let due = fetches::Entity::update_many().col_expr(Column::DueAt, Expr::val(now));
            due.filter(Column::Target.is_in(chunk)).filter(waiting).exec(&self.db).await?;
        }
        bulk::upsert(&self.db, &rows).await
    }

    /// Forgets those of `targets` that no agent names any more.
    pub(super) async fn drop_unlinked(&self, targets: Vec<String>) -> Result<()> {
        for chunk in targets.chunks(bulk::ROWS_PER_STATEMENT) {
            let is_unlinked =
                Expr::cust("NOT EXISTS (SELECT 1 FROM fetch_links WHERE fetch_links.target = fetches.target)");
            fetches::Entity::delete_many()
                .filter(Column::Target.is_in(chunk))
                .filter(is_unlinked)
                .exec(&self.db)
                .await?;
        }
        Ok(())
    }

    async fn hand_over(&mut self, links: &[fetch_links::Model], news: &HashMap<String, Outcome>) -> Result<()> {
        let keys = links.iter().map(|link| stored_key(link.chain_id, &link.agent_id));
        let mut edits = self.load(keys.collect::<Result<Vec<_>>>()?).await?;
        for (_, sources) in edits.iter_mut() {
            for entry in &mut sources.fetched {
                if let Some(outcome) = news.get(&entry.target.to_string()) {
                    entry.outcome = outcome.clone();
                }
            }
        }
        self.outdate_reports(&mut edits).await?;
        self.save(edits).await.map(drop)
    }
}
