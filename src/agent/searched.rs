//! Which of an agent's texts are searched for words.

use strum::VariantArray;

use super::Agent;

/// A word counts differently in each part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub enum TextPart {
    Name,
    Skills,
    Description,
}

impl TextPart {
    pub fn visit(self, agent: &Agent, mut visit: impl FnMut(&str)) {
        let claims = &agent.claims;
        let skills = claims.skills.iter();
        match self {
            Self::Name => claims.name.iter().for_each(|name| visit(name)),
            Self::Skills => {
                let of_skills = skills.flat_map(|skill| [&skill.id].into_iter().chain(&skill.name).chain(&skill.tags));
                of_skills.chain(agent.listing.iter().flat_map(|listing| &listing.tags)).for_each(|text| visit(text));
            }
            Self::Description => {
                claims
                    .description
                    .iter()
                    .chain(skills.flat_map(|skill| &skill.description))
                    .for_each(|text| visit(text));
            }
        }
    }
}
