//! The types of `status`.

use async_graphql::{Enum, SimpleObject};

use crate::agent::chain_name;
use crate::catalogue;

/// More groups of failures than this are left out.
const MOST_FAILURE_GROUPS: usize = 100;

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
    /// The other catalogues that are or were pulled.
    pub sources: Vec<SourceStatus>,
    /// Null unless some process searches this catalogue by meaning.
    pub embedding: Option<EmbeddingStatus>,
    /// Addresses whose last fetch failed.
    pub failing_fetches: i64,
    /// The 100 largest groups of those.
    pub failures: Vec<FailureGroup>,
}

impl Status {
    pub fn new(status: catalogue::Status, fetching: bool) -> Self {
        let group = |catalogue::FailureGroup { host, cause, fetches }| FailureGroup { host, cause, fetches };
        Self {
            version: env!("CARGO_PKG_VERSION"),
            agents: status.agents,
            pending_fetches: status.pending_fetches,
            oldest_due_fetch_at: status.oldest_due_fetch_at,
            index_lag: status.index_lag,
            fetching,
            chains: status.chains.into_iter().map(Into::into).collect(),
            sources: status.sources.into_iter().map(Into::into).collect(),
            embedding: status.embedding.map(Into::into),
            failing_fetches: status.failing_fetches,
            failures: status.failures.into_iter().take(MOST_FAILURE_GROUPS).map(group).collect(),
        }
    }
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
    /// Why the last poll failed, or what is missing.
    error: Option<String>,
    /// Logs that were unknown or could not be decoded.
    skipped_logs: i64,
    /// How following it is going.
    state: ChainState,
    /// Why the state is not `CURRENT`.
    reason: Option<String>,
    /// When a poll last succeeded, in Unix seconds.
    polled_at: Option<i64>,
}

impl From<catalogue::ChainStatus> for ChainStatus {
    fn from(status: catalogue::ChainStatus) -> Self {
        let catalogue::ChainStatus {
            chain_id,
            indexed_block,
            head_block,
            error,
            skipped_logs,
            state,
            reason,
            polled_at,
        } = status;
        let name = chain_name(chain_id);
        let state = state.into();
        Self { chain_id, name, indexed_block, head_block, error, skipped_logs, state, reason, polled_at }
    }
}

/// Whether the catalogue holds all that a chain says.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "catalogue::SyncState")]
pub enum ChainState {
    /// Older blocks are still being read. Agents may already be searchable.
    Syncing,
    /// The last poll reached the head, and nothing is missing.
    Current,
    /// No node has a new block.
    Stalled,
    /// The nodes refuse calls for their number.
    Throttled,
    /// The nodes fail.
    Failing,
    /// Logs are missing, and no node has them.
    Incomplete,
    /// No server follows it, and `index` has not run for it lately.
    NotFollowed,
}

/// How pulling another catalogue is going.
#[derive(SimpleObject)]
pub struct SourceStatus {
    /// As `source_in` takes it.
    name: String,
    /// `graphql`, `subgraph`, `mcp-registry` or `file`.
    kind: String,
    /// How many agents it lists.
    agents: u64,
    /// When the last pull ended, in Unix seconds.
    last_attempt_at: Option<i64>,
    /// When a pull last succeeded, in Unix seconds.
    last_success_at: Option<i64>,
    /// Why the last pull failed.
    error: Option<String>,
    /// Why the last pull may have missed agents, or what it left out.
    warning: Option<String>,
    /// False once it has left the settings. Its records then count after those of all other sources.
    is_pulled: bool,
    /// No pull has ended for two of its intervals: one hangs, or nothing pulls it.
    is_overdue: bool,
    /// Agents that it no longer lists, but that stay until `agentdex remove --source NAME --missing`.
    withheld_removals: u64,
}

impl From<catalogue::SourceStatus> for SourceStatus {
    fn from(status: catalogue::SourceStatus) -> Self {
        Self {
            name: status.name,
            kind: status.kind,
            agents: status.agents,
            last_attempt_at: status.last_attempt_at,
            last_success_at: status.last_success_at,
            error: status.error,
            warning: status.warning,
            is_pulled: status.is_pulled,
            is_overdue: status.is_overdue,
            withheld_removals: status.withheld_removals,
        }
    }
}

/// The fetches from one host that fail for one reason.
#[derive(SimpleObject)]
pub struct FailureGroup {
    /// With its port, or `ipfs` or `arweave`.
    host: String,
    /// A few words, such as `HTTP 404` or `time-out`.
    cause: String,
    /// How many addresses fail in this way.
    fetches: i64,
}
