//! Which of an agent's claims check out? Each check stands alone: there is no overall score.

use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, VariantArray, IntoStaticStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Check {
    BackReference,
    Domain,
    CardSignature,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum CheckState {
    Passed,
    Failed,
    Absent,
    Pending,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub check: Check,
    pub state: CheckState,
    /// `None` for the usual reason of a check that is absent or pending. Most agents have only those, so rows stay small.
    evidence: Option<String>,
}

impl Check {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn result(self, state: CheckState, evidence: impl Into<String>) -> CheckResult {
        CheckResult { check: self, state, evidence: Some(evidence.into()) }
    }

    /// The agent claims nothing that this could check.
    pub fn absent(self) -> CheckResult {
        CheckResult { check: self, state: CheckState::Absent, evidence: None }
    }

    /// What it needs has not been fetched yet.
    pub fn pending(self) -> CheckResult {
        CheckResult { check: self, state: CheckState::Pending, evidence: None }
    }
}

impl CheckResult {
    /// The evidence, and for a publisher what to change.
    pub fn detail(&self) -> &str {
        let usual = match (self.check, self.state) {
            (Check::BackReference, CheckState::Pending) => "the registration has not been fetched yet",
            (Check::Domain, CheckState::Pending) => "the registration, or a domain's proof, has not been fetched yet",
            (Check::CardSignature, CheckState::Pending) => "the card, or its keys, have not been fetched yet",
            (Check::BackReference, _) => {
                "no registration names an agent; add `registrations` with this agent's `agentId` and `agentRegistry`"
            }
            (Check::Domain, _) => {
                "no https endpoint could vouch for it; give one, and list the agent in /.well-known/agent-registration.json there"
            }
            (Check::CardSignature, _) => "no card is signed; add `signatures`, with the key at /.well-known/jwks.json",
        };
        self.evidence.as_deref().unwrap_or(usual)
    }
}
