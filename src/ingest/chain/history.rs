//! Is history missing, and does a node have it? A pruned node answers an empty list for old blocks,
//! but ids have no gaps, so a registration that was never logged gives it away.

use super::error::Result;
use super::events;
use super::node::Node;
use super::pass::Pass;
use super::provider_errors::RpcError;
use super::tokens;
use crate::store::Coverage;

const IDS_PER_READ: u64 = 500;
/// The most ranges that are asked of a node to find out whether it has a missing registration.
const RANGES_PER_SEARCH: usize = 64;
/// A pool of pruned and full nodes could otherwise set off replays for ever.
const MOST_REPLAYS_PER_HOLE: usize = 3;

/// A token that has no log, and the block by which it existed.
#[derive(Clone, Copy)]
pub struct Suspect {
    id: u64,
    block: i64,
}

/// With the cursor at the head, this sets `missing_id`. It gives a suspect back if the token may
/// just be newer than the cursor, which the next pass will show.
pub async fn find_missing_id(pass: &mut Pass<'_>, earlier: Option<Suspect>) -> Result<Option<Suspect>> {
    let before = pass.cursor.coverage.clone();
    let id = first_unlogged_id(pass).await?;
    let is_passed = pass.cursor.coverage.highest_logged_id > Some(id);
    let mut missing_id = None;
    let mut suspect = None;
    if before.missing_id == Some(id) {
        missing_id = Some(id);
    } else if let Some(earlier) = earlier.filter(|earlier| earlier.id == id && earlier.block < pass.next_block()) {
        missing_id = Some(earlier.id);
    } else if exists(pass.node, id, is_passed).await? {
        let block = if is_passed { pass.head_block() } else { pass.node.head().await?.number.0 };
        if block < pass.next_block() { missing_id = Some(id) } else { suspect = Some(Suspect { id, block }) }
    }
    pass.cursor.coverage.missing_id = missing_id;
    if pass.cursor.coverage != before {
        pass.save_coverage().await?;
    }
    Ok(suspect)
}

/// Where the registry cannot be asked, a higher id in the logs decides.
async fn exists(node: &Node, id: u64, is_passed: bool) -> Result<bool, RpcError> {
    match tokens::exists(node, id).await {
        Err(error) if error.is_refusal() => Ok(is_passed),
        answer => answer,
    }
}

async fn first_unlogged_id(pass: &mut Pass<'_>) -> Result<u64> {
    loop {
        let coverage = &mut pass.cursor.coverage;
        let first = coverage.first_unlogged_id;
        let logged = pass.store.logged_registrations(pass.chain.id, first..first + IDS_PER_READ).await?;
        logged.iter().for_each(|(id, _)| coverage.note_registration(*id));
        if coverage.first_unlogged_id == 0 && coverage.missing_id.is_none() {
            // Some registries count from 1.
            let is_one_logged = logged.first().is_some_and(|(id, _)| *id == 1);
            let is_passed = coverage.highest_logged_id.is_some() && !is_one_logged;
            if !exists(pass.node, 0, is_passed).await? && (is_one_logged || exists(pass.node, 1, false).await?) {
                coverage.first_unlogged_id = 1;
            }
        }
        if coverage.first_unlogged_id == first {
            return Ok(first);
        }
    }
}

/// What an operator is told about a gap.
pub fn describe_gap(coverage: &Coverage, start_block: i64) -> String {
    match (coverage.missing_id, coverage.pruned_sentinel) {
        (Some(id), _) => format!(
            "no node has given the log of agent {id}'s registration, so old times and feedback are missing; add a node that has the logs from block {start_block} on, or set `start_block` to the block of the registry's deployment"
        ),
        (None, block) => format!(
            "the node had pruned block {}, so events after it may be missing; add a node that has those logs",
            block.unwrap_or(start_block)
        ),
    }
}

/// A block whose logs show that `node` could fill the gap.
pub async fn find_sentinel(pass: &Pass<'_>, node: &Node) -> Result<Option<i64>> {
    let coverage = &pass.cursor.coverage;
    let replays = coverage.replayed_for.iter().filter(|id| id.is_some() && **id == coverage.missing_id).count();
    if replays >= MOST_REPLAYS_PER_HOLE {
        return Ok(None);
    }
    // Its logs count only if it serves this chain.
    node.head().await?;
    let Some(missing_id) = coverage.missing_id else {
        let Some(block) = coverage.pruned_sentinel else { return Ok(None) };
        return Ok(node.has_logs_at(block).await?.then_some(block));
    };
    let before = pass.store.logged_registrations(pass.chain.id, missing_id.saturating_sub(1)..missing_id).await?;
    let mut from = before.first().map_or(pass.chain.start_block, |(_, block)| *block);
    let mut first_with_logs = None;
    for _ in 0..RANGES_PER_SEARCH {
        if from >= pass.next_block() {
            return Ok(None);
        }
        let stretch = node.stretch(from, pass.next_block() - 1, 1).await?;
        first_with_logs = first_with_logs.or(stretch.logs.first().map(|log| log.block_number.0));
        let events = stretch.logs.iter().filter_map(|log| events::decode(pass.chain, log).ok().flatten());
        if let Some(id) = events.filter_map(|event| event.registered_id()).find(|id| *id >= missing_id) {
            return Ok(first_with_logs.filter(|_| id == missing_id));
        }
        from = stretch.to + 1;
    }
    // Under a cap the search does not get far. Any log that old is then worth one attempt.
    Ok(first_with_logs.filter(|_| replays == 0))
}

/// Records that the blocks after the sentinel are about to be passed over, or read from a node that may lack them.
pub async fn lose_sentinel(pass: &mut Pass<'_>) -> Result<()> {
    let coverage = &mut pass.cursor.coverage;
    coverage.pruned_sentinel = coverage.pruned_sentinel.or(coverage.sentinel);
    if let Some(reading) = &mut coverage.reading {
        *reading = Default::default();
    }
    pass.save_coverage().await
}

/// Moves the cursor past the old blocks whose logs the node refuses.
pub async fn skip_pruned_blocks(pass: &mut Pass<'_>) -> Result<()> {
    let mut pruned = pass.next_block() - 1;
    let mut kept = pass.head_block() + 1;
    while kept - pruned > 1 {
        let middle = pruned.midpoint(kept);
        if pass.node.refuses_block(middle).await? { pruned = middle } else { kept = middle }
    }
    // A node that has gone down meanwhile refuses every block.
    pass.node.head().await?;
    if pruned < pass.next_block() {
        // It has every block, so it objected to the range's width.
        let blocks = pass.node.pace.lock().blocks().min(pass.blocks_left());
        let refusal = RpcError::TooLarge { message: "it called the range pruned".to_owned(), suggested_blocks: None };
        return Ok(pass.node.pace.lock().failed(blocks, refusal)?);
    }
    lose_sentinel(pass).await?;
    // Later polls must not look back into those blocks.
    pass.cursor.coverage.recent_from = Some(pruned + 1);
    pass.commit(&[], pruned, None).await
}
