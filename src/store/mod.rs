//! The only truth: agents' sources, the change log, the fetch queue and chain state.

mod admin;
mod agents;
mod bare_ids;
mod blocks;
mod bookmarks;
mod bulk;
mod chain_records;
mod chain_status;
mod chains;
mod connect;
mod coverage;
mod departures;
mod embeddings;
mod entities;
mod events;
mod failing_fetches;
mod fetch_links;
mod fetch_results;
mod fetches;
mod format;
mod host_pauses;
mod keys;
mod listed_servers;
mod listings;
mod log;
mod pacing;
mod pulls;
mod readings;
mod record_walk;
mod removal;
mod reputation;
mod restore;
mod shared_texts;
mod stored_secrets;
mod sweep;
mod tallying;
mod uptime;

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use sea_orm::{
    ConnectionTrait, DatabaseConnection, DatabaseTransaction, DbErr, RuntimeErr, SqliteTransactionMode,
    TransactionOptions, TransactionTrait,
};
use tokio::sync::{Mutex, Notify, OwnedMutexGuard};

pub use self::agents::{Edits, Effect};
pub use self::blocks::{Block, is_on_host};
pub use self::bookmarks::{Bookmark, PLAN, Scan};
pub use self::bulk::batches;
pub use self::chain_records::{RecordOrder, RecordQuery};
pub use self::chain_status::{ChainReport, ChainStatus, Following, SyncState};
pub use self::chains::{ChainCursor, ChainStep};
pub use self::connect::Location;
pub use self::coverage::{Coverage, LoggedBlock, ReadingProgress};
pub use self::embeddings::{EmbeddingProgress, StoredVector, WaitingText};
pub use self::events::StoredEvents;
pub use self::failing_fetches::{FailingFetch, FetchPlace};
pub use self::fetches::{
    Completed, FailureGroup, FetchJob, FetchMemory, FetchTimes, LEASE_SECONDS, McpWay, Validators,
};
pub use self::listed_servers::ListedServer;
pub use self::listings::SavedListing;
pub use self::log::{LogEntry, LogPosition};
pub use self::pulls::{Pull, SourceStatus};
pub use self::record_walk::{RecordWalk, WalkOrder, WalkPlace, WalkedRecord};
pub use self::removal::Part;
pub use self::uptime::Span;
use crate::agent::Author;
use crate::document::Cause;
use crate::platform::clock::Clock;

/// One agent or answer may hold megabytes, so whatever takes many at once stops at this many bytes.
pub const BATCH_BYTES: usize = 8 << 20;
/// Any constant will do: PostgreSQL keeps advisory locks per database. The timeout frees the
/// lock of a writer that froze or lost its network, which would otherwise stop all the others.
const POSTGRES_WRITE_LOCK: &str =
    "SET LOCAL idle_in_transaction_session_timeout = '1min'; SELECT pg_advisory_xact_lock(8004)";
const SQLITE_FULL: &str = "13";
const POSTGRES_DISK_FULL: &str = "53100";

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("database error: {0}")]
    Database(String),
    #[error("the database's disk is full")]
    DiskFull,
    #[error("no turn to write came within the limit of {0:?}; a suspended `import` or `index` may hold the database")]
    NoTurnToWrite(Duration),
    #[error("cannot use {path}: {cause}")]
    File { path: PathBuf, cause: std::io::Error },
    #[error("the database was written by a newer agentdex ({0}) and was left untouched; upgrade agentdex")]
    Newer(String),
    #[error("the database holds something unreadable: {0}")]
    Unreadable(String),
    #[error(
        "chain {chain_id} is bound to the registry {bound}, not {named}; use another catalogue, or first run `remove --chain {chain_id}` and `remove --chain {chain_id} --imported`"
    )]
    RegistryConflict { chain_id: i64, bound: String, named: String },
    #[error("another process has taken over chain {0}")]
    ChainTakenOver(i64),
    #[error("another process has taken over or removed the source {0}")]
    SourceTakenOver(String),
    #[error("{0}")]
    Refused(String),
}

impl From<DbErr> for StoreError {
    fn from(error: DbErr) -> Self {
        let (DbErr::Exec(RuntimeErr::SqlxError(cause)) | DbErr::Query(RuntimeErr::SqlxError(cause))) = &error else {
            return Self::Database(error.to_string());
        };
        match cause.as_database_error().and_then(|refusal| refusal.code()).as_deref() {
            Some(SQLITE_FULL | POSTGRES_DISK_FULL) => Self::DiskFull,
            _ => Self::Database(error.to_string()),
        }
    }
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        Self::Unreadable(error.to_string())
    }
}

#[derive(Clone)]
pub struct Store {
    reader: DatabaseConnection,
    /// For the reads whose length a client decides. Status and indexing never wait behind those.
    scanner: DatabaseConnection,
    writer: DatabaseConnection,
    /// SQLite only: a file whose lock makes processes take turns at writing.
    turnstile: Option<Arc<PathBuf>>,
    /// SQLite only: a shared lock that keeps `restore` from replacing the file.
    _in_use: Option<Arc<File>>,
    write_queue: Arc<Mutex<()>>,
    write_timeout: Duration,
    logged: Arc<Notify>,
    clock: Clock,
    refresh_seconds: i64,
    pacing: Arc<pacing::Pacing>,
}

/// A write transaction. Only one is open at a time across all processes, so the order of the
/// change log is the order of commits. Keep it short.
pub struct Txn<'a> {
    db: DatabaseTransaction,
    store: &'a Store,
    /// Of the changes that it saves.
    cause: Cause,
    /// Who asked for them over the network.
    pub author: Option<Author>,
    last_logged: Option<i64>,
    load: pacing::Load,
    place: OwnedMutexGuard<()>,
}

impl Store {
    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    /// Resolves after this process has appended to the change log.
    pub async fn logged(&self) {
        self.logged.notified().await;
    }

    /// Fails once a newer release has upgraded the database, since this one would drop what it does not know.
    pub async fn begin(&self) -> Result<Txn<'_>> {
        let locked = tokio::time::timeout(self.write_timeout, self.lock()).await;
        let txn = locked.map_err(|_| StoreError::NoTurnToWrite(self.write_timeout))??;
        format::check(&txn.db).await?;
        Ok(txn)
    }

    async fn lock(&self) -> Result<Txn<'_>> {
        let place = self.write_queue.clone().lock_owned().await;
        // SQLite's own waiting is unfair. A writer holds the turnstile while it waits, so a bulk
        // import cannot begin its next transaction ahead of it.
        let _turn = match &self.turnstile {
            Some(path) => Some(connect::lock_file(path, File::try_lock).await?),
            None => None,
        };
        let mode = Some(SqliteTransactionMode::Immediate);
        let options = TransactionOptions { sqlite_transaction_mode: mode, ..Default::default() };
        let db = self.writer.begin_with_options(options).await?;
        if self.turnstile.is_none() {
            db.execute_unprepared(POSTGRES_WRITE_LOCK).await?;
        }
        Ok(Txn {
            db,
            store: self,
            cause: Cause::News,
            author: None,
            last_logged: None,
            load: pacing::Load::default(),
            place,
        })
    }

    /// Waits for the connections to close, which lets SQLite fold its log into the main file.
    pub async fn close(&self) -> Result<()> {
        self.reader.close_by_ref().await?;
        self.scanner.close_by_ref().await?;
        Ok(self.writer.close_by_ref().await?)
    }
}

impl Txn<'_> {
    /// Makes the writes durable, and gives the last log entry that they appended.
    pub async fn commit(self) -> Result<Option<i64>> {
        self.db.commit().await?;
        drop(self.place);
        if let Some(seq) = self.last_logged {
            self.store.logged.notify_one();
            self.store.pacing.after_commit(seq, self.load).await;
        }
        Ok(self.last_logged)
    }
}

/// A number that no other process or database will pick.
pub fn random_tag() -> i64 {
    (getrandom::u64().unwrap_or_else(|_| fastrand::u64(..)) >> 1) as i64
}
