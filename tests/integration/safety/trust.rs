use crate::support::embeddings::EmbeddingService;
use crate::support::*;

fn service(id: u64, description: &str, url: &str) -> Value {
    json!({"chainId": 1, "agentId": id, "rawJson": {"name": "n", "description": description, "services": [{"name": "MCP", "endpoint": url}]}})
}

#[tokio::test]
async fn only_agents_that_one_would_call_alike_are_folded() {
    let records = [
        service(1, "Swaps tokens", "https://acmeswap.example/mcp"),
        service(2, "Swaps tokens", "https://acme-swap1.example/mcp"),
        service(3, "Audits ERC-20", "https://audit.example/mcp"),
        service(4, "Audits ERC-721", "https://audit.example/mcp"),
        service(5, "Runs on our gateway", "https://gateway.example/payroll"),
        service(6, "Runs on our gateway", "https://gateway.example/expenses"),
        service(7, "Minted agent 7", "https://mint.example/mcp"),
        service(8, "Minted agent 8", "https://mint.example/mcp"),
    ];
    let (_catalogue, api) = Catalogue::serving("", &records).await;
    let agents = api.field("{ agents(orderDirection: \"ASC\") { copyCount } }").await;
    assert_eq!(pluck(&agents, "copyCount"), json!([1, 1, 1, 1, 1, 1, 2, 2]));
}

#[tokio::test]
async fn an_address_under_a_domain_for_examples_is_not_callable() {
    let urls =
        ["https://weather.example.com/mcp", "https://example.net/mcp", "https://a.example.org", "https://real.example"];
    let (_catalogue, api) =
        Catalogue::serving("", &Vec::from_iter((1..).zip(urls).map(|(id, url)| service(id, "weather", url)))).await;
    assert_eq!(api.ids(json!({"callable": true})).await, json!(["4"]));
}

#[tokio::test]
async fn many_good_reviews_sort_above_one_perfect_one() {
    let rated = |id, rating, reviewers| json!({"chainId": 1, "agentId": id, "agentName": "n", "reputation": {"rating": rating, "reviewerCount": reviewers}});
    let (_catalogue, api) =
        Catalogue::serving("", &[rated(1, 100, 1), rated(2, 99, 1000), rated(3, 10, 1000), record(4, &[])]).await;
    let found = api.field("{ searchAgentsGraph(orderBy: rating) { agents { agentId } } }").await;
    assert_eq!(pluck(&found["agents"], "agentId"), json!(["2", "1", "3", "4"]));
    assert_eq!(api.ids(json!({"rating_gte": 100})).await, json!(["1"]));
}

#[tokio::test]
async fn what_would_be_ignored_is_refused_or_noticed() {
    let (_catalogue, api) = Catalogue::serving(OPEN, &[record(1, &["add_member"])]).await;
    api.post("/api/v1/agents", &rest_agent("a", "x")).await;
    let refused = api.send("PUT", "/api/v1/agents/a", &json!({"status": "online", "capabilities": []})).await;
    assert!(refused.status == 400 && refused.text.contains("capabilities"), "{refused:?}");

    let notice = async |intent: &str| {
        api.field(&format!(
            "{{ semanticAgentSearch(input: {{text: \"member\", intentType: {intent:?}}}) {{ notice }} }}"
        ))
        .await["notice"]
            .take()
    };
    assert_mentions(notice("governance.membership.ad").await, "`governance.membership.ad` is not known");
    assert_eq!(notice("governance.membership.add").await, Value::Null);
}

#[tokio::test]
async fn one_request_embeds_only_a_few_texts() {
    let service = EmbeddingService::start().await;
    let (_catalogue, api) = Catalogue::serving(&service.settings("plain"), &[]).await;
    let search = |alias| {
        format!("a{alias}: searchAgentsGraph(text: \"rain {alias}\", textMode: BEST_MATCH, first: 1) {{ total }}")
    };
    assert_mentions(api.error(&format!("{{ {} }}", repeated(450, search))).await, "limit of 16 texts");
    assert!(service.state().texts.len() <= 16);
    api.field(&format!("{{ {} }}", repeated(16, search))).await;
}
