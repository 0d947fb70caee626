//! Each limit, just below and just above.

use std::io::Read;

use axum::response::Redirect;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::host::Host;
use crate::support::*;

const MIB: usize = 1 << 20;

/// The JSON object with a field that brings it to exactly `size` bytes.
fn padded(mut object: Value, size: usize) -> String {
    object["padding"] = "".into();
    object["padding"] = "x".repeat(size - object.to_string().len()).into();
    object.to_string()
}

async fn with_skill(api: &Api, skill: &str) -> Value {
    api.ids(json!({"a2aSkills_in": [skill]})).await
}

#[tokio::test]
async fn document_size_after_decompression() {
    let (host, mut records) = (Host::start().await, Vec::new());
    for (id, size) in [(10, MIB), (20, MIB + 1)] {
        let document = padded(json!({"a2aSkills": ["big"]}), size);
        let url = host.answer(&format!("/{id}"), ([("content-encoding", "gzip")], gzip(document.as_bytes())));
        records.extend([
            json!({"chainId": 1, "agentId": id, "rawJson": document}),
            json!({"chainId": 1, "agentId": id + 1, "agentUri": url}),
        ]);
    }
    let (catalogue, api) = Catalogue::serving("", &records).await;
    catalogue.crawl().await;
    assert_eq!(with_skill(&api, "big").await, json!(["10", "11"]));
    for key in ["1:20", "1:21"] {
        assert_mentions(api.agent(key, "indexing { warnings registration { error } }").await, "limit of 1048576 bytes");
    }
}

#[tokio::test]
async fn json_nesting() {
    let nested = |depth: usize| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    let document = |depth: usize| json!({"chainId": 1, "agentId": depth, "rawJson": format!(r#"{{"a2aSkills": ["deep"], "x": {}}}"#, nested(depth - 1))});
    let (_catalogue, api) = Catalogue::serving("", &[document(64), document(65)]).await;
    assert_eq!(with_skill(&api, "deep").await, json!(["64"]));
    assert_mentions(api.agent("1:65", "indexing { warnings }").await, "limit of 64 levels");
    for (depth, status) in [(64, 200), (65, 400)] {
        let body = format!(r#"{{"query": "{{ countAgents }}", "x": {}}}"#, nested(depth - 1));
        assert_eq!(
            Reply::to(api.request("POST", "/graphql").header("content-type", "application/json").body(body))
                .await
                .status,
            status
        );
    }
}

#[tokio::test]
async fn skills_per_agent_and_the_length_of_a_skill_id() {
    let many = |id: u64| record(id, &repeated(id as usize, |index| format!("s{index}")).split(' ').collect::<Vec<_>>());
    let (_catalogue, api) = Catalogue::serving(
        "",
        &[many(1000), many(1001), record(512, &[&"é".repeat(512)]), record(513, &[&"é".repeat(513)])],
    )
    .await;
    for (id, kept, warning) in
        [(1000, 1000, "[]"), (1001, 1000, "limit of 1000"), (512, 1, "[]"), (513, 0, "limit of 512")]
    {
        let agent = api.agent(&format!("1:{id}"), "a2aSkills indexing { warnings }").await;
        assert_eq!(items(&agent["a2aSkills"]).len(), kept);
        assert_mentions(&agent["indexing"], warning);
    }
}

#[tokio::test]
async fn request_bodies_and_websocket_frames() {
    let (_catalogue, api) = Catalogue::serving(OPEN, &[]).await;
    for (path, body) in [
        ("/graphql", json!({"query": "{ countAgents }"})),
        ("/api/v1/agents", rest_agent("a", "x")),
        ("/rpc", rpc("health", json!({}))),
        ("/discovery", message("registry", "query", json!({}))),
        ("/mcp", json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})),
    ] {
        let send = |size| {
            Reply::to(
                api.request("POST", path)
                    .header("content-type", "application/json")
                    .header("accept", "application/json, text/event-stream")
                    .body(padded(body.clone(), size)),
            )
        };
        let (accepted, refused) = (send(MIB).await, send(MIB + 1).await);
        assert!(accepted.status < 300 && refused.status == 413, "{path}: {accepted:?}");
        assert_mentions(refused.text, "limit of 1048576 bytes");
    }
    for (path, frame, reply) in [
        ("/agentchat", json!({"type": "PING"}), "PONG"),
        ("/graphql", json!({"type": "connection_init"}), "connection_ack"),
    ] {
        let mut socket = Socket::open(&api, path).await.unwrap();
        assert_eq!(socket.ask(padded(frame.clone(), MIB)).await["type"], reply);
        // The close frame with code 1009 can be lost to the reset that unread data causes.
        let closed = socket.ask(padded(frame, MIB + 1)).await;
        assert!([Some(&json!(1009)), Some(&Value::Null)].contains(&closed.get("closed")), "{closed}");
    }
}

#[tokio::test]
async fn page_size_filter_lists_and_depth() {
    let (_catalogue, api) = Catalogue::serving("", &[]).await;
    let page: fn(usize) -> String = |size| format!("{{ searchAgentsGraph(first: {size}) {{ total }} }}");
    let list: fn(usize) -> String = |size| {
        format!(
            "{{ searchAgentsGraph(where: {{a2aSkills_in: [{}]}}) {{ total }} }}",
            repeated(size, |index| format!("\"{index}\""))
        )
    };
    let depth: fn(usize) -> String = |depth| {
        format!("{{ __type(name: \"Agent\") {{ {} name {} }} }}", "ofType { ".repeat(depth - 2), "}".repeat(depth - 2))
    };
    for (query, limit, named) in [
        (page, 10_000, "`first` must be between 0 and 10000"),
        (list, 1000, "`a2aSkills_in` has 1001 values; the limit is 1000"),
        (depth, 20, "depth limit is 20"),
    ] {
        assert!(api.field(&query(limit)).await.is_object());
        let error = api.error(&query(limit + 1)).await;
        assert!(error.starts_with("LIMIT_EXCEEDED") && error.contains(named), "{error}");
    }
    assert_eq!(
        [api.get("/api/v1/agents?limit=10000").await.status, api.get("/api/v1/agents?limit=10001").await.status],
        [200, 400]
    );
}

#[tokio::test]
async fn one_full_page_of_every_field_fits_the_cost_and_two_do_not() {
    let (_catalogue, api) = Catalogue::serving("", &Vec::from_iter((0..10_001).map(|id| record(id, &["a"])))).await;
    let described = api.field("{ __type(name: \"Agent\") { fields { name } } }").await;
    let report = "{ state url error lastAttemptAt lastSuccessAt nextAttemptAt }";
    let every_field = items(&described["fields"]).iter().map(|field| match field["name"].as_str().unwrap() {
        "skills" => {
            "skills { id: skillId name description tags examples rate currency sources inputSchema }".to_owned()
        }
        "packages" => "packages { registryType identifier version environmentVariables { name } }".to_owned(),
        "endpoints" => "endpoints { protocol url }".to_owned(),
        "interfaces" => "interfaces { protocol url transport protocolVersion tenant headers { name } }".to_owned(),
        "securitySchemes" => {
            "securitySchemes { name type description scheme location parameterName url required }".to_owned()
        }
        "provider" => "provider { organization url }".to_owned(),
        "metadata" => "metadata { id chainId agentId key value valueText indexedKey }".to_owned(),
        "indexing" => format!("indexing {{ warnings registration {report} card {report} mcp {report} }}"),
        "history" => "history { kind at subject before after cursor }".to_owned(),
        "checks" => "checks { check state detail }".to_owned(),
        "reputation" => "reputation { reviewerCount rating tags { tag count average } }".to_owned(),
        scalar => scalar.to_owned(),
    });
    let fragment = format!("fragment all on Agent {{ {} }}", every_field.collect::<Vec<_>>().join(" "));
    let pages = |count| {
        format!(
            "query($size: Int = 10000) {{ {} }} {fragment}",
            repeated(count, |alias| format!(
                "p{alias}: searchAgentsGraph(first: $size) {{ hasMore agents {{ ...all }} }}"
            ))
        )
    };
    let page = api.field(&pages(1)).await;
    assert_eq!((items(&page["agents"]).len(), &page["hasMore"]), (10_000, &json!(true)));
    assert_mentions(api.error(&pages(2)).await, "LIMIT_EXCEEDED: the request's cost");
    let lookups = repeated(4, |alias| format!("r{alias}: reputation {{ tags {{ tag }} }}")) + " history { at }";
    assert_mentions(api.error(&format!("{{ agents(limit: 8001) {{ {lookups} }} }}")).await, "at most 40000 times");
}

#[tokio::test]
async fn response_size() {
    let (_catalogue, api) =
        Catalogue::serving("", &[json!({"chainId": 1, "agentId": 1, "rawJson": padded(json!({"name": "n"}), MIB)})])
            .await;
    let copies = |count| format!("{{ agents {{ {} }} }}", repeated(count, |alias| format!("c{alias}: rawJson")));
    assert!(api.post("/graphql", &json!({"query": copies(255)})).await.text.len() > 255 * MIB);
    assert_mentions(api.error(&copies(256)).await, "limit of 268435456 bytes");
}

#[tokio::test]
async fn a_response_over_the_limit_is_one_error_even_where_its_fields_may_be_null() {
    let large = json!({"chainId": 1, "agentId": 1, "rawJson": padded(json!({"name": "n"}), 10_000)});
    let (catalogue, api) = Catalogue::serving("[server]\nmax_response_bytes = 100000", &[]).await;
    let after = api.field("{ searchAgentsGraph { changeCursor } }").await["changeCursor"].take();
    catalogue.import(&[large]).await;
    let copies = repeated(20, |alias| format!("c{alias}: rawJson"));
    let query = format!(r#"{{ agent(chainId: 1, agentId: "1") {{ {copies} }} }}"#);
    let mut answers = vec![api.settled().await.graphql(&query, json!({})).await];
    for operation in [query, format!("subscription {{ agentChanges(after: {after}) {{ agent {{ {copies} }} }} }}")] {
        let mut socket = Socket::graphql(&api).await;
        socket.subscribe("1", &operation).await;
        answers.push(socket.next().await["payload"].take());
    }
    for answer in answers {
        assert_eq!((&answer["data"], items(&answer["errors"]).len()), (&Value::Null, 1));
        assert_mentions(&answer["errors"], "limit of 100000 bytes");
    }
}

#[tokio::test]
async fn subscriptions_per_socket() {
    let (catalogue, api) = Catalogue::serving("", &[]).await;
    let after = api.field("{ searchAgentsGraph { changeCursor } }").await["changeCursor"].take();
    let mut socket = Socket::graphql(&api).await;
    for id in 1..=101 {
        socket
            .subscribe(&id.to_string(), &format!("subscription {{ agentChanges(after: {after}) {{ id: agentKey }} }}"))
            .await;
    }
    let refused = socket.next().await;
    assert_eq!((&refused["id"], &refused["type"]), (&json!("101"), &json!("error")));
    assert_mentions(refused, "limit of 100 subscriptions");
    catalogue.import(&[record(1, &[])]).await;
    for _ in 1..=100 {
        assert_eq!(socket.next().await["payload"]["data"]["agentChanges"]["id"], "1:1");
    }
}

#[tokio::test]
async fn one_fetch_has_five_redirects() {
    let host = Host::start().await;
    let mut hops = vec![host.put("/0.json", card(&["reached"]))];
    for hop in 1..=6 {
        hops.push(host.answer(&format!("/{hop}.json"), Redirect::permanent(&hops[hop - 1])));
    }
    let (catalogue, api) =
        Catalogue::serving("", &[record_with_endpoint(5, &hops[5]), record_with_endpoint(6, &hops[6])]).await;
    catalogue.crawl().await;
    assert_eq!(with_skill(&api, "reached").await, json!(["5"]));
    assert_mentions(api.agent("1:6", "indexing { card { error } }").await, "limit of 5 times");
}

/// The fetcher's own test has the default, on a paused clock.
#[tokio::test]
async fn one_fetch_has_a_time_limit() {
    let host = Host::start().await;
    let stuck = record_with_endpoint(1, &host.handle("/card.json", |_| std::future::pending::<()>()));
    let (catalogue, api) = Catalogue::serving("[fetch]\ntimeout_ms = 50", &[stuck]).await;
    catalogue.crawl().await;
    assert_mentions(api.agent("1:1", "indexing { card { error } }").await, "limit of 50ms");
}

/// Reads until the server closes the connection.
async fn raw_exchange(api: &Api, request: &str) -> String {
    let mut stream = tokio::net::TcpStream::connect(&api.address).await.unwrap();
    stream.write_all(request.as_bytes()).await.unwrap();
    let mut answer = String::new();
    tokio::time::timeout(PATIENCE, stream.read_to_string(&mut answer)).await.unwrap().unwrap();
    answer
}

#[tokio::test]
async fn slow_clients_are_timed_out() {
    let (_catalogue, api) = Catalogue::serving("[server]\nclient_timeout_ms = 1000", &[]).await;
    assert_eq!(raw_exchange(&api, "POST /graphql HTTP/1.1\r\nhost").await, "");
    assert_mentions(
        raw_exchange(&api, "POST /graphql HTTP/1.1\r\nhost: localhost\r\ncontent-length: 9\r\n\r\n{").await,
        "408 Request Timeout",
    );
    assert_eq!(Socket::open(&api, "/graphql").await.unwrap().next().await["closed"], 4408);
}

#[tokio::test]
async fn work_and_connections_beyond_their_caps_get_503_with_retry_after() {
    let host = Host::start().await;
    let stuck = record_with_endpoint(1, &host.handle("/card.json", |_| std::future::pending::<()>()));
    let settings = "no_fetch = false\nallow_network = '127.0.0.1'\n[server]\nmax_concurrent_requests = 1\nmax_connections = 8\n[fetch]\ntimeout_ms = 600000";
    let (_catalogue, api) = Catalogue::serving(settings, &[stuck]).await;
    eventually("the crawler asks", async || host.requests().len() == 1).await;
    let observe = async {
        eventually("the refresh is under way", async || host.requests().len() == 2).await;
        let refused = api.get("/api/v1/agents").await;
        assert_eq!(
            (refused.status, refused.headers.contains_key("retry-after"), api.get("/health").await.status),
            (503, true, 200)
        );
    };
    tokio::select! { () = observe => {}, answer = api.field(r#"mutation { indexAgent(agentId: "1") { success } }"#) => panic!("{answer}") }

    let mut held = Vec::new();
    while let Ok(socket) = Socket::open(&api, "/agentchat").await.inspect_err(|status| assert_eq!(*status, 503)) {
        held.push(socket);
        assert!(held.len() <= 8);
    }
    // The test's own HTTP client keeps up to two connections.
    assert!(held.len() >= 6, "only {} sockets were accepted", held.len());
}

#[cfg(target_os = "linux")]
#[tokio::test]
#[ignore = "needs `prlimit`"]
async fn the_refusals_hold_under_a_memory_cap() {
    let cap = ["prlimit", "--data=805306368"];
    let (host, catalogue) = (Host::start().await, Catalogue::on(None, "no_fetch = false\nallow_network = '127.0.0.1'"));
    let bomb = gzip(std::io::repeat(b'x').take(1 << 30));
    let endless_line = catalogue.write(
        "line.gz",
        [gzip(&b"{\"chainId\":1,\"agentId\":9,\"x\":\""[..]), bomb.clone(), gzip(&b"\"}"[..])].concat(),
    );
    assert_mentions(
        finish(catalogue.command_through(&cap, &["import", &endless_line])).await.stderr,
        "larger than the limit",
    );
    let bombed = record_with_endpoint(2, &host.answer("/card.json", ([("content-encoding", "gzip")], bomb)));
    catalogue
        .import(&[json!({"chainId": 1, "agentId": 1, "rawJson": padded(json!({"name": "n"}), MIB)}), bombed])
        .await;
    catalogue.sql("UPDATE fetches SET due_at = 0").await;

    let (_process, api) = catalogue.spawn(catalogue.command_through(&cap, &["serve"])).await;
    let doubling = format!(
        "{{ ...f0 }} {} fragment f60 on Query {{ countAgents }}",
        repeated(60, |level| format!("fragment f{level} on Query {{ ...f{0} ...f{0} }}", level + 1))
    );
    for query in [
        doubling,
        format!("{{ agents(limit: 2) {{ {} }} }}", repeated(4000, |alias| format!("c{alias}: rawJson"))),
        format!(
            "{{ agent(chainId: 1, agentId: \"1\") {{ {} }} }}",
            repeated(4000, |alias| format!("c{alias}: rawJson"))
        ),
        format!("{{ {} }}", repeated(1000, |alias| format!("p{alias}: agents(limit: 10000) {{ id }}"))),
        format!("{{ agents(limit: {}) }}", "[".repeat(500_000)),
        "{ a ".repeat(200_000),
        format!(
            "{{ searchAgentsGraph(where: {{or: [{}]}}) {{ total }} }}",
            repeated(1000, |index| format!("{{description_contains: \"{index}\"}}"))
        ),
    ] {
        assert_mentions(api.error(&query).await, "LIMIT_EXCEEDED");
    }
    assert_eq!(Reply::to(api.request("POST", "/rpc").body(vec![b' '; 12 * MIB])).await.status, 413);
    eventually("the bomb is refused", async || {
        api.agent("1:2", "indexing { card { error } }").await.to_string().contains("limit")
    })
    .await;
    assert_eq!(api.field("{ countAgents }").await, 2);
}
