//! Which agent is an entry about?

use super::row::Row;
use super::values::{is_rounded, without_grouping};
use crate::agent::{Account, AgentKey, chain_named};
use crate::document::{json, served_key};
use crate::text::printable::excerpt;

pub enum Identity {
    Found {
        key: AgentKey,
        registry: Option<String>,
    },
    /// It has no field for an id.
    Absent,
    /// It could still be kept under an off-chain id.
    Unusable(String),
    /// Keeping it would hide a fault in the file.
    Refused(String),
}

/// An id as `ID`, `CHAIN:ID` or `CHAIN:REGISTRY:ID`.
#[derive(Default)]
struct Parts {
    chain_id: Option<i64>,
    registry: Option<String>,
    id: String,
}

impl Parts {
    fn of(text: &str) -> Self {
        let text = text.trim();
        let bare = ["eip155:", "did:8004:"].iter().find_map(|prefix| text.strip_prefix(prefix)).unwrap_or(text);
        let Some((chain_id, rest)) = bare.split_once(':').and_then(|(chain, rest)| Some((read_chain(chain)?, rest)))
        else {
            return Self { id: text.to_owned(), ..Self::default() };
        };
        let is_registry = |(registry, _): &(&str, &str)| Account::parse(registry).is_ethereum_address();
        let (registry, id) = rest.split_once([':', '#', '/']).filter(is_registry).unzip();
        Self { chain_id: Some(chain_id), registry: registry.map(str::to_owned), id: id.unwrap_or(rest).to_owned() }
    }
}

fn read_chain(text: &str) -> Option<i64> {
    let text = without_grouping(text.trim().trim_start_matches("eip155:"));
    let hexadecimal = || i64::from_str_radix(text.strip_prefix("0x")?, 16).ok();
    text.parse().ok().or_else(hexadecimal).or_else(|| chain_named(&text))
}

fn scalar(row: &Row, name: &str) -> Result<Option<String>, String> {
    let Some(value) = row.raw(name) else { return Ok(None) };
    let text = json::scalar_text(value);
    text.map(Some).ok_or_else(|| format!("`{name}` must be a number or a string, got {}", excerpt(value.get())))
}

/// `default_chain` is for an entry that names none.
pub fn identify(row: &Row, default_chain: Option<i64>) -> Identity {
    // Beside a field of its own for the agent's id, `id` is often a database's row number.
    let own: Vec<&str> = ["agentId", "tokenId"].into_iter().filter(|name| row.raw(name).is_some()).collect();
    let names = if own.is_empty() { vec!["id"] } else { own };
    let mut first_fault = None;
    for name in names {
        let identity = match scalar(row, name) {
            Ok(None) => return Identity::Absent,
            Ok(Some(text)) if is_rounded(&text) => Identity::Refused(format!(
                "`{name}` is {}, which a spreadsheet has rounded; format that column as text and enter the ids again",
                excerpt(&text)
            )),
            Ok(Some(text)) => with_chain(row, Parts::of(&text), default_chain).unwrap_or_else(Identity::Unusable),
            Err(reason) => Identity::Unusable(reason),
        };
        match identity {
            Identity::Unusable(reason) => first_fault = first_fault.or(Some(reason)),
            decided => return decided,
        }
    }
    first_fault.map_or(Identity::Absent, Identity::Unusable)
}

fn with_chain(row: &Row, parts: Parts, default_chain: Option<i64>) -> Result<Identity, String> {
    let unknown =
        |text: &str| format!("`chainId` must be a whole number or a known chain's name, got {}", excerpt(text));
    let named = scalar(row, "chainId")?.map(|text| read_chain(&text).ok_or_else(|| unknown(&text)));
    let named = if parts.chain_id.is_some() { named.and_then(Result::ok) } else { named.transpose()? };
    if let Some((named, in_id)) = named.zip(parts.chain_id).filter(|(named, in_id)| named != in_id) {
        return Ok(Identity::Refused(format!("the id names chain {in_id}, but `chainId` is {named}")));
    }
    let in_other_field = || {
        let text = |name: &str| scalar(row, name).ok().flatten();
        let of_registry = text("agentRegistry").and_then(|registry| Account::parse(&registry).chain_id);
        text("id").and_then(|id| Parts::of(&id).chain_id).or(of_registry)
    };
    let chain_id = named.or(parts.chain_id).or_else(in_other_field).or(default_chain);
    let chain_id = chain_id.ok_or("the record has no `chainId`; name its chain with --chain ID")?;
    let id = if chain_id == 0 { parts.id.as_str().into() } else { without_grouping(parts.id.trim_start_matches('#')) };
    let key = AgentKey::new(chain_id, &id)
        .map_err(|error| format!("{error}; got chainId {chain_id} and agentId {}", excerpt(&id)))?;
    Ok(match key.protocol() {
        Some(protocol) => {
            Identity::Refused(format!("`agentId` {} belongs to the {} protocol", excerpt(&id), protocol.name()))
        }
        None => Identity::Found { key: served_key(key), registry: parts.registry },
    })
}
