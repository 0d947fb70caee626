//! Fills the catalogue from the registry's state, while logs are missing or far behind.

use super::contracts::has_multicall;
use super::error::Result;
use super::pass::Pass;
use super::tokens;
use crate::agent::Reading;
use crate::store::ReadingProgress;

const TOKENS_PER_MULTICALL: u64 = 200;
/// Their calls fill one batch.
const MOST_TOKENS_READ_SINGLY: u64 = 32;

/// Turns reading on, and says whether it was off.
pub async fn begin(pass: &mut Pass<'_>) -> Result<bool> {
    let coverage = &mut pass.cursor.coverage;
    if coverage.reading.is_some() {
        return Ok(false);
    }
    tracing::info!(chain_id = pass.chain.id, "reading the registry's state, since its logs are missing or slow");
    (coverage.reading, coverage.has_readings) = (Some(ReadingProgress::default()), true);
    pass.save_coverage().await.map(|()| true)
}

/// Once the logs are whole, they alone make the agents, as in a plain sync.
pub async fn end(pass: &mut Pass<'_>) -> Result<()> {
    if !pass.cursor.coverage.has_readings {
        return Ok(());
    }
    pass.store.drop_readings(pass.chain.id).await?;
    (pass.cursor.coverage.reading, pass.cursor.coverage.has_readings) = (None, false);
    pass.save_coverage().await
}

/// Reads the ids that were never read. False if the pass's time was up before the last.
pub async fn read_new_ids(pass: &mut Pass<'_>) -> Result<bool> {
    let mut progress = pass.cursor.coverage.reading.unwrap_or_default();
    // Without Multicall3 each id past the last costs three calls, so pages start small.
    let mut page = 1;
    let mut may_be_at_end = true;
    loop {
        if may_be_at_end && !tokens::exists(pass.node, progress.next_new_id).await? {
            // Some registries count from 1.
            if progress.next_new_id > 0 || !tokens::exists(pass.node, 1).await? {
                return Ok(true);
            }
            progress.next_new_id = 1;
        }
        if has_multicall(pass.node).await? {
            page = TOKENS_PER_MULTICALL;
        }
        let first = progress.next_new_id;
        let tokens = tokens::read(pass.node, first..first + page, pass.head_block()).await?;
        if tokens.is_empty() {
            return Ok(true);
        }
        progress.next_new_id += tokens.len() as u64;
        may_be_at_end = (tokens.len() as u64) < page;
        page = (2 * page).min(MOST_TOKENS_READ_SINGLY);
        commit(pass, progress, tokens).await?;
        if !pass.has_time() {
            return Ok(false);
        }
    }
}

/// Reads the next few old ids again, since nothing else would show that they changed.
/// It stops after about `most_calls`, or at the last id.
pub async fn reread_old_ids(pass: &mut Pass<'_>, most_calls: u64) -> Result<()> {
    let mut progress = pass.cursor.coverage.reading.unwrap_or_default();
    let page = if has_multicall(pass.node).await? { TOKENS_PER_MULTICALL } else { 1 };
    let last_call = pass.node.rpc.calls_sent() + most_calls;
    while pass.node.rpc.calls_sent() < last_call && progress.next_new_id > 0 {
        let first = progress.next_old_id;
        let tokens = tokens::read(pass.node, first..progress.next_new_id.min(first + page), pass.head_block()).await?;
        progress.next_old_id = (first + tokens.len().max(1) as u64) % progress.next_new_id;
        commit(pass, progress, tokens).await?;
        if progress.next_old_id == 0 {
            break;
        }
    }
    Ok(())
}

async fn commit(pass: &mut Pass<'_>, progress: ReadingProgress, tokens: Vec<(u64, Reading)>) -> Result<()> {
    pass.cursor.coverage.reading = Some(progress);
    Ok(pass.store.advance_reading(&pass.cursor, tokens).await?)
}
