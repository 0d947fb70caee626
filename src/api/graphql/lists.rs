//! Lists that are written as JSON one item at a time. async-graphql would resolve all items at once, and
//! keep them as a tree of values that takes many times the memory.

use async_graphql::parser::types::Field;
use async_graphql::{ContextSelectionSet, OutputType, Positioned, ServerResult, Value};

use super::Scope;
use super::errors::at_path;
use super::writing::{write_value, written};
use crate::api::output::Output;
use crate::catalogue::budget::{Held, pause};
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
pub(super) use shown_as;

pub struct ListWriter<'a> {
    scope: &'a Scope,
    output: Output,
}

impl<'a> ListWriter<'a> {
    pub fn new(scope: &'a Scope) -> Self {
        Self { scope, output: scope.app.output() }
    }

    /// `write` gives how much of the item came from inner lists, and so has been counted already.
    pub async fn push_with(&mut self, write: impl FnOnce(&mut Output) -> Result<usize>) -> Result<()> {
        let length_before = self.output.len();
        let separator = if self.output.is_empty() { b"[" } else { b"," };
        let counted = self.output.push(separator).and_then(|()| write(&mut self.output));
        let counted = counted.inspect_err(|error| self.scope.note_failed_write(error))?;
        self.scope.count_written(self.output.len() - length_before - counted)?;
        pause().await;
        Ok(())
    }

    /// `ctx` is the list's own, and `index` the item's place in it.
    pub async fn push(
        &mut self,
        ctx: &ContextSelectionSet<'_>,
        field: &Positioned<Field>,
        index: usize,
        item: &impl OutputType,
    ) -> ServerResult<()> {
        let item_context = ctx.with_index(index);
        let value = item.resolve(&item_context, field).await.map_err(|error| item_context.set_error_path(error))?;
        self.push_with(|output| write_value(output, value, Some(&ctx.item.node))).await.map_err(at_path(ctx))
    }

    pub fn finish(mut self) -> Result<Value> {
        if self.output.is_empty() {
            return Ok(Value::List(Vec::new()));
        }
        self.output.push(b"]").inspect_err(|error| self.scope.note_failed_write(error))?;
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

type Make<T> = dyn Fn(&ContextSelectionSet<'_>) -> Result<(T, Held)> + Send + Sync;

/// Something large, which is made when its turn comes and dropped straight after.
pub struct Lazy<T>(Box<Make<T>>);

impl<T> Lazy<T> {
    pub fn new(make: impl Fn(&ContextSelectionSet<'_>) -> Result<(T, Held)> + Send + Sync + 'static) -> Self {
        Self(Box::new(make))
    }
}

impl<T: OutputType> OutputType for Lazy<T> {
    shown_as!(T);

    async fn resolve(&self, ctx: &ContextSelectionSet<'_>, field: &Positioned<Field>) -> ServerResult<Value> {
        pause().await;
        let (item, _held) = Scope::of(ctx).check().and_then(|()| self.0(ctx)).map_err(at_path(ctx))?;
        item.resolve(ctx, field).await
    }
}
