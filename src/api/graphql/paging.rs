//! Orders and directions.

use async_graphql::{Context, Enum, resolver_utils::EnumType};

use crate::agent::Direction;
use crate::api::wire;
use crate::catalogue::error::{Result, bad_input};
use crate::text::printable::excerpt;

/// What to sort agents by. Agents without the value come last, and ties break on id and chain.
#[derive(Enum, Clone, Copy, Debug, PartialEq, Eq)]
#[graphql(rename_items = "camelCase", remote = "crate::catalogue::Order")]
pub enum AgentOrderBy {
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
    /// The mean of the ratings in that feedback.
    FeedbackAverageScore,
    /// The imported trust index score.
    AtiOverallScore,
    /// How well the agent matches `text`. Without `text`, by id.
    Relevance,
    /// A lower bound of `reputation.rating`, so that many good reviews come before one perfect one.
    Rating,
    /// The name, ignoring case and Latin accents.
    Alphabetical,
    /// A point each for a name, a description, one of 100 bytes or more, a skill, a described skill, being `callable` and a passed check.
    Completeness,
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

/// An enum value given as a string, in any case. Blank means none.
pub fn named<T: EnumType>(argument: &str, name: Option<&str>) -> Result<Option<T>> {
    let Some(name) = name.map(str::trim).filter(|name| !name.is_empty()) else { return Ok(None) };
    let found = T::items().iter().find(|item| item.name.eq_ignore_ascii_case(name));
    found.map(|item| Some(item.value)).ok_or_else(|| {
        let allowed: Vec<&str> = T::items().iter().map(|item| item.name).collect();
        bad_input(format!("`{argument}` must be one of {}; got `{}`", allowed.join(", "), excerpt(name)))
    })
}

/// The paging arguments of the fields that take their order as strings.
pub struct ListArguments {
    pub limit: Option<i64>,
    pub offset: Option<i64>,
    pub order_by: Option<String>,
    pub order_direction: Option<String>,
}

impl ListArguments {
    pub fn limit_or(&self, ctx: &Context<'_>, default: usize) -> Result<usize> {
        super::app(ctx).catalogue.page_size("limit", self.limit, default)
    }

    pub fn skip(&self) -> Result<usize> {
        wire::offset("offset", self.offset)
    }

    pub fn direction_or(&self, default: Direction) -> Result<Direction> {
        Ok(named::<OrderDirection>("orderDirection", self.order_direction.as_deref())?.map_or(default, Direction::from))
    }
}
