//! The GraphQL API. `schema.graphql` is generated from this module.

mod advanced;
mod agent;
mod agent_fields;
mod calling;
mod charges;
mod cost;
mod http;
mod intents;
mod matches;
mod mutation;
mod paging;
mod prices;
mod query;
mod record_types;
mod records;
mod results;
mod socket;
mod status;
mod subscription;
mod taxonomy;
mod trust;
mod types;
mod where_input;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_graphql::parser::types::{ExecutableDocument, OperationType};
use async_graphql::{
    Context, ErrorExtensionValues, MergedObject, Request, Response, SDLExportOptions, Schema, ServerError,
};
use quick_cache::sync::Cache;
use tokio::sync::{Mutex, OnceCell};

pub use self::http::{get, post, refuse};
use super::App;
use super::access::Caller;
use super::output::response_too_large;
use crate::agent::Search;
use crate::catalogue::check_weight;
use crate::catalogue::error::{Kind, RequestError, Result};
use crate::catalogue::{Page, Snapshot};

/// Longer documents are parsed off the serving threads, and not kept.
const LONGEST_KEPT_QUERY: usize = 4096;
const KEPT_QUERIES: usize = 512;

/// Everything that can be read.
#[derive(MergedObject, Default)]
struct Query(query::AgentQuery, intents::IntentQuery, taxonomy::TaxonomyQuery, records::RecordFields);

pub struct Engine {
    schema: Schema<Query, mutation::Mutation, subscription::Subscription>,
    /// Parsed query texts. No answer is ever kept.
    parsed: Cache<String, Arc<ExecutableDocument>>,
}

impl Default for Engine {
    fn default() -> Self {
        let schema = Schema::build(Query::default(), mutation::Mutation, subscription::Subscription);
        Self { schema: schema.limit_recursive_depth(cost::MAX_NESTING).finish(), parsed: Cache::new(KEPT_QUERIES) }
    }
}

pub fn schema_text() -> String {
    Engine::default()
        .schema
        .sdl_with_options(SDLExportOptions::new().prefer_single_line_descriptions().use_space_ident().indent_width(2))
}

/// What the resolvers of one request share.
struct Scope {
    app: Arc<App>,
    caller: Caller,
    /// Pinned at first use, so that every alias sees the same agents.
    snapshot: OnceCell<Arc<Snapshot>>,
    /// The agents of a page ask the store one after another, so that one request takes one connection.
    store_turn: Mutex<()>,
    filter_weight: AtomicUsize,
    response_bytes: AtomicUsize,
    reputation_lookups: AtomicUsize,
}

impl Scope {
    fn of<'a>(ctx: &impl async_graphql::context::DataContext<'a>) -> &'a Arc<Self> {
        ctx.data_unchecked()
    }

    async fn snapshot(&self) -> Result<&Arc<Snapshot>> {
        self.snapshot.get_or_try_init(|| self.app.catalogue.snapshot()).await
    }

    async fn search(&self, search: Search) -> Result<Page> {
        let weight = search.filter.weight();
        check_weight(self.filter_weight.fetch_add(weight, Ordering::Relaxed) + weight)?;
        self.app.catalogue.search_in(self.snapshot().await?, search).await
    }

    /// Counts text towards the response's size before it is built, so that the limit bounds memory too.
    fn charge(&self, bytes: usize) -> Result<()> {
        let limit = self.app.settings().server.max_response_bytes;
        if self.response_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes > limit {
            Err(response_too_large(limit))
        } else {
            Ok(())
        }
    }

    /// GraphQL goes on after a nullable field fails, so a response that ran over the limit still
    /// holds all that fitted. It is dropped for the one error.
    fn finish(&self, mut response: Response) -> Response {
        if let Err(too_large) = self.charge(0) {
            let path = response
                .errors
                .into_iter()
                .find(|error| error.extensions == code(too_large.kind.code()))
                .map(|error| error.path);
            response = failed(ServerError { path: path.unwrap_or_default(), ..too_large.into() });
        }
        with_codes(response)
    }
}

fn app<'a>(ctx: &Context<'a>) -> &'a Arc<App> {
    &Scope::of(ctx).app
}

fn code(code: &str) -> Option<ErrorExtensionValues> {
    let mut extensions = ErrorExtensionValues::default();
    extensions.set("code", code);
    Some(extensions)
}

impl From<RequestError> for async_graphql::Error {
    fn from(error: RequestError) -> Self {
        Self { extensions: code(error.kind.code()), ..Self::new(error.message) }
    }
}

impl From<RequestError> for ServerError {
    fn from(error: RequestError) -> Self {
        Self { extensions: code(error.kind.code()), ..Self::new(error.message, None) }
    }
}

fn failed(error: impl Into<ServerError>) -> Response {
    Response::from_errors(vec![error.into()])
}

/// Gives async-graphql's own errors a code too.
fn with_codes(mut response: Response) -> Response {
    for error in response.errors.iter_mut().filter(|error| error.extensions.is_none()) {
        error.extensions =
            code(if error.path.is_empty() { "GRAPHQL_VALIDATION_FAILED" } else { Kind::BadInput.code() });
    }
    response
}

/// A request that is within the limits.
struct Prepared {
    request: Request,
    /// Of the operation that will run.
    kind: Option<OperationType>,
    scope: Arc<Scope>,
}

impl Prepared {
    async fn execute(self) -> Response {
        self.scope.finish(self.scope.app.graphql.schema.execute(self.request).await)
    }
}

/// Parses a request and checks it against the limits, before async-graphql does any work on it.
async fn prepare(app: &Arc<App>, caller: Caller, mut request: Request) -> Result<Prepared, ServerError> {
    let document = match app.graphql.parsed.get(&request.query) {
        Some(document) => document,
        None if request.query.len() <= LONGEST_KEPT_QUERY => {
            let document = Arc::new(cost::parse(&request.query)?);
            app.graphql.parsed.insert(request.query.clone(), document.clone());
            document
        }
        None => {
            let query = request.query.clone();
            Arc::new(app.catalogue.compute(move || Ok(cost::parse(&query))).await??)
        }
    };
    let kind = cost::check(&document, &mut request, app.settings().server.max_page_size)?;
    request.set_parsed_query(Arc::unwrap_or_clone(document));
    let scope = Arc::new(Scope {
        app: app.clone(),
        caller,
        snapshot: OnceCell::new(),
        store_turn: Mutex::default(),
        filter_weight: 0.into(),
        response_bytes: 0.into(),
        reputation_lookups: 0.into(),
    });
    Ok(Prepared { request: request.data(scope.clone()), kind, scope })
}
