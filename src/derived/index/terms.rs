//! How a facet's value is spelled in the term dictionary: facet, key, separator, detail.
//!
//! The dictionary costs time for every byte that no other term shares, and addresses are long and
//! random. So accounts are packed, and put their facet after the key: an address that is owner,
//! wallet and controller at once is then spelled out once.

use crate::agent::Facet;

/// It never occurs in UTF-8.
pub const SEPARATOR: u8 = 0xff;
/// Starts the terms of all account facets.
const ACCOUNT: u8 = 0xfe;
/// Starts a packed address. It never occurs in UTF-8.
const PACKED: u8 = 0xfe;
const ADDRESS_BYTES: usize = 20;

fn is_account(facet: Facet) -> bool {
    matches!(facet, Facet::Owner | Facet::Account | Facet::OwnerController | Facet::AccountController | Facet::Reviewer)
}

fn packed(key: &str) -> Option<[u8; ADDRESS_BYTES]> {
    let digits = key.strip_prefix("0x").filter(|digits| !digits.bytes().any(|digit| digit.is_ascii_uppercase()))?;
    alloy_primitives::hex::FromHex::from_hex(digits).ok().filter(|_| digits.len() == 2 * ADDRESS_BYTES)
}

pub fn write(term: &mut Vec<u8>, facet: Facet, key: &str, detail: &str) {
    term.clear();
    if is_account(facet) {
        term.push(ACCOUNT);
        match packed(key) {
            Some(address) => term.extend([PACKED].iter().chain(&address)),
            None => term.extend(key.as_bytes()),
        }
        term.extend([SEPARATOR, facet as u8]);
    } else {
        term.push(facet as u8);
        term.extend(key.as_bytes());
        term.push(SEPARATOR);
    }
    term.extend(detail.as_bytes());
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
        Keys::All => term.push(facet as u8),
        Keys::StartingWith(start) => term.extend([facet as u8].iter().chain(start.as_bytes())),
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

/// Reads terms, with room to unpack an address.
#[derive(Default)]
pub struct Reader(alloy_primitives::hex::Buffer<ADDRESS_BYTES, true>);

impl Reader {
    /// `None` for a malformed term.
    pub fn read<'a>(&'a mut self, term: &'a [u8]) -> Option<Parts<'a>> {
        let (&first, value) = term.split_first()?;
        let (key, rest) = match value {
            [PACKED, rest @ ..] if first == ACCOUNT => {
                let (address, rest) = rest.split_first_chunk()?;
                (&*self.0.format(address), rest)
            }
            _ => {
                let (key, rest) = value.split_at(memchr::memchr(SEPARATOR, value)?);
                (str::from_utf8(key).ok()?, rest)
            }
        };
        let rest = rest.strip_prefix(&[SEPARATOR])?;
        let (&facet, detail) = if first == ACCOUNT { rest.split_first()? } else { (&first, rest) };
        Some(Parts { facet, key, detail: str::from_utf8(detail).ok()? })
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;

    #[test]
    fn every_key_reads_back_and_lies_under_its_prefixes() {
        let addresses = ["ff", "fe", "00", "aB", "zz"].map(|byte| format!("0x{}", byte.repeat(ADDRESS_BYTES)));
        let doubled = ["0x0x".to_owned() + &"ab".repeat(19), "0x0x".to_owned() + &"ab".repeat(20)];
        let (mut term, mut reader) = (Vec::new(), Reader::default());
        for facet in Facet::VARIANTS.iter().copied() {
            for key in addresses.iter().chain(&doubled).map(String::as_str).chain(["", "0x", "0xab", "þÿ"]) {
                write(&mut term, facet, key, "8453");
                assert_eq!(reader.read(&term), Some(Parts { facet: facet as u8, key, detail: "8453" }));
                for keys in [Keys::All, Keys::One(key), Keys::StartingWith(&key[..key.len().min(4)])] {
                    assert!(term.starts_with(&prefix(facet, keys)), "{facet:?} {key}");
                }
            }
        }
    }
}
