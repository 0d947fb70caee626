//! Who wrote an agent over the network, and who may change it.

use serde::{Deserialize, Serialize};

/// Stored as JSON.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Author {
    /// Without a key, under open registration.
    #[default]
    Anyone,
    Team(String),
    Operator,
}

impl Author {
    pub fn name(&self) -> &str {
        match self {
            Self::Anyone => "anyone",
            Self::Team(name) => name,
            Self::Operator => "operator",
        }
    }

    pub fn team(&self) -> Option<&String> {
        if let Self::Team(name) = self { Some(name) } else { None }
    }

    pub fn may_change_work_of(&self, owner: &Self) -> bool {
        *self == Self::Operator || *owner == Self::Anyone || self == owner
    }

    /// Whose the agent is after this author's write. The operator's help takes no agent from its team.
    pub fn succeeding(&self, owner: Option<&Self>) -> Self {
        owner.filter(|owner| *self == Self::Operator && owner.team().is_some()).unwrap_or(self).clone()
    }
}
