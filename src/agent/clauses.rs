//! Cuts a request into the needs that it may have.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::is_filler;
use super::words::all_words;

/// Each costs a pass over the matches. Beyond this, neighbours are joined.
const MOST_CLAUSES: usize = 8;

static CLAUSE_END: LazyLock<Regex> = LazyLock::new(|| {
    let words = "then|also|additionally|finally|afterwards|lastly|furthermore|moreover|plus";
    Regex::new(&format!(r"[.?!;]\s+|[\n。？！；]|(?i-u:\b(?:{words})\b|, and\b)|, | and "))
        .expect("the pattern is fixed")
});

fn content_words(text: &str) -> usize {
    all_words(text).iter().filter(|word| word.whole.len() > 1 && !is_filler(&word.whole)).count()
}

/// Empty for a request of one clause.
pub fn clauses(text: &str) -> Vec<&str> {
    let ends = CLAUSE_END.find_iter(text).map(|end| end.range());
    let mut places: Vec<(Range<usize>, usize)> = Vec::new();
    let mut start = 0;
    let mut words_of_a_need = 0;
    for end in ends.chain(std::iter::once(text.len()..text.len())) {
        let words = content_words(&text[start..end.start]);
        match places.last_mut() {
            Some((place, before)) if words.min(*before) < words_of_a_need => {
                place.end = end.start;
                *before += words;
            }
            _ => places.push((start..end.start, words)),
        }
        start = end.end;
        // With fewer words on either side, these only join the items of a list.
        words_of_a_need = match &text[end] {
            " and " => 2,
            ", " => 3,
            _ => 0,
        };
    }
    places.retain(|(_, words)| *words > 0);
    if places.len() < 2 {
        return Vec::new();
    }
    let count = places.len().min(MOST_CLAUSES);
    let first_of = |clause: usize| clause * places.len() / count;
    (0..count)
        .map(|clause| text[places[first_of(clause)].0.start..places[first_of(clause + 1) - 1].0.end].trim())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn needs_are_cut_apart_and_lists_are_not() {
        assert!(clauses("Hello! Can you compare apples, pears and plums?").is_empty());
        assert_eq!(
            clauses("Book a flight and translate my contract, then pay."),
            ["Book a flight", "translate my contract,", "pay."]
        );
        let long: String = (0..30).map(|index| format!("task{index}. ")).collect();
        assert_eq!(clauses(&long).len(), MOST_CLAUSES);
        assert!(clauses(&long)[MOST_CLAUSES - 1].ends_with("task29"));
    }
}
