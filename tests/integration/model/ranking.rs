//! Words, `BEST_MATCH` scores and copies, written plainly and with no code of the product's.

use std::collections::{BTreeMap, BTreeSet};

use super::scan::{compare_values, key, values};
use crate::support::*;

fn distinct(value: &Value) -> BTreeSet<String> {
    values(value).iter().map(|text| text.to_lowercase()).collect()
}

fn words_of(agent: &Value, fields: &[&str]) -> Vec<String> {
    let texts: Vec<String> = fields.iter().flat_map(|field| distinct(&agent[field])).collect();
    let words = texts.iter().flat_map(|text| text.split(|next: char| !next.is_alphanumeric()));
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// The words of the name, the labels and the description.
fn parts(agent: &Value) -> [Vec<String>; 3] {
    let labels = ["skills", "skillName", "skillTags", "oasfDomains", "mcpPrompts", "mcpResources", "agentCategory"];
    [words_of(agent, &["agentName"]), words_of(agent, &labels), words_of(agent, &["description"])]
}

pub fn has_word(agent: &Value, word: &str) -> bool {
    parts(agent).concat().iter().any(|own| own == word)
}

/// BM25F as the manual states it, up to a factor that all agents share.
pub fn scorer(text: &str, everyone: &[&Value]) -> impl Fn(&Value) -> f64 + use<> {
    let rarity = |word: &str| {
        let having = everyone.iter().filter(|agent| has_word(agent, word)).count() as f64;
        let repeats = text.split(' ').filter(|other| *other == word).count() as f64;
        let rarity = (1.0 + (everyone.len() as f64 - having + 0.5) / (having + 0.5)).ln().powf(1.25);
        (word.to_owned(), rarity * repeats.powf(0.35))
    };
    let rarities: BTreeMap<String, f64> = text.split(' ').map(rarity).collect();
    move |agent| {
        let parts = parts(agent);
        let mut score = 0.0;
        for (word, rarity) in &rarities {
            let mut frequency = 0.0;
            for (words, (weight, usual_length)) in parts.iter().zip([(2.5, 3.0), (1.6, 10.0), (1.0, 40.0)]) {
                let count = words.iter().filter(|own| *own == word).count() as f64;
                frequency += weight * count / (0.4 + 0.6 * words.len() as f64 / usual_length);
            }
            score += rarity * frequency / (1.5 + frequency);
        }
        let substance = 0.5 + 0.1 * (parts[1].len() + parts[2].len()).min(5) as f64;
        let if_callable = if agent["callable"] == true { 1.02 } else { 1.0 };
        score * substance * if agent["health"] == "OFFLINE" { 0.85 } else { if_callable }
    }
}

/// Equal for copies.
pub fn likeness(agent: &Value) -> String {
    let compared = |value: &Value| -> BTreeSet<String> {
        distinct(value).iter().map(|text| text.replace(|next: char| !next.is_alphanumeric(), "")).collect()
    };
    let described = if agent["description"].is_null() { &agent["agentName"] } else { &agent["description"] };
    format!("{:?}", [compared(described), compared(&agent["skills"]), distinct(&agent["host"])])
}

/// Keeps the best of those that agree in the field: by the order, then the callable one, then the oldest.
pub fn collapse(agents: &mut Vec<Value>, field: &str, order: &str, is_descending: bool) {
    let standing = |agent: &Value| (agent["callable"] != true, agent["createdAtTime"].as_i64(), key(agent));
    agents.sort_by(|left, right| {
        compare_values(left, right, order, is_descending).then_with(|| standing(left).cmp(&standing(right)))
    });
    let mut seen = BTreeSet::new();
    agents.retain(|agent| agent[field].is_null() || seen.insert(agent[field].to_string()));
}
