//! Runs a subscription: its resolver once, and then its selections for each event.
//!
//! async-graphql's own stream would keep the whole request, and a filter is large in that form.

use std::sync::Arc;

use async_graphql::parser::types::{OperationType, Selection, SelectionSet};
use async_graphql::{Value, Variables};
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};

use super::answer::Answer;
use super::cost::bytes_of;
use super::flatten::fields_of;
use super::request::{Operation, Prepared};
use super::scope::Scope;
use crate::api::App;
use crate::api::access::Caller;
use crate::api::graphql::subscription::Watch;
use crate::catalogue::AgentChange;
use crate::catalogue::budget::{Lane, Permit, StandingRoom};
use crate::catalogue::error::Result;

/// The stream and its task, before any filter or selection.
const BYTES_PER_SUBSCRIPTION: usize = 8 << 10;
const BYTES_PER_SELECTION: usize = 256;
/// A value in memory, against what the limit on arguments counts for it.
const BYTES_PER_ARGUMENT_BYTE: usize = 3;

struct Subscriber {
    app: Arc<App>,
    caller: Caller,
    watch: Arc<Watch>,
    /// The query that answers one event.
    operation: Operation,
    _room: StandingRoom,
}

/// Fails with the one answer of a subscription that cannot start.
pub async fn subscribe(prepared: Prepared) -> Result<BoxStream<'static, Answer>, Answer> {
    let scope = prepared.scope.clone();
    let (mut operation, _arguments) = prepared.validated().await?;
    let mut opening = operation.clone();
    // A subscription's root cannot be asked for its type.
    opening.definition.node.selection_set.node.items.pop();
    if let Some(failure) = scope.app.graphql.main.executor.execute_stream(opening.into_request(&scope)).next().await {
        return Err(Answer::executed(None, failure.errors));
    }
    // Its only field may have been skipped.
    let Some(watch) = scope.watch.get().cloned() else { return Ok(stream::empty().boxed()) };
    operation.definition.node.ty = OperationType::Query;
    let bytes = BYTES_PER_SUBSCRIPTION + watch.bytes() + strip_arguments(&mut operation);
    let _room = scope.app.catalogue.budget.standing_room(bytes).map_err(Answer::refused)?;
    let changes = scope.app.catalogue.clone().changes(scope.permit().clone(), watch.start, scope.app.stop.clone());
    let subscriber =
        Arc::new(Subscriber { app: scope.app.clone(), caller: scope.caller.clone(), watch, operation, _room });
    let answers = changes.filter_map(move |change| {
        let lane = change.as_ref().map_or(Lane::Quick, |change| subscriber.watch.lane_for(change));
        let permit = subscriber.caller.permit.in_lane(lane);
        let answering = subscriber.clone().answer(permit.clone(), change).boxed();
        async move { permit.run(answering).await }
    });
    Ok(answers.boxed())
}

impl Subscriber {
    /// `None` for a change that the filter does not see.
    async fn answer(self: Arc<Self>, permit: Permit, change: Result<Arc<AgentChange>>) -> Option<Answer> {
        let event = match change {
            Ok(change) => self.watch.see(&self.app.catalogue, &change).await.transpose()?,
            Err(error) => Err(error),
        };
        let scope = Arc::new(Scope::new(self.app.clone(), self.caller.clone().with_permit(permit), Arc::default()));
        let request = self.operation.clone().into_request(&scope).data(event);
        let engine = &self.app.graphql;
        let response = engine.events.execute(request).boxed().await;
        Some(scope.answer(response, self.operation.selections(), &engine.main.types))
    }
}

/// Drops the filter from the operation, and gives about how much memory the rest takes.
fn strip_arguments(operation: &mut Operation) -> usize {
    let definition = &mut operation.definition.node;
    for selection in &mut definition.selection_set.node.items {
        if let Selection::Field(root_field) = &mut selection.node {
            root_field.node.arguments = Vec::new();
        }
    }
    // The defaults are among the variables by now.
    for variable in &mut definition.variable_definitions {
        variable.node.default_value = None;
    }
    let mut sent = std::mem::take(&mut operation.variables);
    let selection_bytes = keep_used(&definition.selection_set.node, &mut sent, &mut operation.variables);
    let variable_bytes: u64 = operation.variables.values().map(bytes_of).sum();
    let definition_bytes = BYTES_PER_SELECTION * definition.variable_definitions.len();
    selection_bytes + definition_bytes + BYTES_PER_ARGUMENT_BYTE * variable_bytes as usize
}

/// Moves the variables that the selections use, and gives the size of the selections.
fn keep_used(selections: &SelectionSet, sent: &mut Variables, kept: &mut Variables) -> usize {
    let mut bytes = 0;
    for field in fields_of(selections) {
        for (_, argument) in &field.arguments {
            let Ok(literal) = argument.node.clone().into_const_with(|name| {
                kept.extend(sent.remove_entry(&name));
                Ok::<_, std::convert::Infallible>(Value::Null)
            });
            bytes += BYTES_PER_ARGUMENT_BYTE * bytes_of(&literal) as usize;
        }
        bytes += BYTES_PER_SELECTION + field.response_key().node.len();
        bytes += keep_used(&field.selection_set.node, sent, kept);
    }
    bytes
}
