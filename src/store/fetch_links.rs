//! Keeps the fetch queue holding exactly the targets that some agent names.

use foldhash::{HashMap, HashMapExt};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QuerySelect, QueryTrait};

use super::entities::fetch_links;
use super::entities::fetches::{self, Column};
use super::fetches::{digest, memory_of, sorted_digests, state_bytes, target_of, with_digests};
use super::keys::stored_key;
use super::{Result, Store, Txn, bulk};
use crate::agent::{AgentKey, Outcome, Target, TargetKind};
use crate::document::entrusted_targets;

/// A new agent may just have been added to its domain's proof, or brought a new key. Those are then
/// fetched again this long after the last time, so that a platform's many agents share one fetch.
const EVIDENCE_REST_SECONDS: i64 = 300;

pub type Queued = HashMap<Target, QueuedFetch>;

/// A target that is in the queue.
pub struct QueuedFetch {
    id: i64,
    was_attempted: bool,
    /// `None` if there is none yet, or no room for it. It then reaches its new agents later.
    pub outcome: Option<Outcome>,
}

/// An agent that has begun to name a target.
pub struct NewLink<'a> {
    pub agent: &'a AgentKey,
    pub target: &'a Target,
    pub is_urgent: bool,
    pub has_outcome: bool,
}

fn link_row(fetch_id: i64, agent: &AgentKey) -> fetch_links::Model {
    fetch_links::Model { fetch_id, chain_id: agent.chain_id, agent_id: agent.id.to_string(), is_behind: false }
}

impl Store {
    /// Whether any agent that names the target may have it fetched with a credential.
    pub async fn is_entrusted(&self, target: &Target) -> Result<bool> {
        let fetch = with_digests([target].into_iter())
            .filter(Column::Target.eq(target.text()))
            .select_only()
            .column(Column::Id);
        let links = fetch_links::Entity::find().filter(fetch_links::Column::FetchId.in_subquery(fetch.into_query()));
        let mut page = bulk::page_after(&self.reader, links.clone(), None, 100).await?;
        while !page.is_empty() {
            for link in &page {
                let key = stored_key(link.chain_id, &link.agent_id)?;
                if self.sources(&key).await?.is_some_and(|sources| entrusted_targets(&key, &sources).contains(target)) {
                    return Ok(true);
                }
            }
            page = bulk::page_after(&self.reader, links.clone(), page.last(), 100).await?;
        }
        Ok(false)
    }
}

impl Txn<'_> {
    /// `targets` has each once for every agent that is to get a copy of its outcome. Those copies take from `room`.
    pub(super) async fn queued(&self, targets: Vec<&Target>, room: &mut usize) -> Result<Queued> {
        let mut copies: HashMap<&Target, usize> = HashMap::new();
        targets.into_iter().for_each(|target| *copies.entry(target).or_default() += 1);
        let mut queued = Queued::new();
        let mut fitting = Vec::new();
        for digests in sorted_digests(copies.keys().map(|target| target.text())).chunks(bulk::ROWS_PER_STATEMENT) {
            let found = fetches::Entity::find().filter(Column::Digest.is_in(digests.iter().copied()));
            let found = found.select_only().columns([Column::Id, Column::Target]).expr(state_bytes());
            for (id, target, bytes) in found.into_tuple::<(i64, String, i64)>().all(&self.db).await? {
                let target = target_of(&target)?;
                let Some(copies) = copies.get(&target) else { continue };
                if let Some(left) = room.checked_sub(copies * bytes as usize).filter(|_| bytes > 0) {
                    *room = left;
                    fitting.push(id);
                }
                queued.insert(target, QueuedFetch { id, was_attempted: bytes > 0, outcome: None });
            }
        }
        for row in bulk::find_in(&self.db, fetches::Entity::find(), Column::Id, &fitting).await? {
            if let Some(fetch) = queued.get_mut(&target_of(&row.target)?) {
                fetch.outcome = Some(memory_of(&row)?.outcome);
            }
        }
        Ok(queued)
    }

    /// Queues the targets that are not in `queued`: the urgent ones now, the others within one
    /// refresh interval.
    pub(super) async fn link(&self, links: &[NewLink<'_>], queued: &Queued) -> Result<()> {
        if links.is_empty() {
            return Ok(());
        }
        let now = self.store.clock.now();
        let refresh = self.store.refresh_seconds;
        // One time for the whole transaction keeps its rows together in the index of due times.
        let later = now + fastrand::i64((refresh + 1) / 2..=refresh);
        let last_id = fetches::Entity::find().select_only().expr(Column::Id.max()).into_tuple::<Option<i64>>();
        let first_id = last_id.one(&self.db).await?.flatten().unwrap_or(0) + 1;
        let mut rows = Vec::<fetches::Model>::new();
        let mut places = HashMap::with_capacity(links.len());
        let mut link_rows = Vec::with_capacity(links.len());
        let mut hurried = Vec::new();
        let mut evidence = Vec::new();
        for NewLink { agent, target, is_urgent, has_outcome } in links {
            if let Some(QueuedFetch { id, was_attempted, .. }) = queued.get(target) {
                if !matches!(target.kind, TargetKind::Domain | TargetKind::Keys) {
                    hurried.extend(is_urgent.then_some(*id));
                } else if *was_attempted {
                    evidence.push(*id);
                }
                link_rows
                    .push(fetch_links::Model { is_behind: *was_attempted && !has_outcome, ..link_row(*id, agent) });
                continue;
            }
            let place = *places.entry(*target).or_insert_with(|| {
                let id = first_id + rows.len() as i64;
                let host = target.host();
                let target = target.text();
                rows.push(fetches::Model {
                    id,
                    digest: digest(&target),
                    target,
                    host,
                    due_at: Some(later),
                    ..Default::default()
                });
                rows.len() - 1
            });
            if *is_urgent {
                rows[place].due_at = Some(now);
            }
            link_rows.push(link_row(rows[place].id, agent));
        }
        for chunk in hurried.chunks(bulk::ROWS_PER_STATEMENT) {
            let waiting = Condition::all().add(Column::AttemptedAt.is_null()).add(Column::DueAt.gt(now));
            let due = fetches::Entity::update_many().col_expr(Column::DueAt, Expr::val(now));
            due.filter(Column::Id.is_in(chunk.iter().copied())).filter(waiting).exec(&self.db).await?;
        }
        evidence.sort_unstable();
        evidence.dedup();
        for chunk in evidence.chunks(bulk::ROWS_PER_STATEMENT) {
            let soon = Expr::cust(format!("attempted_at + {EVIDENCE_REST_SECONDS}"));
            let later = Condition::all()
                .add(Column::Id.is_in(chunk.iter().copied()))
                .add(Expr::cust(format!("due_at > attempted_at + {EVIDENCE_REST_SECONDS}")));
            fetches::Entity::update_many().col_expr(Column::DueAt, soon).filter(later).exec(&self.db).await?;
        }
        bulk::insert(&self.db, &rows).await?;
        // In the order of their key, the rows touch each page of the table once.
        link_rows.sort_by_key(|link| link.fetch_id);
        bulk::upsert(&self.db, &link_rows).await
    }

    /// Makes targets due now.
    pub(super) async fn fetch_again(&self, targets: &[&Target]) -> Result<()> {
        let now = self.store.clock.now();
        for chunk in sorted_digests(targets.iter().map(|target| target.text())).chunks(bulk::ROWS_PER_STATEMENT) {
            let due = fetches::Entity::update_many().col_expr(Column::DueAt, Expr::val(now));
            due.filter(Column::Digest.is_in(chunk.iter().copied()))
                .filter(Column::DueAt.gt(now))
                .exec(&self.db)
                .await?;
        }
        Ok(())
    }

    /// Also forgets the targets that no agent names any more.
    pub(super) async fn unlink(&self, links: &[(&AgentKey, &Target)]) -> Result<()> {
        let queued = self.queued(links.iter().map(|(_, target)| *target).collect(), &mut 0).await?;
        let rows: Vec<_> =
            links.iter().filter_map(|(agent, target)| Some(link_row(queued.get(target)?.id, agent))).collect();
        bulk::delete(&self.db, &rows).await?;
        for chunk in rows.chunks(bulk::ROWS_PER_STATEMENT) {
            let is_unlinked =
                Expr::cust("NOT EXISTS (SELECT 1 FROM fetch_links WHERE fetch_links.fetch_id = fetches.id)");
            let named = fetches::Entity::delete_many().filter(Column::Id.is_in(chunk.iter().map(|link| link.fetch_id)));
            named.filter(is_unlinked).exec(&self.db).await?;
        }
        Ok(())
    }
}
