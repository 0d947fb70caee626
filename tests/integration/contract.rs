//! The behaviour of each root field of the Agentic Trust client's contract.

use crate::schemas::members;
use crate::support::node::{Habits, Node};
use crate::support::*;
use crate::words::described;

async fn sample() -> (Catalogue, Api) {
    let agent = |chain_id: u64, id: u64, time: i64, registration: Value| json!({"chainId": chain_id, "agentId": id, "createdAtTime": time, "agentIdentityOwnerAccount": format!("0xAB0{chain_id}"), "feedbackCount": id, "rawJson": registration});
    let oasf = json!({"name": "OASF", "skills": ["language/machine_translation"], "domains": ["finance/banking"]});
    let records = [
        agent(
            1,
            9,
            NOW - 10,
            json!({"name": "Twin", "description": "keeps 100% of the roster", "a2aSkills": [ADD_MEMBER]}),
        ),
        agent(
            1,
            10,
            NOW - 900_000,
            json!({"name": " twin ", "description": "translates poems", "services": [oasf, {"name": "MCP"}]}),
        ),
        agent(
            2,
            9,
            NOW - 20,
            json!({"name": "roster.8004-agent.eth", "a2aSkills": [ADD_MEMBER, "custom/skill"], "supportedTrust": ["reputation"]}),
        ),
    ];
    Catalogue::serving("[intents]\n'my.intent' = 'custom/skill'", &records).await
}

#[tokio::test]
async fn the_plain_lists_and_look_ups() {
    let (_catalogue, api) = sample().await;
    for (field, expected) in [
        ("agents(limit: 10000)", json!(["1:10", "2:9", "1:9"])),
        (r#"agents(limit: 1, offset: 1, orderBy: "CREATEDATTIME", orderDirection: "asc")"#, json!(["2:9"])),
        (r#"agents(agentName: "WIN", agentId: "009")"#, json!(["1:9"])),
        ("agentsByChain(chainId: 1)", json!(["1:10", "1:9"])),
        (r#"agentsByOwner(agentIdentityOwnerAccount: "eip155:2:0xab02")"#, json!(["2:9"])),
        (r#"searchAgents(query: "ROSTER")"#, json!(["2:9", "1:9"])),
        (r#"searchAgents(query: "%")"#, json!(["1:9"])),
        (r#"searchAgents(query: "add_mem", chainId: 2)"#, json!(["2:9"])),
        (r#"searchAgents(query: "1:0xAB")"#, json!(["1:10", "1:9"])),
    ] {
        assert_eq!(pluck(&api.field(&format!("{{ {field} {{ id }} }}")).await, "id"), expected, "{field}");
    }
    assert_eq!(api.field("{ countAgents(chainId: 1) }").await, 2);
    assert_eq!(api.field(r#"{ agentByName(agentName: " TWIN") { id } }"#).await["id"], "1:10");
    assert_eq!(api.agent("1:nonsense", "id").await, Value::Null);
    let identity = json!({"didIdentity": "did:8004:2:9", "didAccount": "did:ethr:2:0xab02", "didName": "did:ens:2:roster.8004-agent.eth", "supportedTrust": "[\"reputation\"]", "createdAtBlock": 0});
    assert_eq!(api.agent("2:9", "didIdentity didAccount didName supportedTrust createdAtBlock").await, identity);
    assert_mentions(
        api.error(r#"{ agents(orderBy: "luck") { id } }"#).await,
        "BAD_USER_INPUT: `orderBy` must be one of agentId",
    );
}

#[tokio::test]
async fn search_agents_finds_an_id_that_has_capitals() {
    let (_catalogue, api) = Catalogue::serving(OPEN, &[]).await;
    let mut agent = rest_agent("MixedCase", "x");
    agent["name"] = "other".into();
    api.post("/api/v1/agents", &agent).await;
    let found = api.field(r#"{ searchAgents(query: "MixedCase") { agentId } }"#).await;
    assert_eq!(found, json!([{"agentId": "rest:MixedCase"}]));
}

#[tokio::test]
async fn the_clients_whole_selection_reads_the_same_on_the_fast_path_and_the_plain_one() {
    let (_catalogue, api) = sample().await;
    let contract = members(&fixture("client-contract.graphql"));
    let fields: Vec<&str> =
        contract.keys().filter_map(|path| path.strip_prefix("Agent.")).filter(|field| *field != "metadata").collect();
    assert_eq!(fields.len(), 43);
    let selection =
        format!("{} __typename name: agentName ... on Agent {{ id }} image @skip(if: true)", fields.join(" "));
    let mut plain = api.field(&format!("{{ agents {{ {selection} metadata {{ key }} }} }}")).await;
    plain
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .for_each(|agent| assert_eq!(agent.as_object_mut().unwrap().remove("metadata"), Some(json!([]))));
    assert_eq!(api.field(&format!("{{ agents {{ {selection} }} }}")).await, plain);
}

#[tokio::test]
async fn a_row_that_is_asked_for_again_follows_its_selection_and_its_agent() {
    let (catalogue, api) = Catalogue::serving("", &[described(1, "one", "first")]).await;
    for (name, description) in [("one", "first"), ("\"two\"", "second"), ("three", &"long".repeat(300))] {
        catalogue.import(&[described(1, name, description)]).await;
        api.settled().await;
        let selections = [
            ("a: agentName", json!({"a": name})),
            ("a: description", json!({"a": description})),
            ("b: description", json!({"b": description})),
            ("a: __typename", json!({"a": "Agent"})),
        ];
        for (selection, expected) in selections.iter().chain(&selections) {
            assert_eq!(api.field(&format!("{{ agents {{ {selection} }} }}")).await, json!([expected]));
        }
    }
}

#[tokio::test]
async fn advanced_search_takes_the_clients_params() {
    let (_catalogue, api) = sample().await;
    let unset = json!({"chains": "all", "a2aSkills": [], "agentName": " ", "minFeedbackCount": 0, "a2a": false, "unknownKey": 1, "did": null});
    for (text, params, expected) in [
        ("", unset, json!(["1:10", "2:9", "1:9"])),
        ("roster", json!({"chains": [1]}), json!(["1:9"])),
        ("", json!({"a2aSkills": [ADD_MEMBER], "accounts": ["0xab02"]}), json!(["2:9"])),
        ("", json!({"minFeedbackCount": 10, "mcp": true}), json!(["1:10"])),
        ("", json!({"createdWithinDays": 1, "agentId": 9, "ens": true}), json!(["2:9"])),
    ] {
        let found = api.field_with("query($text: String, $params: JSON) { searchAgentsAdvanced(query: $text, params: $params) { total agents { id } } }", json!({"text": text, "params": params})).await;
        assert_eq!(
            (pluck(&found["agents"], "id"), &found["total"]),
            (expected.clone(), &json!(items(&expected).len())),
            "{params}"
        );
    }
    assert_mentions(api.error("{ searchAgentsAdvanced(params: {mcp: [1]}) { total } }").await, "`params.mcp`");
}

#[tokio::test]
async fn semantic_search_ranks_by_words_and_narrows_by_intent() {
    let (_catalogue, api) = sample().await;
    let search = async |input: Value| {
        api.field_with("query($input: SemanticAgentSearchInput!) { semanticAgentSearch(input: $input) { total matches { score matchReasons agent { id } } } }", json!({"input": input})).await
    };
    for (input, expected) in [
        // The agent without a description comes second.
        (json!({"text": "roster unicorns"}), json!(["1:9", "2:9"])),
        (json!({"text": "translating"}), json!(["1:10"])),
        (json!({"intentType": "governance.membership.add", "topK": 1}), json!(["2:9"])),
        (
            json!({"intentJson": r#"{"intentType": "governance.membership.add", "query": "twin"}"#}),
            json!(["1:9", "2:9"]),
        ),
        (json!({"intentType": "governance.membership.add", "requiredSkills": ["custom/skill"]}), json!(["2:9"])),
        (json!({"intentType": "my.intent"}), json!(["2:9"])),
        (json!({"intentType": "unheard.of"}), json!([])),
    ] {
        assert_eq!(pluck(&pluck(&search(input.clone()).await["matches"], "agent"), "id"), expected, "{input}");
    }
    let found = search(json!({"text": "roster", "requiredSkills": [ADD_MEMBER], "topK": 1})).await;
    assert_eq!(
        (&found["total"], &found["matches"][0]["matchReasons"]),
        (&json!(2), &json!([format!("offers the skill {ADD_MEMBER}"), "description: roster"]))
    );
    assert_mentions(api.error(r#"{ semanticAgentSearch(input: {intentJson: "{"}) { total } }"#).await, "`intentJson`");
}

#[tokio::test]
async fn the_taxonomy_is_what_agents_declare_with_its_ancestors() {
    let (_catalogue, api) = sample().await;
    let keys = json!([
        "custom",
        "custom/skill",
        "governance_and_trust",
        "governance_and_trust/membership",
        ADD_MEMBER,
        "language",
        "language/machine_translation"
    ]);
    assert_eq!(pluck(&api.field("{ oasfSkills(key: null, limit: 10000) { key } }").await, "key"), keys);
    let node = json!([{"nameKey": "add_member", "uid": null, "caption": "Add Member", "extendsKey": "membership", "category": "governance_and_trust"}]);
    assert_eq!(
        api.field(r#"{ oasfSkills(extendsKey: "membership") { nameKey uid caption extendsKey category } }"#).await,
        node
    );
    assert_eq!(
        pluck(&api.field(r#"{ oasfDomains(orderBy: "caption", orderDirection: "ASC") { key } }"#).await, "key"),
        json!(["finance/banking", "finance"])
    );
}

#[tokio::test]
async fn chain_records_are_listed_paged_and_counted() {
    let node = Node::recorded(Habits::default()).await;
    let catalogue = Catalogue::new(&node.settings()).await;
    catalogue.run(&["index"]).await;
    let api = catalogue.serve().await;
    let metadata = api.field(r#"{ agentMetadata(where: {chainId: 31337, agentId: "1"}, first: 2) { total hasMore entries { id valueText } } }"#).await;
    assert_eq!(
        metadata,
        json!({"total": 3, "hasMore": true, "entries": [{"id": "1-agentCategory", "valueText": "membership"}, {"id": "1-agentName", "valueText": "roster-clerk"}]})
    );
    assert_eq!(api.field(r#"{ agentMetadata_collection(where: {agent_: {id: "1"}}, orderBy: blockNumber, orderDirection: asc) { id } }"#).await, Value::Null);
    let by_score = api
        .field(r#"{ feedbacks(chainId: 31337, agentId: "0", orderBy: "score") { score ratingPct isRevoked } }"#)
        .await;
    assert_eq!(
        by_score,
        json!([{"score": 100, "ratingPct": 100, "isRevoked": false}, {"score": 87, "ratingPct": 87, "isRevoked": true}, {"score": -3, "ratingPct": null, "isRevoked": false}])
    );
    let page = api
        .field(r#"{ searchFeedbacksGraph(where: {agentId: "0"}, skip: 2) { total hasMore feedbacks { value } } }"#)
        .await;
    assert_eq!(page, json!({"total": 3, "hasMore": false, "feedbacks": [{"value": "87"}]}));
    assert_eq!(
        api.field("{ validationRequests { agentId response } }").await,
        json!([{"agentId": "4", "response": null}, {"agentId": "1", "response": 92}])
    );
}
