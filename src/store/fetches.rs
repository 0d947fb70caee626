//! The fetch queue: what is due, and who holds it.

use std::collections::HashMap;

use sea_orm::sea_query::{Expr, LockBehavior, LockType};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, Select,
    TransactionTrait,
};
use serde::{Deserialize, Serialize};

use super::entities::fetches::{self, Column};
use super::{Result, Span, Store, StoreError, bulk};
use crate::agent::{Outcome, Target};

/// How long a claim lasts unless its holder renews it.
pub const LEASE_SECONDS: i64 = 15;
/// Thousands of jobs are held at once, so each has this in place of its last good document.
pub(super) const STORED_BODY: &str = "\0stored";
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
    /// A few words for the last failure, by which it is grouped with others.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mcp_way: Option<McpWay>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub span: Option<Span>,
    /// A probe has been answered well at some time.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_been_up: bool,
    /// What an MCP server called itself in this attempt. It is not stored.
    #[serde(skip)]
    pub server_name: Option<String>,
    /// These two have columns of their own.
    #[serde(skip)]
    pub reread_at: i64,
    #[serde(skip)]
    pub response_ms: Option<i64>,
}

impl FetchMemory {
    pub fn was_told_to_slow_down(&self) -> bool {
        self.cause.as_deref() == Some("HTTP 429")
    }
}

/// The way of asking that an MCP address last answered to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum McpWay {
    Stateless,
    Handshake,
    /// A GET, which opens the stream of the old SSE transport or gives a document.
    Get,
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
    /// It stays due, and so in the backlog, though nobody takes it before `due_at`.
    pub is_waiting: bool,
}

impl Completed {
    pub fn put_off(target: Target, due_at: i64) -> Self {
        Self { target, memory: None, due_at: Some(due_at), is_waiting: false }
    }

    pub fn waiting(target: Target, until: i64) -> Self {
        Self { is_waiting: true, ..Self::put_off(target, until) }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct FetchTimes {
    pub response_ms: Option<i64>,
    pub attempted_at: Option<i64>,
    pub succeeded_at: Option<i64>,
    pub due_at: Option<i64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Backlog {
    pub due: i64,
    pub oldest_due_at: Option<i64>,
}

/// The fetches of one host that failed for one reason.
#[derive(Clone, Debug, Serialize)]
pub struct FailureGroup {
    pub host: String,
    pub cause: String,
    pub fetches: i64,
}

pub(super) fn memory_of(row: &fetches::Model) -> Result<FetchMemory> {
    let memory: FetchMemory = row.state.as_deref().map(serde_json::from_str).transpose()?.unwrap_or_default();
    Ok(FetchMemory { reread_at: row.reread_at, response_ms: row.response_ms, ..memory })
}

/// The size of a row's `state`, which neither database has to read for that.
pub(super) fn state_bytes() -> Expr {
    Expr::cust("CAST(COALESCE(octet_length(state), 0) AS BIGINT)")
}

pub(super) fn target_of(text: &str) -> Result<Target> {
    Target::parse(text).ok_or_else(|| StoreError::Unreadable("a fetch target of an unknown kind".to_owned()))
}

fn is_web_fetch() -> Expr {
    Column::Host.not_between(CHAIN_HOSTS.0, CHAIN_HOSTS.1)
}

/// Stands in for a target in the index that finds it. URLs arrive in random order, so an index of
/// the URLs themselves would have a bulk import rewrite several times as many pages.
pub(super) fn digest(target: &str) -> i64 {
    (crate::text::digest::digest(target) >> 17) as i64
}

/// In order, they walk the index once from end to end.
pub(super) fn sorted_digests(targets: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<i64> {
    let mut digests: Vec<i64> = targets.into_iter().map(|target| digest(target.as_ref())).collect();
    digests.sort_unstable();
    digests.dedup();
    digests
}

/// Those rows of the queue that may be these targets'.
pub(super) fn with_digests<'a>(targets: impl Iterator<Item = &'a Target>) -> Select<fetches::Entity> {
    fetches::Entity::find().filter(Column::Digest.is_in(sorted_digests(targets.map(Target::text))))
}

async fn lease(
    db: &impl ConnectionTrait,
    rows: Select<fetches::Entity>,
    holder: i64,
    now: i64,
) -> Result<Vec<FetchJob>> {
    let sizes: Vec<(i64, i64)> = rows.select_only().column(Column::Id).expr(state_bytes()).into_tuple().all(db).await?;
    let leased = fetches::Entity::update_many()
        .col_expr(Column::LeaseHolder, Expr::val(holder))
        .col_expr(Column::LeasedUntil, Expr::val(now + LEASE_SECONDS));
    leased.filter(Column::Id.is_in(sizes.iter().map(|(id, _)| *id))).exec(db).await?;
    let mut jobs = Vec::with_capacity(sizes.len());
    for ids in bulk::batches(sizes.into_iter().map(|(id, bytes)| (id, bytes as usize))) {
        for row in bulk::find_in(db, fetches::Entity::find(), Column::Id, &ids).await? {
            let mut memory = memory_of(&row)?;
            memory.outcome.body = memory.outcome.body.map(|_| STORED_BODY.to_owned());
            jobs.push(FetchJob { target: target_of(&row.target)?, memory, host: row.host });
        }
    }
    Ok(jobs)
}

/// With `round_started_at`, it leaves out what was attempted and fell due again since, so that a round ends.
fn is_due(now: i64, round_started_at: Option<i64>) -> Condition {
    let is_of_round =
        |started_at| Condition::any().add(Column::DueAt.lte(started_at)).add(Column::AttemptedAt.is_null());
    Condition::all().add(Column::DueAt.lte(now)).add_option(round_started_at.map(is_of_round))
}

impl Store {
    /// The ids and hosts of the web fetches that nobody holds, the longest overdue first.
    /// This passes over every due fetch of the hosts that it leaves out, so call it sparingly.
    pub async fn due_fetches(
        &self,
        left_out_hosts: &[&String],
        limit: usize,
        round_started_at: Option<i64>,
    ) -> Result<Vec<(i64, String)>> {
        let hosts = Condition::all().add(is_web_fetch()).add(Column::Host.is_not_in(left_out_hosts.iter().copied()));
        self.due_at_hosts(hosts, limit, round_started_at).await
    }

    async fn due_at_hosts(
        &self,
        hosts: Condition,
        limit: usize,
        round_started_at: Option<i64>,
    ) -> Result<Vec<(i64, String)>> {
        let now = self.clock.now();
        let due = fetches::Entity::find().filter(is_due(now, round_started_at)).filter(Column::LeasedUntil.lte(now));
        let due = due.filter(hosts).order_by_asc(Column::DueAt).limit(limit as u64).select_only();
        Ok(due.columns([Column::Id, Column::Host]).into_tuple().all(&self.reader).await?)
    }

    /// Whether any process holds a web fetch that belongs to this round.
    pub async fn has_held_fetches(&self, round_started_at: i64) -> Result<bool> {
        let now = self.clock.now();
        let held =
            fetches::Entity::find().filter(is_due(now, Some(round_started_at))).filter(Column::LeasedUntil.gt(now));
        let held = held
            .filter(Column::LeaseHolder.is_not_null())
            .filter(is_web_fetch())
            .select_only()
            .column(Column::Id)
            .into_tuple::<i64>();
        Ok(held.one(&self.reader).await?.is_some())
    }

    pub async fn claim_for_host(&self, host: &str, limit: usize, due_by: i64, holder: i64) -> Result<Vec<FetchJob>> {
        let due = self.due_at_hosts(Condition::all().add(Column::Host.eq(host)), limit, Some(due_by)).await?;
        self.claim(due.into_iter().map(|(id, _)| id).collect(), Some(due_by), holder).await
    }

    /// Leases those of these jobs that are still due and free.
    pub async fn claim(&self, ids: Vec<i64>, round_started_at: Option<i64>, holder: i64) -> Result<Vec<FetchJob>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let now = self.clock.now();
        let still_due = fetches::Entity::find().filter(Column::Id.is_in(ids)).filter(is_due(now, round_started_at));
        let still_free = still_due.filter(Column::LeasedUntil.lte(now));
        if self.turnstile.is_some() {
            let txn = self.begin().await?;
            let jobs = lease(&txn.db, still_free, holder, now).await?;
            return txn.commit().await.map(|_| jobs);
        }
        // Claims log nothing, so on PostgreSQL they need not wait for the writers' lock.
        let txn = self.writer.begin().await?;
        super::format::check(&txn).await?;
        let unlocked = still_free.lock_with_behavior(LockType::Update, LockBehavior::SkipLocked);
        let jobs = lease(&txn, unlocked, holder, now).await?;
        txn.commit().await?;
        Ok(jobs)
    }

    /// Leases these targets whether they are due or not. An earlier holder's answer is discarded.
    pub async fn claim_now(&self, targets: &[Target], holder: i64) -> Result<Vec<FetchJob>> {
        let rows = with_digests(targets.iter()).filter(Column::Target.is_in(targets.iter().map(Target::text)));
        let txn = self.begin().await?;
        let jobs = lease(&txn.db, rows, holder, self.clock.now()).await?;
        txn.commit().await.map(|_| jobs)
    }

    /// Moves the end of the holder's leases to `seconds` from now; 0 gives them up.
    pub async fn extend_leases(&self, targets: &[Target], holder: i64, seconds: i64) -> Result<()> {
        for chunk in targets.chunks(bulk::ROWS_PER_STATEMENT) {
            let txn = self.begin().await?;
            let extended =
                fetches::Entity::update_many().col_expr(Column::LeasedUntil, Expr::val(self.clock.now() + seconds));
            let held = Column::Digest.is_in(chunk.iter().map(|target| digest(&target.text())));
            extended.filter(held).filter(Column::LeaseHolder.eq(holder)).exec(&txn.db).await?;
            txn.commit().await?;
        }
        Ok(())
    }

    /// One address on each of the hosts that answered last.
    pub async fn last_answering(&self, hosts: usize) -> Result<Vec<Target>> {
        let answering =
            fetches::Entity::find().filter(Column::Cause.is_null()).filter(Column::SucceededAt.is_not_null());
        let by_host = answering.filter(is_web_fetch()).select_only().expr(Column::Target.min()).group_by(Column::Host);
        let newest = by_host.order_by_desc(Column::SucceededAt.max()).limit(hosts as u64).into_tuple::<String>();
        newest.all(&self.reader).await?.iter().map(|text| target_of(text)).collect()
    }

    /// Makes everything due now and in full, except immutable content that has arrived.
    pub async fn make_all_due(&self) -> Result<()> {
        let now = self.clock.now();
        loop {
            let txn = self.begin().await?;
            let is_later = Condition::any().add(Column::DueAt.gt(now)).add(Column::RereadAt.gt(now));
            let later =
                fetches::Entity::find().filter(Column::DueAt.is_not_null()).filter(is_later).limit(2000).select_only();
            let ids: Vec<i64> = later.column(Column::Id).into_tuple().all(&txn.db).await?;
            if ids.is_empty() {
                // Those whose host is still paused go back to waiting at once.
                let waiting = Condition::all().add(Column::LeaseHolder.is_null()).add(Column::LeasedUntil.gt(now));
                fetches::Entity::update_many()
                    .col_expr(Column::LeasedUntil, Expr::val(0_i64))
                    .filter(waiting)
                    .exec(&txn.db)
                    .await?;
                return txn.commit().await.map(drop);
            }
            let due = fetches::Entity::update_many().col_expr(Column::DueAt, Expr::val(now));
            due.col_expr(Column::RereadAt, Expr::val(0_i64)).filter(Column::Id.is_in(ids)).exec(&txn.db).await?;
            txn.commit().await?;
        }
    }

    pub async fn fetch_times(&self, targets: &[&Target]) -> Result<HashMap<Target, FetchTimes>> {
        let mut times = HashMap::new();
        for chunk in targets.chunks(bulk::ROWS_PER_STATEMENT) {
            let rows =
                fetches::Entity::find().filter(Column::Digest.is_in(chunk.iter().map(|target| digest(&target.text()))));
            let rows = rows.select_only().columns([
                Column::Target,
                Column::AttemptedAt,
                Column::SucceededAt,
                Column::ResponseMs,
            ]);
            let rows = rows.expr(Expr::cust(
                "CASE WHEN lease_holder IS NULL AND leased_until > due_at THEN leased_until ELSE due_at END",
            ));
            for (target, attempted_at, succeeded_at, response_ms, due_at) in
                rows.into_tuple::<(String, _, _, _, _)>().all(&self.reader).await?
            {
                times.insert(target_of(&target)?, FetchTimes { response_ms, attempted_at, succeeded_at, due_at });
            }
        }
        Ok(times)
    }

    /// The targets whose last attempt failed, the largest group first.
    pub async fn failures(&self) -> Result<Vec<FailureGroup>> {
        let failing = fetches::Entity::find().filter(Column::Cause.is_not_null()).select_only();
        let counts = failing.columns([Column::Host, Column::Cause]).expr(Column::Cause.count());
        let counts: Vec<(String, String, i64)> =
            counts.group_by(Column::Host).group_by(Column::Cause).into_tuple().all(&self.reader).await?;
        let group = |(host, cause, fetches): (String, _, _)| FailureGroup {
            host: host.trim_end_matches(Target::RETRIES).to_owned(),
            cause,
            fetches,
        };
        let mut groups: Vec<FailureGroup> = counts.into_iter().map(group).collect();
        groups.sort_by(|left, right| {
            (right.fetches, &left.host, &left.cause).cmp(&(left.fetches, &right.host, &right.cause))
        });
        Ok(groups)
    }

    /// The fetches from the web that are due now, with those that wait for their host.
    pub async fn backlog(&self) -> Result<Backlog> {
        let due = fetches::Entity::find().filter(Column::DueAt.lte(self.clock.now())).filter(is_web_fetch());
        let due = due.select_only().expr(Column::DueAt.count()).expr(Column::DueAt.min());
        let (due, oldest_due_at) = due.into_tuple().one(&self.reader).await?.unwrap_or_default();
        Ok(Backlog { due, oldest_due_at })
    }
}
