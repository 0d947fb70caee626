//! What an agent is called in the MCP registry's API and in ARD. Clients keep these names, so they never change.

use super::AgentKey;
use crate::text::digest::digest;

const OF_CHAINS: &str = "erc8004.";
const OF_OTHERS: &str = "agentdex.";
const LONGEST_SLUG_BYTES: usize = 60;
const LONGEST_SERVER_NAME_BYTES: usize = 200;

fn is_segment(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

/// Two segments that stand for the key: its chain or source, and its id.
fn segments(key: &AgentKey) -> (String, String) {
    let Some((source, id)) = key.off_chain_parts() else { return (key.chain_id.to_string(), key.id.to_string()) };
    let readable = id.split_once("://").map_or(id, |(_, rest)| rest);
    let words = readable.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.flat_map(|word| [word, "-"]).collect::<String>();
    slug.truncate(LONGEST_SLUG_BYTES);
    // Long enough that nobody can find an id with another's name.
    (source.to_owned(), format!("{slug}{:016x}", digest(id)))
}

/// A registry's server keeps its own name.
pub fn server_name(key: &AgentKey) -> String {
    let is_valid = |name: &str| {
        name.len() <= LONGEST_SERVER_NAME_BYTES
            && name.split_once('/').is_some_and(|(space, own)| is_segment(space) && is_segment(own))
    };
    match (key.off_chain_parts(), segments(key)) {
        (Some(("mcp", name)), _) if is_valid(name) => name.to_owned(),
        (Some(_), (source, id)) => format!("{OF_OTHERS}{source}/{id}"),
        (None, (chain, id)) => format!("{OF_CHAINS}{chain}/{id}"),
    }
}

/// Whether the key would pass in the registry's API for an agent of another source.
pub fn borrows_server_name(key: &AgentKey) -> bool {
    let name = key.off_chain_parts().filter(|(source, _)| *source == "mcp").map(|(_, name)| name.to_ascii_lowercase());
    name.is_some_and(|name| name.starts_with(OF_CHAINS) || name.starts_with(OF_OTHERS))
}

/// As ARD's clients check it. They refuse a whole answer for one identifier that has anything else.
pub fn is_ard_domain(text: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.trim_matches('-') == label
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    let is_top = |label: &str| label.len() > 1 && label.bytes().all(|byte| byte.is_ascii_alphabetic());
    text.len() <= 253 && text.split('.').all(is_label) && text.rsplit_once('.').is_some_and(|(_, top)| is_top(top))
}

/// Whether two segments have the form that this catalogue gives to an agent, or to one of its registries.
fn are_own_segments(source: &str, id: &str) -> bool {
    let ends_with_digest = id.bytes().rev().take_while(u8::is_ascii_hexdigit).count() >= 16;
    source.parse::<i64>().is_ok() || source == "registry" || ends_with_digest
}

/// A pulled entry keeps its own identifier, unless clients would refuse it or take it for another entry.
pub fn ard_identifier(key: &AgentKey, domain: &str) -> String {
    let is_valid =
        |identifier: &str| match identifier.strip_prefix("urn:air:").unwrap_or_default().split(':').collect::<Vec<_>>()
            [..]
        {
            [own, source, id] if own.eq_ignore_ascii_case(domain) && are_own_segments(source, id) => false,
            [own, ref rest @ ..] => is_ard_domain(own) && !rest.is_empty() && rest.iter().all(|part| is_segment(part)),
            [] => false,
        };
    match (key.off_chain_parts(), segments(key)) {
        (Some(("ard", identifier)), _) if is_valid(identifier) => identifier.to_owned(),
        (_, (source, id)) => format!("urn:air:{domain}:{source}:{id}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_keeps_only_an_identifier_that_is_valid_and_its_own() {
        let served =
            |identifier: &str| ard_identifier(&AgentKey::off_chain("ard", identifier).unwrap(), "corp.example");
        for kept in ["urn:air:other.example:1:7", "urn:air:corp.example:agents:payroll", "urn:air:a-b.io:x"] {
            assert_eq!(served(kept), kept);
        }
        let of_another = ard_identifier(&AgentKey::off_chain("mcp", "com.corp/pay").unwrap(), "corp.example");
        let invalid = ["10.0.0.1:x", "my_corp.example:x", "-a.example:x", "a.b:x", "a..example:x", "a.example"];
        let borrowed = ["corp.example:1:7", "CORP.example:registry:all"];
        for replaced in invalid.iter().chain(&borrowed).map(|rest| format!("urn:air:{rest}")).chain([of_another]) {
            assert!(served(&replaced).starts_with("urn:air:corp.example:ard:urn-air-"), "{replaced}");
        }
    }
}
