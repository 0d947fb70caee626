//! Null propagation: a field that failed becomes null, and so does each parent that cannot do without it.

use async_graphql::Value;
use async_graphql::parser::types::SelectionSet;
use async_graphql::registry::{MetaTypeName, Registry};

use super::flatten::{TYPE_KEY, fields_of};
use super::writing::is_written;

/// Gives false if the value is now null although its type forbids that.
pub fn complete(value: &mut Value, type_name: &str, selections: &SelectionSet, types: &Registry) -> bool {
    let is_whole = match (MetaTypeName::create(type_name), &mut *value) {
        (MetaTypeName::NonNull(inner), value) => {
            return complete(value, inner, selections, types) && *value != Value::Null;
        }
        // Each of its items was completed before it was written.
        (_, Value::List(items)) if is_written(items) => true,
        (MetaTypeName::List(item_type), Value::List(items)) => {
            items.iter_mut().all(|item| complete(item, item_type, selections, types))
        }
        (_, Value::Object(fields)) => {
            let object_type = match fields.get(TYPE_KEY) {
                Some(Value::String(name)) => types.types.get(name),
                _ => None,
            };
            fields_of(selections).all(|field| {
                let declared = object_type.and_then(|object_type| object_type.field_by_name(&field.name.node));
                let value = fields.entry(field.response_key().node.clone()).or_default();
                // Only introspection is not declared.
                declared.is_none_or(|declared| complete(value, &declared.ty, &field.selection_set.node, types))
            })
        }
        _ => true,
    };
    if !is_whole {
        *value = Value::Null;
    }
    true
}
