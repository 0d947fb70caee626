//! Splits text into the words that are indexed and searched for.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::{fold, is_pictograph};

const MAX_WORD_BYTES: usize = 128;

/// English words that phrase a request and name no capability.
static FILLER: LazyLock<HashSet<&str>> = LazyLock::new(|| include_str!("filler.txt").split_whitespace().collect());

pub fn is_filler(word: &str) -> bool {
    FILLER.contains(word)
}

/// One word of a search, in its compared form.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueryWord {
    pub whole: String,
    /// For a word in camelCase, its parts.
    pub parts: Vec<String>,
}

/// The words of a search, in order. Filler is left out unless there is nothing else.
pub fn query_words(text: &str) -> Vec<QueryWord> {
    let text = without_accents(text);
    let mut words = Vec::new();
    split(&text, false, |word| {
        let parts = camel_case_parts(word).into_iter().map(|part| fold(&word[part]).into_owned());
        words.push(QueryWord { whole: fold(word).into_owned(), parts: parts.collect() });
    });
    if words.iter().any(|word| !is_filler(&word.whole)) {
        words.retain(|word| !is_filler(&word.whole));
    }
    words
}

/// Visits each word under which a text is indexed. A word in camelCase comes whole and in parts.
pub fn visit_indexed_words(text: &str, mut visit: impl FnMut(&str)) {
    split(&without_accents(text), true, |word| {
        if word.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit()) {
            return visit(word);
        }
        visit(&fold(word));
        for part in camel_case_parts(word) {
            visit(&fold(&word[part]));
        }
    });
}

/// An id or a name as a phrase: `getToken_price` becomes `get Token price`.
pub fn as_phrase(id: &str) -> String {
    let mut words = Vec::new();
    for word in id.split(|character: char| character.is_whitespace() || "_-/".contains(character)) {
        match camel_case_parts(word) {
            parts if parts.is_empty() => words.extend(Some(word).filter(|word| !word.is_empty())),
            parts => words.extend(parts.into_iter().map(|part| &word[part])),
        }
    }
    words.join(" ")
}

/// The form in which names are put in alphabetical order: `Émile` goes with `emile`, and `Łukasz` with `lukasz`.
pub fn alphabetical(name: &str) -> String {
    let mut letters = String::with_capacity(name.len());
    for letter in fold(&without_accents(name)).chars() {
        // Unicode does not split these into a letter and an accent.
        match letter {
            'æ' => letters.push_str("ae"),
            'œ' => letters.push_str("oe"),
            'þ' => letters.push_str("th"),
            'đ' | 'ð' => letters.push('d'),
            'ı' => letters.push('i'),
            'ł' => letters.push('l'),
            'ø' => letters.push('o'),
            other => letters.push(other),
        }
    }
    letters
}

/// Also folds width and ligatures.
fn without_accents(text: &str) -> std::borrow::Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    let is_accent_or_variant = |character: &char| matches!(character, '\u{300}'..='\u{36f}' | '\u{fe00}'..='\u{fe0f}');
    text.nfkd().filter(|character| !is_accent_or_variant(character)).nfc().collect::<String>().into()
}

/// Empty unless the word has several parts. `HTTPServer` has two; `A2A` and `NFTs` have one.
fn camel_case_parts(word: &str) -> Vec<Range<usize>> {
    if !word.chars().skip(1).any(char::is_uppercase) {
        return Vec::new();
    }
    let characters: Vec<(usize, char)> = word.char_indices().collect();
    let is_lower = |index: usize| characters.get(index).is_some_and(|(_, character)| character.is_lowercase());
    let mut parts = Vec::new();
    let mut start = 0;
    for (index, (at, character)) in characters.iter().enumerate().skip(1) {
        let starts_a_word = is_lower(index + 1) && (characters[index + 1].1 != 's' || is_lower(index + 2));
        if character.is_uppercase() && (is_lower(index - 1) || starts_a_word) {
            parts.push(start..*at);
            start = *at;
        }
    }
    if !parts.is_empty() {
        parts.push(start..word.len());
    }
    parts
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
        'a'..='z' | 'A'..='Z' | '0'..='9' => Class::Letter,
        '\0'..='\x7f' | '\u{30fb}' => Class::Separator,
        '\u{e00}'..='\u{eff}'
        | '\u{1000}'..='\u{109f}'
        | '\u{1780}'..='\u{17ff}'
        | '\u{3040}'..='\u{30ff}'
        | '\u{3400}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7af}'
        | '\u{20000}'..='\u{323af}' => Class::Unspaced,
        _ if is_pictograph(character) => Class::Pictograph,
        _ if character.is_alphanumeric() || is_combining_mark(character) => Class::Letter,
        _ => Class::Separator,
    }
}

/// Unspaced scripts become overlapping pairs of characters. The index also gets each character
/// alone, so that a search for one finds it.
fn split(text: &str, for_index: bool, mut visit: impl FnMut(&str)) {
    if text.is_ascii() {
        let words = text.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        return words.for_each(|word| visit(&word[..word.len().min(MAX_WORD_BYTES)]));
    }
    let mut characters =
        text.char_indices().map(|(at, character)| (at, at + character.len_utf8(), classify(character))).peekable();
    let mut previous = Class::Separator;
    while let Some((start, mut end, class)) = characters.next() {
        match class {
            Class::Separator => {}
            Class::Pictograph => visit(&text[start..end]),
            Class::Letter => {
                while let Some((_, next_end, _)) = characters.next_if(|next| next.2 == Class::Letter) {
                    end = if next_end - start <= MAX_WORD_BYTES { next_end } else { end };
                }
                visit(&text[start..end]);
            }
            Class::Unspaced => {
                let pair_end = characters.peek().filter(|next| next.2 == Class::Unspaced).map(|next| next.1);
                if for_index || (pair_end.is_none() && previous != Class::Unspaced) {
                    visit(&text[start..end]);
                }
                if let Some(pair_end) = pair_end {
                    visit(&text[start..pair_end]);
                }
            }
        }
        previous = class;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<String> {
        query_words(text).into_iter().map(|word| word.whole).collect()
    }

    #[test]
    fn ids_accents_pictographs_and_unspaced_scripts_are_split() {
        assert_eq!(words("Trust/add_Member-v1.2"), ["trust", "add", "member", "v1", "2"]);
        assert_eq!(words("\"Café\" XOR ＡＩ🦀🚀"), ["cafe", "xor", "ai", "🦀", "🚀"]);
        assert_eq!(words("天气预报 猫 api"), ["天气", "气预", "预报", "猫", "api"]);
    }

    #[test]
    fn text_is_split_alike_with_and_without_other_scripts_in_it() {
        let every_character = (0..128).map(|code| format!("a{}B9 ", char::from(code)));
        let text = every_character.collect::<String>() + &"x".repeat(MAX_WORD_BYTES + 1);
        assert_eq!(words(&format!("ж {text}"))[1..], words(&text));
    }

    #[test]
    fn filler_counts_only_where_there_is_nothing_else() {
        assert_eq!(words("Who can add a member?"), ["add", "member"]);
        assert_eq!(words("who can help"), ["who", "can", "help"]);
    }

    #[test]
    fn camel_case_is_indexed_whole_and_in_parts() {
        let mut indexed = Vec::new();
        visit_indexed_words("getTokenPrice HTTPServer Web3Auth A2A NFTs listAPIsFast", |word| {
            indexed.push(word.to_owned())
        });
        let expected = "gettokenprice get token price httpserver http server web3auth web3 auth a2a nfts listapisfast list apis fast";
        assert_eq!(indexed.join(" "), expected);
        assert_eq!(as_phrase("dev/getToken_price"), "dev get Token price");
    }
}
