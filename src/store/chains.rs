//! Each chain's registry, cursor and lease, and the history that lets a reorg be undone.

use std::collections::BTreeMap;

use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder};
use serde::{Deserialize, Serialize};

use super::entities::{chain_checkpoints, chain_undos, chains};
use super::tallying::FeedbackChanges;
use super::{LEASE_SECONDS, Result, Store, StoreError, Txn, bulk};
use crate::agent::{AgentKey, ChainRecord, ChainState, RecordKey};
use crate::limits::REORG_BLOCKS;

/// A checkpoint that is there for as long as every block since the start can be undone.
pub const BEFORE_FIRST_BLOCK: i64 = -1;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ChainStatus {
    pub chain_id: i64,
    pub indexed_block: Option<i64>,
    pub head_block: Option<i64>,
    pub error: Option<String>,
    pub skipped_logs: i64,
}

/// A follower's hold on a chain. A write through it fails unless the store is still at `block`.
#[derive(Clone, Debug)]
pub struct ChainCursor {
    pub chain_id: i64,
    pub holder: i64,
    pub block: Option<i64>,
}

/// One range of blocks, to be applied as a whole.
pub struct ChainStep {
    pub to_block: i64,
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

    async fn chain_bound_to(&self, chain_id: i64, registry: &str) -> Result<chains::Model> {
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

    async fn chain_at(&self, cursor: &ChainCursor) -> Result<chains::Model> {
        let row = chains::Entity::find_by_id(cursor.chain_id).one(&self.db).await?;
        row.filter(|row| row.lease_holder == Some(cursor.holder) && row.indexed_block == cursor.block)
            .ok_or(StoreError::ChainTakenOver(cursor.chain_id))
    }

    /// Deletes the checkpoints and undo entries after `block`.
    pub(super) async fn forget_chain_history(&self, chain_id: i64, block: i64) -> Result<()> {
        let checkpoints =
            chain_checkpoints::Entity::delete_many().filter(chain_checkpoints::Column::ChainId.eq(chain_id));
        checkpoints.filter(chain_checkpoints::Column::Block.gt(block)).exec(&self.db).await?;
        let undos = chain_undos::Entity::delete_many().filter(chain_undos::Column::ChainId.eq(chain_id));
        undos.filter(chain_undos::Column::Block.gt(block)).exec(&self.db).await?;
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
        let undos = chain_undos::Entity::delete_many().filter(chain_undos::Column::ChainId.eq(chain_id));
        undos.filter(chain_undos::Column::Block.lte(anchor.block)).exec(&self.db).await?;
        Ok(())
    }
}

impl Store {
    /// The chains that are or were followed.
    pub async fn chain_statuses(&self) -> Result<Vec<ChainStatus>> {
        let followed = chains::Entity::find().filter(chains::Column::LeaseHolder.is_not_null());
        let rows = followed.order_by_asc(chains::Column::ChainId).all(&self.reader).await?;
        let status = |chains::Model { chain_id, indexed_block, head_block, error, skipped_logs, .. }| ChainStatus {
            chain_id,
            indexed_block,
            head_block,
            error,
            skipped_logs,
        };
        Ok(rows.into_iter().map(status).collect())
    }

    /// Takes or renews the right to follow a chain. `None` while another process has it.
    pub async fn hold_chain(&self, chain_id: i64, registry: &str, holder: i64) -> Result<Option<ChainCursor>> {
        let txn = self.begin().await?;
        let row = txn.chain_bound_to(chain_id, registry).await?;
        let now = self.clock.now();
        if row.lease_holder != Some(holder) && row.leased_until > now {
            return Ok(None);
        }
        let cursor = ChainCursor { chain_id, holder, block: row.indexed_block };
        bulk::upsert(
            &txn.db,
            &[chains::Model { lease_holder: Some(holder), leased_until: now + LEASE_SECONDS, ..row }],
        )
        .await?;
        txn.commit().await.map(|_| Some(cursor))
    }

    async fn update_held_chain(&self, chain_id: i64, holder: i64, values: Vec<(chains::Column, Expr)>) -> Result<()> {
        let txn = self.begin().await?;
        let held = chains::Entity::update_many().filter(chains::Column::ChainId.eq(chain_id));
        let held = held.filter(chains::Column::LeaseHolder.eq(holder));
        values.into_iter().fold(held, |update, (column, value)| update.col_expr(column, value)).exec(&txn.db).await?;
        txn.commit().await.map(drop)
    }

    pub async fn release_chain(&self, chain_id: i64, holder: i64) -> Result<()> {
        self.update_held_chain(chain_id, holder, vec![(chains::Column::LeasedUntil, Expr::val(0_i64))]).await
    }

    /// Where the chain stands, as long as `holder` still has it.
    pub async fn chain_cursor(&self, chain_id: i64, holder: i64) -> Result<ChainCursor> {
        let row = chains::Entity::find_by_id(chain_id).one(&self.reader).await?;
        let row = row.filter(|row| row.lease_holder == Some(holder)).ok_or(StoreError::ChainTakenOver(chain_id))?;
        Ok(ChainCursor { chain_id, holder, block: row.indexed_block })
    }

    /// Records how the last poll ended, and the head if it was learned.
    pub async fn report_chain(
        &self,
        chain_id: i64,
        holder: i64,
        head: Option<i64>,
        error: Option<String>,
    ) -> Result<()> {
        let mut values = vec![(chains::Column::Error, Expr::val(error))];
        values.extend(head.map(|head| (chains::Column::HeadBlock, Expr::val(head))));
        self.update_held_chain(chain_id, holder, values).await
    }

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
        let row = txn.chain_at(cursor).await?;
        let mut edits = txn.load(step.agents).await?;
        let mut states: BTreeMap<_, _> =
            edits.iter_mut().map(|(key, sources)| (key.clone(), sources.chain.take())).collect();
        // An agent that is new has no records, and in a backfill most are new.
        let (known, new): (Vec<_>, Vec<_>) =
            step.records.into_iter().partition(|key| states.get(&key.agent).is_some_and(Option::is_some));
        let mut records = txn.load_records(&known).await?;
        records.extend(new.into_iter().map(|key| (key, None)));

        let settled_block = step.head_block - REORG_BLOCKS;
        let can_be_undone = step.to_block > settled_block && (!states.is_empty() || step.skipped_logs > 0);
        let before = can_be_undone.then(|| (states.clone(), records.clone()));
        let mut feedback = FeedbackChanges::default();
        records.iter().for_each(|(key, record)| feedback.remove(&key.agent, record.as_ref()));
        apply(&mut states, &mut records);
        records.iter().for_each(|(key, record)| feedback.add(&key.agent, record.as_ref()));
        txn.tally(feedback, &mut edits).await?;
        if let Some((agents, mut earlier_records)) = before {
            let created = records.keys().filter(|key| !earlier_records.contains_key(key));
            earlier_records.extend(created.map(|key| (key.clone(), None)).collect::<Vec<_>>());
            let (agents, records) = (agents.into_iter().collect(), earlier_records.into_iter().collect());
            let earlier = serde_json::to_string(&Earlier { agents, records, skipped_logs: step.skipped_logs })?;
            bulk::upsert(&txn.db, &[chain_undos::Model { chain_id, block: step.to_block, earlier }]).await?;
        }
        edits.iter_mut().for_each(|(key, sources)| sources.chain = states.remove(key).flatten());
        txn.save(edits).await?;
        txn.put_records(records).await?;

        let mut checkpoints = vec![chain_checkpoints::Model { chain_id, block: step.to_block, hash: step.to_hash }];
        if cursor.block.is_none() {
            checkpoints.push(chain_checkpoints::Model { chain_id, block: BEFORE_FIRST_BLOCK, hash: String::new() });
        }
        bulk::upsert(&txn.db, &checkpoints).await?;
        txn.trim_chain_history(chain_id, settled_block).await?;
        let (indexed_block, head_block) = (Some(step.to_block), Some(step.head_block));
        let skipped_logs = row.skipped_logs + step.skipped_logs;
        bulk::upsert(&txn.db, &[chains::Model { indexed_block, head_block, skipped_logs, error: None, ..row }]).await?;
        txn.commit().await?;
        cursor.block = indexed_block;
        Ok(())
    }

    /// Undoes everything after the checkpoint at `block`; with `None`, everything.
    pub async fn rewind_chain(&self, cursor: &mut ChainCursor, block: Option<i64>) -> Result<()> {
        let mut txn = self.begin().await?;
        let row = txn.chain_at(cursor).await?;
        let undos = chain_undos::Entity::find().filter(chain_undos::Column::ChainId.eq(cursor.chain_id));
        let undos = undos.filter(chain_undos::Column::Block.gt(block.unwrap_or(BEFORE_FIRST_BLOCK)));
        let (mut states, mut records, mut skipped_logs) = (BTreeMap::new(), BTreeMap::new(), row.skipped_logs);
        for undo in undos.order_by_desc(chain_undos::Column::Block).all(&txn.db).await? {
            let earlier: Earlier = serde_json::from_str(&undo.earlier)?;
            states.extend(earlier.agents);
            records.extend(earlier.records);
            skipped_logs -= earlier.skipped_logs;
        }
        let mut edits = txn.load(states.keys().cloned().collect::<Vec<_>>()).await?;
        let mut feedback = FeedbackChanges::default();
        for (key, undone) in txn.load_records(&Vec::from_iter(records.keys().cloned())).await? {
            feedback.remove(&key.agent, undone.as_ref());
            feedback.add(&key.agent, records.get(&key).and_then(Option::as_ref));
        }
        txn.tally(feedback, &mut edits).await?;
        edits.iter_mut().for_each(|(key, sources)| sources.chain = states.remove(key).flatten());
        txn.save(edits).await?;
        txn.put_records(records).await?;
        txn.forget_chain_history(cursor.chain_id, block.unwrap_or(BEFORE_FIRST_BLOCK)).await?;
        bulk::upsert(&txn.db, &[chains::Model { indexed_block: block, skipped_logs, ..row }]).await?;
        txn.commit().await?;
        cursor.block = block;
        Ok(())
    }
}
