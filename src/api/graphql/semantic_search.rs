//! `semanticAgentSearch`: the `BEST_MATCH` ranking, narrowed to the skill that an intent needs.

use std::sync::Arc;

use async_graphql::{Context, InputObject, Object, SimpleObject};

use super::engine::lists::List;
use super::matches::{RankedBy, SemanticAgentMatch, is_weak};
use super::where_input::{AgentWhereInput, to_filter};
use super::{Scope, app};
use crate::agent::{Facet, Filter, Search, Sort, TextMode, TextQuery};
use crate::catalogue::check_list_length;
use crate::catalogue::error::{Result, bad_input};
use crate::document::json;
use crate::limits::RANKED_TEXT_BYTES;
use crate::text::printable::excerpt;

/// What to look for. With neither words nor a skill, nothing matches.
#[derive(InputObject)]
struct SemanticAgentSearchInput {
    /// Free text. A match has one of its words, or is close in meaning.
    text: Option<String>,
    /// An intent object as JSON text. Its `query` adds words, and its `intentType` a skill.
    intent_json: Option<String>,
    /// The most matches to return; 10 by default.
    top_k: Option<i64>,
    /// A match needs one of these A2A skills. When absent or empty, the intent type supplies the skill.
    required_skills: Option<Vec<String>>,
    /// Such as `governance.membership.add`.
    intent_type: Option<String>,
    /// Further conditions. They apply before the best are chosen.
    #[graphql(name = "where")]
    conditions: Option<AgentWhereInput>,
    /// Keeps the best agent of each group of copies.
    collapse_copies: Option<bool>,
    /// Keeps the best agent of each `publisher`.
    collapse_hosts: Option<bool>,
}

/// The best matches.
#[derive(SimpleObject)]
struct SemanticAgentSearchResult {
    /// All matches, not only those returned.
    total: u64,
    /// Best first.
    matches: List<SemanticAgentMatch>,
    /// What the text was compared by.
    ranked_by: RankedBy,
    /// Whether even the best match has little of the text.
    is_weak: bool,
    /// What could not be done as asked: the intent type is unknown, or meaning could not be used.
    notice: Option<String>,
}

#[derive(Default)]
pub struct IntentQuery;

#[Object]
impl IntentQuery {
    /// The names that `intent_in` and `intentType` take, in alphabetical order.
    async fn intents<'a>(&self, ctx: &Context<'a>) -> Vec<&'a String> {
        app(ctx).intents.0.keys().collect()
    }

    /// Agents ranked against free text or an intent. The ranking is that of `BEST_MATCH`.
    async fn semantic_agent_search(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "What to look for.")] input: SemanticAgentSearchInput,
        #[graphql(name = "where", desc = "The same as `where` inside `input`.")] conditions: Option<AgentWhereInput>,
    ) -> Result<SemanticAgentSearchResult> {
        let intent = input.intent_json.as_deref().filter(|text| !text.trim().is_empty()).map(json::parse_object);
        let intent =
            intent.transpose().map_err(|error| bad_input(format!("`intentJson`: {error}")))?.unwrap_or_default();
        let in_intent = |key: &str| intent.get(key).and_then(|value| value.as_str());
        let mut skills = input.required_skills.unwrap_or_default();
        check_list_length("requiredSkills", skills.len())?;
        let mut unknown_type = None;
        let mut wanted = (!skills.is_empty()).then(|| Filter::has_any(Facet::A2aSkill, &skills));
        if wanted.is_none() {
            let types = [input.intent_type.as_deref(), in_intent("intentType"), in_intent("type")];
            let mut types = types.into_iter().flatten().map(str::trim).filter(|name| !name.is_empty());
            if let Some(intent) = types.clone().find_map(|name| app(ctx).intents.0.get(name)) {
                skills.extend(intent.skill.clone());
                wanted = Some(
                    intent
                        .skill
                        .as_ref()
                        .map_or_else(|| intent.filter.clone(), |skill| Filter::has(Facet::A2aSkill, skill)),
                );
            }
            unknown_type = types.next().filter(|_| wanted.is_none());
        }
        let notice = unknown_type
            .map(|name| format!("the intent type `{}` is not known, so no skill was required", excerpt(name)));
        let text = input.text.unwrap_or_default();
        let mut words = format!("{text} {}", in_intent("query").unwrap_or_default()).trim().to_owned();
        words.truncate(words.floor_char_boundary(RANKED_TEXT_BYTES));
        // An intent's own wording must not hide an agent that has the skill it needs.
        let mode = if text.trim().is_empty() && wanted.is_some() { TextMode::RankOnly } else { TextMode::BestMatch };
        let by_skill =
            wanted.unwrap_or_else(|| if words.is_empty() { Filter::Any(Vec::new()) } else { Filter::default() });
        let search = Search {
            filter: Filter::All(vec![by_skill, to_filter(ctx, input.conditions)?, to_filter(ctx, conditions)?]),
            text: TextQuery::new(&words, mode),
            sort: Sort::Relevance,
            collapses_copies: input.collapse_copies.unwrap_or(false),
            collapses_hosts: input.collapse_hosts.unwrap_or(false),
            first: app(ctx).catalogue.page_size("topK", input.top_k, 10)?,
            ..Search::default()
        };
        let page = Arc::new(Scope::of(ctx).search(search).await?);
        let wants_weakness = ctx.look_ahead().field("isWeak").exists();
        Ok(SemanticAgentSearchResult {
            total: page.total,
            is_weak: if wants_weakness { is_weak(ctx, &page, 0).await? } else { false },
            matches: SemanticAgentMatch::all(&page, &skills, !words.is_empty()),
            ranked_by: RankedBy::of(&page),
            notice: notice.into_iter().chain(page.notice.clone()).reduce(|first, second| format!("{first}; {second}")),
        })
    }
}
