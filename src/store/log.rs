//! Reads and prunes the change log.

use std::fmt;
use std::str::FromStr;

use futures_util::TryStreamExt;
use sea_orm::sea_query::Expr;
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, Statement, StreamTrait,
};
use serde::{Deserialize, Serialize};

use super::entities::changes;
use super::keys::stored_key;
use super::{BATCH_BYTES, Result, Store, StoreError, shared_texts};
use crate::agent::AgentKey;

/// One entry of one database's log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LogPosition {
    pub seq: i64,
    pub tag: i64,
}

impl fmt::Display for LogPosition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}-{:x}", self.seq, self.tag)
    }
}

impl FromStr for LogPosition {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (seq, tag) = text.split_once('-').unwrap_or_default();
        Ok(Self { seq: seq.parse()?, tag: i64::from_str_radix(tag, 16)? })
    }
}

/// An agent's `Sources`, as JSON, on either side of one entry.
#[derive(Clone, Debug)]
pub struct LogEntry {
    pub position: LogPosition,
    pub logged_at: i64,
    pub key: AgentKey,
    pub is_new: bool,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl LogEntry {
    pub fn bytes(&self) -> usize {
        self.before.iter().chain(&self.after).map(String::len).sum()
    }
}

/// Entries that follow one another in the log.
pub struct LogPage {
    pub entries: Vec<LogEntry>,
    /// The read stopped at a limit, so the log may go on.
    pub is_full: bool,
}

pub(super) async fn head(db: &impl ConnectionTrait) -> Result<LogPosition> {
    let newest = changes::Entity::find().order_by_desc(changes::Column::Seq);
    let newest =
        newest.select_only().columns([changes::Column::Seq, changes::Column::Tag]).into_tuple().one(db).await?;
    let (seq, tag) = newest.ok_or_else(|| StoreError::Unreadable("the change log has no first entry".to_owned()))?;
    Ok(LogPosition { seq, tag })
}

/// Gives how many there were.
pub(super) async fn delete_entries(db: &impl ConnectionTrait, is_stale: Expr) -> Result<u64> {
    use changes::Column;
    let sharing = changes::Entity::find().filter(is_stale.clone());
    let sharing = sharing.filter(Column::SourcesBefore.like(shared_texts::NAMES_A_TEXT)).select_only();
    let sharing: Vec<String> = sharing.column(Column::SourcesBefore).into_tuple().all(db).await?;
    shared_texts::release(db, &sharing).await?;
    Ok(changes::Entity::delete_many().filter(is_stale).exec(db).await?.rows_affected)
}

impl Store {
    pub async fn head(&self) -> Result<LogPosition> {
        head(&self.reader).await
    }

    /// Up to `limit` entries after `from`, or `None` if this log does not hold `from`: it was
    /// pruned, or comes from another database or from before a restore.
    pub async fn changes_after(&self, from: LogPosition, limit: i64, with_before: bool) -> Result<Option<LogPage>> {
        // One statement is one snapshot, so an entry's successor or current row is never missed.
        let sql = format!(
            "SELECT entry.seq, entry.tag, entry.logged_at, entry.chain_id, entry.agent_id, entry.previous_seq,
                    {before}, COALESCE(agent.sources, successor.sources_before)
             FROM changes entry
             LEFT JOIN agents agent
                 ON agent.chain_id = entry.chain_id AND agent.agent_id = entry.agent_id AND agent.seq = entry.seq
             LEFT JOIN changes successor ON successor.previous_seq = entry.seq
             WHERE entry.seq BETWEEN $1 AND $2
             ORDER BY entry.seq",
            before = if with_before { "entry.sources_before" } else { "CAST(NULL AS TEXT)" },
        );
        let bounds = [from.seq.into(), from.seq.saturating_add(limit).into()];
        let statement = Statement::from_sql_and_values(self.reader.get_database_backend(), sql, bounds);
        let mut rows = Box::pin(self.reader.stream_raw(statement).await?);
        let position = |row: &sea_orm::QueryResult| -> Result<LogPosition> {
            Ok(LogPosition { seq: row.try_get_by_index(0)?, tag: row.try_get_by_index(1)? })
        };
        if rows.try_next().await?.as_ref().map(position).transpose()? != Some(from) {
            return Ok(None);
        }
        let mut entries = Vec::new();
        let mut bytes = 0;
        while bytes < BATCH_BYTES
            && let Some(row) = rows.try_next().await?
        {
            let change = LogEntry {
                position: position(&row)?,
                logged_at: row.try_get_by_index(2)?,
                key: stored_key(row.try_get_by_index(3)?, &row.try_get_by_index::<String>(4)?)?,
                is_new: row.try_get_by_index::<Option<i64>>(5)?.is_none(),
                before: row.try_get_by_index(6)?,
                after: row.try_get_by_index(7)?,
            };
            bytes +=
                change.before.iter().chain(&change.after).map(|side| shared_texts::whole_length(side)).sum::<usize>();
            entries.push(change);
        }
        // Its connection is needed for the texts.
        drop(rows);
        let sides = entries.iter_mut().flat_map(|entry| entry.before.iter_mut().chain(&mut entry.after)).collect();
        shared_texts::restore(&self.reader, sides).await?;
        Ok(Some(LogPage { is_full: bytes >= BATCH_BYTES || entries.len() as i64 == limit, entries }))
    }

    /// Deletes the entries older than `retention_seconds`, except the newest of them: a reader
    /// that stands there has missed nothing.
    pub async fn prune_log(&self, retention_seconds: i64) -> Result<u64> {
        use changes::Column;
        let cutoff = self.clock.now() - retention_seconds;
        let mut pruned = 0;
        loop {
            let oldest = changes::Entity::find().order_by_asc(Column::Seq).limit(2000).select_only();
            let oldest: Vec<(i64, i64)> =
                oldest.columns([Column::Seq, Column::LoggedAt]).into_tuple().all(&self.reader).await?;
            let expired = oldest.iter().take_while(|(_, logged_at)| *logged_at < cutoff);
            let Some((keep_from, _)) = expired.skip(1).last() else { break };
            let txn = self.begin().await?;
            pruned += delete_entries(&txn.db, Column::Seq.lt(*keep_from)).await?;
            txn.commit().await?;
        }
        if pruned > 0
            && let Err(error) = self.shrink_file().await
        {
            tracing::warn!(%error, "cannot give the database's free space back to the disk");
        }
        Ok(pruned)
    }
}
