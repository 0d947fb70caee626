use crate::support::*;

const AGENTS: &str = "/api/v1/agents";

/// The two registrations in the registry's own documentation.
fn documented_agents() -> [Value; 2] {
    [
        json!({
            "id": "my-agent-001", "name": "Code Assistant", "description": "Helps with coding tasks", "version": "1.0.0",
            "capabilities": [{"type": "tool", "name": "execute", "description": "Execute shell commands", "permissions": ["shell", "read"]}],
            "endpoint": {"type": "http", "host": "localhost", "port": "8080"}, "trust_level": "trusted",
        }),
        json!({
            "id": "code-assistant-001", "name": "Code Assistant", "description": "Specializes in code review and suggestions", "version": "1.0.0",
            "capabilities": [
                {"type": "tool", "name": "code_review", "description": "Review code for bugs and improvements", "permissions": ["read"]},
                {"type": "skill", "name": "git", "description": "Manage git repositories", "permissions": ["read", "write"]},
            ],
            "endpoint": {"type": "http", "host": "code-assistant.internal", "port": "8080"}, "trust_level": "trusted",
        }),
    ]
}

async fn ids(api: &Api, rest_of_path: &str) -> Value {
    pluck(&api.get(&format!("{AGENTS}{rest_of_path}")).await.json()["agents"], "id")
}

#[tokio::test]
async fn every_documented_request_gets_its_documented_answer() {
    let (catalogue, api) = Catalogue::serving(OPEN, &[record(5, &["git"])]).await;
    for agent in documented_agents() {
        let created = api.post(AGENTS, &agent).await;
        assert_eq!(
            (created.status, created.json()),
            (201, api.get(&format!("{AGENTS}/{}", agent["id"].as_str().unwrap())).await.json())
        );
        assert_eq!(api.post(AGENTS, &agent).await.status, 409);
    }
    let expected = json!({
        "id": "my-agent-001", "name": "Code Assistant", "description": "Helps with coding tasks", "version": "1.0.0",
        "capabilities": [{"type": "tool", "name": "execute", "version": "", "description": "Execute shell commands", "permissions": ["shell", "read"]}],
        "endpoint": {"type": "http", "host": "localhost", "port": "8080", "path": "", "url": "http://localhost:8080"},
        "trust_level": "trusted", "health": "unknown", "registered_at": "2027-01-15T08:00:00Z", "last_seen": "2027-01-15T08:00:00Z",
        "url": "http://localhost:8080", "protocol": "http", "origin": "rest",
    });
    assert_eq!(api.get("/api/v1/agents/my-agent-001").await.json(), expected);

    let both = json!(["code-assistant-001", "my-agent-001"]);
    for route in ["", "/discover"] {
        assert_eq!(ids(&api, route).await, json!(["code-assistant-001", "my-agent-001", "1:5"]));
        for query in
            ["capability_type=tool", "trust_level=trusted", "min_version=1.0.0", "origin=rest&capability_name="]
        {
            assert_eq!(ids(&api, &format!("{route}?{query}")).await, both, "{query}");
        }
        assert_eq!(ids(&api, &format!("{route}?capability_name=execute")).await, json!(["my-agent-001"]));
        assert_eq!(ids(&api, &format!("{route}?capability_name=GIT&trust_level=untrusted")).await, json!(["1:5"]));
    }
    assert_eq!(
        api.send("GET", "/api/v1/agents/discover", &json!({"capability_name": "execute"})).await.json()["total"],
        1
    );

    catalogue.advance(60);
    for (path, status) in [
        ("/api/v1/agents/my-agent-001", "offline"),
        ("/api/v1/agents/my-agent-001", "online"),
        ("/api/v1/agents/my-agent-001/health", "degraded"),
    ] {
        assert_eq!(api.send("PUT", path, &json!({"status": status})).await.status, 204);
        let agent = api.get("/api/v1/agents/my-agent-001").await.json();
        assert_eq!([&agent["health"], &agent["last_seen"]], [status, "2027-01-15T08:01:00Z"]);
    }
    assert_eq!(api.send("PUT", "/api/v1/agents/my-agent-001/health", &json!({"status": "fine"})).await.status, 400);
    assert_eq!(api.send("DELETE", "/api/v1/agents/my-agent-001", &Value::Null).await.status, 204);
    for (method, path) in
        [("GET", "my-agent-001"), ("DELETE", "my-agent-001"), ("PUT", "my-agent-001/health"), ("DELETE", "1:5")]
    {
        assert_eq!(
            api.send(method, &format!("{AGENTS}/{path}"), &json!({"status": "online"})).await.status,
            404,
            "{method} {path}"
        );
    }
    assert_eq!(api.get("/api/v1/agents/1:5").await.json()["origin"], "import");
}

#[tokio::test]
async fn a_bad_registration_is_one_line_that_names_the_field_and_changes_nothing() {
    let (_catalogue, api) = Catalogue::serving(OPEN, &[]).await;
    for (pointer, value, named) in [
        ("/id", Value::Null, "`id`"),
        ("/id", json!("discover"), "`id`"),
        ("/id", json!("8453:17"), "`id`"),
        ("/id", json!("a\nb"), "`id`"),
        ("/name", json!(" "), "`name`"),
        ("/capabilities", Value::Null, "`capabilities`"),
        ("/capabilities/0/type", json!("gadget\n"), "`capabilities[0].type`"),
        ("/capabilities/0", json!({"type": "tool", "name": "x"}), "`permissions`"),
        ("/endpoint", Value::Null, "`endpoint`"),
        ("/endpoint/type", json!("smoke"), "`endpoint.type`"),
        ("/endpoint/host", json!("a b"), "`endpoint.host`"),
        ("/endpoint/port", json!("70000"), "`endpoint.port`"),
        ("/trust_level", json!("total"), "`trust_level`"),
    ] {
        let [mut agent, _] = documented_agents();
        *agent.pointer_mut(pointer).unwrap() = value;
        let refused = api.post(AGENTS, &agent).await;
        assert_eq!((refused.status, refused.text.lines().count()), (400, 1), "{pointer}");
        assert_eq!(refused.headers["content-type"], "text/plain; charset=utf-8");
        assert_mentions(&refused.text, named);
    }
    assert_eq!(ids(&api, "").await, json!([]));
}

#[tokio::test]
async fn of_simultaneous_registrations_of_one_id_exactly_one_succeeds() {
    let (_catalogue, api) = Catalogue::serving(OPEN, &[]).await;
    let agent = rest_agent("contested", "x");
    let mut statuses =
        futures_util::future::join_all((0..8).map(async |_| api.post(AGENTS, &agent).await.status)).await;
    statuses.sort();
    assert_eq!(statuses, [201, 409, 409, 409, 409, 409, 409, 409]);
}

#[tokio::test]
async fn version_bounds_are_semver_and_pages_are_linked() {
    let (_catalogue, api) = Catalogue::serving(OPEN, &[]).await;
    for version in ["1.2.0", "1.10.0", "2.0.0-rc.1", "2.0.0", "latest"] {
        let mut agent = rest_agent(version, "x");
        (agent["version"], agent["capabilities"][0]["permissions"]) = (version.into(), Value::Null);
        api.post(AGENTS, &agent).await;
    }
    assert_eq!(ids(&api, "?min_version=1.9.0&max_version=2.0.0-rc.1").await, json!(["1.10.0", "2.0.0-rc.1"]));
    assert_eq!(api.get("/api/v1/agents?max_version=soon").await.status, 400);
    let first = api.get("/api/v1/agents?min_version=1.0.0&limit=3").await;
    assert_eq!(first.headers["link"], r#"</api/v1/agents?min_version=1.0.0&limit=3&offset=3>; rel="next""#);
    let last = api.get("/api/v1/agents?min_version=1.0.0&limit=3&offset=3").await;
    assert_eq!(
        (last.headers.get("link"), &last.json()["total"], pluck(&last.json()["agents"], "id")),
        (None, &json!(4), json!(["2.0.0-rc.1"]))
    );
}

/// The id, name and data of the first `count` events.
async fn read_events(mut stream: reqwest::Response, count: usize) -> Vec<(String, String, Value)> {
    let mut text = String::new();
    while text.matches("event: ").count() < count || !text.ends_with("\n\n") {
        text.push_str(str::from_utf8(&stream.chunk().await.unwrap().unwrap()).unwrap());
    }
    let field = |event: &str, name: &str| Some(event.lines().find_map(|line| line.strip_prefix(name))?.to_owned());
    text.split("\n\n")
        .filter_map(|event| {
            Some((field(event, "id: ")?, field(event, "event: ")?, field(event, "data: ")?.parse().unwrap()))
        })
        .collect()
}

#[tokio::test]
async fn the_three_lifecycle_events_stream_and_resume() {
    let (_catalogue, api) = Catalogue::serving(OPEN, &[]).await;
    let stream = api.request("GET", "/api/v1/events").send().await.unwrap();
    api.post(AGENTS, &rest_agent("a", "x")).await;
    api.send("PUT", "/api/v1/agents/a/health", &json!({"status": "online"})).await;
    api.send("DELETE", "/api/v1/agents/a", &Value::Null).await;
    let events = read_events(stream, 3).await;
    assert_eq!(
        Vec::from_iter(events.iter().map(|event| &event.1)),
        ["agent.registered", "agent.health_updated", "agent.unregistered"]
    );
    assert_eq!(events[0].2["endpoint"]["url"], "http://127.0.0.1:9");
    assert_eq!(
        events[1].2,
        json!({"agent_id": "a", "status": "online", "timestamp": "2027-01-15T08:00:00Z", "origin": "rest"})
    );

    let resumed = api.request("GET", "/api/v1/events").header("last-event-id", &events[0].0).send().await.unwrap();
    assert_eq!(read_events(resumed, 2).await, events[1..]);
    assert_eq!(api.get("/api/v1/events?after=1-1").await.status, 410);
}

#[tokio::test]
async fn the_openapi_description_covers_every_route_and_field() {
    let (_catalogue, api) = Catalogue::serving("", &[record(1, &[])]).await;
    let description = api.get("/api/v1/openapi.json").await.json();
    let keys = |object: &Value| sorted(&object.as_object().unwrap().keys().cloned().collect());
    assert_eq!(
        keys(&description["paths"]),
        json!([
            AGENTS,
            "/api/v1/agents/discover",
            "/api/v1/agents/{id}",
            "/api/v1/agents/{id}/health",
            "/api/v1/events"
        ])
    );
    assert_eq!(
        keys(&description["components"]["schemas"]["Agent"]["properties"]),
        keys(&api.get("/api/v1/agents/1:1").await.json())
    );
}
