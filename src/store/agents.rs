//! Reads and writes agents. Every change passes through [`Txn::save`], which keeps the change log,
//! the history, the fetch queue and the blocks in step with it.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::TryStreamExt;
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, PaginatorTrait, QueryFilter, QuerySelect, StreamTrait};

use super::blocks::Blocks;
use super::entities::{agents, changes, presences};
use super::events::NewEvents;
use super::fetch_links::{NewLink, Queued};
use super::keys::stored_key;
use super::log::{self, LogPosition};
use super::pulls::SourceOrder;
use super::shared_texts::{self, NewUses};
use super::{BATCH_BYTES, Result, Store, Txn, bulk, random_tag};
use crate::agent::{AgentKey, Event, EventKind, Fetched, Outcome, Past, Sources, Target, TargetKind};
use crate::document::{self, Cause, Plan};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Added,
    Updated,
    Removed,
}

/// An agent's row, with its sources still as JSON.
#[derive(Clone, Debug)]
pub struct StoredAgent {
    pub key: AgentKey,
    pub seq: i64,
    pub sources: String,
    /// The row's own text, where it differs by naming shared texts.
    as_stored: Option<String>,
}

impl StoredAgent {
    async fn from_rows(db: &impl ConnectionTrait, rows: Vec<agents::Model>) -> Result<Vec<Self>> {
        let mut agents = Vec::with_capacity(rows.len());
        for row in rows {
            let as_stored = shared_texts::names_any(&row.sources).then(|| row.sources.clone());
            let key = stored_key(row.chain_id, &row.agent_id)?;
            agents.push(Self { key, seq: row.seq, sources: row.sources, as_stored });
        }
        shared_texts::restore(db, agents.iter_mut().map(|agent| &mut agent.sources).collect()).await?;
        Ok(agents)
    }

    pub fn parse(&self) -> Result<Sources> {
        Ok(serde_json::from_str(&self.sources)?)
    }
}

fn row_of(key: &AgentKey) -> agents::Model {
    agents::Model { chain_id: key.chain_id, agent_id: key.id.to_string(), ..Default::default() }
}

/// Agents loaded for changing. One that does not exist yet has empty sources.
#[derive(Default)]
pub struct Edits {
    /// An edit is large, and is boxed so that sorting and filtering move little.
    entries: BTreeMap<AgentKey, Box<Edit>>,
    /// Works out each agent's targets and blocks again, even if its sources are as they were.
    replans_all: bool,
}

#[derive(Default)]
struct Edit {
    stored: Option<StoredAgent>,
    before: Sources,
    after: Sources,
    plan: Plan,
}

impl Edit {
    fn new_targets(&self) -> impl Iterator<Item = &Target> {
        self.plan.targets.iter().filter(|target| self.own_outcome(target).is_none())
    }

    /// One that was withheld is looked up again, since the agent may have passed into a team's hands.
    fn own_outcome(&self, target: &Target) -> Option<&Outcome> {
        self.after.outcome(target.kind, &target.address).filter(|outcome| !outcome.is_withheld)
    }
}

impl Edits {
    /// `None` for a key that was not loaded.
    pub fn get(&mut self, key: &AgentKey) -> Option<&mut Sources> {
        self.entries.get_mut(key).map(|edit| &mut edit.after)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&AgentKey, &mut Sources)> {
        self.entries.iter_mut().map(|(key, edit)| (key, &mut edit.after))
    }
}

/// The rows of these agents, unless they have more than `room` bytes with their texts.
async fn rows_within(
    db: &(impl ConnectionTrait + StreamTrait),
    keys: &BTreeSet<AgentKey>,
    mut room: usize,
) -> Result<Option<Vec<agents::Model>>> {
    let mut by_chain: BTreeMap<i64, Vec<String>> = BTreeMap::new();
    for key in keys {
        by_chain.entry(key.chain_id).or_default().push(key.id.to_string());
    }
    let mut found = Vec::new();
    for (chain_id, ids) in by_chain {
        for ids in ids.chunks(bulk::ROWS_PER_STATEMENT) {
            let on_chain = agents::Entity::find().filter(agents::Column::ChainId.eq(chain_id));
            let mut rows =
                Box::pin(on_chain.filter(agents::Column::AgentId.is_in(ids.iter().cloned())).stream(db).await?);
            while let Some(row) = rows.try_next().await? {
                let Some(left) = room.checked_sub(shared_texts::whole_length(&row.sources)) else { return Ok(None) };
                room = left;
                found.push(row);
            }
        }
    }
    Ok(Some(found))
}

/// What is stored for as many of the items, from the first, as fit in one batch. Gives their number too.
pub(super) async fn find_first<T>(
    db: &(impl ConnectionTrait + StreamTrait),
    items: &[T],
    keys_of: impl Fn(&T) -> Vec<AgentKey>,
) -> Result<(Vec<StoredAgent>, usize)> {
    let mut count = items.len();
    loop {
        let keys = items[..count].iter().flat_map(&keys_of).collect();
        match rows_within(db, &keys, if count > 1 { BATCH_BYTES } else { usize::MAX }).await? {
            Some(rows) => return Ok((StoredAgent::from_rows(db, rows).await?, count)),
            None => count = count.div_ceil(3),
        }
    }
}

/// The next agents in the store's own order, on one chain or on all.
pub(super) async fn scan(
    db: &(impl ConnectionTrait + StreamTrait),
    chain_id: Option<i64>,
    after: Option<&AgentKey>,
) -> Result<Vec<StoredAgent>> {
    let mut select = agents::Entity::find();
    if let Some(chain_id) = chain_id {
        select = select.filter(agents::Column::ChainId.eq(chain_id));
    }
    let select = bulk::ordered_after(select, after.map(row_of).as_ref()).limit(500);
    let mut rows = Box::pin(select.stream(db).await?);
    let mut page = Vec::new();
    let mut bytes = 0;
    while bytes < BATCH_BYTES
        && let Some(row) = rows.try_next().await?
    {
        bytes += shared_texts::whole_length(&row.sources);
        page.push(row);
    }
    // Its connection is needed for the texts.
    drop(rows);
    StoredAgent::from_rows(db, page).await
}

impl Store {
    pub async fn sources(&self, key: &AgentKey) -> Result<Option<Sources>> {
        find_first(&self.reader, &[key], |key| vec![(*key).clone()])
            .await?
            .0
            .first()
            .map(StoredAgent::parse)
            .transpose()
    }

    pub async fn scan(&self, chain_id: Option<i64>, after: Option<&AgentKey>) -> Result<Vec<StoredAgent>> {
        scan(&self.reader, chain_id, after).await
    }

    /// Blocked agents included.
    pub async fn count_agents(&self) -> Result<u64> {
        Ok(agents::Entity::find().count(&self.reader).await?)
    }
}

impl Txn<'_> {
    /// Loads the agents of as many of the items, from the first, as fit in one batch. Gives their number too.
    /// There is no way to load more at once, so no caller can forget that agents may be large.
    pub async fn load_first<T>(&self, items: &[T], keys_of: impl Fn(&T) -> Vec<AgentKey>) -> Result<(Edits, usize)> {
        let (found, count) = find_first(&self.db, items, &keys_of).await?;
        let mut entries: BTreeMap<_, _> =
            items[..count].iter().flat_map(keys_of).map(|key| (key, Box::default())).collect();
        for stored in found {
            let before = stored.parse()?;
            let key = stored.key.clone();
            let edit = Edit { stored: Some(stored), after: before.clone(), before, plan: Plan::default() };
            entries.insert(key, Box::new(edit));
        }
        Ok((Edits { entries, replans_all: false }, count))
    }

    /// Takes one batch from `keys` and loads it. `None` when none are left.
    pub async fn load_next(&self, keys: &mut Vec<AgentKey>) -> Result<Option<Edits>> {
        let (edits, count) = self.load_first(keys, |key| vec![key.clone()]).await?;
        keys.drain(..count);
        Ok((count > 0).then_some(edits))
    }

    /// Changes these agents, and gives how many are different afterwards.
    pub async fn edit_each(
        &mut self,
        mut keys: Vec<AgentKey>,
        mut edit: impl FnMut(&AgentKey, &mut Sources),
    ) -> Result<usize> {
        let mut changed = 0;
        while let Some(mut edits) = self.load_next(&mut keys).await? {
            edits.iter_mut().for_each(|(key, sources)| edit(key, sources));
            changed += self.save(edits).await?.len();
        }
        Ok(changed)
    }

    /// Writes what changed, and gives the effect on each agent that did.
    pub async fn save(&mut self, edits: Edits) -> Result<Vec<Effect>> {
        // The future is large, and each caller would have it on its stack again.
        Box::pin(self.save_edits(edits)).await
    }

    async fn save_edits(&mut self, edits: Edits) -> Result<Vec<Effect>> {
        let is_touched = |edit: &Edit| {
            (edit.stored.is_some() || edit.after.has_source()) && (edits.replans_all || edit.after != edit.before)
        };
        let cause = if edits.replans_all { Cause::Bookkeeping } else { self.cause };
        let mut touched: Vec<(AgentKey, Box<Edit>)> =
            edits.entries.into_iter().filter(|(_, edit)| is_touched(edit)).collect();
        if touched.is_empty() {
            return Ok(Vec::new());
        }
        if touched.iter().any(|(_, edit)| edit.after.pulled.len() > 1) {
            let order = SourceOrder::load(&self.db).await?;
            touched.iter_mut().for_each(|(_, edit)| order.sort(&mut edit.after));
        }
        let queued = self.follow_plans(&mut touched).await?;
        let blocks = Blocks::load(&self.db, touched.iter().map(|(key, _)| key)).await?;
        for (key, edit) in &mut touched {
            edit.after.blocked = blocks.cover(key, &edit.after);
        }
        touched.retain(|(_, edit)| edit.after != edit.before);
        self.relink(&touched, &queued).await?;
        self.note_sources(touched.iter().map(|(key, edit)| (key, &edit.before, &edit.after))).await?;
        self.write_and_log(touched, cause).await
    }

    /// Works out these agents' targets, blocks and order of records again, and gives how many of them changed.
    pub async fn replan(&mut self, mut keys: Vec<AgentKey>) -> Result<usize> {
        let mut changed = 0;
        while let Some(edits) = self.load_next(&mut keys).await? {
            changed += self.save(Edits { replans_all: true, ..edits }).await?.len();
        }
        Ok(changed)
    }

    /// Makes each agent's `fetched` list hold exactly the targets that its sources lead to, taking
    /// over what is known of them already, as far as one batch allows. Gives those of the new targets that are in the queue.
    async fn follow_plans(&self, touched: &mut [(AgentKey, Box<Edit>)]) -> Result<Queued> {
        let mut queued = Queued::default();
        let mut room = BATCH_BYTES;
        let mut unsettled: Vec<&mut (AgentKey, Box<Edit>)> = touched.iter_mut().collect();
        // A bare URL leads to a card, then a registration, then its cards, then their keys and probes.
        for _ in 0..5 {
            for (key, edit) in unsettled.iter_mut() {
                edit.plan = if edit.after.has_source() { document::plan(key, &edit.after) } else { Plan::default() };
            }
            let new_targets = unsettled.iter().flat_map(|(_, edit)| edit.new_targets()).collect();
            queued.extend(self.queued(new_targets, &mut room).await?);
            unsettled.retain_mut(|(key, edit)| {
                let mut has_learned = false;
                let fetched = edit.plan.targets.iter().map(|target| {
                    let outcome = edit.own_outcome(target).cloned().unwrap_or_else(|| {
                        let known = queued
                            .get(target)
                            .and_then(|queued| Some(queued.outcome.as_ref()?.for_agent(target.kind, key)))
                            .or_else(|| edit.after.outcome(target.kind, &target.address).cloned())
                            .unwrap_or_default();
                        has_learned |= known != Outcome::default();
                        known
                    });
                    Fetched { target: target.clone(), outcome }
                });
                edit.after.fetched = fetched.collect();
                document::withhold_outcomes(key, &mut edit.after) || has_learned
            });
        }
        Ok(queued)
    }

    async fn relink(&self, touched: &[(AgentKey, Box<Edit>)], queued: &Queued) -> Result<()> {
        let mut linked = Vec::new();
        let mut unlinked = Vec::new();
        for (agent, edit) in touched {
            linked.extend(only_in(&edit.after, &edit.before).map(|Fetched { target, outcome }| NewLink {
                agent,
                target,
                is_urgent: edit.plan.can_wait.as_ref() != Some(target),
                has_outcome: *outcome != Outcome::default(),
            }));
            unlinked.extend(only_in(&edit.before, &edit.after).map(|entry| (agent, &entry.target)));
        }
        self.link(&linked, queued).await?;
        let doubted: Vec<&Target> =
            touched.iter().flat_map(|(_, edit)| evidence_in_doubt(&edit.before, &edit.after)).collect();
        self.fetch_again(&doubted).await?;
        self.unlink(&unlinked).await
    }

    async fn write_and_log(&mut self, touched: Vec<(AgentKey, Box<Edit>)>, cause: Cause) -> Result<Vec<Effect>> {
        let now = self.store.clock.now();
        let tag = random_tag();
        let head = log::head(&self.db).await?;
        let returned = self.note_departures(touched.iter().map(|(key, edit)| (key, &edit.before, &edit.after))).await?;
        let mut seq = head.seq;
        let mut new_uses = NewUses::default();
        let mut events = NewEvents::default();
        let mut created = Vec::new();
        let mut rewritten = Vec::new();
        let mut removed = Vec::new();
        let mut entries = Vec::new();
        let mut effects = Vec::new();
        for (key, edit) in touched {
            let Edit { stored, before, mut after, .. } = *edit;
            seq += 1;
            let row = row_of(&key);
            let effect = match (before.has_identity(), after.has_source()) {
                (_, false) => Effect::Removed,
                (false, true) => Effect::Added,
                (true, true) => Effect::Updated,
            };
            let written = if stored.is_some() { &mut rewritten } else { &mut created };
            entries.push(changes::Model {
                seq,
                tag,
                logged_at: now,
                chain_id: row.chain_id,
                agent_id: row.agent_id.clone(),
                previous_seq: stored.as_ref().map(|stored| stored.seq),
                // The entry takes over the row's uses of shared texts.
                sources_before: stored.map(|stored| stored.as_stored.unwrap_or(stored.sources)),
            });
            if effect == Effect::Removed {
                // Another agent may come back, but each registration through a protocol is a new one.
                if before.listing.is_some() && (before.past != Past::default() || before.team().is_some()) {
                    self.forget_events(&key).await?;
                }
                removed.push(row);
            } else {
                let mut happened = document::follow_change(&key, &before, &mut after, cause, now);
                if let Some(author) = self.author.as_ref().filter(|_| before.team().or(after.team()).is_some()) {
                    let subject = Some(author.name().to_owned());
                    happened.events.push(Event { kind: EventKind::Written, subject, before: None, after: None });
                }
                events.add(&key, seq, now, &happened)?;
                after.changed_at = now;
                if effect == Effect::Added {
                    after.first_stored_at = now;
                }
                if let Some(earlier) = returned.get(&key) {
                    after.first_stored_at = earlier.first_stored_at;
                    // Nobody saw what it did while it was away. Only a reorg or a repair takes an agent off a chain.
                    after.past.last_changed_at =
                        if after.chain.is_some() { earlier.last_changed_at } else { Some(now) };
                }
                let json = serde_json::to_string(&after)?;
                self.load.count(json.len());
                written.push(agents::Model { seq, sources: new_uses.take_from(json), ..row });
            }
            effects.push(effect);
            self.last_logged = Some(seq);
        }
        let off_chain = removed.iter().filter(|row| row.chain_id == 0);
        let gone: Vec<_> =
            off_chain.map(|row| presences::Model { agent_id: row.agent_id.clone(), ..Default::default() }).collect();
        bulk::delete(&self.db, &gone).await?;
        bulk::delete(&self.db, &removed).await?;
        new_uses.save(&self.db).await?;
        bulk::insert(&self.db, &created).await?;
        bulk::upsert(&self.db, &rewritten).await?;
        bulk::insert(&self.db, &entries).await?;
        self.add_events(events).await?;
        self.carry_plan(head, LogPosition { seq, tag }).await?;
        Ok(effects)
    }
}

/// A new owner or a new document may have changed what a domain vouches for, or which keys it uses.
fn evidence_in_doubt<'a>(before: &'a Sources, after: &'a Sources) -> impl Iterator<Item = &'a Target> {
    let is_evidence = |entry: &&Fetched| matches!(entry.target.kind, TargetKind::Domain | TargetKind::Keys);
    let kept = after
        .fetched
        .iter()
        .filter(is_evidence)
        .filter(|entry| before.outcome(entry.target.kind, &entry.target.address).is_some());
    kept.filter(|_| before.is_superseded_by(after)).map(|entry| &entry.target)
}

fn only_in<'a>(sources: &'a Sources, other: &'a Sources) -> impl Iterator<Item = &'a Fetched> {
    sources.fetched.iter().filter(|entry| other.outcome(entry.target.kind, &entry.target.address).is_none())
}
