//! An entry's top-level fields under their own names, with the values still unread.

use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::RawValue;

use super::names::{Field, Role, ranked_field};
use crate::document::json;
use crate::text::printable::excerpt;

const MOST_NAMES_SHOWN: usize = 12;

pub struct Cell<'a> {
    pub field: &'static Field,
    rank: usize,
    pub value: &'a RawValue,
}

impl Cell<'_> {
    /// Whether the entry has the field under its own name and spelling.
    pub fn is_exact(&self) -> bool {
        self.rank == 0
    }
}

pub struct Row<'a> {
    as_written: BTreeMap<String, &'a RawValue>,
    cells: Vec<Cell<'a>>,
    /// The first few of the names that mean nothing here.
    unknown: Vec<String>,
}

fn is_blank(value: &RawValue) -> bool {
    matches!(value.get(), "null" | "\"\"" | "[]" | "{}")
}

impl<'a> Row<'a> {
    pub fn parse(text: &'a str) -> serde_json::Result<Self> {
        let as_written: BTreeMap<String, &RawValue> = serde_json::from_str(text)?;
        let mut cells = Vec::with_capacity(as_written.len());
        let mut unknown = Vec::new();
        for (name, value) in as_written.iter().filter(|(_, value)| value.get() != "null") {
            match ranked_field(name) {
                Some((field, rank)) => cells.push(Cell { field, rank, value }),
                None if unknown.len() < MOST_NAMES_SHOWN => unknown.push(name.clone()),
                None => {}
            }
        }
        cells.sort_by_key(|cell| (is_blank(cell.value), cell.rank));
        Ok(Self { as_written, cells, unknown })
    }

    pub fn cell(&self, name: &str) -> Option<&Cell<'a>> {
        self.cells.iter().find(|cell| cell.field.name == name)
    }

    /// `None` for a field that is missing or blank.
    pub fn raw(&self, name: &str) -> Option<&'a RawValue> {
        self.cell(name).map(|cell| cell.value).filter(|value| !is_blank(value))
    }

    pub fn value(&self, name: &str) -> Option<Value> {
        json::parse(self.raw(name)?.get()).ok()
    }

    /// The field with exactly this spelling, whether the table knows it or not.
    pub fn written(&self, name: &str) -> Option<&'a RawValue> {
        self.as_written.get(name).copied().filter(|value| value.get() != "null")
    }

    pub fn has_role(&self, role: Role) -> bool {
        self.cells.iter().any(|cell| cell.field.role == role && !is_blank(cell.value))
    }

    /// The fields that belong in a document.
    pub fn document_fields(&self) -> BTreeMap<&'static str, &'a RawValue> {
        let in_document = |cell: &&Cell| matches!(cell.field.role, Role::Document | Role::Detail);
        // The best name of a field comes first, so it is inserted last.
        self.cells.iter().rev().filter(in_document).map(|cell| (cell.field.name, cell.value)).collect()
    }

    /// The fields that are set to null.
    pub fn nulls(&self) -> Vec<&'static str> {
        let nulls = self.as_written.iter().filter(|(_, value)| value.get() == "null");
        nulls.filter_map(|(name, _)| ranked_field(name)).map(|(field, _)| field.name).collect()
    }

    /// The names of the fields that mean nothing here, for a message.
    pub fn unread(&self) -> String {
        self.unknown.iter().map(|name| format!("`{}`", excerpt(name))).collect::<Vec<_>>().join(", ")
    }
}
