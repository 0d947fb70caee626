//! A request for one page of agents.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::{AgentKey, Facet, Filter, Number, alphabetical, fold};

#[derive(Clone, Debug, Default)]
pub struct Search {
    pub level: Level,
    pub filter: Filter,
    pub text: Option<TextQuery>,
    pub sort: Sort,
    pub direction: Direction,
    /// Keeps one agent of each group of copies.
    pub collapses_copies: bool,
    /// Keeps one agent of each publisher.
    pub collapses_hosts: bool,
    pub after: Option<Cursor>,
    pub skip: usize,
    pub first: usize,
}

impl Search {
    /// A blank text finds nothing.
    pub fn for_skills(text: String) -> Self {
        let text = Some(TextQuery { text, mode: TextMode::BestMatch });
        Self { level: Level::Skills, text, sort: Sort::Relevance, ..Self::default() }
    }
}

/// What a search finds. Skills are found only by best match.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Level {
    #[default]
    Agents,
    Skills,
}

/// Where a page ended.
#[derive(Clone, Debug)]
pub struct Cursor {
    pub position: Position,
    /// Among skills, the place in the agent's list.
    pub skill: u32,
    pub statistics: Statistics,
}

/// What a ranking measured of the catalogue for its first page. Later pages go by the same, so that a
/// write changes the scores of no other agent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Statistics {
    /// Tells which search they belong to.
    pub digest: u32,
    /// The bits of each number, in the order of measuring.
    pub numbers: Vec<u32>,
    /// The best match of each clause, as an agent's key and a skill's place.
    pub leaders: Vec<(String, u32)>,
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
