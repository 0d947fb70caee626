//! Tokens as the registry's state gave them, and which tokens the logs have shown.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{ChainCursor, Result, Store, Txn};
use crate::agent::{AgentKey, ChainState, Reading, Sources};
use crate::document::Cause;

impl Txn<'_> {
    /// A reading that only confirms what is stored changes nothing.
    async fn put_readings(&mut self, chain_id: i64, registry: &str, readings: Vec<(u64, Reading)>) -> Result<()> {
        let mut readings: BTreeMap<_, _> =
            readings.into_iter().map(|(id, reading)| (AgentKey::token(chain_id, id), reading)).collect();
        let keys = readings.keys().cloned().collect();
        let put = |key: &AgentKey, sources: &mut Sources| {
            let Some(reading) = readings.remove(key) else { return };
            let state = sources.chain.get_or_insert_with(|| ChainState::new(registry));
            let read = (reading.owner.as_ref(), reading.wallet.as_ref(), reading.uri.as_ref());
            if read != (state.current_owner(), state.current_wallet(), state.current_uri()) {
                state.reading = Some(reading);
            }
        };
        self.edit_each(keys, put).await.map(drop)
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
            txn.cause = Cause::Bookkeeping;
            txn.edit_each(page.iter().map(|stored| stored.key.clone()).collect(), |_, sources| {
                let logged = sources.chain.take().map(|state| ChainState { reading: None, ..state });
                sources.chain = logged.filter(|state| *state != ChainState::new(&state.registry));
            })
            .await?;
            txn.commit().await?;
            page = self.scan(Some(chain_id), Some(&last.key)).await?;
        }
        Ok(())
    }

    /// Those of these ids whose registration a log has shown, in order, each with its block.
    pub async fn logged_registrations(&self, chain_id: i64, ids: Range<u64>) -> Result<Vec<(u64, i64)>> {
        let mut keys: Vec<AgentKey> = ids.map(|id| AgentKey::token(chain_id, id)).collect();
        let mut logged = Vec::new();
        while !keys.is_empty() {
            let (found, count) = super::agents::find_first(&self.reader, &keys, |key| vec![key.clone()]).await?;
            keys.drain(..count);
            for stored in found {
                let block = stored.parse()?.chain.and_then(|state| state.created_at_block);
                logged.extend(stored.key.id.small_token().zip(block));
            }
        }
        logged.sort_unstable();
        Ok(logged)
    }
}
