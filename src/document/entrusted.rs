//! Which of an agent's addresses may be fetched with the operator's credentials?
//!
//! One fetch serves all agents that name an address. It is made with a credential if any of them may use
//! one, and its outcome is withheld from the others.

use super::plan;
use crate::agent::{AgentKey, Author, Outcome, Sources, Target};

/// Those that the operator or a team supplied, and those that a document behind a credential leads on to.
pub fn entrusted_targets(key: &AgentKey, sources: &Sources) -> Vec<Target> {
    // A chain decides what its agent is, and an import of it only repeats that.
    if sources.chain.is_some() {
        return Vec::new();
    }
    let supplied = Sources {
        imported: sources.imported.clone(),
        published: sources.current_publication().filter(|published| published.author != Author::Anyone).cloned(),
        pulled: sources.pulled.iter().filter(|pulled| pulled.record.is_local).cloned().collect(),
        listing: sources.listing.clone().filter(|listing| listing.protected),
        fetched: sources.fetched.iter().filter(|entry| entry.outcome.needs_credential).cloned().collect(),
        ..Sources::default()
    };
    plan(key, &supplied).targets
}

/// Takes out the outcomes that the agent may not have. Gives whether there were any.
pub fn withhold_outcomes(key: &AgentKey, sources: &mut Sources) -> bool {
    if !sources.fetched.iter().any(|entry| entry.outcome.needs_credential) {
        return false;
    }
    let entrusted = entrusted_targets(key, sources);
    let mut were_any = false;
    for entry in
        sources.fetched.iter_mut().filter(|entry| entry.outcome.needs_credential && !entrusted.contains(&entry.target))
    {
        let error = "the address takes a credential, which serves only what the operator or a team supplied";
        entry.outcome = Outcome { error: Some(error.to_owned()), is_withheld: true, ..Outcome::default() };
        were_any = true;
    }
    were_any
}
