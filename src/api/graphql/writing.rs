//! Writes a response as JSON. Its lists are JSON already, and travel through async-graphql as binary values.

use async_graphql::parser::types::{Selection, SelectionSet};
use async_graphql::{Response, Value};

use super::errors::never_ran;
use crate::api::output::Output;
use crate::catalogue::error::Result;

/// Stands for JSON that has been written: a list of its pieces.
pub fn written(output: Output) -> Value {
    Value::List(output.into_pieces().into_iter().map(Value::Binary).collect())
}

/// With `selections`, an object's fields come in their order, and not in that in which they finished.
/// The value is freed as it is written. Gives how many of the bytes had been written before.
pub fn write_value(output: &mut Output, value: Value, selections: Option<&SelectionSet>) -> Result<usize> {
    let mut prewritten = 0;
    match value {
        Value::List(pieces) if matches!(pieces.first(), Some(Value::Binary(_))) => {
            for piece in pieces {
                let Value::Binary(piece) = piece else { continue };
                prewritten += piece.len();
                output.push_piece(piece)?;
            }
        }
        Value::List(items) => {
            output.push(b"[")?;
            for (index, item) in items.into_iter().enumerate() {
                output.push(if index == 0 { b"" } else { b"," })?;
                prewritten += write_value(output, item, selections)?;
            }
            output.push(b"]")?;
        }
        Value::Object(mut fields) => {
            output.push(b"{")?;
            let mut ordered = Vec::with_capacity(fields.len());
            for selection in selections.iter().flat_map(|selections| &selections.items) {
                let Selection::Field(field) = &selection.node else { continue };
                let entry = fields.swap_remove_entry(&field.node.response_key().node);
                ordered.extend(entry.map(|entry| (entry, Some(&field.node.selection_set.node))));
            }
            ordered.extend(fields.into_iter().map(|entry| (entry, None)));
            for (index, ((name, value), inner)) in ordered.into_iter().enumerate() {
                output.push(if index == 0 { b"" } else { b"," })?;
                output.append(&name)?;
                output.push(b":")?;
                prewritten += write_value(output, value, inner)?;
            }
            output.push(b"}")?;
        }
        scalar => output.append(&scalar)?,
    }
    Ok(prewritten)
}

pub fn write_response(output: &mut Output, response: Response) -> Result<()> {
    let has_data = !never_ran(&response);
    output.push(b"{")?;
    if has_data {
        output.push(b"\"data\":")?;
        write_value(output, response.data, None)?;
    }
    if !has_data || !response.errors.is_empty() {
        output.push(if has_data { b",\"errors\":" } else { b"\"errors\":" })?;
        output.append(&response.errors)?;
    }
    output.push(b"}")
}
