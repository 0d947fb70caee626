//! `semanticAgentSearch`: lexical ranking, narrowed to the skill that an intent needs.

use async_graphql::{Context, InputObject, Object, SimpleObject};

use super::agent::AgentNode;
use super::{Scope, app};
use crate::agent::{Agent, Facet, Filter, Search, Sort, TextMode, TextPart, TextQuery, fold_id};
use crate::catalogue::check_list_length;
use crate::catalogue::error::{Result, bad_input};
use crate::catalogue::matched_words;
use crate::document::json;
use crate::settings::Settings;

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
    /// Free text. A match has at least one of its words.
    text: Option<String>,
    /// An intent object as JSON text. Its `query` adds words, and its `intentType` a skill.
    intent_json: Option<String>,
    /// The most matches to return; 10 by default.
    top_k: Option<i64>,
    /// A match needs one of these A2A skills. When absent or empty, the intent type supplies the skill.
    required_skills: Option<Vec<String>>,
    /// Such as `governance.membership.add`.
    intent_type: Option<String>,
}

/// The best matches.
#[derive(SimpleObject)]
struct SemanticAgentSearchResult {
    /// All matches, not only those returned.
    total: u64,
    /// Best first.
    matches: Vec<SemanticAgentMatch>,
}

/// An agent and how well it matched.
#[derive(SimpleObject)]
struct SemanticAgentMatch {
    /// From 0 to 1; 1 when there are no words to rank by.
    score: f64,
    /// What matched, in words.
    match_reasons: Option<Vec<String>>,
    /// Never null.
    agent: Option<AgentNode>,
}

fn reasons(agent: &Agent, skills: &[String], words: &str) -> Vec<String> {
    let required = agent.a2a_skills().filter(|skill| skills.iter().any(|wanted| fold_id(wanted) == fold_id(&skill.id)));
    let mut reasons: Vec<String> = required.map(|skill| format!("offers the skill {}", skill.id)).collect();
    for (part, name) in [(TextPart::Name, "name"), (TextPart::Skills, "skills"), (TextPart::Description, "description")]
    {
        let matched = matched_words(agent, part, words);
        reasons.extend((!matched.is_empty()).then(|| format!("{name}: {}", matched.join(", "))));
    }
    reasons.extend(reasons.is_empty().then(|| "has a word that is spelled almost the same".to_owned()));
    reasons
}

#[derive(Default)]
pub struct IntentQuery;

#[Object]
impl IntentQuery {
    /// Agents ranked against free text or an intent. The ranking is lexical: it uses no embeddings.
    async fn semantic_agent_search(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "What to look for.")] input: SemanticAgentSearchInput,
    ) -> Result<SemanticAgentSearchResult> {
        let intent = input.intent_json.as_deref().filter(|text| !text.trim().is_empty()).map(json::parse_object);
        let intent =
            intent.transpose().map_err(|error| bad_input(format!("`intentJson`: {error}")))?.unwrap_or_default();
        let in_intent = |key: &str| intent.get(key).and_then(|value| value.as_str());
        let mut skills = input.required_skills.unwrap_or_default();
        check_list_length("requiredSkills", skills.len())?;
        if skills.is_empty() {
            let types = [input.intent_type.as_deref(), in_intent("intentType"), in_intent("type")];
            skills.extend(types.into_iter().flatten().find_map(|name| skill_for(name.trim(), app(ctx).settings())));
        }
        let text = input.text.unwrap_or_default();
        let mut words = format!("{text} {}", in_intent("query").unwrap_or_default()).trim().to_owned();
        words.truncate(words.floor_char_boundary(MAX_TEXT_BYTES));
        // An intent's own wording must not hide an agent that has the skill it needs.
        let mode = if text.trim().is_empty() && !skills.is_empty() { TextMode::RankOnly } else { TextMode::AnyWord };
        let search = Search {
            filter: if skills.is_empty() && !words.is_empty() {
                Filter::default()
            } else {
                Filter::has_any(Facet::A2aSkill, &skills)
            },
            text: TextQuery::new(&words, mode),
            sort: Sort::Relevance,
            first: app(ctx).catalogue.page_size("topK", input.top_k, 10)?,
            ..Search::default()
        };
        let page = Scope::of(ctx).search(search).await?;
        let explain = move || {
            let matches = page.hits.iter().zip(AgentNode::all(&page.hits)).map(|(hit, node)| SemanticAgentMatch {
                score: if words.is_empty() { 1.0 } else { hit.relevance },
                match_reasons: Some(reasons(&hit.agent, &skills, &words)),
                agent: Some(node),
            });
            Ok(SemanticAgentSearchResult { total: page.total, matches: matches.collect() })
        };
        app(ctx).catalogue.compute(explain).await
    }
}
