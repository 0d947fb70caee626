//! An entry of the official MCP registry, or a bare `server.json`.

use serde_json::{Value, json};

use super::row::Row;
use super::values::moments;
use super::{Entry, Leftovers, Notice};
use crate::agent::{AgentKey, Imported};
use crate::document::fields;
use crate::document::mcp_documents::remote_services;
use crate::document::server_record::OWN_RECORD;

const OFFICIAL: &str = "io.modelcontextprotocol.registry/official";
const LARGEST_OWN_RECORD_BYTES: usize = 64 << 10;

pub fn recognizes(row: &Row) -> bool {
    let is_wrapped =
        row.written("server").is_some_and(|server| server.get().starts_with('{')) && row.cell("agentName").is_none();
    let has_registry_name =
        row.written("name").is_some_and(|name| name.get().contains('/') && !name.get().contains(' '));
    let has_schema = row.written("$schema").is_some_and(|schema| schema.get().contains("server.schema"));
    is_wrapped || (has_registry_name && (has_schema || row.raw("remotes").or(row.raw("packages")).is_some()))
}

/// The services of a server's description. One that runs only as a package is an MCP service without an address.
pub fn services(server: &Value) -> Vec<Value> {
    let mut services = server.as_object().map(remote_services).unwrap_or_default();
    if services.is_empty() {
        services.push(json!({"name": "MCP"}));
    }
    services.extend(server["websiteUrl"].as_str().map(|url| json!({"name": "web", "endpoint": url})));
    services
}

/// The rest of a server's record, so that it can be served as it came.
fn without_lists(server: &Value) -> Option<Value> {
    let rest =
        server.as_object()?.iter().filter(|(name, _)| !["remotes", "packages", "tools"].contains(&name.as_str()));
    let rest: Value = rest.map(|(name, value)| (name.clone(), value.clone())).collect();
    (rest.to_string().len() <= LARGEST_OWN_RECORD_BYTES).then_some(rest)
}

pub fn read(entry: &Value) -> Result<Entry, String> {
    let server = entry.get("server").unwrap_or(entry);
    let official = &entry["_meta"][OFFICIAL];
    let name = server["name"].as_str().ok_or("the MCP server has no `name`")?;
    let key = AgentKey::off_chain("mcp", name).map_err(|error| error.to_string())?;
    let is_latest = official["isLatest"] != false;
    if official["status"] == "deleted" {
        // A deleted version is the latest only when no other lives.
        let version = server["version"].as_str().filter(|_| official["isLatest"] != true).map(str::to_owned);
        return Ok(Entry::Notice(Notice::Deleted { key, version }));
    }
    if !is_latest {
        return Ok(Entry::Notice(Notice::PassedOver("a version of an MCP server that is not its latest".to_owned())));
    }
    let is_deprecated = official["status"] == "deprecated" || server["status"] == "deprecated";
    let mut registration = json!({
        "name": server["title"].as_str().and_then(fields::non_blank).unwrap_or_else(|| name.to_owned()),
        "description": server["description"],
        "version": server["version"],
        "image": server["icons"][0]["src"],
        "documentationUrl": server["repository"]["url"],
        "tags": is_deprecated.then_some(["deprecated"]),
        "services": services(server),
        "packages": server["packages"],
        "tools": server["tools"],
        OWN_RECORD: without_lists(server),
    });
    if let Value::Object(fields) = &mut registration {
        fields.retain(|_, value| !value.is_null());
    }
    let imported = Imported {
        registration: Some(registration.to_string()),
        created_at: moments(&official["publishedAt"]).pop_first(),
        updated_at: moments(&official["updatedAt"]).pop_first(),
        ..Imported::default()
    };
    Ok(Entry::Record { key, imported, leftovers: Leftovers::default() })
}
