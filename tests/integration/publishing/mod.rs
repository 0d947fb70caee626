//! Handing in a URL or a document over the network.

mod credentials;
mod teams;

use crate::support::host::Host;
use crate::support::scripted::{Scripted, status};
use crate::support::*;

const FETCHING: &str = "no_fetch = false\nallow_network = '127.0.0.0/8'\n";
const KEYS: &str = "write_key = 'operator-key'
team = [{name = 'blue', write_key = ['blue-key', 'blue-new-key']}, {name = 'red', write_key = 'red-key'}]\n";
const PUBLISH: &str = "mutation($url: String, $document: JSON) { publishAgent(url: $url, document: $document) {
    warnings isNew agent { id agentName team a2aSkills mcpTools health feedbackCount } } }";

/// An empty key is none.
async fn graphql_as(api: &Api, key: &str, query: &str, variables: Value) -> Value {
    let request = api.request("POST", "/graphql").json(&json!({"query": query, "variables": variables}));
    Reply::to(if key.is_empty() { request } else { request.bearer_auth(key) }).await.json()
}

/// Gives the result, or the error's code and message.
async fn try_publish(api: &Api, key: &str, variables: Value) -> Result<Value, String> {
    let mut answer = graphql_as(api, key, PUBLISH, variables).await;
    match &answer["errors"][0] {
        Value::Null => Ok(answer["data"]["publishAgent"].take()),
        error => Err(format!("{} {}", error["extensions"]["code"], error["message"])),
    }
}

async fn publish(api: &Api, key: &str, variables: Value) -> Value {
    try_publish(api, key, variables).await.unwrap()["agent"].take()
}

async fn unpublish(api: &Api, key: &str, id: &Value) -> Value {
    let mut answer = graphql_as(api, key, "mutation($id: ID!) { unpublishAgent(id: $id) }", json!({"id": id})).await;
    if answer["errors"].is_null() {
        answer["data"]["unpublishAgent"].take()
    } else {
        answer["errors"][0]["extensions"]["code"].take()
    }
}

fn named_card(skill: &str) -> Value {
    json!({"name": "Payroll", "url": "http://127.0.0.1:9/", "skills": [{"id": skill}]})
}

async fn log_position(api: &Api) -> Value {
    api.settled().await.field("{ searchAgentsGraph { changeCursor } }").await
}

#[tokio::test]
async fn a_url_is_told_apart_fetched_and_searchable_when_the_answer_comes() {
    let host = Host::start().await;
    let server = Scripted::start(|call| {
        match (call.path.as_str(), call.method.as_str(), call.headers.contains_key("mcp-method")) {
            ("/tools", "initialize", _) => call.result(json!({"serverInfo": {"name": "Ledger"}})),
            ("/tools", "tools/list", false) => call.result(json!({"tools": [{"name": "post_entry"}]})),
            _ => status(404),
        }
    });
    let (server, (_catalogue, api)) = (server.await, Catalogue::serving(&format!("{FETCHING}{KEYS}"), &[]).await);
    host.put("/a/.well-known/agent-card.json", card(&["pay"]));
    let registration = host.put("/registration", record(0, &["audit"])["rawJson"].clone());
    for (url, name, field, skill) in [
        (host.url("/a"), "card", "a2aSkills", "pay"),
        (registration, "agent 0", "a2aSkills", "audit"),
        (server.url("/tools"), "Ledger", "mcpTools", "post_entry"),
    ] {
        let agent = publish(&api, "blue-key", json!({"url": url})).await;
        assert_eq!(
            json!([agent["id"], agent["agentName"], agent["team"], agent[field]]),
            json!([format!("0:url:{url}"), name, "blue", [skill]])
        );
        let found = api
            .field_with(
                "query($id: String!) { searchAgentsGraph(where: {skills_in: [$id]}) { total } }",
                json!({"id": skill}),
            )
            .await;
        assert_eq!(found["total"], 1, "{url}");
    }

    host.put("/a/.well-known/agent-card.json", card(&["refund"]));
    let again = publish(&api, "blue-key", json!({"url": host.url("/a/.well-known/agent-card.json")})).await;
    assert_eq!(json!([again["id"], again["a2aSkills"]]), json!([format!("0:url:{}", host.url("/a")), ["refund"]]));
    assert_eq!(api.field("{ countAgents }").await, 3);
}

#[tokio::test]
async fn a_document_of_any_kind_is_published_updated_and_taken_back() {
    let (_catalogue, api) = Catalogue::serving(KEYS, &[]).await;
    let first = try_publish(&api, "blue-key", json!({"document": named_card("pay")})).await.unwrap();
    assert_mentions(&first["warnings"], "nobody else can call");
    let second = publish(&api, "blue-key", json!({"document": named_card("refund").to_string()})).await;
    assert_eq!((&second["id"], &second["a2aSkills"]), (&first["agent"]["id"], &json!(["refund"])));

    let server = json!({"name": "com.corp/ledger", "version": "1.0.0", "remotes": [{"type": "sse", "url": "http://127.0.0.1:9/"}]});
    let rtfs =
        "agent_card:\n  agent_id: clerk\n  name: Clerk\n  version: 1.0.0\n  capabilities:\n    - capability_id: file\n";
    let boastful = json!({"id": "0:file:own", "name": "Best", "feedbackCount": 999, "health": "ONLINE"});
    for (document, id) in [(server, "0:mcp:com.corp/ledger"), (json!(rtfs), "0:rtfs:clerk"), (boastful, "0:file:own")] {
        let agent = publish(&api, "blue-key", json!({"document": document})).await;
        assert_eq!(
            json!([agent["id"], agent["team"], agent["feedbackCount"], agent["health"]]),
            json!([id, "blue", null, "UNKNOWN"])
        );
        assert_eq!(unpublish(&api, "blue-key", &agent["id"]).await, true);
        assert_eq!(unpublish(&api, "blue-key", &agent["id"]).await, false);
    }
    assert_eq!(api.field("{ countAgents }").await, 1);
}

#[tokio::test]
async fn the_answer_says_what_became_of_a_publication() {
    let server = |name: &str, url: &str| json!({"name": name, "remotes": [{"type": "sse", "url": url}]});
    let imported = server("com.corp/imported", "http://127.0.0.1:9/");
    let (_catalogue, api) = Catalogue::serving(KEYS, std::slice::from_ref(&imported)).await;
    for (document, warning) in [
        (imported, "the import is served"),
        (server("com.corp/a/b", "http://127.0.0.1:9/"), "served as `agentdex.mcp/"),
        (server("com.corp/nowhere", "{base}/mcp"), "leaves it out"),
        (json!({"id": "0:file:idle", "name": "Idle"}), "no skill, no package and no address"),
    ] {
        for is_new in [true, false] {
            let result = try_publish(&api, "operator-key", json!({"document": document})).await.unwrap();
            assert_mentions(&result["warnings"], warning);
            assert_eq!(result["isNew"], is_new, "{document}");
        }
    }
}

#[tokio::test]
async fn what_is_refused_names_its_cause_and_changes_nothing() {
    let host = Host::start().await;
    let (catalogue, api) = Catalogue::serving(&format!("{FETCHING}{KEYS}"), &[]).await;
    publish(&api, "blue-key", json!({"document": {"id": "0:file:own", "name": "Good"}})).await;
    catalogue.run(&["block", "blocked.example"]).await;
    let before = (log_position(&api).await, api.everything().await);
    for (key, variables, cause) in [
        ("", json!({"document": named_card("a")}), "UNAUTHENTICATED"),
        ("wrong", json!({"document": named_card("a")}), "UNAUTHENTICATED"),
        ("blue-key", json!({}), "either `url` or `document`"),
        ("blue-key", json!({"url": "file:///etc/passwd"}), "not an http"),
        ("blue-key", json!({"url": host.put("/page", "<html>")}), "no agent was found at the URL"),
        ("blue-key", json!({"url": "http://127.0.0.1:9/down"}), "UNAVAILABLE"),
        (
            "blue-key",
            json!({"document": {"id": "0:file:own", "agentUri": host.url("/none.json")}}),
            "no agent was found",
        ),
        (
            "blue-key",
            json!({"document": {"id": format!("0:url:{}", host.url("/theirs")), "name": "n"}}),
            "publishing that URL",
        ),
        ("blue-key", json!({"document": {"colour": "red"}}), "not a record"),
        ("blue-key", json!({"document": "{\"name\": "}), "BAD_USER_INPUT"),
        ("blue-key", json!({"document": [named_card("a"), named_card("b")]}), "more than one"),
        ("blue-key", json!({"document": {"id": "0:file:own", "rawJson": "<html>"}}), "web page"),
        ("blue-key", json!({"document": {"name": "n", "url": "https://blocked.example/", "skills": []}}), "is blocked"),
    ] {
        assert_mentions(try_publish(&api, key, variables).await.unwrap_err(), cause);
    }
    assert_eq!((log_position(&api).await, api.everything().await), before);
}

#[tokio::test]
async fn the_guard_and_the_cap_on_open_agents_hold_for_publishing() {
    let host = Host::start().await;
    let (_catalogue, api) =
        Catalogue::serving(&format!("{OPEN}\nno_fetch = false\n[registry]\nmax_open_agents = 1"), &[]).await;
    let refused = try_publish(&api, "", json!({"url": host.put("/card.json", card(&["a"]))})).await;
    assert_mentions(refused.unwrap_err(), "--allow-network");
    assert_eq!(host.requests().len() + host.hits("/robots.txt"), 0);

    let first = publish(&api, "", json!({"document": {"name": "one", "skills": []}})).await;
    let second = json!({"document": {"name": "two", "skills": []}});
    assert_mentions(try_publish(&api, "", second.clone()).await.unwrap_err(), "max_open_agents");
    unpublish(&api, "", &first["id"]).await;
    publish(&api, "", second).await;
}

#[tokio::test]
async fn the_command_tells_by_its_exit_code_whose_fault_it_is_and_the_log_names_the_team() {
    let catalogue = Catalogue::new(KEYS).await;
    let (_server, api) = catalogue.spawn_server(&[]).await;
    let client = Catalogue::on(None, "");
    let (good, bad) =
        (client.write("card.json", named_card("pay").to_string()), client.write("bad.json", "{\"colour\": 1}"));
    let (server, closed) = (format!("http://{}", api.address), Host::start().await.url(""));
    let run = async |words: &[&str], server: &str, key: &str| {
        finish(client.command(&[&["publish", "--server", server, "--write-key", key], words].concat())).await
    };

    let published = run(&[&good], &server, "blue-key").await;
    assert!(published.code == 0 && published.stderr.contains("warning: nobody else can call"), "{published:?}");
    let id = published.stdout.strip_prefix("published ").unwrap().split_once(": ").unwrap().0;
    for (words, server, key, code) in [
        (&[bad.as_str()][..], &server, "blue-key", 1),
        (&[&good], &server, "red-key", 3),
        (&[&good], &server, "wrong-key", 3),
        (&[&good], &closed, "blue-key", 4),
        (&["--remove", id], &server, "blue-key", 0),
        (&["--remove", id], &server, "blue-key", 1),
    ] {
        let finished = run(words, server, key).await;
        assert_eq!(finished.code, code, "{words:?} {key}: {finished:?}");
    }
    let log = catalogue.log();
    assert!(log.matches("author=\"blue\"").count() == 2 && !log.contains("-key"), "{log}");
}
