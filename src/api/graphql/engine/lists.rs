//! Lists that are written as JSON one item at a time. async-graphql would resolve all items at once, and
//! keep them as a tree of values that takes many times the memory.

use async_graphql::parser::types::Field;
use async_graphql::{ContextSelectionSet, OutputType, Positioned, ServerResult, Value};

use super::completion::complete;
use super::errors::at_path;
use super::scope::Scope;
use super::writing::{write_value, written};
use crate::api::output::Output;
use crate::catalogue::budget::Reservation;
use crate::catalogue::error::Result;

/// Makes a type appear in the schema as another one.
macro_rules! shown_as {
    ($type:ty) => {
        fn type_name() -> std::borrow::Cow<'static, str> {
            <$type as async_graphql::OutputType>::type_name()
        }

        fn qualified_type_name() -> String {
            <$type as async_graphql::OutputType>::qualified_type_name()
        }

        fn create_type_info(registry: &mut async_graphql::registry::Registry) -> String {
            <$type as async_graphql::OutputType>::create_type_info(registry)
        }
    };
}
pub(crate) use shown_as;

pub struct ListWriter<'a> {
    scope: &'a Scope,
    output: Output,
    /// An item is null and must not be, so the whole list is.
    is_null: bool,
}

impl<'a> ListWriter<'a> {
    pub fn new(scope: &'a Scope) -> Self {
        Self { scope, output: scope.output(), is_null: false }
    }

    /// `write` gives how much of the item came from inner lists, and so has been counted already.
    pub async fn push_with(&mut self, write: impl FnOnce(&mut Output) -> Result<usize>) -> Result<()> {
        let length_before = self.output.len();
        let separator = if self.output.is_empty() { b"[" } else { b"," };
        let counted = self.output.push(separator).and_then(|()| write(&mut self.output));
        let counted = self.scope.fatal(counted)?;
        self.scope.count_written(self.output.len() - length_before - counted)?;
        self.scope.permit().pause().await;
        Ok(())
    }

    /// `ctx` is the list's own, and `index` the item's place in it.
    pub async fn push<T: OutputType>(
        &mut self,
        ctx: &ContextSelectionSet<'_>,
        field: &Positioned<Field>,
        index: usize,
        item: &T,
    ) -> ServerResult<()> {
        let item_context = ctx.with_index(index);
        let mut value = item.resolve(&item_context, field).await.map_err(|error| item_context.set_error_path(error))?;
        let selections = &ctx.item.node;
        let has_errors = ctx.query_env.errors.lock().is_ok_and(|errors| !errors.is_empty());
        if has_errors && !complete(&mut value, &T::qualified_type_name(), selections, &ctx.schema_env.registry) {
            self.is_null = true;
        }
        self.push_with(|output| write_value(output, value, selections)).await.map_err(at_path(ctx))
    }

    pub fn finish(mut self) -> Result<Value> {
        if self.is_null {
            return Ok(Value::Null);
        }
        if self.output.is_empty() {
            return Ok(Value::List(Vec::new()));
        }
        self.scope.fatal(self.output.push(b"]"))?;
        Ok(written(self.output))
    }
}

/// Takes the place of `Vec` wherever a client or an agent decides the length.
pub struct List<T>(Vec<T>);

impl<T> List<T> {
    pub fn items(&self) -> &[T] {
        &self.0
    }
}

impl<T> From<Vec<T>> for List<T> {
    fn from(items: Vec<T>) -> Self {
        Self(items)
    }
}

impl<T> FromIterator<T> for List<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self(items.into_iter().collect())
    }
}

impl<T: OutputType> OutputType for List<T> {
    shown_as!(Vec<T>);

    async fn resolve(&self, ctx: &ContextSelectionSet<'_>, field: &Positioned<Field>) -> ServerResult<Value> {
        let mut list = ListWriter::new(Scope::of(ctx));
        for (index, item) in self.0.iter().enumerate() {
            list.push(ctx, field, index, item).await?;
        }
        list.finish().map_err(at_path(ctx))
    }
}

type Make<T> = dyn Fn(&ContextSelectionSet<'_>) -> Result<(T, Reservation)> + Send + Sync;

/// Something large, which is made when its turn comes and dropped straight after.
pub struct Lazy<T>(Box<Make<T>>);

impl<T> Lazy<T> {
    pub fn new(make: impl Fn(&ContextSelectionSet<'_>) -> Result<(T, Reservation)> + Send + Sync + 'static) -> Self {
        Self(Box::new(make))
    }
}

impl<T: OutputType> OutputType for Lazy<T> {
    shown_as!(T);

    async fn resolve(&self, ctx: &ContextSelectionSet<'_>, field: &Positioned<Field>) -> ServerResult<Value> {
        let scope = Scope::of(ctx);
        scope.permit().pause().await;
        let (item, _reservation) = scope.check().and_then(|()| self.0(ctx)).map_err(at_path(ctx))?;
        item.resolve(ctx, field).await
    }
}
