//! What an operator is told about a chain, and what following it costs.

use crate::chain::assert_equals_fresh_sync;
use crate::support::host::Host;
use crate::support::node::{Habits, Node};
use crate::support::*;

const HOUR: u64 = 3600;

async fn chain_status(api: &Api) -> Value {
    api.field("{ status { chains { state reason polledAt indexedBlock } } }").await["chains"][0].take()
}

async fn wait_for_state(api: &Api, state: &str) -> Value {
    let mut status = Value::Null;
    eventually(state, async || {
        status = chain_status(api).await;
        status["state"] == state
    })
    .await;
    status
}

#[tokio::test]
async fn a_fault_shows_everywhere_and_clears_when_the_node_recovers() {
    let node = Node::recorded(Habits::default()).await;
    let (catalogue, api) = Catalogue::serving(&node.settings(), &[]).await;
    assert_eq!(wait_for_state(&api, "CURRENT").await["polledAt"], NOW);
    for (refusal, state) in [((429, 429, "slow down"), "THROTTLED"), ((500, -32603, "on fire"), "FAILING")] {
        node.chain().habits.refuses_all = Some(refusal);
        let status = wait_for_state(&api, state).await;
        assert_mentions(&status["reason"], refusal.2);
        assert_mentions(catalogue.run(&["status"]).await, state);
        let metrics = api.get("/metrics").await.text;
        assert_mentions(&metrics, &format!(r#"agentdex_chain_state{{chain_id="31337",state="{state}"}} 1"#));
        assert_mentions(&metrics, r#"agentdex_chain_state{chain_id="31337",state="CURRENT"} 0"#);
    }
    catalogue.advance(5);
    assert_mentions(api.get("/metrics").await.text, &format!(r#"polled_at_seconds{{chain_id="31337"}} {NOW}"#));
    node.chain().habits = Habits::default();
    assert_eq!(wait_for_state(&api, "CURRENT").await["polledAt"], NOW + 5);
    assert_equals_fresh_sync(&api, &node).await;
}

#[tokio::test]
async fn an_old_head_is_a_stall_unless_the_chain_makes_blocks_on_demand() {
    let node = Node::recorded(Habits::default()).await;
    let (_catalogue, api) = Catalogue::serving(&format!("{}stall_seconds = 600", node.settings()), &[]).await;
    assert_mentions(&wait_for_state(&api, "STALLED").await["reason"], "is from 2026-01-01");
    assert_eq!(items(&api.ids(json!({})).await).len(), 7);

    let (_catalogue, api) = Catalogue::serving(&format!("{}stall_seconds = 0", node.settings()), &[]).await;
    wait_for_state(&api, "CURRENT").await;
}

#[tokio::test]
async fn a_node_whose_head_stands_still_is_failed_over() {
    let stalled = Node::recorded(Habits::default()).await;
    let good = stalled.twin(Habits::default()).await;
    let (_catalogue, api) = Catalogue::serving(&good.settings_with(&[&stalled.url, &good.url]), &[]).await;
    wait_for_state(&api, "CURRENT").await;
    good.chain().register(7_u64, "");
    good.chain().mine(5);
    eventually("the other node's blocks", async || chain_status(&api).await["indexedBlock"] == 35).await;
    wait_for_state(&api, "CURRENT").await;
    assert_equals_fresh_sync(&api, &good).await;
}

#[tokio::test]
async fn a_chain_that_nobody_follows_says_so_but_cron_gets_its_time() {
    let node = Node::recorded(Habits::default()).await;
    let (catalogue, api) = Catalogue::serving(&node.settings(), &[]).await;
    wait_for_state(&api, "CURRENT").await;
    api.stop().await;
    catalogue.configure("");
    let api = catalogue.serve().await;
    assert_eq!(chain_status(&api).await["state"], "NOT_FOLLOWED");

    catalogue.configure(&node.settings());
    for (gap, state) in
        [(HOUR, "CURRENT"), (24 * HOUR, "NOT_FOLLOWED"), (25 * HOUR, "CURRENT"), (51 * HOUR, "NOT_FOLLOWED")]
    {
        catalogue.run(&["index"]).await;
        catalogue.advance(gap);
        assert_eq!(chain_status(&api).await["state"], state, "after {gap} s");
    }
}

#[tokio::test]
async fn a_poll_costs_little_more_than_two_calls_however_many_blocks_it_brings() {
    for blocks_per_poll in [1, 6, 48] {
        let node = Node::recorded(Habits { has_multicall: true, ..Habits::default() }).await;
        node.chain().mine(300);
        let (_catalogue, api) = Catalogue::serving(&node.settings(), &[]).await;
        wait_for_state(&api, "CURRENT").await;
        node.chain().methods.clear();
        for _ in 0..32 {
            node.chain().mine(blocks_per_poll);
            let head = node.chain().blocks.len() - 1;
            eventually("the next poll", async || chain_status(&api).await["indexedBlock"] == head).await;
        }
        assert_mentions(api.get("/metrics").await.text, r#"rpc_calls_total{chain_id="31337",method="eth_getLogs"}"#);
        api.stop().await;
        // 7,200 polls make a day. Each asks for the head once.
        let calls = node.chain().methods.len();
        let polls = node.calls_of("latest");
        assert!(calls * 7200 <= polls * 20_000, "{calls} calls in {polls} polls of {blocks_per_poll} blocks");
    }
}

#[tokio::test]
async fn index_agent_tells_the_chains_result_from_the_documents() {
    let (host, node) = (Host::start().await, Node::recorded(Habits::default()).await);
    node.chain().truncate(1);
    let endpoint = host.put("/card.json", card(&["old"]));
    node.chain().register(0_u64, record_with_endpoint(0, &endpoint)["rawJson"].to_string());
    let settings = format!("no_fetch = false\nallow_network = '127.0.0.1'\n{}", node.settings());
    let (_catalogue, api) = Catalogue::serving(&settings, &[]).await;
    eventually("the card", async || api.ids(json!({"a2aSkills_in": ["old"]})).await == json!(["0"])).await;
    let refresh = async |id: u64| {
        let fields = "success message chainErrors documentErrors";
        api.field(&format!(r#"mutation {{ indexAgent(chainId: 31337, agentId: "{id}") {{ {fields} }} }}"#)).await
    };

    node.chain().habits.refuses_all = Some((500, -32603, "on fire"));
    host.put("/card.json", card(&["new"]));
    let known = refresh(0).await;
    assert_eq!((&known["success"], &known["documentErrors"]), (&json!(true), &json!([])));
    assert_mentions(&known["chainErrors"][0], "on fire");
    assert_eq!(api.ids(json!({"a2aSkills_in": ["new"]})).await, json!(["0"]));
    assert_mentions(&refresh(1).await["message"], "its chain could not be read");
}
