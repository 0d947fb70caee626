//! How a fetch's answer reaches the agents that wait for it.

use std::collections::HashMap;

use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect};

use super::entities::fetch_links;
use super::entities::fetches::{self, Column};
use super::fetches::{find, memory_of};
use super::keys::stored_key;
use super::{Completed, Result, Store, Txn, bulk};
use crate::agent::{Outcome, TargetKind};

const AGENTS_PER_TRANSACTION: usize = 1000;
const BYTES_PER_TRANSACTION: usize = 32 << 20;

/// Each agent gets its own copy of an answer, so large answers go to fewer agents at a time.
fn agents_per_transaction(news: &HashMap<String, Outcome>) -> u64 {
    let largest = news.values().filter_map(|outcome| outcome.body.as_ref()).map(String::len).max().unwrap_or(0);
    (BYTES_PER_TRANSACTION / largest.max(1)).clamp(1, AGENTS_PER_TRANSACTION) as u64
}

impl Store {
    /// Records answers and hands them to the agents. An answer is discarded if no agent names its
    /// target any more, or if its lease has passed to someone else.
    pub async fn complete(&self, answers: &[Completed], holder: i64) -> Result<()> {
        let now = self.clock.now();
        let by_target: HashMap<String, &Completed> = answers.iter().map(|done| (done.target.text(), done)).collect();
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
            row.cause = memory.cause.clone();
            row.succeeded_at = if memory.outcome.error.is_none() { Some(now) } else { row.succeeded_at };
            row.state = Some(serde_json::to_string(memory)?);
        }
        let with_news = rows.iter().filter(|row| news.contains_key(&row.target)).map(|row| row.id);
        let links = fetch_links::Entity::find().filter(fetch_links::Column::FetchId.is_in(with_news));
        let most_agents = agents_per_transaction(&news).max(news.len() as u64);
        let links = links.limit(most_agents + 1).all(&txn.db).await?;
        let is_widely_shared = links.len() as u64 > most_agents;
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
                let links = fetch_links::Entity::find().filter(fetch_links::Column::FetchId.eq(current.id));
                let mut links = bulk::page_after(&txn.db, links, last.as_ref(), agents_per_transaction(&news)).await?;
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
}

impl Txn<'_> {
    async fn hand_over(&mut self, links: &[fetch_links::Model], news: &HashMap<String, Outcome>) -> Result<()> {
        let keys = links.iter().map(|link| stored_key(link.chain_id, &link.agent_id));
        let mut edits = self.load(keys.collect::<Result<Vec<_>>>()?).await?;
        for (key, sources) in edits.iter_mut() {
            for entry in &mut sources.fetched {
                if let Some(outcome) = news.get(&entry.target.text()) {
                    entry.outcome = outcome.for_agent(entry.target.kind, key);
                }
            }
        }
        self.outdate_reports(&mut edits).await?;
        self.save(edits).await.map(drop)
    }
}
