//! `BACK_REFERENCE`: anyone can point a token at any file. Does the file name the token too?

use crate::agent::{AgentKey, Check, CheckResult, CheckState, FetchState, Sources};
use crate::document::chosen_registration::ChosenRegistration;

const SHOWN_ENTRIES: usize = 3;

/// The entry that a publisher should add.
pub fn wanted_entry(key: &AgentKey, sources: &Sources) -> String {
    let registry = sources.registry().map_or_else(|| format!("eip155:{}:REGISTRY", key.chain_id), str::to_owned);
    format!(r#"{{"agentId": {}, "agentRegistry": "{registry}"}}"#, key.id)
}

pub fn check(key: &AgentKey, sources: &Sources, registration: &ChosenRegistration) -> CheckResult {
    let check = Check::BackReference;
    let read = &registration.read;
    if registration.status.state == FetchState::Pending {
        return check.pending();
    }
    if !read.has_registrations {
        return check.absent();
    }
    if key.chain_id == 0 {
        return check.result(CheckState::Absent, "this agent has no token here for `registrations` to name");
    }
    if let Some(named) = read.named_agents.iter().find(|named| named.is(key, sources)) {
        let doubt =
            if sources.registry().is_none() { "; its record names no registry to compare that with" } else { "" };
        return check.result(
            CheckState::Passed,
            format!("`registrations` names agent {} of {}{doubt}", key.id, named.registry),
        );
    }
    let wanted = wanted_entry(key, sources);
    if read.named_agents.is_empty() {
        return check.result(
            CheckState::Absent,
            format!("no entry of `registrations` has both an id and a registry; write {wanted}"),
        );
    }
    let others = read
        .named_agents
        .iter()
        .take(SHOWN_ENTRIES)
        .map(|named| format!("agent {} of {}", named.key.id, named.registry));
    let others = others.collect::<Vec<_>>().join(", ");
    check.result(CheckState::Failed, format!("`registrations` names {others}, and not this agent; add {wanted}"))
}
