//! A subgraph filter once it has been read.

use std::collections::BTreeSet;

use alloy_primitives::I256;

use crate::agent::{Comparison, Pattern};

/// A condition on an entity whose fields are named by `F`.
pub enum Condition<F> {
    All(Vec<Self>),
    Any(Vec<Self>),
    Not(Box<Self>),
    Field(F, Test),
}

/// A null fails every test but `IsSet`'s negation, as in SQL.
pub enum Test {
    IsSet,
    Among(BTreeSet<Operand>),
    Compared(Comparison, Operand),
    Like(Pattern),
    /// For a field that is a list.
    Has(Operand),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Operand {
    /// The chain, the agent, and any rest. Ids compare part by part, as the store sorts them.
    Id(Vec<String>),
    Text(String),
    Whole(i64),
    /// At 18 decimals.
    Decimal(I256),
    Boolean(bool),
}

impl Operand {
    pub fn id(text: &str) -> Self {
        Self::Id(text.splitn(3, ':').map(str::to_owned).collect())
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The parts of an id after its chain, if that is `chain_id`.
    pub fn id_within(&self, chain_id: i64) -> Option<&[String]> {
        let Self::Id(parts) = self else { return None };
        parts.split_first().filter(|(chain, _)| **chain == chain_id.to_string()).map(|(_, rest)| rest)
    }
}

impl Test {
    pub fn accepts(&self, value: &Operand) -> bool {
        match self {
            Self::IsSet => true,
            Self::Among(wanted) => wanted.contains(value),
            Self::Compared(comparison, bound) => comparison.holds(value.cmp(bound)),
            Self::Like(pattern) => value.as_text().is_some_and(|text| pattern.accepts(text)),
            Self::Has(wanted) => wanted == value,
        }
    }
}

impl<F: Copy> Condition<F> {
    pub fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }

    pub fn holds(&self, value_of: &impl Fn(F) -> Option<Operand>) -> bool {
        match self {
            Self::All(parts) => parts.iter().all(|part| part.holds(value_of)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(value_of)),
            Self::Not(part) => !part.holds(value_of),
            Self::Field(field, test) => value_of(*field).is_some_and(|value| test.accepts(&value)),
        }
    }

    /// The tests that every match passes.
    pub fn required_tests(&self) -> Vec<(F, &Test)> {
        match self {
            Self::All(parts) => parts.iter().flat_map(Self::required_tests).collect(),
            Self::Field(field, test) => vec![(*field, test)],
            Self::Any(_) | Self::Not(_) => Vec::new(),
        }
    }

    pub fn test_count(&self) -> usize {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().map(|part| part.test_count().max(1)).sum(),
            Self::Not(part) => part.test_count(),
            Self::Field(..) => 1,
        }
    }
}
