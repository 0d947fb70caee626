//! Reads MCP's own documents: a `server.json`, a server card, and one server of a client's configuration.

use serde_json::{Value, json};

use super::json::Object;
use super::{client_config, fields};
use crate::agent::{Interface, NeededValue, Package};

const MOST_REMOTES: usize = 16;
const MOST_PACKAGES: usize = 16;
const MOST_VALUES: usize = 100;
const LONGEST_DEFAULT_BYTES: usize = 256;
const TRANSPORTS: [&str; 5] = ["http", "sse", "streamable-http", "streamable_http", "streamablehttp"];

/// Whether it says where to connect, or what to install, in MCP's own words.
pub fn is_mcp_document(document: &Object) -> bool {
    let has_server_schema =
        fields::text(document, &["$schema"]).is_some_and(|schema| schema.contains("modelcontextprotocol"));
    has_server_schema
        || fields::present(document, "serverInfo").is_some()
        || !client_config::servers(document).is_empty()
        || !remote_services(document).is_empty()
        || !read_packages(document).is_empty()
}

/// Each address to connect to, as the service of a registration.
pub fn remote_services(document: &Object) -> Vec<Value> {
    let listed =
        ["remotes", "transport"].into_iter().filter_map(|key| fields::get(document, key)).flat_map(fields::items);
    let is_itself_remote = fields::text(document, &["type", "transport"])
        .is_some_and(|kind| TRANSPORTS.contains(&kind.to_ascii_lowercase().as_str()));
    let remotes = listed.filter_map(Value::as_object).chain(is_itself_remote.then_some(document));
    let service = |remote: &Object| {
        let mut service = json!({
            "name": "MCP",
            "endpoint": fields::text(remote, &["url", "endpoint"])?,
            "transport": fields::text(remote, &["type", "transport_type", "transport"]),
        });
        for key in ["headers", "variables"] {
            if let Some(values) = fields::present(remote, key) {
                service[key] = values.clone();
            }
        }
        Some(service)
    };
    let configured = client_config::servers(document).into_iter().map(|(_, server)| client_config::service(server));
    let configured = configured.filter(|service| service["endpoint"].is_string());
    remotes.filter_map(service).chain(configured).take(MOST_REMOTES).collect()
}

/// Fills in the variables that have a default.
fn filled_in(mut template: String, variables: &[NeededValue]) -> String {
    for NeededValue { name, value, default, .. } in variables {
        if let Some(filling) =
            value.as_ref().or(default.as_ref()).filter(|filling| filling.len() <= LONGEST_DEFAULT_BYTES)
        {
            template = template.replacen(&format!("{{{name}}}"), filling, 2);
        }
    }
    template
}

pub fn read_interface(service: &Object, url: String) -> Interface {
    let variables = needed_values(service, &["variables"]);
    let url = filled_in(url, &variables);
    Interface {
        transport: fields::text(service, &["transport"]),
        protocol_version: fields::text(service, &["version"]),
        headers: needed_values(service, &["headers"]),
        variables,
        ..Interface::new(Interface::MCP, url)
    }
}

pub fn listed_packages(document: &Object) -> Vec<Value> {
    let own = fields::get(document, "packages").map(fields::items).unwrap_or_default().iter().cloned();
    let configured =
        client_config::servers(document).into_iter().flat_map(|(_, server)| client_config::packages(server));
    own.chain(configured).take(MOST_PACKAGES).collect()
}

/// In the registry's present spelling, or its first one.
pub fn read_packages(document: &Object) -> Vec<Package> {
    let package = |package: &Value| {
        let transport = package["transport"]["type"].as_str().and_then(fields::non_blank);
        let package = package.as_object()?;
        Some(Package {
            registry_type: fields::text(package, &["registryType", "registry_type", "registry_name"])?,
            identifier: fields::text(package, &["identifier", "name"])?,
            version: fields::text(package, &["version"]),
            runtime_hint: fields::text(package, &["runtimeHint", "runtime_hint"]),
            transport,
            runtime_arguments: needed_values(package, &["runtimeArguments", "runtime_arguments"]),
            package_arguments: needed_values(package, &["packageArguments", "package_arguments"]),
            environment_variables: needed_values(package, &["environmentVariables", "environment_variables"]),
        })
    };
    listed_packages(document).iter().filter_map(package).collect()
}

/// A list of inputs, or a map by name. A map with plain values is a client's own, so only its names are read.
fn needed_values(holder: &Object, keys: &[&str]) -> Vec<NeededValue> {
    let by_name = |(name, input): (&String, &Value)| match input {
        Value::Object(input) => NeededValue { name: name.clone(), ..needed_value(input) },
        _ => NeededValue { name: name.clone(), is_required: true, is_secret: true, ..NeededValue::default() },
    };
    match fields::first_present(holder, keys) {
        Some(Value::Object(inputs)) => inputs.iter().map(by_name).take(MOST_VALUES).collect(),
        Some(Value::Array(inputs)) => {
            let values = inputs.iter().filter_map(Value::as_object).map(needed_value);
            values.filter(|value| value.is_positional || !value.name.is_empty()).take(MOST_VALUES).collect()
        }
        _ => Vec::new(),
    }
}

fn is_set(input: &Object, keys: &[&str]) -> bool {
    fields::first_present(input, keys).and_then(fields::boolean) == Some(true)
}

fn needed_value(input: &Object) -> NeededValue {
    // A template takes its needs from the variables in it.
    let variables = fields::get(input, "variables").and_then(Value::as_object).into_iter().flat_map(Object::values);
    let parts: Vec<&Object> = [input].into_iter().chain(variables.filter_map(Value::as_object)).collect();
    NeededValue {
        name: fields::text(input, &["name", "valueHint", "value_hint"]).unwrap_or_default(),
        description: parts.iter().find_map(|part| fields::text(part, &["description"])),
        is_required: parts.iter().any(|part| is_set(part, &["isRequired", "is_required"])),
        is_secret: parts.iter().any(|part| is_set(part, &["isSecret", "is_secret"])),
        value: fields::text(input, &["value"])
            .map(|template| filled_in(template, &needed_values(input, &["variables"]))),
        default: fields::text(input, &["default"]),
        is_positional: fields::text(input, &["type"]).is_some_and(|kind| kind == "positional"),
    }
}
