//! `/subgraphs/CHAIN_ID`. The checks in `checks/clients` ask it through the real SDKs.

mod scan;

use alloy_primitives::B256;
use alloy_sol_types::SolValue;

use crate::chain::synced;
use crate::support::node::{Habits, Node, address, word};
use crate::support::*;

async fn ask(api: &Api, query: &str, variables: Value) -> Value {
    api.post("/subgraphs/31337", &json!({"query": query, "variables": variables})).await.json()
}

/// The value of a query's only root field. There must be no error.
async fn field(api: &Api, query: &str, variables: Value) -> Value {
    let mut answer = ask(api, query, variables.clone()).await;
    assert!(answer.get("errors").is_none(), "{query} with {variables}: {answer}");
    answer["data"].as_object_mut().unwrap().values_mut().next().unwrap().take()
}

async fn agent_ids(api: &Api, conditions: Value) -> Value {
    let query = "query($where: Agent_filter) { agents(where: $where) { agentId } }";
    pluck(&field(api, query, json!({"where": conditions})).await, "agentId")
}

#[tokio::test]
async fn an_agent_shows_its_token_and_its_registration() {
    let node = Node::recorded(Habits::default()).await;
    let services = json!([
        {"name": "A2A", "endpoint": "https://tides.example/card.json", "version": "0.3.0", "a2aSkills": ["tide"]},
        {"name": "MCP", "endpoint": "https://tides.example/mcp", "version": "2025-06-18", "mcpTools": ["table"]},
    ]);
    node.chain().register(7_u64, json!({"name": "Tides", "services": services}).to_string());
    node.chain().register(8_u64, "");
    let approval = [word(0xabc_u64), word(0xdef_u64), word(7_u64)];
    node.chain().emit("identity", "Approval(address,address,uint256)", &approval, Vec::new());
    let catalogue = Catalogue::new("").await;
    let api = synced(&catalogue, &node).await;

    let query = "query($id: ID!) { agent(id: $id) { id chainId agentId owner operators totalFeedback
        registrationFile { name a2aVersion mcpVersion a2aSkills mcpTools active } } }";
    let file = json!({"name": "Tides", "a2aVersion": "0.3.0", "mcpVersion": "2025-06-18", "a2aSkills": ["tide"], "mcpTools": ["table"], "active": null});
    assert_eq!(
        field(&api, query, json!({"id": "31337:7"})).await,
        json!({"id": "31337:7", "chainId": "31337", "agentId": "7", "owner": address(0xabc), "operators": [address(0xdef)], "totalFeedback": "0", "registrationFile": file})
    );
    assert_eq!(field(&api, query, json!({"id": "31337:8"})).await["registrationFile"], Value::Null);
    assert_eq!(field(&api, query, json!({"id": "1:7"})).await, Value::Null);
    // On-chain metadata calls this one `roster-clerk`.
    assert_eq!(field(&api, query, json!({"id": "31337:1"})).await["registrationFile"]["name"], "Roster Clerk");
    for (name, expected) in [("Roster Clerk", json!(["1"])), ("roster-clerk", json!([]))] {
        assert_eq!(agent_ids(&api, json!({"registrationFile_": {"name": name}})).await, expected);
    }
    assert_eq!(agent_ids(&api, json!({"operators_contains": [address(0xdef)]})).await, json!(["7"]));
    assert_eq!(field(&api, "{ _meta { block { number } } }", json!({})).await["block"]["number"], 32);

    // ERC-721 clears the approval on a transfer, and needs no event for that.
    let transfer = [word(0xabc_u64), word(0x123_u64), word(7_u64)];
    node.chain().emit("identity", "Transfer(address,address,uint256)", &transfer, Vec::new());
    api.stop().await;
    let api = synced(&catalogue, &node).await;
    assert_eq!(field(&api, query, json!({"id": "31337:7"})).await["operators"], json!([]));
}

#[tokio::test]
async fn feedback_shows_its_responses_and_when_it_was_revoked() {
    let node = Node::recorded(Habits::default()).await;
    node.chain().give_feedback(3, 0xc1, 1, -80, "starred");
    node.chain().emit(
        "reputation",
        "ResponseAppended(uint256,address,uint64,address,string,bytes32)",
        &[word(3_u64), word(0xc1_u64), word(0xabc_u64)],
        (1_u64, "ipfs://reply", B256::ZERO).abi_encode_params(),
    );
    node.chain().revoke_feedback(3, 0xc1, 1);
    let catalogue = Catalogue::new("").await;
    let api = synced(&catalogue, &node).await;
    let query = "query($id: ID!) { feedback(id: $id) { agent { id } value tag1 isRevoked createdAt revokedAt responses { responder responseUri } } }";
    assert_eq!(
        field(&api, query, json!({"id": format!("31337:3:{}:1", address(0xc1).replace('c', "C"))})).await,
        json!({
            "agent": {"id": "31337:3"}, "value": "-80", "tag1": "starred", "isRevoked": true, "createdAt": "1767225960",
            "revokedAt": "1767225984", "responses": [{"responder": address(0xabc), "responseUri": "ipfs://reply"}],
        })
    );

    catalogue.run(&["block", "31337:3"]).await;
    let of_blocked = r#"{ feedbacks(where: {agent: "31337:3"}) { id } }"#;
    assert_eq!(field(api.settled().await, of_blocked, json!({})).await, json!([]));
}

async fn imported(settings: &str) -> (Catalogue, Api) {
    let card = json!({"skills": [{"id": "tide", "tags": ["Sea"]}]});
    let records = [
        json!({"chainId": 31337, "agentId": 1, "rawJson": {"name": "Tides"}, "agentCardJson": card}),
        json!({"chainId": 31337, "agentId": 2}),
        json!({"chainId": 1, "agentId": 3, "rawJson": {"name": "elsewhere"}}),
    ];
    Catalogue::serving(settings, &records).await
}

#[tokio::test]
async fn a_null_is_a_condition_and_a_variable_that_was_not_sent_is_none() {
    let (_catalogue, api) = imported("").await;
    let query = "query($file: String) { agents(where: {registrationFile: $file}) { agentId } }";
    assert_eq!(pluck(&field(&api, query, json!({"file": null})).await, "agentId"), json!(["2"]));
    assert_eq!(pluck(&field(&api, query, json!({})).await, "agentId"), json!(["1", "2"]));
    assert_eq!(agent_ids(&api, json!({"registrationFile_not": null})).await, json!(["1"]));
}

#[tokio::test]
async fn a_skill_filter_takes_ids_and_tags_and_id_in_takes_a_long_list() {
    let (_catalogue, api) = imported("").await;
    for skill in ["tide", "sea"] {
        assert_eq!(agent_ids(&api, json!({"registrationFile_": {"a2aSkills_contains": [skill]}})).await, json!(["1"]));
    }
    let ids = Vec::from_iter((2..20_000).map(|id| format!("31337:{id}")));
    assert_eq!(agent_ids(&api, json!({"id_in": ids})).await, json!(["2"]));
}

#[tokio::test]
async fn what_is_not_served_is_refused_by_name() {
    let (_catalogue, api) = imported("").await;
    for (query, cause) in [
        ("{ validations { id } }", "validations"),
        ("{ agents(block: {number: 1}) { id } }", "block"),
        ("{ agents(where: {luck: 1}) { id } }", "luck"),
        (r#"{ agents(where: {createdAt_gt: "soon"}) { id } }"#, "createdAt_gt"),
        ("{ agents(where: {id_in: null}) { id } }", "`id_in` cannot be null"),
        ("{ agents(first: 10001) { id } }", "10000"),
        ("{ agents(skip: -1) { id } }", "skip"),
    ] {
        assert_mentions(&ask(&api, query, json!({})).await["errors"][0]["message"], cause);
    }
    let reply = api.post("/subgraphs/base", &json!({"query": "{ agents { id } }"})).await;
    assert_eq!(reply.status, 404);
    assert_mentions(reply.text, "chain id");
}

#[tokio::test]
async fn the_key_may_be_in_the_url() {
    let (_catalogue, api) = imported("read_key = 'r'").await;
    for (suffix, status) in [("", 401), ("?key=wrong", 401), ("?key=r", 200)] {
        let reply = api.post(&format!("/subgraphs/31337{suffix}"), &json!({"query": "{ agents { id } }"})).await;
        assert_eq!(reply.status, status, "{suffix}");
    }
}
