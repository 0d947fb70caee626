//! The skill ids of one segment by their words, and which of them are spellings of one skill.

use super::postings::DocCollector;
use super::texts::Texts;
use super::value_table::ValueTable;
use crate::agent::{alphabetical, visit_indexed_words};
use crate::text::digest::digest;
use roaring::{MultiOps, RoaringBitmap};

/// An id without case and separators, which all its spellings share.
pub fn compact(id: &str) -> String {
    let letters: String =
        alphabetical(id).chars().filter(|letter| letter.is_alphanumeric() || "+#".contains(*letter)).collect();
    if letters.is_empty() { id.to_owned() } else { letters }
}

/// An id is named by its place in the value table.
pub struct Spellings {
    /// For each id, the digest of its compact form.
    pub groups: Vec<u64>,
    /// The ids in the order of those digests.
    by_group: Vec<u32>,
    /// The compact form counts as a word too.
    words: Texts,
    /// A word's place and an id that has it, in the order of the words.
    by_word: Vec<(u32, u32)>,
}

impl Spellings {
    pub fn build(table: &ValueTable) -> Self {
        let mut groups = Vec::with_capacity(table.len() as usize);
        let mut occurrences: Vec<(String, u32)> = Vec::new();
        for id in 0..table.len() {
            visit_indexed_words(table.detail(id), |word| occurrences.push((word.to_owned(), id)));
            let compact = compact(table.detail(id));
            groups.push(digest(&compact));
            occurrences.push((compact, id));
        }
        occurrences.sort_unstable();
        let mut words = Texts::default();
        let mut by_word = Vec::with_capacity(occurrences.len());
        for of_word in occurrences.chunk_by(|left, right| left.0 == right.0) {
            let word = words.push(&of_word[0].0);
            by_word.extend(of_word.iter().map(|(_, id)| (word, *id)));
        }
        words.shrink_to_fit();
        let mut by_group: Vec<u32> = (0..table.len()).collect();
        by_group.sort_unstable_by_key(|id| groups[*id as usize]);
        Self { groups, by_group, words, by_word }
    }

    pub fn in_group(&self, group: u64) -> impl Iterator<Item = u32> {
        let first = self.by_group.partition_point(|id| self.groups[*id as usize] < group);
        self.by_group[first..].iter().copied().take_while(move |id| self.groups[*id as usize] == group)
    }

    fn starting_with(&self, start: &str) -> RoaringBitmap {
        let from_first = &self.by_word[self.by_word.partition_point(|(word, _)| self.words.get(*word) < start)..];
        let count = from_first.partition_point(|(word, _)| self.words.get(*word).starts_with(start));
        let mut ids = DocCollector::new();
        from_first[..count].iter().for_each(|(_, id)| ids.insert(*id));
        ids.finish()
    }

    /// The ids that have each of the words' starts, or that start with the text as a whole.
    pub fn completing(&self, starts: &[String], text: &str) -> RoaringBitmap {
        starts.iter().map(|start| self.starting_with(start)).intersection() | self.starting_with(&compact(text.trim()))
    }
}
