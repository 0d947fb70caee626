//! Takes one request from its parameters to its response, whatever carried it.

use std::sync::Arc;

use async_graphql::parser::types::{ExecutableDocument, OperationType};
use async_graphql::{Request, Response, ServerError, Variables};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::persisted::PersistedQuery;
use super::scope::{Scope, Usage};
use super::{cost, prices, subgraph};
use crate::api::access::Caller;
use crate::api::{App, wire};
use crate::catalogue::error::{Result, bad_input};

/// Longer documents are parsed off the serving threads, and not kept.
const LONGEST_KEPT_QUERY: usize = 4096;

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
    pub request: Request,
    /// Of the operation that will run.
    pub kind: Option<OperationType>,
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
        let kind = cost::check(&document, &mut request, prices, usage, app.settings().server.max_page_size)?;
        if let Endpoint::Subgraph(chain) = endpoint {
            request = request.data(*chain);
        }
        request.set_parsed_query(Arc::unwrap_or_clone(document));
        let scope = Arc::new(Scope::new(app.clone(), caller.clone(), usage.clone()));
        Ok(Prepared { request: request.data(scope.clone()), kind, scope, endpoint: *endpoint })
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
    pub async fn execute(self) -> Response {
        let engine = &self.scope.app.graphql;
        self.scope.finish(match self.endpoint {
            Endpoint::Main => engine.schema.execute(self.request).await,
            Endpoint::Subgraph(_) => engine.subgraph.execute(self.request).await,
        })
    }
}
