//! MCP's own documents and OASF records: as a file, as an agent URI and as an endpoint.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::calls::{serve_tool, with_services};
use crate::support::host::Host;
use crate::support::*;

const SECRET: &str = "hunter2";
const TAXONOMY_SKILL: &str = "natural_language_processing/natural_language_generation/summarization";

async fn found_by(api: &Api, text: &str, fields: &str) -> Value {
    let query = format!("{{ searchAgentsGraph(text: {text:?}) {{ agents {{ {fields} }} }} }}");
    api.settled().await.field(&query).await["agents"].take()
}

fn inline_uri(document: &Value) -> String {
    format!("data:application/json;base64,{}", STANDARD.encode(document.to_string()))
}

/// Each way in which a document reaches a catalogue. `service` is the one whose endpoint it is.
fn ways(document: &Value, url: &str, service: &str) -> Vec<(&'static str, Value)> {
    vec![
        ("a file", document.clone()),
        ("a URL", json!(url)),
        ("rawJson", json!({"chainId": 1, "agentId": 1, "rawJson": document})),
        ("an inline URI", json!({"chainId": 1, "agentId": 1, "agentUri": inline_uri(document)})),
        ("a fetched URI", json!({"chainId": 1, "agentId": 1, "agentUri": url})),
        ("an endpoint", with_services(1, &[(service, url)])),
    ]
}

/// Each entry, alone in a catalogue and crawled, must give one agent with these values.
async fn assert_each_gives(entries: Vec<(&str, Value)>, fields: &str, expected: Value) {
    let catalogue = Catalogue::new("").await;
    let api = catalogue.serve().await;
    let query = format!("{{ searchAgentsGraph {{ agents {{ {fields} }} }} }}");
    for (way, entry) in entries {
        catalogue.import(&[entry]).await;
        catalogue.crawl().await;
        assert_eq!(api.settled().await.field(&query).await["agents"], json!([expected]), "as {way}");
        let stored = api.field("{ searchAgentsGraph { agents { id } } }").await;
        catalogue.run(&["remove", stored["agents"][0]["id"].as_str().unwrap()]).await;
    }
}

/// The entries lead to the server that [`tide_server`] has put on this host.
async fn assert_each_leads_to_the_server(entries: Vec<(&str, Value)>, host: &Host) {
    let expected = json!({
        "mcp": true, "callable": true, "a2aSkills": [], "skills": [{"skillId": "next_tide"}],
        "interfaces": [{"protocol": "MCP", "url": host.url("/mcp")}],
    });
    assert_each_gives(entries, "mcp callable a2aSkills skills { skillId } interfaces { protocol url }", expected).await;
}

fn tide_server(host: &Host) -> String {
    serve_tool(host, "/mcp", &json!({"name": "next_tide", "inputSchema": {"type": "object"}}))
}

async fn assert_never_served(catalogue: &Catalogue, api: &Api) {
    let fields = "id agentUri rawJson agentCardsJson indexing { warnings } interfaces { url headers { value default } } \
        packages { identifier version packageArguments { name value } environmentVariables { value default } }";
    let found = api.settled().await.field(&format!("{{ searchAgentsGraph {{ agents {{ {fields} }} }} }}")).await;
    let mut answers = vec![found.to_string(), catalogue.run(&["export"]).await];
    for agent in items(&found["agents"]) {
        answers.push(api.tool("get_agent", json!({"id": agent["id"]})).await.to_string());
        let encoded = agent["agentUri"].as_str().and_then(|uri| uri.strip_prefix("data:application/json;base64,"));
        answers.extend(encoded.map(|text| String::from_utf8(STANDARD.decode(text).unwrap()).unwrap()));
    }
    for answer in answers {
        assert!(!answer.contains(SECRET), "{answer}");
    }
}

#[tokio::test]
async fn each_kind_of_file_gives_its_agents() {
    let catalogue = Catalogue::new("").await;
    for name in ["server", "mcp-row", "mcp-client-config", "oasf-record", "registry-titled", "registry-versions"] {
        catalogue.run(&["import", &catalogue.write(name, fixture(&format!("imports/{name}.json")))]).await;
    }
    let api = catalogue.serve().await;
    let at = |protocol: &str, url: &str| json!([{"protocol": protocol, "url": url}]);
    let tides = at("MCP", "https://mcp.tides.example/mcp");
    let cases = [
        (
            "harbours",
            "id agentName interfaces { protocol url }",
            json!({"id": "0:mcp:example.tides/tables", "agentName": "Tide Tables", "interfaces": tides}),
        ),
        ("tickets", "interfaces { protocol url }", json!({"interfaces": at("MCP", "https://tickets.example/sse")})),
        (
            "files-mcp",
            "agentName packages { registryType identifier }",
            json!({"agentName": "files", "packages": [{"registryType": "npm", "identifier": "files-mcp"}]}),
        ),
        (
            "summariser",
            "a2aSkills skills { skillId sources } interfaces { protocol url }",
            json!({
                "a2aSkills": ["shorten_report"], "interfaces": at("A2A", "https://sum.example/a2a"),
                "skills": [{"skillId": "shorten_report", "sources": ["CARD"]}, {"skillId": TAXONOMY_SKILL, "sources": ["OASF"]}],
            }),
        ),
        ("com.fernlabs/mcp", "agentName", json!({"agentName": "Docs Server"})),
        ("example.maps/mcp", "version description", json!({"version": "1.10.0", "description": "new"})),
    ];
    for (text, fields, expected) in cases {
        assert_eq!(found_by(&api, text, fields).await, json!([expected]), "{text}");
    }
    let named_tides = found_by(&api, "tides", "agentName interfaces { protocol url }").await;
    assert!(items(&named_tides).contains(&json!({"agentName": "tides", "interfaces": tides})), "{named_tides}");
}

#[tokio::test]
async fn every_mcp_document_case_gives_the_tools_of_its_server() {
    let host = Host::start().await;
    let file: Value =
        serde_json::from_str(&fixture("mcp-document-cases.json").replace("{HOST}", &host.origin)).unwrap();
    assert_eq!(items(&file["cases"]).len(), 2);
    for case in items(&file["cases"]) {
        for (path, body) in case["host"].as_object().unwrap() {
            host.put(path, body);
        }
        let mut record = case["record"].clone();
        record["id"] = "1:1".into();
        let skills = Vec::from_iter(items(&case["expect"]["skills"]).iter().map(|id| json!({"skillId": id})));
        let entries = vec![(case["name"].as_str().unwrap(), record)];
        assert_each_gives(entries, "a2aSkills skills { skillId }", json!({"a2aSkills": [], "skills": skills})).await;
    }
}

#[tokio::test]
async fn a_server_json_and_a_server_card_lead_to_their_server_however_they_come() {
    let host = Host::start().await;
    let server = tide_server(&host);
    for document in [
        json!({"name": "example.tides/tables", "version": "1.0.0", "remotes": [{"type": "streamable-http", "url": server}]}),
        json!({"serverInfo": {"name": "tides"}, "transport": {"type": "streamable-http", "endpoint": server}, "capabilities": {"tools": {}}}),
    ] {
        let path = if document["name"].is_null() { "/server-card.json" } else { "/server.json" };
        assert_each_leads_to_the_server(ways(&document, &host.put(path, &document), "MCP"), &host).await;
    }
}

#[tokio::test]
async fn a_client_configuration_leads_to_its_server_however_it_comes() {
    let host = Host::start().await;
    let document = json!({"mcpServers": {"tides": {"type": "http", "url": tide_server(&host)}}});
    assert_each_leads_to_the_server(ways(&document, &host.put("/mcp.json", &document), "MCP"), &host).await;
}

#[tokio::test]
async fn an_oasf_record_leads_to_the_server_in_its_module_however_it_comes() {
    let host = Host::start().await;
    let module = json!({"name": "integration/mcp", "data": {"connections": [{"type": "streamable-http", "url": tide_server(&host)}]}});
    let document = json!({"name": "tides", "schema_version": "1.0.0", "modules": [module]});
    assert_each_leads_to_the_server(ways(&document, &host.put("/record.json", &document), "MCP"), &host).await;
}

#[tokio::test]
async fn the_a2a_skills_of_an_oasf_record_are_those_of_its_card_however_it_comes() {
    let host = Host::start().await;
    let mut document = json_fixture("imports/oasf-record.json");
    document["modules"][0]["data"]["card_data"]["url"] = host.url("/a2a").into();
    let entries = ways(&document, &host.put("/record.json", &document), "A2A");
    let expected =
        json!({"a2aSkills": ["shorten_report"], "interfaces": [{"protocol": "A2A", "url": host.url("/a2a")}]});
    assert_each_gives(entries, "a2aSkills interfaces { protocol url }", expected).await;
}

#[tokio::test]
async fn a_server_without_a_remote_is_installable_and_has_no_address_however_it_comes() {
    let host = Host::start().await;
    let document =
        json!({"name": "example.tides/tables", "packages": [{"registryType": "npm", "identifier": "tides-mcp"}]});
    let entries = ways(&document, &host.put("/server.json", &document), "MCP");
    let expected = json!({"callable": false, "interfaces": [], "packages": [{"identifier": "tides-mcp"}]});
    assert_each_gives(entries, "callable interfaces { url } packages { identifier }", expected).await;
}

#[tokio::test]
async fn the_relative_address_in_a_fetched_server_card_is_on_the_cards_host() {
    let host = Host::start().await;
    tide_server(&host);
    let card = json!({"serverInfo": {"name": "tides"}, "transport": {"type": "streamable-http", "endpoint": "/mcp"}});
    let url = host.put("/.well-known/mcp/server-card.json", card);
    let entries = vec![
        ("an endpoint", with_services(1, &[("MCP", url.as_str())])),
        ("a fetched URI", json!({"chainId": 1, "agentId": 1, "agentUri": url})),
        ("a URL", json!(url)),
    ];
    assert_each_leads_to_the_server(entries, &host).await;
}

#[tokio::test]
async fn the_url_of_an_ard_entry_is_a_card_whose_remotes_say_where_to_connect() {
    let host = Host::start().await;
    let server = tide_server(&host);
    let card = json!({"name": "example.tides/tables", "remotes": [{"type": "streamable-http", "url": server, "headers": [{"name": "X-Key"}]}]});
    let entry = json!({"identifier": "urn:air:tides.example:tables", "type": "application/mcp-server-card+json", "url": host.put("/cards/tides", card)});
    let (catalogue, api) = Catalogue::serving("", &[entry]).await;
    let key = "0:ard:urn:air:tides.example:tables";
    assert_eq!(api.agent(key, "interfaces { url }").await, json!({"interfaces": []}));
    catalogue.crawl().await;
    assert_eq!(
        api.agent(key, "skills { skillId } interfaces { url headers { name } }").await,
        json!({"skills": [{"skillId": "next_tide"}], "interfaces": [{"url": server, "headers": [{"name": "X-Key"}]}]})
    );
    let found = api.tool("search_skills", json!({"text": "next tide"})).await;
    assert_eq!(pluck(&found["skills"][0]["interfaces"], "url"), json!([server]));
}

#[tokio::test]
async fn a_server_json_may_call_itself_deprecated() {
    let server = json!({"name": "example.tides/tables", "status": "deprecated", "packages": [{"registry_name": "npm", "name": "tides-mcp"}]});
    let (_catalogue, api) = Catalogue::serving("", &[server]).await;
    assert_eq!(api.agent("0:mcp:example.tides/tables", "deprecated").await["deprecated"], true);
}

#[tokio::test]
async fn a_tools_arguments_named_headers_and_env_are_no_secrets() {
    let schema = json!({"type": "object", "properties": {"headers": {"type": "object"}, "env": {"type": "string", "enum": ["test"]}}});
    let tools = json!([{"name": "send", "inputSchema": schema}]);
    let entries = vec![
        ("a registry's entry", json!({"server": {"name": "example.post/send", "tools": tools}})),
        ("a server card", json!({"serverInfo": {"name": "post"}, "tools": tools})),
    ];
    assert_each_gives(entries, "skills { inputSchema }", json!({"skills": [{"inputSchema": schema}]})).await;
}

#[tokio::test]
async fn the_package_of_a_command_is_found_behind_the_runners_options() {
    let cases = [
        ("npx", "-y @quay/tides@1.2.0", "@quay/tides"),
        ("npx", "-p tides-cli tides", "tides-cli"),
        ("cmd", "/c npx -y tides", "tides"),
        ("docker", "run -i -e KEY quay/tides", "quay/tides"),
        ("docker", "run --platform linux/amd64 quay/tides", "quay/tides"),
        ("uvx", "--index-url https://me:hunter2@pypi.corp.example/simple tides", "tides"),
    ];
    for (command, arguments, identifier) in cases {
        let server = json!({"command": command, "args": Vec::from_iter(arguments.split(' '))});
        let (catalogue, api) = Catalogue::serving("", &[json!({"mcpServers": {"tides": server}})]).await;
        let found = found_by(&api, "tides", "packages { identifier }").await;
        assert_eq!(found, json!([{"packages": [{"identifier": identifier}]}]), "{arguments}");
        assert_never_served(&catalogue, &api).await;
    }
}

#[tokio::test]
async fn a_client_configuration_gives_the_names_of_its_secrets_and_never_their_values() {
    let remote = json!({"url": "https://tides.example/mcp", "headers": {"X-Who": SECRET}});
    let servers = json!({
        "remote": remote,
        "local": {"command": "npx", "args": ["files-mcp", "--api-key", SECRET], "env": {"PLAIN": SECRET}},
        "option": {"command": "uvx", "args": ["notes", format!("--token={SECRET}")]},
        "database": {"command": "npx", "args": ["sql", format!("postgres://me:{SECRET}@db/shop")]},
        "container": {"command": "docker", "args": ["run", "-e", format!("KEY={SECRET}"), "quay/box"]},
        "script": {"command": "node", "args": ["server.js", SECRET], "env": {"KEY": SECRET}},
        "query": {"url": format!("https://a.example/mcp?api_key={SECRET}")},
        "login": {"url": format!("https://me:{SECRET}@b.example/mcp")},
    });
    let files = [json!({"mcpServers": servers}), json!({"mcp": {"servers": {"editor": remote}}})];
    let (catalogue, api) = Catalogue::serving("", &files).await;
    assert_eq!(items(&api.ids(json!({})).await).len(), 9);
    assert_never_served(&catalogue, &api).await;
    assert_eq!(
        found_by(&api, "editor", "interfaces { headers { name isSecret } }").await,
        json!([{"interfaces": [{"headers": [{"name": "X-Who", "isSecret": true}]}]}])
    );
    assert_eq!(
        found_by(&api, "files-mcp", "packages { environmentVariables { name isSecret } }").await,
        json!([{"packages": [{"environmentVariables": [{"name": "PLAIN", "isSecret": true}]}]}])
    );
}

#[tokio::test]
async fn a_clients_secrets_are_not_served_from_a_record_or_from_a_named_server() {
    let url = "https://tides.example/mcp";
    let headers = json!({"X-Who": SECRET});
    let configuration = json!({"mcpServers": {"tides": {"url": url, "headers": headers}}});
    let entries = [
        json!({"chainId": 1, "agentId": 1, "rawJson": configuration}),
        json!({"chainId": 1, "agentId": 2, "agentUri": inline_uri(&configuration)}),
        json!({"name": "plugin", "mcpServers": configuration["mcpServers"]}),
        json!({"name": "typed", "type": "http", "url": url, "headers": headers}),
        json!({"name": "untyped", "url": url, "headers": headers}),
        json!({"name": "local", "command": "npx", "args": ["files-mcp", "--key", SECRET], "env": {"KEY": SECRET}}),
        json!({"chainId": 1, "agentId": 3, "rawJson": {"name": "raw", "type": "http", "url": url, "headers": headers}}),
    ];
    let (catalogue, api) = Catalogue::serving("", &entries).await;
    assert_eq!(items(&api.ids(json!({})).await).len(), entries.len());
    assert_never_served(&catalogue, &api).await;
}

#[tokio::test]
async fn a_card_says_where_to_connect_while_its_server_is_down() {
    let host = Host::start().await;
    let server = host.answer("/mcp", axum::http::StatusCode::SERVICE_UNAVAILABLE);
    let card = host.put("/server.json", json!({"name": "example.tides/tables", "remotes": [{"url": server}]}));
    let expected = json!({"interfaces": [{"url": server}], "indexing": {"mcp": {"state": "FAILED"}}});
    let entries = vec![("an endpoint", with_services(1, &[("MCP", card.as_str())]))];
    assert_each_gives(entries, "interfaces { url } indexing { mcp { state } }", expected).await;
}
