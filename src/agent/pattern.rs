//! Tests on one text.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::fold;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Anchor {
    Start,
    Anywhere,
    End,
}

/// How a value must stand to a bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Above,
    AtLeast,
    Below,
    AtMost,
}

impl Comparison {
    /// `ordering` is that of the value against the bound.
    pub fn holds(self, ordering: Ordering) -> bool {
        match self {
            Self::Above => ordering.is_gt(),
            Self::AtLeast => ordering.is_ge(),
            Self::Below => ordering.is_lt(),
            Self::AtMost => ordering.is_le(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Pattern {
    Anything,
    /// No character in the needle has a special meaning.
    Substring {
        anchor: Anchor,
        needle: String,
        ignore_case: bool,
    },
    OneOf(Arc<BTreeSet<String>>),
    /// By code point.
    Compared(Comparison, String),
}

impl Pattern {
    pub fn substring(anchor: Anchor, needle: &str, ignore_case: bool) -> Self {
        let needle = if ignore_case { fold(needle).into_owned() } else { needle.to_owned() };
        Self::Substring { anchor, needle, ignore_case }
    }

    pub fn accepts(&self, text: &str) -> bool {
        match self {
            Self::Anything => true,
            Self::Substring { anchor, needle, ignore_case } => {
                let text = if *ignore_case { fold(text) } else { text.into() };
                match anchor {
                    Anchor::Start => text.starts_with(needle),
                    Anchor::Anywhere => text.contains(needle),
                    Anchor::End => text.ends_with(needle),
                }
            }
            Self::OneOf(texts) => texts.contains(text),
            Self::Compared(comparison, bound) => comparison.holds(text.cmp(bound)),
        }
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Anything => 0,
            Self::Substring { needle: text, .. } | Self::Compared(_, text) => text.len(),
            Self::OneOf(texts) => texts.iter().map(|text| size_of::<String>() + text.len()).sum(),
        }
    }
}
