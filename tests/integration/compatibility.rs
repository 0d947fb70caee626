//! Data written by each released storage format still opens, whole. A fixture is never edited.

use crate::crashes::copy_folder;
use crate::meaning::embedded;
use crate::support::chat::Chatter;
use crate::support::embeddings::EmbeddingService;
use crate::support::host::Host;
use crate::support::node::{Habits, Node, address};
use crate::support::*;
use crate::words::described;

const CONTENTS: &str = "{
    status { agents pendingFetches chains { chainId indexedBlock } }
    feedbacks { id value valueDecimals isRevoked responseCount } validationRequests { id response tag }
    searchAgentsGraph(first: 100) { changeCursor endCursor agents {
        id origin agentName agentAccount eoaAgentAccount createdAtTime a2aSkills skills { id: skillId rate currency sources } rawJson agentCardJson
        agentCardReadAt health trustLevel version lastSeenAt feedbackAverageScore atiOverallScore metadata { key value }
        indexing { card { state error nextAttemptAt } } } } }";

/// What the first format did not hold.
const MORE_CONTENTS: &str = "{
    status { failingFetches failures { host cause } chains { state } embedding { embeddedTexts pendingTexts } }
    agents(limit: 100) {
        id description sources mcpTools callable copyGroup checks { check state detail } indexing { mcp { state } }
        reputation { reviewerCount rating tags { tag average } } } }";

/// What the second format did not hold.
const HISTORY_AND_TEAMS: &str = "{ agents(limit: 100) {
    id team serverName firstSeenAt healthSince lastChangedAt responseMs packages { identifier }
    history(first: 20) { kind at subject before after } } }";
const DELETED_SERVERS: &str = "/v0.1/servers?include_deleted=true";
const TEAM: &str = "team = [{name = 'blue', write_key = 'blue-key'}]";

pub fn copy_of_fixture(name: &str, settings: &str) -> Catalogue {
    let catalogue = Catalogue::on(None, settings);
    let data = format!("{}/tests/fixtures/{name}/data", env!("CARGO_MANIFEST_DIR"));
    copy_folder(data.as_ref(), &catalogue.path("data"));
    catalogue
}

/// The agent of the first change after a cursor.
async fn changed_since(api: &Api, cursor: &Value) -> Value {
    let mut socket = Socket::graphql(api).await;
    socket.subscribe("1", &format!("subscription {{ agentChanges(after: {cursor}) {{ id: agentKey }} }}")).await;
    socket.next().await["payload"]["data"]["agentChanges"]["id"].take()
}

#[tokio::test]
async fn the_first_released_format_opens_with_everything_in_it() {
    for keeps_index in [true, false] {
        let (catalogue, node) = (copy_of_fixture("catalogue-v1", OPEN), Node::recorded(Habits::default()).await);
        if !keeps_index {
            std::fs::remove_dir_all(catalogue.path("data/index")).unwrap();
        }
        let api = catalogue.serve().await;
        let mut expected = json_fixture("catalogue-v1/contents.json");
        assert_eq!(expected["data"]["status"]["agents"], 14);
        let found = api.settled().await.graphql(CONTENTS, json!({})).await;
        let (old_page, page) = (&mut expected["data"]["searchAgentsGraph"], &found["data"]["searchAgentsGraph"]);
        // That release averaged an uptime with a yield. The correction is the only change that the upgrade logs.
        assert_eq!(old_page["agents"][9]["feedbackAverageScore"].take(), 48.285);
        assert_eq!(changed_since(&api, &old_page["changeCursor"]).await, "31337:0");
        old_page["changeCursor"] = page["changeCursor"].clone();
        // MCP tools count as skills.
        let tools = ["list_members", "find_member"]
            .map(|id| json!({"id": id, "rate": null, "currency": null, "sources": ["MCP"]}));
        old_page["agents"][7]["skills"].as_array_mut().unwrap().extend(tools);
        // There are more kinds of thing to fetch.
        let pending = &found["data"]["status"]["pendingFetches"];
        assert!(pending.as_i64() >= expected["data"]["status"]["pendingFetches"].as_i64());
        expected["data"]["status"]["pendingFetches"] = pending.clone();
        assert_eq!(found, expected);
        assert_eq!(
            api.agent("31337:0", "reputation { tags { tag average } }").await["reputation"]["tags"],
            json!([{"tag": "tradingYield", "average": -3.2}, {"tag": "uptime", "average": 99.77}])
        );
        assert_eq!(api.get("/api/v1/agents/listed").await.json()["capabilities"][0]["type"], "tool");
        assert_eq!(catalogue.run(&["block"]).await, "agent 1:4\n");

        assert_leases_end_and_a_reorg_is_undone(&catalogue, &api, &node).await;
    }
}

async fn assert_leases_end_and_a_reorg_is_undone(catalogue: &Catalogue, api: &Api, node: &Node) {
    catalogue.advance(3600);
    node.chain().truncate(5);
    node.chain().mine(30);
    catalogue.configure(&node.settings());
    catalogue.run(&["index"]).await;
    assert_eq!(api.ids(json!({"origin_in": ["CHAIN", "RTFS", "ANNOUNCE"]})).await, json!([]));
}

/// A copy group's id follows the rule for copies, so only who shares a group is compared.
fn with_groups_numbered(mut answer: Value) -> Value {
    let mut groups = Vec::new();
    for agent in answer.pointer_mut("/data/agents").and_then(Value::as_array_mut).into_iter().flatten() {
        let Some(group) = agent.get_mut("copyGroup").filter(|group| group.is_string()) else { continue };
        groups.push(group.clone());
        *group = groups.iter().position(|earlier| earlier == group).into();
    }
    answer
}

#[tokio::test]
async fn the_second_released_format_opens_with_everything_in_it() {
    for keeps_index in [true, false] {
        let (service, node) = (EmbeddingService::start().await, Node::recorded(Habits::default()).await);
        let catalogue = copy_of_fixture("catalogue-v2", &format!("{OPEN}\n{}", service.settings("topics")));
        if !keeps_index {
            std::fs::remove_dir_all(catalogue.path("data/index")).unwrap();
        }
        let api = catalogue.serve().await;
        for (query, file) in [(CONTENTS, "contents.json"), (MORE_CONTENTS, "more-contents.json")] {
            let found = api.settled().await.graphql(query, json!({})).await;
            let expected = json_fixture(&format!("catalogue-v2/{file}"));
            assert_eq!(with_groups_numbered(found), with_groups_numbered(expected));
        }
        let by_meaning = r#"{ searchAgentsGraph(text: "umbrella", textMode: BEST_MATCH) { agents { id } } }"#;
        assert_eq!(api.field(by_meaning).await["agents"], json!([{"id": "1:5"}]));
        assert_eq!(service.take_texts(), ["umbrella"], "only the query needs a vector");
        assert_eq!(catalogue.run(&["block"]).await, format!("agent 1:4\nowner {}\n", address(9)));
        assert_leases_end_and_a_reorg_is_undone(&catalogue, &api, &node).await;
    }
}

#[tokio::test]
async fn the_third_released_format_opens_with_everything_in_it() {
    for keeps_index in [true, false] {
        let (service, node) = (EmbeddingService::start().await, Node::recorded(Habits::default()).await);
        let catalogue = copy_of_fixture("catalogue-v3", &format!("{OPEN}\n{TEAM}\n{}", service.settings("topics")));
        if !keeps_index {
            std::fs::remove_dir_all(catalogue.path("data/index")).unwrap();
        }
        let api = catalogue.serve().await;
        for (file, found) in all_contents(api.settled().await).await {
            assert_eq!(found, json_fixture(&format!("catalogue-v3/{file}")), "{file}");
        }
        assert_mentions(fixture("catalogue-v3/history-and-teams.json"), "SKILL_ADDED");
        assert_mentions(fixture("catalogue-v3/servers.json"), "deleted");
        assert_eq!(service.take_texts(), Vec::<String>::new(), "every vector was kept");
        assert_leases_end_and_a_reorg_is_undone(&catalogue, &api, &node).await;
    }
}

/// By the name of the fixture's file.
async fn all_contents(api: &Api) -> [(&'static str, Value); 4] {
    [
        ("contents.json", api.graphql(CONTENTS, json!({})).await),
        ("more-contents.json", api.graphql(MORE_CONTENTS, json!({})).await),
        ("history-and-teams.json", api.graphql(HISTORY_AND_TEAMS, json!({})).await),
        ("servers.json", api.get(DELETED_SERVERS).await.json()),
    ]
}

#[tokio::test]
async fn a_bare_document_keeps_the_id_that_came_from_its_path() {
    let catalogue = copy_of_fixture("catalogue-v2", "");
    let sources = json!({"imported": {"file": "0a0a", "cards": [card(&["old"]).to_string()]}});
    catalogue.sql(&format!("INSERT INTO agents VALUES (0, 'file:0a0a', 0, '{sources}')")).await;
    assert_eq!(catalogue.import(&[card(&["new"])]).await["updated"], 1);
    assert_eq!(catalogue.serve().await.ids(json!({"a2aSkills_in": ["old", "new"]})).await, json!(["file:0a0a"]));
}

#[tokio::test]
async fn a_bare_server_json_keeps_its_id_too() {
    let catalogue = copy_of_fixture("catalogue-v2", "");
    let server = json_fixture("imports/server.json");
    let sources = json!({"imported": {"file": "0a0a", "registration": server.to_string()}});
    catalogue.sql(&format!("INSERT INTO agents VALUES (0, 'file:0a0a', 0, '{sources}')")).await;
    assert_eq!(catalogue.import(&[server]).await["updated"], 1);
    assert_eq!(catalogue.serve().await.ids(json!({"agentName_contains": "Tide Tables"})).await, json!(["file:0a0a"]));
}

/// Gives a catalogue what the first format did not hold.
async fn add_more_contents(catalogue: &Catalogue, host: &Host, node: &Node) {
    for (reviewer, rating) in [(1, 20), (2, 40), (3, 90)] {
        node.chain().give_feedback(2, reviewer, 1, rating, "starred");
    }
    // A text of this length is stored apart from its agent.
    let mut long = described(5, "long", &"Gives the forecast for any town. ".repeat(70));
    long["rawJson"]["registrations"] = json!([{"agentId": 5, "agentRegistry": format!("eip155:1:{}", address(8))}]);
    let tools =
        json!({"jsonrpc": "2.0", "id": 1, "result": {"tools": [{"name": "count", "description": "Counts ballots"}]}});
    let mut server = record(6, &[]);
    server["rawJson"]["services"] = json!([{"name": "MCP", "endpoint": host.answer("/mcp", axum::Json(tools))}]);
    let mut unwanted = record(7, &[]);
    unwanted["agentIdentityOwnerAccount"] = address(9).into();
    catalogue.import(&[long, server, unwanted]).await;
    catalogue.run(&["block", "--owner", &address(9)]).await;
    let list = host.put("/agents.jsonl", record(8, &["pulled"]));
    catalogue.configure(&format!("[[source]]\nname = 'other'\nkind = 'file'\nurl = {list:?}\n"));
    catalogue.crawl().await;
}

/// Gives a catalogue a team's server that has changed, and one that is gone.
async fn add_publications(api: &Api) {
    let mutate = async |query: &str, variables: Value| {
        let request = api.request("POST", "/graphql").json(&json!({"query": query, "variables": variables}));
        assert_eq!(Reply::to(request.bearer_auth("blue-key")).await.json()["errors"], Value::Null);
    };
    for (name, tool) in [("com.corp/ledger", "post"), ("com.corp/ledger", "audit"), ("com.corp/gone", "wait")] {
        let server =
            json!({"name": name, "tools": [{"name": tool}], "packages": [{"registryType": "npm", "identifier": "a"}]});
        mutate("mutation($server: JSON) { publishAgent(document: $server) { isNew } }", json!({"server": server}))
            .await;
    }
    api.get(DELETED_SERVERS).await;
    mutate(r#"mutation { unpublishAgent(id: "0:mcp:com.corp/gone") }"#, json!({})).await;
}

/// Shows how the newest fixture was made, and makes the one for the next format.
#[tokio::test]
#[ignore = "writes a fixture into the folder named by NEW_FIXTURE_DIR"]
async fn write_fixture() {
    let folder =
        std::path::PathBuf::from(std::env::var("NEW_FIXTURE_DIR").expect("NEW_FIXTURE_DIR must name a new folder"));
    let (host, node, catalogue) =
        (Host::start().await, Node::recorded(Habits::default()).await, Catalogue::on(None, ""));
    let mut scored = record(1, &["imported"]);
    scored["atiOverallScore"] = 7.into();
    let fetched = record_with_endpoint(2, &host.put("/card.json", card(&["fetched"])));
    catalogue.import(&[scored, fetched, record_with_endpoint(3, &host.url("/none.json")), record(4, &[])]).await;
    catalogue.crawl().await;
    catalogue.run(&["block", "1:4"]).await;
    add_more_contents(&catalogue, &host, &node).await;
    catalogue.configure(&node.settings());
    catalogue.run(&["index"]).await;
    let service = EmbeddingService::start().await;
    catalogue.configure(&format!("{OPEN}\n{TEAM}\n{}", service.settings("topics")));
    let api = catalogue.serve().await;
    add_publications(&api).await;
    api.post("/api/v1/agents", &rest_agent("listed", "x")).await;
    api.post(
        "/rpc",
        &rpc("register", json!({"agent_card": {"name": "leased", "version": "1.0.0", "capabilities": ["x"]}})),
    )
    .await;
    api.post(
        "/discovery",
        &message("discovery", "announce", json!({"agentId": "announced", "capabilities": ["x"], "status": "busy"})),
    )
    .await;
    Chatter::join(&api, 1).await.register(json!([{"capability": "x", "rate": 2.5, "currency": "SOL"}])).await;
    embedded(&api).await;
    let contents = all_contents(&api).await;
    api.stop().await;
    std::fs::create_dir(&folder).unwrap();
    copy_folder(&catalogue.path("data"), &folder.join("data"));
    for (file, answer) in contents {
        std::fs::write(folder.join(file), format!("{answer:#}\n")).unwrap();
    }
}
