//! Whose turn is it? The first node that is not resting, so the primary gets the work back when it recovers.

use std::time::{Duration, Instant};

use super::error::ChainError;
use super::provider_errors::RpcError;
use crate::store::SyncState;

const FIRST_REST: Duration = Duration::from_millis(200);
const LONGEST_ASKED_REST: Duration = Duration::from_secs(300);
/// A node that lacks logs is used once every other has failed this often in a row.
const FAILURES_BEFORE_LAST_RESORT: u32 = 3;
const FAILURES_BEFORE_DIAGNOSIS: u32 = 2;
const PASSING_FAILURES_BEFORE_REPORT: u32 = 4;

#[derive(Default)]
struct Record {
    /// In a row, with no progress between them.
    failures: u32,
    last_error: Option<ChainError>,
    rests_until: Option<Instant>,
}

pub struct Rotation {
    records: Vec<Record>,
    poll_interval: Duration,
}

impl Rotation {
    pub fn new(nodes: usize, poll_interval: Duration) -> Self {
        Self { records: (0..nodes).map(|_| Record::default()).collect(), poll_interval }
    }

    /// The next node to ask, and how long it still rests.
    pub fn next(&self) -> (usize, Duration) {
        let now = Instant::now();
        let rests = self.records.iter().map(|record| record.rests_until.unwrap_or(now).saturating_duration_since(now));
        rests.enumerate().min_by_key(|(_, rest)| *rest).unwrap_or_default()
    }

    pub fn succeeded(&mut self, node: usize) {
        self.records[node] = Record::default();
    }

    pub fn failed(&mut self, node: usize, error: ChainError, made_progress: bool) {
        let is_relieved = self.others(node).any(|other| other.failures == 0);
        let longest = if is_relieved { self.poll_interval * 25 } else { self.poll_interval * 5 / 2 };
        let record = &mut self.records[node];
        record.failures = if made_progress { 1 } else { record.failures.saturating_add(1) };
        let backoff = FIRST_REST * (1 << (record.failures - 1).min(16));
        let asked = if let ChainError::Rpc(RpcError::Throttled { wait, .. }) = &error { *wait } else { None };
        let rest = backoff.min(longest.clamp(Duration::from_secs(2), LONGEST_ASKED_REST));
        record.rests_until = Some(Instant::now() + rest.max(asked.unwrap_or_default().min(LONGEST_ASKED_REST)));
        record.last_error = Some(error);
    }

    /// Gives the nodes that failed a new chance to be the better choice.
    pub fn forgive_all(&mut self) {
        self.records.iter_mut().for_each(|record| record.failures = record.failures.min(1));
    }

    fn others(&self, node: usize) -> impl Iterator<Item = &Record> {
        self.records.iter().enumerate().filter(move |(other, _)| *other != node).map(|(_, record)| record)
    }

    pub fn is_last_resort(&self, node: usize) -> bool {
        self.others(node).all(|other| other.failures >= FAILURES_BEFORE_LAST_RESORT)
    }

    pub fn keeps_failing(&self, node: usize) -> bool {
        self.records[node].failures >= FAILURES_BEFORE_DIAGNOSIS
    }

    pub fn has_primary_failed_for_long(&self) -> bool {
        self.records[0].failures >= FAILURES_BEFORE_LAST_RESORT
    }

    /// Whether another node might have the logs, if only it answered.
    pub fn is_another_down(&self, node: usize) -> bool {
        self.others(node).any(|other| other.last_error.as_ref().is_some_and(|error| !error.is_passing()))
    }

    /// The most telling error, once no node works.
    pub fn fault(&self) -> Option<(SyncState, String)> {
        let errors: Vec<&ChainError> =
            self.records.iter().map(|record| record.last_error.as_ref()).collect::<Option<_>>()?;
        let is_persistent = self.records.iter().all(|record| record.failures >= PASSING_FAILURES_BEFORE_REPORT);
        let lasting = errors.iter().find(|error| !error.is_passing());
        let error = lasting.or(errors.first().filter(|_| is_persistent))?;
        Some((error.state(), error.to_string()))
    }

    /// Whether `index` should give up.
    pub fn is_exhausted(&self) -> bool {
        let is_spent =
            |record: &Record| record.last_error.as_ref().is_some_and(|error| record.failures >= error.attempts());
        self.records.iter().all(is_spent)
    }
}
