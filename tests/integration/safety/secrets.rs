use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::support::host::Host;
use crate::support::node::{Habits, Node};
use crate::support::*;

const SECRET: &str = "s3cr3tPASS";

/// All that a reader can get.
async fn everything_served(catalogue: &Catalogue, api: &Api) -> String {
    let report = "{ url error }";
    let fields = format!(
        "id agentUri rawJson agentCardJson a2aEndpoint endpoints {{ url }} interfaces {{ url }} checks {{ detail }} \
         indexing {{ registration {report} card {report} mcp {report} warnings }}"
    );
    let mut served = vec![api.settled().await.field(&format!("{{ agents {{ {fields} }} }}")).await];
    served.push(api.field("{ exportAgents { records endCursor } }").await);
    for group in items(&api.field("{ status { failures { host cause } } }").await["failures"]) {
        let query = format!(
            "{{ failingFetches(host: {}, cause: {}) {{ agentKey address error }} }}",
            group["host"], group["cause"]
        );
        served.extend([group.clone(), api.field(&query).await]);
    }
    format!("{} {} {}", json!(served), api.get("/api/v1/agents").await.text, catalogue.run(&["export"]).await)
}

#[tokio::test]
async fn a_login_or_key_in_an_import_is_used_for_fetching_and_never_served() {
    let host = Host::start().await;
    let login = format!("Basic {}", BASE64_STANDARD.encode(format!("me:{SECRET}")));
    let private = host.handle("/private.json", move |headers: HeaderMap| {
        let is_known = headers.get("authorization").is_some_and(|given| *given == *login);
        async move {
            if is_known {
                card(&["private"]).to_string().into_response()
            } else {
                StatusCode::UNAUTHORIZED.into_response()
            }
        }
    });
    let with_login = private.replace("://", &format!("://me:{SECRET}@"));
    let with_key = format!("{}?v=1&api_key={SECRET}", host.url("/missing"));
    let inline = BASE64_STANDARD.encode(record_with_endpoint(3, &with_login)["rawJson"].to_string());
    let records = [
        record_with_endpoint(1, &with_login),
        json!({"chainId": 1, "agentId": 2, "agentUri": with_key, "rawJson": {"services": [{"name": "MCP", "endpoint": with_key}]}}),
        json!({"chainId": 1, "agentId": 3, "agentUri": format!("data:application/json;base64,{inline}")}),
        json!(with_login),
        json!(with_login.replace("me:", "other:")),
        json!(with_key),
    ];
    let (catalogue, api) = Catalogue::serving("", &records).await;
    catalogue.crawl().await;
    let served = everything_served(&catalogue, &api).await;
    assert!(!served.contains(SECRET) && !served.contains(&inline), "{served}");
    assert_mentions(&served, "?v=1&api_key=REDACTED");
    let readers = json!([format!("url:{private}"), "1", "3"]);
    assert_eq!(api.ids(json!({"a2aSkills_in": ["private"]})).await, readers);
    assert_eq!(api.field("{ countAgents }").await, records.len());
    assert_eq!(api.agent("1:1", "indexing { card { lastSuccessAt } }").await["indexing"]["card"]["lastSuccessAt"], NOW);

    catalogue.run(&["import", &catalogue.write("export.jsonl", catalogue.run(&["export"]).await)]).await;
    catalogue.crawl().await;
    let fetched =
        api.ids(json!({"a2aSkills_in": ["private"], "cardState_in": ["OK"], "agentId_in": ["1", readers[0]]})).await;
    assert_eq!(items(&fetched).len(), 2, "importing an export keeps the logins");
}

#[tokio::test]
async fn what_a_chain_or_a_public_card_publishes_stays() {
    let (host, node) = (Host::start().await, Node::recorded(Habits::default()).await);
    let to_call = "https://call.example/a2a?key=public";
    let uri = format!("{}?token=published", host.put("/agent.json", json!({"name": "on chain"})));
    node.chain().set_uri(1, &uri);
    let public_card = host.put("/card.json", json!({"name": "n", "url": to_call, "skills": []}));
    let mut with_public_card = record_with_endpoint(2, &public_card);
    with_public_card["image"] = format!("https://images.example/2?key={SECRET}").into();
    let (catalogue, api) =
        Catalogue::serving("", &[json!({"chainId": 31337, "agentId": 1, "agentUri": uri}), with_public_card]).await;
    catalogue.configure(&node.settings());
    catalogue.crawl().await;
    assert_eq!(api.agent("31337:1", "agentUri agentName").await["agentUri"], uri);
    assert_eq!(
        api.agent("1:2", "image interfaces { url }").await,
        json!({"image": "https://images.example/2?key=REDACTED", "interfaces": [{"url": to_call}]})
    );
}

#[tokio::test]
async fn a_key_in_a_sources_path_does_not_get_out_through_relative_addresses() {
    let host = Host::start().await;
    let entry = |name: &str| json!({"identifier": format!("urn:air:corp.example:{name}"), "type": "application/a2a-agent-card+json", "url": format!("cards/{name}.json")});
    let source = host.put(&format!("/feeds/{SECRET}/ard.json"), json!({"entries": [entry("pay"), entry("gone")]}));
    host.put(&format!("/feeds/{SECRET}/cards/pay.json"), card(&["pay"]));
    let (catalogue, api) = Catalogue::serving("", &[]).await;
    catalogue.configure(&format!("[[source]]\nname = 'corp'\nkind = 'file'\nurl = {source:?}"));
    catalogue.crawl().await;
    assert_eq!(api.ids(json!({"a2aSkills_in": ["pay"]})).await, json!(["ard:urn:air:corp.example:pay"]));
    let served = everything_served(&catalogue, &api).await;
    assert!(!served.contains(SECRET) && served.contains("/feeds/REDACTED/cards/gone.json"), "{served}");
}

#[tokio::test]
async fn the_secrets_that_an_earlier_format_stored_are_hidden_and_its_blocks_hold() {
    let catalogue = Catalogue::on(None, "");
    std::fs::create_dir(catalogue.path("data")).unwrap();
    let fixture = format!("{}/tests/fixtures/catalogue-v2/data/catalogue.sqlite", env!("CARGO_MANIFEST_DIR"));
    std::fs::copy(fixture, catalogue.path("data/catalogue.sqlite")).unwrap();
    let url = |name: &str, user: &str| format!("https://{user}:{SECRET}@{name}.example/card.json");
    let of_url = |url: String| (format!("url:{url}"), json!({"imported": {"uri": url}, "first_stored_at": 77}));
    let registration =
        json!({"name": "ard", "services": [{"name": "A2A", "endpoint": format!("https://a.example/{SECRET}/c.json")}]});
    let rows = [
        of_url(url("shown", "me")),
        of_url(url("shown", "you")),
        of_url(url("blocked", "me")),
        (
            "ard:a".to_owned(),
            json!({"pulled": [{"source": "s", "record": {"registration": registration.to_string()}}]}),
        ),
        ("file:spam".to_owned(), json!({"imported": {"name": "Spam 1"}, "blocked": true})),
    ];
    for (id, sources) in rows {
        catalogue
            .sql(&format!("INSERT INTO agents (chain_id, agent_id, seq, sources) VALUES (0, '{id}', 0, '{sources}')"))
            .await;
    }
    // The group of every agent whose only letters were "spam".
    let blocks = format!("('agent', '0:url:{}'), ('copy-group', '4e388ab32b10dc8d')", url("blocked", "me"));
    catalogue.sql(&format!("INSERT INTO blocks (kind, name) VALUES {blocks}")).await;

    let api = catalogue.serve().await;
    catalogue.import(&[json!({"chainId": 0, "agentId": "file:spam", "agentName": "Spam 2"})]).await;
    let served = everything_served(&catalogue, &api).await;
    assert!(!served.contains(SECRET) && !served.contains("blocked.example") && !served.contains("Spam "), "{served}");
    for id in ["url:https://shown.example/card.json", "url:https://shown.example/card.json#2"] {
        assert_eq!(api.agent(&format!("0:{id}"), "createdAtTime").await["createdAtTime"], 77);
    }
    assert!(catalogue.has_rows(&format!("fetches WHERE target = 'card {}'", url("shown", "me"))).await);
}

#[tokio::test]
async fn a_card_that_was_made_private_or_withdrawn_goes_once_a_second_attempt_agrees() {
    let host = Host::start().await;
    let paths = ["/private.json", "/gone/.well-known/agent-card.json", "/down.json"];
    let urls = paths.map(|path| host.put(path, card(&["secret_plan"])).replace("/.well-known/agent-card.json", ""));
    let mut records = Vec::from_iter((1..).zip(&urls).map(|(id, url)| record_with_endpoint(id, url)));
    records.push(record_with_endpoint(4, &host.answer("/always.json", StatusCode::UNAUTHORIZED)));
    for record in &mut records {
        record["agentCardJson"] = card(&["secret_plan"]);
    }
    let (catalogue, api) = Catalogue::serving("", &records).await;
    let crawl_again = async || {
        catalogue.advance(7200);
        catalogue.crawl().await;
        api.ids(json!({"a2aSkills_in": ["secret_plan"]})).await
    };
    crawl_again().await;
    for (path, status) in paths.iter().zip([StatusCode::UNAUTHORIZED, StatusCode::GONE, StatusCode::NOT_FOUND]) {
        host.answer(path, status);
    }
    assert_eq!(crawl_again().await, json!(["1", "2", "3", "4"]));
    assert_eq!(crawl_again().await, json!(["3", "4"]));
    assert_eq!(api.agent("1:1", "agentCardJson").await["agentCardJson"], Value::Null);
    host.put(paths[0], card(&["secret_plan"]));
    assert_eq!(crawl_again().await, json!(["1", "3", "4"]));
}
