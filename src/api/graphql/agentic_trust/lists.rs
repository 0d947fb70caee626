//! The plain lists of agents, which the client falls back on where `searchAgentsGraph` is missing.

use async_graphql::{Context, Json, Object, SimpleObject};

use super::params;
use crate::agent::{AgentId, Direction, Facet, Filter, Search, TextField};
use crate::api::graphql::agent::AgentNode;
use crate::api::graphql::agent_list::AgentList;
use crate::api::graphql::engine::lists::{Lazy, List};
use crate::api::graphql::paging::{AgentOrderBy, ListArguments, named};
use crate::api::graphql::query::oldest;
use crate::api::graphql::{Scope, app};
use crate::catalogue::error::Result;
use crate::catalogue::{Order, Page};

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

/// One page of agents, with the count of all matches.
#[derive(SimpleObject)]
struct AgentAdvancedSearchResult {
    /// The page. No item is ever null; the Agentic Trust client detects this field by the type.
    agents: List<Option<Lazy<AgentNode>>>,
    /// Matches before paging.
    total: u64,
}

#[derive(Default)]
pub struct ListQuery;

#[Object]
impl ListQuery {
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
        let filter = Filter::All(vec![simple_filter(chain_id, None, None, None), params::anywhere(&query)]);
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
        let params = params::params_filter(params.map(|params| params.0).unwrap_or_default(), app(ctx).clock().now())?;
        let filter = Filter::All(vec![params, params::anywhere(&query.unwrap_or_default())]);
        let page = ListArguments { limit, offset, order_by, order_direction }.search(ctx, filter).await?;
        Ok(AgentAdvancedSearchResult {
            agents: AgentNode::all(&page.hits).into_iter().map(Some).collect(),
            total: page.total,
        })
    }
}
