//! Each chain's registry and cursor, and the history that lets a reorg be undone.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QueryOrder, QuerySelect};
use serde::{Deserialize, Serialize};

use super::entities::{chain_checkpoints, chain_undos, chains};
use super::shared_texts::{self, NewUses};
use super::tallying::{FeedbackChanges, in_force};
use super::{Coverage, Result, Store, StoreError, SyncState, Txn, bulk};
use crate::agent::{AgentKey, ChainRecord, ChainState, RecordKey};
use crate::document::Cause;
use crate::limits::REORG_BLOCKS;

/// A checkpoint that is there for as long as every block since the start can be undone.
pub const BEFORE_FIRST_BLOCK: i64 = -1;

/// A follower's hold on a chain. A write through it fails unless the store is still at `block`.
#[derive(Clone, Debug)]
pub struct ChainCursor {
    pub chain_id: i64,
    pub holder: Option<i64>,
    pub block: Option<i64>,
    pub coverage: Coverage,
}

impl ChainCursor {
    pub(super) fn of(row: &chains::Model) -> Result<Self> {
        let coverage = row.coverage.as_deref().map(serde_json::from_str).transpose()?.unwrap_or_default();
        Ok(Self { chain_id: row.chain_id, holder: row.lease_holder, block: row.indexed_block, coverage })
    }
}

/// One range of blocks, to be applied as a whole.
pub struct ChainStep {
    pub to_block: i64,
    /// Empty for a block that no reorg can reach.
    pub to_hash: String,
    pub head_block: i64,
    pub agents: Vec<AgentKey>,
    pub records: Vec<RecordKey>,
    pub skipped_logs: i64,
}

/// The values that a step overwrote. Stored as JSON.
#[derive(Default, Serialize, Deserialize)]
struct Earlier {
    agents: Vec<(AgentKey, Option<ChainState>)>,
    records: Vec<(RecordKey, Option<ChainRecord>)>,
    skipped_logs: i64,
}

impl Txn<'_> {
    /// Binds a chain id to its identity registry the first time, and refuses any other after.
    pub async fn bind_registry(&self, chain_id: i64, registry: &str) -> Result<()> {
        self.chain_bound_to(chain_id, registry).await.map(drop)
    }

    pub(super) async fn chain_bound_to(&self, chain_id: i64, registry: &str) -> Result<chains::Model> {
        match chains::Entity::find_by_id(chain_id).one(&self.db).await? {
            Some(row) if row.registry == registry => Ok(row),
            Some(row) => {
                Err(StoreError::RegistryConflict { chain_id, bound: row.registry, named: registry.to_owned() })
            }
            None => {
                let row = chains::Model { chain_id, registry: registry.to_owned(), ..Default::default() };
                bulk::upsert(&self.db, std::slice::from_ref(&row)).await.map(|()| row)
            }
        }
    }

    pub async fn bound_registry(&self, chain_id: i64) -> Result<Option<String>> {
        Ok(chains::Entity::find_by_id(chain_id).one(&self.db).await?.map(|row| row.registry))
    }

    pub(super) async fn chain_at(&self, cursor: &ChainCursor) -> Result<chains::Model> {
        let row = chains::Entity::find_by_id(cursor.chain_id).one(&self.db).await?;
        row.filter(|row| row.lease_holder == cursor.holder && row.indexed_block == cursor.block)
            .ok_or(StoreError::ChainTakenOver(cursor.chain_id))
    }

    pub(super) async fn put_cursor(&self, cursor: &ChainCursor, row: chains::Model) -> Result<()> {
        let coverage = Some(serde_json::to_string(&cursor.coverage)?);
        bulk::upsert(&self.db, &[chains::Model { indexed_block: cursor.block, coverage, ..row }]).await
    }

    /// Deletes the checkpoints and undo entries after `block`.
    pub(super) async fn forget_chain_history(&self, chain_id: i64, block: i64) -> Result<()> {
        let checkpoints =
            chain_checkpoints::Entity::delete_many().filter(chain_checkpoints::Column::ChainId.eq(chain_id));
        checkpoints.filter(chain_checkpoints::Column::Block.gt(block)).exec(&self.db).await?;
        self.delete_undos(chain_id, chain_undos::Column::Block.gt(block)).await
    }

    async fn delete_undos(&self, chain_id: i64, of_blocks: Expr) -> Result<()> {
        use chain_undos::Column;
        let is_deleted = Condition::all().add(Column::ChainId.eq(chain_id)).add(of_blocks);
        let sharing = chain_undos::Entity::find().filter(is_deleted.clone());
        let sharing = sharing.filter(Column::Earlier.like(shared_texts::NAMES_A_TEXT)).select_only();
        let sharing: Vec<String> = sharing.column(Column::Earlier).into_tuple().all(&self.db).await?;
        shared_texts::release(&self.db, &sharing).await?;
        chain_undos::Entity::delete_many().filter(is_deleted).exec(&self.db).await?;
        Ok(())
    }

    /// Keeps the newest checkpoint that no reorg can reach, and all history after it.
    async fn trim_chain_history(&self, chain_id: i64, settled_block: i64) -> Result<()> {
        let of_chain = chain_checkpoints::Column::ChainId.eq(chain_id);
        let settled = chain_checkpoints::Entity::find().filter(of_chain.clone());
        let settled = settled.filter(chain_checkpoints::Column::Block.lte(settled_block));
        let Some(anchor) = settled.order_by_desc(chain_checkpoints::Column::Block).one(&self.db).await? else {
            return Ok(());
        };
        let checkpoints = chain_checkpoints::Entity::delete_many().filter(of_chain);
        checkpoints.filter(chain_checkpoints::Column::Block.lt(anchor.block)).exec(&self.db).await?;
        self.delete_undos(chain_id, chain_undos::Column::Block.lte(anchor.block)).await
    }
}

impl Txn<'_> {
    async fn chain_states(&self, mut keys: Vec<AgentKey>) -> Result<BTreeMap<AgentKey, Option<ChainState>>> {
        let mut states: BTreeMap<_, _> = keys.iter().map(|key| (key.clone(), None)).collect();
        while !keys.is_empty() {
            let (found, count) = super::agents::find_first(&self.db, &keys, |key| vec![key.clone()]).await?;
            keys.drain(..count);
            for stored in found {
                states.insert(stored.key.clone(), stored.parse()?.chain);
            }
        }
        Ok(states)
    }

    /// Undoes everything after the checkpoint at `block`, and gives the number of skipped logs in it.
    /// With `pins`, the agents keep their present owners and URIs.
    async fn undo(&mut self, cursor: &mut ChainCursor, block: i64, pins: bool) -> Result<i64> {
        let undos = chain_undos::Entity::find().filter(chain_undos::Column::ChainId.eq(cursor.chain_id));
        let undos = undos.filter(chain_undos::Column::Block.gt(block));
        let mut states = BTreeMap::new();
        let mut records = BTreeMap::new();
        let mut skipped_logs = 0;
        for mut undo in undos.order_by_desc(chain_undos::Column::Block).all(&self.db).await? {
            shared_texts::restore(&self.db, vec![&mut undo.earlier]).await?;
            let earlier: Earlier = serde_json::from_str(&undo.earlier)?;
            states.extend(earlier.agents);
            records.extend(earlier.records);
            skipped_logs += earlier.skipped_logs;
        }
        let mut feedback = FeedbackChanges::default();
        for (key, undone) in self.load_records(&Vec::from_iter(records.keys().cloned())).await? {
            feedback.remove(&key.agent, undone.as_ref());
            feedback.add(&key.agent, records.get(&key).and_then(Option::as_ref));
        }
        // Pinned agents stay as they are, and so do their events.
        let last_changes = if pins { HashMap::new() } else { self.take_back_events(cursor.chain_id, block).await? };
        self.cause = Cause::Bookkeeping;
        let mut unregistered = Vec::new();
        self.tally_and_edit(feedback, states.keys().cloned().collect(), |key, sources| {
            if let Some(last_change) = last_changes.get(key) {
                sources.past.last_changed_at = *last_change;
            }
            let mut undone = sources.chain.take().unwrap_or_default();
            let earlier = states.remove(key).flatten();
            if undone.is_complete() && !earlier.as_ref().is_some_and(ChainState::is_complete) {
                unregistered.extend(key.id.small_token());
            }
            sources.chain = if pins {
                undone.pin(cursor.block.unwrap_or(block));
                restored(undone, earlier.map(|state| ChainState { reading: None, ..state }))
            } else {
                restored(undone, earlier)
            };
        })
        .await?;
        self.put_records(records).await?;
        self.forget_chain_history(cursor.chain_id, block).await?;
        cursor.coverage.rewind(block, unregistered.into_iter().min());
        Ok(skipped_logs)
    }
}

/// A reading comes from no log, so one that was taken or dropped since `earlier` stays that way.
fn restored(undone: ChainState, earlier: Option<ChainState>) -> Option<ChainState> {
    let block_read = |state: &ChainState| state.reading.as_ref().map(|reading| reading.block);
    if earlier.as_ref().and_then(block_read) == block_read(&undone) {
        return earlier;
    }
    Some(ChainState { reading: undone.reading, ..earlier.unwrap_or_else(|| ChainState::new(&undone.registry)) })
}

impl Store {
    /// Recently indexed blocks and their hashes, newest first.
    pub async fn checkpoints(&self, chain_id: i64) -> Result<Vec<(i64, String)>> {
        let of_chain = chain_checkpoints::Entity::find().filter(chain_checkpoints::Column::ChainId.eq(chain_id));
        let rows = of_chain.order_by_desc(chain_checkpoints::Column::Block).all(&self.reader).await?;
        Ok(rows.into_iter().map(|row| (row.block, row.hash)).collect())
    }

    /// Commits a range's events together with the cursor. `apply` gets the step's agents and
    /// records as they are stored, and changes them.
    pub async fn advance_chain(
        &self,
        cursor: &mut ChainCursor,
        step: ChainStep,
        apply: impl FnOnce(&mut BTreeMap<AgentKey, Option<ChainState>>, &mut BTreeMap<RecordKey, Option<ChainRecord>>),
    ) -> Result<()> {
        let chain_id = cursor.chain_id;
        let mut txn = self.begin().await?;
        let mut row = txn.chain_at(cursor).await?;
        if cursor.block.is_none() {
            cursor.coverage.first_head.get_or_insert(step.head_block);
        }
        let is_past = Some(step.to_block) <= cursor.coverage.first_head.max(cursor.coverage.replay_end);
        txn.cause = if is_past { Cause::Bookkeeping } else { Cause::Block(step.to_block) };
        let mut states = txn.chain_states(step.agents).await?;
        // An agent that is new has no records, and in a backfill most are new.
        let (known, new): (Vec<_>, Vec<_>) =
            step.records.into_iter().partition(|key| states.get(&key.agent).is_some_and(Option::is_some));
        let mut records = txn.load_records(&known).await?;
        records.extend(new.into_iter().map(|key| (key, None)));

        let settled_block = step.head_block - REORG_BLOCKS;
        let can_be_undone = step.to_block > settled_block && (!states.is_empty() || step.skipped_logs > 0);
        let mut before = can_be_undone.then(|| (states.clone(), records.clone()));
        let loaded: Option<BTreeSet<RecordKey>> = cursor.coverage.replay_end.map(|_| records.keys().cloned().collect());
        let mut feedback = FeedbackChanges::default();
        records.iter().for_each(|(key, record)| feedback.remove(&key.agent, record.as_ref()));
        apply(&mut states, &mut records);
        records.iter().for_each(|(key, record)| feedback.add(&key.agent, record.as_ref()));
        if let Some(loaded) = loaded {
            // v1 feedback gets its key only when it is applied. In a replay, that key may be taken.
            let unforeseen = Vec::from_iter(records.keys().filter(|key| !loaded.contains(key)).cloned());
            for (key, replaced) in txn.load_records(&unforeseen).await? {
                feedback.remove(&key.agent, replaced.as_ref());
                if let Some(Some(state)) = states.get_mut(&key.agent) {
                    state.reputation.count -= i64::from(in_force(replaced.as_ref()).is_some());
                }
                if let Some((_, earlier_records)) = &mut before {
                    earlier_records.insert(key, replaced);
                }
            }
        }
        if let Some((agents, mut earlier_records)) = before {
            let created = records.keys().filter(|key| !earlier_records.contains_key(key));
            earlier_records.extend(created.map(|key| (key.clone(), None)).collect::<Vec<_>>());
            let agents = agents.into_iter().collect();
            let records = earlier_records.into_iter().collect();
            let earlier = serde_json::to_string(&Earlier { agents, records, skipped_logs: step.skipped_logs })?;
            let mut new_uses = NewUses::default();
            let earlier = new_uses.take_from(earlier);
            new_uses.save(&txn.db).await?;
            bulk::upsert(&txn.db, &[chain_undos::Model { chain_id, block: step.to_block, earlier }]).await?;
        }
        let keys = states.keys().cloned().collect();
        txn.tally_and_edit(feedback, keys, |key, sources| sources.chain = states.remove(key).flatten()).await?;
        txn.put_records(records).await?;

        let mut checkpoints = vec![chain_checkpoints::Model { chain_id, block: step.to_block, hash: step.to_hash }];
        if cursor.block.is_none() {
            checkpoints.push(chain_checkpoints::Model { chain_id, block: BEFORE_FIRST_BLOCK, hash: String::new() });
        }
        bulk::upsert(&txn.db, &checkpoints).await?;
        txn.trim_chain_history(chain_id, settled_block).await?;
        row.head_block = Some(step.head_block);
        row.skipped_logs += step.skipped_logs;
        // A long pass reports only at its end, and must not show an earlier one's state until then.
        if step.to_block < settled_block && row.state.as_deref() != Some(SyncState::Syncing.name()) {
            row.state = Some(SyncState::Syncing.name().to_owned());
            row.error = Some("the logs are being read".to_owned());
        }
        cursor.block = Some(step.to_block);
        txn.put_cursor(cursor, row).await?;
        txn.commit().await.map(drop)
    }

    /// Stores a change to the cursor's coverage alone.
    pub async fn save_coverage(&self, cursor: &ChainCursor) -> Result<()> {
        let txn = self.begin().await?;
        txn.put_cursor(cursor, txn.chain_at(cursor).await?).await?;
        txn.commit().await.map(drop)
    }

    /// Undoes everything after the checkpoint at `block`.
    pub async fn rewind_chain(&self, cursor: &mut ChainCursor, block: i64) -> Result<()> {
        let mut txn = self.begin().await?;
        let mut row = txn.chain_at(cursor).await?;
        row.skipped_logs -= txn.undo(cursor, block, false).await?;
        cursor.block = (block != BEFORE_FIRST_BLOCK).then_some(block);
        txn.put_cursor(cursor, row).await?;
        txn.commit().await.map(drop)
    }

    /// Moves the cursor back to the start, and keeps the agents. `sentinel` is a block whose logs a
    /// node must have to be of use. The newest events are undone, since a reorg could take them away unseen.
    pub async fn replay_chain(&self, cursor: &mut ChainCursor, sentinel: i64) -> Result<()> {
        let oldest = self.checkpoints(cursor.chain_id).await?.pop().map_or(BEFORE_FIRST_BLOCK, |(block, _)| block);
        let mut txn = self.begin().await?;
        let row = txn.chain_at(cursor).await?;
        txn.undo(cursor, oldest, true).await?;
        txn.forget_chain_history(cursor.chain_id, i64::MIN).await?;
        let mut earlier = std::mem::take(&mut cursor.coverage);
        earlier.replayed_for.push(earlier.missing_id);
        cursor.coverage = Coverage {
            missing_id: None,
            sentinel: Some(sentinel),
            pruned_sentinel: None,
            recent: Vec::new(),
            recent_from: None,
            replay_end: cursor.block.take(),
            has_readings: true,
            ..earlier
        };
        txn.put_cursor(cursor, chains::Model { skipped_logs: 0, ..row }).await?;
        txn.commit().await.map(drop)
    }
}
