//! `agentChanges`: the change feed as seen through one filter.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use async_graphql::{Context, Enum, ID, SimpleObject};
use futures_util::{Stream, TryStreamExt};

use super::Scope;
use super::agent::AgentNode;
use super::where_input::{AgentWhereInput, to_filter};
use crate::agent::Filter;
use crate::catalogue;
use crate::catalogue::check_weight;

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
    id: ID,
    /// The agent just after the change; null if it was removed or blocked.
    agent: Option<AgentNode>,
}

fn seen_through(filter: &Filter, change: &catalogue::AgentChange) -> Option<AgentChange> {
    let matched = change.before.as_ref().is_some_and(|agent| filter.matches(agent));
    let kind = match (matched, change.after.as_ref().is_some_and(|(agent, _)| filter.matches(agent))) {
        (false, false) => return None,
        (false, true) => AgentChangeKind::Entered,
        (true, true) => AgentChangeKind::Updated,
        (true, false) => AgentChangeKind::Left,
    };
    let agent = change.after.clone().map(|(agent, documents)| AgentNode::with_documents(agent, documents));
    Some(AgentChange { cursor: change.position.to_string(), kind, id: change.key.to_string().into(), agent })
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
        #[graphql(
            desc = "A `changeCursor` or a change's `cursor`; from now by default. One that is too old gives `CURSOR_EXPIRED`."
        )]
        after: Option<String>,
    ) -> async_graphql::Result<impl Stream<Item = async_graphql::Result<AgentChange>> + use<>> {
        let (scope, filter) = (Scope::of(ctx).clone(), to_filter(conditions)?);
        check_weight(filter.weight())?;
        let start = scope.app.catalogue.feed_start("after", after.as_deref()).await?;
        let filter = Arc::new(filter);
        let changes =
            scope.app.catalogue.clone().changes(start, scope.app.stop.clone()).try_filter_map(move |change| {
                // Each event is a response of its own.
                scope.response_bytes.store(0, Ordering::Relaxed);
                scope.reputation_lookups.store(0, Ordering::Relaxed);
                let (catalogue, filter) = (scope.app.catalogue.clone(), filter.clone());
                async move { Ok(seen_through(&*catalogue.filter_for(&filter, &change).await?, &change)) }
            });
        Ok(changes.map_err(async_graphql::Error::from))
    }
}
