//! One caller's share of the budget.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use tokio::sync::Mutex;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::lanes::{Lane, Lanes};
use super::memory::{Balance, RequestMemory, Reservation};
use crate::catalogue::error::{Kind, Result};

/// After this long without a break, a caller lets others run.
const TIME_SLICE_MICROS: u64 = 1000;

/// Clones share the caller's memory. Its work is cancelled when the future that waits for it is dropped.
#[derive(Clone)]
pub struct Permit {
    share: Arc<Share>,
    lane: Lane,
}

struct Share {
    lanes: Arc<Lanes>,
    balance: Arc<Balance>,
    /// A caller's computations run one after another, so that its aliases cannot fill a lane.
    computing: Arc<Mutex<()>>,
    granted_at: Instant,
    /// Counted from `granted_at`.
    slice_start_micros: AtomicU64,
}

impl Permit {
    pub(super) fn new(memory: Arc<RequestMemory>, lanes: Arc<Lanes>) -> Self {
        let share = Share {
            lanes,
            balance: Arc::new(Balance::new(memory)),
            computing: Arc::default(),
            granted_at: Instant::now(),
            slice_start_micros: AtomicU64::new(0),
        };
        Self { share: Arc::new(share), lane: Lane::Quick }
    }

    /// For work of that lane. A part of slow work is slow too.
    pub fn in_lane(&self, lane: Lane) -> Self {
        Self { share: self.share.clone(), lane: self.lane.max(lane) }
    }

    /// An empty reservation, which can grow.
    pub fn reservation(&self) -> Reservation {
        Reservation::new(self.share.balance.clone())
    }

    pub fn reserve(&self, bytes: usize) -> Result<Reservation> {
        let reservation = self.reservation();
        reservation.add(bytes)?;
        Ok(reservation)
    }

    /// Runs async work in this permit's lane.
    pub async fn run<F: Future<Output: Send> + Send + 'static>(&self, work: F) -> F::Output {
        match self.lane {
            Lane::Quick => work.await,
            Lane::Slow => joined(self.share.lanes.spawn_slow(work.in_current_span())).await,
        }
    }

    /// The same in a task of its own, for a caller that may be too busy to poll it.
    pub async fn run_apart<F: Future<Output: Send> + Send + 'static>(&self, work: F) -> F::Output {
        match self.lane {
            Lane::Quick => joined(tokio::spawn(work.in_current_span())).await,
            Lane::Slow => self.run(work).await,
        }
    }

    /// Runs work that has no breaks off the threads that serve requests. Its token is cancelled if the caller goes.
    pub async fn compute<T: Send + 'static>(
        &self,
        work: impl FnOnce(&CancellationToken) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let token = CancellationToken::new();
        let _cancel_on_drop = token.clone().drop_guard();
        let only_one = self.share.computing.clone().lock_owned().await;
        let computation = move || {
            let _only_one = only_one;
            work(&token)
        };
        let running = self.share.lanes.clone().spawn_blocking(self.lane, computation).await;
        running.await.unwrap_or_else(|_| Err(Kind::Internal.because("the search failed unexpectedly")))
    }

    /// Cooperative scheduling: every loop over rows calls this, and yields once its time slice is over.
    pub async fn pause(&self) {
        let Share { granted_at, slice_start_micros, .. } = &*self.share;
        let now = || granted_at.elapsed().as_micros() as u64;
        let start = slice_start_micros.load(Ordering::Relaxed);
        if now() > start + TIME_SLICE_MICROS {
            tokio::task::yield_now().await;
            // Of many fields that yielded together, only the first to go on starts a new slice.
            let _ = slice_start_micros.compare_exchange(start, now(), Ordering::Relaxed, Ordering::Relaxed);
        }
    }
}

/// Waits for a task, and aborts it if dropped.
async fn joined<T>(task: JoinHandle<T>) -> T {
    match AbortOnDropHandle::new(task).await {
        Ok(output) => output,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and drops this task too.
        Err(_) => std::future::pending().await,
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use futures_util::FutureExt;
    use tokio::sync::oneshot;

    use super::*;
    use crate::catalogue::budget::Budget;

    fn slow_permit(budget: &Budget) -> Permit {
        budget.permit().in_lane(Lane::Slow)
    }

    #[tokio::test]
    async fn slow_work_holds_up_no_quick_work_and_what_waits_behind_it_goes_with_its_caller() {
        let budget = Budget::new(1 << 20, 2).unwrap();
        let (release, released) = mpsc::channel::<()>();
        let (started, has_started) = oneshot::channel();
        let hog = slow_permit(&budget);
        let block_the_lane = async move {
            started.send(()).unwrap();
            released.recv().unwrap_err();
        };
        tokio::spawn(async move { hog.run(block_the_lane).await });
        has_started.await.unwrap();
        assert_eq!(budget.permit().compute(|_| Ok(7)).await.unwrap(), 7);

        let (ran, has_run) = oneshot::channel();
        assert!(slow_permit(&budget).run(async move { ran.send(()) }).now_or_never().is_none());
        drop(release);
        assert!(has_run.await.is_err());
    }

    #[tokio::test]
    async fn a_computation_learns_that_its_caller_has_gone() {
        let budget = Budget::new(1 << 20, 2).unwrap();
        let (started, has_started) = oneshot::channel();
        let (ended, has_ended) = oneshot::channel();
        let until_cancelled = move |token: &CancellationToken| {
            started.send(()).unwrap();
            while !token.is_cancelled() {
                std::thread::yield_now();
            }
            ended.send(()).unwrap();
            Ok(())
        };
        let permit = slow_permit(&budget);
        let caller = tokio::spawn(async move { permit.compute(until_cancelled).await });
        has_started.await.unwrap();
        caller.abort();
        has_ended.await.unwrap();
    }

    #[tokio::test]
    async fn a_slow_computation_goes_parallel_only_within_its_lane() {
        let budget = Budget::new(1 << 20, 4).unwrap();
        assert_eq!(slow_permit(&budget).compute(|_| Ok(rayon::current_num_threads())).await.unwrap(), 3);
    }
}
