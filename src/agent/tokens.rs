//! Cuts plainly spelled text into tokens.

use std::ops::Range;

use unicode_normalization::char::is_combining_mark;

use super::is_pictograph;

const MAX_WORD_BYTES: usize = 128;

pub enum Token<'a> {
    Word(&'a str),
    /// Two words that are also written as one, such as ERC-20, e-mail and Node.js.
    Compound(&'a str, &'a str),
    /// A run of a script that does not part its words with spaces.
    Unspaced(&'a str),
}

pub fn tokens(text: &str) -> Vec<Token<'_>> {
    let word = |place: &Range<usize>| {
        let word = &text[place.clone()];
        &word[..word.floor_char_boundary(MAX_WORD_BYTES)]
    };
    let mut tokens = Vec::new();
    let mut runs = runs(text).into_iter().peekable();
    while let Some((place, class)) = runs.next() {
        if class == Class::Unspaced {
            tokens.push(Token::Unspaced(&text[place]));
        } else if let Some((next, _)) = runs.next_if(|(next, _)| &text[place.start..next.end] == "io.github") {
            // It starts most names in the MCP registry, and says nothing about GitHub.
            tokens.push(Token::Word(&text[place.start..next.end]));
        } else if let Some((next, _)) =
            runs.next_if(|(next, class)| *class == Class::Letter && is_compound(text, &place, next))
        {
            tokens.push(Token::Compound(word(&place), word(&next)));
        } else {
            tokens.push(Token::Word(word(&place)));
        }
    }
    tokens
}

fn is_compound(text: &str, left: &Range<usize>, right: &Range<usize>) -> bool {
    let first = &text[left.clone()];
    let second = &text[right.clone()];
    let is_joined = match &text[left.end..right.start] {
        "-" => {
            let is_in_longer_id = text[..left.start].ends_with('-') || text[right.end..].starts_with('-');
            !is_in_longer_id || first.len() == 1 || second.starts_with(|next: char| next.is_ascii_digit())
        }
        "." => second.eq_ignore_ascii_case("js") || second == "NET",
        _ => false,
    };
    is_joined && first.chars().all(char::is_alphabetic)
}

fn runs(text: &str) -> Vec<(Range<usize>, Class)> {
    let mut runs: Vec<(Range<usize>, Class)> = Vec::new();
    for (at, character) in text.char_indices() {
        let end = at + character.len_utf8();
        let class = classify(character);
        match runs.last_mut() {
            Some((run, last)) if run.end == at && *last == class && class != Class::Pictograph => run.end = end,
            Some((run, Class::Letter)) if run.end == at && run.len() == 1 && class == Class::Separator => {
                run.end += language_mark(&text[at..]).len();
            }
            _ if class == Class::Separator => {}
            _ => runs.push((at..end, class)),
        }
    }
    runs
}

/// What tells C++ and C# from C, if the text starts with that.
fn language_mark(text: &str) -> &'static str {
    let is_mark = |mark: &&str| text.strip_prefix(mark).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric));
    ["++", "#"].into_iter().find(is_mark).unwrap_or_default()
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

/// Empty unless the word has several parts. `HTTPServer` has two; `A2A` and `NFTs` have one.
pub fn camel_case_parts(word: &str) -> Vec<Range<usize>> {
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
