//! Requests within every limit, and mishaps of the machine, must not hurt the other callers.

#[cfg(target_os = "linux")]
mod capped;
#[cfg(target_os = "linux")]
mod ingest;
mod mishaps;
#[cfg(target_os = "linux")]
mod random;
mod sharing;
mod storage;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::support::*;

/// A registration of 500 KB, in a URI of a few.
fn uri_of_long_skills(name: &str) -> String {
    let skills = Vec::from_iter((0..1000).map(|index| format!("s{index}/{}", "x".repeat(490))));
    let registration = json!({"name": name, "services": [{"name": "A2A", "a2aSkills": skills}]}).to_string();
    format!("data:application/json;enc=gzip;base64,{}", BASE64_STANDARD.encode(gzip(registration.as_bytes())))
}

fn record_of_long_skills(id: u64) -> Value {
    json!({"chainId": 2, "agentId": id, "agentUri": uri_of_long_skills(&format!("long {id}"))})
}

/// Under a budget, a request is either answered or asked to come back. Gives whether it was answered.
#[track_caller]
fn is_answered(reply: &Reply) -> bool {
    let start = &reply.text[..reply.text.floor_char_boundary(300)];
    match reply.status {
        200 => assert!(start.starts_with(r#"{"data":{"#) && !reply.text.contains(r#""errors":"#), "{start}"),
        503 => assert!(reply.headers.contains_key("retry-after") && start.contains("UNAVAILABLE"), "{start}"),
        other => panic!("{other}: {start}"),
    }
    reply.status == 200
}

fn folder_bytes(folder: &std::path::Path) -> u64 {
    std::fs::read_dir(folder).unwrap().filter_map(|entry| entry.ok()?.metadata().ok()).map(|file| file.len()).sum()
}
