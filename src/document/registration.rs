//! Reads an ERC-8004 registration file.

use super::calling::{INTERFACE_LISTS, read_provider};
use super::client_config;
use super::fields::{self, Warnings};
use super::json::{self, Object};
use super::mcp_documents::{is_mcp_document, read_packages};
use super::memo::Memo;
use super::named_agents::{NamedAgent, named_agents};
use super::oasf::{self, is_oasf_record};
use super::scattered::add_scattered;
use super::services::{SERVICE_LISTS, Services};
use super::skills::read_skills;
use super::{Card, DocumentError};
use crate::agent::{Claims, Skill, SkillSource};

const A2A_ENDPOINT_KEYS: [&str; 2] = ["a2aEndpoint", "a2a_endpoint"];
const TRUST_KEYS: [&str; 3] = ["supportedTrust", "supportedTrusts", "trustModels"];
const X402_KEYS: [&str; 3] = ["x402Support", "x402support", "x402Enabled"];
/// Fields that a registration has and an agent card does not.
const OWN_KEYS: [&str; 6] = ["a2aEndpoint", "a2aSkills", "oasf_skills", "registrations", "agentName", "agentCategory"];
const SHARED_KEYS: [&str; 14] = [
    "tools",
    "protocols",
    "mcpEndpoint",
    "name",
    "description",
    "image",
    "active",
    "skills",
    "capabilities",
    "category",
    "attributes",
    "mcpTools",
    "mcpPrompts",
    "mcpResources",
];

#[derive(Clone, Debug, Default)]
pub struct Registration {
    pub claims: Claims,
    /// Where its cards are sought.
    pub a2a_endpoints: Vec<String>,
    /// The document is an A2A card, published where a registration belongs.
    pub(super) is_card: bool,
    /// The cards inside an OASF record.
    pub(super) inner_cards: Vec<String>,
    /// Whether `registrations` has any entry, usable or not.
    pub(super) has_registrations: bool,
    pub(super) named_agents: Vec<NamedAgent>,
    pub(super) warnings: Warnings,
}

impl Registration {
    pub fn read(text: &str) -> Result<Self, DocumentError> {
        static LARGE: Memo<Result<Registration, DocumentError>> = Memo::new(32 << 10);
        LARGE.get(text, || Self::parse(text))
    }

    fn parse(text: &str) -> Result<Self, DocumentError> {
        let mut object = json::parse_object(text)?;
        // The MCP registry wraps a `server.json`.
        if let Some(server) = object.get("server").and_then(|server| server.as_object())
            && is_mcp_document(server)
            && !Self::recognizes(&object)
        {
            object = server.clone();
        }
        if !Self::recognizes(&object) {
            return Err(DocumentError::NotARegistration);
        }
        let mut warnings = Warnings::default();
        let mut services = Services::read(&object, &mut warnings);
        let mut a2a_endpoints = std::mem::take(&mut services.a2a_endpoints);
        if a2a_endpoints.is_empty() {
            a2a_endpoints.extend(fields::text(&object, &A2A_ENDPOINT_KEYS));
        }
        let mut claims = read_claims(&object, services, &mut warnings);
        add_scattered(&mut claims, &object, SkillSource::Declared);
        let is_card = a2a_endpoints.is_empty() && Card::is_unmistakable(&object);
        let has_registrations =
            fields::get(&object, "registrations").is_some_and(|list| !fields::items(list).is_empty());
        let named_agents = if has_registrations { named_agents(text) } else { Vec::new() };
        let inner_cards = if is_oasf_record(&object) { oasf::cards(&object) } else { Vec::new() };
        Ok(Self { claims, a2a_endpoints, is_card, inner_cards, has_registrations, named_agents, warnings })
    }

    pub(super) fn recognizes(object: &Object) -> bool {
        let has_any = |keys: &[&str]| fields::has_any(object, keys);
        [&SHARED_KEYS[..], &SERVICE_LISTS, &OWN_KEYS, &TRUST_KEYS, &X402_KEYS].into_iter().any(has_any)
            || is_mcp_document(object)
    }

    /// Whether a document that could pass as a card is better read as a registration.
    pub(super) fn is_unmistakable(object: &Object) -> bool {
        let names_the_standard = fields::text(object, &["type"]).is_some_and(|kind| kind.contains("8004"));
        let has_card_address = fields::has_any(object, &["url"]) || fields::has_any(object, &INTERFACE_LISTS);
        let has_own_field = fields::has_any(object, &SERVICE_LISTS) || fields::has_any(object, &OWN_KEYS);
        let is_of_other_standard =
            is_oasf_record(object) || (is_mcp_document(object) && !Card::is_unmistakable(object));
        names_the_standard || is_of_other_standard || (has_own_field && !has_card_address)
    }
}

/// Joins the top-level fields with what the services said.
fn read_claims(object: &Object, services: Services, warnings: &mut Warnings) -> Claims {
    let mut tools = services.mcp_tools;
    tools.extend(read_skills(fields::get(object, "mcpTools"), "mcpTools", SkillSource::Mcp, warnings));
    let mut mcp_tools = tools.iter().map(|tool| tool.id.clone()).collect();
    fields::deduplicate(&mut mcp_tools, "MCP tools", warnings);
    let mut skills = with_top_level_skills(services.skills, object, warnings);
    skills.extend(tools);
    let is_mcp = is_mcp_document(object);
    let server_info =
        fields::get(object, "serverInfo").and_then(|info| fields::text(info.as_object()?, &["title", "name"]));
    let configured = || Some(client_config::servers(object).first()?.0.clone());
    let name = fields::checked_text(object, &["name", "agentName"], warnings).or(server_info).or_else(configured);
    let title = fields::text(object, &["title"]).filter(|_| is_mcp);
    let tags = fields::texts(object, &["tags", "keywords"]);
    Claims {
        registry_name: name.clone().filter(|_| title.is_some()),
        name: title.or(name),
        packages: read_packages(object),
        is_deprecated: fields::get(object, "deprecated").and_then(fields::boolean) == Some(true)
            || fields::text(object, &["status"]).iter().chain(&tags).any(|label| label == "deprecated"),
        example_requests: fields::texts(object, &["exampleRequests", "representativeQueries"]),
        description: fields::checked_text(object, &["description"], warnings),
        image: fields::checked_text(object, &["image"], warnings),
        document_type: fields::text(object, &["type"]),
        category: fields::text(object, &["agentCategory", "category"]).or_else(|| category_attribute(object)),
        version: fields::text(object, &["version"]),
        a2a_version: services.a2a_version.or_else(|| fields::text(object, &["a2aVersion"])),
        did: fields::text(object, &["did"]).or(services.did),
        mcp: (services.has_mcp || is_mcp).then_some(true),
        x402: fields::flag(object, &X402_KEYS, warnings),
        active: fields::flag(object, &["active"], warnings),
        endpoints: services.endpoints,
        supported_trust: fields::more_ids(Vec::new(), object, &TRUST_KEYS, "trust models", warnings),
        operators: fields::more_ids(Vec::new(), object, &["operators"], "operators", warnings),
        oasf_domains: fields::more_ids(services.oasf_domains, object, &["oasf_domains"], "OASF domains", warnings),
        mcp_tools,
        mcp_prompts: fields::more_ids(services.mcp_prompts, object, &["mcpPrompts"], "MCP prompts", warnings),
        mcp_resources: fields::more_ids(services.mcp_resources, object, &["mcpResources"], "MCP resources", warnings),
        skills,
        tags,
        interfaces: services.mcp_interfaces,
        provider: read_provider(object),
        documentation_url: fields::text(object, &["documentationUrl", "documentation_url"]),
        // Only a card says these.
        security_schemes: Vec::new(),
        input_modes: Vec::new(),
        output_modes: Vec::new(),
        streaming: None,
    }
}

fn with_top_level_skills(mut skills: Vec<Skill>, object: &Object, warnings: &mut Warnings) -> Vec<Skill> {
    for (field, source) in [
        ("a2aSkills", SkillSource::Registration),
        ("oasf_skills", SkillSource::Oasf),
        ("skills", if is_oasf_record(object) { SkillSource::Oasf } else { SkillSource::Declared }),
    ] {
        skills.extend(read_skills(fields::get(object, field), field, source, warnings));
    }
    let capabilities = fields::get(object, "capabilities").filter(|value| value.is_array());
    skills.extend(read_skills(capabilities, "capabilities", SkillSource::Declared, warnings));
    skills
}

fn category_attribute(object: &Object) -> Option<String> {
    fields::get(object, "attributes")?.as_array()?.iter().filter_map(|attribute| attribute.as_object()).find_map(
        |attribute| {
            let is_category = fields::text(attribute, &["trait_type"])?.eq_ignore_ascii_case("category");
            fields::text(attribute, &["value"]).filter(|_| is_category)
        },
    )
}
