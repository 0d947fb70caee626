//! `Feedback_filter` and `AgentMetadata_filter`. They are tested on each record as the store is walked.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::condition::{Condition, Operand, Test};
use super::feedback::{Feedback, feedback_id};
use super::filter_type::{Entity, FilterTable, Scalar};
use super::metadata::{AgentMetadata, metadata_id};
use crate::agent::{AgentId, AgentKey, ChainRecord, Comparison, Direction, Metadata, RecordBody, RecordKind};
use crate::catalogue::{RecordWalk, WalkOrder};

/// With more, the database gains nothing from the list.
const MOST_NAMED_AGENTS: usize = 500;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RecordField {
    Id,
    Agent,
    Time,
    Value,
    Client,
    IsRevoked,
    Tag1,
    Tag2,
    Endpoint,
    Key,
}

impl Entity for Feedback {
    type Field = RecordField;
    const FILTER_NAME: &'static str = "Feedback_filter";

    fn table() -> &'static FilterTable<RecordField> {
        static TABLE: LazyLock<FilterTable<RecordField>> = LazyLock::new(|| {
            FilterTable::new(Feedback::FILTER_NAME)
                .with_field("id", RecordField::Id, Scalar::Id)
                .with_field("agent", RecordField::Agent, Scalar::Id)
                .with_field("clientAddress", RecordField::Client, Scalar::Bytes)
                .with_field("value", RecordField::Value, Scalar::Decimal)
                .with_field("tag1", RecordField::Tag1, Scalar::Text)
                .with_field("tag2", RecordField::Tag2, Scalar::Text)
                .with_field("endpoint", RecordField::Endpoint, Scalar::Text)
                .with_field("isRevoked", RecordField::IsRevoked, Scalar::Boolean)
                .with_field("createdAt", RecordField::Time, Scalar::Whole)
        });
        &TABLE
    }
}

impl Entity for AgentMetadata {
    type Field = RecordField;
    const FILTER_NAME: &'static str = "AgentMetadata_filter";

    fn table() -> &'static FilterTable<RecordField> {
        static TABLE: LazyLock<FilterTable<RecordField>> = LazyLock::new(|| {
            FilterTable::new(AgentMetadata::FILTER_NAME)
                .with_field("id", RecordField::Id, Scalar::Id)
                .with_field("agent", RecordField::Agent, Scalar::Id)
                .with_field("key", RecordField::Key, Scalar::Text)
                .with_field("value", RecordField::Value, Scalar::Bytes)
                .with_field("updatedAt", RecordField::Time, Scalar::Whole)
        });
        &TABLE
    }
}

impl RecordField {
    pub fn of(self, agent: &AgentKey, record: &ChainRecord) -> Option<Operand> {
        let text = |text: &String| Operand::Text(text.clone());
        Some(match (self, &record.body) {
            (Self::Agent, _) => Operand::id(&agent.to_string()),
            (Self::Time, _) => Operand::Whole(record.event.time),
            (Self::Id, RecordBody::Feedback(feedback)) => Operand::id(&feedback_id(agent, feedback)),
            (Self::Value, RecordBody::Feedback(feedback)) => Operand::Decimal(feedback.scaled_value()),
            (Self::Client, RecordBody::Feedback(feedback)) => text(&feedback.client),
            (Self::IsRevoked, RecordBody::Feedback(feedback)) => Operand::Boolean(feedback.is_revoked),
            (Self::Tag1, RecordBody::Feedback(feedback)) => text(&feedback.tag1),
            (Self::Tag2, RecordBody::Feedback(feedback)) => text(&feedback.tag2),
            (Self::Endpoint, RecordBody::Feedback(feedback)) if !feedback.endpoint.is_empty() => {
                text(&feedback.endpoint)
            }
            (Self::Id, RecordBody::Metadata(entry)) => Operand::id(&metadata_id(agent, entry)),
            (Self::Key, RecordBody::Metadata(entry)) => text(&entry.key),
            (Self::Value, RecordBody::Metadata(entry)) => Operand::Text(entry.value.to_string()),
            _ => return None,
        })
    }
}

/// The shortest walk that still meets every record that could pass.
pub fn walk_for(
    kind: RecordKind,
    chain_id: i64,
    condition: &Condition<RecordField>,
    order: WalkOrder,
    direction: Direction,
) -> RecordWalk {
    let mut walk = RecordWalk { kind, chain_id, agents: None, start: None, order, direction };
    let stored_key = |id: &Operand| stored_key(kind, id.id_within(chain_id)?);
    for (field, test) in condition.required_tests() {
        match (field, test) {
            (RecordField::Id | RecordField::Agent, Test::Among(ids)) => {
                let agents: BTreeSet<AgentId> = ids.iter().filter_map(stored_key).map(|(agent, _)| agent).collect();
                if agents.len() <= MOST_NAMED_AGENTS {
                    walk.agents = Some(agents.into_iter().collect());
                }
                walk.start = ids.first().and_then(stored_key).or(walk.start);
            }
            (RecordField::Id, Test::Compared(Comparison::Above | Comparison::AtLeast, bound)) => {
                walk.start = stored_key(bound).or(walk.start);
            }
            _ => {}
        }
    }
    walk
}

/// The agent and the start of the name under which the store would keep an id. `parts` follow its chain.
fn stored_key(kind: RecordKind, parts: &[String]) -> Option<(AgentId, String)> {
    let written = parts.first()?;
    let agent = AgentId::token(written).filter(|agent| agent.to_string() == *written)?;
    let rest = parts.get(1).map_or("", String::as_str);
    let name = match kind {
        RecordKind::Metadata => Metadata::name_start(rest),
        // A feedback's name starts with its client.
        _ => rest.chars().take_while(char::is_ascii_alphanumeric).collect(),
    };
    Some((agent, name))
}
