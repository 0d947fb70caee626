//! The output types of checks and reputation.

use std::sync::Arc;

use async_graphql::{Context, Enum, Object, SimpleObject};
use tokio::sync::OnceCell;

use super::Scope;
use super::engine::charges::charge_list;
use super::engine::lists::List;
use crate::agent::{self, Agent};
use crate::catalogue::error::Result;
use crate::catalogue::{Rating, Reviewers};

/// A claim of an agent's that can be checked.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "agent::Check")]
pub enum Check {
    /// The registration's `registrations` names this very agent.
    BackReference,
    /// Every origin that you would call vouches for it over HTTPS.
    Domain,
    /// Its card, with the addresses to call, is signed with a key from the card's own HTTPS origin.
    CardSignature,
}

/// How a check came out.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "agent::CheckState")]
pub enum CheckState {
    /// The claim holds.
    Passed,
    /// The agent makes the claim, and it does not hold or cannot be confirmed.
    Failed,
    /// The agent makes no such claim.
    Absent,
    /// Something has yet to be fetched.
    Pending,
}

/// One check of one agent. None of them says that an agent is good or safe.
#[derive(SimpleObject)]
pub struct CheckResult {
    /// What was checked.
    check: Check,
    /// How it came out.
    state: CheckState,
    /// The evidence, or what the publisher should change.
    detail: Option<String>,
}

impl From<agent::CheckResult> for CheckResult {
    fn from(result: agent::CheckResult) -> Self {
        Self { check: result.check.into(), state: result.state.into(), detail: Some(result.detail().to_owned()) }
    }
}

/// The feedback under one `tag1` that is not revoked, in that tag's own unit.
#[derive(SimpleObject)]
pub struct TagSummary {
    /// As written; empty for feedback without a tag.
    tag: String,
    /// The number of entries.
    count: i64,
    /// The mean of their values.
    average: f64,
}

pub struct Reputation {
    agent: Arc<Agent>,
    reviewers: Option<Reviewers>,
    rating: OnceCell<Rating>,
}

impl Reputation {
    pub fn new(agent: Arc<Agent>, reviewers: Option<Reviewers>) -> Self {
        Self { agent, reviewers, rating: OnceCell::new() }
    }

    async fn read_rating(&self, ctx: &Context<'_>) -> Result<&Rating> {
        let scope = Scope::of(ctx);
        let read = async || {
            let _turn = if self.reviewers.is_some() { Some(scope.lookup_turn().await?) } else { None };
            scope.app.catalogue.rating(&self.agent, self.reviewers.as_ref()).await
        };
        self.rating.get_or_try_init(read).await
    }
}

/// What reviewers say of an agent. A rating is feedback from 0 to 100 that is not revoked and has no measurement tag.
#[Object]
impl Reputation {
    /// The accounts that have rated it.
    async fn reviewer_count(&self, ctx: &Context<'_>) -> Result<i64> {
        Ok(self.read_rating(ctx).await?.reviewer_count)
    }

    /// The median over those accounts of each one's mean rating; null without any.
    async fn rating(&self, ctx: &Context<'_>) -> Result<Option<f64>> {
        Ok(self.read_rating(ctx).await?.median)
    }

    /// Its 100 commonest tags, ratings or not, the commonest first.
    async fn tags(&self, ctx: &Context<'_>) -> Result<List<TagSummary>> {
        let scope = Scope::of(ctx);
        let _turn = scope.lookup_turn().await?;
        let totals = scope.app.catalogue.tag_totals(&self.agent, self.reviewers.as_ref()).await?;
        charge_list(ctx, totals.len(), totals.iter().map(|total| total.tag.len()).sum())?;
        let summary = |agent::TagTotal { tag, total }| TagSummary {
            tag,
            count: total.count,
            average: total.mean().unwrap_or_default(),
        };
        Ok(totals.into_iter().map(summary).collect())
    }
}
