//! What `suggestSkills` means, written plainly and with no code of the product's.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::Model;
use super::generate::pick;
use super::scan::{matches, values};
use crate::support::*;

const QUERY: &str = "query($text: String, $where: AgentWhereInput, $first: Int) {
    suggestSkills(text: $text, where: $where, first: $first) { label skillIds count } }";

fn plain(id: &str) -> String {
    id.to_lowercase().replace('é', "e")
}

/// Equal for the spellings of one skill.
fn compact(id: &str) -> String {
    plain(id).replace(['/', '_', ' '], "")
}

fn completes(id: &str, text: &str) -> bool {
    let has_start =
        |start: &str| compact(id).starts_with(start) || plain(id).split(['/', '_']).any(|word| word.starts_with(start));
    plain(text).split(' ').all(has_start) || compact(id).starts_with(&compact(text))
}

/// Many publishers come first, and then many agents.
fn rank(agents: &[&Value]) -> Reverse<(usize, usize)> {
    let publisher =
        |agent: &&Value| agent[if agent["publisher"].is_null() { "copyGroup" } else { "publisher" }].to_string();
    Reverse((BTreeSet::from_iter(agents.iter().map(publisher)).len().min(50), agents.len()))
}

pub async fn compare(rng: &mut Rng, api: &Api, model: &Model, conditions: &Value) {
    let text = pick(rng, &["", "a", "B", "c b", "É", "ab", "zz"]);
    let first = pick(rng, &[1, 2, 10]);
    let mut offered: BTreeMap<String, Vec<&Value>> = BTreeMap::new();
    let mut completed = BTreeSet::new();
    for agent in model.values().filter(|agent| matches(agent, conditions)) {
        let ids = values(&agent["skills"]);
        for skill in BTreeSet::from_iter(ids.iter().map(|id| compact(id))) {
            offered.entry(skill).or_default().push(agent);
        }
        completed.extend(ids.iter().filter(|id| completes(id, text)).map(|id| compact(id)));
    }
    let mut expected = Vec::from_iter(completed.iter().map(|skill| rank(&offered[skill])));
    expected.sort();
    expected.truncate(first);

    let variables = json!({"text": text, "where": conditions, "first": first});
    let mut ranks = Vec::new();
    for suggestion in items(&api.field_with(QUERY, variables.clone()).await) {
        let skill = compact(suggestion["label"].as_str().unwrap());
        assert!(completed.remove(&skill), "{suggestion} under {variables}");
        assert_eq!(suggestion["count"], offered[&skill].len(), "{variables}");
        let narrowed = json!({"and": [conditions, {"skills_in": suggestion["skillIds"]}]});
        let found = model.values().filter(|agent| matches(agent, &narrowed)).count();
        assert_eq!(suggestion["count"], found, "{suggestion} under {variables}");
        ranks.push(rank(&offered[&skill]));
    }
    assert_eq!(ranks, expected, "{variables}");
}
