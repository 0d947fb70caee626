use crate::support::host::Host;
use crate::support::*;

#[tokio::test]
async fn every_document_case_gives_its_expected_agent() {
    for (file, count) in [("document-cases.json", 24), ("more-document-cases.json", 8)] {
        let cases = json_fixture(file)["cases"].take();
        assert_eq!(items(&cases).len(), count);
        check_cases(&cases).await;
    }
}

#[tokio::test]
async fn other_networks_schemes_and_places_for_skills_are_read() {
    let (registration, transaction) = (json!({"name": "A", "a2aSkills": ["s"]}), "t".repeat(43));
    let with_endpoint = |path: &str| json!({"rawJson": {"name": "A", "a2aEndpoint": format!("{{HOST}}{path}")}});
    check_cases(&json!([
        {
            "name": "Arweave", "record": {"agentUri": format!("ar://{transaction}")},
            "host": {format!("/{transaction}"): registration}, "expect": {"a2aSkills": ["s"]},
        },
        {
            "name": "IPNS", "record": {"agentUri": "ipns://agent.example/a.json"},
            "host": {"/ipns/agent.example/a.json": registration}, "expect": {"a2aSkills": ["s"]},
        },
        {
            "name": "a root card under the other scheme", "record": with_endpoint("/a2a"),
            "host": {"/.well-known/agent.json": {"name": "A", "url": "{SECURE}/a2a", "skills": ["s"]}}, "expect": {"a2aSkills": ["s"]},
        },
        {
            "name": "a root card of another agent", "record": with_endpoint("/a2a"),
            "host": {"/.well-known/agent.json": {"name": "A", "url": "{SECURE}/other", "skills": ["s"]}}, "expect": {"a2aSkills": []},
        },
        {
            "name": "lists in holders", "host": {},
            "record": {"rawJson": {
                "name": "A", "tools": ["top"], "domains": ["d1"], "capabilities": {"skills": ["inner"], "tags": ["t1"], "streaming": true},
                "metadata": {"oasf_domains": ["d2"], "tags": ["t2"], "tools": 5},
                "protocols": {"mcp": {"tools": [{"name": "listed"}]}, "a2a": {"skills": ["spoken"]}, "x402": true},
            }},
            "expect": {
                "skills": ["top", "inner", "listed", "spoken"], "a2aSkills": ["spoken"], "tags": ["t1", "t2"], "oasfDomains": ["d1", "d2"],
            },
        },
        {
            "name": "a card with its skills inside capabilities", "host": {},
            "record": {"agentCardJson": {"name": "A", "capabilities": {"skills": [{"id": "s"}]}}}, "expect": {"a2aSkills": ["s"]},
        },
    ]))
    .await;
}

#[tokio::test]
async fn a_damaged_uri_is_read_with_a_warning() {
    let uri = json!(record(1, &["s"])["rawJson"].to_string()).to_string();
    let (_catalogue, api) = Catalogue::serving("", &[json!({"chainId": 1, "agentId": 1, "agentUri": uri})]).await;
    let agent = api.agent("1:1", "a2aSkills indexing { warnings }").await;
    assert_eq!(agent["a2aSkills"], json!(["s"]));
    assert_mentions(&agent["indexing"], "encoded twice");
}

async fn check_cases(cases: &Value) {
    let catalogue = Catalogue::new("").await;
    let api = catalogue.serve().await;
    for (id, case) in items(cases).iter().enumerate() {
        let host = Host::start().await;
        let text =
            case.to_string().replace("{HOST}", &host.origin).replace("{SECURE}", &host.origin.replace("http", "https"));
        let mut case: Value = serde_json::from_str(&text).unwrap();
        for (path, body) in case["host"].as_object().unwrap() {
            host.put(path, body.as_str().map_or_else(|| body.to_string(), str::to_owned));
        }
        (case["record"]["chainId"], case["record"]["agentId"]) = (json!(1), json!(id));
        catalogue.configure(&format!("ipfs_gateway = {0:?}\narweave_gateway = {0:?}", host.origin));
        catalogue.import(&[case["record"].clone()]).await;
        catalogue.crawl().await;

        let fields = "agentName a2aEndpoint active x402support supportedTrust tags oasfDomains a2aSkills skills { id: skillId } indexing { registration { state } card { state } }";
        let agent = api.agent(&format!("1:{id}"), fields).await;
        for (name, expected) in case["expect"].as_object().unwrap() {
            let (found, expected) = match name.as_str() {
                "a2aSkills" => (sorted(&agent[name]), sorted(expected)),
                "skills" => (sorted(&pluck(&agent[name], "id")), sorted(expected)),
                "registration" | "card" => (agent["indexing"][name]["state"].clone(), expected.clone()),
                _ => (agent.get(name).unwrap().clone(), expected.clone()),
            };
            assert_eq!(found, expected, "{name} of {}", case["name"]);
        }
    }
}

#[tokio::test]
async fn nul_characters_and_lone_surrogates_stop_neither_database_nor_search() {
    let catalogue = Catalogue::new("").await;
    let line = r#"{"chainId":1,"agentId":1,"agentUri":"http://127.0.0.1:9/\u0000","rawJson":{"name":"a\u0000b\ud800","services":[{"name":"A2A","endpoint":"http://127.0.0.1:9/a\u0000b","a2aSkills":["x\u0000y"]}]}}"#;
    catalogue.run(&["import", &catalogue.write("odd.jsonl", line)]).await;
    let api = catalogue.serve().await;
    assert_eq!(api.agent("1:1", "agentName").await["agentName"], "a\0b\u{fffd}");
    assert_eq!(api.ids(json!({"a2aSkills_in": ["X\0Y"]})).await, json!(["1"]));
    assert_eq!(api.field(r#"{ feedbacks(agentId: "\u0000") { id } }"#).await, json!([]));
}

#[tokio::test]
async fn a_raw_json_that_is_no_registration_keeps_its_agent_with_the_reason() {
    let (_catalogue, api) =
        Catalogue::serving("", &[json!({"chainId": 1, "agentId": 1, "agentName": "kept", "rawJson": "<html>"})]).await;
    let agent = api.agent("1:1", "agentName indexing { warnings registration { state } }").await;
    assert_eq!((&agent["agentName"], &agent["indexing"]["registration"]["state"]), (&json!("kept"), &json!("FAILED")));
    assert_mentions(&agent["indexing"]["warnings"], "web page");
}

#[tokio::test]
async fn an_own_gateway_serves_every_kind_of_content_address_without_allow_network() {
    let (gateway, transaction) = (host::Host::start().await, "t".repeat(43));
    for path in [format!("/{transaction}"), "/ipns/agent.example".to_owned()] {
        gateway.put(&path, json!({"name": "A", "a2aSkills": ["s"]}));
    }
    let records = [
        json!({"id": "1:1", "agentUri": format!("ar://{transaction}")}),
        json!({"id": "1:2", "agentUri": "ipns://agent.example"}),
    ];
    let settings = format!("ipfs_gateway = [{0:?}]\narweave_gateway = [{0:?}]", gateway.origin);
    let (catalogue, api) = Catalogue::serving(&settings, &records).await;
    catalogue.run(&["index", "--no-fetch=false"]).await;
    assert_eq!(api.ids(json!({"a2aSkills_in": ["s"]})).await, json!(["1", "2"]));
}
