//! What a publisher should know of its agent. `check` and `publishAgent` both say this.

use std::collections::BTreeSet;

use super::reach::address_warning;
use super::server_record::is_server;
use crate::agent::{Agent, Interface};

pub fn publishers_warnings(agent: &Agent) -> Vec<String> {
    let interfaces = &agent.claims.interfaces;
    let declared = agent.a2a_endpoint.iter().filter(|url| interfaces.iter().all(|known| known.url != **url));
    let addresses: BTreeSet<String> = interfaces.iter().map(Interface::absolute_url).chain(declared.cloned()).collect();
    let mut warnings = agent.warnings.clone();
    warnings.extend(addresses.iter().filter_map(|address| address_warning(address)));
    let may_get_skills = agent.card.target.is_some() || agent.registration.target.is_some() || agent.listing.is_some();
    if agent.a2a_skills().next().is_none() && !may_get_skills && !is_server(&agent.claims) {
        warnings.push("no A2A skill and no card to fetch, so `a2aSkills_in` will never find this agent".to_owned());
    }
    warnings
}

/// Why its registration or its card could not be read.
pub fn document_errors(agent: &Agent) -> Vec<String> {
    [&agent.registration, &agent.card].into_iter().filter_map(|status| status.error.clone()).collect()
}
