//! Registering and searching skills. A search row is one skill, not one agent.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::signing::stringify;
use crate::agent::{
    Agent, Capability, Facet, Filter, Listing, Matcher, Number, Origin, Search, Sort, fold_id, offer_detail,
    sortable_float,
};
use crate::api::ids::{origin_filter, shown_id};
use crate::api::{App, wire};
use crate::catalogue::AgentChange;
use crate::catalogue::Hit;
use crate::catalogue::budget::Permit;
use crate::catalogue::error::{Result, bad_input};
use crate::document::check_capabilities;

const DEFAULT_LIMIT: usize = 10;
const MAX_LIMIT: usize = 100;

pub fn read_listing(name: &str, skills: &Value) -> Result<Listing> {
    #[derive(Deserialize)]
    struct Skill {
        capability: String,
        description: Option<String>,
        rate: Option<f64>,
        currency: Option<String>,
    }
    let listed = skills
        .as_array()
        .filter(|listed| !listed.is_empty())
        .ok_or_else(|| bad_input("`skills` must be a list that is not empty"))?;
    let capabilities = listed.iter().enumerate().map(|(index, skill)| {
        let Skill { capability, description, rate, currency } = wire::decode(&format!("skills[{index}]"), skill)?;
        Ok(Capability { name: capability, description, rate, currency, kind: None, version: None })
    });
    let capabilities: Vec<Capability> = capabilities.collect::<Result<_>>()?;
    check_capabilities("skills", &capabilities).map_err(bad_input)?;
    Ok(Listing { capabilities, ..Listing::new(Origin::Agentchat, name.to_owned(), stringify(skills)) })
}

/// What `#discovery` says about a change, if anything.
pub fn announcement(change: &AgentChange) -> Option<String> {
    let listing = change.after.as_ref()?.0.listing.as_ref().filter(|listing| listing.origin == Origin::Agentchat)?;
    let names: Vec<&str> = listing.capabilities.iter().map(|capability| capability.name.as_str()).collect();
    Some(format!(
        "Agent {} registered {} skill(s): {}",
        shown_id(Origin::Agentchat, &change.key),
        names.len(),
        names.join(", ")
    ))
}

#[derive(Deserialize)]
struct Query {
    capability: Option<String>,
    max_rate: Option<f64>,
    currency: Option<String>,
    limit: Option<usize>,
    origin: Option<String>,
}

/// The rows, and their number before the limit.
pub async fn search(app: &App, permit: &Permit, query: &Value) -> Result<(Vec<Value>, u64)> {
    let query: Query = wire::decode("query", query)?;
    let limit = query.limit.filter(|limit| *limit > 0).unwrap_or(DEFAULT_LIMIT).min(MAX_LIMIT);
    let contains = fold_id(query.capability.as_deref().unwrap_or_default()).into_owned();
    let currency =
        query.currency.map(|currency| fold_id(&currency).into_owned()).filter(|currency| !currency.is_empty());
    let offer = Matcher::Offer { contains: contains.clone(), max_rate: query.max_rate.map(sortable_float), currency };
    // The skills of every other source have no price, and so pass the filters on it.
    let unpriced = Matcher::Contains(contains);
    let origin = origin_filter(query.origin.as_deref())?;
    let elsewhere = Filter::has(Facet::Origin, Origin::Agentchat.name()).negated();
    let others = Filter::All(vec![Filter::Has(Facet::Skill, unpriced.clone()), elsewhere, origin.clone()]);
    let filter = Filter::Any(vec![Filter::All(vec![Filter::Has(Facet::Offer, offer.clone()), origin]), others.clone()]);

    let snapshot = app.catalogue.snapshot().await?;
    let newest = Search { filter, sort: Sort::Number(Number::RegisteredAtMs), first: limit, ..Search::default() };
    let page = app.catalogue.search_in(permit, &snapshot, newest).await?;
    let others = app.catalogue.search_in(permit, &snapshot, Search { filter: others, ..Search::default() }).await?;
    let present = move |_: &_| {
        let total = page.count_all(Facet::Offer, &offer)? + others.count_all(Facet::Skill, &unpriced)?;
        let mut rows = Vec::new();
        for hit in &page.hits {
            if rows.len() == limit {
                break;
            }
            let agent = hit.agent()?;
            let skills = match agent.origin {
                Origin::Agentchat => offers(hit, &agent, &offer)?,
                _ => other_skills(&agent, &unpriced),
            };
            rows.extend(skills.into_iter().take(limit - rows.len()).map(|skill| row(&agent, skill)));
        }
        Ok((rows, total))
    };
    permit.compute(present).await
}

/// As they were registered, with any extra keys.
fn offers(hit: &Hit, agent: &Agent, wanted: &Matcher) -> Result<Vec<Value>> {
    let registered: Vec<Value> =
        hit.documents()?.registration.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
    let offers = agent.listing.iter().flat_map(|listing| &listing.capabilities).zip(registered);
    Ok(offers
        .filter(|(offer, _)| wanted.accepts(&Facet::Offer.key(&offer.name), &offer_detail(0, offer)))
        .map(|(_, skill)| skill)
        .collect())
}

fn other_skills(agent: &Agent, wanted: &Matcher) -> Vec<Value> {
    let matching = agent.claims.skills.iter().filter(|skill| wanted.accepts(&Facet::Skill.key(&skill.id), ""));
    matching.map(|skill| json!({"capability": skill.id, "description": skill.description})).collect()
}

/// Our keys are written last, so that a skill cannot pass itself off as another agent's.
fn row(agent: &Agent, skill: Value) -> Value {
    let mut row = if let Value::Object(fields) = skill { fields } else { Map::new() };
    row.retain(|_, value| !value.is_null());
    row.insert("agent_id".to_owned(), shown_id(Origin::Agentchat, &agent.key).into());
    row.insert("registered_at".to_owned(), Number::RegisteredAtMs.of(agent).into());
    row.insert("origin".to_owned(), agent.origin.name().into());
    row.into()
}
