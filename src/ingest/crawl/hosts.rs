//! Which hosts may be asked now? Not those that the operator blocked, nor those that pause, and the others in turn.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use quick_cache::sync::Cache;
use reqwest::StatusCode;
use tokio::sync::OwnedSemaphorePermit;
use url::{Position, Url};

use super::error::FetchError;
use super::turns::{NoTurn, Turns};
use crate::platform::clock::Clock;
use crate::settings::FetchSettings;
use crate::store::{Result, Store, is_on_host};

const DEFAULT_PAUSE: Duration = Duration::from_secs(60);
pub const LONGEST_PAUSE: Duration = Duration::from_secs(86_400);
/// A fetch that finds no turn within this goes back to the queue.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const REMEMBERED_HOSTS: usize = 50_000;

pub struct Hosts {
    clock: Clock,
    concurrency: usize,
    per_second: u32,
    turns: Cache<String, Arc<Turns>>,
    blocked: Mutex<HashSet<String>>,
    /// When each pause ends, by host and port.
    pauses: Mutex<HashMap<String, i64>>,
    unsaved_pauses: Mutex<HashMap<String, i64>>,
}

fn host_and_port(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

impl Hosts {
    pub fn new(settings: &FetchSettings, clock: Clock) -> Self {
        Self {
            clock,
            concurrency: settings.per_host,
            per_second: settings.per_host_per_second,
            turns: Cache::new(REMEMBERED_HOSTS),
            blocked: Mutex::default(),
            pauses: Mutex::default(),
            unsaved_pauses: Mutex::default(),
        }
    }

    pub fn is_blocked(&self, url: &str) -> bool {
        is_on_host(url, &self.blocked.lock())
    }

    pub fn pause_end(&self, url: &Url) -> Option<i64> {
        self.pauses.lock().get(host_and_port(url)).copied().filter(|end| *end > self.clock.now())
    }

    pub fn check_pause(&self, url: &Url) -> Result<(), FetchError> {
        self.pause_end(url).map_or(Ok(()), |until| Err(FetchError::Paused { until }))
    }

    pub fn turns(&self, url: &Url) -> Arc<Turns> {
        let new = || Ok::<_, std::convert::Infallible>(Arc::new(Turns::new(self.concurrency, self.per_second)));
        let Ok(turns) = self.turns.get_or_insert_with(host_and_port(url), new);
        turns
    }

    pub async fn take_turn(&self, url: &Url, crawl_delay: Duration) -> Result<OwnedSemaphorePermit, FetchError> {
        match self.turns(url).take(crawl_delay, LONGEST_WAIT).await {
            // A pause may have begun during the wait.
            Ok(place) => self.check_pause(url).map(|()| place),
            Err(NoTurn::Busy) => Err(FetchError::Paused { until: self.clock.now() + LONGEST_WAIT.as_secs() as i64 }),
            Err(NoTurn::Failing(length)) => Err(FetchError::Paused { until: self.pause(url, Some(length)) }),
        }
    }

    /// Only a 429, or one 503 after another, is about the host. Any other `Retry-After` is about its own address.
    pub fn note_status(&self, url: &Url, status: StatusCode, retry_after: Option<Duration>) {
        let turns = self.turns(url);
        let is_refusal = status == StatusCode::SERVICE_UNAVAILABLE && retry_after.is_some();
        if status == StatusCode::TOO_MANY_REQUESTS || (is_refusal && turns.note_refusal()) {
            self.pause(url, retry_after);
        }
        if !status.is_server_error() {
            turns.note_answer();
        }
    }

    /// Gives the pause's end.
    fn pause(&self, url: &Url, asked: Option<Duration>) -> i64 {
        let length = asked.unwrap_or(DEFAULT_PAUSE).clamp(Duration::from_secs(1), LONGEST_PAUSE);
        // Rounded up, since the clock's seconds would cut a short pause by up to one.
        let end = (self.clock.now_ms() + length.as_millis() as i64 + 999) / 1000;
        let end = self.pause_end(url).map_or(end, |earlier| earlier.max(end));
        self.pauses.lock().insert(host_and_port(url).to_owned(), end);
        self.unsaved_pauses.lock().insert(host_and_port(url).to_owned(), end);
        end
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
