//! Gives one of the demo's agents a history, by really crawling it as it was on earlier days.

use serde_json::{Value, json};

use super::samples::Samples;

/// It has its skills in its card alone, and no signature that an edit would break.
const AGENT: usize = 28;

/// The samples as they were so many days ago, the oldest first. Only that agent is in them.
pub fn earlier_days(today: &Samples) -> Vec<(i64, Samples)> {
    let path = format!("/agents/{AGENT}");
    let card_path = format!("{path}/.well-known/agent-card.json");
    let mut first_card: Value = today.hosted.get(&card_path).and_then(|card| card.parse().ok()).unwrap_or_default();
    first_card["skills"] = json!([
        {"id": "research/search_papers", "name": "search papers", "description": "Searches titles only."},
        {"id": "research/cite_sources", "name": "cite sources"},
    ]);
    let day = |days_ago: i64| {
        let mut then = Samples { records: Vec::from_iter(today.records.get(AGENT).cloned()), ..today.clone() };
        if days_ago > 14 {
            then.hosted.insert(card_path.clone(), first_card.to_string());
        }
        for record in then.records.iter_mut().filter(|_| days_ago > 9) {
            record["agentIdentityOwnerAccount"] = format!("0x{:040x}", 0xfade).into();
        }
        if (5..=6).contains(&days_ago) {
            then.answering.remove(&path);
        }
        (days_ago, then)
    };
    [21, 17, 14, 11, 9, 6, 5, 4, 2].map(day).into()
}
