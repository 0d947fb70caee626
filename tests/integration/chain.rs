use alloy_primitives::hex;
use alloy_primitives::{Address, B256, Bytes, U256, keccak256};
use alloy_sol_types::SolValue;

use crate::support::node::{Habits, Node, word};
use crate::support::*;

const FEEDBACK: &str = "id clientAddress feedbackIndex value valueDecimals tag1 tag2 isRevoked responseCount timestamp";
const VALIDATION: &str = "requestHash validatorAddress agentId response responseHash tag updatedAt";

/// Syncs with `index`, and gives a server that only reads.
pub async fn synced(catalogue: &Catalogue, node: &Node) -> Api {
    catalogue.configure(&node.settings());
    catalogue.run(&["index"]).await;
    catalogue.configure("");
    catalogue.serve().await
}

async fn whole_state(api: &Api) -> Value {
    let query = format!(
        "{{ feedbacks {{ {FEEDBACK} }} validationRequests {{ {VALIDATION} }} agentMetadata {{ entries {{ id value }} }} status {{ chains {{ indexedBlock skippedLogs error }} }} }}"
    );
    json!([api.everything().await, api.graphql(&query, json!({})).await["data"]])
}

/// Compares with a new catalogue, made from the same blocks on a node without any habit.
pub async fn assert_equals_fresh_sync(api: &Api, node: &Node) {
    let (fresh, plain) = (Catalogue::new("").await, node.twin(Habits::default()).await);
    assert_eq!(whole_state(api).await, whole_state(&synced(&fresh, &plain).await).await);
}

pub async fn assert_recorded_state(api: &Api, context: &str) {
    let expected = json_fixture("chain-expected.json");
    assert_eq!(api.ids(json!({"chainId": 31337})).await, pluck(&expected["agents"], "agentId"), "{context}");
    assert_eq!(api.ids(json!({"a2aSkills_in": [ADD_MEMBER]})).await, json!(["0", "1", "6"]), "{context}");
    for wanted in items(&expected["agents"]) {
        let id = wanted["agentId"].as_str().unwrap();
        let agent = api.agent(&format!("31337:{id}"), "agentIdentityOwnerAccount agentAccount agentUri createdAtTime feedbackCount validationCompletedCount metadata { key value }").await;
        let account = |field: &str| json!(format!("31337:{}", wanted[field].as_str().unwrap()));
        let has_wallet = wanted["getAgentWallet"] != json!(Address::ZERO);
        assert_eq!(agent["agentIdentityOwnerAccount"], account("ownerOf"), "{context}");
        assert_eq!(agent["agentAccount"], account(if has_wallet { "getAgentWallet" } else { "ownerOf" }), "{context}");
        assert_eq!(agent["agentUri"], wanted["tokenURI"], "{context}");
        assert!((1_767_225_600..1_767_226_000).contains(&agent["createdAtTime"].as_i64().unwrap()), "{context}");
        for (key, value) in wanted["getMetadata"].as_object().unwrap() {
            let entry = items(&agent["metadata"]).iter().find(|entry| entry["key"] == *key);
            assert_eq!(&entry.map_or(json!("0x"), |entry| entry["value"].clone()), value, "{context}: {key} of {id}");
        }

        let feedback = api.field(&format!("{{ feedbacks(agentId: {id:?}) {{ {FEEDBACK} }} }}")).await;
        let as_contract_says = items(&feedback).iter().map(|entry| {
            json!({
                "client": entry["clientAddress"], "feedbackIndex": entry["feedbackIndex"], "value": entry["value"], "valueDecimals": entry["valueDecimals"],
                "tag1": entry["tag1"], "tag2": entry["tag2"], "isRevoked": entry["isRevoked"], "responseCount": entry["responseCount"].to_string(),
            })
        });
        assert_eq!(sorted(&as_contract_says.collect()), sorted(&wanted["reputation"]["feedback"]), "{context}");
        assert_eq!(
            agent["feedbackCount"].to_string(),
            wanted["reputation"]["getSummary"][0]["count"].as_str().unwrap_or("0"),
            "{context}"
        );

        let validations = api.field(&format!("{{ validationRequests(agentId: {id:?}) {{ {VALIDATION} }} }}")).await;
        let as_contract_says = items(&validations).iter().map(|entry| {
            json!({
                "requestHash": entry["requestHash"], "validatorAddress": entry["validatorAddress"], "agentId": entry["agentId"],
                "response": entry["response"].as_u64().unwrap_or(0), "responseHash": entry["responseHash"].as_str().map_or(json!(B256::ZERO), Value::from),
                "tag": entry["tag"].as_str().unwrap_or(""), "lastUpdate": entry["updatedAt"].to_string(),
            })
        });
        assert_eq!(as_contract_says.collect::<Value>(), wanted["validation"]["getValidationStatus"], "{context}");
        assert_eq!(
            agent["validationCompletedCount"].to_string(),
            wanted["validation"]["getSummary"]["count"],
            "{context}"
        );
    }
}

#[tokio::test]
async fn the_recorded_logs_give_what_the_contracts_report() {
    let (node, catalogue) = (Node::recorded(Habits::default()).await, Catalogue::new("").await);
    let api = synced(&catalogue, &node).await;
    assert_recorded_state(&api, "plain").await;
    assert_eq!(
        api.agent("31337:0", "agentName feedbackAverageScore origin").await,
        json!({"agentName": "guild-doorkeeper", "feedbackAverageScore": null, "origin": "CHAIN"}),
        "its one rating is revoked, and the rest are measurements"
    );
    let status = catalogue.run_json(&["status"]).await;
    assert_eq!(
        status["chains"],
        json!([{
            "chainId": 31337, "indexedBlock": 29, "headBlock": 29, "error": null, "skippedLogs": 0,
            "state": "CURRENT", "reason": null, "polledAt": NOW,
        }])
    );
}

#[tokio::test]
async fn each_provider_habit_gives_the_same_state() {
    let range_refusals = [
        (400, -32600, "Under the Free tier plan, you can make eth_getLogs requests with up to a 10 block range."),
        (413, -32614, "eth_getLogs is limited to a 10,000 range"),
        (200, -32600, "block range is too wide"),
        (200, -32602, "Block range limit exceeded"),
        (200, -32005, "please limit the query to at most 1000 blocks"),
        (200, -32005, "Maximum allowed number of requested blocks is 1000"),
        (200, -32047, "Max range: 800"),
        (200, -32701, "exceed maximum block range: 50000"),
        (200, -32000, "requested too many blocks, maximum is set to 2048"),
        (200, -32000, "a wording that nobody has seen"),
    ];
    let size_refusals = [
        (200, -32005, "query returned more than 10000 results"),
        (200, -32000, "logs matched by query exceeds limit of 10000"),
        (503, -32020, "backend response too large"),
    ];
    let throttles = [
        (429, 429, "slow down"),
        (200, -32005, "credits limited to 6000/sec"),
        (200, -32007, "100/second request limit reached"),
    ];
    let mut all: Vec<Habits> =
        range_refusals.map(|refusal| Habits { max_blocks: Some((4, refusal)), ..Habits::default() }).into();
    all.extend(size_refusals.map(|refusal| Habits { max_logs: Some((8, refusal)), ..Habits::default() }));
    all.extend(throttles.map(|refusal| Habits { throttles: Some(refusal), ..Habits::default() }));
    all.extend([
        Habits { omits_times: true, ..Habits::default() },
        Habits { refuses_batches: true, ..Habits::default() },
    ]);
    all.push(Habits {
        max_blocks: Some((4, range_refusals[0])),
        throttles: Some(throttles[0]),
        omits_times: true,
        refuses_batches: true,
        ..Habits::default()
    });
    for habits in all {
        let (context, node, catalogue) =
            (format!("{habits:?}"), Node::recorded(habits).await, Catalogue::new("").await);
        let api = synced(&catalogue, &node).await;
        assert_recorded_state(&api, &context).await;
        assert!(node.chain().quirks > 0, "{context}");
        api.stop().await;
    }
}

#[tokio::test]
async fn a_lagging_nodes_empty_list_is_never_read_as_no_agents() {
    for habits in
        [Habits { has_blocks: Some(12), ..Habits::default() }, Habits { has_logs: Some(12), ..Habits::default() }]
    {
        let node = Node::recorded(habits).await;
        let catalogue = Catalogue::new(&node.settings()).await;
        assert!(!catalogue.try_run(&["index"]).await.unwrap().0);
        let status = catalogue.run_json(&["status"]).await;
        assert_eq!(status["chains"][0]["indexedBlock"], Value::Null);
        assert_mentions(&status["chains"][0]["error"], "behind");
        assert_eq!(status["chains"][0]["headBlock"], 29);
        node.chain().habits = Habits::default();
        assert_recorded_state(&synced(&catalogue, &node).await, "after the lag").await;
    }
}

#[tokio::test]
async fn logs_left_out_before_an_empty_last_block_are_noticed() {
    let node = Node::recorded(Habits { ranges_have_logs: Some(30), ..Habits::default() }).await;
    node.chain().register(99_u64, "");
    node.chain().mine(2);
    let catalogue = Catalogue::new(&node.settings()).await;
    assert!(!catalogue.try_run(&["index"]).await.unwrap().0);
    assert_mentions(catalogue.run_json(&["status"]).await, "left out the newest logs");
}

#[tokio::test]
async fn restarts_in_the_middle_neither_skip_nor_repeat_an_event() {
    let node =
        Node::recorded(Habits { max_blocks: Some((1, (200, -32600, "up to a 1 block range"))), ..Habits::default() })
            .await;
    let catalogue = Catalogue::new(&node.settings()).await;
    let mut stops = Vec::new();
    while stops.last() != Some(&json!(29)) {
        node.chain().habits.breaks_after = Some(14);
        let api = catalogue.serve().await;
        let chain = async || api.field("{ status { chains { indexedBlock error } } }").await["chains"][0].take();
        eventually("the node breaks", async || {
            node.chain().habits.breaks_after == Some(0) || chain().await["indexedBlock"] == 29
        })
        .await;
        api.stop().await;
        stops.push(catalogue.run_json(&["status"]).await["chains"][0]["indexedBlock"].take());
        assert!(stops.len() < 100, "no progress: {stops:?}");
    }
    assert!(stops.len() > 2, "{stops:?}");
    catalogue.configure("");
    assert_recorded_state(&catalogue.serve().await, "after restarts").await;
}

#[tokio::test]
async fn failover_passes_a_dead_node_and_one_of_another_chain() {
    let (dead, wrong, good) = (
        Node::recorded(Habits { breaks_after: Some(0), ..Habits::default() }).await,
        Node::recorded(Habits::default()).await,
        Node::recorded(Habits::default()).await,
    );
    wrong.chain().id = 5;
    let catalogue = Catalogue::new(&good.settings_with(&[&format!("{}/v2/sekrit-token", wrong.url)])).await;
    let refused = finish(catalogue.command(&["index"])).await;
    assert_eq!(refused.code, 1);
    assert_mentions(&refused.stderr, "serves chain 5, not chain 31337");
    assert!(!format!("{refused:?}").contains("sekrit"));

    let catalogue = Catalogue::new(&good.settings_with(&[&dead.url, &wrong.url, &good.url])).await;
    catalogue.run(&["index"]).await;
    assert_recorded_state(&catalogue.serve().await, "failover").await;
}

#[tokio::test]
async fn a_reorg_at_any_block_ends_in_the_state_of_a_fresh_sync() {
    for height in [1, 14, 17, 20, 23, 26, 29] {
        let node = Node::recorded(Habits::default()).await;
        let (_catalogue, api) = Catalogue::serving(&node.settings(), &[]).await;
        let reached = async |block: usize| {
            api.field("{ status { chains { indexedBlock } } }").await["chains"][0]["indexedBlock"] == block
        };
        eventually("the first sync", async || reached(29).await).await;
        let (blocks, logs) = {
            let mut chain = node.chain();
            let original = (chain.blocks.clone(), chain.logs.clone());
            chain.truncate(height);
            chain.register(77_u64, r#"{"name": "forked"}"#);
            chain.mine(31 - height);
            original
        };
        eventually("the fork", async || reached(31).await).await;
        assert_eq!(api.agent("31337:77", "agentName").await["agentName"], "forked");
        assert_equals_fresh_sync(&api, &node).await;

        {
            let mut chain = node.chain();
            (chain.blocks, chain.logs) = (blocks, logs);
            chain.mine(5);
        }
        eventually("the first chain wins again", async || reached(34).await).await;
        assert_recorded_state(&api, &format!("reorg at {height}")).await;
        api.stop().await;
    }
}

#[tokio::test]
async fn a_reorg_of_256_blocks_is_undone_and_a_deeper_one_stops_the_chain() {
    for (depth, can_undo) in [(256, true), (257, false)] {
        let node = Node::recorded(Habits::default()).await;
        (0..600_u64)
            .for_each(|id| if id % 50 == 44 { node.chain().register(100 + id, "") } else { node.chain().mine(1) });
        let catalogue = Catalogue::new("").await;
        let api = synced(&catalogue, &node).await;
        let before = api.everything().await;
        node.chain().truncate(630 - depth);
        node.chain().mine(depth + 1);
        catalogue.configure(&node.settings());
        assert_eq!(catalogue.try_run(&["index"]).await.unwrap().0, can_undo);
        if !can_undo {
            assert_mentions(catalogue.run(&["status"]).await, "reorg deeper than 256 blocks");
            assert_eq!(api.everything().await, before);
            catalogue.run(&["remove", "--chain", "31337"]).await;
            catalogue.run(&["index"]).await;
        }
        assert_ne!(api.everything().await, before);
        assert_equals_fresh_sync(&api, &node).await;
    }
}

#[tokio::test]
async fn v1_events_are_read_and_undone() {
    let (node, catalogue) = (Node::recorded(Habits::default()).await, Catalogue::new("").await);
    let (agent, client, request) = (word(5_u64), word(0xc1_u64), B256::repeat_byte(9));
    let feedback = |score: u64| {
        let tag = B256::right_padding_from(b"starred");
        node.chain().emit(
            "reputation",
            "NewFeedback(uint256,address,uint8,bytes32,bytes32,string,bytes32)",
            &[agent, client, tag],
            (score, B256::ZERO, "", B256::ZERO).abi_encode_params(),
        );
    };
    node.chain().emit(
        "identity",
        "UriUpdated(uint256,string,address)",
        &[agent, client],
        (r#"{"a2aSkills": ["v1"]}"#,).abi_encode_params(),
    );
    node.chain().emit(
        "validation",
        "ValidationRequest(address,uint256,string,bytes32)",
        &[client, agent, request],
        ("",).abi_encode_params(),
    );
    node.chain().emit(
        "validation",
        "ValidationResponse(address,uint256,bytes32,uint8,string,bytes32,bytes32)",
        &[client, agent, request],
        (70_u64, "", B256::ZERO, B256::ZERO).abi_encode_params(),
    );
    [80, 90, 10].into_iter().for_each(feedback);
    node.chain().emit(
        "reputation",
        "FeedbackRevoked(uint256,address,uint64)",
        &[agent, client, word(3_u64)],
        Vec::new(),
    );
    let api = synced(&catalogue, &node).await;
    let state = api.agent("31337:5", "a2aSkills feedbackCount feedbackAverageScore validationCompletedCount").await;
    assert_eq!(
        state,
        json!({"a2aSkills": ["v1"], "feedbackCount": 2, "feedbackAverageScore": 85.0, "validationCompletedCount": 1})
    );
    assert_eq!(
        api.field(r#"{ feedbacks(agentId: "5", limit: 1) { tag1 feedbackIndex isRevoked } }"#).await,
        json!([{"tag1": "starred", "feedbackIndex": "3", "isRevoked": true}])
    );

    node.chain().truncate(34);
    feedback(20);
    node.chain().mine(5);
    catalogue.configure(&node.settings());
    catalogue.run(&["index"]).await;
    assert_eq!(api.agent("31337:5", "feedbackAverageScore").await["feedbackAverageScore"], 50.0);
    assert_equals_fresh_sync(&api, &node).await;
}

#[tokio::test]
async fn nothing_that_can_be_written_on_chain_stalls_the_cursor() {
    let (node, catalogue) = (Node::recorded(Habits::default()).await, Catalogue::new("").await);
    {
        let mut chain = node.chain();
        chain.register(U256::MAX, b"\xff\0\xfe");
        chain.register(8_u64, "x".repeat(4 << 20));
        let entry = (Bytes::from(b"k\0\xff".repeat(5000)), Bytes::from(vec![0xff; 1 << 20])).abi_encode_params();
        chain.emit("identity", "MetadataSet(uint256,string,string,bytes)", &[word(8_u64), B256::ZERO], entry);
        let feedback = (1_u64, i128::MIN, 255_u64, "\0", "", "", "", B256::ZERO).abi_encode_params();
        chain.emit(
            "reputation",
            "NewFeedback(uint256,address,uint64,int128,uint8,string,string,string,string,string,bytes32)",
            &[word(8_u64), B256::ZERO, B256::ZERO],
            feedback,
        );
        chain.emit("identity", "Registered(uint256,string,address)", &[word(9_u64), B256::ZERO], vec![0xff; 33]);
        chain.emit("identity", "Unheard(uint256)", &[], Vec::new());
        chain.emit(
            "reputation",
            "Registered(uint256,string,address)",
            &[word(9_u64), B256::ZERO],
            ("",).abi_encode_params(),
        );
        chain.register(10_u64, r#"{"name": "after"}"#);
    }
    let api = synced(&catalogue, &node).await;
    assert_eq!(
        api.field("{ status { chains { indexedBlock skippedLogs } } }").await["chains"],
        json!([{"indexedBlock": 37, "skippedLogs": 3}])
    );
    assert_eq!(items(&api.ids(json!({})).await)[7..], [json!("8"), json!("10"), json!(U256::MAX.to_string())]);
    assert_eq!(api.agent(&format!("31337:{}", U256::MAX), "agentUri").await["agentUri"], "\u{fffd}\0\u{fffd}");
    assert_eq!(
        api.field(r#"{ feedbacks(agentId: "8") { value tag1 } }"#).await,
        json!([{"value": i128::MIN.to_string(), "tag1": "\0"}])
    );
}

#[tokio::test]
async fn a_contracts_controller_is_the_first_answer_that_is_not_zero() {
    let (node, catalogue) = (Node::recorded(Habits::default()).await, Catalogue::new("").await);
    let holders = pluck(&json_fixture("chain-expected.json")["agents"], "ownerOf");
    let controller = |byte: u8| Address::repeat_byte(byte);
    for (agent, function, answer) in [
        (0, "owner()", controller(1).abi_encode()),
        (1, "owner()", Address::ZERO.abi_encode()),
        (1, "getOwner()", controller(2).abi_encode()),
        (3, "owners()", vec![controller(3), controller(4)].abi_encode()),
    ] {
        let call =
            (holders[agent].as_str().unwrap().to_owned(), format!("0x{}", hex::encode(&keccak256(function)[..4])));
        node.chain().calls.insert(call, format!("0x{}", hex::encode(answer)));
    }
    let api = synced(&catalogue, &node).await;
    for (agent, expected) in
        [(0, json!(controller(1))), (1, json!(controller(2))), (3, json!(controller(3))), (4, holders[4].clone())]
    {
        let found = api.agent(&format!("31337:{agent}"), "eoaAgentIdentityOwnerAccount").await;
        assert_eq!(found["eoaAgentIdentityOwnerAccount"], format!("31337:{}", expected.as_str().unwrap()));
    }
    assert_eq!(api.ids(json!({"eoaAgentIdentityOwnerAccount": controller(3)})).await, json!(["3"]));
}

#[tokio::test]
async fn a_safe_is_asked_for_its_owners_with_and_without_multicall() {
    for has_multicall in [false, true] {
        let node = Node::recorded(Habits { has_multicall, ..Habits::default() }).await;
        node.chain().register(7_u64, "");
        let call = (node::address(0xabc), format!("0x{}", hex::encode(&keccak256("getOwners()")[..4])));
        let signers = vec![Address::repeat_byte(5), Address::repeat_byte(6)];
        node.chain().calls.insert(call, format!("0x{}", hex::encode(signers.abi_encode())));
        let catalogue = Catalogue::new("").await;
        let api = synced(&catalogue, &node).await;
        assert_eq!(api.ids(json!({"eoaAgentIdentityOwnerAccount": signers[0]})).await, json!(["7"]));
    }
}

#[tokio::test]
async fn a_failing_chain_leaves_the_others_running_and_the_chain_wins_over_an_import() {
    let (broken, good) = (
        Node::recorded(Habits { breaks_after: Some(0), ..Habits::default() }).await,
        Node::recorded(Habits::default()).await,
    );
    broken.chain().id = 5;
    let stale = json!({"chainId": 31337, "agentId": 0, "agentUri": "stale", "rawJson": {"a2aSkills": ["stale"]}, "atiOverallScore": 7});
    let settings = broken.settings() + &good.settings().replace("poll_ms = 50", "poll_ms = 600000");
    let (_catalogue, api) = Catalogue::serving(&settings, &[stale]).await;
    let chains = async || api.field("{ status { chains { indexedBlock error } } }").await["chains"].take();
    eventually("one fails and one syncs", async || {
        chains().await[0]["error"].is_string() && chains().await[1]["indexedBlock"] == 29
    })
    .await;
    assert_recorded_state(&api, "beside a failing chain").await;
    assert_eq!(api.ids(json!({"or": [{"a2aSkills_in": ["stale"]}, {"atiOverallScore_gt": 7}]})).await, json!([]));
    assert_eq!(api.agent("31337:0", "atiOverallScore").await["atiOverallScore"], 7);

    good.chain().register(7_u64, r#"{"name": "brand new"}"#);
    assert_eq!(
        api.field(r#"mutation { indexAgent(chainId: 31337, agentId: "7") { success } }"#).await["success"],
        true
    );
    assert_eq!(api.field(r#"{ agent(chainId: 31337, agentId: "7") { agentName } }"#).await["agentName"], "brand new");
}

#[tokio::test]
async fn a_chain_followed_from_a_later_block_hides_nothing_imported_and_feedback_alone_makes_no_agent() {
    let node = Node::recorded(Habits { hides_state: true, ..Habits::default() }).await;
    let catalogue = Catalogue::new("").await;
    let imported = |id: u64| {
        json!({
            "chainId": 31337, "agentId": id, "metadata": [{"key": "agentName", "valueText": "imported name"}],
            "feedbackCount": 500, "feedbackAverageScore": 90.5, "validationCompletedCount": 3,
        })
    };
    catalogue.import(&[imported(0)]).await;
    node.chain().give_feedback(0, 0xc1, 1, 10, "starred");
    node.chain().give_feedback(1, 0xc1, 1, 10, "starred");
    catalogue.configure(&format!("{}start_block = 30", node.settings()));
    catalogue.run(&["index"]).await;
    catalogue.configure("");
    let api = catalogue.serve().await;
    assert_eq!(
        api.agent("31337:0", "agentName feedbackCount feedbackAverageScore validationCompletedCount").await,
        json!({"agentName": "imported name", "feedbackCount": 500, "feedbackAverageScore": 90.5, "validationCompletedCount": 3})
    );
    assert_eq!(api.ids(json!({})).await, json!(["0"]));
    assert_eq!(catalogue.run(&["export"]).await.lines().count(), 1);

    let late = catalogue.import(&[json!({"chainId": 31337, "agentId": 1, "agentName": "late"})]).await;
    assert_eq!(late["added"], 1);
    assert_eq!(api.agent("31337:1", "agentName feedbackCount").await, json!({"agentName": "late", "feedbackCount": 1}));
}
