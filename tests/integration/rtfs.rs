use crate::support::*;

const YAML_CARD: &str = r#"# agent_card.rtfs
agent_card:
  name: "DataProcessor"
  version: "1.2.0"
  description: "Transforms tables"

  capabilities:
    - name: "csv_processing"
      description: "Reshapes CSV"
      input_schema:
        type: "object"
        properties:
          file_path: { type: "string" }
      output_schema:
        type: "object"
    - name: "data_validation"

  communication:
    protocols: ["http", "websocket"]
    endpoints:
      - protocol: "http"
        url: "http://localhost:8080/api/rtfs"
        methods: ["POST"]
  metadata:
    author: "DataTeam"
    tags: ["data", "csv", "validation"]
"#;

async fn discover(api: &Api, params: Value) -> Value {
    api.post("/rpc", &rpc("discover", params)).await.json()["result"]["agents"].take()
}

#[tokio::test]
async fn the_proposals_card_register_and_discover_requests_work_by_rpc_and_by_import() {
    let (catalogue, api) = Catalogue::serving(OPEN, &[]).await;
    let mut card = serde_saphyr::from_str::<Value>(YAML_CARD).unwrap()["agent_card"].take();
    card["name"] = "Registered".into();
    let register = json!({"jsonrpc": "2.0", "method": "rtfs.registry.register", "params": {"agent_card": card, "endpoint_url": "http://agent.example.com/rtfs", "ttl_seconds": 3600}, "id": "reg-001"});
    let result = json!({"status": "registered", "agent_id": "Registered", "expires_at": "2027-01-15T09:00:00Z"});
    assert_eq!(api.post("/rpc", &register).await.json(), json!({"jsonrpc": "2.0", "result": result, "id": "reg-001"}));
    catalogue.run(&["import", &catalogue.write("agent_card.rtfs", YAML_CARD)]).await;

    let found = discover(
        api.settled().await,
        json!({"capabilities": ["csv_processing"], "tags": ["data"], "version_range": ">=1.0.0", "max_results": 10}),
    )
    .await;
    assert_eq!(pluck(&found, "agent_id"), json!(["DataProcessor", "Registered"]));
    let capability = json!({
        "name": "csv_processing", "capability_id": "csv_processing", "description": "Reshapes CSV",
        "input_schema": {"type": "object", "properties": {"file_path": {"type": "string"}}}, "output_schema": {"type": "object"},
    });
    assert_eq!(pluck(&found, "capabilities")[0][0], capability);
    assert_eq!(
        found[0]["communication"]["endpoints"],
        json!([{"protocol": "http", "url": "http://localhost:8080/api/rtfs", "uri": "http://localhost:8080/api/rtfs", "methods": ["POST"]}])
    );
    assert_eq!(found[1]["communication"]["endpoints"][0]["uri"], "http://agent.example.com/rtfs");
    assert_eq!(
        (&found[1]["discovery_tags"], &found[1]["metadata"]["author"]),
        (&json!(["data", "csv", "validation"]), &json!("DataTeam"))
    );
}

#[tokio::test]
async fn the_newer_dialect_and_its_filters() {
    let (_catalogue, api) = Catalogue::serving(OPEN, &[]).await;
    for (id, version, capabilities) in [
        ("a", "1.0.0", json!([{"capability_id": "x", "version": "1.10.0"}, {"capability_id": "y"}])),
        ("b", "2.0.0", json!([{"capability_id": "x", "version": null}])),
    ] {
        let card = json!({"agent_id": id, "name": format!("Agent {id}"), "version": version, "description": null, "capabilities": capabilities, "discovery_tags": ["all", id]});
        assert_eq!(
            api.post("/rpc", &rpc("register", json!({"agent_card": card, "endpoint_url": null, "ttl_seconds": null})))
                .await
                .json()["result"]["agent_id"],
            id
        );
    }
    for (params, expected) in [
        (json!({"capability_id": "x", "version_constraint": ">=1.2.0 <2.0.0"}), json!(["a"])),
        (json!({"capability_id": "x", "version_constraint": "2.0.0"}), json!(["b"])),
        (json!({"capabilities": ["x", "y"]}), json!(["a"])),
        (json!({"discovery_tags": ["all", "b"]}), json!(["b"])),
        (json!({"agent_id": "b"}), json!(["b"])),
        (json!({"text_search": "AGENT", "min_capabilities": 2}), json!(["a"])),
        (json!({"discovery_query": {"name_contains": "t b"}}), json!(["b"])),
        (json!({"limit": 1, "offset": 1}), json!(["b"])),
        (json!({"capabilities": ["z"]}), json!([])),
    ] {
        assert_eq!(pluck(&discover(&api, params.clone()).await, "agent_id"), expected, "{params}");
    }
    assert_eq!(discover(&api, json!({})).await[0]["description"], "");
    for (method, id) in [("unregister", "a"), ("deregister", "b")] {
        assert_eq!(
            api.post("/rpc", &rpc(method, json!({"agent_id": id}))).await.json()["result"],
            json!({"status": "unregistered", "agent_id": id})
        );
    }
    assert_eq!(
        api.post("/rpc", &rpc("health", json!({}))).await.json()["result"],
        json!({"status": "healthy", "agent_count": 0})
    );
}

#[tokio::test]
async fn errors_batches_and_notifications_follow_json_rpc() {
    let (_catalogue, api) = Catalogue::serving(OPEN, &[]).await;
    let card = json!({"name": "n", "capabilities": []});
    for (request, code, named) in [
        (json!([]), -32600, "batch"),
        (json!({"method": "rtfs.registry.health", "id": 1}), -32600, "`jsonrpc`"),
        (rpc("dance", json!({})), -32601, "`method`"),
        (rpc("discover", json!({"capabilities": "x"})), -32602, "`capabilities`"),
        (rpc("discover", json!({"version_range": "new"})), -32602, "`version_range`"),
        (rpc("register", json!({"agent_card": card, "ttl_seconds": 0})), -32602, "`ttl_seconds`"),
        (rpc("register", json!({"agent_card": {"name": "n"}})), -32001, "`agent_card.capabilities`"),
        (rpc("unregister", json!({"agent_id": "n"})), -32004, "`n`"),
    ] {
        let reply = api.post("/rpc", &request).await;
        assert_eq!((reply.status, &reply.json()["error"]["code"]), (200, &json!(code)), "{request}");
        assert_mentions(&reply.text, named);
    }
    assert_eq!(Reply::to(api.request("POST", "/rpc").body("{")).await.json()["error"]["code"], -32700);

    let notification = json!({"jsonrpc": "2.0", "method": "rtfs.registry.register", "params": {"agent_card": card}});
    let answers = api.post("/rpc", &json!([notification, 7, rpc("health", json!({}))])).await.json();
    assert_eq!(
        (pluck(&answers, "id"), &answers[0]["error"]["code"], &answers[1]["result"]["agent_count"]),
        (json!([null, "1"]), &json!(-32600), &json!(1))
    );
    assert_eq!(
        [api.post("/rpc", &notification).await.status, api.post("/rpc", &json!([notification])).await.status],
        [204, 204]
    );
}

#[tokio::test]
async fn renewing_a_lease_extends_it_without_touching_the_index() {
    let (catalogue, api) = Catalogue::serving(OPEN, &[]).await;
    let register = rpc("register", json!({"agent_card": {"name": "n", "capabilities": ["x"]}, "ttl_seconds": 2}));
    api.post("/rpc", &register).await;
    let position = api.field("{ searchAgentsGraph { total changeCursor } }").await;
    for _ in 0..3 {
        catalogue.advance(1);
        api.post("/rpc", &register).await;
        catalogue.run(&["index"]).await;
    }
    assert_eq!(api.settled().await.field("{ searchAgentsGraph { total changeCursor } }").await, position);
}
