//! How the registry protocols name agents and their origins.

use crate::agent::{AgentKey, Facet, Filter, Origin};
use crate::catalogue::error::{Result, bad_input};
use crate::text::printable::excerpt;

/// The key of a protocol's own agent. `field` names the id in errors.
pub fn own_key(protocol: Origin, field: &str, id: &str) -> Result<AgentKey> {
    AgentKey::registered(protocol, id).map_err(|error| bad_input(format!("`{field}`: {error}")))
}

/// A protocol's own agents go by their plain id, and all others by `CHAIN:AGENTID`.
pub fn shown_id(protocol: Origin, key: &AgentKey) -> String {
    let own = key.off_chain_parts().filter(|(prefix, _)| *prefix == protocol.name());
    own.map_or_else(|| key.to_string(), |(_, id)| id.to_owned())
}

/// The agent that [`shown_id`] would call `id`.
pub fn key_shown_as(protocol: Origin, id: &str) -> Option<AgentKey> {
    id.parse().ok().or_else(|| AgentKey::off_chain(protocol.name(), id).ok())
}

pub fn origin_filter(name: Option<&str>) -> Result<Filter> {
    let Some(name) = name.filter(|name| !name.is_empty()) else { return Ok(Filter::default()) };
    let names = Origin::ALL.map(Origin::name);
    if names.iter().any(|known| known.eq_ignore_ascii_case(name)) {
        Ok(Filter::has(Facet::Origin, name))
    } else {
        Err(bad_input(format!("`origin` must be one of {}; got `{}`", names.join(", "), excerpt(name))))
    }
}
