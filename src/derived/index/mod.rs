//! The search index: derived from the store, disposable, and the place where all filtering,
//! ordering and counting happens.

mod all_words;
mod best_match;
mod blobs;
mod caches;
mod collapse;
mod copy_groups;
mod counts;
mod explain;
mod folder;
mod follower;
mod grouped;
mod layout;
mod matching;
mod nearest;
mod needed_words;
mod order;
mod packing;
mod page;
mod parts;
mod postings;
mod rare_terms;
mod segment;
mod snapshot;
mod sorted;
mod stored;
mod terms;
mod text_table;
mod tokenizer;
mod top_scores;
mod value_table;
mod word_forms;
mod word_impacts;
mod word_tiers;
mod writer;

pub use caches::RowFormat;
pub use folder::IndexFolder;
pub use follower::{Follower, Published};
pub use needed_words::NeededWords;
pub use page::{Hit, Page};
pub use snapshot::Snapshot;

use tokio_util::sync::CancellationToken;

use crate::store::StoreError;

pub type Result<T, E = IndexError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum IndexError {
    #[error("index error: {0}")]
    Tantivy(String),
    #[error("the index cannot be written, and its disk has only {free_mib} MiB of space left: {cause}")]
    LacksSpace { free_mib: u64, cause: String },
    #[error("the index is damaged: {0}")]
    Damaged(String),
    #[error("the caller has gone")]
    Cancelled,
    #[error(transparent)]
    Store(#[from] StoreError),
}

fn check_cancelled(token: &CancellationToken) -> Result<()> {
    if token.is_cancelled() { Err(IndexError::Cancelled) } else { Ok(()) }
}

macro_rules! error_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for IndexError {
            fn from(error: $source) -> Self {
                Self::$variant(error.to_string())
            }
        }
    )*};
}

error_from!(
    tantivy::TantivyError => Tantivy,
    std::io::Error => Tantivy,
    postcard::Error => Damaged,
    lz4_flex::block::DecompressError => Damaged
);

impl IndexError {
    /// Searches go on from the last snapshot while the database is away. Any other fault needs an operator.
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Store(StoreError::Database(_) | StoreError::DiskFull | StoreError::File { .. }))
    }
}
