//! One filter in every protocol: the MCP registry's API, ARD and MCP.

mod ard;
mod mcp_registry;

use crate::support::*;

const SETTINGS: &str = "public_url = 'https://agents.corp.example'\n[views]\napproved = {skillTags_in = ['approved']}";

fn server(name: &str, description: &str) -> Value {
    json!({"name": name, "description": description, "version": "1.0.0", "remotes": [{"type": "streamable-http", "url": "http://127.0.0.1:9/mcp"}]})
}

fn approval(name: &str) -> Value {
    json!({"id": format!("0:mcp:{name}"), "tags": ["approved"]})
}

fn names(page: &Value) -> Value {
    pluck(&pluck(&page["servers"], "server"), "name")
}

#[tokio::test]
async fn nothing_outside_a_view_can_be_reached_through_it() {
    let with_tool = |name: &str| {
        let mut server = server(name, "Keeps the ledger");
        server["tools"] = json!([{"name": "post"}]);
        server
    };
    let mut secret = server("com.corp/secret-tool", "Keeps the secret ledger");
    secret["tools"] = json!([{"name": "secret"}]);
    let records = [
        with_tool("com.corp/open"),
        with_tool("com.corp/secret-copy"),
        secret,
        server("com.corp/secret-gone", "ledger"),
        approval("com.corp/open"),
    ];
    let (catalogue, api) = Catalogue::serving(SETTINGS, &records).await;
    api.get("/v0.1/servers?include_deleted=true").await;
    catalogue.run(&["remove", "0:mcp:com.corp/secret-gone"]).await;
    api.settled().await;
    let tool = |name: &str, arguments: Value| {
        Some(
            json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}),
        )
    };
    let facets = json!({"resultType": {"facets": [{"field": "capabilities"}]}});
    let ask = async |base: &str, path: &str, body: &Option<Value>| {
        let request = api.request(if body.is_some() { "POST" } else { "GET" }, &format!("{base}{path}"));
        Reply::to(
            body.iter().fold(request.header("accept", "application/json, text/event-stream"), |request, body| {
                request.json(body)
            }),
        )
        .await
    };
    for (path, body) in [
        ("/v0.1/servers", None),
        ("/v0.1/servers?search=ledger", None),
        ("/v0.1/servers?updated_since=2020-01-01T00:00:00Z", None),
        ("/ard/agents", None),
        ("/ard/search", Some(json!({"query": {"text": "ledger"}}))),
        ("/ard/explore", Some(facets)),
        ("/mcp", tool("search_agents", json!({"text": "ledger"}))),
        ("/mcp", tool("search_skills", json!({"text": "post in the secret ledger"}))),
        ("/mcp", tool("list_skills", json!({}))),
    ] {
        assert_mentions(ask("", path, &body).await.text, "secret");
        let seen = ask("/views/approved", path, &body).await.text;
        assert!(
            (seen.contains("open") || seen.contains("post"))
                && !seen.contains("secret")
                && !seen.contains("copy_count\":2"),
            "{path}: {seen}"
        );
    }
    for path in ["versions", "versions/latest", "versions/1.0.0"]
        .map(|ending| format!("/v0.1/servers/com.corp%2Fsecret-tool/{ending}"))
    {
        assert_eq!((ask("", &path, &None).await.status, ask("/views/approved", &path, &None).await.status), (200, 404));
    }
    let by_id = tool("get_agent", json!({"id": "0:mcp:com.corp/secret-tool"}));
    assert_mentions(ask("/views/approved", "/mcp", &by_id).await.text, "there is no agent");
    assert_eq!(api.get("/views/other/v0.1/servers").await.status, 404);
}

#[tokio::test]
async fn the_read_key_holds_in_each_protocols_own_words() {
    let (_catalogue, api) = Catalogue::serving(&format!("read_key = 'reader'\n{SETTINGS}"), &[]).await;
    for (path, word) in [
        ("/v0.1/servers", "\"detail\""),
        ("/ard/agents", "UNAUTHENTICATED"),
        ("/.well-known/ard.json", "UNAUTHENTICATED"),
        ("/mcp", "jsonrpc"),
    ] {
        for path in [path.to_owned(), format!("/views/approved{path}")] {
            let refusal = api.get(&path).await;
            assert!(refusal.status == 401 && refusal.text.contains(word), "{path}: {}", refusal.text);
        }
    }
    assert_eq!(Reply::to(api.request("GET", "/views/approved/v0.1/servers").bearer_auth("reader")).await.status, 200);
}

#[tokio::test]
async fn a_mistake_in_a_view_stops_the_start_with_its_name() {
    for (view, cause) in [
        ("a = {colour = 'red'}", "the view `a`"),
        ("a = {health_in = ['UP']}", "the view `a`"),
        ("a = {}", "the view `a`"),
        ("'a/b' = {mcp = true}", "a view's name"),
    ] {
        assert_mentions(
            format!("{:#}", Catalogue::new(&format!("[views]\n{view}")).await.start().await.err().unwrap()),
            cause,
        );
    }
}
