//! Metadata, feedback and validations.

use std::collections::{BTreeMap, HashMap};

use futures_util::stream::BoxStream;
use sea_orm::sea_query::{Expr, ExprTrait};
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
        let mut select = chain_records::Entity::find();
        if let Some(chain_id) = self.chain_id {
            select = select.filter(Column::ChainId.eq(chain_id));
        }
        let Some(agent_id) = &self.agent_id else { return select.filter(Column::Kind.eq(self.kind.name())) };
        // Only tokens have records, and other text could hold a NUL.
        let token = AgentId::token(agent_id.trim()).map(|id| id.to_string());
        select.filter(Column::AgentId.eq(token.unwrap_or_default())).filter(match self.chain_id {
            Some(_) => Column::Kind.eq(self.kind.name()),
            None => is_of_kind_unindexed(self.kind),
        })
    }

    fn page(&self) -> Select<chain_records::Entity> {
        let leading: &[Column] = match self.order {
            RecordOrder::Time => &[Column::BlockTime, Column::Block, Column::LogIndex],
            RecordOrder::Block => &[Column::Block, Column::LogIndex],
            RecordOrder::Score => &[Column::Score, Column::BlockTime, Column::Block, Column::LogIndex],
            RecordOrder::Name => &[Column::Name, Column::AgentId],
        };
        let order = if self.direction == Direction::Ascending { Order::Asc } else { Order::Desc };
        let columns = leading.iter().chain(&[Column::ChainId]);
        let select = columns.fold(self.select(), |select, column| select.order_by(*column, order.clone()));
        select.offset(self.skip as u64).limit(self.first as u64)
    }
}

/// For a search among some agents' records. The index by kind and time would tempt the database to pass
/// over everyone's, and it cannot be used for an expression.
pub(super) fn is_of_kind_unindexed(kind: RecordKind) -> Expr {
    Expr::cust("(kind || '')").eq(kind.name())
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
    pub fn records(&self, query: &RecordQuery) -> BoxStream<'_, Result<(AgentKey, ChainRecord)>> {
        self.stream_records(vec![query.page()])
    }

    pub async fn count_records(&self, query: &RecordQuery) -> Result<u64> {
        Ok(query.select().count(&self.scanner).await?)
    }

    /// The agents' metadata, each agent's sorted by key.
    pub fn metadata_of(&self, keys: &[AgentKey]) -> BoxStream<'_, Result<(AgentKey, ChainRecord)>> {
        let mut by_chain: BTreeMap<i64, Vec<String>> = BTreeMap::new();
        for key in keys {
            by_chain.entry(key.chain_id).or_default().push(key.id.to_string());
        }
        let mut selects = Vec::new();
        for (chain_id, ids) in by_chain {
            let select = chain_records::Entity::find().filter(Column::Kind.eq(RecordKind::Metadata.name()));
            let select =
                select.filter(Column::ChainId.eq(chain_id)).order_by_asc(Column::AgentId).order_by_asc(Column::Name);
            let of_agents = |ids: &[String]| select.clone().filter(Column::AgentId.is_in(ids.iter().cloned()));
            selects.extend(ids.chunks(bulk::ROWS_PER_STATEMENT).map(of_agents));
        }
        self.stream_records(selects)
    }

    fn stream_records(
        &self,
        selects: Vec<Select<chain_records::Entity>>,
    ) -> BoxStream<'_, Result<(AgentKey, ChainRecord)>> {
        Box::pin(async_stream::try_stream! {
            for select in selects {
                for await row in select.stream(&self.scanner).await? {
                    yield read(&row?)?;
                }
            }
        })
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
        let mut written = Vec::new();
        let mut deleted = Vec::new();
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

#[cfg(test)]
mod tests {
    use sea_orm::{ConnectionTrait, DbBackend, QueryTrait};

    use super::*;
    use crate::platform::clock::Clock;
    use crate::store::Location;

    #[tokio::test]
    async fn one_agents_records_are_found_without_passing_over_those_of_others() {
        let folder = tempfile::tempdir().unwrap();
        let location = Location::Sqlite(folder.path().join("catalogue.sqlite"));
        let store = Store::open(&location, Clock::default(), 1, std::time::Duration::from_secs(30)).await.unwrap();
        for chain_id in [None, Some(1)] {
            for order in [RecordOrder::Time, RecordOrder::Block, RecordOrder::Score, RecordOrder::Name] {
                let kind = RecordKind::Feedback;
                let agent_id = Some("7".to_owned());
                let direction = Direction::Descending;
                let query = RecordQuery { kind, chain_id, agent_id, order, direction, skip: 0, first: 1 };
                for select in [query.page(), query.select()] {
                    let mut statement = select.build(DbBackend::Sqlite);
                    statement.sql.insert_str(0, "EXPLAIN QUERY PLAN ");
                    let steps = store.scanner.query_all_raw(statement).await.unwrap();
                    let first_step: String = steps[0].try_get("", "detail").unwrap();
                    assert!(first_step.contains("(agent_id=?"), "{query:?}: {first_step}");
                }
            }
        }
    }
}
