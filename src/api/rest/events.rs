//! The registry's three lifecycle events, as a resumable server-sent stream.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;

use axum::Extension;
use axum::extract::{Query, State};
use axum::http::HeaderMap;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde_json::json;

use super::model::RestAgent;
use crate::agent::{Filter, Origin};
use crate::api::App;
use crate::api::access::Caller;
use crate::api::ids::{origin_filter, shown_id};
use crate::catalogue::AgentChange;
use crate::catalogue::error::Result;
use crate::platform::clock::rfc3339;

fn lifecycle_event(change: &AgentChange, filter: &Filter) -> Option<Event> {
    let agent_id = shown_id(Origin::Rest, &change.key);
    let after = change.after.as_ref().filter(|(agent, _)| filter.matches(agent));
    let (name, data) = match (change.before.as_ref().filter(|agent| filter.matches(agent)), after) {
        (None, Some((agent, documents))) => {
            let RestAgent { name, version, endpoint, .. } = RestAgent::new(agent, Some(documents), None);
            (
                "agent.registered",
                json!({"agent_id": agent_id, "name": name, "version": version, "endpoint": endpoint, "origin": agent.origin}),
            )
        }
        (Some(agent), None) => ("agent.unregistered", json!({"agent_id": agent_id, "origin": agent.origin})),
        (Some(before), Some((agent, _))) if before.health != agent.health => {
            let timestamp = rfc3339(change.logged_at * 1000);
            (
                "agent.health_updated",
                json!({"agent_id": agent_id, "status": agent.health, "timestamp": timestamp, "origin": agent.origin}),
            )
        }
        _ => return None,
    };
    Some(Event::default().id(change.position.to_string()).event(name).data(data.to_string()))
}

/// Follow `agent.registered`, `agent.unregistered` and `agent.health_updated`.
#[utoipa::path(
    get,
    path = "/api/v1/events",
    params(
        ("Last-Event-ID" = Option<String>, Header, description = "Resume after this event."),
        ("after" = Option<String>, Query, description = "The same, for a client that cannot set headers."),
        ("origin" = Option<String>, Query, description = "Only agents that came this way."),
    ),
    responses(
        (status = 200, description = "Server-sent events.", content_type = "text/event-stream", body = String),
        (status = 410, description = "The event is too old to resume from.", body = String),
    )
)]
pub async fn events(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
) -> Result<Response> {
    let filter = origin_filter(query.get("origin").map(String::as_str))?;
    let resumed = headers.get("last-event-id").map(|id| String::from_utf8_lossy(id.as_bytes()));
    let start = app
        .catalogue
        .feed_start("Last-Event-ID", resumed.as_deref().or(query.get("after").map(String::as_str)))
        .await?;
    let changes = app.catalogue.clone().changes(caller.permit, start, app.stop.clone()).filter_map(move |change| {
        std::future::ready(match change {
            Ok(change) => lifecycle_event(&change, &filter),
            Err(error) => Some(
                Event::default()
                    .event("error")
                    .data(json!({"code": error.kind.code(), "message": error.message}).to_string()),
            ),
        })
    });
    // An id without data lets a client resume even if it has heard no event yet.
    let events = stream::iter([Event::default().id(start.to_string())]).chain(changes).map(Ok::<_, Infallible>);
    Ok(Sse::new(events).keep_alive(KeepAlive::default()).into_response())
}
