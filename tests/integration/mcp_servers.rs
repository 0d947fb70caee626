//! The crawler asks MCP servers for their tools.

use std::sync::Arc;

use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use crate::support::host::{Host, listen};
use crate::support::*;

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

struct Server {
    url: String,
    methods: Arc<Mutex<Vec<String>>>,
    _task: AbortOnDropHandle<std::io::Result<()>>,
}

impl Server {
    async fn start(manner: Manner) -> Self {
        let methods: Arc<Mutex<Vec<String>>> = Arc::default();
        let seen = methods.clone();
        let handler = move |verb: Method, headers: HeaderMap, body: String| {
            let request: Value = serde_json::from_str(&body).unwrap_or_default();
            seen.lock().push(request["method"].as_str().unwrap_or(verb.as_str()).to_owned());
            std::future::ready(answer(manner, &headers, &request))
        };
        let (origin, task) = listen(Router::new().fallback(handler)).await;
        Self { url: format!("{origin}/mcp"), methods, _task: task }
    }
}

fn answer(manner: Manner, headers: &HeaderMap, request: &Value) -> Response {
    let has_session = headers.get("mcp-session-id").is_some_and(|id| id == "s1");
    let result = match request["method"].as_str() {
        Some("initialize") => json!({"protocolVersion": "2025-03-26", "capabilities": {"tools": {}}}),
        _ if manner.needs_handshake && !has_session => return StatusCode::BAD_REQUEST.into_response(),
        Some("tools/list") => {
            let page: usize = request["params"]["cursor"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
            let next = (page + 1 < manner.tools).then(|| (page + 1).to_string());
            json!({"tools": [{"name": format!("tool{page}"), "description": format!("Does job {page}")}], "nextCursor": next})
        }
        _ => return StatusCode::ACCEPTED.into_response(),
    };
    let message = json!({"jsonrpc": "2.0", "id": request["id"], "result": result});
    if !manner.streams {
        return ([("mcp-session-id", "s1")], Json(message)).into_response();
    }
    let notice = json!({"jsonrpc": "2.0", "method": "notifications/message"});
    let events = format!(": ping\r\n\r\ndata: {notice}\r\n\r\nevent: message\r\ndata: {message}\r\n\r\n");
    ([("mcp-session-id", "s1"), ("content-type", "text/event-stream")], events).into_response()
}

fn with_server(id: u64, url: &str) -> Value {
    json!({"chainId": 1, "agentId": id, "rawJson": {"name": "n", "services": [{"name": "MCP", "endpoint": url}]}})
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
        let server = Server::start(manner).await;
        let tool = |number: u8| json!({"id": format!("tool{number}"), "description": format!("Does job {number}"), "sources": ["MCP"]});
        assert_eq!(
            crawled(&server.url).await,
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
        assert_eq!(*server.methods.lock(), expected);
    }
}

#[tokio::test]
async fn a_server_is_asked_once_a_day_however_many_agents_name_it() {
    let server = Server::start(Manner { needs_handshake: false, streams: false, tools: 1 }).await;
    let (catalogue, api) =
        Catalogue::serving("", &Vec::from_iter((1..=3).map(|id| with_server(id, &server.url)))).await;
    for (wait, requests) in [(0, 1), (DAY / 2, 1), (DAY, 2)] {
        catalogue.advance(wait);
        catalogue.crawl().await;
        assert_eq!(server.methods.lock().len(), requests);
    }
    assert_eq!(api.ids(json!({"skills_in": ["tool0"]})).await, json!(["1", "2", "3"]));
}

#[tokio::test]
async fn endless_pages_are_cut_short_with_a_warning() {
    let server = Server::start(Manner { needs_handshake: false, streams: false, tools: usize::MAX }).await;
    let agent = crawled(&server.url).await;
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
        (host.put("/large", " ".repeat(2 << 20)), "larger than"),
        (host.put("/other", json!({"hello": 1})), "not MCP"),
        (
            host.answer("/sse", ([("content-type", "text/event-stream")], "event: endpoint\ndata: /post\n\n")),
            "retired SSE transport",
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
    let server = Server::start(Manner { needs_handshake: false, streams: false, tools: 1 }).await;
    let (catalogue, api) = Catalogue::serving("", &[with_server(1, &server.url)]).await;
    catalogue.run(&["index", "--no-fetch=false"]).await;
    assert_eq!(api.agent("1:1", REPORT).await["indexing"]["mcp"]["state"], "FAILED");
    assert!(server.methods.lock().is_empty());
}
