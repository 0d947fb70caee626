//! `search`. It catches the index up if its lock is free, and otherwise only reads it.

use serde_json::{Value, json};

use super::arguments::{Filters, SearchArguments};
use super::flags::Picked;
use super::{Invocation, complain};
use crate::agent::{Agent, Ages, Facet, Filter, Flag, Level, NeededWords, Number, Search, Sort, TextMode, TextQuery};
use crate::catalogue::{Catalogue, Page};
use crate::document::{DefinitionPart, ToolDefinitions};
use crate::text::printable::{printable, shortened};

fn row(agent: &Agent) -> Value {
    json!({
        "id": agent.key.to_string(),
        "chainId": agent.key.chain_id,
        "agentId": agent.key.id.to_string(),
        "agentName": agent.claims.name.as_deref().unwrap_or_default(),
        "description": agent.claims.description,
        "a2aEndpoint": agent.a2a_endpoint,
        "a2aSkills": agent.a2a_skills().map(|skill| &skill.id).collect::<Vec<_>>(),
        "skills": agent.claims.skills.iter().map(|skill| json!({"id": skill.id, "sources": skill.sources})).collect::<Vec<_>>(),
        "origin": agent.origin.name().to_uppercase(),
        "health": agent.health.name().to_uppercase(),
        "callable": agent.is_callable,
        "installable": !agent.claims.packages.is_empty(),
        "deprecated": agent.claims.is_deprecated,
        "copyGroup": agent.copy_group.to_string(),
        "createdAtTime": agent.created_at,
        "firstSeenAt": agent.first_seen_at,
        "healthSince": agent.health_since,
        "lastChangedAt": agent.last_changed_at,
    })
}

/// Makes the catalogue ready for these filters, and gives their search without a page size.
pub async fn prepare(catalogue: &Catalogue, filters: &Filters, picked: &Picked) -> anyhow::Result<Search> {
    catalogue.index_once().await?;
    let mode = if filters.best_match { TextMode::BestMatch } else { TextMode::AllWords };
    if filters.best_match {
        catalogue.load_vectors().await?;
    }
    let chains: Vec<String> = picked.chains.iter().map(i64::to_string).collect();
    let lists = [
        (Facet::A2aSkill, &filters.skill),
        (Facet::Skill, &filters.any_skill),
        (Facet::Chain, &chains),
        (Facet::Source, &picked.sources),
    ];
    let given = lists.into_iter().filter(|(_, values)| !values.is_empty());
    let mut conditions: Vec<Filter> = given.map(|(facet, values)| Filter::has_any(facet, values)).collect();
    conditions.extend(filters.callable.then(|| Filter::flag(Flag::Callable, true)));
    conditions.extend(filters.health.iter().map(|health| Filter::has(Facet::Health, health)));
    let Filters { same_health_days, unchanged_days, new_within_days, .. } = *filters;
    conditions.extend(Ages { same_health_days, unchanged_days, new_within_days }.filters(catalogue.clock().now()));
    if !filters.skill_match.is_empty() {
        conditions.push(Filter::Any(
            filters.skill_match.iter().map(|phrase| Filter::SkillPhrase(NeededWords::of_phrase(phrase))).collect(),
        ));
    }
    let text = TextQuery::new(&filters.words.join(" "), mode);
    Ok(Search {
        filter: Filter::All(conditions),
        sort: if text.is_some() { Sort::Relevance } else { Sort::Number(Number::CreatedAt) },
        text,
        collapses_copies: filters.collapse_copies,
        collapses_hosts: filters.collapse_hosts,
        ..Search::default()
    })
}

pub async fn search(run: &mut Invocation<'_>, mut arguments: SearchArguments) -> anyhow::Result<()> {
    arguments.filters.best_match |= arguments.skills;
    let catalogue = run.existing_catalogue().await?;
    let search = prepare(&catalogue, &arguments.filters, &run.picked).await?;
    let level = if arguments.skills { Level::Skills } else { Level::Agents };
    let search = Search { level, first: arguments.limit, skip: arguments.skip, ..search };
    let page = catalogue.search(&catalogue.budget.permit(), search).await?;
    if let Some(notice) = &page.notice {
        complain(&format!("warning: {}", printable(notice)));
    }
    if page.is_weak(0)? {
        complain("warning: even the best match has little of these words");
    }
    if arguments.skills {
        return print_skills(run, &page, arguments.format.json);
    }
    if arguments.format.json {
        let rows = page.hits.iter().map(|hit| Ok(row(&*hit.agent()?))).collect::<anyhow::Result<Vec<_>>>()?;
        return run.print_json(&json!({"agents": rows, "total": page.total, "hasMore": page.has_more}));
    }
    for hit in &page.hits {
        let agent = hit.agent()?;
        let skills: Vec<&str> = agent.claims.skills.iter().map(|skill| skill.id.as_str()).collect();
        let name = shortened(agent.claims.name.as_deref().unwrap_or("(no name)"), 32);
        writeln!(
            run.output,
            "{:<16} {name:<33} {}",
            printable(&agent.key.to_string()),
            deprecation(&agent).to_owned() + &shortened(&skills.join(", "), 120)
        )?;
    }
    Ok(writeln!(run.output, "{} of {} agents", page.hits.len(), page.total)?)
}

fn deprecation(agent: &Agent) -> &'static str {
    if agent.claims.is_deprecated { "(deprecated) " } else { "" }
}

fn print_skills(run: &mut Invocation<'_>, page: &Page, as_json: bool) -> anyhow::Result<()> {
    let mut rows = Vec::new();
    for hit in &page.hits {
        let agent = hit.agent()?;
        let skill = &agent.claims.skills[hit.skill];
        if as_json {
            let schema =
                ToolDefinitions::of(&hit.documents()?).value(&agent.claims.skills, skill, DefinitionPart::InputSchema);
            rows.push(json!({"skillId": skill.id, "description": skill.description, "inputSchema": schema, "score": hit.relevance, "agent": row(&agent)}));
        } else {
            let id = printable(&agent.key.to_string());
            let description = shortened(skill.description.as_deref().unwrap_or_default(), 100);
            writeln!(run.output, "{id:<16} {:<41} {}{description}", shortened(&skill.id, 40), deprecation(&agent))?;
        }
    }
    if as_json {
        return run.print_json(&json!({"skills": rows, "total": page.total, "hasMore": page.has_more}));
    }
    Ok(writeln!(run.output, "{} of {} skills", page.hits.len(), page.total)?)
}
