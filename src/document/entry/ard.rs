//! An entry of an ARD or AI Catalog file.

use serde_json::{Value, json};

use super::row::Row;
use super::values::moments;
use super::{Entry, EntryContext, Leftovers, Link, Notice, mcp_server};
use crate::agent::{AddressFault, AgentKey, Imported, Interface, address_fault, host_of};
use crate::document::json::{self, Object};
use crate::document::{fields, served_key, web_url};
use crate::text::printable::excerpt;
use crate::text::secrets::key_like_folders;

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

pub fn foreign_entry() -> Entry {
    Entry::Notice(Notice::Foreign)
}

/// The domain in `urn:air:DOMAIN:NAME`.
fn publisher(identifier: &str) -> Option<String> {
    identifier.split(':').nth(2).map(str::to_ascii_lowercase)
}

/// A linked catalogue speaks for the domain that serves it, and for the one under which it was linked.
/// On a private host there is no domain to compare, and the operator has allowed that network.
fn is_own(identifier: &str, link: &Link) -> bool {
    if matches!(address_fault(&link.url), Some(AddressFault::Private { .. })) {
        return true;
    }
    let (Some(domain), Some(host)) = (publisher(identifier), host_of(&link.url)) else { return false };
    let is_within = |inner: &str, outer: &str| inner == outer || inner.ends_with(&format!(".{outer}"));
    is_within(&domain, &host) || host == format!("www.{domain}") || link.publisher == Some(domain)
}

pub fn read(text: &str, context: &EntryContext) -> Result<Entry, String> {
    let entry = &json::parse_object(text).map_err(|error| error.to_string())?;
    let identifier = fields::text(entry, &["identifier"]).unwrap_or_default();
    let key = AgentKey::off_chain("ard", &identifier).map_err(|error| format!("`identifier`: {error}"))?;
    if context.linked_by.as_ref().is_some_and(|link| !is_own(&identifier, link)) {
        return Ok(foreign_entry());
    }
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
        ("application/ai-catalog+json", None) => {
            let link = Link { url: absolute_url(entry, context)?, publisher: publisher(&identifier) };
            return Ok(Entry::Notice(Notice::Link(link)));
        }
        ("application/a2a-agent-card+json", Some(card)) => {
            cards.push(card.to_string());
            (Vec::new(), "capabilities")
        }
        ("application/a2a-agent-card+json", None) => {
            (vec![json!({"name": "A2A", "endpoint": absolute_url(entry, context)?})], "capabilities")
        }
        ("application/mcp-server-card+json" | "application/mcp-server+json", Some(card)) => {
            registration["tools"] = card["tools"].clone();
            registration["packages"] = card["packages"].clone();
            (mcp_server::services(card), "mcpTools")
        }
        ("application/mcp-server-card+json" | "application/mcp-server+json", None) => {
            let url = absolute_url(entry, context)?;
            (vec![json!({"name": "MCP", "endpoint": url, "transport": Interface::SERVER_CARD})], "mcpTools")
        }
        (other, _) => return Ok(Entry::Notice(Notice::PassedOver(format!("an entry of the type {}", excerpt(other))))),
    };
    (registration["services"], registration[capabilities_key]) = (services.into(), json!(entry.get("capabilities")));
    if let Value::Object(fields) = &mut registration {
        fields.retain(|_, value| !value.is_null());
    }
    let updated_at = entry.get("updatedAt").and_then(|time| moments(time).pop_first());
    let registration = registration.to_string();
    let own_base = context.base.iter().filter(|base| registration.contains(base.host_str().unwrap_or_default()));
    let in_base = own_base.flat_map(|base| key_like_folders(base.as_str()));
    let secret_folders = in_base.filter(|folder| registration.contains(folder)).map(str::to_owned).collect();
    let imported =
        Imported { registration: Some(registration), cards, updated_at, secret_folders, ..Imported::default() };
    Ok(Entry::Record { key: served_key(key), imported, leftovers: Leftovers::default() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_linked_catalogue_speaks_only_for_its_host_and_the_publisher_of_its_link() {
        let link = Link { url: "https://www.files.io/ard.json".to_owned(), publisher: Some("partner.io".to_owned()) };
        for (domain, expected) in [
            ("files.io", true),
            ("eu.www.files.io", true),
            ("Partner.io", true),
            ("bank.io", false),
            ("otherfiles.io", false),
            ("io", false),
        ] {
            assert_eq!(is_own(&format!("urn:air:{domain}:pay"), &link), expected, "{domain}");
        }
    }
}
