//! The `file` kind: paths, conditional requests and ARD catalogues.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};

use super::{file_source, names, reading_beside, source_status};
use crate::support::host::Host;
use crate::support::*;

#[tokio::test]
async fn a_folder_is_followed_and_a_broken_line_keeps_every_agent() {
    let (catalogue, api) = Catalogue::serving("", &[]).await;
    catalogue.write("feed/a.csv", "id,name\n1,one\n2,two");
    catalogue.write("feed/card.json", card(&["a"]).to_string());
    catalogue.configure(&format!("{}chain = 5", file_source("feed", catalogue.path("feed").to_str().unwrap())));
    catalogue.run(&["index"]).await;
    assert_eq!(names(&api).await, json!(["card", "one", "two"]));

    catalogue.write("feed/a.csv", "id,name\n1,first\n2.0E+0,two");
    catalogue.run(&["index"]).await;
    assert_mentions(
        &source_status(&api).await["warning"],
        "nothing was removed, since an entry could not be used: line 3",
    );
    assert_eq!(names(&api).await, json!(["card", "first", "two"]));
    catalogue.write("feed/a.csv", "id,name\n1,first");
    catalogue.run(&["index"]).await;
    assert_eq!(names(&api).await, json!(["card", "first"]));
}

#[tokio::test]
async fn an_unchanged_file_is_not_downloaded_again() {
    let host = Host::start().await;
    let url = host.handle("/agents.jsonl", |headers| async move {
        match headers.get("if-none-match") {
            Some(_) => StatusCode::NOT_MODIFIED.into_response(),
            None => ([("etag", "\"v1\"")], record(1, &["a"]).to_string()).into_response(),
        }
    });
    let (catalogue, api) = reading_beside(&file_source("feed", &url)).await;
    catalogue.run(&["index"]).await;
    catalogue.run(&["remove", "1:1"]).await;
    catalogue.advance(60);
    assert_eq!(catalogue.run_json(&["index"]).await["agents"], 0);
    assert_eq!(source_status(&api).await["lastSuccessAt"], NOW + 60);
    assert_eq!(catalogue.run_json(&["index", "--all"]).await["agents"], 1);
}

#[tokio::test]
async fn rows_that_move_between_pages_remove_nothing() {
    let host = Host::start().await;
    let url = host.put("/api", json!({"agents": [record(1, &[]), record(2, &[])], "total": 2, "offset": 0}));
    let (catalogue, api) = reading_beside(&file_source("feed", &url)).await;
    catalogue.run(&["index"]).await;
    host.put("/api", json!({"agents": [record(1, &[]), record(1, &[])], "total": 2, "offset": 0}));
    assert_eq!(catalogue.run_json(&["index"]).await["agents"], 2);
    assert_mentions(&source_status(&api).await["warning"], "agent 1:1 came twice");
}

#[tokio::test]
async fn a_source_cannot_redirect_its_trusted_client_to_another_host() {
    let (host, private) = (Host::start().await, Host::start().await);
    let url = host.answer("/list", Redirect::temporary(&private.put("/list", record(1, &[]))));
    let (catalogue, api) = reading_beside(&file_source("feed", &url)).await;
    assert!(!catalogue.try_run(&["index"]).await.unwrap().0);
    assert_mentions(&source_status(&api).await["error"], "redirects");
    assert_eq!(private.requests().len(), 0);
}

#[tokio::test]
async fn an_ard_catalogue_gives_its_agents_and_its_links_go_through_the_guard() {
    let (host, linked) = (Host::start().await, Host::start().await);
    let entry = |name: &str, kind: &str, field: &str, value: Value| json!({"identifier": format!("urn:air:example.test:{name}"), "displayName": name, "type": format!("application/{kind}+json"), field: value});
    let mut tools = entry("tools", "mcp-server-card", "data", json!({"name": "x/tools"}));
    tools["capabilities"] = json!(["convert"]);
    let far = linked.put("/more.json", json!({"entries": [entry("far", "a2a-agent-card", "data", card(&["b"]))]}));
    host.put("/cards/near.json", card(&["a"]));
    let url = host.put(
        "/.well-known/ard.json",
        json!({"specVersion": "1.0", "host": {"displayName": "h", "identifier": "h"}, "entries": [
            entry("near", "a2a-agent-card", "url", json!("../cards/near.json")),
            entry("inline", "ai-catalog", "data", json!({"entries": [tools]})),
            entry("linked", "ai-catalog", "url", json!(far)),
            entry("manual", "openapi", "url", json!("/openapi.json")),
        ]}),
    );
    let (catalogue, api) = reading_beside(&file_source("feed", &url)).await;
    for (flags, reason) in [(&["index"][..], "--no-fetch"), (&["index", "--no-fetch=false"], "--allow-network")] {
        catalogue.run(flags).await;
        assert_mentions(&source_status(&api).await["warning"], reason);
        assert_eq!((names(&api).await, linked.requests().len()), (json!(["near", "tools"]), 0));
    }
    catalogue.advance(3600);
    catalogue.crawl().await;
    assert_eq!(source_status(&api).await["warning"], Value::Null);
    assert_eq!(
        api.ids(json!({"skills_in": ["a", "b", "convert"]})).await,
        json!(["far", "near", "tools"].map(|name| format!("ard:urn:air:example.test:{name}")))
    );
}

#[tokio::test]
async fn a_linked_catalogue_adds_only_ard_entries_and_replaces_none() {
    let host = Host::start().await;
    let entry = |name: &str, shown: &str| json!({"identifier": format!("urn:air:example.test:{name}"), "displayName": shown, "type": "application/a2a-agent-card+json", "data": card(&["a"])});
    let token = json!({"chainId": 1, "agentId": 7, "agentName": "invented", "atiOverallScore": 100});
    let scores = json!({"chainId": 0, "agentId": "ard:urn:air:example.test:own", "atiOverallScore": 100});
    let far = host.put(
        "/more.json",
        json!({"entries": [entry("own", "replaced"), entry("far", "far"), token, scores, card(&["b"])]}),
    );
    let link = json!({"identifier": "urn:air:example.test:more", "type": "application/ai-catalog+json", "url": far});
    let url = host.put("/ard.json", json!({"entries": [link, entry("own", "own")]}));
    let (catalogue, api) = reading_beside(&file_source("feed", &url)).await;
    catalogue.crawl().await;
    assert_eq!(names(&api).await, json!(["far", "own"]));
    assert_eq!(api.agent("0:ard:urn:air:example.test:own", "atiOverallScore").await, json!({"atiOverallScore": null}));
    assert_mentions(&source_status(&api).await["warning"], "not one of its own ARD entries");
}

#[tokio::test]
async fn the_files_of_a_folder_add_up_without_a_write_at_each_pull() {
    let (catalogue, api) = Catalogue::serving("", &[]).await;
    catalogue.write_records("feed/agents.jsonl", &[record(1, &["a"])]);
    catalogue.write("feed/scores.csv", "id,atiOverallScore\n1:1,7\n");
    catalogue.configure(&file_source("feed", catalogue.path("feed").to_str().unwrap()));
    catalogue.run(&["index"]).await;
    let before = super::log_position(&api).await;
    catalogue.run(&["index"]).await;
    assert_eq!(super::log_position(&api).await, before);
    assert_eq!(api.agent("1:1", "a2aSkills atiOverallScore").await, json!({"a2aSkills": ["a"], "atiOverallScore": 7}));
    assert_eq!(source_status(&api).await["warning"], Value::Null);
}
