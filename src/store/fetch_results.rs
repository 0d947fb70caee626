//! How a fetch's answer reaches the agents that wait for it.
//!
//! Most answers are small and have few agents, and reach them at once. For the others, the agents
//! are marked as behind, and catch up one batch at a time.

use std::collections::{HashMap, HashSet};

use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QuerySelect};

use super::entities::fetch_links::{self, Column as Link};
use super::entities::fetches::{self, Column};
use super::entities::health_spans;
use super::fetches::{STORED_BODY, memory_of, state_bytes, target_of, with_digests};
use super::keys::stored_key;
use super::uptime::span_rows;
use super::{BATCH_BYTES, Completed, FetchMemory, Result, Store, Txn, bulk};
use crate::agent::{AgentKey, Outcome, Target, TargetKind};

const AGENTS_PER_TRANSACTION: u64 = 1000;

/// Answers by the id of their fetch.
type News = HashMap<i64, (Target, Outcome)>;

fn body_bytes(outcome: &Outcome) -> usize {
    outcome.body.as_ref().map_or(0, String::len)
}

impl Store {
    /// Records answers. One is discarded if no agent names its target any more, or if its lease has passed to someone else.
    pub async fn complete(&self, answers: &[Completed], holder: i64) -> Result<()> {
        let by_target: HashMap<String, &Completed> = answers.iter().map(|done| (done.target.text(), done)).collect();
        let rows = with_digests(answers.iter().map(|done| &done.target)).select_only();
        let rows = rows.columns([Column::Id, Column::Target]).expr(state_bytes()).into_tuple::<(i64, String, i64)>();
        let sized = rows.all(&self.reader).await?.into_iter().filter_map(|(id, target, stored_bytes)| {
            let new_bytes = by_target.get(&target)?.memory.as_ref().map_or(0, |memory| body_bytes(&memory.outcome));
            Some((id, stored_bytes as usize + new_bytes))
        });
        for ids in Vec::from_iter(bulk::batches(sized)) {
            let mut txn = self.begin().await?;
            let held = fetches::Entity::find().filter(Column::LeaseHolder.eq(holder));
            let mut rows = bulk::find_in(&txn.db, held, Column::Id, &ids).await?;
            let mut news = News::new();
            let mut spans = Vec::new();
            for row in &mut rows {
                let Some(done) = by_target.get(&row.target) else { continue };
                news.extend(
                    record(row, done, self.clock.now(), &mut spans)?
                        .map(|outcome| (row.id, (done.target.clone(), outcome))),
                );
            }
            bulk::upsert(&txn.db, &rows).await?;
            bulk::upsert(&txn.db, &spans).await?;
            txn.announce(&news).await?;
            txn.commit().await?;
        }
        Ok(())
    }

    /// Hands out the answers that agents, or this one agent, are behind with. Gives whether there were any.
    /// The fetches take turns, so that one with thousands of agents holds up no other.
    pub async fn spread_answers(&self, only: Option<&AgentKey>) -> Result<bool> {
        let is_wanted = only
            .map(|key| Condition::all().add(Link::ChainId.eq(key.chain_id)).add(Link::AgentId.eq(key.id.to_string())));
        let behind =
            fetch_links::Entity::find().filter(Condition::all().add(Expr::col(Link::IsBehind)).add_option(is_wanted));
        let mut last_fetch = 0;
        let mut were_any = false;
        while behind.clone().one(&self.reader).await?.is_some() {
            let mut txn = self.begin().await?;
            let next = behind.clone().filter(Link::FetchId.gt(last_fetch));
            let links = bulk::page_after(&txn.db, next, None, AGENTS_PER_TRANSACTION).await?;
            last_fetch = txn.catch_up(links).await?.unwrap_or(0);
            txn.commit().await?;
            were_any = true;
        }
        Ok(were_any)
    }
}

/// Writes an attempt into its row. Gives the outcome if the agents must hear of it.
fn record(
    row: &mut fetches::Model,
    done: &Completed,
    now: i64,
    spans: &mut Vec<health_spans::Model>,
) -> Result<Option<Outcome>> {
    row.lease_holder = None;
    if done.is_waiting {
        row.leased_until = done.due_at.unwrap_or(0);
    } else {
        (row.due_at, row.leased_until) = (done.due_at, 0);
    }
    let Some(mut memory) = done.memory.clone() else { return Ok(None) };
    let FetchMemory { outcome: earlier, span: earlier_span, .. } = memory_of(row)?;
    spans.extend(span_rows(&done.target, earlier_span, memory.span, memory.span.map_or(now, |span| span.starts_at)));
    if memory.outcome.body.as_deref() == Some(STORED_BODY) {
        memory.outcome.body.clone_from(&earlier.body);
    }
    row.host = if memory.failures > 0 { done.target.retry_host() } else { done.target.host() };
    row.attempted_at = Some(now);
    row.cause = memory.cause.clone();
    (row.reread_at, row.response_ms) = (memory.reread_at, memory.response_ms);
    row.succeeded_at = if memory.failures == 0 { Some(now) } else { row.succeeded_at };
    row.state = Some(serde_json::to_string(&memory)?);
    // Even an unchanged probe can outdate what an agent has reported since.
    Ok((earlier != memory.outcome || done.target.kind == TargetKind::Probe).then_some(memory.outcome))
}

/// Each agent gets its own copy of an answer, so this is how many of the links, from the first, fit in one batch.
fn fitting(links: &[fetch_links::Model], bytes_of: impl Fn(i64) -> usize) -> usize {
    bulk::batches(links.iter().map(|link| ((), bytes_of(link.fetch_id)))).next().map_or(0, |batch| batch.len())
}

impl Txn<'_> {
    /// Hands over what is little work, and marks the other agents as behind.
    async fn announce(&mut self, news: &News) -> Result<()> {
        let small = news.iter().filter(|(_, (_, outcome))| body_bytes(outcome) <= BATCH_BYTES / 256).map(|(id, _)| *id);
        let links = fetch_links::Entity::find().filter(Link::FetchId.is_in(small.clone()));
        let links = bulk::page_after(&self.db, links, None, AGENTS_PER_TRANSACTION + 1).await?;
        let count = fitting(&links, |id| body_bytes(&news[&id].1));
        let count = self.hand_over(&links[..count], news).await?;
        let first_unfinished = links.get(count).map_or(i64::MAX, |link| link.fetch_id);
        let finished: HashSet<i64> = small.filter(|id| *id < first_unfinished).collect();
        let unfinished: Vec<i64> = news.keys().copied().filter(|id| !finished.contains(id)).collect();
        if !unfinished.is_empty() {
            let behind = fetch_links::Entity::update_many().col_expr(Link::IsBehind, Expr::val(true));
            behind.filter(Link::FetchId.is_in(unfinished)).exec(&self.db).await?;
        }
        Ok(())
    }

    /// Brings the first of these links up to date. Gives the last fetch that had its turn.
    async fn catch_up(&mut self, mut links: Vec<fetch_links::Model>) -> Result<Option<i64>> {
        let of_links = |links: &[fetch_links::Model]| {
            fetches::Entity::find()
                .filter(Column::Id.is_in(HashSet::<i64>::from_iter(links.iter().map(|link| link.fetch_id))))
        };
        let sizes = of_links(&links).select_only().column(Column::Id).expr(state_bytes()).into_tuple::<(i64, i64)>();
        let sizes: HashMap<i64, i64> = sizes.all(&self.db).await?.into_iter().collect();
        links.truncate(fitting(&links, |id| sizes.get(&id).map_or(0, |bytes| *bytes as usize)));
        let mut news = News::new();
        for row in of_links(&links).all(&self.db).await? {
            news.insert(row.id, (target_of(&row.target)?, memory_of(&row)?.outcome));
        }
        let count = self.hand_over(&links, &news).await?;
        // An update, since handing over may have ended some of the links.
        bulk::set_where_key_of(&self.db, &links[..count], Link::IsBehind, false).await?;
        Ok(links[..count].last().map(|link| link.fetch_id))
    }

    /// Gives to how many of the links, from the first, it handed their answer.
    async fn hand_over(&mut self, links: &[fetch_links::Model], news: &News) -> Result<usize> {
        let keys: Vec<AgentKey> =
            links.iter().map(|link| stored_key(link.chain_id, &link.agent_id)).collect::<Result<_>>()?;
        let (mut edits, count) = self.load_first(&keys, |key| vec![key.clone()]).await?;
        for (link, key) in links.iter().zip(&keys).take(count) {
            let Some((sources, (target, outcome))) = edits.get(key).zip(news.get(&link.fetch_id)) else { continue };
            for entry in sources.fetched.iter_mut().filter(|entry| entry.target == *target) {
                entry.outcome = outcome.for_agent(target.kind, key);
            }
        }
        self.outdate_reports(&mut edits).await?;
        self.save(edits).await.map(|_| count)
    }
}
