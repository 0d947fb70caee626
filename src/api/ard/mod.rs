//! Agentic Resource Discovery: the manifest, search, facets and the list.

mod entry;
mod filter;

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, RequestPartsExt, Router};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use self::entry::entry;
use self::filter::Conditions;
use super::access::Caller;
use super::output::Output;
use super::views::View;
use super::{App, wire};
use crate::agent::{Filter, Matcher, Search, TextMode, TextQuery, is_ard_domain};
use crate::catalogue::budget::Permit;
use crate::catalogue::error::{Kind, RequestError, Result, bad_input};
use crate::catalogue::{Order, decode_cursor, encode_cursor};

const LARGEST_PAGE: usize = 100;
const MOST_FACETS: usize = 10;
const MOST_BUCKETS: usize = 1000;

pub fn routes(view: &View) -> Router<Arc<App>> {
    Router::new()
        .route(&view.route("/.well-known/ard.json"), get(manifest))
        .route(&view.route("/.well-known/ai-catalog.json"), get(manifest))
        .route(
            &view.route("/ard/search"),
            post(async |registry: Registry, body: Bytes| respond(registry.search(&body).await)),
        )
        .route(
            &view.route("/ard/explore"),
            post(async |registry: Registry, body: Bytes| respond(registry.explore(&body).await)),
        )
        .route(&view.route("/ard/agents"), get(async |registry: Registry, uri: Uri| respond(registry.list(&uri).await)))
}

pub fn refuse(RequestError { kind, message }: RequestError) -> Response {
    let code = match kind {
        Kind::BadInput | Kind::OverLimit | Kind::BodyTooLarge => "INVALID_ARGUMENT",
        Kind::RateLimited(_) => "RATE_LIMIT_EXCEEDED",
        Kind::Internal => "INTERNAL_ERROR",
        other => other.code(),
    };
    kind.respond(Json(json!({"errorCode": code, "message": message})))
}

fn respond(answer: Result<Output>) -> Response {
    answer.map_or_else(refuse, IntoResponse::into_response)
}

/// One view as an ARD registry, for one request.
struct Registry {
    app: Arc<App>,
    view: Arc<View>,
    permit: Permit,
    domain: String,
    /// Of its API.
    url: String,
}

impl FromRequestParts<Arc<App>> for Registry {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Response> {
        let Extension(view) = parts.extract::<Extension<Arc<View>>>().await.map_err(IntoResponse::into_response)?;
        let Extension(caller) = parts.extract::<Extension<Caller>>().await.map_err(IntoResponse::into_response)?;
        let public_url = app.settings().public_url.as_ref();
        let domain = public_url.and_then(|url| url.host_str()).filter(|host| is_ard_domain(host));
        let Some((public_url, domain)) = public_url.zip(domain) else {
            let message = "ARD names its entries by a domain, so the server needs a `public_url` that has one";
            return Err((
                StatusCode::NOT_IMPLEMENTED,
                Json(json!({"errorCode": "NOT_IMPLEMENTED", "message": message})),
            )
                .into_response());
        };
        let url = format!("{}{}", public_url.as_str().trim_end_matches('/'), view.route("/ard"));
        Ok(Self { app: app.clone(), view, permit: caller.permit, domain: domain.to_owned(), url })
    }
}

/// It has no paging, so it names only the registry, and clients search that.
async fn manifest(Registry { view, domain, url, .. }: Registry) -> Json<Value> {
    let (name, segment) = if view.is_whole() {
        (domain.clone(), "all".to_owned())
    } else {
        (format!("{domain}: {}", view.name), format!("view-{}", view.name))
    };
    Json(json!({
        "specVersion": "1.0",
        "host": {"displayName": name},
        "entries": [{
            "identifier": format!("urn:air:{domain}:registry:{segment}"),
            "displayName": name,
            "description": "Finds A2A agents and MCP servers by what they can do.",
            "type": "application/ai-registry+json",
            "url": url,
        }],
    }))
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object with `text`")]
struct Query {
    text: Option<String>,
    filter: Option<Map<String, Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Request {
    query: Query,
    page_size: Option<i64>,
    page_token: Option<String>,
    result_type: Option<ResultType>,
}

#[derive(Deserialize)]
struct ResultType {
    facets: Vec<FacetRequest>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FacetRequest {
    field: String,
    limit: Option<usize>,
    min_count: Option<u64>,
}

impl Request {
    fn read(body: &[u8]) -> Result<(Self, Conditions, Option<TextQuery>)> {
        let request: Self = wire::decode("body", &wire::parse_body(body)?)?;
        let conditions = Conditions::of_object(request.query.filter.iter().flatten())?;
        let text = request.query.text.as_deref().and_then(|text| TextQuery::new(text, TextMode::BestMatch));
        Ok((request, conditions, text))
    }
}

impl Registry {
    async fn search(&self, body: &[u8]) -> Result<Output> {
        let (request, conditions, text) = Request::read(body)?;
        let text = Some(text.ok_or_else(|| bad_input("`query.text` is required"))?);
        let first =
            wire::capped_size("pageSize", request.page_size.map(|size| size.to_string()).as_deref(), 10, LARGEST_PAGE)?;
        let search = Search { text, first, ..Search::default() };
        self.page("results", search, &conditions, Order::Relevance, request.page_token.as_deref()).await
    }

    async fn list(&self, uri: &Uri) -> Result<Output> {
        let parameters = wire::parameters(uri);
        let given = |name: &str| parameters.get(name).map(String::as_str);
        let conditions = Conditions::of_text(given("filter").unwrap_or_default())?;
        let (order, direction) = filter::order(given("orderBy"))?;
        let search = Search {
            direction,
            first: wire::capped_size("pageSize", given("pageSize"), 20, LARGEST_PAGE)?,
            ..Search::default()
        };
        self.page("items", search, &conditions, order, given("pageToken")).await
    }

    async fn page(
        &self,
        list_name: &str,
        search: Search,
        conditions: &Conditions,
        order: Order,
        token: Option<&str>,
    ) -> Result<Output> {
        let direction = search.direction;
        let after =
            token.filter(|token| !token.is_empty()).map(|token| decode_cursor("pageToken", token, order, direction));
        let search = Search {
            filter: self.view.within(conditions.filter()),
            sort: order.sort(),
            after: after.transpose()?,
            ..search
        };
        let page = self.app.catalogue.search(&self.permit, search).await?;
        let mut output = self.app.output(&self.permit);
        output.push(format!(r#"{{"{list_name}":["#).as_bytes())?;
        for (index, hit) in page.hits.iter().enumerate() {
            let mut entry = entry(&*hit.agent()?, &hit.documents()?, &conditions.types, &self.domain);
            if order == Order::Relevance {
                entry["score"] = json!((100.0 * hit.relevance).round().clamp(0.0, 100.0) as u8);
                entry["source"] = self.url.as_str().into();
            }
            output.push(if index == 0 { b"" } else { b"," })?;
            output.append(&entry)?;
            self.permit.pause().await;
        }
        output.push(b"]")?;
        if order != Order::Relevance {
            output.push(format!(r#","total":{}"#, page.total).as_bytes())?;
        }
        if let Some(end) = page.end.as_ref().filter(|_| page.has_more) {
            output.push(format!(r#","pageToken":"{}""#, encode_cursor(order, direction, end)).as_bytes())?;
        }
        output.push(b"}").map(|()| output)
    }

    async fn explore(&self, body: &[u8]) -> Result<Output> {
        let (request, conditions, text) = Request::read(body)?;
        let wanted = request.result_type.map(|result| result.facets).unwrap_or_default();
        if !(1..=MOST_FACETS).contains(&wanted.len()) {
            return Err(bad_input(format!("`resultType.facets` must name 1 to {MOST_FACETS} fields")));
        }
        let catalogue = &self.app.catalogue;
        let snapshot = catalogue.snapshot().await?;
        let matching = async |extra: Filter| {
            let filter = self.view.within(Filter::All(vec![conditions.filter(), extra]));
            catalogue
                .search_in(&self.permit, &snapshot, Search { filter, text: text.clone(), ..Search::default() })
                .await
        };
        let all = Arc::new(matching(Filter::default()).await?);
        let mut facets = Map::new();
        for FacetRequest { field, limit, min_count } in wanted {
            let limit = limit.unwrap_or(20).min(MOST_BUCKETS);
            let (mut counts, total) = if field == "type" {
                let mut counts = Vec::new();
                for kind in &conditions.types {
                    counts.push((kind.name().to_owned(), matching(kind.filter()).await?.total));
                }
                counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
                let total = counts.iter().map(|(_, count)| count).sum();
                (counts, total)
            } else {
                let (facet, page, any) = (filter::facet(&field)?, all.clone(), Matcher::under(""));
                self.permit
                    .compute(move |_| Ok((page.counts(facet, &any, limit)?, page.count_all(facet, &any)?)))
                    .await?
            };
            counts.truncate(limit);
            counts.retain(|(_, count)| *count >= min_count.unwrap_or(1).max(1));
            let other_count = total - counts.iter().map(|(_, count)| count).sum::<u64>().min(total);
            let buckets: Value = counts.iter().map(|(value, count)| json!({"value": value, "count": count})).collect();
            facets.insert(field, json!({"buckets": buckets, "otherCount": other_count}));
        }
        self.app.json(&self.permit, &json!({"resultType": "facets", "facets": facets}))
    }
}
