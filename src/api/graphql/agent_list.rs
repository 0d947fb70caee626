//! `[Agent!]!`. When only scalar fields are selected, its rows go straight to JSON in one loop.
//! That answers the Agentic Trust client's 43 fields five times as fast.

use std::sync::Arc;

use async_graphql::parser::types::{Field, SelectionSet};
use async_graphql::{ContextSelectionSet, OutputType, Positioned, ServerResult, Value};
use serde_json::value::RawValue;

use super::Scope;
use super::agent::{AgentNode, Row, times_for};
use super::agent_fields::{ScalarField, Source, scalar_field};
use super::engine::errors::at_path;
use super::engine::flatten::fields_of;
use super::engine::lists::{ListWriter, shown_as};
use super::loading::{Loader, Times};
use crate::api::output::Output;
use crate::catalogue::error::{Kind, Result};
use crate::catalogue::{Hit, RowFormat};
use crate::text::digest::digest;

/// Longer rows would push many others out of the cache.
const MOST_KEPT_COLUMNS: usize = 16;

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

/// Names the JSON that these columns give. `None` if one of them needs more than the agent's row.
fn row_format(columns: &[Column]) -> Option<RowFormat> {
    let needs_only_row = |field: &ScalarField| matches!(field.source, Source::Row(_));
    if columns.len() > MOST_KEPT_COLUMNS || !columns.iter().filter_map(|column| column.field).all(needs_only_row) {
        return None;
    }
    let shape: String =
        columns.iter().flat_map(|column| [column.lead.as_str(), column.field.map_or("", |field| field.name)]).collect();
    Some(RowFormat { name: "graphql", variant: Some(digest(shape) as i64) })
}

fn write_row(
    scope: &Scope,
    output: &mut Output,
    hit: &Hit,
    columns: &[Column],
    card_times: Option<&Times>,
) -> Result<()> {
    let row = Row::new(hit, hit.agent()?);
    for Column { lead, field } in columns {
        output.push(lead.as_bytes())?;
        match field {
            Some(field) => output.append(&row.read(scope, field, card_times)?)?,
            None => output.append(&"Agent")?,
        }
    }
    output.push(b"}")
}

/// A front end asks for the same few fields of the same first agents again and again.
/// Keeping their JSON answers it 12% faster.
fn write_kept_row(scope: &Scope, output: &mut Output, hit: &Hit, columns: &[Column], format: RowFormat) -> Result<()> {
    let render = || {
        let mut row = scope.output();
        write_row(scope, &mut row, hit, columns, None)?;
        serde_json::from_slice::<Box<RawValue>>(&row.joined()?)
            .map_err(|error| Kind::Internal.because(error.to_string()))
    };
    output.push(hit.rendered(format, render)?.get().as_bytes())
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
        let format = row_format(columns);
        let mut list = ListWriter::new(scope);
        for hit in self.0.hits() {
            let write = |output: &mut Output| match format {
                Some(format) => write_kept_row(scope, output, hit, columns, format),
                None => write_row(scope, output, hit, columns, card_times),
            };
            list.push_with(|output| write(output).map(|()| 0)).await?;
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
