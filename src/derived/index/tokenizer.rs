//! Gives tantivy the words of a text.

use tantivy::tokenizer::{Token, TokenStream, Tokenizer};

use crate::agent::visit_indexed_words;

#[derive(Clone, Default)]
pub struct WordTokenizer {
    /// The words, one after another.
    text: String,
    ends: Vec<usize>,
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
        visit_indexed_words(text, |word| {
            self.text.push_str(word);
            self.ends.push(self.text.len());
        });
        WordStream(self)
    }
}

impl TokenStream for WordStream<'_> {
    fn advance(&mut self) -> bool {
        let state = &mut *self.0;
        let Some(&end) = state.ends.get(state.next) else { return false };
        let start = state.ends[..state.next].last().copied().unwrap_or(0);
        state.token.position = state.next;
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
