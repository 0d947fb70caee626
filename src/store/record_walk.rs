//! Reads one chain's records of one kind in order, a step at a time.

use futures_util::TryStreamExt;
use sea_orm::sea_query::{Expr, ExprTrait};
use sea_orm::{ColumnTrait, EntityTrait, ModelTrait, Order, QueryFilter, QueryOrder, QuerySelect, Value};

use super::chain_records::{is_of_kind_unindexed, read};
use super::entities::chain_records::{self, Column};
use super::{Result, Store};
use crate::agent::{AgentId, AgentKey, ChainRecord, Direction, RecordKind};

const RECORDS_PER_STEP: u64 = 200;
/// A record can be large, so a step also ends once it has this much.
const BYTES_PER_STEP: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WalkOrder {
    /// By agent id and then by the record's name, both as text.
    Key,
    Time,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RecordWalk {
    pub kind: RecordKind,
    pub chain_id: i64,
    /// Only these agents' records.
    pub agents: Option<Vec<AgentId>>,
    /// An agent and a record's name, before which an ascending walk by key need not look.
    pub start: Option<(AgentId, String)>,
    pub order: WalkOrder,
    pub direction: Direction,
}

/// A record's values in the columns of a walk's order.
#[derive(Clone)]
pub struct WalkPlace(Vec<Value>);

pub struct WalkedRecord {
    pub agent: AgentKey,
    pub record: ChainRecord,
    pub place: WalkPlace,
}

impl Store {
    /// The next records after a place, and none at the end.
    pub async fn walk_records(&self, walk: &RecordWalk, after: Option<&WalkPlace>) -> Result<Vec<WalkedRecord>> {
        // Each order is that of an index, and is total within one chain and kind.
        let columns: &[Column] = match walk.order {
            WalkOrder::Key => &[Column::AgentId, Column::ChainId, Column::Kind, Column::Name],
            WalkOrder::Time => &[Column::BlockTime, Column::Block, Column::LogIndex],
        };
        let is_ascending = walk.direction == Direction::Ascending;
        let mut select = chain_records::Entity::find().filter(Column::ChainId.eq(walk.chain_id));
        if let Some(agents) = &walk.agents {
            select = select.filter(Column::AgentId.is_in(agents.iter().map(AgentId::to_string)));
        }
        // Only the index by agent has the order by key, and only that index finds several agents' records.
        let needs_index_by_agent =
            walk.order == WalkOrder::Key || walk.agents.as_ref().is_some_and(|agents| agents.len() > 1);
        select = select.filter(if needs_index_by_agent {
            is_of_kind_unindexed(walk.kind)
        } else {
            Column::Kind.eq(walk.kind.name())
        });
        let row = Expr::tuple(columns.iter().map(|column| Expr::col(*column)));
        if let Some(WalkPlace(values)) = after {
            let place = Expr::tuple(values.iter().cloned().map(Expr::val));
            select = select.filter(if is_ascending { row.gt(place) } else { row.lt(place) });
        } else if let Some((agent, name)) = walk.start.as_ref().filter(|_| walk.order == WalkOrder::Key && is_ascending)
        {
            let start =
                [Expr::val(agent.to_string()), Expr::val(walk.chain_id), Expr::val(walk.kind.name()), Expr::val(name)];
            select = select.filter(row.gte(Expr::tuple(start)));
        }
        for column in columns {
            select = select.order_by(*column, if is_ascending { Order::Asc } else { Order::Desc });
        }
        let mut rows = std::pin::pin!(select.limit(RECORDS_PER_STEP).stream(&self.scanner).await?);
        let mut walked = Vec::new();
        let mut bytes = 0;
        while bytes < BYTES_PER_STEP
            && let Some(row) = rows.try_next().await?
        {
            bytes += row.body.len();
            let (agent, record) = read(&row)?;
            let place = WalkPlace(columns.iter().map(|column| row.get(*column)).collect());
            walked.push(WalkedRecord { agent, record, place });
        }
        Ok(walked)
    }
}
