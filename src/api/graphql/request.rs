//! Takes one request from its parameters to its response, whatever carried it.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use async_graphql::parser::types::{DocumentOperations, ExecutableDocument, Field, OperationDefinition, OperationType};
use async_graphql::{Positioned, Request, Response, ServerError, Variables};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::errors::{failed, with_codes};
use super::flatten::{fields_of, flattened};
use super::persisted::PersistedQuery;
use super::scope::{Scope, Usage};
use super::{LONGEST_KEPT_QUERY, cost, prices, subgraph};
use crate::api::access::Caller;
use crate::api::{App, wire};
use crate::catalogue::budget::Held;
use crate::catalogue::error::{Kind, Result, bad_input};

/// An argument is copied for validation and for execution, and then becomes a filter.
const COPIES_OF_ARGUMENTS: u64 = 6;
/// Introspection is answered as a tree of values, and its cost counts them generously.
const INTROSPECTION_BYTES_PER_COST: u64 = 64;

/// Which schema a request is for.
#[derive(Clone, Copy)]
pub enum Endpoint {
    Main,
    Subgraph(subgraph::Chain),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Parameters {
    query: Option<String>,
    operation_name: Option<String>,
    variables: Option<Map<String, Value>>,
    extensions: Option<Map<String, Value>>,
}

impl Parameters {
    pub fn read(value: &Value) -> Result<Self> {
        let parameters: Self = wire::decode("request", value)?;
        if parameters.query.is_none() && parameters.persisted_query()?.is_none() {
            return Err(bad_input("`request`: missing field `query`"));
        }
        Ok(parameters)
    }

    fn persisted_query(&self) -> Result<Option<PersistedQuery>> {
        let given = self.extensions.as_ref().and_then(|extensions| extensions.get("persistedQuery"));
        given.filter(|value| !value.is_null()).map(|value| wire::decode("persistedQuery", value)).transpose()
    }
}

/// What the requests of one batch have in common. A request on its own is a batch of one.
pub struct Batch {
    pub app: Arc<App>,
    pub caller: Caller,
    endpoint: Endpoint,
    usage: Arc<Usage>,
}

/// A request that is within the limits.
pub struct Prepared {
    request: Request,
    document: Arc<ExecutableDocument>,
    cost: u64,
    /// Of the operation that will run.
    pub kind: Option<OperationType>,
    scope: Arc<Scope>,
    endpoint: Endpoint,
    arguments: Held,
}

/// A request that is valid too, with its operation flattened.
#[derive(Clone)]
pub struct Runnable {
    pub operation: Positioned<OperationDefinition>,
    pub variables: Variables,
    pub scope: Arc<Scope>,
    endpoint: Endpoint,
}

impl Batch {
    pub fn new(app: Arc<App>, caller: Caller, endpoint: Endpoint) -> Self {
        Self { app, caller, endpoint, usage: Arc::default() }
    }

    /// Parses a request and checks it against the limits, before async-graphql does any work on it.
    pub async fn prepare(&self, parameters: Parameters) -> Result<Prepared, ServerError> {
        let Self { app, caller, endpoint, usage } = self;
        let query = match parameters.persisted_query()? {
            Some(persisted) => app.graphql.persisted.text_of(&persisted, parameters.query)?,
            None => parameters.query.unwrap_or_default(),
        };
        let document = self.parse(&query).await?;
        let variables = Variables::from_json(parameters.variables.unwrap_or_default().into());
        let mut request = Request::new(query).variables(variables);
        request.operation_name = parameters.operation_name.filter(|name| !name.is_empty());
        let prices = match endpoint {
            Endpoint::Main => prices::PRICES,
            Endpoint::Subgraph(_) => subgraph::PRICES,
        };
        let argument_bytes_before = usage.argument_bytes.load(Ordering::Relaxed);
        let cost = cost::check(&document, &mut request, prices, usage, app.settings().server.max_page_size)?;
        let argument_bytes = usage.argument_bytes.load(Ordering::Relaxed) - argument_bytes_before;
        Ok(Prepared {
            arguments: Held::of((COPIES_OF_ARGUMENTS * argument_bytes) as usize)?,
            kind: cost::chosen_operation(&document, request.operation_name.as_deref()).map(|chosen| chosen.node.ty),
            scope: Arc::new(Scope::new(app.clone(), caller.clone(), usage.clone())),
            endpoint: *endpoint,
            request,
            document,
            cost,
        })
    }

    async fn parse(&self, query: &str) -> Result<Arc<ExecutableDocument>, ServerError> {
        if query.len() > LONGEST_KEPT_QUERY {
            let query = query.to_owned();
            return Ok(Arc::new(self.app.catalogue.compute(move || Ok(cost::parse(&query))).await??));
        }
        self.app.graphql.parsed.get_or_insert_with(query, || cost::parse(query).map(Arc::new))
    }
}

impl Prepared {
    /// The memory of its arguments counts for as long as the `Held` lasts.
    pub async fn validated(self) -> Result<(Runnable, Held), Response> {
        let Self { request, document, cost, scope, endpoint, arguments: held, .. } = self;
        let engine = &scope.app.graphql;
        let chosen = cost::chosen_operation(&document, request.operation_name.as_deref());
        let definition = chosen.map(|chosen| &chosen.node);
        let verdict = match endpoint {
            Endpoint::Main => engine.schema.validate(&request, &document, definition).await,
            Endpoint::Subgraph(_) => engine.subgraph.validate(&request, &document, definition).await,
        };
        verdict.map_err(with_codes)?;
        let chosen = chosen.ok_or_else(|| failed(Kind::Internal.because("the document has no such operation")))?;
        let operation = flattened(&document, chosen, &request.variables);
        let is_introspection = |field: &Field| matches!(field.name.node.as_str(), "__schema" | "__type");
        if fields_of(&operation.node.selection_set.node).any(is_introspection) {
            held.add((INTROSPECTION_BYTES_PER_COST * cost) as usize).map_err(failed)?;
        }
        Ok((Runnable { operation, variables: request.variables, scope, endpoint }, held))
    }

    pub async fn execute(self) -> Response {
        let (runnable, _arguments) = match self.validated().await {
            Ok(validated) => validated,
            Err(refusal) => return refusal,
        };
        let (scope, endpoint) = (runnable.scope.clone(), runnable.endpoint);
        let engine = &scope.app.graphql;
        scope.finish(match endpoint {
            Endpoint::Main => engine.schema.executor.execute(runnable.into_request()).await,
            Endpoint::Subgraph(chain) => engine.subgraph.executor.execute(runnable.into_request().data(chain)).await,
        })
    }
}

impl Runnable {
    pub fn into_request(self) -> Request {
        let mut request = Request::new("").variables(self.variables).data(self.scope);
        let operations = DocumentOperations::Single(self.operation);
        request.set_parsed_query(ExecutableDocument { operations, fragments: Default::default() });
        request
    }
}
