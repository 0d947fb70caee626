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

/// A pulled entry keeps its own identifier, unless clients would refuse the whole answer for it.
pub fn ard_identifier(key: &AgentKey, domain: &str) -> String {
    let is_valid = |identifier: &str| {
        let parts: Vec<&str> = identifier.strip_prefix("urn:air:").unwrap_or_default().split(':').collect();
        parts.len() > 1 && parts[0].contains('.') && parts.iter().all(|part| is_segment(part))
    };
    match (key.off_chain_parts(), segments(key)) {
        (Some(("ard", identifier)), _) if is_valid(identifier) => identifier.to_owned(),
        (_, (source, id)) => format!("urn:air:{domain}:{source}:{id}"),
    }
}
