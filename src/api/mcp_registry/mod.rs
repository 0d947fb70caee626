//! The read API of the MCP registry, for every agent that has an MCP address or a package.

mod walk;

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::{Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};
use serde_json::{Value, json};

use self::walk::{Row, Walk};
use super::access::Caller;
use super::output::Output;
use super::views::View;
use super::{App, wire};
use crate::agent::{Documents, Facet, Filter, Search};
use crate::catalogue::budget::Permit;
use crate::catalogue::error::{Kind, RequestError, Result};
use crate::catalogue::{Hit, ListedServer};
use crate::document::server_record;
use crate::platform::clock::rfc3339;
use crate::text::printable::excerpt;

const OFFICIAL: &str = "io.modelcontextprotocol.registry/official";
const OURS: &str = "dev.agentdex/agent";
const DEFAULT_LIMIT: usize = 30;
const LARGEST_LIMIT: usize = 100;

pub fn routes(view: &View) -> Router<Arc<App>> {
    Router::new()
        .route(&view.route("/v0.1/servers"), get(list))
        .route(&view.route("/v0.1/servers/{name}/versions"), get(versions))
        .route(&view.route("/v0.1/servers/{name}/versions/{version}"), get(version))
}

pub fn refuse(RequestError { kind, message }: RequestError) -> Response {
    let status = kind.status();
    let problem = json!({"title": status.canonical_reason(), "status": status.as_u16(), "detail": message});
    kind.respond(([(header::CONTENT_TYPE, "application/problem+json")], problem.to_string()))
}

fn respond(answer: Result<Output>) -> Response {
    answer.map_or_else(refuse, IntoResponse::into_response)
}

fn time(seconds: i64) -> String {
    rfc3339(seconds.saturating_mul(1000))
}

fn item(hit: &Hit) -> Result<Value> {
    let agent = hit.agent()?;
    let documents = if agent.claims.registry_name.is_some() { hit.documents()? } else { Documents::default() };
    Ok(json!({
        "server": server_record(&agent, &documents),
        "_meta": {
            OFFICIAL: {
                "status": if agent.claims.is_deprecated { "deprecated" } else { "active" },
                "publishedAt": time(agent.created_at),
                "updatedAt": time(agent.updated_at),
                "isLatest": true,
            },
            OURS: {
                "id": agent.key.to_string(),
                "team": agent.team,
                "health": agent.health.name(),
                "healthSince": agent.health_since.map(time),
                "lastChangedAt": agent.last_changed_at.map(time),
                "toolCount": agent.claims.mcp_tools.len(),
            },
        },
    }))
}

/// Nothing but its name and version is kept of a server that has gone.
fn deleted_item(server: &ListedServer) -> Value {
    let gone_at = server.gone_at.map(time);
    json!({
        "server": {"name": server.name, "version": server.version, "description": "No longer listed"},
        "_meta": {OFFICIAL: {"status": "deleted", "publishedAt": gone_at, "updatedAt": gone_at, "isLatest": true}},
    })
}

async fn page(app: &App, permit: &Permit, rows: &[Row], next_cursor: Option<String>) -> Result<Output> {
    let mut output = app.output(permit);
    output.push(br#"{"servers":["#)?;
    for (index, row) in rows.iter().enumerate() {
        output.push(if index == 0 { b"" } else { b"," })?;
        output.append(&match row {
            Row::Listed(hit) => item(hit)?,
            Row::Deleted(server) => deleted_item(server),
        })?;
        permit.pause().await;
    }
    let mut metadata = json!({"count": rows.len()});
    if let Some(cursor) = next_cursor {
        metadata["nextCursor"] = cursor.into();
    }
    output.push(br#"],"metadata":"#)?;
    output.append(&metadata)?;
    output.push(b"}").map(|()| output)
}

async fn list(
    State(app): State<Arc<App>>,
    Extension(view): Extension<Arc<View>>,
    Extension(Caller { permit, .. }): Extension<Caller>,
    uri: Uri,
) -> Response {
    let answer = async {
        let parameters = wire::parameters(&uri);
        let limit =
            wire::capped_size("limit", parameters.get("limit").map(String::as_str), DEFAULT_LIMIT, LARGEST_LIMIT)?;
        let (rows, next_cursor) = Walk::read(&parameters)?.next_page(&app, &view, &permit, limit).await?;
        page(&app, &permit, &rows, next_cursor).await
    };
    respond(answer.await)
}

/// A server outside the view is not found, exactly like one that does not exist.
async fn find(app: &App, view: &View, permit: &Permit, name: &str) -> Result<Hit> {
    let search = Search { filter: view.within(Filter::has(Facet::ServerName, name)), first: 1, ..Search::default() };
    let found = app.catalogue.search(permit, search).await?.hits.pop();
    found.ok_or_else(|| Kind::NotFound.because(format!("there is no server `{}`", excerpt(name))))
}

/// The catalogue holds one version of each server.
async fn versions(
    State(app): State<Arc<App>>,
    Extension(view): Extension<Arc<View>>,
    Extension(Caller { permit, .. }): Extension<Caller>,
    Path(name): Path<String>,
) -> Response {
    let answer = async { page(&app, &permit, &[Row::Listed(find(&app, &view, &permit, &name).await?)], None).await };
    respond(answer.await)
}

async fn version(
    State(app): State<Arc<App>>,
    Extension(view): Extension<Arc<View>>,
    Extension(Caller { permit, .. }): Extension<Caller>,
    Path((name, version)): Path<(String, String)>,
) -> Response {
    let answer = async {
        let item = item(&find(&app, &view, &permit, &name).await?)?;
        if version != "latest" && item["server"]["version"] != version {
            return Err(Kind::NotFound.because(format!("the server has no version `{}` here", excerpt(&version))));
        }
        app.json(&permit, &item)
    };
    respond(answer.await)
}
