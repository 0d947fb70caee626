//! Search by meaning. Each distinct text is embedded once, by whichever process gets to it. Its
//! vector is kept in the store, and every process that searches holds all vectors in memory.
//!
//! 1. `wanted` follows the log, and queues each text that the model has not met. A weekly pass marks the
//!    texts that are still wanted, so that the others can be forgotten.
//! 2. Any process leases a batch of the queue, has the embedder embed it, and stores the vectors.
//! 3. Each server loads them into a `set`, quantised to one byte for each dimension. There is no graph of
//!    neighbours: a scan in memory order is fast enough, and is exact under any filter.
//!
//! Vectors are derived, but costly, so the store keeps them by model and a hash of the text. A rebuild, a
//! copy of an agent or another replica then embeds nothing again, and two models never mix.
//!
//! The index holds only the hashes, so a vector's arrival rewrites no document. Vectors are therefore
//! outside the snapshot, and scores move while embedding goes on.

mod meaning;
mod set;
mod wanted;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;
use tokio_util::sync::CancellationToken;

pub use self::meaning::{Meaning, similarity};
use self::set::pack;
pub use self::set::{Cosines, QueryVector, Slot, VectorSet};
use self::wanted::WantedTexts;
use super::StoreFollower;
use crate::embedder::{EmbedError, Embedder};
use crate::store::{EmbeddingProgress, LEASE_SECONDS, Result, Store, WaitingText};

const IDLE_POLL: Duration = Duration::from_millis(250);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
/// `index` gives up after this many failures in a row.
const ATTEMPTS: u32 = 4;
/// A rate limit is often one for each minute, and these attempts take longer than that.
const ATTEMPTS_WHEN_THROTTLED: u32 = 10;
const LEASE_RENEWAL: Duration = Duration::from_secs(LEASE_SECONDS as u64 / 3);

pub struct Vectors {
    store: Store,
    embedder: Embedder,
    min_similarity: f32,
    loaded: RwLock<Arc<VectorSet>>,
}

/// What one turn at the queue came to.
enum Turn {
    Embedded,
    NothingFree,
    Failed(EmbedError),
}

impl Vectors {
    pub async fn open(store: Store, embedder: Embedder, min_similarity: f32) -> Result<Self> {
        store.use_embedding_model(embedder.id, &embedder.name).await?;
        let loaded = RwLock::new(Arc::new(VectorSet::new(embedder.embeds_names(), wanted::week(store.clock()))));
        Ok(Self { store, embedder, min_similarity, loaded })
    }

    /// Embeds a search's text. `None` if the model can make nothing of it.
    pub async fn meaning_of(&self, text: &str) -> Result<Option<Meaning>, EmbedError> {
        let vectors: Vec<QueryVector> =
            self.embedder.embed_query(text).await?.iter().map(|vector| QueryVector::new(vector)).collect();
        let Some(given) = vectors.first().map(QueryVector::dimensions) else { return Ok(None) };
        let set = self.loaded.read().clone();
        match set.dimensions().filter(|stored| *stored != given) {
            Some(stored) => Err(EmbedError::OtherDimensions { stored, given }),
            None => Ok(Some(Meaning { vectors, set, min_similarity: self.min_similarity })),
        }
    }

    /// Reads the vectors that were stored since the last call. Once a week it reads all anew, which drops the forgotten ones.
    pub async fn load(&self) -> Result<()> {
        let mut set = self.loaded.read().clone();
        let week = wanted::week(self.store.clock());
        if set.week != week {
            set = Arc::new(VectorSet::new(set.has_names, week));
        }
        loop {
            let vectors = self.store.vectors_after(self.embedder.id, set.last_serial()).await?;
            if vectors.is_empty() {
                *self.loaded.write() = set;
                return Ok(());
            }
            let growing = set.clone();
            // A search may hold the set for some milliseconds.
            let adding = tokio::task::spawn_blocking(move || growing.add(&vectors));
            adding.await.unwrap_or_else(|failure| std::panic::resume_unwind(failure.into_panic()));
        }
    }

    pub async fn progress(&self) -> Result<Option<EmbeddingProgress>> {
        self.store.embedding_progress(Some(self.embedder.id)).await
    }

    pub fn has_loaded(&self, progress: &EmbeddingProgress) -> bool {
        self.loaded.read().last_serial() >= progress.last_serial || progress.embedded_texts == 0
    }

    /// Queues the texts of the agents that have changed.
    pub async fn queue_texts(&self, stop: &CancellationToken) -> Result<()> {
        WantedTexts::new(&self.embedder, self.store.clock()).catch_up(&self.store, stop).await
    }

    /// Embeds every waiting text, or waits for the process that does. Gives the reason if it gave up.
    pub async fn embed_waiting(&self, stop: &CancellationToken) -> Result<Option<EmbedError>> {
        let mut failures = 0;
        while !stop.is_cancelled() && self.store.has_waiting_texts(self.embedder.id).await? {
            let turn = self.take_turn(stop).await?;
            match turn {
                Turn::Failed(error @ EmbedError::Throttled(_)) if failures + 1 < ATTEMPTS_WHEN_THROTTLED => {
                    pause_after(&Turn::Failed(error), &mut failures, stop).await;
                }
                Turn::Failed(error) if failures + 1 >= ATTEMPTS => return Ok(Some(error)),
                turn => pause_after(&turn, &mut failures, stop).await,
            }
        }
        Ok(None)
    }

    pub async fn keep_embedding(&self, stop: &CancellationToken) -> Result<()> {
        let mut failures = 0;
        while !stop.is_cancelled() {
            let turn = self.take_turn(stop).await?;
            if let (Turn::Failed(error), 0) = (&turn, failures) {
                tracing::warn!(%error, "texts cannot be embedded for now");
            }
            pause_after(&turn, &mut failures, stop).await;
        }
        Ok(())
    }

    async fn take_turn(&self, stop: &CancellationToken) -> Result<Turn> {
        let model = self.embedder.id;
        let waiting = self.store.claim_texts(model, self.embedder.texts_at_once(), LEASE_SECONDS).await?;
        if waiting.is_empty() {
            return Ok(Turn::NothingFree);
        }
        let texts = waiting.iter().map(|waiting| waiting.text.clone()).collect();
        let embedded = tokio::select! {
            embedded = self.embedder.embed_texts(texts) => embedded,
            failure = self.renew_leases(&waiting) => return failure.map(|()| Turn::NothingFree),
            () = stop.cancelled() => return self.store.extend_text_leases(model, &waiting, 0).await.map(|()| Turn::NothingFree),
        };
        // What was answered is kept, so that it is not paid for again.
        let mut done = Vec::new();
        let mut vectors = Vec::new();
        let mut failed = Vec::new();
        let mut failure = None;
        for (text, vector) in waiting.into_iter().zip(embedded) {
            match vector {
                Ok(vector) => {
                    done.push(text);
                    vectors.push(pack(&vector));
                }
                Err(error) => {
                    failed.push(text);
                    failure.get_or_insert(error);
                }
            }
        }
        if !done.is_empty() {
            self.store.put_vectors(model, &done, vectors).await?;
        }
        let Some(error) = failure else { return Ok(Turn::Embedded) };
        self.store.fail_texts(model, &failed, &error.to_string()).await?;
        Ok(if done.is_empty() { Turn::Failed(error) } else { Turn::Embedded })
    }

    /// Ends only with an error.
    async fn renew_leases(&self, held: &[WaitingText]) -> Result<()> {
        loop {
            tokio::time::sleep(LEASE_RENEWAL).await;
            self.store.extend_text_leases(self.embedder.id, held, LEASE_SECONDS).await?;
        }
    }
}

/// Also counts the failures in a row.
async fn pause_after(turn: &Turn, failures: &mut u32, stop: &CancellationToken) {
    let pause = match turn {
        Turn::Embedded => {
            *failures = 0;
            return;
        }
        Turn::NothingFree => IDLE_POLL,
        Turn::Failed(error) => {
            *failures += 1;
            error.retry_after().unwrap_or(FIRST_RETRY * (1 << (*failures - 1).min(10))).min(LONGEST_RETRY)
        }
    };
    stop.run_until_cancelled(tokio::time::sleep(pause)).await;
}

/// How many changes have not been read for their texts yet. `None` before the first pass over all agents has ended.
pub async fn unread_changes(store: &Store, model_id: i64) -> Result<Option<i64>> {
    let bookmark = store.bookmark(&wanted::bookmark_name(model_id)).await?.filter(|bookmark| bookmark.scan.is_none());
    let head = store.head().await?;
    Ok(bookmark.map(|bookmark| head.seq - bookmark.position.seq))
}
