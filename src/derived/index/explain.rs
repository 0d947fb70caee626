//! Why, how well and by which skills did an agent match? This is worked out only for a page, when asked.

use std::collections::HashSet;

use strum::VariantArray;

use super::query_terms::{QueryTerms, WeightedTerm};
use crate::agent::{Agent, Filter, Skill, TextPart, WordForms, embedded_skill, embedded_texts, word_set};
use crate::derived::vectors::Meaning;

/// A good match has this share of a clause's words by weight, or the lesser share in several words.
const GOOD_SHARE: f32 = 0.5;
const GOOD_SHARE_IN_SEVERAL_WORDS: f32 = 0.25;
/// Or one of its texts has a cosine this far above `embedding.min_similarity`.
const GOOD_MARGIN: f32 = 0.2;
/// A word in a skill's id or name says more than one in its description.
const LABEL_WEIGHT: f32 = 2.0;

/// What a search came to.
pub struct Explainer {
    pub(super) query: QueryTerms,
    pub(super) meaning: Option<Meaning>,
    pub(super) filter: Filter,
}

fn label_words(skill: &Skill) -> HashSet<String> {
    word_set([skill.id.as_str()].into_iter().chain(skill.name.as_deref()))
}

impl Explainer {
    pub fn used_meaning(&self) -> bool {
        self.meaning.is_some()
    }

    pub fn is_best_match(&self) -> bool {
        !self.query.clauses.is_empty()
    }

    /// A line for each part of the agent that has some of the words, and one for a close meaning.
    pub fn reasons(&self, agent: &Agent) -> Vec<String> {
        let by_words = TextPart::VARIANTS.iter().filter_map(|part| self.words_in(agent, *part));
        let is_near = self.meaning.as_ref().is_some_and(|meaning| meaning.is_near(&agent.claims));
        let closest = self.closest_text(agent).filter(|_| is_near);
        by_words.chain(closest.map(|(_, label)| format!("close in meaning: {label}"))).collect()
    }

    fn words_in(&self, agent: &Agent, part: TextPart) -> Option<String> {
        let present = (!self.query.terms.is_empty()).then(|| part.words_of(agent))?;
        let matched = self.query.terms.iter().filter_map(|WeightedTerm { term, .. }| {
            let forms = WordForms::of(term);
            let found = present.iter().filter(|word| forms.includes(word)).min()?;
            Some(if term.forgives_typo { format!("{found} (for {})", term.word) } else { term.word.clone() })
        });
        let mut matched: Vec<String> = matched.collect();
        matched.dedup();
        (!matched.is_empty()).then(|| format!("{}: {}", part.label(), matched.join(", ")))
    }

    /// Its cosine and its label.
    fn closest_text(&self, agent: &Agent) -> Option<(f32, String)> {
        let meaning = self.meaning.as_ref()?;
        let texts = embedded_texts(&agent.claims).into_iter();
        texts
            .filter_map(|embedded| Some((meaning.cosine(&embedded.text)?, embedded.label)))
            .max_by(|left, right| left.0.total_cmp(&right.0))
    }

    fn cosine_of(&self, skill: &Skill) -> Option<f32> {
        self.meaning.as_ref()?.cosine(&embedded_skill(skill)?)
    }

    /// The places of the skills that the filter asks for or the text speaks of, the best first.
    pub fn matched_skills(&self, agent: &Agent) -> Vec<usize> {
        let all_weight: f32 = self.query.terms.iter().map(|term| term.weight).sum();
        let floor = self.meaning.as_ref().map_or(f32::MAX, |meaning| meaning.min_similarity);
        let mut matched = Vec::new();
        for (place, skill) in agent.claims.skills.iter().enumerate() {
            let by_words = if all_weight > 0.0 { self.weight_in(skill) / all_weight } else { 0.0 };
            let cosine = self.cosine_of(skill).unwrap_or(0.0);
            let is_asked_for = self.filter.asks_for(skill);
            if is_asked_for || by_words > 0.0 || cosine >= floor {
                matched.push((is_asked_for, by_words + 2.0 * cosine, place));
            }
        }
        matched.sort_by(|left, right| right.0.cmp(&left.0).then(right.1.total_cmp(&left.1)));
        matched.into_iter().map(|(.., place)| place).collect()
    }

    /// Of the search's words that a skill has. Of two ids with the same words, the shorter says more.
    fn weight_in(&self, skill: &Skill) -> f32 {
        let labels = label_words(skill);
        let texts = word_set(skill.texts());
        let in_label = LABEL_WEIGHT + 1.0 / labels.len().max(1) as f32;
        let weight = |WeightedTerm { term, weight }: &WeightedTerm| {
            if term.is_among(&labels) {
                in_label * weight
            } else if term.is_among(&texts) {
                *weight
            } else {
                0.0
            }
        };
        self.query.terms.iter().map(weight).sum::<f32>() / LABEL_WEIGHT
    }

    /// Whether an agent, or one of its skills, has too little of the text to be what was asked for.
    pub fn is_weak(&self, agent: &Agent, skill: Option<&Skill>) -> bool {
        let (present, cosine) = match skill {
            Some(skill) => {
                let texts = skill.texts().chain(agent.claims.name.as_deref());
                (&label_words(skill) | &word_set(texts), self.cosine_of(skill))
            }
            None => (TextPart::all_words_of(agent), self.closest_text(agent).map(|(cosine, _)| cosine)),
        };
        let is_close = self
            .meaning
            .as_ref()
            .zip(cosine)
            .is_some_and(|(meaning, cosine)| cosine >= meaning.min_similarity + GOOD_MARGIN);
        let terms = &self.query.terms;
        // A word that nobody has is as rare as any.
        let rarest = terms.iter().map(|term| term.weight).fold(0.0, f32::max);
        let has_enough_of = |clause: &Vec<(usize, f32)>| {
            let terms = clause.iter().map(|(place, _)| &terms[*place]);
            let all: f32 = terms.clone().map(|term| if term.weight > 0.0 { term.weight } else { rarest }).sum();
            let found: Vec<f32> = terms.filter(|term| term.term.is_among(&present)).map(|term| term.weight).collect();
            let share = found.iter().sum::<f32>() / all;
            share > GOOD_SHARE || (found.len() > 1 && share >= GOOD_SHARE_IN_SEVERAL_WORDS)
        };
        self.is_best_match() && !is_close && !self.query.clauses.iter().any(has_enough_of)
    }
}
