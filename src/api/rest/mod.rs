//! The REST registry at `/api/v1/agents`. Errors are one line of plain text.

mod events;
mod model;

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, put};
use axum::{Extension, Json, Router};
use serde_json::{Map, Value};
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};

use self::model::{AgentPage, Criteria, HEALTH_NAMES, HealthUpdate, Registration, RestAgent, SeenHit, one_of};
use super::access::Caller;
use super::ids::{key_shown_as, own_key};
use super::rows::Rows;
use super::{App, wire};
use crate::agent::{AgentKey, Direction, Documents, Origin, Search};
use crate::catalogue::budget::{Lane, Permit};
use crate::catalogue::error::{Kind, RequestError, Result, bad_input};
use crate::catalogue::{Hit, ListingWrite, SignsOfLife};
use crate::text::printable::excerpt;

pub fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/api/v1/agents", get(list).post(register))
        .route("/api/v1/agents/discover", get(discover))
        .route("/api/v1/agents/{id}", get(show).delete(unregister).put(update_health))
        .route("/api/v1/agents/{id}/health", put(update_health))
        .route("/api/v1/events", get(events::events))
}

#[derive(OpenApi)]
#[openapi(
    info(title = "agentdex REST registry", description = "Register agents, and find the agents of every source."),
    paths(list, register, discover, show, unregister, update_health, events::events),
    security((), ("key" = []))
)]
struct Description;

pub async fn openapi() -> Response {
    let mut description = Description::openapi();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    description.components.get_or_insert_default().add_security_scheme("key", bearer);
    Json(description).into_response()
}

fn not_found(id: &str) -> RequestError {
    Kind::NotFound.because(format!("agent `{}` is not registered", excerpt(id)))
}

fn registered_key(id: &str) -> Result<AgentKey> {
    own_key(Origin::Rest, "id", id).map_err(|_| not_found(id))
}

async fn signs_of_life(permit: Permit, hits: Vec<Hit>) -> Result<Vec<SignsOfLife>> {
    let mut signs = Vec::with_capacity(hits.len());
    for hit in hits {
        signs.push(SignsOfLife::of(&*hit.agent()?));
        permit.pause().await;
    }
    Ok(signs)
}

async fn with_last_seen(app: &App, permit: &Permit, hits: Vec<Hit>) -> Result<Vec<SeenHit>> {
    let permit = permit.in_lane(Lane::of_rows(hits.len()));
    let signs = permit.run(signs_of_life(permit.clone(), hits.clone())).await?;
    // Without the database the search still stands, and `last_seen` falls back to the registration.
    let seen = app.catalogue.last_seen(&signs).await.unwrap_or_default();
    let with_time = |(hit, signs): (Hit, SignsOfLife)| SeenHit { last_seen_ms: seen.get(&signs.key).copied(), hit };
    Ok(hits.into_iter().zip(signs).map(with_time).collect())
}

/// Register an agent.
#[utoipa::path(post, path = "/api/v1/agents", request_body = Registration, responses(
    (status = 201, description = "Stored and searchable.", body = RestAgent),
    (status = 400, description = "A field is missing or wrong.", body = String),
    (status = 401, description = "The write key is missing or wrong.", body = String),
    (status = 403, description = "Registration is closed or full.", body = String),
    (status = 409, description = "The id is taken.", body = String),
    (status = 429, description = "Too many writes without a key.", body = String),
))]
async fn register(State(app): State<Arc<App>>, Extension(caller): Extension<Caller>, body: Bytes) -> Result<Response> {
    let registration: Registration = wire::decode("body", &wire::parse_body(&body)?)?;
    let key = own_key(Origin::Rest, "id", &registration.id)?;
    let listing = registration.into_listing()?;
    let documents = Documents { registration: Some(listing.document.clone()), ..Documents::default() };
    let written = app.write_listing(&caller, key, ListingWrite::Create(listing)).await?;
    Ok((StatusCode::CREATED, Json(RestAgent::new(&written.agent, Some(&documents), None))).into_response())
}

/// List the agents of every source.
#[utoipa::path(get, path = "/api/v1/agents", params(Criteria), responses(
    (status = 200, description = "One page. A `Link` header leads to the next.", body = AgentPage),
    (status = 400, description = "A filter is wrong.", body = String),
))]
async fn list(
    State(app): State<Arc<App>>,
    Extension(Caller { permit, .. }): Extension<Caller>,
    uri: Uri,
    body: Bytes,
) -> Result<Response> {
    let mut given: Map<String, Value> = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes())
        .map(|(name, text)| {
            let number = text.parse::<i64>().ok().filter(|_| matches!(&*name, "limit" | "offset"));
            (name.into_owned(), number.map_or_else(|| text.into(), Value::from))
        })
        .collect();
    if given.is_empty() && !body.trim_ascii().is_empty() {
        given = wire::parse_body(&body)?
            .as_object()
            .cloned()
            .ok_or_else(|| bad_input("the body must be an object of filters"))?;
    }
    given.retain(|_, value| *value != "" && !value.is_null());
    let criteria: Criteria = wire::decode("query", &given.clone().into())?;
    let first = app.catalogue.page_size("limit", criteria.limit, wire::DEFAULT_LIMIT)?;
    let skip = wire::offset("offset", criteria.offset)?;
    let page = app
        .catalogue
        .search(
            &permit,
            Search { filter: criteria.filter()?, direction: Direction::Ascending, first, skip, ..Search::default() },
        )
        .await?;

    let next = (page.has_more && first > 0).then(|| {
        given.insert("offset".to_owned(), (skip + first).into());
        let pairs =
            given.iter().map(|(name, value)| (name, value.as_str().map_or_else(|| value.to_string(), str::to_owned)));
        let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        [(header::LINK, format!("<{}?{query}>; rel=\"next\"", uri.path()))]
    });
    let agents = Rows::of(&app, &permit, with_last_seen(&app, &permit, page.hits).await?, SeenHit::row).await?;
    Ok((next, app.json(&permit, &AgentPage { agents, total: page.total })?).into_response())
}

/// The same as listing. Without a query string, the filters may come as a JSON body.
#[utoipa::path(get, path = "/api/v1/agents/discover", params(Criteria), responses(
    (status = 200, description = "One page. A `Link` header leads to the next.", body = AgentPage),
    (status = 400, description = "A filter is wrong.", body = String),
))]
async fn discover(app: State<Arc<App>>, caller: Extension<Caller>, uri: Uri, body: Bytes) -> Result<Response> {
    list(app, caller, uri, body).await
}

/// Get one agent.
#[utoipa::path(get, path = "/api/v1/agents/{id}", params(("id" = String, Path, description = "A plain id, or CHAIN:AGENTID.")), responses(
    (status = 200, description = "The agent.", body = RestAgent),
    (status = 404, description = "There is no such agent.", body = String),
))]
async fn show(
    State(app): State<Arc<App>>,
    Extension(Caller { permit, .. }): Extension<Caller>,
    Path(id): Path<String>,
) -> Result<Json<RestAgent>> {
    let key = key_shown_as(Origin::Rest, &id).ok_or_else(|| not_found(&id))?;
    let hit = app.catalogue.find(&permit, &key).await?;
    with_last_seen(&app, &permit, Vec::from_iter(hit)).await?.pop().ok_or_else(|| not_found(&id))?.present().map(Json)
}

/// Remove one of this registry's agents.
#[utoipa::path(delete, path = "/api/v1/agents/{id}", params(("id" = String, Path, description = "A plain id.")), responses(
    (status = 204, description = "Removed."),
    (status = 404, description = "There is no such agent.", body = String),
))]
async fn unregister(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Result<StatusCode> {
    app.write_listing(&caller, registered_key(&id)?, ListingWrite::Remove).await.map(|_| StatusCode::NO_CONTENT)
}

/// Report an agent's health. The same request works without `/health`.
#[utoipa::path(put, path = "/api/v1/agents/{id}/health", params(("id" = String, Path, description = "A plain id.")), request_body = HealthUpdate, responses(
    (status = 204, description = "Recorded."),
    (status = 400, description = "The status is not one of the four.", body = String),
    (status = 404, description = "There is no such agent.", body = String),
))]
async fn update_health(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
    body: Bytes,
) -> Result<StatusCode> {
    let HealthUpdate { status } = wire::decode("body", &wire::parse_body(&body)?)?;
    one_of("status", &status, &HEALTH_NAMES)?;
    app.write_listing(&caller, registered_key(&id)?, ListingWrite::Report(Some(status)))
        .await
        .map(|_| StatusCode::NO_CONTENT)
}
