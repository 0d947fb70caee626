//! A circuit breaker: it keeps searches from queueing for a database that does not answer.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::error::{Kind, Result};

/// With no lookup answered for this long, the database is taken to be away.
const SILENCE: Duration = Duration::from_secs(1);

/// One lookup at a time, the trial, waits for as long as the database takes. The others wait only while it shows life.
#[derive(Default)]
pub struct CircuitBreaker(Mutex<State>);

#[derive(Default)]
struct State {
    has_trial: bool,
    has_failed: bool,
    /// Of the last answer, or of the trial's start.
    heard_at: Option<Instant>,
}

struct Trial<'a>(&'a CircuitBreaker);

impl Drop for Trial<'_> {
    fn drop(&mut self) {
        self.0.0.lock().has_trial = false;
    }
}

impl CircuitBreaker {
    /// For quick lookups only, since a slow one looks like an outage.
    pub async fn look_up<T>(&self, lookup: impl Future<Output = Result<T>>) -> Result<T> {
        let result = match self.start_trial() {
            Some(_trial) => lookup.await,
            None => tokio::select! {
                biased;
                () = self.silence() => {
                    return Err(Kind::Unavailable.because("the database is unavailable; try again shortly"));
                }
                result = lookup => result,
            },
        };
        let mut state = self.0.lock();
        state.has_failed = result.is_err();
        state.heard_at = Some(Instant::now());
        result
    }

    fn start_trial(&self) -> Option<Trial<'_>> {
        let mut state = self.0.lock();
        if state.has_trial {
            return None;
        }
        state.has_trial = true;
        state.heard_at = Some(Instant::now());
        Some(Trial(self))
    }

    async fn silence(&self) {
        while let Some(deadline) = self.deadline().filter(|deadline| *deadline > Instant::now()) {
            tokio::time::sleep_until(deadline).await;
        }
    }

    fn deadline(&self) -> Option<Instant> {
        let state = self.0.lock();
        state.heard_at.filter(|_| !state.has_failed).map(|heard_at| heard_at + SILENCE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn lookup(watch: &CircuitBreaker, takes: Duration, succeeds: bool) -> (bool, Duration) {
        let started = Instant::now();
        let result = watch.look_up(async {
            tokio::time::sleep(takes).await;
            if succeeds { Ok(()) } else { Err(Kind::Unavailable.because("down")) }
        });
        (result.await.is_ok(), started.elapsed())
    }

    #[tokio::test(start_paused = true)]
    async fn only_one_lookup_waits_out_an_outage_and_its_success_ends_it() {
        let watch = CircuitBreaker::default();
        let timeout = 3 * SILENCE;
        let quick = SILENCE / 10;
        let pair = async |takes, succeeds| {
            let lookups = [lookup(&watch, takes, succeeds), lookup(&watch, takes, succeeds)];
            futures_util::future::join_all(lookups).await
        };
        assert_eq!(pair(timeout, false).await, [(false, timeout), (false, SILENCE)]);
        assert_eq!(pair(timeout, false).await, [(false, timeout), (false, Duration::ZERO)]);
        assert_eq!(pair(quick, true).await, [(true, quick), (false, Duration::ZERO)]);
        assert_eq!(pair(quick, true).await, [(true, quick), (true, quick)]);
    }
}
