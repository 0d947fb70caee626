//! An agent as a `server.json`, the record of the MCP registry.

use serde_json::{Value, json};

use super::{fields, json};
use crate::agent::{Agent, Claims, Documents, Interface, NeededValue, Package};

/// In the registration of a registry's server, this holds its record, less the lists that the registration has itself.
pub const OWN_RECORD: &str = "serverJson";
/// For a server without a version, since the registry requires one.
pub const NO_VERSION: &str = "0.0.0";
const SCHEMA: &str = "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json";
const DESCRIPTION_CHARS: usize = 100;

fn remotes(claims: &Claims) -> impl Iterator<Item = &Interface> {
    claims
        .interfaces
        .iter()
        .filter(|interface| interface.protocol == Interface::MCP && interface.url.starts_with("http"))
}

pub fn is_server(claims: &Claims) -> bool {
    remotes(claims).next().is_some() || !claims.packages.is_empty()
}

pub fn server_version(agent: &Agent) -> &str {
    agent.claims.version.as_deref().unwrap_or(NO_VERSION)
}

fn without_blanks(mut object: Value) -> Value {
    if let Value::Object(fields) = &mut object {
        fields.retain(|_, value| !value.is_null() && *value != json!([]) && *value != json!({}));
    }
    object
}

/// `documents` are needed only for a registry's own server.
pub fn server_record(agent: &Agent, documents: &Documents) -> Value {
    let claims = &agent.claims;
    let registration = documents.registration.as_ref().filter(|_| claims.registry_name.is_some());
    let registration = registration.and_then(|text| json::parse(text).ok()).filter(|read| read[OWN_RECORD].is_object());
    let mut server = registration.map_or_else(|| record_of_claims(claims), own_record);
    server["name"] = json!(agent.server_name);
    // Clients drop a server that lacks one of these.
    if server["version"].as_str().is_none_or(str::is_empty) {
        server["version"] = server_version(agent).into();
    }
    if server["description"].as_str().is_none_or(str::is_empty) {
        server["description"] = json!(claims.name.as_ref().or(agent.server_name.as_ref()).map(|name| brief(name)));
    }
    without_blanks(server)
}

/// The lists come from where the agent's own interfaces and packages do, so a view's filter holds for them.
fn own_record(mut registration: Value) -> Value {
    let services = fields::items(&registration["services"]).iter();
    let remote = |service: &Value| {
        without_blanks(json!({
            "type": service["transport"].as_str().unwrap_or("streamable-http"), "url": service["endpoint"],
            "headers": service["headers"], "variables": service["variables"],
        }))
    };
    let remotes: Value =
        services.filter(|service| service["name"] == "MCP" && service["endpoint"].is_string()).map(remote).collect();
    let mut server = registration[OWN_RECORD].take();
    server["remotes"] = remotes;
    server["packages"] = fields::items(&registration["packages"]).iter().filter_map(own_package).collect();
    for field in ["$schema", "title", "websiteUrl"] {
        server[field] = server[field].as_str().into();
    }
    server
}

/// A client that cannot read one package may drop the whole page.
fn own_package(package: &Value) -> Option<Value> {
    let is_named = ["identifier", "name"].iter().any(|field| package[field].is_string());
    let mut package = is_named.then(|| package.clone())?;
    if !package["transport"].is_object() {
        package["transport"] = json!({"type": "stdio"});
    }
    Some(package)
}

fn brief(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if line.chars().count() <= DESCRIPTION_CHARS {
        line
    } else {
        line.chars().take(DESCRIPTION_CHARS - 1).chain(['…']).collect()
    }
}

fn record_of_claims(claims: &Claims) -> Value {
    let remote = |interface: &Interface| {
        let variables = interface.variables.iter().map(|variable| (variable.name.clone(), input(variable, None)));
        without_blanks(json!({
            "type": if super::mcp_tools::is_sse(interface) { "sse" } else { "streamable-http" },
            "url": interface.url,
            "headers": named_inputs(&interface.headers),
            "variables": variables.collect::<Value>(),
        }))
    };
    json!({
        "$schema": SCHEMA,
        "title": claims.name.as_deref().map(brief),
        "description": claims.description.as_deref().map(brief),
        "websiteUrl": claims.documentation_url.as_ref().filter(|url| url.starts_with("http")),
        "remotes": remotes(claims).map(remote).collect::<Value>(),
        "packages": claims.packages.iter().map(package).collect::<Value>(),
    })
}

fn package(package: &Package) -> Value {
    let argument = |value: &NeededValue| {
        let mut argument = input(value, Some(if value.is_positional { "valueHint" } else { "name" }));
        argument["type"] = if value.is_positional { "positional" } else { "named" }.into();
        argument
    };
    without_blanks(json!({
        "registryType": package.registry_type,
        "identifier": package.identifier,
        "version": package.version,
        "runtimeHint": package.runtime_hint,
        "transport": {"type": package.transport.as_deref().unwrap_or("stdio")},
        "runtimeArguments": package.runtime_arguments.iter().map(argument).collect::<Value>(),
        "packageArguments": package.package_arguments.iter().map(argument).collect::<Value>(),
        "environmentVariables": named_inputs(&package.environment_variables),
    }))
}

fn named_inputs(values: &[NeededValue]) -> Value {
    values.iter().map(|value| input(value, Some("name"))).collect()
}

fn input(value: &NeededValue, name_key: Option<&str>) -> Value {
    let mut input = json!({
        "description": value.description, "isRequired": value.is_required, "isSecret": value.is_secret,
        "value": value.value, "default": value.default,
    });
    if let Some(key) = name_key.filter(|_| !value.name.is_empty()) {
        input[key] = value.name.as_str().into();
    }
    without_blanks(input)
}
