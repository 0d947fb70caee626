//! Reads an RTFS agent card, in the original dialect and in its successor's.

use serde_json::Value;

use super::fields;
use super::json::Object;
use super::skills::check_capabilities;
use crate::agent::{Capability, Endpoint, Listing, Origin};

/// The agent's id and its listing, or a message that names the faulty field.
pub fn read_rtfs_card(card: &Value) -> Result<(String, Listing), String> {
    let object = card.as_object().ok_or("`agent_card` must be an object")?;
    for key in ["agent_id", "name", "version", "description"] {
        if fields::present(object, key).is_some_and(|value| !value.is_string()) {
            return Err(format!("`agent_card.{key}` must be a string"));
        }
    }
    let id = fields::text(object, &["agent_id", "name"]).ok_or("`agent_card` needs `name` or `agent_id`")?;
    let listed =
        object.get("capabilities").and_then(Value::as_array).ok_or("`agent_card.capabilities` must be a list")?;
    let capabilities: Vec<Capability> = listed.iter().map(capability).collect();
    check_capabilities("agent_card.capabilities", &capabilities)?;

    let list_at = |pointer: &str| card.pointer(pointer).map(fields::items).unwrap_or_default();
    let tags = list_at("/discovery_tags").iter().chain(list_at("/metadata/tags"));
    let name = fields::text(object, &["name"]).unwrap_or_else(|| id.clone());
    let listing = Listing {
        description: fields::text(object, &["description"]),
        version: fields::text(object, &["version"]),
        capabilities,
        endpoints: list_at("/communication/endpoints")
            .iter()
            .filter_map(Value::as_object)
            .filter_map(endpoint)
            .collect(),
        tags: tags.filter_map(|tag| fields::non_blank(tag.as_str()?)).collect(),
        ..Listing::new(Origin::Rtfs, name, card.to_string())
    };
    Ok((id, listing))
}

fn capability(item: &Value) -> Capability {
    let Value::Object(object) = item else {
        return Capability { name: item.as_str().unwrap_or_default().trim().to_owned(), ..Capability::default() };
    };
    Capability {
        name: fields::text(object, &["capability_id", "name"]).unwrap_or_default(),
        version: fields::text(object, &["version"]),
        description: fields::text(object, &["description"]),
        ..Capability::default()
    }
}

fn endpoint(object: &Object) -> Option<Endpoint> {
    let protocol = fields::text(object, &["protocol"]).unwrap_or_else(|| "http".to_owned());
    Some(Endpoint { protocol, url: fields::text(object, &["url", "uri"])? })
}
