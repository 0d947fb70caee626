use std::convert::Infallible;
use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::body::Body;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use futures_util::{StreamExt, stream};
use tokio::sync::Semaphore;

use crate::support::host::Host;
use crate::support::*;

const FETCHING: &str = "no_fetch = false\nallow_network = '127.0.0.0/8'";
const CID: &str = "QmYwAPJzv5CZsnA625s3Xf2nemtYgPpHdWEz79ojWnPbdG";
const HOUR: u64 = 3600;

async fn card_report(api: &Api, id: u64) -> Value {
    api.agent(&format!("1:{id}"), "indexing { card { state url error lastAttemptAt lastSuccessAt nextAttemptAt } }")
        .await["indexing"]["card"]
        .take()
}

async fn skills(api: &Api, id: u64) -> Value {
    api.agent(&format!("1:{id}"), "a2aSkills").await["a2aSkills"].take()
}

#[tokio::test]
async fn a_withdrawn_skill_disappears_at_the_next_refresh_inside_serve() {
    let host = Host::start().await;
    let (catalogue, api) =
        Catalogue::serving(FETCHING, &[record_with_endpoint(1, &host.put("/card.json", card(&["a", "b"])))]).await;
    eventually("the first card", async || skills(&api, 1).await == json!(["a", "b"])).await;
    host.put("/card.json", card(&["b", "c"]));
    catalogue.advance(HOUR);
    eventually("the second card", async || skills(&api, 1).await == json!(["b", "c"])).await;
    assert_eq!(api.ids(json!({"a2aSkills_in": ["a"]})).await, json!([]));
    assert_eq!(host.requests().len(), 2);
}

#[tokio::test]
async fn a_304_confirms_the_card_and_logs_no_change() {
    let (host, not_modified) = (Host::start().await, Arc::new(AtomicUsize::new(0)));
    let (count, date) = (not_modified.clone(), "Wed, 21 Oct 2026 07:28:00 GMT");
    let url = host.handle("/card.json", move |headers| {
        let is_current =
            headers.get("if-none-match").is_some_and(|tag| tag == "\"v1\"") && headers["if-modified-since"] == date;
        count.fetch_add(is_current.into(), Ordering::Relaxed);
        std::future::ready(if is_current {
            StatusCode::NOT_MODIFIED.into_response()
        } else {
            ([("etag", "\"v1\""), ("last-modified", date)], card(&["a"]).to_string()).into_response()
        })
    });
    let (catalogue, api) = Catalogue::serving("", &[record_with_endpoint(1, &url)]).await;
    catalogue.crawl().await;
    let position = api.settled().await.field("{ searchAgentsGraph { changeCursor } }").await;
    assert_eq!(catalogue.crawl().await["fetched"], 0);

    catalogue.advance(HOUR);
    catalogue.crawl().await;
    catalogue.advance(5);
    catalogue.run(&["index", "--all", "--no-fetch=false", "--allow-network", "127.0.0.1"]).await;
    assert_eq!(not_modified.load(Ordering::Relaxed), 2);
    assert_eq!(
        api.agent("1:1", "a2aSkills agentCardReadAt").await,
        json!({"a2aSkills": ["a"], "agentCardReadAt": NOW + 3605})
    );
    assert_eq!(api.field("{ searchAgentsGraph { changeCursor } }").await, position);
}

#[tokio::test]
async fn a_cards_read_time_is_that_of_the_fetch_that_gave_it() {
    let host = Host::start().await;
    let (good, missing) = (host.put("/good.json", card(&["a"])), host.url("/missing.json"));
    let naming = |id: u64, urls: [&str; 2]| {
        let services = urls.map(|url| json!({"name": "A2A", "endpoint": url}));
        json!({"chainId": 1, "agentId": id, "rawJson": {"name": "two cards", "services": services}})
    };
    let mut own = card(&["a"]);
    own["url"] = json!(host.url("/a2a"));
    let card_as_registration = json!({"chainId": 1, "agentId": 3, "agentUri": host.put("/own.json", own)});
    let records = [naming(1, [&good, &missing]), naming(2, [&missing, &good]), card_as_registration];
    let (catalogue, api) = Catalogue::serving("", &records).await;
    catalogue.crawl().await;
    for key in ["1:1", "1:2", "1:3"] {
        let agent = api.agent(key, "a2aSkills agentCardReadAt").await;
        assert_eq!(agent, json!({"a2aSkills": ["a"], "agentCardReadAt": NOW}), "{key}");
    }
}

/// Agents 1 to 4 are on hosts that hang, drip, loop and send a gzip bomb.
async fn hostile_agents() -> (Vec<Host>, Vec<Value>) {
    let hosts: Vec<Host> = stream::iter(0..4).then(|_| Host::start()).collect().await;
    let mut bomb = Vec::new();
    flate2::read::GzEncoder::new(std::io::repeat(b' ').take(64 << 20), flate2::Compression::fast())
        .read_to_end(&mut bomb)
        .unwrap();
    let drip = || {
        stream::repeat(())
            .then(|()| tokio::time::sleep(std::time::Duration::from_millis(50)))
            .map(|()| Ok::<_, Infallible>(" "))
    };
    let urls = [
        hosts[0].handle("/card.json", |_| std::future::pending::<()>()),
        hosts[1].handle("/card.json", move |_| std::future::ready(Body::from_stream(drip()))),
        hosts[2].answer("/card.json", Redirect::temporary("/card.json")),
        hosts[3].answer("/card.json", ([("content-encoding", "gzip")], bomb)),
    ];
    (hosts, urls.iter().zip(1..).map(|(url, id)| record_with_endpoint(id, url)).collect())
}

#[tokio::test]
async fn a_hostile_host_fails_only_its_own_agent_and_says_why() {
    let (hosts, records) = hostile_agents().await;
    let (catalogue, api) = Catalogue::serving("[fetch]\ntimeout_ms = 3000", &records).await;
    assert_eq!(catalogue.crawl().await["failed"], 4);
    for (id, reason) in [(1, "limit of 3s"), (2, "limit of 3s"), (3, "limit of 5 times"), (4, "limit of 1048576 bytes")]
    {
        assert_mentions(&card_report(&api, id).await["error"], reason);
    }
    assert_eq!(hosts[2].requests().len(), 6);
}

#[tokio::test]
async fn healthy_agents_are_indexed_while_hostile_hosts_still_hold_their_requests() {
    let ((hosts, mut records), healthy) = (hostile_agents().await, Host::start().await);
    records.extend((10..60).map(|id| {
        record_with_endpoint(id, &hosts[0].handle(&format!("/{id}.json"), |_| std::future::pending::<()>()))
    }));
    records
        .extend((100..140).map(|id| record_with_endpoint(id, &healthy.put(&format!("/{id}.json"), card(&["well"])))));
    let (_catalogue, api) = Catalogue::serving(&format!("{FETCHING}\n[fetch]\ntimeout_ms = 600000"), &records).await;
    eventually("all healthy cards", async || items(&api.ids(json!({"a2aSkills_in": ["well"]})).await).len() == 40)
        .await;
    assert_eq!(card_report(&api, 2).await["state"], "PENDING");
    assert_eq!(hosts[0].requests().len(), 4, "few requests per host");
}

#[tokio::test]
async fn a_changed_endpoint_drops_the_old_skills_at_once_and_a_late_answer_is_discarded() {
    let (host, release) = (Host::start().await, Arc::new(Semaphore::new(1)));
    let gate = release.clone();
    let old = host.handle("/old.json", move |_| {
        let gate = gate.clone();
        async move { (gate.acquire().await.unwrap().forget(), card(&["old"]).to_string()).1 }
    });
    let (catalogue, api) = Catalogue::serving("", &[record_with_endpoint(1, &old)]).await;
    catalogue.crawl().await;
    assert_eq!(skills(&api, 1).await, json!(["old"]));

    catalogue.advance(HOUR);
    let move_away = async {
        eventually("the refresh starts", async || host.hits("/old.json") == 2).await;
        catalogue.import(&[record_with_endpoint(1, &host.url("/missing.json"))]).await;
        assert_eq!(skills(&api, 1).await, json!([]));
        release.add_permits(1);
    };
    let (round, ()) = tokio::join!(catalogue.crawl(), move_away);
    assert_eq!(round["fetched"], 1);
    assert_eq!(skills(&api, 1).await, json!([]));
}

#[tokio::test]
async fn the_guard_refuses_loopback_by_default_and_the_host_sees_no_request() {
    let host = Host::start().await;
    let url = host.put("/card.json", card(&["a"]));
    let spellings = ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"];
    let records: Vec<Value> =
        spellings.iter().zip(1..).map(|(name, id)| record_with_endpoint(id, &url.replace("127.0.0.1", name))).collect();
    let (catalogue, api) = Catalogue::serving("", &records).await;
    catalogue.run(&["index", "--no-fetch=false"]).await;
    for id in 1..=5 {
        assert_mentions(&card_report(&api, id).await["error"], "--allow-network");
    }
    assert_eq!(api.ids(json!({"health_in": ["UNKNOWN"]})).await, json!(["1", "2", "3", "4", "5"]));
    assert_eq!(host.requests().len(), 0);
}

#[tokio::test]
async fn a_gateway_is_trusted_but_a_redirect_away_from_it_is_guarded() {
    let (broken, gateway, private) = (Host::start().await, Host::start().await, Host::start().await);
    gateway.put(&format!("/ipfs/{CID}/a"), record(0, &["pinned"])["rawJson"].clone());
    gateway.answer(
        &format!("/ipfs/{CID}/b"),
        Redirect::temporary(&private.put("/secret", record(0, &["leaked"])["rawJson"].clone())),
    );
    let pinned = |id: u64, uri: String| json!({"chainId": 1, "agentId": id, "agentUri": uri});
    let records = [
        pinned(1, format!("ipfs://{CID}/a")),
        pinned(2, format!("ipfs://{CID}/b")),
        pinned(3, private.url(&format!("/ipfs/{CID}/a"))),
    ];
    let (catalogue, api) =
        Catalogue::serving(&format!("ipfs_gateway = {:?}", [&broken.origin, &gateway.origin]), &records).await;
    catalogue.run(&["index", "--no-fetch=false"]).await;
    assert_eq!(api.ids(json!({"a2aSkills_in": ["pinned", "leaked"]})).await, json!(["1", "3"]));
    assert_eq!(private.requests().len(), 0);

    catalogue.run(&["remove", "1:3"]).await;
    catalogue.advance(100 * HOUR);
    catalogue.run(&["index", "--all", "--no-fetch=false"]).await;
    assert_eq!(gateway.hits(&format!("/ipfs/{CID}/a")), 2, "IPFS content is not fetched again");
}

#[tokio::test]
async fn ipfs_content_that_is_gone_delays_no_new_agent() {
    let gateway = Host::start().await;
    let pinned = |id: u64| json!({"chainId": 1, "agentId": id, "agentUri": format!("ipfs://{CID}/{id}")});
    let settings = format!("no_fetch = false\nipfs_gateway = {:?}\n[fetch]\ntimeout_ms = 600000", gateway.origin);
    let catalogue = Catalogue::new(&settings).await;
    catalogue.import(&Vec::from_iter((0..20).map(pinned))).await;
    assert_eq!(catalogue.crawl().await["failed"], 20);
    (0..20).for_each(|id| drop(gateway.handle(&format!("/ipfs/{CID}/{id}"), |_| std::future::pending::<()>())));
    catalogue.advance(HOUR);
    let api = catalogue.serve().await;
    eventually("the retries hang", async || gateway.requests().len() == 24).await;

    gateway.put(&format!("/ipfs/{CID}/99"), record(0, &["new"])["rawJson"].clone());
    catalogue.import(&[pinned(99)]).await;
    eventually("the new agent", async || skills(&api, 99).await == json!(["new"])).await;
}

#[tokio::test]
async fn no_fetch_requests_nothing() {
    let host = Host::start().await;
    let (catalogue, api) = Catalogue::serving(
        "allow_network = '127.0.0.1'",
        &[record_with_endpoint(1, &host.put("/card.json", card(&["a"])))],
    )
    .await;
    assert_eq!(catalogue.run_json(&["index", "--all"]).await["pendingFetches"], 1);
    assert_mentions(api.field(r#"mutation { indexAgent(agentId: "1") { message } }"#).await, "--no-fetch");
    assert_eq!(host.requests().len(), 0);
}

#[tokio::test]
async fn a_failing_card_keeps_its_skills_for_seven_days_and_success_clears_the_error() {
    let host = Host::start().await;
    let (catalogue, api) =
        Catalogue::serving("", &[record_with_endpoint(1, &host.put("/card.json", card(&["a"])))]).await;
    let after = async |seconds: u64| {
        catalogue.advance(seconds);
        catalogue.crawl().await;
        let report = card_report(&api, 1).await;
        (
            skills(&api, 1).await,
            report["state"].clone(),
            report["nextAttemptAt"].as_i64().unwrap() - catalogue.clock.now(),
        )
    };
    after(0).await;
    host.answer("/card.json", StatusCode::INTERNAL_SERVER_ERROR);
    let (first, second) = (after(HOUR).await, after(HOUR).await);
    assert_eq!((first.0, first.1), (json!(["a"]), json!("FAILED")));
    assert!((60..=66).contains(&first.2) && (120..=132).contains(&second.2), "backs off");
    assert_eq!(after(167 * HOUR - 1).await.0, json!(["a"]));
    assert_eq!(after(1).await.0, json!([]));

    host.put("/card.json", card(&["a"]));
    assert_eq!(after(HOUR).await.0, json!(["a"]));
    assert_eq!(card_report(&api, 1).await["error"], Value::Null);
}

#[tokio::test]
async fn max_age_is_honoured_within_bounds_and_so_is_retry_after() {
    let (host, busy) = (Host::start().await, Host::start().await);
    let cached = |path: &str, directive: &'static str| {
        host.answer(path, ([("cache-control", directive)], card(&["a"]).to_string()))
    };
    let cases = [
        (cached("/1.json", "public, max-age=7200"), 7200..=7920),
        (cached("/2.json", "max-age=1"), 300..=330),
        (cached("/3.json", "max-age=99999999"), 86_400..=95_040),
        (cached("/4.json", "no-cache"), 3000..=3600),
        (cached("/0.json", "public, max-age=0"), 3000..=3600),
        (busy.answer("/5.json", (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "5000")])), 5000..=5000),
    ];
    let records: Vec<Value> = cases.iter().zip(1..).map(|((url, _), id)| record_with_endpoint(id, url)).collect();
    let (catalogue, api) = Catalogue::serving("", &records).await;
    catalogue.crawl().await;
    for ((url, expected), id) in cases.iter().zip(1..) {
        let wait = card_report(&api, id).await["nextAttemptAt"].as_i64().unwrap() - NOW;
        assert!(expected.contains(&wait), "{url}: {wait}");
    }
}

#[tokio::test]
async fn a_shared_url_is_fetched_once_and_the_one_that_worked_is_asked_first() {
    let host = Host::start().await;
    let direct = host.put("/x/.well-known/agent.json", card(&["shared"]));
    let records: Vec<Value> =
        (0..1200).map(|id| record_with_endpoint(id, &if id == 0 { direct.clone() } else { host.url("/x") })).collect();
    let (catalogue, api) = Catalogue::serving("", &records).await;
    catalogue.crawl().await;
    assert_eq!(items(&api.ids(json!({"a2aSkills_in": ["shared"]})).await).len(), 1200);
    // The card names no address, so the endpoint is probed.
    assert_eq!(
        sorted(&json!(host.requests())),
        json!(["/x", "/x/.well-known/agent-card.json", "/x/.well-known/agent.json"])
    );
    catalogue.advance(HOUR);
    catalogue.crawl().await;
    assert_eq!(sorted(&json!(host.requests()[3..])), json!(["/x", "/x/.well-known/agent.json"]));
}

#[tokio::test]
async fn what_was_fetched_wins_over_an_imported_copy() {
    let host = Host::start().await;
    let mut imported = record(1, &["copy"]);
    imported["agentUri"] = host.put("/r", record(1, &["live"])["rawJson"].clone()).into();
    let (catalogue, api) = Catalogue::serving("", std::slice::from_ref(&imported)).await;
    assert_eq!(catalogue.crawl().await["fetched"], 0);
    catalogue.advance(HOUR);
    catalogue.crawl().await;
    catalogue.import(&[imported]).await;
    assert_eq!(skills(&api, 1).await, json!(["live"]));
}

#[tokio::test]
async fn imported_fields_go_with_the_documents_that_they_repeat() {
    let host = Host::start().await;
    let endpoint = host.put("/card.json", card(&["from_card"]));
    let services = json!([{"name": "A2A", "endpoint": endpoint}, {"name": "MCP", "endpoint": host.url("/mcp")}]);
    let withdrawing = json!({
        "chainId": 1, "agentId": 1, "a2aEndpoint": endpoint, "mcp": true, "rawJson": {"name": "a", "services": services},
        "agentUri": host.put("/r", json!({"name": "a", "services": []})),
    });
    let failing = host.answer("/gone.json", StatusCode::GONE);
    let expiring = json!({
        "chainId": 1, "agentId": 2, "a2aEndpoint": failing, "a2aSkills": ["old"], "agentCardJson": card(&["old"]),
    });
    let (catalogue, api) = Catalogue::serving("", &[withdrawing, expiring]).await;
    for wait in [0, HOUR, 169 * HOUR] {
        catalogue.advance(wait);
        catalogue.crawl().await;
    }
    assert_eq!(
        api.agent("1:1", "a2aEndpoint a2aSkills mcp").await,
        json!({"a2aEndpoint": null, "a2aSkills": [], "mcp": false})
    );
    assert_eq!(skills(&api, 2).await, json!([]));
}

#[tokio::test]
async fn a_bare_url_that_fails_at_first_is_still_read_as_a_card() {
    let host = Host::start().await;
    let asked = AtomicUsize::new(0);
    let url = host.handle("/card.json", move |_| {
        let is_first = asked.fetch_add(1, Ordering::Relaxed) == 0;
        async move {
            if is_first { StatusCode::BAD_GATEWAY.into_response() } else { card(&["a"]).to_string().into_response() }
        }
    });
    let (catalogue, api) = Catalogue::serving("", &[]).await;
    catalogue.run(&["import", &catalogue.write("urls.txt", &url)]).await;
    for _ in 0..2 {
        catalogue.crawl().await;
        catalogue.advance(HOUR);
    }
    assert_eq!(api.ids(json!({"a2aSkills_in": ["a"]})).await, json!([format!("url:{url}")]));
}

#[tokio::test]
async fn index_agent_refreshes_now_and_explains_a_refusal() {
    let host = Host::start().await;
    let (catalogue, api) =
        Catalogue::serving(FETCHING, &[record_with_endpoint(1, &host.put("/card.json", card(&["a"])))]).await;
    eventually("the first card", async || skills(&api, 1).await == json!(["a"])).await;
    let refresh = async |id: u64| {
        api.field(&format!("mutation {{ indexAgent(agentId: \"{id}\") {{ success message processedChains }} }}")).await
    };

    host.put("/card.json", card(&["b"]));
    assert_eq!(
        refresh(1).await,
        json!({"success": true, "message": "agent 1 was refreshed", "processedChains": ["Ethereum"]})
    );
    assert_eq!(api.field(r#"{ agent(chainId: 1, agentId: "1") { a2aSkills } }"#).await["a2aSkills"], json!(["b"]));
    assert_eq!(refresh(2).await, json!({"success": false, "message": "agent 2 was not found", "processedChains": []}));

    host.answer("/card.json", StatusCode::GONE);
    for _ in 0..5 {
        assert_eq!(refresh(1).await["message"], "card: the host answered HTTP 410 Gone");
    }
    assert_mentions(refresh(1).await, "rate limit");
    catalogue.advance(10);
    assert_mentions(refresh(1).await, "410");
}

#[tokio::test]
async fn probes_set_health_and_last_seen() {
    let (host, (catalogue, api)) = (Host::start().await, Catalogue::serving(OPEN, &[]).await);
    let silent = Host::start().await.url("/");
    let urls = [
        ("up", host.put("/up", "")),
        ("login", host.answer("/login", StatusCode::UNAUTHORIZED)),
        ("ill", host.answer("/ill", StatusCode::BAD_GATEWAY)),
        ("down", silent),
    ];
    for (id, url) in urls {
        let mut agent = rest_agent(id, "x");
        agent["endpoint"] = json!({"type": "http", "url": url});
        assert_eq!(api.post("/api/v1/agents", &agent).await.status, 201);
    }
    let health = async || pluck(&api.settled().await.get("/api/v1/agents").await.json()["agents"], "health");
    catalogue.run(&["index", "--no-fetch=false"]).await;
    assert_eq!(health().await, json!(["unknown", "unknown", "unknown", "unknown"]), "the guard refused");
    catalogue.advance(100);
    catalogue.crawl().await;
    assert_eq!(health().await, json!(["offline", "degraded", "online", "online"]));
    assert_eq!(api.agent("0:rest:up", "lastSeenAt").await["lastSeenAt"], NOW + 100);
    assert_eq!(api.agent("0:rest:down", "lastSeenAt").await["lastSeenAt"], NOW);
}
