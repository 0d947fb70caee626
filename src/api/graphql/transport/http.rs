//! GraphQL over HTTP.

use std::sync::Arc;

use async_graphql::parser::types::OperationType;
use async_graphql::{Request, ServerError};
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Json, Router};
use serde_json::{Value, json};
use tower_http::CompressionLevel;
use tower_http::compression::CompressionLayer;
use tower_http::compression::predicate::SizeAbove;

use super::body::{Requests, read_get, read_post};
use super::entity_tags::{respond_unless_known, tag_of};
use super::socket;
use crate::api::access::Caller;
use crate::api::graphql::engine::answer::Answer;
use crate::api::graphql::engine::persisted;
use crate::api::graphql::engine::request::{Api, Batch, Prepared};
use crate::api::graphql::subgraph;
use crate::api::{App, gate};
use crate::catalogue::error::{Kind, RequestError, Result, bad_input};
use crate::limits::REQUESTS_PER_BATCH;

const RESPONSE_TYPE: &str = "application/graphql-response+json";
const SMALLEST_COMPRESSED_BYTES: u64 = 4096;

pub fn routes() -> Router<Arc<App>> {
    let compression = CompressionLayer::new()
        .quality(CompressionLevel::Fastest)
        .compress_when(SizeAbove::new(SMALLEST_COMPRESSED_BYTES));
    Router::new()
        .route("/graphql", get(main_endpoint).post(main_endpoint))
        .route("/subgraphs/{chain_id}", get(subgraph_endpoint).post(subgraph_endpoint))
        .route_layer(compression)
}

fn error_body(error: impl Into<ServerError>) -> Json<Value> {
    Json(json!({"errors": [error.into()]}))
}

pub fn refuse(error: RequestError) -> Response {
    error.kind.respond(error_body(error))
}

async fn main_endpoint(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    head: Parts,
    body: Bytes,
) -> Response {
    if gate::wants_websocket(&head.method, &head.headers) {
        return socket::upgrade(app, caller, head).await.unwrap_or_else(refuse);
    }
    answer(Batch::new(app, caller, Api::Main), &head, body).await.unwrap_or_else(refuse)
}

async fn subgraph_endpoint(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    Path(chain_id): Path<String>,
    head: Parts,
    body: Bytes,
) -> Response {
    let Some(chain_id) = chain_id.parse().ok().filter(|chain_id| *chain_id > 0) else {
        return refuse(Kind::NotFound.because("a subgraph's path ends in a chain id, as in /subgraphs/8453"));
    };
    let api = Api::Subgraph(subgraph::Chain(chain_id));
    answer(Batch::new(app, caller, api), &head, body).await.unwrap_or_else(refuse)
}

async fn answer(batch: Batch, head: &Parts, body: Bytes) -> Result<Response> {
    if head.method != Method::POST {
        return answer_one(&batch, head, read_get(head)?).await;
    }
    let media_type = head.headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
    // A page on another origin can send a form without asking first, and the extractor would take one.
    if !media_type.is_some_and(|media_type| media_type.trim().eq_ignore_ascii_case("application/json")) {
        let error = bad_input("send the request as JSON, with `Content-Type: application/json`");
        return Ok((StatusCode::UNSUPPORTED_MEDIA_TYPE, error_body(error)).into_response());
    }
    match read_post(body).await? {
        Requests::One(request) => answer_one(&batch, head, *request).await,
        Requests::Batch(requests) => answer_all(&batch, requests).await,
    }
}

async fn answer_one(batch: &Batch, head: &Parts, request: Request) -> Result<Response> {
    let is_post = head.method == Method::POST;
    let prepared = batch.prepare(request).await;
    if !is_post && matches!(prepared, Ok(Prepared { kind: Some(OperationType::Mutation), .. })) {
        let error = bad_input("a mutation must be sent by POST");
        return Ok((StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "POST")], error_body(error)).into_response());
    }
    let answer = execute(prepared).await;
    let tag = match &answer {
        Answer::Executed { data: Some(data), errors } if !is_post && errors.is_empty() => Some(tag_of(head, data)),
        _ => None,
    };
    let is_refused = matches!(answer, Answer::Refused(_));
    let is_unavailable = answer.has_failed_with(Kind::Unavailable.code());
    let asks_for_text = answer.has_failed_with(persisted::NOT_FOUND);
    let mut output = batch.app.output(&batch.caller.permit);
    let mut response = match (answer.write(&mut output), tag) {
        (Err(error), _) if error.kind == Kind::Unavailable => return Err(error),
        (Err(error), _) => error_body(error).into_response(),
        (Ok(()), Some(tag)) => respond_unless_known(head, tag, output),
        (Ok(()), None) => output.into_response(),
    };
    if is_unavailable {
        return Ok(Kind::Unavailable.respond(response));
    }
    let accepted = head.headers.get(header::ACCEPT).and_then(|value| value.to_str().ok());
    // Asking for a persisted query's text is a step of that protocol, and no fault of the request.
    if accepted.is_some_and(|accepted| accepted.contains(RESPONSE_TYPE)) && !asks_for_text {
        response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(RESPONSE_TYPE));
        if is_refused {
            *response.status_mut() = StatusCode::BAD_REQUEST;
        }
    }
    Ok(response)
}

/// The requests run in order, and each has a result of its own.
async fn answer_all(batch: &Batch, requests: Vec<Result<Request>>) -> Result<Response> {
    if requests.is_empty() {
        return Err(bad_input("the batch has no requests"));
    }
    if requests.len() > REQUESTS_PER_BATCH {
        let message = format!("the batch has {} requests; the limit is {REQUESTS_PER_BATCH}", requests.len());
        return Err(Kind::OverLimit.because(message));
    }
    let mut output = batch.app.output(&batch.caller.permit);
    for (index, request) in requests.into_iter().enumerate() {
        // The gate has counted the first.
        let admitted = if index == 0 { Ok(()) } else { batch.app.access.count_read(&batch.caller) };
        let answer = match admitted.and(request) {
            Ok(request) => execute(batch.prepare(request).await).await,
            Err(error) => Answer::refused(error),
        };
        if let Some(refusal) = batch.usage.fatal_error.get().filter(|error| error.kind == Kind::Unavailable) {
            return Err(refusal.clone());
        }
        output.push(if index == 0 { b"[" } else { b"," })?;
        answer.write(&mut output)?;
        batch.caller.permit.pause().await;
    }
    output.push(b"]")?;
    Ok(output.into_response())
}

async fn execute(prepared: Result<Prepared, ServerError>) -> Answer {
    match prepared {
        Ok(Prepared { kind: Some(OperationType::Subscription), .. }) => {
            Answer::refused(bad_input("a subscription needs a WebSocket (graphql-transport-ws) to /graphql"))
        }
        Ok(prepared) => prepared.execute().await,
        Err(error) => Answer::refused(error),
    }
}
