//! Writes values as JSON, with each object's fields in the order asked for.

use async_graphql::Value;
use async_graphql::parser::types::SelectionSet;

use super::flatten::fields_of;
use crate::api::output::Output;
use crate::catalogue::error::Result;

/// Stands for JSON that has been written: a list of its pieces.
pub fn written(output: Output) -> Value {
    Value::List(output.into_pieces().into_iter().map(Value::Binary).collect())
}

pub fn is_written(items: &[Value]) -> bool {
    matches!(items.first(), Some(Value::Binary(_)))
}

/// The value is freed as it is written. Gives how many of the bytes had been written before.
pub fn write_value(output: &mut Output, value: Value, selections: &SelectionSet) -> Result<usize> {
    let mut prewritten = 0;
    match value {
        Value::List(pieces) if is_written(&pieces) => {
            for piece in pieces {
                let Value::Binary(piece) = piece else { continue };
                prewritten += piece.len();
                output.push_piece(piece)?;
            }
        }
        scalar if selections.items.is_empty() => output.append(&scalar)?,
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
            for (index, field) in fields_of(selections).enumerate() {
                let key = &field.response_key().node;
                output.push(if index == 0 { b"" } else { b"," })?;
                output.append(key)?;
                output.push(b":")?;
                let value = fields.swap_remove(key).unwrap_or_default();
                prewritten += write_value(output, value, &field.selection_set.node)?;
            }
            output.push(b"}")?;
        }
        null => output.append(&null)?,
    }
    Ok(prewritten)
}
