//! Which of an agent's texts are searched: for words, and by meaning.

use std::collections::HashSet;

use strum::VariantArray;

use super::{Agent, Claims, Skill, as_phrase, word_set};

const EMBEDDED_EXAMPLES: usize = 200;
/// The start of a text says what it is about, and models read no further.
const EMBEDDED_CHARS: usize = 1000;
const EMBEDDED_NAME_CHARS: usize = 64;

/// A word counts differently in each part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub enum TextPart {
    Name,
    /// Short labels of what the agent does.
    Skills,
    Description,
    /// Who runs it, on which hosts, and under which names it is published.
    Provider,
    /// Requests that it can serve.
    Examples,
}

impl TextPart {
    pub fn label(self) -> &'static str {
        match self {
            Self::Name => "name",
            Self::Skills => "skills",
            Self::Description => "description",
            Self::Provider => "provider or host",
            Self::Examples => "example requests",
        }
    }

    pub fn visit(self, agent: &Agent, mut visit: impl FnMut(&str)) {
        let claims = &agent.claims;
        let mut visit_all = |texts: &[String]| texts.iter().for_each(|text| visit(text));
        match self {
            Self::Name => visit_all(claims.name.as_slice()),
            Self::Skills => {
                for skill in &claims.skills {
                    visit_all(std::slice::from_ref(&skill.id));
                    visit_all(skill.name.as_slice());
                    visit_all(&skill.tags);
                }
                for labels in [&claims.tags, &claims.oasf_domains, &claims.mcp_prompts, &claims.mcp_resources] {
                    visit_all(labels);
                }
                visit_all(claims.category.as_slice());
            }
            Self::Description => {
                visit_all(claims.description.as_slice());
                for skill in &claims.skills {
                    visit_all(skill.description.as_slice());
                }
            }
            Self::Provider => {
                if let Some(provider) = &claims.provider {
                    visit_all(provider.organization.as_slice());
                }
                visit_all(&agent.hosts);
                visit_all(claims.registry_name.as_slice());
                claims.packages.iter().for_each(|package| visit_all(std::slice::from_ref(&package.identifier)));
            }
            Self::Examples => examples(claims).for_each(|example| visit_all(std::slice::from_ref(example))),
        }
    }

    pub fn words_of(self, agent: &Agent) -> HashSet<String> {
        let mut words = HashSet::new();
        self.visit(agent, |text| words.extend(word_set([text])));
        words
    }

    pub fn all_words_of(agent: &Agent) -> HashSet<String> {
        Self::VARIANTS.iter().flat_map(|part| part.words_of(agent)).collect()
    }
}

fn examples(claims: &Claims) -> impl Iterator<Item = &String> {
    claims.example_requests.iter().chain(claims.skills.iter().flat_map(|skill| &skill.examples))
}

/// A text that says what an agent does.
pub struct EmbeddedText {
    pub text: String,
    /// What it is to the agent, for a reader.
    pub label: String,
}

/// The description, each described skill, and the example requests. The name is left out, so that copies
/// share their texts.
pub fn embedded_texts(claims: &Claims) -> Vec<EmbeddedText> {
    let labelled = |text, label: &str| EmbeddedText { text, label: label.to_owned() };
    let description = claims.description.as_deref().map(|text| tidy(text, EMBEDDED_CHARS));
    let own = description.or_else(|| embedded_name(claims)).map(|text| labelled(text, "the description"));
    let of_skills = claims
        .skills
        .iter()
        .filter_map(|skill| Some(labelled(embedded_skill(skill)?, &format!("the skill {}", skill.id))));
    let of_examples = examples(claims)
        .take(EMBEDDED_EXAMPLES)
        .map(|example| labelled(tidy(example, EMBEDDED_CHARS), "an example request"));
    own.into_iter().chain(of_skills).chain(of_examples).filter(|embedded| !embedded.text.is_empty()).collect()
}

pub fn embedded_skill(skill: &Skill) -> Option<String> {
    let description = skill.description.as_ref()?;
    Some(tidy(&format!("{}: {description}", as_phrase(&skill.id)), EMBEDDED_CHARS))
}

/// The name as a phrase, without the serial number that tells one copy from the next.
pub fn embedded_name(claims: &Claims) -> Option<String> {
    let phrase = as_phrase(&tidy(claims.name.as_deref()?, EMBEDDED_NAME_CHARS));
    let words: Vec<&str> = phrase.split(' ').filter(|word| word.contains(char::is_alphabetic)).collect();
    Some(words.join(" ")).filter(|name| !name.is_empty())
}

fn tidy(text: &str, max_chars: usize) -> String {
    let first_dropped = if text.len() > max_chars { text.char_indices().nth(max_chars) } else { None };
    let end = first_dropped.map_or(text.len(), |(at, _)| at);
    text[..end].replace(char::is_control, " ").trim().to_owned()
}
