//! An agent as an ARD entry.

use serde_json::{Value, json};

use crate::agent::{Agent, Documents, Filter, Flag, ard_identifier};
use crate::document::{card_candidates, json, server_record, web_url};
use crate::platform::clock::rfc3339;

/// An agent of neither type has no entry.
#[derive(Clone, Copy, PartialEq)]
pub enum EntryType {
    A2a,
    Mcp,
}

impl EntryType {
    pub const ALL: [Self; 2] = [Self::A2a, Self::Mcp];

    pub fn name(self) -> &'static str {
        match self {
            Self::A2a => "application/a2a-agent-card+json",
            Self::Mcp => "application/mcp-server-card+json",
        }
    }

    pub fn is_named(self, name: &str) -> bool {
        name.eq_ignore_ascii_case(self.name())
            || (self == Self::Mcp && name.eq_ignore_ascii_case("application/mcp-server+json"))
    }

    fn flag(self) -> Flag {
        if self == Self::A2a { Flag::HasCard } else { Flag::McpServer }
    }

    pub fn filter(self) -> Filter {
        Filter::flag(self.flag(), true)
    }
}

/// An agent of both types takes the first of `types`.
pub fn entry(agent: &Agent, documents: &Documents, types: &[EntryType], domain: &str) -> Value {
    let claims = &agent.claims;
    let kind = types.iter().copied().find(|kind| kind.flag().is_set(agent)).unwrap_or(EntryType::A2a);
    let of_skills = claims.skills.iter().flat_map(|skill| &skill.examples);
    let queries: Vec<&String> = claims.example_requests.iter().chain(of_skills).take(5).collect();
    let mut tags: Vec<&String> = claims.tags.iter().chain(claims.skills.iter().flat_map(|skill| &skill.tags)).collect();
    tags.sort();
    tags.dedup();
    let mut entry = json!({
        "identifier": ard_identifier(&agent.key, domain),
        "displayName": claims.name.clone().unwrap_or_else(|| agent.key.to_string()),
        "type": kind.name(),
        "description": claims.description,
        "version": claims.version,
        "updatedAt": rfc3339(agent.updated_at.saturating_mul(1000)),
        "capabilities": claims.skills.iter().filter(|skill| !skill.repeats_id).map(|skill| &skill.id).collect::<Vec<_>>(),
        "tags": tags,
        "representativeQueries": (queries.len() >= 2).then_some(queries),
        "metadata": {"agentdexId": agent.key.to_string(), "health": agent.health.name()},
    });
    // The card itself spares the client a request, which may need a login that it does not have.
    let card = documents.cards.first().and_then(|card| json::parse_object(card).ok());
    match (kind, card) {
        (EntryType::Mcp, _) => entry["data"] = server_record(agent, documents),
        (EntryType::A2a, Some(card)) => entry["data"] = card.into(),
        (EntryType::A2a, None) => entry["url"] = card_url(agent).into(),
    }
    if let Value::Object(fields) = &mut entry {
        fields.retain(|_, value| !value.is_null());
    }
    entry
}

/// Where a card that has not been read is first sought.
fn card_url(agent: &Agent) -> String {
    let endpoint = agent.card.url.clone().unwrap_or_default();
    let first = web_url(&endpoint).ok().and_then(|url| card_candidates(&url).into_iter().next());
    first.map_or(endpoint, |candidate| candidate.url.into())
}
