//! The cheap poll. One request for logs covers the new blocks and all that a reorg could reach, so a
//! reorg, or a log that came late, shows as a difference from what was applied.

use super::blocks::{Log, logged_blocks};
use super::catch_up::CONFIRMED_BLOCKS;
use super::error::Result;
use super::pass::Pass;
use super::provider_errors::RpcError;
use super::reorgs::rewind_to_before;
use crate::limits::REORG_BLOCKS;
use crate::store::LoggedBlock;

/// More new blocks than this are a catch-up.
const MOST_NEW_BLOCKS: i64 = 5000;

/// False if it takes a catch-up. An audit also makes the node prove that its logs have reached the head.
pub async fn follow_head(pass: &mut Pass<'_>, is_audit: bool) -> Result<bool> {
    let node = pass.node;
    let head = pass.head_block();
    let Some((indexed, tip)) = pass.store.checkpoints(pass.chain.id).await?.into_iter().next() else {
        return Ok(false);
    };
    let continues_tip = match head - indexed {
        0 => Some(pass.head.hash.to_string() == tip),
        1 => pass.head.parent_hash.map(|parent| parent.to_string() == tip),
        2..=MOST_NEW_BLOCKS => None,
        _ => Some(false),
    };
    if continues_tip == Some(false) {
        return Ok(false);
    }

    let known_from = pass.cursor.coverage.recent_from.unwrap_or(indexed + 1);
    let from = (indexed + 1 - overlap(head - indexed, node.pace.lock().blocks())).max(known_from).min(indexed + 1);
    let mut old_logs = node.stretch(from, head, usize::MAX).await?.logs;
    let mut new_logs = old_logs.split_off(old_logs.partition_point(|log| log.block_number.0 <= indexed));
    if let Some(block) = first_changed_block(pass, from, &old_logs).await? {
        return rewind_to_before(pass, block).await.map(|()| false);
    }
    // Under a cap the overlap is short, and hashes have to stand in for the rest of it.
    let is_short = from > pass.chain.start_block.max(indexed + 1 - REORG_BLOCKS);
    if is_short && continues_tip.is_none() && node.rpc.header(indexed).await?.hash.to_string() != tip {
        return Ok(false);
    }
    if head == indexed {
        return Ok(true);
    }
    if is_short || is_audit {
        node.rpc.confirm_logs(head, &pass.head, &new_logs, &node.addresses).await?;
    }
    for log in new_logs.iter_mut().filter(|log| log.block_number.0 == head) {
        if log.block_hash != pass.head.hash {
            return Err(RpcError::Moved.into());
        }
        log.block_timestamp = Some(pass.head.timestamp);
    }
    node.rpc.fill_in_times(&mut new_logs).await?;
    pass.commit(&new_logs, head, Some(pass.head.hash)).await.map(|()| true)
}

/// How many old blocks fit into the ranges that the new blocks and a few old ones take anyway.
fn overlap(new_blocks: i64, range_blocks: i64) -> i64 {
    let ranges = (new_blocks + CONFIRMED_BLOCKS + range_blocks - 1) / range_blocks;
    (ranges * range_blocks - new_blocks).min(REORG_BLOCKS)
}

async fn first_changed_block(pass: &Pass<'_>, from: i64, logs: &[Log]) -> Result<Option<i64>> {
    let applied: Vec<LoggedBlock> =
        pass.cursor.coverage.recent.iter().filter(|applied| applied.block >= from).cloned().collect();
    let shown = logged_blocks(logs);
    let is_in = |list: &[LoggedBlock], block: &LoggedBlock| {
        list.iter().any(|other| other.hash == block.hash && other.logs >= block.logs)
    };
    let first_unapplied = shown.iter().find(|block| !is_in(&applied, block)).map(|block| block.block);
    let unshown: Vec<&LoggedBlock> = applied.iter().filter(|block| !is_in(&shown, block)).collect();
    // A node that lags or prunes also shows fewer logs, but still has their block.
    let first_orphan = match unshown.last() {
        Some(last) if pass.node.rpc.header(last.block).await?.hash.to_string() != last.hash => Some(unshown[0].block),
        _ => None,
    };
    Ok(first_unapplied.into_iter().chain(first_orphan).min())
}
