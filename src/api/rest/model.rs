//! The REST registry's wire types, and their translation to and from the catalogue.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use url::Url;
use utoipa::{IntoParams, ToSchema};

use crate::agent::{
    self, Agent, Documents, Facet, Filter, Listing, Matcher, Origin, TrustLevel, VersionRange, parse_version,
};
use crate::api::ids::{origin_filter, shown_id};
use crate::api::rows::{Rows, render};
use crate::catalogue::error::{Result, bad_input};
use crate::catalogue::{Hit, RowFormat};
use crate::document::check_capabilities;
use crate::platform::clock::rfc3339;
use crate::text::printable::excerpt;

const CAPABILITY_TYPES: [&str; 3] = ["tool", "skill", "model"];
pub const HEALTH_NAMES: [&str; 4] = ["online", "offline", "degraded", "unknown"];

/// Go clients write null for what is unset.
fn or_empty<'de, D: serde::Deserializer<'de>>(source: D) -> Result<String, D::Error> {
    match Value::deserialize(source)? {
        Value::Null => Ok(String::new()),
        Value::String(text) => Ok(text),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err(serde::de::Error::custom("expected a string")),
    }
}

fn null_as_empty<'de, D: serde::Deserializer<'de>>(source: D) -> Result<Vec<String>, D::Error> {
    Option::deserialize(source).map(Option::unwrap_or_default)
}

pub fn one_of(field: &str, value: &str, allowed: &[&str]) -> Result<()> {
    let message = || format!("`{field}` must be one of {}; got `{}`", allowed.join(", "), excerpt(value));
    if allowed.contains(&value) { Ok(()) } else { Err(bad_input(message())) }
}

/// Something that an agent can do.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Capability {
    /// `tool`, `skill` or `model`.
    #[serde(rename = "type")]
    kind: String,
    name: String,
    #[serde(default, deserialize_with = "or_empty")]
    version: String,
    #[serde(default, deserialize_with = "or_empty")]
    description: String,
    /// The permissions that it needs; may be empty.
    #[serde(deserialize_with = "null_as_empty")]
    permissions: Vec<String>,
}

/// How to reach an agent. Give `host` or `url`.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Endpoint {
    /// `http` or `websocket`.
    #[serde(rename = "type")]
    kind: String,
    #[serde(default, deserialize_with = "or_empty")]
    host: String,
    #[serde(default, deserialize_with = "or_empty")]
    port: String,
    #[serde(default, deserialize_with = "or_empty")]
    path: String,
    /// Built from the other fields when absent.
    #[serde(default, deserialize_with = "or_empty")]
    url: String,
}

impl Endpoint {
    fn complete(&mut self) -> Result<()> {
        one_of("endpoint.type", &self.kind, &["http", "websocket"])?;
        if !self.port.is_empty() && !self.port.parse::<u16>().is_ok_and(|port| port > 0) {
            return Err(bad_input(format!("`endpoint.port` must be from 1 to 65535; got `{}`", excerpt(&self.port))));
        }
        if self.url.is_empty() {
            let host = url::Host::parse(&self.host).or_else(|_| url::Host::parse(&format!("[{}]", self.host)));
            let host = host.map_err(|_| {
                bad_input(format!("`endpoint.host` must be a host name or address; got `{}`", excerpt(&self.host)))
            })?;
            let scheme = if self.kind == "http" { "http" } else { "ws" };
            let secure = if self.port == "443" { "s" } else { "" };
            let port = if self.port.is_empty() { String::new() } else { format!(":{}", self.port) };
            let slash = if self.path.is_empty() || self.path.starts_with('/') { "" } else { "/" };
            self.url = format!("{scheme}{secure}://{host}{port}{slash}{}", self.path);
        }
        let is_usable = Url::parse(&self.url).is_ok_and(|url| matches!(url.scheme(), "http" | "https" | "ws" | "wss"));
        if is_usable { Ok(()) } else { Err(bad_input("`endpoint.url` must be an http, https, ws or wss URL")) }
    }

    fn of(agent: &Agent) -> Self {
        let declared = agent.a2a_endpoint.iter().chain(agent.claims.endpoints.iter().map(|endpoint| &endpoint.url));
        let mut usable = declared.filter_map(|text| Some((text, Url::parse(text).ok().filter(Url::has_host)?)));
        let Some((text, url)) = usable.next() else { return Self::default() };
        Self {
            kind: if url.scheme().starts_with("ws") { "websocket" } else { "http" }.to_owned(),
            host: url.host_str().unwrap_or_default().to_owned(),
            port: url.port().map(|port| port.to_string()).unwrap_or_default(),
            path: url.path().to_owned(),
            url: text.clone(),
        }
    }
}

/// An agent to register.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Registration {
    pub id: String,
    name: String,
    #[serde(default)]
    description: String,
    #[serde(default)]
    version: String,
    capabilities: Vec<Capability>,
    endpoint: Endpoint,
    /// `untrusted` (the default), `sandboxed` or `trusted`. Nothing verifies it.
    #[serde(default)]
    trust_level: String,
}

impl Registration {
    pub fn into_listing(mut self) -> Result<Listing> {
        let filled = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        if self.id.trim().is_empty() || matches!(self.id.as_str(), "discover" | "." | "..") {
            return Err(bad_input("`id` must not be empty, `discover`, `.` or `..`"));
        }
        let name = filled(&self.name).ok_or_else(|| bad_input("`name` must not be empty"))?;
        if !self.trust_level.is_empty() {
            one_of("trust_level", &self.trust_level, &TrustLevel::ALL.map(TrustLevel::name))?;
        }
        self.endpoint.complete()?;
        let mut capabilities = Vec::new();
        for (index, given) in self.capabilities.iter().enumerate() {
            one_of(&format!("capabilities[{index}].type"), &given.kind, &CAPABILITY_TYPES)?;
            let kind = Some(given.kind.clone());
            let version = filled(&given.version);
            let description = filled(&given.description);
            capabilities.push(agent::Capability {
                name: given.name.clone(),
                kind,
                version,
                description,
                rate: None,
                currency: None,
            });
        }
        check_capabilities("capabilities", &capabilities).map_err(bad_input)?;
        Ok(Listing {
            description: filled(&self.description),
            version: filled(&self.version),
            capabilities,
            endpoints: vec![agent::Endpoint { protocol: self.endpoint.kind.clone(), url: self.endpoint.url.clone() }],
            trust_level: TrustLevel::ALL
                .into_iter()
                .find(|level| level.name() == self.trust_level)
                .or(Some(TrustLevel::Untrusted)),
            ..Listing::new(Origin::Rest, name, serde_json::json!(self).to_string())
        })
    }
}

/// An agent from any source.
#[derive(Serialize, ToSchema)]
#[schema(as = Agent)]
pub struct RestAgent {
    /// The plain id for this registry's own agents, and `CHAIN:AGENTID` for all others.
    pub id: String,
    pub name: String,
    description: String,
    pub version: String,
    capabilities: Vec<Capability>,
    pub endpoint: Endpoint,
    trust_level: &'static str,
    /// `online`, `offline`, `degraded` or `unknown`.
    health: &'static str,
    /// RFC 3339.
    registered_at: String,
    /// RFC 3339; `registered_at` until the agent is heard from.
    last_seen: String,
    /// The same as `endpoint.url`.
    url: String,
    /// The same as `endpoint.type`.
    protocol: String,
    /// How the agent entered the catalogue.
    origin: &'static str,
}

impl RestAgent {
    /// `documents` is needed only for this registry's own agents.
    pub fn new(agent: &Agent, documents: Option<&Documents>, last_seen_ms: Option<i64>) -> Self {
        let own =
            documents.filter(|_| agent.origin == Origin::Rest).and_then(|documents| documents.registration.as_deref());
        let (capabilities, endpoint) = match own.and_then(|text| serde_json::from_str::<Registration>(text).ok()) {
            Some(own) => (own.capabilities, own.endpoint),
            None => (agent.claims.skills.iter().map(as_capability).collect(), Endpoint::of(agent)),
        };
        let registered_at_ms = agent::Number::RegisteredAtMs.of(agent).unwrap_or_default();
        Self {
            id: shown_id(Origin::Rest, &agent.key),
            name: agent.claims.name.clone().unwrap_or_default(),
            description: agent.claims.description.clone().unwrap_or_default(),
            version: agent.claims.version.clone().unwrap_or_default(),
            capabilities,
            trust_level: agent.trust_level().unwrap_or(TrustLevel::Untrusted).name(),
            health: agent.health.name(),
            registered_at: rfc3339(registered_at_ms),
            last_seen: rfc3339(last_seen_ms.unwrap_or(registered_at_ms)),
            url: endpoint.url.clone(),
            protocol: endpoint.kind.clone(),
            origin: agent.origin.name(),
            endpoint,
        }
    }
}

fn as_capability(skill: &agent::Skill) -> Capability {
    let description = skill.description.clone().unwrap_or_default();
    Capability {
        kind: "skill".to_owned(),
        name: skill.id.clone(),
        version: String::new(),
        description,
        permissions: Vec::new(),
    }
}

pub struct SeenHit {
    pub hit: Hit,
    pub last_seen_ms: Option<i64>,
}

impl SeenHit {
    pub fn present(&self) -> Result<RestAgent> {
        let agent = self.hit.agent()?;
        let documents = (agent.origin == Origin::Rest).then(|| self.hit.documents()).transpose()?;
        Ok(RestAgent::new(&agent, documents.as_ref(), self.last_seen_ms))
    }

    pub fn row(&self) -> Result<Arc<RawValue>> {
        self.hit.rendered(RowFormat { name: "rest", variant: self.last_seen_ms }, || render(self.present()?))
    }
}

/// One page of agents, ordered by id.
#[derive(Serialize, ToSchema)]
pub struct AgentPage {
    #[schema(value_type = Vec<RestAgent>)]
    pub agents: Rows,
    /// Matches before paging.
    pub total: u64,
}

/// A new health status.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct HealthUpdate {
    /// `online`, `offline`, `degraded` or `unknown`.
    pub status: String,
}

/// All filters given must hold. An empty one is unset.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Criteria {
    /// `tool`, `skill` or `model`. The skills of other sources count as `skill`.
    capability_type: Option<String>,
    /// A whole capability name or skill id, ignoring case.
    capability_name: Option<String>,
    /// `untrusted`, `sandboxed` or `trusted`. The agents of other sources count as `untrusted`.
    trust_level: Option<String>,
    /// The lowest agent version, in semver order.
    min_version: Option<String>,
    /// The highest agent version, in semver order.
    max_version: Option<String>,
    /// Only agents that came this way, such as `rest` or `chain`.
    origin: Option<String>,
    /// The page size; 1,000 by default.
    pub limit: Option<i64>,
    /// Matches to pass over.
    pub offset: Option<i64>,
}

impl Criteria {
    pub fn filter(&self) -> Result<Filter> {
        let mut filters = vec![origin_filter(self.origin.as_deref())?];
        if let Some(kind) = &self.capability_type {
            one_of("capability_type", kind, &CAPABILITY_TYPES)?;
            filters.push(Filter::has(Facet::CapabilityKind, kind));
        }
        filters.extend(self.capability_name.iter().map(|name| Filter::has(Facet::Skill, name)));
        if let Some(level) = &self.trust_level {
            let [untrusted, others @ ..] = TrustLevel::ALL.map(TrustLevel::name);
            one_of("trust_level", level, &TrustLevel::ALL.map(TrustLevel::name))?;
            filters.push(if level == untrusted {
                Filter::has_any(Facet::TrustLevel, others).negated()
            } else {
                Filter::has(Facet::TrustLevel, level)
            });
        }
        let bound = |field: &str, text: &Option<String>| {
            let parse = |text: &String| {
                parse_version(text)
                    .ok_or_else(|| bad_input(format!("`{field}` must be a semantic version; got `{}`", excerpt(text))))
            };
            text.as_ref().map(parse).transpose()
        };
        let min = bound("min_version", &self.min_version)?;
        let max = bound("max_version", &self.max_version)?;
        if min.is_some() || max.is_some() {
            filters.push(Filter::Has(Facet::Version, Matcher::VersionIn(VersionRange::Between(min, max))));
        }
        Ok(Filter::All(filters))
    }
}
