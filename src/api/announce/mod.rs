//! The announce/query protocol at `/discovery`, over UDP, and in the settings file.

mod handshake;
mod registry;
pub mod udp;

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::Deserialize;
use serde_json::{Value, json};

pub use self::registry::store_static_agents;
use super::access::Caller;
use super::error::{ApiError, Kind, Result, bad_input};
use super::{App, wire};
use crate::clock::{Clock, rfc3339};
use crate::printable::excerpt;

/// The specification's envelope and the real formatter's, which has a sender and no action.
#[derive(Deserialize)]
struct Envelope {
    #[serde(rename = "type")]
    kind: String,
    action: Option<String>,
    sender: Option<String>,
    payload: Value,
}

struct Reply {
    kind: &'static str,
    action: &'static str,
    payload: Value,
}

impl Reply {
    fn failure(error: &ApiError) -> Self {
        let payload = json!({"error": {"name": error.kind.code(), "message": error.message}, "context": {}});
        Self { kind: "error", action: "error", payload }
    }

    fn bare(self) -> Value {
        let mut message = json!({"type": self.kind, "action": self.action});
        message["payload"] = self.payload;
        message
    }

    fn in_full(self, request: &Value, clock: &Clock) -> Value {
        let mut message = self.bare();
        let suffix: String = std::iter::repeat_with(|| fastrand::digit(36)).take(9).collect();
        message["id"] = format!("{}-{suffix}", clock.now_ms()).into();
        message["sender"] = "agentdex".into();
        message["timestamp"] = rfc3339(clock.now_ms()).into();
        if let Some(id) = request.get("id") {
            message["correlationId"] = id.clone();
        }
        message
    }
}

async fn handle(app: &App, caller: &Caller, message: &Value) -> Result<Reply> {
    let envelope: Envelope = wire::decode("message", message)?;
    let reply = |kind, action| move |payload| Reply { kind, action, payload };
    match (envelope.kind.as_str(), envelope.action.as_deref()) {
        ("discovery", Some("announce") | None) => {
            registry::announce(app, caller, &envelope).await.map(reply("discovery", "response"))
        }
        ("discovery", Some("query")) => {
            registry::query(app, &envelope.payload).await.map(reply("discovery", "response"))
        }
        ("discovery", Some("response")) => {
            registry::acknowledge_response(&envelope.payload).map(reply("discovery", "acknowledge"))
        }
        ("registry", Some("register")) => {
            registry::register(app, caller, &envelope).await.map(reply("registry", "registered"))
        }
        ("registry", Some("query")) => registry::query(app, &envelope.payload).await.map(reply("registry", "response")),
        ("heartbeat", _) => registry::heartbeat(app, caller, &envelope).await.map(reply("heartbeat", "acknowledge")),
        ("handshake", Some("initiate") | None) => {
            handshake::initiate(&envelope.payload, &app.clock).map(reply("handshake", "acknowledge"))
        }
        ("handshake", Some("confirm")) => {
            handshake::confirm(&envelope.payload, &app.clock).map(reply("handshake", "complete"))
        }
        (kind @ ("discovery" | "registry" | "handshake"), action) => Err(bad_input(format!(
            "`action` `{}` is not one that type `{kind}` takes here",
            excerpt(action.unwrap_or_default())
        ))),
        (kind, _) => Err(bad_input(format!(
            "`type` must be discovery, registry, heartbeat or handshake; got `{}`",
            excerpt(kind)
        ))),
    }
}

fn respond_with_error(error: &ApiError, message: Value) -> Response {
    if error.kind == Kind::NotFound {
        (StatusCode::BAD_REQUEST, Json(message)).into_response()
    } else {
        error.kind.respond(Json(message))
    }
}

pub fn refuse(error: ApiError) -> Response {
    respond_with_error(&error, Reply::failure(&error).bare())
}

pub async fn post(State(app): State<Arc<App>>, Extension(caller): Extension<Caller>, body: Bytes) -> Response {
    let message = match wire::parse_body(&body) {
        Ok(message) => message,
        Err(error) => return refuse(error),
    };
    match handle(&app, &caller, &message).await.and_then(|reply| app.json(&reply.in_full(&message, &app.clock))) {
        Ok(output) => output.into_response(),
        Err(error) => respond_with_error(&error, Reply::failure(&error).in_full(&message, &app.clock)),
    }
}
