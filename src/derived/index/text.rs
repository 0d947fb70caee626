//! Text search. A word scores by where it occurs and how exactly, times how rare it is. Scores are
//! small integers, so agents are ranked as whole sets with one score, never one by one.

use std::collections::BTreeMap;
use std::sync::Arc;

use roaring::RoaringBitmap;

use super::Result;
use super::caches::Docs;
use super::segment::Segment;
use super::word_docs::{TIER_POINTS, Variants, WordTiers};
use super::words::words;
use crate::agent::{Agent, Facet, Filter, TextMode, TextPart, TextQuery};

const MAX_RARITY: i64 = 4;

/// A query's words, looked up in every segment.
pub struct TextMatch<'a> {
    query: &'a TextQuery,
    /// By word, then by segment.
    words: Vec<Vec<Arc<WordTiers>>>,
}

impl<'a> TextMatch<'a> {
    pub fn look_up(query: &'a TextQuery, segments: &[&Segment]) -> Result<Self> {
        let listed = words(&query.text);
        let is_repeat = |index: usize| listed[..index].contains(&listed[index]);
        let distinct = (0..listed.len()).filter(|index| !is_repeat(*index)).take(crate::limits::SEARCH_WORDS);
        let look_up = |index: usize| {
            let as_prefix = index + 1 == listed.len();
            segments.iter().map(|segment| segment.word_tiers(&listed[index], as_prefix)).collect()
        };
        Ok(Self { query, words: distinct.map(look_up).collect::<Result<_>>()? })
    }

    /// Keeps the documents of one segment that the text admits.
    pub fn narrow(&self, segment: usize, docs: Docs) -> Docs {
        let of_words = self.words.iter().map(|word| &word[segment].any);
        match self.query.mode {
            TextMode::RankOnly => docs,
            TextMode::AllWords if self.words.is_empty() => Docs::default(),
            TextMode::AllWords => of_words.fold(docs, |docs, word| Arc::new(&*docs & word)),
            TextMode::AnyWord => Arc::new(of_words.fold(RoaringBitmap::new(), |any, word| any | word) & &*docs),
        }
    }

    /// The highest score that an agent can reach.
    pub fn best_score(&self, rarities: &[i64]) -> i64 {
        2 * TIER_POINTS[0] * rarities.iter().sum::<i64>()
    }

    /// From 1 for a word that most agents have, to 4. Deleted documents do not count, so that
    /// replicas agree however their segments were merged.
    pub fn rarities(&self, deleted: &[&RoaringBitmap], agents: u64) -> Vec<i64> {
        let rarity = |word: &Vec<Arc<WordTiers>>| {
            let having: u64 = word.iter().zip(deleted).map(|(tiers, deleted)| tiers.any.difference_len(deleted)).sum();
            (1 + i64::from((agents / having.max(1)).max(1).ilog(4))).min(MAX_RARITY)
        };
        self.words.iter().map(rarity).collect()
    }

    /// Splits one segment's matches by score.
    pub fn scores(
        &self,
        index: usize,
        segment: &Segment,
        docs: &RoaringBitmap,
        rarities: &[i64],
    ) -> Result<BTreeMap<i64, RoaringBitmap>> {
        let mut by_score = BTreeMap::from([(0, docs.clone())]);
        for (word, rarity) in self.words.iter().zip(rarities) {
            let points = TIER_POINTS.iter().map(|points| points * rarity);
            by_score = split(by_score, &points.zip(&word[index].tiers).collect::<Vec<_>>());
        }
        let named_exactly = segment.matching(&Filter::has(Facet::Name, &self.query.text))?;
        Ok(split(by_score, &[(self.best_score(rarities) / 2, &named_exactly)]))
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

/// The words of `text` that one part of an agent has, as written or as a variant.
pub fn matched_words(agent: &Agent, part: TextPart, text: &str) -> Vec<String> {
    let mut present = Vec::new();
    part.visit(agent, |text| present.extend(words(text)));
    let listed = words(text);
    let mut matched: Vec<String> = Vec::new();
    for (index, word) in listed.iter().enumerate() {
        let variants = Variants::of(word, index + 1 == listed.len());
        let is_variant =
            |other: &String| other.as_bytes().starts_with(variants.shared_start()) && variants.includes(other);
        if !matched.contains(word) && present.iter().any(is_variant) {
            matched.push(word.clone());
        }
    }
    matched
}
