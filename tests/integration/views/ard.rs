//! ARD: the manifest, search, facets and the list.

use super::{SETTINGS, approval, server};
use crate::support::*;

const A2A: &str = "application/a2a-agent-card+json";
const MCP: &str = "application/mcp-server-card+json";

async fn serving() -> (Catalogue, Api) {
    let skill = json!({"id": "forecast", "tags": ["sky"], "examples": ["will it rain", "how warm is it"]});
    let card = json!({"name": "Weather", "description": "Gives the weather", "version": "3.0.0", "url": "https://sky.example/a2a", "skills": [skill]});
    let pulled = |identifier: &str| json!({"identifier": identifier, "displayName": "Pulled weather", "type": A2A, "url": "https://other.example/card.json"});
    let records = [
        json!({"id": "1:1", "agentCardJson": card, "createdAtTime": 1_700_000_000}),
        record_with_endpoint(2, "https://unread.example/a2a"),
        record(3, &["weather without an address"]),
        server("com.corp/weather", "Weather tools"),
        approval("com.corp/weather"),
        pulled("urn:air:other.example:agents:weather"),
        pulled("urn:air:localhost:a/b"),
    ];
    Catalogue::serving(SETTINGS, &records).await
}

#[tokio::test]
async fn the_manifest_leads_to_the_registry_of_its_view_and_needs_a_domain() {
    let (_catalogue, api) = serving().await;
    for (base, file) in [("", "ard.json"), ("", "ai-catalog.json"), ("/views/approved", "ai-catalog.json")] {
        let manifest = api.get(&format!("{base}/.well-known/{file}")).await.json();
        assert_eq!(Vec::from_iter(manifest.as_object().unwrap().keys()), ["specVersion", "host", "entries"]);
        assert_eq!(pluck(&manifest["entries"], "url"), json!([format!("https://agents.corp.example{base}/ard")]));
    }
    for settings in ["", "public_url = 'http://localhost:4000'", "public_url = 'http://10.0.0.1'"] {
        let (_catalogue, api) = Catalogue::serving(settings, &[]).await;
        for path in ["/.well-known/ard.json", "/ard/agents"] {
            let reply = api.get(path).await;
            assert!(reply.status == 501 && reply.text.contains("`public_url`"), "{}", reply.text);
        }
    }
}

#[tokio::test]
async fn every_entry_is_one_that_clients_accept() {
    let (_catalogue, api) = serving().await;
    let list = api.get("/ard/agents").await.json();
    assert_eq!((&list["total"], &list["pageToken"]), (&json!(5), &Value::Null));
    let is_identifier = regex::Regex::new(r"^urn:air:[a-z]+(\.[a-z]+)+(:[A-Za-z0-9._-]+)+$").unwrap();
    for entry in items(&list["items"]) {
        assert!(
            is_identifier.is_match(entry["identifier"].as_str().unwrap()) && entry["displayName"].is_string(),
            "{entry}"
        );
        assert!(entry["url"].is_string() != entry["data"].is_object(), "{entry}");
    }
    let entry = |identifier: &str| {
        items(&list["items"]).iter().find(|entry| entry["identifier"] == identifier).unwrap().clone()
    };
    let weather = entry("urn:air:agents.corp.example:1:1");
    assert_eq!(
        json!([
            weather["type"],
            weather["capabilities"],
            weather["tags"],
            weather["representativeQueries"],
            weather["data"]["url"]
        ]),
        json!([A2A, ["forecast"], ["sky"], ["will it rain", "how warm is it"], "https://sky.example/a2a"])
    );
    assert_eq!(
        entry("urn:air:agents.corp.example:1:2")["url"],
        "https://unread.example/a2a/.well-known/agent-card.json"
    );
    assert_eq!(entry("urn:air:other.example:agents:weather")["url"], "https://other.example/card.json");
}

#[tokio::test]
async fn search_ranks_filters_and_pages() {
    let (_catalogue, api) = serving().await;
    let search = async |body: Value| api.post("/ard/search", &body).await.json();
    let all = search(json!({"query": {"text": "weather"}, "federation": "auto"})).await;
    let scores = Vec::from_iter(items(&all["results"]).iter().map(|result| result["score"].as_u64().unwrap()));
    assert!(
        scores.len() == 4 && scores.is_sorted_by(|one, next| one >= next) && (1..=100).contains(&scores[0]),
        "{all}"
    );
    assert_eq!(all["results"][0]["source"], "https://agents.corp.example/ard");
    let first = search(json!({"query": {"text": "weather"}, "pageSize": 3})).await;
    let second = search(json!({"query": {"text": "weather"}, "pageSize": 3, "pageToken": first["pageToken"]})).await;
    assert_eq!((&second["results"], &second["pageToken"]), (&json!([all["results"][3]]), &Value::Null));

    for (filter, names) in [
        (json!({"type": "application/mcp-server+json"}), json!(["com.corp/weather"])),
        (
            json!({"type": [A2A], "tags": ["sky", "sea"], "capabilities": "forecast", "version": "3.0.0", "publisher": "sky.example"}),
            json!(["Weather"]),
        ),
        (json!({"type": "application/other"}), json!([])),
    ] {
        assert_eq!(
            pluck(&search(json!({"query": {"text": "weather", "filter": filter}})).await["results"], "displayName"),
            names
        );
    }
    for body in [
        json!({}),
        json!({"query": {"text": "a", "filter": {"colour": "red"}}}),
        json!({"query": {"text": "a"}, "pageSize": -1}),
    ] {
        assert_eq!(search(body).await["errorCode"], "INVALID_ARGUMENT");
    }
}

#[tokio::test]
async fn facets_count_and_the_list_takes_both_ways_of_writing_a_filter() {
    let (_catalogue, api) = serving().await;
    let facets = json!([{"field": "type"}, {"field": "publisher", "limit": 1}, {"field": "version", "minCount": 2}]);
    assert_eq!(
        api.post("/ard/explore", &json!({"resultType": {"facets": facets}})).await.json(),
        json!({"resultType": "facets", "facets": {
            "type": {"buckets": [{"value": A2A, "count": 4}, {"value": MCP, "count": 1}], "otherCount": 0},
            "publisher": {"buckets": [{"value": "other.example", "count": 2}], "otherCount": 3},
            "version": {"buckets": [], "otherCount": 2},
        }})
    );
    for (query, names) in [
        (format!("filter=type={MCP}"), json!(["com.corp/weather"])),
        (format!("filter=type%20=%20'{A2A}'%20AND%20createdBefore%20<%20'2026-01-01'"), json!(["Weather"])),
        (
            "filter=createdAfter>'2026-01-01'&orderBy=displayName&pageSize=2".to_owned(),
            json!(["agent 2", "com.corp/weather"]),
        ),
    ] {
        assert_eq!(
            pluck(&api.get(&format!("/ard/agents?{query}")).await.json()["items"], "displayName"),
            names,
            "{query}"
        );
    }
    for query in ["filter=tags=a%20OR%20tags=b", "filter=tags>a", "orderBy=colour", "pageToken=x"] {
        assert_eq!(api.get(&format!("/ard/agents?{query}")).await.json()["errorCode"], "INVALID_ARGUMENT", "{query}");
    }
}
