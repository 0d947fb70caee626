//! An agent with how well, and why, it matched a text.

use std::sync::Arc;

use async_graphql::{Context, Enum, Object};

use super::agent::{AgentNode, Row};
use super::engine::charges::charge_list;
use super::engine::lists::{Lazy, List};
use super::skill::Skill;
use super::{Scope, app};
use crate::agent::fold_id;
use crate::catalogue::Page;
use crate::catalogue::error::Result;

/// What a text was compared by.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
pub enum RankedBy {
    /// Words alone.
    Words,
    /// Words, and the meaning that an embedding model gives them.
    WordsAndMeaning,
}

impl RankedBy {
    pub fn of(page: &Page) -> Self {
        if page.explainer.used_meaning() { Self::WordsAndMeaning } else { Self::Words }
    }
}

/// Of the hit at this place of the page. False if there is none.
pub async fn is_weak(ctx: &Context<'_>, page: &Arc<Page>, index: usize) -> Result<bool> {
    let page = page.clone();
    Scope::of(ctx).permit().compute(move |_| Ok(page.is_weak(index)?)).await
}

pub struct SemanticAgentMatch {
    page: Arc<Page>,
    /// The hit's place on the page.
    index: usize,
    node: Lazy<AgentNode>,
    /// The A2A skills that the search asked for, in their compared form.
    required_skills: Arc<[String]>,
    has_text: bool,
}

impl SemanticAgentMatch {
    pub fn all(page: &Arc<Page>, required_skills: &[String], has_text: bool) -> List<Self> {
        let required_skills: Arc<[String]> = required_skills.iter().map(|id| fold_id(id).into_owned()).collect();
        let of_node = |(index, node)| Self {
            page: page.clone(),
            index,
            node,
            required_skills: required_skills.clone(),
            has_text,
        };
        AgentNode::all(&page.hits).into_iter().enumerate().map(of_node).collect()
    }
}

/// An agent and how well it matched.
#[Object]
impl SemanticAgentMatch {
    /// From 0 to 1 under the order by relevance; 1 when there are no words to rank by. It compares only within one search.
    async fn score(&self) -> f64 {
        if self.has_text { self.page.hits[self.index].relevance } else { 1.0 }
    }

    /// What matched, in words.
    async fn match_reasons(&self, ctx: &Context<'_>) -> Result<Option<List<String>>> {
        let page = self.page.clone();
        let index = self.index;
        let required = self.required_skills.clone();
        let explain = move |_: &_| {
            let agent = page.hits[index].agent()?;
            let offered = agent.a2a_skills().filter(|skill| required.contains(&fold_id(&skill.id).into_owned()));
            let by_skill = offered.map(|skill| format!("offers the skill {}", skill.id));
            Ok(by_skill.chain(page.explainer.reasons(&agent)).collect::<Vec<_>>())
        };
        let reasons = Scope::of(ctx).permit().compute(explain).await?;
        charge_list(ctx, reasons.len(), reasons.iter().map(String::len).sum())?;
        Ok(Some(reasons.into()))
    }

    /// The skills that the filter asked for, and then those that match the text, the best first.
    async fn matched_skills(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The most skills to return.", default_with = "Some(3)")] first: Option<i64>,
    ) -> Result<List<Skill>> {
        let first = app(ctx).catalogue.page_size("first", first, 3)?;
        let hit = &self.page.hits[self.index];
        let agent = hit.agent()?;
        let row = Arc::new(Row::new(hit, agent.clone()));
        let page = self.page.clone();
        let places = Scope::of(ctx).permit().compute(move |_| Ok(page.explainer.matched_skills(&agent))).await?;
        Skill::list(ctx, &row, places.into_iter().take(first))
    }

    /// Under `BEST_MATCH`, whether it has too little of the text to be what was asked for.
    async fn is_weak(&self, ctx: &Context<'_>) -> Result<bool> {
        is_weak(ctx, &self.page, self.index).await
    }

    /// Never null.
    async fn agent(&self) -> Option<&Lazy<AgentNode>> {
        Some(&self.node)
    }
}
