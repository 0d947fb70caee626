mod api;
mod catalogue;
pub mod chat;
pub mod embeddings;
pub mod feedback;
pub mod host;
pub mod node;
pub mod scripted;
mod socket;
mod tokens;

use std::io::Read;
use std::time::{Duration, Instant};

pub use api::{Api, Reply};
pub use catalogue::{Catalogue, Finished, NOW, Process, finish, new_database, release_binary};
pub use serde_json::{Value, json};
pub use socket::Socket;

pub const ADD_MEMBER: &str = "governance_and_trust/membership/add_member";
pub const OPEN: &str = "open_registration = true";
/// Only a hang ever gets this far.
pub const PATIENCE: Duration = Duration::from_secs(90);

pub fn repeated(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(" ")
}

/// Waits for something that another task or process is about to do.
pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let started = Instant::now();
    while !holds().await {
        assert!(started.elapsed() < PATIENCE, "never happened: {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// An import record on chain 1 whose registration lists these A2A skills.
pub fn record(id: u64, skills: &[&str]) -> Value {
    json!({"chainId": 1, "agentId": id, "rawJson": {"name": format!("agent {id}"), "services": [{"name": "A2A", "a2aSkills": skills}]}})
}

/// An import record on chain 1 whose skills are only in its card.
pub fn record_with_endpoint(id: u64, endpoint: &str) -> Value {
    json!({"chainId": 1, "agentId": id, "rawJson": {"name": format!("agent {id}"), "services": [{"name": "A2A", "endpoint": endpoint}]}})
}

/// An import record on chain 1 with an MCP server.
pub fn with_server(id: u64, url: &str) -> Value {
    json!({"chainId": 1, "agentId": id, "rawJson": {"name": "n", "services": [{"name": "MCP", "endpoint": url}]}})
}

pub fn card(skills: &[&str]) -> Value {
    json!({"name": "card", "skills": skills.iter().map(|id| json!({"id": id})).collect::<Vec<_>>()})
}

pub fn rest_agent(id: &str, capability: &str) -> Value {
    json!({
        "id": id, "name": id, "capabilities": [{"type": "tool", "name": capability, "permissions": []}],
        "endpoint": {"type": "http", "host": "127.0.0.1", "port": "9"},
    })
}

pub fn rpc(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": "1", "method": format!("rtfs.registry.{method}"), "params": params})
}

pub fn message(kind: &str, action: &str, payload: Value) -> Value {
    json!({"type": kind, "action": action, "payload": payload})
}

pub fn items(list: &Value) -> &Vec<Value> {
    list.as_array().unwrap_or_else(|| panic!("not a list: {list}"))
}

/// One field of every item of a list.
pub fn pluck(list: &Value, field: &str) -> Value {
    items(list).iter().map(|item| item[field].clone()).collect()
}

pub fn sorted(list: &Value) -> Value {
    let mut items = items(list).clone();
    items.sort_by_key(Value::to_string);
    items.into()
}

pub fn fixture(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

pub fn json_fixture(name: &str) -> Value {
    serde_json::from_str(&fixture(name)).unwrap()
}

#[track_caller]
pub fn assert_mentions(text: impl ToString, wanted: &str) {
    let text = text.to_string();
    assert!(text.contains(wanted), "`{wanted}` is not in: {}", &text[..text.floor_char_boundary(2000)]);
}

pub fn gzip(input: impl Read) -> Vec<u8> {
    let mut packed = Vec::new();
    flate2::read::GzEncoder::new(input, flate2::Compression::fast()).read_to_end(&mut packed).unwrap();
    packed
}

/// How many rounds the crash and model tests run.
pub fn test_rounds() -> u64 {
    std::env::var("TEST_ROUNDS").map_or(1, |rounds| {
        rounds.parse().ok().filter(|rounds| *rounds > 0).expect("TEST_ROUNDS must be a positive number")
    })
}
