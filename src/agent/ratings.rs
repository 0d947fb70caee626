//! Which feedback is a rating, and what an agent's ratings add up to. Stored as JSON: add fields with a default only.

use alloy_primitives::I256;
use serde::{Deserialize, Serialize};

use super::Feedback;

/// The standard's tags for values that are measured, in units of their own.
const MEASUREMENT_TAGS: [&str; 8] = [
    "reachable",
    "ownerVerified",
    "uptime",
    "successRate",
    "responseTime",
    "blocktimeFreshness",
    "revenues",
    "tradingYield",
];
/// Nearly every agent has fewer reviewers. Listing them all would make each event cost more than the last.
pub const LISTED_REVIEWERS: usize = 64;

impl Feedback {
    /// Whether it is an opinion from 0 to 100, and so comparable with other ratings.
    pub fn is_rating(&self) -> bool {
        let is_measurement = |tag: &String| MEASUREMENT_TAGS.iter().any(|known| known.eq_ignore_ascii_case(tag.trim()));
        let is_on_scale = !self.value.is_negative() && self.scaled_value() <= I256::exp10(20);
        is_on_scale && !is_measurement(&self.tag1) && !is_measurement(&self.tag2)
    }
}

/// Some values, as their number and their sum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Total {
    pub count: i64,
    /// Exact at 18 decimals, so that taking a huge value out again leaves no rounding behind.
    pub sum: I256,
}

impl Total {
    pub fn of(feedback: &Feedback) -> Self {
        Self { count: 1, sum: feedback.scaled_value() }
    }

    pub fn negated(self) -> Self {
        Self { count: -self.count, sum: self.sum.saturating_neg() }
    }

    pub fn add(&mut self, other: Self) {
        self.count += other.count;
        self.sum = self.sum.saturating_add(other.sum);
    }

    pub fn mean(&self) -> Option<f64> {
        let mean = self.sum.checked_div(I256::try_from(self.count).ok()?)?;
        // Going through decimal text rounds once, so that a lone 99.77 reads back as 99.77.
        format!("{mean}e-18").parse().ok()
    }
}

/// A reviewer's place among an agent's reviewers, which are ordered by mean rating and then by address.
#[derive(Clone, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct ReviewerPlace {
    pub mean: f64,
    pub reviewer: String,
}

/// The ratings that are not revoked. Its size does not grow with them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ratings {
    pub total: Total,
    pub reviewer_count: i64,
    /// Over the reviewers, of each one's mean.
    pub median: Option<f64>,
    /// The reviewer in the middle, or just below it. The next median is found by stepping on from here.
    pub middle: Option<ReviewerPlace>,
    /// Up to [`LISTED_REVIEWERS`] of the reviewers.
    pub listed_reviewers: Vec<String>,
}

impl Ratings {
    /// How many reviewers come before the middle one.
    pub fn middle_index(&self) -> i64 {
        (self.reviewer_count - 1).max(0) / 2
    }
}

/// The lower end of Wilson's interval at 95%, from 0 to 1: the rating that so many reviewers make likely at the least.
pub fn lower_bound(rating: f64, reviewers: i64) -> f64 {
    const Z: f64 = 1.96;
    let share = rating / 100.0;
    let count = reviewers.max(1) as f64;
    let spread = Z * (share * (1.0 - share) / count + Z * Z / (4.0 * count * count)).sqrt();
    ((share + Z * Z / (2.0 * count) - spread) / (1.0 + Z * Z / count)).max(0.0)
}

/// `None` without values.
pub fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let lower = values.get(values.len().checked_sub(1)? / 2)?;
    Some(lower.midpoint(values[values.len() / 2]))
}

/// The feedback under one tag, in the tag's own unit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TagTotal {
    pub tag: String,
    pub total: Total,
}
