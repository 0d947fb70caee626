//! Which addresses do an agent's sources lead to?

use super::checks::Subject;
use super::chosen_cards::{card_target, choose_cards};
use super::chosen_registration::choose_registration;
use super::fields::Warnings;
use super::health::{a2a_probe, preferred_interface};
use super::precedence::listed_interface;
use super::{combined_record, mcp_tools, web_url};
use crate::agent::{AgentKey, Interface, Listing, Sources, Target, TargetKind};

/// Raise this whenever the same sources could give another plan. Every stored agent is then planned again.
pub const PLAN_VERSION: i64 = 8;
const MAX_PROBES_PER_AGENT: usize = 4;

/// What the store must know about an agent without presenting it.
#[derive(Debug, Default)]
pub struct Plan {
    pub targets: Vec<Target>,
    /// An imported copy stands in for this target, so fetching it can wait.
    pub can_wait: Option<Target>,
}

pub fn plan(key: &AgentKey, sources: &Sources) -> Plan {
    let imported = &*combined_record(sources);
    let registration = choose_registration(key, sources, imported);
    let mut targets: Vec<Target> = registration.status.target.iter().cloned().collect();
    targets.extend(registration.card_endpoints.iter().filter_map(|endpoint| card_target(endpoint).ok()));
    targets.extend(sources.listing.iter().flat_map(probe_targets));
    let accounts = sources.chain.iter().flat_map(|chain| [chain.current_owner(), chain.current_wallet()]).flatten();
    targets.extend(accounts.map(|address| Target::new(TargetKind::Controller, format!("{}:{address}", key.chain_id))));
    let listed_interfaces: Vec<Interface> =
        sources.listing.iter().flat_map(|listing| &listing.endpoints).map(listed_interface).collect();
    for interfaces in [&registration.read.claims.interfaces, &listed_interfaces] {
        targets.extend(mcp_tools::servers(interfaces, sources, imported).into_iter().flatten());
    }
    let cards = choose_cards(sources, imported, &registration, &mut Warnings::default());
    targets.extend(Subject { key, sources, record: imported, registration: &registration, cards: &cards }.targets());
    targets
        .extend(preferred_interface(sources, &registration, &cards).and_then(|interface| a2a_probe(&interface).ok()));
    targets.sort();
    targets.dedup();

    Plan { can_wait: registration.status.target.filter(|_| registration.text.is_some()), targets }
}

/// A WebSocket endpoint is asked over HTTP, which its server speaks too.
fn probe_targets(listing: &Listing) -> Vec<Target> {
    let urls = listing.endpoints.iter().filter_map(|endpoint| match endpoint.url.strip_prefix("ws") {
        Some(rest) => web_url(&format!("http{rest}")).ok(),
        None => web_url(&endpoint.url).ok(),
    });
    urls.take(MAX_PROBES_PER_AGENT).map(|url| Target::new(TargetKind::Probe, url)).collect()
}
