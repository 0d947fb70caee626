//! Tokens as the registry's state gave them, and which tokens the logs have shown.

use std::ops::Range;

use super::{ChainCursor, Result, Store, Txn};
use crate::agent::{AgentKey, ChainState, Reading};

impl Txn<'_> {
    /// A reading that only confirms what is stored changes nothing.
    async fn put_readings(&mut self, chain_id: i64, registry: &str, readings: Vec<(u64, Reading)>) -> Result<()> {
        let mut edits = self.load(readings.iter().map(|(id, _)| AgentKey::token(chain_id, *id))).await?;
        for (id, reading) in readings {
            let Some(sources) = edits.get(&AgentKey::token(chain_id, id)) else { continue };
            let state = sources.chain.get_or_insert_with(|| ChainState::new(registry));
            let read = (reading.owner.as_ref(), reading.wallet.as_ref(), reading.uri.as_ref());
            if read != (state.current_owner(), state.current_wallet(), state.current_uri()) {
                state.reading = Some(reading);
            }
        }
        self.save(edits).await.map(drop)
    }
}

impl Store {
    /// Commits tokens together with the cursor's progress in reading them.
    pub async fn advance_reading(&self, cursor: &ChainCursor, readings: Vec<(u64, Reading)>) -> Result<()> {
        let mut txn = self.begin().await?;
        let row = txn.chain_at(cursor).await?;
        txn.put_readings(cursor.chain_id, &row.registry, readings).await?;
        txn.put_cursor(cursor, row).await?;
        txn.commit().await.map(drop)
    }

    /// For a token that was read on request, by a process that need not hold the chain.
    pub async fn put_reading(&self, chain_id: i64, id: u64, reading: Reading) -> Result<()> {
        let mut txn = self.begin().await?;
        let Some(registry) = txn.bound_registry(chain_id).await? else { return Ok(()) };
        txn.put_readings(chain_id, &registry, vec![(id, reading)]).await?;
        txn.commit().await.map(drop)
    }

    /// Leaves each of a chain's agents as its logs alone make it. Safe to repeat after a crash.
    pub async fn drop_readings(&self, chain_id: i64) -> Result<()> {
        let mut page = self.scan(Some(chain_id), None).await?;
        while let Some(last) = page.last() {
            let mut txn = self.begin().await?;
            let mut edits = txn.load(page.iter().map(|stored| stored.key.clone())).await?;
            for (_, sources) in edits.iter_mut() {
                let logged = sources.chain.take().map(|state| ChainState { reading: None, ..state });
                sources.chain = logged.filter(|state| *state != ChainState::new(&state.registry));
            }
            txn.save(edits).await?;
            txn.commit().await?;
            page = self.scan(Some(chain_id), Some(&last.key)).await?;
        }
        Ok(())
    }

    /// Those of these ids whose registration a log has shown, in order, each with its block.
    pub async fn logged_registrations(&self, chain_id: i64, ids: Range<u64>) -> Result<Vec<(u64, i64)>> {
        let keys: Vec<AgentKey> = ids.map(|id| AgentKey::token(chain_id, id)).collect();
        let mut logged = Vec::new();
        for stored in super::agents::find(&self.reader, keys.iter()).await? {
            let block = stored.parse()?.chain.and_then(|state| state.created_at_block);
            logged.extend(stored.key.id.small_token().zip(block));
        }
        logged.sort_unstable();
        Ok(logged)
    }
}
