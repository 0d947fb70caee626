//! Metadata, feedback and validations.

use std::collections::{BTreeMap, HashMap};

use sea_orm::{ColumnTrait, EntityTrait, Order, PaginatorTrait, QueryFilter, QueryOrder, QuerySelect, Select};

use super::entities::chain_records::{self, Column};
use super::keys::stored_key;
use super::{Result, Store, Txn, bulk};
use crate::agent::{AgentId, AgentKey, ChainRecord, Direction, RecordBody, RecordKey, RecordKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordOrder {
    Time,
    Block,
    Score,
    Name,
}

#[derive(Clone, Debug)]
pub struct RecordQuery {
    pub kind: RecordKind,
    pub chain_id: Option<i64>,
    pub agent_id: Option<String>,
    pub order: RecordOrder,
    pub direction: Direction,
    pub skip: usize,
    pub first: usize,
}

impl RecordQuery {
    fn select(&self) -> Select<chain_records::Entity> {
        let mut select = chain_records::Entity::find().filter(Column::Kind.eq(self.kind.name()));
        if let Some(chain_id) = self.chain_id {
            select = select.filter(Column::ChainId.eq(chain_id));
        }
        if let Some(agent_id) = &self.agent_id {
            // Only tokens have records, and other text could hold a NUL.
            let token = AgentId::token(agent_id.trim()).map(|id| id.to_string());
            select = select.filter(Column::AgentId.eq(token.unwrap_or_default()));
        }
        select
    }
}

fn row_of(key: &RecordKey) -> chain_records::Model {
    chain_records::Model {
        agent_id: key.agent.id.to_string(),
        chain_id: key.agent.chain_id,
        kind: key.kind.name().to_owned(),
        name: key.name.clone(),
        ..Default::default()
    }
}

pub(super) fn read(row: &chain_records::Model) -> Result<(AgentKey, ChainRecord)> {
    Ok((stored_key(row.chain_id, &row.agent_id)?, serde_json::from_str(&row.body)?))
}

impl Store {
    pub async fn records(&self, query: &RecordQuery) -> Result<Vec<(AgentKey, ChainRecord)>> {
        let leading: &[Column] = match query.order {
            RecordOrder::Time => &[Column::BlockTime, Column::Block, Column::LogIndex],
            RecordOrder::Block => &[Column::Block, Column::LogIndex],
            RecordOrder::Score => &[Column::Score, Column::BlockTime, Column::Block, Column::LogIndex],
            RecordOrder::Name => &[Column::Name, Column::AgentId],
        };
        let order = if query.direction == Direction::Ascending { Order::Asc } else { Order::Desc };
        let columns = leading.iter().chain(&[Column::ChainId]);
        let select = columns.fold(query.select(), |select, column| select.order_by(*column, order.clone()));
        select.offset(query.skip as u64).limit(query.first as u64).all(&self.reader).await?.iter().map(read).collect()
    }

    pub async fn count_records(&self, query: &RecordQuery) -> Result<u64> {
        Ok(query.select().count(&self.reader).await?)
    }

    /// Each agent's metadata, sorted by key.
    pub async fn metadata_of(&self, keys: &[&AgentKey]) -> Result<HashMap<AgentKey, Vec<ChainRecord>>> {
        let mut by_chain: BTreeMap<i64, Vec<String>> = BTreeMap::new();
        for key in keys {
            by_chain.entry(key.chain_id).or_default().push(key.id.to_string());
        }
        let mut found: HashMap<AgentKey, Vec<ChainRecord>> = HashMap::new();
        for (chain_id, ids) in by_chain {
            let select = chain_records::Entity::find().filter(Column::Kind.eq(RecordKind::Metadata.name()));
            let select =
                select.filter(Column::ChainId.eq(chain_id)).order_by_asc(Column::AgentId).order_by_asc(Column::Name);
            for row in bulk::find_in(&self.reader, select, Column::AgentId, &ids).await? {
                let (key, record) = read(&row)?;
                found.entry(key).or_default().push(record);
            }
        }
        Ok(found)
    }
}

impl Txn<'_> {
    /// Every wanted key, with its record if there is one.
    pub(super) async fn load_records(&self, keys: &[RecordKey]) -> Result<BTreeMap<RecordKey, Option<ChainRecord>>> {
        let wanted: Vec<_> = keys.iter().map(row_of).collect();
        let rows = bulk::find_like::<chain_records::Entity>(&self.db, &wanted).await?;
        let bodies: HashMap<_, _> = rows.iter().map(|row| ((&row.agent_id, &row.kind, &row.name), &row.body)).collect();
        let found = keys.iter().zip(&wanted).map(|(key, row)| {
            let body = bodies.get(&(&row.agent_id, &row.kind, &row.name));
            Ok((key.clone(), body.map(|body| serde_json::from_str(body)).transpose()?))
        });
        found.collect()
    }

    /// Writes each record, or deletes it where it is `None`.
    pub(super) async fn put_records(
        &self,
        records: impl IntoIterator<Item = (RecordKey, Option<ChainRecord>)>,
    ) -> Result<()> {
        let (mut written, mut deleted) = (Vec::new(), Vec::new());
        for (key, record) in records {
            let Some(record) = record else {
                deleted.push(row_of(&key));
                continue;
            };
            written.push(chain_records::Model {
                block_time: record.event.time,
                block: record.event.block,
                log_index: record.event.log_index,
                score: if let RecordBody::Feedback(feedback) = &record.body { Some(feedback.score()) } else { None },
                body: serde_json::to_string(&record)?,
                ..row_of(&key)
            });
        }
        bulk::delete(&self.db, &deleted).await?;
        bulk::upsert(&self.db, &written).await
    }
}
