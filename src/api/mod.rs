//! The HTTP surface: GraphQL, the four registry protocols, MCP, its registry API, ARD, the pages and the probes.

pub mod access;
pub mod agentchat;
pub mod announce;
mod ard;
mod gate;
pub mod graphql;
mod http_error;
mod ids;
mod mcp;
mod mcp_registry;
mod origins;
mod output;
mod pages;
mod rest;
mod rows;
mod rtfs;
pub mod views;
mod wire;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{HeaderName, Method, header};
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Router};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tower::ServiceExt;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use self::access::{Access, Caller};
use self::gate::Render;
use self::origins::Origins;
use self::output::Output;
use self::views::View;
use crate::agent::AgentKey;
use crate::catalogue::budget::Permit;
use crate::catalogue::error::{Kind, RequestError, Result};
use crate::catalogue::{Catalogue, ListingWrite, Written};
use crate::platform::clock::Clock;
use crate::settings::Settings;

const CONCURRENT_UPLOADS: usize = 64;

/// What the handlers share.
pub struct App {
    pub catalogue: Arc<Catalogue>,
    pub access: Access,
    /// Background tasks that are down, each with its reason. While there is one, `/ready` fails.
    pub dead_tasks: Mutex<BTreeMap<String, String>>,
    pub stop: CancellationToken,
    origins: Origins,
    graphql: graphql::Engine,
    intents: graphql::Intents,
    views: Vec<Arc<View>>,
    agentchat: agentchat::Room,
    request_places: Semaphore,
    upload_places: Semaphore,
}

impl App {
    /// `address` is where the server listens.
    pub fn new(catalogue: Catalogue, address: SocketAddr) -> anyhow::Result<Self> {
        let graphql = graphql::Engine::default();
        let intents = graphql::Intents::new(&catalogue.settings.intents, &graphql)?;
        Ok(Self {
            views: View::all(&catalogue.settings, &intents, &graphql)?,
            intents,
            origins: Origins::new(&catalogue.settings, address),
            access: Access::new(&catalogue.settings, catalogue.clock()),
            dead_tasks: Mutex::default(),
            stop: CancellationToken::new(),
            graphql,
            agentchat: agentchat::Room::default(),
            request_places: Semaphore::new(catalogue.settings.server.max_concurrent_requests),
            upload_places: Semaphore::new(CONCURRENT_UPLOADS),
            catalogue: Arc::new(catalogue),
        })
    }

    pub fn settings(&self) -> &Settings {
        &self.catalogue.settings
    }

    fn clock(&self) -> &Clock {
        self.catalogue.clock()
    }

    fn output(&self, permit: &Permit) -> Output {
        Output::new(permit, self.settings().server.max_response_bytes)
    }

    fn json(&self, permit: &Permit, value: &impl serde::Serialize) -> Result<Output> {
        let mut output = self.output(permit);
        output.append(value)?;
        Ok(output)
    }

    /// Brings the record of what each view has listed up to date.
    pub async fn note_listed_servers(&self) -> Result<()> {
        let views = self.views.iter().map(|view| (view.name.clone(), view.filter.clone())).collect();
        self.catalogue.note_listed_servers(views, &self.stop).await
    }

    /// Writes that wait for the database must leave places for searches.
    fn check_room_for_write(&self) -> Result<()> {
        let is_crowded = self.request_places.available_permits() < self.settings().server.max_concurrent_requests / 4;
        if is_crowded { Err(gate::overloaded()) } else { Ok(()) }
    }

    /// A registry write in this caller's name.
    async fn write_listing(&self, caller: &Caller, key: AgentKey, write: ListingWrite) -> Result<Written> {
        let catalogue = self.catalogue.clone();
        let author = self.access.may_write(caller)?;
        self.check_room_for_write()?;
        // In a task of its own, it never holds the write lock while its request waits in the slow lane.
        let writing =
            AbortOnDropHandle::new(tokio::spawn(async move { catalogue.write_listing(author, key, write).await }));
        let written = writing.await.map_err(|_| Kind::Internal.because("the write failed unexpectedly"))??;
        caller.note_write(written.is_searchable);
        Ok(written)
    }
}

pub fn router(app: &Arc<App>) -> Router {
    let gated = |routes: Router<Arc<App>>, render: Render| {
        routes.route_layer(from_fn_with_state((app.clone(), render), gate::admit))
    };
    let as_text: Render = RequestError::into_response;
    // AgentChat's own client connects to a URL without a path.
    let chat_at_root = gated(Router::new().route("/", get(agentchat::connect)), as_text).with_state(app.clone());
    let root = async move |request: Request| {
        if gate::wants_websocket(request.method(), request.headers()) {
            chat_at_root.oneshot(request).await.into_response()
        } else {
            pages::explorer().await
        }
    };
    let mut routes = Router::new()
        .merge(gated(graphql::routes(), graphql::refuse))
        .merge(gated(rest::routes(), as_text))
        .merge(gated(Router::new().route("/rpc", post(rtfs::post)), rtfs::refuse))
        .merge(gated(Router::new().route("/discovery", post(announce::post)), announce::refuse))
        .merge(gated(Router::new().route("/agentchat", get(agentchat::connect)), as_text))
        .merge(gated(Router::new().route("/metrics", get(metrics)), as_text))
        .route("/api/v1/openapi.json", get(rest::openapi))
        .route("/health", get(async || "ok\n"))
        .route("/ready", get(ready))
        .route("/", get(root))
        .route("/explorer/{*path}", get(pages::explorer_file));
    for view in &app.views {
        let of_view = Router::new()
            .merge(gated(Router::new().route_service(&view.route("/mcp"), mcp::service(app, view)), rtfs::refuse))
            .merge(gated(mcp_registry::routes(view), mcp_registry::refuse))
            .merge(gated(ard::routes(view), ard::refuse));
        routes = routes.merge(of_view.route_layer(Extension(view.clone())));
    }
    if app.settings().server.graphiql {
        routes = routes.route("/graphiql", get(pages::graphiql));
    }
    let layers = tower::ServiceBuilder::new()
        .layer(from_fn_with_state(app.clone(), gate::observe))
        .layer(from_fn_with_state(app.clone(), gate::refuse_foreign_pages))
        .layer(cors())
        .layer(CatchPanicLayer::custom(|_| Kind::Internal.because("the request failed unexpectedly").into_response()))
        // The gate has applied the configured limit.
        .layer(DefaultBodyLimit::disable());
    routes.fallback(async || Kind::NotFound.because("no such route")).layer(layers).with_state(app.clone())
}

/// Only requests from the permitted origins get this far.
fn cors() -> CorsLayer {
    let named = HeaderName::from_static;
    let request_headers = [
        "authorization",
        "x-api-key",
        "content-type",
        "accept",
        gate::REQUEST_ID,
        "if-none-match",
        "apollo-require-preflight",
        "x-apollo-operation-name",
        "apollographql-client-name",
        "apollographql-client-version",
        "last-event-id",
        "mcp-protocol-version",
        "mcp-session-id",
        "mcp-method",
        "mcp-name",
    ];
    CorsLayer::new()
        .allow_origin(AllowOrigin::mirror_request())
        .allow_methods([Method::GET, Method::POST, Method::PUT, Method::DELETE])
        .allow_headers(AllowHeaders::list(request_headers.map(named)))
        .expose_headers([
            header::ETAG,
            header::LINK,
            header::RETRY_AFTER,
            named(gate::REQUEST_ID),
            named(gate::SEARCHABLE),
        ])
        .max_age(Duration::from_secs(3600))
}

async fn ready(State(app): State<Arc<App>>) -> Result<&'static str> {
    if let Some(task) = app.dead_tasks.lock().keys().next() {
        return Err(Kind::Unavailable.because(format!("the {task} task is failing; see the log")));
    }
    if !app.catalogue.is_searchable() {
        return Err(Kind::Unavailable.because("the index is catching up with the store"));
    }
    Ok("ready\n")
}

async fn metrics(State(app): State<Arc<App>>) -> Result<Response> {
    let gauges = app.catalogue.gauges().await;
    let text = app.catalogue.metrics.render(gauges).map_err(|error| Kind::Internal.because(error.to_string()))?;
    Ok(([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text).into_response())
}
