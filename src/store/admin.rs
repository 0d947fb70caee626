//! Whole-catalogue jobs: shrinking, backing up, and copying to another database.

use std::path::Path;

use sea_orm::{
    ConnectionTrait, DatabaseTransaction, DbBackend, EntityTrait, IsolationLevel, Statement, TransactionTrait,
};

use super::entities::{
    agent_events, agents, bare_ids, block_sweeps, blocks, bookmarks, catalogue_id, chain_checkpoints, chain_records,
    chain_undos, chains, changes, departures, embedding_models, embeddings, fetch_links, fetches, health_spans,
    host_pauses, listed_servers, presences, pulled_agents, pulls, reviewers, shared_texts, tag_totals,
};
use super::{Result, Store, StoreError, bulk};

const LEAST_FREED_BYTES: i64 = 4 << 20;

impl Store {
    /// Rewrites a SQLite file that is more than half free. Less than that is soon used again, and not
    /// worth the wait of every writer. PostgreSQL sees to its own files.
    pub(super) async fn shrink_file(&self) -> Result<()> {
        if self.turnstile.is_none() {
            return Ok(());
        }
        let is_mostly_free = format!(
            "SELECT 1 FROM pragma_freelist_count, pragma_page_count, pragma_page_size
             WHERE 2 * freelist_count > page_count AND freelist_count * page_size > {LEAST_FREED_BYTES}"
        );
        if self.reader.query_one_raw(Statement::from_string(DbBackend::Sqlite, is_mostly_free)).await?.is_some() {
            let _place = self.write_queue.lock().await;
            // The rewritten copy may be far larger than the memory.
            let rewritten = self.writer.execute_unprepared("PRAGMA temp_store = FILE; VACUUM").await;
            self.writer.execute_unprepared("PRAGMA temp_store = MEMORY; PRAGMA wal_checkpoint(PASSIVE)").await?;
            rewritten?;
        }
        Ok(())
    }

    /// Writes a consistent copy of a SQLite catalogue, while others go on using it.
    pub async fn back_up(&self, file: &Path) -> Result<()> {
        if self.turnstile.is_none() {
            return Err(StoreError::Refused("`backup` is for SQLite; back up PostgreSQL with pg_dump".to_owned()));
        }
        let name = file.to_string_lossy().into_owned().into();
        self.reader.execute_raw(Statement::from_sql_and_values(DbBackend::Sqlite, "VACUUM INTO ?", [name])).await?;
        Ok(())
    }

    /// Copies one snapshot of everything into an unused catalogue, wholly or not at all.
    pub async fn copy_to(&self, destination: &Store) -> Result<u64> {
        let isolation = self.turnstile.is_none().then_some(IsolationLevel::RepeatableRead);
        let from = self.reader.begin_with_config(isolation, None).await?;
        let txn = destination.begin().await?;
        let to = &txn.db;
        if super::log::head(to).await?.seq > 0 {
            return Err(StoreError::Refused(
                "the destination already holds a catalogue; copy into an empty database".to_owned(),
            ));
        }
        copy_table::<changes::Entity>(&from, to).await?;
        copy_table::<bookmarks::Entity>(&from, to).await?;
        copy_table::<embedding_models::Entity>(&from, to).await?;
        copy_table::<embeddings::Entity>(&from, to).await?;
        copy_table::<fetches::Entity>(&from, to).await?;
        copy_table::<fetch_links::Entity>(&from, to).await?;
        copy_table::<agent_events::Entity>(&from, to).await?;
        copy_table::<health_spans::Entity>(&from, to).await?;
        copy_table::<listed_servers::Entity>(&from, to).await?;
        copy_table::<presences::Entity>(&from, to).await?;
        copy_table::<blocks::Entity>(&from, to).await?;
        copy_table::<block_sweeps::Entity>(&from, to).await?;
        copy_table::<host_pauses::Entity>(&from, to).await?;
        copy_table::<pulls::Entity>(&from, to).await?;
        copy_table::<pulled_agents::Entity>(&from, to).await?;
        copy_table::<catalogue_id::Entity>(&from, to).await?;
        copy_table::<departures::Entity>(&from, to).await?;
        copy_table::<bare_ids::Entity>(&from, to).await?;
        copy_table::<chains::Entity>(&from, to).await?;
        copy_table::<chain_checkpoints::Entity>(&from, to).await?;
        copy_table::<chain_undos::Entity>(&from, to).await?;
        copy_table::<chain_records::Entity>(&from, to).await?;
        copy_table::<reviewers::Entity>(&from, to).await?;
        copy_table::<tag_totals::Entity>(&from, to).await?;
        copy_table::<shared_texts::Entity>(&from, to).await?;
        let copied = copy_table::<agents::Entity>(&from, to).await?;
        txn.commit().await.map(|_| copied)
    }
}

async fn copy_table<E: EntityTrait>(from: &DatabaseTransaction, to: &DatabaseTransaction) -> Result<u64> {
    E::delete_many().exec(to).await?;
    let mut copied = 0;
    let mut last = None;
    loop {
        // Few rows, since each may hold a whole document.
        let mut rows = bulk::page_after(from, E::find(), last.as_ref(), 100).await?;
        bulk::upsert(to, &rows).await?;
        copied += rows.len() as u64;
        last = rows.pop();
        if last.is_none() {
            return Ok(copied);
        }
    }
}
