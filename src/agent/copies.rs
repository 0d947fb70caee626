//! When are two agents copies of each other?

use std::fmt;

use serde::{Deserialize, Serialize};
use unicode_normalization::char::is_combining_mark;

use super::{Claims, fold, is_pictograph};
use crate::digest::digest;

/// Equal for agents whose descriptions (or else names), skills and hosts are equal, whatever their
/// case, spacing, punctuation and digits. Owners do not count: mass-produced agents have many.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CopyGroup(pub u64);

impl CopyGroup {
    pub fn of(claims: &Claims, hosts: &[String]) -> Self {
        let mut compared = letters(claims.description.as_ref().or(claims.name.as_ref()).map_or("", String::as_str));
        append_set(&mut compared, b' ', claims.skills.iter().map(|skill| &skill.id));
        append_set(&mut compared, b'/', hosts.iter());
        Self(digest(&compared))
    }
}

impl std::str::FromStr for CopyGroup {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = u64::from_str_radix(text, 16).ok().filter(|_| text.len() == 16);
        number.map(Self).ok_or("a copy group is 16 hexadecimal digits, as in an agent's `copyGroup`")
    }
}

impl fmt::Display for CopyGroup {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:016x}", self.0)
    }
}

/// Appends the letters of each distinct text after a mark, in an order that does not depend on the given one.
fn append_set<'a>(compared: &mut Vec<u8>, mark: u8, texts: impl Iterator<Item = &'a String>) {
    let mut set: Vec<Vec<u8>> = texts.map(|text| letters(text)).collect();
    set.sort_unstable();
    set.dedup();
    compared.reserve(set.iter().map(|text| 1 + text.len()).sum());
    for text in set {
        compared.push(mark);
        compared.extend(text);
    }
}

/// The letters of a text, in UTF-8. What is not ASCII is sorted out by character, and the rest faster by byte.
fn letters(text: &str) -> Vec<u8> {
    let mut folded = fold(text).into_owned();
    if !folded.is_ascii() {
        folded
            .retain(|character| character.is_alphabetic() || is_combining_mark(character) || is_pictograph(character));
    }
    let mut letters = folded.into_bytes();
    letters.retain(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii());
    letters
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::Skill;

    fn group(name: &str, description: Option<&str>, skills: &[&str], hosts: &[&str]) -> CopyGroup {
        let claims = Claims {
            name: Some(name.to_owned()),
            description: description.map(str::to_owned),
            skills: skills.iter().map(|id| Skill { id: (*id).to_owned(), ..Skill::default() }).collect(),
            ..Claims::default()
        };
        CopyGroup::of(&claims, &Vec::from_iter(hosts.iter().map(|host| (*host).to_owned())))
    }

    #[test]
    fn a_group_keeps_its_id_since_blocks_store_it() {
        let group =
            group("n", Some("Trädes 2 tokens 🚀!"), &["swap", "Quote_v1", "quote-v2"], &["b1.example", "a1.example"]);
        assert_eq!(group.to_string(), "1c4b472cc16fd05f");
    }

    #[test]
    fn only_letters_of_description_skills_and_hosts_count() {
        let original = group("One", Some("Trades tokens, #1!"), &["swap", "quote_v1"], &["a1.example"]);
        assert_eq!(group("Two", Some("TRADES  tokens 77"), &["Quote-V2", "swap"], &["a2.example"]), original);
        assert_ne!(group("One", Some("Trades stocks"), &["swap", "quote_v1"], &["a1.example"]), original);
        assert_ne!(group("One", Some("Trades tokens"), &["swap"], &["a1.example"]), original);
        assert_ne!(group("One", Some("Trades tokens"), &["swap", "quote_v1"], &["b1.example"]), original);
        assert_eq!(group("bot_12", None, &[], &[]), group("Bot 9", None, &[], &[]));
        assert_ne!(group("天气", None, &[], &[]), group("旅行", None, &[], &[]));
    }
}
