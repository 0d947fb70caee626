//! GraphQL's rules of execution. `checks/clients` also compares random queries with graphql-js.

use serde_json::{Value, json};

use crate::support::*;

async fn body(api: &Api, query: &str) -> (u16, String) {
    let request = api.request("POST", "/graphql").header("accept", "application/graphql-response+json");
    let response = request.json(&json!({"query": query})).send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

#[tokio::test]
async fn skipped_fields_leave_empty_objects_and_the_others_keep_their_order() {
    let (_catalogue, api) = Catalogue::serving("", &[record(1, &["a"]), record(2, &["b"])]).await;
    for (query, data) in [
        ("query($b:Boolean=false){searchAgentsGraph @include(if:$b){total}}", "{}"),
        ("{agents{id @skip(if:true)}}", r#"{"agents":[{},{}]}"#),
        ("{searchAgentsGraph{total @skip(if:true)}}", r#"{"searchAgentsGraph":{}}"#),
        (
            "{z:searchAgentsGraph{skillCounts(first:1){count} total} a:__typename}",
            r#"{"z":{"skillCounts":[{"count":1}],"total":2},"a":"Query"}"#,
        ),
    ] {
        assert_eq!(body(&api, query).await, (200, format!(r#"{{"data":{data}}}"#)), "{query}");
    }
}

#[tokio::test]
async fn a_field_that_fails_is_null_up_to_the_first_parent_that_may_be() {
    let (_catalogue, api) = Catalogue::serving("", &[record(1, &["a"])]).await;
    let many = Value::from_iter((0..20_000).map(|index| index.to_string()));
    let failing = "reputation(reviewers: $many) { rating }";
    for (selection, data) in [
        (format!(r#"agent(chainId: 1, agentId: "1") {{ id {failing} }}"#), json!({"agent": null, "countAgents": 1})),
        (format!("agents {{ id {failing} }}"), Value::Null),
        (
            format!("searchAgentsAdvanced {{ agents {{ {failing} }} }}"),
            json!({"searchAgentsAdvanced": {"agents": [null]}, "countAgents": 1}),
        ),
    ] {
        let query = format!("query($many: [String!]) {{ {selection} countAgents }}");
        let answer = api.graphql(&query, json!({"many": many})).await;
        assert_eq!(answer.get("data"), Some(&data), "{selection}");
        assert_eq!(items(&answer["errors"]).len(), 1, "{answer}");
    }
}

#[tokio::test]
async fn conflicting_fields_and_missing_variables_are_refused_before_execution() {
    let (_catalogue, api) = Catalogue::serving("", &[]).await;
    for query in [
        "{agents{...A ...B}} fragment A on Agent{x:id} fragment B on Agent{x:agentName}",
        "{agents{x:id} agents{x:agentName @skip(if:true)}}",
        "{... on Query{countAgents(chainId:1)} countAgents(chainId:2)}",
        "query($b:Boolean!){countAgents @skip(if:$b)}",
    ] {
        let (status, text) = body(&api, query).await;
        assert!(status == 400 && text.starts_with(r#"{"errors":"#), "{query}: {text}");
        assert_mentions(text, "GRAPHQL_VALIDATION_FAILED");
    }
}
