//! Opens the database and brings its schema up to date.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use sea_orm::sqlx::sqlite::{SqliteJournalMode, SqliteSynchronous};
use sea_orm::sqlx::{self, PgConnection};
use sea_orm::{ConnectOptions, Database, DatabaseConnection};

use super::{Result, Store, StoreError};
use crate::clock::Clock;

/// PostgreSQL's codes for a prepared statement that exists already, and for one that does not.
const STATEMENT_CLASHES: [&str; 2] = ["42P05", "26000"];

#[derive(Clone)]
pub enum Location {
    Sqlite(PathBuf),
    Postgres(String),
}

impl Store {
    /// `refresh_seconds` is how long the fetch of a URI may wait when its document was imported.
    pub async fn open(location: &Location, clock: Clock, refresh_seconds: i64) -> Result<Self> {
        let (reader, writer, turnstile) = match location {
            Location::Sqlite(path) => {
                let turnstile = path.with_extension("turnstile");
                // Switching a new file to WAL mode fails, without waiting, if two processes try at once.
                let _turn = lock_file(&turnstile).await?;
                let writer = connect_sqlite(path, 1, 64).await?;
                (connect_sqlite(path, 4, 4).await?, writer, Some(Arc::new(turnstile)))
            }
            Location::Postgres(url) => {
                let writer = connect_postgres(url, 2).await?;
                refuse_shared_sessions(&writer).await?;
                (connect_postgres(url, 8).await?, writer, None)
            }
        };
        let store = Self {
            reader,
            writer,
            turnstile,
            write_queue: Arc::default(),
            logged: Arc::default(),
            clock,
            refresh_seconds,
        };
        store.upgrade().await?;
        Ok(store)
    }
}

/// Waits for the file's lock, which lasts until the file is dropped.
pub(super) async fn lock_file(path: &Path) -> Result<File> {
    let owned = path.to_owned();
    let locked = tokio::task::spawn_blocking(move || {
        std::fs::create_dir_all(owned.parent().unwrap_or(Path::new(".")))?;
        let file = File::options().create(true).append(true).open(&owned)?;
        file.lock().map(|()| file)
    });
    let locked = locked.await.unwrap_or_else(|stopped| Err(std::io::Error::other(stopped)));
    locked.map_err(|cause| StoreError::File { path: path.parent().unwrap_or(path).to_owned(), cause })
}

async fn connect_sqlite(path: &Path, connections: u32, cache_mib: u32) -> Result<DatabaseConnection> {
    let file = path.to_owned();
    let mut options = ConnectOptions::new("sqlite:catalogue");
    options.max_connections(connections).sqlx_logging(false).test_before_acquire(false);
    options.map_sqlx_sqlite_opts(move |sqlite| {
        sqlite
            .filename(&file)
            .create_if_missing(true)
            .page_size(8192)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .busy_timeout(Duration::from_secs(30))
            .statement_cache_capacity(32)
            .row_buffer_size(1024)
            .pragma("cache_size", format!("-{}", cache_mib * 1024))
            // Pages that are written again before a checkpoint reach the main file only once.
            .pragma("wal_autocheckpoint", "16384")
            .pragma("journal_size_limit", (192 << 20).to_string())
    });
    Database::connect(options).await.map_err(|error| StoreError::Database(format!("{}: {error}", path.display())))
}

async fn connect_postgres(url: &str, connections: u32) -> Result<DatabaseConnection> {
    let mut options = ConnectOptions::new(url);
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
