//! `ALL_WORDS`. A word scores by where it occurs and how exactly, times how rare it is. Scores are
//! small integers, so agents are ranked as whole sets with one score, never one by one.

use std::collections::BTreeMap;
use std::sync::Arc;

use roaring::{MultiOps, RoaringBitmap};

use super::Result;
use super::caches::Docs;
use super::order::{self, Window};
use super::parts::{Part, Selected, agent_count};
use super::recording::Recording;
use super::word_tiers::{TIER_POINTS, WordTiers};
use crate::agent::{
    Direction, Facet, Filter, NeededWord, Position, QueryTerm, QueryWord, Sort, SortValue, may_be_typo, query_words,
};
use crate::limits::SEARCH_WORDS;

const MAX_RARITY: i64 = 4;

struct Word {
    by_part: Vec<Arc<WordTiers>>,
    /// From 1 for a word that most agents have, to 4.
    rarity: i64,
}

/// A search's words, looked up in every segment.
pub struct AllWords<'a> {
    parts: &'a [Part],
    text: &'a str,
    words: Vec<Word>,
    /// What was looked for in the end.
    pub terms: Vec<QueryTerm>,
}

impl<'a> AllWords<'a> {
    pub fn look_up(parts: &'a [Part], text: &'a str, recording: &mut Recording) -> Result<Self> {
        let mut listed = query_words(text);
        listed.truncate(SEARCH_WORDS);
        let mut found = Self { parts, text, words: Vec::new(), terms: Vec::new() };
        for (index, word) in listed.iter().enumerate() {
            if !listed[..index].contains(word) {
                found.add(word, index + 1 == listed.len(), recording)?;
            }
        }
        Ok(found)
    }

    /// A negative rarity in the recording stands for a word whose typo was forgiven.
    fn add(&mut self, word: &QueryWord, is_last: bool, recording: &mut Recording) -> Result<()> {
        let mut needed = NeededWord::typed(word, is_last);
        let mut by_part = self.find(&needed)?;
        let is_unknown =
            recording.earlier_number().map_or_else(|| self.count_having(&by_part) == 0, f32::is_sign_negative);
        needed.whole.forgives_typo = is_unknown && may_be_typo(&needed.whole.word);
        if needed.whole.forgives_typo {
            by_part = self.find(&needed)?;
        }
        let share = agent_count(self.parts) / self.count_having(&by_part).max(1);
        let rarity = (1 + share.max(1).ilog(4)) as f32;
        let rarity = recording.keep(if is_unknown { -rarity } else { rarity }).abs() as i64;
        self.words.push(Word { by_part, rarity: rarity.clamp(1, MAX_RARITY) });
        self.terms.extend(needed.ways().flatten().cloned());
        Ok(())
    }

    fn find(&self, word: &NeededWord) -> Result<Vec<Arc<WordTiers>>> {
        let in_part = |part: &Part| {
            let mut tiers = part.segment.word_tiers(&word.whole)?;
            for terms in word.ways().skip(1) {
                let of_terms = terms.iter().map(|term| part.segment.word_tiers(term)).collect::<Result<Vec<_>>>()?;
                Arc::make_mut(&mut tiers).add_parts(of_terms.iter().map(|tiers| &tiers.any).intersection());
            }
            Ok(tiers)
        };
        self.parts.iter().map(in_part).collect()
    }

    /// Deleted documents do not count, so that replicas agree however their segments were merged.
    fn count_having(&self, by_part: &[Arc<WordTiers>]) -> u64 {
        self.parts.iter().zip(by_part).map(|(part, tiers)| part.count_alive(&tiers.any)).sum()
    }

    /// Keeps the documents that have every word.
    pub fn narrow(&self, matches: &mut [Docs]) {
        for (index, docs) in matches.iter_mut().enumerate() {
            if self.words.is_empty() {
                *docs = Docs::default();
            }
            for word in &self.words {
                *docs = Arc::new(&**docs & &word.by_part[index].any);
            }
        }
    }

    /// The highest score that an agent can reach.
    pub fn best_score(&self) -> i64 {
        2 * TIER_POINTS[0] * self.words.iter().map(|word| word.rarity).sum::<i64>()
    }

    /// Splits one segment's matches by score.
    fn by_score(&self, index: usize, docs: &RoaringBitmap) -> Result<BTreeMap<i64, RoaringBitmap>> {
        let mut by_score = BTreeMap::from([(0, docs.clone())]);
        for word in &self.words {
            let points = TIER_POINTS.iter().map(|points| points * word.rarity);
            by_score = split(by_score, &points.zip(&word.by_part[index].tiers).collect::<Vec<_>>());
        }
        let named_exactly =
            self.parts[index].segment.matching(&Filter::has(Facet::Name, self.text), &Default::default())?;
        Ok(split(by_score, &[(self.best_score() / 2, &named_exactly)]))
    }

    /// The score of each matching document, by segment and document.
    pub fn scores(&self, matches: &[Docs]) -> Result<Vec<Vec<f32>>> {
        let of_part = |(index, docs): (usize, &Docs)| {
            let mut scores = vec![0.0; docs.max().map_or(0, |last| last as usize + 1)];
            for (score, docs) in self.by_score(index, docs)? {
                docs.iter().for_each(|doc| scores[doc as usize] = score as f32);
            }
            Ok(scores)
        };
        matches.iter().enumerate().map(of_part).collect()
    }

    /// Takes the sets of equal score in order, and each set by key.
    pub fn select(&self, matches: &[Docs], window: Window) -> Result<Vec<Selected>> {
        let sign = if window.direction == Direction::Descending { -1 } else { 1 };
        let mut sets: BTreeMap<i64, Vec<RoaringBitmap>> = BTreeMap::new();
        for (index, docs) in matches.iter().enumerate().filter(|(_, docs)| !docs.is_empty()) {
            for (score, docs) in self.by_score(index, docs)? {
                sets.entry(sign * score).or_insert_with(|| vec![RoaringBitmap::new(); matches.len()])[index] = docs;
            }
        }
        let resume = window.after.map(|after| {
            let score = if let Some(SortValue::Number(score)) = after.value { score } else { 0 };
            (score.saturating_mul(sign), Position { value: None, key: after.key.clone() })
        });

        let mut selected = Vec::new();
        let wanted = window.end();
        let mut passed = 0;
        for (rank, set) in sets.range(resume.as_ref().map_or(i64::MIN, |(rank, _)| *rank)..) {
            let after = resume.as_ref().filter(|(resumed, _)| resumed == rank).map(|(_, position)| position);
            let size = set.iter().map(RoaringBitmap::len).sum::<u64>() as usize;
            if after.is_none() && passed + size <= window.skip {
                passed += size;
                continue;
            }
            // Past a cursor the size of the rest is unknown, so the skipped part is fetched too.
            let skip = if after.is_none() { window.skip.saturating_sub(passed) } else { 0 };
            let within = Window { sort: Sort::Id, after, skip, take: wanted - passed - skip, ..window };
            passed += skip;
            for mut found in order::select(self.parts, set, within, None)? {
                passed += 1;
                if passed > window.skip {
                    found.score = Some(rank * sign);
                    selected.push(found);
                }
            }
            if passed >= wanted {
                break;
            }
        }
        Ok(selected)
    }
}

/// Adds each bonus to the documents that earn it. No document earns two.
fn split(by_score: BTreeMap<i64, RoaringBitmap>, bonuses: &[(i64, &RoaringBitmap)]) -> BTreeMap<i64, RoaringBitmap> {
    let mut next: BTreeMap<i64, RoaringBitmap> = BTreeMap::new();
    let mut add = |score: i64, docs: RoaringBitmap| {
        if !docs.is_empty() {
            *next.entry(score).or_default() |= docs;
        }
    };
    for (score, mut rest) in by_score {
        for (bonus, earners) in bonuses.iter().filter(|(_, earners)| !earners.is_empty()) {
            let earned = &rest & *earners;
            rest -= &earned;
            add(score + bonus, earned);
        }
        add(score, rest);
    }
    next
}
