//! The RTFS registry at `/rpc`: the JSON-RPC 2.0 envelope.

mod card;
mod methods;

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::Serialize;
use serde_json::{Value, json};

use super::access::Caller;
use super::{App, wire};
use crate::catalogue::error::{Kind, RequestError, bad_input};

const MAX_BATCH: usize = 100;
const PARSE_ERROR: i64 = -32700;
const INVALID_REQUEST: i64 = -32600;
const METHOD_NOT_FOUND: i64 = -32601;
const INVALID_PARAMS: i64 = -32602;
const INTERNAL_ERROR: i64 = -32603;
const REFUSED: i64 = -32000;
const INVALID_CARD: i64 = -32001;
const UNKNOWN_AGENT: i64 = -32004;

struct CallError {
    code: i64,
    cause: RequestError,
}

impl From<RequestError> for CallError {
    fn from(cause: RequestError) -> Self {
        let code = match cause.kind {
            Kind::BadInput | Kind::OverLimit => INVALID_PARAMS,
            Kind::BodyTooLarge => INVALID_REQUEST,
            Kind::NotFound => UNKNOWN_AGENT,
            Kind::Internal => INTERNAL_ERROR,
            _ => REFUSED,
        };
        Self { code, cause }
    }
}

impl CallError {
    fn new(code: i64, message: impl Into<String>) -> Self {
        Self { code, cause: bad_input(message) }
    }

    fn answer(&self, id: &Value) -> Value {
        json!({"jsonrpc": "2.0", "error": {"code": self.code, "message": self.cause.message}, "id": id})
    }

    /// Clients read errors from 200 answers, so only refusals of access or load get their own status.
    fn respond(self, id: &Value) -> Response {
        let body = Json(self.answer(id));
        if self.code == REFUSED { self.cause.kind.respond(body) } else { body.into_response() }
    }
}

pub fn refuse(error: RequestError) -> Response {
    error.kind.respond(Json(CallError::from(error).answer(&Value::Null)))
}

pub async fn post(State(app): State<Arc<App>>, Extension(caller): Extension<Caller>, body: Bytes) -> Response {
    let answered = match wire::parse_body(&body) {
        Err(cause) => Err(CallError { code: PARSE_ERROR, cause }),
        Ok(Value::Array(calls)) => batch(&app, &caller, &calls).await,
        Ok(single) => match call(&app, &caller, &single).await {
            (Some(id), Ok(result)) => {
                app.json(&caller.permit, &success(id, result)).map(IntoResponse::into_response).map_err(CallError::from)
            }
            (Some(id), Err(error)) => Ok(error.respond(id)),
            (None, Err(error)) if error.code == REFUSED => Err(error),
            (None, _) => Ok(StatusCode::NO_CONTENT.into_response()),
        },
    };
    answered.unwrap_or_else(|error| error.respond(&Value::Null))
}

#[derive(Serialize)]
#[serde(untagged)]
enum Outcome {
    Plain(Value),
    Discovered(methods::Discovered),
}

fn success(id: &Value, result: Outcome) -> impl Serialize {
    #[derive(Serialize)]
    struct Success<'a> {
        jsonrpc: &'static str,
        result: Outcome,
        id: &'a Value,
    }
    Success { jsonrpc: "2.0", result, id }
}

async fn batch(app: &App, caller: &Caller, calls: &[Value]) -> Result<Response, CallError> {
    if !(1..=MAX_BATCH).contains(&calls.len()) {
        return Err(CallError::new(
            INVALID_REQUEST,
            format!("a batch must have 1 to {MAX_BATCH} calls, got {}", calls.len()),
        ));
    }
    let mut output = app.output(&caller.permit);
    for request in calls {
        let (Some(id), outcome) = call(app, caller, request).await else { continue };
        output.push(if output.is_empty() { b"[" } else { b"," })?;
        match outcome {
            Ok(result) => output.append(&success(id, result))?,
            Err(error) => output.append(&error.answer(id))?,
        }
    }
    if output.is_empty() {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    output.push(b"]")?;
    Ok(output.into_response())
}

/// The id to answer under, which a notification does not have, and the outcome.
async fn call<'a>(app: &App, caller: &Caller, request: &'a Value) -> (Option<&'a Value>, Result<Outcome, CallError>) {
    let id = request.get("id");
    let has_valid_id = id.is_none_or(|id| id.is_string() || id.is_number() || id.is_null());
    let Some(method) = request["method"].as_str().filter(|_| request["jsonrpc"] == "2.0" && has_valid_id) else {
        let error = CallError::new(
            INVALID_REQUEST,
            "a request needs `jsonrpc`: \"2.0\", a string `method`, and an `id` that is a string or a number",
        );
        return (id.filter(|_| has_valid_id).or(Some(&Value::Null)), Err(error));
    };
    let no_params = json!({});
    let params = request
        .get("params")
        .filter(|params| !params.is_null() && params.as_array().is_none_or(|list| !list.is_empty()))
        .unwrap_or(&no_params);
    let outcome = match method.strip_prefix("rtfs.registry.") {
        Some("register") => methods::register(app, caller, params).await.map(Outcome::Plain),
        Some("discover") => {
            methods::discover(app, caller, params).await.map(Outcome::Discovered).map_err(CallError::from)
        }
        Some("unregister" | "deregister") => {
            methods::unregister(app, caller, params).await.map(Outcome::Plain).map_err(CallError::from)
        }
        Some("health") => methods::health(app).await.map(Outcome::Plain).map_err(CallError::from),
        _ => Err(CallError::new(
            METHOD_NOT_FOUND,
            format!(
                "unknown `method` `{}`; there are rtfs.registry.register, discover, unregister and health",
                crate::text::printable::excerpt(method)
            ),
        )),
    };
    (id, outcome)
}
