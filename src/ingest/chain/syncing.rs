//! What one pass does: logs where they can be had, the registry's state where they cannot, and a
//! replay when a node turns up that has what is missing.

use std::sync::Arc;

use super::catch_up::{catch_up, has_many_ranges_left};
use super::error::{ChainError, Result};
use super::history::{self, Suspect};
use super::node::Node;
use super::pass::Pass;
use super::provider_errors::RpcError;
use super::rotation::Rotation;
use super::{overlap, readings, reorgs};
use crate::limits::REORG_BLOCKS;
use crate::store::Following;

/// Every so many polls, one also checks that no registration is missing.
const POLLS_PER_AUDIT: u64 = 16;
/// How many polls pass before nodes are asked again for logs that they did not have.
const POLLS_PER_RETRY: u64 = 25;
/// Logs that would take more passes than this are slow enough to read the state first.
const MANY_PASSES: i64 = 25;
/// Even a pruning node keeps about this many blocks.
const BLOCKS_ALWAYS_KEPT: i64 = 10_000;
const REREADING_CALLS_PER_RUN: u64 = 300;

/// Where a pass has left the chain.
pub enum Standing {
    /// The next pass should follow at once.
    Syncing(&'static str),
    Current,
    /// Nothing more can be had from these nodes.
    Incomplete {
        reason: String,
        lacks_agents: bool,
    },
}

enum Logs {
    AtHead,
    Behind { is_slow: bool },
    Withheld(String),
}

/// How the logs are being read, and from which node of the list.
#[derive(Clone, Copy, PartialEq)]
enum LogPhase {
    /// No node has given logs since the start, a refusal or a replay.
    Starting,
    /// Range by range, from a node whose answers for old blocks are believed.
    CatchingUp { node: usize },
    /// One request for the newest blocks in each poll.
    Following { node: usize },
}

#[derive(Default, PartialEq)]
enum StateReading {
    #[default]
    Unfinished,
    Finished,
    Refused(String),
}

/// What is remembered from one pass to the next. None of it needs to survive a restart.
pub struct Syncing<'a> {
    nodes: &'a [Arc<Node>],
    following: Following,
    pub rotation: Rotation,
    /// Whether the last pass was a routine poll, whose cost will come again.
    pub was_routine: bool,
    polls: u64,
    phase: LogPhase,
    /// The node that refuses logs, and its words.
    withholder: Option<(usize, String)>,
    retry_at_poll: u64,
    state_reading: StateReading,
    suspect: Option<Suspect>,
}

impl<'a> Syncing<'a> {
    pub fn new(nodes: &'a [Arc<Node>], following: Following, rotation: Rotation) -> Self {
        Self {
            nodes,
            following,
            rotation,
            was_routine: false,
            polls: 0,
            phase: LogPhase::Starting,
            withholder: None,
            retry_at_poll: 0,
            state_reading: StateReading::Unfinished,
            suspect: None,
        }
    }

    pub fn is_reading_state(&self, pass: &Pass) -> bool {
        pass.cursor.coverage.reading.is_some() && self.state_reading == StateReading::Unfinished
    }

    /// `node` is the place of the pass's node in the list.
    pub async fn run(&mut self, pass: &mut Pass<'_>, node: usize) -> Result<Standing> {
        self.polls += 1;
        self.was_routine = false;
        if self.is_reading_state(pass) {
            return self.read_new_ids(pass).await.map(|()| Self::READING_STATE);
        }
        let highest_id = pass.cursor.coverage.highest_logged_id;
        let withheld = match self.read_logs(pass, node).await? {
            Logs::AtHead => {
                let coverage = &pass.cursor.coverage;
                let has_skipped_id = coverage.highest_logged_id != highest_id
                    && coverage.highest_logged_id > Some(coverage.first_unlogged_id);
                return self.check_history(pass, has_skipped_id).await;
            }
            Logs::Behind { is_slow: false } if pass.cursor.coverage.reading.is_none() => {
                return Ok(Standing::Syncing("the logs are being read"));
            }
            Logs::Behind { .. } => None,
            Logs::Withheld(message) => Some(message),
        };
        if readings::begin(pass).await? {
            self.state_reading = StateReading::Unfinished;
            return Ok(Self::READING_STATE);
        }
        self.read_new_ids(pass).await?;
        if self.state_reading == StateReading::Finished {
            match self.following {
                Following::Once if withheld.is_some() => {
                    readings::reread_old_ids(pass, REREADING_CALLS_PER_RUN).await?
                }
                _ if self.polls.is_multiple_of(2) => readings::reread_old_ids(pass, 1).await?,
                _ => {}
            }
        }
        Ok(match withheld {
            Some(message) => self.incomplete(format!(
                "the node gives no logs, so times and feedback are missing; add one that has `eth_getLogs`. It answered: {message}"
            )),
            None if self.state_reading == StateReading::Finished => {
                Standing::Syncing("the agents were read from the registry; times and feedback follow with the logs")
            }
            None => Standing::Syncing("the logs are being read"),
        })
    }

    const READING_STATE: Standing =
        Standing::Syncing("the logs are missing or slow, so the registry's state is being read");

    fn is_audit(&self) -> bool {
        self.polls.is_multiple_of(POLLS_PER_AUDIT)
    }

    fn incomplete(&self, reason: String) -> Standing {
        match &self.state_reading {
            StateReading::Unfinished => Self::READING_STATE,
            StateReading::Finished => Standing::Incomplete { reason, lacks_agents: false },
            StateReading::Refused(error) => Standing::Incomplete {
                reason: format!("{reason}. Agents are missing too, since the registry cannot be read: {error}"),
                lacks_agents: true,
            },
        }
    }

    /// A node that refuses to run contracts must not hold up the logs.
    async fn read_new_ids(&mut self, pass: &mut Pass<'_>) -> Result<()> {
        self.state_reading = match readings::read_new_ids(pass).await {
            Ok(true) => StateReading::Finished,
            Ok(false) => StateReading::Unfinished,
            Err(ChainError::Rpc(error)) if error.is_refusal() => StateReading::Refused(error.to_string()),
            Err(error) => return Err(error),
        };
        Ok(())
    }

    async fn read_logs(&mut self, pass: &mut Pass<'_>, node: usize) -> Result<Logs> {
        if let Some((_, message)) = self.withholder.as_ref().filter(|(withholder, _)| *withholder == node) {
            if self.polls < self.retry_at_poll {
                self.was_routine = true;
                return Ok(Logs::Withheld(message.clone()));
            }
            self.withholder = None;
            self.rotation.forgive_all();
        }
        let first_block = pass.next_block();
        let applied = match self.apply_logs(pass, node).await {
            // A single failure is most often a hiccup, which is not worth the calls of a diagnosis.
            Err(ChainError::Rpc(error))
                if self.rotation.keeps_failing(node) && pass.next_block() == first_block && pass.blocks_left() > 0 =>
            {
                Err(pass.node.diagnose(error, pass.next_block()).await.into())
            }
            applied => applied,
        };
        match applied {
            Ok(()) => {}
            Err(ChainError::Rpc(RpcError::Disabled(message))) if self.rotation.is_last_resort(node) => {
                self.withholder = Some((node, message.clone()));
                self.phase = LogPhase::Starting;
                self.retry_at_poll = self.polls + POLLS_PER_RETRY;
                return Ok(Logs::Withheld(message));
            }
            Err(ChainError::Rpc(RpcError::Pruned(_))) if self.rotation.is_last_resort(node) => {
                history::skip_pruned_blocks(pass).await?;
                self.phase = LogPhase::CatchingUp { node };
                return Ok(Logs::Behind { is_slow: false });
            }
            // A node that throttles a long backfill may still have time for the state.
            Err(error @ ChainError::Rpc(RpcError::Throttled { .. })) if pass.blocks_left() > REORG_BLOCKS => {
                if has_many_ranges_left(pass) && readings::begin(pass).await? {
                    self.state_reading = StateReading::Unfinished;
                }
                return Err(error);
            }
            Err(error) => return Err(error),
        }
        self.phase = if pass.blocks_left() == 0 { LogPhase::Following { node } } else { LogPhase::CatchingUp { node } };
        let is_slow =
            has_many_ranges_left(pass) || pass.blocks_left() > MANY_PASSES * (pass.next_block() - first_block);
        Ok(if pass.blocks_left() == 0 { Logs::AtHead } else { Logs::Behind { is_slow } })
    }

    async fn apply_logs(&mut self, pass: &mut Pass<'_>, node: usize) -> Result<()> {
        if self.phase == (LogPhase::Following { node }) && overlap::follow_head(pass, self.is_audit()).await? {
            self.was_routine = true;
            return Ok(());
        }
        reorgs::rewind_to_common_block(pass).await?;
        let reads_old_blocks = pass.blocks_left() > REORG_BLOCKS || pass.cursor.coverage.replay_end.is_some();
        if reads_old_blocks && self.phase != (LogPhase::CatchingUp { node }) {
            self.demand_old_logs(pass, node).await?;
            self.phase = LogPhase::CatchingUp { node };
        }
        catch_up(pass).await
    }

    /// Before a node's empty answers for old blocks are believed, it has to show a log that is as old.
    async fn demand_old_logs(&self, pass: &mut Pass<'_>, node: usize) -> Result<()> {
        let Some(sentinel) = pass.cursor.coverage.sentinel else {
            let may_start = node == 0 || self.rotation.has_primary_failed_for_long();
            return if may_start { Ok(()) } else { Err(ChainError::Unproven) };
        };
        if pass.node.has_logs_at(sentinel).await? {
            return Ok(());
        }
        if !self.rotation.is_last_resort(node) {
            return Err(ChainError::Unproven);
        }
        let is_replay = pass.cursor.coverage.replay_end.is_some();
        if is_replay || pass.blocks_left() > BLOCKS_ALWAYS_KEPT || self.rotation.is_another_down(node) {
            history::lose_sentinel(pass).await?;
        }
        Ok(())
    }

    /// The logs have reached the head. Are they whole?
    async fn check_history(&mut self, pass: &mut Pass<'_>, has_skipped_id: bool) -> Result<Standing> {
        if pass.cursor.coverage.replay_end.take().is_some() {
            pass.save_coverage().await?;
        }
        let is_thorough = !self.was_routine || self.is_audit();
        if is_thorough || has_skipped_id || self.suspect.is_some() || pass.cursor.coverage.has_gap() {
            self.suspect = history::find_missing_id(pass, self.suspect).await?;
            if self.suspect.is_some() {
                return Ok(Standing::Syncing("the newest agent's log is awaited"));
            }
        }
        if !pass.cursor.coverage.has_gap() {
            return readings::end(pass).await.map(|()| Standing::Current);
        }
        if self.polls >= self.retry_at_poll && self.replay_if_possible(pass).await? {
            return Ok(Standing::Syncing("a node has the missing logs, so they are being read from the start"));
        }
        if readings::begin(pass).await? {
            self.state_reading = StateReading::Unfinished;
        } else if is_thorough {
            self.read_new_ids(pass).await?;
        }
        Ok(self.incomplete(history::describe_gap(&pass.cursor.coverage, pass.chain.start_block)))
    }

    async fn replay_if_possible(&mut self, pass: &mut Pass<'_>) -> Result<bool> {
        self.was_routine = false;
        let calls_sent = || self.nodes.iter().map(|node| node.rpc.calls_sent()).sum::<u64>();
        let calls_before = calls_sent();
        let mut sentinel = None;
        for node in self.nodes {
            match history::find_sentinel(pass, node).await {
                Ok(found) => sentinel = found,
                Err(error @ ChainError::Store(_)) => return Err(error),
                Err(error) => tracing::debug!(chain_id = pass.chain.id, %error, "a node was not searched for old logs"),
            }
            if sentinel.is_some() {
                break;
            }
        }
        // A costly search is repeated less often.
        self.retry_at_poll = self.polls + POLLS_PER_RETRY.max(10 * (calls_sent() - calls_before));
        let Some(sentinel) = sentinel else { return Ok(false) };
        tracing::info!(chain_id = pass.chain.id, "a node has the missing logs; reading them all again");
        pass.store.replay_chain(&mut pass.cursor, sentinel).await?;
        self.rotation.forgive_all();
        self.phase = LogPhase::Starting;
        Ok(true)
    }
}
