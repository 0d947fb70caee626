//! The search index: derived from the store, disposable, and the place where all filtering,
//! ordering and counting happens.
//!
//! tantivy stores the segments, and the searching is done here. A segment never changes, so whatever is
//! worked out about it stays true for its whole life. No response is cached.
//!
//! - Bitmap filters (`matching`): each condition becomes a roaring bitmap per segment, kept in a bounded cache.
//!   Deletions are subtracted for each query, and the total is the size of what remains.
//! - Presorted segments (`sorted`, `order`): a segment is sorted once per order. A k-way merge walks the
//!   segments until the page is full, or looks at each match where there are few. It never walks a segment
//!   that starts after the page. A cursor is a binary search.
//! - Query-time expansion (`tokenizer`, `word_forms`): words are indexed as written. Stems, prefixes and
//!   typos are looked up in the term dictionary when searching, which keeps prefixes and typos exact.
//! - Score tiers (`all_words`, `word_tiers`): `ALL_WORDS` scores are small integers, so matches are ranked
//!   as sets of equal score.
//! - Cached impacts (`best_match`, `word_impacts`, `top_scores`): `BEST_MATCH` is BM25F against fixed
//!   lengths, so a word's impact on a document never changes, and replicas agree. A search adds up impacts
//!   for one segment at a time, passes over runs of low scores, and keeps the best in a heap.
//! - Score fusion (`blending`): with meaning or several clauses, each signal is scaled for the query and then
//!   added. A cursor carries what was measured for that (`recording`), so it survives writes.
//! - Skills as rows (`skill_table`, `suggestions`): a word's position in two fields names the skill that has
//!   it. The same ranking then runs over a segment's skills in place of its documents.
//! - Exhaustive vector search (`nearest`, `text_table`): a table per segment leads from documents to vectors.
//!   Each distinct text is compared once; under a narrow filter, only the candidates' texts are.
//! - Field collapsing (`groups`, `collapse`): groups are numbered alike in all segments, so a total is the size
//!   of a union. A page finds the winners of only those groups that lead its order.
//! - Uninverted facets (`value_table`, `counts`): a table from document to values is built per segment. When
//!   most documents match, the others are counted and subtracted. Only the values that are frequent in some
//!   segment are added up across all.
//! - Whole segments (`parts`): the groups and counts of all of a segment's live documents are kept until its
//!   next deletion, for the searches that have no filter.
//! - Rare terms in columns (`rare_terms`, `groups`): names, accounts and copy groups would slow the term
//!   dictionary at each commit and merge. They lie in columns, which a segment inverts on first use.
//! - Late materialisation (`page`, `stored`, `explain`): a page holds addresses. A row is read when it is
//!   written out, and the reasons for a match are worked out only when asked for. Decoded agents, and their
//!   JSON for each registry protocol and each short GraphQL selection, are kept in bounded caches.
//! - Content-addressed blobs (`layout`, `packing`, `blobs`): a row and its raw documents are stored apart,
//!   each uncompressed unless it is large. The largest values lie in files, once for all agents.

mod all_words;
mod best_match;
mod blending;
mod blobs;
mod caches;
mod collapse;
mod counts;
mod explain;
mod folder;
mod follower;
mod grouped;
mod groups;
mod layout;
mod matching;
mod nearest;
mod order;
mod packing;
mod page;
mod parts;
mod postings;
mod query_terms;
mod rare_terms;
mod recording;
mod segment;
mod skill_table;
mod snapshot;
mod sorted;
mod spellings;
mod stored;
mod suggestions;
mod terms;
mod text_table;
mod texts;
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
pub use page::{Hit, Page};
pub use snapshot::Snapshot;
pub use suggestions::Suggestion;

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
