//! What each event does to an agent and its records. Pure.
//!
//! To fill a gap, all events are applied again from the start, over what is there. That must end
//! as if they had come once.

use std::collections::BTreeMap;

use super::events::{Change, Event};
use crate::agent::{
    AgentKey, ChainRecord, ChainState, EventPlace, Feedback, FeedbackResponse, Metadata, RecordBody, RecordKey,
    RecordKind, Validation,
};
use crate::limits::RESPONSES_PER_FEEDBACK;
use alloy_primitives::hex;

const MAX_NAME_CHARS: usize = 1024;
const WALLET_KEY: &str = "agentWallet";

pub type States = BTreeMap<AgentKey, Option<ChainState>>;
pub type Records = BTreeMap<RecordKey, Option<ChainRecord>>;

fn feedback_key(agent: &AgentKey, client: &str, index: u64) -> RecordKey {
    RecordKey { agent: agent.clone(), kind: RecordKind::Feedback, name: format!("{client}-{index}") }
}

/// The record that an event reads or writes. For v1 feedback that is its client's counter.
pub fn record_key(event: &Event) -> Option<RecordKey> {
    let (kind, name) = match &event.change {
        Change::Registered { .. } | Change::UriSet(_) | Change::Transferred { .. } | Change::Approved(_) => {
            return None;
        }
        Change::MetadataSet(Metadata { key, indexed_key, .. }) => {
            let is_exact = key.len() <= Metadata::SORTED_KEY_BYTES && !key.contains(char::REPLACEMENT_CHARACTER);
            let start = Metadata::name_start(key);
            (RecordKind::Metadata, if is_exact { start } else { format!("{start}-{indexed_key}") })
        }
        Change::FeedbackGiven(Feedback { client, index, .. })
        | Change::FeedbackRevoked { client, index }
        | Change::FeedbackAnswered { client, index, .. } => {
            return Some(feedback_key(&event.agent, client, *index));
        }
        Change::UnnumberedFeedbackGiven(feedback) => (RecordKind::FeedbackCounter, feedback.client.clone()),
        Change::ValidationRequested(validation) | Change::ValidationAnswered(validation) => {
            (RecordKind::Validation, validation.request_hash.clone())
        }
    };
    Some(RecordKey { agent: event.agent.clone(), kind, name })
}

/// Applies one event. The maps hold its agent and the record that [`record_key`] names.
pub fn apply(registry: &str, event: Event, states: &mut States, records: &mut Records) {
    let key = record_key(&event);
    let Event { agent, place, change } = event;
    let state = states.entry(agent.clone()).or_default().get_or_insert_with(|| ChainState::new(registry));
    state.updated_at = state.updated_at.max(place.time);
    if matches!(change, Change::FeedbackGiven(_) | Change::UnnumberedFeedbackGiven(_)) {
        state.last_feedback_at = state.last_feedback_at.max(Some(place.time));
    }
    update_reading(state, &place, &change);
    let mut unrecorded = None;
    let record = key.map_or(&mut unrecorded, |key| records.entry(key).or_default());
    let is_replayed = record.as_ref().is_some_and(|record| order(&place) <= order(&record.event));
    let new_record = |body| Some(ChainRecord { event: place.clone(), body });
    let mut mark_created = || {
        state.created_at.get_or_insert(place.time);
        state.created_at_block.get_or_insert(place.block);
    };

    match (change, record.as_mut().map(|record| &mut record.body)) {
        // A contract's receive hook runs before `Registered`, and may have passed the token on or set its URI.
        (Change::Registered { uri, owner }, _) => {
            mark_created();
            state.owner.get_or_insert(owner);
            if !uri.is_empty() || state.uri.is_none() {
                state.uri = Some(uri);
            }
        }
        (Change::Transferred { to, is_mint }, _) => {
            if is_mint {
                mark_created();
            }
            state.owner = Some(to);
            state.approved = None;
        }
        (Change::Approved(approved), _) => state.approved = approved,
        (Change::UriSet(uri), _) => state.uri = Some(uri),
        (Change::MetadataSet(_), _) if is_replayed => {}
        (Change::MetadataSet(metadata), _) => {
            mirror(&metadata, state);
            *record = new_record(RecordBody::Metadata(metadata));
        }
        (Change::FeedbackGiven(feedback), earlier) => {
            if let Some(RecordBody::Feedback(earlier)) = earlier {
                state.reputation.count -= i64::from(revoke(earlier));
            }
            state.reputation.count += 1;
            *record = new_record(RecordBody::Feedback(feedback));
        }
        (Change::UnnumberedFeedbackGiven(mut feedback), counter) => {
            feedback.index = match counter {
                Some(RecordBody::FeedbackCounter(given)) if !is_replayed => *given + 1,
                _ => 1,
            };
            *record = new_record(RecordBody::FeedbackCounter(feedback.index));
            state.reputation.count += 1;
            let key = feedback_key(&agent, &feedback.client, feedback.index);
            let replaced = records.insert(key, new_record(RecordBody::Feedback(feedback))).flatten();
            if let Some(RecordBody::Feedback(mut replaced)) = replaced.map(|record| record.body) {
                state.reputation.count -= i64::from(revoke(&mut replaced));
            }
        }
        (Change::FeedbackRevoked { .. }, Some(RecordBody::Feedback(feedback))) => {
            state.reputation.count -= i64::from(revoke(feedback));
            feedback.revoked_at.get_or_insert(place.time);
        }
        (Change::FeedbackAnswered { responder, uri, hash, .. }, Some(RecordBody::Feedback(feedback))) => {
            feedback.responses += 1;
            if feedback.first_responses.len() < RESPONSES_PER_FEEDBACK {
                feedback.first_responses.push(FeedbackResponse { event: place.clone(), responder, uri, hash });
            }
        }
        (Change::ValidationRequested(request), Some(RecordBody::Validation(known))) if is_replayed => {
            state.validations_completed -= i64::from(known.response.is_some());
            *record = new_record(RecordBody::Validation(Validation { updated_at: place.time, ..request }));
        }
        (Change::ValidationAnswered(answer), Some(RecordBody::Validation(known))) => {
            state.validations_completed += i64::from(known.response.is_none());
            *known =
                Validation { request_uri: std::mem::take(&mut known.request_uri), updated_at: place.time, ..answer };
        }
        (Change::ValidationRequested(validation) | Change::ValidationAnswered(validation), None) => {
            state.validations_requested += 1;
            state.validations_completed += i64::from(validation.response.is_some());
            *record = new_record(RecordBody::Validation(Validation { updated_at: place.time, ..validation }));
        }
        // A repeated request, or news of feedback from before the start block.
        (
            Change::FeedbackRevoked { .. }
            | Change::FeedbackAnswered { .. }
            | Change::ValidationRequested(_)
            | Change::ValidationAnswered(_),
            _,
        ) => {}
    }
}

/// Copies the metadata that the agent's own fields show.
fn mirror(metadata: &Metadata, state: &mut ChainState) {
    let text = || Some(metadata.text().trim().chars().take(MAX_NAME_CHARS).collect());
    match metadata.key.as_str() {
        "agentName" => state.name = text(),
        "agentCategory" => state.category = text(),
        WALLET_KEY => state.wallet = wallet_in(metadata),
        _ => {}
    }
}

fn wallet_in(metadata: &Metadata) -> Option<String> {
    let address = metadata.value.last_chunk::<20>().filter(|_| matches!(metadata.value.len(), 20 | 32));
    address.filter(|address| **address != [0; 20]).map(|address| format!("0x{}", hex::encode(address)))
}

/// An event that is newer than the agent's reading changes that too.
fn update_reading(state: &mut ChainState, place: &EventPlace, change: &Change) {
    let Some(reading) = state.reading.as_mut().filter(|reading| place.block > reading.block) else { return };
    match change {
        Change::UriSet(uri) => reading.uri = Some(uri.clone()),
        Change::Transferred { to, .. } => reading.owner = Some(to.clone()),
        Change::MetadataSet(metadata) if metadata.key == WALLET_KEY => reading.wallet = wallet_in(metadata),
        _ => {}
    }
}

fn order(place: &EventPlace) -> (i64, i64) {
    (place.block, place.log_index)
}

/// Gives whether it had been in force.
fn revoke(feedback: &mut Feedback) -> bool {
    !std::mem::replace(&mut feedback.is_revoked, true)
}
