//! Lenient readers for single fields: take what is usable, and warn about the rest.

use foldhash::HashSet;
use serde_json::Value;

use super::json::Object;
use crate::agent::fold_id;
use crate::limits;
use crate::text::printable::excerpt;

const MAX_WARNINGS: usize = 20;
const MOST_COMPARED_KEYS: usize = 24;

#[derive(Clone, Debug, Default)]
pub struct Warnings(pub Vec<String>);

impl Warnings {
    pub fn add(&mut self, warning: String) {
        if self.0.len() < MAX_WARNINGS && !self.0.contains(&warning) {
            self.0.push(warning);
        }
    }

    pub fn absorb(&mut self, warnings: impl IntoIterator<Item = String>) {
        warnings.into_iter().for_each(|warning| self.add(warning));
    }

    pub fn ignored(&mut self, field: &str, value: &Value, expected: &str) {
        self.add(format!("`{field}` should be {expected}; ignored {}", excerpt(&value.to_string())));
    }
}

pub fn non_blank(text: &str) -> Option<String> {
    let text = text.trim();
    (!text.is_empty()).then(|| text.to_owned())
}

/// An object is asked for dozens of names that it lacks. While it is small, comparing beats hashing.
pub fn get<'a>(object: &'a Object, key: &str) -> Option<&'a Value> {
    if object.len() > MOST_COMPARED_KEYS {
        return object.get(key);
    }
    object.iter().find(|(name, _)| *name == key).map(|(_, value)| value)
}

pub fn has_any(object: &Object, keys: &[&str]) -> bool {
    keys.iter().any(|key| get(object, key).is_some())
}

pub fn present<'a>(object: &'a Object, key: &str) -> Option<&'a Value> {
    get(object, key).filter(|value| !value.is_null())
}

pub fn first_present<'a>(object: &'a Object, keys: &[&str]) -> Option<&'a Value> {
    keys.iter().find_map(|key| present(object, key))
}

/// The strings listed under any of `keys`. These only describe an agent, so anything else is passed over in silence.
pub fn texts(object: &Object, keys: &[&str]) -> Vec<String> {
    keys.iter().filter_map(|key| get(object, key)).flat_map(strings).take(limits::SKILLS_PER_AGENT).collect()
}

pub fn strings(list: &Value) -> Vec<String> {
    items(list).iter().filter_map(|item| non_blank(item.as_str()?)).take(limits::SKILLS_PER_AGENT).collect()
}

/// The first of `keys` that holds text which is not blank.
pub fn text(object: &Object, keys: &[&str]) -> Option<String> {
    keys.iter().find_map(|key| non_blank(get(object, key)?.as_str()?))
}

/// Like [`text`], with a warning when a key holds something else.
pub fn checked_text(object: &Object, keys: &[&str], warnings: &mut Warnings) -> Option<String> {
    keys.iter().find_map(|key| match present(object, key)? {
        Value::String(text) => non_blank(text),
        other => {
            warnings.ignored(key, other, "text");
            None
        }
    })
}

pub fn boolean(value: &Value) -> Option<bool> {
    match value {
        Value::Bool(flag) => Some(*flag),
        Value::Number(number) => [0.0, 1.0].iter().position(|known| Some(*known) == number.as_f64()).map(|at| at == 1),
        Value::String(text) => match text.trim().to_ascii_lowercase().as_str() {
            "true" | "1" | "yes" | "y" | "t" => Some(true),
            "false" | "0" | "no" | "n" | "f" => Some(false),
            _ => None,
        },
        Value::Object(object) => boolean(object.get("enabled")?),
        Value::Null | Value::Array(_) => None,
    }
}

pub fn flag(object: &Object, keys: &[&str], warnings: &mut Warnings) -> Option<bool> {
    keys.iter().find_map(|key| {
        let value = present(object, key)?;
        let flag = boolean(value);
        if flag.is_none() {
            warnings.ignored(key, value, "true or false");
        }
        flag
    })
}

/// A single value counts as a list of one.
pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        single => std::slice::from_ref(single),
    }
}

/// The id of a list item: the string itself, or an object's `id`, else its `name`.
pub fn item_id(item: &Value, field: &str, warnings: &mut Warnings) -> Option<String> {
    let id = match item {
        Value::String(id) => non_blank(id),
        Value::Object(object) => text(object, &["id", "name"]),
        _ => None,
    };
    match id {
        Some(id) if id.chars().nth(limits::SKILL_ID_CHARS).is_some() => {
            let limit = limits::SKILL_ID_CHARS;
            warnings.add(format!("dropped an entry of `{field}` longer than the limit of {limit} characters"));
            None
        }
        Some(id) => Some(id),
        None => {
            warnings.ignored(field, item, "a list of strings, or of objects with `id` or `name`");
            None
        }
    }
}

/// Appends the ids listed under any of `keys`.
pub fn collect_ids(object: &Object, keys: &[&str], into: &mut Vec<String>, warnings: &mut Warnings) {
    for key in keys {
        let listed = get(object, key).map(items).unwrap_or_default();
        into.extend(listed.iter().filter_map(|item| item_id(item, key, warnings)));
    }
}

/// `ids` with those listed under any of `keys`, each once. Warnings call them `what`.
pub fn more_ids(
    mut ids: Vec<String>,
    object: &Object,
    keys: &[&str],
    what: &str,
    warnings: &mut Warnings,
) -> Vec<String> {
    collect_ids(object, keys, &mut ids, warnings);
    deduplicate(&mut ids, what, warnings);
    ids
}

/// Keeps the first spelling of each id, up to the limit.
pub fn deduplicate(ids: &mut Vec<String>, what: &str, warnings: &mut Warnings) {
    if ids.len() > 1 {
        let mut seen = HashSet::default();
        ids.retain(|id| seen.insert(fold_id(id).into_owned()));
    }
    if ids.len() > limits::SKILLS_PER_AGENT {
        ids.truncate(limits::SKILLS_PER_AGENT);
        warnings.add(format!("dropped the {what} beyond the limit of {}", limits::SKILLS_PER_AGENT));
    }
}
