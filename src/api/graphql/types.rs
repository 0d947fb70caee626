//! The small output types.

use async_graphql::{Enum, SimpleObject};

use super::engine::lists::List;
use crate::agent;
use crate::catalogue::FetchTimes;

/// How an agent entered the catalogue.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "agent::Origin")]
pub enum Origin {
    /// From a followed chain.
    Chain,
    /// From an imported file, or pulled from another catalogue.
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

/// Whether an agent answers, going by card fetches, probes and its own reports.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "agent::Health")]
pub enum Health {
    /// It answers, or asks for a login.
    Online,
    /// It answers badly, or only at some of its addresses.
    Degraded,
    /// It does not answer.
    Offline,
    /// It has never been checked.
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
