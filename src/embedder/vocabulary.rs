//! A model's tokenizer, and what its vocabulary says about the texts that the model can understand.

use std::collections::{HashMap, HashSet};

use anyhow::anyhow;
use tokenizers::Tokenizer;
use unicode_script::{Script, UnicodeScript};

/// A model that was trained on a script has at least this many tokens in it. Others have a few letters.
const TOKENS_OF_A_KNOWN_SCRIPT: usize = 1000;
/// Keyboard mash falls into pieces of two letters or fewer.
const LETTERS_PER_PIECE_OF_A_WORD: f32 = 2.25;

pub struct Vocabulary {
    tokenizer: Tokenizer,
    known_scripts: HashSet<Script>,
}

/// Japanese mixes its scripts, and its kana have few tokens of their own.
fn script_of(letter: char) -> Script {
    match letter.script() {
        Script::Hiragana | Script::Katakana => Script::Han,
        other => other,
    }
}

impl Vocabulary {
    pub fn new(description: &[u8]) -> anyhow::Result<Self> {
        let unusable = |error| anyhow!("tokenizer.json is not usable: {error}");
        let mut tokenizer = Tokenizer::from_bytes(description).map_err(unusable)?;
        tokenizer.with_padding(None).with_truncation(None).map_err(unusable)?;
        let mut counts: HashMap<Script, usize> = HashMap::new();
        for letter in
            tokenizer.get_vocab(false).keys().filter_map(|token| token.chars().find(|letter| letter.is_alphabetic()))
        {
            *counts.entry(script_of(letter)).or_default() += 1;
        }
        let known =
            counts.into_iter().filter(|(_, count)| *count >= TOKENS_OF_A_KNOWN_SCRIPT).map(|(script, _)| script);
        Ok(Self { tokenizer, known_scripts: known.chain([Script::Latin]).collect() })
    }

    /// With the special tokens that the model expects. A text that is cut keeps its closing one.
    pub fn tokens(&self, text: &str, most: usize) -> anyhow::Result<Vec<u32>> {
        let encoding = self.tokenizer.encode_fast(text, true).map_err(|error| anyhow!("{error}"))?;
        let mut tokens = encoding.get_ids().to_vec();
        if tokens.len() > most {
            tokens.drain(most - 1..tokens.len() - 1);
        }
        Ok(tokens)
    }

    /// Whether most of the text is in a script that the model knows, and it has a word that is no mash.
    pub fn understands(&self, text: &str) -> bool {
        let (known, unknown): (String, String) = text
            .chars()
            .filter(|letter| letter.is_alphabetic())
            .partition(|letter| self.known_scripts.contains(&script_of(*letter)));
        let is_word = |word: &str| {
            let pieces = self.tokenizer.encode_fast(word, false).map_or(usize::MAX, |encoding| encoding.len());
            !word.is_ascii()
                || (word.len() > 1 && pieces == 1)
                || word.len() as f32 > LETTERS_PER_PIECE_OF_A_WORD * pieces as f32
        };
        known.len() > unknown.len()
            && text.split(|next: char| !next.is_alphabetic()).filter(|word| !word.is_empty()).any(is_word)
    }
}
