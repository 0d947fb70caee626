//! The root fields that find agents.

#![allow(clippy::too_many_arguments, reason = "a resolver takes each of its field's arguments")]

use std::sync::Arc;

use async_graphql::{Context, Enum, Json, Object, SimpleObject};

use super::agent::AgentNode;
use super::engine::lists::Lazy;
use super::paging::{AgentOrderBy, OrderDirection};
use super::results::AgentSearchResult;
use super::status::Status;
use super::where_input::{AgentWhereInput, to_filter};
use super::{Scope, app};
use crate::agent::{AgentKey, Direction, Filter, Level, Number, Search, Sort, TextMode, TextQuery};
use crate::api::wire::offset;
use crate::catalogue::error::{Kind, Result};
use crate::catalogue::{Order, decode_cursor};

pub async fn oldest(ctx: &Context<'_>, filter: Filter) -> Result<Option<Lazy<AgentNode>>> {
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
        #[graphql(
            desc = "The same for the agents of one `publisher`. An agent without one stays.",
            default_with = "Some(false)"
        )]
        collapse_hosts: Option<bool>,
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
            filter: to_filter(ctx, conditions)?,
            text,
            sort: order.sort(),
            direction,
            collapses_copies: collapse_copies.unwrap_or(false),
            level: Level::Agents,
            collapses_hosts: collapse_hosts.unwrap_or(false),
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
        let scope = Scope::of(ctx);
        let catalogue = &app(ctx).catalogue;
        let after: Option<AgentKey> = (after.map(|cursor| cursor.parse()).transpose())
            .map_err(|_| Kind::BadInput.because("`after` is not a cursor of `exportAgents`"))?;
        let _turn = scope.store_turn.lock().await;
        let page = catalogue
            .export_page(scope.permit(), catalogue.page_size("first", first, 100)?, after.as_ref(), puller.as_deref())
            .await?;
        scope.charge(page.bytes)?;
        Ok(AgentExport {
            records: page.records.into_iter().map(Json).collect(),
            passed_over: page.passed_over,
            end_cursor: page.last.map(|key| key.to_string()),
        })
    }

    /// The server's address as its users know it, if the operator has set one. It ends with a slash.
    async fn public_url(&self, ctx: &Context<'_>) -> Option<String> {
        let url = app(ctx).settings().public_url.as_ref()?;
        Some(format!("{}/", url.as_str().trim_end_matches('/')))
    }

    /// The names of the views that are served under `/views/NAME`, in alphabetical order.
    async fn views<'a>(&self, ctx: &Context<'a>) -> Vec<&'a String> {
        app(ctx).settings().views.keys().collect()
    }

    /// Counts, backlog and lag.
    async fn status(&self, ctx: &Context<'_>) -> Result<Status> {
        let scope = Scope::of(ctx);
        let app = app(ctx);
        let _turn = scope.store_turn.lock().await;
        let status = app.catalogue.status(scope.snapshot().await?).await?;
        Ok(Status::new(status, !app.settings().no_fetch))
    }
}
