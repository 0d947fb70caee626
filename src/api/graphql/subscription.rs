//! `agentChanges`: the change feed as seen through one filter.

use std::sync::Arc;

use async_graphql::{ComplexObject, Context, Enum, ID, Object, SimpleObject};
use futures_util::stream::{self, Empty};

use super::Scope;
use super::agent::AgentNode;
use super::engine::lists::List;
use super::history::{AgentEvent, event_list};
use super::where_input::{AgentWhereInput, to_filter};
use crate::agent::{Agent, Filter, NeededWords, TextMode, TextQuery};
use crate::catalogue::budget::Lane;
use crate::catalogue::error::Result;
use crate::catalogue::{self, Catalogue, LogPosition, PastEvent, check_weight, check_word_count};

/// Beyond these, testing one change is too much for a thread that serves requests.
const LIGHT_FILTER_WEIGHT: usize = 2000;
const LIGHT_CHANGE_BYTES: usize = 256 << 10;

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
#[graphql(complex)]
pub struct AgentChange {
    /// Give it as `after` to resume from here.
    cursor: String,
    /// What it means under the filter.
    kind: AgentChangeKind,
    /// The agent, as `CHAIN:AGENTID`.
    agent_key: ID,
    /// The agent just after the change; null if it was removed or blocked.
    agent: Option<AgentNode>,
    #[graphql(skip)]
    changed: Option<Arc<Agent>>,
    #[graphql(skip)]
    seq: i64,
    #[graphql(skip)]
    has_appeared: bool,
}

#[ComplexObject]
impl AgentChange {
    /// What this change added to the agent's `history`. Most changes add nothing.
    async fn events(&self, ctx: &Context<'_>) -> Result<List<AgentEvent>> {
        let scope = Scope::of(ctx);
        let events = match &self.changed {
            None => Vec::new(),
            Some(agent) => {
                let _turn = scope.lookup_turn().await?;
                let stored = scope.app.catalogue.events_of_change(agent, self.seq).await?;
                stored.into_iter().chain(self.has_appeared.then(|| PastEvent::appearance(agent))).collect()
            }
        };
        event_list(ctx, events)
    }
}

/// What one subscription looks for, and from where.
pub struct Watch {
    filter: Filter,
    weight: usize,
    words: Option<NeededWords>,
    text_bytes: usize,
    pub start: LogPosition,
}

impl Watch {
    pub fn bytes(&self) -> usize {
        self.filter.bytes() + 2 * self.text_bytes
    }

    pub fn lane_for(&self, change: &catalogue::AgentChange) -> Lane {
        Lane::slow_if(self.weight > LIGHT_FILTER_WEIGHT || change.bytes > LIGHT_CHANGE_BYTES)
    }

    pub async fn see(&self, catalogue: &Catalogue, change: &catalogue::AgentChange) -> Result<Option<AgentChange>> {
        let filter = catalogue.filter_for(&self.filter, change).await?;
        let matches =
            |agent: &Agent| filter.matches(agent) && self.words.as_ref().is_none_or(|words| words.are_in(agent));
        let matched = change.before.as_ref().is_some_and(matches);
        let kind = match (matched, change.after.as_ref().is_some_and(|(agent, _)| matches(agent))) {
            (false, false) => return Ok(None),
            (false, true) => AgentChangeKind::Entered,
            (true, true) => AgentChangeKind::Updated,
            (true, false) => AgentChangeKind::Left,
        };
        let seq = change.position.seq;
        let agent = change.after.clone().map(|(agent, documents)| AgentNode::from_feed(agent, documents, seq));
        let changed = change.after.as_ref().map(|(agent, _)| agent.clone());
        let agent_key = ID::from(change.key.to_string());
        Ok(Some(AgentChange {
            cursor: change.position.to_string(),
            kind,
            agent_key,
            agent,
            changed,
            seq,
            has_appeared: change.has_appeared,
        }))
    }
}

/// The root of one event. The event is in the request's data.
pub struct Event;

#[Object(name = "Subscription")]
impl Event {
    async fn agent_changes<'a>(&self, ctx: &Context<'a>) -> Result<&'a AgentChange> {
        ctx.data_unchecked::<Result<AgentChange>>().as_ref().map_err(Clone::clone)
    }
}

#[derive(Default)]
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
    ) -> async_graphql::Result<Empty<AgentChange>> {
        let scope = Scope::of(ctx);
        let filter = to_filter(ctx, conditions)?;
        check_weight(filter.weight())?;
        let text = text.and_then(|text| TextQuery::new(&text, TextMode::AllWords));
        text.iter().try_for_each(check_word_count)?;
        let watch = Watch {
            weight: filter.weight(),
            filter: filter.packed(),
            words: text.as_ref().map(|query| NeededWords::of(&query.text)),
            text_bytes: text.map_or(0, |query| query.text.len()),
            start: scope.app.catalogue.feed_start("after", after.as_deref()).await?,
        };
        // The engine follows the watch, and answers each change through `Event`.
        scope.watch.get_or_init(|| Arc::new(watch));
        Ok(stream::empty())
    }
}
