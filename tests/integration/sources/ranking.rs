//! A source beside the chain, an import, the crawler and other sources.

use super::mocks::{Kind, Mock};
use super::{file_source, reading_beside};
use crate::support::host::Host;
use crate::support::node::{Habits, Node};
use crate::support::*;

#[tokio::test]
async fn a_source_that_left_the_settings_comes_last_and_goes_only_when_it_is_removed() {
    let (first, second) = (Mock::start(Kind::Graphql).await, Mock::start(Kind::Subgraph).await);
    let (catalogue, api) = reading_beside(&first.settings("first")).await;
    catalogue.import(&[json!({"chainId": 1, "agentId": 10, "agentName": "imported"})]).await;
    catalogue.run(&["index"]).await;
    second.state().put(11, "second's", NOW);
    catalogue.configure(&second.settings("second"));
    catalogue.run(&["index"]).await;
    assert_eq!(api.agent("1:10", "agentName").await["agentName"], "imported");
    assert_eq!(
        api.agent("1:11", "agentName sources").await,
        json!({"agentName": "second's", "sources": ["second", "first"]})
    );
    assert_eq!(api.agent("1:11", "atiOverallScore").await["atiOverallScore"], 7);
    assert_mentions(
        catalogue.run(&["status"]).await,
        "source first: 10 agents, last success 2027-01-15T08:00:00Z; no longer pulled",
    );
    assert_mentions(api.get("/metrics").await.text, "agentdex_source_pulled{source=\"first\"} 0");

    assert_eq!(catalogue.run(&["export", "--source", "first"]).await.lines().count(), 10);
    assert_eq!(catalogue.run(&["remove", "--source", "first"]).await, "10 removed\n");
    assert_eq!(api.agent("1:11", "agentName sources").await, json!({"agentName": "second's", "sources": ["second"]}));
    catalogue.run(&["remove", "--source", "second"]).await;
    assert_eq!(api.ids(json!({})).await, json!(["10"]));
    assert_mentions(
        catalogue.try_run(&["remove", "--source", "second"]).await.unwrap_err(),
        "there is no source second",
    );
}

#[tokio::test]
async fn the_chain_and_our_own_fetches_outrank_a_source() {
    let (host, node) = (Host::start().await, Node::recorded(Habits::default()).await);
    let mut fetched = record_with_endpoint(1, &host.put("/card.json", card(&["live"])));
    fetched["agentCardJson"] = card(&["stale"]);
    let on_chain = json!({"chainId": 31337, "agentId": 0, "agentUri": "old", "rawJson": {"a2aSkills": ["stale"]}, "atiOverallScore": 7});
    let url = host.put("/list", json!([fetched, on_chain]));
    let (catalogue, api) =
        reading_beside(&format!("[[source]]\nkind = 'file'\nurl = {url:?}\n{}", node.settings())).await;
    catalogue.run(&["index"]).await;
    assert_eq!(host.requests(), ["/list"], "--no-fetch stops all but the source");
    assert_eq!(api.ids(json!({"a2aSkills_in": ["stale"]})).await, json!(["1"]));
    assert_eq!(api.agent("31337:0", "atiOverallScore origin").await, json!({"atiOverallScore": 7, "origin": "CHAIN"}));

    catalogue.run(&["remove", "--chain", "31337"]).await;
    catalogue.configure(&format!("[[source]]\nkind = 'file'\nurl = {:?}", host.put("/list", json!([fetched]))));
    catalogue.crawl().await;
    assert_eq!(api.agent("1:1", "a2aSkills").await["a2aSkills"], json!(["live"]));
}

#[tokio::test]
async fn a_remote_mcp_server_gets_its_tools_listed_through_the_guard() {
    let (registry, server) = (Host::start().await, Host::start().await);
    let tools = server.put("/tools.json", json!({"tools": [{"name": "list_invoices"}]}));
    let entry = |version: &str, status: &str, is_latest: bool| {
        json!({
            "server": {"name": "test.example/books", "version": version, "remotes": [{"type": "streamable-http", "url": tools}]},
            "_meta": {"io.modelcontextprotocol.registry/official": {"status": status, "isLatest": is_latest}},
        })
    };
    registry.put("/v0.1/servers", json!({"servers": [entry("2", "active", true)], "metadata": {}}));
    let (catalogue, api) =
        reading_beside(&format!("[[source]]\nkind = 'mcp-registry'\nurl = {:?}", registry.origin)).await;
    catalogue.run(&["index", "--no-fetch=false"]).await;
    assert_eq!(server.requests().len(), 0);

    registry.put("/v0.1/servers", json!({"servers": [entry("1", "deleted", false)], "metadata": {}}));
    catalogue.advance(7200);
    catalogue.crawl().await;
    assert_eq!(api.ids(json!({"mcpTools_in": ["list_invoices"]})).await, json!(["mcp:test.example/books"]));
}

#[tokio::test]
async fn sources_add_up_in_the_order_of_the_settings_whichever_came_first() {
    let (catalogue, api) = Catalogue::serving("", &[]).await;
    let full = file_source("full", &catalogue.write("full.csv", "id,name,atiOverallScore\n1:1,named,1\n"));
    let scores = file_source("scores", &catalogue.write("scores.csv", "id,atiOverallScore\n1:1,9\n"));
    for (settings, score) in [(scores.clone(), 9), (format!("{full}{scores}"), 1), (format!("{scores}{full}"), 9)] {
        catalogue.configure(&settings);
        catalogue.run(&["index"]).await;
        let name = if settings == scores { "" } else { "named" };
        assert_eq!(
            api.agent("1:1", "agentName atiOverallScore").await,
            json!({"agentName": name, "atiOverallScore": score})
        );
    }
}

#[tokio::test]
async fn a_tag_that_is_imported_leaves_the_sources_later_changes_in_sight() {
    let (catalogue, api) = Catalogue::serving("", &[]).await;
    catalogue.configure(&file_source("feed", &catalogue.write_records("feed.jsonl", &[record(1, &["old"])])));
    catalogue.run(&["index"]).await;
    catalogue.import(&[json!({"id": "1:1", "tags": ["approved"]})]).await;
    catalogue.write_records("feed.jsonl", &[record(1, &["new"])]);
    catalogue.run(&["index"]).await;
    let fields = "agentName a2aSkills tags";
    assert_eq!(
        api.agent("1:1", fields).await,
        json!({"agentName": "agent 1", "a2aSkills": ["new"], "tags": ["approved"]})
    );
    assert_eq!(catalogue.run(&["remove", "--imported", "1:1"]).await, "1 removed\n");
    assert_eq!(api.agent("1:1", fields).await, json!({"agentName": "agent 1", "a2aSkills": ["new"], "tags": []}));
}

#[tokio::test]
async fn removing_a_chain_leaves_what_was_imported_and_pulled() {
    let node = Node::recorded(Habits::default()).await;
    let (catalogue, api) = Catalogue::serving("", &[json!({"id": "31337:0", "atiOverallScore": 7})]).await;
    let feed = file_source("feed", &catalogue.write("feed.csv", "id,name\n31337:1,pulled\n"));
    catalogue.configure(&format!("{feed}{}", node.settings()));
    catalogue.run(&["index"]).await;
    let synced = api.everything().await;
    catalogue.run(&["remove", "--chain", "31337"]).await;
    assert_eq!(api.ids(json!({})).await, json!(["0", "1"]));
    assert_eq!(api.agent("31337:0", "atiOverallScore origin").await, json!({"atiOverallScore": 7, "origin": "IMPORT"}));
    catalogue.run(&["index"]).await;
    assert_eq!(api.everything().await, synced);
    assert_eq!(catalogue.run(&["remove", "--chain", "31337", "--imported"]).await, "1 removed\n");
    assert_eq!(
        api.agent("31337:0", "atiOverallScore origin").await,
        json!({"atiOverallScore": null, "origin": "CHAIN"})
    );
}
