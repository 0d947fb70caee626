//! `check`: tells a publisher what would be indexed from a file, and what looked wrong.

use std::path::Path;

use indicatif::ProgressBar;
use serde::Serialize;
use serde_json::{Value, json};

use super::Invocation;
use super::format::Format;
use crate::agent::{AgentKey, SkillSource, Sources, TargetKind};
use crate::document::{
    EntryContext, Refusal, assemble, card_candidates, document_errors, plan, publishers_warnings, web_url,
};
use crate::ingest::import::{Item, SharedBareIds, read_file};
use crate::text::printable::printable;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    line: u64,
    kind: &'static str,
    /// The identity that the entry has or claims on a chain.
    id: Option<String>,
    agent_name: Option<String>,
    callable: bool,
    a2a_skills: Vec<String>,
    skills: Vec<Value>,
    /// Those that need the network are pending.
    checks: Vec<Value>,
    /// The addresses that the crawler would try, in order.
    fetches: Vec<String>,
    warnings: Vec<String>,
    errors: Vec<String>,
    #[serde(skip)]
    skill_lines: Vec<String>,
    #[serde(skip)]
    check_lines: Vec<String>,
}

fn source_name(source: &SkillSource) -> &'static str {
    match source {
        SkillSource::Registration => "the registration's A2A skills",
        SkillSource::Card => "the card",
        SkillSource::Oasf => "the OASF entry",
        SkillSource::Declared => "another list in the registration",
        SkillSource::Registry => "the capabilities",
        SkillSource::Mcp => "the MCP tools",
    }
}

/// `None` for what is no agent.
fn examine(item: Item) -> Option<Report> {
    let (key, sources): (AgentKey, _) = match item {
        Item::Record(key, imported) | Item::Claimant { claim: key, imported, .. } => {
            (key, Sources { imported: Some(imported), ..Sources::default() })
        }
        Item::Url { mut spellings, imported } => {
            (spellings.swap_remove(0), Sources { imported: Some(imported), ..Sources::default() })
        }
        Item::Notice(_) => return None,
        Item::Listing(key, listing) => (key, Sources { listing: Some(listing), ..Sources::default() }),
    };
    let kind = match &sources.imported {
        None => "RTFS card",
        Some(imported) if imported.file.is_none() => "record",
        Some(imported) if imported.cards.is_empty() => "registration",
        Some(_) => "agent card",
    };
    let agent = assemble(&key, &sources).agent;
    let fetches = plan(&key, &sources).targets.into_iter().flat_map(|target| match web_url(&target.address) {
        Ok(url) if target.kind == TargetKind::Card => {
            card_candidates(&url).into_iter().map(|candidate| candidate.url.into()).collect()
        }
        _ => vec![target.address],
    });
    let mut report = Report {
        kind,
        callable: agent.is_callable,
        id: (key.chain_id != 0).then(|| key.to_string()),
        a2a_skills: agent.a2a_skills().map(|skill| skill.id.clone()).collect(),
        skills: agent.claims.skills.iter().map(|skill| json!({"id": skill.id, "sources": skill.sources})).collect(),
        fetches: fetches.collect(),
        errors: document_errors(&agent),
        warnings: publishers_warnings(&agent),
        agent_name: agent.claims.name,
        ..Report::default()
    };
    for skill in &agent.claims.skills {
        let sources: Vec<&str> = skill.sources.iter().map(source_name).collect();
        let filters = if skill.is_a2a() { "a2aSkills_in and skills_in" } else { "skills_in only" };
        report.skill_lines.push(format!("{}, from {} ({filters})", skill.id, sources.join(" and ")));
    }
    for result in &agent.checks {
        let check = result.check.name();
        let state = <&str>::from(result.state);
        let detail = result.detail();
        report.checks.push(json!({"check": check, "state": state, "detail": detail}));
        report.check_lines.push(format!("{check} {state}: {detail}"));
    }
    Some(report)
}

pub fn check(run: &mut Invocation<'_>, file: &Path, format: Format) -> anyhow::Result<bool> {
    let mut is_empty = true;
    let mut is_sound = true;
    let context = EntryContext { chain_id: run.picked.chains.first().copied(), ..EntryContext::default() };
    for arrival in read_file(file, &context, &SharedBareIds::default(), &ProgressBar::hidden()) {
        let unreadable =
            |refusal: Refusal| Some(Report { kind: "unreadable", errors: vec![refusal.cause], ..Report::default() });
        let Some(report) = arrival.item.map_or_else(unreadable, examine) else { continue };
        let report = Report { line: arrival.line, ..report };
        is_empty = false;
        is_sound &= report.errors.is_empty();
        if format.json {
            run.print_json(&report)?;
            continue;
        }
        let name = report
            .agent_name
            .iter()
            .map(|name| format!(" \"{name}\""))
            .chain(report.id.iter().map(|id| format!(", agent {id}")));
        writeln!(
            run.output,
            "{}",
            printable(&format!("{}:{}: {}{}", file.display(), report.line, report.kind, String::from_iter(name)))
        )?;
        for (label, lines) in [
            ("skill", &report.skill_lines),
            ("check", &report.check_lines),
            ("would try", &report.fetches),
            ("warning", &report.warnings),
            ("error", &report.errors),
        ] {
            lines.iter().try_for_each(|line| writeln!(run.output, "  {label}: {}", printable(line)))?;
        }
    }
    anyhow::ensure!(!is_empty, "{} holds no document", file.display());
    Ok(is_sound)
}
