//! The announce/query protocol at `/discovery` and over UDP.

mod handshake;
mod registry;
mod rows;
pub mod udp;

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::access::Caller;
use super::{App, wire};
use crate::catalogue::error::{Kind, RequestError, Result, bad_input};
use crate::platform::clock::{Clock, rfc3339};
use crate::text::printable::excerpt;

/// The specification's envelope and the real formatter's, which has a sender and no action.
#[derive(Deserialize)]
struct Envelope {
    #[serde(rename = "type")]
    kind: String,
    action: Option<String>,
    sender: Option<String>,
    payload: Value,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Payload {
    Plain(Value),
    Found(rows::Found),
}

#[derive(Serialize)]
struct Reply {
    #[serde(rename = "type")]
    kind: &'static str,
    action: &'static str,
    payload: Payload,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct FullReply<'a> {
    #[serde(flatten)]
    reply: Reply,
    id: String,
    sender: &'static str,
    timestamp: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    correlation_id: Option<&'a Value>,
}

impl Reply {
    fn failure(error: &RequestError) -> Self {
        let payload = json!({"error": {"name": error.kind.code(), "message": error.message}, "context": {}});
        Self { kind: "error", action: "error", payload: Payload::Plain(payload) }
    }

    fn in_full<'a>(self, request: &'a Value, clock: &Clock) -> FullReply<'a> {
        let suffix: String = std::iter::repeat_with(|| fastrand::digit(36)).take(9).collect();
        FullReply {
            reply: self,
            id: format!("{}-{suffix}", clock.now_ms()),
            sender: "agentdex",
            timestamp: rfc3339(clock.now_ms()),
            correlation_id: request.get("id"),
        }
    }
}

async fn handle(app: &App, caller: &Caller, message: &Value) -> Result<Reply> {
    let envelope: Envelope = wire::decode("message", message)?;
    let reply = |kind, action| move |payload| Reply { kind, action, payload: Payload::Plain(payload) };
    let response = |kind| move |found| Reply { kind, action: "response", payload: Payload::Found(found) };
    match (envelope.kind.as_str(), envelope.action.as_deref()) {
        ("discovery", Some("announce") | None) => {
            registry::announce(app, caller, &envelope).await.map(reply("discovery", "response"))
        }
        ("discovery", Some("query")) => {
            registry::query(app, caller, &envelope.payload).await.map(response("discovery"))
        }
        ("discovery", Some("response")) => {
            registry::acknowledge_response(&envelope.payload).map(reply("discovery", "acknowledge"))
        }
        ("registry", Some("register")) => {
            registry::register(app, caller, &envelope).await.map(reply("registry", "registered"))
        }
        ("registry", Some("query")) => registry::query(app, caller, &envelope.payload).await.map(response("registry")),
        ("heartbeat", _) => registry::heartbeat(app, caller, &envelope).await.map(reply("heartbeat", "acknowledge")),
        ("handshake", Some("initiate") | None) => {
            handshake::initiate(&envelope.payload, app.clock()).map(reply("handshake", "acknowledge"))
        }
        ("handshake", Some("confirm")) => {
            handshake::confirm(&envelope.payload, app.clock()).map(reply("handshake", "complete"))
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

fn respond_with_error(error: &RequestError, message: impl Serialize) -> Response {
    if error.kind == Kind::NotFound {
        (StatusCode::BAD_REQUEST, Json(message)).into_response()
    } else {
        error.kind.respond(Json(message))
    }
}

pub fn refuse(error: RequestError) -> Response {
    respond_with_error(&error, Reply::failure(&error))
}

pub async fn post(State(app): State<Arc<App>>, Extension(caller): Extension<Caller>, body: Bytes) -> Response {
    let message = match wire::parse_body(&body) {
        Ok(message) => message,
        Err(error) => return refuse(error),
    };
    match handle(&app, &caller, &message)
        .await
        .and_then(|reply| app.json(&caller.permit, &reply.in_full(&message, app.clock())))
    {
        Ok(output) => output.into_response(),
        Err(error) => respond_with_error(&error, Reply::failure(&error).in_full(&message, app.clock())),
    }
}
