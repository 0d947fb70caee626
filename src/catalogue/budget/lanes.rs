//! Shares the cores by the bulkhead pattern: costly work queues for a few threads of its own, so that
//! quick work never waits behind it.

use std::sync::Arc;

use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::runtime::{self, Handle, Runtime};
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;
use tokio_util::context::TokioContext;

/// More rows than a person reads.
const MOST_QUICK_ROWS: usize = 250;
const MOST_QUICK_TEXT_BYTES: usize = 32 << 10;

/// Where a piece of work runs. That is chosen from its cost before it starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lane {
    Quick,
    Slow,
}

impl Lane {
    pub fn slow_if(is_costly: bool) -> Self {
        if is_costly { Self::Slow } else { Self::Quick }
    }

    pub fn of_rows(rows: usize) -> Self {
        Self::slow_if(rows > MOST_QUICK_ROWS)
    }

    /// For parsing a text and acting on it.
    pub fn of_text(bytes: usize) -> Self {
        Self::slow_if(bytes > MOST_QUICK_TEXT_BYTES)
    }
}

pub(super) struct Lanes {
    quick_computations: Arc<Semaphore>,
    slow_computations: Arc<Semaphore>,
    /// Only `drop` takes it.
    slow_tasks: Option<Runtime>,
    /// A slow computation that goes parallel stays on these threads.
    slow_pool: ThreadPool,
}

impl Lanes {
    pub fn new(cores: usize) -> anyhow::Result<Self> {
        let slow_cores = (cores - cores.div_ceil(4)).max(1);
        let slow_tasks = runtime::Builder::new_multi_thread().worker_threads(slow_cores).thread_name("slow").build()?;
        Ok(Self {
            quick_computations: Arc::new(Semaphore::new(2 * cores)),
            slow_computations: Arc::new(Semaphore::new(slow_cores)),
            slow_tasks: Some(slow_tasks),
            slow_pool: ThreadPoolBuilder::new().num_threads(slow_cores).build()?,
        })
    }

    /// The task's sockets and timers stay with the main runtime, since a pooled connection outlives it.
    pub fn spawn_slow<F: Future<Output: Send> + Send + 'static>(&self, work: F) -> JoinHandle<F::Output> {
        let slow_tasks = self.slow_tasks.as_ref().expect("the runtime lasts until the lanes are dropped");
        slow_tasks.spawn(TokioContext::new(work, Handle::current()))
    }

    /// Waits for a place in the lane. The work keeps it to its end, even if nobody waits for that any more.
    pub async fn spawn_blocking<T: Send + 'static>(
        self: Arc<Self>,
        lane: Lane,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> JoinHandle<T> {
        let places = if lane == Lane::Slow { &self.slow_computations } else { &self.quick_computations };
        let place = places.clone().acquire_owned().await;
        tokio::task::spawn_blocking(move || {
            let _place = place;
            if lane == Lane::Slow { self.slow_pool.install(work) } else { work() }
        })
    }
}

impl Drop for Lanes {
    /// Dropping a runtime would block, which async code must not.
    fn drop(&mut self) {
        if let Some(slow_tasks) = self.slow_tasks.take() {
            slow_tasks.shutdown_background();
        }
    }
}
