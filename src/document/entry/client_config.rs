//! An MCP client's configuration, as Claude, Cursor and VS Code keep it. Its values are the operator's secrets.

use serde_json::{Value, json};

use crate::document::fields;
use crate::document::json::Object;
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
const OPTIONS_WITH_VALUE: [&str; 14] = [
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

/// A list of registrations, one for each server. `None` if this is no configuration.
pub fn registrations(document: &Object) -> Option<String> {
    let nested = || document.get("mcp")?.get("servers");
    let servers = fields::first_present(document, &["mcpServers", "servers"])
        .or_else(nested)
        .map_or(Some(document), Value::as_object)?;
    let is_server =
        |server: &Value| ["command", "url", "serverUrl", "httpUrl"].iter().any(|key| server[key].is_string());
    let is_configuration =
        !servers.is_empty() && servers.values().all(is_server) && !fields::has_any(document, &["name"]);
    is_configuration
        .then(|| Value::from_iter(servers.iter().map(|(name, server)| registration(name, server))).to_string())
}

fn registration(name: &str, server: &Value) -> Value {
    let url = ["url", "serverUrl", "httpUrl"].iter().find_map(|key| server[key].as_str());
    let service =
        json!({"name": "MCP", "endpoint": url, "transport": server["type"], "headers": names_only(&server["headers"])});
    json!({"name": name, "description": server["description"], "services": [service], "packages": Vec::from_iter(package(server))})
}

fn names_only(values: &Value) -> Vec<Value> {
    let names = values.as_object().into_iter().flat_map(Object::keys);
    names.map(|name| json!({"name": name, "isRequired": true, "isSecret": true})).collect()
}

/// `None` for a command that runs a local file.
fn package(server: &Value) -> Option<Value> {
    let command = server["command"].as_str()?.rsplit(['/', '\\']).next()?;
    let (runner, registry, before) = RUNNERS.iter().find(|(runner, ..)| command.split('.').next() == Some(runner))?;
    let arguments: Vec<&str> = fields::items(&server["args"]).iter().filter_map(Value::as_str).collect();
    let is_package = |at: &usize| {
        let follows_option =
            at.checked_sub(1).is_some_and(|previous| OPTIONS_WITH_VALUE.contains(&arguments[previous]));
        !arguments[*at].starts_with('-') && !before.contains(&arguments[*at]) && !follows_option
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
