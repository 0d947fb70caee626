//! Puts a backup in the place of a SQLite catalogue.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sea_orm::{ConnectOptions, ConnectionTrait, Database, DbBackend, DbErr, Statement};

use super::connect::{IN_USE, lock_file, make_folder_private};
use super::{Location, Result, Store, StoreError};
use crate::platform::clock::Clock;

/// A command that is about to end gets this long to let go of the catalogue.
const PATIENCE: Duration = Duration::from_secs(1);

impl Store {
    /// Gives the number of agents, and where the replaced catalogue now is. Nothing is replaced until a
    /// copy of the backup has been opened by this release.
    pub async fn restore(backup: &Path, database: &Path, clock: Clock) -> Result<(u64, Option<PathBuf>)> {
        let failed = |path: &Path| {
            let path = path.to_owned();
            move |cause| StoreError::File { path, cause }
        };
        File::open(backup).map_err(failed(backup))?;
        make_folder_private(database)?;
        let alone = tokio::time::timeout(PATIENCE, lock_file(&database.with_extension(IN_USE), File::try_lock)).await;
        let in_use = "the catalogue is in use; stop every `serve`, `index` and `import` on it first";
        let _alone = alone.map_err(|_| StoreError::Refused(in_use.to_owned()))??;

        let folder = database.parent().unwrap_or(Path::new("."));
        let scratch = tempfile::Builder::new().prefix("restoring-").tempdir_in(folder).map_err(failed(folder))?;
        let copy = scratch.path().join("copy.sqlite");
        copy_catalogue(backup, &copy).await.map_err(|error| match StoreError::from(error) {
            StoreError::Database(cause) => {
                StoreError::Refused(format!("{} is not a whole backup of a catalogue: {cause}", backup.display()))
            }
            other => other,
        })?;
        let store = Self::open(&Location::Sqlite(copy.clone()), clock, 0, PATIENCE).await?;
        let agents = store.count_agents().await?;
        store.reader.close_by_ref().await?;
        store.writer.execute_unprepared("PRAGMA wal_checkpoint(TRUNCATE)").await?;
        store.close().await?;
        File::open(&copy).and_then(|file| file.sync_all()).map_err(failed(&copy))?;

        let kept = database.with_added_extension("before-restore");
        let has_earlier = database.exists();
        // SQLite would apply the replaced catalogue's log to the new file, so that moves too.
        for suffix in ["", "-wal", "-shm"] {
            let [from, to] = [database, &kept].map(|path| with_suffix(path, suffix));
            let moved = if from.exists() || !has_earlier { fs::rename(&from, &to) } else { fs::remove_file(&to) };
            moved.or_else(
                |error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(failed(&from)(error)) },
            )?;
        }
        fs::rename(&copy, database).map_err(failed(database))?;
        Ok((agents, has_earlier.then_some(kept)))
    }
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// This reads every page, and takes in the log of a database that was copied with one.
async fn copy_catalogue(backup: &Path, copy: &Path) -> Result<(), DbErr> {
    let file = backup.to_owned();
    let mut options = ConnectOptions::new("sqlite:backup");
    options.sqlx_logging(false).map_sqlx_sqlite_opts(move |sqlite| sqlite.filename(&file).read_only(true));
    let db = Database::connect(options).await?;
    // An empty file is a database too.
    db.execute_unprepared("SELECT 1 FROM agents, changes, seaql_migrations LIMIT 1").await?;
    let name = copy.to_string_lossy().into_owned().into();
    db.execute_raw(Statement::from_sql_and_values(DbBackend::Sqlite, "VACUUM INTO ?", [name])).await?;
    db.close().await
}
