//! Search by meaning, where the operator has turned it on.

use std::sync::Arc;

use serde::Serialize;

use super::Catalogue;
use super::error::Result;
use crate::derived::vectors::{Vectors, unread_changes};
use crate::embedder::Embedder;
use crate::store::EmbeddingProgress;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EmbeddingStatus {
    #[serde(flatten)]
    pub progress: EmbeddingProgress,
    /// Every agent's texts are embedded, and searchable in this process if it searches by meaning.
    pub is_complete: bool,
}

impl Catalogue {
    /// Loads the model at first use, which may download it.
    pub(super) async fn vectors(&self) -> anyhow::Result<Option<Arc<Vectors>>> {
        let open = async || {
            let Some(embedder) = Embedder::from_settings(&self.settings).await? else { return anyhow::Ok(None) };
            Ok(Some(Arc::new(
                Vectors::open(self.store.clone(), embedder, self.settings.embedding.min_similarity).await?,
            )))
        };
        self.vectors.get_or_try_init(open).await.cloned()
    }

    pub(super) fn vectors_in_use(&self) -> Option<&Vectors> {
        self.vectors.get()?.as_deref()
    }

    /// From now on, searches go by meaning too, if the settings ask for that.
    pub async fn load_vectors(&self) -> anyhow::Result<()> {
        if let Some(vectors) = self.vectors().await? {
            vectors.load().await?;
        }
        Ok(())
    }

    /// Of this process's model, or else of the one that any process used last.
    pub(super) async fn embedding_status(&self) -> Result<Option<EmbeddingStatus>> {
        let vectors = self.vectors_in_use();
        let read = async || match vectors {
            Some(vectors) => vectors.progress().await,
            None => self.store.embedding_progress(None).await,
        };
        let Some(mut progress) = read().await? else { return Ok(None) };
        let has_read_all = unread_changes(&self.store, progress.model_id).await? == Some(0);
        if has_read_all && progress.pending_texts == 0 {
            // The last texts may have been queued since the counts were read.
            progress = read().await?.unwrap_or(progress);
        }
        let is_loaded = vectors.is_none_or(|vectors| vectors.has_loaded(&progress));
        Ok(Some(EmbeddingStatus { is_complete: has_read_all && progress.pending_texts == 0 && is_loaded, progress }))
    }
}
