//! The model's agents that come from a chain. Only those have reviewers.

use fastrand::Rng;

use super::Model;
use crate::support::feedback::Ledger;
use crate::support::node::{Habits, Node, address, number};
use crate::support::*;

pub const CLIENTS: u64 = 5;

pub struct OnChain {
    node: Node,
    ledger: Ledger,
    registered: u64,
}

impl OnChain {
    pub async fn start(catalogue: &Catalogue, other_settings: &str) -> Self {
        let node = Node::recorded(Habits::default()).await;
        node.chain().truncate(1);
        catalogue.configure(&format!("{}\n{other_settings}", node.settings()));
        Self { node, ledger: Ledger::default(), registered: 0 }
    }

    /// Registers an agent, and changes the feedback of all.
    pub async fn change_something(&mut self, rng: &mut Rng, catalogue: &Catalogue, api: &Api, model: &mut Model) {
        let agent = self.register();
        model.insert(agent["id"].as_str().unwrap().to_owned(), agent);
        for id in 1..=self.registered {
            if let Some(agent) = model.get_mut(&format!("31337:{id}")) {
                for _ in 0..rng.u8(0..3) {
                    let mut chain = self.node.chain();
                    self.ledger.add_event(rng, &mut chain, id, CLIENTS);
                    agent["updatedAtTime"] = number(&chain.blocks.last().unwrap()["timestamp"]).into();
                }
            }
        }
        catalogue.run(&["index"]).await;
        for id in 1..=self.registered {
            let key = format!("31337:{id}");
            let Some(agent) = model.get_mut(&key) else { continue };
            let mut figures = self.ledger.figures(id, |_| true);
            // Means that differ only by rounding would sort differently, so the product's own are taken once checked.
            let found = api.agent(&key, "feedbackAverageScore reputation { rating } ").await;
            for (name, found) in
                [("feedbackAverageScore", &found["feedbackAverageScore"]), ("rating", &found["reputation"]["rating"])]
            {
                assert!(
                    (figures[name].as_f64().unwrap_or(-1.0) - found.as_f64().unwrap_or(-1.0)).abs() < 1e-9,
                    "{name} of {key}"
                );
                figures[name] = found.clone();
            }
            for name in ["feedbackCount", "feedbackAverageScore", "reviewedBy", "reviewerCount", "rating"] {
                agent[name] = figures[name].take();
            }
        }
    }

    fn register(&mut self) -> Value {
        self.registered += 1;
        let (id, mut chain) = (self.registered, self.node.chain());
        chain.register(id, "");
        let (block, owner) = (chain.blocks.last().unwrap(), format!("31337:{}", address(0xabc)));
        json!({
            "id": format!("31337:{id}"), "chainId": 31337, "agentId": id.to_string(), "origin": "CHAIN", "health": "UNKNOWN",
            "createdAtTime": number(&block["timestamp"]), "updatedAtTime": number(&block["timestamp"]), "createdAtBlock": number(&block["number"]),
            "agentIdentityOwnerAccount": owner, "agentAccount": owner, "eoaAgentIdentityOwnerAccount": owner, "eoaAgentAccount": owner,
            "validationPendingCount": 0, "validationCompletedCount": 0, "validationRequestedCount": 0,
            "registrationState": "NONE", "cardState": "NONE",
        })
    }
}
