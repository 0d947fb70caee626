//! A subscription tests each agent in memory, with `Filter::matches`. It must agree with the index.

use std::collections::BTreeMap;

use crate::support::*;

/// No agent of the model is on this chain.
const MARKER_CHAIN: i64 = 2;

/// The changes between two moments.
pub struct Stretch {
    socket: Socket,
    start: Value,
    subscriptions: usize,
}

impl Stretch {
    pub async fn begin(api: &Api) -> Self {
        let start = api.settled().await.field("{ searchAgentsGraph { changeCursor } }").await["changeCursor"].take();
        Self { socket: Socket::graphql(api).await, start, subscriptions: 0 }
    }

    /// Logs a change by which a subscription knows that it has seen the whole stretch.
    pub async fn end(catalogue: &Catalogue) {
        catalogue.import(&[json!({"chainId": MARKER_CHAIN, "agentId": 1})]).await;
        catalogue.run(&["remove", &format!("{MARKER_CHAIN}:1")]).await;
    }

    /// Each agent that the filter met, and whether it matched at the end.
    async fn follow(&mut self, conditions: &Value) -> BTreeMap<String, bool> {
        self.subscriptions += 1;
        let id = self.subscriptions.to_string();
        let query = "subscription($where: AgentWhereInput, $after: String) { agentChanges(where: $where, after: $after) { id: agentKey kind } }";
        let variables = json!({"where": {"or": [conditions, {"chainId": MARKER_CHAIN}]}, "after": self.start});
        self.socket
            .send(json!({"type": "subscribe", "id": id, "payload": {"query": query, "variables": variables}}))
            .await;
        let mut matches = BTreeMap::new();
        loop {
            let frame = self.socket.next().await;
            if frame["id"] != id {
                continue;
            }
            let change = &frame["payload"]["data"]["agentChanges"];
            let agent = change["id"].as_str().unwrap_or_else(|| panic!("{frame}"));
            if agent == format!("{MARKER_CHAIN}:1") {
                self.socket.send(json!({"type": "complete", "id": id})).await;
                return matches;
            }
            matches.insert(agent.to_owned(), change["kind"] != "LEFT");
        }
    }

    pub async fn changed_agents(&mut self) -> Vec<String> {
        self.follow(&json!({})).await.into_keys().collect()
    }

    /// `found` is the index's answer to the same conditions.
    pub async fn assert_agrees(&mut self, changed: &[String], conditions: &Value, found: &[Value]) {
        let in_memory = self.follow(conditions).await;
        for agent in changed {
            assert_eq!(
                in_memory.get(agent) == Some(&true),
                found.contains(&json!(agent)),
                "{agent} under {conditions}"
            );
        }
    }
}
