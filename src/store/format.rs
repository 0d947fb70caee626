//! Brings the database up to this release's format, and keeps this release away from a newer one.

use sea_orm::{ConnectionTrait, DbBackend, EntityTrait, Statement};

use super::bookmarks::{Bookmark, PLAN};
use super::entities::applied_migrations;
use super::{Result, Store, StoreError, bulk, log, random_tag};
use crate::document::{Cause, PLAN_VERSION};
use crate::migrations::{CREATE_HISTORY, MIGRATIONS, RECORDS_ADD_UP, REPUTATION, SAFE_DEFAULTS};

/// The version of all JSON in the store. Raise it when a release writes a field or a variant that
/// the release before would drop or refuse.
pub const FORMAT: i64 = 3;

/// Fails if a newer release has used the database, and otherwise gives the stored format.
pub(super) async fn check(db: &impl ConnectionTrait) -> Result<i64> {
    let sql = "SELECT version, (SELECT COUNT(*) FROM seaql_migrations) FROM stored_format";
    let row = db.query_one_raw(Statement::from_string(db.get_database_backend(), sql)).await?;
    let row = row.ok_or_else(|| StoreError::Unreadable("it names no format".to_owned()))?;
    let (format, migrations): (i64, i64) = (row.try_get_by_index(0)?, row.try_get_by_index(1)?);
    if migrations > MIGRATIONS.len() as i64 {
        known_migrations(db).await?;
    }
    if format > FORMAT {
        return Err(StoreError::Newer(format!("format {format}")));
    }
    Ok(format)
}

/// How many migrations have been applied. Fails if one is unknown.
async fn known_migrations(db: &impl ConnectionTrait) -> Result<usize> {
    let applied = applied_migrations::Entity::find().all(db).await?;
    match applied.iter().find(|row| MIGRATIONS.iter().all(|migration| migration.name != row.version)) {
        Some(unknown) => Err(StoreError::Newer(format!("migration `{}`", unknown.version))),
        None => Ok(applied.len()),
    }
}

impl Store {
    /// Fails once a newer release has upgraded the database. What was read before a success is in a known format.
    pub async fn check_format(&self) -> Result<()> {
        check(&self.reader).await.map(drop)
    }

    pub(super) async fn upgrade(&self) -> Result<()> {
        // An up-to-date database is opened without the write lock. Any fault is met again below.
        if check(&self.reader).await.is_ok_and(|format| format == FORMAT)
            && known_migrations(&self.reader).await? == MIGRATIONS.len()
        {
            return Ok(());
        }
        let mut txn = self.lock().await?;
        txn.cause = Cause::Bookkeeping;
        txn.db.execute_unprepared(CREATE_HISTORY).await?;
        let is_sqlite = txn.db.get_database_backend() == DbBackend::Sqlite;
        let applied = known_migrations(&txn.db).await?;
        for migration in &MIGRATIONS[applied..] {
            txn.db.execute_unprepared(&migration.statements(is_sqlite, random_tag())).await?;
            let row = applied_migrations::Model { version: migration.name.to_owned(), applied_at: self.clock.now() };
            bulk::upsert(&txn.db, &[row]).await?;
        }
        check(&txn.db).await?;
        for migration in &MIGRATIONS[applied..] {
            match migration.name {
                REPUTATION => txn.tally_stored_feedback().await?,
                RECORDS_ADD_UP => txn.note_bare_ids().await?,
                SAFE_DEFAULTS => txn.hide_stored_secrets().await?,
                _ => {}
            }
        }
        txn.db.execute_unprepared(&format!("UPDATE stored_format SET version = {FORMAT}")).await?;
        if applied == 0 {
            // A new catalogue has no agent to plan again.
            let position = log::head(&txn.db).await?;
            txn.put_bookmark(PLAN, &Bookmark { version: PLAN_VERSION, position, scan: None }).await?;
        }
        txn.commit().await.map(drop)
    }
}
