//! How a facet's value is spelled as a term: facet, key, separator, detail.

use crate::agent::Facet;

/// It never occurs in UTF-8.
pub const SEPARATOR: u8 = 0xff;
/// Stands for a detail that repeats the key, as the spelling of most skills does. It never occurs in UTF-8.
const SAME_AS_KEY: u8 = 0xfe;

/// Whether its terms lie among the [rare ones](super::rare_terms). An id does not, since tantivy deletes by it.
pub fn is_rare(facet: Facet) -> bool {
    matches!(facet, Facet::Name | Facet::Owner | Facet::OwnerController | Facet::Account | Facet::AccountController)
}

pub fn of(facet: Facet, key: &str, detail: &str) -> Vec<u8> {
    let detail = if detail == key && !detail.is_empty() { &[SAME_AS_KEY] } else { detail.as_bytes() };
    [&[facet as u8], key.as_bytes(), &[SEPARATOR], detail].concat()
}

/// A term's key and detail. `None` for a malformed term.
pub fn read(term: &[u8]) -> Option<(&str, &str)> {
    let value = term.get(1..)?;
    let separator_at = memchr::memchr(SEPARATOR, value)?;
    let key = str::from_utf8(&value[..separator_at]).ok()?;
    match &value[separator_at + 1..] {
        [SAME_AS_KEY] => Some((key, key)),
        detail => Some((key, str::from_utf8(detail).ok()?)),
    }
}

/// Which keys of a facet to visit.
#[derive(Clone, Copy)]
pub enum Keys<'a> {
    All,
    One(&'a str),
    StartingWith(&'a str),
}

/// What the terms of these keys start with.
pub fn prefix(facet: Facet, keys: Keys) -> Vec<u8> {
    match keys {
        Keys::All => vec![facet as u8],
        Keys::One(key) => of(facet, key, ""),
        Keys::StartingWith(start) => [&[facet as u8], start.as_bytes()].concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_skill_that_is_spelled_as_its_key_is_written_once() {
        let id = "long/".repeat(100);
        assert_eq!(of(Facet::Skill, &id, &id).len(), id.len() + 3);
    }

    #[test]
    fn every_key_reads_back_and_lies_under_its_prefixes() {
        for key in ["", "0x", "0xab", "þÿ"] {
            for detail in ["8453", "", key] {
                let term = of(Facet::Owner, key, detail);
                assert_eq!(read(&term), Some((key, detail)));
                for keys in [Keys::All, Keys::One(key), Keys::StartingWith(&key[..key.len().min(2)])] {
                    assert!(term.starts_with(&prefix(Facet::Owner, keys)), "{key}");
                }
            }
        }
    }
}
