//! When are two pieces of text the same?

use std::borrow::Cow;

use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;

/// The form in which text is compared: case-folded, in Unicode NFC.
pub fn fold(text: &str) -> Cow<'_, str> {
    if !text.is_ascii() {
        Cow::Owned(text.nfd().default_case_fold().nfc().collect())
    } else if has_capital(text) {
        Cow::Owned(text.to_ascii_lowercase())
    } else {
        Cow::Borrowed(text)
    }
}

/// Looking at every byte is faster than stopping at the first capital, since it takes many bytes at once.
fn has_capital(text: &str) -> bool {
    text.bytes().fold(false, |found, byte| found | byte.is_ascii_uppercase())
}

/// The form in which skill ids and similar labels are compared.
pub fn fold_id(id: &str) -> Cow<'_, str> {
    fold(id.trim())
}

/// The last segment of a skill's path, without case and separators.
pub fn skill_name(id: &str) -> String {
    let last = id.trim().trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let mut name = fold(last).into_owned();
    name.retain(|character| !character.is_whitespace() && !"_-.:".contains(character));
    name
}

pub fn is_pictograph(character: char) -> bool {
    matches!(character, '\u{2600}'..='\u{27bf}' | '\u{2b00}'..='\u{2bff}' | '\u{1f300}'..='\u{1faff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_composition_and_padding_do_not_matter() {
        assert_eq!(fold_id(" Cafe\u{301}/STRASSE "), "café/strasse");
        assert_eq!(fold_id("CAFÉ/Straße"), "café/strasse");
        assert_ne!(fold_id("cafe"), fold_id("café"));
    }
}
