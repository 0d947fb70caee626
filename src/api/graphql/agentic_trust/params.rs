//! The filters of `searchAgents` and `searchAgentsAdvanced`.

use serde_json::Value;

use crate::agent::{Account, Facet, Filter, Flag, Matcher, Number, TextField, fold};
use crate::api::graphql::where_input::read_conditions;
use crate::catalogue::error::{Result, bad_input};
use crate::document::json;

/// The keys of `params` that are a condition of `AgentWhereInput` under another name.
const RENAMED: [(&str, &str); 21] = [
    ("chains", "chainId_in"),
    ("agentName", "agentName_contains_nocase"),
    ("agentCategory", "agentCategory_contains_nocase"),
    ("description", "description_contains_nocase"),
    ("did", "did_contains_nocase"),
    ("agentId", "agentId"),
    ("agentAccount", "eoaAgentAccount"),
    ("accounts", "eoaAgentIdentityOwnerAccount_in"),
    ("operators", "operator_in"),
    ("supportedTrust", "supportedTrust_in"),
    ("a2aSkills", "a2aSkills_in"),
    ("mcpTools", "mcpTools_in"),
    ("mcpPrompts", "mcpPrompts_in"),
    ("mcpResources", "mcpResources_in"),
    ("mcp", "mcp"),
    ("active", "active"),
    ("x402support", "x402support"),
    ("minFeedbackCount", "feedbackCount_gte"),
    ("minValidationCompletedCount", "validationCompletedCount_gte"),
    ("minFeedbackAverageScore", "feedbackAverageScore_gte"),
    ("minAtiOverallScore", "atiOverallScore_gte"),
];

/// A substring of name, description, id, account or a skill id, ignoring case.
pub fn anywhere(query: &str) -> Filter {
    let query = query.trim();
    if query.is_empty() {
        return Filter::default();
    }
    let mut places: Vec<Filter> =
        [TextField::Name, TextField::Description].map(|field| Filter::contains_nocase(field, query)).into();
    let within = |facet, needle: &str| Filter::Has(facet, Matcher::Contains(fold(needle).into_owned()));
    places.extend([Facet::Id, Facet::Account, Facet::Skill].map(|facet| within(facet, query)));
    if let Account { chain_id: Some(chain_id), address } = Account::parse(query) {
        places.push(Filter::All(vec![Filter::chain(chain_id), within(Facet::Account, &address)]));
    }
    Filter::Any(places)
}

/// Keys that it does not know are ignored, since the client sends its whole state.
pub fn params_filter(params: Value, now: i64) -> Result<Filter> {
    let params = match params {
        Value::Null => return Ok(Filter::default()),
        Value::String(text) => json::parse(&text).unwrap_or_default(),
        other => other,
    };
    let Value::Object(params) = params else { return Err(bad_input("`params` must be a JSON object")) };
    let filters = params.into_iter().filter_map(|(key, value)| Some((tidy(&key, value)?, key))).map(|(value, key)| {
        param_filter(&key, value, now).map_err(|mut error| {
            error.message = format!("`params.{key}`: {}", error.message);
            error
        })
    });
    filters.collect::<Result<_>>().map(Filter::All)
}

/// `None` for a value that means no filter.
fn tidy(key: &str, value: Value) -> Option<Value> {
    let is_threshold = key.starts_with("min") || key.ends_with("WithinDays");
    match value {
        Value::Null => None,
        Value::String(text) if text.trim().is_empty() || (key == "chains" && text == "all") => None,
        Value::String(text) if is_threshold || key == "chains" => {
            tidy(key, text.trim().parse().map_or(Value::Bool(false), Value::Number))
        }
        Value::String(text) => Some(text.trim().into()),
        Value::Array(items) => Some(items.into_iter().filter_map(|item| tidy(key, item)).collect::<Vec<_>>())
            .filter(|items| !items.is_empty())
            .map(Value::Array),
        Value::Number(id) if key == "agentId" => Some(id.to_string().into()),
        Value::Number(minimum) if is_threshold => {
            let minimum = minimum.as_f64().filter(|minimum| *minimum > 0.0)?;
            Some(if key == "minFeedbackAverageScore" || key.ends_with("WithinDays") {
                minimum.into()
            } else {
                (minimum.ceil() as i64).into()
            })
        }
        other => Some(other),
    }
}

fn param_filter(key: &str, value: Value, now: i64) -> Result<Filter> {
    let number = || value.as_f64().ok_or_else(|| bad_input("expected a number"));
    let since = |days: f64| now.saturating_sub((days * 86_400.0) as i64);
    match (key, &value) {
        ("a2a" | "ens", Value::Bool(false)) => Ok(Filter::default()),
        ("a2a", Value::Bool(true)) => Ok(Filter::flag(Flag::HasA2aEndpoint, true)),
        ("ens", Value::Bool(true)) => Ok(Filter::flag(Flag::HasEnsName, true)),
        ("ens", Value::String(name)) => {
            Ok(Filter::All(vec![Filter::flag(Flag::HasEnsName, true), Filter::contains_nocase(TextField::Name, name)]))
        }
        ("a2a" | "ens", _) => Err(bad_input("expected true or false")),
        ("did", Value::Bool(wanted)) => Ok(Filter::flag(Flag::HasDid, *wanted)),
        ("minAssociations", _) => Ok(Filter::at_least(Number::Associations, number()? as i64)),
        ("atiComputedWithinDays", _) => Ok(Filter::at_least(Number::AtiComputedAt, since(number()?))),
        ("createdWithinDays", _) => Ok(Filter::at_least(Number::CreatedAt, since(number()?))),
        _ => match RENAMED.iter().find(|(known, _)| *known == key) {
            Some((_, name)) => read_conditions(
                &async_graphql::Value::from_json(serde_json::json!({*name: value})).unwrap_or_default(),
                None,
            ),
            None => Ok(Filter::default()),
        },
    }
}
