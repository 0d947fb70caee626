//! Takes one request from its text to its answer.

use std::sync::Arc;

use async_graphql::parser::types::{
    DocumentOperations, ExecutableDocument, Field, OperationDefinition, OperationType, SelectionSet,
};
use async_graphql::{Positioned, Request, ServerError, Variables};

use super::answer::Answer;
use super::cost::{self, Cost};
use super::flatten::{fields_of, flattened};
use super::scope::{Scope, Usage};
use super::{LONGEST_KEPT_QUERY, persisted};
use crate::api::App;
use crate::api::access::Caller;
use crate::api::graphql::{prices, subgraph};
use crate::catalogue::budget::{Lane, Reservation};
use crate::catalogue::error::{Kind, Result, bad_input};

/// An argument is copied for validation and for execution, and then becomes a filter.
const COPIES_OF_ARGUMENTS: u64 = 6;
/// Introspection is answered as a tree of values, and its cost counts them generously.
const INTROSPECTION_BYTES_PER_COST: u64 = 64;

/// Which schema a request is for.
#[derive(Clone, Copy)]
pub enum Api {
    Main,
    Subgraph(subgraph::Chain),
}

/// Refuses what is no GraphQL request at all.
pub fn well_formed(request: Request) -> Result<Request> {
    if persisted::named_in(&request)?.is_none() && request.query.is_empty() {
        return Err(bad_input("`request`: missing field `query`"));
    }
    Ok(request)
}

/// What the requests of one batch have in common. A request on its own is a batch of one.
pub struct Batch {
    pub app: Arc<App>,
    pub caller: Caller,
    pub usage: Arc<Usage>,
    api: Api,
}

/// A request that is within the limits.
pub struct Prepared {
    request: Request,
    document: Arc<ExecutableDocument>,
    cost: Cost,
    /// Of the operation that will run.
    pub kind: Option<OperationType>,
    pub scope: Arc<Scope>,
    api: Api,
}

/// The operation of a valid request, flattened.
#[derive(Clone)]
pub struct Operation {
    pub definition: Positioned<OperationDefinition>,
    pub variables: Variables,
}

impl Batch {
    pub fn new(app: Arc<App>, caller: Caller, api: Api) -> Self {
        Self { app, caller, api, usage: Arc::default() }
    }

    /// Parses a request and checks it against the limits, before async-graphql does any work on it.
    pub async fn prepare(&self, mut request: Request) -> Result<Prepared, ServerError> {
        let Self { app, caller, api, usage } = self;
        app.graphql.persisted.fill_in(&mut request)?;
        request.operation_name.take_if(|name| name.is_empty());
        let document = self.parse(&request.query).await?;
        let prices = match api {
            Api::Main => prices::PRICES,
            Api::Subgraph(_) => subgraph::PRICES,
        };
        let cost = cost::check(&document, &mut request, prices, usage, app.settings().server.max_page_size)?;
        let caller = caller.clone().with_permit(caller.permit.in_lane(cost.lane));
        Ok(Prepared {
            kind: cost::chosen_operation(&document, request.operation_name.as_deref()).map(|chosen| chosen.node.ty),
            scope: Arc::new(Scope::new(app.clone(), caller, usage.clone())),
            api: *api,
            request,
            document,
            cost,
        })
    }

    async fn parse(&self, query: &str) -> Result<Arc<ExecutableDocument>, ServerError> {
        if query.len() <= LONGEST_KEPT_QUERY {
            return self.app.graphql.parsed.get_or_insert_with(query, || cost::parse(query).map(Arc::new));
        }
        let permit = self.caller.permit.in_lane(Lane::of_text(query.len()));
        let query = query.to_owned();
        let parsed = permit.compute(move |_| Ok(cost::parse(&query))).await?;
        parsed.map(Arc::new)
    }
}

impl Prepared {
    /// The reservation stands for the memory of the arguments.
    pub async fn validated(self) -> Result<(Operation, Reservation), Answer> {
        let Self { request, document, cost, scope, api, .. } = self;
        let reservation =
            scope.reserve((COPIES_OF_ARGUMENTS * cost.argument_bytes) as usize).map_err(Answer::refused)?;
        let engine = &scope.app.graphql;
        let chosen = cost::chosen_operation(&document, request.operation_name.as_deref());
        let definition = chosen.map(|chosen| &chosen.node);
        let verdict = match api {
            Api::Main => engine.main.validate(&request, &document, definition).await,
            Api::Subgraph(_) => engine.subgraph.validate(&request, &document, definition).await,
        };
        verdict.map_err(Answer::invalid)?;
        let chosen =
            chosen.ok_or_else(|| Answer::refused(Kind::Internal.because("the document has no such operation")))?;
        let definition = flattened(&document, chosen, &request.variables).map_err(Answer::refused)?;
        let operation = Operation { definition, variables: request.variables };
        let is_introspection = |field: &Field| matches!(field.name.node.as_str(), "__schema" | "__type");
        if fields_of(operation.selections()).any(is_introspection) {
            reservation.add((INTROSPECTION_BYTES_PER_COST * cost.points) as usize).map_err(Answer::refused)?;
        }
        Ok((operation, reservation))
    }

    /// For a query or a mutation.
    pub async fn execute(self) -> Answer {
        let permit = self.scope.permit().clone();
        permit.run(self.execute_in_lane()).await
    }

    async fn execute_in_lane(self) -> Answer {
        let scope = self.scope.clone();
        let api = self.api;
        let (operation, _arguments) = match self.validated().await {
            Ok(validated) => validated,
            Err(refusal) => return refusal,
        };
        let selections = operation.selections().clone();
        let request = operation.into_request(&scope);
        let engine = &scope.app.graphql;
        let (response, types) = match api {
            Api::Main => (engine.main.executor.execute(request).await, &engine.main.types),
            Api::Subgraph(chain) => {
                (engine.subgraph.executor.execute(request.data(chain)).await, &engine.subgraph.types)
            }
        };
        scope.answer(response, &selections, types)
    }
}

impl Operation {
    pub fn selections(&self) -> &SelectionSet {
        &self.definition.node.selection_set.node
    }

    pub fn into_request(self, scope: &Arc<Scope>) -> Request {
        let mut request = Request::new("").variables(self.variables).data(scope.clone());
        let operations = DocumentOperations::Single(self.definition);
        request.set_parsed_query(ExecutableDocument { operations, fragments: Default::default() });
        request
    }
}
