//! The announce protocol's writes and searches.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Envelope;
use super::rows::{Found, row, row_of_hit};
use crate::agent::{AgentKey, Capability, Direction, Endpoint, Facet, Filter, Listing, Origin, Search};
use crate::api::access::Caller;
use crate::api::ids::{origin_filter, own_key, shown_id};
use crate::api::rows::Rows;
use crate::api::{App, wire};
use crate::catalogue::error::{Result, bad_input};
use crate::catalogue::{ListingWrite, Written, check_list_length};
use crate::document::check_capabilities;
use crate::platform::clock::rfc3339;

const ANNOUNCE_TTL_SECONDS: f64 = 90.0;
const REGISTER_TTL_SECONDS: f64 = 60.0;
const MAX_STATUS_CHARS: usize = 64;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Announcement {
    agent_id: Option<String>,
    agent_name: Option<String>,
    version: Option<String>,
    capabilities: Vec<String>,
    #[serde(default)]
    endpoints: BTreeMap<String, Option<String>>,
    #[serde(default)]
    metadata: Map<String, Value>,
    status: Option<String>,
    ttl: Option<f64>,
}

fn checked_status(status: Option<&str>) -> Result<Option<String>> {
    match status.map(str::trim).filter(|status| !status.is_empty()) {
        Some(status) if status.chars().count() > MAX_STATUS_CHARS => {
            Err(bad_input(format!("`status` is longer than the limit of {MAX_STATUS_CHARS} characters")))
        }
        status => Ok(status.map(str::to_owned)),
    }
}

fn key_of(agent_id: Option<&str>, sender: Option<&str>) -> Result<AgentKey> {
    own_key(
        Origin::Announce,
        "agentId",
        agent_id.or(sender).ok_or_else(|| bad_input("the message needs `payload.agentId` or `sender`"))?,
    )
}

/// The agent's key, its listing, and the TTL that it asked for.
fn read(payload: &Value, sender: Option<&str>) -> Result<(AgentKey, Listing, Option<f64>)> {
    let given: Announcement = wire::decode("payload", payload)?;
    let key = key_of(given.agent_id.as_deref(), sender)?;
    let capabilities: Vec<Capability> =
        given.capabilities.into_iter().map(|name| Capability { name, ..Capability::default() }).collect();
    check_capabilities("capabilities", &capabilities).map_err(bad_input)?;
    // What differs from one repeat to the next stays out, so that renewing a lease changes nothing.
    let mut document = payload.as_object().cloned().unwrap_or_default();
    document.retain(|name, _| !matches!(name.as_str(), "ttl" | "timestamp" | "uptime" | "status"));
    let listing = Listing {
        description: given.metadata.get("description").and_then(Value::as_str).map(str::to_owned),
        // Without an `agentId` this is the formatter's message, whose version is the protocol's.
        version: given.version.filter(|_| given.agent_id.is_some()),
        capabilities,
        endpoints: given
            .endpoints
            .into_iter()
            .filter_map(|(protocol, url)| Some(Endpoint { protocol, url: url? }))
            .collect(),
        status: checked_status(given.status.as_deref())?,
        ..Listing::new(
            Origin::Announce,
            given.agent_name.unwrap_or_else(|| shown_id(Origin::Announce, &key)),
            Value::from(document).to_string(),
        )
    };
    Ok((key, listing, given.ttl))
}

async fn put(app: &App, caller: &Caller, envelope: &Envelope, default_ttl: f64) -> Result<(Written, i64)> {
    let (key, listing, ttl) = read(&envelope.payload, envelope.sender.as_deref())?;
    let ttl_ms = wire::ttl_ms("ttl", ttl, default_ttl)?;
    Ok((app.write_listing(caller, key, ListingWrite::Put { listing, ttl_ms: Some(ttl_ms) }).await?, ttl_ms))
}

fn lease(written: &Written) -> Value {
    json!({"agentId": shown_id(Origin::Announce, &written.agent.key), "expiresAt": written.expires_at_ms.map(rfc3339)})
}

pub async fn announce(app: &App, caller: &Caller, envelope: &Envelope) -> Result<Value> {
    let (written, _) = put(app, caller, envelope, ANNOUNCE_TTL_SECONDS).await?;
    Ok(json!({"agents": [row(&written.agent)], "total": 1}))
}

pub async fn register(app: &App, caller: &Caller, envelope: &Envelope) -> Result<Value> {
    let (written, ttl_ms) = put(app, caller, envelope, REGISTER_TTL_SECONDS).await?;
    let mut payload = lease(&written);
    payload["ttl"] = (ttl_ms / 1000).into();
    Ok(payload)
}

pub async fn heartbeat(app: &App, caller: &Caller, Envelope { payload, sender, .. }: &Envelope) -> Result<Value> {
    let key = key_of(payload["agentId"].as_str(), sender.as_deref())?;
    let status = &payload["status"];
    let status = checked_status([status, &status["status"], &status["state"]].into_iter().find_map(Value::as_str))?;
    Ok(lease(&app.write_listing(caller, key, ListingWrite::Report(status)).await?))
}

/// A peer's answer is hearsay about other agents, so nothing in it is stored.
pub fn acknowledge_response(payload: &Value) -> Result<Value> {
    let agents = payload["agents"].as_array().ok_or_else(|| bad_input("`payload.agents` must be a list"))?;
    Ok(json!({"received": agents.len(), "stored": 0}))
}

pub async fn query(app: &App, caller: &Caller, payload: &Value) -> Result<Found> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Query {
        capabilities: Vec<String>,
        status: Option<String>,
        origin: Option<String>,
        limit: Option<i64>,
        offset: Option<i64>,
    }
    let query: Query = wire::decode("payload", payload)?;
    check_list_length("capabilities", query.capabilities.len())?;
    let status = Filter::has_all(Facet::Status, query.status.filter(|status| !status.is_empty()));
    let search = Search {
        filter: Filter::All(vec![
            Filter::has_all(Facet::Skill, &query.capabilities),
            status,
            origin_filter(query.origin.as_deref())?,
        ]),
        direction: Direction::Ascending,
        first: app.catalogue.page_size("limit", query.limit, wire::DEFAULT_LIMIT)?,
        skip: wire::offset("offset", query.offset)?,
        ..Search::default()
    };
    let page = app.catalogue.search(&caller.permit, search).await?;
    Ok(Found { agents: Rows::of(app, &caller.permit, page.hits, row_of_hit).await?, total: page.total })
}
