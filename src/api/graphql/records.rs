//! The root fields for metadata, feedback and validations, which are read from the store.

#![allow(clippy::too_many_arguments, reason = "the Agentic Trust client fixes these fields' arguments")]

use async_graphql::{Context, Enum, InputObject, Object, SimpleObject};

use super::paging::ListArguments;
use super::record_list::RecordList;
use super::record_types::{AgentMetadata, RepFeedback, ValidationRequest};
use super::{Scope, app};
use crate::agent::{Direction, RecordKind};
use crate::api::wire::offset;
use crate::catalogue::error::Result;
use crate::catalogue::{RecordOrder, RecordQuery};

/// Whose metadata to list.
#[derive(InputObject, Default)]
struct AgentMetadataWhereInput {
    /// Only this chain.
    chain_id: Option<i64>,
    /// Only this token id.
    agent_id: Option<String>,
}

/// Whose feedback to list.
#[derive(InputObject, Default)]
struct FeedbackWhereInput {
    /// Only this chain.
    chain_id: Option<i64>,
    /// Only this token id.
    agent_id: Option<String>,
}

/// A page that is read when its entries are selected.
struct CountedPage {
    query: RecordQuery,
    total: u64,
}

impl CountedPage {
    async fn new(
        ctx: &Context<'_>,
        kind: RecordKind,
        chain_id: Option<i64>,
        agent_id: Option<String>,
        first: Option<i64>,
        skip: Option<i64>,
    ) -> Result<Self> {
        let (order, direction) = match kind {
            RecordKind::Metadata => (RecordOrder::Name, Direction::Ascending),
            _ => (RecordOrder::Time, Direction::Descending),
        };
        let first = app(ctx).catalogue.page_size("first", first, 100)?;
        let skip = offset("skip", skip)?;
        let query = RecordQuery { kind, chain_id, agent_id, order, direction, first, skip };
        let _turn = Scope::of(ctx).store_turn.lock().await;
        Ok(Self { total: app(ctx).catalogue.count_records(&query).await?, query })
    }

    fn has_more(&self) -> bool {
        (self.query.skip.saturating_add(self.query.first) as u64) < self.total
    }
}

struct AgentMetadataSearchResult(CountedPage);

/// One page of metadata.
#[Object]
impl AgentMetadataSearchResult {
    /// The page, sorted by key.
    async fn entries(&self) -> RecordList<AgentMetadata> {
        RecordList::of(self.0.query.clone())
    }

    /// Entries before paging.
    async fn total(&self) -> u64 {
        self.0.total
    }

    /// Whether entries remain after this page.
    async fn has_more(&self) -> bool {
        self.0.has_more()
    }
}

struct FeedbackSearchResult(CountedPage);

/// One page of feedback.
#[Object]
impl FeedbackSearchResult {
    /// The page, newest first. Revoked feedback is listed and flagged.
    async fn feedbacks(&self) -> RecordList<RepFeedback> {
        RecordList::of(self.0.query.clone())
    }

    /// Feedback before paging.
    async fn total(&self) -> u64 {
        self.0.total
    }

    /// Whether feedback remains after this page.
    async fn has_more(&self) -> bool {
        self.0.has_more()
    }
}

fn list<T>(
    ctx: &Context<'_>,
    kind: RecordKind,
    chain_id: Option<i64>,
    agent_id: Option<String>,
    arguments: ListArguments,
) -> Result<RecordList<T>> {
    // The Agentic Trust client passes whichever column its own screen sorts by, and must get no error for it.
    let order = match arguments.order_by.as_deref().unwrap_or_default().to_ascii_lowercase().as_str() {
        "blocknumber" => RecordOrder::Block,
        "score" | "value" | "ratingpct" => RecordOrder::Score,
        _ => RecordOrder::Time,
    };
    let direction = arguments.direction_or(Direction::Descending)?;
    let first = arguments.limit_or(ctx, 100)?;
    let skip = arguments.skip()?;
    Ok(RecordList::of(RecordQuery { kind, chain_id, agent_id, order, direction, first, skip }))
}

/// Exists only so that the Agentic Trust client's probe validates.
#[derive(InputObject)]
#[graphql(name = "AgentMetadata_filter")]
struct ProbeFilter {
    /// Ignored.
    #[graphql(name = "agent_")]
    agent: Option<ProbeAgentFilter>,
}

/// Exists only so that the Agentic Trust client's probe validates.
#[derive(InputObject)]
struct ProbeAgentFilter {
    /// Ignored.
    id: Option<String>,
}

/// Exists only so that the Agentic Trust client's probe validates.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(rename_items = "camelCase")]
enum ProbeOrderBy {
    /// Ignored.
    BlockNumber,
}

/// Exists only so that the Agentic Trust client's probe validates.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(rename_items = "camelCase")]
enum ProbeDirection {
    /// Ignored.
    Asc,
}

/// Exists only so that the Agentic Trust client's probe validates.
#[derive(SimpleObject)]
struct ProbeAgent {
    /// Never returned.
    id: String,
}

/// Exists only so that the Agentic Trust client's probe validates.
#[derive(SimpleObject)]
struct ProbeEntry {
    /// Never returned.
    id: String,
    /// Never returned.
    key: Option<String>,
    /// Never returned.
    value: Option<String>,
    /// Never returned.
    value_text: Option<String>,
    /// Never returned.
    indexed_key: Option<String>,
    /// Never returned.
    block_number: Option<i64>,
    /// Never returned.
    agent: Option<ProbeAgent>,
}

#[derive(Default)]
pub struct RecordFields;

#[Object]
impl RecordFields {
    /// On-chain key/value entries of agents.
    async fn agent_metadata(
        &self,
        ctx: &Context<'_>,
        #[graphql(name = "where", desc = "Whose entries to list.")] agent: Option<AgentMetadataWhereInput>,
        #[graphql(desc = "The page size; 100 by default.")] first: Option<i64>,
        #[graphql(desc = "Entries to pass over.")] skip: Option<i64>,
    ) -> Result<AgentMetadataSearchResult> {
        let AgentMetadataWhereInput { chain_id, agent_id } = agent.unwrap_or_default();
        CountedPage::new(ctx, RecordKind::Metadata, chain_id, agent_id, first, skip)
            .await
            .map(AgentMetadataSearchResult)
    }

    /// Always null. The Agentic Trust client tries this first, and on null moves on to `agentMetadata`.
    #[graphql(name = "agentMetadata_collection", deprecation = "Use `agentMetadata`.")]
    async fn metadata_probe(
        &self,
        #[graphql(name = "where", desc = "Ignored.")] _filter: Option<ProbeFilter>,
        #[graphql(name = "first", desc = "Ignored.")] _first: Option<i64>,
        #[graphql(name = "skip", desc = "Ignored.")] _skip: Option<i64>,
        #[graphql(name = "orderBy", desc = "Ignored.")] _order_by: Option<ProbeOrderBy>,
        #[graphql(name = "orderDirection", desc = "Ignored.")] _direction: Option<ProbeDirection>,
    ) -> Option<Vec<ProbeEntry>> {
        None
    }

    /// Reputation entries. Revoked ones are listed and flagged.
    async fn feedbacks(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "Only this chain.")] chain_id: Option<i64>,
        #[graphql(desc = "Only this token id.")] agent_id: Option<String>,
        #[graphql(desc = "The page size; 100 by default.")] limit: Option<i64>,
        #[graphql(desc = "Entries to pass over.")] offset: Option<i64>,
        #[graphql(desc = "`blockNumber` or `score`; anything else sorts by time.")] order_by: Option<String>,
        #[graphql(desc = "`ASC` or `DESC` in any case; `DESC` by default.")] order_direction: Option<String>,
    ) -> Result<RecordList<RepFeedback>> {
        list(ctx, RecordKind::Feedback, chain_id, agent_id, ListArguments { limit, offset, order_by, order_direction })
    }

    /// Reputation entries as a counted page.
    async fn search_feedbacks_graph(
        &self,
        ctx: &Context<'_>,
        #[graphql(name = "where", desc = "Whose feedback to list.")] agent: Option<FeedbackWhereInput>,
        #[graphql(desc = "The page size; 100 by default.")] first: Option<i64>,
        #[graphql(desc = "Entries to pass over.")] skip: Option<i64>,
    ) -> Result<FeedbackSearchResult> {
        let FeedbackWhereInput { chain_id, agent_id } = agent.unwrap_or_default();
        CountedPage::new(ctx, RecordKind::Feedback, chain_id, agent_id, first, skip).await.map(FeedbackSearchResult)
    }

    /// Validation requests, with their latest responses.
    async fn validation_requests(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "Only this chain.")] chain_id: Option<i64>,
        #[graphql(desc = "Only this token id.")] agent_id: Option<String>,
        #[graphql(desc = "The page size; 100 by default.")] limit: Option<i64>,
        #[graphql(desc = "Requests to pass over.")] offset: Option<i64>,
        #[graphql(desc = "`blockNumber`; anything else sorts by time.")] order_by: Option<String>,
        #[graphql(desc = "`ASC` or `DESC` in any case; `DESC` by default.")] order_direction: Option<String>,
    ) -> Result<RecordList<ValidationRequest>> {
        list(
            ctx,
            RecordKind::Validation,
            chain_id,
            agent_id,
            ListArguments { limit, offset, order_by, order_direction },
        )
    }
}
