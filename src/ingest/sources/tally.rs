//! What has a walk met so far, and is there a reason to think that it missed something?

use std::collections::{HashMap, HashSet};

use super::error::{PullError, Result};
use crate::agent::AgentKey;
use crate::text::digest::digest;

/// A source that keeps promising more, but brings nothing new, is going in circles.
const MOST_PAGES_WITHOUT_NEWS: u32 = 10;

#[derive(Default)]
pub struct Tally {
    /// By the digest of each listed key, the last list that had it.
    listed: HashMap<u64, u32>,
    /// A source may have several lists, such as the files of a folder. The pages of an API are one.
    list: u32,
    /// Entries that gave no agent.
    others: u64,
    cursors: HashSet<u64>,
    found_at_last_page: u64,
    pages_without_news: u32,
    total: Option<u64>,
    /// Why an agent that was not listed may still exist.
    pub incomplete_because: Option<String>,
}

impl Tally {
    pub fn mark_incomplete(&mut self, reason: impl Into<String>) {
        self.incomplete_because.get_or_insert_with(|| reason.into());
    }

    pub fn begin_list(&mut self) {
        self.list += 1;
    }

    /// Gives whether the walk has met this agent before.
    pub fn note_agent(&mut self, key: &AgentKey) -> bool {
        let earlier = self.listed.insert(digest(key.to_string()), self.list);
        // When rows move between pages, one agent comes twice and another is missed.
        if earlier == Some(self.list) {
            self.mark_incomplete(format!("agent {key} came twice"));
        }
        earlier.is_some()
    }

    pub fn note_others(&mut self, entries: u64) {
        self.others = self.others.saturating_add(entries);
    }

    pub fn has_agent(&self, key: &AgentKey) -> bool {
        self.listed.contains_key(&digest(key.to_string()))
    }

    pub fn has_no_agent(&self) -> bool {
        self.listed.is_empty()
    }

    pub fn found(&self) -> u64 {
        self.others.saturating_add(self.listed.len() as u64)
    }

    /// Takes the length of the whole list, as one of its pages gives it.
    pub fn note_total(&mut self, total: u64) {
        if let Some(earlier) = self.total.replace(total).filter(|earlier| *earlier != total) {
            self.mark_incomplete(format!("the source's total went from {earlier} to {total} during the walk"));
        }
    }

    /// To be called after a list's last page.
    pub fn check_total(&mut self) {
        if let Some(total) = self.total.take().filter(|total| self.found() < *total) {
            self.mark_incomplete(format!("the pages had {} of the source's {total} agents", self.found()));
        }
    }

    /// To be called before each further page.
    pub fn turn_page(&mut self, cursor: &str) -> Result<()> {
        self.pages_without_news = if self.found() > self.found_at_last_page { 0 } else { self.pages_without_news + 1 };
        self.found_at_last_page = self.found();
        if !self.cursors.insert(digest(cursor)) || self.pages_without_news >= MOST_PAGES_WITHOUT_NEWS {
            return Err(PullError::Lasting(
                "the source's cursor loops: its pages keep coming with nothing new".to_owned(),
            ));
        }
        Ok(())
    }
}
