//! Splits text into the words that are indexed and searched for.

use tantivy::tokenizer::{Token, TokenStream, Tokenizer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::agent::fold;

const MAX_WORD_BYTES: usize = 128;

/// The words to search for, in order.
pub fn words(text: &str) -> Vec<String> {
    let mut normal = String::new();
    normalize(text, &mut normal);
    let mut spans = Vec::new();
    split(&normal, false, &mut spans);
    spans.into_iter().map(|(start, end)| normal[start..end].to_owned()).collect()
}

/// Folds case, width and Latin accents.
fn normalize(text: &str, into: &mut String) {
    into.clear();
    if text.is_ascii() {
        into.push_str(text);
        into.make_ascii_lowercase();
    } else {
        let is_accent_or_variant =
            |character: &char| matches!(character, '\u{300}'..='\u{36f}' | '\u{fe00}'..='\u{fe0f}');
        let plain: String = text.nfkd().filter(|character| !is_accent_or_variant(character)).collect();
        into.push_str(&fold(&plain));
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Separator,
    Letter,
    /// Of a script that does not part its words with spaces.
    Unspaced,
    Pictograph,
}

fn classify(character: char) -> Class {
    match character {
        'a'..='z' | '0'..='9' => Class::Letter,
        '\0'..='\x7f' | '\u{30fb}' => Class::Separator,
        '\u{e00}'..='\u{eff}'
        | '\u{1000}'..='\u{109f}'
        | '\u{1780}'..='\u{17ff}'
        | '\u{3040}'..='\u{30ff}'
        | '\u{3400}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7af}'
        | '\u{20000}'..='\u{323af}' => Class::Unspaced,
        '\u{2600}'..='\u{27bf}' | '\u{2b00}'..='\u{2bff}' | '\u{1f300}'..='\u{1faff}' => Class::Pictograph,
        _ if character.is_alphanumeric() || is_combining_mark(character) => Class::Letter,
        _ => Class::Separator,
    }
}

/// Unspaced scripts become overlapping pairs of characters. The index also gets each character
/// alone, so that a search for one finds it.
fn split(text: &str, for_index: bool, spans: &mut Vec<(usize, usize)>) {
    spans.clear();
    let mut characters =
        text.char_indices().map(|(at, character)| (at, at + character.len_utf8(), classify(character))).peekable();
    let mut previous = Class::Separator;
    while let Some((start, mut end, class)) = characters.next() {
        match class {
            Class::Separator => {}
            Class::Pictograph => spans.push((start, end)),
            Class::Letter => {
                while let Some((_, next_end, _)) = characters.next_if(|next| next.2 == Class::Letter) {
                    end = if next_end - start <= MAX_WORD_BYTES { next_end } else { end };
                }
                spans.push((start, end));
            }
            Class::Unspaced => {
                let pair_end = characters.peek().filter(|next| next.2 == Class::Unspaced).map(|next| next.1);
                if for_index || (pair_end.is_none() && previous != Class::Unspaced) {
                    spans.push((start, end));
                }
                spans.extend(pair_end.map(|pair_end| (start, pair_end)));
            }
        }
        previous = class;
    }
}

#[derive(Clone, Default)]
pub struct WordTokenizer {
    text: String,
    spans: Vec<(usize, usize)>,
    next: usize,
    token: Token,
}

pub struct WordStream<'a>(&'a mut WordTokenizer);

impl Tokenizer for WordTokenizer {
    type TokenStream<'a> = WordStream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> WordStream<'a> {
        normalize(text, &mut self.text);
        split(&self.text, true, &mut self.spans);
        self.next = 0;
        WordStream(self)
    }
}

impl TokenStream for WordStream<'_> {
    fn advance(&mut self) -> bool {
        let state = &mut *self.0;
        let Some(&(start, end)) = state.spans.get(state.next) else { return false };
        state.token.position = state.next;
        state.token.text.clear();
        state.token.text.push_str(&state.text[start..end]);
        state.next += 1;
        true
    }

    fn token(&self) -> &Token {
        &self.0.token
    }

    fn token_mut(&mut self) -> &mut Token {
        &mut self.0.token
    }
}

#[cfg(test)]
mod tests {
    use super::words;

    #[test]
    fn ids_accents_pictographs_and_unspaced_scripts_are_split() {
        assert_eq!(words("Trust/add_Member-v1.2"), ["trust", "add", "member", "v1", "2"]);
        assert_eq!(words("\"Café\" AND ＡＩ🦀🚀"), ["cafe", "and", "ai", "🦀", "🚀"]);
        assert_eq!(words("天气预报 猫 api"), ["天气", "气预", "预报", "猫", "api"]);
    }
}
