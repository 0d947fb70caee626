//! Counts the memory of requests before it is allocated.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::job;
use crate::catalogue::error::{Kind, RequestError, Result};

/// What a caller may hold without asking. A plain search fits, so it is never refused.
const ALLOWANCE_BYTES: usize = 256 << 10;
/// How long a request that has not begun its work waits for memory.
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) fn memory_taken() -> RequestError {
    Kind::Unavailable.because("the server's memory for requests is taken; try again shortly")
}

/// A pool for everyone, and beside it one place of any size. With that place, a request that is alone
/// always gets its memory, and of many that compete one always finishes.
pub(super) struct RequestMemory {
    pool_bytes: usize,
    taken: Mutex<Taken>,
    freed: Notify,
}

#[derive(Default)]
struct Taken {
    from_pool: usize,
    outsize_place: bool,
}

impl RequestMemory {
    pub(super) fn new(pool_bytes: usize) -> Self {
        Self { pool_bytes, taken: Mutex::default(), freed: Notify::new() }
    }
}

/// The memory that one caller holds.
pub(super) struct Balance {
    memory: Arc<RequestMemory>,
    own: Mutex<Own>,
}

#[derive(Default)]
struct Own {
    bytes: usize,
    has_outsize_place: bool,
}

fn beyond_allowance(bytes: usize) -> usize {
    bytes.saturating_sub(ALLOWANCE_BYTES)
}

impl Balance {
    pub(super) fn new(memory: Arc<RequestMemory>) -> Self {
        Self { memory, own: Mutex::default() }
    }

    fn try_take(&self, bytes: usize) -> bool {
        let mut own = self.own.lock();
        let (drawn, needed) = (beyond_allowance(own.bytes), beyond_allowance(own.bytes + bytes));
        if needed > drawn && !own.has_outsize_place {
            let mut taken = self.memory.taken.lock();
            let by_others = taken.from_pool - drawn;
            // No one caller gets more than half, since a slow reader keeps its answer for long.
            if by_others + needed <= self.memory.pool_bytes && needed <= self.memory.pool_bytes / 2 {
                taken.from_pool = by_others + needed;
            } else if taken.outsize_place {
                return false;
            } else {
                *taken = Taken { from_pool: by_others, outsize_place: true };
                own.has_outsize_place = true;
            }
        }
        own.bytes += bytes;
        true
    }

    fn give_back(&self, bytes: usize) {
        let mut own = self.own.lock();
        let (drawn, left) = (beyond_allowance(own.bytes), beyond_allowance(own.bytes - bytes));
        own.bytes -= bytes;
        if drawn == left {
            return;
        }
        if !own.has_outsize_place {
            self.memory.taken.lock().from_pool -= drawn - left;
        } else if left == 0 {
            own.has_outsize_place = false;
            self.memory.taken.lock().outsize_place = false;
        }
        self.memory.freed.notify_waiters();
    }
}

/// Memory that counts against the current job's caller until this is dropped.
pub struct Held {
    balance: Option<Arc<Balance>>,
    bytes: AtomicUsize,
}

impl Held {
    pub fn nothing() -> Self {
        Self { balance: job::current_balance(), bytes: AtomicUsize::new(0) }
    }

    pub fn of(bytes: usize) -> Result<Self> {
        let held = Self::nothing();
        held.add(bytes).map(|()| held)
    }

    /// Queues for the memory. Only for a job that holds none yet, since two that do could wait for each other.
    pub async fn wait_for(bytes: usize) -> Result<Self> {
        let mut held = Self::nothing();
        let Some(balance) = &held.balance else { return Ok(held) };
        let taking = async {
            loop {
                let freed = balance.memory.freed.notified();
                if balance.try_take(bytes) {
                    return;
                }
                freed.await;
            }
        };
        tokio::time::timeout(PATIENCE, taking).await.map_err(|_| memory_taken())?;
        *held.bytes.get_mut() = bytes;
        Ok(held)
    }

    /// A refusal ends the whole job: see [`super::check_job`].
    pub fn add(&self, bytes: usize) -> Result<()> {
        let Some(balance) = &self.balance else { return Ok(()) };
        if !balance.try_take(bytes) {
            job::note_refusal();
            return Err(memory_taken());
        }
        self.bytes.fetch_add(bytes, Ordering::Relaxed);
        Ok(())
    }

    pub fn release(&self) {
        if let Some(balance) = &self.balance {
            balance.give_back(self.bytes.swap(0, Ordering::Relaxed));
        }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.release();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalogue::budget::{Account, Budget};

    const MIB: usize = 1 << 20;

    async fn hold(budget: &Arc<Budget>, bytes: usize) -> Result<Held> {
        Account::new(budget).run(async move { Held::of(bytes) }).await
    }

    #[tokio::test]
    async fn one_request_may_have_any_size_and_small_ones_always_fit() {
        let budget = Budget::new(12 * MIB, 2);
        let outsize = hold(&budget, 1000 * MIB).await.unwrap();
        assert!(hold(&budget, 5 * MIB).await.is_err(), "more than half of the pool");
        let pool = [hold(&budget, 4 * MIB).await.unwrap(), hold(&budget, 4 * MIB).await.unwrap()];
        assert_eq!(hold(&budget, MIB).await.err().map(|error| error.kind), Some(Kind::Unavailable));
        assert!(hold(&budget, ALLOWANCE_BYTES).await.is_ok());

        drop((outsize, pool));
        assert!(hold(&budget, 1000 * MIB).await.is_ok());
        let taken = budget.request_memory.taken.lock();
        assert_eq!((taken.from_pool, taken.outsize_place), (0, false));
    }

    #[tokio::test(start_paused = true)]
    async fn a_request_that_has_not_begun_queues_for_a_while() {
        let budget = Budget::new(12 * MIB, 2);
        let wait = async || Account::new(&budget).run(Held::wait_for(100 * MIB)).await;
        let first = wait().await.unwrap();
        assert!(wait().await.is_err());
        let finish_first = async {
            tokio::time::sleep(PATIENCE / 2).await;
            drop(first);
        };
        assert!(tokio::join!(wait(), finish_first).0.is_ok());
    }
}
