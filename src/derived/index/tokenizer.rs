//! Gives tantivy the words of a text.

use tantivy::tokenizer::{Token, TokenStream, Tokenizer};

use crate::agent::visit_indexed_words;

/// The words after it have the next position. Words between two of them share one.
pub const NEXT_POSITION: char = '\u{1e}';

#[derive(Clone, Default)]
pub struct WordTokenizer {
    /// The words, one after another.
    text: String,
    /// Where each word ends, and its position.
    ends: Vec<(usize, usize)>,
    next: usize,
    token: Token,
}

pub struct WordStream<'a>(&'a mut WordTokenizer);

impl Tokenizer for WordTokenizer {
    type TokenStream<'a> = WordStream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> WordStream<'a> {
        self.text.clear();
        self.ends.clear();
        self.next = 0;
        for (position, part) in text.split(NEXT_POSITION).enumerate() {
            visit_indexed_words(part, |word| {
                self.text.push_str(word);
                self.ends.push((self.text.len(), position));
            });
        }
        WordStream(self)
    }
}

impl TokenStream for WordStream<'_> {
    fn advance(&mut self) -> bool {
        let state = &mut *self.0;
        let Some(&(end, position)) = state.ends.get(state.next) else { return false };
        let start = state.ends[..state.next].last().map_or(0, |(end, _)| *end);
        state.token.position = position;
        state.token.text.clear();
        state.token.text.push_str(&state.text[start..end]);
        state.next += 1;
        true
    }

    fn token(&self) -> &Token {
        &self.0.token
    }

    fn token_mut(&mut self) -> &mut Token {
        &mut self.0.token
    }
}
