//! Which of an agent's texts are searched: for words, and by meaning.

use strum::VariantArray;

use super::{Agent, Claims, Skill, as_phrase};

/// With the description, this bounds what one agent costs to embed.
const EMBEDDED_SKILLS: usize = 16;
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
    /// Who runs it, and on which hosts.
    Provider,
}

impl TextPart {
    pub fn label(self) -> &'static str {
        match self {
            Self::Name => "name",
            Self::Skills => "skills",
            Self::Description => "description",
            Self::Provider => "provider or host",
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
                    visit_all(&skill.examples);
                }
            }
            Self::Provider => {
                if let Some(provider) = &claims.provider {
                    visit_all(provider.organization.as_slice());
                }
                visit_all(&agent.hosts);
            }
        }
    }
}

/// A text that says what an agent does.
pub struct EmbeddedText<'a> {
    pub text: String,
    /// `None` for the agent's description.
    pub skill: Option<&'a Skill>,
}

/// The description, and each described skill. The name is left out, so that copies share their texts.
pub fn embedded_texts(claims: &Claims) -> Vec<EmbeddedText<'_>> {
    let description = claims.description.as_deref().map(|text| tidy(text, EMBEDDED_CHARS));
    let own = description.or_else(|| embedded_name(claims)).map(|text| EmbeddedText { text, skill: None });
    let of_skills = claims.skills.iter().filter_map(|skill| {
        let description = skill.description.as_ref()?;
        let text = format!("{}: {description}", as_phrase(&skill.id));
        Some(EmbeddedText { text: tidy(&text, EMBEDDED_CHARS), skill: Some(skill) })
    });
    own.into_iter().chain(of_skills.take(EMBEDDED_SKILLS)).filter(|embedded| !embedded.text.is_empty()).collect()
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
