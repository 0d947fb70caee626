//! The crawler asks MCP servers for their tools.

use std::convert::Infallible;
use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use axum::Json;
use axum::body::Body;
use axum::http::StatusCode;
use axum::response::{Html, Response};
use futures_util::stream;
use parking_lot::Mutex;
use tokio::sync::mpsc;

use crate::support::host::Host;
use crate::support::scripted::{Call, Scripted, reply, status};
use crate::support::*;

const HOUR: u64 = 3600;
const DAY: u64 = 86_400;
const REPORT: &str =
    "skills { id: skillId description sources } a2aSkills health indexing { warnings mcp { state error } }";

#[derive(Clone, Copy, Debug)]
struct Manner {
    needs_handshake: bool,
    streams: bool,
    /// One tool a page.
    tools: usize,
}

const WITH_HANDSHAKE: Manner = Manner { needs_handshake: true, streams: false, tools: 1 };
const STATELESS: Manner = Manner { needs_handshake: false, streams: false, tools: 1 };

async fn start(manner: Manner) -> Scripted {
    Scripted::start(move |call| answer(manner, call)).await
}

fn answer(manner: Manner, call: &Call) -> Option<Response> {
    let has_session = call.headers.get("mcp-session-id").is_some_and(|id| id == "s1");
    let result = match call.method.as_str() {
        "initialize" => json!({"protocolVersion": "2025-03-26", "capabilities": {"tools": {}}}),
        _ if manner.needs_handshake && !has_session => return status(400),
        "server/discover" => json!({"capabilities": {"tools": {}}}),
        "tools/list" => {
            let page: usize = call.body["params"]["cursor"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
            let next = (page + 1 < manner.tools).then(|| (page + 1).to_string());
            json!({"tools": [{"name": format!("tool{page}"), "description": format!("Does job {page}")}], "nextCursor": next})
        }
        _ => return status(202),
    };
    let message = json!({"jsonrpc": "2.0", "id": call.body["id"], "result": result});
    if !manner.streams {
        return reply(([("mcp-session-id", "s1")], Json(message)));
    }
    let notice = json!({"jsonrpc": "2.0", "method": "notifications/message"});
    let events = format!(": ping\r\n\r\ndata: {notice}\r\n\r\nevent: message\r\ndata: {message}\r\n\r\n");
    reply(([("mcp-session-id", "s1"), ("content-type", "text/event-stream")], events))
}

async fn crawled(url: &str) -> Value {
    let (catalogue, api) = Catalogue::serving("", &[with_server(1, url)]).await;
    catalogue.crawl().await;
    api.agent("1:1", REPORT).await
}

#[tokio::test]
async fn tools_become_skills_with_or_without_the_handshake_in_json_or_in_a_stream() {
    for (needs_handshake, streams) in [(false, false), (false, true), (true, false), (true, true)] {
        let manner = Manner { needs_handshake, streams, tools: 2 };
        let server = start(manner).await;
        let tool = |number: u8| json!({"id": format!("tool{number}"), "description": format!("Does job {number}"), "sources": ["MCP"]});
        assert_eq!(
            crawled(&server.url("/mcp")).await,
            json!({
                "skills": [tool(0), tool(1)], "a2aSkills": [], "health": "ONLINE",
                "indexing": {"warnings": [], "mcp": {"state": "OK", "error": null}},
            }),
            "{manner:?}"
        );
        let expected: &[&str] = if needs_handshake {
            &["tools/list", "initialize", "notifications/initialized", "tools/list", "tools/list", "DELETE"]
        } else {
            &["tools/list", "tools/list"]
        };
        assert_eq!(server.take_methods(), expected);
    }
}

#[tokio::test]
async fn a_server_is_asked_cheaply_each_hour_and_for_its_tools_each_day_however_many_agents_name_it() {
    for (manner, hourly, daily) in [
        (STATELESS, &["server/discover"][..], &["tools/list"][..]),
        (
            WITH_HANDSHAKE,
            &["initialize", "DELETE"],
            &["initialize", "notifications/initialized", "tools/list", "DELETE"],
        ),
    ] {
        let server = start(manner).await;
        let (catalogue, api) =
            Catalogue::serving("", &Vec::from_iter((1..=3).map(|id| with_server(id, &server.url("/mcp"))))).await;
        catalogue.crawl().await;
        server.take_calls();
        let position = api.settled().await.field("{ searchAgentsGraph { changeCursor } }").await;
        for (wait, expected) in [(HOUR / 2, &[][..]), (HOUR / 2, hourly), (HOUR, hourly), (DAY, daily), (HOUR, hourly)]
        {
            catalogue.advance(wait);
            catalogue.crawl().await;
            assert_eq!(server.take_methods(), expected);
        }
        catalogue.run(&["index", "--all", "--no-fetch=false", "--allow-network", "127.0.0.1"]).await;
        assert_eq!(server.take_methods(), daily);
        assert_eq!(api.ids(json!({"skills_in": ["tool0"]})).await, json!(["1", "2", "3"]));
        assert_eq!(api.field("{ searchAgentsGraph { changeCursor } }").await, position);
    }
}

#[tokio::test]
async fn a_dead_server_is_offline_within_the_hour_and_one_401_does_not_wipe_the_tools() {
    let switch = Arc::new(AtomicU16::new(200));
    let state = switch.clone();
    let server = Scripted::start(move |call| match state.load(Ordering::Relaxed) {
        200 => answer(STATELESS, call),
        code => status(code),
    });
    let server = server.await;
    let (catalogue, api) = Catalogue::serving("", &[with_server(1, &server.url("/mcp"))]).await;
    for (code, wait, health, tools) in [
        (200, 0, "ONLINE", 1),
        (502, HOUR, "ONLINE", 1),
        (502, 70, "OFFLINE", 1),
        (401, HOUR, "ONLINE", 1),
        (200, HOUR, "ONLINE", 1),
        (401, HOUR, "ONLINE", 1),
        (401, HOUR, "ONLINE", 0),
        (200, HOUR, "ONLINE", 1),
    ] {
        switch.store(code, Ordering::Relaxed);
        catalogue.advance(wait);
        catalogue.crawl().await;
        let agent = api.agent("1:1", "health mcpTools").await;
        assert_eq!((agent["health"].as_str().unwrap(), items(&agent["mcpTools"]).len()), (health, tools), "{code}");
    }
    let kinds = pluck(&api.agent("1:1", "history { kind }").await["history"], "kind");
    assert_eq!(kinds, json!(["HEALTH_CHANGED", "HEALTH_CHANGED", "APPEARED"]));
}

fn page(names: &[&str], next: Option<&str>) -> Value {
    json!({"tools": Vec::from_iter(names.iter().map(|name| json!({"name": name}))), "nextCursor": next})
}

fn packed(encoding: &'static str, bytes: Vec<u8>) -> Option<Response> {
    reply(([("content-encoding", encoding), ("content-type", "application/json")], bytes))
}

/// Each path has a server with one habit, and the tool `tool0`.
fn with_habit(call: &Call) -> Option<Response> {
    let is_early = call.headers.contains_key("mcp-method");
    let cursor = call.body["params"]["cursor"].as_str();
    let plain =
        json!({"jsonrpc": "2.0", "id": call.body["id"], "result": page(&["tool0"], None)}).to_string().into_bytes();
    match (call.path.as_str(), call.method.as_str()) {
        ("/silent", _) if is_early => None,
        ("/502", _) if is_early => status(502),
        ("/hangs-up", _) if is_early => {
            reply(Body::from_stream(stream::iter([Err::<String, _>(std::io::Error::other("gone"))])))
        }
        ("/slow-goodbye", "DELETE") => None,
        ("/empty-cursor", _) => {
            call.result(if cursor.is_some() { page(&["tool0"], Some("")) } else { page(&[], Some("")) })
        }
        ("/empty-means-end", _) => call.result(page(&["tool0"], Some(""))),
        ("/empty-is-refused", _) => {
            if cursor.is_some() {
                call.error(-32602)
            } else {
                call.result(page(&["tool0"], Some("")))
            }
        }
        ("/odd-stream", _) => {
            let message = json!({"id": call.body["id"].to_string(), "result": page(&["tool0"], None)});
            reply((
                [("content-type", "text/event-stream")],
                format!("trace: 7\nbare\nid: 1\nid: 2\ndata: {message}\n\n"),
            ))
        }
        ("/sticky", "initialize") => {
            reply(([("set-cookie", "node=2; Path=/; HttpOnly")], answer(WITH_HANDSHAKE, call)?))
        }
        ("/sticky", _) if call.headers.get("cookie").is_none_or(|cookie| cookie != "node=2") => status(404),
        ("/deflate", _) => {
            let mut bytes = Vec::new();
            flate2::read::ZlibEncoder::new(&plain[..], flate2::Compression::fast()).read_to_end(&mut bytes).unwrap();
            packed("deflate", bytes)
        }
        // Each format's header for one block that is stored as it is.
        ("/brotli", _) => packed("br", [&((plain.len() - 1) << 4 | 1 << 20).to_le_bytes()[..3], &plain, &[3]].concat()),
        ("/zstd", _) => packed(
            "zstd",
            [&[0x28, 0xb5, 0x2f, 0xfd, 0x20, plain.len() as u8], &(plain.len() << 3 | 1).to_le_bytes()[..3], &plain]
                .concat(),
        ),
        _ => answer(WITH_HANDSHAKE, call),
    }
}

#[tokio::test]
async fn no_habit_of_real_servers_loses_their_tools() {
    let habits = "silent 502 hangs-up slow-goodbye empty-cursor empty-means-end empty-is-refused odd-stream sticky deflate brotli zstd";
    let server = Scripted::start(with_habit).await;
    let records = habits.split(' ').zip(1..).map(|(habit, id)| with_server(id, &server.url(&format!("/{habit}"))));
    let (catalogue, api) = Catalogue::serving("[fetch]\ntimeout_ms = 3000", &Vec::from_iter(records)).await;
    catalogue.crawl().await;
    for (habit, id) in habits.split(' ').zip(1..) {
        let agent = api.agent(&format!("1:{id}"), "health mcpTools indexing { warnings mcp { error } }").await;
        assert_eq!(
            agent,
            json!({"health": "ONLINE", "mcpTools": ["tool0"], "indexing": {"warnings": [], "mcp": {"error": null}}}),
            "{habit}"
        );
    }
}

#[tokio::test]
async fn many_tools_with_large_schemas_are_all_kept() {
    let tool = |number| json!({"name": format!("tool{number}"), "inputSchema": {"description": "x".repeat(5200)}});
    let server = Scripted::start(move |call| call.result(json!({"tools": Vec::from_iter((0..250).map(tool))}))).await;
    let (catalogue, api) = Catalogue::serving("", &[with_server(1, &server.url("/mcp"))]).await;
    catalogue.crawl().await;
    let skills = api.agent("1:1", "skills { inputSchema }").await["skills"].take();
    assert_eq!(items(&skills).iter().filter(|skill| skill["inputSchema"].is_object()).count(), 250);
}

#[tokio::test]
async fn a_server_without_tools_or_handshake_is_online_and_a_challenge_page_is_no_login() {
    let server = Scripted::start(|call| match (call.path.as_str(), call.method.as_str()) {
        ("/cdn", _) => reply((StatusCode::FORBIDDEN, Html("<html>Just a moment"))),
        (_, "server/discover") => {
            call.result(json!({"supportedVersions": ["2026-07-28"], "capabilities": {"prompts": {}}}))
        }
        _ => reply((StatusCode::NOT_FOUND, call.error(-32601)?)),
    });
    let server = server.await;
    let (catalogue, api) =
        Catalogue::serving("", &[with_server(1, &server.url("/mcp")), with_server(2, &server.url("/cdn"))]).await;
    catalogue.crawl().await;
    let fields = "health indexing { warnings probes { answer wall } }";
    let expected = |health, answer| json!({"health": health, "indexing": {"warnings": [], "probes": [{"answer": answer, "wall": null}]}});
    assert_eq!(api.agent("1:1", fields).await, expected("ONLINE", "MCP 2026-07-28"));
    assert_eq!(
        api.agent("1:2", fields).await,
        expected("UNKNOWN", "the host answered HTTP 403 Forbidden with a page that keeps robots out")
    );
}

#[tokio::test]
async fn an_sse_server_gives_its_tools_and_is_spared_beside_another_address() {
    let sender = Mutex::new(None);
    let server = Scripted::start(move |call| match (call.path.as_str(), call.method.as_str()) {
        ("/sse" | "/other/sse", "GET") => {
            let (events, mut receiver) = mpsc::unbounded_channel::<Result<String, Infallible>>();
            events.send(Ok("event: endpoint\ndata: /messages?session=1\n\n".to_owned())).unwrap();
            *sender.lock() = Some(events);
            reply((
                [("content-type", "text/event-stream")],
                Body::from_stream(stream::poll_fn(move |context| receiver.poll_recv(context))),
            ))
        }
        ("/messages", method) => {
            let result = if method == "tools/list" {
                page(&["old_tool"], None)
            } else {
                json!({"protocolVersion": "2024-11-05"})
            };
            let message = json!({"jsonrpc": "2.0", "id": call.body["id"], "result": result});
            sender.lock().as_ref()?.send(Ok(format!("event: message\ndata: {message}\n\n"))).unwrap();
            status(202)
        }
        ("/mcp", _) => answer(STATELESS, call),
        _ => status(405),
    });
    let server = server.await;
    let remotes = [("sse", "/other/sse"), ("streamable-http", "/mcp")]
        .map(|(kind, path)| json!({"type": kind, "url": server.url(path)}));
    let records =
        [with_server(1, &server.url("/sse")), json!({"id": "1:2", "rawJson": {"name": "n", "remotes": remotes}})];
    let (catalogue, api) = Catalogue::serving("[fetch]\nper_host = 1", &records).await;
    catalogue.crawl().await;
    for (key, tool) in [("1:1", "old_tool"), ("1:2", "tool0")] {
        let expected = json!({"health": "ONLINE", "mcpTools": [tool], "indexing": {"mcp": {"state": "OK"}}});
        assert_eq!(api.agent(key, "health mcpTools indexing { mcp { state } }").await, expected);
    }
    assert!(server.take_calls().iter().all(|call| call.path != "/other/sse"));
}

#[tokio::test]
async fn endless_pages_are_cut_short_with_a_warning() {
    let server = start(Manner { needs_handshake: false, streams: false, tools: usize::MAX }).await;
    let agent = crawled(&server.url("/mcp")).await;
    assert_eq!(items(&agent["skills"]).len(), 200);
    assert_mentions(&agent["indexing"]["warnings"], "first 200 tools");
}

#[tokio::test]
async fn a_description_gives_tools_a_login_wall_is_online_and_anything_else_says_what_is_wrong() {
    let host = Host::start().await;
    let described = crawled(&host.put("/tools.json", json!({"tools": ["plain", {"name": "rich"}]}))).await;
    assert_eq!(pluck(&described["skills"], "id"), json!(["plain", "rich"]));

    let walled = crawled(&host.answer("/walled", StatusCode::UNAUTHORIZED)).await;
    assert_eq!((&walled["health"], &walled["skills"]), (&json!("ONLINE"), &json!([])));
    assert_mentions(&walled["indexing"]["warnings"], "asks for a login");

    for (url, cause) in [
        (host.put("/large", " ".repeat(5 << 20)), "larger than"),
        (host.put("/other", json!({"hello": 1})), "not MCP"),
        (
            host.answer(
                "/sse",
                ([("content-type", "text/event-stream")], "event: endpoint\ndata: http://127.0.0.1:9/\n\n"),
            ),
            "ended without an answer",
        ),
        (host.url("/none"), "404"),
    ] {
        let agent = crawled(&url).await;
        assert_eq!((&agent["indexing"]["mcp"]["state"], &agent["skills"]), (&json!("FAILED"), &json!([])));
        assert_mentions(&agent["indexing"]["mcp"]["error"], cause);
    }
}

#[tokio::test]
async fn the_address_guard_holds_for_mcp_servers() {
    let server = start(STATELESS).await;
    let (catalogue, api) = Catalogue::serving("", &[with_server(1, &server.url("/mcp"))]).await;
    catalogue.run(&["index", "--no-fetch=false"]).await;
    assert_eq!(api.agent("1:1", REPORT).await["indexing"]["mcp"]["state"], "FAILED");
    assert_eq!(server.call_count(), 0);
}
