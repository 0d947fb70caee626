//! The demo's agents answer every A2A message with the same words, so that a copied request can be tried.

use serde_json::{Value, json};

const GREETING: &str = "Hello! I am a sample agent of the agentdex demo, and this is all that I can say.";

/// `None` for anything but an A2A message, in the form of version 0.3 or 1.0.
pub fn reply_to(body: &[u8]) -> Option<String> {
    let call: Value = serde_json::from_slice(body).ok()?;
    let result = match call["method"].as_str()? {
        "message/send" => json!({
            "kind": "message", "messageId": "demo", "role": "agent", "parts": [{"kind": "text", "text": GREETING}],
        }),
        "SendMessage" => json!({"message": {"messageId": "demo", "role": "ROLE_AGENT", "parts": [{"text": GREETING}]}}),
        _ => return None,
    };
    Some(json!({"jsonrpc": "2.0", "id": call["id"], "result": result}).to_string())
}
