//! Blocks that cover many agents.

use std::process::Stdio;

use axum::response::Redirect;

use crate::support::host::Host;
use crate::support::node::address;
use crate::support::*;

#[tokio::test]
async fn a_block_by_owner_or_copy_group_covers_later_agents_too_until_it_is_lifted() {
    let agent = |id: u64, owner: u64, description: &str| {
        let mut agent = record(id, &["a"]);
        agent["agentIdentityOwnerAccount"] = address(owner).into();
        agent["rawJson"]["description"] = description.into();
        agent
    };
    let (catalogue, api) = Catalogue::serving("", &[agent(1, 7, "one"), agent(2, 8, "spam"), agent(3, 9, "two")]).await;
    let group = api.agent("1:2", "copyGroup").await["copyGroup"].take();
    let named = ["--owner", &address(7), "--copy-group", group.as_str().unwrap()];
    assert_eq!(catalogue.run(&[&["block"], &named[..]].concat()).await, "2 hidden\n");
    catalogue.import(&[agent(4, 7, "three"), agent(5, 10, "spam")]).await;
    assert_eq!(api.ids(json!({})).await, json!(["3"]));
    assert_eq!(catalogue.run(&[&["unblock"], &named[..]].concat()).await, "4 shown again\n");
    assert_eq!(items(&api.ids(json!({})).await).len(), 5);
}

#[tokio::test]
async fn a_redirect_to_a_blocked_host_is_not_followed() {
    let (host, blocked) = (Host::start().await, Host::start().await);
    let hidden = blocked.put("/card.json", card(&["a"])).replace("127.0.0.1", "localhost");
    let records = [record_with_endpoint(1, &host.answer("/card.json", Redirect::temporary(&hidden)))];
    let (catalogue, api) = Catalogue::serving("", &records).await;
    catalogue.run(&["block", "localhost"]).await;
    catalogue.crawl().await;
    assert_mentions(api.agent("1:1", "indexing { card { error } }").await, "a host that is blocked");
    assert_eq!(blocked.requests().len(), 0);
}

#[tokio::test]
async fn a_block_that_is_killed_halfway_is_finished_by_whatever_runs_next() {
    const AGENTS: u64 = 6000;
    let catalogue = Catalogue::new("").await;
    let spam = (0..AGENTS).map(|id| record_with_endpoint(id, "https://spam.example/a2a"));
    catalogue.import(&Vec::from_iter(spam.chain([record(AGENTS, &["kept"])]))).await;
    let process = Process(catalogue.command(&["block", "spam.example"]).stdout(Stdio::null()).spawn().unwrap());
    let is_halfway = async || catalogue.has_rows("block_sweeps WHERE changed_agents > 0 AND NOT is_finished").await;
    eventually("some agents are hidden", is_halfway).await;
    drop(process);
    assert!(is_halfway().await, "the kill missed the work");
    assert_eq!(catalogue.serve().await.ids(json!({})).await, json!([AGENTS.to_string()]));
}
