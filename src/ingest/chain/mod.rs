//! Follows one chain's ERC-8004 registries: holds its lease, picks a node, and retries.

mod blocks;
mod controller;
mod events;
mod ledger;
mod pace;
mod provider_errors;
mod rpc;
mod sync;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use self::pace::Pace;
use self::provider_errors::RpcError;
use self::rpc::Node;
#[cfg(test)]
pub use self::{blocks::Log, events::decode, ledger::apply, provider_errors::classify};
use super::crawl::LEASE_RENEWAL;
use crate::limits::REORG_BLOCKS;
use crate::settings::Chain;
use crate::store::{ChainCursor, Claim, Completed, FetchJob, LEASE_SECONDS, Store, StoreError, random_tag};

/// `index` gives up after this many failures of each node with no progress between them.
const ATTEMPTS_PER_NODE: u32 = 5;
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
const LEASE_POLL: Duration = Duration::from_secs(1);
const HURRY_LIMIT: Duration = Duration::from_secs(10);
const LOOK_UPS_PER_CLAIM: usize = 1000;

#[derive(Debug, thiserror::Error)]
pub enum ChainError {
    #[error(transparent)]
    Rpc(#[from] RpcError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the node serves chain {found}, not chain {wanted}")]
    WrongChain { wanted: i64, found: i64 },
    #[error(
        "stopped at a reorg deeper than {REORG_BLOCKS} blocks, which cannot be undone; check the node, then run `agentdex remove --chain {0}` to sync afresh"
    )]
    ReorgTooDeep(i64),
}

/// Hears of each block reached, with the head.
pub type Progress<'a> = &'a (dyn Fn(i64, i64) + Sync);

pub struct ChainFollower {
    chain: Chain,
    store: Store,
    holder: i64,
    nodes: Vec<(Arc<Node>, tokio::sync::OnceCell<()>)>,
    failovers: AtomicUsize,
    poll_now: Notify,
}

impl ChainFollower {
    pub fn new(chain: Chain, store: Store) -> reqwest::Result<Self> {
        let client = crate::web::client(|builder| builder)?;
        let node = |url: &url::Url| {
            Arc::new(Node::new(client.clone(), url.clone(), store.clock().clone(), chain.rpc_urls.len() > 1))
        };
        let nodes = chain.rpc_urls.iter().map(|url| (node(url), Default::default())).collect();
        Ok(Self { chain, store, holder: random_tag(), nodes, failovers: AtomicUsize::new(0), poll_now: Notify::new() })
    }

    pub fn id(&self) -> i64 {
        self.chain.id
    }

    /// Refuses a registry that conflicts with the one in the store.
    pub async fn bind(&self) -> Result<(), StoreError> {
        let txn = self.store.begin().await?;
        txn.bind_registry(self.id(), &self.chain.registry()).await?;
        txn.commit().await.map(drop)
    }

    fn node_index(&self) -> usize {
        self.failovers.load(Ordering::Relaxed) % self.nodes.len()
    }

    /// The node in use, once it has shown that it serves this chain.
    async fn node(&self) -> Result<&Arc<Node>, ChainError> {
        let (node, checked) = &self.nodes[self.node_index()];
        let check = async || match node.quantity("eth_chainId").await? {
            found if found == self.id() => Ok(()),
            found => Err(ChainError::WrongChain { wanted: self.id(), found }),
        };
        checked.get_or_try_init(check).await.map(|()| node)
    }

    /// Follows the chain whenever no other process does, until told to stop.
    pub async fn follow(&self, stop: &CancellationToken) -> Result<(), ChainError> {
        let logged_at = parking_lot::Mutex::new(Instant::now());
        let progress = |block: i64, head: i64| {
            if head - block > REORG_BLOCKS && logged_at.lock().elapsed() > Duration::from_secs(10) {
                *logged_at.lock() = Instant::now();
                tracing::info!(chain_id = self.id(), block, head, "backfilling");
            }
        };
        let look_ups = async {
            loop {
                self.look_up_due_controllers(None).await?;
                tokio::time::sleep(self.chain.poll_interval).await;
            }
        };
        let work = async |cursor| {
            tokio::select! {
                ended = self.poll(cursor, false, &progress) => ended,
                ended = look_ups => ended,
            }
        };
        while !stop.is_cancelled() {
            if let Some(cursor) = self.store.hold_chain(self.id(), &self.chain.registry(), self.holder).await? {
                return self.holding(work(cursor), stop).await;
            }
            stop.run_until_cancelled(tokio::time::sleep(LEASE_POLL)).await;
        }
        Ok(())
    }

    /// Syncs to the head, or waits for the process that holds the chain to get there.
    pub async fn catch_up(&self, progress: Progress<'_>, stop: &CancellationToken) -> Result<(), ChainError> {
        let mut head = None;
        while !stop.is_cancelled() {
            if let Some(cursor) = self.store.hold_chain(self.id(), &self.chain.registry(), self.holder).await? {
                let work = async {
                    self.poll(cursor, true, progress).await?;
                    self.look_up_due_controllers(Some(self.store.clock().now())).await
                };
                return self.holding(work, stop).await;
            }
            let current = self.head_of_any_node().await?;
            if self.has_reached(*head.get_or_insert(current)).await? {
                break;
            }
            stop.run_until_cancelled(tokio::time::sleep(LEASE_POLL)).await;
        }
        Ok(())
    }

    /// Has the follower poll now, and waits a while for it to reach the present head.
    pub async fn hurry(&self) -> Result<(), ChainError> {
        let reach_head = async {
            let head = self.head_of_any_node().await?;
            self.poll_now.notify_one();
            while !self.has_reached(head).await? {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
            Ok(())
        };
        let too_slow = || RpcError::Failed("the newest blocks are not indexed yet".to_owned()).into();
        tokio::time::timeout(HURRY_LIMIT, reach_head).await.unwrap_or_else(|_| Err(too_slow()))
    }

    async fn head_of_any_node(&self) -> Result<i64, ChainError> {
        let head = async || Ok(self.node().await?.quantity("eth_blockNumber").await?);
        for _ in 1..self.nodes.len() {
            if let Ok(head) = head().await {
                return Ok(head);
            }
            self.failovers.fetch_add(1, Ordering::Relaxed);
        }
        head().await
    }

    async fn has_reached(&self, block: i64) -> Result<bool, ChainError> {
        let status = self.store.chain_statuses().await?.into_iter().find(|status| status.chain_id == self.id());
        match status.map(|status| (status.indexed_block.unwrap_or(self.chain.start_block - 1), status.error)) {
            Some((indexed, Some(error))) if indexed < block => Err(RpcError::Failed(error).into()),
            status => Ok(status.is_some_and(|(indexed, _)| indexed >= block)),
        }
    }

    /// Runs `work` while renewing the lease, and gives the lease up afterwards.
    async fn holding(
        &self,
        work: impl Future<Output = Result<(), ChainError>>,
        stop: &CancellationToken,
    ) -> Result<(), ChainError> {
        let renew = async {
            loop {
                tokio::time::sleep(LEASE_RENEWAL).await;
                if self.store.hold_chain(self.id(), &self.chain.registry(), self.holder).await?.is_none() {
                    return Err(StoreError::ChainTakenOver(self.id()).into());
                }
            }
        };
        let ended = tokio::select! {
            ended = Box::pin(work) => ended,
            ended = renew => ended,
            () = stop.cancelled() => Ok(()),
        };
        let released = self.store.release_chain(self.id(), self.holder).await;
        ended.and(released.map_err(ChainError::from))
    }

    async fn poll(&self, mut cursor: ChainCursor, until_head: bool, progress: Progress<'_>) -> Result<(), ChainError> {
        let mut paces: Vec<Pace> = self.nodes.iter().map(|_| Pace::default()).collect();
        let (mut failures, mut may_show_error) = (0, true);
        loop {
            let (started_at, node_index) = (cursor.block, self.node_index());
            let mut seen_head = None;
            let pass = async {
                let node = self.node().await?;
                let head = node.quantity("eth_blockNumber").await?;
                seen_head = Some(head);
                // `remove --chain` resets the stored cursor, which a follower at rest would not notice.
                cursor = self.store.chain_cursor(self.id(), self.holder).await?;
                let (chain, store) = (&self.chain, &self.store);
                sync::Pass { chain, node, store, cursor: &mut cursor, pace: &mut paces[node_index], head, progress }
                    .run()
                    .await
                    .map(|()| head)
            };
            let wait = match pass.await {
                Ok(head) => {
                    if std::mem::take(&mut may_show_error) {
                        self.store.report_chain(self.id(), self.holder, Some(head), None).await?;
                    }
                    if until_head {
                        return Ok(());
                    }
                    failures = 0;
                    self.chain.poll_interval
                }
                Err(error @ ChainError::Store(_)) => return Err(error),
                Err(error) => {
                    failures = if cursor.block > started_at { 1 } else { failures + 1 };
                    self.failovers.fetch_add(1, Ordering::Relaxed);
                    let rounds = failures / self.nodes.len() as u32;
                    let is_passing = matches!(error, ChainError::Rpc(RpcError::Moved | RpcError::Behind(_)));
                    let is_lasting = matches!(error, ChainError::WrongChain { .. } | ChainError::ReorgTooDeep(_));
                    if !is_passing || rounds >= ATTEMPTS_PER_NODE {
                        may_show_error = true;
                        tracing::warn!(chain_id = self.id(), node = node_index + 1, %error, "following the chain failed");
                        self.store.report_chain(self.id(), self.holder, seen_head, Some(error.to_string())).await?;
                    }
                    if until_head && rounds >= if is_lasting { 1 } else { ATTEMPTS_PER_NODE } {
                        return Err(error);
                    }
                    (FIRST_RETRY * (1 << rounds.min(10))).min(LONGEST_RETRY)
                }
            };
            let _ = tokio::time::timeout(wait, self.poll_now.notified()).await;
        }
    }

    async fn look_up_due_controllers(&self, round_started_at: Option<i64>) -> Result<(), ChainError> {
        let (limit, held) = (LOOK_UPS_PER_CLAIM, HashMap::new());
        let claim = Claim {
            holder: self.holder,
            limit,
            per_host: limit,
            held: &held,
            chain_id: Some(self.id()),
            round_started_at,
        };
        loop {
            let jobs = self.store.claim(&claim).await?;
            if jobs.is_empty() {
                return Ok(());
            }
            let answers = self.look_up_controllers(jobs).await;
            self.store.complete(&answers, self.holder).await?;
            // The node cannot answer these now, so the rest can wait too.
            if answers.iter().all(|answer| answer.memory.is_none()) {
                return Ok(());
            }
        }
    }

    pub async fn look_up_controllers(&self, jobs: Vec<FetchJob>) -> Vec<Completed> {
        let now = self.store.clock().now();
        match self.node().await {
            Ok(node) => controller::look_up(node, self.id(), jobs, now).await,
            Err(_) => jobs
                .into_iter()
                .map(|job| Completed { target: job.target, memory: None, due_at: Some(now + LEASE_SECONDS) })
                .collect(),
        }
    }
}
