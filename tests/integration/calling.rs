//! What a front end needs in order to call an agent.

use crate::support::host::Host;
use crate::support::*;

const INTERFACES: &str = "interfaces { protocol url transport protocolVersion }";

fn with_card(id: u64, card: Value) -> Value {
    json!({"chainId": 1, "agentId": id, "agentCardJson": card})
}

fn a2a(url: &str, transport: &str, version: &str) -> Value {
    json!({"protocol": "A2A", "url": url, "transport": transport, "protocolVersion": version})
}

#[tokio::test]
async fn each_version_of_the_card_gives_its_interfaces_with_the_preferred_one_first() {
    let (rpc, grpc) = ("https://a.example/rpc", "https://a.example/grpc");
    let cases = [
        (json!({"name": "n", "protocolVersion": "0.2.5", "url": rpc}), json!([a2a(rpc, "JSONRPC", "0.2.5")])),
        (
            json!({
                "name": "n", "protocolVersion": "0.3.0", "url": grpc, "preferredTransport": "GRPC",
                "additionalInterfaces": [{"url": rpc, "transport": "JSONRPC"}, {"url": grpc, "transport": "GRPC"}],
            }),
            json!([a2a(grpc, "GRPC", "0.3.0"), a2a(rpc, "JSONRPC", "0.3.0")]),
        ),
        (
            json!({"name": "n", "supportedInterfaces": [
                {"url": rpc, "protocolBinding": "HTTP+JSON", "protocolVersion": "1.0"},
                {"url": grpc, "protocolBinding": "GRPC", "protocolVersion": "0.3"},
            ]}),
            json!([a2a(rpc, "HTTP+JSON", "1.0"), a2a(grpc, "GRPC", "0.3")]),
        ),
    ];
    for (card, expected) in cases {
        let (_catalogue, api) = Catalogue::serving("", &[with_card(1, card)]).await;
        assert_eq!(api.agent("1:1", INTERFACES).await["interfaces"], expected);
    }
}

#[tokio::test]
async fn logins_modes_and_the_provider_are_typed_alike_for_both_spellings_and_for_mcp() {
    let card = |schemes: Value, (list, requirement): (&str, Value)| {
        json!({
            "name": "n", "url": "https://a.example/", "securitySchemes": schemes, list: [requirement],
            "defaultInputModes": ["text/plain"], "defaultOutputModes": ["image/png"], "capabilities": {"streaming": true},
            "provider": {"organization": "Org", "url": "https://org.example"}, "documentationUrl": "https://a.example/docs",
            "skills": [{"id": "draw", "examples": ["Draw a heron"]}],
        })
    };
    let old =
        card(json!({"key": {"type": "apiKey", "in": "header", "name": "X-Key"}}), ("security", json!({"key": []})));
    let new = card(
        json!({"key": {"apiKeySecurityScheme": {"location": "header", "name": "X-Key"}}}),
        ("securityRequirements", json!({"schemes": {"key": {"list": []}}})),
    );
    let (_catalogue, api) = Catalogue::serving("", &[with_card(1, old), with_card(2, new)]).await;
    let fields = "securitySchemes { name type location parameterName required } inputModes outputModes streaming \
        provider { organization url } documentationUrl skills { examples }";
    for key in ["1:1", "1:2"] {
        assert_eq!(
            api.agent(key, fields).await,
            json!({
                "securitySchemes": [{"name": "key", "type": "API_KEY", "location": "header", "parameterName": "X-Key", "required": true}],
                "inputModes": ["text/plain"], "outputModes": ["image/png"], "streaming": true,
                "provider": {"organization": "Org", "url": "https://org.example"}, "documentationUrl": "https://a.example/docs",
                "skills": [{"examples": ["Draw a heron"]}],
            })
        );
    }

    let agent = api.tool("get_agent", json!({"id": "1:2"})).await;
    for wanted in
        ["https://a.example/", "X-Key", "image/png", "https://a.example/docs", "Draw a heron", "CARD_SIGNATURE"]
    {
        assert_mentions(&agent, wanted);
    }
}

#[tokio::test]
async fn only_an_active_agent_with_an_address_that_a_stranger_can_reach_is_callable() {
    let addresses = [
        "https://agent.example/a2a",
        "/a2a",
        "agent.example/a2a",
        "http://localhost:8080",
        "http://0.0.0.0:9999/",
        "http://192.168.1.4/",
        "https://agent.example/{agentId}/a2a",
        "https://agent.example/%7BagentId%7D",
    ];
    let mut records = Vec::from_iter((0..).zip(addresses).map(|(id, address)| record_with_endpoint(id, address)));
    let mut inactive = record_with_endpoint(20, addresses[0]);
    inactive["rawJson"]["active"] = false.into();
    let with_service = |id: u64, name: &str| json!({"chainId": 1, "agentId": id, "rawJson": {"services": [{"name": name, "endpoint": "https://tools.agent.example"}]}});
    records.extend([inactive, with_service(21, "web"), with_service(22, "MCP")]);
    let (_catalogue, api) = Catalogue::serving("", &records).await;
    assert_eq!(api.ids(json!({"callable": true})).await, json!(["0", "22"]));
    assert_eq!(api.ids(json!({"callable": true, "host_in": ["Agent.example"]})).await, json!(["0", "22"]));
    assert_eq!(api.ids(json!({"host_in": ["tools.agent.example"]})).await, json!(["21", "22"]));
}

#[tokio::test]
async fn a_private_host_is_callable_once_it_has_answered() {
    let host = Host::start().await;
    let card = host.put("/card.json", json!({"name": "n", "url": host.url("/rpc"), "skills": []}));
    let (catalogue, api) = Catalogue::serving("", &[record_with_endpoint(1, &card)]).await;
    assert_eq!(api.agent("1:1", "callable interfaces { url }").await, json!({"callable": false, "interfaces": []}));
    catalogue.crawl().await;
    assert_eq!(
        api.agent("1:1", "callable a2aEndpoint interfaces { url }").await,
        json!({"callable": true, "a2aEndpoint": card, "interfaces": [{"url": host.url("/rpc")}]})
    );
}

#[tokio::test]
async fn check_warns_about_an_address_that_nobody_else_can_call() {
    let catalogue = Catalogue::on(None, "");
    for (address, warnings) in [
        ("http://0.0.0.0:9999/", 1),
        ("http://localhost:9999/", 1),
        ("/a2a", 1),
        ("https://agent.example/{id}", 1),
        ("https://agent.example/a2a", 0),
    ] {
        let file =
            catalogue.write("card.json", json!({"name": "n", "url": address, "skills": [{"id": "a"}]}).to_string());
        let report = catalogue.run(&["check", &file]).await;
        assert_eq!(report.matches(&format!("nobody else can call `{address}`")).count(), warnings, "{report}");
    }
}
