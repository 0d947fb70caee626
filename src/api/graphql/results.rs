//! The result of `searchAgentsGraph`. Its counts are computed only when selected.

use std::sync::Arc;

use async_graphql::{Context, Object};

use super::agent_list::AgentList;
use super::count_types::{ChainCount, HealthCount, Protocol, ProtocolCount, SkillCount, TagCount};
use super::engine::charges::charge_list;
use super::engine::lists::List;
use super::matches::{RankedBy, SemanticAgentMatch, is_weak};
use crate::agent::{Direction, Facet, Health, chain_name};
use crate::catalogue::Page;
use crate::catalogue::error::Result;
use crate::catalogue::{Order, encode_cursor};

pub struct AgentSearchResult {
    pub page: Arc<Page>,
    pub order: Order,
    pub direction: Direction,
    pub has_text: bool,
}

impl AgentSearchResult {
    async fn counts(&self, ctx: &Context<'_>, facet: Facet, under: &str, first: usize) -> Result<Vec<(String, u64)>> {
        let counts = super::app(ctx)
            .catalogue
            .counts(super::Scope::of(ctx).permit(), self.page.clone(), facet, under, first)
            .await?;
        charge_list(ctx, counts.len(), counts.iter().map(|(id, _)| id.len()).sum()).map(|()| counts)
    }

    async fn count_skills(
        &self,
        ctx: &Context<'_>,
        facet: Facet,
        under: Option<String>,
        first: Option<i64>,
    ) -> Result<List<SkillCount>> {
        let counts = self
            .counts(ctx, facet, &under.unwrap_or_default(), super::app(ctx).catalogue.page_size("first", first, 100)?)
            .await?;
        Ok(counts.into_iter().map(|(id, count)| SkillCount { skill_id: id, count }).collect())
    }
}

/// One page of agents. Everything in it comes from one snapshot of the catalogue.
#[Object]
impl AgentSearchResult {
    /// The page.
    async fn agents(&self) -> AgentList {
        AgentList::of(&self.page.hits)
    }

    /// The same page, with how well and why each agent matched `text`.
    async fn matches(&self) -> List<SemanticAgentMatch> {
        SemanticAgentMatch::all(&self.page, &[], self.has_text)
    }

    /// What `text` was compared by.
    async fn ranked_by(&self) -> RankedBy {
        RankedBy::of(&self.page)
    }

    /// Under `BEST_MATCH`, whether even this page's first agent has little of `text`.
    async fn is_weak(&self, ctx: &Context<'_>) -> Result<bool> {
        is_weak(ctx, &self.page, 0).await
    }

    /// Why meaning could not be used, on a server that should use it.
    async fn notice(&self) -> Option<&str> {
        self.page.notice.as_deref()
    }

    /// The exact number of matches, before paging.
    async fn total(&self) -> u64 {
        self.page.total
    }

    /// Whether matches remain after this page.
    async fn has_more(&self) -> bool {
        self.page.has_more
    }

    /// Give it as `after` for the next page. Null when this page is empty.
    async fn end_cursor(&self) -> Option<String> {
        self.page.end.as_ref().map(|end| encode_cursor(self.order, self.direction, end))
    }

    /// Give it to `agentChanges` to hear of everything after this snapshot.
    async fn change_cursor(&self) -> String {
        self.page.position.to_string()
    }

    /// The commonest A2A skills among all matches, largest count first.
    #[graphql(name = "a2aSkillCounts")]
    async fn a2a_skill_counts(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "Only skills at or below this path.")] under: Option<String>,
        #[graphql(desc = "The most skills to return; 100 by default.")] first: Option<i64>,
    ) -> Result<List<SkillCount>> {
        self.count_skills(ctx, Facet::A2aSkill, under, first).await
    }

    /// The commonest skills of any source among all matches, largest count first.
    async fn skill_counts(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "Only skills at or below this path.")] under: Option<String>,
        #[graphql(desc = "The most skills to return; 100 by default.")] first: Option<i64>,
    ) -> Result<List<SkillCount>> {
        self.count_skills(ctx, Facet::Skill, under, first).await
    }

    /// The health of all matches, largest count first.
    async fn health_counts(&self, ctx: &Context<'_>) -> Result<Vec<HealthCount>> {
        let counts = self.counts(ctx, Facet::Health, "", usize::MAX).await?;
        let count = |(name, count): (String, u64)| Some(HealthCount { health: Health::named(&name)?.into(), count });
        Ok(counts.into_iter().filter_map(count).collect())
    }

    /// The protocols of all matches, largest count first. An agent counts once for each that it offers.
    async fn protocol_counts(&self, ctx: &Context<'_>) -> Result<Vec<ProtocolCount>> {
        let counts = self.counts(ctx, Facet::Flag, "", usize::MAX).await?;
        let count = |(flag, count): (String, u64)| Some(ProtocolCount { protocol: Protocol::of_flag(&flag)?, count });
        Ok(counts.into_iter().filter_map(count).collect())
    }

    /// The commonest tags among all matches, largest count first.
    async fn tag_counts(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The most tags to return; 100 by default.")] first: Option<i64>,
    ) -> Result<List<TagCount>> {
        let first = super::app(ctx).catalogue.page_size("first", first, 100)?;
        let counts = self.counts(ctx, Facet::Tag, "", first).await?;
        Ok(counts.into_iter().map(|(tag, count)| TagCount { tag, count }).collect())
    }

    /// The chains of all matches, largest count first.
    async fn chain_counts(&self, ctx: &Context<'_>) -> Result<List<ChainCount>> {
        let counts = self.counts(ctx, Facet::Chain, "", usize::MAX).await?;
        let count = |(id, count): (String, u64)| {
            id.parse().ok().map(|chain_id| ChainCount { chain_id, name: chain_name(chain_id), count })
        };
        Ok(counts.into_iter().filter_map(count).collect())
    }
}
