//! Takes a change of the blocks, or of the sources' order, to every stored agent.

use sea_orm::EntityTrait;

use super::blocks::Blocks;
use super::entities::block_sweeps::{Entity, Model};
use super::pulls::SourceOrder;
use super::{Result, Store, Txn, bulk, random_tag};
use crate::agent::AgentKey;

impl Txn<'_> {
    pub(super) async fn begin_sweep(&self) -> Result<()> {
        Entity::delete_many().exec(&self.db).await?;
        bulk::upsert(&self.db, &[Model { id: random_tag(), ..Model::default() }]).await
    }
}

impl Store {
    /// Gives how many agents the latest sweep changed in all. Its progress is stored, so any process
    /// can go on where another was killed.
    pub async fn finish_sweep(&self) -> Result<usize> {
        loop {
            let Some(sweep) = Entity::find().one(&self.reader).await? else { return Ok(0) };
            if sweep.is_finished {
                return Ok(sweep.changed_agents as usize);
            }
            let last_read: Option<AgentKey> = sweep.last_read.as_ref().and_then(|key| key.parse().ok());
            let page = self.scan(None, last_read.as_ref()).await?;
            let blocks = Blocks::load(&self.reader, page.iter().map(|stored| &stored.key)).await?;
            let order = SourceOrder::load(&self.reader).await?;
            let mut affected = Vec::new();
            for stored in &page {
                let sources = stored.parse()?;
                if !order.holds_for(&sources) || sources.blocked != blocks.cover(&stored.key, &sources) {
                    affected.push(stored.key.clone());
                }
            }
            let mut txn = self.begin().await?;
            if Entity::find().one(&txn.db).await?.as_ref() == Some(&sweep) {
                let changed_agents = sweep.changed_agents + txn.replan(affected).await? as i64;
                let last_read = page.last().map(|stored| stored.key.to_string());
                let further = Model { is_finished: page.is_empty(), last_read, changed_agents, ..sweep };
                bulk::upsert(&txn.db, &[further]).await?;
                txn.commit().await?;
            }
        }
    }
}
