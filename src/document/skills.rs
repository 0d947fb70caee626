//! Reads skills, and merges an agent's skills from all their sources.

use foldhash::{HashMap, HashMapExt};
use serde_json::Value;

use super::fields::{self, Warnings};
use crate::agent::{Capability, Skill, SkillSource, fold_id};
use crate::limits;

pub fn read_skills(list: Option<&Value>, field: &str, source: SkillSource, warnings: &mut Warnings) -> Vec<Skill> {
    let items = list.map(fields::items).unwrap_or_default();
    // Repeats are merged later, so more than the limit are read. A list of one-letter ids would take 50 times its size.
    items
        .iter()
        .filter_map(|item| read_skill(item, field, source, warnings))
        .take(4 * limits::SKILLS_PER_AGENT)
        .collect()
}

pub fn read_skill(item: &Value, field: &str, source: SkillSource, warnings: &mut Warnings) -> Option<Skill> {
    let mut skill = bare_skill(fields::item_id(item, field, warnings)?, source);
    if let Value::Object(object) = item {
        skill.name = if source == SkillSource::Mcp {
            // A tool's `name` is its id.
            let annotated = || fields::text(object.get("annotations")?.as_object()?, &["title"]);
            fields::text(object, &["title"]).or_else(annotated).or_else(|| fields::text(object, &["name"]))
        } else {
            fields::text(object, &["name"])
        };
        skill.description = fields::text(object, &["description"]);
        fields::collect_ids(object, &["tags"], &mut skill.tags, warnings);
        skill.examples = fields::texts(object, &["examples"]);
    }
    Some(skill)
}

pub fn bare_skill(id: String, source: SkillSource) -> Skill {
    Skill { id, sources: vec![source], ..Skill::default() }
}

/// One skill per id, in its first spelling. A2A skills go first, so the limit drops them last.
/// An MCP tool that is described otherwise than the A2A skill of its id stays a skill of its own.
pub fn merge(mut declared: Vec<Skill>, warnings: &mut Warnings) -> Vec<Skill> {
    declared.sort_by_key(|skill| !skill.is_a2a());
    mark_twins(&mut declared);
    let mut merged: Vec<Skill> = Vec::with_capacity(declared.len().min(limits::SKILLS_PER_AGENT));
    let mut places: HashMap<(String, bool), usize> = HashMap::with_capacity(merged.capacity());
    for skill in declared {
        let folded = (fold_id(&skill.id).into_owned(), skill.repeats_id);
        if let Some(&place) = places.get(&folded) {
            combine(&mut merged[place], skill);
        } else if merged.len() < limits::SKILLS_PER_AGENT {
            places.insert(folded, merged.len());
            merged.push(skill);
        } else {
            warnings.add(format!("dropped the skills beyond the limit of {} per agent", limits::SKILLS_PER_AGENT));
        }
    }
    for skill in &mut merged {
        fields::deduplicate(&mut skill.tags, "tags of a skill", warnings);
    }
    merged
}

fn mark_twins(declared: &mut [Skill]) {
    let is_tool = |skill: &Skill| skill.sources == [SkillSource::Mcp];
    if !declared.iter().any(is_tool) || !declared.iter().any(Skill::is_a2a) {
        return;
    }
    let described = |is_wanted: &dyn Fn(&Skill) -> bool| -> HashMap<String, String> {
        let skills = declared.iter().rev().filter(|skill| is_wanted(skill));
        skills.filter_map(|skill| Some((fold_id(&skill.id).into_owned(), skill.description.clone()?))).collect()
    };
    let of_a2a = described(&Skill::is_a2a);
    let of_tools = described(&is_tool);
    for tool in declared.iter_mut().filter(|skill| is_tool(skill)) {
        let id = fold_id(&tool.id);
        tool.repeats_id =
            of_a2a.get(&*id).zip(of_tools.get(&*id)).is_some_and(|(of_skill, of_tool)| of_skill != of_tool);
    }
}

fn combine(kept: &mut Skill, other: Skill) {
    kept.name = kept.name.take().or(other.name);
    kept.description = kept.description.take().or(other.description);
    kept.tags.extend(other.tags);
    if kept.examples.is_empty() {
        kept.examples = other.examples;
    }
    for source in other.sources {
        if !kept.sources.contains(&source) {
            kept.sources.push(source);
        }
    }
}

/// A registry protocol has a caller to tell, so it refuses what a document would only be warned about.
pub fn check_capabilities(field: &str, capabilities: &[Capability]) -> Result<(), String> {
    let max_count = limits::SKILLS_PER_AGENT;
    let max_chars = limits::SKILL_ID_CHARS;
    if capabilities.len() > max_count {
        return Err(format!("`{field}` has more than the limit of {max_count} entries"));
    }
    for (index, capability) in capabilities.iter().enumerate() {
        if capability.name.trim().is_empty() {
            return Err(format!("`{field}[{index}]` needs a name"));
        }
        let labels = [Some(&capability.name), capability.version.as_ref(), capability.currency.as_ref()];
        if labels.into_iter().flatten().any(|label| label.chars().count() > max_chars) {
            return Err(format!(
                "`{field}[{index}]` has a name, version or currency over the limit of {max_chars} characters"
            ));
        }
    }
    Ok(())
}
