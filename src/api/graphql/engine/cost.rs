//! Refuses a document that is too deep or too costly, in time linear in its length.

use std::collections::HashMap;
use std::sync::atomic::Ordering;

use async_graphql::parser::types::{
    Directive, ExecutableDocument, Field, OperationDefinition, OperationType, Selection, SelectionSet,
};
use async_graphql::{Name, Positioned, Request, ServerError, Value, Variables};
use async_graphql_value::Value as Written;

use super::errors::code;
use super::scope::Usage;
use crate::api::graphql::prices::{Price, PriceList};
use crate::catalogue::budget::Lane;
use crate::catalogue::error::{Kind, RequestError, Result};
use crate::limits::{GRAPHQL_ARGUMENT_BYTES, GRAPHQL_DEPTH, JSON_DEPTH};

/// Of brackets in the text, and of fragments inside fragments.
pub const MAX_NESTING: usize = JSON_DEPTH;
/// With every fragment expanded.
const MAX_SELECTIONS: u64 = 5000;
const MAX_DEFINITIONS: usize = 500;
/// A full page of every field costs about 150 for each agent.
const COST_PER_AGENT: u64 = 200;
const SMALLEST_BUDGET: u64 = 2_000_000;
const BYTES_PER_VALUE: u64 = 32;
/// Beyond either of these, a request runs in the slow lane. The costs of a batch add up.
const MOST_QUICK_COST: u64 = 150_000;
const MOST_QUICK_SELECTIONS: u64 = 500;

pub struct Cost {
    pub points: u64,
    pub argument_bytes: u64,
    pub lane: Lane,
}

pub fn parse(query: &str) -> Result<ExecutableDocument, ServerError> {
    check_nesting(query)?;
    let document = async_graphql::parser::parse_query(query)
        .map_err(|error| ServerError { extensions: code("GRAPHQL_PARSE_FAILED"), ..error.into() })?;
    let variables: usize =
        document.operations.iter().map(|(_, operation)| 1 + operation.node.variable_definitions.len()).sum();
    if variables + document.fragments.len() > MAX_DEFINITIONS {
        return Err(over(format!(
            "the document defines more than the limit of {MAX_DEFINITIONS} operations, variables and fragments"
        ))
        .into());
    }
    Ok(document)
}

fn over(message: String) -> RequestError {
    Kind::OverLimit.because(message)
}

/// The parser recurses on brackets, so they are counted first, outside strings and comments.
fn check_nesting(query: &str) -> Result<()> {
    let mut rest = query.as_bytes();
    let mut depth = 0_usize;
    while let Some((&byte, after)) = rest.split_first() {
        rest = match byte {
            b'#' => &after[memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len())..],
            // The parser reads an unclosed block string as other tokens, so those are counted too.
            b'"' if after.starts_with(b"\"\"") => {
                after_string(&after[2..], b"\"\"\"", b"\\\"\"\"").ok_or_else(unclosed)?
            }
            b'"' => after_string(after, b"\"", b"\\").ok_or_else(unclosed)?,
            b'{' | b'[' | b'(' if depth == MAX_NESTING => {
                return Err(over(format!("the document is nested deeper than the limit of {MAX_NESTING} brackets")));
            }
            b'{' | b'[' | b'(' => {
                depth += 1;
                after
            }
            b'}' | b']' | b')' => {
                depth = depth.saturating_sub(1);
                after
            }
            _ => after,
        };
    }
    Ok(())
}

fn unclosed() -> RequestError {
    Kind::BadInput.because("the document has a string that is never closed")
}

fn after_string<'a>(mut rest: &'a [u8], end: &[u8], escape: &[u8]) -> Option<&'a [u8]> {
    while !rest.starts_with(end) {
        rest = rest.get(if rest.starts_with(escape) { escape.len().max(2) } else { 1 }..)?;
    }
    Some(&rest[end.len()..])
}

#[derive(Clone, Copy, Default)]
struct Size {
    depth: usize,
    selections: u64,
    /// The fields of this selection set itself.
    own_fields: u64,
    argument_bytes: u64,
    /// What is paid once, and what is paid for each item of the enclosing page.
    fixed: u64,
    per_item: u64,
}

impl Size {
    fn add(&mut self, other: Self) {
        self.depth = self.depth.max(other.depth);
        self.selections = self.selections.saturating_add(other.selections);
        self.own_fields = self.own_fields.saturating_add(other.own_fields);
        self.argument_bytes = self.argument_bytes.saturating_add(other.argument_bytes);
        self.fixed = self.fixed.saturating_add(other.fixed);
        self.per_item = self.per_item.saturating_add(other.per_item);
    }
}

struct Meter<'a> {
    document: &'a ExecutableDocument,
    variables: &'a Variables,
    prices: PriceList,
    usage: &'a Usage,
    max_page: u64,
    largest_page: u64,
    /// `None` while a fragment is being measured.
    fragments: HashMap<&'a Name, Option<Size>>,
}

pub fn bytes_of(value: &Value) -> u64 {
    BYTES_PER_VALUE
        + match value {
            Value::String(text) => text.len() as u64,
            Value::Enum(name) => name.len() as u64,
            Value::List(items) => items.iter().map(bytes_of).sum(),
            Value::Object(fields) => fields.iter().map(|(name, value)| name.len() as u64 + bytes_of(value)).sum(),
            _ => 0,
        }
}

fn check_argument_bytes(bytes: u64) -> Result<()> {
    if bytes > GRAPHQL_ARGUMENT_BYTES {
        return Err(over(format!(
            "with variables and fragments expanded, the arguments are larger than the limit of {GRAPHQL_ARGUMENT_BYTES} bytes"
        )));
    }
    Ok(())
}

pub fn chosen_operation<'a>(
    document: &'a ExecutableDocument,
    wanted: Option<&str>,
) -> Option<&'a Positioned<OperationDefinition>> {
    let chosen = document.operations.iter().find(|(name, _)| wanted.is_none() || name.map(Name::as_str) == wanted);
    chosen.map(|(_, operation)| operation)
}

/// Also fills in variables' defaults, which async-graphql overlooks in validation and in `@skip`.
/// Adds the request to `usage`, and gives its cost.
pub fn check(
    document: &ExecutableDocument,
    request: &mut Request,
    prices: PriceList,
    usage: &Usage,
    max_page: usize,
) -> Result<Cost> {
    let argument_bytes_before = usage.argument_bytes.load(Ordering::Relaxed);
    let chosen = chosen_operation(document, request.operation_name.as_deref()).map(|operation| &operation.node);
    for definition in chosen.iter().flat_map(|operation| &operation.variable_definitions) {
        if let Some(default) = &definition.node.default_value {
            request.variables.entry(definition.node.name.node.clone()).or_insert_with(|| default.node.clone());
        }
    }
    // Validation walks every definition, whether it runs or not.
    let mut meter = Meter {
        document,
        variables: &request.variables,
        max_page: max_page as u64,
        largest_page: 0,
        fragments: HashMap::new(),
        prices,
        usage,
    };
    let mut all = Size::default();
    for name in document.fragments.keys() {
        all.selections = all.selections.max(meter.fragment(name, 0)?.selections);
    }
    let mut cost = 0;
    for (_, operation) in document.operations.iter() {
        let size = meter.selections(&operation.node.selection_set.node, 0, true)?;
        all.add(size);
        all.argument_bytes = all.argument_bytes.saturating_add(meter.directive_bytes(&operation.node.directives)?);
        if operation.node.ty == OperationType::Subscription && size.own_fields > 1 {
            return Err(Kind::BadInput.because("a subscription must select exactly one root field"));
        }
        if chosen.is_some_and(|chosen| std::ptr::eq(chosen, &operation.node)) {
            cost = size.fixed.saturating_add(size.per_item);
        }
    }
    let budget = (COST_PER_AGENT * max_page as u64).max(SMALLEST_BUDGET);
    let cost_before = usage.cost.load(Ordering::Relaxed);
    check_argument_bytes(all.argument_bytes)?;
    if all.depth > GRAPHQL_DEPTH {
        Err(over(format!("the query is {} fields deep; the depth limit is {GRAPHQL_DEPTH}", all.depth)))
    } else if all.selections > MAX_SELECTIONS {
        Err(over(format!(
            "with its fragments expanded, the document has more than the limit of {MAX_SELECTIONS} selections"
        )))
    } else if cost > budget {
        Err(over(format!(
            "the request's cost is {cost}, over the limit of {budget}; lower `first` or `limit`, or use fewer aliases"
        )))
    } else if cost_before + cost > budget {
        Err(over(format!(
            "the request's cost is {cost}, and those before it in the batch have used {cost_before} of the limit of {budget}"
        )))
    } else {
        usage.cost.fetch_add(cost, Ordering::Relaxed);
        let argument_bytes = usage.argument_bytes.load(Ordering::Relaxed) - argument_bytes_before;
        let lane = Lane::slow_if(cost_before + cost > MOST_QUICK_COST || all.selections > MOST_QUICK_SELECTIONS)
            .max(Lane::of_rows(meter.largest_page as usize))
            .max(Lane::of_text(argument_bytes as usize));
        Ok(Cost { points: cost, argument_bytes, lane })
    }
}

impl<'a> Meter<'a> {
    fn selections(&mut self, set: &'a SelectionSet, nesting: usize, is_root: bool) -> Result<Size> {
        if nesting > MAX_NESTING {
            return Err(over(format!("fragments and fields are nested deeper than the limit of {MAX_NESTING}")));
        }
        let mut size = Size::default();
        for selection in &set.items {
            size.selections = size.selections.saturating_add(1 + selection.node.directives().len() as u64);
            size.argument_bytes =
                size.argument_bytes.saturating_add(self.directive_bytes(selection.node.directives())?);
            size.add(match &selection.node {
                Selection::Field(field) => self.field(&field.node, nesting + 1, is_root)?,
                Selection::InlineFragment(inline) => {
                    self.selections(&inline.node.selection_set.node, nesting + 1, is_root)?
                }
                Selection::FragmentSpread(spread) => self.fragment(&spread.node.fragment_name.node, nesting + 1)?,
            });
        }
        Ok(size)
    }

    fn fragment(&mut self, name: &'a Name, nesting: usize) -> Result<Size> {
        let Some(definition) = self.document.fragments.get(name) else { return Ok(Size::default()) };
        if let Some(known) = self.fragments.get(name) {
            return known.ok_or_else(|| Kind::BadInput.because(format!("the fragment `{name}` contains itself")));
        }
        self.fragments.insert(name, None);
        let is_root =
            matches!(definition.node.type_condition.node.on.node.as_str(), "Query" | "Mutation" | "Subscription");
        let mut size = self.selections(&definition.node.selection_set.node, nesting, is_root)?;
        size.argument_bytes = size.argument_bytes.saturating_add(self.directive_bytes(&definition.node.directives)?);
        self.fragments.insert(name, Some(size));
        Ok(size)
    }

    fn directive_bytes(&mut self, directives: &[Positioned<Directive>]) -> Result<u64> {
        directives.iter().map(|directive| self.argument_bytes(&directive.node.arguments)).sum()
    }

    /// Execution copies a variable for each use, so each use counts.
    fn argument_bytes(&mut self, arguments: &[(Positioned<Name>, Positioned<Written>)]) -> Result<u64> {
        // The running total also bounds the work of measuring.
        let total = &self.usage.argument_bytes;
        let add = |bytes: u64| check_argument_bytes(total.fetch_add(bytes, Ordering::Relaxed) + bytes);
        let before = total.load(Ordering::Relaxed);
        for (_, written) in arguments {
            let literal = written
                .node
                .clone()
                .into_const_with(|name| add(self.variables.get(&name).map_or(0, bytes_of)).map(|()| Value::Null))?;
            add(bytes_of(&literal))?;
        }
        Ok(total.load(Ordering::Relaxed) - before)
    }

    fn field(&mut self, field: &'a Field, nesting: usize, is_root: bool) -> Result<Size> {
        let inner = self.selections(&field.selection_set.node, nesting, false)?;
        let argument_bytes = inner.argument_bytes.saturating_add(self.argument_bytes(&field.arguments)?);
        let has_selections = !field.selection_set.node.items.is_empty();
        let (fixed, per_item) = match self.prices.price(&field.name.node, is_root, has_selections) {
            Price::Page { base, size_argument, default_size } => {
                let items = self.page_size(field, size_argument).unwrap_or(default_size);
                self.largest_page = self.largest_page.max(items);
                let of_items = inner.per_item.saturating_add(1).saturating_mul(items);
                (of_items.saturating_add(inner.fixed).saturating_add(base), 0)
            }
            Price::Repeated(items) => {
                (inner.fixed.saturating_mul(items), inner.per_item.saturating_mul(items).saturating_add(1))
            }
        };
        Ok(Size {
            depth: inner.depth + 1,
            selections: inner.selections,
            own_fields: 1,
            argument_bytes,
            fixed,
            per_item,
        })
    }

    /// A size beyond the limit counts as none: the resolver refuses it with a better message.
    fn page_size(&self, field: &Field, argument: &str) -> Option<u64> {
        let written = field.get_argument(argument)?.node.clone();
        let value =
            written.into_const_with(|name| Ok::<_, ()>(self.variables.get(&name).cloned().unwrap_or_default())).ok()?;
        let value = if let Value::Object(input) = &value { input.get("topK")? } else { &value };
        let Value::Number(number) = value else { return None };
        Some(number.as_u64().filter(|size| *size <= self.max_page).unwrap_or(0))
    }
}
