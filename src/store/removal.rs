//! Removes whole agents, or only what a chain or an import gave.

use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use super::entities::{chain_records, chains};
use super::{LEASE_SECONDS, Result, Store, Txn, bulk, random_tag};
use crate::agent::{AgentKey, Ratings, Sources};

/// What to take from an agent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Everything,
    Imported,
    OnChain,
}

impl Txn<'_> {
    /// Gives how many of the agents had that part.
    async fn remove(&mut self, keys: impl IntoIterator<Item = AgentKey>, part: Part) -> Result<usize> {
        let mut keys = Vec::from_iter(keys);
        let mut removed = 0;
        while let Some(mut edits) = self.load_next(&mut keys).await? {
            for (key, sources) in edits.iter_mut() {
                self.take_part(key, sources, part).await?;
            }
            removed += self.save(edits).await?.len();
        }
        Ok(removed)
    }

    async fn take_part(&self, key: &AgentKey, sources: &mut Sources, part: Part) -> Result<()> {
        if let Some(chain) = sources.chain.take_if(|_| part != Part::Imported) {
            sources.ratings = Ratings::default();
            if chain.reputation.count > 0 {
                self.forget_reputation(key).await?;
            }
            let records = chain_records::Entity::delete_many().filter(chain_records::Column::ChainId.eq(key.chain_id));
            records.filter(chain_records::Column::AgentId.eq(key.id.to_string())).exec(&self.db).await?;
        }
        match part {
            Part::Everything => *sources = Sources::default(),
            Part::Imported => sources.imported = None,
            Part::OnChain => {}
        }
        Ok(())
    }
}

impl Store {
    /// Gives how many of the agents had that part.
    pub async fn remove_agents(&self, keys: &[AgentKey], part: Part) -> Result<usize> {
        let mut txn = self.begin().await?;
        let removed = txn.remove(keys.iter().cloned(), part).await?;
        if part == Part::Everything {
            // The history quotes what the operator wants gone, and would show again if the agent came back.
            for key in keys {
                txn.forget_events(key).await?;
            }
        }
        txn.commit().await.map(|_| removed)
    }

    /// Takes one part from all of a chain's agents. Without what it said on chain, following it starts afresh.
    pub async fn remove_from_chain(&self, chain_id: i64, part: Part) -> Result<usize> {
        let mut removed = 0;
        let mut last = None;
        let mut imports_name_registry = false;
        let lease_holder = Some(random_tag());
        loop {
            let mut txn = self.begin().await?;
            let row = chains::Entity::find_by_id(chain_id).one(&txn.db).await?;
            let page = super::agents::scan(&txn.db, Some(chain_id), last.as_ref()).await?;
            if page.is_empty() {
                if let Some(row) = row.filter(|row| part != Part::Imported || !is_followed(row)) {
                    txn.forget_chain_history(chain_id, i64::MIN).await?;
                    bulk::delete(&txn.db, std::slice::from_ref(&row)).await?;
                    if imports_name_registry && part == Part::OnChain {
                        txn.bind_registry(chain_id, &row.registry).await?;
                    }
                }
                return txn.commit().await.map(|_| removed);
            }
            if let Some(row) = row.filter(|_| part != Part::Imported) {
                // A follower must not add agents behind the scan, so its lease is taken.
                let leased_until = self.clock.now() + LEASE_SECONDS;
                bulk::upsert(&txn.db, &[chains::Model { lease_holder, leased_until, ..row }]).await?;
            }
            for stored in &page {
                imports_name_registry |= stored.parse()?.imported.is_some_and(|record| record.registry.is_some());
            }
            last = page.last().map(|stored| stored.key.clone());
            removed += txn.remove(page.into_iter().map(|stored| stored.key), part).await?;
            txn.commit().await?;
        }
    }
}

/// An import that names a registry makes a row too.
fn is_followed(row: &chains::Model) -> bool {
    row.indexed_block.is_some() || row.coverage.is_some() || row.state.is_some() || row.lease_holder.is_some()
}
