//! What every request passes before its handler: an id, the key check, and the limits on load.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderMap, HeaderValue, Method, header};
use axum::middleware::Next;
use axum::response::Response;
use futures_util::StreamExt;
use tracing::Instrument;

use super::App;
use super::access::{Caller, Credential, Peer};
use crate::catalogue::budget::{Lane, Permit, Reservation};
use crate::catalogue::error::{Kind, RequestError, Result};

pub const REQUEST_ID: &str = "x-request-id";
pub const SEARCHABLE: &str = "x-agentdex-searchable";
/// Bodies up to this size are read without taking one of the few places for uploads.
const SMALL_BODY_BYTES: u64 = 16 << 10;
/// An oversized body is read on for this much, so that its sender gets to see the refusal.
const DRAINED_BYTES: usize = 16 << 20;
/// `0,` is two bytes, and becomes a value of 72 that is then copied.
const PARSED_BYTES_PER_BYTE: usize = 64;

/// Puts an error into one protocol's shape.
pub type Render = fn(RequestError) -> Response;

pub async fn observe(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let started = Instant::now();
    let is_tame =
        |id: &&str| id.len() <= 64 && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    let given = request.headers().get(REQUEST_ID).and_then(|id| id.to_str().ok()).filter(is_tame);
    let id = given.map_or_else(|| format!("{:016x}", fastrand::u64(..)), str::to_owned);
    let method = request.method().clone();
    let route = request.extensions().get::<MatchedPath>().cloned();
    let route = route.as_ref().map_or("other", MatchedPath::as_str);

    let mut response = next.run(request).instrument(tracing::info_span!("request", request_id = id)).await;
    let status = response.status().as_u16();
    let took = started.elapsed();
    app.catalogue.metrics.observe_request(route, status, took);
    tracing::debug!(request_id = id, %method, route, status, micros = took.as_micros() as u64, "answered");
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    if let Ok(id) = HeaderValue::try_from(id) {
        response.headers_mut().insert(REQUEST_ID, id);
    }
    response
}

pub async fn refuse_foreign_pages(State(app): State<Arc<App>>, request: Request, next: Next) -> Result<Response> {
    let is_from_proxy = request.extensions().get::<Peer>().is_some_and(|peer| app.access.is_proxy(peer.address));
    app.origins.check_host(request.headers(), is_from_proxy)?;
    app.origins.page(request.headers())?;
    Ok(next.run(request).await)
}

pub fn wants_websocket(method: &Method, headers: &HeaderMap) -> bool {
    method == Method::GET
        && headers.get(header::UPGRADE).is_some_and(|protocol| protocol.as_bytes().eq_ignore_ascii_case(b"websocket"))
}

/// Runs the handler within the budget, with a `Caller` and a body that is already in memory.
pub async fn admit(State((app, render)): State<(Arc<App>, Render)>, request: Request, next: Next) -> Response {
    try_admit(&app, request, next).await.unwrap_or_else(render)
}

async fn try_admit(app: &App, request: Request, next: Next) -> Result<Response> {
    let (mut head, body) = request.into_parts();
    let peer = head.extensions.remove::<Peer>().ok_or_else(|| Kind::Internal.because("the request has no peer"))?;
    let is_websocket = wants_websocket(&head.method, &head.headers);
    // A browser's socket and the agent0 SDKs cannot send headers.
    let may_have_key_in_url = is_websocket || head.uri.path().starts_with("/subgraphs/");
    let query = head.uri.query().filter(|_| may_have_key_in_url).unwrap_or_default();
    let key_in_url = url::form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == "key").map(|(_, key)| key);
    let caller = app.access.identify(
        app.catalogue.budget.permit(),
        peer,
        app.origins.page(&head.headers)?,
        &head.headers,
        key_in_url.as_deref(),
    );
    app.access.count_read(&caller)?;
    // A GraphQL socket may bring its key in its first message, and is checked then.
    if !(is_websocket && head.uri.path() == "/graphql" && caller.credential == Credential::Absent) {
        app.access.may_read(caller.credential)?;
    }

    let body = read_body(app, body).await?;
    let _place = app.request_places.try_acquire().map_err(|_| overloaded())?;
    let has_unsearchable_write = caller.has_unsearchable_write.clone();
    let text_bytes = body.len() + head.uri.query().map_or(0, str::len);
    let handle = |caller| {
        head.extensions.insert(caller);
        next.run(Request::from_parts(head, body.into()))
    };
    let mut response = within_budget(caller, text_bytes, handle).await?;
    if has_unsearchable_write.load(Ordering::Relaxed) {
        response.headers_mut().insert(SEARCHABLE, HeaderValue::from_static("false"));
    }
    Ok(response)
}

/// Handles a request's text in the lane that its size calls for, once there is memory to parse it.
pub async fn within_budget<F: Future<Output: Send> + Send + 'static>(
    caller: Caller,
    text_bytes: usize,
    handle: impl FnOnce(Caller) -> F,
) -> Result<F::Output> {
    let permit = caller.permit.in_lane(Lane::of_text(text_bytes));
    let _parsed = room_to_parse(&permit, text_bytes).await?;
    Ok(permit.run(handle(caller.with_permit(permit.clone()))).await)
}

pub async fn room_to_parse(permit: &Permit, text_bytes: usize) -> Result<Reservation> {
    permit.reservation().wait_for(PARSED_BYTES_PER_BYTE * text_bytes).await
}

pub fn overloaded() -> RequestError {
    Kind::Unavailable.because("the server is at its limit of concurrent requests; try again shortly")
}

async fn read_body(app: &App, body: Body) -> Result<Bytes> {
    let server = &app.settings().server;
    if body.is_end_stream() {
        return Ok(Bytes::new());
    }
    let is_small = body.size_hint().upper().is_some_and(|size| size <= SMALL_BODY_BYTES);
    let read = async {
        let _place = if is_small { None } else { app.upload_places.acquire().await.ok() };
        let mut bytes = Vec::new();
        let mut length = 0;
        let mut chunks = body.into_data_stream();
        while length <= server.max_body_bytes + DRAINED_BYTES
            && let Some(chunk) = chunks.next().await
        {
            let chunk = chunk.map_err(|_| Kind::BadInput.because("the request body ended early"))?;
            length += chunk.len();
            if length <= server.max_body_bytes {
                bytes.extend_from_slice(&chunk);
            }
        }
        let too_large = || {
            Kind::BodyTooLarge
                .because(format!("the request body is larger than the limit of {} bytes", server.max_body_bytes))
        };
        if length > server.max_body_bytes { Err(too_large()) } else { Ok(bytes.into()) }
    };
    let limit = Duration::from_millis(server.client_timeout_ms.into());
    tokio::time::timeout(limit, read)
        .await
        .map_err(|_| Kind::TimedOut.because(format!("the request body did not arrive within the limit of {limit:?}")))?
}
