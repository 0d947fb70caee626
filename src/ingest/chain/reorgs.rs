//! Finds the last block on which the store and the node agree, and undoes what came after it.

use super::error::{ChainError, Result};
use super::pass::Pass;
use super::provider_errors::RpcError;

pub async fn rewind_to_common_block(pass: &mut Pass<'_>) -> Result<()> {
    let (Some(indexed), head) = (pass.cursor.block, pass.head_block()) else { return Ok(()) };
    let mut has_diverged = false;
    for (block, hash) in pass.store.checkpoints(pass.chain.id).await?.into_iter().filter(|(block, _)| *block <= head) {
        // A checkpoint without a hash was out of any reorg's reach.
        if !hash.is_empty() && pass.node.rpc.header(block).await?.hash.to_string() != hash {
            has_diverged = true;
        } else if has_diverged {
            tracing::warn!(chain_id = pass.chain.id, from_block = indexed, to_block = block, "undoing a reorg");
            return Ok(pass.store.rewind_chain(&mut pass.cursor, block).await?);
        } else if block == indexed {
            return Ok(());
        } else {
            break;
        }
    }
    Err(if has_diverged {
        ChainError::ReorgTooDeep(pass.chain.id)
    } else {
        RpcError::Behind(format!("its head is block {head}, and block {indexed} is indexed")).into()
    })
}

/// Makes `block` the business of the next catch-up, because its logs are not the ones that were applied.
pub async fn rewind_to_before(pass: &mut Pass<'_>, block: i64) -> Result<()> {
    rewind_to_common_block(pass).await?;
    if pass.next_block() <= block {
        return Ok(());
    }
    let checkpoints = pass.store.checkpoints(pass.chain.id).await?;
    let (earlier, _) =
        checkpoints.into_iter().find(|(earlier, _)| *earlier < block).ok_or(ChainError::ReorgTooDeep(pass.chain.id))?;
    tracing::warn!(chain_id = pass.chain.id, block, "reading a block again, since its logs have changed");
    Ok(pass.store.rewind_chain(&mut pass.cursor, earlier).await?)
}
