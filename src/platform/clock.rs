//! What time is it? Tests move this clock instead of waiting.

use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

#[derive(Clone, Debug, Default)]
pub struct Clock {
    offset_ms: Arc<AtomicI64>,
    advanced_ms: Arc<AtomicU64>,
    is_stopped: bool,
}

impl Clock {
    /// A clock that moves only when it is told to.
    pub fn stopped_at(unix_seconds: i64) -> Self {
        Self { offset_ms: Arc::new(AtomicI64::new(unix_seconds * 1000)), is_stopped: true, ..Self::default() }
    }

    pub fn now_ms(&self) -> i64 {
        let elapsed = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let system_ms = if self.is_stopped { 0 } else { elapsed.as_millis() as i64 };
        system_ms + self.offset_ms.load(Ordering::Relaxed)
    }

    /// Unix seconds.
    pub fn now(&self) -> i64 {
        self.now_ms() / 1000
    }

    /// The time since some start. Lengths of time are measured with this, since the date may be set back.
    pub fn steady(&self) -> Duration {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        let elapsed = if self.is_stopped { Duration::ZERO } else { START.elapsed() };
        elapsed + Duration::from_millis(self.advanced_ms.load(Ordering::Relaxed))
    }

    pub fn advance(&self, by: Duration) {
        self.offset_ms.fetch_add(by.as_millis() as i64, Ordering::Relaxed);
        self.advanced_ms.fetch_add(by.as_millis() as u64, Ordering::Relaxed);
    }

    /// Changes the date alone, as an operator or a time service does.
    pub fn set_back(&self, by: Duration) {
        self.offset_ms.fetch_sub(by.as_millis() as i64, Ordering::Relaxed);
    }
}

/// An RFC 3339 time in UTC. Times beyond the calendar read as the epoch.
pub fn rfc3339(unix_ms: i64) -> String {
    jiff::Timestamp::from_millisecond(unix_ms).unwrap_or_default().to_string()
}

impl governor::clock::Clock for Clock {
    type Instant = Duration;

    fn now(&self) -> Duration {
        self.steady()
    }
}
