//! Takes from an operator's MCP documents the values that a client keeps to itself.

use serde_json::Value;

use super::json::{self, Object};
use super::{client_config, fields};

/// A text without one of these has nothing to take, and is not parsed.
const TELLING_KEYS: [&str; 5] = ["\"headers\"", "\"env\"", "\"args\"", "\"isSecret\"", "\"is_secret\""];
/// A tool may have an argument named `headers` or `env`.
const SCHEMA_KEYS: [&str; 4] = ["inputSchema", "outputSchema", "input_schema", "output_schema"];

/// `None` if there are none. A signed card is meant for others, and must stay as it was signed.
pub fn without_secret_values(text: &str) -> Option<String> {
    if !TELLING_KEYS.iter().any(|key| text.contains(key)) {
        return None;
    }
    let original = json::parse(text).ok().filter(|document| document["signatures"].is_null())?;
    let mut document = original.clone();
    drop_secret_values(&mut document);
    (document != original).then(|| document.to_string())
}

/// Those that are marked as secret, the plain ones of `headers` and `env`, and a command's arguments.
pub fn drop_secret_values(document: &mut Value) {
    if document["command"].is_string() && document["args"].is_array() {
        document["packages"] = client_config::packages(document).into();
        document["args"].take();
    }
    match document {
        Value::Array(items) => items.iter_mut().for_each(drop_secret_values),
        Value::Object(members) => drop_from_members(members),
        _ => {}
    }
}

fn drop_from_members(members: &mut Object) {
    if fields::first_present(members, &["isSecret", "is_secret"]).and_then(fields::boolean) == Some(true) {
        let is_template = |value: &Value| value.as_str().is_some_and(|text| text.contains('{'));
        members.retain(|name, value| !["value", "default"].contains(&name.as_str()) || is_template(value));
    }
    for (name, value) in members.iter_mut().filter(|(name, _)| !SCHEMA_KEYS.contains(&name.as_str())) {
        if let Value::Object(values) = value
            && ["headers", "env"].contains(&name.as_str())
        {
            values.values_mut().filter(|value| !value.is_object()).for_each(|value| *value = Value::Null);
        }
        drop_secret_values(value);
    }
}
