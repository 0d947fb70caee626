//! Turns a table's row into the JSON object that says the same.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::document::json::{self, Object};
use crate::document::{DayOrder, field_named};
use crate::text::printable::excerpt;
use crate::text::spreadsheet::without_guard;

#[derive(Default)]
pub struct Columns {
    pub names: Vec<String>,
    /// For each column of dates, the orders that its unambiguous cells have shown.
    day_orders: Vec<Option<BTreeSet<DayOrder>>>,
}

/// The date in each order that it could have.
fn readings(cell: &str) -> [Option<i64>; 2] {
    [DayOrder::DayFirst.read(cell), DayOrder::MonthFirst.read(cell)]
}

impl Columns {
    pub fn new(names: Vec<String>) -> Self {
        let is_date = |name: &String| field_named(name).is_some_and(|field| field.is_date());
        Self { day_orders: names.iter().map(|name| is_date(name).then(BTreeSet::new)).collect(), names }
    }

    pub fn learn_day_orders(&mut self, cells: &[String]) {
        for (orders, cell) in self.day_orders.iter_mut().zip(cells) {
            let Some(orders) = orders else { continue };
            orders.extend(match readings(cell) {
                [Some(_), None] => Some(DayOrder::DayFirst),
                [None, Some(_)] => Some(DayOrder::MonthFirst),
                _ => None,
            });
        }
    }

    pub fn has_ambiguous_date(&self, cells: &[String]) -> bool {
        let mut dates = self.day_orders.iter().zip(cells).filter(|(orders, _)| orders.is_some());
        dates.any(|(_, cell)| matches!(readings(cell), [Some(one), Some(other)] if one != other))
    }

    pub fn object(&self, cells: &[String]) -> Result<String, String> {
        if cells.iter().skip(self.names.len()).any(|cell| !cell.is_empty()) {
            return Err(format!(
                "the row has {} cells, but the header has {}; put quotes around text with separators",
                cells.len(),
                self.names.len()
            ));
        }
        let is_id = |name: &String| field_named(name).is_some_and(|field| field.is_id() && field.name != "id");
        let has_ids = self.names.iter().any(is_id);
        let mut object = Object::new();
        for ((name, cell), orders) in self.names.iter().zip(cells).zip(&self.day_orders) {
            if matches!(cell.as_str(), "" | "NULL" | "\\N") {
                continue;
            }
            let field = field_named(name);
            let text = &*without_guard(cell);
            let only_order = orders.as_ref().filter(|orders| orders.len() == 1).and_then(BTreeSet::first);
            let value = match field {
                Some(field) if field.is_list => list(text).ok_or_else(|| {
                    format!("`{}` holds a list or an object that cannot be read; write it as JSON", excerpt(name))
                })?,
                Some(field) if field.name.ends_with("Json") => python_literal(text).unwrap_or_else(|| text.into()),
                _ => only_order.and_then(|order| order.read(text)).map_or_else(|| text.into(), Value::from),
            };
            // In a sheet without ids, `url` is where to find the agent.
            let is_address = !has_ids && field.is_some_and(|field| field.name == "url");
            object.entry(if is_address { "wellKnownURI" } else { name }).or_insert(value);
        }
        Ok(Value::Object(object).to_string())
    }

    /// The ids of a bad row, as a JSON object. A stray separator moves the cells after it, and a stray
    /// quote takes in other rows, so they count only if they all come first in a row of one line.
    pub fn leading_ids(&self, cells: &[String]) -> String {
        let is_id = |name: &&String| field_named(name).is_some_and(|field| field.is_id());
        let leading = self.names.iter().take_while(is_id).count();
        let has_moved = cells.len() != self.names.len() && self.names[leading..].iter().any(|name| is_id(&name));
        if has_moved || cells.iter().any(|cell| cell.contains('\n')) {
            return String::new();
        }
        let ids = self.names.iter().zip(cells).filter(|(name, _)| is_id(name));
        Value::Object(ids.map(|(name, cell)| (name.clone(), cell.as_str().into())).collect()).to_string()
    }
}

/// JSON, a Python literal, or values with commas, semicolons, bars or line breaks between them.
/// `None` for a broken object, whose fragments would pass for values.
fn list(text: &str) -> Option<Value> {
    let structured = json::parse(text).ok().filter(|value| value.is_array() || value.is_object());
    let has_object =
        text.starts_with(['[', '{']) && text.contains('{') && ["':", "\":"].iter().any(|key| text.contains(key));
    if has_object {
        return structured.or_else(|| python_literal(text));
    }
    // NumPy puts only spaces between the items of a list.
    let text = if text.starts_with("['") { text.replace("' '", "','") } else { text.to_owned() };
    structured.or_else(|| python_literal(&text)).or_else(|| {
        let items = text.trim_matches(['[', ']', '{', '}']).split([',', ';', '|', '\n']);
        Some(items.map(|item| item.trim().trim_matches(['\'', '"'])).filter(|item| !item.is_empty()).collect())
    })
}

/// As pandas writes a list or a dictionary. Apart from `None`, that is YAML.
fn python_literal(text: &str) -> Option<Value> {
    let is_literal = ["['", "[{'", "{'"].iter().any(|start| text.starts_with(start));
    let mut value: Value = is_literal.then(|| serde_saphyr::from_str(text).ok())??;
    restore_nulls(&mut value);
    Some(value)
}

fn restore_nulls(value: &mut Value) {
    match value {
        Value::String(text) if text == "None" => *value = Value::Null,
        Value::Array(items) => items.iter_mut().for_each(restore_nulls),
        Value::Object(fields) => fields.values_mut().for_each(restore_nulls),
        _ => {}
    }
}
