//! Lets a later page rank by what the first page measured.

use crate::agent::{Search, Statistics};
use crate::text::digest::digest;

pub struct Recording<'a> {
    earlier: Option<&'a Statistics>,
    pub statistics: Statistics,
}

impl<'a> Recording<'a> {
    /// The statistics of another text, or of a ranking with other signals, are of no use.
    pub fn for_search(search: &'a Search, has_meaning: bool) -> Self {
        let digest = search.text.as_ref().map_or(0, |query| {
            digest(format!("{:?} {:?} {has_meaning} {}", search.level, query.mode, query.text)) as u32
        });
        let earlier = search.after.as_ref().map(|after| &after.statistics).filter(|earlier| earlier.digest == digest);
        Self { earlier, statistics: Statistics { digest, ..Statistics::default() } }
    }

    /// What the next call of [`Self::keep`] gave on the first page.
    pub fn earlier_number(&self) -> Option<f32> {
        let bits = self.earlier?.numbers.get(self.statistics.numbers.len())?;
        Some(f32::from_bits(*bits)).filter(|number| number.is_finite())
    }

    /// Gives the number to go by. A ranking must call this in the same order for every page.
    pub fn keep(&mut self, measured: f32) -> f32 {
        let number = self.earlier_number().unwrap_or(measured);
        self.statistics.numbers.push(number.to_bits());
        number
    }

    pub fn keep_leaders(&mut self, found: Vec<(String, u32)>, most: usize) -> &[(String, u32)] {
        self.statistics.leaders =
            self.earlier.map_or(found, |earlier| earlier.leaders.iter().take(most).cloned().collect());
        &self.statistics.leaders
    }
}
