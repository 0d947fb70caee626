//! Scripts without spaces are indexed as single characters and overlapping pairs (bigrams).

use super::QueryWord;

/// They join or phrase Chinese words, and are no part of them.
const CHINESE_PARTICLES: &str = "的了和与及或吗呢吧请帮我想";
/// They are written onto the Korean noun that they follow. The longer ones come first.
const KOREAN_PARTICLES: [&str; 16] =
    ["에서", "에게", "으로", "부터", "까지", "은", "는", "이", "가", "을", "를", "의", "에", "로", "와", "과"];

pub fn visit_indexed(run: &str, visit: &mut impl FnMut(&str)) {
    let bounds: Vec<usize> = run.char_indices().map(|(at, _)| at).chain([run.len()]).collect();
    for (index, start) in bounds.iter().enumerate() {
        for end in bounds.iter().skip(index + 1).take(2) {
            visit(&run[*start..*end]);
        }
    }
}

/// Each character must occur beside one of its neighbours, so the words of a phrase may come in any order.
pub fn query_words(run: &str) -> Vec<QueryWord> {
    let mut words = Vec::new();
    for part in without_particles(run) {
        let characters: Vec<char> = part.chars().collect();
        for index in 0..characters.len() {
            let pair_at = |start: usize| characters.get(start..start + 2).map(String::from_iter);
            // Among pairs, an odd number of characters leaves one word of a single character.
            let may_stand_alone = characters.len() % 2 == 1 && index % 2 == 0;
            let alone = may_stand_alone.then(|| characters[index].to_string());
            let mut ways = [pair_at(index), index.checked_sub(1).and_then(pair_at), alone].into_iter().flatten();
            let whole = ways.next().unwrap_or_default();
            words.push(QueryWord { whole, parts: Vec::new(), alternatives: ways.collect() });
        }
    }
    words.dedup();
    words
}

fn without_particles(run: &str) -> Vec<&str> {
    let length = |text: &str| text.chars().count();
    if let Some(noun) =
        KOREAN_PARTICLES.iter().find_map(|particle| run.strip_suffix(particle)).filter(|noun| length(noun) > 1)
    {
        return vec![noun];
    }
    // Beside other Japanese scripts, hiragana spells particles and endings.
    let is_particle = |character: char| CHINESE_PARTICLES.contains(character) || ('ぁ'..='ゖ').contains(&character);
    let parts: Vec<&str> = run.split(is_particle).filter(|part| !part.is_empty()).collect();
    if length(run) <= 2 || parts.is_empty() { vec![run] } else { parts }
}
