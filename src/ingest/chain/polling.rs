//! The follower's loop: picks a node, runs a pass, reports how it went, and waits.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use super::blocks::Header;
use super::controller::Controllers;
use super::error::{ChainError, Result};
use super::node::Node;
use super::pass::{Pass, Progress};
use super::rotation::Rotation;
use super::syncing::{Standing, Syncing};
use crate::platform::clock::rfc3339;
use crate::settings::Chain;
use crate::store::{ChainReport, Following, Store, StoreError, SyncState};

/// At this rate, polls take 17,280 calls a day.
const PAUSE_PER_CALL: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// How often a pause is interrupted to see whether another process waits for a block.
const WANTED_BLOCK_CHECK: Duration = Duration::from_millis(500);
/// After a head has stood still for this many polls, the other nodes are asked for theirs.
const STILL_POLLS_BEFORE_COMPARING: u32 = 4;

/// All that is needed to follow one chain.
pub struct Followed {
    pub chain: Chain,
    pub store: Store,
    pub holder: i64,
    pub nodes: Vec<Arc<Node>>,
    pub poll_now: Notify,
}

pub struct Poller<'a> {
    followed: &'a Followed,
    following: Following,
    progress: Progress<'a>,
    syncing: Syncing<'a>,
    controllers: Controllers<'a>,
    /// The last head that any node gave.
    head_block: Option<i64>,
    still_polls: u32,
    made_progress: bool,
    last_report: Option<ChainReport>,
    answered_want: Option<i64>,
}

impl<'a> Poller<'a> {
    pub fn new(followed: &'a Followed, following: Following, progress: Progress<'a>) -> Self {
        let Followed { chain, store, holder, nodes, .. } = followed;
        Self {
            followed,
            following,
            progress,
            syncing: Syncing::new(nodes, following, Rotation::new(nodes.len(), chain.poll_interval)),
            controllers: Controllers::new(store, chain.id, *holder),
            head_block: None,
            still_polls: 0,
            made_progress: false,
            last_report: None,
            answered_want: None,
        }
    }

    /// When following once, it ends as soon as nothing more can be had, perhaps with a warning.
    pub async fn run(mut self) -> Result<Option<String>> {
        let is_once = self.following == Following::Once;
        loop {
            let (index, rest) = self.syncing.rotation.next();
            self.pause(rest).await?;
            let node = &self.followed.nodes[index];
            let calls_before = node.rpc.calls_sent();
            let standing = match self.visit(index).await {
                Ok(standing) => standing,
                Err(error @ ChainError::Store(_)) => return Err(error),
                Err(error) => match self.note_failure(index, error).await? {
                    Some(verdict) => return verdict,
                    None => continue,
                },
            };
            self.syncing.rotation.succeeded(index);
            let pause = self.pause_after(node.rpc.calls_sent() - calls_before);
            let (state, reason) = match &standing {
                Standing::Syncing(reason) => (SyncState::Syncing, Some((*reason).to_owned())),
                Standing::Current => (SyncState::Current, None),
                Standing::Incomplete { reason, .. } => (SyncState::Incomplete, Some(reason.clone())),
            };
            self.report(state, reason.clone(), true).await?;
            match standing {
                Standing::Syncing(_) => {}
                Standing::Incomplete { reason, lacks_agents: true } if is_once => {
                    return Err(ChainError::Reported(reason));
                }
                _ if is_once => return self.controllers.look_up_all_due(node).await.map(|()| reason),
                _ => {
                    self.controllers.look_up_some(node).await?;
                    self.pause(pause).await?;
                }
            }
        }
    }

    async fn visit(&mut self, index: usize) -> Result<Standing> {
        let Followed { chain, store, holder, nodes, .. } = self.followed;
        self.made_progress = false;
        let head = nodes[index].head().await?;
        self.still_polls = if self.head_block == Some(head.number.0) { self.still_polls.saturating_add(1) } else { 0 };
        self.head_block = Some(head.number.0);
        // `remove --chain` resets the stored cursor, which a follower at rest would not notice.
        let cursor = store.chain_cursor(chain.id).await?.filter(|cursor| cursor.holder == Some(*holder));
        let cursor = cursor.ok_or(StoreError::ChainTakenOver(chain.id))?;
        let before = (cursor.block, cursor.coverage.reading);
        let node = &nodes[index];
        let progress = self.progress;
        let mut pass = Pass { chain, node, store, cursor, head, started_at: Instant::now(), progress };

        let standing = self.syncing.run(&mut pass, index).await;
        self.made_progress = before != (pass.cursor.block, pass.cursor.coverage.reading);
        if self.made_progress {
            // The store shows a long pass as syncing, whatever was reported before it.
            self.last_report = None;
        }
        let standing = standing?;
        if !matches!(standing, Standing::Syncing(_)) {
            self.made_progress = false;
            self.check_not_stalled(index, &pass.head).await?;
        } else if !pass.has_time() && !self.syncing.is_reading_state(&pass) {
            // A backfill can take days, and owners should not wait for its end.
            self.controllers.look_up_some(node).await?;
        }
        Ok(standing)
    }

    async fn check_not_stalled(&self, index: usize, head: &Header) -> Result<()> {
        let Followed { chain, store, nodes, .. } = self.followed;
        let block = head.number.0;
        let time = head.timestamp.0;
        if chain.stall_seconds.is_some_and(|limit| store.clock().now() - time > limit) {
            let made_at = rfc3339(time.saturating_mul(1000));
            return Err(ChainError::Stalled(format!(
                "its newest block, {block}, is from {made_at}; if this chain makes blocks only on demand, set `stall_seconds = 0`"
            )));
        }
        // This tells a stalled node from a quiet chain at once, and on any chain.
        if self.following == Following::Once && chain.stall_seconds.is_none()
            || self.still_polls > 0 && self.still_polls.is_multiple_of(STILL_POLLS_BEFORE_COMPARING)
        {
            for (_, other) in nodes.iter().enumerate().filter(|(other, _)| *other != index) {
                if other.head().await.is_ok_and(|other| other.number.0 > block + 1) {
                    return Err(ChainError::Stalled(format!("another node is ahead of its newest block, {block}")));
                }
            }
        }
        Ok(())
    }

    /// Gives the end of a single run, once every node has had its attempts.
    async fn note_failure(&mut self, index: usize, error: ChainError) -> Result<Option<Result<Option<String>>>> {
        let has_stalled = matches!(error, ChainError::Stalled(_));
        let message = error.to_string();
        if !error.is_passing() && self.last_report.as_ref().is_none_or(|last| last.reason.as_ref() != Some(&message)) {
            tracing::warn!(chain_id = self.followed.chain.id, node = index + 1, %error, "following the chain failed");
        }
        self.syncing.rotation.failed(index, error, self.made_progress);
        let Some((state, reason)) = self.syncing.rotation.fault() else { return Ok(None) };
        self.report(state, Some(reason.clone()), has_stalled).await?;
        if has_stalled {
            self.controllers.look_up_some(&self.followed.nodes[index]).await?;
        }
        if self.following == Following::Continuous || !self.syncing.rotation.is_exhausted() {
            return Ok(None);
        }
        // All that a stalled node has is stored.
        Ok(Some(if has_stalled { Ok(Some(message)) } else { Err(ChainError::Reported(reason)) }))
    }

    async fn report(&mut self, state: SyncState, reason: Option<String>, has_polled: bool) -> Result<()> {
        let Followed { chain, store, holder, .. } = self.followed;
        let polled_at = has_polled.then(|| store.clock().now());
        let report = ChainReport { state, reason, head_block: self.head_block, polled_at };
        if self.last_report.as_ref() != Some(&report) {
            store.report_chain(chain.id, *holder, report.clone()).await?;
            self.last_report = Some(report);
        }
        Ok(())
    }

    /// Where each poll takes many calls, as under a range cap, there are fewer polls.
    fn pause_after(&self, calls: u64) -> Duration {
        let chain = &self.followed.chain;
        if chain.is_interval_fixed || !self.syncing.was_routine {
            return chain.poll_interval;
        }
        PAUSE_PER_CALL.saturating_mul(calls as u32).clamp(chain.poll_interval, LONGEST_PAUSE)
    }

    /// Ends early when this process or another waits for a block.
    async fn pause(&mut self, length: Duration) -> Result<()> {
        let Followed { chain, store, poll_now, .. } = self.followed;
        let ends_at = Instant::now() + length;
        while let Some(left) = ends_at.checked_duration_since(Instant::now()) {
            if tokio::time::timeout(left.min(WANTED_BLOCK_CHECK), poll_now.notified()).await.is_ok() {
                break;
            }
            let wanted = store.wanted_block(chain.id).await?;
            if wanted > self.head_block && wanted != self.answered_want {
                self.answered_want = wanted;
                break;
            }
        }
        Ok(())
    }
}
