//! A walk under relevance that begins before some writes, and ends after them.

use fastrand::Rng;

use super::generate::{WORDS, pick};
use crate::support::*;

const QUERY: &str = "query($text: String, $mode: TextMode, $first: Int, $after: String) {
    searchAgentsGraph(text: $text, textMode: $mode, first: $first, after: $after) { hasMore endCursor agents { id } } }";

pub struct Walk {
    variables: Value,
    /// Every match, as it was at the start.
    expected: Vec<Value>,
    seen: Vec<Value>,
}

impl Walk {
    pub async fn begin(rng: &mut Rng, api: &Api) -> Self {
        // A full stop makes each word a clause.
        let separator = pick(rng, &[" ", ". "]);
        let text = Vec::from_iter((0..rng.usize(1..4)).map(|_| pick(rng, &WORDS))).join(separator);
        let mut variables = json!({"text": text, "mode": pick(rng, &["ALL_WORDS", "BEST_MATCH"]), "first": 10_000});
        let whole = api.field_with(QUERY, variables.clone()).await;
        variables["first"] = rng.usize(1..20).into();
        let mut walk = Self { variables, expected: items(&pluck(&whole["agents"], "id")).clone(), seen: Vec::new() };
        walk.next_page(api).await;
        walk
    }

    /// Gives whether there is more.
    async fn next_page(&mut self, api: &Api) -> bool {
        let mut page = api.field_with(QUERY, self.variables.clone()).await;
        self.seen.extend(items(&pluck(&page["agents"], "id")).clone());
        self.variables["after"] = page["endCursor"].take();
        page["hasMore"] == true
    }

    /// The agents that did not change must come once each, in the order that they had at the start.
    pub async fn finish(mut self, api: &Api, changed: &[String]) {
        while self.next_page(api).await {}
        for ids in [&mut self.seen, &mut self.expected] {
            ids.retain(|id| !changed.iter().any(|changed| id == changed));
        }
        assert_eq!(self.seen, self.expected, "{}", self.variables);
    }
}
