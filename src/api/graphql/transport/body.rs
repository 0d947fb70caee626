//! Reads the GraphQL requests out of an HTTP request.

use async_graphql::{BatchRequest, Request};
use async_graphql_axum::GraphQLBatchRequest;
use async_graphql_axum::rejection::GraphQLRejection;
use axum::body::Bytes;
use axum::extract::FromRequest;
use axum::http::request::Parts;
use serde_json::{Map, Value};

use crate::api::graphql::engine::request::well_formed;
use crate::api::wire;
use crate::catalogue::error::{Result, bad_input};
use crate::document::json;

pub enum Requests {
    One(Box<Request>),
    /// A malformed one does not spoil the others.
    Batch(Vec<Result<Request>>),
}

pub async fn read_post(body: Bytes) -> Result<Requests> {
    let text = String::from_utf8_lossy(&body);
    json::check_limits(&text).map_err(|error| bad_input(format!("the body cannot be read: {error}")))?;
    let is_list = text.trim_start().starts_with('[');
    let post = axum::extract::Request::post("/").body(body.clone().into()).unwrap_or_default();
    match GraphQLBatchRequest::<GraphQLRejection>::from_request(post, &()).await.map(GraphQLBatchRequest::into_inner) {
        Ok(BatchRequest::Single(request)) if !is_list => Ok(Requests::One(Box::new(well_formed(request)?))),
        Ok(BatchRequest::Batch(requests)) => Ok(Requests::Batch(requests.into_iter().map(well_formed).collect())),
        // The extractor names no field, and refuses a whole batch for one request.
        _ => match wire::parse_body(&body)? {
            Value::Array(requests) => Ok(Requests::Batch(requests.iter().map(decode).collect())),
            request => Ok(Requests::One(Box::new(decode(&request)?))),
        },
    }
}

/// The extractor looks for `operation_name` in a URL, where clients send `operationName`.
pub fn read_get(head: &Parts) -> Result<Request> {
    let mut parameters = Map::new();
    for (name, text) in url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()) {
        let value = match &*name {
            _ if text.is_empty() => continue,
            "variables" | "extensions" => {
                json::parse(&text).map_err(|error| bad_input(format!("`{name}`: {error}")))?
            }
            _ => Value::from(text),
        };
        parameters.insert(name.into_owned(), value);
    }
    decode(&parameters.into())
}

fn decode(request: &Value) -> Result<Request> {
    well_formed(wire::decode("request", request)?)
}
