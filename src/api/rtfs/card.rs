//! Writes any agent as an RTFS card that the clients of both dialects accept.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use crate::agent::{Agent, Origin};
use crate::api::catalogue::shown_id;
use crate::api::error::Result;
use crate::index::Hit;

type Object = Map<String, Value>;

fn into_object(value: Option<Value>) -> Object {
    if let Some(Value::Object(object)) = value { object } else { Object::new() }
}

fn into_list(value: Option<Value>) -> Vec<Value> {
    if let Some(Value::Array(items)) = value { items } else { Vec::new() }
}

/// The newer client rejects a whole result if one required field is missing or null.
fn overwrite<const N: usize>(mut object: Object, fields: [(&str, Value); N]) -> Value {
    object.extend(fields.map(|(name, value)| (name.to_owned(), value)));
    object.into()
}

/// Starts from what an RTFS agent registered, so that its schemas and other fields are kept.
pub fn present(hit: &Hit) -> Result<Value> {
    let agent = &*hit.agent;
    let registered = (agent.origin == Origin::Rtfs)
        .then(|| hit.documents())
        .transpose()?
        .and_then(|documents| documents.registration);
    let mut card = into_object(registered.and_then(|text| serde_json::from_str(&text).ok()));
    let text = |value: &Option<String>| Value::from(value.clone().unwrap_or_default());
    let listed_tags = agent.listing.iter().flat_map(|listing| &listing.tags);
    let tags = distinct(listed_tags.chain(agent.skills.iter().flat_map(|skill| &skill.tags)));
    let fields = [
        ("agent_id", shown_id(Origin::Rtfs, &agent.key).into()),
        ("name", text(&agent.name)),
        ("version", text(&agent.version)),
        ("description", text(&agent.description)),
        ("capabilities", capabilities(agent, into_list(card.get_mut("capabilities").map(Value::take)))),
        ("communication", communication(agent, into_object(card.get_mut("communication").map(Value::take)))),
        ("metadata", overwrite(into_object(card.get_mut("metadata").map(Value::take)), [("tags", tags.clone())])),
        ("discovery_tags", tags),
        ("origin", agent.origin.name().into()),
    ];
    Ok(overwrite(card, fields))
}

fn distinct<'a>(texts: impl Iterator<Item = &'a String>) -> Value {
    let mut seen = std::collections::HashSet::new();
    texts.filter(|text| seen.insert(*text)).map(String::as_str).collect()
}

fn capabilities(agent: &Agent, registered: Vec<Value>) -> Value {
    let named: Vec<(&String, &Option<String>)> = match &agent.listing {
        Some(listing) => {
            listing.capabilities.iter().map(|capability| (&capability.name, &capability.description)).collect()
        }
        None => agent.skills.iter().map(|skill| (&skill.id, &skill.description)).collect(),
    };
    let mut registered = registered.into_iter();
    let shown = named.into_iter().map(|(id, description)| {
        let own = into_object(registered.next());
        let name = own.get("name").filter(|name| name.is_string()).cloned().unwrap_or_else(|| json!(id));
        overwrite(
            own,
            [
                ("name", name),
                ("capability_id", json!(id)),
                ("description", json!(description.as_deref().unwrap_or_default())),
            ],
        )
    });
    shown.collect()
}

fn communication(agent: &Agent, mut registered: Object) -> Value {
    let own_endpoints = into_list(registered.get_mut("endpoints").map(Value::take));
    let with_urls =
        own_endpoints.iter().rev().flat_map(|own| [&own["url"], &own["uri"]].map(|url| (url.as_str(), own)));
    let mut by_url: HashMap<Option<&str>, &Value> = with_urls.collect();
    let endpoints = agent.endpoints.iter().map(|endpoint| {
        overwrite(
            into_object(by_url.remove(&Some(endpoint.url.as_str())).cloned()),
            [("protocol", json!(endpoint.protocol)), ("url", json!(endpoint.url)), ("uri", json!(endpoint.url))],
        )
    });
    let declared: Vec<String> =
        registered.get("protocols").and_then(|list| serde_json::from_value(list.clone()).ok()).unwrap_or_default();
    let protocols = distinct(declared.iter().chain(agent.endpoints.iter().map(|endpoint| &endpoint.protocol)));
    overwrite(registered, [("protocols", protocols), ("endpoints", endpoints.collect())])
}
