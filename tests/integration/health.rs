//! Health is that of the address to call.

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use axum::Json;
use axum::http::StatusCode;
use axum::response::Html;
use futures_util::future::join_all;

use crate::support::host::Host;
use crate::support::scripted::{Scripted, reply, status};
use crate::support::*;

const HOUR: u64 = 3600;
const FETCHING: &str = "no_fetch = false\nallow_network = '127.0.0.0/8'";

fn with_interface(id: u64, interface: Value) -> Value {
    json!({"chainId": 1, "agentId": id, "agentCardJson": {"name": "n", "supportedInterfaces": [interface], "skills": [{"id": "a"}]}})
}

pub fn called_at(id: u64, url: &str) -> Value {
    with_interface(id, json!({"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}))
}

/// It answers as A2A does while the number is 200, and otherwise with that status.
pub async fn switchable_agent() -> (Scripted, Arc<AtomicU16>) {
    let switch = Arc::new(AtomicU16::new(200));
    let state = switch.clone();
    let script = Scripted::start(move |call| match state.load(Ordering::Relaxed) {
        200 => call.error(-32001),
        code => status(code),
    });
    (script.await, switch)
}

async fn health(api: &Api, id: u64) -> Value {
    api.agent(&format!("1:{id}"), "health").await["health"].take()
}

async fn log_position(api: &Api) -> Value {
    api.settled().await.field("{ searchAgentsGraph { changeCursor } }").await
}

#[tokio::test]
async fn each_version_and_transport_is_asked_for_a_task_in_its_own_way() {
    let agent = Scripted::start(|call| match call.method.as_str() {
        "GET" => reply((StatusCode::NOT_FOUND, Json(json!({"error": {"details": [{"reason": "TASK_NOT_FOUND"}]}})))),
        _ => call.error(-32001),
    });
    let agent = agent.await;
    for (binding, version, tenant, method, path) in [
        ("JSONRPC", "1.0", Some("acme"), "GetTask", "/a2a"),
        ("JSONRPC", "0.3.0", None, "tasks/get", "/a2a"),
        ("HTTP+JSON", "1.0", Some("a/b"), "GET", "/a2a/a%2Fb/tasks/0"),
        ("HTTP+JSON", "0.3", None, "GET", "/a2a/v1/tasks/0"),
    ] {
        let interface =
            json!({"url": agent.url("/a2a"), "protocolBinding": binding, "protocolVersion": version, "tenant": tenant});
        let (catalogue, api) =
            Catalogue::serving("", &Vec::from_iter((1..=3).map(|id| with_interface(id, interface.clone())))).await;
        catalogue.crawl().await;
        let [call] = &agent.take_calls()[..] else {
            panic!("{binding} {version} was not asked once for all its agents")
        };
        assert!(call.method == method && call.path.starts_with(path), "{} {}", call.method, call.path);
        assert_eq!(call.headers.contains_key("a2a-version"), version == "1.0");
        let found = api.agent("1:3", "health healthSince uptime responseMs indexing { probes { asked answer } }").await;
        assert_eq!(
            (&found["health"], &found["healthSince"], &found["uptime"]),
            (&json!("ONLINE"), &json!(NOW), &json!(1.0))
        );
        assert!(found["responseMs"].is_u64());
        assert_mentions(&found["indexing"]["probes"][0]["asked"], &version[..3]);
        assert_mentions(&found["indexing"]["probes"][0]["answer"], "no such task");
    }
}

#[tokio::test]
async fn behind_a_good_card_each_answer_gives_its_health_and_says_what_it_was() {
    let agent = Scripted::start(|call| match call.path.as_str() {
        "/handwritten" => call.error(-32601),
        "/page" => reply(Html("<html>")),
        "/challenge" => reply((StatusCode::FORBIDDEN, Html("<html>Just a moment"))),
        other => status(other[1..4].parse().unwrap()),
    });
    let (agent, cards, closed) = (agent.await, Host::start().await, Host::start().await.url("/"));
    let cases = [
        (agent.url("/handwritten"), "JSONRPC", "ONLINE", None, "-32601"),
        (agent.url("/401"), "JSONRPC", "ONLINE", Some("LOGIN"), "asks for a login"),
        (agent.url("/402"), "JSONRPC", "ONLINE", Some("PAYMENT"), "asks for a payment"),
        (agent.url("/page"), "JSONRPC", "DEGRADED", None, "not A2A"),
        (agent.url("/404"), "HTTP+JSON", "DEGRADED", None, "404"),
        (agent.url("/405"), "JSONRPC", "DEGRADED", None, "405"),
        (agent.url("/502"), "JSONRPC", "OFFLINE", None, "502"),
        (closed, "JSONRPC", "OFFLINE", None, "cannot be reached"),
        (agent.url("/challenge"), "JSONRPC", "UNKNOWN", None, "keeps robots out"),
        (agent.url("/200"), "GRPC", "UNKNOWN", None, "`GRPC` cannot be asked"),
        ("http://0.0.0.0:9/".to_owned(), "JSONRPC", "UNKNOWN", None, "wildcard"),
    ];
    let records = cases.iter().zip(1..).map(|((url, transport, ..), id)| {
        let card = json!({"name": "n", "url": url, "preferredTransport": transport, "skills": []});
        record_with_endpoint(id, &cards.put(&format!("/{id}.json"), card))
    });
    let (catalogue, api) = Catalogue::serving("", &Vec::from_iter(records)).await;
    catalogue.crawl().await;
    for ((url, _, health, wall, answer), id) in cases.iter().zip(1..) {
        let found = api.agent(&format!("1:{id}"), "health indexing { card { state } probes { wall answer } }").await;
        let (card, probe) = (&found["indexing"]["card"], &found["indexing"]["probes"][0]);
        assert_eq!(json!([card["state"], found["health"], probe["wall"]]), json!(["OK", health, wall]), "{url}");
        assert_mentions(&probe["answer"], answer);
    }
}

#[tokio::test]
async fn one_failure_changes_nothing_and_writes_nothing_but_the_second_does() {
    let (agent, switch) = switchable_agent().await;
    let (catalogue, api) = Catalogue::serving("", &[called_at(1, &agent.url("/"))]).await;
    catalogue.crawl().await;
    let position = log_position(&api).await;
    let after = async |seconds, code| {
        switch.store(code, Ordering::Relaxed);
        catalogue.advance(seconds);
        catalogue.crawl().await;
        health(&api, 1).await
    };
    for (seconds, code) in [(HOUR, 200), (HOUR, 503), (70, 200), (HOUR, 503)] {
        assert_eq!(after(seconds, code).await, "ONLINE");
    }
    assert_eq!((log_position(&api).await, agent.call_count()), (position, 5));
    assert_eq!(after(70, 503).await, "OFFLINE");
    assert_eq!(api.agent("1:1", "responseMs").await["responseMs"], Value::Null);
    assert_eq!(after(140, 200).await, "ONLINE");
    for (seconds, code) in [(HOUR, 429), (70, 500)] {
        assert_eq!(after(seconds, code).await, "ONLINE", "being told to slow down is no first failure");
    }
    assert_eq!(after(140, 500).await, "OFFLINE");
}

#[tokio::test]
async fn when_a_platform_dies_the_tenants_that_are_not_asked_cease_to_be_online() {
    let (platform, switch) = switchable_agent().await;
    let tenants = Vec::from_iter((0..100).map(|id| called_at(id, &platform.url(&format!("/{id}")))));
    let (catalogue, api) = Catalogue::serving("", &tenants).await;
    let after = async |seconds, code| {
        switch.store(code, Ordering::Relaxed);
        catalogue.advance(seconds);
        catalogue.crawl().await;
        items(&api.ids(json!({"health_in": ["ONLINE"]})).await).len()
    };
    assert_eq!(after(0, 200).await, 100);
    let still_online = after(HOUR, 502).await;
    let asked = platform.call_count() - 100;
    assert!(asked <= 40, "{asked}");
    assert_eq!(still_online, asked, "those have failed only once");
    assert_eq!(after(HOUR, 502).await + after(HOUR, 502).await, 0);
    assert_eq!(after(HOUR, 200).await, 100);
}

#[tokio::test]
async fn a_first_failure_is_tried_again_at_once() {
    let asked = AtomicU16::new(0);
    let agent =
        Scripted::start(
            move |call| if asked.fetch_add(1, Ordering::Relaxed) == 0 { status(503) } else { call.error(-32001) },
        )
        .await;
    let (catalogue, api) = Catalogue::serving("", &[called_at(1, &agent.url("/"))]).await;
    catalogue.crawl().await;
    assert_eq!(health(&api, 1).await, "ONLINE");
}

#[tokio::test]
async fn an_outage_of_our_own_network_marks_nobody_offline_but_one_dead_host_is() {
    let mut agents = join_all((0..6).map(|_| switchable_agent())).await;
    let records = agents.iter().zip(1..).map(|((agent, _), id)| called_at(id, &agent.url("/")));
    let (catalogue, api) = Catalogue::serving("", &Vec::from_iter(records)).await;
    let online_after_three_rounds = async || {
        for _ in 0..3 {
            catalogue.advance(HOUR);
            catalogue.crawl().await;
        }
        api.ids(json!({"health_in": ["ONLINE"]})).await
    };
    catalogue.crawl().await;
    agents.pop();
    let alive = json!(["1", "2", "3", "4", "5"]);
    assert_eq!(online_after_three_rounds().await, alive);
    assert_eq!(health(&api, 6).await, "OFFLINE");

    let dead_proxy = Host::start().await.url("/");
    catalogue.configure(&format!("[fetch]\nproxy = {dead_proxy:?}"));
    assert_eq!(online_after_three_rounds().await, alive);

    catalogue.configure("");
    agents.clear();
    assert_eq!(online_after_three_rounds().await, alive, "no host can be reached");
    assert_eq!(catalogue.crawl().await["pendingFetches"], 6);
}

#[tokio::test]
async fn index_agent_asks_at_once_and_seeks_the_card_from_the_first_location() {
    let ((agent, switch), host) = (switchable_agent().await, Host::start().await);
    let card = |skill: &str| json!({"name": "n", "url": agent.url("/"), "skills": [{"id": skill}]});
    host.put("/.well-known/agent.json", card("old"));
    let (_catalogue, api) = Catalogue::serving(FETCHING, &[record_with_endpoint(1, &host.origin)]).await;
    eventually("the first probe", async || health(&api, 1).await == "ONLINE").await;

    host.put("/.well-known/agent-card.json", card("mended"));
    switch.store(502, Ordering::Relaxed);
    let refreshed = api.field(r#"mutation { indexAgent(agentId: "1") { message } }"#).await;
    assert_mentions(refreshed, "address to call: the host answered HTTP 502");
    assert_eq!(api.agent("1:1", "health a2aSkills").await, json!({"health": "OFFLINE", "a2aSkills": ["mended"]}));
}

#[tokio::test]
async fn a_mended_card_is_read_within_a_day_unasked() {
    let host = Host::start().await;
    host.put("/.well-known/agent.json", card(&["old"]));
    let (catalogue, api) = Catalogue::serving("", &[record_with_endpoint(1, &host.origin)]).await;
    catalogue.crawl().await;
    host.put("/.well-known/agent-card.json", card(&["mended"]));
    catalogue.advance(24 * HOUR);
    catalogue.crawl().await;
    assert_eq!(api.agent("1:1", "a2aSkills").await["a2aSkills"], json!(["mended"]));
}

#[tokio::test]
async fn an_offline_agent_comes_after_its_near_equals_but_before_a_poor_match() {
    let agent = |id: u64, description: &str, health: &str| json!({"chainId": 1, "agentId": id, "health": health, "agentCardJson": {"name": "n", "skills": [{"id": "s", "description": description}]}});
    let records = [
        agent(1, "gives the weather forecast for any town", "OFFLINE"),
        agent(2, "gives the weather forecast for any town you name", "UNKNOWN"),
        agent(3, "gives the sales forecast for any town", "ONLINE"),
    ];
    let (_catalogue, api) = Catalogue::serving("", &records).await;
    let agents = api
        .field(r#"{ searchAgentsGraph(text: "weather forecast", textMode: BEST_MATCH) { agents { agentId } } }"#)
        .await;
    assert_eq!(pluck(&agents["agents"], "agentId"), json!(["2", "1", "3"]));
    let skills = api.field(r#"{ searchSkills(text: "weather forecast") { matches { agent { agentId } } } }"#).await;
    assert_eq!(pluck(&pluck(&skills["matches"], "agent"), "agentId"), json!(["2", "1", "3"]));
}
