//! The `Skill` type. A tool's schemas are read from the agent's documents, and only when selected.

use std::sync::Arc;

use async_graphql::{Context, Json, Object};
use serde_json::Value;

use super::Scope;
use super::agent::Row;
use super::engine::charges::{charge_list, charged_text, charged_texts};
use super::engine::lists::List;
use super::types::SkillSource;
use crate::agent;
use crate::catalogue::error::Result;
use crate::document::{DefinitionPart, json};

/// A schema as a tree of values, against its text.
const PARSED_BYTES_PER_BYTE: usize = 16;

pub struct Skill {
    row: Arc<Row>,
    /// In the agent's list.
    place: usize,
}

impl Skill {
    pub fn new(row: Arc<Row>, place: usize) -> Self {
        Self { row, place }
    }

    pub fn list(ctx: &Context<'_>, row: &Arc<Row>, places: impl Iterator<Item = usize>) -> Result<List<Self>> {
        let skills: List<Self> = places.map(|place| Self::new(row.clone(), place)).collect();
        charge_list(ctx, skills.items().len(), 0)?;
        Ok(skills)
    }

    fn declared(&self) -> &agent::Skill {
        &self.row.agent.claims.skills[self.place]
    }

    fn definition(&self, ctx: &Context<'_>, part: DefinitionPart) -> Result<Option<Json<Value>>> {
        let scope = Scope::of(ctx);
        let text = self.row.tool_definitions(scope)?.text(&self.row.agent.claims.skills, self.declared(), part);
        let Some(text) = charged_text(ctx, text)? else { return Ok(None) };
        let _parsed = scope.reserve(PARSED_BYTES_PER_BYTE * text.len())?;
        Ok(json::parse(text).ok().map(Json))
    }
}

/// Something that an agent can do.
#[Object]
impl Skill {
    /// As declared. Other agents may have a skill of the same id, and so may an MCP tool of this one.
    async fn skill_id(&self, ctx: &Context<'_>) -> Result<&str> {
        charged_text(ctx, Some(&self.declared().id)).map(Option::unwrap_or_default)
    }

    /// A name for people: a skill's name, or a tool's title.
    async fn name(&self, ctx: &Context<'_>) -> Result<Option<&str>> {
        charged_text(ctx, self.declared().name.as_deref())
    }

    /// What it does.
    async fn description(&self, ctx: &Context<'_>) -> Result<Option<&str>> {
        charged_text(ctx, self.declared().description.as_deref())
    }

    /// Its tags.
    async fn tags(&self, ctx: &Context<'_>) -> Result<List<&String>> {
        charged_texts(ctx, &self.declared().tags)
    }

    /// Requests that it can handle, as examples.
    async fn examples(&self, ctx: &Context<'_>) -> Result<List<&String>> {
        charged_texts(ctx, &self.declared().examples)
    }

    /// The price, where the agent names one.
    async fn rate(&self) -> Option<f64> {
        self.declared().rate
    }

    /// The currency of `rate`.
    async fn currency(&self, ctx: &Context<'_>) -> Result<Option<&str>> {
        charged_text(ctx, self.declared().currency.as_deref())
    }

    /// Everywhere that it was declared.
    async fn sources(&self) -> Vec<SkillSource> {
        self.declared().sources.iter().copied().map(Into::into).collect()
    }

    /// The JSON Schema of a tool's arguments.
    async fn input_schema(&self, ctx: &Context<'_>) -> Result<Option<Json<Value>>> {
        self.definition(ctx, DefinitionPart::InputSchema)
    }

    /// The JSON Schema of a tool's structured result.
    async fn output_schema(&self, ctx: &Context<'_>) -> Result<Option<Json<Value>>> {
        self.definition(ctx, DefinitionPart::OutputSchema)
    }

    /// A tool's own hints, such as `readOnlyHint`. Nothing has checked them.
    async fn annotations(&self, ctx: &Context<'_>) -> Result<Option<Json<Value>>> {
        self.definition(ctx, DefinitionPart::Annotations)
    }
}
