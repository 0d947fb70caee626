//! What all requests share, so that no one of them can hurt the others: memory, and time on the cores.
//!
//! Each request runs as a job. The code below it reaches that job through a task-local value, so no
//! API can forget to pass it on. Outside a job, as in a command, nothing is counted.

mod job;
mod memory;

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub use self::job::{Account, check_job, expect_slow_job, pause};
pub use self::memory::Held;
use self::memory::RequestMemory;
use super::error::{Kind, Result};

/// Memory that a subscription keeps for as long as it is open.
pub type StandingRoom = OwnedSemaphorePermit;

pub struct Budget {
    request_memory: Arc<RequestMemory>,
    /// One permit for each KiB.
    subscription_memory: Arc<Semaphore>,
    /// For the computations of jobs that have worked little so far.
    quick_lane: Arc<Semaphore>,
    /// For everything that a job does once it has proved slow. It leaves cores for the others.
    slow_lane: Arc<Semaphore>,
}

impl Budget {
    /// Subscriptions get a third of the memory for their own, since they may never give it back.
    pub fn new(memory_bytes: usize, cores: usize) -> Arc<Self> {
        let for_subscriptions = memory_bytes / 3;
        Arc::new(Self {
            request_memory: Arc::new(RequestMemory::new(memory_bytes - for_subscriptions)),
            subscription_memory: Arc::new(Semaphore::new(for_subscriptions / 1024)),
            quick_lane: Arc::new(Semaphore::new(2 * cores)),
            slow_lane: Arc::new(Semaphore::new(cores - cores.div_ceil(4).min(cores - 1))),
        })
    }

    pub fn standing_room(&self, bytes: usize) -> Result<StandingRoom> {
        let kibibytes = u32::try_from(bytes.div_ceil(1024)).unwrap_or(u32::MAX);
        self.subscription_memory.clone().try_acquire_many_owned(kibibytes).map_err(|_| {
            Kind::Unavailable.because("the server's memory for subscriptions is taken; try again when some have ended")
        })
    }
}
