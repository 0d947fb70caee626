//! The scalar fields of `Agent`. They are a table, so that a page of them can be read in a plain
//! loop, without a future for every field of every agent.

use std::collections::HashMap;
use std::sync::LazyLock;

use async_graphql::{Number, Value};

use crate::agent::{Agent, Claims, Documents, Facet, Flag, Skill};

#[derive(Clone, Copy)]
pub enum Source {
    Row(fn(&Agent) -> Value),
    Documents(fn(&Documents) -> Value),
    /// It needs the store's fetch times.
    CardReadAt,
}

pub struct ScalarField {
    pub name: &'static str,
    pub field_type: &'static str,
    pub description: &'static str,
    pub source: Source,
}

pub fn scalar_field(name: &str) -> Option<&'static ScalarField> {
    static BY_NAME: LazyLock<HashMap<&str, &ScalarField>> =
        LazyLock::new(|| SCALAR_FIELDS.iter().map(|field| (field.name, field)).collect());
    BY_NAME.get(name).copied()
}

pub fn optional(value: Option<impl Into<Value>>) -> Value {
    value.map_or(Value::Null, Into::into)
}

fn text(value: &Option<String>) -> Value {
    optional(value.clone())
}

fn text_or_empty(value: &Option<String>) -> Value {
    value.clone().unwrap_or_default().into()
}

fn float(value: Option<f64>) -> Value {
    value.and_then(Number::from_f64).map_or(Value::Null, Value::Number)
}

fn list<'a>(items: impl IntoIterator<Item = &'a String>) -> Value {
    Value::List(items.into_iter().map(|item| item.clone().into()).collect())
}

fn cheapest(agent: &Agent) -> Option<&Skill> {
    let priced = agent.claims.skills.iter().filter_map(|skill| Some((skill.rate?, skill)));
    priced.min_by(|left, right| left.0.total_cmp(&right.0)).map(|(_, skill)| skill)
}

const fn row(
    name: &'static str,
    field_type: &'static str,
    description: &'static str,
    read: fn(&Agent) -> Value,
) -> ScalarField {
    ScalarField { name, field_type, description, source: Source::Row(read) }
}

const fn document(name: &'static str, description: &'static str, read: fn(&Documents) -> Value) -> ScalarField {
    ScalarField { name, field_type: "String", description, source: Source::Documents(read) }
}

macro_rules! count {
    ($name:literal, $field:ident, $description:literal) => {
        row($name, "Int", $description, |agent| optional(agent.score(|scores| scores.$field)))
    };
}

/// A condition of `AgentWhereInput` that takes a list of a facet's values.
pub struct ListFilter {
    pub name: &'static str,
    /// What the values are, in the plural.
    pub what: &'static str,
}

/// `None` for a facet that has conditions of its own, or that only another API filters by.
pub fn list_filter(facet: Facet) -> Option<ListFilter> {
    let (name, what) = match facet {
        Facet::OasfSkill => ("oasfSkills_in", "OASF skills"),
        Facet::OasfDomain => ("oasfDomains_in", "OASF domains"),
        Facet::Tag => ("skillTags_in", "tags"),
        Facet::SupportedTrust => ("supportedTrust_in", "trust models"),
        Facet::Operator => ("operator_in", "operators"),
        Facet::McpTool => ("mcpTools_in", "MCP tools"),
        Facet::McpPrompt => ("mcpPrompts_in", "MCP prompts"),
        Facet::McpResource => ("mcpResources_in", "MCP resources"),
        Facet::Source => ("source_in", "sources"),
        Facet::Team => ("team_in", "teams"),
        Facet::ServerName
        | Facet::Id
        | Facet::Chain
        | Facet::Origin
        | Facet::Name
        | Facet::Category
        | Facet::Did
        | Facet::Owner
        | Facet::Account
        | Facet::OwnerController
        | Facet::AccountController
        | Facet::A2aSkill
        | Facet::Skill
        | Facet::Flag
        | Facet::Health
        | Facet::Status
        | Facet::TrustLevel
        | Facet::Version
        | Facet::Currency
        | Facet::CapabilityKind
        | Facet::VersionedSkill
        | Facet::Offer
        | Facet::Host
        | Facet::CopyGroup
        | Facet::PassedCheck
        | Facet::RegistrationState
        | Facet::CardState
        | Facet::A2aTag
        | Facet::Approved
        | Facet::Publisher
        | Facet::Reviewer => return None,
    };
    Some(ListFilter { name, what })
}

/// A new claim stops the build here, until it has its row in the table below and is named in this list.
const _: fn(Claims) = |Claims {
                           name: _,
                           description: _,
                           image: _,
                           document_type: _,
                           category: _,
                           version: _,
                           a2a_version: _,
                           did: _,
                           mcp: _,
                           x402: _,
                           active: _,
                           endpoints: _,
                           skills: _,
                           oasf_domains: _,
                           supported_trust: _,
                           operators: _,
                           mcp_tools: _,
                           mcp_prompts: _,
                           mcp_resources: _,
                           tags: _,
                           interfaces: _,
                           security_schemes: _,
                           input_modes: _,
                           output_modes: _,
                           streaming: _,
                           provider: _,
                           documentation_url: _,
                           packages: _,
                           registry_name: _,
                           is_deprecated: _,
                           example_requests: _,
                       }| {};

pub static SCALAR_FIELDS: &[ScalarField] = &[
    row("id", "ID!", "`CHAIN:AGENTID`.", |agent| agent.key.to_string().into()),
    row("chainId", "Int!", "The chain; 0 for an off-chain agent.", |agent| agent.key.chain_id.into()),
    row("agentId", "String!", "The token id in decimal, or an off-chain id that starts with its source.", |agent| {
        agent.key.id.to_string().into()
    }),
    row("agentRegistry", "String", "`eip155:CHAIN:0x…`, where known.", |agent| text(&agent.registry)),
    row(
        "agentName",
        "String!",
        "From on-chain metadata, else the registration, else the card. Empty when unknown.",
        |agent| text_or_empty(&agent.claims.name),
    ),
    row(
        "agentAccount",
        "String!",
        "The wallet, else the holder, as `CHAIN:0xlowercase`. Empty when unknown.",
        |agent| text_or_empty(&agent.account),
    ),
    row("agentIdentityOwnerAccount", "String!", "The token holder, written like `agentAccount`.", |agent| {
        text_or_empty(&agent.owner)
    }),
    row(
        "eoaAgentIdentityOwnerAccount",
        "String",
        "The holder's controller; the holder itself if none is found.",
        |agent| text(&agent.owner_controller),
    ),
    row("eoaAgentAccount", "String", "The wallet's controller; the wallet itself if none is found.", |agent| {
        text(&agent.account_controller)
    }),
    row("agentCategory", "String", "From on-chain metadata, else the registration.", |agent| {
        text(&agent.claims.category)
    }),
    row("didIdentity", "String!", "`did:8004:CHAIN:ID`. Empty for an off-chain agent.", |agent| {
        text_or_empty(&(agent.key.chain_id != 0).then(|| format!("did:8004:{}", agent.key)))
    }),
    row("didAccount", "String!", "`did:ethr:CHAIN:0x…`. Empty when the account is unknown.", |agent| {
        text_or_empty(&agent.account.as_ref().map(|account| format!("did:ethr:{account}")))
    }),
    row("didName", "String", "`did:ens:CHAIN:NAME`, for a name that ends in `.eth`.", |agent| {
        optional(
            agent
                .claims
                .name
                .as_ref()
                .filter(|_| Flag::HasEnsName.is_set(agent))
                .map(|name| format!("did:ens:{}:{name}", agent.key.chain_id)),
        )
    }),
    document("agentUri", "Where the registration lives.", |documents| text(&documents.uri)),
    row("createdAtBlock", "Int!", "The block of registration; 0 when unknown.", |agent| {
        agent.created_at_block.unwrap_or(0).into()
    }),
    row("createdAtTime", "Int!", "When it was registered, or else first stored.", |agent| agent.created_at.into()),
    row("updatedAtTime", "Int", "Its last event on chain, or else its last change here.", |agent| {
        agent.updated_at.into()
    }),
    row("firstSeenAt", "Int!", "When this catalogue first held it.", |agent| agent.first_seen_at.into()),
    row(
        "healthSince",
        "Int",
        "When `health` last changed, or was first known. Null while it is not known here.",
        |agent| optional(agent.health_since),
    ),
    row(
        "lastChangedAt",
        "Int",
        "When its owner, an address to call or a skill last changed. Null if none has since `firstSeenAt`.",
        |agent| optional(agent.last_changed_at),
    ),
    row("type", "String", "The registration's `type`.", |agent| text(&agent.claims.document_type)),
    row("description", "String", "From the registration, else the card.", |agent| text(&agent.claims.description)),
    row("image", "String", "An image address, as declared.", |agent| text(&agent.claims.image)),
    row("version", "String", "The agent's own version.", |agent| text(&agent.claims.version)),
    row("a2aEndpoint", "String", "The first A2A address given in the registration.", |agent| text(&agent.a2a_endpoint)),
    row("a2aVersion", "String", "The A2A protocol version that the registration names.", |agent| {
        text(&agent.claims.a2a_version)
    }),
    row(
        "a2aSkills",
        "[String!]!",
        "The registration's A2A skills and its cards' skill ids: what `a2aSkills_in` matches.",
        |agent| list(agent.a2a_skills().map(|skill| &skill.id)),
    ),
    row(
        "callable",
        "Boolean!",
        "Whether it is not marked inactive, and has an A2A, MCP or registered address that a caller could reach. It says nothing of health.",
        |agent| agent.is_callable.into(),
    ),
    row("copyGroup", "ID!", "Equal for agents that are copies of each other.", |agent| {
        agent.copy_group.to_string().into()
    }),
    row("tags", "[String!]!", "The tags and keywords of the agent as a whole.", |agent| list(&agent.claims.tags)),
    row("inputModes", "[String!]!", "The media types that its card accepts by default.", |agent| {
        list(&agent.claims.input_modes)
    }),
    row("outputModes", "[String!]!", "The media types that its card gives by default.", |agent| {
        list(&agent.claims.output_modes)
    }),
    row("streaming", "Boolean", "Whether its card says that it streams answers.", |agent| {
        optional(agent.claims.streaming)
    }),
    row("documentationUrl", "String", "Where its documentation is, as declared.", |agent| {
        text(&agent.claims.documentation_url)
    }),
    row("sources", "[String!]!", "The names of the other catalogues that list it.", |agent| list(&agent.sources)),
    row("oasfDomains", "[String!]!", "The OASF domains declared.", |agent| list(&agent.claims.oasf_domains)),
    row("mcpTools", "[String!]!", "The MCP tools declared, and those that its servers listed.", |agent| {
        list(&agent.claims.mcp_tools)
    }),
    row("mcpPrompts", "[String!]!", "The MCP prompts declared.", |agent| list(&agent.claims.mcp_prompts)),
    row("mcpResources", "[String!]!", "The MCP resources declared.", |agent| list(&agent.claims.mcp_resources)),
    row("did", "String", "A DID that the registration claims for itself.", |agent| text(&agent.claims.did)),
    row("mcp", "Boolean", "Whether the registration lists an MCP service.", |agent| optional(agent.claims.mcp)),
    row("x402support", "Boolean", "Whether it takes x402 payments.", |agent| optional(agent.claims.x402)),
    row("active", "Boolean", "Whether it says that it is active.", |agent| optional(agent.claims.active)),
    row("trustModels", "[String!]!", "The trust models that it supports: what `supportedTrust_in` matches.", |agent| {
        list(&agent.claims.supported_trust)
    }),
    row("supportedTrust", "String", "`trustModels` as a JSON array in a string. Null when there are none.", |agent| {
        optional(
            serde_json::to_string(&agent.claims.supported_trust)
                .ok()
                .filter(|_| !agent.claims.supported_trust.is_empty()),
        )
    }),
    row("installable", "Boolean!", "Whether it has a package.", |agent| Flag::Installable.is_set(agent).into()),
    row("deprecated", "Boolean!", "Whether its publisher or its registry advises against using it.", |agent| {
        agent.claims.is_deprecated.into()
    }),
    row("registryName", "String", "An MCP server's name in the registry.", |agent| text(&agent.claims.registry_name)),
    row("serverName", "String", "Its name under `/v0.1/servers`. Null without an MCP address or a package.", |agent| {
        text(&agent.server_name)
    }),
    row("team", "String", "The team whose key wrote it.", |agent| text(&agent.team)),
    row("exampleRequests", "[String!]!", "Requests that it can serve, beside those of its skills.", |agent| {
        list(&agent.claims.example_requests)
    }),
    row(
        "publisher",
        "String",
        "The domain of its first address, or its own part of a shared platform. Null without an address.",
        |agent| text(&agent.publisher),
    ),
    row("rate", "Float", "The lowest rate among its skills.", |agent| {
        float(cheapest(agent).and_then(|skill| skill.rate))
    }),
    row("currency", "String", "The currency of `rate`.", |agent| {
        optional(cheapest(agent).and_then(|skill| skill.currency.clone()))
    }),
    row("reportedStatus", "String", "What it last told its registry about itself, such as `busy`.", |agent| {
        optional(agent.listing.as_ref().and_then(|listing| listing.status.clone()))
    }),
    document(
        "rawJson",
        "The registration as text; for a registry protocol's agent, what it registered.",
        |documents| text(&documents.registration),
    ),
    document("agentCardJson", "The last good agent card, as text.", |documents| {
        optional(documents.cards.first().cloned())
    }),
    ScalarField {
        name: "agentCardsJson",
        field_type: "[String!]!",
        description: "Each of its different cards, as text. The first is `agentCardJson`.",
        source: Source::Documents(|documents| list(&documents.cards)),
    },
    ScalarField {
        name: "agentCardReadAt",
        field_type: "Int",
        description: "When the first card was last fetched or confirmed. Null while the database is down.",
        source: Source::CardReadAt,
    },
    count!("feedbackCount", feedback_count, "The amount of feedback that is not revoked."),
    row(
        "feedbackAverageScore",
        "Float",
        "The mean of its ratings: feedback from 0 to 100 that is not revoked and has no measurement tag. Null without any.",
        |agent| float(agent.score(|scores| scores.feedback_average_score)),
    ),
    count!("validationPendingCount", validation_pending_count, "Validation requests without a response."),
    count!("validationCompletedCount", validation_completed_count, "Validation requests with a response."),
    count!("validationRequestedCount", validation_requested_count, "All validation requests."),
    count!(
        "initiatedAssociationCount",
        initiated_association_count,
        "Associations that it initiated. Imported, or null."
    ),
    count!("approvedAssociationCount", approved_association_count, "Associations that it approved. Imported, or null."),
    count!("atiOverallScore", ati_overall_score, "The trust index score. Imported, or null."),
    row("atiOverallConfidence", "Float", "The confidence in that score. Imported, or null.", |agent| {
        float(agent.score(|scores| scores.ati_overall_confidence))
    }),
    row("atiVersion", "String", "The trust index version. Imported, or null.", |agent| {
        optional(agent.score(|scores| scores.ati_version.clone()))
    }),
    count!("atiComputedAt", ati_computed_at, "When the trust index was computed. Imported, or null."),
    document("atiBundleJson", "The trust index's details, as text. Imported, or null.", |documents| {
        text(&documents.ati_bundle)
    }),
    count!("trustLedgerScore", trust_ledger_score, "The trust ledger score. Imported, or null."),
    count!("trustLedgerBadgeCount", trust_ledger_badge_count, "The number of trust ledger badges. Imported, or null."),
    count!("trustLedgerOverallRank", trust_ledger_overall_rank, "The overall trust ledger rank. Imported, or null."),
    count!(
        "trustLedgerCapabilityRank",
        trust_ledger_capability_rank,
        "The trust ledger rank by capability. Imported, or null."
    ),
];
