//! Turns texts into vectors, with a model in this process or through a service.

mod download;
mod local;
mod service;
mod vector;

use std::sync::Arc;

use anyhow::Context;
use quick_cache::sync::Cache;

use self::local::LocalModel;
use self::service::Service;
pub use self::vector::EmbedError;
#[cfg(test)]
pub use self::vector::{MAX_DIMENSIONS, normalized};
use crate::settings::Settings;
use crate::text::digest::digest;

/// So that the pages of one search share a vector, and a service is paid for it once.
const KEPT_QUERIES: usize = 1024;
const MAX_QUERY_BYTES: usize = 2000;

pub struct Embedder {
    /// Vectors of two models never mix, because they are stored under this.
    pub id: i64,
    pub name: String,
    backend: Backend,
    queries: Cache<String, Arc<[f32]>>,
}

enum Backend {
    Local(LocalModel),
    Service(Service),
}

impl Embedder {
    /// `None` unless the settings ask for search by meaning. May download the default model.
    pub async fn from_settings(settings: &Settings) -> anyhow::Result<Option<Self>> {
        let (identity, name, backend) = if let Some(service) = Service::from_settings(&settings.embedding)? {
            (service.identity(), service.model.clone(), Backend::Service(service))
        } else if let Some(folder) = &settings.model {
            let model = LocalModel::load(folder)
                .await
                .with_context(|| format!("cannot use the model in {}", folder.display()))?;
            let name = std::path::absolute(folder)?.file_name().unwrap_or_default().to_string_lossy().into_owned();
            (model.checksum.clone(), name, Backend::Local(model))
        } else if settings.semantic {
            let folder = download::default_model().await?;
            let model = LocalModel::load(&folder)
                .await
                .with_context(|| format!("cannot use the model in {}", folder.display()))?;
            (model.checksum.clone(), download::DEFAULT_NAME.to_owned(), Backend::Local(model))
        } else {
            return Ok(None);
        };
        Ok(Some(Self { id: (digest(identity) >> 1) as i64, name, backend, queries: Cache::new(KEPT_QUERIES) }))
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

    /// One vector of length 1 for each text. An empty one stands for a text that can never be embedded.
    pub async fn embed_texts(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, EmbedError> {
        match &self.backend {
            Backend::Local(model) => model.embed_texts(texts).await,
            Backend::Service(service) => service.embed_texts(&texts).await,
        }
    }

    pub async fn embed_query(&self, text: &str) -> Result<Arc<[f32]>, EmbedError> {
        let text = text[..text.floor_char_boundary(MAX_QUERY_BYTES)].trim();
        let embed = async {
            let vector = match &self.backend {
                Backend::Local(model) => model.embed_query(text).await?,
                Backend::Service(service) => service.embed_query(text).await?,
            };
            Ok(vector.into())
        };
        self.queries.get_or_insert_async(text, embed).await
    }
}
