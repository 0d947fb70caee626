//! Reputation is kept as running sums. They must equal a plain scan of the feedback.

use fastrand::Rng;

use crate::support::feedback::Ledger;
use crate::support::node::{Habits, Node, address};
use crate::support::*;

/// A chain with agents 1 and 2 and nothing else, and a server that only reads.
async fn two_agents() -> (Node, Catalogue, Api) {
    let (node, (catalogue, api)) = (Node::recorded(Habits::default()).await, Catalogue::serving("", &[]).await);
    node.chain().truncate(1);
    for id in [1_u64, 2] {
        node.chain().register(id, "");
    }
    catalogue.configure(&node.settings());
    (node, catalogue, api)
}

async fn reputation(api: &Api, agent: u64, reviewers: Option<&[u64]>) -> Value {
    let reviewers = json!(reviewers.map(|numbers| Vec::from_iter(numbers.iter().copied().map(address))));
    let fields = format!("reputation(reviewers: {reviewers}) {{ reviewerCount rating tags {{ tag count average }} }}");
    api.agent(&format!("31337:{agent}"), &fields).await["reputation"].take()
}

#[tokio::test]
async fn a_response_time_is_no_rating_and_one_eager_reviewer_has_one_voice() {
    let ((node, catalogue, api), mut ledger) = (two_agents().await, Ledger::default());
    for (agent, client, value, tag) in
        [(1, 1, 20, "starred"), (1, 1, 9000, "responseTime"), (1, 2, 10_i128.pow(38), "")]
    {
        ledger.give(&mut node.chain(), agent, client, value, tag);
    }
    for (client, value) in [(1, 30), (2, 40), (3, 100), (3, 100), (3, 100)] {
        ledger.give(&mut node.chain(), 2, client, value, "starred");
    }
    catalogue.run(&["index"]).await;
    let query = "{ searchAgentsGraph(orderBy: rating) { agents { feedbackAverageScore reputation { rating reviewerCount } } } }";
    assert_eq!(
        api.settled().await.field(query).await["agents"],
        json!([
            {"feedbackAverageScore": 74.0, "reputation": {"rating": 40.0, "reviewerCount": 3}},
            {"feedbackAverageScore": 20.0, "reputation": {"rating": 20.0, "reviewerCount": 1}},
        ])
    );
    assert_eq!(reputation(&api, 2, Some(&[1, 2, 9])).await["rating"], 35.0);
    assert_eq!(reputation(&api, 2, Some(&[])).await, json!({"reviewerCount": 0, "rating": null, "tags": []}));
}

/// The product divides exact sums, and the scan adds floats.
fn rounded(value: &Value) -> Value {
    match value {
        Value::Number(number) => format!("{:.9}", number.as_f64().unwrap()).into(),
        Value::Array(list) => list.iter().map(rounded).collect(),
        Value::Object(fields) => fields.iter().map(|(name, field)| (name, rounded(field))).collect(),
        other => other.clone(),
    }
}

async fn assert_equals_scan(api: &Api, ledger: &Ledger, trusted: &[u64]) {
    let mut reviewed = Vec::new();
    for agent in [1, 2] {
        let (of_all, of_trusted) =
            (ledger.figures(agent, |_| true), ledger.figures(agent, |client| trusted.contains(&client)));
        for (reviewers, figures) in [(None, &of_all), (Some(trusted), &of_trusted)] {
            let expected = json!({"reviewerCount": figures["reviewerCount"], "rating": figures["rating"], "tags": figures["tags"]});
            assert_eq!(
                rounded(&reputation(api, agent, reviewers).await),
                rounded(&expected),
                "{agent} by {reviewers:?}"
            );
        }
        let found = api.agent(&format!("31337:{agent}"), "feedbackAverageScore").await;
        assert_eq!(rounded(&found["feedbackAverageScore"]), rounded(&of_all["feedbackAverageScore"]));
        reviewed.extend((of_trusted["reviewerCount"] != 0).then(|| agent.to_string()));
    }
    let addresses = Vec::from_iter(trusted.iter().copied().map(address));
    assert_eq!(api.ids(json!({"reviewedBy_in": addresses})).await, json!(reviewed), "{trusted:?}");
}

#[tokio::test]
async fn reputation_equals_a_plain_scan_after_revocations_and_reorgs() {
    // The second agent soon has more reviewers than the index lists.
    const CLIENTS: [(u64, u64); 2] = [(1, 4), (2, 300)];
    let ((node, catalogue, api), mut rng, mut ledger) = (two_agents().await, Rng::with_seed(1), Ledger::default());
    for round in 0..30 {
        let (height, before) = (node.chain().blocks.len(), ledger.clone());
        let is_undone = round % 3 == 2;
        for (agent, clients) in CLIENTS {
            for _ in 0..rng.usize(1..if is_undone || agent == 1 { 6 } else { 90 }) {
                ledger.add_event(&mut rng, &mut node.chain(), agent, clients);
            }
        }
        catalogue.run(&["index"]).await;
        let last_client = ledger.0.last().unwrap().client;
        assert_equals_scan(&api, &ledger, &[rng.u64(1..8), last_client]).await;
        if is_undone {
            ledger = before;
            node.chain().truncate(height);
            node.chain().mine(12);
            catalogue.run(&["index"]).await;
            assert_equals_scan(&api, &ledger, &[last_client]).await;
        }
    }
    assert!(ledger.figures(2, |_| true)["reviewerCount"].as_i64().unwrap() > 64);
}
