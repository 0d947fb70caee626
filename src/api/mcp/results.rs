//! What the MCP tools give. The comments become the descriptions in their schemas.

use schemars::JsonSchema;
use serde::Serialize;

use super::calling::{Interface, Package, SecurityScheme, Skill, all};
use crate::agent::{self, Agent, Documents, SkillSource};
use crate::catalogue::Page;
use crate::document::{ToolDefinitions, addresses_offering};

const BRIEF_DESCRIPTION_CHARS: usize = 300;
const BRIEF_SKILLS: usize = 20;
const MATCHED_SKILLS: usize = 3;
const SKILL_DESCRIPTION_CHARS: usize = 600;
/// Of a skill's examples, and of its agent's addresses and packages.
const FIRST_FEW: usize = 2;

fn cut(text: &Option<String>, chars: usize) -> Option<String> {
    text.as_ref().map(|text| text.chars().take(chars).collect())
}

#[derive(Serialize, JsonSchema)]
pub struct Found {
    pub agents: Vec<Brief>,
    /// Even the first agent has little of the text, so there may be none for it.
    pub is_weak: bool,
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
    /// Up to 20 skill ids, those that matched first.
    skills: Vec<String>,
    /// The best three of those that matched. `search_skills` gives their schemas.
    matched_skills: Vec<MatchedSkill>,
    a2a_endpoint: Option<String>,
    health: &'static str,
    /// Whether it has an address that a caller could reach. `get_agent` gives the address.
    callable: bool,
    installable: bool,
    deprecated: bool,
    /// The agents that are copies of each other, this one included.
    #[schemars(with = "i64")]
    copy_count: u64,
    /// Why it matched the text.
    match_reasons: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct MatchedSkill {
    id: String,
    /// Cut to 300 characters.
    description: Option<String>,
}

impl Brief {
    pub fn new(agent: &Agent, page: &Page, copy_count: u64) -> Self {
        let claims = &agent.claims;
        let matched = page.explainer.matched_skills(agent);
        let others = (0..claims.skills.len()).filter(|place| !matched.contains(place));
        let shown = |place: &usize| {
            let skill = &claims.skills[*place];
            MatchedSkill { id: skill.id.clone(), description: cut(&skill.description, BRIEF_DESCRIPTION_CHARS) }
        };
        Self {
            id: agent.key.to_string(),
            name: claims.name.clone(),
            description: cut(&claims.description, BRIEF_DESCRIPTION_CHARS),
            skills: matched
                .iter()
                .copied()
                .chain(others)
                .take(BRIEF_SKILLS)
                .map(|place| claims.skills[place].id.clone())
                .collect(),
            matched_skills: matched.iter().take(MATCHED_SKILLS).map(shown).collect(),
            a2a_endpoint: agent.a2a_endpoint.clone(),
            health: agent.health.name(),
            callable: agent.is_callable,
            installable: !claims.packages.is_empty(),
            deprecated: claims.is_deprecated,
            copy_count,
            match_reasons: page.explainer.reasons(agent),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct FoundSkills {
    /// The best first.
    pub skills: Vec<FoundSkill>,
    /// Even the first skill has little of the text, so there may be none for it.
    pub is_weak: bool,
    /// Null on the last page.
    pub next_cursor: Option<String>,
    /// Set when the search could not be done as it was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct FoundSkill {
    /// Its description is cut to 600 characters.
    #[serde(flatten)]
    skill: Skill,
    /// For `get_agent`, which has all its addresses and packages.
    agent_id: String,
    agent_name: Option<String>,
    health: &'static str,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    deprecated: bool,
    /// Where to call this skill, the preferred address first.
    interfaces: Vec<Interface>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    security_schemes: Vec<SecurityScheme>,
    /// How to install its server.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    packages: Vec<Package>,
}

impl FoundSkill {
    pub fn new(agent: &Agent, declared: &agent::Skill, documents: &Documents) -> Self {
        let claims = &agent.claims;
        let mut skill = Skill::new(declared, claims, &ToolDefinitions::of(documents));
        skill.description = cut(&skill.description, SKILL_DESCRIPTION_CHARS);
        skill.examples.truncate(FIRST_FEW);
        let is_tool = declared.sources.contains(&SkillSource::Mcp);
        let takes_it = |interface: &&agent::Interface| match interface.protocol.as_str() {
            agent::Interface::MCP => is_tool || !declared.is_a2a(),
            _ => !is_tool || declared.is_a2a(),
        };
        let own = addresses_offering(documents, declared);
        let mut interfaces: Vec<_> = claims.interfaces.iter().filter(takes_it).cloned().collect();
        interfaces.sort_by_key(|interface| !own.contains(&interface.url));
        interfaces.truncate(FIRST_FEW);
        let has_card = interfaces.iter().any(|interface| interface.protocol == agent::Interface::A2A);
        Self {
            skill,
            agent_id: agent.key.to_string(),
            agent_name: claims.name.clone(),
            health: agent.health.name(),
            deprecated: claims.is_deprecated,
            interfaces: all(interfaces),
            security_schemes: all(claims.security_schemes.iter().filter(|_| has_card).cloned()),
            packages: all(claims.packages.iter().take(FIRST_FEW).cloned()),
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
    /// When its health last changed. Times are Unix seconds.
    health_since: Option<i64>,
    first_seen_at: i64,
    /// When its owner, an address or a skill last changed. Null if none has.
    last_changed_at: Option<i64>,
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
    packages: Vec<Package>,
    deprecated: bool,
    /// One page of them.
    skills: Vec<Skill>,
    #[schemars(with = "i64")]
    skill_count: usize,
    /// Give it as `cursor` for further skills. Null on the last page.
    next_cursor: Option<String>,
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
    pub fn new(agent: &Agent, definitions: &ToolDefinitions, skip: usize, first: usize) -> Self {
        let skills = agent.claims.skills.iter().skip(skip).take(first);
        let end = skip.saturating_add(first);
        let claims = agent.claims.clone();
        Self {
            id: agent.key.to_string(),
            name: claims.name,
            description: claims.description,
            version: claims.version,
            origin: agent.origin.name(),
            health: agent.health.name(),
            health_since: agent.health_since,
            first_seen_at: agent.first_seen_at,
            last_changed_at: agent.last_changed_at,
            owner: agent.owner.clone(),
            callable: agent.is_callable,
            interfaces: all(claims.interfaces),
            security_schemes: all(claims.security_schemes),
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
            packages: all(claims.packages),
            deprecated: claims.is_deprecated,
            skills: skills.map(|skill| Skill::new(skill, &agent.claims, definitions)).collect(),
            skill_count: claims.skills.len(),
            next_cursor: (first > 0 && end < claims.skills.len()).then(|| end.to_string()),
            feedback_count: agent.score(|scores| scores.feedback_count),
            feedback_average_score: agent.score(|scores| scores.feedback_average_score),
            rating: agent.rating,
            reviewer_count: agent.reviewer_count,
            checks: agent.checks.iter().map(CheckResult::from).collect(),
        }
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
