//! Pulling from other catalogues: what holds for every kind.

mod absence;
mod copying;
mod dialects;
mod files;
mod mocks;
mod model;
mod ranking;

use std::process::Stdio;

use self::mocks::{Fault, KINDS, Kind, Mock, SECRET};
use crate::support::*;

const DAY: u64 = 86_400;

async fn names(api: &Api) -> Value {
    sorted(&pluck(&api.settled().await.field("{ agents { agentName } }").await, "agentName"))
}

fn file_source(name: &str, url: &str) -> String {
    format!("[[source]]\nname = {name:?}\nkind = 'file'\nurl = {url:?}\n")
}

async fn source_status(api: &Api) -> Value {
    api.field("{ status { sources { name agents lastSuccessAt error warning isPulled withheldRemovals } } }").await["sources"][0].take()
}

async fn log_position(api: &Api) -> Value {
    api.settled().await.field("{ searchAgentsGraph { changeCursor } }").await
}

/// A server that only reads, and a catalogue whose `index` pulls.
async fn reading_beside(settings: &str) -> (Catalogue, Api) {
    let (catalogue, api) = Catalogue::serving("", &[]).await;
    catalogue.configure(settings);
    (catalogue, api)
}

#[tokio::test]
async fn a_source_is_overdue_after_two_of_its_intervals() {
    let mock = Mock::start(Kind::McpRegistry).await;
    let (catalogue, api) = reading_beside(&mock.settings("other")).await;
    catalogue.run(&["index"]).await;
    for is_overdue in [false, true] {
        catalogue.advance(7000);
        assert_eq!(api.field("{ status { sources { isOverdue } } }").await["sources"][0]["isOverdue"], is_overdue);
    }
}

#[tokio::test]
async fn every_kind_pages_and_follows_updates_and_deletions() {
    for kind in KINDS {
        let mock = Mock::start(kind).await;
        let (catalogue, api) = reading_beside(&mock.settings("other")).await;
        assert_eq!(catalogue.run_json(&["index"]).await["sources"][0]["agents"], 10, "{kind:?}");
        assert_eq!(names(&api).await, mock.names(), "{kind:?}");
        assert_eq!(items(&api.ids(json!({"source_in": ["other"]})).await).len(), 10);

        let before = log_position(&api).await;
        catalogue.advance(3600);
        catalogue.run(&["index", "--all"]).await;
        assert_eq!(log_position(&api).await, before, "{kind:?} wrote though nothing changed");

        catalogue.advance(3600);
        let now = catalogue.clock.now();
        mock.state().put(11, "renamed", now);
        mock.state().put(20, "new", now);
        mock.state().agents.insert(12, mocks::Listed { name: String::new(), updated_at: now, is_deleted: true });
        mock.state().entries_served = 0;
        catalogue.run(&["index"]).await;
        let asks_for_changes = matches!(kind, Kind::Subgraph | Kind::McpRegistry);
        assert_eq!(mock.state().entries_served <= 3, asks_for_changes, "{kind:?}");
        // A subgraph cannot report a deletion, so that waits for the daily walk.
        assert_eq!(items(&names(&api).await).len(), if kind == Kind::Subgraph { 11 } else { 10 }, "{kind:?}");
        assert_mentions(names(&api).await, "renamed");

        mock.state().agents.remove(&13);
        catalogue.advance(DAY);
        catalogue.run(&["index"]).await;
        assert_eq!(names(&api).await, mock.names(), "{kind:?}");
        assert_eq!(source_status(&api).await["agents"], 9);
    }
}

#[tokio::test]
async fn no_failure_removes_an_agent_or_moves_the_checkpoint_and_each_is_reported() {
    for kind in KINDS {
        let mock = Mock::start(kind).await;
        let (catalogue, api) = reading_beside(&mock.settings("other")).await;
        catalogue.run(&["index"]).await;
        let before = names(&api).await;
        mock.state().agents.remove(&10);
        for (fault, expected) in [
            (Fault::Fails, "HTTP 502"),
            (Fault::SendsHtml, "bad page"),
            (Fault::IsCutOff, "bad page"),
            (Fault::Loops, "loops"),
            (Fault::Throttles, "throttling"),
        ] {
            mock.state().fault = Some(fault);
            catalogue.advance(DAY);
            assert!(!catalogue.try_run(&["index"]).await.unwrap().0, "{kind:?} {fault:?}");
            let status = source_status(&api).await;
            assert_mentions(&status["error"], expected);
            assert_eq!(
                (names(&api).await, &status["lastSuccessAt"]),
                (before.clone(), &json!(NOW)),
                "{kind:?} {fault:?}"
            );
            let (line, metrics) = (catalogue.run(&["status"]).await, api.get("/metrics").await.text);
            assert!(line.contains(expected) && !line.contains(SECRET), "{line}");
            for gauge in [
                "failing{source=\"other\"} 1",
                "agents{source=\"other\"} 10",
                &format!("succeeded_at_seconds{{source=\"other\"}} {NOW}"),
            ] {
                assert_mentions(&metrics, &format!("agentdex_source_{gauge}"));
            }
        }
        mock.state().fault = None;
        assert!(!catalogue.try_run(&["index"]).await.unwrap().0, "{kind:?} asked for a pause");

        catalogue.advance(600);
        let agents = std::mem::take(&mut mock.state().agents);
        assert!(!catalogue.try_run(&["index"]).await.unwrap().0);
        assert_mentions(&source_status(&api).await["error"], "suddenly lists no agent");
        assert_eq!(names(&api).await, before);
        mock.state().agents = agents;
        catalogue.run(&["index"]).await;
        assert_eq!(names(&api).await, mock.names(), "{kind:?}");
    }
}

#[tokio::test]
async fn a_walk_that_is_killed_removes_nothing_and_is_repeated_in_full() {
    for kind in KINDS {
        let mock = Mock::start(kind).await;
        let (catalogue, api) = reading_beside(&mock.settings("other")).await;
        for stored_at_kill in [4, 10] {
            mock.state().fault = Some(Fault::Hangs);
            mock.state().later_pages = 0;
            let flags = if stored_at_kill == 4 { &["index"][..] } else { &["index", "--all"] };
            let process = Process(catalogue.command(flags).stderr(Stdio::null()).spawn().unwrap());
            eventually("the second page", async || mock.state().later_pages > 0).await;
            drop(process);
            assert_eq!(source_status(&api).await["agents"], stored_at_kill, "{kind:?}");

            mock.state().fault = None;
            catalogue.sql("UPDATE pulls SET leased_until = 0").await;
            catalogue.run(&["index"]).await;
            assert_eq!(names(&api).await, mock.names(), "{kind:?}");
        }
    }
}

#[tokio::test]
async fn a_server_pulls_hourly_and_index_waits_for_a_pull_that_is_under_way() {
    let mock = Mock::start(Kind::File).await;
    let (catalogue, api) = Catalogue::serving(&format!("{}key = 'k3y'", mock.settings("other")), &[]).await;
    eventually("the first pull", async || source_status(&api).await["lastSuccessAt"] == NOW).await;
    assert_eq!(mock.state().authorization.as_deref(), Some("Bearer k3y"));
    mock.state().put(20, "new", NOW);
    catalogue.advance(3600);
    eventually("the second pull", async || source_status(&api).await["lastSuccessAt"] == NOW + 3600).await;
    assert_eq!(names(&api).await, mock.names());
    assert_eq!(mock.state().first_pages, 2);
    api.stop().await;

    let (one, other) = tokio::join!(catalogue.run_json(&["index"]), catalogue.run_json(&["index"]));
    assert_eq!((&one["sources"][0]["agents"], &other["sources"][0]["agents"]), (&json!(11), &json!(11)));
    assert_eq!(mock.state().first_pages, 3);
}

#[tokio::test]
async fn a_key_in_a_url_stays_out_of_the_name_and_the_log() {
    let mock = Mock::start(Kind::Subgraph).await;
    mock.state().fault = Some(Fault::Fails);
    let url = mock.settings("").parse::<toml::Table>().unwrap()["source"][0]["url"].as_str().unwrap().to_owned();
    let catalogue = Catalogue::new("").await;
    let mut command = catalogue.command(&["index", "--source", &format!("subgraph={url}")]);
    command.env("RUST_LOG", "agentdex=debug");
    let failed = finish(command).await;
    assert_mentions(&failed.stderr, "source subgraph:127.0.0.1:");
    assert!(failed.code == 1 && !format!("{failed:?}").contains(SECRET), "{failed:?}");
    let refused = finish(catalogue.command(&["index", "--source", &format!("sparql={url}")])).await;
    assert!(
        refused.code == 2 && refused.stderr.contains("mcp-registry") && !refused.stderr.contains(SECRET),
        "{refused:?}"
    );
}

#[tokio::test]
async fn a_second_agentdex_gives_the_same_agents() {
    let mut records = Vec::from_iter((0..450).map(|id| record(id, &["a"])));
    records[3]["metadata"] = json!([{"key": "agentCategory", "valueText": "tools"}]);
    (records[4]["atiOverallScore"], records[4]["agentCardJson"]) = (json!(7), card(&["carded"]));
    let (first, mut first_api) = Catalogue::serving("read_key = 'k3y'\nwrite_key = 'w'", &records).await;
    first_api.key = Some("w");
    let expected = first_api.everything().await;
    assert_eq!(first_api.post("/api/v1/agents", &rest_agent("leased", "x")).await.status, 201);

    let source = format!("[[source]]\nkind = 'graphql'\nurl = 'http://{}/graphql'\nkey = 'k3y'", first_api.address);
    let (second, api) = reading_beside(&source).await;
    second.run(&["index"]).await;
    assert_eq!(api.everything().await, expected);
    assert_eq!(
        api.agent("1:4", "atiOverallScore sources").await,
        json!({"atiOverallScore": 7, "sources": [format!("graphql:{}", first_api.address)]})
    );

    first.run(&["remove", "1:7"]).await;
    first.import(&[record(8, &["b"])]).await;
    first_api.settled().await;
    assert_eq!(second.run_json(&["index"]).await["agents"], 449);
    assert_eq!(api.ids(json!({"a2aSkills_in": ["b"]})).await, json!(["8"]));
}
