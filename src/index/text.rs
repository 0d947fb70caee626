//! Text search. A word scores by where it occurs and how exactly, times how rare it is. Scores are
//! small integers, so agents are ranked as whole sets with one score, never one by one.

use std::collections::BTreeMap;
use std::sync::Arc;

use roaring::RoaringBitmap;
use rust_stemmers::{Algorithm, Stemmer};
use tantivy::Term;
use tantivy::query::FuzzyTermQuery;

use super::Result;
use super::layout::LAYOUT;
use super::segment::{DocCollector, Docs, Postings, Segment};
use super::words::words;
use crate::agent::{Agent, Facet, Filter, TextMode, TextQuery};

/// Points for the word itself in each field, then for a variant of it in each, then for a typo.
const TIER_POINTS: [i64; 7] = [12, 8, 6, 7, 5, 4, 1];
const TYPO_TIER: usize = 6;
const MAX_RARITY: i64 = 4;
const MIN_TYPO_CHARS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Name,
    Skills,
    Description,
}

impl Field {
    pub const ALL: [Self; 3] = [Self::Name, Self::Skills, Self::Description];

    pub(super) fn field(self) -> tantivy::schema::Field {
        match self {
            Self::Name => LAYOUT.name_words,
            Self::Skills => LAYOUT.skill_words,
            Self::Description => LAYOUT.description_words,
        }
    }

    pub(super) fn visit(self, agent: &Agent, mut visit: impl FnMut(&str)) {
        let skills = agent.skills.iter();
        match self {
            Self::Name => agent.name.iter().for_each(|name| visit(name)),
            Self::Skills => {
                let of_skills = skills.flat_map(|skill| [&skill.id].into_iter().chain(&skill.name).chain(&skill.tags));
                of_skills.chain(agent.listing.iter().flat_map(|listing| &listing.tags)).for_each(|text| visit(text));
            }
            Self::Description => {
                agent
                    .description
                    .iter()
                    .chain(skills.flat_map(|skill| &skill.description))
                    .for_each(|text| visit(text));
            }
        }
    }
}

/// The documents that have a word, each in its best tier only.
pub struct WordTiers {
    tiers: Vec<RoaringBitmap>,
    any: RoaringBitmap,
}

impl WordTiers {
    pub fn size(&self) -> usize {
        self.tiers.iter().chain([&self.any]).map(RoaringBitmap::serialized_size).sum()
    }
}

/// Words are indexed as written. Stems are compared here, which keeps prefixes and typos exact.
struct Variants<'a> {
    word: &'a str,
    as_prefix: bool,
    stemmer: Stemmer,
    stem: String,
}

impl<'a> Variants<'a> {
    fn of(word: &'a str, as_prefix: bool) -> Self {
        let stemmer = Stemmer::create(Algorithm::English);
        Self { word, as_prefix, stem: stemmer.stem(word).into_owned(), stemmer }
    }

    /// What all variants start with. Stemming may change a stem's last letter, as in `query`, `queri`.
    fn shared_start(&self) -> &[u8] {
        let common = self.word.bytes().zip(self.stem.bytes()).take_while(|(left, right)| left == right).count();
        let may_differ = self.stem.len() > 2 && self.stem.ends_with(['i', 'e', 'l']);
        &self.word.as_bytes()[..common.min(self.stem.len() - usize::from(may_differ)).max(1)]
    }

    fn includes(&self, other: &str) -> bool {
        (self.as_prefix && other.starts_with(self.word)) || self.stemmer.stem(other) == self.stem
    }
}

impl Segment {
    fn word_tiers(&self, word: &str, as_prefix: bool) -> Result<Arc<WordTiers>> {
        let key = (self.serial, word.to_owned(), as_prefix);
        if let Some(tiers) = self.caches.words.get(&key) {
            return Ok(tiers);
        }
        let mut found = TIER_POINTS.map(|_| DocCollector::new());
        let variants = Variants::of(word, as_prefix);
        let forgives_typo = word.chars().count() >= MIN_TYPO_CHARS && word.chars().all(char::is_alphabetic);
        let fuzzy = forgives_typo.then(|| FuzzyTermQuery::new(Term::from_field_text(LAYOUT.name_words, word), 1, true));
        let near = fuzzy.map(|query| query.automaton()).transpose()?;
        for (tier, part) in Field::ALL.into_iter().enumerate() {
            self.each_term(part.field(), variants.shared_start(), |term, postings| match str::from_utf8(term) {
                Ok(term) if term == word => found[tier].add(&postings),
                Ok(term) if variants.includes(term) => found[tier + Field::ALL.len()].add(&postings),
                _ => Ok(()),
            })?;
            if let Some(near) = &near {
                let index = self.reader.inverted_index(part.field())?;
                let mut terms = index.terms().search(near).into_stream()?;
                while terms.advance() {
                    found[TYPO_TIER].add(&Postings { index: &index, term: terms.value() })?;
                }
            }
        }
        let mut tiers: Vec<RoaringBitmap> = found.into_iter().map(DocCollector::finish).collect();
        let mut best_first: Vec<usize> = (0..tiers.len()).collect();
        best_first.sort_by_key(|tier| -TIER_POINTS[*tier]);
        let mut any = RoaringBitmap::new();
        for tier in best_first {
            tiers[tier] -= &any;
            any |= &tiers[tier];
        }
        let tiers = Arc::new(WordTiers { tiers, any });
        self.caches.words.insert(key, tiers.clone());
        Ok(tiers)
    }
}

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
pub fn matched_words(agent: &Agent, part: Field, text: &str) -> Vec<String> {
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
