//! Which documents of a segment pass a filter?

use std::sync::Arc;

use roaring::{MultiOps, RoaringBitmap};
use tokio_util::sync::CancellationToken;

use super::caches::{Docs, MatchKey};
use super::groups::Grouping;
use super::layout::{self, OVERSIZED};
use super::postings::DocCollector;
use super::segment::Segment;
use super::skill_table::{POSITIONS_PER_SKILL, up_to};
use super::terms::Keys;
use super::{Result, check_cancelled};
use crate::agent::{CopyGroup, Facet, Filter, Matcher, NeededWords, Number, Pattern, TextField};

impl Segment {
    /// Deleted documents included.
    pub fn matching(&self, filter: &Filter, token: &CancellationToken) -> Result<Docs> {
        check_cancelled(token)?;
        match filter {
            Filter::All(parts) => {
                let mut all: Option<Docs> = None;
                for part in parts.iter().filter(|part| **part != Filter::default()) {
                    if all.as_ref().is_some_and(|all| all.is_empty()) {
                        break;
                    }
                    let docs = self.matching(part, token)?;
                    all = Some(all.map_or(docs.clone(), |all| Arc::new(&*all & &*docs)));
                }
                Ok(all.unwrap_or_else(|| Arc::new(up_to(self.len()))))
            }
            Filter::Any(parts) => self.matching_any(parts, token),
            Filter::Not(part) => Ok(Arc::new(up_to(self.len()) - &*self.matching(part, token)?)),
            Filter::Has(Facet::CopyGroup, matcher) => self.cached(filter, || self.in_copy_group(matcher)),
            Filter::Has(facet, matcher) => self.cached(filter, || self.having(*facet, matcher)),
            Filter::HasKeys(facet, list) => self.matching(&list.unpacked(*facet), token),
            Filter::SkillPhrase(words) => self.cached(filter, || self.with_phrase(words)),
            Filter::Range(number, min, max) => self.cached(filter, || Ok(self.within(*number, *min, *max))),
            Filter::Text(field, pattern) => self.cached(filter, || self.containing(*field, pattern)),
        }
    }

    fn matching_any(&self, parts: &[Filter], token: &CancellationToken) -> Result<Docs> {
        if let [only] = parts {
            return self.matching(only, token);
        }
        let mut any = RoaringBitmap::new();
        for part in parts {
            any |= &*self.matching(part, token)?;
        }
        Ok(Arc::new(any))
    }

    fn cached(&self, filter: &Filter, find: impl FnOnce() -> Result<RoaringBitmap>) -> Result<Docs> {
        if let Some(docs) = self.caches.matches.get(&MatchKey(self.serial, filter)) {
            return Ok(docs);
        }
        let docs = Arc::new(find()?);
        self.caches.matches.insert((self.serial, filter.clone()), docs.clone());
        Ok(docs)
    }

    fn having(&self, facet: Facet, matcher: &Matcher) -> Result<RoaringBitmap> {
        let keys = match (matcher, matcher.prefix()) {
            (Matcher::Key(_) | Matcher::Exact(..) | Matcher::KeyAtVersion(..), key) => Keys::One(key),
            (_, "") => Keys::All,
            (_, start) => Keys::StartingWith(start),
        };
        // Scanning these in memory beats decoding the term dictionary.
        if matches!(keys, Keys::All) && matches!(facet, Facet::Skill | Facet::Offer) {
            return Ok(self.table(facet)?.docs_having(matcher));
        }
        let mut docs = DocCollector::new();
        self.each_value(
            facet,
            keys,
            |key, detail, postings| {
                if matcher.accepts(key, detail) { docs.add(postings) } else { Ok(()) }
            },
        )?;
        Ok(docs.finish())
    }

    /// Intersects the labels that have each word, and only then goes to their documents.
    fn with_phrase(&self, words: &NeededWords) -> Result<RoaringBitmap> {
        let mut of_words = Vec::new();
        for word in words.0.iter() {
            let mut labels = RoaringBitmap::new();
            for terms in word.ways() {
                let of_terms = terms.iter().map(|term| self.labels_with(term)).collect::<Result<Vec<_>>>()?;
                labels |= of_terms.iter().map(Arc::as_ref).intersection();
            }
            of_words.push(labels);
        }
        let skills = self.skills()?;
        let mut docs = DocCollector::new();
        of_words
            .intersection()
            .iter()
            .for_each(|label| docs.insert(skills.owners[(label / POSITIONS_PER_SKILL) as usize]));
        Ok(docs.finish())
    }

    /// Only a whole group can be asked for.
    fn in_copy_group(&self, matcher: &Matcher) -> Result<RoaringBitmap> {
        let named = matcher.prefix().parse::<CopyGroup>().ok();
        let Some(group) = named.filter(|group| matcher.accepts(&group.to_string(), "")) else {
            return Ok(RoaringBitmap::new());
        };
        let groups = self.groups(Grouping::Copies)?;
        Ok(self.group_numbers.get(group.0).iter().flat_map(|group| groups.members(*group)).collect())
    }

    fn within(&self, number: Number, min: i64, max: i64) -> RoaringBitmap {
        let mut docs = DocCollector::new();
        let overlapping =
            self.number_column(number).filter(|column| column.min_value() <= max && column.max_value() >= min);
        if let Some(column) = overlapping.filter(|_| min <= max) {
            let mut found = Vec::new();
            let range = min.max(column.min_value())..=max.min(column.max_value());
            column.get_docids_for_value_range(range, 0..self.len(), &mut found);
            found.into_iter().for_each(|doc| docs.insert(doc));
        }
        docs.finish()
    }

    /// Tests each distinct text once, then picks the documents that have one that passed.
    fn containing(&self, field: TextField, pattern: &Pattern) -> Result<RoaringBitmap> {
        let mut docs = DocCollector::new();
        let Some(column) = self.reader.fast_fields().bytes(&layout::text_column(field))? else {
            return Ok(docs.finish());
        };
        let mut verdicts: Vec<Option<bool>> = Vec::with_capacity(column.num_terms());
        let mut texts = column.dictionary().stream()?;
        while texts.advance() {
            let text = (texts.key() != OVERSIZED).then(|| String::from_utf8_lossy(texts.key()));
            verdicts.push(text.map(|text| pattern.accepts(&text)));
        }
        for doc in 0..self.len() {
            let is_match = match column.ords().first(doc).and_then(|text| verdicts.get(text as usize)) {
                None => false,
                Some(Some(verdict)) => *verdict,
                Some(None) => field.of(&*self.agent(doc)?).is_some_and(|text| pattern.accepts(text)),
            };
            if is_match {
                docs.insert(doc);
            }
        }
        Ok(docs.finish())
    }
}
