//! Filters as a subscription uses them: kept for long, and tested on one agent in memory.

use std::collections::HashMap;

use super::{Agent, Facet, Filter, Matcher};

/// Keys in one allocation. A filter for each would take several times the memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct KeyList {
    text: Box<str>,
    lengths: Box<[u16]>,
    /// An agent needs all of them, and not just one.
    needs_all: bool,
}

impl KeyList {
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.lengths.iter().scan(&*self.text, |rest, length| {
            let (key, after) = rest.split_at(usize::from(*length));
            *rest = after;
            Some(key)
        })
    }

    pub fn bytes(&self) -> usize {
        self.text.len() + size_of_val(&*self.lengths)
    }

    /// The same condition with a filter for each key.
    pub fn unpacked(&self, facet: Facet) -> Filter {
        let parts = self.keys().map(|key| Filter::Has(facet, Matcher::Key(key.to_owned()))).collect();
        if self.needs_all { Filter::All(parts) } else { Filter::Any(parts) }
    }
}

/// `None` unless all parts ask for a key of one facet. Reviewers stay apart, since the catalogue completes each.
fn as_key_list(parts: &[Filter], needs_all: bool) -> Option<Filter> {
    let Filter::Has(facet, _) = parts.first()? else { return None };
    let mut text = String::new();
    let mut lengths = Vec::with_capacity(parts.len());
    for part in parts {
        match part {
            Filter::Has(own, Matcher::Key(key)) if own == facet && *own != Facet::Reviewer => {
                text.push_str(key);
                lengths.push(u16::try_from(key.len()).ok()?);
            }
            _ => return None,
        }
    }
    Some(Filter::HasKeys(*facet, KeyList { text: text.into(), lengths: lengths.into(), needs_all }))
}

impl Filter {
    /// The same filter, with its lists of keys packed.
    pub fn packed(&self) -> Self {
        let each = |parts: &[Self]| parts.iter().map(Self::packed).collect();
        match self {
            Self::All(parts) => as_key_list(parts, true).unwrap_or_else(|| Self::All(each(parts))),
            Self::Any(parts) => as_key_list(parts, false).unwrap_or_else(|| Self::Any(each(parts))),
            Self::Not(part) => part.packed().negated(),
            leaf => leaf.clone(),
        }
    }

    /// The same answer that the index gives, for one agent in memory.
    pub fn matches(&self, agent: &Agent) -> bool {
        Tested { agent, values: HashMap::new() }.passes(self)
    }
}

/// An agent with the sorted keys and details of each facet that has been asked for, so that a condition is one lookup.
struct Tested<'a> {
    agent: &'a Agent,
    values: HashMap<Facet, Vec<(String, String)>>,
}

impl Tested<'_> {
    fn passes(&mut self, filter: &Filter) -> bool {
        match filter {
            Filter::All(parts) => parts.iter().all(|part| self.passes(part)),
            Filter::Any(parts) => parts.iter().any(|part| self.passes(part)),
            Filter::Not(part) => !self.passes(part),
            Filter::Has(facet, matcher) => {
                let values = self.values_of(*facet);
                let prefix = matcher.prefix();
                let start = values.partition_point(|(key, _)| key.as_str() < prefix);
                let mut candidates = values[start..].iter().take_while(|(key, _)| key.starts_with(prefix));
                candidates.any(|(key, detail)| matcher.accepts(key, detail))
            }
            Filter::HasKeys(facet, list) => {
                let values = self.values_of(*facet);
                let has = |wanted: &str| values.binary_search_by(|(key, _)| key.as_str().cmp(wanted)).is_ok();
                if list.needs_all { list.keys().all(has) } else { list.keys().any(has) }
            }
            Filter::Range(number, min, max) => {
                number.of(self.agent).is_some_and(|value| (*min..=*max).contains(&value))
            }
            Filter::SkillPhrase(words) => self.agent.claims.skills.iter().any(|skill| words.are_in_skill(skill)),
            Filter::Text(field, pattern) => field.of(self.agent).is_some_and(|text| pattern.accepts(text)),
        }
    }

    fn values_of(&mut self, facet: Facet) -> &[(String, String)] {
        self.values.entry(facet).or_insert_with(|| {
            let mut values = Vec::new();
            facet.visit(self.agent, &mut |key, detail| values.push((key.to_owned(), detail.to_owned())));
            values.sort_unstable();
            values
        })
    }
}
