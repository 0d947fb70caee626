//! `[Agent!]!`. When only scalar fields are selected, its rows go straight to JSON in one loop.

use std::sync::Arc;

use async_graphql::parser::types::{Field, SelectionSet};
use async_graphql::{ContextSelectionSet, OutputType, Positioned, ServerResult, Value};

use super::Scope;
use super::agent::{AgentNode, Row, times_for};
use super::agent_fields::{ScalarField, scalar_field};
use super::errors::at_path;
use super::flatten::fields_of;
use super::lists::{ListWriter, shown_as};
use super::loading::Loader;
use crate::api::output::Output;
use crate::catalogue::Hit;
use crate::catalogue::error::Result;

pub struct AgentList(Arc<Loader>);

struct Column {
    /// The JSON between the value before and this one.
    lead: String,
    /// `None` for `__typename`.
    field: Option<&'static ScalarField>,
}

/// `None` unless there are fields, and all are scalars.
fn scalar_columns(selections: &SelectionSet) -> Option<Vec<Column>> {
    let column = |(index, selected): (usize, &Field)| {
        let field = if selected.name.node == "__typename" { None } else { Some(scalar_field(&selected.name.node)?) };
        // A GraphQL name needs no escapes.
        let lead = [if index == 0 { "{\"" } else { ",\"" }, &selected.response_key().node, "\":"].concat();
        Some(Column { lead, field })
    };
    fields_of(selections).enumerate().map(column).collect::<Option<Vec<_>>>().filter(|columns| !columns.is_empty())
}

impl AgentList {
    pub fn of(hits: &[Hit]) -> Self {
        Self(Loader::of_hits(hits))
    }

    async fn write_scalars(&self, scope: &Scope, columns: &[Column]) -> Result<Value> {
        let mut card_times = None;
        for field in columns.iter().filter_map(|column| column.field) {
            card_times = card_times.or(times_for(field, &self.0, scope).await);
        }
        let mut list = ListWriter::new(scope);
        for hit in self.0.hits() {
            let write_row = |output: &mut Output| {
                let row = Row::new(hit, hit.agent()?);
                for Column { lead, field } in columns {
                    output.push(lead.as_bytes())?;
                    match field {
                        Some(field) => output.append(&row.read(field, card_times)?)?,
                        None => output.append(&"Agent")?,
                    }
                }
                output.push(b"}").map(|()| 0)
            };
            list.push_with(write_row).await?;
        }
        list.finish()
    }
}

impl OutputType for AgentList {
    shown_as!(Vec<AgentNode>);

    async fn resolve(&self, ctx: &ContextSelectionSet<'_>, field: &Positioned<Field>) -> ServerResult<Value> {
        let scope = Scope::of(ctx);
        if let Some(columns) = scalar_columns(&ctx.item.node) {
            return self.write_scalars(scope, &columns).await.map_err(at_path(ctx));
        }
        let mut list = ListWriter::new(scope);
        for index in 0..self.0.hits().len() {
            list.push(ctx, field, index, &AgentNode::lazy(&self.0, index)).await?;
        }
        list.finish().map_err(at_path(ctx))
    }
}
