//! The events of an agent's history.

use async_graphql::{Context, Enum, SimpleObject};

use super::engine::charges::{charge_list, text_bytes};
use super::engine::lists::List;
use crate::agent::{self, Event};
use crate::catalogue::PastEvent;
use crate::catalogue::error::Result;

/// What happened to an agent.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "agent::EventKind")]
pub enum AgentEventKind {
    /// This catalogue first held it.
    Appeared,
    /// `before` and `after` are accounts.
    OwnerChanged,
    /// `subject` is a protocol. `before` and `after` have its addresses, one on each line.
    AddressChanged,
    /// `subject` is the skill's id, and `after` its definition as JSON.
    SkillAdded,
    /// `subject` is the skill's id, and `before` its definition as JSON.
    SkillRemoved,
    /// Its title, description, schemas or annotations changed. `before` and `after` have those, as JSON.
    SkillChanged,
    /// `before` and `after` are values of `Health`.
    HealthChanged,
    /// A write changed a team's agent. `subject` is the name of the team that wrote, or `operator`.
    Written,
}

/// One change of an agent. Its texts come from the agent and are untrusted.
#[derive(SimpleObject)]
pub struct AgentEvent {
    /// What happened.
    kind: AgentEventKind,
    /// When this catalogue learned of it, in Unix seconds.
    at: i64,
    /// Which skill, protocol or team it is about.
    subject: Option<String>,
    /// What there was before.
    before: Option<String>,
    /// What there was afterwards.
    after: Option<String>,
    /// Give it to `history` as `after`, for the events before this one.
    cursor: String,
}

pub fn event_list(ctx: &Context<'_>, events: Vec<PastEvent>) -> Result<List<AgentEvent>> {
    let texts = events.iter().flat_map(|PastEvent { event, .. }| [&event.subject, &event.before, &event.after]);
    charge_list(ctx, events.len(), text_bytes(texts.flatten()))?;
    let shown = |past: PastEvent| {
        let cursor = past.cursor();
        let Event { kind, subject, before, after } = past.event;
        AgentEvent { kind: kind.into(), at: past.at, subject, before, after, cursor }
    };
    Ok(events.into_iter().map(shown).collect())
}
