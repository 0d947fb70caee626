//! Pulls one other catalogue under a lease, so that replicas pull it once.

mod error;
mod file;
mod graphql;
mod mcp_registry;
mod optional;
mod remote;
mod set_aside;
mod subgraph;
mod tally;
mod walk;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio_util::sync::CancellationToken;

use self::error::{PullError, Result};
use self::file::FileWalk;
use self::remote::Remote;
use self::walk::{Ending, Walk};
use super::crawl::{Fetcher, LEASE_RENEWAL};
use crate::settings::{Source, SourceAddress, SourceKind};
use crate::store::{self, LEASE_SECONDS, Pull, Store, StoreError, random_tag};
use crate::text::printable::printable;

const LEASE_POLL: Duration = Duration::from_millis(250);
const RETRY_SECONDS: i64 = 300;
/// Changes alone can miss a deletion, so everything is asked for this often.
const WHOLE_WALK_SECONDS: i64 = 86_400;
const LONGEST_PAUSE: Duration = Duration::from_secs(86_400);

enum Place {
    Remote(Remote),
    Path(PathBuf),
}

pub struct Puller {
    source: Source,
    place: Place,
    store: Store,
    fetcher: Option<Arc<Fetcher>>,
    holder: i64,
    /// Among the sources of the settings, from 1.
    rank: i64,
}

impl Puller {
    pub fn new(source: Source, rank: i64, store: Store, fetcher: Option<Arc<Fetcher>>) -> reqwest::Result<Self> {
        let place = match source.address.clone() {
            SourceAddress::Web(url) => Place::Remote(Remote::new(url, source.key.clone(), store.clock().clone())?),
            SourceAddress::Path(path) => Place::Path(path),
        };
        Ok(Self { source, place, store, fetcher, holder: random_tag(), rank })
    }

    pub fn name(&self) -> &str {
        &self.source.name
    }

    /// Pulls whenever it is due and no other process does, until told to stop.
    pub async fn keep_pulling(&self, stop: &CancellationToken) -> store::Result<()> {
        while !stop.is_cancelled() {
            let stored = self.store.pull(self.name()).await?;
            if stored.as_ref().is_some_and(|row| row.is_retired) {
                self.store.end_retirement(self.name()).await?;
                continue;
            }
            let pull = self.as_configured(stored.clone());
            let interval = self.source.interval_seconds;
            let wait = if pull.error.is_some() { interval.min(RETRY_SECONDS) } else { interval };
            let due_at = pull.attempted_at.map_or(0, |time| time + wait).max(pull.paused_until).max(pull.leased_until);
            if due_at <= self.store.clock().now() {
                self.try_to_pull(stored.as_ref(), pull, stop).await?;
            }
            stop.run_until_cancelled(tokio::time::sleep(LEASE_POLL)).await;
        }
        Ok(())
    }

    /// Pulls now, or waits for the process that is pulling. A source that asked for a pause is left alone.
    pub async fn pull_once(&self, asks_for_all: bool, stop: &CancellationToken) -> store::Result<Option<Pull>> {
        let mut has_waited = false;
        let started_at = self.store.clock().now();
        while !stop.is_cancelled() {
            let stored = self.store.pull(self.name()).await?;
            let now = self.store.clock().now();
            let mut pull = self.as_configured(stored.clone());
            let is_fresh = has_waited && pull.lease_holder.is_none() && pull.attempted_at >= Some(started_at);
            pull.checkpoint.take_if(|_| asks_for_all);
            if is_fresh
                || pull.paused_until > now
                || (pull.leased_until <= now && self.try_to_pull(stored.as_ref(), pull, stop).await?)
            {
                return self.store.pull(self.name()).await;
            }
            has_waited = true;
            stop.run_until_cancelled(tokio::time::sleep(LEASE_POLL)).await;
        }
        Ok(None)
    }

    /// What was learned about another address does not hold for this one.
    pub fn as_configured(&self, stored: Option<Pull>) -> Pull {
        let Source { name, kind, address_digest, .. } = &self.source;
        match stored.unwrap_or(Pull { place: self.rank, ..Pull::default() }) {
            pull if pull.address_digest == *address_digest => Pull { is_retired: false, ..pull },
            Pull { leased_until, succeeded_at, place, .. } => Pull {
                name: name.clone(),
                kind: <&str>::from(kind).to_owned(),
                address_digest: *address_digest,
                leased_until,
                succeeded_at,
                place,
                ..Pull::default()
            },
        }
    }

    /// False if another process was quicker to take the lease.
    async fn try_to_pull(&self, stored: Option<&Pull>, pull: Pull, stop: &CancellationToken) -> store::Result<bool> {
        let Some(pull) = self.store.claim_pull(stored, pull, self.holder).await? else { return Ok(false) };
        let clock = self.store.clock();
        let name = self.name();
        let is_walk_due = pull.walked_at.is_none_or(|time| clock.now() - time >= WHOLE_WALK_SECONDS);
        let checkpoint = pull.checkpoint.filter(|_| !is_walk_due).and_then(|text| text.parse().ok());
        let renew = async {
            loop {
                tokio::time::sleep(LEASE_RENEWAL).await;
                self.store.update_pull(name, self.holder, |row| row.leased_until = clock.now() + LEASE_SECONDS).await?;
            }
        };
        let outcome = tokio::select! {
            walked = Box::pin(self.walk(checkpoint, pull.highest_block)) => Some(walked),
            lost = renew => Some(lost),
            () = stop.cancelled() => None,
        };
        if let Some(Err(PullError::Store(error @ StoreError::SourceTakenOver(_)))) = outcome {
            return Err(error);
        }
        let conclude = |row: &mut Pull| {
            (row.lease_holder, row.leased_until) = (None, 0);
            outcome.into_iter().for_each(|outcome| self.record(row, outcome));
        };
        self.store.update_pull(name, self.holder, conclude).await.map(|()| true)
    }

    /// Also gives a warning.
    async fn walk(&self, checkpoint: Option<Value>, highest_block: Option<i64>) -> Result<(Ending, Option<String>)> {
        let mut walk = Walk::begin(&self.store, self.name(), self.holder).await?;
        walk.is_local = matches!(self.place, Place::Path(_));
        let source = &self.source;
        let fetcher = self.fetcher.as_deref();
        let mut ending = match (&self.place, source.kind) {
            (Place::Path(path), _) => FileWalk::new(source, fetcher, &mut walk).of_path(path).await?,
            (Place::Remote(remote), SourceKind::File) => {
                FileWalk::new(source, fetcher, &mut walk).of_url(remote, checkpoint).await?
            }
            (Place::Remote(remote), SourceKind::Graphql) => graphql::walk(remote, &mut walk).await?,
            (Place::Remote(remote), SourceKind::Subgraph) => {
                subgraph::walk(remote, &mut walk, checkpoint, highest_block).await?
            }
            (Place::Remote(remote), SourceKind::McpRegistry) => {
                mcp_registry::walk(remote, &mut walk, checkpoint).await?
            }
        };
        let warning = walk.finish(&mut ending).await?;
        Ok((ending, warning))
    }

    fn record(&self, row: &mut Pull, outcome: Result<(Ending, Option<String>)>) {
        let now = self.store.clock().now();
        let safe = |text: String| match &self.place {
            Place::Remote(remote) => printable(&remote.without_secrets(&text)),
            Place::Path(_) => printable(&text),
        };
        row.attempted_at = Some(now);
        match outcome {
            Ok((Ending { is_whole, checkpoint }, warning)) => {
                (row.succeeded_at, row.error, row.warning) = (Some(now), None, warning.map(safe));
                row.checkpoint = checkpoint.map(|checkpoint| checkpoint.to_string());
                row.walked_at = if is_whole { Some(now) } else { row.walked_at };
            }
            Err(error) => {
                if let PullError::Throttled { wait: Some(wait), .. } = &error {
                    row.paused_until = now + (*wait).min(LONGEST_PAUSE).as_secs() as i64;
                }
                (row.error, row.warning) = (Some(safe(error.to_string())), None);
                tracing::warn!(source = self.name(), error = row.error, "pulling a source failed");
            }
        }
    }
}
