//! Counts the parts of a response towards its size, before they are built.

use std::collections::HashMap;

use async_graphql::Context;

use super::Scope;
use crate::catalogue::error::Result;

/// What a field or list item adds to a response beyond its text.
const ITEM_BYTES: usize = 8;

pub fn text_bytes<'a>(texts: impl IntoIterator<Item = &'a String>) -> usize {
    texts.into_iter().map(|text| text.len() + ITEM_BYTES).sum()
}

/// Charges for a list of objects. Each alias of a field inside them repeats its text.
pub fn charge_list(ctx: &Context<'_>, items: usize, text_bytes: usize) -> Result<()> {
    let names: Vec<&str> = ctx.field().selection_set().map(|field| field.name()).collect();
    let mut repeats: HashMap<&str, usize> = HashMap::new();
    names.iter().for_each(|name| *repeats.entry(name).or_default() += 1);
    Scope::of(ctx).charge(items * names.len() * ITEM_BYTES + text_bytes * repeats.into_values().max().unwrap_or(1))
}

/// Charges for one field's text, and passes it on.
pub fn charged_text<'a>(ctx: &Context<'_>, text: Option<&'a str>) -> Result<Option<&'a str>> {
    Scope::of(ctx).charge(ITEM_BYTES + text.map_or(0, str::len)).map(|()| text)
}

/// Charges for one field's list of texts, and passes it on.
pub fn charged_texts<'a>(ctx: &Context<'_>, texts: impl IntoIterator<Item = &'a String>) -> Result<Vec<&'a String>> {
    let texts: Vec<&String> = texts.into_iter().collect();
    Scope::of(ctx).charge(text_bytes(texts.iter().copied())).map(|()| texts)
}

/// Charges for small parts of an agent by their stored size, and gives them as output types.
pub fn charged<T: Clone + serde::Serialize, Shown: From<T>>(ctx: &Context<'_>, items: &[T]) -> Result<Vec<Shown>> {
    let bytes = postcard::serialize_with_flavor(items, postcard::ser_flavors::Size::default()).unwrap_or_default();
    charge_list(ctx, items.len(), bytes)?;
    Ok(items.iter().cloned().map(Shown::from).collect())
}
