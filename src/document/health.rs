//! Which addresses an agent's health goes by, and what they add up to.

use super::chosen_cards::{ChosenCards, card_target};
use super::chosen_registration::ChosenRegistration;
use super::{reach, web_url};
use crate::agent::{
    AddressFault, Fetched, Health, Interface, Probe, Sources, Target, TargetKind, Watched, address_fault, host_of,
};
use crate::text::printable::excerpt;

/// No public name server knows these.
const RESERVED_ENDINGS: [&str; 2] = [".example", ".invalid"];

/// The preferred A2A interface. An endpoint stands in for it once its host has answered without naming one.
pub fn preferred_interface(
    sources: &Sources,
    registration: &ChosenRegistration,
    cards: &ChosenCards,
) -> Option<Interface> {
    let of_cards = cards.all.iter().flat_map(|card| &card.read.claims.interfaces);
    let mut declared = registration.read.claims.interfaces.iter().chain(of_cards);
    declared.find(|interface| interface.protocol == Interface::A2A).cloned().or_else(|| {
        let stand_in = reach::ordered_interfaces(Vec::new(), &registration.card_endpoints).into_iter().next()?;
        let card = sources.outcome(TargetKind::Card, &card_target(&stand_in.url).ok()?.address)?;
        card.has_answered()
            .then(|| Interface { protocol_version: registration.read.claims.a2a_version.clone(), ..stand_in })
    })
}

/// How the interface is probed, or why it cannot be.
pub fn a2a_probe(interface: &Interface) -> Result<Target, String> {
    let transport = interface.transport.as_deref().unwrap_or("JSONRPC");
    let letters = transport.to_ascii_lowercase().replace(|letter: char| !letter.is_ascii_alphabetic(), "");
    let is_before_1_0 =
        interface.protocol_version.as_ref().is_none_or(|version| version.trim_start_matches('v').starts_with('0'));
    let kind = match (letters.as_str(), is_before_1_0) {
        ("jsonrpc", false) => TargetKind::A2aJsonRpc,
        ("jsonrpc", true) => TargetKind::A2a03JsonRpc,
        ("httpjson" | "rest", false) => TargetKind::A2aRest,
        ("httpjson" | "rest", true) => TargetKind::A2a03Rest,
        _ => return Err(format!("the transport `{}` cannot be asked", excerpt(transport))),
    };
    let is_reserved = |host: String| RESERVED_ENDINGS.iter().any(|ending| host.ends_with(ending));
    let fault = address_fault(&interface.url).filter(|fault| !matches!(fault, AddressFault::Private { .. }));
    if let Some(fault) = fault.or(host_of(&interface.url).is_some_and(is_reserved).then_some(AddressFault::Example)) {
        return Err(format!("the address cannot be asked: {fault}"));
    }
    let mut url = web_url(&interface.url)?;
    // Under JSON-RPC all tenants share one address, which is then asked once for them all.
    if let Some(tenant) = interface.tenant.as_ref().filter(|_| kind == TargetKind::A2aRest)
        && let Ok(mut segments) = url.path_segments_mut()
    {
        segments.pop_if_empty().push(tenant);
    }
    web_url(url.as_str()).map(|url| Target::new(kind, url))
}

/// The fetches that health goes by. A card counts only while it cannot be read and no address is known to ask.
fn signs_of_life(sources: &Sources) -> impl Iterator<Item = &Fetched> {
    let a2a_probe = sources.fetched.iter().find(|entry| entry.target.kind.is_a2a_probe());
    sources.fetched.iter().filter(move |Fetched { target, outcome }| match target.kind {
        // Formats 1 and 2 took a good card for health. That stands until the first probe, or the card's next fetch.
        TargetKind::Card if outcome.health == Health::Online && outcome.error.is_none() => {
            a2a_probe.is_none_or(|probe| probe.outcome.is_untried())
        }
        TargetKind::Card => a2a_probe.is_none() && outcome.current_body().is_none() && !target.is_immutable(),
        kind => kind.is_probe(),
    })
}

fn reported_health(sources: &Sources) -> Option<Health> {
    Health::named(sources.listing.as_ref().filter(|listing| !listing.status_outdated)?.status.as_deref()?)
}

/// What the agent has reported here, or else what was observed here.
pub fn own_health(sources: &Sources) -> Health {
    reported_health(sources)
        .unwrap_or_else(|| Health::overall(signs_of_life(sources).map(|entry| entry.outcome.health)))
}

/// The same, but unknown until every address has been asked. One answer after another is then no change.
pub fn settled_health(sources: &Sources) -> Health {
    let is_settled =
        reported_health(sources).is_some() || signs_of_life(sources).all(|entry| !entry.outcome.is_untried());
    if is_settled { own_health(sources) } else { Health::Unknown }
}

pub fn probes(sources: &Sources, preferred: Option<&Interface>) -> Vec<Probe> {
    let unasked = preferred.and_then(|interface| {
        Some(Probe { url: interface.url.clone(), answer: Some(a2a_probe(interface).err()?), ..Probe::default() })
    });
    let mut signs: Vec<&Fetched> = signs_of_life(sources).collect();
    signs.sort_by_key(|entry| !entry.target.kind.is_a2a_probe());
    let asked = signs.into_iter().map(|Fetched { target, outcome }| Probe {
        url: target.address.clone(),
        target: Some(target.clone()),
        answer: outcome.error.clone().or_else(|| outcome.reply.clone()),
        wall: outcome.wall.filter(|_| outcome.error.is_none()),
        health: outcome.health,
    });
    unasked.into_iter().chain(asked).collect()
}

/// The digests of the addresses that count towards uptime now.
pub fn watched_now(sources: &Sources) -> impl Iterator<Item = i64> {
    signs_of_life(sources).filter(|entry| !entry.outcome.is_untried()).map(|entry| entry.target.digest())
}

/// Those that count or have counted, the oldest first. Formats 1 and 2 have no list of them.
pub fn watched(sources: &Sources) -> Vec<Watched> {
    if sources.past.addresses.is_empty() {
        return watched_now(sources).map(|digest| Watched { digest, since: 0, until: None }).collect();
    }
    sources.past.addresses.clone()
}
