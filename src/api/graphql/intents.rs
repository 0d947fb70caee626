//! `semanticAgentSearch`: the `BEST_MATCH` ranking, narrowed to the skill that an intent needs.

use std::sync::Arc;

use async_graphql::{Context, InputObject, Object, SimpleObject};

use super::engine::lists::List;
use super::matches::{RankedBy, SemanticAgentMatch};
use super::where_input::{AgentWhereInput, to_filter};
use super::{Scope, app};
use crate::agent::{Facet, Filter, Search, Sort, TextMode, TextQuery};
use crate::catalogue::check_list_length;
use crate::catalogue::error::{Result, bad_input};
use crate::document::json;
use crate::settings::Settings;
use crate::text::printable::excerpt;

/// Intent types and their skills below `governance_and_trust/`.
const BUILT_IN: [(&str, &str); 13] = [
    ("governance.membership.add", "membership/add_member"),
    ("governance.membership.remove", "membership/remove_member"),
    ("governance.membership.verify", "membership/verify_membership"),
    ("governance.alliance.join", "alliance/join_alliance"),
    ("governance.alliance.leave", "alliance/leave_alliance"),
    ("governance.alliance.verify", "alliance/verify_alliance_membership"),
    ("governance.delegation.add", "delegation/add_delegation"),
    ("governance.delegation.revoke", "delegation/revoke_delegation"),
    ("governance.delegation.verify", "delegation/verify_delegation"),
    ("trust.name_validation", "trust/trust_validate_name"),
    ("trust.account_validation", "trust/trust_validate_account"),
    ("trust.app_validation", "trust/trust_validate_app"),
    ("trust.feedback", "trust/trust_feedback_authorization"),
];
const MAX_TEXT_BYTES: usize = 4096;

fn skill_for(intent: &str, settings: &Settings) -> Option<String> {
    let built_in = || {
        BUILT_IN.iter().find(|(known, _)| *known == intent).map(|(_, skill)| format!("governance_and_trust/{skill}"))
    };
    settings.intents.get(intent).cloned().or_else(built_in)
}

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
    /// What could not be done as asked: the intent type is unknown, or meaning could not be used.
    notice: Option<String>,
}

#[derive(Default)]
pub struct IntentQuery;

#[Object]
impl IntentQuery {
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
        if skills.is_empty() {
            let types = [input.intent_type.as_deref(), in_intent("intentType"), in_intent("type")];
            let mut types = types.into_iter().flatten().map(str::trim).filter(|name| !name.is_empty());
            skills.extend(types.clone().find_map(|name| skill_for(name, app(ctx).settings())));
            unknown_type = types.next().filter(|_| skills.is_empty());
        }
        let notice = unknown_type
            .map(|name| format!("the intent type `{}` is not known, so no skill was required", excerpt(name)));
        let text = input.text.unwrap_or_default();
        let mut words = format!("{text} {}", in_intent("query").unwrap_or_default()).trim().to_owned();
        words.truncate(words.floor_char_boundary(MAX_TEXT_BYTES));
        // An intent's own wording must not hide an agent that has the skill it needs.
        let mode = if text.trim().is_empty() && !skills.is_empty() { TextMode::RankOnly } else { TextMode::BestMatch };
        let by_skill = if skills.is_empty() && !words.is_empty() {
            Filter::default()
        } else {
            Filter::has_any(Facet::A2aSkill, &skills)
        };
        let search = Search {
            filter: Filter::All(vec![by_skill, to_filter(input.conditions)?, to_filter(conditions)?]),
            text: TextQuery::new(&words, mode),
            sort: Sort::Relevance,
            collapses_copies: input.collapse_copies.unwrap_or(false),
            first: app(ctx).catalogue.page_size("topK", input.top_k, 10)?,
            ..Search::default()
        };
        let page = Arc::new(Scope::of(ctx).search(search).await?);
        Ok(SemanticAgentSearchResult {
            total: page.total,
            matches: SemanticAgentMatch::all(&page, &skills, !words.is_empty()),
            ranked_by: RankedBy::of(&page),
            notice: notice.into_iter().chain(page.notice.clone()).reduce(|first, second| format!("{first}; {second}")),
        })
    }
}
