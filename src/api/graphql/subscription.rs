//! `agentChanges`: the change feed as seen through one filter.

use std::sync::Arc;

use async_graphql::{Context, Enum, ID, SimpleObject};
use futures_util::{Stream, TryStreamExt};

use super::Scope;
use super::agent::AgentNode;
use super::where_input::{AgentWhereInput, to_filter};
use crate::agent::{Agent, Filter, TextMode, TextQuery};
use crate::catalogue;
use crate::catalogue::{NeededWords, check_weight, check_word_count};

/// What a change means under the subscription's filter.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
enum AgentChangeKind {
    /// The agent matches now, and did not before.
    Entered,
    /// It matched before and still does.
    Updated,
    /// It no longer matches, or is gone.
    Left,
}

/// One change to one agent.
#[derive(SimpleObject)]
struct AgentChange {
    /// Give it as `after` to resume from here.
    cursor: String,
    /// What it means under the filter.
    kind: AgentChangeKind,
    /// The agent, as `CHAIN:AGENTID`.
    agent_key: ID,
    /// The same as `agentKey`.
    #[graphql(
        deprecation = "Use `agentKey`. This is not unique, so a client's cache would mix up one agent's changes."
    )]
    id: ID,
    /// The agent just after the change; null if it was removed or blocked.
    agent: Option<AgentNode>,
}

fn seen_through(filter: &Filter, words: Option<&NeededWords>, change: &catalogue::AgentChange) -> Option<AgentChange> {
    let matches = |agent: &Agent| filter.matches(agent) && words.is_none_or(|words| words.are_in(agent));
    let matched = change.before.as_ref().is_some_and(matches);
    let kind = match (matched, change.after.as_ref().is_some_and(|(agent, _)| matches(agent))) {
        (false, false) => return None,
        (false, true) => AgentChangeKind::Entered,
        (true, true) => AgentChangeKind::Updated,
        (true, false) => AgentChangeKind::Left,
    };
    let agent = change.after.clone().map(|(agent, documents)| AgentNode::with_documents(agent, documents));
    let agent_key = ID::from(change.key.to_string());
    Some(AgentChange { cursor: change.position.to_string(), kind, id: agent_key.clone(), agent_key, agent })
}

pub struct Subscription;

/// Everything that can be followed, over a WebSocket with graphql-transport-ws.
#[async_graphql::Subscription]
impl Subscription {
    /// Agents entering, changing within and leaving a filter, each once the change is searchable.
    async fn agent_changes(
        &self,
        ctx: &Context<'_>,
        #[graphql(name = "where", desc = "The filter to watch.")] conditions: Option<AgentWhereInput>,
        #[graphql(desc = "Words that an agent must all have, as under `ALL_WORDS` but with no typos forgiven.")]
        text: Option<String>,
        #[graphql(
            desc = "A `changeCursor` or a change's `cursor`; from now by default. One that is too old gives `CURSOR_EXPIRED`."
        )]
        after: Option<String>,
    ) -> async_graphql::Result<impl Stream<Item = async_graphql::Result<AgentChange>> + use<>> {
        let (scope, filter) = (Scope::of(ctx).clone(), to_filter(conditions)?);
        check_weight(filter.weight())?;
        let text = text.and_then(|text| TextQuery::new(&text, TextMode::AllWords));
        text.iter().try_for_each(check_word_count)?;
        let words = text.map(|query| Arc::new(NeededWords::of(&query.text)));
        let start = scope.app.catalogue.feed_start("after", after.as_deref()).await?;
        let filter = Arc::new(filter);
        let changes =
            scope.app.catalogue.clone().changes(start, scope.app.stop.clone()).try_filter_map(move |change| {
                // Each event is a response of its own.
                scope.usage.begin_response();
                let (catalogue, filter, words) = (scope.app.catalogue.clone(), filter.clone(), words.clone());
                async move { Ok(seen_through(&*catalogue.filter_for(&filter, &change).await?, words.as_deref(), &change)) }
            });
        Ok(changes.map_err(async_graphql::Error::from))
    }
}
