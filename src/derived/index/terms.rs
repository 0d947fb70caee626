//! How an agent's facets are spelled as terms: family, key, separator, roles, detail.
//!
//! Each term costs time to index, and so does every byte that no other term shares. So addresses are
//! packed, and facets that mostly have the same values are one family: an address that is owner,
//! wallet and controller at once is one term with several roles.

use alloy_primitives::hex;
use strum::VariantArray;

use crate::agent::{Agent, Facet, Skill};

/// It never occurs in UTF-8.
pub const SEPARATOR: u8 = 0xff;
/// Starts a packed address. It never occurs in UTF-8.
const PACKED: u8 = 0xfe;
/// Stands for a detail that repeats the key, as the spelling of most skills does. It never occurs in UTF-8.
const SAME_AS_KEY: u8 = 0xfe;
const ADDRESS_BYTES: usize = 20;

/// One bit for each facet of a family.
type Roles = u8;

/// The facet that names this one's family, and its own role there.
fn place(facet: Facet) -> (Facet, Roles) {
    match facet {
        Facet::OwnerController => (Facet::Owner, 1 << 1),
        Facet::Account => (Facet::Owner, 1 << 2),
        Facet::AccountController => (Facet::Owner, 1 << 3),
        Facet::A2aSkill => (Facet::Skill, 1 << 1),
        own => (own, 1),
    }
}

/// Whether its terms lie among the [rare ones](super::rare_terms). An id does not, since tantivy deletes by it.
pub fn is_rare(facet: Facet) -> bool {
    matches!(place(facet).0, Facet::Name | Facet::Owner)
}

fn holds_addresses(facet: Facet) -> bool {
    matches!(place(facet).0, Facet::Owner | Facet::Reviewer)
}

/// The facet whose terms stand for this one too, since this agent has the very same values in both.
/// The owner is tried first, so that no facet is chosen which has no terms of its own.
fn stand_in(facet: Facet, agent: &Agent) -> Facet {
    match facet {
        Facet::OwnerController if agent.owner_controller == agent.owner => Facet::Owner,
        Facet::Account if agent.account == agent.owner => Facet::Owner,
        Facet::AccountController if agent.account_controller == agent.owner => Facet::Owner,
        Facet::AccountController if agent.account_controller == agent.account => Facet::Account,
        Facet::A2aSkill if agent.claims.skills.iter().all(Skill::is_a2a) => Facet::Skill,
        other => other,
    }
}

/// Calls `visit` with each of the agent's terms, and one of that term's facets.
pub fn visit(agent: &Agent, mut visit: impl FnMut(Facet, &[u8])) {
    let mut roles_by_facet = [0; Facet::VARIANTS.len()];
    // Copy groups are found through their column.
    for facet in Facet::VARIANTS.iter().filter(|facet| **facet != Facet::CopyGroup) {
        roles_by_facet[stand_in(*facet, agent) as usize] |= place(*facet).1;
    }
    let mut term = Vec::with_capacity(128);
    for (facet, roles) in Facet::VARIANTS.iter().zip(roles_by_facet).filter(|(_, roles)| *roles != 0) {
        facet.visit(agent, &mut |key, detail| {
            write(&mut term, *facet, roles, key, detail);
            visit(*facet, &term);
        });
    }
}

/// The term of a value that has this role alone.
pub fn of(facet: Facet, key: &str, detail: &str) -> Vec<u8> {
    let mut term = Vec::new();
    write(&mut term, facet, place(facet).1, key, detail);
    term
}

fn write(term: &mut Vec<u8>, facet: Facet, roles: Roles, key: &str, detail: &str) {
    term.clear();
    write_start(term, facet, key);
    term.push(roles);
    if detail == key && !detail.is_empty() {
        term.push(SAME_AS_KEY);
    } else {
        term.extend_from_slice(detail.as_bytes());
    }
}

fn write_start(term: &mut Vec<u8>, facet: Facet, key: &str) {
    let (family, _) = place(facet);
    term.push(family as u8);
    if holds_addresses(facet)
        && let Some(address) = packed_address(key)
    {
        term.push(PACKED);
        term.extend_from_slice(&address);
    } else {
        term.extend_from_slice(key.as_bytes());
    }
    term.push(SEPARATOR);
}

/// The bytes that `0x` and hexadecimal digits in lower case spell.
fn packed_address(key: &str) -> Option<[u8; ADDRESS_BYTES]> {
    let digits = key.strip_prefix("0x")?;
    let is_usual = digits.len() == 2 * ADDRESS_BYTES && !digits.bytes().any(|digit| digit.is_ascii_uppercase());
    hex::FromHex::from_hex(digits).ok().filter(|_| is_usual)
}

/// Which keys of a facet to visit.
#[derive(Clone, Copy)]
pub enum Keys<'a> {
    All,
    One(&'a str),
    /// These, and perhaps others.
    StartingWith(&'a str),
}

/// What the terms of these keys start with.
pub fn prefix(facet: Facet, keys: Keys) -> Vec<u8> {
    let (family, _) = place(facet);
    let mut term = Vec::new();
    match keys {
        Keys::One(key) => write_start(&mut term, facet, key),
        Keys::StartingWith(start) if !holds_addresses(facet) => {
            term.extend([family as u8].iter().chain(start.as_bytes()))
        }
        Keys::StartingWith(_) | Keys::All => term.push(family as u8),
    }
    term
}

/// A term taken apart.
#[derive(Debug, PartialEq)]
pub struct Parts<'a> {
    roles: Roles,
    pub key: &'a str,
    pub detail: &'a str,
}

impl Parts<'_> {
    /// `facet` is one of the term's family.
    pub fn is_value_of(&self, facet: Facet) -> bool {
        self.roles & place(facet).1 != 0
    }
}

/// Reads terms, with room to unpack an address.
#[derive(Default)]
pub struct Reader {
    address: hex::Buffer<ADDRESS_BYTES, true>,
}

impl Reader {
    /// `None` for a malformed term.
    pub fn read<'a>(&'a mut self, term: &'a [u8]) -> Option<Parts<'a>> {
        let (key, rest) = match term.get(1..)? {
            [PACKED, rest @ ..] => {
                let (address, rest) = rest.split_first_chunk()?;
                (&*self.address.format(address), rest)
            }
            plain => {
                let (key, rest) = plain.split_at(memchr::memchr(SEPARATOR, plain)?);
                (str::from_utf8(key).ok()?, rest)
            }
        };
        let [SEPARATOR, roles, detail @ ..] = rest else { return None };
        let detail = if detail == [SAME_AS_KEY] { key } else { str::from_utf8(detail).ok()? };
        Some(Parts { roles: *roles, key, detail })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::agent::AgentKey;
    use crate::document::assemble;

    #[test]
    fn a_skill_that_is_spelled_as_its_key_is_written_once() {
        let id = "long/".repeat(100);
        assert_eq!(of(Facet::Skill, &id, &id).len(), id.len() + 4);
    }

    #[test]
    fn every_key_reads_back_and_lies_under_its_prefixes() {
        let addresses = ["ff", "fe", "00", "aB", "zz"].map(|byte| format!("0x{}", byte.repeat(ADDRESS_BYTES)));
        let prefixed = [19, 20].map(|bytes| format!("0x0x{}", "ab".repeat(bytes)));
        let mut reader = Reader::default();
        for key in addresses.iter().chain(&prefixed).map(String::as_str).chain(["", "0x", "0xab", "þÿ"]) {
            for facet in Facet::VARIANTS.iter().copied() {
                for detail in ["8453", "", key] {
                    let term = of(facet, key, detail);
                    assert_eq!(reader.read(&term), Some(Parts { roles: place(facet).1, key, detail }));
                    for keys in [Keys::All, Keys::One(key), Keys::StartingWith(&key[..key.len().min(4)])] {
                        assert!(term.starts_with(&prefix(facet, keys)), "{facet:?} {key}");
                    }
                }
            }
        }
    }

    fn assert_terms_give_each_value_once(agent: &Agent) {
        let mut reader = Reader::default();
        for facet in Facet::VARIANTS.iter().copied().filter(|facet| *facet != Facet::CopyGroup) {
            let (mut values, mut indexed) = (Vec::new(), Vec::new());
            facet.visit(agent, &mut |key, detail| values.push(format!("{key} {detail}")));
            visit(agent, |_, term| {
                let parts = reader.read(term).unwrap();
                if term.starts_with(&prefix(facet, Keys::All)) && parts.is_value_of(facet) {
                    indexed.push(format!("{} {}", parts.key, parts.detail));
                }
            });
            assert_eq!(indexed, values, "{facet:?} of {agent:?}");
        }
    }

    #[test]
    fn facets_keep_their_own_values_however_many_they_share() {
        let accounts = [None, Some("1:0xa"), Some("2:0xa"), Some("1:0xb")];
        for registration in [r#"{"a2aSkills": ["a", "B"]}"#, r#"{"a2aSkills": ["a"], "skills": ["b"]}"#] {
            let sources = serde_json::from_value(json!({"imported": {"registration": registration}})).unwrap();
            let mut agent = assemble(&AgentKey::new(1, "1").unwrap(), &sources).agent;
            agent.listed_reviewers = vec!["0xa".to_owned()];
            for choices in 0..256 {
                [agent.owner, agent.account, agent.owner_controller, agent.account_controller] =
                    [1, 4, 16, 64].map(|unit| accounts[choices / unit % 4].map(str::to_owned));
                assert_terms_give_each_value_once(&agent);
            }
        }
    }
}
