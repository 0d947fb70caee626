//! Reads a registration's list of services.

use serde_json::Value;

use super::card::has_well_known_name;
use super::fields::{self, Warnings};
use super::json::Object;
use super::mcp_documents::{read_interface, remote_services};
use super::oasf;
use super::skills::read_skills;
use crate::agent::{Endpoint, Interface, Skill, SkillSource};

pub const SERVICE_LISTS: [&str; 2] = ["services", "endpoints"];
const KIND_KEYS: [&str; 3] = ["name", "type", "protocol"];
const URL_KEYS: [&str; 4] = ["endpoint", "url", "serviceEndpoint", "uri"];
/// A subgraph and some registrations give a service as one field.
const ENDPOINT_FIELDS: [(&str, &str); 4] =
    [("mcpEndpoint", "MCP"), ("webEndpoint", "web"), ("emailEndpoint", "email"), ("ens", "ENS")];
const MAX_ENDPOINTS: usize = 100;

/// What all the services say between them.
#[derive(Default)]
pub struct Services {
    pub endpoints: Vec<Endpoint>,
    pub a2a_endpoints: Vec<String>,
    pub a2a_version: Option<String>,
    pub skills: Vec<Skill>,
    pub did: Option<String>,
    pub oasf_domains: Vec<String>,
    pub has_mcp: bool,
    pub mcp_interfaces: Vec<Interface>,
    pub mcp_tools: Vec<Skill>,
    pub mcp_prompts: Vec<String>,
    pub mcp_resources: Vec<String>,
}

impl Services {
    pub fn read(registration: &Object, warnings: &mut Warnings) -> Self {
        let mut services = Self::default();
        for list in SERVICE_LISTS {
            match fields::get(registration, list) {
                None => {}
                Some(Value::Object(by_kind)) if !is_single_entry(by_kind) => {
                    for (kind, entries) in by_kind {
                        for entry in fields::items(entries) {
                            services.read_entry(list, Some(kind), entry, warnings);
                        }
                    }
                }
                Some(entries) => {
                    for entry in fields::items(entries) {
                        services.read_entry(list, None, entry, warnings);
                    }
                }
            }
        }
        services.read_protocols(registration);
        for service in remote_services(registration).iter().chain(&oasf::mcp_services(registration)) {
            services.read_entry("remotes", None, service, warnings);
        }
        for (key, kind) in ENDPOINT_FIELDS {
            let is_listed = |url: &String| services.endpoints.iter().any(|endpoint| endpoint.url == *url);
            if let Some(url) = fields::text(registration, &[key]).filter(|url| !is_listed(url)) {
                services.read_entry(key, Some(kind), &url.into(), warnings);
            }
        }
        services
    }

    /// `protocols` is often a list of bare names, and is a list of services only where it holds objects.
    fn read_protocols(&mut self, registration: &Object) {
        let entries: Vec<(Option<&str>, &Value)> = match fields::get(registration, "protocols") {
            Some(Value::Object(by_kind)) => by_kind.iter().map(|(kind, entry)| (Some(kind.as_str()), entry)).collect(),
            Some(Value::Array(entries)) => entries.iter().map(|entry| (None, entry)).collect(),
            _ => Vec::new(),
        };
        for (kind, entry) in entries.into_iter().filter(|(_, entry)| entry.is_object()) {
            self.read_entry("protocols", kind, entry, &mut Warnings::default());
        }
    }

    fn read_entry(&mut self, list: &str, map_key: Option<&str>, entry: &Value, warnings: &mut Warnings) {
        let no_fields = Object::new();
        let (object, url) = match entry {
            Value::Object(object) => (object, fields::text(object, &URL_KEYS)),
            Value::String(url) => (&no_fields, fields::non_blank(url)),
            other => return warnings.ignored(list, other, "a list of objects or URLs"),
        };
        let kinds: Vec<&str> =
            map_key.into_iter().chain(KIND_KEYS.iter().filter_map(|key| fields::get(object, key)?.as_str())).collect();
        let is = |wanted: &str| kinds.iter().any(|kind| kind.trim().eq_ignore_ascii_case(wanted));
        let is_unlabelled_card = kinds.is_empty() && url.as_deref().is_some_and(has_well_known_name);
        let is_a2a = is("a2a") || is_unlabelled_card;

        self.skills.extend(read_skills(
            fields::get(object, "a2aSkills"),
            "a2aSkills",
            SkillSource::Registration,
            warnings,
        ));
        let source = match (is_a2a, is("oasf")) {
            (true, _) => SkillSource::Registration,
            (false, true) => SkillSource::Oasf,
            (false, false) => SkillSource::Declared,
        };
        self.skills.extend(read_skills(fields::get(object, "skills"), "skills", source, warnings));
        if is("oasf") {
            fields::collect_ids(object, &["domains"], &mut self.oasf_domains, warnings);
        }
        if is("mcp") {
            self.has_mcp = true;
            self.mcp_tools.extend(read_skills(fields::get(object, "tools"), "tools", SkillSource::Mcp, warnings));
            fields::collect_ids(object, &["prompts"], &mut self.mcp_prompts, warnings);
            fields::collect_ids(object, &["resources"], &mut self.mcp_resources, warnings);
        }
        self.mcp_tools.extend(read_skills(fields::get(object, "mcpTools"), "mcpTools", SkillSource::Mcp, warnings));
        fields::collect_ids(object, &["mcpPrompts"], &mut self.mcp_prompts, warnings);
        fields::collect_ids(object, &["mcpResources"], &mut self.mcp_resources, warnings);

        let Some(url) = url else { return };
        if is("did") && self.did.is_none() {
            self.did = Some(url.clone());
        }
        if is_a2a && self.a2a_endpoints.is_empty() {
            self.a2a_version = fields::text(object, &["version"]);
        }
        if is_a2a && !self.a2a_endpoints.contains(&url) && self.a2a_endpoints.len() < MAX_ENDPOINTS {
            self.a2a_endpoints.push(url.clone());
        }
        if is("mcp") && self.mcp_interfaces.len() < MAX_ENDPOINTS {
            self.mcp_interfaces.push(read_interface(object, url.clone()));
        }
        if self.endpoints.len() < MAX_ENDPOINTS {
            let protocol = if is_a2a { "A2A" } else { kinds.first().map_or("", |kind| kind.trim()) };
            self.endpoints.push(Endpoint { protocol: protocol.to_owned(), url });
        }
    }
}

/// Tells one service written without its list from a map keyed by kind.
fn is_single_entry(object: &Object) -> bool {
    let names_a_known_kind = |kind: String| ["a2a", "mcp", "oasf"].contains(&kind.to_ascii_lowercase().as_str());
    KIND_KEYS.iter().any(|key| fields::text(object, &[key]).is_some_and(names_a_known_kind))
}
