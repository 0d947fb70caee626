//! Which due jobs to lease next.
//!
//! Most jobs are on a few hosts, and the store can find other hosts' jobs only by passing over theirs.
//! So it is asked rarely, for many ids, and these wait here until their host has room.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use crate::store::{Result, Store};

/// Jobs held for each one that runs, so that a quick host does not wait for the store.
const QUEUE_DEPTH: usize = 4;
/// A host may also hold as many jobs as it lately answered in a second, so that they share transactions.
const MOST_EXTRA_JOBS: usize = 512;
const RATE_WINDOW: Duration = Duration::from_secs(1);
const IDS_PER_SCAN: usize = 20_000;
/// A host with this many waiting ids is left out of a scan.
const WELL_STOCKED: usize = 256;
/// Scans take at most a fiftieth of the time.
const REST_PER_SCAN_TIME: u32 = 50;
const LONGEST_SCAN_REST: Duration = Duration::from_secs(5);

#[derive(Default)]
struct Host {
    waiting: VecDeque<i64>,
    held: usize,
    /// In this window and the one before.
    answers: [usize; 2],
    rests_until: i64,
}

pub struct Queue {
    hosts: HashMap<String, Host>,
    per_host: usize,
    capacity: usize,
    next_scan_at: Instant,
    window_started_at: Instant,
}

impl Queue {
    pub fn new(concurrency: usize, per_host: usize) -> Self {
        Self {
            hosts: HashMap::new(),
            per_host: per_host * QUEUE_DEPTH,
            capacity: concurrency * QUEUE_DEPTH,
            next_scan_at: Instant::now(),
            window_started_at: Instant::now(),
        }
    }

    pub fn is_scan_due(&self) -> bool {
        Instant::now() >= self.next_scan_at
    }

    pub async fn scan(&mut self, store: &Store, round_started_at: Option<i64>) -> Result<()> {
        let started_at = Instant::now();
        let now = store.clock().now();
        let is_left_out = |host: &Host| host.waiting.len() >= WELL_STOCKED || host.rests_until > now;
        self.hosts.retain(|_, host| is_left_out(host) || host.held > 0 || host.answers != [0, 0]);
        let mut left_out_before = None;
        loop {
            self.hosts.values_mut().filter(|host| !is_left_out(host)).for_each(|host| host.waiting.clear());
            let left_out: Vec<&String> =
                self.hosts.iter().filter(|(_, host)| is_left_out(host)).map(|(name, _)| name).collect();
            let has_more_left_out = left_out_before.replace(left_out.len()) < Some(left_out.len());
            let due = store.due_fetches(&left_out, IDS_PER_SCAN, round_started_at).await?;
            let is_cut_off = due.len() == IDS_PER_SCAN;
            due.into_iter().for_each(|(id, name)| self.hosts.entry(name).or_default().waiting.push_back(id));
            // Hosts may be hidden behind those that have just been stocked.
            if !is_cut_off || !has_more_left_out {
                break;
            }
        }
        self.next_scan_at = Instant::now() + (started_at.elapsed() * REST_PER_SCAN_TIME).min(LONGEST_SCAN_REST);
        Ok(())
    }

    /// The ids for which there is room. A host is topped up only when it is half empty.
    pub fn next_ids(&mut self, now: i64) -> Vec<i64> {
        if self.window_started_at.elapsed() > RATE_WINDOW {
            self.window_started_at = Instant::now();
            self.hosts.values_mut().for_each(|host| host.answers = [0, host.answers[0]]);
        }
        // Extra jobs have room of their own, so that a quick host which begins to hang keeps no other out.
        let basic_held: usize = self.hosts.values().map(|host| host.held.min(self.per_host)).sum();
        let extra_held: usize = self.hosts.values().map(|host| host.held.saturating_sub(self.per_host)).sum();
        let mut basic_room = self.capacity.saturating_sub(basic_held);
        let mut extra_room = self.capacity.saturating_sub(extra_held);
        let mut ids = Vec::new();
        for host in self.hosts.values_mut().filter(|host| host.rests_until <= now) {
            let share = self.per_host + host.answers[0].max(host.answers[1]).min(MOST_EXTRA_JOBS);
            if host.held > share / 2 {
                continue;
            }
            let wanted = (share - host.held).min(host.waiting.len());
            let basic = wanted.min(self.per_host.saturating_sub(host.held)).min(basic_room);
            let extra = if host.held + basic < self.per_host { 0 } else { (wanted - basic).min(extra_room) };
            (basic_room, extra_room) = (basic_room - basic, extra_room - extra);
            ids.extend(host.waiting.drain(..basic + extra));
        }
        ids
    }

    pub fn started(&mut self, host: &str) {
        self.hosts.entry(host.to_owned()).or_default().held += 1;
    }

    pub fn finished(&mut self, host: &str, was_attempted: bool) {
        if let Some(host) = self.hosts.get_mut(host) {
            host.held -= 1;
            host.answers[0] += usize::from(was_attempted);
        }
    }

    /// Leaves the host's other jobs in the store until then.
    pub fn rest(&mut self, host: &str, until: i64) {
        self.hosts.entry(host.to_owned()).or_default().rests_until = until;
    }

    pub fn is_held(&self, host: &str) -> bool {
        self.hosts.get(host).is_some_and(|host| host.held > 0)
    }

    pub fn rest_end(&self, host: &str) -> i64 {
        self.hosts.get(host).map_or(0, |host| host.rests_until)
    }
}
