//! At which addresses can an agent be called, and could a caller reach one?

use foldhash::HashSet;

use crate::agent::{AddressFault, Claims, Fetched, Imported, Interface, Sources, address_fault, host_of};
use crate::text::printable::shortened;

const MAX_INTERFACES: usize = 100;

/// Keeps each interface once, with A2A first. An endpoint stands in for a card that names no address.
pub fn ordered_interfaces(declared: Vec<Interface>, card_endpoints: &[String]) -> Vec<Interface> {
    let has_a2a = declared.iter().any(|interface| interface.protocol == Interface::A2A);
    let stand_ins = card_endpoints
        .iter()
        .filter(|url| !has_a2a && !is_document(url))
        .map(|url| Interface::new(Interface::A2A, url.clone()));
    let mut interfaces: Vec<Interface> = Vec::new();
    for interface in stand_ins.chain(declared).take(MAX_INTERFACES) {
        let repeats = |known: &Interface| {
            (&known.protocol, &known.url, &known.transport, &known.tenant)
                == (&interface.protocol, &interface.url, &interface.transport, &interface.tenant)
                && (interface.protocol_version.is_none() || known.protocol_version == interface.protocol_version)
        };
        if !interfaces.iter().any(repeats) {
            interfaces.push(interface);
        }
    }
    interfaces.sort_by_key(|interface| interface.protocol != Interface::A2A);
    interfaces
}

/// Whether the address is a card's own, and so not the one to call.
fn is_document(url: &str) -> bool {
    let path = url.split(['?', '#']).next().unwrap_or_default().to_ascii_lowercase();
    path.ends_with(".json") || ["ipfs://", "ipns://", "ar://"].iter().any(|scheme| path.starts_with(scheme))
}

/// Until a card has said where to call, the address of the card counts.
pub fn call_addresses(claims: &Claims, card_endpoints: &[String]) -> Vec<String> {
    let has_a2a = claims.interfaces.iter().any(|interface| interface.protocol == Interface::A2A);
    claims
        .interfaces
        .iter()
        .map(Interface::absolute_url)
        .chain(card_endpoints.iter().filter(|_| !has_a2a).cloned())
        .collect()
}

/// A private host counts once it has answered: the operator has allowed its network, and so lives in it.
/// Until it has been tried here, the record's word stands.
pub fn is_reachable(address: &str, sources: &Sources, record: &Imported) -> bool {
    match address_fault(address) {
        None => true,
        Some(AddressFault::Private { host }) => {
            let is_on_host = |entry: &&Fetched| host_of(&entry.target.address).as_ref() == Some(&host);
            let mut outcomes = sources.fetched.iter().filter(is_on_host).map(|entry| &entry.outcome);
            let is_untried = outcomes.clone().all(|outcome| outcome.error.is_none());
            outcomes.any(|outcome| outcome.has_answered()) || (is_untried && record.callable == Some(true))
        }
        Some(_) => false,
    }
}

/// What to tell a publisher about an address that strangers cannot call.
pub fn address_warning(address: &str) -> Option<String> {
    Some(format!("nobody else can call `{}`: {}", shortened(address, 200), address_fault(address)?))
}

/// Those of the interfaces first.
pub fn addresses(claims: &Claims) -> impl Iterator<Item = String> {
    claims
        .interfaces
        .iter()
        .map(Interface::absolute_url)
        .chain(claims.endpoints.iter().map(|endpoint| endpoint.url.clone()))
}

pub fn hosts(claims: &Claims) -> Vec<String> {
    let mut seen = HashSet::default();
    addresses(claims).filter_map(|url| host_of(&url)).filter(|host| seen.insert(host.clone())).collect()
}
