//! Why did an agent match a text?

use std::collections::BTreeSet;

use strum::VariantArray;

use super::word_forms::{QueryTerm, WordForms};
use crate::agent::{Agent, TextPart, embedded_texts, visit_indexed_words};
use crate::derived::vectors::Meaning;
use crate::text::digest::digest;

/// What a search's text came to.
pub struct Explainer {
    pub(super) sought: Vec<QueryTerm>,
    pub(super) meaning: Option<Meaning>,
}

impl Explainer {
    pub fn used_meaning(&self) -> bool {
        self.meaning.is_some()
    }

    /// A line for each part of the agent that has some of the words, and one for a close meaning.
    pub fn reasons(&self, agent: &Agent) -> Vec<String> {
        let forms: Vec<WordForms> = self.sought.iter().map(WordForms::of).collect();
        let by_words = TextPart::VARIANTS.iter().filter_map(|part| self.words_in(agent, *part, &forms));
        by_words.chain(self.closest_text(agent)).collect()
    }

    fn words_in(&self, agent: &Agent, part: TextPart, forms: &[WordForms]) -> Option<String> {
        let mut present: BTreeSet<String> = BTreeSet::new();
        part.visit(agent, |text| {
            visit_indexed_words(text, |word| {
                present.insert(word.to_owned());
            });
        });
        let matched = self.sought.iter().zip(forms).filter_map(|(sought, forms)| {
            let found = present.iter().find(|word| forms.includes(word))?;
            Some(if sought.forgives_typo { format!("{found} (for {})", sought.word) } else { sought.word.clone() })
        });
        let matched: Vec<String> = matched.collect();
        (!matched.is_empty()).then(|| format!("{}: {}", part.label(), matched.join(", ")))
    }

    fn closest_text(&self, agent: &Agent) -> Option<String> {
        let meaning = self.meaning.as_ref()?;
        let texts = embedded_texts(&agent.claims);
        let measured = texts
            .iter()
            .filter_map(|embedded| Some((meaning.set.cosine(&meaning.query, digest(&embedded.text))?, embedded)));
        let (_, closest) =
            measured.max_by(|left, right| left.0.total_cmp(&right.0)).filter(|_| meaning.is_near(&agent.claims))?;
        Some(match closest.skill {
            Some(skill) => format!("close in meaning: the skill {}", skill.id),
            None => "close in meaning: the description".to_owned(),
        })
    }
}
