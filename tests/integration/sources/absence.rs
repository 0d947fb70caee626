//! An agent goes only when there is evidence that its source has dropped it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::extract::Query;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;

use super::{file_source, reading_beside, source_status};
use crate::support::host::{Host, listen};
use crate::support::*;

fn sheet(rows: usize) -> String {
    (0..rows)
        .fold("id,name,description\n".to_owned(), |text, id| format!("{text}1:{id},agent {id},does job {id} well\n"))
}

async fn stored_agents(catalogue: &Catalogue) -> Value {
    catalogue.run_json(&["index"]).await["agents"].take()
}

#[tokio::test]
async fn a_sheet_that_is_cut_anywhere_within_a_row_takes_nothing_away_and_is_not_kept_by_its_etag() {
    let (host, whole) = (Host::start().await, sheet(6));
    let url = host.put("/agents.csv", &whole);
    let (catalogue, api) = reading_beside(&file_source("feed", &url)).await;
    catalogue.run(&["index"]).await;
    let before = api.everything().await;
    for end in sheet(3).len() + 1..sheet(4).len() - 1 {
        let stump = whole[..end].to_owned();
        host.handle("/agents.csv", move |headers| {
            assert!(!headers.contains_key("if-none-match"));
            std::future::ready(([("etag", "\"same\"")], stump.clone()))
        });
        catalogue.run(&["index"]).await;
        assert_eq!(api.everything().await, before, "{}", &whole[..end]);
        assert_mentions(&source_status(&api).await["warning"], "cut off");
    }
}

#[tokio::test]
async fn a_large_removal_waits_for_the_operator() {
    let (catalogue, api) = Catalogue::serving("", &[]).await;
    catalogue.configure(&file_source("my feed", &catalogue.write("feed.csv", sheet(330))));
    // A tenth, and then twenty, go without asking.
    for (listed, stored) in [(330, 330), (297, 297), (267, 297), (297, 297), (100, 297)] {
        catalogue.write("feed.csv", sheet(listed));
        assert_eq!(stored_agents(&catalogue).await, stored);
        assert_eq!(source_status(&api).await["withheldRemovals"], stored - listed);
    }
    assert_mentions(catalogue.run(&["status"]).await, "`agentdex remove --source 'my feed' --missing`");
    assert_mentions(api.get("/metrics").await.text, "agentdex_source_withheld_removals{source=\"my feed\"} 197");
    assert_eq!(catalogue.run(&["remove", "--source", "my feed", "--missing"]).await, "197 removed\n");
    assert_eq!(source_status(&api).await["warning"], Value::Null);
    for (listed, stored) in [(79, 100), (80, 80)] {
        catalogue.write("feed.csv", sheet(listed));
        assert_eq!(stored_agents(&catalogue).await, stored);
    }
}

#[tokio::test]
async fn a_bad_row_with_an_id_keeps_only_its_own_agent_and_one_that_comes_back_is_not_new() {
    let line = |id| format!("{}\n", record(id, &[]));
    for (whole, damaged) in [
        (sheet(3), "id,name,description\n1:0,agent 0,does job 0 well\n1:1,agent,with, commas\n".to_owned()),
        (line(0) + &line(1) + &line(2), format!("{}\n{}", &line(1)[..40], line(0))),
    ] {
        let (catalogue, api) = Catalogue::serving("", &[]).await;
        catalogue.configure(&file_source("feed", &catalogue.write("feed", &whole)));
        catalogue.run(&["index"]).await;
        let before = api.everything().await;
        catalogue.write("feed", damaged);
        catalogue.advance(3600);
        catalogue.run(&["index"]).await;
        assert_eq!(api.ids(json!({})).await, json!(["0", "1"]));
        assert_mentions(&source_status(&api).await["warning"], "an entry could not be used");
        catalogue.write("feed", &whole);
        catalogue.advance(3600);
        catalogue.run(&["index"]).await;
        assert_eq!(api.everything().await, before);
    }
}

/// Pages of two agents. `style` says how a page points to the next.
fn page_of(style: &str, parameters: &HashMap<String, String>, total: usize) -> (HeaderMap, String) {
    let asked = ["page", "pageToken", "cursor", "after", "p"].iter().find_map(|name| parameters.get(*name));
    let page = asked.map_or(1, |page| page.trim_start_matches('t').parse().unwrap());
    let (agents, has_more) =
        (Vec::from_iter((2 * page - 2..total.min(2 * page)).map(|id| record(id as u64, &[]))), 2 * page < total);
    let (token, next) = (has_more.then(|| format!("t{}", page + 1)), format!("/?style={style}&p={}", page + 1));
    let mut headers = HeaderMap::new();
    let body = match style {
        "total_pages" => json!({"items": agents, "page": page, "total_pages": total.div_ceil(2)}),
        "token" => json!({"items": agents, "nextPageToken": token}),
        "has_next" => json!({"items": agents, "pagination": {"has_next": has_more}}),
        "cursor" => json!({"items": agents, "cursor": token}),
        "url" => json!({"results": agents, "count": total, "next": has_more.then_some(next)}),
        "link" => {
            headers.extend(
                has_more
                    .then(|| ("link".parse().unwrap(), format!("<{next}>; rel=\"next\"").parse().unwrap()))
                    .map(|(name, value)| (Some(name), value)),
            );
            json!(agents)
        }
        "elsewhere" => json!({"items": agents, "next": has_more.then_some("http://127.0.0.1:9/?p=2")}),
        "unknown" => json!({"items": agents, "nextBookmark": token}),
        _ => json!({"items": agents, "totalItems": total}),
    };
    (headers, body.to_string())
}

#[tokio::test]
async fn common_paging_is_followed_and_any_other_sign_of_more_removes_nothing() {
    let total = Arc::new(AtomicUsize::new(0));
    let shared = total.clone();
    let serve = move |Query(parameters): Query<HashMap<String, String>>| {
        let mut parameters = parameters;
        let style = parameters["style"].clone();
        parameters.retain(|_, _| style != "unknown");
        std::future::ready(page_of(&style, &parameters, shared.load(Ordering::Relaxed)))
    };
    let (origin, _task) = listen(Router::new().fallback(serve)).await;
    let (catalogue, api) = Catalogue::serving("", &[]).await;
    let pull = async |style: &str, listed| {
        total.store(listed, Ordering::Relaxed);
        catalogue.configure(&file_source("feed", &format!("{origin}/?style={style}")));
        (stored_agents(&catalogue).await, source_status(&api).await["warning"].take())
    };
    for style in ["total_pages", "token", "has_next", "cursor", "url", "link"] {
        assert_eq!(pull(style, 7).await, (json!(7), Value::Null), "{style}");
        assert_eq!(pull(style, 5).await, (json!(5), Value::Null), "{style}");
    }
    for style in ["elsewhere", "unknown", "total"] {
        let (agents, warning) = pull(style, 5).await;
        assert_eq!(agents, 5, "{style}");
        assert_mentions(warning, "one page of a longer list");
    }
}

#[tokio::test]
async fn a_list_that_shrinks_during_a_walk_removes_nothing() {
    let shrinks = Arc::new(AtomicUsize::new(0));
    let shared = shrinks.clone();
    let serve = move |Query(parameters): Query<HashMap<String, usize>>| {
        let offset = parameters.get("offset").copied().unwrap_or(0);
        let all = Vec::from_iter((shared.load(Ordering::Relaxed) * offset.min(1)..6).map(|id| record(id as u64, &[])));
        let page = json!({"agents": all[offset..all.len().min(offset + 3)], "offset": offset, "total": all.len()});
        std::future::ready((StatusCode::OK, page.to_string()).into_response())
    };
    let (origin, _task) = listen(Router::new().fallback(serve)).await;
    let (catalogue, api) = reading_beside(&file_source("feed", &origin)).await;
    assert_eq!(stored_agents(&catalogue).await, 6);
    shrinks.store(1, Ordering::Relaxed);
    assert_eq!(stored_agents(&catalogue).await, 6);
    assert_mentions(&source_status(&api).await["warning"], "went from 6 to 5");
}
