//! The demo's agents answer probes, and every A2A message with the same words, so that a copied request can be tried.

use serde_json::{Value, json};

const GREETING: &str = "Hello! I am a sample agent of the agentdex demo, and this is all that I can say.";

/// `None` for anything but a call of A2A 0.3 or 1.0, or of MCP.
pub fn reply_to(body: &[u8]) -> Option<String> {
    let call: Value = serde_json::from_slice(body).ok()?;
    let result = match call["method"].as_str()? {
        "message/send" => json!({
            "kind": "message", "messageId": "demo", "role": "agent", "parts": [{"kind": "text", "text": GREETING}],
        }),
        "SendMessage" => json!({"message": {"messageId": "demo", "role": "ROLE_AGENT", "parts": [{"text": GREETING}]}}),
        "tasks/get" | "GetTask" => {
            let error = json!({"code": -32001, "message": "Task not found"});
            return Some(json!({"jsonrpc": "2.0", "id": call["id"], "error": error}).to_string());
        }
        "server/discover" => json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}),
        "tools/list" => json!({"tools": [
            {"name": "describe", "description": "Says what it can do."},
            {"name": "run", "description": "Does one job."},
        ]}),
        _ => return None,
    };
    Some(json!({"jsonrpc": "2.0", "id": call["id"], "result": result}).to_string())
}
