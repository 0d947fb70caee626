//! What an attempt leaves behind, and when the next one is due.

use std::time::Duration;

use super::client::Answer;
use super::error::FetchError;
use super::hosts::LONGEST_PAUSE;
use crate::agent::{Health, TargetKind};
use crate::settings::FetchSettings;
use crate::store::{Completed, FetchJob, FetchMemory};

const FIRST_BACKOFF_SECONDS: i64 = 60;
/// In refresh intervals.
const LONGEST_BACKOFF: i64 = 6;

#[derive(Default)]
pub struct Found {
    /// A probe has none.
    pub answer: Option<Answer>,
    pub url: Option<String>,
}

/// How often one kind of target is asked, in seconds.
struct Rhythm {
    interval: i64,
    first_backoff: i64,
    longest_backoff: i64,
    /// Whether its last good answer stops counting when it has failed for long.
    expires: bool,
}

impl Rhythm {
    fn of(kind: TargetKind, settings: &FetchSettings) -> Self {
        let every = |interval: u32, expires| {
            let interval = i64::from(interval);
            Self {
                interval,
                first_backoff: FIRST_BACKOFF_SECONDS.min(interval),
                longest_backoff: LONGEST_BACKOFF * interval,
                expires,
            }
        };
        match kind {
            TargetKind::Registration | TargetKind::Controller => every(settings.refresh_seconds, false),
            TargetKind::Card | TargetKind::Domain | TargetKind::Keys => every(settings.refresh_seconds, true),
            TargetKind::Probe => every(settings.probe_seconds, false),
            // Each attempt is several requests, and many of these addresses are no MCP server at all.
            TargetKind::Mcp => {
                let interval = i64::from(settings.mcp_refresh_seconds);
                Self {
                    interval,
                    first_backoff: interval.min(settings.refresh_seconds.into()),
                    longest_backoff: interval,
                    expires: true,
                }
            }
        }
    }
}

pub fn conclude(job: FetchJob, result: Result<Found, FetchError>, settings: &FetchSettings, now: i64) -> Completed {
    let FetchJob { target, mut memory, .. } = job;
    let Rhythm { interval, first_backoff, longest_backoff, expires } = Rhythm::of(target.kind, settings);
    let wait = match result {
        Ok(found) => {
            let max_age = found.answer.as_ref().and_then(|answer| answer.max_age);
            succeed(&mut memory, found);
            (!target.is_immutable()).then(|| refresh_wait(interval, max_age, settings))
        }
        Err(FetchError::Paused { until }) => return Completed { target, memory: None, due_at: Some(until) },
        Err(error) => {
            let expires_at = *memory.failing_since.get_or_insert(now) + i64::from(settings.expire_after_seconds);
            memory.failures = memory.failures.saturating_add(1);
            memory.outcome.was_answered = memory.outcome.has_answered() || error.is_answer();
            let was_refused_before = memory.cause.replace(error.cause()) == Some(error.cause());
            // A login that was always needed takes nothing away, so an imported copy still counts then.
            let is_taken_back = error.has_status(&[410]) || (error.has_status(&[401]) && memory.outcome.body.is_some());
            if is_taken_back && was_refused_before && matches!(target.kind, TargetKind::Card | TargetKind::Registration)
            {
                (memory.outcome.body, memory.outcome.is_withdrawn) = (None, true);
                memory.validators = Default::default();
            }
            memory.outcome.error = Some(error.to_string());
            memory.outcome.expired = expires && now >= expires_at;
            // Evidence outlasts an outage, but not an answer that no longer holds it.
            if matches!((target.kind, &error), (TargetKind::Domain | TargetKind::Keys, FetchError::Unusable(_))) {
                memory.outcome.body = None;
                memory.validators = Default::default();
            }
            memory.outcome.health = match error {
                FetchError::Status { .. } if target.kind == TargetKind::Probe => Health::Degraded,
                _ => error.health(),
            };
            let backoff = (first_backoff << (memory.failures - 1).min(20)).min(longest_backoff);
            let backoff = backoff + fastrand::i64(0..=backoff / 10);
            let asked = error.retry_after().unwrap_or_default().min(LONGEST_PAUSE).as_secs() as i64;
            Some(if now < expires_at { backoff.min(expires_at - now) } else { backoff }.max(asked))
        }
    };
    Completed { target, memory: Some(memory), due_at: wait.map(|wait| now + wait.max(1)) }
}

fn succeed(memory: &mut FetchMemory, found: Found) {
    let earlier_body = memory.outcome.body.take();
    *memory = FetchMemory::default();
    memory.outcome.url = found.url;
    memory.outcome.health = Health::Online;
    if let Some(answer) = found.answer {
        memory.outcome.body = answer.body.or(earlier_body);
        memory.outcome.redirected_to = answer.redirected_to;
        memory.validators = answer.validators;
    }
}

/// Jitter shortens the default, so that an hourly cron job finds everything due, and lengthens
/// `max-age`, so that a host is not asked before it wished.
fn refresh_wait(interval: i64, max_age: Option<Duration>, settings: &FetchSettings) -> i64 {
    let Some(max_age) = max_age else { return interval - fastrand::i64(interval / 20..=interval / 6) };
    let shortest = i64::from(settings.min_refresh_seconds).min(interval);
    let wait = (max_age.as_secs().min(settings.max_refresh_seconds.into()) as i64).max(shortest);
    wait + fastrand::i64(0..=wait / 10)
}
