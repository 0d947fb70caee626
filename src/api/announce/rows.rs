//! Writes any agents as the announce protocol's rows.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use serde_json::value::RawValue;

use crate::agent::{Agent, Endpoint, Origin};
use crate::api::ids::shown_id;
use crate::api::rows::{Rows, render};
use crate::catalogue::error::Result;
use crate::catalogue::{Hit, RowFormat};

#[derive(Serialize)]
pub struct Found {
    pub agents: Rows,
    pub total: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row<'a> {
    agent_id: String,
    agent_name: &'a str,
    version: &'a str,
    capabilities: Vec<&'a String>,
    status: &'a str,
    endpoints: BTreeMap<&'a str, &'a String>,
    origin: Origin,
}

pub fn row_of_hit(hit: &Hit) -> Result<Arc<RawValue>> {
    hit.rendered(RowFormat { name: "announce", variant: None }, || render(row(&*hit.agent()?)))
}

pub fn row(agent: &Agent) -> Row<'_> {
    let is_own = agent.key.protocol() == Some(Origin::Announce);
    let mut endpoints = BTreeMap::new();
    for Endpoint { protocol, url } in &agent.claims.endpoints {
        let by_scheme = ["http", "ws"].into_iter().find(|scheme| url.starts_with(scheme));
        if let Some(name) = if is_own { Some(protocol.as_str()) } else { by_scheme } {
            endpoints.entry(name).or_insert(url);
        }
    }
    Row {
        agent_id: shown_id(Origin::Announce, &agent.key),
        agent_name: agent.claims.name.as_deref().unwrap_or_default(),
        version: agent.claims.version.as_deref().unwrap_or_default(),
        capabilities: agent.claims.skills.iter().map(|skill| &skill.id).collect(),
        status: agent.status(),
        endpoints,
        origin: agent.origin,
    }
}
