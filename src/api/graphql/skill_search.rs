//! The root fields whose results are skills.

use std::sync::Arc;

use async_graphql::{Context, Object, SimpleObject};

use super::agent::{AgentNode, Row};
use super::engine::charges::{charge_list, text_bytes};
use super::engine::lists::{Lazy, List};
use super::matches::{RankedBy, is_weak};
use super::skill::Skill;
use super::where_input::{AgentWhereInput, to_filter};
use super::{Scope, app};
use crate::agent::{Direction, Search};
use crate::catalogue::error::Result;
use crate::catalogue::{Order, Page, Suggestion, decode_cursor, encode_cursor};

struct SkillSearchResult(Arc<Page>);

/// One page of skills.
#[Object]
impl SkillSearchResult {
    /// The best first.
    async fn matches(&self) -> List<SkillMatch> {
        let of_node = |(index, node)| SkillMatch { page: self.0.clone(), index, node };
        AgentNode::all(&self.0.hits).into_iter().enumerate().map(of_node).collect()
    }

    /// The number of matching skills, before paging.
    async fn total(&self) -> u64 {
        self.0.total
    }

    /// Whether matches remain after this page.
    async fn has_more(&self) -> bool {
        self.0.has_more
    }

    /// Give it as `after` for the next page. Null when this page is empty.
    async fn end_cursor(&self) -> Option<String> {
        self.0.end.as_ref().map(|end| encode_cursor(Order::Relevance, Direction::Descending, end))
    }

    /// Whether even this page's first skill has little of the text.
    async fn is_weak(&self, ctx: &Context<'_>) -> Result<bool> {
        is_weak(ctx, &self.0, 0).await
    }

    /// What the text was compared by.
    async fn ranked_by(&self) -> RankedBy {
        RankedBy::of(&self.0)
    }

    /// Why meaning could not be used, on a server that should use it.
    async fn notice(&self) -> Option<&str> {
        self.0.notice.as_deref()
    }
}

struct SkillMatch {
    page: Arc<Page>,
    index: usize,
    node: Lazy<AgentNode>,
}

/// A skill, its agent, and how well it matched.
#[Object]
impl SkillMatch {
    /// From 0 to 1. It compares only within one search.
    async fn score(&self) -> f64 {
        self.page.hits[self.index].relevance
    }

    /// Whether it has too little of the text to be what was asked for.
    async fn is_weak(&self, ctx: &Context<'_>) -> Result<bool> {
        is_weak(ctx, &self.page, self.index).await
    }

    /// The skill that matched.
    async fn skill(&self) -> Lazy<Skill> {
        let hit = self.page.hits[self.index].clone();
        Lazy::new(move |ctx| {
            let (agent, bytes) = hit.agent_with_bytes()?;
            Ok((Skill::new(Arc::new(Row::new(&hit, agent)), hit.skill), Scope::of(ctx).reserve(bytes)?))
        })
    }

    /// The agent that offers it.
    async fn agent(&self) -> &Lazy<AgentNode> {
        &self.node
    }
}

/// One skill in all its spellings.
#[derive(SimpleObject)]
struct SkillSuggestion {
    /// The commonest spelling.
    label: String,
    /// Give them to `skills_in`.
    skill_ids: List<String>,
    /// The agents that `skills_in` then finds, under the same `where`.
    count: u64,
}

impl From<Suggestion> for SkillSuggestion {
    fn from(Suggestion { skill_ids, count, .. }: Suggestion) -> Self {
        Self { label: skill_ids.first().cloned().unwrap_or_default(), skill_ids: skill_ids.into(), count }
    }
}

#[derive(Default)]
pub struct SkillQuery;

#[Object]
impl SkillQuery {
    /// Skills of every source, ranked against a text as `BEST_MATCH` ranks agents.
    async fn search_skills(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "What is needed, in plain words or as a sentence.")] text: String,
        #[graphql(name = "where", desc = "The conditions that a skill's agent must meet.")] conditions: Option<
            AgentWhereInput,
        >,
        #[graphql(desc = "Takes skills from only one agent of each group of copies.", default_with = "Some(false)")]
        collapse_copies: Option<bool>,
        #[graphql(desc = "The page size; 20 by default.")] first: Option<i64>,
        #[graphql(desc = "The `endCursor` of the page before.")] after: Option<String>,
    ) -> Result<SkillSearchResult> {
        let search = Search {
            filter: to_filter(ctx, conditions)?,
            collapses_copies: collapse_copies.unwrap_or(false),
            after: after
                .map(|cursor| decode_cursor("after", &cursor, Order::Relevance, Direction::Descending))
                .transpose()?,
            first: app(ctx).catalogue.page_size("first", first, 20)?,
            ..Search::for_skills(text)
        };
        Ok(SkillSearchResult(Arc::new(Scope::of(ctx).search(search).await?)))
    }

    /// Completes what a person types. Skills that many publishers offer come first.
    async fn suggest_skills(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The starts of words in a skill's id, in any order. Without it, all skills.")] text: Option<
            String,
        >,
        #[graphql(name = "where", desc = "Only the skills of these agents.")] conditions: Option<AgentWhereInput>,
        #[graphql(desc = "The most suggestions; 10 by default.")] first: Option<i64>,
    ) -> Result<List<SkillSuggestion>> {
        let scope = Scope::of(ctx);
        let catalogue = &scope.app.catalogue;
        let filter = to_filter(ctx, conditions)?;
        scope.add_weight(filter.weight())?;
        let first = catalogue.page_size("first", first, 10)?;
        let snapshot = scope.snapshot().await?.clone();
        let found = catalogue.suggest(scope.permit(), snapshot, text.unwrap_or_default(), filter, first).await?;
        charge_list(ctx, found.len(), 2 * text_bytes(found.iter().flat_map(|suggestion| &suggestion.skill_ids)))?;
        Ok(found.into_iter().map(Into::into).collect())
    }
}
