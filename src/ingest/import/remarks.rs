//! What an import tells its user: every rejection, and each kind of warning once.

use std::path::Path;

use crate::text::printable::printable;

/// Warnings of further kinds are only counted.
const MOST_KINDS: usize = 50;

#[derive(Default)]
pub struct Remarks {
    /// Each kind of warning, and how often it came again.
    repeats: Vec<(String, u64)>,
    unshown: u64,
    waiting: Vec<String>,
}

impl Remarks {
    pub fn reject(&mut self, path: &Path, line: u64, cause: &str) {
        self.waiting.push(printable(&format!("{}:{line}: {cause}", path.display())));
    }

    /// A warning's kind is its text up to the first semicolon. What is particular to one entry comes after that.
    pub fn warn(&mut self, path: &Path, line: u64, warning: &str) {
        let kind = warning.split(';').next().unwrap_or_default();
        if let Some((_, repeats)) = self.repeats.iter_mut().find(|(known, _)| known == kind) {
            *repeats += 1;
        } else if self.repeats.len() < MOST_KINDS {
            self.repeats.push((kind.to_owned(), 0));
            self.waiting.push(printable(&format!("{}:{line}: warning: {warning}", path.display())));
        } else {
            self.unshown += 1;
        }
    }

    pub fn take_waiting(&mut self) -> Vec<String> {
        std::mem::take(&mut self.waiting)
    }

    /// One line on the warnings that were not shown.
    pub fn closing_line(&self) -> Option<String> {
        let left_out = self.unshown + self.repeats.iter().map(|(_, repeats)| repeats).sum::<u64>();
        (left_out > 0).then(|| format!("{left_out} more warnings like these were not shown"))
    }
}
