//! Folds the ways to spell one word: width, ligatures, accents, vowel marks and invisible characters.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use unicode_script::{Script, UnicodeScript};

use super::fold;

/// Keeps the case, by which words are split.
pub fn plainly_spelled(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    let mut plain = String::with_capacity(text.len());
    for character in text.nfkd().filter(|character| !is_ornament(*character)).nfc() {
        // Unicode does not split letters such as ł, ø and œ into a letter and an accent.
        let is_latin = !character.is_ascii() && (character.script() == Script::Latin || character == '\u{2010}');
        match deunicode::deunicode_char(character).filter(|_| is_latin) {
            Some(ascii) => plain.push_str(ascii),
            None => plain.push(character),
        }
    }
    plain.into()
}

/// Whether writers leave it out at will. The marks of Indian scripts, Thai and kana are part of the word.
fn is_ornament(character: char) -> bool {
    match character {
        // Accents, variation selectors, the Arabic stretching mark, the soft hyphen, and joiners.
        '\u{300}'..='\u{36f}'
        | '\u{fe00}'..='\u{fe0f}'
        | '\u{640}'
        | '\u{ad}'
        | '\u{200d}'
        | '\u{2060}'
        | '\u{feff}' => true,
        // Hebrew and Arabic.
        '\u{590}'..='\u{6ff}' => is_combining_mark(character),
        _ => false,
    }
}

/// The form in which names are put in alphabetical order: `Émile` goes with `emile`, and `Łukasz` with `lukasz`.
pub fn alphabetical(name: &str) -> String {
    fold(&plainly_spelled(name)).into_owned()
}
