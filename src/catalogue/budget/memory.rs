//! Counts the memory of requests before it is allocated.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::catalogue::error::{Kind, RequestError, Result};

/// What a caller may hold without asking. A plain search fits, so it is never refused.
const ALLOWANCE_BYTES: usize = 256 << 10;
/// How long a request that has not begun its work waits for memory.
const PATIENCE: Duration = Duration::from_secs(10);

fn memory_taken() -> RequestError {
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
        let drawn = beyond_allowance(own.bytes);
        let needed = beyond_allowance(own.bytes + bytes);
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
        let drawn = beyond_allowance(own.bytes);
        let left = beyond_allowance(own.bytes - bytes);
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

/// Memory that counts against one caller until this is dropped.
pub struct Reservation {
    balance: Arc<Balance>,
    bytes: AtomicUsize,
}

impl Reservation {
    pub(super) fn new(balance: Arc<Balance>) -> Self {
        Self { balance, bytes: AtomicUsize::new(0) }
    }

    pub fn add(&self, bytes: usize) -> Result<()> {
        if !self.balance.try_take(bytes) {
            return Err(memory_taken());
        }
        self.bytes.fetch_add(bytes, Ordering::Relaxed);
        Ok(())
    }

    /// Queues for the memory. Only for work that holds none yet, since two that do could wait for each other.
    pub async fn wait_for(self, bytes: usize) -> Result<Self> {
        let taking = async {
            loop {
                let freed = self.balance.memory.freed.notified();
                if self.add(bytes).is_ok() {
                    return;
                }
                freed.await;
            }
        };
        tokio::time::timeout(PATIENCE, taking).await.map_err(|_| memory_taken())?;
        Ok(self)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.balance.give_back(*self.bytes.get_mut());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalogue::budget::Budget;

    const MIB: usize = 1 << 20;

    fn hold(budget: &Budget, bytes: usize) -> Result<Reservation> {
        budget.permit().reserve(bytes)
    }

    #[test]
    fn one_request_may_have_any_size_and_small_ones_always_fit() {
        let budget = Budget::new(12 * MIB, 2).unwrap();
        let outsize = hold(&budget, 1000 * MIB).unwrap();
        assert!(hold(&budget, 5 * MIB).is_err(), "more than half of the pool");
        let pool = [hold(&budget, 4 * MIB).unwrap(), hold(&budget, 4 * MIB).unwrap()];
        assert_eq!(hold(&budget, MIB).err().map(|error| error.kind), Some(Kind::Unavailable));
        assert!(hold(&budget, ALLOWANCE_BYTES).is_ok());

        drop((outsize, pool));
        assert!(hold(&budget, 1000 * MIB).is_ok());
        let taken = budget.request_memory.taken.lock();
        assert_eq!((taken.from_pool, taken.outsize_place), (0, false));
    }

    #[tokio::test(start_paused = true)]
    async fn a_request_that_has_not_begun_queues_for_a_while() {
        let budget = Budget::new(12 * MIB, 2).unwrap();
        let wait = async || budget.permit().reservation().wait_for(100 * MIB).await;
        let first = wait().await.unwrap();
        assert!(wait().await.is_err());
        let finish_first = async {
            tokio::time::sleep(PATIENCE / 2).await;
            drop(first);
        };
        assert!(tokio::join!(wait(), finish_first).0.is_ok());
    }
}
