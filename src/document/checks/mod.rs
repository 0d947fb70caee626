//! Checks an agent's claims against what has been fetched. Like all reading, this does no I/O.

mod back_reference;
mod domain;
mod signature;
mod signed_payload;

pub use self::domain::read_domain_proof;
pub use self::signature::read_key_set;
use super::chosen_cards::ChosenCards;
use super::chosen_registration::ChosenRegistration;
use crate::agent::{AgentKey, CheckResult, Imported, Sources, Target};

/// What the checks look at.
pub struct Subject<'a> {
    pub key: &'a AgentKey,
    pub sources: &'a Sources,
    pub record: &'a Imported,
    pub registration: &'a ChosenRegistration<'a>,
    pub cards: &'a ChosenCards,
}

impl Subject<'_> {
    /// One result for each check.
    pub fn results(&self) -> Vec<CheckResult> {
        vec![
            back_reference::check(self.key, self.sources, self.registration),
            domain::check(self),
            signature::check(self.sources, self.cards),
        ]
    }

    /// What the checks need fetched.
    pub fn targets(&self) -> Vec<Target> {
        let mut targets = domain::targets(self);
        targets.extend(signature::targets(self.cards));
        targets
    }

    fn names_itself(&self) -> bool {
        self.registration.read.named_agents.iter().any(|named| named.is(self.key, self.sources))
    }
}
