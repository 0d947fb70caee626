//! Keeps other people's text from driving a terminal or forging a log line.

use std::borrow::Cow;

fn is_hazardous(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The same compact JSON, with the characters that serde_json leaves raw written as escapes.
pub fn printable_json(json: &str) -> Cow<'_, str> {
    if !json.contains(is_hazardous) {
        return json.into();
    }
    let escape = |character: char| {
        if is_hazardous(character) { format!("\\u{:04x}", character as u32) } else { character.into() }
    };
    json.chars().map(escape).collect::<String>().into()
}

/// Replaces control and direction-changing characters with visible escapes.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_hazardous(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// The start of a text, for quoting it in a message.
pub fn excerpt(text: &str) -> String {
    shortened(text, 80)
}

pub fn shortened(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => printable(&text[..end]) + "…",
        None => printable(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_cannot_reach_the_terminal() {
        assert_eq!(printable("a\x1b[2J\nb\u{202e}\u{9b}é"), "a\\u{1b}[2J\\nb\\u{202e}\\u{9b}é");
    }
}
