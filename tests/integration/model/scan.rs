//! What each filter, order and count means, written plainly and with no code of the product's.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use super::generate::VERSIONS;
use crate::support::*;

pub fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

pub fn values(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(list) => list.iter().map(text).collect(),
        single => vec![text(single)],
    }
}

fn is_under(skill: &str, path: &str) -> bool {
    let path = path.to_lowercase();
    path.is_empty()
        || format!("{}/", skill.to_lowercase()).starts_with(&format!("{}/", path.trim_end_matches(['/', '*'])))
}

fn last_segment(skill: &str) -> String {
    skill.rsplit('/').next().unwrap().to_lowercase().replace(['_', '-'], "")
}

/// The generated labels have no other word form than the plural, and no other accent.
fn label_words(label: &str) -> BTreeSet<String> {
    let plain = label.to_lowercase().replace('é', "e");
    plain.split(['/', '_', ' ']).map(|word| word.trim_end_matches('s').to_owned()).collect()
}

fn has_skill_with(agent: &Value, phrase: &str) -> bool {
    let labels = [values(&agent["skills"]), values(&agent["skillName"])].concat();
    labels.iter().any(|label| label_words(label).is_superset(&label_words(phrase)))
}

fn conditions_of_intent(name: &str) -> Value {
    match name {
        "one" => json!({"skills_in": ["a/b"]}),
        "list" => json!({"skills_in": ["a/bc", "z/é"]}),
        _ => json!({"mcp": true, "skills_match": ["c"]}),
    }
}

pub fn matches(agent: &Value, conditions: &Value) -> bool {
    conditions.as_object().unwrap().iter().all(|(name, wanted)| {
        let (field, operator) = name.split_once('_').unwrap_or((name, ""));
        let own = values(&agent[field]);
        let has = |wanted: &String| {
            own.iter().any(|own| match field {
                "id" | "agentCategory" | "did" | "agentId" | "chainId" => own == wanted,
                "host" => format!(".{own}").ends_with(&format!(".{}", wanted.to_lowercase())),
                _ if field.ends_with("Account") && !wanted.contains(':') => {
                    own.to_lowercase().ends_with(&format!(":{}", wanted.to_lowercase()))
                }
                _ => own.to_lowercase() == wanted.to_lowercase().trim_start_matches("eip155:"),
            })
        };
        let never_changed = field == "lastChangedAt" && operator.starts_with("lt") && agent[field].is_null();
        let order = agent[if never_changed { "firstSeenAt" } else { field }]
            .as_f64()
            .zip(wanted.as_f64())
            .map(|(own, wanted)| own.total_cmp(&wanted));
        match (field, operator) {
            ("and", _) => items(wanted).iter().all(|part| matches(agent, part)),
            ("or", _) => items(wanted).iter().any(|part| matches(agent, part)),
            ("not", _) => !matches(agent, wanted),
            ("skills", "match") => values(wanted).iter().any(|phrase| has_skill_with(agent, phrase)),
            ("intent", _) => values(wanted).iter().any(|name| matches(agent, &conditions_of_intent(name))),
            ("is8004Agent", _) => *wanted == text(&agent["agentName"]).to_lowercase().ends_with("8004-agent.eth"),
            _ if wanted.is_boolean() => *wanted == (agent[field] == true),
            (_, "" | "in") => values(wanted).iter().any(has),
            (_, "named") => {
                own.iter().any(|skill| values(wanted).iter().any(|name| last_segment(name) == last_segment(skill)))
            }
            (_, "all" | "passed") => values(wanted).iter().all(has),
            (_, "not_in") => !values(wanted).iter().any(has),
            (_, "under") => own.iter().any(|skill| values(wanted).iter().any(|path| is_under(skill, path))),
            (_, "gt") => order.is_some_and(Ordering::is_gt),
            (_, "gte") => order.is_some_and(Ordering::is_ge),
            (_, "lt") => order.is_some_and(Ordering::is_lt),
            (_, "lte") => order.is_some_and(Ordering::is_le),
            (_, "range") => own.iter().any(|version| (version == VERSIONS[0]) == (wanted == VERSIONS[0])),
            _ => own.iter().any(|own| {
                let (own, wanted) = if operator.ends_with("_nocase") {
                    (own.to_lowercase(), text(wanted).to_lowercase())
                } else {
                    (own.clone(), text(wanted))
                };
                match operator.trim_end_matches("_nocase") {
                    "contains" => own.contains(&wanted),
                    "starts_with" => own.starts_with(&wanted),
                    "ends_with" => own.ends_with(&wanted),
                    _ => panic!("the scan does not know {name}"),
                }
            }),
        }
    })
}

/// Off-chain ids first, as text; then numbers, which sort by length and then by digits.
pub fn key(agent: &Value) -> (usize, String, i64) {
    let (id, chain_id) = (text(&agent["agentId"]), agent["chainId"].as_i64().unwrap());
    (if chain_id == 0 { 0 } else { id.len() }, id, chain_id)
}

fn sorted_value(agent: &Value, order: &str) -> Value {
    match order {
        "alphabetical" => json!(agent["agentName"].as_str().map(|name| name.to_lowercase().replace('é', "e"))),
        "completeness" => {
            // No generated agent has a long description, or a described skill.
            let parts = ["agentName", "description", "skills", "checks"];
            let given = parts.iter().filter(|part| !values(&agent[**part]).is_empty()).count();
            json!(given + usize::from(agent["callable"] == true))
        }
        "rating" => json!(agent["rating"].as_f64().map(|rating| wilson_bound(rating / 100.0, &agent["reviewerCount"]))),
        _ => agent[order].clone(),
    }
}

/// The lower end of Wilson's 95% interval.
fn wilson_bound(share: f64, reviewers: &Value) -> f64 {
    let (z, n) = (1.96, reviewers.as_f64().unwrap());
    let spread = z * (share * (1.0 - share) / n + z * z / (4.0 * n * n)).sqrt();
    ((share + z * z / (2.0 * n) - spread) / (1.0 + z * z / n)).max(0.0)
}

/// By the sorted value alone.
pub fn compare_values(left: &Value, right: &Value, order: &str, is_descending: bool) -> Ordering {
    let ascending = match (&sorted_value(left, order), &sorted_value(right, order)) {
        _ if order == "agentId" => (key(left).0, key(left).1).cmp(&(key(right).0, key(right).1)),
        (Value::Null, Value::Null) => Ordering::Equal,
        (Value::Null, _) => return Ordering::Greater,
        (_, Value::Null) => return Ordering::Less,
        (Value::String(left), Value::String(right)) => left.to_lowercase().cmp(&right.to_lowercase()),
        (left, right) => left.as_f64().unwrap().total_cmp(&right.as_f64().unwrap()),
    };
    if is_descending { ascending.reverse() } else { ascending }
}

pub fn compare(left: &Value, right: &Value, order: &str, is_descending: bool) -> Ordering {
    let by_key = if is_descending { key(right).cmp(&key(left)) } else { key(left).cmp(&key(right)) };
    compare_values(left, right, order, is_descending).then(by_key)
}

/// `[value, count]` pairs, largest count first.
pub fn counts(agents: &[Value], field: &str, under: &str, first: usize) -> Value {
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    for agent in agents {
        let distinct: BTreeSet<String> = values(&agent[field]).iter().map(|value| value.to_lowercase()).collect();
        distinct
            .into_iter()
            .filter(|value| is_under(value, under))
            .for_each(|value| *counts.entry(value).or_default() += 1);
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    counts.truncate(first);
    json!(counts)
}

/// `[protocol, count]` pairs, by name.
pub fn protocol_counts(agents: &[Value]) -> Value {
    let offers = [("A2A", "hasA2aEndpoint"), ("MCP", "mcp"), ("X402", "x402support")];
    let counts = offers.map(|(name, field)| (name, agents.iter().filter(|agent| agent[field] == true).count()));
    json!(Vec::from_iter(counts.iter().filter(|(_, count)| *count > 0)))
}
