//! What an agent told one of the registry protocols. Stored as JSON: add fields with a default only.

use serde::{Deserialize, Serialize};

use super::{Author, Origin};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub origin: Origin,
    /// Registered with a key or in the settings, so that no keyless write may change it.
    pub protected: bool,
    /// Set if it was a team's key.
    #[serde(default)]
    pub team: Option<String>,
    pub name: String,
    pub description: Option<String>,
    pub version: Option<String>,
    pub capabilities: Vec<Capability>,
    pub endpoints: Vec<Endpoint>,
    pub tags: Vec<String>,
    pub trust_level: Option<TrustLevel>,
    /// The agent's own word on how it is, such as `busy`.
    pub status: Option<String>,
    /// A later probe disagreed with `status`, and now decides the agent's health.
    pub status_outdated: bool,
    pub registered_at_ms: i64,
    /// The protocol's own JSON, so that its clients get back the fields that only they know.
    pub document: String,
}

impl Listing {
    pub fn new(origin: Origin, name: String, document: String) -> Self {
        Self {
            origin,
            protected: false,
            team: None,
            name,
            description: None,
            version: None,
            capabilities: Vec::new(),
            endpoints: Vec::new(),
            tags: Vec::new(),
            trust_level: None,
            status: None,
            status_outdated: false,
            registered_at_ms: 0,
            document,
        }
    }

    pub fn author(&self) -> Author {
        match (&self.team, self.protected) {
            (Some(team), _) => Author::Team(team.clone()),
            (None, true) => Author::Operator,
            (None, false) => Author::Anyone,
        }
    }

    /// This listing as the successor of `current`. A repeated registration keeps its time, so that
    /// renewing a lease changes nothing in the log.
    pub fn succeeding(mut self, current: Option<&Self>, now_ms: i64) -> Self {
        if let Some(current) = current {
            if self.status.is_none() {
                self.status.clone_from(&current.status);
                self.status_outdated = current.status_outdated;
            }
            self.registered_at_ms = current.registered_at_ms;
        }
        if current != Some(&self) {
            self.registered_at_ms = now_ms;
        }
        self
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Capability {
    pub name: String,
    /// `tool`, `skill` or `model`, where the protocol says.
    pub kind: Option<String>,
    pub version: Option<String>,
    pub description: Option<String>,
    pub rate: Option<f64>,
    pub currency: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Endpoint {
    pub protocol: String,
    pub url: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TrustLevel {
    Untrusted,
    Sandboxed,
    Trusted,
}

impl TrustLevel {
    pub const ALL: [Self; 3] = [Self::Untrusted, Self::Sandboxed, Self::Trusted];

    pub fn name(self) -> &'static str {
        match self {
            Self::Untrusted => "untrusted",
            Self::Sandboxed => "sandboxed",
            Self::Trusted => "trusted",
        }
    }
}
