//! Remembers when agents that have gone were first stored, and last changed, so that one that comes back is not new.

use std::collections::HashMap;

use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use super::entities::departures::{Column, Entity, Model};
use super::keys::stored_key;
use super::{Result, Txn, bulk};
use crate::agent::{AgentKey, Sources};

const KEPT_SECONDS: i64 = 365 * 86_400;

fn row_of(key: &AgentKey) -> Model {
    Model { chain_id: key.chain_id, agent_id: key.id.to_string(), ..Model::default() }
}

impl Txn<'_> {
    /// Takes agents before and after a change. Gives the row of each that has come back.
    pub(super) async fn note_departures<'a>(
        &self,
        changes: impl Iterator<Item = (&'a AgentKey, &'a Sources, &'a Sources)>,
    ) -> Result<HashMap<AgentKey, Model>> {
        let now = self.store.clock.now();
        let mut arrived = Vec::new();
        let mut left = Vec::new();
        for (key, before, after) in changes {
            match (before.has_identity(), after.has_identity()) {
                (false, true) => arrived.push(key),
                // Each registration through a protocol is a new one.
                (true, false) if before.listing.is_none() => {
                    let (first_stored_at, last_changed_at) = (before.first_stored_at, before.past.last_changed_at);
                    left.push(Model { first_stored_at, last_changed_at, left_at: now, ..row_of(key) });
                }
                _ => {}
            }
        }
        if !left.is_empty() {
            Entity::delete_many().filter(Column::LeftAt.lt(now - KEPT_SECONDS)).exec(&self.db).await?;
            bulk::upsert(&self.db, &left).await?;
        }
        if arrived.is_empty() || Entity::find().one(&self.db).await?.is_none() {
            return Ok(HashMap::new());
        }
        let arrived: Vec<Model> = arrived.into_iter().map(row_of).collect();
        let returned = bulk::find_like::<Entity>(&self.db, &arrived).await?;
        bulk::delete(&self.db, &returned).await?;
        returned.into_iter().map(|row| Ok((stored_key(row.chain_id, &row.agent_id)?, row))).collect()
    }
}
