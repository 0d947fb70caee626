use crate::support::host::Host;
use crate::support::*;

#[tokio::test]
async fn every_document_case_gives_its_expected_agent() {
    let cases = json_fixture("document-cases.json");
    assert_eq!(items(&cases["cases"]).len(), 24);
    let catalogue = Catalogue::new("").await;
    let api = catalogue.serve().await;
    for (id, case) in items(&cases["cases"]).iter().enumerate() {
        let host = Host::start().await;
        let mut case: Value = serde_json::from_str(&case.to_string().replace("{HOST}", &host.origin)).unwrap();
        for (path, body) in case["host"].as_object().unwrap() {
            host.put(path, body.as_str().map_or_else(|| body.to_string(), str::to_owned));
        }
        (case["record"]["chainId"], case["record"]["agentId"]) = (json!(1), json!(id));
        catalogue.configure(&format!("ipfs_gateway = {:?}", host.origin));
        catalogue.import(&[case["record"].clone()]).await;
        catalogue.crawl().await;

        let fields = "agentName a2aEndpoint active x402support supportedTrust a2aSkills skills { id } indexing { registration { state } card { state } }";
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
