//! The small output types.

use async_graphql::{Enum, SimpleObject};

use crate::catalogue::FetchTimes;
use crate::settings::chain_name;
use crate::{agent, catalogue};

/// How an agent entered the catalogue.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "agent::Origin")]
pub enum Origin {
    /// From a followed chain.
    Chain,
    /// From an imported file.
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

/// Something that an agent can do.
#[derive(SimpleObject)]
pub struct Skill {
    /// As declared.
    id: String,
    /// A name for people.
    name: Option<String>,
    /// What it does.
    description: Option<String>,
    /// Its tags.
    tags: Vec<String>,
    /// Requests that it can handle, as examples.
    examples: Vec<String>,
    /// The price, where the agent names one.
    rate: Option<f64>,
    /// The currency of `rate`.
    currency: Option<String>,
    /// Everywhere that it was declared.
    sources: Vec<SkillSource>,
}

impl From<&agent::Skill> for Skill {
    fn from(skill: &agent::Skill) -> Self {
        let agent::Skill { id, name, description, tags, examples, rate, currency, sources } = skill.clone();
        Self {
            id,
            name,
            description,
            tags,
            examples,
            rate,
            currency,
            sources: sources.into_iter().map(Into::into).collect(),
        }
    }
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
    pub warnings: Vec<String>,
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

/// Counts, backlog and lag.
#[derive(SimpleObject)]
pub struct Status {
    /// The version of agentdex.
    pub version: &'static str,
    /// Searchable agents.
    pub agents: u64,
    /// Fetches that are due.
    pub pending_fetches: i64,
    /// When the longest overdue fetch fell due, in Unix seconds.
    pub oldest_due_fetch_at: Option<i64>,
    /// Stored changes that this server cannot search yet.
    pub index_lag: i64,
    /// False when this server runs with `--no-fetch`.
    pub fetching: bool,
    /// The chains that are or were followed.
    pub chains: Vec<ChainStatus>,
    /// Null unless some process searches this catalogue by meaning.
    pub embedding: Option<EmbeddingStatus>,
}

/// How far the agents' texts have been embedded.
#[derive(SimpleObject)]
pub struct EmbeddingStatus {
    /// The model's name.
    model: String,
    /// Distinct texts that have a vector.
    embedded_texts: u64,
    /// Distinct texts that wait for one.
    pending_texts: u64,
    /// Whether every agent can be found by meaning.
    is_complete: bool,
    /// Why the last attempt to embed failed.
    error: Option<String>,
}

impl From<catalogue::EmbeddingStatus> for EmbeddingStatus {
    fn from(catalogue::EmbeddingStatus { progress, is_complete }: catalogue::EmbeddingStatus) -> Self {
        let catalogue::EmbeddingProgress { model, embedded_texts, pending_texts, error, .. } = progress;
        Self { model, embedded_texts, pending_texts, is_complete, error }
    }
}

/// How far a chain has been followed.
#[derive(SimpleObject)]
pub struct ChainStatus {
    /// The chain.
    chain_id: i64,
    /// Its display name.
    name: String,
    /// The last block whose events are stored.
    indexed_block: Option<i64>,
    /// The newest block that a node has reported.
    head_block: Option<i64>,
    /// Why the last poll failed.
    error: Option<String>,
    /// Logs that were unknown or could not be decoded.
    skipped_logs: i64,
}

impl From<catalogue::ChainStatus> for ChainStatus {
    fn from(
        catalogue::ChainStatus { chain_id, indexed_block, head_block, error, skipped_logs }: catalogue::ChainStatus,
    ) -> Self {
        Self { chain_id, name: chain_name(chain_id), indexed_block, head_block, error, skipped_logs }
    }
}
