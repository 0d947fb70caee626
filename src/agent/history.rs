//! What has happened to an agent since this catalogue first held it.

use serde::{Deserialize, Serialize};

use super::{Comparison, Filter, Number};

pub const DAY_SECONDS: i64 = 86_400;

/// Stored as JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub kind: EventKind,
    /// A skill's id, an address's protocol, or a write's author.
    pub subject: Option<String>,
    pub before: Option<String>,
    pub after: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    Appeared,
    OwnerChanged,
    AddressChanged,
    SkillAdded,
    SkillRemoved,
    SkillChanged,
    HealthChanged,
    Written,
}

/// Each topic has room of its own, so that a flapping host pushes no other event out. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Owner = 0,
    Addresses = 1,
    Skills = 2,
    Health = 3,
    Writes = 4,
}

impl EventKind {
    pub fn topic(self) -> Topic {
        match self {
            Self::Appeared | Self::OwnerChanged => Topic::Owner,
            Self::AddressChanged => Topic::Addresses,
            Self::SkillAdded | Self::SkillRemoved | Self::SkillChanged => Topic::Skills,
            Self::HealthChanged => Topic::Health,
            Self::Written => Topic::Writes,
        }
    }
}

/// An address whose probes count towards an agent's uptime.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Watched {
    /// As [`Target::digest`](super::Target::digest) gives it.
    pub digest: i64,
    /// When it began to count. What it did earlier, for other agents, does not.
    pub since: i64,
    /// When the agent ceased to name it.
    pub until: Option<i64>,
}

/// Bounds on an agent's past, for callers who know no Unix times.
#[derive(Clone, Copy, Default)]
pub struct Ages {
    pub same_health_days: Option<u32>,
    pub unchanged_days: Option<u32>,
    pub new_within_days: Option<u32>,
}

impl Ages {
    pub fn filters(self, now: i64) -> impl Iterator<Item = Filter> {
        let bounds = [
            (self.same_health_days, Number::HealthSince, Comparison::AtMost),
            (self.unchanged_days, Number::UnchangedSince, Comparison::AtMost),
            (self.new_within_days, Number::FirstSeenAt, Comparison::AtLeast),
        ];
        bounds.into_iter().filter_map(move |(days, number, comparison)| {
            Some(Filter::compared(number, comparison, now - i64::from(days?) * DAY_SECONDS))
        })
    }
}
