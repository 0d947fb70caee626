//! What `/metrics` reports.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::agent::TargetKind;
use crate::status::Status;

type Labels = Vec<(&'static str, String)>;

pub struct Metrics {
    requests: Family<Labels, Histogram, fn() -> Histogram>,
    fetches: Family<Labels, Counter>,
    restarts: Family<Labels, Counter>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            requests: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.000_125, 2.0, 17))),
            fetches: Family::default(),
            restarts: Family::default(),
        }
    }
}

impl Metrics {
    /// `route` is a pattern, never a path that a caller chose.
    pub fn observe_request(&self, route: &str, status: u16, took: Duration) {
        self.requests
            .get_or_create(&vec![("route", route.to_owned()), ("status", status.to_string())])
            .observe(took.as_secs_f64());
    }

    pub fn count_fetch(&self, kind: TargetKind, has_failed: bool) {
        let outcome = if has_failed { "failed" } else { "ok" };
        self.fetches.get_or_create(&vec![("kind", kind.name().to_owned()), ("outcome", outcome.to_owned())]).inc();
    }

    pub fn count_restart(&self, task: &str) {
        self.restarts.get_or_create(&vec![("task", task.to_owned())]).inc();
    }

    /// `status` is `None` while the database is down, and its gauges are then left out.
    pub fn render(&self, status: Option<&Status>, now: i64) -> Result<String, std::fmt::Error> {
        let mut registry = Registry::with_prefix("agentdex");
        registry.register("request_duration_seconds", "Time to answer an HTTP request", self.requests.clone());
        registry.register("fetches", "Finished fetches and probes", self.fetches.clone());
        registry.register(
            "task_restarts",
            "Background tasks that failed and were started again",
            self.restarts.clone(),
        );
        let mut gauge = |name: &str, help: &str, value: i64| {
            let gauge: Gauge = Gauge::default();
            gauge.set(value);
            registry.register(name, help, gauge);
        };
        gauge("database_up", "Whether the database answers", status.is_some().into());
        if let Some(status) = status {
            gauge("agents", "Searchable agents", status.agents as i64);
            gauge("index_lag_changes", "Stored changes that are not searchable yet", status.index_lag);
            gauge("fetch_backlog", "Fetches that are due", status.pending_fetches);
            gauge(
                "fetch_overdue_seconds",
                "Age of the oldest due fetch",
                status.oldest_due_fetch_at.map_or(0, |due| now - due),
            );
            let families: [Family<Labels, Gauge>; 3] = Default::default();
            for chain in &status.chains {
                let lag = chain.head_block.zip(chain.indexed_block).map_or(0, |(head, indexed)| head - indexed);
                for (family, value) in families.iter().zip([lag, chain.error.is_some().into(), chain.skipped_logs]) {
                    family.get_or_create(&vec![("chain_id", chain.chain_id.to_string())]).set(value);
                }
            }
            let [lag, failing, skipped] = families;
            registry.register("chain_lag_blocks", "Blocks between the index and the head", lag);
            registry.register("chain_failing", "Whether the last poll failed", failing);
            registry.register("chain_skipped_logs", "Logs that could not be decoded", skipped);
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry).map(|()| text)
    }
}
