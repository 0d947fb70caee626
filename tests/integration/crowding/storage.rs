//! A large document is stored once, and the disk gets its space back.

use super::folder_bytes;
use crate::support::host::Host;
use crate::support::node::{Habits, Node};
use crate::support::*;

const NO_LARGE_ROWS: [&str; 3] = [
    "agents WHERE length(sources) > 5000",
    "changes WHERE length(sources_before) > 5000",
    "chain_undos WHERE length(earlier) > 50000",
];

async fn assert_stored_once(catalogue: &Catalogue, texts: usize) {
    for rows in NO_LARGE_ROWS {
        assert!(!catalogue.has_rows(rows).await, "{rows}");
    }
    let large = "(SELECT COUNT(*) AS texts FROM shared_texts WHERE length(literal) > 50000) AS counted";
    assert!(catalogue.has_rows(&format!("{large} WHERE texts = {texts}")).await, "not {texts} texts");
}

#[tokio::test]
async fn a_changing_card_is_stored_once_for_each_version_until_the_log_is_pruned() {
    let (host, catalogue) = (Host::start().await, Catalogue::new("").await);
    let version = |number: usize| {
        let mut large = card(&[&format!("version{number}")]);
        large["padding"] = "x".repeat(200_000).into();
        large
    };
    let url = host.put("/card.json", version(0));
    catalogue.import(&Vec::from_iter((0..20).map(|id| record_with_endpoint(id, &url)))).await;
    for number in 0..3 {
        host.put("/card.json", version(number));
        catalogue.advance(3600);
        catalogue.sql("UPDATE fetches SET due_at = 0").await;
        catalogue.crawl().await;
    }
    assert_stored_once(&catalogue, 3).await;

    catalogue.import(&[record(99, &[])]).await;
    catalogue.advance(2 * 86_400);
    catalogue.run(&["index"]).await;
    assert_stored_once(&catalogue, 1).await;
    let api = catalogue.serve().await;
    assert_eq!(api.agent("1:19", "agentCardJson").await["agentCardJson"], version(2).to_string());
}

#[tokio::test]
async fn feedback_does_not_store_a_large_registration_again_and_a_reorg_still_restores_it() {
    let node = Node::recorded(Habits::default()).await;
    let catalogue = Catalogue::new(&node.settings()).await;
    let uri = format!("data:application/json,{}", json!({"name": "large", "description": "x".repeat(100_000)}));
    node.chain().set_uri(1, &uri);
    catalogue.run(&["index"]).await;
    for client in 0..3 {
        node.chain().give_feedback(1, 1000 + client, 1, 50, "");
        catalogue.run(&["index"]).await;
    }
    assert_stored_once(&catalogue, 1).await;

    let height = node.chain().blocks.len();
    node.chain().set_uri(1, "");
    catalogue.run(&["index"]).await;
    node.chain().truncate(height);
    node.chain().mine(2);
    catalogue.run(&["index"]).await;
    assert_eq!(catalogue.serve().await.agent("31337:1", "agentUri").await["agentUri"], uri);
}

#[tokio::test]
async fn pruning_shrinks_a_file_that_is_mostly_free() {
    let catalogue = Catalogue::on(None, "");
    for version in 0..10 {
        let padding = format!("{version} {}", "x".repeat(900_000));
        catalogue.import(&[json!({"chainId": 1, "agentId": 1, "rawJson": {"name": "n", "padding": padding}})]).await;
    }
    let full_bytes = folder_bytes(&catalogue.path("data"));
    catalogue.advance(2 * 86_400);
    catalogue.run(&["index"]).await;
    let pruned_bytes = folder_bytes(&catalogue.path("data"));
    assert!(full_bytes > 9_000_000 && pruned_bytes < full_bytes / 3, "{full_bytes}, then {pruned_bytes}");
    assert_mentions(catalogue.run(&["export"]).await, "9 xxx");
}
