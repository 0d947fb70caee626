//! ARD's two ways of writing a filter, and its orders.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::entry::EntryType;
use crate::agent::{Comparison, Direction, Facet, Filter, Number};
use crate::api::wire;
use crate::catalogue::error::{Result, bad_input};
use crate::catalogue::{Order, check_list_length};
use crate::text::printable::excerpt;

pub struct Conditions {
    /// Those that an entry may have.
    pub types: Vec<EntryType>,
    others: Vec<Filter>,
}

pub fn facet(field: &str) -> Result<Facet> {
    Ok(match field {
        "tags" => Facet::Tag,
        "capabilities" => Facet::Skill,
        "version" => Facet::Version,
        "publisher" => Facet::Publisher,
        "metadata.health" => Facet::Health,
        _ => {
            let known = "type, tags, capabilities, version, publisher and metadata.health";
            return Err(bad_input(format!("there is no field `{}` here; there are {known}", excerpt(field))));
        }
    })
}

impl Conditions {
    fn none() -> Self {
        Self { types: EntryType::ALL.into(), others: Vec::new() }
    }

    pub fn filter(&self) -> Filter {
        let has_type = Filter::Any(self.types.iter().map(|kind| kind.filter()).collect());
        Filter::All(self.others.iter().cloned().chain([has_type]).collect())
    }

    fn add(&mut self, field: &str, alternatives: &[&str]) -> Result<()> {
        check_list_length(field, alternatives.len())?;
        match field {
            "type" => self.types.retain(|kind| alternatives.iter().any(|name| kind.is_named(name))),
            "displayName" => self.others.push(Filter::has_any(Facet::Name, alternatives)),
            _ => self.others.push(Filter::has_any(facet(field)?, alternatives)),
        }
        Ok(())
    }

    /// Each field has a text, or a list of alternatives.
    pub fn of_object<'a>(fields: impl Iterator<Item = (&'a String, &'a Value)>) -> Result<Self> {
        let mut conditions = Self::none();
        for (field, value) in fields.filter(|(_, value)| !value.is_null()) {
            let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            let texts: Option<Vec<&str>> = values.iter().map(Value::as_str).collect();
            let wrong_type = || bad_input(format!("the filter `{}` takes a text or a list of texts", excerpt(field)));
            conditions.add(field, &texts.ok_or_else(wrong_type)?)?;
        }
        Ok(conditions)
    }

    /// Such as `type=X`, or `tags = 'a' AND createdAfter > '2026-01-01'`.
    pub fn of_text(text: &str) -> Result<Self> {
        static CLAUSE: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
            Regex::new(
                r#"^ *([A-Za-z.]+) *(>=|<=|[=<>:]) *(?:'([^']*)'|"([^"]*)"|([^ '"]+(?: json)?)) *(?:$|(?:AND|and) +)"#,
            )
        });
        let mut conditions = Self::none();
        let mut rest = text;
        while !rest.is_empty() {
            let unreadable = || {
                bad_input(format!(
                    "`filter` must be like `tags = 'a' AND version = '1'`; cannot read `{}`",
                    excerpt(rest)
                ))
            };
            let clause = CLAUSE.as_ref().ok().and_then(|pattern| pattern.captures(rest)).ok_or_else(unreadable)?;
            let (field, operator) = (&clause[1], &clause[2]);
            let value = (3..=5).find_map(|group| clause.get(group)).map_or("", |found| found.as_str());
            match (time_bound(field, operator), operator) {
                (Some((number, comparison)), _) => {
                    conditions.others.push(Filter::compared(number, comparison, wire::time(field, value)?))
                }
                // A `+` that was not escaped has become a space.
                (None, "=" | ":") if field == "type" => {
                    conditions.add(field, &Vec::from_iter(value.replace(' ', "+").split(',')))?
                }
                (None, "=" | ":") => conditions.add(field, &Vec::from_iter(value.split(',')))?,
                (None, _) => return Err(unreadable()),
            }
            rest = &rest[clause[0].len()..];
        }
        Ok(conditions)
    }
}

fn time_bound(field: &str, operator: &str) -> Option<(Number, Comparison)> {
    let (number, ending) = match field.strip_prefix("created") {
        Some(ending) => (Number::CreatedAt, ending),
        None => (Number::UpdatedAt, field.strip_prefix("updated")?),
    };
    let comparison = match (ending, operator) {
        ("After" | "At", ">=") => Comparison::AtLeast,
        ("Before" | "At", "<=") => Comparison::AtMost,
        ("After", "=" | ":" | ">") | ("At", ">") => Comparison::Above,
        ("Before", "=" | ":" | "<") | ("At", "<") => Comparison::Below,
        _ => return None,
    };
    Some((number, comparison))
}

/// Such as `displayName` or `createdAt DESC`.
pub fn order(given: Option<&str>) -> Result<(Order, Direction)> {
    let plain = given.unwrap_or("identifier").to_ascii_lowercase().replace('_', "");
    let (field, direction) = plain.split_once(' ').unwrap_or((&plain, "asc"));
    let order = match field {
        "identifier" => Some(Order::AgentId),
        "displayname" | "name" => Some(Order::Alphabetical),
        "createdat" => Some(Order::CreatedAtTime),
        _ => None,
    };
    let direction = match direction.trim() {
        "asc" => Some(Direction::Ascending),
        "desc" => Some(Direction::Descending),
        _ => None,
    };
    order
        .zip(direction)
        .ok_or_else(|| bad_input("`orderBy` must be identifier, displayName or createdAt, with or without DESC"))
}
