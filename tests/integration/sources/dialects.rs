//! How real subgraphs, gateways, discovery servers and registries differ from the plain case.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::Query;
use axum::http::{StatusCode, Uri};
use axum::{Json, Router};
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use super::{names, reading_beside, source_status};
use crate::support::host::{Host, listen};
use crate::support::*;

type Task = AbortOnDropHandle<std::io::Result<()>>;

/// Gives the settings of a source that answers each GraphQL query so.
async fn graphql_source(kind: &str, answer: impl FnMut(&str) -> Value + Send + 'static) -> (String, Task) {
    let answer = Arc::new(Mutex::new(answer));
    let serve =
        move |Json(request): Json<Value>| std::future::ready(Json(answer.lock()(request["query"].as_str().unwrap())));
    let (origin, task) = listen(Router::new().fallback(serve)).await;
    (format!("[[source]]\nkind = {kind:?}\nurl = {origin:?}\n"), task)
}

fn error(message: &str) -> Value {
    json!({"errors": [{"message": message}]})
}

fn subgraph_page(query: &str, agents: Value, block: u64) -> Value {
    let agents = if query.contains("id_gt: \"\"") { agents } else { json!([]) };
    json!({"data": {"agents": agents, "_meta": {"hasIndexingErrors": false, "block": {"number": block}}}})
}

fn token(id: u64, name: &str, updated_at: u64) -> Value {
    json!({"id": format!("1:{id}"), "updatedAt": updated_at.to_string(), "registrationFile": {"name": name}})
}

#[tokio::test]
async fn a_subgraph_behind_its_highest_block_removes_nothing_and_undoes_nothing() {
    let state = Arc::new(Mutex::new((json!([token(1, "new", 200), token(2, "two", 200)]), 200)));
    let shared = state.clone();
    let (settings, _task) = graphql_source("subgraph", move |query| {
        let (agents, block) = shared.lock().clone();
        subgraph_page(query, agents, block)
    })
    .await;
    let (catalogue, api) = reading_beside(&settings).await;
    catalogue.run(&["index"]).await;
    *state.lock() = (json!([token(1, "old", 100)]), 100);
    catalogue.run(&["index", "--all"]).await;
    assert_eq!(names(&api).await, json!(["new", "two"]));
    assert_mentions(&source_status(&api).await["warning"], "at block 100, and was at block 200");
    *state.lock() = (json!([token(1, "new", 200)]), 201);
    catalogue.run(&["index"]).await;
    assert_eq!(names(&api).await, json!(["new"]));
}

#[tokio::test]
async fn a_gateways_passing_errors_and_indexing_errors_do_not_end_a_pull() {
    let mut refusals = vec!["bad indexers: {0x1: Unavailable(no status)}", "no indexers found"];
    let (settings, _task) = graphql_source("subgraph", move |query| {
        if !query.contains("subgraphError: allow") {
            return error("indexing_error");
        }
        if let Some(refusal) = refusals.pop_if(|_| !query.contains("id_gt: \"\"")) {
            return error(refusal);
        }
        let mut page = subgraph_page(query, json!([token(1, "one", 1)]), 1);
        (page["errors"], page["data"]["_meta"]["hasIndexingErrors"]) =
            (json!([{"message": "indexing_error"}]), json!(true));
        page
    })
    .await;
    let (catalogue, api) = reading_beside(&settings).await;
    catalogue.run(&["index"]).await;
    assert_eq!(names(&api).await, json!(["one"]));
    assert_mentions(&source_status(&api).await["warning"], "indexing errors");
}

#[tokio::test]
async fn a_registration_file_of_an_earlier_uri_is_not_taken() {
    let agent = |id: u64, uri: &str| json!({"id": format!("1:{id}"), "agentURI": uri, "registrationFile": {"cid": "QmOld", "name": "old"}});
    let agents = json!([agent(1, "ipfs://QmOld"), agent(2, "ipfs://QmNew")]);
    let (settings, _task) = graphql_source("subgraph", move |query| {
        if query.contains(" oasfDomains") {
            error("Type `AgentRegistrationFile` has no field `oasfDomains`")
        } else {
            subgraph_page(query, if query.contains("cid ") { agents.clone() } else { json!([]) }, 1)
        }
    })
    .await;
    let (catalogue, api) = reading_beside(&settings).await;
    catalogue.run(&["index"]).await;
    assert_eq!(names(&api).await, json!(["", "old"]));
}

#[tokio::test]
async fn fields_that_a_server_lacks_are_left_out_and_pages_shrink_to_what_it_takes() {
    let (settings, _task) = graphql_source("graphql", |query| {
        let lacking = ["exportAgents", "endCursor", "trustLedgerScore", "trustLedgerBadgeCount"];
        if let Some(field) = lacking.iter().find(|field| query.contains(*field)) {
            return error(&format!("Cannot query field \"{field}\" on type \"Agent\". Did you mean \"agentName\"?"));
        }
        let number =
            |name| query.split_once(name).unwrap().1.split([',', ')']).next().unwrap().parse::<usize>().unwrap();
        let (first, skip) = (number("first: "), number("skip: "));
        if first > 3 {
            return error("the response is too large");
        }
        assert!(query.contains("agentName") && query.contains(" type "), "{query}");
        let agents = Vec::from_iter((skip..20.min(skip + first)).map(|id| record(id as u64, &[])));
        json!({"data": {"searchAgentsGraph": {"total": 20, "hasMore": skip + first < 20, "agents": agents}}})
    })
    .await;
    assert_eq!(Catalogue::new(&settings).await.run_json(&["index"]).await["agents"], 20);
}

fn server(name: &str, version: &str, status: &str, is_latest: bool) -> Value {
    json!({
        "server": {"name": format!("test.example/{name}"), "title": format!("{name} {version}"), "version": version},
        "_meta": {"io.modelcontextprotocol.registry/official": {"status": status, "isLatest": is_latest}},
    })
}

#[tokio::test]
async fn a_deleted_version_gives_way_to_the_one_before_it_at_the_next_pull() {
    let serve = |uri: Uri, Query(parameters): Query<HashMap<String, String>>| async move {
        let servers = match (uri.path(), parameters.contains_key("updated_since"), parameters.contains_key("version")) {
            ("/v0.1/servers/test.example%2Fkept/versions/latest", ..) => {
                return Ok(Json(server("kept", "1", "active", true)));
            }
            ("/v0.1/servers", false, _) => {
                json!([server("kept", "2", "active", true), server("gone", "1", "active", true)])
            }
            ("/v0.1/servers", true, true) => json!([]),
            ("/v0.1/servers", true, false) => {
                json!([server("kept", "2", "deleted", false), server("gone", "1", "deleted", false)])
            }
            _ => return Err(StatusCode::NOT_FOUND),
        };
        Ok(Json(json!({"servers": servers, "metadata": {}})))
    };
    let (origin, _task) = listen(Router::new().fallback(serve)).await;
    let (catalogue, api) = reading_beside(&format!("[[source]]\nkind = 'mcp-registry'\nurl = {origin:?}")).await;
    for expected in [json!(["gone 1", "kept 2"]), json!(["kept 1"])] {
        catalogue.run(&["index"]).await;
        assert_eq!(names(&api).await, expected);
        catalogue.advance(3600);
    }
}

#[tokio::test]
async fn an_older_registrys_cursor_is_followed() {
    let (host, mut pages) = (Host::start().await, vec![("b", None), ("a", Some("more"))]);
    let next_page = Mutex::new(move || pages.pop().unwrap());
    host.handle("/v0.1/servers", move |_| {
        let (name, cursor) = next_page.lock()();
        std::future::ready(Json(
            json!({"servers": [server(name, "1", "active", true)], "metadata": {"next_cursor": cursor}}),
        ))
    });
    let catalogue = Catalogue::new(&format!("[[source]]\nkind = 'mcp-registry'\nurl = {:?}", host.origin)).await;
    assert_eq!(catalogue.run_json(&["index"]).await["agents"], 2);
}
