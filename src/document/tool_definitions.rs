//! Finds tools' schemas and annotations in an agent's documents. They are stored only there.

use std::collections::HashMap;

use serde_json::Value;
use serde_json::value::RawValue;

use super::{Card, json};
use crate::agent::{Documents, Skill, SkillSource};

/// Enough for the tools of an OASF record's module.
const DEEPEST_TOOL: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum DefinitionPart {
    InputSchema,
    OutputSchema,
    Annotations,
}

impl DefinitionPart {
    fn named(key: &str) -> Option<Self> {
        match key {
            "inputSchema" | "input_schema" => Some(Self::InputSchema),
            "outputSchema" | "output_schema" => Some(Self::OutputSchema),
            "annotations" => Some(Self::Annotations),
            _ => None,
        }
    }
}

/// As JSON text, by the tool's name.
pub struct ToolDefinitions(HashMap<(String, DefinitionPart), String>);

impl ToolDefinitions {
    /// What a server has said itself counts first.
    pub fn of(documents: &Documents) -> Self {
        let mut definitions = Self(HashMap::new());
        let lists = documents.tool_lists.iter().map(|(_, list)| list);
        for text in lists.chain(&documents.registration).chain(&documents.cards) {
            definitions.gather(json::trim(text), 0);
        }
        definitions
    }

    fn gather(&mut self, text: &str, depth: usize) {
        if depth > DEEPEST_TOOL {
            return;
        }
        if text.starts_with('[') {
            return json::parts(text).for_each(|item| self.gather(item.get(), depth + 1));
        }
        let members: HashMap<String, &RawValue> = json::members(text).collect();
        let name = ["id", "name"].iter().find_map(|key| serde_json::from_str::<String>(members.get(*key)?.get()).ok());
        for (key, value) in json::members(text) {
            match DefinitionPart::named(&key).zip(name.as_ref()) {
                Some((part, name)) if value.get().starts_with('{') => {
                    self.0.entry((name.trim().to_owned(), part)).or_insert_with(|| value.get().to_owned());
                }
                _ => self.gather(value.get(), depth + 1),
            }
        }
    }

    /// `skills` are all of the agent's. Where a tool and another skill share an id, the definition is the tool's.
    pub fn text(&self, skills: &[Skill], skill: &Skill, part: DefinitionPart) -> Option<&str> {
        let has_twin = || skills.iter().any(|other| other.repeats_id && other.id == skill.id);
        let is_own = skill.sources.contains(&SkillSource::Mcp) || !has_twin();
        self.0.get(&(skill.id.clone(), part)).filter(|_| is_own).map(String::as_str)
    }

    pub fn value(&self, skills: &[Skill], skill: &Skill, part: DefinitionPart) -> Option<Value> {
        json::parse(self.text(skills, skill, part)?).ok()
    }
}

/// The addresses of the servers and cards that offer this skill.
pub fn addresses_offering(documents: &Documents, skill: &Skill) -> Vec<String> {
    let as_listed = format!("\"name\":{}", Value::from(skill.id.as_str()));
    let servers = documents.tool_lists.iter().filter(|(_, list)| list.contains(&as_listed)).map(|(url, _)| url.clone());
    let cards = documents.cards.iter().filter_map(|text| Card::read(text).ok());
    let offering = cards.filter(|card| card.claims.skills.iter().any(|own| own.id == skill.id));
    offering.flat_map(|card| card.urls).chain(servers).collect()
}
