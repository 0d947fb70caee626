//! Follows one chain's ERC-8004 registries under a lease, so that only one process pays for it.
//!
//! The follower runs passes in a loop. A pass is one visit to one node, and long work is cut into several.
//! `docs/chains.md` has the behaviour and its limits.
//!
//! - Failover (`polling`, `rotation`): each pass goes to the first node that is not resting after a failure.
//!   The follower then stores the chain's state, and waits longer the more calls a routine poll took.
//!   Another process ends the wait by storing the block that it wants.
//! - Phases (`syncing`): a pass reads logs where they can be had, first catching up and then following, and
//!   the registry's state where they are missing or slow.
//! - Catch-up (`catch_up`, `pace`): blocks that no reorg can reach take one call for each range, and newer
//!   ones are checked by hash. A node's cap on ranges is found by halving.
//! - Overlapping polls (`overlap`, `reorgs`): one request covers the new blocks and all that a reorg could
//!   reach. A reorg or a late log shows as a difference from the stored `Coverage`, and is undone and read
//!   again. Under a cap the overlap is short, and hashes stand in for the rest.
//! - Reading the state (`readings`, `tokens`, `contracts`): ids are read in order until one has no owner.
//!   Such a reading of a token's owner, wallet and URI stands in for its logs, and newer events change it too.
//! - Gap detection (`history`): a pruned node answers as if nothing had happened. So the first id without a
//!   logged registration must not exist, and a node must show the logs of the sentinel, a block that is known
//!   to have some. A chain is `CURRENT` only while no gap is known.
//! - Replay (`history`, `ledger`): a node that can fill a gap has all logs read again, over what is stored.
//!   Agents keep their present owner and URI meanwhile, as readings.
//! - Refusals (`provider_errors`, `node`): a provider's wording decides between throttling, a cap, pruning
//!   and lag. Other failures to give old logs are diagnosed by asking for one old block and the newest.
//!
//! Events and readings commit with the cursor and the coverage, and events with undo data while a reorg is
//! possible. A restart therefore neither repeats nor skips any, and forgets no gap. Readings are kept beside
//! what the logs say and dropped once those are whole, and a replayed event ends as if it had come once.
//! Every way to the head therefore ends in the catalogue of a plain sync.

mod blocks;
mod catch_up;
mod contracts;
mod controller;
mod error;
mod events;
mod history;
mod ledger;
mod node;
mod overlap;
mod pace;
mod pass;
mod polling;
mod provider_errors;
mod readings;
mod reorgs;
mod rotation;
mod rpc;
mod syncing;
mod tokens;

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use self::error::{ChainError, Result};
use self::node::Node;
use self::pass::Progress;
use self::polling::{Followed, Poller};
use self::rpc::Rpc;
#[cfg(test)]
pub use self::{blocks::Log, events::decode, ledger::apply, provider_errors::classify};
use super::crawl::LEASE_RENEWAL;
use crate::agent::AgentKey;
use crate::limits::REORG_BLOCKS;
use crate::platform::metrics::Metrics;
use crate::settings::Chain;
use crate::store::{
    ChainStatus, Completed, FetchJob, Following, LEASE_SECONDS, Store, StoreError, SyncState, random_tag,
};

const LEASE_POLL: Duration = Duration::from_secs(1);
const HURRY_LIMIT: Duration = Duration::from_secs(10);

pub struct ChainFollower(Followed);

impl ChainFollower {
    pub fn new(chain: Chain, store: Store, metrics: &Arc<Metrics>) -> reqwest::Result<Self> {
        let client = crate::platform::web::operator_client(|builder| builder)?;
        let node = |url: &url::Url| {
            let rpc = Rpc::new(client.clone(), url.clone(), store.clock().clone(), chain.id, metrics.clone());
            Arc::new(Node::new(rpc, &chain))
        };
        let nodes = chain.rpc_urls.iter().map(node).collect();
        Ok(Self(Followed { chain, store, holder: random_tag(), nodes, poll_now: Notify::new() }))
    }

    pub fn id(&self) -> i64 {
        self.0.chain.id
    }

    /// Refuses a registry that conflicts with the one in the store.
    pub async fn bind(&self) -> Result<(), StoreError> {
        let txn = self.0.store.begin().await?;
        txn.bind_registry(self.id(), &self.0.chain.registry()).await?;
        txn.commit().await.map(drop)
    }

    /// Follows the chain whenever no other process does, until told to stop.
    pub async fn follow(&self, stop: &CancellationToken) -> Result<()> {
        let logged_at = parking_lot::Mutex::new(Instant::now());
        let progress = |block: i64, head: i64| {
            if head - block > REORG_BLOCKS && logged_at.lock().elapsed() > Duration::from_secs(10) {
                *logged_at.lock() = Instant::now();
                tracing::info!(chain_id = self.id(), block, head, "backfilling");
            }
        };
        while !stop.is_cancelled() {
            if self.hold(Following::Continuous).await? {
                return self.poll_while_holding(Following::Continuous, &progress, stop).await.map(drop);
            }
            stop.run_until_cancelled(tokio::time::sleep(LEASE_POLL)).await;
        }
        Ok(())
    }

    /// Syncs to the head, or waits for the process that holds the chain to get there.
    /// It gives a warning if the agents are stored, but the chain is stalled or incomplete.
    pub async fn catch_up(&self, progress: Progress<'_>, stop: &CancellationToken) -> Result<Option<String>> {
        let mut wanted = None;
        while !stop.is_cancelled() {
            if self.hold(Following::Once).await? {
                return self.poll_while_holding(Following::Once, progress, stop).await;
            }
            let block = match wanted {
                Some(block) => block,
                None => *wanted.insert(self.want_head().await?),
            };
            match self.status().await? {
                Some(status) if has_reached(&status, block) => return Ok(status.error),
                Some(ChainStatus { state: SyncState::Incomplete, .. }) => {}
                Some(ChainStatus { error: Some(error), .. }) => return Err(ChainError::Reported(error)),
                _ => {}
            }
            stop.run_until_cancelled(tokio::time::sleep(LEASE_POLL)).await;
        }
        Ok(None)
    }

    /// Brings one token up to date: from the registry's state while that is read, and otherwise by a poll.
    pub async fn refresh(&self, key: &AgentKey) -> Result<()> {
        let store = &self.0.store;
        let reads_state = store.chain_cursor(self.id()).await?.is_some_and(|cursor| cursor.coverage.reading.is_some());
        let work = async {
            let Some(id) = key.id.small_token().filter(|_| reads_state) else {
                return self.hurry().await;
            };
            let (node, head) = self.working_node().await?;
            for (id, reading) in tokens::read(node, id..id + 1, head).await? {
                store.put_reading(self.id(), id, reading).await?;
            }
            Ok(())
        };
        match tokio::time::timeout(HURRY_LIMIT, work).await {
            Ok(ended) => ended,
            Err(_) => {
                let error = self.status().await?.and_then(|status| status.error);
                Err(ChainError::Reported(error.unwrap_or_else(|| "the newest blocks are not indexed yet".to_owned())))
            }
        }
    }

    pub async fn look_up_controllers(&self, jobs: Vec<FetchJob>) -> Vec<Completed> {
        let now = self.0.store.clock().now();
        match self.working_node().await {
            Ok((node, _)) => controller::look_up(node, self.id(), jobs, now).await,
            Err(_) => jobs.into_iter().map(|job| Completed::put_off(job.target, now + LEASE_SECONDS)).collect(),
        }
    }

    async fn hurry(&self) -> Result<()> {
        let head = self.want_head().await?;
        self.0.poll_now.notify_one();
        while !self.status().await?.is_some_and(|status| has_reached(&status, head)) {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        Ok(())
    }

    /// Tells the follower, in whichever process, that the present head is awaited.
    async fn want_head(&self) -> Result<i64> {
        let (_, head) = self.working_node().await?;
        self.0.store.want_block(self.id(), head).await?;
        Ok(head)
    }

    /// The first node that answers, and its head.
    async fn working_node(&self) -> Result<(&Node, i64)> {
        let mut first_error = None;
        for node in &self.0.nodes {
            match node.head().await {
                Ok(head) => return Ok((node, head.number.0)),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        Err(first_error.unwrap_or_else(|| ChainError::Reported("no node is configured".to_owned())))
    }

    async fn status(&self) -> Result<Option<ChainStatus>> {
        Ok(self.0.store.chain_statuses().await?.into_iter().find(|status| status.chain_id == self.id()))
    }

    async fn hold(&self, following: Following) -> Result<bool, StoreError> {
        self.0.store.hold_chain(self.id(), &self.0.chain.registry(), self.0.holder, following).await
    }

    /// Polls while renewing the lease, and gives the lease up afterwards.
    async fn poll_while_holding(
        &self,
        following: Following,
        progress: Progress<'_>,
        stop: &CancellationToken,
    ) -> Result<Option<String>> {
        let renew = async {
            loop {
                tokio::time::sleep(LEASE_RENEWAL).await;
                if !self.hold(following).await? {
                    return Err(StoreError::ChainTakenOver(self.id()).into());
                }
            }
        };
        let ended = tokio::select! {
            ended = Box::pin(Poller::new(&self.0, following, progress).run()) => ended,
            ended = renew => ended,
            () = stop.cancelled() => Ok(None),
        };
        let released = self.0.store.release_chain(self.id(), self.0.holder).await;
        let warning = ended?;
        Ok(released.map(|()| warning)?)
    }
}

/// A chain without logs has no cursor, and one that starts in the future has none yet.
fn has_reached(status: &ChainStatus, block: i64) -> bool {
    let has_all_there_is = matches!(status.state, SyncState::Current | SyncState::Incomplete);
    status.indexed_block >= Some(block) || (has_all_there_is && status.head_block >= Some(block))
}
