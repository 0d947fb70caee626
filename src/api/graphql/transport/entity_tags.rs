//! Lets a client that already has the answer to a GET query skip its download.

use alloy_primitives::hex;
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use sha2::{Digest, Sha256};

use crate::api::output::Output;

/// The answer with its tag, or 304 if the request names that tag.
pub fn respond_unless_known(request: &Parts, tag: String, answer: Output) -> Response {
    let lists = request.headers.get_all(header::IF_NONE_MATCH).iter().filter_map(|list| list.to_str().ok());
    let is_known = lists
        .flat_map(|list| list.split(','))
        .any(|known| known.trim() == "*" || known.trim().trim_start_matches("W/") == tag);
    let mut response = if is_known { StatusCode::NOT_MODIFIED.into_response() } else { answer.into_response() };
    let headers = response.headers_mut();
    // The tag is weak, since it stands for the compressed answer too.
    headers.extend(HeaderValue::try_from(format!("W/{tag}")).map(|tag| (header::ETAG, tag)));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("private, no-cache"));
    headers.insert(header::VARY, HeaderValue::from_static("accept, authorization, x-api-key"));
    response
}

/// It covers every place where a key can be, so that two keys never share a tag.
pub fn tag_of(request: &Parts, data: &Output) -> String {
    let mut hash = Sha256::new();
    for name in ["authorization", "x-api-key"] {
        hash.update(request.headers.get(name).map_or(&[][..], HeaderValue::as_bytes));
        hash.update("\n");
    }
    hash.update(request.uri.query().unwrap_or_default());
    data.pieces().for_each(|piece| hash.update(piece));
    format!("\"{}\"", hex::encode(&hash.finalize()[..16]))
}
