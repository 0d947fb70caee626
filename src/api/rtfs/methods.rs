//! The four RTFS methods.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{CallError, INVALID_CARD, card};
use crate::agent::{Direction, Endpoint, Facet, Filter, Matcher, Number, Origin, Search, TextField, VersionRange};
use crate::api::access::Caller;
use crate::api::ids::{key_shown_as, origin_filter, own_key};
use crate::api::rows::{Rows, render};
use crate::api::{App, wire};
use crate::catalogue::ListingWrite;
use crate::catalogue::check_list_length;
use crate::catalogue::error::{Result, bad_input};
use crate::catalogue::{Hit, RowFormat};
use crate::document::read_rtfs_card;
use crate::platform::clock::rfc3339;

const DEFAULT_TTL_SECONDS: f64 = 3600.0;

pub async fn register(app: &App, caller: &Caller, params: &Value) -> Result<Value, CallError> {
    #[derive(Deserialize)]
    struct Params {
        agent_card: Value,
        endpoint_url: Option<String>,
        ttl_seconds: Option<f64>,
    }
    let Params { agent_card, endpoint_url, ttl_seconds } = wire::decode("params", params)?;
    let (id, mut listing) = read_rtfs_card(&agent_card).map_err(|reason| CallError::new(INVALID_CARD, reason))?;
    let key =
        own_key(Origin::Rtfs, "agent_card.agent_id", &id).map_err(|cause| CallError { code: INVALID_CARD, cause })?;
    if let Some(url) =
        endpoint_url.filter(|url| !url.is_empty() && listing.endpoints.iter().all(|known| known.url != *url))
    {
        let scheme = url::Url::parse(&url).map_err(|_| bad_input("`endpoint_url` must be a URL"))?.scheme().to_owned();
        listing.endpoints.insert(
            0,
            Endpoint { protocol: if scheme.starts_with("ws") { "websocket" } else { "http" }.to_owned(), url },
        );
    }
    let ttl_ms = Some(wire::ttl_ms("ttl_seconds", ttl_seconds, DEFAULT_TTL_SECONDS)?);
    let written = app.write_listing(caller, key, ListingWrite::Put { listing, ttl_ms }).await?;
    Ok(json!({"status": "registered", "agent_id": id, "expires_at": written.expires_at_ms.map(rfc3339)}))
}

pub async fn unregister(app: &App, caller: &Caller, params: &Value) -> Result<Value> {
    #[derive(Deserialize)]
    struct Params {
        agent_id: String,
    }
    let Params { agent_id } = wire::decode("params", params)?;
    app.write_listing(caller, own_key(Origin::Rtfs, "agent_id", &agent_id)?, ListingWrite::Remove).await?;
    Ok(json!({"status": "unregistered", "agent_id": agent_id}))
}

pub async fn health(app: &App) -> Result<Value> {
    Ok(json!({"status": "healthy", "agent_count": app.catalogue.snapshot().await?.agent_count()}))
}

/// Both dialects' parameters.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Query {
    capabilities: Vec<String>,
    capability_id: Option<String>,
    agent_id: Option<String>,
    tags: Vec<String>,
    discovery_tags: Vec<String>,
    version_range: Option<String>,
    version_constraint: Option<String>,
    max_results: Option<i64>,
    limit: Option<i64>,
    offset: Option<i64>,
    origin: Option<String>,
    /// The specification nests the next three in here; the client writes them beside the others.
    discovery_query: Option<Box<Query>>,
    text_search: Option<String>,
    name_contains: Option<String>,
    min_capabilities: Option<i64>,
}

impl Query {
    fn filter(&self) -> Result<Filter> {
        check_list_length("capabilities", self.capabilities.len())?;
        check_list_length("tags", self.tags.len() + self.discovery_tags.len())?;
        let capabilities: Vec<&String> = self.capabilities.iter().chain(&self.capability_id).collect();
        let mut filters = vec![origin_filter(self.origin.as_deref())?, Filter::has_all(Facet::Skill, &capabilities)];
        filters.push(Filter::has_all(Facet::Tag, self.tags.iter().chain(&self.discovery_tags)));
        filters.extend(
            self.agent_id
                .iter()
                .map(|id| key_shown_as(Origin::Rtfs, id).map_or(Filter::Any(Vec::new()), |key| Filter::key(&key))),
        );
        for (field, range) in [("version_range", &self.version_range), ("version_constraint", &self.version_constraint)]
        {
            if let Some(range) = range.as_deref().filter(|range| !range.trim().is_empty()) {
                let range = VersionRange::parse(range)
                    .map_err(|error| bad_input(format!("`{field}` is not a semver range: {error}")))?;
                filters.push(version_filter(&capabilities, &range));
            }
        }
        let in_text = |text: &String| {
            Filter::Any(
                [TextField::Name, TextField::Description].map(|field| Filter::contains_nocase(field, text)).into(),
            )
        };
        filters.extend(self.text_search.iter().map(in_text));
        filters.extend(self.name_contains.iter().map(|text| Filter::contains_nocase(TextField::Name, text)));
        filters.extend(self.min_capabilities.map(|count| Filter::at_least(Number::SkillCount, count)));
        filters.extend(self.discovery_query.as_deref().map(Self::filter).transpose()?);
        Ok(Filter::All(filters))
    }
}

/// The range applies to each named capability's version, or else to the agent's.
fn version_filter(capabilities: &[&String], range: &VersionRange) -> Filter {
    let of_agent = Filter::Has(Facet::Version, Matcher::VersionIn(range.clone()));
    if capabilities.is_empty() {
        return of_agent;
    }
    let at_version = |name: &&String| {
        Filter::Has(
            Facet::VersionedSkill,
            Matcher::KeyAtVersion(Facet::VersionedSkill.key(name).into_owned(), range.clone()),
        )
    };
    let has_unversioned_skills = Filter::has_any(Facet::Origin, [Origin::Chain.name(), Origin::Import.name()]);
    Filter::Any(vec![
        Filter::All(capabilities.iter().map(at_version).collect()),
        Filter::All(vec![has_unversioned_skills, of_agent]),
    ])
}

#[derive(Serialize)]
pub struct Discovered {
    agents: Rows,
    total_count: u64,
    total: u64,
}

fn card_row(hit: &Hit) -> Result<Arc<RawValue>> {
    hit.rendered(RowFormat { name: "rtfs", variant: None }, || render(card::present(hit, &*hit.agent()?)?))
}

pub async fn discover(app: &App, caller: &Caller, params: &Value) -> Result<Discovered> {
    let query: Query = wire::decode("params", params)?;
    let limit_name = if query.max_results.is_some() { "max_results" } else { "limit" };
    let search = Search {
        filter: query.filter()?,
        direction: Direction::Ascending,
        first: app.catalogue.page_size(limit_name, query.max_results.or(query.limit), wire::DEFAULT_LIMIT)?,
        skip: wire::offset("offset", query.offset)?,
        ..Search::default()
    };
    let page = app.catalogue.search(&caller.permit, search).await?;
    Ok(Discovered {
        agents: Rows::of(app, &caller.permit, page.hits, card_row).await?,
        total_count: page.total,
        total: page.total,
    })
}
