//! Admission control: what all requests share, so that no one of them can hurt the others.
//!
//! Each caller gets a [`Permit`], and the catalogue searches only for those who show one. Through it a
//! request reserves its memory, and works in one of two lanes.

mod lanes;
mod memory;
mod permit;

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub use self::lanes::Lane;
use self::lanes::Lanes;
use self::memory::RequestMemory;
pub use self::memory::Reservation;
pub use self::permit::Permit;
use super::error::{Kind, Result};

/// Memory that a subscription keeps for as long as it is open.
pub type StandingRoom = OwnedSemaphorePermit;

pub struct Budget {
    request_memory: Arc<RequestMemory>,
    /// It counts in KiB.
    subscription_memory: Arc<Semaphore>,
    lanes: Arc<Lanes>,
}

impl Budget {
    /// Subscriptions get a third of the memory for their own, since they may never give it back.
    pub fn new(memory_bytes: usize, cores: usize) -> anyhow::Result<Self> {
        let for_subscriptions = memory_bytes / 3;
        Ok(Self {
            request_memory: Arc::new(RequestMemory::new(memory_bytes - for_subscriptions)),
            subscription_memory: Arc::new(Semaphore::new(for_subscriptions / 1024)),
            lanes: Arc::new(Lanes::new(cores)?),
        })
    }

    /// For a new request, socket, datagram or command.
    pub fn permit(&self) -> Permit {
        Permit::new(self.request_memory.clone(), self.lanes.clone())
    }

    pub fn standing_room(&self, bytes: usize) -> Result<StandingRoom> {
        let kibibytes = u32::try_from(bytes.div_ceil(1024)).unwrap_or(u32::MAX);
        self.subscription_memory.clone().try_acquire_many_owned(kibibytes).map_err(|_| {
            Kind::Unavailable.because("the server's memory for subscriptions is taken; try again when some have ended")
        })
    }
}
