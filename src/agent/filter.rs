//! The one filter language that every API translates into.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{
    Account, AgentKey, Anchor, Comparison, Facet, Flag, KeyList, NeededWords, Number, Pattern, QueryTerm, Skill,
    TextField, VersionRange, fold, fold_id, host_path, named_host, offer_terms, skill_name, sortable_float,
};

/// For more keys than this, one scan of a facet beats looking each up.
const MOST_LOOKUPS: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Filter {
    /// With no parts, every agent.
    All(Vec<Filter>),
    /// With no parts, no agent.
    Any(Vec<Filter>),
    Not(Box<Filter>),
    Has(Facet, Matcher),
    /// Inclusive bounds. An agent without the number never matches.
    Range(Number, i64, i64),
    Text(TextField, Pattern),
    /// What [`Self::has_any`] or [`Self::has_all`] gives, in less memory. See [`Self::packed`].
    HasKeys(Facet, KeyList),
    /// One skill has every word in its id, or in its name.
    SkillPhrase(NeededWords),
}

impl Default for Filter {
    fn default() -> Self {
        Self::All(Vec::new())
    }
}

impl Filter {
    pub fn has(facet: Facet, value: &str) -> Self {
        Self::Has(facet, Matcher::Key(facet.key(value).into_owned()))
    }

    pub fn has_any<T: AsRef<str>>(facet: Facet, values: impl IntoIterator<Item = T>) -> Self {
        Self::Any(values.into_iter().map(|value| Self::has(facet, value.as_ref())).collect())
    }

    pub fn has_all<T: AsRef<str>>(facet: Facet, values: impl IntoIterator<Item = T>) -> Self {
        Self::All(values.into_iter().map(|value| Self::has(facet, value.as_ref())).collect())
    }

    /// Like [`Self::has_any`], for a list of any length.
    pub fn among<T: AsRef<str>>(facet: Facet, values: impl IntoIterator<Item = T>) -> Self {
        let keys: BTreeSet<String> = values.into_iter().map(|value| facet.key(value.as_ref()).into_owned()).collect();
        if keys.len() > MOST_LOOKUPS {
            return Self::Has(facet, Matcher::Like(Pattern::OneOf(Arc::new(keys))));
        }
        Self::Any(keys.into_iter().map(|key| Self::Has(facet, Matcher::Key(key))).collect())
    }

    pub fn key(key: &AgentKey) -> Self {
        Self::Has(Facet::Id, Matcher::Exact(key.id.to_string(), key.chain_id.to_string()))
    }

    pub fn chain(chain_id: i64) -> Self {
        Self::has(Facet::Chain, &chain_id.to_string())
    }

    /// A bare address matches on every chain.
    pub fn account(facet: Facet, text: &str) -> Self {
        let Account { chain_id, address } = Account::parse(text);
        match chain_id {
            Some(chain_id) => Self::Has(facet, Matcher::Exact(facet.key(&address).into_owned(), chain_id.to_string())),
            None => Self::has(facet, &address),
        }
    }

    /// The host or a subdomain of it. Text that names no host matches nothing.
    pub fn host(text: &str) -> Self {
        named_host(text).map_or(Self::Any(Vec::new()), |host| Self::Has(Facet::Host, Matcher::Under(host_path(&host))))
    }

    /// A skill whose last path segment is one of these, however either is spelled.
    pub fn skills_named<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let names = names.into_iter().map(skill_name).filter(|name| !name.is_empty());
        Self::Has(Facet::Skill, Matcher::Named(names.collect()))
    }

    /// `false` includes the agents for which the flag is unknown.
    pub fn flag(flag: Flag, wanted: bool) -> Self {
        let is_set = Self::has(Facet::Flag, flag.name());
        if wanted { is_set } else { is_set.negated() }
    }

    pub fn contains_nocase(field: TextField, needle: &str) -> Self {
        Self::text(field, Anchor::Anywhere, needle, true)
    }

    /// An empty needle is no condition.
    pub fn text(field: TextField, anchor: Anchor, needle: &str, ignore_case: bool) -> Self {
        if needle.is_empty() {
            return Self::default();
        }
        Self::Text(field, Pattern::substring(anchor, needle, ignore_case))
    }

    pub fn at_least(number: Number, min: i64) -> Self {
        Self::Range(number, min, i64::MAX)
    }

    pub fn compared(number: Number, comparison: Comparison, bound: i64) -> Self {
        let range = match comparison {
            Comparison::Above => bound.checked_add(1).map(|min| (min, i64::MAX)),
            Comparison::AtLeast => Some((bound, i64::MAX)),
            Comparison::Below => bound.checked_sub(1).map(|max| (i64::MIN, max)),
            Comparison::AtMost => Some((i64::MIN, bound)),
        };
        range.map_or(Self::Any(Vec::new()), |(min, max)| Self::Range(number, min, max))
    }

    pub fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }

    /// Visits each condition that is not made of others.
    pub fn visit_leaves(&self, visit: &mut dyn FnMut(&Self)) {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().for_each(|part| part.visit_leaves(visit)),
            Self::Not(part) => part.visit_leaves(visit),
            Self::Has(..) | Self::HasKeys(..) | Self::Range(..) | Self::Text(..) | Self::SkillPhrase(_) => visit(self),
        }
    }

    pub fn replace_leaves(&mut self, replacement: &dyn Fn(&Self) -> Option<Self>) {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter_mut().for_each(|part| part.replace_leaves(replacement)),
            Self::Not(part) => part.replace_leaves(replacement),
            Self::Has(..) | Self::HasKeys(..) | Self::Range(..) | Self::Text(..) | Self::SkillPhrase(_) => {
                if let Some(replaced) = replacement(self) {
                    *self = replaced;
                }
            }
        }
    }

    /// Whether a condition asks for this very skill. One under a negation does not.
    pub fn asks_for(&self, skill: &Skill) -> bool {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().any(|part| part.asks_for(skill)),
            Self::Has(Facet::A2aSkill, _) if !skill.is_a2a() => false,
            Self::Has(facet @ (Facet::A2aSkill | Facet::Skill | Facet::OasfSkill | Facet::McpTool), matcher) => {
                matcher.accepts(&facet.key(&skill.id), "")
            }
            Self::SkillPhrase(words) => words.are_in_skill(skill),
            _ => false,
        }
    }

    /// The work of evaluating it, in look-ups of one key. Scans weigh far more.
    pub fn weight(&self) -> usize {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().map(|part| part.weight().max(1)).sum(),
            Self::Not(part) => part.weight().max(1),
            Self::Has(_, Matcher::Key(_) | Matcher::Exact(..)) => 1,
            Self::HasKeys(_, list) => list.keys().count(),
            Self::Has(_, Matcher::Under(_)) => 5,
            Self::SkillPhrase(words) => 20 * words.terms().count(),
            Self::Range(..) => 50,
            Self::Has(..) | Self::Text(..) => 500,
        }
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        let content = match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().map(Self::bytes).sum(),
            Self::Not(part) => part.bytes(),
            Self::Has(_, matcher) => matcher.size(),
            Self::HasKeys(_, list) => list.bytes(),
            Self::SkillPhrase(words) => words.terms().map(|term| 3 * size_of::<QueryTerm>() + term.word.len()).sum(),
            Self::Range(..) => 0,
            Self::Text(_, pattern) => pattern.size(),
        };
        size_of::<Self>() + content
    }
}

/// A test on one value of a facet. Keys in it are already in their compared form.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Matcher {
    Key(String),
    /// Key and detail.
    Exact(String, String),
    /// The path itself or anything below it. The empty path is above everything.
    Under(String),
    Contains(String),
    /// A key that passes the pattern.
    Like(Pattern),
    /// A path whose [`skill_name`] is one of these.
    Named(BTreeSet<String>),
    VersionIn(VersionRange),
    /// This key, with a detail in the range.
    KeyAtVersion(String, VersionRange),
    /// An offer without a rate or currency passes that part.
    Offer {
        contains: String,
        max_rate: Option<i64>,
        currency: Option<String>,
    },
}

impl Matcher {
    pub fn under(path: &str) -> Self {
        let path = fold_id(path);
        let path = if path == "*" { "" } else { path.strip_suffix("/*").unwrap_or(&path) };
        Self::Under(path.trim_end_matches('/').to_owned())
    }

    /// What every accepted key starts with.
    pub fn prefix(&self) -> &str {
        match self {
            Self::Key(key) | Self::Exact(key, _) | Self::Under(key) | Self::KeyAtVersion(key, _) => key,
            Self::Contains(_) | Self::Like(_) | Self::Named(_) | Self::VersionIn(_) | Self::Offer { .. } => "",
        }
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Contains(needle) => needle.len(),
            Self::Like(pattern) => pattern.size(),
            Self::Named(names) => names.iter().map(|name| size_of::<String>() + name.len()).sum(),
            Self::Offer { contains, currency, .. } => contains.len() + currency.as_ref().map_or(0, String::len),
            Self::VersionIn(range) | Self::KeyAtVersion(_, range) => self.prefix().len() + range.size(),
            Self::Key(_) | Self::Exact(..) | Self::Under(_) => self.prefix().len(),
        }
    }

    pub fn accepts(&self, key: &str, detail: &str) -> bool {
        match self {
            Self::Key(wanted) => key == wanted,
            Self::Exact(wanted, wanted_detail) => key == wanted && detail == wanted_detail,
            Self::Under(path) => {
                path.is_empty() || key.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            }
            // An id keeps its case as a key.
            Self::Contains(needle) => fold(key).contains(needle),
            Self::Like(pattern) => pattern.accepts(key),
            Self::Named(names) => names.contains(&skill_name(key)),
            Self::VersionIn(range) => range.contains(key),
            Self::KeyAtVersion(wanted, range) => key == wanted && range.contains(detail),
            Self::Offer { contains, max_rate, currency } => {
                let (rate, offered_currency) = offer_terms(detail);
                key.contains(contains)
                    && rate.zip(*max_rate).is_none_or(|(rate, max)| sortable_float(rate) <= max)
                    && offered_currency.zip(currency.as_deref()).is_none_or(|(offered, wanted)| offered == wanted)
            }
        }
    }
}
