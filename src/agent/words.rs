//! The words that are indexed and searched for.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::spelling::plainly_spelled;
use super::tokens::{Token, camel_case_parts, tokens};
use super::{fold, unspaced};

/// English words that phrase a request and name no capability.
static FILLER: LazyLock<HashSet<&str>> = LazyLock::new(|| include_str!("filler.txt").split_whitespace().collect());

pub fn is_filler(word: &str) -> bool {
    FILLER.contains(word)
}

/// IT, US and WHO are names, although their lower case is filler.
fn is_acronym(word: &str) -> bool {
    (2..=3).contains(&word.len())
        && word.bytes().all(|byte| byte.is_ascii_uppercase())
        && !["AND", "OR", "NOT"].contains(&word)
        && is_filler(&word.to_ascii_lowercase())
}

/// One word of a search, in its compared form.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueryWord {
    pub whole: String,
    /// For a compound or a word in camelCase, its parts.
    pub parts: Vec<String>,
    /// Any of these does as well as the whole.
    pub alternatives: Vec<String>,
}

fn parts_of(word: &str) -> Vec<String> {
    camel_case_parts(word).into_iter().map(|part| fold(&word[part]).into_owned()).collect()
}

fn words_of(text: &str, keeps_acronyms: bool) -> Vec<QueryWord> {
    let mut words = Vec::new();
    for token in tokens(&plainly_spelled(text)) {
        let (whole, parts) = match token {
            Token::Word(word) if keeps_acronyms && is_acronym(word) => (word.to_owned(), Vec::new()),
            Token::Word(word) => (fold(word).into_owned(), parts_of(word)),
            Token::Compound(first, second) => {
                let parts = vec![fold(first).into_owned(), fold(second).into_owned()];
                (parts.concat(), parts)
            }
            Token::Unspaced(run) => {
                words.extend(unspaced::query_words(run));
                continue;
            }
        };
        words.push(QueryWord { whole, parts, alternatives: Vec::new() });
    }
    words
}

/// Every word of a text, in order.
pub fn all_words(text: &str) -> Vec<QueryWord> {
    words_of(text, false)
}

/// The words of a search, in order. Filler is left out unless there is nothing else.
pub fn query_words(text: &str) -> Vec<QueryWord> {
    let is_shouted = !text.contains(char::is_lowercase) && text.split_whitespace().count() > 2;
    let mut words = words_of(text, !is_shouted);
    if words.iter().any(|word| !is_filler(&word.whole)) {
        words.retain(|word| !is_filler(&word.whole));
    }
    words
}

/// Visits each word under which a text is indexed. A compound or a word in camelCase comes whole and in parts.
pub fn visit_indexed_words(text: &str, mut visit: impl FnMut(&str)) {
    for token in tokens(&plainly_spelled(text)) {
        match token {
            Token::Word(word) => visit_word(word, &mut visit),
            Token::Compound(first, second) => {
                visit(&fold(&[first, second].concat()));
                visit_word(first, &mut visit);
                visit_word(second, &mut visit);
            }
            Token::Unspaced(run) => unspaced::visit_indexed(run, &mut visit),
        }
    }
}

fn visit_word(word: &str, visit: &mut impl FnMut(&str)) {
    visit(&fold(word));
    if is_acronym(word) {
        visit(word);
    }
    for part in camel_case_parts(word) {
        visit(&fold(&word[part]));
    }
    // `erc20` then has all the words of `ERC-20`.
    let letters = word.trim_end_matches(|last: char| last.is_ascii_digit());
    if (3..word.len()).contains(&letters.len()) && letters.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        visit(&fold(letters));
        visit(&word[letters.len()..]);
    }
}

/// Each word under which one of the texts is indexed.
pub fn word_set<'a>(texts: impl IntoIterator<Item = &'a str>) -> HashSet<String> {
    let mut words = HashSet::new();
    for text in texts {
        visit_indexed_words(text, |word| {
            words.insert(word.to_owned());
        });
    }
    words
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

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<String> {
        query_words(text).into_iter().map(|word| word.whole).collect()
    }

    #[test]
    fn ids_accents_pictographs_and_unspaced_scripts_are_split() {
        assert_eq!(words("Trust/add_Member-v1.2"), ["trust", "add", "memberv1", "2"]);
        assert_eq!(words("\"Café\" XOR ＡＩ🦀🚀"), ["cafe", "xor", "ai", "🦀", "🚀"]);
        assert_eq!(words("天气预报 猫 api"), ["天气", "气预", "预报", "预报", "猫", "api"]);
    }

    #[test]
    fn text_is_split_alike_with_and_without_other_scripts_in_it() {
        let every_character = (0..128).map(|code| format!("a{}B9 ", char::from(code)));
        let text = every_character.collect::<String>() + &"x".repeat(200);
        assert_eq!(words(&format!("ж {text}"))[1..], words(&text));
    }

    #[test]
    fn filler_counts_only_where_there_is_nothing_else() {
        assert_eq!(words("Who can add a member?"), ["add", "member"]);
        assert_eq!(words("who can help"), ["who", "can", "help"]);
    }

    #[test]
    fn spellings_fold_and_names_stay() {
        assert_eq!(
            words("đổi Łódź smørre Œuvre ılık co\u{ad}pilot"),
            ["doi", "lodz", "smorre", "oeuvre", "ilik", "copilot"]
        );
        assert_eq!(words("مُتَرْجِم שָׁלוֹם"), words("مترجم שלום"));
        assert_eq!(words("C, C++ and C# for IT in the US"), ["c", "c++", "c#", "IT", "US"]);
        assert_eq!(
            words("ERC-20 GPT-4-turbo Node.js e-mail a.example"),
            ["erc20", "gpt4", "turbo", "nodejs", "email", "example"]
        );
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
