//! GraphQL over HTTP. async-graphql's own extractor takes multipart and runs mutations sent by GET.

use std::sync::Arc;

use async_graphql::parser::types::OperationType;
use async_graphql::{Request, ServerError, Variables};
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Prepared, failed, prepare, socket};
use crate::api::access::Caller;
use crate::api::{App, gate, wire};
use crate::catalogue::error::{Kind, RequestError, Result, bad_input};

const RESPONSE_TYPE: &str = "application/graphql-response+json";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Parameters {
    query: String,
    operation_name: Option<String>,
    variables: Option<Map<String, Value>>,
    #[serde(rename = "extensions")]
    _extensions: Option<Map<String, Value>>,
}

fn error_body(error: impl Into<ServerError>) -> Json<Value> {
    Json(json!({"errors": [error.into()]}))
}

pub fn refuse(error: RequestError) -> Response {
    error.kind.respond(error_body(error))
}

pub async fn post(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let media_type = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
    if !media_type.is_some_and(|media_type| media_type.trim().eq_ignore_ascii_case("application/json")) {
        let error = bad_input("send the request as JSON, with `Content-Type: application/json`");
        return (StatusCode::UNSUPPORTED_MEDIA_TYPE, error_body(error)).into_response();
    }
    answer(&app, caller, &headers, wire::parse_body(&body), true).await.unwrap_or_else(refuse)
}

pub async fn get(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    request: axum::extract::Request,
) -> Response {
    let (head, _) = request.into_parts();
    if gate::wants_websocket(&head.method, &head.headers) {
        return socket::upgrade(app, caller, head).await.unwrap_or_else(refuse);
    }
    let pairs = url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes())
        .filter(|(_, text)| !text.is_empty());
    let parameters = pairs.map(|(name, text)| {
        let value = match &*name {
            "variables" | "extensions" => {
                crate::document::json::parse(&text).map_err(|error| bad_input(format!("`{name}`: {error}")))?
            }
            _ => Value::from(text),
        };
        Ok((name.into_owned(), value))
    });
    let parameters = parameters.collect::<Result<Map<_, _>>>().map(Value::Object);
    answer(&app, caller, &head.headers, parameters, false).await.unwrap_or_else(refuse)
}

async fn answer(
    app: &Arc<App>,
    caller: Caller,
    headers: &HeaderMap,
    parameters: Result<Value>,
    may_mutate: bool,
) -> Result<Response> {
    let parameters: Parameters = wire::decode("request", &parameters?)?;
    let mut request =
        Request::new(parameters.query).variables(Variables::from_json(parameters.variables.unwrap_or_default().into()));
    request.operation_name = parameters.operation_name.filter(|name| !name.is_empty());
    let result = match prepare(app, caller, request).await {
        Ok(Prepared { kind: Some(OperationType::Mutation), .. }) if !may_mutate => {
            let error = bad_input("a mutation must be sent by POST");
            return Ok((StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "POST")], error_body(error)).into_response());
        }
        Ok(Prepared { kind: Some(OperationType::Subscription), .. }) => {
            failed(bad_input("a subscription needs a WebSocket (graphql-transport-ws) to this address"))
        }
        Ok(prepared) => prepared.execute().await,
        Err(error) => failed(error),
    };

    // An error with no path comes from before execution, and then there is no `data` at all.
    let never_ran =
        result.data == async_graphql::Value::Null && result.errors.iter().all(|error| error.path.is_empty());
    let output = if never_ran { app.json(&json!({"errors": result.errors})) } else { app.json(&result) };
    let mut response = output.map_or_else(|error| error_body(error).into_response(), IntoResponse::into_response);
    let is_unavailable = |error: &ServerError| error.extensions == super::code(Kind::Unavailable.code());
    if result.data == async_graphql::Value::Null && result.errors.iter().any(is_unavailable) {
        return Ok(Kind::Unavailable.respond(response));
    }
    if headers
        .get(header::ACCEPT)
        .and_then(|value| value.to_str().ok())
        .is_some_and(|accepted| accepted.contains(RESPONSE_TYPE))
    {
        response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(RESPONSE_TYPE));
        if never_ran {
            *response.status_mut() = StatusCode::BAD_REQUEST;
        }
    }
    Ok(response)
}
