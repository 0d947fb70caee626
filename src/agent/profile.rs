//! An agent as the catalogue presents it. Derived from its sources and kept only in the index.

use serde::{Deserialize, Serialize};

use super::{AgentKey, CheckResult, Claims, CopyGroup, Listing, Origin, Outcome, Target, TrustLevel, Wall, Watched};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Agent {
    pub key: AgentKey,
    pub origin: Origin,
    /// The names of the catalogues that it was pulled from.
    pub sources: Vec<String>,
    /// Whose key wrote it.
    pub team: Option<String>,
    /// Set if it has an MCP address or a package, and so is in the MCP registry's API.
    pub server_name: Option<String>,
    /// When the store last changed anything about it.
    pub stored_at: i64,
    pub registry: Option<String>,
    /// The claims of all its sources, merged.
    pub claims: Claims,
    /// Accounts are all `CHAIN:0xlowercase`.
    pub owner: Option<String>,
    pub account: Option<String>,
    /// `account` is a wallet, and not the owner standing in for one.
    pub has_wallet: bool,
    /// The bare address that the owner has approved to act for the token.
    pub approved: Option<String>,
    pub owner_controller: Option<String>,
    pub account_controller: Option<String>,
    pub created_at_block: Option<i64>,
    pub created_at: i64,
    pub updated_at: i64,
    /// Its registration or its newest feedback.
    pub last_activity_at: i64,
    /// A registration was read, or a record describes the agent in its place.
    pub has_registration: bool,
    /// The registration's own name, where on-chain metadata gives the agent another.
    pub overridden_name: Option<String>,
    pub a2a_endpoint: Option<String>,
    /// Of its endpoints and interfaces, each once.
    pub hosts: Vec<String>,
    /// As [`publisher_of`](super::publisher_of) gives it for the first of its addresses.
    pub publisher: Option<String>,
    /// It is not marked inactive, and has an address that a caller could reach.
    pub is_callable: bool,
    pub copy_group: CopyGroup,
    pub scores: Option<Box<Scores>>,
    /// The median over its reviewers of each one's mean rating.
    pub rating: Option<f64>,
    pub reviewer_count: i64,
    /// All of them, unless it has very many.
    pub listed_reviewers: Vec<String>,
    /// One for each check.
    pub checks: Vec<CheckResult>,
    pub health: Health,
    pub registration: FetchStatus,
    pub card: FetchStatus,
    pub mcp_server: FetchStatus,
    /// The fetch whose last success is the card's read time.
    pub card_dated_by: Option<Target>,
    /// The card's read time as another server reported it.
    pub imported_card_read_at: Option<i64>,
    /// What its health goes by, the preferred address first.
    pub probes: Vec<Probe>,
    pub watched: Vec<Watched>,
    pub first_seen_at: i64,
    pub health_since: Option<i64>,
    pub last_changed_at: Option<i64>,
    /// A host has taken back one of its documents, so its history may not quote them.
    pub has_withdrawn_document: bool,
    /// The same for the tools of one of its MCP servers.
    pub has_withdrawn_tools: bool,
    pub warnings: Vec<String>,
    /// Without its `document`, which is in [`Documents`].
    pub listing: Option<Box<Listing>>,
}

impl Agent {
    pub fn a2a_skills(&self) -> impl Iterator<Item = &Skill> {
        self.claims.skills.iter().filter(|skill| skill.is_a2a())
    }

    /// The first address that it declares for a protocol.
    pub fn endpoint(&self, protocol: &str) -> Option<&str> {
        let found = self.claims.endpoints.iter().find(|endpoint| endpoint.protocol.eq_ignore_ascii_case(protocol));
        found.map(|endpoint| endpoint.url.as_str())
    }

    pub fn total_feedback(&self) -> i64 {
        self.score(|scores| scores.feedback_count).unwrap_or(0)
    }

    pub fn trust_level(&self) -> Option<TrustLevel> {
        self.listing.as_ref()?.trust_level
    }

    /// The status that the agent reported, or else its health.
    pub fn status(&self) -> &str {
        let reported = self.listing.as_ref().and_then(|listing| listing.status.as_deref());
        let holds_lease = self.origin == Origin::Announce && self.health == Health::Unknown;
        reported.unwrap_or(if holds_lease { Health::Online } else { self.health }.name())
    }

    pub fn score<T>(&self, pick: impl FnOnce(&Scores) -> Option<T>) -> Option<T> {
        self.scores.as_deref().and_then(pick)
    }
}

/// The bulky texts of an agent, read only when asked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Documents {
    pub uri: Option<String>,
    pub registration: Option<String>,
    pub cards: Vec<String>,
    pub ati_bundle: Option<String>,
    /// What its MCP servers have listed, each after its address.
    pub tool_lists: Vec<(String, String)>,
}

impl Documents {
    pub fn bytes(&self) -> usize {
        let tool_lists = self.tool_lists.iter().map(|(_, list)| list);
        let texts = self.uri.iter().chain(&self.registration).chain(&self.cards).chain(&self.ati_bundle);
        texts.chain(tool_lists).map(String::len).sum()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Skill {
    pub id: String,
    pub name: Option<String>,
    pub description: Option<String>,
    pub tags: Vec<String>,
    pub examples: Vec<String>,
    pub rate: Option<f64>,
    pub currency: Option<String>,
    pub sources: Vec<SkillSource>,
    /// An MCP tool with the id of an earlier skill, and a description of its own.
    pub repeats_id: bool,
}

impl Skill {
    /// What it says beside its id and name.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.tags.iter().chain(&self.description).chain(&self.examples).map(String::as_str)
    }

    pub fn is_a2a(&self) -> bool {
        self.sources.iter().any(|source| matches!(source, SkillSource::Registration | SkillSource::Card))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum SkillSource {
    Registration,
    Card,
    Oasf,
    Declared,
    Registry,
    Mcp,
}

/// Counts and scores. Stored as JSON under these names, which are the GraphQL fields'.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Scores {
    pub feedback_count: Option<i64>,
    pub feedback_average_score: Option<f64>,
    pub validation_pending_count: Option<i64>,
    pub validation_completed_count: Option<i64>,
    pub validation_requested_count: Option<i64>,
    pub initiated_association_count: Option<i64>,
    pub approved_association_count: Option<i64>,
    pub ati_overall_score: Option<i64>,
    pub ati_overall_confidence: Option<f64>,
    pub ati_version: Option<String>,
    pub ati_computed_at: Option<i64>,
    pub trust_ledger_score: Option<i64>,
    pub trust_ledger_badge_count: Option<i64>,
    pub trust_ledger_overall_rank: Option<i64>,
    pub trust_ledger_capability_rank: Option<i64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Online,
    Degraded,
    Offline,
    #[default]
    Unknown,
}

impl Health {
    pub fn name(self) -> &'static str {
        match self {
            Self::Online => "online",
            Self::Degraded => "degraded",
            Self::Offline => "offline",
            Self::Unknown => "unknown",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self::Online, Self::Degraded, Self::Offline, Self::Unknown]
            .into_iter()
            .find(|health| health.name().eq_ignore_ascii_case(name))
    }

    /// The health of something with several addresses: degraded unless the known ones agree.
    pub fn overall(parts: impl Iterator<Item = Self>) -> Self {
        parts
            .filter(|part| *part != Self::Unknown)
            .reduce(|all, part| if all == part { all } else { Self::Degraded })
            .unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum FetchState {
    #[default]
    None,
    Pending,
    Ok,
    Failed,
}

impl FetchState {
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Pending => "pending",
            Self::Ok => "ok",
            Self::Failed => "failed",
        }
    }
}

/// What one of an agent's addresses was asked, and what came back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Probe {
    pub url: String,
    /// `None` for an address that cannot be asked.
    pub target: Option<Target>,
    /// The reply, or why there is none.
    pub answer: Option<String>,
    pub wall: Option<Wall>,
    pub health: Health,
}

/// Where one of an agent's documents stands. The times of `target` are in the store.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FetchStatus {
    pub state: FetchState,
    pub url: Option<String>,
    pub error: Option<String>,
    pub target: Option<Target>,
}

impl FetchStatus {
    /// For a document that cannot even be asked for.
    pub fn failed(reason: String) -> Self {
        Self { state: FetchState::Failed, error: Some(reason), ..Self::default() }
    }

    /// Of several documents, the one in the worst state.
    pub fn worst(statuses: &[Self]) -> Self {
        let worst_first = [FetchState::Failed, FetchState::Pending, FetchState::Ok];
        worst_first
            .into_iter()
            .find_map(|state| statuses.iter().find(|status| status.state == state))
            .cloned()
            .unwrap_or_default()
    }

    pub fn of(target: Target, outcome: Option<&Outcome>) -> Self {
        let state = match outcome {
            Some(Outcome { error: Some(_), .. }) => FetchState::Failed,
            Some(Outcome { body: Some(_), .. }) => FetchState::Ok,
            _ => FetchState::Pending,
        };
        Self {
            state,
            url: Some(outcome.and_then(|outcome| outcome.url.clone()).unwrap_or_else(|| target.address.clone())),
            error: outcome.and_then(|outcome| outcome.error.clone()),
            target: Some(target),
        }
    }
}
