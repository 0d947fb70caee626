//! Who follows each chain, and how is that going?

use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder};
use serde::Serialize;
use strum::{EnumIter, EnumString, IntoStaticStr};

use super::entities::chains;
use super::{ChainCursor, LEASE_SECONDS, Result, Store, bulk};

/// After a run of `index`, the chain counts as followed for twice the time since the run before, or this long.
const SHORTEST_WAIT_FOR_NEXT_RUN: i64 = 2 * 3600;
const LONGEST_WAIT_FOR_NEXT_RUN: i64 = 14 * 86_400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, EnumIter, EnumString, IntoStaticStr)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum SyncState {
    Syncing,
    Current,
    Stalled,
    Throttled,
    Failing,
    Incomplete,
    NotFollowed,
}

impl SyncState {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ChainStatus {
    pub chain_id: i64,
    pub indexed_block: Option<i64>,
    pub head_block: Option<i64>,
    /// The reason, where it is a fault.
    pub error: Option<String>,
    pub skipped_logs: i64,
    pub state: SyncState,
    /// Why the state is not `Current`.
    pub reason: Option<String>,
    /// When a poll last succeeded.
    pub polled_at: Option<i64>,
}

/// How a poll ended.
#[derive(Clone, Debug, PartialEq)]
pub struct ChainReport {
    pub state: SyncState,
    pub reason: Option<String>,
    pub head_block: Option<i64>,
    /// `None` if the poll failed.
    pub polled_at: Option<i64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Following {
    /// As `serve` does.
    Continuous,
    /// As `index` does, which is expected to run again.
    Once,
}

fn is_followed(row: &chains::Model, now: i64) -> bool {
    row.leased_until.max(row.followed_until) > now
}

fn status_of(row: chains::Model, now: i64) -> ChainStatus {
    let reported: Option<SyncState> = row.state.as_deref().and_then(|name| name.parse().ok());
    let error = row.error.clone().filter(|_| reported != Some(SyncState::Syncing));
    let (state, reason) = match reported {
        _ if !is_followed(&row, now) => {
            (SyncState::NotFollowed, Some("no server follows it, and `index` has not run for it lately".to_owned()))
        }
        Some(state) => (state, row.error),
        None => (SyncState::Syncing, Some("the first poll has not ended yet".to_owned())),
    };
    let chains::Model { chain_id, indexed_block, head_block, skipped_logs, polled_at, .. } = row;
    ChainStatus { chain_id, indexed_block, head_block, error, skipped_logs, state, reason, polled_at }
}

impl Store {
    /// The chains that are or were followed.
    pub async fn chain_statuses(&self) -> Result<Vec<ChainStatus>> {
        let followed = chains::Entity::find().filter(chains::Column::LeaseHolder.is_not_null());
        let rows = followed.order_by_asc(chains::Column::ChainId).all(&self.reader).await?;
        Ok(rows.into_iter().map(|row| status_of(row, self.clock.now())).collect())
    }

    /// Takes or renews the right to follow a chain. False while another process has it.
    pub async fn hold_chain(&self, chain_id: i64, registry: &str, holder: i64, following: Following) -> Result<bool> {
        let txn = self.begin().await?;
        let mut row = txn.chain_bound_to(chain_id, registry).await?;
        let now = self.clock.now();
        if row.lease_holder != Some(holder) {
            if row.leased_until > now {
                return Ok(false);
            }
            if !is_followed(&row, now) {
                (row.state, row.error) = (None, None);
            }
            let since_last_run = row.polled_at.map_or(0, |polled_at| now - polled_at);
            let wait = (2 * since_last_run).clamp(SHORTEST_WAIT_FOR_NEXT_RUN, LONGEST_WAIT_FOR_NEXT_RUN);
            row.followed_until = if following == Following::Once { now + wait } else { 0 };
        }
        (row.lease_holder, row.leased_until) = (Some(holder), now + LEASE_SECONDS);
        bulk::upsert(&txn.db, &[row]).await?;
        txn.commit().await.map(|_| true)
    }

    /// Changes the chain's row, if it has one.
    async fn update_chain(&self, chain_id: i64, change: impl FnOnce(&mut chains::Model)) -> Result<()> {
        let txn = self.begin().await?;
        let Some(mut row) = chains::Entity::find_by_id(chain_id).one(&txn.db).await? else { return Ok(()) };
        change(&mut row);
        bulk::upsert(&txn.db, &[row]).await?;
        txn.commit().await.map(drop)
    }

    pub async fn release_chain(&self, chain_id: i64, holder: i64) -> Result<()> {
        let release = |row: &mut chains::Model| {
            if row.lease_holder == Some(holder) {
                row.leased_until = 0;
                // The run itself may have taken longer than the wait for the next one.
                if row.followed_until > 0 {
                    row.followed_until = row.followed_until.max(self.clock.now() + SHORTEST_WAIT_FOR_NEXT_RUN);
                }
            }
        };
        self.update_chain(chain_id, release).await
    }

    pub async fn report_chain(&self, chain_id: i64, holder: i64, report: ChainReport) -> Result<()> {
        let record = |row: &mut chains::Model| {
            if row.lease_holder == Some(holder) {
                (row.state, row.error) = (Some(report.state.name().to_owned()), report.reason);
                row.head_block = report.head_block.or(row.head_block);
                row.polled_at = report.polled_at.or(row.polled_at);
                row.leased_until = self.clock.now() + LEASE_SECONDS;
            }
        };
        self.update_chain(chain_id, record).await
    }

    /// Asks whichever process follows the chain to poll now.
    pub async fn want_block(&self, chain_id: i64, block: i64) -> Result<()> {
        self.update_chain(chain_id, |row| row.wanted_block = Some(block)).await
    }

    pub async fn wanted_block(&self, chain_id: i64) -> Result<Option<i64>> {
        Ok(chains::Entity::find_by_id(chain_id).one(&self.reader).await?.and_then(|row| row.wanted_block))
    }

    /// Where the chain stands, whoever follows it.
    pub async fn chain_cursor(&self, chain_id: i64) -> Result<Option<ChainCursor>> {
        let row = chains::Entity::find_by_id(chain_id).one(&self.reader).await?;
        row.as_ref().map(ChainCursor::of).transpose()
    }
}
