//! An MCP client's configuration, as Claude, Cursor and VS Code keep it. Its values are the operator's secrets.

use serde_json::{Value, json};

use super::fields;
use super::json::Object;
use crate::text::secrets::names_a_secret;

/// The commands that run a package, with its registry and the words that come before the package's name.
const RUNNERS: [(&str, &str, &[&str]); 7] = [
    ("npx", "npm", &[]),
    ("bunx", "npm", &[]),
    ("pnpm", "npm", &["dlx"]),
    ("uvx", "pypi", &[]),
    ("pipx", "pypi", &["run"]),
    ("docker", "oci", &["run"]),
    ("dnx", "nuget", &[]),
];
/// These options of a runner take a value, which is then not the package.
const OPTIONS_WITH_VALUE: [&str; 19] = [
    "--platform",
    "--user",
    "--workdir",
    "--entrypoint",
    "--index-url",
    "-e",
    "--env",
    "--env-file",
    "-v",
    "--volume",
    "--mount",
    "-p",
    "--name",
    "--network",
    "-w",
    "-u",
    "--python",
    "--with",
    "--registry",
];

/// The servers that it names, if it is a configuration or holds one.
pub fn servers(document: &Object) -> Vec<(&String, &Value)> {
    let is_server =
        |server: &Value| server["packages"].is_array() || server["command"].is_string() || address(server).is_some();
    let nested = || document.get("mcp")?.get("servers");
    match fields::first_present(document, &["mcpServers", "servers"]).or_else(nested).and_then(Value::as_object) {
        Some(servers) => servers.iter().filter(|(_, server)| is_server(server)).collect(),
        None if document.values().all(is_server) => document.iter().collect(),
        None => Vec::new(),
    }
}

/// A list of registrations, one for each server. `None` if this is no configuration, or is about one agent.
pub fn registrations(document: &Object) -> Option<String> {
    let registration = |(name, server): (&String, &Value)| json!({"name": name, "description": server["description"], "services": [service(server)], "packages": packages(server)});
    let each: Vec<Value> = servers(document).into_iter().map(registration).collect();
    (!each.is_empty() && !fields::has_any(document, &["name"])).then(|| Value::from(each).to_string())
}

fn address(server: &Value) -> Option<&str> {
    ["url", "serverUrl", "httpUrl"].iter().find_map(|key| server[key].as_str())
}

/// As a registration lists it.
pub fn service(server: &Value) -> Value {
    json!({"name": "MCP", "endpoint": address(server), "transport": server["type"], "headers": names_only(&server["headers"])})
}

/// As a `server.json` lists them.
pub fn packages(server: &Value) -> Vec<Value> {
    server["packages"].as_array().cloned().unwrap_or_else(|| Vec::from_iter(package(server)))
}

fn names_only(values: &Value) -> Vec<Value> {
    let names = values.as_object().into_iter().flat_map(Object::keys);
    names.map(|name| json!({"name": name, "isRequired": true, "isSecret": true})).collect()
}

/// `None` for a command that runs a local file.
fn package(server: &Value) -> Option<Value> {
    let mut words: Vec<&str> =
        [&server["command"]].into_iter().chain(fields::items(&server["args"])).filter_map(Value::as_str).collect();
    // On Windows, a runner is started through the shell.
    if words.starts_with(&["cmd", "/c"]) {
        words.drain(..2);
    }
    let (command, arguments) = words.split_first()?;
    let command = command.rsplit(['/', '\\']).next()?;
    let (runner, registry, before) = RUNNERS.iter().find(|(runner, ..)| command.split('.').next() == Some(runner))?;
    let is_package = |at: &usize| {
        let word = arguments[*at];
        let previous = arguments[..*at].last().copied().unwrap_or_default();
        // To npx, `-p` names the package.
        let is_value = OPTIONS_WITH_VALUE.contains(&previous) && (*registry, previous) != ("npm", "-p");
        let may_be_secret = word.contains("://") || (previous.starts_with('-') && names_a_secret(previous));
        !word.starts_with('-') && !before.contains(&word) && !is_value && !may_be_secret
    };
    let at = (0..arguments.len()).find(is_package)?;
    let (identifier, version) = match arguments[at].rsplit_once('@').or(arguments[at].split_once("==")) {
        Some((identifier, version)) if !identifier.is_empty() && *registry != "oci" => (identifier, Some(version)),
        _ => (arguments[at], None),
    };
    Some(json!({
        "registryType": registry, "identifier": identifier, "version": version, "runtimeHint": runner, "transport": {"type": "stdio"},
        "packageArguments": Vec::from_iter(arguments[at..].windows(2).map(|pair| argument(pair[0], pair[1]))),
        "environmentVariables": names_only(&server["env"]),
    }))
}

/// Options and plain words stay. Any other argument may be a key, a login or a private path.
fn argument(previous: &str, argument: &str) -> Value {
    let is_plain =
        |text: &str| text.len() <= 20 && text.bytes().all(|byte| byte.is_ascii_lowercase() || b"-_".contains(&byte));
    let follows_secret =
        previous.starts_with('-') && (names_a_secret(previous) || ["-p", "-k", "-t"].contains(&previous));
    match argument.split_once('=') {
        Some((option, _)) if option.starts_with('-') => {
            json!({"type": "named", "name": option, "isRequired": true, "isSecret": true})
        }
        _ if is_plain(argument) && !follows_secret => json!({"type": "positional", "value": argument}),
        _ => json!({"type": "positional", "valueHint": "value", "isRequired": true, "isSecret": true}),
    }
}
