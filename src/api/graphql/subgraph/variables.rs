//! In a subgraph's filter a null is a condition, so it must differ from a variable that was not sent.

use async_graphql::parser::types::Field;
use async_graphql::{Context, Value};
use async_graphql_value::Value as Written;

/// Removes from a field's `where` each condition whose variable was not sent, as the specification
/// asks. async-graphql reads those as null.
pub fn drop_absent_variables(ctx: &Context<'_>, conditions: &mut Value) {
    let field: &Field = &ctx.item.node;
    if let Some(written) = field.get_argument("where") {
        drop_within(&written.node, conditions, &|name| ctx.query_env.variables.contains_key(name));
    }
}

fn drop_within(written: &Written, value: &mut Value, was_sent: &dyn Fn(&str) -> bool) {
    match (written, value) {
        (Written::Object(written), Value::Object(fields)) => fields.retain(|name, value| match written.get(name) {
            Some(Written::Variable(variable)) => was_sent(variable),
            Some(written) => {
                drop_within(written, value, was_sent);
                true
            }
            None => true,
        }),
        (Written::List(written), Value::List(items)) => {
            written.iter().zip(items).for_each(|(written, item)| drop_within(written, item, was_sent));
        }
        _ => {}
    }
}
