//! Orders and cursors.

use async_graphql::{Enum, resolver_utils::EnumType};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use crate::agent::{Direction, Facet, Number, Position, Sort, SortValue};
use crate::api::error::{Result, bad_input};
use crate::printable::excerpt;

/// What to sort agents by. Agents without the value come last, and ties break on id and chain.
#[derive(Enum, Clone, Copy, Debug, PartialEq, Eq)]
#[graphql(name = "AgentOrderBy", rename_items = "camelCase")]
pub enum Order {
    /// As a number. Off-chain ids sort as text, below all numbers.
    AgentId,
    /// By code point, after case folding.
    AgentName,
    /// When the agent was registered.
    CreatedAtTime,
    /// The block in which it was registered.
    CreatedAtBlock,
    /// The token holder.
    AgentIdentityOwnerAccount,
    /// The holder's controller.
    EoaAgentIdentityOwnerAccount,
    /// The wallet's controller.
    EoaAgentAccount,
    /// By code point, after case folding.
    AgentCategory,
    /// The imported trust ledger score.
    TrustLedgerScore,
    /// The imported number of badges.
    TrustLedgerBadgeCount,
    /// The imported overall rank.
    TrustLedgerOverallRank,
    /// The imported capability rank.
    TrustLedgerCapabilityRank,
    /// The amount of feedback that is not revoked.
    FeedbackCount,
    /// The mean of that feedback.
    FeedbackAverageScore,
    /// The imported trust index score.
    AtiOverallScore,
    /// How well the agent matches `text`. Without `text`, by id.
    Relevance,
}

/// Which way to sort.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
pub enum OrderDirection {
    /// Smallest first.
    Asc,
    /// Largest first.
    Desc,
}

impl From<OrderDirection> for Direction {
    fn from(direction: OrderDirection) -> Self {
        if direction == OrderDirection::Asc { Self::Ascending } else { Self::Descending }
    }
}

impl Order {
    pub fn sort(self) -> Sort {
        match self {
            Self::AgentId => Sort::Id,
            Self::AgentName => Sort::Text(Facet::Name),
            Self::CreatedAtTime => Sort::Number(Number::CreatedAt),
            Self::CreatedAtBlock => Sort::Number(Number::CreatedAtBlock),
            Self::AgentIdentityOwnerAccount => Sort::Text(Facet::Owner),
            Self::EoaAgentIdentityOwnerAccount => Sort::Text(Facet::OwnerController),
            Self::EoaAgentAccount => Sort::Text(Facet::AccountController),
            Self::AgentCategory => Sort::Text(Facet::Category),
            Self::TrustLedgerScore => Sort::Number(Number::LedgerScore),
            Self::TrustLedgerBadgeCount => Sort::Number(Number::LedgerBadges),
            Self::TrustLedgerOverallRank => Sort::Number(Number::LedgerOverallRank),
            Self::TrustLedgerCapabilityRank => Sort::Number(Number::LedgerCapabilityRank),
            Self::FeedbackCount => Sort::Number(Number::FeedbackCount),
            Self::FeedbackAverageScore => Sort::Number(Number::FeedbackAverage),
            Self::AtiOverallScore => Sort::Number(Number::AtiScore),
            Self::Relevance => Sort::Relevance,
        }
    }
}

/// An enum value given as a string, in any case. Blank means none.
pub fn named<T: EnumType>(argument: &str, name: Option<&str>) -> Result<Option<T>> {
    let Some(name) = name.map(str::trim).filter(|name| !name.is_empty()) else { return Ok(None) };
    let found = T::items().iter().find(|item| item.name.eq_ignore_ascii_case(name));
    found.map(|item| Some(item.value)).ok_or_else(|| {
        let allowed: Vec<&str> = T::items().iter().map(|item| item.name).collect();
        bad_input(format!("`{argument}` must be one of {}; got `{}`", allowed.join(", "), excerpt(name)))
    })
}

pub fn named_direction(name: Option<&str>, default: Direction) -> Result<Direction> {
    Ok(named::<OrderDirection>("orderDirection", name)?.map_or(default, Direction::from))
}

fn order_label(order: Order, direction: Direction) -> String {
    let name = Order::items().iter().find(|item| item.value == order).map_or("", |item| item.name);
    format!("{name} {}", if direction == Direction::Ascending { "ASC" } else { "DESC" })
}

/// Clients keep cursors across restarts and upgrades, so this format stays readable.
pub fn encode_cursor(order: Order, direction: Direction, position: &Position) -> String {
    let value = match &position.value {
        None => Value::Null,
        Some(SortValue::Number(number)) => json!(number),
        Some(SortValue::Text(text)) => json!(text),
    };
    URL_SAFE_NO_PAD.encode(json!([order_label(order, direction), value, position.key.to_string()]).to_string())
}

pub fn decode_cursor(argument: &str, cursor: &str, order: Order, direction: Direction) -> Result<Position> {
    let read = || {
        let (label, value, key): (String, Value, String) =
            serde_json::from_slice(&URL_SAFE_NO_PAD.decode(cursor).ok()?).ok()?;
        let value = match value {
            Value::Null => None,
            Value::String(text) => Some(SortValue::Text(text)),
            number => Some(SortValue::Number(number.as_i64()?)),
        };
        Some((label, Position { value, key: key.parse().ok()? }))
    };
    let (label, position) = read()
        .ok_or_else(|| bad_input(format!("`{argument}` is not a cursor that a search gave: `{}`", excerpt(cursor))))?;
    let wanted = order_label(order, direction);
    match label == wanted {
        true => Ok(position),
        false => Err(bad_input(format!(
            "`{argument}` belongs to the order `{}`, but this search is ordered by `{wanted}`",
            excerpt(&label)
        ))),
    }
}
