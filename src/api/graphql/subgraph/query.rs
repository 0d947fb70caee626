//! The subgraph's root fields.

use async_graphql::{Context, Enum, ID, Object, SimpleObject, Value};

use super::Chain;
use super::agent::Agent;
use super::agent_filter::{AgentField, to_filter};
use super::condition::{Condition, Operand, Test};
use super::feedback::Feedback;
use super::filter_type::{Where, read_where};
use super::metadata::AgentMetadata;
use super::record_filter::{RecordField, walk_for};
use super::scalars::Bytes;
use crate::agent::{AgentKey, ChainRecord, Collation, Direction, Facet, Number, RecordKind, Search, Sort};
use crate::api::graphql::engine::charges::charge_list;
use crate::api::graphql::engine::lists::{Lazy, List};
use crate::api::graphql::{Scope, app};
use crate::api::wire::offset;
use crate::catalogue::error::Result;
use crate::catalogue::{FoundRecord, RecordSearch, WalkOrder};

/// A test on records is made on each one that is walked, so it weighs half as much as a scan of the index.
const RECORD_TEST_WEIGHT: usize = 250;

/// Which way to sort.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(rename_items = "lowercase")]
enum OrderDirection {
    /// Smallest first.
    Asc,
    /// Largest first.
    Desc,
}

/// What to sort agents by. Ties break on the token id.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(name = "Agent_orderBy", rename_items = "camelCase")]
enum AgentOrder {
    /// As text.
    Id,
    /// As a number.
    AgentId,
    /// It is the same for all, so the token id decides.
    ChainId,
    /// The time of registration.
    CreatedAt,
    /// The time of the last change.
    UpdatedAt,
    /// The time of the last feedback.
    LastActivity,
    /// The amount of feedback.
    TotalFeedback,
    /// The name, ignoring case. Here one in on-chain metadata comes before the file's.
    /// Agents without one come last.
    Name,
}

impl AgentOrder {
    fn sort(self) -> Sort {
        match self {
            Self::Id => Sort::Text(Facet::Id, Collation::Folded),
            Self::AgentId | Self::ChainId => Sort::Id,
            Self::CreatedAt => Sort::Number(Number::CreatedAt),
            Self::UpdatedAt => Sort::Number(Number::UpdatedAt),
            Self::LastActivity => Sort::Number(Number::LastActivityAt),
            Self::TotalFeedback => Sort::Number(Number::TotalFeedback),
            Self::Name => Sort::Text(Facet::Name, Collation::Folded),
        }
    }
}

/// What to sort feedback by.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(name = "Feedback_orderBy", rename_items = "camelCase")]
enum FeedbackOrder {
    /// Part by part, as text.
    Id,
    /// The order of the events.
    CreatedAt,
}

/// What to sort metadata by.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(name = "AgentMetadata_orderBy", rename_items = "camelCase")]
enum MetadataOrder {
    /// Part by part, as text.
    Id,
    /// The order of the events.
    UpdatedAt,
}

/// How far the chain has been read.
#[derive(SimpleObject)]
#[graphql(name = "_Meta_")]
struct Meta {
    /// The last block that was stored.
    block: Block,
    /// Always `agentdex`.
    deployment: &'static str,
    /// Whether the last poll failed, or found logs missing.
    has_indexing_errors: bool,
}

/// A block of the chain.
#[derive(SimpleObject)]
#[graphql(name = "_Block_")]
struct Block {
    /// 0 for a chain that was never followed.
    number: i64,
    /// Always null.
    hash: Option<Bytes>,
    /// Always null.
    timestamp: Option<i64>,
}

/// Which part of a list is wanted.
struct Paging {
    first: usize,
    skip: usize,
    direction: Direction,
}

impl Paging {
    const ONE: Self = Self { first: 1, skip: 0, direction: Direction::Ascending };

    fn new(
        ctx: &Context<'_>,
        first: Option<i64>,
        skip: Option<i64>,
        direction: Option<OrderDirection>,
    ) -> Result<Self> {
        Ok(Self {
            first: app(ctx).catalogue.page_size("first", first, 100)?,
            skip: offset("skip", skip)?,
            direction: if direction == Some(OrderDirection::Desc) {
                Direction::Descending
            } else {
                Direction::Ascending
            },
        })
    }
}

fn chain_id(ctx: &Context<'_>) -> i64 {
    ctx.data_unchecked::<Chain>().0
}

fn has_id<F>(field: F, id: &ID) -> Condition<F> {
    Condition::Field(field, Test::Among([Operand::id(id)].into()))
}

async fn find_agents(
    ctx: &Context<'_>,
    condition: &Condition<AgentField>,
    sort: Sort,
    paging: Paging,
) -> Result<Vec<Lazy<Agent>>> {
    let Paging { first, skip, direction } = paging;
    let search =
        Search { filter: to_filter(chain_id(ctx), condition), sort, direction, skip, first, ..Search::default() };
    let hits = Scope::of(ctx).search(search).await?.hits;
    charge_list(ctx, hits.len(), 0)?;
    Ok(hits.into_iter().map(Agent::lazy).collect())
}

/// One list of records.
struct RecordList {
    condition: Condition<RecordField>,
    /// The condition as the client wrote it.
    written: Value,
    order: WalkOrder,
    paging: Paging,
}

impl RecordList {
    async fn find<T>(
        self,
        ctx: &Context<'_>,
        kind: RecordKind,
        show: fn(FoundRecord) -> Option<T>,
        text_bytes: fn(&T) -> usize,
    ) -> Result<Vec<T>> {
        let Self { condition, written, order, paging } = self;
        let scope = Scope::of(ctx);
        scope.add_weight(RECORD_TEST_WEIGHT * condition.test_count())?;
        let search = RecordSearch {
            walk: walk_for(kind, chain_id(ctx), &condition, order, paging.direction),
            test: |agent: &AgentKey, record: &ChainRecord| condition.holds(&|field| field.of(agent, record)),
            test_text: written.to_string(),
            skip: paging.skip,
            first: paging.first,
        };
        let mut shown = Vec::new();
        let take = |found| {
            let Some(item) = show(found) else { return Ok(()) };
            charge_list(ctx, 1, text_bytes(&item) + size_of::<T>())?;
            shown.push(item);
            Ok(())
        };
        let _turn = scope.store_turn.lock().await;
        scope.app.catalogue.search_records(scope.permit(), scope.snapshot().await?, search, take).await?;
        Ok(shown)
    }

    async fn feedback(self, ctx: &Context<'_>) -> Result<Vec<Feedback>> {
        self.find(ctx, RecordKind::Feedback, Feedback::new, Feedback::text_bytes).await
    }
}

#[derive(Default)]
pub struct Query;

/// One chain's agents, as the agent0 subgraph shows them.
#[Object]
impl Query {
    /// One page of agents.
    async fn agents(
        &self,
        ctx: &Context<'_>,
        #[graphql(name = "where", desc = "The conditions that an agent must meet.")] conditions: Option<Where<Agent>>,
        #[graphql(desc = "The page size; 100 by default.")] first: Option<i64>,
        #[graphql(desc = "Matches to pass over.")] skip: Option<i64>,
        #[graphql(desc = "`id` by default.")] order_by: Option<AgentOrder>,
        #[graphql(desc = "`asc` by default.")] order_direction: Option<OrderDirection>,
    ) -> Result<List<Lazy<Agent>>> {
        let (condition, _) = read_where(ctx, conditions)?;
        let sort = order_by.unwrap_or(AgentOrder::Id).sort();
        find_agents(ctx, &condition, sort, Paging::new(ctx, first, skip, order_direction)?).await.map(List::from)
    }

    /// The agent with this id, or null.
    async fn agent(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "`CHAIN:AGENTID`.")] id: ID,
    ) -> Result<Option<Lazy<Agent>>> {
        Ok(find_agents(ctx, &has_id(AgentField::Id, &id), Sort::Id, Paging::ONE).await?.pop())
    }

    /// One page of feedback, revoked entries included.
    async fn feedbacks(
        &self,
        ctx: &Context<'_>,
        #[graphql(name = "where", desc = "The conditions that an entry must meet.")] conditions: Option<
            Where<Feedback>,
        >,
        #[graphql(desc = "The page size; 100 by default.")] first: Option<i64>,
        #[graphql(desc = "Matches to pass over.")] skip: Option<i64>,
        #[graphql(desc = "`id` by default.")] order_by: Option<FeedbackOrder>,
        #[graphql(desc = "`asc` by default.")] order_direction: Option<OrderDirection>,
    ) -> Result<List<Feedback>> {
        let (condition, written) = read_where(ctx, conditions)?;
        let order = if order_by == Some(FeedbackOrder::CreatedAt) { WalkOrder::Time } else { WalkOrder::Key };
        let paging = Paging::new(ctx, first, skip, order_direction)?;
        RecordList { condition, written, order, paging }.feedback(ctx).await.map(List::from)
    }

    /// The feedback with this id, or null.
    async fn feedback(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "`CHAIN:AGENTID:CLIENT:INDEX`, with the address in either case.")] id: ID,
    ) -> Result<Option<Feedback>> {
        let id = ID(id.to_ascii_lowercase());
        let condition = has_id(RecordField::Id, &id);
        let list = RecordList { condition, written: id.0.into(), order: WalkOrder::Key, paging: Paging::ONE };
        Ok(list.feedback(ctx).await?.pop())
    }

    /// One page of on-chain metadata.
    async fn agent_metadatas(
        &self,
        ctx: &Context<'_>,
        #[graphql(name = "where", desc = "The conditions that an entry must meet.")] conditions: Option<
            Where<AgentMetadata>,
        >,
        #[graphql(desc = "The page size; 100 by default.")] first: Option<i64>,
        #[graphql(desc = "Matches to pass over.")] skip: Option<i64>,
        #[graphql(desc = "`id` by default.")] order_by: Option<MetadataOrder>,
        #[graphql(desc = "`asc` by default.")] order_direction: Option<OrderDirection>,
    ) -> Result<List<AgentMetadata>> {
        let (condition, written) = read_where(ctx, conditions)?;
        let order = if order_by == Some(MetadataOrder::UpdatedAt) { WalkOrder::Time } else { WalkOrder::Key };
        let list = RecordList { condition, written, order, paging: Paging::new(ctx, first, skip, order_direction)? };
        list.find(ctx, RecordKind::Metadata, AgentMetadata::new, AgentMetadata::text_bytes).await.map(List::from)
    }

    /// How far the chain has been read.
    #[graphql(name = "_meta")]
    async fn meta(&self, ctx: &Context<'_>) -> Result<Meta> {
        let _turn = Scope::of(ctx).store_turn.lock().await;
        let status = app(ctx).catalogue.chain_status(chain_id(ctx)).await?;
        let number = status.as_ref().and_then(|status| status.indexed_block).unwrap_or(0);
        Ok(Meta {
            block: Block { number, hash: None, timestamp: None },
            deployment: "agentdex",
            has_indexing_errors: status.is_some_and(|status| status.error.is_some()),
        })
    }
}
