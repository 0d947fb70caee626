//! Which events does a write amount to? They come from the agent changing, and never from agentdex learning.
//!
//! Both sides of a write are read by the same code, so a better reader makes no event. Neither does a
//! document's first arrival. While a document is awaited or lost, what was last read of it is kept, and
//! is compared with its successor.

use std::collections::{BTreeMap, BTreeSet};

use super::facts::{Basis, Fact, Part, PartName, Parts, is_read, read_parts};
use super::health::{settled_health, watched, watched_now};
use crate::agent::{AgentKey, Event, EventKind, Fetched, Health, Sources, Target, Topic, Watched};

const MOST_FORMER_ADDRESSES: usize = 32;

/// Why an agent's sources are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cause {
    /// A source or a host has said something new.
    #[default]
    News,
    /// New blocks of a chain, up to this one. A reorg can take their events back.
    Block(i64),
    /// An upgrade, a new order of the sources, a chain's past or a reorg.
    Bookkeeping,
}

/// The events of one write.
#[derive(Default)]
pub struct Happened {
    pub events: Vec<Event>,
    /// The block that they follow from.
    pub block: Option<i64>,
}

/// Gives the events between the two, and brings `after.past` up to date.
pub fn follow_change(key: &AgentKey, before: &Sources, after: &mut Sources, cause: Cause, now: i64) -> Happened {
    let own_block = if let Cause::Block(block) = cause { Some(block) } else { None };
    let mut happened = Happened { events: Vec::new(), block: own_block.or(before.past.awaits_since_block) };
    let is_news = before.has_identity() && after.has_identity() && is_news(before, after, cause);
    let has_new_targets = !targets(before).eq(targets(after));
    if is_news {
        happened.events.extend(owner_change(key, before, after));
        if may_say_otherwise(before, after) {
            happened.events.extend(compare_documents(key, before, after));
        }
    } else if has_new_targets {
        // The agent now waits for other documents, which it did not bring about.
        after.past.last_read = None;
    }
    if !happened.events.is_empty() {
        after.past.last_changed_at = Some(now);
    }
    let awaits_since_block = own_block.filter(|_| has_new_targets).or(before.past.awaits_since_block);
    after.past.awaits_since_block = awaits_since_block.filter(|_| after.past.last_read.is_some());
    happened.events.extend(follow_health(before, after, now).filter(|_| is_news));
    after.past.addresses = follow_addresses(before, after, now);
    happened
}

/// An origin that begins or ceases to speak of an agent changes only what is known of it.
fn is_news(before: &Sources, after: &Sources, cause: Cause) -> bool {
    let pulled_from =
        |sources: &Sources| BTreeSet::from_iter(sources.pulled.iter().map(|pulled| pulled.source.clone()));
    let is_from_chain = matches!(cause, Cause::Block(_));
    cause != Cause::Bookkeeping
        && before.imported.is_some() == after.imported.is_some()
        && before.current_publication().is_some() == after.current_publication().is_some()
        && before.listing.is_some() == after.listing.is_some()
        && (is_from_chain || before.chain.is_some() == after.chain.is_some())
        && pulled_from(before) == pulled_from(after)
}

fn owner_change(key: &AgentKey, before: &Sources, after: &Sources) -> Option<Event> {
    let owner = |sources: &Sources| {
        let on_chain = sources.chain.as_ref().and_then(|chain| chain.current_owner());
        on_chain
            .map(|owner| format!("{}:{owner}", key.chain_id))
            .or_else(|| sources.records().find_map(|record| record.owner.clone()))
    };
    let (earlier, later) = owner(before).zip(owner(after)).filter(|(earlier, later)| earlier != later)?;
    Some(Event { kind: EventKind::OwnerChanged, subject: None, before: Some(earlier), after: Some(later) })
}

/// Most writes bring feedback, a state of health or a document's first arrival, and need no document read.
fn may_say_otherwise(before: &Sources, after: &Sources) -> bool {
    let uri = |sources: &Sources| sources.chain.as_ref().and_then(|chain| chain.current_uri()).cloned();
    let offers = |sources: &Sources| {
        sources.listing.as_ref().map(|listing| (listing.capabilities.clone(), listing.endpoints.clone()))
    };
    let is_as_it_was = |earlier: &Fetched| {
        let later = after.fetched.iter().find(|later| later.target == earlier.target);
        later.is_some_and(|later| is_read(later) && later.outcome.body == earlier.outcome.body)
    };
    let mut documents = before.fetched.iter().filter(|entry| entry.target.kind.describes_agent() && is_read(entry));
    before.past.last_read.is_some()
        || !before.all_records().eq(after.all_records())
        || uri(before) != uri(after)
        || offers(before) != offers(after)
        || !documents.all(is_as_it_was)
}

fn targets(sources: &Sources) -> impl Iterator<Item = &Target> {
    sources.fetched.iter().map(|entry| &entry.target).filter(|target| target.kind.describes_agent())
}

enum Step {
    Compare,
    /// Less is known than before, so the earlier part stays.
    Hold,
    /// More is known than before, so the later part is where comparing begins.
    Adopt,
}

fn step(earlier: &Part, later: &Part) -> Step {
    for pair in earlier.bases.into_iter().zip(later.bases) {
        match pair {
            (Basis::Missing, Basis::Missing) => {}
            (_, Basis::Missing) | (Basis::Fetched, Basis::StandIn) => return Step::Hold,
            (Basis::Missing, _) | (Basis::StandIn | Basis::Unfetchable, Basis::Fetched) => return Step::Adopt,
            _ => {}
        }
    }
    Step::Compare
}

fn compare_documents(key: &AgentKey, before: &Sources, after: &mut Sources) -> Vec<Event> {
    let mut earlier = read_parts(key, before);
    let last_read = before.past.last_read.as_deref().and_then(|text| serde_json::from_str::<Parts>(text).ok());
    earlier.extend(last_read.unwrap_or_default());
    let mut later = read_parts(key, after);
    let mut held = Parts::new();
    for ((name, earlier), later) in earlier.iter_mut().zip(later.values_mut()) {
        match step(earlier, later) {
            Step::Compare => {}
            Step::Adopt => earlier.clone_from(later),
            Step::Hold => {
                later.clone_from(earlier);
                held.insert(*name, earlier.clone());
            }
        }
    }
    after.past.last_read = serde_json::to_string(&held).ok().filter(|_| !held.is_empty());

    let addresses = [PartName::A2aAddresses, PartName::OtherAddresses];
    let skills = [PartName::DeclaredSkills, PartName::CardSkills, PartName::Tools];
    let mut events = differences(Topic::Addresses, &facts_in(&earlier, &addresses), &facts_in(&later, &addresses));
    events.extend(differences(Topic::Skills, &facts_in(&earlier, &skills), &facts_in(&later, &skills)));
    events
}

type Facts<'a> = BTreeMap<&'a String, &'a Fact>;

fn facts_in<'a>(parts: &'a Parts, names: &[PartName]) -> Facts<'a> {
    names.iter().filter_map(|name| parts.get(name)).flat_map(|part| &part.facts).collect()
}

fn differences(topic: Topic, earlier: &Facts, later: &Facts) -> Vec<Event> {
    let is_same =
        |one: &Fact, other: &Fact| one.digest == other.digest && (one.digest.is_some() || one.text == other.text);
    let event = |identity: &String| {
        let (before, after) = (earlier.get(identity), later.get(identity));
        let kind = match (before, after) {
            (Some(before), Some(after)) if is_same(before, after) => return None,
            _ if topic == Topic::Addresses => EventKind::AddressChanged,
            (None, _) => EventKind::SkillAdded,
            (_, None) => EventKind::SkillRemoved,
            _ => EventKind::SkillChanged,
        };
        let text = |fact: &&Fact| fact.text.clone();
        Some(Event {
            kind,
            subject: Some(after.or(before)?.subject.clone()),
            before: before.map(text),
            after: after.map(text),
        })
    };
    let identities: BTreeSet<&String> = earlier.keys().chain(later.keys()).copied().collect();
    identities.into_iter().filter_map(event).collect()
}

/// The first state that is known starts the clock, and is no change. Neither is a time in which it is unknown.
fn follow_health(before: &Sources, after: &mut Sources, now: i64) -> Option<Event> {
    let later = settled_health(after);
    if later == Health::Unknown || later == before.past.health {
        return None;
    }
    after.past.health = later;
    after.past.health_since = Some(now);
    let name = |health: Health| Some(health.name().to_uppercase());
    let earlier = Some(before.past.health).filter(|health| *health != Health::Unknown)?;
    Some(Event { kind: EventKind::HealthChanged, subject: None, before: name(earlier), after: name(later) })
}

/// Moving to a new address must not clear a poor uptime, nor borrow a good one.
fn follow_addresses(before: &Sources, after: &Sources, now: i64) -> Vec<Watched> {
    let (earlier, mut addresses): (Vec<_>, Vec<_>) = watched(before).into_iter().partition(|one| one.until.is_none());
    let current: Vec<i64> = watched_now(after).collect();
    let dropped = earlier.iter().filter(|one| !current.contains(&one.digest));
    addresses.extend(dropped.map(|one| Watched { until: Some(now), ..*one }));
    addresses.drain(..addresses.len().saturating_sub(MOST_FORMER_ADDRESSES));
    for digest in current {
        let since = earlier.iter().find(|one| one.digest == digest).map_or(now, |one| one.since);
        addresses.push(Watched { digest, since, until: None });
    }
    addresses
}
