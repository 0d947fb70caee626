//! What the MCP tools give. The comments become the descriptions in their schemas.

use schemars::JsonSchema;
use serde::Serialize;

use crate::agent::{self, Agent, SecurityKind};

const BRIEF_DESCRIPTION_CHARS: usize = 300;
const BRIEF_SKILLS: usize = 20;

#[derive(Serialize, JsonSchema)]
pub struct Found {
    pub agents: Vec<Brief>,
    /// Matches before paging.
    #[schemars(with = "i64")]
    pub total: u64,
    /// Null on the last page.
    pub next_cursor: Option<String>,
    /// Set when the search could not be done as it was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Brief {
    id: String,
    name: Option<String>,
    /// Cut to 300 characters.
    description: Option<String>,
    /// Up to 20 skill ids, those that were asked for first.
    skills: Vec<String>,
    a2a_endpoint: Option<String>,
    health: &'static str,
    /// Whether it has an address that a caller could reach. `get_agent` gives the address.
    callable: bool,
    /// The agents that are copies of each other, this one included.
    #[schemars(with = "i64")]
    copy_count: u64,
    /// Why it matched the text.
    match_reasons: Vec<String>,
}

impl Brief {
    pub fn new(agent: &Agent, wanted_skills: &[String], copy_count: u64, match_reasons: Vec<String>) -> Self {
        let claims = &agent.claims;
        let mut skills: Vec<&String> = claims.skills.iter().map(|skill| &skill.id).collect();
        skills.sort_by_cached_key(|id| !wanted_skills.iter().any(|wanted| wanted.eq_ignore_ascii_case(id)));
        Self {
            id: agent.key.to_string(),
            name: claims.name.clone(),
            description: claims.description.as_ref().map(|text| text.chars().take(BRIEF_DESCRIPTION_CHARS).collect()),
            skills: skills.into_iter().take(BRIEF_SKILLS).cloned().collect(),
            a2a_endpoint: agent.a2a_endpoint.clone(),
            health: agent.health.name(),
            callable: agent.is_callable,
            copy_count,
            match_reasons,
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Details {
    id: String,
    name: Option<String>,
    description: Option<String>,
    version: Option<String>,
    origin: &'static str,
    health: &'static str,
    /// The token holder, as `CHAIN:0x…`.
    owner: Option<String>,
    /// Whether it has an address that a caller could reach.
    callable: bool,
    /// Where to call it, the preferred address first.
    interfaces: Vec<Interface>,
    /// How to log in. Empty if it names no way.
    security_schemes: Vec<SecurityScheme>,
    input_modes: Vec<String>,
    output_modes: Vec<String>,
    streaming: Option<bool>,
    provider: Option<Provider>,
    documentation_url: Option<String>,
    /// As registered. It is often the address of the card, and not the one to call.
    a2a_endpoint: Option<String>,
    endpoints: Vec<Endpoint>,
    skills: Vec<Skill>,
    feedback_count: Option<i64>,
    feedback_average_score: Option<f64>,
    /// The median over its reviewers of each one's mean rating, from 0 to 100. Anyone can make up reviewers.
    rating: Option<f64>,
    reviewer_count: i64,
    /// Which of its claims check out. None of them says that it is good or safe.
    checks: Vec<CheckResult>,
}

#[derive(Serialize, JsonSchema)]
struct CheckResult {
    check: &'static str,
    /// `PASSED`, `FAILED`, `ABSENT` or `PENDING`.
    state: &'static str,
    detail: String,
}

impl From<&agent::CheckResult> for CheckResult {
    fn from(result: &agent::CheckResult) -> Self {
        Self { check: result.check.name(), state: result.state.into(), detail: result.detail().to_owned() }
    }
}

impl Details {
    pub fn new(agent: &Agent) -> Self {
        let claims = agent.claims.clone();
        Self {
            id: agent.key.to_string(),
            name: claims.name,
            description: claims.description,
            version: claims.version,
            origin: agent.origin.name(),
            health: agent.health.name(),
            owner: agent.owner.clone(),
            callable: agent.is_callable,
            interfaces: claims.interfaces.into_iter().map(Interface::from).collect(),
            security_schemes: claims.security_schemes.into_iter().map(SecurityScheme::from).collect(),
            input_modes: claims.input_modes,
            output_modes: claims.output_modes,
            streaming: claims.streaming,
            provider: claims.provider.map(|agent::Provider { organization, url }| Provider { organization, url }),
            documentation_url: claims.documentation_url,
            a2a_endpoint: agent.a2a_endpoint.clone(),
            endpoints: claims
                .endpoints
                .into_iter()
                .map(|agent::Endpoint { protocol, url }| Endpoint { protocol, url })
                .collect(),
            skills: claims.skills.into_iter().map(Skill::from).collect(),
            feedback_count: agent.score(|scores| scores.feedback_count),
            feedback_average_score: agent.score(|scores| scores.feedback_average_score),
            rating: agent.rating,
            reviewer_count: agent.reviewer_count,
            checks: agent.checks.iter().map(CheckResult::from).collect(),
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct Interface {
    protocol: String,
    url: String,
    transport: Option<String>,
    protocol_version: Option<String>,
}

impl From<agent::Interface> for Interface {
    fn from(agent::Interface { protocol, url, transport, protocol_version }: agent::Interface) -> Self {
        Self { protocol, url, transport, protocol_version }
    }
}

#[derive(Serialize, JsonSchema)]
struct SecurityScheme {
    name: String,
    /// `api_key`, `http`, `oauth2`, `open_id_connect`, `mutual_tls` or `other`.
    #[serde(rename = "type")]
    kind: &'static str,
    description: Option<String>,
    /// For `http`, such as `bearer`.
    scheme: Option<String>,
    /// For `api_key`: where the key goes, and under which name.
    location: Option<String>,
    parameter_name: Option<String>,
    /// Where a token, or the provider's configuration, is to be had.
    url: Option<String>,
    required: bool,
}

impl From<agent::SecurityScheme> for SecurityScheme {
    fn from(scheme: agent::SecurityScheme) -> Self {
        let agent::SecurityScheme { name, kind, description, scheme, location, parameter_name, url, is_required } =
            scheme;
        let kind = match kind {
            SecurityKind::ApiKey => "api_key",
            SecurityKind::Http => "http",
            SecurityKind::Oauth2 => "oauth2",
            SecurityKind::OpenIdConnect => "open_id_connect",
            SecurityKind::MutualTls => "mutual_tls",
            SecurityKind::Other => "other",
        };
        Self { name, kind, description, scheme, location, parameter_name, url, required: is_required }
    }
}

#[derive(Serialize, JsonSchema)]
struct Provider {
    organization: Option<String>,
    url: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Endpoint {
    protocol: String,
    url: String,
}

#[derive(Serialize, JsonSchema)]
struct Skill {
    id: String,
    description: Option<String>,
    /// Requests that it can handle.
    examples: Vec<String>,
}

impl From<agent::Skill> for Skill {
    fn from(skill: agent::Skill) -> Self {
        Self { id: skill.id, description: skill.description, examples: skill.examples }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Skills {
    /// Largest count first.
    pub skills: Vec<SkillCount>,
}

#[derive(Serialize, JsonSchema)]
pub struct SkillCount {
    pub id: String,
    /// The agents that offer it.
    #[schemars(with = "i64")]
    pub count: u64,
}
