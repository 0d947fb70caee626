//! Reads the logs from the cursor to the head, and trusts nothing that an earlier poll saw.

use std::collections::VecDeque;

use tokio_util::task::AbortOnDropHandle;

use super::error::Result;
use super::pass::Pass;
use super::provider_errors::RpcError;

const RANGES_IN_FLIGHT: usize = 4;
/// Near the head, this many ranges share one check of the block hashes.
const RANGES_PER_CHECK: usize = 8;
/// How far a node's logs by range may lag behind its logs by hash and still be noticed.
pub const CONFIRMED_BLOCKS: i64 = 8;
/// With more than this many ranges to go under a cap, the registry's state is the quicker way to the agents.
const MANY_RANGES: i64 = 1000;

/// It stops short of the head when the pass's time is up, or when the state should be read first.
pub async fn catch_up(pass: &mut Pass<'_>) -> Result<()> {
    if pass.next_block() <= pass.settled_block() {
        read_settled(pass).await?;
    }
    while (pass.settled_block() + 1..=pass.head_block()).contains(&pass.next_block()) {
        read_recent(pass).await?;
    }
    Ok(())
}

pub fn has_many_ranges_left(pass: &Pass) -> bool {
    pass.node.pace.lock().cap().is_some_and(|cap| pass.blocks_left() / cap.max(1) > MANY_RANGES)
}

/// No reorg reaches these blocks, so each range is one call. Only the last gets a hash, as the floor of any later reorg.
async fn read_settled(pass: &mut Pass<'_>) -> Result<()> {
    let node = pass.node;
    // A node that lacks blocks, or their logs, answers an empty list.
    let settled = node.rpc.header(pass.settled_block()).await?;
    node.rpc.confirm_logs_reach(&settled, &node.addresses).await?;

    let mut in_flight = VecDeque::new();
    let first = pass.next_block();
    let mut next = pass.next_block();
    loop {
        let should_read_state = pass.cursor.coverage.reading.is_none() && has_many_ranges_left(pass);
        let may_go_on = next == first || (pass.has_time() && !should_read_state);
        let most_in_flight = if node.pace.lock().is_trying() { 1 } else { RANGES_IN_FLIGHT };
        while may_go_on && in_flight.len() < most_in_flight && next <= settled.number.0 {
            let from = next;
            let to = settled.number.0.min(next + node.pace.lock().blocks() - 1);
            let node = node.clone();
            let request = tokio::spawn(async move {
                let mut logs = node.rpc.logs(from, to, &node.addresses).await?;
                node.rpc.fill_in_times(&mut logs).await.map(|()| logs)
            });
            in_flight.push_back((to, AbortOnDropHandle::new(request)));
            next = to + 1;
        }
        let Some((to, request)) = in_flight.pop_front() else { return Ok(()) };
        let blocks = to + 1 - pass.next_block();
        match request.await.unwrap_or_else(|failure| Err(RpcError::Failed(failure.to_string()))) {
            Ok(logs) => {
                node.pace.lock().answered(blocks, logs.len());
                pass.commit(&logs, to, (to == settled.number.0).then_some(settled.hash)).await?;
            }
            Err(error) => {
                node.pace.lock().failed(blocks, error)?;
                in_flight.clear();
                next = pass.next_block();
            }
        }
    }
}

async fn read_recent(pass: &mut Pass<'_>) -> Result<()> {
    let node = pass.node;
    let head = pass.head_block();
    let mut stretch = node.stretch(pass.next_block(), head, RANGES_PER_CHECK).await?;
    node.rpc.fill_in_times(&mut stretch.logs).await?;
    let end_hash = if stretch.to == head {
        let first = pass.next_block().max(head + 1 - CONFIRMED_BLOCKS);
        node.rpc.confirm_logs(first, &pass.head, &stretch.logs, &node.addresses).await?;
        pass.head.hash
    } else {
        node.rpc.header(stretch.to).await?.hash
    };
    // If the head is still the same block, all that was read since the pass began is of one chain.
    if node.rpc.header(head).await?.hash != pass.head.hash {
        return Err(RpcError::Moved.into());
    }
    pass.commit(&stretch.logs, stretch.to, Some(end_hash)).await
}
