//! Reads an ERC-8004 registration file.

use serde_json::Value;

use super::DocumentError;
use super::fields::{self, Warnings};
use super::json::{self, Object};
use super::skills::read_skills;
use crate::agent::{Endpoint, Skill, SkillSource};

const SERVICE_LISTS: [&str; 2] = ["services", "endpoints"];
const KIND_KEYS: [&str; 3] = ["name", "type", "protocol"];
const URL_KEYS: [&str; 4] = ["endpoint", "url", "serviceEndpoint", "uri"];
const TRUST_KEYS: [&str; 3] = ["supportedTrust", "supportedTrusts", "trustModels"];
const X402_KEYS: [&str; 3] = ["x402Support", "x402support", "x402Enabled"];
/// Fields that a registration has and an agent card does not.
const OWN_KEYS: [&str; 6] = ["a2aEndpoint", "a2aSkills", "oasf_skills", "registrations", "agentName", "agentCategory"];
const SHARED_KEYS: [&str; 11] = [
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
const MAX_ENDPOINTS: usize = 100;

#[derive(Clone, Debug, Default)]
pub struct Registration {
    pub name: Option<String>,
    pub description: Option<String>,
    pub image: Option<String>,
    pub document_type: Option<String>,
    pub category: Option<String>,
    pub version: Option<String>,
    pub did: Option<String>,
    pub a2a_endpoints: Vec<String>,
    pub endpoints: Vec<Endpoint>,
    pub skills: Vec<Skill>,
    pub oasf_domains: Vec<String>,
    pub mcp: Option<bool>,
    pub mcp_tools: Vec<String>,
    pub mcp_prompts: Vec<String>,
    pub mcp_resources: Vec<String>,
    pub supported_trust: Vec<String>,
    pub operators: Vec<String>,
    pub x402: Option<bool>,
    pub active: Option<bool>,
    pub(super) warnings: Warnings,
}

impl Registration {
    pub fn read(text: &str) -> Result<Self, DocumentError> {
        let object = json::parse_object(text)?;
        if !Self::recognizes(&object) {
            return Err(DocumentError::NotARegistration);
        }
        let mut registration = Self::default();
        registration.read_services(&object);
        registration.read_top_level(&object);
        registration.tidy();
        Ok(registration)
    }

    pub(super) fn recognizes(object: &Object) -> bool {
        let has_any = |keys: &[&str]| keys.iter().any(|key| object.contains_key(*key));
        [&SHARED_KEYS[..], &SERVICE_LISTS, &OWN_KEYS, &TRUST_KEYS, &X402_KEYS].into_iter().any(has_any)
    }

    /// Whether a document that could pass as a card is better read as a registration.
    pub(super) fn is_unmistakable(object: &Object) -> bool {
        let names_the_standard = fields::text(object, &["type"]).is_some_and(|kind| kind.contains("8004"));
        let has_card_address = ["url", "supportedInterfaces"].iter().any(|key| object.contains_key(*key));
        let has_own_field = SERVICE_LISTS.iter().chain(&OWN_KEYS).any(|key| object.contains_key(*key));
        names_the_standard || (has_own_field && !has_card_address)
    }

    fn read_services(&mut self, object: &Object) {
        for list in SERVICE_LISTS {
            match object.get(list) {
                None | Some(Value::Null) => {}
                Some(Value::Object(by_kind)) if !is_single_entry(by_kind) => {
                    for (kind, entries) in by_kind {
                        fields::items(entries).iter().for_each(|entry| self.read_entry(list, Some(kind), entry));
                    }
                }
                Some(entries) => fields::items(entries).iter().for_each(|entry| self.read_entry(list, None, entry)),
            }
        }
    }

    fn read_entry(&mut self, list: &str, map_key: Option<&str>, entry: &Value) {
        let no_fields = Object::new();
        let (object, url) = match entry {
            Value::Object(object) => (object, fields::text(object, &URL_KEYS)),
            Value::String(url) => (&no_fields, fields::non_blank(url)),
            other => return self.warnings.ignored(list, other, "a list of objects or URLs"),
        };
        let kinds: Vec<&str> =
            map_key.into_iter().chain(KIND_KEYS.iter().filter_map(|key| object.get(*key)?.as_str())).collect();
        let is = |wanted: &str| kinds.iter().any(|kind| kind.trim().eq_ignore_ascii_case(wanted));
        let is_unlabelled_card = kinds.is_empty() && url.as_deref().is_some_and(super::card::has_well_known_name);
        let is_a2a = is("a2a") || is_unlabelled_card;
        let warnings = &mut self.warnings;

        self.skills.extend(read_skills(object.get("a2aSkills"), "a2aSkills", SkillSource::Registration, warnings));
        let source = match (is_a2a, is("oasf")) {
            (true, _) => SkillSource::Registration,
            (false, true) => SkillSource::Oasf,
            (false, false) => SkillSource::Declared,
        };
        self.skills.extend(read_skills(object.get("skills"), "skills", source, warnings));
        if is("oasf") {
            fields::collect_ids(object, &["domains"], &mut self.oasf_domains, warnings);
        }
        if is("mcp") {
            self.mcp = Some(true);
            fields::collect_ids(object, &["tools"], &mut self.mcp_tools, warnings);
            fields::collect_ids(object, &["prompts"], &mut self.mcp_prompts, warnings);
            fields::collect_ids(object, &["resources"], &mut self.mcp_resources, warnings);
        }
        self.read_mcp_lists(object);

        let Some(url) = url else { return };
        if is("did") && self.did.is_none() {
            self.did = Some(url.clone());
        }
        if is_a2a && !self.a2a_endpoints.contains(&url) && self.a2a_endpoints.len() < MAX_ENDPOINTS {
            self.a2a_endpoints.push(url.clone());
        }
        if self.endpoints.len() < MAX_ENDPOINTS {
            let protocol = if is_a2a { "A2A" } else { kinds.first().map_or("", |kind| kind.trim()) };
            self.endpoints.push(Endpoint { protocol: protocol.to_owned(), url });
        }
    }

    fn read_mcp_lists(&mut self, object: &Object) {
        fields::collect_ids(object, &["mcpTools"], &mut self.mcp_tools, &mut self.warnings);
        fields::collect_ids(object, &["mcpPrompts"], &mut self.mcp_prompts, &mut self.warnings);
        fields::collect_ids(object, &["mcpResources"], &mut self.mcp_resources, &mut self.warnings);
    }

    fn read_top_level(&mut self, object: &Object) {
        self.read_mcp_lists(object);
        let warnings = &mut self.warnings;
        self.name = fields::checked_text(object, &["name", "agentName"], warnings);
        self.description = fields::checked_text(object, &["description"], warnings);
        self.image = fields::checked_text(object, &["image"], warnings);
        self.document_type = fields::text(object, &["type"]);
        self.version = fields::text(object, &["version"]);
        self.category = fields::text(object, &["agentCategory", "category"]).or_else(|| category_attribute(object));
        self.did = fields::text(object, &["did"]).or(self.did.take());
        self.x402 = fields::flag(object, &X402_KEYS, warnings);
        self.active = fields::flag(object, &["active"], warnings);
        fields::collect_ids(object, &TRUST_KEYS, &mut self.supported_trust, warnings);
        fields::collect_ids(object, &["operators"], &mut self.operators, warnings);
        if self.a2a_endpoints.is_empty() {
            self.a2a_endpoints.extend(fields::text(object, &["a2aEndpoint"]));
        }
        for (field, source) in [
            ("a2aSkills", SkillSource::Registration),
            ("oasf_skills", SkillSource::Oasf),
            ("skills", SkillSource::Declared),
        ] {
            self.skills.extend(read_skills(object.get(field), field, source, warnings));
        }
        let capabilities = object.get("capabilities").filter(|value| value.is_array());
        self.skills.extend(read_skills(capabilities, "capabilities", SkillSource::Declared, warnings));
    }

    fn tidy(&mut self) {
        for (ids, what) in [
            (&mut self.oasf_domains, "OASF domains"),
            (&mut self.mcp_tools, "MCP tools"),
            (&mut self.mcp_prompts, "MCP prompts"),
            (&mut self.mcp_resources, "MCP resources"),
            (&mut self.supported_trust, "trust models"),
            (&mut self.operators, "operators"),
        ] {
            fields::deduplicate(ids, what, &mut self.warnings);
        }
    }
}

/// Tells one service written without its list from a map keyed by kind.
fn is_single_entry(object: &Object) -> bool {
    let names_a_known_kind = |kind: String| ["a2a", "mcp", "oasf"].contains(&kind.to_ascii_lowercase().as_str());
    KIND_KEYS.iter().any(|key| fields::text(object, &[key]).is_some_and(names_a_known_kind))
}

fn category_attribute(object: &Object) -> Option<String> {
    object.get("attributes")?.as_array()?.iter().filter_map(Value::as_object).find_map(|attribute| {
        let is_category = fields::text(attribute, &["trait_type"])?.eq_ignore_ascii_case("category");
        fields::text(attribute, &["value"]).filter(|_| is_category)
    })
}
