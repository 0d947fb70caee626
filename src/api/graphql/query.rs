//! The root fields that find agents.

#![allow(clippy::too_many_arguments, reason = "the Agentic Trust client fixes these fields' arguments")]

use std::sync::Arc;

use async_graphql::{Context, Enum, Json, Object, SimpleObject};

use super::agent::AgentNode;
use super::agent_list::AgentList;
use super::lists::{Lazy, List};
use super::paging::{AgentOrderBy, ListArguments, OrderDirection, named};
use super::results::AgentSearchResult;
use super::status::Status;
use super::where_input::{AgentWhereInput, to_filter};
use super::{Scope, advanced, app};
use crate::agent::{AgentId, AgentKey, Direction, Facet, Filter, Number, Search, Sort, TextField, TextMode, TextQuery};
use crate::api::wire::offset;
use crate::catalogue::Page;
use crate::catalogue::error::{Kind, Result};
use crate::catalogue::{Order, decode_cursor};

impl ListArguments {
    async fn search(self, ctx: &Context<'_>, filter: Filter) -> Result<Page> {
        let order = named::<AgentOrderBy>("orderBy", self.order_by.as_deref())?.map_or(Order::AgentId, Order::from);
        let search = Search {
            filter,
            sort: order.sort(),
            direction: self.direction_or(Direction::Descending)?,
            first: self.limit_or(ctx, 100)?,
            skip: self.skip()?,
            ..Search::default()
        };
        Scope::of(ctx).search(search).await
    }

    async fn list(self, ctx: &Context<'_>, filter: Filter) -> Result<AgentList> {
        Ok(AgentList::of(&self.search(ctx, filter).await?.hits))
    }
}

fn simple_filter(
    chain_id: Option<i64>,
    agent_id: Option<String>,
    owner: Option<String>,
    name: Option<String>,
) -> Filter {
    let conditions = [
        chain_id.map(Filter::chain),
        agent_id.map(|id| Filter::has(Facet::Id, &AgentId::canonical(&id))),
        owner.map(|owner| Filter::account(Facet::Owner, &owner)),
        name.map(|name| Filter::contains_nocase(TextField::Name, &name)),
    ];
    Filter::All(conditions.into_iter().flatten().collect())
}

async fn oldest(ctx: &Context<'_>, filter: Filter) -> Result<Option<Lazy<AgentNode>>> {
    let search = Search {
        filter,
        sort: Sort::Number(Number::CreatedAt),
        direction: Direction::Ascending,
        first: 1,
        ..Search::default()
    };
    Ok(AgentNode::all(&Scope::of(ctx).search(search).await?.hits).pop())
}

/// How a search's text is matched.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(name = "TextMode")]
enum TextModeInput {
    /// An agent needs every word. For a search box that narrows as one types.
    AllWords,
    /// One word is enough, or on a server with `--semantic` a close meaning. For a plain sentence.
    BestMatch,
}

/// One page of agents, with the count of all matches.
#[derive(SimpleObject)]
struct AgentAdvancedSearchResult {
    /// The page. No item is ever null; the Agentic Trust client detects this field by the type.
    agents: List<Option<Lazy<AgentNode>>>,
    /// Matches before paging.
    total: u64,
}

/// One page of records in the import format.
#[derive(SimpleObject)]
struct AgentExport {
    /// A page may have fewer than were asked for, or none, and still not be the last.
    records: Vec<Json<serde_json::Value>>,
    /// Agents that this page left out.
    passed_over: u64,
    /// The next page's `after`. Null at the end.
    end_cursor: Option<String>,
}

#[derive(Default)]
pub struct AgentQuery;

#[Object]
impl AgentQuery {
    /// A filtered page of agents, with the exact count of all matches.
    async fn search_agents_graph(
        &self,
        ctx: &Context<'_>,
        #[graphql(name = "where", desc = "The conditions that an agent must meet.")] conditions: Option<
            AgentWhereInput,
        >,
        #[graphql(desc = "Words to find in everything that an agent declares. Plain text, never query syntax.")]
        text: Option<String>,
        #[graphql(desc = "How `text` is matched.", default_with = "Some(TextModeInput::AllWords)")] text_mode: Option<
            TextModeInput,
        >,
        #[graphql(
            desc = "Keeps one agent of each group of copies: the best under the order, then the callable one, then the oldest. Totals, counts and cursors are then over groups.",
            default_with = "Some(false)"
        )]
        collapse_copies: Option<bool>,
        #[graphql(desc = "The page size; 20 by default. 0 gives only the counts.")] first: Option<i64>,
        #[graphql(desc = "Matches to pass over.")] skip: Option<i64>,
        #[graphql(desc = "The `endCursor` of the page before, under the same order.")] after: Option<String>,
        #[graphql(desc = "`agentId` by default, or `relevance` when `text` is given.")] order_by: Option<AgentOrderBy>,
        #[graphql(desc = "`DESC` by default.")] order_direction: Option<OrderDirection>,
    ) -> Result<AgentSearchResult> {
        let mode = if text_mode == Some(TextModeInput::BestMatch) { TextMode::BestMatch } else { TextMode::AllWords };
        let text = text.and_then(|text| TextQuery::new(&text, mode));
        let has_text = text.is_some();
        let order = order_by.map(Order::from).filter(|order| *order != Order::Relevance).unwrap_or(if has_text {
            Order::Relevance
        } else {
            Order::AgentId
        });
        let direction = order_direction.map(Direction::from).unwrap_or_default();
        let search = Search {
            filter: to_filter(conditions)?,
            text,
            sort: order.sort(),
            direction,
            collapses_copies: collapse_copies.unwrap_or(false),
            after: after.map(|cursor| decode_cursor("after", &cursor, order, direction)).transpose()?,
            skip: offset("skip", skip)?,
            first: app(ctx).catalogue.page_size("first", first, 20)?,
        };
        Ok(AgentSearchResult { page: Arc::new(Scope::of(ctx).search(search).await?), order, direction, has_text })
    }

    /// The agent with this chain and id, or null.
    async fn agent(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The chain; 0 for an off-chain agent.")] chain_id: i64,
        #[graphql(desc = "The token id in decimal, or the off-chain id.")] agent_id: String,
    ) -> Result<Option<Lazy<AgentNode>>> {
        let Ok(key) = AgentKey::new(chain_id, &agent_id) else { return Ok(None) };
        oldest(ctx, Filter::key(&key)).await
    }

    /// The oldest agent with this name, or null.
    async fn agent_by_name(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "Trimmed, and compared ignoring case.")] agent_name: String,
    ) -> Result<Option<Lazy<AgentNode>>> {
        oldest(ctx, Filter::has(Facet::Name, &agent_name)).await
    }

    /// One page of agents.
    async fn agents(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "Only this chain.")] chain_id: Option<i64>,
        #[graphql(desc = "Only this id.")] agent_id: Option<String>,
        #[graphql(desc = "Only this token holder.")] agent_identity_owner_account: Option<String>,
        #[graphql(desc = "A substring of the name, ignoring case.")] agent_name: Option<String>,
        #[graphql(desc = "The page size; 100 by default.")] limit: Option<i64>,
        #[graphql(desc = "Matches to pass over.")] offset: Option<i64>,
        #[graphql(desc = "An `AgentOrderBy` name in any case; `agentId` by default.")] order_by: Option<String>,
        #[graphql(desc = "`ASC` or `DESC` in any case; `DESC` by default.")] order_direction: Option<String>,
    ) -> Result<AgentList> {
        ListArguments { limit, offset, order_by, order_direction }
            .list(ctx, simple_filter(chain_id, agent_id, agent_identity_owner_account, agent_name))
            .await
    }

    /// The number of agents that `agents` would page through.
    async fn count_agents(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "Only this chain.")] chain_id: Option<i64>,
        #[graphql(desc = "Only this id.")] agent_id: Option<String>,
        #[graphql(desc = "Only this token holder.")] agent_identity_owner_account: Option<String>,
        #[graphql(desc = "A substring of the name, ignoring case.")] agent_name: Option<String>,
    ) -> Result<u64> {
        let filter = simple_filter(chain_id, agent_id, agent_identity_owner_account, agent_name);
        Ok(Scope::of(ctx).search(Search { filter, ..Search::default() }).await?.total)
    }

    /// One page of a chain's agents.
    async fn agents_by_chain(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "Only this chain.")] chain_id: Option<i64>,
        #[graphql(desc = "Only this id.")] agent_id: Option<String>,
        #[graphql(desc = "Only this token holder.")] agent_identity_owner_account: Option<String>,
        #[graphql(desc = "A substring of the name, ignoring case.")] agent_name: Option<String>,
        #[graphql(desc = "The page size; 100 by default.")] limit: Option<i64>,
        #[graphql(desc = "Matches to pass over.")] offset: Option<i64>,
        #[graphql(desc = "As for `agents`.")] order_by: Option<String>,
        #[graphql(desc = "As for `agents`.")] order_direction: Option<String>,
    ) -> Result<AgentList> {
        self.agents(
            ctx,
            chain_id,
            agent_id,
            agent_identity_owner_account,
            agent_name,
            limit,
            offset,
            order_by,
            order_direction,
        )
        .await
    }

    /// One page of a holder's agents.
    async fn agents_by_owner(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The token holder: a bare address or `CHAIN:0x…`.")] agent_identity_owner_account: Option<
            String,
        >,
        #[graphql(desc = "Only this chain.")] chain_id: Option<i64>,
        #[graphql(desc = "Only this id.")] agent_id: Option<String>,
        #[graphql(desc = "A substring of the name, ignoring case.")] agent_name: Option<String>,
        #[graphql(desc = "The page size; 100 by default.")] limit: Option<i64>,
        #[graphql(desc = "Matches to pass over.")] offset: Option<i64>,
        #[graphql(desc = "As for `agents`.")] order_by: Option<String>,
        #[graphql(desc = "As for `agents`.")] order_direction: Option<String>,
    ) -> Result<AgentList> {
        self.agents(
            ctx,
            chain_id,
            agent_id,
            agent_identity_owner_account,
            agent_name,
            limit,
            offset,
            order_by,
            order_direction,
        )
        .await
    }

    /// Agents whose name, description, id, account or a skill id contains a text.
    async fn search_agents(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "A literal substring, ignoring case.")] query: String,
        #[graphql(desc = "Only this chain.")] chain_id: Option<i64>,
        #[graphql(desc = "The page size; 100 by default.")] limit: Option<i64>,
        #[graphql(desc = "Matches to pass over.")] offset: Option<i64>,
        #[graphql(desc = "As for `agents`.")] order_by: Option<String>,
        #[graphql(desc = "As for `agents`.")] order_direction: Option<String>,
    ) -> Result<AgentList> {
        let filter = Filter::All(vec![simple_filter(chain_id, None, None, None), advanced::anywhere(&query)]);
        ListArguments { limit, offset, order_by, order_direction }.list(ctx, filter).await
    }

    /// `searchAgents` together with the Agentic Trust client's filter object.
    async fn search_agents_advanced(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "As for `searchAgents`.")] query: Option<String>,
        #[graphql(
            desc = "Filters such as `chains`, `a2aSkills` and `minFeedbackCount`. Empty lists, blank text and zero minimums mean no filter."
        )]
        params: Option<Json<serde_json::Value>>,
        #[graphql(desc = "The page size; 100 by default.")] limit: Option<i64>,
        #[graphql(desc = "Matches to pass over.")] offset: Option<i64>,
        #[graphql(desc = "As for `agents`.")] order_by: Option<String>,
        #[graphql(desc = "As for `agents`.")] order_direction: Option<String>,
    ) -> Result<AgentAdvancedSearchResult> {
        let params =
            advanced::params_filter(params.map(|params| params.0).unwrap_or_default(), app(ctx).clock().now())?;
        let filter = Filter::All(vec![params, advanced::anywhere(&query.unwrap_or_default())]);
        let page = ListArguments { limit, offset, order_by, order_direction }.search(ctx, filter).await?;
        Ok(AgentAdvancedSearchResult {
            agents: AgentNode::all(&page.hits).into_iter().map(Some).collect(),
            total: page.total,
        })
    }

    /// The agents as `agentdex export` writes them, for another catalogue to pull.
    async fn export_agents(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The most records; 100 by default.")] first: Option<i64>,
        #[graphql(desc = "The `endCursor` of the page before.")] after: Option<String>,
        #[graphql(desc = "The id of the catalogue that pulls. What came from there is left out.")] puller: Option<
            String,
        >,
    ) -> Result<AgentExport> {
        let (scope, catalogue) = (Scope::of(ctx), &app(ctx).catalogue);
        let after: Option<AgentKey> = (after.map(|cursor| cursor.parse()).transpose())
            .map_err(|_| Kind::BadInput.because("`after` is not a cursor of `exportAgents`"))?;
        let _turn = scope.store_turn.lock().await;
        let page =
            catalogue.export_page(catalogue.page_size("first", first, 100)?, after.as_ref(), puller.as_deref()).await?;
        scope.charge(page.bytes)?;
        Ok(AgentExport {
            records: page.records.into_iter().map(Json).collect(),
            passed_over: page.passed_over,
            end_cursor: page.last.map(|key| key.to_string()),
        })
    }

    /// Counts, backlog and lag.
    async fn status(&self, ctx: &Context<'_>) -> Result<Status> {
        let (scope, app) = (Scope::of(ctx), app(ctx));
        let _turn = scope.store_turn.lock().await;
        let status = app.catalogue.status(scope.snapshot().await?).await?;
        Ok(Status::new(status, !app.settings().no_fetch))
    }
}
