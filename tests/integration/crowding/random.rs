//! Random requests within the limits, in parallel, on both schemas and under the memory cap.

use fastrand::Rng;
use futures_util::future::join_all;

use super::capped::serve_under_cap;
use super::{is_answered, record_of_long_skills, uri_of_long_skills};
use crate::support::node::{Habits, Node};
use crate::support::*;

const AGENT_FIELDS: [&str; 14] = [
    "agentName",
    "rawJson",
    "a2aSkills",
    "agentCardReadAt",
    "copyCount",
    "lastSeenAt",
    "skills { id: skillId tags sources }",
    "endpoints { url }",
    "checks { detail }",
    "metadata { key }",
    "metadata { value }",
    "reputation { rating tags { tag } }",
    "indexing { warnings card { lastAttemptAt } }",
    "__typename",
];
const SUBGRAPH_FIELDS: [&str; 4] = ["owner", "agentURI", "registrationFile { name a2aSkills }", "totalFeedback"];

/// Some of the fields, one of them perhaps under many aliases.
fn selection(rng: &mut Rng, fields: &[&str]) -> String {
    let (repeats, favourite) = (*rng.choice(&[1, 1, 4, 30]).unwrap(), rng.choice(fields).unwrap());
    let others = Vec::from_iter(fields.iter().filter(|_| rng.u8(0..5) == 0));
    let aliased = repeated(repeats, |alias| format!("r{alias}: {favourite}"));
    format!("{{ id {aliased} {} }}", repeated(others.len(), |index| format!("o{index}: {}", others[index])))
}

fn root_field(rng: &mut Rng, is_subgraph: bool) -> String {
    let first = *rng.choice(&[1, 5, 20, 300]).unwrap();
    if is_subgraph {
        let agent = selection(rng, &SUBGRAPH_FIELDS);
        return match rng.u8(0..3) {
            0 => format!("agents(first: {first}, orderBy: name) {agent}"),
            1 => format!("feedbacks(first: {first}) {{ tag1 responses {{ id }} agent {agent} }}"),
            _ => format!("agentMetadatas(first: {first}) {{ value agent {agent} }}"),
        };
    }
    let agent = selection(rng, &AGENT_FIELDS);
    match rng.u8(0..7) {
        0 => format!("agents(limit: {first}, orderDirection: \"ASC\") {agent}"),
        1 => {
            format!(
                "searchAgentsGraph(first: {first}, collapseCopies: true) {{ skillCounts {{ skillId }} agents {agent} }}"
            )
        }
        2 => format!(
            "semanticAgentSearch(input: {{text: \"long agent\", topK: {first}}}) {{ matches {{ agent {agent} }} }}"
        ),
        3 => format!("searchAgentsAdvanced(query: \"n\", limit: {first}) {{ agents {agent} }}"),
        4 => format!("agent(chainId: 31337, agentId: \"1\") {agent}"),
        5 => format!(
            "feedbacks(limit: {first}, orderBy: \"score\") {}",
            selection(rng, &["tag1", "responses { responder }"])
        ),
        _ => format!("agentMetadata(first: {first}) {{ total entries {} }}", selection(rng, &["key", "value"])),
    }
}

#[tokio::test]
#[ignore = "needs `prlimit`"]
async fn random_permitted_requests_in_parallel_leave_the_server_serving() {
    let node = Node::recorded(Habits::default()).await;
    node.chain().set_uri(1, &uri_of_long_skills("long on chain"));
    for entry in 0..20 {
        node.chain().set_metadata(1, &format!("key{entry}"), &[b'x'; 20_000]);
        node.chain().give_feedback(1, 1000 + entry, 1, 50, &"t".repeat(5000));
    }
    let catalogue = Catalogue::on(None, &node.settings());
    catalogue.run(&["index"]).await;
    catalogue
        .import(&Vec::from_iter((0..200).map(|id| record(id, &["x"])).chain((0..4).map(record_of_long_skills))))
        .await;
    catalogue.configure("[server]\nmemory_budget_mib = 24\nmax_response_bytes = 16000000");
    let (_process, api) = serve_under_cap(&catalogue).await;
    let total = api.field("{ countAgents }").await;

    let client = async |seed: u64| {
        let (mut rng, mut answered) = (Rng::with_seed(seed), 0);
        for _ in 0..8 {
            let is_subgraph = rng.bool();
            let fields = Vec::from_iter(
                (0..rng.u8(1..4)).map(|alias| format!("f{alias}: {}", root_field(&mut rng, is_subgraph))),
            );
            let path = if is_subgraph { "/subgraphs/31337" } else { "/graphql" };
            let reply = api.post(path, &json!({"query": format!("{{ {} }}", fields.join(" "))})).await;
            let is_too_large = reply.text.len() < 1000 && reply.text.contains("limit of 16000000 bytes");
            answered += usize::from(!is_too_large && is_answered(&reply));
            assert_eq!(api.field("{ countAgents }").await, total, "seed {seed}");
        }
        answered
    };
    let answered: usize = join_all((0..8).map(client)).await.into_iter().sum();
    assert!(answered >= 16, "only {answered} of 64 were answered");
    // Nothing is left counted: a request of more than the whole pool works alone.
    let large =
        format!("{{ agent(chainId: 2, agentId: \"1\") {{ {} }} }}", repeated(25, |alias| format!("a{alias}: rawJson")));
    assert!(is_answered(&api.post("/graphql", &json!({"query": large})).await));
}
