//! Shares the cores. A job starts on the threads that serve requests. Once it has worked for a while it
//! moves to the slow lane, where such jobs take short turns, and it ends when its caller has gone.

use std::cell::Cell;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use tokio::sync::{Mutex, Notify};
use tokio::task::JoinError;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::Budget;
use super::memory::{Balance, memory_taken};
use crate::catalogue::error::{Kind, Result};

/// A job that has worked for this long is slow.
const QUICK_MICROS: u64 = 10_000;
/// After this long without a break, a job lets others run.
const TURN: Duration = Duration::from_millis(1);

tokio::task_local! {
    static JOB: Arc<Job>;
}

thread_local! {
    static TURN_STARTED_AT: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// One caller: a request, or a socket with all its operations.
#[derive(Clone)]
pub struct Account {
    budget: Arc<Budget>,
    balance: Arc<Balance>,
    /// A caller's computations run one after another, so that its aliases cannot fill a lane.
    computing: Arc<Mutex<()>>,
}

struct Job {
    account: Account,
    worked_micros: AtomicU64,
    was_refused_memory: AtomicBool,
    is_abandoned: AtomicBool,
}

/// Tells a computation on another thread that nobody waits for it any more.
struct AbandonOnDrop(Arc<Job>);

impl Drop for AbandonOnDrop {
    fn drop(&mut self) {
        self.0.is_abandoned.store(true, Ordering::Relaxed);
    }
}

impl Account {
    pub fn new(budget: &Arc<Budget>) -> Self {
        let balance = Arc::new(Balance::new(budget.request_memory.clone()));
        Self { budget: budget.clone(), balance, computing: Arc::default() }
    }

    /// Runs `work` as one job of this caller's.
    pub async fn run<F: Future<Output: Send> + Send + 'static>(self, work: F) -> F::Output {
        let job = Job::new(self);
        let _abandon = AbandonOnDrop(job.clone());
        let mut work = Box::pin(JOB.scope(job.clone(), work));
        let while_quick = std::future::poll_fn(|context| match job.is_slow() {
            true => Poll::Ready(None),
            false => job.take_turn(|| work.as_mut().poll(context)).map(Some),
        });
        match while_quick.await {
            Some(output) => output,
            None => detached(run_in_slow_lane(job, work)).await,
        }
    }

    /// The same, for a caller that may leave the job unattended while it is busy with another.
    pub async fn run_detached<F: Future<Output: Send> + Send + 'static>(&self, work: F) -> F::Output {
        detached(self.clone().run(work)).await
    }
}

impl Job {
    fn new(account: Account) -> Arc<Self> {
        Arc::new(Self {
            account,
            worked_micros: AtomicU64::new(0),
            was_refused_memory: AtomicBool::new(false),
            is_abandoned: AtomicBool::new(false),
        })
    }

    fn is_slow(&self) -> bool {
        self.worked_micros.load(Ordering::Relaxed) >= QUICK_MICROS
    }

    fn take_turn<T>(&self, work: impl FnOnce() -> T) -> T {
        let started_at = Instant::now();
        let outer = TURN_STARTED_AT.replace(Some(started_at));
        let output = work();
        TURN_STARTED_AT.set(outer);
        self.worked_micros.fetch_add(started_at.elapsed().as_micros() as u64, Ordering::Relaxed);
        output
    }
}

/// A place in a lane is waited for in a task of its own. Otherwise it could be granted to a future
/// that nobody polls just then, and the whole lane would wait.
async fn detached<F: Future<Output: Send> + Send + 'static>(work: F) -> F::Output {
    joined(AbortOnDropHandle::new(tokio::spawn(work.in_current_span())).await).await
}

async fn joined<T>(ended: Result<T, JoinError>) -> T {
    match ended.map_err(JoinError::try_into_panic) {
        Ok(output) => output,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and drops this task too.
        Err(Err(_)) => std::future::pending().await,
    }
}

#[derive(Default)]
struct Woken(Notify);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}

/// Polls `work` on a thread apart, and takes a place in the lane for each poll.
async fn run_in_slow_lane<F: Future<Output: Send> + Send + 'static>(job: Arc<Job>, mut work: Pin<Box<F>>) -> F::Output {
    let woken = Arc::new(Woken::default());
    loop {
        let place = job.account.budget.slow_lane.clone().acquire_owned().await;
        let (job, waker, span) = (job.clone(), Waker::from(woken.clone()), tracing::Span::current());
        let turn = tokio::task::spawn_blocking(move || {
            let (_place, _in_span) = (place, span.enter());
            let polled = job.take_turn(|| work.as_mut().poll(&mut Context::from_waker(&waker)));
            (work, polled)
        });
        match joined(turn.await).await {
            (_, Poll::Ready(output)) => return output,
            (unfinished, Poll::Pending) => work = unfinished,
        }
        woken.0.notified().await;
    }
}

impl Budget {
    /// Runs a computation that has no breaks off the threads that serve requests. It never starts if
    /// its caller goes while it waits.
    pub async fn compute<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let job = JOB.try_with(Arc::clone).unwrap_or_else(|_| Job::new(Account::new(self)));
        let computed = detached(async move {
            let only_one = job.account.computing.clone().lock_owned().await;
            let budget = &job.account.budget;
            let lane = if job.is_slow() { &budget.slow_lane } else { &budget.quick_lane };
            let place = lane.clone().acquire_owned().await;
            let computation = tokio::task::spawn_blocking(move || {
                // Both last as long as the work, even if the caller has gone.
                let (_only_one, _place) = (only_one, place);
                JOB.sync_scope(job.clone(), || job.take_turn(work))
            });
            computation.await
        });
        computed.await.unwrap_or_else(|_| Err(Kind::Internal.because("the search failed unexpectedly")))
    }
}

pub(super) fn current_balance() -> Option<Arc<Balance>> {
    JOB.try_with(|job| job.account.balance.clone()).ok()
}

pub(super) fn note_refusal() {
    let _outside_a_job = JOB.try_with(|job| job.was_refused_memory.store(true, Ordering::Relaxed));
}

/// Fails once the job has been refused memory, or its caller has gone.
pub fn check_job() -> Result<()> {
    let check = |job: &Arc<Job>| {
        if job.was_refused_memory.load(Ordering::Relaxed) {
            Err(memory_taken())
        } else if job.is_abandoned.load(Ordering::Relaxed) {
            Err(Kind::Unavailable.because("the caller has gone"))
        } else {
            Ok(())
        }
    };
    JOB.try_with(check).unwrap_or(Ok(()))
}

/// Moves the job to the slow lane before it does what is known to take long.
pub async fn expect_slow_job() {
    let was_quick = JOB.try_with(|job| job.worked_micros.fetch_max(QUICK_MICROS, Ordering::Relaxed) < QUICK_MICROS);
    if was_quick.unwrap_or(false) {
        tokio::task::yield_now().await;
    }
}

/// Every loop over rows calls this. It lets others run if the job's turn is over.
pub async fn pause() {
    if TURN_STARTED_AT.get().is_some_and(|started_at| started_at.elapsed() > TURN) {
        tokio::task::yield_now().await;
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use tokio::sync::oneshot;

    use super::*;

    /// Takes the slow lane's only place until the sender is dropped.
    async fn occupy_slow_lane(budget: &Arc<Budget>) -> mpsc::Sender<()> {
        let ((release, released), (started, has_started)) = (mpsc::channel(), oneshot::channel());
        tokio::spawn(Account::new(budget).run(async move {
            expect_slow_job().await;
            started.send(()).unwrap();
            released.recv().unwrap_err();
        }));
        has_started.await.unwrap();
        release
    }

    #[tokio::test]
    async fn a_slow_job_holds_up_no_quick_one_and_what_waits_behind_it_is_dropped_with_its_caller() {
        let budget = Budget::new(1 << 20, 2);
        let release = occupy_slow_lane(&budget).await;
        assert_eq!(budget.compute(|| Ok(7)).await.unwrap(), 7);

        let ((ran, has_run), (queued, has_queued)) = (oneshot::channel(), oneshot::channel());
        let waiting = tokio::spawn(Account::new(&budget).run(async move {
            queued.send(()).unwrap();
            expect_slow_job().await;
            ran.send(()).unwrap();
        }));
        has_queued.await.unwrap();
        waiting.abort();
        assert!(has_run.await.is_err());
        drop(release);
    }

    #[tokio::test]
    async fn a_slow_job_computes_in_its_own_lane_and_a_computation_learns_that_its_caller_has_gone() {
        let budget = Budget::new(1 << 20, 2);
        let ((started, has_started), (ended, has_ended)) = (oneshot::channel(), oneshot::channel());
        let job = tokio::spawn(Account::new(&budget).run(async move {
            expect_slow_job().await;
            let until_abandoned = move || {
                started.send(()).unwrap();
                while check_job().is_ok() {
                    std::thread::yield_now();
                }
                ended.send(()).unwrap();
                Ok(())
            };
            budget.compute(until_abandoned).await
        }));
        has_started.await.unwrap();
        job.abort();
        has_ended.await.unwrap();
    }
}
