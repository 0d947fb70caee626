//! The properties by which agents are filtered, sorted and counted.

use std::borrow::Cow;

use alloy_primitives::hex;
use sha2::{Digest, Sha256};
use strum::VariantArray;

use super::ratings::lower_bound;
use super::{Agent, Capability, CheckState, FetchState, Origin, SkillSource, fold, fold_id, host_path};
use crate::limits::VERSION_BYTES;

/// Longer keys are replaced by their hash, since the index has a limit on terms.
const MAX_KEY_BYTES: usize = 8192;
/// Test registrations fill in every field, but seldom with this much.
const FULL_DESCRIPTION_BYTES: usize = 100;

/// A property with any number of values. Each value is a key, which filters compare, and a
/// detail that qualifies it: a skill's spelling, an account's chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, VariantArray)]
#[repr(u8)]
pub enum Facet {
    /// The agent id; the detail is the chain.
    Id,
    Chain,
    Origin,
    Name,
    Category,
    Did,
    Owner,
    Account,
    OwnerController,
    AccountController,
    A2aSkill,
    Skill,
    OasfSkill,
    OasfDomain,
    Tag,
    SupportedTrust,
    Operator,
    McpTool,
    McpPrompt,
    McpResource,
    Flag,
    Health,
    Status,
    TrustLevel,
    Version,
    Currency,
    CapabilityKind,
    /// A capability; the detail is its version, or else the agent's.
    VersionedSkill,
    /// A capability offered through AgentChat; the detail is read by [`offer_terms`].
    Offer,
    /// As [`host_path`] spells it.
    Host,
    CopyGroup,
    PassedCheck,
    /// The listed reviewers. The catalogue finds the others in the store.
    Reviewer,
    RegistrationState,
    CardState,
    Source,
    /// The tags of its A2A skills.
    A2aTag,
    Approved,
    Publisher,
    Team,
    ServerName,
}

impl Facet {
    /// The key under which `value` is filed.
    pub fn key(self, value: &str) -> Cow<'_, str> {
        let key = match self {
            Self::Id | Self::Category | Self::Did | Self::Version | Self::ServerName => Cow::Borrowed(value),
            _ => fold_id(value),
        };
        if key.len() > MAX_KEY_BYTES { hex::encode(Sha256::digest(key.as_bytes())).into() } else { key }
    }

    /// Calls `visit` with the key and detail of each of the agent's values.
    pub fn visit(self, agent: &Agent, visit: &mut dyn FnMut(&str, &str)) {
        let mut emit =
            |value: &str, detail: &str| visit(&self.key(value), &detail[..detail.floor_char_boundary(MAX_KEY_BYTES)]);
        let skills = agent.claims.skills.iter();
        let listing = agent.listing.as_deref();
        let capabilities = listing.iter().flat_map(|listing| &listing.capabilities);
        let mut plain = |values: &mut dyn Iterator<Item = &String>| values.for_each(|value| emit(value, ""));
        match self {
            Self::Name => plain(&mut agent.claims.name.iter()),
            Self::Category => plain(&mut agent.claims.category.iter()),
            Self::Source => plain(&mut agent.sources.iter()),
            Self::Did => plain(&mut agent.claims.did.iter()),
            Self::Version => plain(&mut agent.claims.version.iter()),
            Self::SupportedTrust => plain(&mut agent.claims.supported_trust.iter()),
            Self::Operator => plain(&mut agent.claims.operators.iter()),
            Self::McpTool => plain(&mut agent.claims.mcp_tools.iter()),
            Self::McpPrompt => plain(&mut agent.claims.mcp_prompts.iter()),
            Self::McpResource => plain(&mut agent.claims.mcp_resources.iter()),
            Self::OasfDomain => plain(&mut agent.claims.oasf_domains.iter()),
            Self::Currency => plain(&mut capabilities.filter_map(|capability| capability.currency.as_ref())),
            Self::OasfSkill => {
                plain(&mut skills.filter(|skill| skill.sources.contains(&SkillSource::Oasf)).map(|skill| &skill.id));
            }
            Self::Tag => plain(&mut skills.flat_map(|skill| &skill.tags).chain(&agent.claims.tags)),
            Self::A2aTag => plain(&mut agent.a2a_skills().flat_map(|skill| &skill.tags)),
            Self::Publisher => plain(&mut agent.publisher.iter()),
            Self::Team => plain(&mut agent.team.iter()),
            Self::ServerName => plain(&mut agent.server_name.iter()),
            Self::Approved => plain(&mut agent.approved.iter()),

            Self::Id => emit(&agent.key.id.to_string(), &agent.key.chain_id.to_string()),
            Self::Chain => emit(&agent.key.chain_id.to_string(), ""),
            Self::Origin => emit(agent.origin.name(), ""),
            Self::Health => emit(agent.health.name(), ""),
            Self::RegistrationState => emit(agent.registration.state.name(), ""),
            Self::CardState => emit(agent.card.state.name(), ""),
            Self::Status => emit(agent.status(), ""),
            Self::TrustLevel => agent.trust_level().iter().for_each(|level| emit(level.name(), "")),
            Self::Owner => account(&agent.owner, emit),
            Self::Account => account(&agent.account, emit),
            Self::OwnerController => account(&agent.owner_controller, emit),
            Self::AccountController => account(&agent.account_controller, emit),
            Self::A2aSkill => agent.a2a_skills().for_each(|skill| emit(&skill.id, &skill.id)),
            Self::Skill => skills.filter(|skill| !skill.repeats_id).for_each(|skill| emit(&skill.id, &skill.id)),
            Self::Flag => {
                Flag::VARIANTS.iter().filter(|flag| flag.is_set(agent)).for_each(|flag| emit(flag.name(), ""))
            }
            Self::CapabilityKind if listing.is_some() => {
                capabilities.for_each(|capability| emit(capability.kind.as_deref().unwrap_or("skill"), ""));
            }
            Self::CapabilityKind => agent.claims.skills.first().iter().for_each(|_| emit("skill", "")),
            Self::VersionedSkill => capabilities.for_each(|capability| {
                let version = capability.version.as_ref().or(agent.claims.version.as_ref());
                let version = version.filter(|version| version.len() <= VERSION_BYTES);
                version.iter().for_each(|version| emit(&capability.name, version));
            }),
            Self::Offer if agent.origin == Origin::Agentchat => {
                capabilities.enumerate().for_each(|(index, offer)| emit(&offer.name, &offer_detail(index, offer)));
            }
            Self::Offer => {}
            Self::Host => agent.hosts.iter().for_each(|host| emit(&host_path(host), "")),
            Self::PassedCheck => {
                let passed = agent.checks.iter().filter(|result| result.state == CheckState::Passed);
                passed.for_each(|result| emit(result.check.name(), ""));
            }
            Self::Reviewer => {
                let chain = agent.key.chain_id.to_string();
                agent.listed_reviewers.iter().for_each(|reviewer| emit(reviewer, &chain));
            }
            Self::CopyGroup => emit(&agent.copy_group.to_string(), ""),
        }
    }
}

fn account(account: &Option<String>, mut emit: impl FnMut(&str, &str)) {
    if let Some((chain, address)) = account.as_deref().and_then(|account| account.split_once(':')) {
        emit(address, chain);
    }
}

/// The index keeps two offers of one capability apart, so that both are counted.
pub fn offer_detail(index: usize, offer: &Capability) -> String {
    let rate = offer.rate.map(|rate| rate.to_string()).unwrap_or_default();
    format!("{index} {rate} {}", fold_id(offer.currency.as_deref().unwrap_or_default()))
}

/// The rate and currency in the detail of a [`Facet::Offer`].
pub fn offer_terms(detail: &str) -> (Option<f64>, Option<&str>) {
    let mut parts = detail.splitn(3, ' ').skip(1);
    (parts.next().and_then(|rate| rate.parse().ok()), parts.next().filter(|currency| !currency.is_empty()))
}

#[derive(Clone, Copy, Debug, VariantArray)]
pub enum Flag {
    HasA2aEndpoint,
    Mcp,
    X402,
    Active,
    HasEnsName,
    Is8004Agent,
    HasDid,
    Callable,
    HasUnlistedReviewers,
    Inactive,
    RefusesX402,
    LacksRegistration,
    LacksWallet,
    Installable,
    Deprecated,
    /// It has a `server_name`.
    McpServer,
    /// A card was read, or can be asked for on the web.
    HasCard,
}

impl Flag {
    pub fn name(self) -> &'static str {
        match self {
            Self::HasA2aEndpoint => "a2a",
            Self::Mcp => "mcp",
            Self::X402 => "x402",
            Self::Active => "active",
            Self::HasEnsName => "ens",
            Self::Is8004Agent => "8004",
            Self::HasDid => "did",
            Self::Callable => "callable",
            Self::HasUnlistedReviewers => "crowd",
            Self::Inactive => "inactive",
            Self::RefusesX402 => "no x402",
            Self::LacksRegistration => "no registration",
            Self::LacksWallet => "no wallet",
            Self::Installable => "installable",
            Self::Deprecated => "deprecated",
            Self::McpServer => "mcp server",
            Self::HasCard => "card",
        }
    }

    pub fn is_set(self, agent: &Agent) -> bool {
        let name_ends_with = |suffix| agent.claims.name.as_deref().is_some_and(|name| fold(name).ends_with(suffix));
        match self {
            Self::HasA2aEndpoint => agent.a2a_endpoint.is_some(),
            Self::Mcp => agent.claims.mcp == Some(true),
            Self::X402 => agent.claims.x402 == Some(true),
            Self::Active => agent.claims.active == Some(true),
            Self::HasEnsName => name_ends_with(".eth"),
            Self::Is8004Agent => name_ends_with("8004-agent.eth"),
            Self::HasDid => agent.claims.did.is_some(),
            Self::Callable => agent.is_callable,
            Self::Inactive => agent.claims.active == Some(false),
            Self::RefusesX402 => agent.claims.x402 == Some(false),
            Self::LacksRegistration => !agent.has_registration,
            Self::LacksWallet => !agent.has_wallet,
            Self::Installable => !agent.claims.packages.is_empty(),
            Self::Deprecated => agent.claims.is_deprecated,
            Self::McpServer => agent.server_name.is_some(),
            Self::HasCard => {
                agent.card.state == FetchState::Ok || agent.card.url.as_ref().is_some_and(|url| url.starts_with("http"))
            }
            // An imported reputation has no reviewers to look up.
            Self::HasUnlistedReviewers => (1..agent.reviewer_count).contains(&(agent.listed_reviewers.len() as i64)),
        }
    }
}

/// A property with at most one number. Fractions are mapped by [`sortable_float`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, VariantArray)]
pub enum Number {
    CreatedAt,
    CreatedAtBlock,
    RegisteredAtMs,
    FeedbackCount,
    FeedbackAverage,
    ValidationsPending,
    ValidationsCompleted,
    ValidationsRequested,
    Associations,
    AtiScore,
    AtiComputedAt,
    LedgerScore,
    LedgerBadges,
    LedgerOverallRank,
    LedgerCapabilityRank,
    LowestRate,
    SkillCount,
    Rating,
    /// What agents are sorted by in place of the rating itself.
    RatingBound,
    ReviewerCount,
    UpdatedAt,
    LastActivityAt,
    /// Like `FeedbackCount`, with 0 for unknown.
    TotalFeedback,
    Completeness,
    FirstSeenAt,
    HealthSince,
    LastChangedAt,
    /// Like `LastChangedAt`, with `FirstSeenAt` for an agent that has not changed.
    UnchangedSince,
    StoredAt,
}

impl Number {
    pub fn of(self, agent: &Agent) -> Option<i64> {
        let scores = agent.scores.as_deref();
        let listing = agent.listing.as_deref();
        match self {
            Self::CreatedAt => Some(agent.created_at),
            Self::UpdatedAt => Some(agent.updated_at),
            Self::LastActivityAt => Some(agent.last_activity_at),
            Self::TotalFeedback => Some(agent.total_feedback()),
            Self::CreatedAtBlock => agent.created_at_block,
            Self::RegisteredAtMs => {
                Some(listing.map_or(agent.created_at.saturating_mul(1000), |listing| listing.registered_at_ms))
            }
            Self::FeedbackCount => scores?.feedback_count,
            Self::FeedbackAverage => scores?.feedback_average_score.map(sortable_float),
            Self::ValidationsPending => scores?.validation_pending_count,
            Self::ValidationsCompleted => scores?.validation_completed_count,
            Self::ValidationsRequested => scores?.validation_requested_count,
            Self::Associations => [scores?.initiated_association_count, scores?.approved_association_count]
                .into_iter()
                .flatten()
                .reduce(i64::saturating_add),
            Self::AtiScore => scores?.ati_overall_score,
            Self::AtiComputedAt => scores?.ati_computed_at,
            Self::LedgerScore => scores?.trust_ledger_score,
            Self::LedgerBadges => scores?.trust_ledger_badge_count,
            Self::LedgerOverallRank => scores?.trust_ledger_overall_rank,
            Self::LedgerCapabilityRank => scores?.trust_ledger_capability_rank,
            Self::LowestRate => listing?.capabilities.iter().filter_map(|offer| offer.rate).map(sortable_float).min(),
            Self::Rating => agent.rating.map(sortable_float),
            Self::RatingBound => agent.rating.map(|rating| sortable_float(lower_bound(rating, agent.reviewer_count))),
            Self::ReviewerCount => Some(agent.reviewer_count),
            Self::SkillCount => Some(agent.claims.skills.len() as i64),
            Self::Completeness => Some(completeness(agent)),
            Self::StoredAt => Some(agent.stored_at),
            Self::FirstSeenAt => Some(agent.first_seen_at),
            Self::HealthSince => agent.health_since,
            Self::LastChangedAt => agent.last_changed_at,
            Self::UnchangedSince => Some(agent.last_changed_at.unwrap_or(agent.first_seen_at)),
        }
    }
}

/// How much a visitor can learn from an agent, and do with it. Health is left out, since it changes too often to page by.
fn completeness(agent: &Agent) -> i64 {
    let points = [
        agent.claims.name.is_some(),
        agent.claims.description.is_some(),
        agent.claims.description.as_ref().is_some_and(|text| text.len() >= FULL_DESCRIPTION_BYTES),
        !agent.claims.skills.is_empty(),
        agent.claims.skills.iter().any(|skill| skill.description.is_some()),
        agent.is_callable,
        agent.checks.iter().any(|result| result.state == CheckState::Passed),
    ];
    points.into_iter().map(i64::from).sum()
}

/// An integer that orders as `value` does, with neighbouring floats one apart.
pub fn sortable_float(value: f64) -> i64 {
    let magnitude = value.abs().to_bits() as i64;
    if value < 0.0 { -magnitude } else { magnitude }
}

/// A property that can be tested with a [`Pattern`](super::Pattern).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, VariantArray)]
pub enum TextField {
    Name,
    Description,
    Category,
    Did,
    A2aEndpoint,
    McpEndpoint,
    WebEndpoint,
    Ens,
    OverriddenName,
    ServerName,
}

impl TextField {
    pub fn of(self, agent: &Agent) -> Option<&str> {
        match self {
            Self::Name => agent.claims.name.as_deref(),
            Self::Description => agent.claims.description.as_deref(),
            Self::Category => agent.claims.category.as_deref(),
            Self::Did => agent.claims.did.as_deref(),
            Self::A2aEndpoint => agent.a2a_endpoint.as_deref(),
            Self::McpEndpoint => agent.endpoint("MCP"),
            Self::WebEndpoint => agent.endpoint("web"),
            Self::Ens => agent.endpoint("ENS"),
            Self::ServerName => agent.server_name.as_deref(),
            Self::OverriddenName => agent.overridden_name.as_deref(),
        }
    }
}
