//! The four-step handshake. A session grants nothing, so its id can carry its own expiry and
//! checksum, and any replica can complete it.

use alloy_primitives::hex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::catalogue::error::{Result, bad_input};
use crate::platform::clock::{Clock, rfc3339};

const SESSION_MS: i64 = 3_600_000;
const OFFERED: [(&str, &[&str]); 4] = [
    ("transport", &["http"]),
    ("encoding", &["json"]),
    ("compression", &["none"]),
    ("auth", &["none", "token", "bearer", "api-key"]),
];

fn session_id(expires_at_ms: i64, nonce: &str) -> String {
    let id = format!("session-{expires_at_ms}-{nonce}");
    format!("{id}-{}", hex::encode(&Sha256::digest(&id)[..4]))
}

pub fn initiate(payload: &Value, clock: &Clock) -> Result<Value> {
    if !payload["agent"].is_object() && !payload["agent"].is_string() {
        return Err(bad_input("`payload.agent` must name the agent"));
    }
    if payload["protocolVersion"].as_str().is_some_and(|version| version.split('.').next() != Some("1")) {
        return Err(bad_input("`payload.protocolVersion` must be 1.x"));
    }
    Ok(json!({
        "sessionId": session_id(clock.now_ms() + SESSION_MS, &format!("{:016x}", fastrand::u64(..))),
        "protocolVersion": "1.0.0",
        "agent": {"id": "agentdex", "name": "agentdex", "version": env!("CARGO_PKG_VERSION")},
        "capabilities": Value::from_iter(OFFERED.map(|(dimension, values)| (dimension, values))),
        "timestamp": rfc3339(clock.now_ms()),
    }))
}

pub fn confirm(payload: &Value, clock: &Clock) -> Result<Value> {
    let id = payload["sessionId"].as_str().unwrap_or_default();
    let mut parts = id.split('-').skip(1);
    let expires_at_ms = parts.next().and_then(|time| time.parse().ok()).unwrap_or(0);
    if id != session_id(expires_at_ms, parts.next().unwrap_or_default()) || expires_at_ms <= clock.now_ms() {
        return Err(bad_input("`payload.sessionId` is unknown or has expired; initiate again"));
    }
    for (dimension, offered) in OFFERED {
        let selected = &payload["selectedCapabilities"][dimension];
        if !selected.is_null() && !offered.iter().any(|value| selected == value) {
            return Err(bad_input(format!(
                "`payload.selectedCapabilities.{dimension}` must be one of {}",
                offered.join(", ")
            )));
        }
    }
    Ok(
        json!({"sessionId": id, "status": "established", "expiresAt": rfc3339(expires_at_ms), "timestamp": rfc3339(clock.now_ms())}),
    )
}
