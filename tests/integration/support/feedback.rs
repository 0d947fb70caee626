//! Feedback on a mock chain, and what it should add up to, worked out with no code of the product's.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use super::node::{Chain, address};

const TAGS: [&str; 4] = ["", "starred", "starred", "responseTime"];
const VALUES: [i128; 9] = [0, 1, 2, 2, 3, 100, 101, -1, 9000];

#[derive(Clone)]
pub struct Entry {
    pub agent: u64,
    pub client: u64,
    pub index: u64,
    pub value: i128,
    pub tag: &'static str,
    pub is_revoked: bool,
}

#[derive(Clone, Default)]
pub struct Ledger(pub Vec<Entry>);

fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

impl Ledger {
    pub fn give(&mut self, chain: &mut Chain, agent: u64, client: u64, value: i128, tag: &'static str) {
        let index = 1 + self.0.iter().filter(|entry| (entry.agent, entry.client) == (agent, client)).count() as u64;
        chain.give_feedback(agent, client, index, value, tag);
        self.0.push(Entry { agent, client, index, value, tag, is_revoked: false });
    }

    /// One new entry from one of the first `clients` accounts, or one revocation.
    pub fn add_event(&mut self, rng: &mut Rng, chain: &mut Chain, agent: u64, clients: u64) {
        let in_force = Vec::from_iter(self.0.iter_mut().filter(|entry| entry.agent == agent && !entry.is_revoked));
        match rng.choice(in_force).filter(|_| rng.u8(0..4) == 0) {
            Some(entry) => {
                entry.is_revoked = true;
                chain.revoke_feedback(agent, entry.client, entry.index);
            }
            None => {
                self.give(chain, agent, rng.u64(1..=clients), rng.choice(VALUES).unwrap(), rng.choice(TAGS).unwrap())
            }
        }
    }

    /// The agent's figures under their GraphQL names, from the feedback of the clients that `counts` accepts.
    pub fn figures(&self, agent: u64, counts: impl Fn(u64) -> bool) -> Value {
        let entries = Vec::from_iter(
            self.0.iter().filter(|entry| entry.agent == agent && !entry.is_revoked && counts(entry.client)),
        );
        let (mut by_client, mut by_tag) = (BTreeMap::<u64, Vec<f64>>::new(), BTreeMap::<&str, Vec<f64>>::new());
        for entry in &entries {
            by_tag.entry(entry.tag).or_default().push(entry.value as f64);
            if entry.tag != "responseTime" && (0..=100).contains(&entry.value) {
                by_client.entry(entry.client).or_default().push(entry.value as f64);
            }
        }
        let mut means = Vec::from_iter(by_client.values().filter_map(|ratings| mean(ratings)));
        means.sort_by(f64::total_cmp);
        let middle = &means[means.len().saturating_sub(1) / 2..(means.len() / 2 + 1).min(means.len())];
        let mut tags = Vec::from_iter(by_tag);
        tags.sort_by_key(|(_, values)| std::cmp::Reverse(values.len()));
        json!({
            "feedbackCount": entries.len(),
            "feedbackAverageScore": mean(&Vec::from_iter(by_client.values().flatten().copied())),
            "reviewedBy": Vec::from_iter(by_client.keys().copied().map(address)),
            "reviewerCount": means.len(),
            "rating": mean(middle),
            "tags": Vec::from_iter(tags.iter().map(|(tag, values)| json!({"tag": tag, "count": values.len(), "average": mean(values)}))),
        })
    }
}
