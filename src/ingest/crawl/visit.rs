//! What the requests of one job share: room for their answers, and the time that the host has taken.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::error::FetchError;
use super::room::Room;
use crate::settings::Credential;

/// How often a stopwatch that stands just short of its limit is looked at.
const SHORTEST_WAIT: Duration = Duration::from_millis(5);

pub struct Visit {
    pub room: Room,
    pub stopwatch: Stopwatch,
    /// Chosen once, by the job's own address, so that no redirect can lead to another.
    pub credential: Option<Credential>,
}

/// It stands still while we wait for our own turn, which is no fault of the host.
pub struct Stopwatch {
    limit: Duration,
    state: Mutex<State>,
}

struct State {
    /// Up to `changed_at`.
    elapsed: Duration,
    changed_at: Instant,
    pauses: i32,
}

struct Pause<'a>(&'a Stopwatch);

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        self.0.count_pauses(-1);
    }
}

impl Stopwatch {
    pub fn new(limit: Duration) -> Self {
        Self { limit, state: Mutex::new(State { elapsed: Duration::ZERO, changed_at: Instant::now(), pauses: 0 }) }
    }

    /// Gives the time so far.
    fn count_pauses(&self, change: i32) -> Duration {
        let mut state = self.state.lock();
        let now = Instant::now();
        let running = if state.pauses == 0 { now - state.changed_at } else { Duration::ZERO };
        *state = State { elapsed: state.elapsed + running, changed_at: now, pauses: state.pauses + change };
        state.elapsed
    }

    pub fn elapsed(&self) -> Duration {
        self.count_pauses(0)
    }

    pub async fn apart<T>(&self, wait: impl Future<Output = T>) -> T {
        self.count_pauses(1);
        let _pause = Pause(self);
        wait.await
    }

    /// Gives the work the time of one fetch.
    pub async fn in_time<T>(&self, work: impl Future<Output = Result<T, FetchError>>) -> Result<T, FetchError> {
        let end = self.elapsed() + self.limit;
        let mut work = Box::pin(work);
        while let Some(left) = end.checked_sub(self.elapsed()).filter(|left| !left.is_zero()) {
            if let Ok(result) = tokio::time::timeout(left.max(SHORTEST_WAIT), &mut work).await {
                return result;
            }
        }
        Err(FetchError::TimedOut(self.limit))
    }

    /// For a request on the side, whose time is not the fetch's. `None` if it takes longer than `limit`, or than a fetch may.
    pub async fn aside<T>(&self, limit: Duration, work: impl Future<Output = T>) -> Option<T> {
        self.apart(tokio::time::timeout(limit.min(self.limit), Box::pin(work))).await.ok()
    }

    pub fn limit(&self) -> Duration {
        self.limit
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Settings;

    #[tokio::test(start_paused = true)]
    async fn one_fetch_has_ten_seconds_by_default_besides_its_wait_for_a_turn() {
        let stopwatch = Stopwatch::new(Duration::from_millis(Settings::default().fetch.timeout_ms.into()));
        let taking = async |milliseconds| {
            let answer = async {
                stopwatch.apart(tokio::time::sleep(Duration::from_secs(30))).await;
                tokio::time::sleep(Duration::from_millis(milliseconds)).await;
                Ok(())
            };
            stopwatch.in_time(answer).await.map_err(|error| error.to_string())
        };
        assert_eq!(taking(9_990).await, Ok(()));
        assert_eq!(taking(10_010).await, Err("no complete answer within the limit of 10s".to_owned()));
    }
}
