//! When are two agents copies of each other?

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use unicode_normalization::char::is_combining_mark;

use super::{AgentKey, Claims, fold, is_pictograph};
use crate::text::digest::digest;
use crate::text::secrets::REDACTED;

/// Equal for agents with the same addresses to call, hosts, publisher, skills and description (or else name).
/// Case, spacing, punctuation and serial numbers do not count. Nor do owners: mass-produced agents have many.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CopyGroup(pub u64);

fn own_text(claims: &Claims) -> &str {
    claims.description.as_ref().or(claims.name.as_ref()).map_or("", String::as_str)
}

impl CopyGroup {
    pub fn of<'a>(
        key: &AgentKey,
        claims: &Claims,
        hosts: &[String],
        to_call: impl Iterator<Item = &'a String>,
    ) -> Self {
        let own_id = key.id.to_string();
        let words = |text: &str| compared(&without_serials(text, &own_id), u8::is_ascii_alphanumeric);
        let mut all = words(own_text(claims));
        append_set(&mut all, 0, claims.skills.iter().map(|skill| words(&skill.id)));
        append_set(&mut all, 1, hosts.iter().map(|host| host.as_bytes().to_vec()));
        // A hidden key may be all that tells two services apart.
        let address =
            |url: &String| if url.contains(REDACTED) { key.to_string() } else { url.trim_end_matches('/').to_owned() };
        append_set(&mut all, 2, to_call.map(|url| address(url).into_bytes()));
        // The last byte keeps it apart from every group by letters.
        all.push(3);
        Self(digest(&all))
    }

    /// The wider group of formats 1 and 2, which their stored blocks name.
    pub fn by_letters(claims: &Claims, hosts: &[String]) -> Self {
        let letters = |text: &str| compared(text, u8::is_ascii_alphabetic);
        let mut all = letters(own_text(claims));
        append_set(&mut all, b' ', claims.skills.iter().map(|skill| letters(&skill.id)));
        append_set(&mut all, b'/', hosts.iter().map(|host| letters(host)));
        Self(digest(&all))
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

/// Appends each distinct text after a mark, in an order that does not depend on the given one.
fn append_set(all: &mut Vec<u8>, mark: u8, texts: impl Iterator<Item = Vec<u8>>) {
    for text in BTreeSet::from_iter(texts) {
        all.push(mark);
        all.extend(text);
    }
}

/// A serial number is the agent's own id, or stands after `#`. The number of a standard, as in ERC-20, is none.
fn without_serials(text: &str, own_id: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(start) = rest.find(|next: char| next.is_ascii_digit()) {
        let (before, from_number) = rest.split_at(start);
        let length = from_number.bytes().take_while(u8::is_ascii_digit).count();
        let (number, after) = from_number.split_at(length);
        let is_after_acronym =
            before.trim_end_matches('-').bytes().rev().take_while(u8::is_ascii_uppercase).count() > 1;
        let is_own_id = number.trim_start_matches('0') == own_id.trim_start_matches('0') && !is_after_acronym;
        kept.extend([before, if is_own_id || before.ends_with('#') { "" } else { number }]);
        rest = after;
    }
    kept + rest
}

/// The folded text in UTF-8. What is not ASCII is sorted out by character, and the rest faster by byte.
fn compared(text: &str, counts: fn(&u8) -> bool) -> Vec<u8> {
    let mut folded = fold(text).into_owned();
    if !folded.is_ascii() {
        folded.retain(|next| next.is_ascii() || next.is_alphabetic() || is_combining_mark(next) || is_pictograph(next));
    }
    let mut bytes = folded.into_bytes();
    bytes.retain(|byte| counts(byte) || !byte.is_ascii());
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::{Skill, host_of};

    fn claims(description: &str, skills: &[&str]) -> Claims {
        let skills = skills.iter().map(|id| Skill { id: (*id).to_owned(), ..Skill::default() }).collect();
        Claims { description: Some(description.to_owned()), skills, ..Claims::default() }
    }

    fn group(id: &str, description: &str, skills: &[&str], url: &str) -> CopyGroup {
        let key = AgentKey::new(1, id).unwrap();
        let hosts = Vec::from_iter(host_of(url));
        CopyGroup::of(&key, &claims(description, skills), &hosts, [url.to_owned()].iter())
    }

    #[test]
    fn a_group_keeps_its_id_since_blocks_store_it() {
        let text = "Trädes 2 tokens 🚀!";
        let skills = ["swap", "Quote_v1", "quote-v2"];
        let by_letters = CopyGroup::by_letters(&claims(text, &skills), &["b1.example".into(), "a1.example".into()]);
        assert_eq!(by_letters.to_string(), "1c4b472cc16fd05f");
        assert_eq!(group("1", text, &skills, "https://a.example/").to_string(), "f3be9a1aeaeddf7e");
    }

    #[test]
    fn spelling_and_serial_numbers_do_not_count() {
        let original = group("7", "Agent 7 trades tokens, #1!", &["swap", "quote_v1"], "https://a.example/");
        assert_eq!(group("8", "agent-008 TRADES  tokens #77", &["Quote-V1", "swap"], "https://a.example"), original);
    }

    #[test]
    fn other_digits_and_the_address_to_call_do() {
        let groups = [
            group("20", "ERC-20 audits", &["swap"], "https://acmeswap.example/payroll"),
            group("721", "ERC-721 audits", &["swap"], "https://acmeswap.example/payroll"),
            group("20", "ERC-20 audits", &["swap2"], "https://acmeswap.example/payroll"),
            group("20", "ERC-20 audits", &["swap"], "https://acme-swap1.example/payroll"),
            group("20", "ERC-20 audits", &["swap"], "https://acmeswap.example/expenses"),
            group("1", "Zap", &[], "https://a.example/?key=REDACTED"),
            group("2", "Zap", &[], "https://a.example/?key=REDACTED"),
            group("1", "天气", &[], ""),
            group("1", "旅行", &[], ""),
        ];
        assert_eq!(BTreeSet::from(groups.map(|group| group.0)).len(), groups.len());
    }
}
