//! What `/metrics` reports.

use std::collections::BTreeMap;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::agent::TargetKind;

type Labels = Vec<(&'static str, String)>;

/// Values that are read anew for each request, by name and with their help texts.
#[derive(Default)]
pub struct Gauges {
    plain: BTreeMap<&'static str, (&'static str, Gauge)>,
    labelled: BTreeMap<&'static str, (&'static str, Family<Labels, Gauge>)>,
}

impl Gauges {
    pub fn set(&mut self, name: &'static str, help: &'static str, value: i64) {
        self.plain.entry(name).or_insert_with(|| (help, Gauge::default())).1.set(value);
    }

    pub fn add_to(&mut self, name: &'static str, help: &'static str, labels: Labels, value: i64) {
        self.labelled.entry(name).or_insert_with(|| (help, Family::default())).1.get_or_create(&labels).inc_by(value);
    }
}

pub struct Metrics {
    requests: Family<Labels, Histogram, fn() -> Histogram>,
    fetches: Family<Labels, Counter>,
    restarts: Family<Labels, Counter>,
    rpc_calls: Family<Labels, Counter>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            requests: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.000_125, 2.0, 17))),
            fetches: Family::default(),
            restarts: Family::default(),
            rpc_calls: Family::default(),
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

    pub fn count_rpc_call(&self, chain_id: i64, method: &str) {
        self.rpc_calls.get_or_create(&vec![("chain_id", chain_id.to_string()), ("method", method.to_owned())]).inc();
    }

    pub fn count_restart(&self, task: &str) {
        self.restarts.get_or_create(&vec![("task", task.to_owned())]).inc();
    }

    pub fn render(&self, gauges: Gauges) -> Result<String, std::fmt::Error> {
        let mut registry = Registry::with_prefix("agentdex");
        registry.register("request_duration_seconds", "Time to answer an HTTP request", self.requests.clone());
        registry.register("rpc_calls", "Calls sent to chain nodes, each one of a batch too", self.rpc_calls.clone());
        registry.register("fetches", "Finished fetches and probes", self.fetches.clone());
        registry.register(
            "task_restarts",
            "Background tasks that failed and were started again",
            self.restarts.clone(),
        );
        for (name, (help, gauge)) in gauges.plain {
            registry.register(name, help, gauge);
        }
        for (name, (help, family)) in gauges.labelled {
            registry.register(name, help, family);
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry).map(|()| text)
    }
}
