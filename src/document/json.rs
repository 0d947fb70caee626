//! JSON as it is really published: padded, or with lone surrogates and numbers that are none.

use std::borrow::Cow;

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::DocumentError;
use crate::limits;

pub type Object = Map<String, Value>;

/// Bytes to text, following a byte-order mark. Invalid sequences become U+FFFD.
pub fn decode_text(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// Dumps and chains hold documents as strings, with whatever their files began and ended with.
pub fn trim(text: &str) -> &str {
    text.trim_matches(|character: char| character.is_whitespace() || matches!(character, '\u{feff}' | '\0'))
}

/// Reads a document, within the size and nesting limits.
pub fn parse_object(text: &str) -> Result<Object, DocumentError> {
    if text.len() > limits::DOCUMENT_BYTES {
        return Err(DocumentError::TooLarge);
    }
    match parse(text)? {
        Value::Object(object) => Ok(object),
        _ => Err(DocumentError::NotAnObject),
    }
}

/// Reads any JSON value, within the nesting limit.
pub fn parse(text: &str) -> Result<Value, DocumentError> {
    let text = trim(text);
    if text.is_empty() {
        return Err(DocumentError::Empty);
    }
    if text.starts_with('<') {
        return Err(DocumentError::WebPage);
    }
    check_limits(text)?;
    serde_json::from_str(text)
        .or_else(|error| serde_json::from_str(&repair(text)).map_err(|_| DocumentError::Syntax(error.to_string())))
}

/// Refuses a text that is too deep, or has too many values, to be parsed.
pub fn check_limits(text: &str) -> Result<(), DocumentError> {
    if is_deeper_than(text.as_bytes(), limits::JSON_DEPTH) {
        return Err(DocumentError::TooDeep);
    }
    check_value_count(text)
}

/// A string's content or a number's own digits: a uint256 would not survive an f64.
pub fn scalar_text(raw: &RawValue) -> Option<String> {
    match raw.get().as_bytes().first()? {
        b'"' => serde_json::from_str(raw.get()).ok(),
        b'-' | b'0'..=b'9' => {
            Some(raw.get().strip_suffix(".0").filter(|whole| whole.len() < 16).unwrap_or(raw.get()).to_owned())
        }
        _ => None,
    }
}

/// The values in a list, or the names and values in an object, one at a time and unparsed. It ends where
/// the text is broken, and leaves out a value that the end of the text may have cut short.
pub fn parts(container: &str) -> impl Iterator<Item = &RawValue> {
    let mut rest = container.trim_start().strip_prefix(['[', '{']).unwrap_or_default();
    std::iter::from_fn(move || {
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<&RawValue>();
        let value = values.next()?.ok()?;
        rest = rest[values.byte_offset()..].trim_start().strip_prefix([',', ':', ']', '}'])?;
        Some(value)
    })
}

/// The fields of an object, as far as it can be read.
pub fn members(object: &str) -> impl Iterator<Item = (String, &RawValue)> {
    let mut parts = parts(if object.trim_start().starts_with('{') { object } else { "" });
    std::iter::from_fn(move || Some((scalar_text(parts.next()?)?, parts.next()?)))
}

/// The text of the value that these names lead to, or `null`.
pub fn member<'a>(object: &'a str, path: &[&str]) -> &'a str {
    path.iter().fold(object, |object, wanted| {
        members(object).find(|(name, _)| name == wanted).map_or("null", |(_, value)| value.get())
    })
}

pub fn check_value_count(text: &str) -> Result<(), DocumentError> {
    if text.len() <= 2 * limits::JSON_VALUES {
        return Ok(());
    }
    let mut nesting = Nesting::default();
    let mut separators = text.bytes().filter(|byte| {
        nesting.feed(*byte);
        !nesting.in_string && b",[{".contains(byte)
    });
    separators.nth(limits::JSON_VALUES).map_or(Ok(()), |_| Err(DocumentError::TooManyValues))
}

pub fn is_deeper_than(text: &[u8], limit: usize) -> bool {
    if memchr::memchr2_iter(b'{', b'[', text).nth(limit).is_none() {
        return false;
    }
    let mut nesting = Nesting::default();
    text.iter().any(|&byte| {
        nesting.feed(byte);
        nesting.depth > limit
    })
}

/// Follows brackets and strings through JSON text, one byte at a time.
#[derive(Default)]
pub struct Nesting {
    pub depth: usize,
    pub in_string: bool,
    after_backslash: bool,
}

impl Nesting {
    pub fn feed(&mut self, byte: u8) {
        match byte {
            _ if self.after_backslash => self.after_backslash = false,
            b'"' => self.in_string = !self.in_string,
            b'\\' => self.after_backslash = self.in_string,
            _ if self.in_string => {}
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
    }
}

/// Rewrites what JavaScript and Python emit but serde_json refuses, so that one such value does
/// not lose a document: lone surrogates, raw control characters, and numbers that are no f64.
pub fn repair(text: &str) -> Cow<'_, str> {
    let mut repaired = String::with_capacity(text.len());
    let mut in_string = false;
    let mut rest = text;
    while let Some(character) = rest.chars().next() {
        let (length, replacement): (usize, Option<Cow<str>>) = match character {
            '"' => {
                in_string = !in_string;
                (1, None)
            }
            '\\' if in_string => match (code_unit(rest), rest.get(6..).and_then(code_unit)) {
                (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => (12, None),
                (Some(0xd800..=0xdfff), _) => (6, Some("\\ufffd".into())),
                _ => (1 + rest[1..].chars().next().map_or(0, char::len_utf8), None),
            },
            '\0'..='\x1f' if in_string => (1, Some(format!("\\u{:04x}", character as u32).into())),
            '-' | '0'..='9' | 'N' | 'I' if !in_string => {
                let ends_number = |next: char| !next.is_ascii_alphanumeric() && !"+-.".contains(next);
                let length = rest.find(ends_number).unwrap_or(rest.len());
                let is_unrepresentable = rest[..length].parse::<f64>().is_ok_and(|number| !number.is_finite());
                (length, is_unrepresentable.then_some("null".into()))
            }
            _ => (character.len_utf8(), None),
        };
        repaired.push_str(replacement.as_deref().unwrap_or(&rest[..length]));
        rest = &rest[length..];
    }
    if repaired == text { Cow::Borrowed(text) } else { Cow::Owned(repaired) }
}

fn code_unit(text: &str) -> Option<u16> {
    u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn one_odd_value_does_not_lose_the_document() {
        let text =
            "\u{feff} {\"a\":\"x\\ud800y\",\"b\":\"\\ud83d\\ude00\\\\ud800\",\"c\":1e999,\"d\":NaN,\"e\":\"\0\"}";
        assert_eq!(parse(text).unwrap(), json!({"a": "x\u{fffd}y", "b": "😀\\ud800", "c": null, "d": null, "e": "\0"}));
    }

    #[test]
    fn nesting_is_limited_and_brackets_in_strings_do_not_count() {
        let nested = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
        assert!(parse(&nested(64)).is_ok());
        assert_eq!(parse(&nested(65)), Err(DocumentError::TooDeep));
        assert!(parse(&format!("\"\\\"{}\"", "[".repeat(100))).is_ok());
    }

    #[test]
    fn size_is_limited() {
        let sized = |bytes: usize| format!("{{\"a\":\"{}\"}}", "x".repeat(bytes - 8));
        assert!(parse_object(&sized(limits::DOCUMENT_BYTES)).is_ok());
        assert_eq!(parse_object(&sized(limits::DOCUMENT_BYTES + 1)), Err(DocumentError::TooLarge));
    }

    #[test]
    fn utf16_needs_only_its_mark() {
        let little: Vec<u8> = "\u{feff}{\"é\":1}".encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = "\u{feff}{\"é\":1}".encode_utf16().flat_map(u16::to_be_bytes).collect();
        assert_eq!([decode_text(&little), decode_text(&big)], ["{\"é\":1}", "{\"é\":1}"]);
    }
}
