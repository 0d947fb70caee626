//! A request for one page of agents.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::{AgentKey, Facet, Filter, Number, alphabetical, fold};

#[derive(Clone, Debug, Default)]
pub struct Search {
    pub filter: Filter,
    pub text: Option<TextQuery>,
    pub sort: Sort,
    pub direction: Direction,
    /// Keeps one agent of each group of copies.
    pub collapses_copies: bool,
    pub after: Option<Position>,
    pub skip: usize,
    pub first: usize,
}

#[derive(Clone, Debug)]
pub struct TextQuery {
    pub text: String,
    pub mode: TextMode,
}

impl TextQuery {
    /// Blank text is no condition.
    pub fn new(text: &str, mode: TextMode) -> Option<Self> {
        (!text.trim().is_empty()).then(|| Self { text: text.to_owned(), mode })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextMode {
    AllWords,
    /// One word is enough, or a close meaning.
    BestMatch,
    /// Ranks like `BestMatch`, but excludes no agent.
    RankOnly,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Sort {
    #[default]
    Id,
    Number(Number),
    /// A facet with at most one value.
    Text(Facet, Collation),
    Relevance,
}

/// How the values of a facet are put in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Collation {
    /// By code point, ignoring case. An account sorts by its chain first.
    Folded,
    /// Ignoring accents too.
    Alphabetical,
}

impl Collation {
    /// What a value sorts by.
    pub fn sort_text(self, key: &str, detail: &str) -> String {
        match (self, detail) {
            (Self::Alphabetical, _) => alphabetical(key),
            (Self::Folded, "") => fold(key).into_owned(),
            (Self::Folded, chain) => format!("{chain}:{key}"),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Direction {
    Ascending,
    #[default]
    Descending,
}

/// A place in an order. It names no index or replica, so it stays valid on all of them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub value: Option<SortValue>,
    pub key: AgentKey,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum SortValue {
    Number(i64),
    Text(String),
}

impl Position {
    /// Unknown values come last in both directions.
    pub fn compare(&self, other: &Self, direction: Direction) -> Ordering {
        self.value.is_none().cmp(&other.value.is_none()).then_with(|| {
            let ascending = (&self.value, &self.key).cmp(&(&other.value, &other.key));
            match direction {
                Direction::Ascending => ascending,
                Direction::Descending => ascending.reverse(),
            }
        })
    }
}
