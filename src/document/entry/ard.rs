//! An entry of an ARD or AI Catalog file.

use serde_json::{Value, json};

use super::row::Row;
use super::values::moments;
use super::{Entry, EntryContext, Notice, mcp_server};
use crate::agent::{AgentKey, Imported};
use crate::document::json::Object;
use crate::document::{fields, web_url};
use crate::printable::excerpt;

const TYPE_KEYS: [&str; 2] = ["type", "mediaType"];

pub fn recognizes(row: &Row) -> bool {
    let is_media_type =
        |key: &&str| row.written(key).is_some_and(|kind| kind.get().contains('/') && !kind.get().contains("://"));
    row.written("identifier").is_some() && TYPE_KEYS.iter().any(is_media_type)
}

fn absolute_url(entry: &Object, context: &EntryContext) -> Result<String, String> {
    let written = fields::text(entry, &["url"]).ok_or("the catalogue's entry has neither `url` nor `data`")?;
    let resolved = context.base.as_ref().and_then(|base| base.join(&written).ok());
    Ok(web_url(resolved.as_ref().map_or(&written, |url| url.as_str()))?.into())
}

pub fn read(entry: &Object, context: &EntryContext) -> Result<Entry, String> {
    let identifier = fields::text(entry, &["identifier"]).unwrap_or_default();
    let key = AgentKey::off_chain("ard", &identifier).map_err(|error| format!("`identifier`: {error}"))?;
    let media_type = fields::text(entry, &TYPE_KEYS).unwrap_or_default().to_ascii_lowercase();
    let data = fields::present(entry, "data");
    let mut registration = json!({
        "name": fields::text(entry, &["displayName"]), "description": entry.get("description"),
        "version": entry.get("version"), "tags": entry.get("tags"),
        "representativeQueries": entry.get("representativeQueries"),
    });
    let mut cards = Vec::new();
    let (services, capabilities_key) = match (media_type.split(';').next().unwrap_or_default().trim(), data) {
        ("application/ai-catalog+json", Some(catalogue)) => return Ok(Entry::Catalogue(catalogue.to_string())),
        ("application/ai-catalog+json", None) => return Ok(Entry::Notice(Notice::Link(absolute_url(entry, context)?))),
        ("application/a2a-agent-card+json", Some(card)) => {
            cards.push(card.to_string());
            (Vec::new(), "capabilities")
        }
        ("application/a2a-agent-card+json", None) => {
            (vec![json!({"name": "A2A", "endpoint": absolute_url(entry, context)?})], "capabilities")
        }
        ("application/mcp-server-card+json" | "application/mcp-server+json", Some(card)) => {
            registration["tools"] = card["tools"].clone();
            (mcp_server::services(card), "mcpTools")
        }
        ("application/mcp-server-card+json" | "application/mcp-server+json", None) => {
            // A server's card is suggested to lie directly below the server.
            let url = absolute_url(entry, context)?;
            (vec![json!({"name": "MCP", "endpoint": url.trim_end_matches("/server-card")})], "mcpTools")
        }
        (other, _) => return Ok(Entry::Notice(Notice::PassedOver(format!("an entry of the type {}", excerpt(other))))),
    };
    (registration["services"], registration[capabilities_key]) = (services.into(), json!(entry.get("capabilities")));
    if let Value::Object(fields) = &mut registration {
        fields.retain(|_, value| !value.is_null());
    }
    let updated_at = entry.get("updatedAt").and_then(|time| moments(time).pop_first());
    let imported = Imported { registration: Some(registration.to_string()), cards, updated_at, ..Imported::default() };
    Ok(Entry::Record { key, imported, unread: String::new() })
}
