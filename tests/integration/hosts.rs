//! Hosts that throttle, gateways that refuse, and how failures are reported.

use axum::http::StatusCode;
use tokio::sync::Semaphore;

use crate::support::host::Host;
use crate::support::*;

const CID: &str = "QmYwAPJzv5CZsnA625s3Xf2nemtYgPpHdWEz79ojWnPbdG";

async fn error_of(api: &Api, id: u64, document: &str) -> Value {
    let fields = format!("indexing {{ {document} {{ error }} }}");
    api.agent(&format!("1:{id}"), &fields).await["indexing"][document]["error"].take()
}

#[tokio::test]
async fn a_host_that_asks_for_an_hour_gets_no_request_in_that_hour_from_any_process() {
    let host = Host::start().await;
    let path = |id: u64| format!("/{id}.json");
    let refusal = (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "3600")]);
    let records = Vec::from_iter((0..200).map(|id| record_with_endpoint(id, &host.answer(&path(id), refusal))));
    let (catalogue, api) = Catalogue::serving("", &records).await;
    catalogue.crawl().await;
    let asked = host.requests().len();
    assert!((1..=4).contains(&asked), "{asked}");

    (0..201).for_each(|id| drop(host.put(&path(id), card(&["a"]))));
    catalogue.import(&[record_with_endpoint(200, &host.url(&path(200)))]).await;
    catalogue.advance(3000);
    catalogue.crawl().await;
    assert_eq!(host.requests().len(), asked);
    catalogue.advance(1200);
    catalogue.crawl().await;
    assert_eq!(items(&api.ids(json!({"a2aSkills_in": ["a"]})).await).len(), 201);
}

#[tokio::test]
async fn a_gateway_that_refuses_rests_and_does_not_hide_the_real_error() {
    let (working, retired) = (Host::start().await, Host::start().await);
    let pinned = |id: u64| {
        retired.answer(&format!("/ipfs/{CID}/{id}"), StatusCode::TOO_MANY_REQUESTS);
        json!({"chainId": 1, "agentId": id, "agentUri": format!("ipfs://{CID}/{id}")})
    };
    let settings =
        format!("ipfs_gateway = {:?}\n[fetch]\ngateway_requests_per_minute = 0", [&working.origin, &retired.origin]);
    let (catalogue, api) = Catalogue::serving(&settings, &Vec::from_iter((0..40).map(pinned))).await;
    assert_eq!(catalogue.crawl().await["failed"], 40);
    for id in [0, 39] {
        assert_mentions(error_of(&api, id, "registration").await, "404");
    }
    assert!((1..20).contains(&retired.requests().len()), "{:?}", retired.requests());
}

#[tokio::test]
async fn a_missing_card_says_where_it_was_sought_and_bad_content_names_its_url() {
    let (cardless, broken) = (Host::start().await, Host::start().await);
    let bad_url = broken.put("/a2a/.well-known/agent-card.json", "<html>");
    let endpoints = [&cardless, &broken].map(|host| host.answer("/a2a", StatusCode::METHOD_NOT_ALLOWED));
    let records = [record_with_endpoint(1, &endpoints[0]), record_with_endpoint(2, &endpoints[1])];
    let (catalogue, api) = Catalogue::serving("", &records).await;
    catalogue.crawl().await;
    let missing = error_of(&api, 1, "card").await;
    assert_mentions(&missing, "no card was found; looked at");
    assert_mentions(&missing, &cardless.url("/a2a/.well-known/agent-card.json (HTTP 404)"));
    assert_mentions(error_of(&api, 2, "card").await, &format!("{bad_url}: "));
}

#[tokio::test]
async fn failures_of_a_cron_job_show_in_bulk_on_a_server_that_fetches_nothing() {
    let host = Host::start().await;
    let records = [
        record_with_endpoint(1, &host.put("/1.json", card(&["a"]))),
        record_with_endpoint(2, &host.url("/2.json")),
        record_with_endpoint(3, &host.url("/3.json")),
        json!({"chainId": 1, "agentId": 4, "agentUri": host.answer("/4", StatusCode::GONE)}),
    ];
    let (catalogue, api) = Catalogue::serving("", &records).await;
    assert_eq!(api.ids(json!({"cardState_in": ["PENDING"]})).await, json!(["1", "2", "3"]));
    catalogue.crawl().await;
    assert_eq!(api.ids(json!({"cardState_in": ["FAILED"]})).await, json!(["2", "3"]));
    assert_eq!(api.ids(json!({"registrationState_in": ["FAILED"]})).await, json!(["4"]));

    let name = host.origin.trim_start_matches("http://");
    let groups =
        json!([{"host": name, "cause": "HTTP 404", "fetches": 2}, {"host": name, "cause": "HTTP 410", "fetches": 1}]);
    assert_eq!(catalogue.run_json(&["status", "--failures"]).await["failures"], groups);
    assert_eq!(api.field("{ status { failures { host cause fetches } } }").await["failures"], groups);
    let query = r#"query($host: String!, $after: String) {
        failingFetches(host: $host, cause: "HTTP 404", first: 1, after: $after) { agentKey kind address cursor } }"#;
    let first = api.field_with(query, json!({"host": name})).await[0].take();
    assert_eq!((&first["kind"], &first["address"]), (&json!("card"), &json!(host.url("/2.json"))));
    let second = api.field_with(query, json!({"host": name, "after": first["cursor"]})).await[0].take();
    assert_eq!((&first["agentKey"], &second["agentKey"]), (&json!("1:2"), &json!("1:3")));
    assert_eq!(api.field_with(query, json!({"host": name, "after": second["cursor"]})).await, json!([]));
    assert_mentions(catalogue.run(&["status", "--failures"]).await, "2  HTTP 404");
    let metrics = api.get("/metrics").await.text;
    assert_mentions(&metrics, "agentdex_fetches_failing 3");
    assert_mentions(&metrics, r#"agentdex_fetch_failures{cause="HTTP 404"} 2"#);
}

#[tokio::test]
async fn the_json_log_of_a_failed_fetch_keeps_its_url() {
    let (host, catalogue) =
        (Host::start().await, Catalogue::new("no_fetch = false\nallow_network = '127.0.0.1'").await);
    catalogue.import(&[record_with_endpoint(1, &host.url("/none.json"))]).await;
    let mut command = catalogue.command(&["index", "--all", "--log-format", "json"]);
    command.env("RUST_LOG", "agentdex=debug");
    let log = finish(command).await.stderr;
    let line = log.lines().find(|line| line.contains("fetch failed")).unwrap();
    assert_eq!(line.matches(r#""target":"#).count(), 1);
    assert_eq!(line.parse::<Value>().unwrap()["url"], host.url("/none.json"));
}

#[tokio::test]
async fn index_waits_for_a_fetch_that_another_process_holds() {
    let (host, gate) = (Host::start().await, std::sync::Arc::new(Semaphore::new(0)));
    let held = gate.clone();
    let slow = host.handle("/slow.json", move |_| {
        let held = held.clone();
        async move {
            held.acquire().await.unwrap().forget();
            card(&["fresh"]).to_string()
        }
    });
    let catalogue = Catalogue::new("").await;
    catalogue.import(&[record_with_endpoint(1, &slow)]).await;
    let second_run = async {
        eventually("the first run holds the fetch", async || host.hits("/slow.json") == 1).await;
        catalogue.import(&[record_with_endpoint(2, &host.put("/quick.json", card(&["a"])))]).await;
        catalogue.crawl().await;
        catalogue.run(&["export"]).await
    };
    let release = async {
        let is_stored = async || catalogue.run(&["export"]).await.contains("agentCardJson\":\"");
        eventually("all else is fetched", is_stored).await;
        gate.add_permits(1);
    };
    let (_, exported, ()) = tokio::join!(catalogue.crawl(), second_run, release);
    assert_mentions(exported, "fresh");
}

#[tokio::test]
async fn a_proxy_carries_the_operators_addresses_and_agents_only_by_its_own_setting() {
    let (proxy, gateway, own_host) = (Host::start().await, Host::start().await, Host::start().await);
    proxy.put(&format!("/ipfs/{CID}"), record(0, &["pinned"])["rawJson"].clone());
    let records = [
        json!({"chainId": 1, "agentId": 1, "agentUri": format!("ipfs://{CID}")}),
        record_with_endpoint(2, &own_host.put("/card.json", card(&["a"]))),
    ];
    let settings = format!("no_fetch = false\nallow_network = '127.0.0.1'\nipfs_gateway = {:?}", gateway.origin);
    let catalogue = Catalogue::new(&settings).await;
    catalogue.import(&records).await;
    let index_with = async |variable: &str| {
        let mut command = catalogue.command(&["index", "--all"]);
        command.env_remove("NO_PROXY").env_remove("no_proxy").env(variable, &proxy.origin);
        assert_eq!(finish(command).await.code, 0);
    };
    index_with("HTTP_PROXY").await;
    assert_eq!(proxy.requests(), [format!("/ipfs/{CID}")]);
    assert_eq!((gateway.requests().len(), own_host.requests().len()), (0, 1));
    index_with("AGENTDEX_FETCH_PROXY").await;
    assert_eq!((proxy.hits("/card.json"), own_host.requests().len()), (1, 1));
}
