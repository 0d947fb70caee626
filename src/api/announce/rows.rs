//! Writes any agents as the announce protocol's rows.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use crate::agent::{Agent, Endpoint, Origin};
use crate::api::catalogue::shown_id;

#[derive(Serialize)]
pub struct Found {
    #[serde(serialize_with = "write_agents")]
    pub agents: Vec<Arc<Agent>>,
    pub total: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    agent_id: String,
    agent_name: &'a str,
    version: &'a str,
    capabilities: Vec<&'a String>,
    status: &'a str,
    endpoints: BTreeMap<&'a str, &'a String>,
    origin: Origin,
}

fn write_agents<S: Serializer>(agents: &[Arc<Agent>], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(agents.iter().map(|agent| row(agent)))
}

fn row(agent: &Agent) -> Row<'_> {
    let is_own = agent.key.protocol() == Some(Origin::Announce);
    let mut endpoints = BTreeMap::new();
    for Endpoint { protocol, url } in &agent.endpoints {
        let by_scheme = ["http", "ws"].into_iter().find(|scheme| url.starts_with(scheme));
        if let Some(name) = if is_own { Some(protocol.as_str()) } else { by_scheme } {
            endpoints.entry(name).or_insert(url);
        }
    }
    Row {
        agent_id: shown_id(Origin::Announce, &agent.key),
        agent_name: agent.name.as_deref().unwrap_or_default(),
        version: agent.version.as_deref().unwrap_or_default(),
        capabilities: agent.skills.iter().map(|skill| &skill.id).collect(),
        status: agent.status(),
        endpoints,
        origin: agent.origin,
    }
}
