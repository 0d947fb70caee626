//! What some models expect before a search's text, and before the texts that are searched.

use crate::settings::EmbeddingSettings;

#[derive(Clone, Default)]
pub struct Prefixes {
    pub query: String,
    pub text: String,
}

impl Prefixes {
    /// The e5 models need theirs, but do not say so in their files.
    pub fn of_model_named(name: &str) -> Self {
        let is_e5 = name.split(|next: char| !next.is_alphanumeric()).any(|part| part.eq_ignore_ascii_case("e5"));
        if is_e5 { Self { query: "query: ".to_owned(), text: "passage: ".to_owned() } } else { Self::default() }
    }

    pub fn unless_set_in(self, settings: &EmbeddingSettings) -> Self {
        Self {
            query: settings.query_prefix.clone().unwrap_or(self.query),
            text: settings.text_prefix.clone().unwrap_or(self.text),
        }
    }
}
