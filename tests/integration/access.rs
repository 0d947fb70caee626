use crate::support::chat::Chatter;
use crate::support::*;

const COUNT: &str = "/graphql?query={countAgents}";

/// The status of a write through each HTTP protocol.
async fn write_statuses(api: &Api, id: &str) -> [u16; 3] {
    [
        api.post("/api/v1/agents", &rest_agent(id, "x")).await.status,
        api.post("/rpc", &rpc("register", json!({"agent_card": {"name": id, "capabilities": []}}))).await.status,
        api.post("/discovery", &message("registry", "register", json!({"agentId": id, "capabilities": []})))
            .await
            .status,
    ]
}

#[tokio::test]
async fn a_read_key_guards_every_api_but_not_the_probes_and_pages() {
    let (_catalogue, mut api) = Catalogue::serving("read_key = ['r', 'r2']\nwrite_key = 'w'", &[]).await;
    let guarded = [
        ("GET", COUNT),
        ("GET", "/api/v1/agents"),
        ("POST", "/rpc"),
        ("POST", "/discovery"),
        ("POST", "/mcp"),
        ("GET", "/metrics"),
    ];
    for (key, is_refused) in [(None, true), (Some("wrong"), true), (Some("r2"), false), (Some("w"), false)] {
        api.key = key;
        for (method, path) in guarded {
            assert_eq!(Reply::to(api.request(method, path)).await.status == 401, is_refused, "{path} with {key:?}");
        }
    }
    api.key = None;
    assert_eq!(Reply::to(api.request("GET", COUNT).header("x-api-key", "r")).await.status, 200);
    assert_eq!([api.get(&format!("{COUNT}&key=r")).await.status, api.get("/api/v1/events").await.status], [401, 401]);
    for path in ["/health", "/ready", "/", "/explorer/app.js", "/graphiql"] {
        assert_eq!(api.get(path).await.status, 200, "{path}");
    }
    assert_mentions(api.get("/").await.headers["content-security-policy"].to_str().unwrap(), "default-src 'none'");
}

#[tokio::test]
async fn a_socket_brings_its_key_in_the_url_or_the_init_payload() {
    let (_catalogue, api) = Catalogue::serving("read_key = 'r'", &[]).await;
    for path in ["/agentchat", "/agentchat?key=wrong", "/graphql?key=wrong"] {
        assert_eq!(Socket::open(&api, path).await.err(), Some(401), "{path}");
    }
    assert!(Socket::open(&api, "/agentchat?key=r").await.is_ok());
    for (path, payload, expected) in [
        ("/graphql?key=r", json!({}), "connection_ack"),
        ("/graphql", json!({"Authorization": "Bearer r"}), "connection_ack"),
        ("/graphql", json!({"headers": {"X-API-Key": "r"}}), "connection_ack"),
        ("/graphql", json!({"Authorization": "Bearer wrong"}), "4403"),
        ("/graphql", Value::Null, "4403"),
    ] {
        assert_mentions(
            Socket::open(&api, path).await.unwrap().ask(json!({"type": "connection_init", "payload": payload})).await,
            expected,
        );
    }
    let mut uninitiated = Socket::open(&api, "/graphql").await.unwrap();
    uninitiated.subscribe("1", "{ countAgents }").await;
    assert!(uninitiated.next().await.get("closed").is_some());
}

#[tokio::test]
async fn writes_need_a_write_key_or_open_registration() {
    let (_closed, api) = Catalogue::serving("", &[]).await;
    assert_eq!(write_statuses(&api, "a").await, [403; 3]);
    assert_mentions(api.post("/api/v1/agents", &rest_agent("a", "x")).await.text, "--write-key or --open-registration");
    assert_eq!(Chatter::join(&api, 1).await.register(json!([{"capability": "x"}])).await["code"], "AUTH_REQUIRED");

    let (_keyed, mut api) = Catalogue::serving("write_key = 'w'", &[]).await;
    for (key, expected) in [(None, [401; 3]), (Some("wrong"), [401; 3]), (Some("w"), [201, 200, 200])] {
        api.key = key;
        assert_eq!(write_statuses(&api, "a").await, expected);
    }
    assert_eq!(items(&api.ids(json!({})).await).len(), 3);
}

#[tokio::test]
async fn a_keyless_write_never_changes_what_a_key_registered_and_the_open_registry_has_a_cap() {
    let (_catalogue, mut api) =
        Catalogue::serving("open_registration = true\nwrite_key = 'w'\n[registry]\nmax_open_agents = 5", &[]).await;
    api.key = Some("w");
    write_statuses(&api, "kept").await;
    let before = api.everything().await;
    api.key = None;
    assert_eq!(write_statuses(&api, "kept").await, [409, 403, 403]);
    assert_eq!(api.send("DELETE", "/api/v1/agents/kept", &Value::Null).await.status, 403);
    assert_eq!(api.send("PUT", "/api/v1/agents/kept/health", &json!({"status": "offline"})).await.status, 403);
    assert_eq!(api.everything().await, before);
    assert_eq!(write_statuses(&api, "open").await, [201, 200, 403]);
    api.key = Some("w");
    assert_eq!(write_statuses(&api, "beyond").await, [201, 200, 200]);
}

#[tokio::test]
async fn keyless_writes_are_limited_to_200_a_second_for_each_caller() {
    let (catalogue, api) = Catalogue::serving(&format!("{OPEN}\n[server]\ntrusted_proxies = '127.0.0.1'"), &[]).await;
    let write = async |forwarded: &str| {
        Reply::to(api.request("DELETE", "/api/v1/agents/nobody").header("x-forwarded-for", forwarded)).await
    };
    for _ in 0..200 {
        assert_eq!(write("192.0.2.1").await.status, 404);
    }
    let refused = write("192.0.2.2, 192.0.2.1").await;
    assert_eq!((refused.status, refused.headers["retry-after"].to_str().unwrap()), (429, "1"));
    assert_eq!(write("192.0.2.2").await.status, 404);
    catalogue.advance(1);
    assert_eq!(write("192.0.2.1").await.status, 404);
}

#[tokio::test]
async fn reads_can_be_limited_and_a_forwarding_header_counts_only_from_a_trusted_proxy() {
    let (catalogue, api) = Catalogue::serving("[server]\nreads_per_second = 2", &[]).await;
    let read =
        async |forwarded: &str| Reply::to(api.request("GET", COUNT).header("x-forwarded-for", forwarded)).await.status;
    assert_eq!([read("192.0.2.1").await, read("192.0.2.2").await, read("192.0.2.3").await], [200, 200, 429]);
    catalogue.advance(1);
    assert_eq!(read("192.0.2.1").await, 200);
}

#[tokio::test]
async fn under_a_wildcard_any_origin_may_read_but_not_write_without_a_key() {
    let preflight = async |api: &Api, origin: &str| {
        Reply::to(
            api.request("OPTIONS", "/graphql").header("origin", origin).header("access-control-request-method", "POST"),
        )
        .await
        .headers
    };
    let write_from = async |api: &Api, origin: &str| {
        Reply::to(api.request("POST", "/api/v1/agents").header("origin", origin).json(&rest_agent("a", "x")))
            .await
            .status
    };
    let (_open, api) = Catalogue::serving(&format!("{OPEN}\n[server]\ncors_origins = '*'"), &[]).await;
    let headers = preflight(&api, "https://app.example").await;
    assert_eq!(headers["access-control-allow-origin"], "https://app.example");
    assert_mentions(headers["access-control-allow-headers"].to_str().unwrap(), "authorization,x-api-key");
    assert_eq!(write_from(&api, "https://app.example").await, 403);

    let (_named, api) =
        Catalogue::serving(&format!("{OPEN}\n[server]\ncors_origins = 'https://app.example'\ngraphiql = false"), &[])
            .await;
    assert_eq!(preflight(&api, "https://app.example").await["access-control-allow-origin"], "https://app.example");
    assert_eq!(preflight(&api, "https://other.example").await.get("access-control-allow-origin"), None);
    assert_eq!((write_from(&api, "https://app.example").await, api.get("/graphiql").await.status), (201, 404));
}

#[tokio::test]
async fn graphql_takes_neither_multipart_nor_a_mutation_by_get() {
    let (_catalogue, api) = Catalogue::serving("", &[]).await;
    assert_eq!(
        Reply::to(
            api.request("POST", "/graphql").header("content-type", "multipart/form-data; boundary=x").body("--x--")
        )
        .await
        .status,
        415
    );
    assert_eq!(api.get("/graphql?query=mutation{indexAgent(agentId:%221%22){success}}").await.status, 405);
}

#[tokio::test]
async fn named_origins_also_hold_for_mcp_and_the_sockets() {
    let (_catalogue, api) = Catalogue::serving("[server]\ncors_origins = 'https://app.example'", &[]).await;
    for (origin, is_allowed) in [("https://app.example", true), ("https://other.example", false), ("null", false)] {
        for path in ["/graphql", "/agentchat", "/"] {
            let refusal = Socket::open_from(&api, path, Some(origin)).await.err();
            assert_eq!(refusal, (!is_allowed).then_some(403), "{origin} at {path}");
        }
        let ping = json!({"jsonrpc": "2.0", "id": 1, "method": "ping"});
        let request = api.request("POST", "/mcp").header("accept", "application/json, text/event-stream");
        let status = Reply::to(request.header("origin", origin).json(&ping)).await.status;
        assert_eq!(status, if is_allowed { 200 } else { 403 }, "{origin}");
    }
    assert!(Socket::open(&api, "/graphql").await.is_ok(), "programs send no origin");
}
