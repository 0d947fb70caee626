//! Counts the parts of a response towards its size, before they are built.

use std::collections::HashMap;

use async_graphql::parser::types::SelectionSet;
use async_graphql::{Context, ContextSelectionSet};

use super::flatten::fields_of;
use super::lists::List;
use super::scope::Scope;
use crate::catalogue::budget::Reservation;
use crate::catalogue::error::Result;

/// What a field or list item adds to a response beyond its text.
const ITEM_BYTES: usize = 8;

pub fn text_bytes<'a>(texts: impl IntoIterator<Item = &'a String>) -> usize {
    texts.into_iter().map(|text| text.len() + ITEM_BYTES).sum()
}

pub fn stored_bytes(items: &[impl serde::Serialize]) -> usize {
    postcard::serialize_with_flavor(items, postcard::ser_flavors::Size::default()).unwrap_or_default()
}

/// Each alias of a field inside the objects repeats its text.
fn list_bytes(selections: &SelectionSet, items: usize, text_bytes: usize) -> usize {
    let mut repeats: HashMap<&str, usize> = HashMap::new();
    fields_of(selections).for_each(|field| *repeats.entry(&field.name.node).or_default() += 1);
    items * fields_of(selections).count() * ITEM_BYTES + text_bytes * repeats.into_values().max().unwrap_or(1)
}

/// Charges for a list of objects.
pub fn charge_list(ctx: &Context<'_>, items: usize, text_bytes: usize) -> Result<()> {
    Scope::of(ctx).charge(list_bytes(&ctx.item.node.selection_set.node, items, text_bytes))
}

/// Charges for one object of a list, until it has been written. Texts that are not selected then never add up.
pub fn charge_item(ctx: &ContextSelectionSet<'_>, text_bytes: usize) -> Result<Reservation> {
    Scope::of(ctx).charge_item(list_bytes(&ctx.item.node, 1, text_bytes))
}

/// Charges for one field's text, and passes it on.
pub fn charged_text<'a>(ctx: &Context<'_>, text: Option<&'a str>) -> Result<Option<&'a str>> {
    Scope::of(ctx).charge(ITEM_BYTES + text.map_or(0, str::len)).map(|()| text)
}

/// Charges for one field's list of texts, and passes it on.
pub fn charged_texts<'a>(ctx: &Context<'_>, texts: impl IntoIterator<Item = &'a String>) -> Result<List<&'a String>> {
    let texts: Vec<&String> = texts.into_iter().collect();
    Scope::of(ctx).charge(text_bytes(texts.iter().copied())).map(|()| texts.into())
}

/// Charges for small parts of an agent by their stored size, and gives them as output types.
pub fn charged<T: Clone + serde::Serialize, Shown: From<T>>(ctx: &Context<'_>, items: &[T]) -> Result<List<Shown>> {
    charge_list(ctx, items.len(), stored_bytes(items))?;
    Ok(items.iter().cloned().map(Shown::from).collect())
}
