//! Agents' histories. Events are written in the transaction of their change, so a crash loses and repeats none.

use std::collections::{BTreeSet, HashMap};

use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, Condition, ConnectionTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};

use super::entities::agent_events::{Column, Entity, Model};
use super::keys::stored_key;
use super::shared_texts::{self, NewUses};
use super::{Result, Store, Txn, bulk};
use crate::agent::{AgentKey, Event, Topic};
use crate::document::Happened;

/// For each agent and topic. The newest change stays, whatever its size.
const MOST_CHANGES: i64 = 500;
const MOST_BYTES: i64 = 2 << 20;

/// The events of one log entry under one topic.
pub struct StoredEvents {
    pub seq: i64,
    pub topic: i64,
    pub noticed_at: i64,
    pub events: Vec<Event>,
}

fn is_of(key: &AgentKey) -> Condition {
    Condition::all().add(Column::AgentId.eq(key.id.to_string())).add(Column::ChainId.eq(key.chain_id))
}

/// Gives how many rows there were.
async fn delete(db: &impl ConnectionTrait, is_deleted: Condition) -> Result<u64> {
    let sharing = Entity::find().filter(is_deleted.clone()).filter(Column::Events.like(shared_texts::NAMES_A_TEXT));
    let sharing: Vec<String> = sharing.select_only().column(Column::Events).into_tuple().all(db).await?;
    shared_texts::release(db, &sharing).await?;
    Ok(Entity::delete_many().filter(is_deleted).exec(db).await?.rows_affected)
}

/// Events that are about to be written.
#[derive(Default)]
pub struct NewEvents {
    rows: Vec<Model>,
    uses: NewUses,
}

impl NewEvents {
    pub fn add(&mut self, key: &AgentKey, seq: i64, now: i64, happened: &Happened) -> Result<()> {
        for events in happened.events.chunk_by(|one, next| one.kind.topic() == next.kind.topic()) {
            let topic = events[0].kind.topic();
            let json = serde_json::to_string(events)?;
            self.rows.push(Model {
                agent_id: key.id.to_string(),
                chain_id: key.chain_id,
                seq,
                topic: topic as i64,
                noticed_at: now,
                // What a host answered stays true, whichever block led to it.
                block: happened.block.filter(|_| topic != Topic::Health),
                bytes: json.len() as i64,
                events: self.uses.take_from(serde_json::to_string(&json)?),
            });
        }
        Ok(())
    }
}

impl Txn<'_> {
    pub(super) async fn add_events(&self, new: NewEvents) -> Result<()> {
        new.uses.save(&self.db).await?;
        bulk::insert(&self.db, &new.rows).await?;
        let ids = Vec::from_iter(BTreeSet::from_iter(new.rows.iter().map(|row| &row.agent_id)));
        for ids in ids.chunks(bulk::ROWS_PER_STATEMENT) {
            let groups = Entity::find().filter(Column::AgentId.is_in(ids.iter().copied())).select_only();
            let groups = groups.columns([Column::AgentId, Column::ChainId, Column::Topic]);
            let groups = groups.group_by(Column::AgentId).group_by(Column::ChainId).group_by(Column::Topic);
            let too_large =
                groups.having(Expr::cust(format!("COUNT(*) > {MOST_CHANGES} OR SUM(bytes) > {MOST_BYTES}")));
            for (agent_id, chain_id, topic) in too_large.into_tuple::<(String, i64, i64)>().all(&self.db).await? {
                self.drop_oldest(is_of(&stored_key(chain_id, &agent_id)?).add(Column::Topic.eq(topic))).await?;
            }
        }
        Ok(())
    }

    async fn drop_oldest(&self, is_in_group: Condition) -> Result<()> {
        let sizes = Entity::find().filter(is_in_group.clone()).order_by_desc(Column::Seq).select_only();
        let sizes: Vec<(i64, i64)> = sizes.columns([Column::Seq, Column::Bytes]).into_tuple().all(&self.db).await?;
        let mut total = 0;
        for (newer, (seq, bytes)) in (0..).zip(sizes) {
            total += bytes;
            if newer >= MOST_CHANGES || (newer > 0 && total > MOST_BYTES) {
                return delete(&self.db, is_in_group.add(Column::Seq.lte(seq))).await.map(drop);
            }
        }
        Ok(())
    }

    pub(super) async fn forget_events(&self, key: &AgentKey) -> Result<()> {
        delete(&self.db, is_of(key)).await.map(drop)
    }

    /// Deletes what followed from the blocks after `block`. Gives when each of those agents last changed without it.
    pub(super) async fn take_back_events(&self, chain_id: i64, block: i64) -> Result<HashMap<AgentKey, Option<i64>>> {
        let is_undone = Condition::all().add(Column::ChainId.eq(chain_id)).add(Column::Block.gt(block));
        let ids = Entity::find().filter(is_undone.clone()).select_only().column(Column::AgentId).distinct();
        let ids: Vec<String> = ids.into_tuple().all(&self.db).await?;
        delete(&self.db, is_undone).await?;
        let mut last_changes = HashMap::new();
        for id in ids {
            let key = stored_key(chain_id, &id)?;
            let changes = Entity::find()
                .filter(is_of(&key))
                .filter(Column::Topic.is_not_in([Topic::Health as i64, Topic::Writes as i64]));
            let newest = changes.select_only().expr(Column::NoticedAt.max()).into_tuple::<Option<i64>>();
            last_changes.insert(key, newest.one(&self.db).await?.flatten());
        }
        Ok(last_changes)
    }
}

impl Store {
    /// Up to `limit` rows between two log entries, both included. The newest come first.
    pub async fn events(
        &self,
        key: &AgentKey,
        seqs: (i64, i64),
        topics: &[Topic],
        limit: usize,
    ) -> Result<Vec<StoredEvents>> {
        let rows = Entity::find().filter(is_of(key)).filter(Column::Seq.between(seqs.0, seqs.1));
        let rows = rows.filter(Column::Topic.is_in(topics.iter().map(|topic| *topic as i64)));
        let rows = rows.order_by_desc(Column::Seq).order_by_asc(Column::Topic).limit(limit as u64);
        let mut rows = rows.all(&self.reader).await?;
        shared_texts::restore(&self.reader, rows.iter_mut().map(|row| &mut row.events).collect()).await?;
        let read = |Model { seq, topic, noticed_at, events, .. }| {
            let events = serde_json::from_str(&serde_json::from_str::<String>(&events)?)?;
            Ok(StoredEvents { seq, topic, noticed_at, events })
        };
        rows.into_iter().map(read).collect()
    }

    /// Deletes the events from before `cutoff`, a batch at a time.
    pub async fn prune_events(&self, cutoff: i64) -> Result<()> {
        let oldest = Entity::find().filter(Column::NoticedAt.lt(cutoff)).order_by_asc(Column::NoticedAt);
        let oldest = oldest.limit(2000).select_only().column(Column::NoticedAt);
        while let Some(last) = oldest.clone().into_tuple::<i64>().all(&self.reader).await?.pop() {
            let txn = self.begin().await?;
            delete(&txn.db, Condition::all().add(Column::NoticedAt.lte(last))).await?;
            txn.commit().await?;
        }
        Ok(())
    }
}
