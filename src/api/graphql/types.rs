//! The small output types.

use async_graphql::{Enum, SimpleObject};

use super::engine::lists::List;
use crate::agent::{self, TargetKind};
use crate::catalogue::FetchTimes;

/// How an agent entered the catalogue.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "agent::Origin")]
pub enum Origin {
    /// From a followed chain.
    Chain,
    /// From an imported file, published, or pulled from another catalogue.
    Import,
    /// From the settings file.
    Static,
    /// Through the REST registry.
    Rest,
    /// Through RTFS JSON-RPC, or an imported RTFS card.
    Rtfs,
    /// Through AgentChat.
    Agentchat,
    /// Through the announce protocol.
    Announce,
}

/// Whether an agent answers at its addresses to call, going by probes and its own reports.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "agent::Health")]
pub enum Health {
    /// It answers, or asks for a login or a payment.
    Online,
    /// It answers badly, or only at some of its addresses.
    Degraded,
    /// It does not answer.
    Offline,
    /// It has not been asked, or cannot be.
    Unknown,
}

/// The trust level that an agent declared to the REST registry. Nothing verifies it.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "agent::TrustLevel")]
pub enum TrustLevel {
    /// Its actions need approval.
    Untrusted,
    /// It runs isolated.
    Sandboxed,
    /// It has an established relationship.
    Trusted,
}

/// Where a skill was declared.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "agent::SkillSource")]
pub enum SkillSource {
    /// As an A2A skill in the registration.
    Registration,
    /// In an A2A agent card.
    Card,
    /// As an OASF skill in the registration.
    Oasf,
    /// Elsewhere in the registration.
    Declared,
    /// Through a registry protocol.
    Registry,
    /// As a tool of its MCP server.
    Mcp,
}

/// Where a document stands.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "agent::FetchState")]
pub enum FetchState {
    /// There is nothing to fetch.
    None,
    /// It has not been tried yet.
    Pending,
    /// It was read.
    Ok,
    /// The last attempt failed.
    Failed,
}

/// An address at which an agent can be reached.
#[derive(SimpleObject)]
pub struct Endpoint {
    /// As declared, such as `A2A`, `MCP` or `http`. Empty when none was.
    pub protocol: String,
    /// As declared. It need not be a URL.
    pub url: String,
}

/// Why an agent is, or is not, found.
#[derive(SimpleObject)]
pub struct IndexingReport {
    /// The registration document.
    pub registration: FetchReport,
    /// The A2A card. Of several, the one in the worst state.
    pub card: FetchReport,
    /// Asking its MCP server for its tools. Of several, the one in the worst state.
    pub mcp: FetchReport,
    /// What its `health` goes by, the preferred address first.
    pub probes: Vec<ProbeReport>,
    /// What looked wrong in the documents.
    pub warnings: List<String>,
}

/// The history of one document. Times are Unix seconds.
#[derive(SimpleObject)]
pub struct FetchReport {
    /// Where it stands.
    state: FetchState,
    /// Where it was found, or else where it is sought.
    url: Option<String>,
    /// Why the last attempt failed.
    error: Option<String>,
    /// When it was last asked for.
    last_attempt_at: Option<i64>,
    /// When it was last fetched or confirmed.
    last_success_at: Option<i64>,
    /// When it is next due. Null for IPFS content that has arrived.
    next_attempt_at: Option<i64>,
}

impl FetchReport {
    pub fn new(status: &agent::FetchStatus, times: FetchTimes) -> Self {
        Self {
            state: status.state.into(),
            url: status.url.clone(),
            error: status.error.clone(),
            last_attempt_at: times.attempted_at,
            last_success_at: times.succeeded_at,
            next_attempt_at: times.due_at,
        }
    }
}

/// What an address wants before it takes a call.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "agent::Wall")]
pub enum Wall {
    /// It answers with HTTP 401 or 403.
    Login,
    /// It answers with HTTP 402.
    Payment,
}

/// What one address was asked, and what came back. Times are Unix seconds.
#[derive(SimpleObject)]
pub struct ProbeReport {
    /// The address.
    url: String,
    /// What it is asked. Null if it cannot be.
    asked: Option<&'static str>,
    /// What came back, or why nothing did. Null before the first attempt.
    answer: Option<String>,
    /// What it wants before it takes a call.
    wall: Option<Wall>,
    /// What that says about this address.
    health: Health,
    /// How long the last answer took to begin.
    response_ms: Option<i64>,
    /// When it was last asked.
    last_attempt_at: Option<i64>,
    /// When it is next due.
    next_attempt_at: Option<i64>,
}

impl ProbeReport {
    pub fn new(probe: &agent::Probe, times: FetchTimes) -> Self {
        let question = |target: &agent::Target| match target.kind {
            TargetKind::A2aJsonRpc => "A2A 1.0: `GetTask` for a task that does not exist",
            TargetKind::A2a03JsonRpc => "A2A 0.3: `tasks/get` for a task that does not exist",
            TargetKind::A2aRest => "A2A 1.0: `GET tasks/ID` for a task that does not exist",
            TargetKind::A2a03Rest => "A2A 0.3: `GET v1/tasks/ID` for a task that does not exist",
            TargetKind::Mcp => "MCP: `server/discover` or `initialize`, and now and then `tools/list`",
            TargetKind::Card => "its card, since no address to call is known",
            _ => "a plain `GET`",
        };
        Self {
            url: probe.url.clone(),
            asked: probe.target.as_ref().map(question),
            answer: probe.answer.clone(),
            wall: probe.wall.map(Into::into),
            health: probe.health.into(),
            response_ms: times.response_ms,
            last_attempt_at: times.attempted_at,
            next_attempt_at: times.due_at,
        }
    }
}
