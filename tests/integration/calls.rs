//! What is kept so that a call or an installation succeeds: logins, tenants, schemas, headers and packages.

use axum::http::{HeaderMap, StatusCode};

use crate::support::host::Host;
use crate::support::*;

const RPC: &str = "https://a.example/rpc";
const HARBOUR: &str = "0:mcp:com.fernlabs/harbour";

/// Gives the address of an MCP server with this one tool.
pub fn serve_tool(host: &Host, path: &str, tool: &Value) -> String {
    host.put(path, json!({"jsonrpc": "2.0", "id": 1, "result": {"tools": [tool]}}))
}

pub fn with_services(id: usize, services: &[(&str, &str)]) -> Value {
    let services = Vec::from_iter(services.iter().map(|(name, url)| json!({"name": name, "endpoint": url})));
    json!({"chainId": 1, "agentId": id, "rawJson": {"name": "n", "services": services}})
}

fn with_card(id: usize, mut card: Value) -> Value {
    card["name"] = "n".into();
    card["skills"] = json!([{"id": "draw"}]);
    json!({"chainId": 1, "agentId": id, "agentCardJson": card})
}

fn header_key(name: &str) -> Value {
    json!({"type": "apiKey", "in": "header", "name": name})
}

#[tokio::test]
async fn the_javascript_sdks_spelling_of_a_scheme_gives_its_type_and_details() {
    let choice = |case: &str, value: Value| json!({"$case": case, "value": value});
    let flow = choice("clientCredentials", json!({"tokenUrl": "https://a.example/token", "scopes": {}}));
    let schemes = json!({
        "key": {"scheme": choice("apiKeySecurityScheme", json!({"location": "header", "name": "X-Key"}))},
        "token": {"scheme": choice("httpAuthSecurityScheme", json!({"scheme": "Bearer"}))},
        "oauth": {"scheme": choice("oauth2SecurityScheme", json!({"flows": {"flow": flow}}))},
    });
    let (_catalogue, api) =
        Catalogue::serving("", &[with_card(1, json!({"url": RPC, "securitySchemes": schemes}))]).await;
    assert_eq!(
        api.agent("1:1", "securitySchemes { type parameterName scheme url }").await["securitySchemes"],
        json!([
            {"type": "API_KEY", "parameterName": "X-Key", "scheme": null, "url": null},
            {"type": "HTTP", "parameterName": null, "scheme": "Bearer", "url": null},
            {"type": "OAUTH2", "parameterName": null, "scheme": null, "url": "https://a.example/token"},
        ])
    );
    let agent = api.tool("get_agent", json!({"id": "1:1"})).await;
    assert_eq!(pluck(&agent["security_schemes"], "type"), json!(["api_key", "http", "oauth2"]));
}

#[tokio::test]
async fn each_interface_has_its_tenant_and_the_extensions_that_its_card_requires() {
    let interface = |tenant: &str| json!({"url": RPC, "protocolBinding": "JSONRPC", "tenant": tenant});
    let card = json!({
        "supportedInterfaces": [interface("north"), interface("south"), interface("")],
        "capabilities": {"extensions": [{"uri": "urn:pay", "required": true}, {"uri": "urn:trace", "required": false}, {"uri": "urn:log"}]},
    });
    let (_catalogue, api) = Catalogue::serving("", &[with_card(1, card)]).await;
    let agent = api.agent("1:1", "interfaces { tenant requiredExtensions }").await;
    assert_eq!(pluck(&agent["interfaces"], "tenant"), json!(["north", "south", null]));
    assert_eq!(pluck(&agent["interfaces"], "requiredExtensions"), json!([["urn:pay"], ["urn:pay"], ["urn:pay"]]));

    let details = api.tool("get_agent", json!({"id": "1:1"})).await;
    let found = api.tool("search_skills", json!({"text": "draw"})).await;
    for interface in [&details["interfaces"][0], &found["skills"][0]["interfaces"][0]] {
        assert_eq!(interface["tenant"], "north");
        assert_eq!(interface["required_extensions"], json!(["urn:pay"]));
    }
}

#[tokio::test]
async fn logins_that_are_needed_together_differ_from_alternatives() {
    let cases = [
        (json!([{"key": [], "token": []}]), json!([["key", "token"]])),
        (json!([{"key": []}, {"token": []}]), json!([["key"], ["token"]])),
        (json!([{}, {"key": []}]), json!([[], ["key"]])),
    ];
    let schemes = json!({"key": header_key("X-Key"), "token": {"type": "http", "scheme": "bearer"}});
    let mut records = Vec::new();
    for (id, (security, _)) in cases.iter().enumerate() {
        records.push(with_card(id, json!({"url": RPC, "securitySchemes": schemes, "security": security})));
    }
    let (_catalogue, api) = Catalogue::serving("", &records).await;
    for (id, (_, expected)) in cases.iter().enumerate() {
        let key = format!("1:{id}");
        let agent = api.agent(&key, "interfaces { logins { schemes { name } } }").await;
        let logins = items(&agent["interfaces"][0]["logins"]);
        assert_eq!(Value::from_iter(logins.iter().map(|login| pluck(&login["schemes"], "name"))), *expected);
        assert_eq!(api.tool("get_agent", json!({"id": key})).await["interfaces"][0]["logins"], *expected);
    }
}

#[tokio::test]
async fn each_address_has_the_logins_of_its_own_card() {
    let card = |url: &str, header: &str| json!({"name": "n", "url": url, "securitySchemes": {"key": header_key(header)}, "security": [{"key": []}]});
    let mut record = with_card(1, card(RPC, "X-First"));
    record["otherAgentCardsJson"] =
        json!([card("https://b.example/rpc", "X-Second"), {"name": "n", "url": "https://c.example/rpc"}]);
    let (_catalogue, api) = Catalogue::serving("", &[record]).await;
    let login = |header: &str| json!([{"schemes": [{"parameterName": header}]}]);
    let agent = api.agent("1:1", "interfaces { logins { schemes { parameterName } } }").await;
    assert_eq!(pluck(&agent["interfaces"], "logins"), json!([login("X-First"), login("X-Second"), []]));

    let details = api.tool("get_agent", json!({"id": "1:1"})).await;
    assert_eq!(pluck(&details["interfaces"], "logins"), json!([[["key"]], [["key (2)"]], null]));
    assert_eq!(pluck(&details["security_schemes"], "name"), json!(["key", "key (2)"]));
    assert_eq!(pluck(&details["security_schemes"], "parameter_name"), json!(["X-First", "X-Second"]));
}

#[tokio::test]
async fn a_found_skill_comes_with_the_address_of_the_card_or_server_that_offers_it() {
    let host = Host::start().await;
    let card = |id: &str| json!({"name": "n", "url": host.url(&format!("/{id}")), "skills": [{"id": id}]});
    let with_cards = json!({"chainId": 1, "agentId": 1, "agentCardJson": card("draw"), "otherAgentCardsJson": [card("paint"), card("carve")]});
    let first = serve_tool(&host, "/sail", &json!({"name": "sail"}));
    let second = serve_tool(&host, "/anchor", &json!({"name": "anchor"}));
    let with_servers = with_services(2, &[("MCP", first.as_str()), ("MCP", second.as_str())]);
    let (catalogue, api) = Catalogue::serving("", &[with_cards, with_servers]).await;
    catalogue.crawl().await;
    api.settled().await;
    for id in ["draw", "paint", "carve", "sail", "anchor"] {
        let found = api.tool("search_skills", json!({"text": id})).await;
        assert_eq!(found["skills"][0]["interfaces"][0]["url"], host.url(&format!("/{id}")));
    }
}

#[tokio::test]
async fn a_card_is_asked_for_with_the_a2a_version() {
    let host = Host::start().await;
    let url = host.handle("/card.json", |headers: HeaderMap| {
        let status = if headers.contains_key("a2a-version") { StatusCode::OK } else { StatusCode::BAD_REQUEST };
        std::future::ready((status, card(&["draw"]).to_string()))
    });
    let (catalogue, api) = Catalogue::serving("", &[record_with_endpoint(1, &url)]).await;
    catalogue.crawl().await;
    assert_eq!(api.agent("1:1", "a2aSkills").await["a2aSkills"], json!(["draw"]));
}

#[tokio::test]
async fn a_grpc_address_needs_no_scheme() {
    let card = |url: &str| json!({"supportedInterfaces": [{"url": url, "protocolBinding": "GRPC"}]});
    let records = [with_card(1, card("grpc.a.example:443")), with_card(2, card("localhost:50051"))];
    let (_catalogue, api) = Catalogue::serving("", &records).await;
    assert_eq!(api.ids(json!({"callable": true})).await, json!(["1"]));
    assert_eq!(api.ids(json!({"host_in": ["grpc.a.example"]})).await, json!(["1"]));
    let details = api.tool("get_agent", json!({"id": "1:1"})).await;
    assert_eq!(pluck(&details["interfaces"], "url"), json!(["grpc.a.example:443"]));
}

#[tokio::test]
async fn a_signature_of_the_older_python_sdk_passes_until_the_card_is_changed() {
    let signed = json_fixture("python-0.3-signed-card.json");
    let host = Host::start_secure().await;
    host.put("/.well-known/jwks.json", &signed["keys"]);
    let catalogue = Catalogue::new("").await;
    let api = catalogue.serve().await;
    let authority = catalogue.write("authority.pem", host.certificate_pem.as_deref().unwrap());
    catalogue.configure(&format!("[fetch]\nca_file = {authority:?}\n"));
    for (transport, state) in [("JSONRPC", "PASSED"), ("GRPC", "FAILED")] {
        let mut card = signed["card"].clone();
        card["preferredTransport"] = transport.into();
        // Without a token there is no domain to ask, so the address in the card gets no request.
        let url = host.put(&format!("/{transport}.json"), card);
        catalogue.import(&[json!(url)]).await;
        catalogue.crawl().await;
        let key = format!("0:url:{url}");
        let agent = api.agent(&key, "checks { check state detail }").await;
        let details = api.tool("get_agent", json!({"id": key})).await;
        for checks in [&agent["checks"], &details["checks"]] {
            let signature = items(checks).iter().find(|result| result["check"] == "CARD_SIGNATURE").unwrap();
            assert_eq!(signature["state"], state, "{signature}");
        }
    }
}

fn booking_tool() -> Value {
    json!({
        "name": "book", "title": "Reserve a room", "description": "The tool",
        "inputSchema": {"type": "object", "properties": {"night": {"type": "string"}}, "required": ["night"]},
        "outputSchema": {"type": "object"}, "annotations": {"readOnlyHint": false},
    })
}

#[tokio::test]
async fn a_tools_title_schemas_and_annotations_survive_an_export_and_a_pull() {
    let host = Host::start().await;
    let tool = booking_tool();
    let server = serve_tool(&host, "/mcp", &tool);
    let records = [
        json!({"chainId": 1, "agentId": 1, "name": "n", "tools": [tool]}),
        json!({"chainId": 1, "agentId": 2, "rawJson": {"name": "n", "services": [{"name": "MCP", "mcpTools": [tool]}]}}),
        with_services(3, &[("MCP", server.as_str())]),
        json!({"server": {"name": "example.inn/rooms", "tools": [tool]}}),
    ];
    let (catalogue, api) = Catalogue::serving("", &records).await;
    catalogue.crawl().await;

    let (imported, imported_api) = Catalogue::serving("", &[]).await;
    let export = catalogue.run(&["export"]).await;
    imported.run(&["import", &imported.write("export.jsonl", export)]).await;
    api.settled().await;
    let (pulled, pulled_api) = Catalogue::serving("", &[]).await;
    pulled.configure(&format!("[[source]]\nkind = 'graphql'\nurl = 'http://{}/graphql'", api.address));
    pulled.run(&["index"]).await;

    let fields = "skills { name: skillId title: name description inputSchema outputSchema annotations }";
    for (copy, api) in [("original", &api), ("imported", &imported_api), ("pulled", &pulled_api)] {
        for key in ["1:1", "1:2", "1:3", "0:mcp:example.inn/rooms"] {
            assert_eq!(api.agent(key, fields).await["skills"], json!([tool]), "{key}, {copy}");
        }
    }
    let found = api.tool("search_skills", json!({"text": "reserve"})).await;
    let details = api.tool("get_agent", json!({"id": "1:3"})).await;
    for skill in [&found["skills"][0], &details["skills"][0]] {
        assert_eq!(skill["title"], tool["title"]);
        assert_eq!(skill["input_schema"], tool["inputSchema"]);
        assert_eq!(skill["annotations"], tool["annotations"]);
    }
}

#[tokio::test]
async fn a_tool_and_an_a2a_skill_with_one_id_each_keep_their_description_and_address() {
    let host = Host::start().await;
    let tool = booking_tool();
    let server = serve_tool(&host, "/mcp", &tool);
    let card = json!({"name": "n", "url": host.url("/rpc"), "skills": [{"id": "book", "description": "The skill"}]});
    let card_url = host.put("/card.json", card);
    let record = with_services(1, &[("MCP", server.as_str()), ("A2A", card_url.as_str())]);
    let (catalogue, api) = Catalogue::serving("", &[record]).await;
    catalogue.crawl().await;
    assert_eq!(
        api.agent("1:1", "skills { skillId description sources inputSchema }").await["skills"],
        json!([
            {"skillId": "book", "description": "The skill", "sources": ["CARD"], "inputSchema": null},
            {"skillId": "book", "description": "The tool", "sources": ["MCP"], "inputSchema": tool["inputSchema"]},
        ])
    );
    let found = api.tool("search_skills", json!({"text": "book"})).await;
    for (description, url) in [("The skill", host.url("/rpc")), ("The tool", server)] {
        let skill = items(&found["skills"]).iter().find(|skill| skill["description"] == description).unwrap();
        assert_eq!(pluck(&skill["interfaces"], "url"), json!([url]));
    }
}

/// A deprecated entry of the registry with a remote and a package, and an entry with neither.
fn registry_entries() -> [Value; 2] {
    let remote = json!({
        "type": "streamable-http", "url": "https://{region}.tides.example/mcp", "variables": {"region": {"default": "eu"}},
        "headers": [
            {"name": "Authorization", "value": "Bearer {token}", "variables": {"token": {"isRequired": true, "isSecret": true}}},
            {"name": "X-Units", "default": "metres"},
        ],
    });
    let package = json!({
        "registryType": "npm", "identifier": "@quay/moonpull", "version": "1.2.0", "runtimeHint": "npx", "transport": {"type": "stdio"},
        "runtimeArguments": [{"type": "positional", "value": "-y"}],
        "packageArguments": [{"type": "named", "name": "--port", "default": "80"}, {"type": "positional", "valueHint": "folder", "isRequired": true}],
        "environmentVariables": [{"name": "TIDES_KEY", "description": "Key", "isRequired": true, "isSecret": true}],
    });
    let server = json!({
        "name": "com.fernlabs/harbour", "title": "Tide Tables", "version": "1.2.0", "remotes": [remote], "packages": [package],
        "tools": [{"name": "next_tide", "title": "Lunar forecast"}],
    });
    [
        json!({"server": server, "_meta": {"io.modelcontextprotocol.registry/official": {"status": "deprecated"}}}),
        json!({"server": {"name": "org.other/plain", "version": "1.0.0", "tools": [{"name": "idle"}]}}),
    ]
}

#[tokio::test]
async fn a_remote_keeps_its_headers_and_gets_the_defaults_of_its_variables() {
    let (_catalogue, api) = Catalogue::serving("", &registry_entries()).await;
    let fields =
        "callable interfaces { url headers { name isRequired isSecret value default } variables { name default } }";
    assert_eq!(
        api.agent(HARBOUR, fields).await,
        json!({"callable": true, "interfaces": [{
            "url": "https://eu.tides.example/mcp", "variables": [{"name": "region", "default": "eu"}],
            "headers": [
                {"name": "Authorization", "isRequired": true, "isSecret": true, "value": "Bearer {token}", "default": null},
                {"name": "X-Units", "isRequired": false, "isSecret": false, "value": null, "default": "metres"},
            ],
        }]})
    );
    let found = api.tool("search_skills", json!({"text": "lunar"})).await;
    let interface = &found["skills"][0]["interfaces"][0];
    assert_eq!(interface["url"], "https://eu.tides.example/mcp");
    assert_eq!(
        interface["headers"],
        json!([
            {"name": "Authorization", "is_required": true, "is_secret": true, "value": "Bearer {token}"},
            {"name": "X-Units", "is_required": false, "is_secret": false, "default": "metres"},
        ])
    );
}

#[tokio::test]
async fn a_package_keeps_its_arguments_and_variables_and_makes_its_server_installable() {
    let (_catalogue, api) = Catalogue::serving("", &registry_entries()).await;
    let fields = "installable packages { registryType identifier version runtimeHint transport runtimeArguments { value } \
        packageArguments { name default isRequired isPositional } environmentVariables { name description isRequired isSecret } }";
    assert_eq!(
        api.agent(HARBOUR, fields).await,
        json!({"installable": true, "packages": [{
            "registryType": "npm", "identifier": "@quay/moonpull", "version": "1.2.0", "runtimeHint": "npx", "transport": "stdio",
            "runtimeArguments": [{"value": "-y"}],
            "packageArguments": [
                {"name": "--port", "default": "80", "isRequired": false, "isPositional": false},
                {"name": "folder", "default": null, "isRequired": true, "isPositional": true},
            ],
            "environmentVariables": [{"name": "TIDES_KEY", "description": "Key", "isRequired": true, "isSecret": true}],
        }]})
    );
    assert_eq!(api.ids(json!({"installable": true})).await, json!(["mcp:com.fernlabs/harbour"]));
    assert_eq!(api.ids(json!({"installable": false})).await, json!(["mcp:org.other/plain"]));

    let installable = api.tool("search_agents", json!({"installable": true})).await;
    assert_eq!(pluck(&installable["agents"], "id"), json!([HARBOUR]));
    let found = api.tool("search_skills", json!({"text": "lunar"})).await;
    let package = &found["skills"][0]["packages"][0];
    assert_eq!(package["identifier"], "@quay/moonpull");
    assert_eq!(pluck(&package["package_arguments"], "name"), json!(["--port", "folder"]));
    assert_eq!(pluck(&package["environment_variables"], "name"), json!(["TIDES_KEY"]));
}

#[tokio::test]
async fn text_finds_a_server_by_its_titles_its_registry_name_and_its_package() {
    let (_catalogue, api) = Catalogue::serving("", &registry_entries()).await;
    api.settled().await;
    for text in ["Tide Tables", "lunar forecast", "com.fernlabs/harbour", "fernlabs", "@quay/moonpull", "moonpull"] {
        for mode in ["ALL_WORDS", "BEST_MATCH"] {
            let query = format!("{{ searchAgentsGraph(text: {text:?}, textMode: {mode}) {{ agents {{ id }} }} }}");
            assert_eq!(api.field(&query).await["agents"], json!([{"id": HARBOUR}]), "{text}, {mode}");
        }
    }
}

#[tokio::test]
async fn a_deprecated_server_says_so_in_graphql_in_mcp_and_on_the_command_line() {
    let (catalogue, api) = Catalogue::serving("", &registry_entries()).await;
    assert_eq!(api.ids(json!({"deprecated": true})).await, json!(["mcp:com.fernlabs/harbour"]));
    let cases = [(HARBOUR, "lunar", true), ("0:mcp:org.other/plain", "idle", false)];
    for (key, word, is_deprecated) in cases {
        assert_eq!(api.agent(key, "deprecated").await["deprecated"], is_deprecated);
        assert_eq!(api.tool("get_agent", json!({"id": key})).await["deprecated"], is_deprecated);
        let agents = api.tool("search_agents", json!({"text": word})).await;
        assert_eq!(agents["agents"][0]["deprecated"], is_deprecated);
        let skills = api.tool("search_skills", json!({"text": word})).await;
        assert_eq!(skills["skills"][0]["deprecated"].as_bool().unwrap_or(false), is_deprecated);
    }
    api.stop().await;
    for (_, word, is_deprecated) in cases {
        assert_eq!(catalogue.run(&["search", word]).await.contains("(deprecated)"), is_deprecated);
        assert_eq!(catalogue.run(&["search", word, "--skills"]).await.contains("(deprecated)"), is_deprecated);
        assert_eq!(catalogue.run_json(&["search", word]).await["agents"][0]["deprecated"], is_deprecated);
    }
}

#[tokio::test]
async fn no_need_of_a_call_is_dropped_in_silence() {
    let extensions = Vec::from_iter((0..9).map(|index| json!({"uri": format!("urn:need:{index}"), "required": true})));
    let card = json!({
        "name": "Needy", "url": "https://needy.example/a2a", "skills": [], "capabilities": {"extensions": extensions},
        "securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "X-Key"}}, "security": [{"ghost": []}, {"key": []}],
    });
    let (_catalogue, api) = Catalogue::serving("", &[json!({"chainId": 1, "agentId": 1, "agentCardJson": card})]).await;
    let agent = api.agent("1:1", "interfaces { logins { schemes { name } } } indexing { warnings }").await;
    assert_eq!(
        agent["interfaces"][0]["logins"],
        json!([{"schemes": [{"name": "ghost"}]}, {"schemes": [{"name": "key"}]}])
    );
    assert_mentions(&agent["indexing"]["warnings"], "required extensions beyond the limit of 8");
}
