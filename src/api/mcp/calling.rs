//! What a call or an installation needs, as the MCP tools give it. Whatever is empty is left out, to spare tokens.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::agent::{self, Claims, SecurityKind};
use crate::document::{DefinitionPart, ToolDefinitions};

#[derive(Serialize, JsonSchema)]
pub struct Skill {
    /// For an MCP tool, the name to call it by.
    id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    pub description: Option<String>,
    /// Requests that it can handle.
    pub examples: Vec<String>,
    /// The JSON Schema of a tool's arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    input_schema: Option<serde_json::Map<String, Value>>,
    /// A tool's own hints, such as `readOnlyHint`. Nothing has checked them.
    #[serde(skip_serializing_if = "Option::is_none")]
    annotations: Option<serde_json::Map<String, Value>>,
}

impl Skill {
    pub fn new(skill: &agent::Skill, claims: &Claims, definitions: &ToolDefinitions) -> Self {
        let part = |part| serde_json::from_value(definitions.value(&claims.skills, skill, part)?).ok();
        Self {
            id: skill.id.clone(),
            title: skill.name.clone().filter(|name| *name != skill.id),
            description: skill.description.clone(),
            examples: skill.examples.clone(),
            input_schema: part(DefinitionPart::InputSchema),
            annotations: part(DefinitionPart::Annotations),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Interface {
    protocol: String,
    url: String,
    transport: Option<String>,
    protocol_version: Option<String>,
    /// An A2A call must name it.
    #[serde(skip_serializing_if = "Option::is_none")]
    tenant: Option<String>,
    /// An A2A call must list these in the header `A2A-Extensions`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    required_extensions: Vec<String>,
    /// Any one of these is enough. Each names the `security_schemes` that it needs together.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    logins: Vec<Vec<String>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    headers: Vec<NeededValue>,
    /// The `{names}` in the address. Those with a default are filled in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    variables: Vec<NeededValue>,
}

impl From<agent::Interface> for Interface {
    fn from(interface: agent::Interface) -> Self {
        let agent::Interface {
            protocol,
            url,
            transport,
            protocol_version,
            tenant,
            required_extensions,
            logins,
            headers,
            variables,
        } = interface;
        Self {
            protocol,
            url,
            transport,
            protocol_version,
            tenant,
            required_extensions,
            logins,
            headers: all(headers),
            variables: all(variables),
        }
    }
}

pub fn all<T, Shown: From<T>>(items: impl IntoIterator<Item = T>) -> Vec<Shown> {
    items.into_iter().map(Shown::from).collect()
}

#[derive(Serialize, JsonSchema)]
struct NeededValue {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    is_required: bool,
    is_secret: bool,
    /// A fixed value, or a template such as `Bearer {token}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    default: Option<String>,
    /// An argument that is given without its name.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_positional: bool,
}

impl From<agent::NeededValue> for NeededValue {
    fn from(needed: agent::NeededValue) -> Self {
        let agent::NeededValue { name, description, is_required, is_secret, value, default, is_positional } = needed;
        Self { name, description, is_required, is_secret, value, default, is_positional }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Package {
    registry_type: String,
    identifier: String,
    version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    runtime_hint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    transport: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    runtime_arguments: Vec<NeededValue>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    package_arguments: Vec<NeededValue>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    environment_variables: Vec<NeededValue>,
}

impl From<agent::Package> for Package {
    fn from(package: agent::Package) -> Self {
        Self {
            registry_type: package.registry_type,
            identifier: package.identifier,
            version: package.version,
            runtime_hint: package.runtime_hint,
            transport: package.transport,
            runtime_arguments: all(package.runtime_arguments),
            package_arguments: all(package.package_arguments),
            environment_variables: all(package.environment_variables),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct SecurityScheme {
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
