//! Turns texts into vectors, with a model in this process or through a service.

mod download;
mod local;
mod model_config;
mod prefixes;
mod service;
mod vector;
mod vocabulary;

use std::sync::Arc;

use anyhow::Context;
use quick_cache::sync::Cache;

use self::local::LocalModel;
use self::model_config::{ModelConfig, Pooling};
use self::prefixes::Prefixes;
use self::service::Service;
pub use self::vector::EmbedError;
use self::vector::mean_direction;
#[cfg(test)]
pub use self::vector::{MAX_DIMENSIONS, normalized};
use crate::agent::{clauses, is_filler};
use crate::limits::RANKED_TEXT_BYTES;
use crate::settings::Settings;
use crate::text::digest::digest;

/// So that the pages of one search share a vector, and a service is paid for it once.
const KEPT_QUERIES: usize = 512;
/// Of the whole text, and of each clause.
const MAX_QUERY_BYTES: usize = 2000;

pub struct Embedder {
    /// Vectors of two models never mix, because they are stored under this.
    pub id: i64,
    pub name: String,
    backend: Backend,
    prefixes: Prefixes,
    queries: Cache<String, Arc<[Vec<f32>]>>,
}

enum Backend {
    Local(LocalModel),
    Service(Service),
}

impl Embedder {
    /// `None` unless the settings ask for search by meaning. May download the default model.
    pub async fn from_settings(settings: &Settings) -> anyhow::Result<Option<Self>> {
        let embedding = &settings.embedding;
        if let Some(service) = Service::from_settings(embedding)? {
            let prefixes = Prefixes::of_model_named(&service.model).unless_set_in(embedding);
            return Ok(Some(Self::new(service.identity(), service.model.clone(), prefixes, Backend::Service(service))));
        }
        let (folder, name) = match &settings.model {
            Some(folder) => (
                folder.clone(),
                std::path::absolute(folder)?.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            ),
            None if settings.semantic => (download::default_model().await?, download::DEFAULT_NAME.to_owned()),
            None => return Ok(None),
        };
        let unusable = || format!("cannot use the model in {}", folder.display());
        let ModelConfig { pooling, prefixes } = ModelConfig::read(&folder, &name).with_context(unusable)?;
        let model = LocalModel::load(&folder, pooling).await.with_context(unusable)?;
        let identity =
            if pooling == Pooling::Mean { model.checksum.clone() } else { format!("{} {pooling:?}", model.checksum) };
        Ok(Some(Self::new(identity, name, prefixes.unless_set_in(embedding), Backend::Local(model))))
    }

    /// Another prefix gives other vectors, so it is part of the model's identity.
    fn new(identity: String, name: String, prefixes: Prefixes, backend: Backend) -> Self {
        let id = (digest(identity + &prefixes.text) >> 1) as i64;
        Self { id, name, backend, prefixes, queries: Cache::new(KEPT_QUERIES) }
    }

    /// A small model needs the name beside the description. With a service, names would multiply
    /// the bill and the memory of a large catalogue, whose copies differ in little else.
    pub fn embeds_names(&self) -> bool {
        matches!(self.backend, Backend::Local(_))
    }

    /// How many texts [`Embedder::embed_texts`] is best given.
    pub fn texts_at_once(&self) -> usize {
        match &self.backend {
            Backend::Local(_) => local::TEXTS_AT_ONCE,
            Backend::Service(service) => service.texts_at_once(),
        }
    }

    /// For each text, a vector of length 1 or why there is none yet. An empty one stands for a text that can never be embedded.
    pub async fn embed_texts(&self, texts: Vec<String>) -> Vec<Result<Vec<f32>, EmbedError>> {
        let count = texts.len();
        let texts: Vec<String> = texts.iter().map(|text| [&self.prefixes.text, text.as_str()].concat()).collect();
        match &self.backend {
            Backend::Local(model) => vector::for_each_text(model.embed_texts(texts).await, count),
            Backend::Service(service) => service.embed_texts(&texts).await,
        }
    }

    /// The vector of the whole text, and then those of its clauses. Empty if the model can make nothing of it.
    pub async fn embed_query(&self, text: &str) -> Result<Arc<[Vec<f32>]>, EmbedError> {
        let text = &text[..text.floor_char_boundary(RANKED_TEXT_BYTES)];
        self.queries.get_or_insert_async(text, async { Ok(self.embed_new_query(text).await?.into()) }).await
    }

    async fn embed_new_query(&self, text: &str) -> Result<Vec<Vec<f32>>, EmbedError> {
        let prepared =
            |text: &str| [&self.prefixes.query, text[..text.floor_char_boundary(MAX_QUERY_BYTES)].trim()].concat();
        let mut texts: Vec<String> =
            [text].into_iter().chain(clauses(text)).map(|text| prepared(&without(text, is_stray_letter))).collect();
        let model = match &self.backend {
            _ if text.trim().is_empty() => return Ok(Vec::new()),
            Backend::Service(service) => return service.embed_queries(&texts).await,
            Backend::Local(model) if !model.understands(text) => return Ok(Vec::new()),
            Backend::Local(model) => model,
        };
        // A small model is led astray by a request's phrasing. So the whole text's vector lies between its
        // own, that of its words without filler, and the mean of its clauses'.
        texts.push(prepared(&without(text, |word| is_stray_letter(word) || is_all_filler(word))));
        let mut vectors = model.embed_queries(texts).await?;
        let of_plain_words = vectors.pop().unwrap_or_default();
        let of_clauses = mean_direction(vectors.iter().skip(usize::from(vectors.len() > 1)).map(Vec::as_slice));
        vectors[0] = mean_direction([&vectors[0], &of_plain_words, &of_clauses].map(Vec::as_slice));
        Ok(vectors)
    }
}

/// The text itself if nothing else would be left.
fn without(text: &str, is_dropped: impl Fn(&str) -> bool) -> String {
    let kept: Vec<&str> = text.split_whitespace().filter(|word| !is_dropped(word)).collect();
    if kept.is_empty() { text.to_owned() } else { kept.join(" ") }
}

fn is_stray_letter(word: &str) -> bool {
    matches!(word.as_bytes(), [b'b'..=b'h' | b'j'..=b'z'])
}

fn is_all_filler(word: &str) -> bool {
    word.to_lowercase().split(|next: char| !next.is_alphanumeric()).all(|part| part.is_empty() || is_filler(part))
}
