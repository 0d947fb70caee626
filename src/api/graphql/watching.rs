//! Opens a subscription so that little of its request stays in memory.
//!
//! async-graphql keeps a request for as long as its stream lasts, and a filter is large in that form. So the
//! request runs twice: whole, to make the watch, and then without its root field's arguments, to follow it.

use async_graphql::parser::types::{Selection, SelectionSet};
use async_graphql::{Response, Value, Variables};
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};

use super::cost::bytes_of;
use super::errors::failed;
use super::flatten::fields_of;
use super::request::{Prepared, Runnable};

/// The stream and its task, before any filter or selection.
const BYTES_PER_SUBSCRIPTION: usize = 8 << 10;
const BYTES_PER_SELECTION: usize = 256;
/// A value in memory, against what the limit on arguments counts for it.
const BYTES_PER_ARGUMENT_BYTE: usize = 3;

/// Fails with the one response of a subscription that cannot start.
pub async fn subscribe(prepared: Prepared) -> Result<BoxStream<'static, Response>, Response> {
    let (mut runnable, _arguments) = prepared.validated().await?;
    let scope = runnable.scope.clone();
    let schema = &scope.app.graphql.schema.executor;
    if let Some(refusal) = schema.execute_stream(runnable.clone().into_request()).next().await {
        return Err(scope.finish(refusal));
    }
    // Its only field may have been skipped.
    let Some(watch) = scope.watch.get() else { return Ok(stream::empty().boxed()) };
    let bytes = BYTES_PER_SUBSCRIPTION + watch.bytes() + strip_arguments(&mut runnable);
    let room = scope.app.catalogue.budget.standing_room(bytes).map_err(failed)?;
    let responses = schema.execute_stream(runnable.into_request()).map({
        let scope = scope.clone();
        move |response| {
            let _kept_while_open = &room;
            let response = scope.finish(response);
            scope.begin_next_response();
            response
        }
    });
    Ok(responses.boxed())
}

/// Gives about how much memory the rest of the request takes.
fn strip_arguments(runnable: &mut Runnable) -> usize {
    let operation = &mut runnable.operation.node;
    for selection in &mut operation.selection_set.node.items {
        if let Selection::Field(root_field) = &mut selection.node {
            root_field.node.arguments = Vec::new();
        }
    }
    // The defaults are among the variables by now.
    operation.variable_definitions.iter_mut().for_each(|definition| definition.node.default_value = None);
    let mut sent = std::mem::take(&mut runnable.variables);
    let selection_bytes = keep_used(&operation.selection_set.node, &mut sent, &mut runnable.variables);
    let variable_bytes: u64 = runnable.variables.values().map(bytes_of).sum();
    let definition_bytes = BYTES_PER_SELECTION * operation.variable_definitions.len();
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
