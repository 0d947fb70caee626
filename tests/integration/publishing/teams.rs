//! What a team's key wrote, only that team and the operator may change.

use super::{KEYS, graphql_as, log_position, named_card, publish, try_publish, unpublish};
use crate::support::chat::Chatter;
use crate::support::*;

/// One write through an HTTP protocol. Gives whether it was accepted.
async fn write(api: &Api, key: &str, (method, path, body): &(&str, &str, Value)) -> bool {
    let request = api.request(method, path).json(body);
    let reply = Reply::to(if key.is_empty() { request } else { request.bearer_auth(key) }).await;
    reply.status < 300 && !reply.text.contains("\"error")
}

fn rtfs_card(name: &str) -> Value {
    rpc(
        "register",
        json!({"agent_card": {"agent_id": "a", "name": name, "version": "1.0.0", "capabilities": []}, "endpoint_url": "http://127.0.0.1:9"}),
    )
}

fn announcement(name: &str) -> Value {
    message("discovery", "announce", json!({"agentId": "a", "agentName": name, "capabilities": ["x"]}))
}

#[tokio::test]
async fn in_every_protocol_only_the_team_and_the_operator_may_change_its_agent() {
    let publishing =
        |skill| json!({"query": super::PUBLISH, "variables": {"document": {"id": "0:file:a", "name": skill}}});
    let unpublishing =
        |id: &str| ("POST", "/graphql", json!({"query": format!("mutation {{ unpublishAgent(id: {id:?}) }}")}));
    let protocols = [
        (
            "0:rest:a",
            ("POST", "/api/v1/agents", rest_agent("a", "x")),
            ("PUT", "/api/v1/agents/a", json!({"status": "offline"})),
            ("DELETE", "/api/v1/agents/a", Value::Null),
        ),
        (
            "0:rtfs:a",
            ("POST", "/rpc", rtfs_card("one")),
            ("POST", "/rpc", rtfs_card("two")),
            ("POST", "/rpc", rpc("unregister", json!({"agent_id": "a"}))),
        ),
        (
            "0:announce:a",
            ("POST", "/discovery", announcement("one")),
            ("POST", "/discovery", announcement("two")),
            unpublishing("0:announce:a"),
        ),
        (
            "0:file:a",
            ("POST", "/graphql", publishing("one")),
            ("POST", "/graphql", publishing("two")),
            unpublishing("0:file:a"),
        ),
    ];
    let (_catalogue, api) = Catalogue::serving(&format!("{OPEN}\n{KEYS}"), &[]).await;
    for (id, create, change, remove) in &protocols {
        for (owner, team, strangers) in [
            ("blue-key", Some("blue"), ["red-key", ""]),
            ("red-key", Some("red"), ["blue-key", ""]),
            ("operator-key", None, ["red-key", ""]),
        ] {
            assert!(write(&api, owner, create).await, "{id} by {owner}");
            let position = log_position(&api).await;
            for stranger in strangers {
                for attempt in [create, change, remove, &unpublishing(id)] {
                    assert!(!write(&api, stranger, attempt).await, "{stranger:?} did {attempt:?} to {owner}'s agent");
                }
            }
            assert_eq!(log_position(&api).await, position);

            assert!(write(&api, "operator-key", change).await, "{id}");
            let agent = api.agent(id, "team history(first: 4) { kind subject }").await;
            assert_eq!(agent["team"], json!(team), "the operator's change takes {id} from no team");
            if let Some(team) = team {
                let writers = items(&agent["history"])
                    .iter()
                    .filter(|event| event["kind"] == "WRITTEN")
                    .map(|event| &event["subject"]);
                assert_eq!(json!(Vec::from_iter(writers.take(2))), json!(["operator", team]), "{id}");
            }
            assert!(
                write(&api, if owner == "blue-key" { "blue-new-key" } else { owner }, remove).await,
                "{id} by {owner}"
            );
            assert_eq!(api.agent(id, "id").await, Value::Null);
        }
    }
}

#[tokio::test]
async fn an_agentchat_identity_does_not_get_round_its_teams_key() {
    let (_catalogue, api) = Catalogue::serving(&format!("{OPEN}\n{KEYS}"), &[]).await;
    let offer = |skill: &str| json!([{"capability": skill}]);
    Chatter::join_at(&api, "/agentchat?key=blue-key", 1).await.register(offer("pay")).await;
    for path in ["/agentchat?key=red-key", "/agentchat"] {
        assert_mentions(
            Chatter::join_at(&api, path, 1).await.register(offer("steal")).await,
            "belongs to the team blue",
        );
    }
    assert_eq!(items(&api.ids(json!({"team_in": ["blue"], "skills_in": ["pay"]})).await).len(), 1);
}

#[tokio::test]
async fn a_team_cannot_touch_what_came_from_elsewhere_nor_call_itself_trusted() {
    let server = |name: &str, url: &str| json!({"name": name, "remotes": [{"type": "sse", "url": url}]});
    let (catalogue, api) = Catalogue::serving(KEYS, &[named_card("imported")]).await;
    let source = catalogue.write_records("source.jsonl", &[server("com.corp/pulled", "http://127.0.0.1:9/real")]);
    let pull = async || catalogue.run(&["index", "--all", "--source", &format!("file={source}")]).await;
    pull().await;
    let before = api.everything().await;
    for document in [
        named_card("taken over"),
        server("com.corp/pulled", "http://127.0.0.1:9/own"),
        server("erc8004.1/7", "http://127.0.0.1:9/own"),
        record(7, &["on a chain"]),
        json!({"id": "0:rest:other", "name": "n"}),
    ] {
        assert!(try_publish(&api, "blue-key", json!({"document": document})).await.is_err(), "{document}");
    }
    for agent in items(&before["agents"]) {
        assert_eq!(unpublish(&api, "blue-key", &agent["id"]).await, "FORBIDDEN");
    }
    let mut trusted = rest_agent("a", "x");
    trusted["trust_level"] = "trusted".into();
    let registering = ("POST", "/api/v1/agents", trusted);
    assert!(!write(&api, "blue-key", &registering).await);
    assert_eq!(api.everything().await, before);
    assert!(write(&api, "operator-key", &registering).await);

    // Taking a name first gives no say over the server that is later pulled under it.
    publish(&api, "blue-key", json!({"document": server("com.corp/later", "http://127.0.0.1:9/own")})).await;
    catalogue.write_records("source.jsonl", &[server("com.corp/later", "http://127.0.0.1:9/real")]);
    pull().await;
    let expected = json!({"team": null, "interfaces": [{"url": "http://127.0.0.1:9/real"}]});
    assert_eq!(api.agent("0:mcp:com.corp/later", "team interfaces { url }").await, expected);
}

#[tokio::test]
async fn the_operators_tag_stays_on_a_teams_agent_and_does_not_pass_to_another_team() {
    let (catalogue, api) = Catalogue::serving(KEYS, &[]).await;
    let id = publish(&api, "blue-key", json!({"document": named_card("pay")})).await["id"].take();
    catalogue.import(&[json!({"id": id, "tags": ["approved"]})]).await;
    publish(&api, "blue-key", json!({"document": named_card("refund")})).await;
    assert_eq!(
        items(&api.ids(json!({"skillTags_in": ["approved"], "a2aSkills_in": ["refund"], "team_in": ["blue"]})).await)
            .len(),
        1
    );
    assert_eq!(unpublish(&api, "blue-key", &id).await, true);
    assert_mentions(
        try_publish(&api, "red-key", json!({"document": named_card("steal")})).await.unwrap_err(),
        "FORBIDDEN",
    );
}

#[tokio::test]
async fn a_teams_key_reads_and_comes_from_a_file_and_a_shared_key_stops_the_start() {
    let catalogue = Catalogue::new("read_key = 'reader'").await;
    let mut command = catalogue.command(&["serve"]);
    command.env("AGENTDEX_TEAM_GREEN_WRITE_KEY_FILE", catalogue.write("keys", "old-key\nnew-key\n"));
    let (_server, api) = catalogue.spawn(command).await;
    assert_eq!(publish(&api, "new-key", json!({"document": named_card("a")})).await["team"], "green");
    assert_eq!(graphql_as(&api, "old-key", "{ countAgents }", json!({})).await["data"]["countAgents"], 1);

    for (settings, cause) in [
        ("write_key = 'SECRET'\nteam = [{name = 'a', write_key = 'SECRET'}]", "also someone else's"),
        ("team = [{name = 'a', write_key = 'k'}, {name = 'A', write_key = 'l'}]", "two teams"),
        ("team = [{name = 'operator', write_key = 'k'}]", "no team may be named"),
        ("team = [{name = 'a'}]", "needs a `write_key`"),
        ("credential = [{url = 'https://a.example/?key=SECRET', value = 'v'}]", "no login or query"),
        ("credential = [{url = 'https://a.example/', value = \"SECRET\\u0000\"}]", "printable ASCII"),
    ] {
        let refusal = format!("{:#}", Catalogue::on(None, settings).try_run(&["status"]).await.unwrap_err());
        assert!(refusal.contains(cause) && !refusal.contains("SECRET"), "{refusal}");
    }
}
