//! An agent's past: its events and its uptime. Both are read from the store.

use super::Catalogue;
use super::error::{Result, bad_input};
use crate::agent::{Agent, DAY_SECONDS, Event, EventKind, Topic};
use crate::store::StoredEvents;
use crate::text::printable::excerpt;

pub const DEFAULT_UPTIME_DAYS: i64 = 30;

pub struct PastEvent {
    pub event: Event,
    pub at: i64,
    place: Place,
}

/// Where an event stands in its agent's history.
#[derive(Clone, Copy, PartialEq)]
struct Place {
    /// The log entry. The appearance has 0, as it comes before all else.
    seq: i64,
    topic: i64,
    index: i64,
}

impl Place {
    fn parse(cursor: &str) -> Option<Self> {
        let numbers: Vec<i64> = cursor.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        let [seq, topic, index] = numbers[..] else { return None };
        Some(Self { seq, topic, index })
    }

    fn is_listed_after(self, other: Self) -> bool {
        self.seq < other.seq || (self.seq == other.seq && (self.topic, self.index) > (other.topic, other.index))
    }
}

impl PastEvent {
    /// It is not stored, since the agent says when it was first seen.
    pub fn appearance(agent: &Agent) -> Self {
        let event = Event { kind: EventKind::Appeared, subject: None, before: None, after: None };
        Self { event, at: agent.first_seen_at, place: Place { seq: 0, topic: 0, index: 0 } }
    }

    pub fn cursor(&self) -> String {
        format!("{}.{}.{}", self.place.seq, self.place.topic, self.place.index)
    }
}

/// What a host has taken back must not be served from the past either.
fn shown_topics(agent: &Agent) -> &'static [Topic] {
    if agent.has_withdrawn_document {
        &[Topic::Owner, Topic::Health, Topic::Writes]
    } else if agent.has_withdrawn_tools {
        &[Topic::Owner, Topic::Addresses, Topic::Health, Topic::Writes]
    } else {
        &[Topic::Owner, Topic::Addresses, Topic::Skills, Topic::Health, Topic::Writes]
    }
}

impl Catalogue {
    /// The events of the log entries from the first to the second of `seqs`, in up to `rows` of the store's rows.
    async fn events(&self, agent: &Agent, seqs: (i64, i64), rows: usize) -> Result<Vec<PastEvent>> {
        let lookup = async { Ok(self.store.events(&agent.key, seqs, shown_topics(agent), rows).await?) };
        let of_row = |StoredEvents { seq, topic, noticed_at, events }| {
            (0..).zip(events).map(move |(index, event)| PastEvent {
                event,
                at: noticed_at,
                place: Place { seq, topic, index },
            })
        };
        Ok(self.outage.look_up(lookup).await?.into_iter().flat_map(of_row).collect())
    }

    /// The newest first, up to the log entry `newest_seq`, so that it agrees with the rest of the answer.
    pub async fn history(
        &self,
        agent: &Agent,
        newest_seq: i64,
        first: usize,
        after: Option<&str>,
    ) -> Result<Vec<PastEvent>> {
        let malformed = |cursor| bad_input(format!("`after` is not the cursor of an event: `{}`", excerpt(cursor)));
        let after = after.map(|cursor| Place::parse(cursor).ok_or_else(|| malformed(cursor))).transpose()?;
        let newest_seq = after.map_or(newest_seq, |after| after.seq.min(newest_seq));
        // Each row has an event or more, but the rows of the cursor's own entry may be used up.
        let mut events = self.events(agent, (0, newest_seq), first + shown_topics(agent).len()).await?;
        events.push(PastEvent::appearance(agent));
        events.retain(|event| after.is_none_or(|after| event.place.is_listed_after(after)));
        events.truncate(first);
        Ok(events)
    }

    pub async fn events_of_change(&self, agent: &Agent, seq: i64) -> Result<Vec<PastEvent>> {
        self.events(agent, (seq, seq), shown_topics(agent).len()).await
    }

    /// Over the last `days`, as far as this catalogue held the agent and looked.
    pub async fn uptime(&self, agent: &Agent, days: i64) -> Result<Option<f64>> {
        if days < 1 {
            return Err(bad_input(format!("`days` must be at least 1, got {days}")));
        }
        if agent.watched.is_empty() {
            return Ok(None);
        }
        let since = self.clock().now().saturating_sub(days.saturating_mul(DAY_SECONDS)).max(agent.first_seen_at);
        self.outage.look_up(async { Ok(self.store.uptime(&agent.watched, since).await?) }).await
    }

    /// Of the preferred address that answered its last probe.
    pub async fn response_ms(&self, agent: &Agent) -> Result<Option<i64>> {
        let targets: Vec<_> = agent.probes.iter().flat_map(|probe| &probe.target).collect();
        let times = self.fetch_times(&targets).await?;
        Ok(targets.iter().find_map(|target| times.get(target)?.response_ms))
    }
}
