//! What a new release does to the stored agents, and what an old one does beside it.

use crate::compatibility::copy_of_fixture;
use crate::support::host::Host;
use crate::support::*;

/// Writes an agent as the first release stored it. That release did not read `a2a_endpoint`, so it planned no fetch.
async fn store_as_v1(catalogue: &Catalogue, agent_id: u64, endpoint: &str) {
    let registration = json!({"name": "stored by v1", "a2a_endpoint": endpoint});
    let sources = json!({"imported": {"registration": registration.to_string()}, "first_stored_at": NOW});
    catalogue.sql(&format!("INSERT INTO agents VALUES (1, '{agent_id}', 1, '{sources}')")).await;
}

#[tokio::test]
async fn an_upgrade_fetches_a_card_that_the_first_release_could_not_plan() {
    let (host, catalogue) = (Host::start().await, copy_of_fixture("catalogue-v1", ""));
    store_as_v1(&catalogue, 50, &host.put("/card.json", card(&["newly_planned"]))).await;
    // The fixture's own agents name hosts that are not this test's.
    let contents = json_fixture("catalogue-v1/contents.json");
    let others = pluck(&contents["data"]["searchAgentsGraph"]["agents"], "id");
    catalogue.run(&Vec::from_iter(["remove"].into_iter().chain(items(&others).iter().filter_map(Value::as_str)))).await;

    catalogue.configure("no_fetch = false\nallow_network = '127.0.0.1'");
    let api = catalogue.serve().await;
    eventually("the card arrives", async || {
        api.agent("1:50", "a2aSkills").await["a2aSkills"] == json!(["newly_planned"])
    })
    .await;
}

#[tokio::test]
async fn replanning_goes_on_from_its_bookmark_and_leaves_a_newer_plan_alone() {
    let (host, catalogue) = (Host::start().await, Catalogue::new("").await);
    catalogue.import(&[record(1, &[])]).await;
    for id in [2, 3] {
        store_as_v1(&catalogue, id, &host.put(&format!("/{id}.json"), card(&["a"]))).await;
    }
    let after_agent_2 = json!({"last_read": {"id": {"Token": "0x2"}, "chain_id": 1}});
    for (change, expected) in [
        ("version = version + 1".to_owned(), json!([])),
        (format!("version = version - 1, scan = '{after_agent_2}'"), json!(["/3.json"])),
        ("version = version - 1".to_owned(), json!(["/3.json", "/2.json"])),
    ] {
        catalogue.sql(&format!("UPDATE bookmarks SET {change}")).await;
        catalogue.crawl().await;
        assert_eq!(json!(host.requests()), expected, "{change}");
    }
}

#[tokio::test]
async fn a_running_server_that_meets_a_newer_database_stops_writing_and_is_not_ready() {
    for (upgrade, named) in [
        ("UPDATE stored_format SET version = 99", "newer agentdex (format 99)"),
        ("INSERT INTO seaql_migrations VALUES ('m999_future', 0)", "newer agentdex (migration `m999_future`)"),
    ] {
        let (catalogue, api) = Catalogue::serving(OPEN, &[record(1, &["a"])]).await;
        catalogue.sql(upgrade).await;
        let refused = api.post("/api/v1/agents", &rest_agent("late", "x")).await;
        assert_eq!(refused.status, 503);
        assert_mentions(refused.text, "a newer agentdex has upgraded the database");
        eventually("/ready fails", async || api.get("/ready").await.status == 503).await;
        assert_eq!(api.field("{ countAgents }").await, 1, "searches go on from the last snapshot");
        assert_mentions(catalogue.try_run(&["remove", "1:1"]).await.unwrap_err(), named);
        api.stop().await;
    }
}

#[tokio::test]
async fn an_agent_that_cannot_be_read_fails_ready() {
    let (catalogue, api) = Catalogue::serving("", &[record(1, &["a"])]).await;
    let unknown_variant = json!({"imported": {"health": "dazed"}});
    catalogue
        .sql(&format!(
            "INSERT INTO agents VALUES (1, '2', 2, '{unknown_variant}');
             INSERT INTO changes (seq, tag, logged_at, chain_id, agent_id) VALUES (2, 2, 0, 1, '2')"
        ))
        .await;
    eventually("/ready fails", async || api.get("/ready").await.status == 503).await;
}
