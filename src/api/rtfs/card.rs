//! Writes any agent as an RTFS card that the clients of both dialects accept. The newer client
//! rejects a whole result if one required field is missing or null.
//!
//! Each `others` holds what an RTFS agent registered beside the known fields, such as its schemas.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use serde::Serialize;
use serde_json::{Map, Value};

use crate::agent::{Agent, Origin};
use crate::api::ids::shown_id;
use crate::catalogue::Hit;
use crate::catalogue::error::Result;

type Object = Map<String, Value>;

#[derive(Serialize)]
pub struct Card<'a> {
    agent_id: String,
    name: &'a str,
    version: &'a str,
    description: &'a str,
    capabilities: Vec<Capability<'a>>,
    communication: Communication<'a>,
    metadata: Metadata<'a>,
    discovery_tags: Vec<&'a str>,
    origin: &'static str,
    #[serde(flatten)]
    others: Option<Object>,
}

#[derive(Serialize)]
struct Capability<'a> {
    name: Cow<'a, str>,
    capability_id: &'a str,
    description: &'a str,
    #[serde(flatten)]
    others: Option<Object>,
}

#[derive(Serialize)]
struct Communication<'a> {
    protocols: Vec<Cow<'a, str>>,
    endpoints: Vec<Endpoint<'a>>,
    #[serde(flatten)]
    others: Option<Object>,
}

#[derive(Serialize)]
struct Endpoint<'a> {
    protocol: &'a str,
    url: &'a str,
    uri: &'a str,
    #[serde(flatten)]
    others: Option<Object>,
}

#[derive(Serialize)]
struct Metadata<'a> {
    tags: Vec<&'a str>,
    #[serde(flatten)]
    others: Option<Object>,
}

/// Takes the named fields out of a registered object, and gives them with what is left of it.
fn split<const N: usize>(registered: Option<Value>, names: [&str; N]) -> ([Option<Value>; N], Option<Object>) {
    let mut object = if let Some(Value::Object(object)) = registered { Some(object) } else { None };
    (names.map(|name| object.as_mut()?.shift_remove(name)), object)
}

fn into_list(value: Option<Value>) -> Vec<Value> {
    if let Some(Value::Array(items)) = value { items } else { Vec::new() }
}

fn distinct<T: Clone + Eq + std::hash::Hash>(texts: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    texts.filter(|text| seen.insert(text.clone())).collect()
}

pub fn present<'a>(hit: &Hit, agent: &'a Agent) -> Result<Card<'a>> {
    let documents = (agent.origin == Origin::Rtfs).then(|| hit.documents()).transpose()?;
    let registered = documents.and_then(|documents| serde_json::from_str(&documents.registration?).ok());
    let ([own_capabilities, own_communication, own_metadata, ..], others) = split(
        registered,
        [
            "capabilities",
            "communication",
            "metadata",
            "agent_id",
            "name",
            "version",
            "description",
            "discovery_tags",
            "origin",
        ],
    );
    let listed_tags = agent.listing.iter().flat_map(|listing| &listing.tags);
    let tags =
        distinct(listed_tags.chain(agent.claims.skills.iter().flat_map(|skill| &skill.tags)).map(String::as_str));
    Ok(Card {
        agent_id: shown_id(Origin::Rtfs, &agent.key),
        name: agent.claims.name.as_deref().unwrap_or_default(),
        version: agent.claims.version.as_deref().unwrap_or_default(),
        description: agent.claims.description.as_deref().unwrap_or_default(),
        capabilities: capabilities(agent, into_list(own_capabilities)),
        communication: communication(agent, own_communication),
        metadata: Metadata { tags: tags.clone(), others: split(own_metadata, ["tags"]).1 },
        discovery_tags: tags,
        origin: agent.origin.name(),
        others,
    })
}

fn capabilities<'a>(agent: &'a Agent, registered: Vec<Value>) -> Vec<Capability<'a>> {
    let mut registered = registered.into_iter();
    let mut show = |id: &'a str, description: &'a Option<String>| {
        let ([own_name, ..], others) = split(registered.next(), ["name", "capability_id", "description"]);
        let name = if let Some(Value::String(name)) = own_name { name.into() } else { id.into() };
        Capability { name, capability_id: id, description: description.as_deref().unwrap_or_default(), others }
    };
    match &agent.listing {
        Some(listing) => listing.capabilities.iter().map(|listed| show(&listed.name, &listed.description)).collect(),
        None => agent.claims.skills.iter().map(|skill| show(&skill.id, &skill.description)).collect(),
    }
}

fn communication(agent: &Agent, registered: Option<Value>) -> Communication<'_> {
    let ([own_endpoints, own_protocols], others) = split(registered, ["endpoints", "protocols"]);
    let own_endpoints = into_list(own_endpoints);
    let with_urls =
        own_endpoints.iter().rev().flat_map(|own| [&own["url"], &own["uri"]].map(|url| (url.as_str(), own)));
    let mut by_url: HashMap<Option<&str>, &Value> = with_urls.collect();
    let endpoints = agent.claims.endpoints.iter().map(|endpoint| {
        let (_, others) = split(by_url.remove(&Some(endpoint.url.as_str())).cloned(), ["protocol", "url", "uri"]);
        Endpoint { protocol: &endpoint.protocol, url: &endpoint.url, uri: &endpoint.url, others }
    });
    let declared: Vec<Cow<str>> = own_protocols.and_then(|list| serde_json::from_value(list).ok()).unwrap_or_default();
    let in_use = agent.claims.endpoints.iter().map(|endpoint| endpoint.protocol.as_str().into());
    Communication { protocols: distinct(declared.into_iter().chain(in_use)), endpoints: endpoints.collect(), others }
}
