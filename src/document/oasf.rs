//! Reads what is particular to an OASF record: its modules hold an A2A card, or an MCP server.

use serde_json::{Value, json};

use super::fields;
use super::json::Object;

pub fn is_oasf_record(document: &Object) -> bool {
    fields::has_any(document, &["schema_version"])
        && fields::has_any(document, &["modules", "extensions", "locators", "authors"])
}

/// The data of the modules whose name ends in this protocol's.
fn modules<'a>(record: &'a Object, protocol: &'a str) -> impl Iterator<Item = &'a Value> {
    let all = fields::first_present(record, &["modules", "extensions"]).map(fields::items).unwrap_or_default();
    let is_wanted =
        move |module: &&Value| module["name"].as_str().and_then(|name| name.rsplit('/').next()) == Some(protocol);
    all.iter().filter(is_wanted).map(|module| &module["data"])
}

pub fn cards(record: &Object) -> Vec<String> {
    let cards = modules(record, "a2a").map(|data| data.get("card_data").unwrap_or(data));
    cards.filter(|card| card.is_object()).take(crate::limits::CARDS_PER_AGENT).map(Value::to_string).collect()
}

/// As the services of a registration.
pub fn mcp_services(record: &Object) -> Vec<Value> {
    let mut services = Vec::new();
    for data in modules(record, "mcp").filter(|_| is_oasf_record(record)) {
        services.push(json!({"name": "MCP", "tools": data["tools"], "prompts": data["prompts"]}));
        for connection in fields::items(&data["connections"]).iter().chain(fields::items(&data["servers"])) {
            services.push(json!({"name": "MCP", "endpoint": connection["url"], "transport": connection["type"], "headers": connection["headers"]}));
        }
    }
    services
}
