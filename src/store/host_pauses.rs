//! Hosts that asked to be left alone. Kept here, so that the next run and other replicas respect it too.

use std::collections::HashMap;

use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use super::entities::host_pauses::{self, Column};
use super::{Result, Store, bulk};

impl Store {
    /// When each pause ends, by host.
    pub async fn host_pauses(&self) -> Result<HashMap<String, i64>> {
        let rows = host_pauses::Entity::find().filter(Column::EndsAt.gt(self.clock.now())).all(&self.reader).await?;
        Ok(rows.into_iter().map(|row| (row.host, row.ends_at)).collect())
    }

    pub async fn pause_hosts(&self, pauses: HashMap<String, i64>) -> Result<()> {
        let rows: Vec<_> = pauses.into_iter().map(|(host, ends_at)| host_pauses::Model { host, ends_at }).collect();
        let txn = self.begin().await?;
        host_pauses::Entity::delete_many().filter(Column::EndsAt.lte(self.clock.now())).exec(&txn.db).await?;
        bulk::upsert(&txn.db, &rows).await?;
        txn.commit().await.map(drop)
    }
}
