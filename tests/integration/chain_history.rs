//! Nodes that prune, cap or withhold logs. Every test ends in the state of a plain sync.

use std::process::Stdio;

use crate::chain::{assert_equals_fresh_sync, synced};
use crate::support::node::{Habits, Node, Refusal};
use crate::support::*;

const NO_LOGS: Refusal = (200, -32601, "the method eth_getLogs is disabled");
const NO_CALLS: Refusal = (200, -32601, "the method eth_call is disabled");
const PRUNED: Refusal = (200, 4444, "pruned history unavailable");
const TEN_BLOCKS: Refusal = (400, -32600, "you can make eth_getLogs requests with up to a 10 block range");
const AGENTS: usize = 100;
/// Only 13 agents were registered from this block on.
const KEPT_FROM: usize = 830;

/// The recorded chain, and then an agent in every tenth block. Some change their URI or get feedback.
async fn long_chain(habits: Habits) -> Node {
    let node = Node::recorded(habits).await;
    let mut chain = node.chain();
    for id in 7..AGENTS as u64 {
        chain.register(id, format!(r#"{{"name": "first name {id}"}}"#));
        chain.set_uri(id, &format!(r#"{{"name": "agent {id}", "a2aSkills": ["found"]}}"#));
        chain.give_feedback(id - 1, 0xc1, 1, 80, "starred");
        chain.mine(7);
    }
    drop(chain);
    node
}

async fn chain_status(catalogue: &Catalogue) -> Value {
    catalogue.run_json(&["status"]).await["chains"][0].take()
}

/// What the registry's state alone can tell.
async fn tokens(api: &Api) -> Value {
    let fields = "agentId agentUri agentIdentityOwnerAccount agentAccount a2aSkills";
    let query = format!(r#"{{ searchAgentsGraph(first: 1000, orderBy: agentId) {{ agents {{ {fields} }} }} }}"#);
    api.settled().await.field(&query).await["agents"].take()
}

async fn assert_has_every_token(api: &Api, node: &Node) {
    let (fresh, plain) = (Catalogue::new("").await, node.twin(Habits::default()).await);
    assert_eq!(tokens(api).await, tokens(&synced(&fresh, &plain).await).await);
}

async fn assert_index_completes(catalogue: &Catalogue, settings: &str, api: &Api, node: &Node) {
    catalogue.configure(settings);
    catalogue.run(&["index"]).await;
    assert_eq!(chain_status(catalogue).await["state"], "CURRENT");
    assert_equals_fresh_sync(api, node).await;
}

#[tokio::test]
async fn a_node_that_lacks_logs_gives_every_agent_and_a_good_one_adds_the_rest() {
    let pruned = Habits { pruned_before: KEPT_FROM, ..Habits::default() };
    let cases = [
        (pruned.clone(), "agent 0's registration"),
        (Habits { admits_pruning: Some(PRUNED), ..pruned.clone() }, "agent 0's registration"),
        (Habits { pruned_before: 5000, ..pruned }, "agent 0's registration"),
        (Habits { refuses_logs: Some(NO_LOGS), ..Habits::default() }, "gives no logs"),
    ];
    for (habits, reason) in cases {
        for has_multicall in [false, true] {
            let node = long_chain(Habits { has_multicall, ..habits.clone() }).await;
            let catalogue = Catalogue::new("").await;
            let api = synced(&catalogue, &node).await;
            let status = chain_status(&catalogue).await;
            assert_eq!(status["state"], "INCOMPLETE", "{habits:?}");
            assert_mentions(&status["reason"], reason);
            assert_has_every_token(&api, &node).await;
            assert_eq!(node.calls_of("eth_call") < 30, has_multicall, "{habits:?}");

            let good = node.twin(Habits::default()).await;
            assert_index_completes(&catalogue, &node.settings_with(&[&node.url, &good.url]), &api, &good).await;
            api.stop().await;
        }
    }
}

#[tokio::test]
async fn agents_that_are_known_to_be_missing_fail_the_run() {
    let node =
        long_chain(Habits { pruned_before: KEPT_FROM, refuses_contracts: Some(NO_CALLS), ..Habits::default() }).await;
    let catalogue = Catalogue::new(&node.settings()).await;
    assert!(!catalogue.try_run(&["index"]).await.unwrap().0);
    assert_mentions(&chain_status(&catalogue).await["reason"], "Agents are missing too");
    assert_eq!(chain_status(&catalogue).await["state"], "INCOMPLETE");

    catalogue.configure("");
    let api = catalogue.serve().await;
    node.chain().habits = Habits::default();
    assert_index_completes(&catalogue, &node.settings(), &api, &node).await;
}

#[tokio::test]
async fn a_hole_that_an_earlier_release_stored_is_found_and_filled() {
    let node = long_chain(Habits::default()).await;
    let (pruned, catalogue) = (node.twin(Habits::default()).await, Catalogue::new("").await);
    // With no state to read, and then no notes on coverage, the catalogue is as that release left it.
    pruned.chain().logs.retain(|log| node::number(&log["blockNumber"]) >= KEPT_FROM);
    pruned.chain().habits.refuses_contracts = Some(NO_CALLS);
    catalogue.configure(&pruned.settings());
    catalogue.try_run(&["index"]).await.unwrap();
    catalogue.sql("UPDATE chains SET coverage = NULL, state = NULL, error = NULL, polled_at = NULL").await;
    catalogue.configure("");
    let api = catalogue.serve().await;
    assert_eq!(items(&api.ids(json!({})).await).len(), 13);
    assert_index_completes(&catalogue, &node.settings(), &api, &node).await;
}

#[tokio::test]
async fn the_first_released_format_goes_on_from_its_cursor_without_a_replay() {
    let (catalogue, node) =
        (crate::compatibility::copy_of_fixture("catalogue-v1", ""), long_chain(Habits::default()).await);
    let api = synced(&catalogue, &node).await;
    assert_eq!(chain_status(&catalogue).await["state"], "CURRENT");
    assert_eq!(items(&api.ids(json!({"chainId": 31337})).await).len(), AGENTS);
    assert_eq!(api.agent("31337:0", "feedbackCount").await["feedbackCount"], 2);
}

#[tokio::test]
async fn errors_of_a_good_primary_do_not_hand_the_backfill_to_a_pruned_fallback() {
    let flaky =
        Habits { is_flaky: true, max_blocks: Some((20, (200, -32600, "up to a 20 block range"))), ..Habits::default() };
    let primary = long_chain(flaky).await;
    let fallback = primary.twin(Habits { pruned_before: KEPT_FROM, ..Habits::default() }).await;
    let (catalogue, api) = Catalogue::serving(&primary.settings_with(&[&primary.url, &fallback.url]), &[]).await;
    eventually("the backfill ends", async || chain_status(&catalogue).await["state"] == "CURRENT").await;

    // A failed poll rightly shows in the status, so the polls must succeed before it is compared.
    primary.chain().habits.is_flaky = false;
    let requests = || primary.chain().requests + fallback.chain().requests;
    let after_some_polls = requests() + 10;
    eventually("polls that succeed", async || {
        requests() > after_some_polls && chain_status(&catalogue).await["state"] == "CURRENT"
    })
    .await;
    assert_equals_fresh_sync(&api, &primary).await;
    assert!(primary.chain().quirks > 3 && fallback.chain().requests > 0);
}

#[tokio::test]
async fn without_logs_new_ids_are_found_and_old_ones_are_read_again() {
    let node = Node::recorded(Habits { refuses_logs: Some(NO_LOGS), ..Habits::default() }).await;
    let (catalogue, api) = Catalogue::serving(&node.settings(), &[]).await;
    eventually("the first reading", async || chain_status(&catalogue).await["state"] == "INCOMPLETE").await;
    node.chain().register(7_u64, r#"{"a2aSkills": ["late"]}"#);
    node.chain().set_uri(3, r#"{"a2aSkills": ["late"]}"#);
    eventually("both changes", async || api.ids(json!({"a2aSkills_in": ["late"]})).await == json!(["3", "7"])).await;

    node.chain().habits = Habits::default();
    eventually("the logs", async || chain_status(&catalogue).await["state"] == "CURRENT").await;
    assert_equals_fresh_sync(&api, &node).await;
}

#[tokio::test]
async fn under_a_tight_cap_the_agents_come_first_and_each_range_costs_one_call() {
    let capped = Habits { max_blocks: Some((10, TEN_BLOCKS)), has_multicall: true, ..Habits::default() };
    let node = long_chain(Habits { breaks_after: Some(40), ..capped }).await;
    node.chain().mine(10_000);
    let (catalogue, api) = Catalogue::serving(&node.settings(), &[]).await;
    eventually("the node breaks", async || node.chain().habits.breaks_after == Some(0)).await;
    assert_has_every_token(&api, &node).await;
    assert!(chain_status(&catalogue).await["indexedBlock"].as_i64() < Some(500));
    api.stop().await;

    node.chain().habits.breaks_after = None;
    let api = synced(&catalogue, &node).await;
    let calls = node.chain().methods.len();
    let ranges = node.chain().blocks.len() / 10;
    assert!(calls * 10 <= ranges * 11, "{calls} calls for {ranges} ranges");
    assert_equals_fresh_sync(&api, &node).await;
}

#[tokio::test]
async fn a_log_that_comes_late_is_still_applied() {
    let node = Node::recorded(Habits::default()).await;
    let (catalogue, api) = Catalogue::serving(&node.settings(), &[]).await;
    eventually("the first sync", async || chain_status(&catalogue).await["state"] == "CURRENT").await;
    let late = {
        let mut chain = node.chain();
        chain.give_feedback(3, 0xc1, 1, 80, "starred");
        chain.mine(20);
        chain.logs.pop().unwrap()
    };
    eventually("the blocks", async || chain_status(&catalogue).await["indexedBlock"] == 50).await;
    node.chain().logs.push(late);
    eventually("the log", async || api.agent("31337:3", "feedbackCount").await["feedbackCount"] == 1).await;
    eventually("the head", async || chain_status(&catalogue).await["indexedBlock"] == 50).await;
    assert_equals_fresh_sync(&api, &node).await;
}

#[tokio::test]
async fn a_process_that_is_killed_while_it_reads_the_state_is_continued() {
    let node =
        long_chain(Habits { refuses_logs: Some(NO_LOGS), contract_calls_left: Some(150), ..Habits::default() }).await;
    let catalogue = Catalogue::new(&node.settings()).await;
    let process = Process(catalogue.command(&["index"]).stderr(Stdio::null()).spawn().unwrap());
    eventually("half of the reading", async || node.chain().habits.contract_calls_left == Some(0)).await;
    drop(process);
    let stored = catalogue.run(&["export"]).await.lines().count();
    assert!((1..AGENTS).contains(&stored), "{stored}");

    catalogue.sql("UPDATE chains SET leased_until = 0").await;
    node.chain().habits.contract_calls_left = None;
    let api = synced(&catalogue, &node).await;
    assert_has_every_token(&api, &node).await;
    node.chain().habits = Habits::default();
    assert_index_completes(&catalogue, &node.settings(), &api, &node).await;
}

#[tokio::test]
async fn old_logs_that_are_refused_in_any_words_lead_to_the_registrys_state() {
    for refusal in [
        (200, -32000, "old data not available due to pruning"),
        (200, -32602, "no such thing here"),
        (200, -32000, "block not found"),
        (200, -32000, "outside the served range"),
        (403, -32000, "upgrade your plan"),
        (500, -32603, "internal error"),
    ] {
        let old = Habits { pruned_before: KEPT_FROM, admits_pruning: Some(refusal), ..Habits::default() };
        let all = Habits { refuses_logs: Some(refusal), ..Habits::default() };
        for habits in [old].into_iter().chain(Some(all).filter(|_| refusal.2 != "block not found")) {
            let (node, catalogue) =
                (long_chain(Habits { has_multicall: true, ..habits }).await, Catalogue::new("").await);
            let api = synced(&catalogue, &node).await;
            assert_eq!(chain_status(&catalogue).await["state"], "INCOMPLETE", "{refusal:?}");
            assert_eq!(items(&tokens(&api).await).len(), AGENTS, "{refusal:?}");
        }
    }
}
