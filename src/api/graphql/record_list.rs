//! A page of metadata, feedback or validations, written as it comes from the store.

use std::marker::PhantomData;

use async_graphql::parser::types::Field;
use async_graphql::{ContextSelectionSet, OutputType, Positioned, ServerResult, Value};
use futures_util::TryStreamExt;

use super::Scope;
use super::engine::charges::charge_item;
use super::engine::errors::at_path;
use super::engine::lists::{ListWriter, shown_as};
use super::record_types::Shown;
use crate::catalogue::RecordQuery;

pub struct RecordList<T> {
    query: RecordQuery,
    shown_as: PhantomData<T>,
}

impl<T> RecordList<T> {
    pub fn of(query: RecordQuery) -> Self {
        Self { query, shown_as: PhantomData }
    }
}

impl<T: Shown> OutputType for RecordList<T> {
    shown_as!(Vec<T>);

    async fn resolve(&self, ctx: &ContextSelectionSet<'_>, field: &Positioned<Field>) -> ServerResult<Value> {
        let scope = Scope::of(ctx);
        let _turn = scope.store_turn.lock().await;
        scope.check().map_err(at_path(ctx))?;
        let mut records = scope.app.catalogue.records(&self.query);
        let mut list = ListWriter::new(scope);
        let mut index = 0;
        while let Some((agent, record)) = records.try_next().await.map_err(at_path(ctx))? {
            let Some(item) = T::new(&agent, record) else { continue };
            let _reservation = charge_item(ctx, item.text_bytes()).map_err(at_path(ctx))?;
            list.push(ctx, field, index, &item).await?;
            index += 1;
        }
        list.finish().map_err(at_path(ctx))
    }
}
