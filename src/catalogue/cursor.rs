//! The orders that a client can page through, and its cursors in them.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::Deserialize;
use serde_json::{Value, json};
use strum::IntoStaticStr;

use super::error::{Result, bad_input};
use crate::agent::{Collation, Cursor, Direction, Facet, Number, Position, Sort, SortValue, Statistics};
use crate::text::printable::excerpt;

/// Cursors hold these names, so none may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "camelCase")]
pub enum Order {
    AgentId,
    AgentName,
    CreatedAtTime,
    CreatedAtBlock,
    AgentIdentityOwnerAccount,
    EoaAgentIdentityOwnerAccount,
    EoaAgentAccount,
    AgentCategory,
    TrustLedgerScore,
    TrustLedgerBadgeCount,
    TrustLedgerOverallRank,
    TrustLedgerCapabilityRank,
    FeedbackCount,
    FeedbackAverageScore,
    AtiOverallScore,
    Relevance,
    Rating,
    Alphabetical,
    Completeness,
}

impl Order {
    pub fn sort(self) -> Sort {
        match self {
            Self::AgentId => Sort::Id,
            Self::AgentName => Sort::Text(Facet::Name, Collation::Folded),
            Self::CreatedAtTime => Sort::Number(Number::CreatedAt),
            Self::CreatedAtBlock => Sort::Number(Number::CreatedAtBlock),
            Self::AgentIdentityOwnerAccount => Sort::Text(Facet::Owner, Collation::Folded),
            Self::EoaAgentIdentityOwnerAccount => Sort::Text(Facet::OwnerController, Collation::Folded),
            Self::EoaAgentAccount => Sort::Text(Facet::AccountController, Collation::Folded),
            Self::AgentCategory => Sort::Text(Facet::Category, Collation::Folded),
            Self::TrustLedgerScore => Sort::Number(Number::LedgerScore),
            Self::TrustLedgerBadgeCount => Sort::Number(Number::LedgerBadges),
            Self::TrustLedgerOverallRank => Sort::Number(Number::LedgerOverallRank),
            Self::TrustLedgerCapabilityRank => Sort::Number(Number::LedgerCapabilityRank),
            Self::FeedbackCount => Sort::Number(Number::FeedbackCount),
            Self::FeedbackAverageScore => Sort::Number(Number::FeedbackAverage),
            Self::AtiOverallScore => Sort::Number(Number::AtiScore),
            Self::Relevance => Sort::Relevance,
            Self::Rating => Sort::Number(Number::RatingBound),
            Self::Alphabetical => Sort::Text(Facet::Name, Collation::Alphabetical),
            Self::Completeness => Sort::Number(Number::Completeness),
        }
    }
}

fn order_label(order: Order, direction: Direction) -> String {
    let name = <&str>::from(order);
    format!("{name} {}", if direction == Direction::Ascending { "ASC" } else { "DESC" })
}

/// Clients keep cursors across restarts and upgrades, so this format stays readable.
pub fn encode_cursor(order: Order, direction: Direction, cursor: &Cursor) -> String {
    let Cursor { position, skill, statistics: Statistics { digest, numbers, leaders } } = cursor;
    let value = match &position.value {
        None => Value::Null,
        Some(SortValue::Number(number)) => json!(number),
        Some(SortValue::Text(text)) => json!(text),
    };
    let mut parts = vec![order_label(order, direction).into(), value, position.key.to_string().into()];
    if !numbers.is_empty() {
        parts.extend([json!(skill), json!([digest, numbers, leaders])]);
    }
    URL_SAFE_NO_PAD.encode(Value::from(parts).to_string())
}

/// Only a cursor of a search with text has the last two.
#[derive(Deserialize)]
struct Parts(String, Value, String, #[serde(default)] u32, #[serde(default)] Statistics);

pub fn decode_cursor(argument: &str, cursor: &str, order: Order, direction: Direction) -> Result<Cursor> {
    let read = || {
        let Parts(label, value, key, skill, statistics) =
            serde_json::from_slice(&URL_SAFE_NO_PAD.decode(cursor).ok()?).ok()?;
        let value = match value {
            Value::Null => None,
            Value::String(text) => Some(SortValue::Text(text)),
            number => Some(SortValue::Number(number.as_i64()?)),
        };
        Some((label, Cursor { position: Position { value, key: key.parse().ok()? }, skill, statistics }))
    };
    let (label, decoded) = read()
        .ok_or_else(|| bad_input(format!("`{argument}` is not a cursor that a search gave: `{}`", excerpt(cursor))))?;
    let wanted = order_label(order, direction);
    if label == wanted {
        Ok(decoded)
    } else {
        Err(bad_input(format!(
            "`{argument}` belongs to the order `{}`, but this search is ordered by `{wanted}`",
            excerpt(&label)
        )))
    }
}
