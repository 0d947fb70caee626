//! One host's turns: a few requests at a time, at a steady rate, and slower while they keep failing.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

/// After a rest, this many requests need not wait for one another.
const BURST: u32 = 5;
/// With this many failures in a row, besides the requests under way, the host is asked slowly.
const FAILURES_UNTIL_SLOW: usize = 8;
const SLOW_SPACING: Duration = Duration::from_millis(500);
/// Each time that this many more have failed, it gets a pause. A platform's healthy tenants end the run long before.
const FAILURES_UNTIL_PAUSE: usize = 30;
const FIRST_PAUSE: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);
/// With fewer in a row, a 503 with `Retry-After` is taken to be about one tenant.
const REFUSALS_OF_WHOLE_HOST: usize = 4;

pub struct Turns {
    places: Arc<Semaphore>,
    concurrency: usize,
    spacing: Duration,
    state: Mutex<State>,
}

struct State {
    next_at: Instant,
    /// Sent since the last good answer. One that hangs is never heard of again, so each counts from its start.
    unanswered: usize,
    refusals: usize,
    pauses: u32,
}

/// Why a request gets no turn now.
#[derive(Debug, PartialEq)]
pub enum NoTurn {
    /// The host keeps failing, and is to be left alone for this long.
    Failing(Duration),
    Busy,
}

impl Turns {
    pub fn new(concurrency: usize, per_second: u32) -> Self {
        Self {
            places: Arc::new(Semaphore::new(concurrency)),
            concurrency,
            spacing: Duration::from_secs(1).checked_div(per_second).unwrap_or_default(),
            state: Mutex::new(State { next_at: Instant::now(), unanswered: 0, refusals: 0, pauses: 0 }),
        }
    }

    /// Waits up to `patience`. The place is to be kept until the answer has been read.
    pub async fn take(&self, crawl_delay: Duration, patience: Duration) -> Result<OwnedSemaphorePermit, NoTurn> {
        let deadline = Instant::now() + patience;
        let place = tokio::time::timeout_at(deadline, self.places.clone().acquire_owned()).await;
        let place = place.ok().and_then(Result::ok).ok_or(NoTurn::Busy)?;
        let turn = self.next_turn(crawl_delay, deadline)?;
        if turn > Instant::now() {
            tokio::time::sleep_until(turn).await;
        }
        Ok(place)
    }

    fn next_turn(&self, crawl_delay: Duration, deadline: Instant) -> Result<Instant, NoTurn> {
        let mut state = self.state.lock();
        let failures = state.unanswered.saturating_sub(self.concurrency);
        if failures >= FAILURES_UNTIL_PAUSE {
            state.unanswered = self.concurrency + FAILURES_UNTIL_SLOW;
            state.pauses = (state.pauses + 1).min(10);
            return Err(NoTurn::Failing((FIRST_PAUSE * (1 << (state.pauses - 1))).min(LONGEST_PAUSE)));
        }
        let slowest = crawl_delay.max(if failures >= FAILURES_UNTIL_SLOW { SLOW_SPACING } else { Duration::ZERO });
        let ahead = if slowest.is_zero() { self.spacing * (BURST - 1) } else { Duration::ZERO };
        let due_at = state.next_at.max(Instant::now());
        let turn = due_at.checked_sub(ahead).unwrap_or(due_at);
        if turn > deadline {
            return Err(NoTurn::Busy);
        }
        state.next_at = due_at + self.spacing.max(slowest);
        state.unanswered += 1;
        Ok(turn)
    }

    /// It has earned a pause by failing, and has not answered since.
    pub fn keeps_failing(&self) -> bool {
        self.state.lock().pauses > 0
    }

    /// For any answer but a server's error.
    pub fn note_answer(&self) {
        let mut state = self.state.lock();
        (state.unanswered, state.refusals, state.pauses) = (0, 0, 0);
    }

    /// A request that made no connection was no burden, and a host that is gone is found out the sooner.
    pub fn note_unsent(&self) {
        let mut state = self.state.lock();
        state.unanswered = state.unanswered.saturating_sub(1);
    }

    /// Counts a 503 with `Retry-After`, and gives whether the whole host seems to mean it.
    pub fn note_refusal(&self) -> bool {
        let mut state = self.state.lock();
        state.refusals += 1;
        state.refusals >= REFUSALS_OF_WHOLE_HOST
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PATIENCE: Duration = Duration::from_secs(60);

    /// How many turns come within the time.
    async fn turns_in(seconds: u64, turns: &Turns, crawl_delay: Duration, answers: bool) -> usize {
        let end = Instant::now() + Duration::from_secs(seconds);
        let mut count = 0;
        while Instant::now() < end {
            match turns.take(crawl_delay, PATIENCE).await {
                Err(NoTurn::Failing(pause)) => tokio::time::sleep(pause).await,
                _ => count += 1,
            }
            if answers {
                turns.note_answer();
            }
        }
        count
    }

    #[tokio::test(start_paused = true)]
    async fn a_host_gets_its_rate_and_far_less_while_it_fails_or_asks_for_a_delay() {
        assert_eq!(turns_in(10, &Turns::new(4, 20), Duration::ZERO, true).await, 205);
        assert_eq!(turns_in(10, &Turns::new(4, 20), Duration::from_secs(2), true).await, 6);

        let turns = Turns::new(4, 20);
        assert_eq!(turns_in(60, &turns, Duration::ZERO, false).await, 34);
        assert!(turns_in(3600, &turns, Duration::ZERO, false).await < 200);
        turns.note_answer();
        assert_eq!(turns_in(10, &turns, Duration::ZERO, true).await, 205);
    }

    #[tokio::test(start_paused = true)]
    async fn a_request_waits_for_a_place_only_so_long() {
        let turns = Turns::new(1, 0);
        let place = turns.take(Duration::ZERO, PATIENCE).await;
        assert_eq!(turns.take(Duration::ZERO, PATIENCE).await.err(), Some(NoTurn::Busy));
        drop(place);
        assert!(turns.take(Duration::ZERO, PATIENCE).await.is_ok());
    }
}
