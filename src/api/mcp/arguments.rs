//! What the MCP tools take. The comments become the descriptions in their schemas.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::agent::{Ages, Facet, Filter, Flag, Health};
use crate::catalogue::check_list_length;
use crate::catalogue::error::{Result, bad_input};
use crate::text::printable::excerpt;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchAgents {
    /// What is needed, in plain words or as a sentence.
    pub text: Option<String>,
    /// Whole skill ids, as `list_skills` gives them. An agent needs at least one; an empty list is no filter.
    pub skills: Option<Vec<String>>,
    /// Only this chain; 0 for off-chain agents.
    chain_id: Option<i64>,
    /// True for only the agents that have an address which a caller could reach.
    callable: Option<bool>,
    /// True for only the agents that have a package to install.
    installable: Option<bool>,
    /// Only agents that offer this protocol: `a2a` or `mcp`.
    protocol: Option<String>,
    /// Only agents in this state: `online`, `degraded`, `offline` or `unknown`.
    health: Option<String>,
    /// Only agents whose health has been the same for this many days.
    same_health_days: Option<u32>,
    /// Only agents whose owner, addresses and skills have been the same for this many days.
    unchanged_days: Option<u32>,
    /// Only agents that were first seen within this many days.
    new_within_days: Option<u32>,
    /// Gives one agent for each group of copies; true by default.
    pub collapse_copies: Option<bool>,
    /// Gives one agent for each publisher; false by default.
    pub collapse_hosts: Option<bool>,
    /// The page size; 10 by default.
    pub limit: Option<i64>,
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
}

impl SearchAgents {
    pub fn filter(&self, now: i64) -> Result<Filter> {
        let skills = self.skills.as_deref().unwrap_or_default();
        check_list_length("skills", skills.len())?;
        let conditions = [
            (!skills.is_empty()).then(|| Filter::has_any(Facet::Skill, skills)),
            self.chain_id.map(Filter::chain),
            self.callable.map(|wanted| Filter::flag(Flag::Callable, wanted)),
            self.installable.map(|wanted| Filter::flag(Flag::Installable, wanted)),
            self.protocol.as_deref().map(protocol_filter).transpose()?,
            self.health.as_deref().map(health_filter).transpose()?,
        ];
        let Self { same_health_days, unchanged_days, new_within_days, .. } = *self;
        let ages = Ages { same_health_days, unchanged_days, new_within_days };
        Ok(Filter::All(conditions.into_iter().flatten().chain(ages.filters(now)).collect()))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchSkills {
    /// What is to be done, in plain words or as a sentence.
    pub text: String,
    /// True for only the skills of agents that have an address which a caller could reach.
    callable: Option<bool>,
    /// True for only the skills of agents that have a package to install.
    installable: Option<bool>,
    /// Only the skills of agents that offer this protocol: `a2a` or `mcp`.
    protocol: Option<String>,
    /// Only the skills of agents in this state: `online`, `degraded`, `offline` or `unknown`.
    health: Option<String>,
    /// Only agents whose health has been the same for this many days.
    same_health_days: Option<u32>,
    /// Only agents whose owner, addresses and skills have been the same for this many days.
    unchanged_days: Option<u32>,
    /// Only agents that were first seen within this many days.
    new_within_days: Option<u32>,
    /// Takes skills from one agent of each group of copies; true by default.
    pub collapse_copies: Option<bool>,
    /// The page size; 3 by default.
    pub limit: Option<i64>,
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
}

impl SearchSkills {
    pub fn filter(&self, now: i64) -> Result<Filter> {
        let Self { callable, installable, same_health_days, unchanged_days, new_within_days, .. } = *self;
        SearchAgents {
            callable,
            installable,
            same_health_days,
            unchanged_days,
            new_within_days,
            protocol: self.protocol.clone(),
            health: self.health.clone(),
            ..SearchAgents::default()
        }
        .filter(now)
    }
}

fn protocol_filter(name: &str) -> Result<Filter> {
    match name.to_ascii_lowercase().as_str() {
        "a2a" => Ok(Filter::flag(Flag::HasA2aEndpoint, true)),
        "mcp" => Ok(Filter::flag(Flag::Mcp, true)),
        _ => Err(bad_input(format!("`protocol` must be a2a or mcp; got `{}`", excerpt(name)))),
    }
}

fn health_filter(name: &str) -> Result<Filter> {
    let unknown =
        || bad_input(format!("`health` must be online, degraded, offline or unknown; got `{}`", excerpt(name)));
    Ok(Filter::has(Facet::Health, Health::named(name).ok_or_else(unknown)?.name()))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetAgent {
    /// `CHAIN:AGENTID`, as `search_agents` gives it.
    pub id: String,
    /// The most skills to return; 10 by default.
    pub limit: Option<i64>,
    /// The `next_cursor` of the answer before, for further skills.
    pub cursor: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListSkills {
    /// Only skills at or below this path.
    pub under: Option<String>,
    /// The most skills to return; 50 by default.
    pub limit: Option<i64>,
}
