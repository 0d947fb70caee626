//! Opens the database and brings its schema up to date.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use sea_orm::sqlx::sqlite::{SqliteJournalMode, SqliteSynchronous};
use sea_orm::sqlx::{self, PgConnection};
use sea_orm::{ConnectOptions, ConnectionTrait, Database, DatabaseConnection, DbBackend};

use super::{Result, Store, StoreError, Txn};
use crate::platform::clock::Clock;
use crate::platform::data_folder;

/// PostgreSQL's codes for a prepared statement that exists already, and for one that does not.
const STATEMENT_CLASHES: [&str; 2] = ["42P05", "26000"];
/// The extension of the file that every process with an open SQLite catalogue holds a lock on.
pub(super) const IN_USE: &str = "in-use";
const LOCK_POLL: Duration = Duration::from_millis(1);
const BULK_CACHE_MIB: u32 = 64;

#[derive(Clone)]
pub enum Location {
    Sqlite(PathBuf),
    Postgres(String),
}

/// Each has a pool of connections.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Writer,
    Reader,
    Scanner,
}

impl Store {
    /// `refresh_seconds` is how long the fetch of a URI may wait when its document was imported.
    pub async fn open(
        location: &Location,
        clock: Clock,
        refresh_seconds: i64,
        write_timeout: Duration,
    ) -> Result<Self> {
        let mut in_use = None;
        let (reader, scanner, writer, turnstile) = match location {
            Location::Sqlite(path) => {
                make_folder_private(path)?;
                in_use = Some(Arc::new(lock_file(&path.with_extension(IN_USE), File::try_lock_shared).await?));
                let turnstile = path.with_extension("turnstile");
                // Switching a new file to WAL mode fails, without waiting, if two processes try at once.
                let _turn = lock_file(&turnstile, File::try_lock).await?;
                let connect = |role| connect_sqlite(path, role, write_timeout);
                let writer = connect(Role::Writer).await?;
                // Now for the files that have just been created.
                make_folder_private(path)?;
                (connect(Role::Reader).await?, connect(Role::Scanner).await?, writer, Some(Arc::new(turnstile)))
            }
            Location::Postgres(url) => {
                let writer = connect_postgres(url, Role::Writer).await?;
                refuse_shared_sessions(&writer).await?;
                (connect_postgres(url, Role::Reader).await?, connect_postgres(url, Role::Scanner).await?, writer, None)
            }
        };
        let store = Self {
            reader,
            scanner,
            writer,
            write_timeout,
            turnstile,
            _in_use: in_use,
            write_queue: Arc::default(),
            logged: Arc::default(),
            clock,
            refresh_seconds,
            pacing: Arc::default(),
        };
        store.upgrade().await?;
        Ok(store)
    }
}

impl Txn<'_> {
    /// Thousands of new agents change pages all over SQLite's indexes. With the usual cache, those
    /// would be written several times before the commit. The connection keeps the larger one.
    pub async fn enlarge_cache(&self) -> Result<()> {
        if self.db.get_database_backend() == DbBackend::Sqlite {
            self.db.execute_unprepared(&format!("PRAGMA cache_size = {}", cache_size(BULK_CACHE_MIB))).await?;
        }
        Ok(())
    }
}

pub(super) fn make_folder_private(file: &Path) -> Result<()> {
    let folder = file.parent().unwrap_or(Path::new("."));
    data_folder::make_private(folder).map_err(|cause| StoreError::File { path: folder.to_owned(), cause })
}

/// SQLite reads a negative size as KiB.
fn cache_size(mib: u32) -> String {
    format!("-{}", mib * 1024)
}

/// Waits for the file's lock, which lasts until the file is dropped. It polls, since a blocked thread could not give up.
pub(super) async fn lock_file(path: &Path, try_lock: impl Fn(&File) -> Result<(), TryLockError>) -> Result<File> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let failed = |cause| StoreError::File { path: folder.to_owned(), cause };
    let file = File::options().create(true).append(true).open(path).map_err(failed)?;
    loop {
        match try_lock(&file) {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => tokio::time::sleep(LOCK_POLL).await,
            Err(TryLockError::Error(cause)) => return Err(failed(cause)),
        }
    }
}

async fn connect_sqlite(path: &Path, role: Role, write_timeout: Duration) -> Result<DatabaseConnection> {
    // A scan's rows may be large, so few are read ahead.
    let (connections, cache_mib, rows_ahead) = match role {
        Role::Writer => (1, 16, 1024),
        Role::Reader => (4, 4, 1024),
        Role::Scanner => (2, 4, 16),
    };
    let file = path.to_owned();
    let mut options = ConnectOptions::new("sqlite:catalogue");
    options.max_connections(connections).sqlx_logging(false).test_before_acquire(false);
    options.connect_lazy(role == Role::Scanner);
    options.map_sqlx_sqlite_opts(move |sqlite| {
        sqlite
            .filename(&file)
            .create_if_missing(true)
            .page_size(8192)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            // Longer than our own limit, whose error names the cause.
            .busy_timeout(write_timeout + Duration::from_secs(30))
            .statement_cache_capacity(32)
            .row_buffer_size(rows_ahead)
            .pragma("cache_size", cache_size(cache_mib))
            // A statement over many rows keeps a journal of its own, which would otherwise go to a file.
            .pragma("temp_store", if role == Role::Writer { "MEMORY" } else { "FILE" })
            // Pages that are written again before a checkpoint reach the main file only once.
            .pragma("wal_autocheckpoint", "16384")
            .pragma("journal_size_limit", (192 << 20).to_string())
    });
    Database::connect(options).await.map_err(|error| StoreError::Database(format!("{}: {error}", path.display())))
}

async fn connect_postgres(url: &str, role: Role) -> Result<DatabaseConnection> {
    let connections = match role {
        Role::Writer | Role::Scanner => 2,
        Role::Reader => 6,
    };
    let mut options = ConnectOptions::new(url);
    options.connect_lazy(role == Role::Scanner);
    options.max_connections(connections).sqlx_logging(false).acquire_timeout(Duration::from_secs(3));
    // PgBouncer refuses this parameter, and floats travel in binary anyway.
    options.map_sqlx_postgres_opts(|postgres| postgres.extra_float_digits(None));
    let connected = Database::connect(options).await;
    connected.map_err(|error| {
        StoreError::Database(format!("cannot reach PostgreSQL: {}", error.to_string().replace(url, "<database URL>")))
    })
}

/// A pooler in transaction mode moves a connection between sessions, and its prepared statements stay behind.
/// That would otherwise fail now and then, with errors that name no cause.
async fn refuse_shared_sessions(db: &DatabaseConnection) -> Result<()> {
    let failed = |error: sqlx::Error| StoreError::Database(format!("cannot reach PostgreSQL: {error}"));
    let pool = db.get_postgres_connection_pool();
    let mut connections = [pool.acquire().await.map_err(failed)?, pool.acquire().await.map_err(failed)?];
    for _ in 0..2 {
        for connection in &mut connections {
            let connection: &mut PgConnection = connection;
            match sqlx::query("SELECT 1").fetch_one(connection).await {
                Ok(_) => {}
                Err(sqlx::Error::Database(error))
                    if error.code().is_some_and(|code| STATEMENT_CLASHES.contains(&&*code)) =>
                {
                    return Err(StoreError::Refused(
                        "the database is behind a pooler in transaction mode, such as PgBouncer, which loses prepared statements; set `pool_mode = session`, or connect directly".to_owned(),
                    ));
                }
                Err(error) => return Err(failed(error)),
            }
        }
    }
    Ok(())
}
