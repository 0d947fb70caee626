//! Reads MCP's own documents: a `server.json`, a server card, and one server of a client's configuration.

use serde_json::{Value, json};

use super::fields;
use super::json::Object;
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
    remotes.filter_map(service).take(MOST_REMOTES).collect()
}

/// The variables of the address that have a default are filled in.
pub fn read_interface(service: &Object, mut url: String) -> Interface {
    let variables = needed_values(service, &["variables"]);
    for NeededValue { name, value, default, .. } in &variables {
        if let Some(filling) =
            value.as_ref().or(default.as_ref()).filter(|filling| filling.len() <= LONGEST_DEFAULT_BYTES)
        {
            url = url.replacen(&format!("{{{name}}}"), filling, 2);
        }
    }
    Interface {
        transport: fields::text(service, &["transport"]),
        protocol_version: fields::text(service, &["version"]),
        headers: needed_values(service, &["headers"]),
        variables,
        ..Interface::new(Interface::MCP, url)
    }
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
    fields::get(document, "packages")
        .map(fields::items)
        .unwrap_or_default()
        .iter()
        .filter_map(package)
        .take(MOST_PACKAGES)
        .collect()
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
        value: fields::text(input, &["value"]),
        default: fields::text(input, &["default"]),
        is_positional: fields::text(input, &["type"]).is_some_and(|kind| kind == "positional"),
    }
}

/// Takes from an operator's document the values that are marked as secret, and the plain ones of `headers` and `env`.
pub fn drop_secret_values(document: &mut Value) {
    match document {
        Value::Array(items) => items.iter_mut().for_each(drop_secret_values),
        Value::Object(members) => {
            if is_set(members, &["isSecret", "is_secret"]) {
                let is_template = |value: &Value| value.as_str().is_some_and(|text| text.contains('{'));
                members.retain(|name, value| !["value", "default"].contains(&name.as_str()) || is_template(value));
            }
            for (name, value) in members {
                if let Value::Object(values) = value
                    && ["headers", "env"].contains(&name.as_str())
                {
                    values.values_mut().filter(|value| !value.is_object()).for_each(|value| *value = Value::Null);
                }
                drop_secret_values(value);
            }
        }
        _ => {}
    }
}
