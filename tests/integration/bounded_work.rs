//! Small requests and large agents that must not turn into unbounded work or memory.

use crate::support::host::Host;
use crate::support::*;

#[tokio::test]
async fn a_variable_counts_once_for_each_use() {
    let (_catalogue, api) = Catalogue::serving("", &[]).await;
    let answer = async |fragment_uses: usize| {
        let query = format!(
            "query($name: String!) {{ {} }} fragment F on Query {{ {} }}",
            "...F ".repeat(fragment_uses),
            repeated(10, |n| format!("a{n}: __type(name: $name) {{ name }}")),
        );
        api.post("/graphql", &json!({"query": query, "variables": {"name": "x".repeat(100_000)}})).await.json()
    };
    assert_eq!(answer(16).await["errors"], Value::Null);
    assert_mentions(answer(17).await, "arguments are larger than the limit of 16777216 bytes");
}

#[tokio::test]
async fn a_root_field_costs_the_same_inside_a_fragment() {
    let (_catalogue, api) = Catalogue::serving("", &[]).await;
    let scans = repeated(100, |n| format!("a{n}: feedbacks {{ id }}"));
    let direct = api.error(&format!("{{ {scans} }}")).await;
    assert_mentions(&direct, "cost");
    assert_eq!(api.error(&format!("{{ ... {{ {scans} }} }}")).await, direct);
    assert_eq!(api.error(&format!("{{ ...F }} fragment F on Query {{ {scans} }}")).await, direct);
}

#[tokio::test]
async fn a_subscription_has_one_root_field() {
    let (_catalogue, api) = Catalogue::serving("", &[]).await;
    let mut socket = Socket::graphql(&api).await;
    let two = "subscription { a: agentChanges { cursor } ... { b: agentChanges { cursor } } }";
    socket.subscribe("1", two).await;
    assert_mentions(socket.next().await, "exactly one root field");
}

#[tokio::test]
async fn empty_groups_have_weight_and_version_ranges_a_length() {
    let (_catalogue, api) = Catalogue::serving("", &[]).await;
    let answer = async |filter: Value| {
        let query = "query($where: AgentWhereInput) { searchAgentsGraph(where: $where) { total } }";
        api.post("/graphql", &json!({"query": query, "variables": {"where": filter}})).await.json()
    };
    let groups = |count: usize| json!({"and": vec![json!({"and": vec![json!({}); 1000]}); count]});
    assert_eq!(answer(groups(25)).await["errors"], Value::Null);
    assert_mentions(answer(groups(26)).await, "25000");
    let long_range = json!({"version_range": vec!["1"; 100].join("||")});
    assert_mentions(api.post("/rpc", &rpc("discover", long_range)).await.text, "limit of 256 bytes");
}

#[tokio::test]
async fn large_agents_reach_the_index_the_feed_and_the_export_over_several_reads() {
    let host = Host::start().await;
    let mut large = card(&["large"]);
    large["padding"] = "x".repeat(1_000_000).into();
    let url = host.put("/card.json", large);
    let (catalogue, api) =
        Catalogue::serving("", &Vec::from_iter((0..40).map(|id| record_with_endpoint(id, &url)))).await;
    let cursor = api.settled().await.field("{ searchAgentsGraph { changeCursor } }").await["changeCursor"].take();
    catalogue.crawl().await;
    assert_eq!(items(&api.ids(json!({"a2aSkills_in": ["large"]})).await).len(), 40);

    let mut socket = Socket::graphql(&api).await;
    socket.subscribe("1", &format!("subscription {{ agentChanges(after: {cursor}) {{ id: agentKey }} }}")).await;
    let mut changed = std::collections::HashSet::new();
    for _ in 0..40 {
        assert!(changed.insert(socket.next().await.to_string()));
    }
    assert_eq!(catalogue.run(&["export"]).await.lines().count(), 40);
}

#[tokio::test]
async fn each_registry_protocol_refuses_a_page_over_the_response_limit() {
    let records = Vec::from_iter((0..100).map(|id| record(id, &["x"])));
    let (_catalogue, api) = Catalogue::serving("[server]\nmax_response_bytes = 5000", &records).await;
    for (limit, expected) in [(1, "agent 0"), (100, "limit of 5000 bytes")] {
        assert_mentions(api.get(&format!("/api/v1/agents?limit={limit}")).await.text, expected);
        assert_mentions(api.post("/rpc", &rpc("discover", json!({"limit": limit}))).await.text, expected);
        let query = message("discovery", "query", json!({"limit": limit}));
        assert_mentions(api.post("/discovery", &query).await.text, expected);
    }
}
