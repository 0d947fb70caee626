//! The search index: derived from the store, disposable, and the place where all filtering,
//! ordering and counting happens.

mod caches;
mod counts;
mod folder;
mod follower;
mod layout;
mod matching;
mod order;
mod segment;
mod snapshot;
mod sorted;
mod stored;
mod terms;
mod text;
mod value_table;
mod word_docs;
mod words;
mod writer;

pub use caches::RowFormat;
pub use folder::IndexFolder;
pub use follower::{Follower, Published};
pub use snapshot::{Hit, Page, Snapshot};
pub use text::matched_words;
pub use words::words;

use crate::store::StoreError;

pub type Result<T, E = IndexError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum IndexError {
    #[error("index error: {0}")]
    Tantivy(String),
    #[error("the index is damaged: {0}")]
    Damaged(String),
    #[error(transparent)]
    Store(#[from] StoreError),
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
