//! Intents: names for a skill, a list of skills or a whole `where`.

use std::collections::BTreeMap;

use anyhow::{anyhow, ensure};
use serde_json::{Value, json};

use super::Engine;
use super::where_input::read_conditions;
use crate::agent::{Facet, Filter};
use crate::catalogue::check_weight;
use crate::text::printable::excerpt;

/// Intent types and their skills below `governance_and_trust/`.
const BUILT_IN: [(&str, &str); 13] = [
    ("governance.membership.add", "membership/add_member"),
    ("governance.membership.remove", "membership/remove_member"),
    ("governance.membership.verify", "membership/verify_membership"),
    ("governance.alliance.join", "alliance/join_alliance"),
    ("governance.alliance.leave", "alliance/leave_alliance"),
    ("governance.alliance.verify", "alliance/verify_alliance_membership"),
    ("governance.delegation.add", "delegation/add_delegation"),
    ("governance.delegation.revoke", "delegation/revoke_delegation"),
    ("governance.delegation.verify", "delegation/verify_delegation"),
    ("trust.name_validation", "trust/trust_validate_name"),
    ("trust.account_validation", "trust/trust_validate_account"),
    ("trust.app_validation", "trust/trust_validate_app"),
    ("trust.feedback", "trust/trust_feedback_authorization"),
];

pub struct Intent {
    pub filter: Filter,
    /// Set if it names just one skill. `semanticAgentSearch` looks for that among A2A skills.
    pub skill: Option<String>,
}

#[derive(Default)]
pub struct Intents(pub BTreeMap<String, Intent>);

impl Intents {
    /// The built-in ones, and on top of them those of the settings.
    pub fn new(defined: &BTreeMap<String, Value>, engine: &Engine) -> anyhow::Result<Self> {
        let built_in = BUILT_IN.map(|(name, skill)| (name.to_owned(), json!(format!("governance_and_trust/{skill}"))));
        let mut intents = Self::default();
        for (name, definition) in built_in.into_iter().chain(defined.clone()) {
            let intent = Intent::read(definition, engine)
                .map_err(|error| anyhow!("the intent `{}`: {error}", excerpt(&name)))?;
            intents.0.insert(name, intent);
        }
        Ok(intents)
    }
}

impl Intent {
    fn read(definition: Value, engine: &Engine) -> anyhow::Result<Self> {
        let is_blank = |id: &Value| id.as_str().is_some_and(|id| id.trim().is_empty());
        let conditions = match definition {
            Value::String(skill) if !skill.trim().is_empty() => {
                return Ok(Self { filter: Filter::has(Facet::Skill, &skill), skill: Some(skill) });
            }
            Value::Array(skills) if !skills.is_empty() && !skills.iter().any(is_blank) => json!({"skills_in": skills}),
            Value::Object(conditions) if !conditions.is_empty() => conditions.into(),
            _ => return Err(anyhow!("expected a skill id, a list of them, or a table of conditions")),
        };
        Ok(Self { filter: read_where(conditions, None, engine)?, skill: None })
    }
}

/// A `where` from the settings.
pub fn read_where(conditions: Value, intents: Option<&Intents>, engine: &Engine) -> anyhow::Result<Filter> {
    ensure!(conditions.as_object().is_some_and(|conditions| !conditions.is_empty()), "expected a table of conditions");
    let conditions = async_graphql::Value::from_json(conditions)?;
    let filter = read_conditions(&conditions, intents)?;
    check_weight(filter.weight())?;
    ensure!(
        engine.fits(&conditions, "AgentWhereInput"),
        "a value is not one that its condition takes; see `AgentWhereInput` in the schema"
    );
    Ok(filter)
}
