//! Which hosts must not be asked: those that the operator blocked, and those that asked for a pause.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use parking_lot::Mutex;
use url::{Position, Url};

use crate::platform::clock::Clock;
use crate::store::{Result, Store, is_on_host};

const DEFAULT_PAUSE: Duration = Duration::from_secs(60);
pub const LONGEST_PAUSE: Duration = Duration::from_secs(86_400);

pub struct Hosts {
    clock: Clock,
    blocked: Mutex<HashSet<String>>,
    /// When each pause ends, by host and port.
    pauses: Mutex<HashMap<String, i64>>,
    unsaved_pauses: Mutex<HashMap<String, i64>>,
}

fn host_and_port(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

impl Hosts {
    pub fn new(clock: Clock) -> Self {
        Self { clock, blocked: Mutex::default(), pauses: Mutex::default(), unsaved_pauses: Mutex::default() }
    }

    pub fn is_blocked(&self, url: &str) -> bool {
        is_on_host(url, &self.blocked.lock())
    }

    pub fn pause_end(&self, url: &Url) -> Option<i64> {
        self.pauses.lock().get(host_and_port(url)).copied().filter(|end| *end > self.clock.now())
    }

    pub fn pause(&self, url: &Url, asked: Option<Duration>) {
        let length = asked.unwrap_or(DEFAULT_PAUSE).clamp(Duration::from_secs(1), LONGEST_PAUSE);
        // Rounded up, since the clock's seconds would cut a short pause by up to one.
        let end = (self.clock.now_ms() + length.as_millis() as i64 + 999) / 1000;
        let end = self.pause_end(url).map_or(end, |earlier| earlier.max(end));
        self.pauses.lock().insert(host_and_port(url).to_owned(), end);
        self.unsaved_pauses.lock().insert(host_and_port(url).to_owned(), end);
    }

    /// Learns what the operator and other processes have stored.
    pub async fn load(&self, store: &Store) -> Result<()> {
        let blocked = store.blocked_hosts().await?;
        let stored = store.host_pauses().await?;
        *self.blocked.lock() = blocked;
        let mut pauses = self.pauses.lock();
        let now = self.clock.now();
        pauses.retain(|_, end| *end > now);
        for (host, end) in stored {
            let known = pauses.entry(host).or_default();
            *known = end.max(*known);
        }
        Ok(())
    }

    pub async fn save(&self, store: &Store) -> Result<()> {
        let unsaved = std::mem::take(&mut *self.unsaved_pauses.lock());
        if unsaved.is_empty() { Ok(()) } else { store.pause_hosts(unsaved).await }
    }
}
