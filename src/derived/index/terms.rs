//! How a facet's value is spelled in the term dictionary: facet, key, separator, detail.
//!
//! The dictionary costs time for every byte that no other term shares, and addresses are long and
//! random. So accounts and copy groups are packed. Accounts also put their facet after the key: an
//! address that is owner, wallet and controller at once is then spelled out once.

use crate::agent::Facet;

/// It never occurs in UTF-8.
pub const SEPARATOR: u8 = 0xff;
/// Starts the terms of all account facets.
const ACCOUNT: u8 = 0xfe;
/// Starts a packed key. It never occurs in UTF-8.
const PACKED: u8 = 0xfe;
/// Stands for a detail that repeats the key, as the spelling of most skills does. It never occurs in UTF-8.
const SAME_AS_KEY: u8 = 0xfe;
const ADDRESS_BYTES: usize = 20;
const GROUP_BYTES: usize = 8;

fn is_account(facet: Facet) -> bool {
    matches!(facet, Facet::Owner | Facet::Account | Facet::OwnerController | Facet::AccountController | Facet::Reviewer)
}

/// The bytes that hexadecimal digits in lower case spell.
fn packed<const BYTES: usize>(digits: &str) -> Option<[u8; BYTES]> {
    let is_usual = digits.len() == 2 * BYTES && !digits.bytes().any(|digit| digit.is_ascii_uppercase());
    alloy_primitives::hex::FromHex::from_hex(digits).ok().filter(|_| is_usual)
}

pub fn write(term: &mut Vec<u8>, facet: Facet, key: &str, detail: &str) {
    term.clear();
    term.push(if is_account(facet) { ACCOUNT } else { facet as u8 });
    if is_account(facet)
        && let Some(address) = key.strip_prefix("0x").and_then(packed::<ADDRESS_BYTES>)
    {
        term.extend([PACKED].iter().chain(&address));
    } else if facet == Facet::CopyGroup
        && let Some(group) = packed::<GROUP_BYTES>(key)
    {
        term.extend([PACKED].iter().chain(&group));
    } else {
        term.extend(key.as_bytes());
    }
    term.push(SEPARATOR);
    if is_account(facet) {
        term.push(facet as u8);
    }
    if detail == key && !detail.is_empty() {
        term.push(SAME_AS_KEY);
    } else {
        term.extend(detail.as_bytes());
    }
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
    let mut term = Vec::new();
    match keys {
        Keys::One(key) => write(&mut term, facet, key, ""),
        _ if is_account(facet) => term.push(ACCOUNT),
        Keys::StartingWith(start) if facet != Facet::CopyGroup => {
            term.extend([facet as u8].iter().chain(start.as_bytes()));
        }
        Keys::StartingWith(_) | Keys::All => term.push(facet as u8),
    }
    term
}

/// A term taken apart.
#[derive(Debug, PartialEq)]
pub struct Parts<'a> {
    pub facet: u8,
    pub key: &'a str,
    pub detail: &'a str,
}

/// Reads terms, with room to unpack a key.
#[derive(Default)]
pub struct Reader {
    address: alloy_primitives::hex::Buffer<ADDRESS_BYTES, true>,
    group: alloy_primitives::hex::Buffer<GROUP_BYTES, false>,
}

impl Reader {
    /// `None` for a malformed term.
    pub fn read<'a>(&'a mut self, term: &'a [u8]) -> Option<Parts<'a>> {
        let (&first, value) = term.split_first()?;
        let (key, rest) = match value {
            [PACKED, rest @ ..] if first == ACCOUNT => {
                let (address, rest) = rest.split_first_chunk()?;
                (&*self.address.format(address), rest)
            }
            [PACKED, rest @ ..] => {
                let (group, rest) = rest.split_first_chunk()?;
                (&*self.group.format(group), rest)
            }
            _ => {
                let (key, rest) = value.split_at(memchr::memchr(SEPARATOR, value)?);
                (str::from_utf8(key).ok()?, rest)
            }
        };
        let rest = rest.strip_prefix(&[SEPARATOR])?;
        let (&facet, detail) = if first == ACCOUNT { rest.split_first()? } else { (&first, rest) };
        let detail = if detail == [SAME_AS_KEY] { key } else { str::from_utf8(detail).ok()? };
        Some(Parts { facet, key, detail })
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;

    #[test]
    fn a_skill_that_is_spelled_as_its_key_is_written_once() {
        let (mut term, id) = (Vec::new(), "long/".repeat(100));
        write(&mut term, Facet::Skill, &id, &id);
        assert_eq!(term.len(), id.len() + 3);
    }

    #[test]
    fn every_key_reads_back_and_lies_under_its_prefixes() {
        let bytes = ["ff", "fe", "00", "aB", "zz"];
        let addresses = bytes.map(|byte| format!("0x{}", byte.repeat(ADDRESS_BYTES)));
        let groups = bytes.map(|byte| byte.repeat(GROUP_BYTES));
        let prefixed = [("0x0x", 19), ("0x0x", 20), ("0x", 7), ("0x", 8)];
        let prefixed = prefixed.map(|(start, bytes)| start.to_owned() + &"ab".repeat(bytes));
        let long_keys = addresses.iter().chain(&groups).chain(&prefixed).map(String::as_str);
        let (mut term, mut reader) = (Vec::new(), Reader::default());
        for key in long_keys.chain(["", "0x", "0xab", "þÿ"]) {
            for facet in Facet::VARIANTS.iter().copied() {
                for detail in ["8453", "", key] {
                    write(&mut term, facet, key, detail);
                    assert_eq!(reader.read(&term), Some(Parts { facet: facet as u8, key, detail }));
                    for keys in [Keys::All, Keys::One(key), Keys::StartingWith(&key[..key.len().min(4)])] {
                        assert!(term.starts_with(&prefix(facet, keys)), "{facet:?} {key}");
                    }
                }
            }
        }
    }
}
