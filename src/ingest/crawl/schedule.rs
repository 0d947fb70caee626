//! What an attempt leaves behind, and when the next one is due.

use std::time::Duration;

use super::client::Answer;
use super::error::FetchError;
use super::hosts::LONGEST_PAUSE;
use super::probe::Reply;
use crate::agent::{DAY_SECONDS, Health, TargetKind};
use crate::settings::FetchSettings;
use crate::store::{Completed, FetchJob, FetchMemory, McpWay, Span};

const FIRST_BACKOFF_SECONDS: i64 = 60;
/// In refresh intervals.
const LONGEST_BACKOFF: i64 = 6;

#[derive(Default)]
pub struct Found {
    /// The document, for a target that has one.
    pub answer: Option<Answer>,
    pub url: Option<String>,
    /// For a probe.
    pub reply: Option<Reply>,
    pub mcp_way: Option<McpWay>,
    /// The tools are behind a wall.
    pub is_private: bool,
}

pub struct Attempted {
    pub result: Result<Found, FetchError>,
    pub is_thorough: bool,
    /// A failure needs no second try.
    pub is_decisive: bool,
    pub had_credential: bool,
}

/// How often one target is asked, in seconds.
struct Rhythm {
    interval: i64,
    first_backoff: i64,
    longest_backoff: i64,
    /// Whether its last good answer stops counting when it has failed for long.
    expires: bool,
}

impl Rhythm {
    fn of(kind: TargetKind, memory: &FetchMemory, settings: &FetchSettings, now: i64) -> Self {
        let interval = i64::from(match kind {
            TargetKind::Probe => settings.probe_seconds,
            TargetKind::Mcp => settings.refresh_seconds.min(settings.mcp_refresh_seconds),
            _ => settings.refresh_seconds,
        });
        let usual = Self {
            interval,
            first_backoff: FIRST_BACKOFF_SECONDS.min(interval),
            longest_backoff: LONGEST_BACKOFF * interval,
            expires: matches!(kind, TargetKind::Card | TargetKind::Domain | TargetKind::Keys | TargetKind::Mcp),
        };
        let was_up_lately = memory.has_been_up
            && memory.failing_since.is_none_or(|since| now - since < settings.expire_after_seconds.into());
        match kind {
            // Its return must be seen as soon as its failure was.
            _ if was_up_lately => Self { longest_backoff: interval, ..usual },
            // Each attempt is several requests, and many of these addresses are no MCP server at all.
            TargetKind::Mcp => {
                Self { first_backoff: interval, longest_backoff: settings.mcp_refresh_seconds.into(), ..usual }
            }
            _ => usual,
        }
    }
}

pub fn conclude(job: FetchJob, attempted: Attempted, settings: &FetchSettings, now: i64) -> Completed {
    let FetchJob { target, mut memory, .. } = job;
    let rhythm = Rhythm::of(target.kind, &memory, settings, now);
    let wait = match attempted.result {
        Ok(found) => {
            let max_age = found.answer.as_ref().and_then(|answer| answer.max_age);
            succeed(&mut memory, target.kind, found);
            if attempted.is_thorough {
                let every =
                    if target.kind == TargetKind::Mcp { settings.mcp_refresh_seconds.into() } else { DAY_SECONDS };
                memory.reread_at = now + refresh_wait(every, None, settings);
            }
            (!target.is_immutable()).then(|| refresh_wait(rhythm.interval, max_age, settings))
        }
        Err(FetchError::Paused { until }) => return Completed::waiting(target, until),
        Err(error) => {
            let expires_at = *memory.failing_since.get_or_insert(now) + i64::from(settings.expire_after_seconds);
            // One failure changes nothing, and neither does being told to slow down.
            let is_first = memory.failures == 0 || memory.was_told_to_slow_down();
            let is_in_doubt = (is_first && !attempted.is_decisive) || error.has_status(&[429]);
            let keeps_state = target.kind.is_probe() && memory.outcome.health != Health::Unknown && is_in_doubt;
            if !keeps_state {
                fail(&mut memory, target.kind, &error);
                memory.outcome.expired = rhythm.expires && now >= expires_at;
            }
            memory.cause = Some(error.cause());
            memory.failures = memory.failures.saturating_add(1);
            let backoff = (rhythm.first_backoff << (memory.failures - 1).min(20)).min(rhythm.longest_backoff);
            let jitter = fastrand::i64(0..=backoff / 10);
            let backoff = (backoff + jitter).min(rhythm.longest_backoff - jitter);
            let asked = error.retry_after().unwrap_or_default().min(LONGEST_PAUSE).as_secs() as i64;
            Some(if now < expires_at { backoff.min(expires_at - now) } else { backoff }.max(asked))
        }
    };
    memory.outcome.needs_credential |= attempted.had_credential;
    // Once a whole turn has been missed, nobody is looking.
    let speaks_until = now + 2 * wait.unwrap_or(0).min(rhythm.longest_backoff).max(rhythm.interval);
    memory.span = is_up(target.kind, &memory).map(|is_up| Span::after(memory.span, is_up, now, speaks_until));
    Completed { target, memory: Some(memory), due_at: wait.map(|wait| now + wait.max(1)), is_waiting: false }
}

/// `None` where the attempt says nothing about uptime. A card does only while its host has never answered.
fn is_up(kind: TargetKind, memory: &FetchMemory) -> Option<bool> {
    let counts = kind.is_probe() || (kind == TargetKind::Card && !memory.outcome.has_answered());
    (counts && memory.outcome.health != Health::Unknown).then_some(memory.outcome.health == Health::Online)
}

fn succeed(memory: &mut FetchMemory, kind: TargetKind, found: Found) {
    let earlier_body = memory.outcome.body.take();
    let needed_credential = memory.outcome.needs_credential;
    let has_listed_tools = memory.outcome.has_listed_tools
        || (kind == TargetKind::Mcp && found.reply.as_ref().is_some_and(|reply| reply.wall.is_none()));
    *memory = FetchMemory {
        span: memory.span,
        reread_at: memory.reread_at,
        mcp_way: found.mcp_way,
        ..FetchMemory::default()
    };
    memory.outcome.url = found.url;
    // A good card says nothing of the address that it names.
    memory.outcome.health = if kind == TargetKind::Card { Health::Unknown } else { Health::Online };
    memory.outcome.is_withdrawn = found.is_private;
    memory.outcome.has_listed_tools = has_listed_tools;
    if let Some(answer) = found.answer {
        memory.outcome.needs_credential = needed_credential && answer.body.is_none();
        memory.outcome.body = answer.body.or(earlier_body);
        memory.outcome.redirected_to = answer.redirected_to;
        memory.validators = answer.validators;
    }
    if let Some(Reply { text, wall, health, took, server_name }) = found.reply {
        memory.server_name = server_name;
        (memory.outcome.reply, memory.outcome.wall, memory.outcome.health) = (Some(text), wall, health);
        memory.has_been_up = health == Health::Online;
        memory.response_ms = memory.has_been_up.then_some(took.as_millis() as i64);
    }
}

fn fail(memory: &mut FetchMemory, kind: TargetKind, error: &FetchError) {
    memory.response_ms = None;
    memory.outcome.was_answered = memory.outcome.has_answered() || error.is_answer();
    // A login that was always needed takes nothing away, so an imported copy still counts then.
    let is_taken_back = error.has_status(&[410]) || (error.has_status(&[401]) && memory.outcome.body.is_some());
    if is_taken_back
        && memory.cause == Some(error.cause())
        && matches!(kind, TargetKind::Card | TargetKind::Registration)
    {
        (memory.outcome.body, memory.outcome.is_withdrawn) = (None, true);
        memory.validators = Default::default();
    }
    memory.outcome.error = Some(error.to_string());
    // Evidence outlasts an outage, but not an answer that no longer holds it.
    if matches!((kind, error), (TargetKind::Domain | TargetKind::Keys, FetchError::Unusable(_))) {
        memory.outcome.body = None;
        memory.validators = Default::default();
    }
    memory.outcome.health = match error.health() {
        Health::Offline if kind == TargetKind::Probe && error.is_answer() => Health::Degraded,
        health => health,
    };
}

/// Jitter shortens the default, so that an hourly cron job finds everything due, and lengthens
/// `max-age`, so that a host is not asked before it wished.
fn refresh_wait(interval: i64, max_age: Option<Duration>, settings: &FetchSettings) -> i64 {
    let Some(max_age) = max_age else { return interval - fastrand::i64(interval / 20..=interval / 6) };
    let shortest = i64::from(settings.min_refresh_seconds).min(interval);
    let wait = (max_age.as_secs().min(settings.max_refresh_seconds.into()) as i64).max(shortest);
    wait + fastrand::i64(0..=wait / 10)
}
