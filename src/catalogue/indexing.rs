//! Keeps this process's snapshot of the index current.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::Catalogue;
use crate::derived::index::{Follower, IndexError};

const LOCK_POLL: Duration = Duration::from_millis(50);
/// How long a command waits for the process that has the index to catch up.
const PATIENCE: Duration = Duration::from_secs(5);

impl Catalogue {
    /// Follows the log until told to stop. `report` hears of a fault that needs an operator, and
    /// with `None` of its end.
    pub async fn keep_indexing(
        self: Arc<Self>,
        stop: CancellationToken,
        report: impl Fn(Option<String>) + Send + 'static,
    ) -> anyhow::Result<()> {
        // A `search` may be catching the index up.
        let lock = loop {
            match self.index_folder.try_lock().inspect_err(|error| report(Some(error.to_string())))? {
                Some(lock) => break lock,
                None if stop.is_cancelled() => return Ok(()),
                None => tokio::time::sleep(LOCK_POLL).await,
            }
        };
        let runtime = Handle::current();
        let (finished, ended) = tokio::sync::oneshot::channel();
        std::thread::Builder::new().name("index".to_owned()).spawn(move || {
            crate::platform::priority::yield_to_requests();
            let mut last_reason = None;
            let on_step = |failure: Option<&IndexError>| {
                let reason = failure.map(ToString::to_string);
                if let Some(reason) = reason.as_ref().filter(|_| last_reason != reason) {
                    tracing::error!(error = ?reason, "the index cannot follow the store");
                }
                report(failure.filter(|failure| !failure.is_outage()).map(ToString::to_string));
                last_reason = reason;
            };
            Follower::new(self.index_folder.clone(), lock, self.store.clone(), runtime, stop)
                .run(&self.published, on_step);
            let _ = finished.send(());
        })?;
        // The sender is dropped unused only when the thread panics.
        ended.await.map_err(|_| std::panic::resume_unwind(Box::new("the index thread panicked")))
    }

    /// For a command: catches the index up if its lock is free, and otherwise reads a server's.
    pub async fn index_once(&self) -> anyhow::Result<()> {
        self.store.expire_leases().await?;
        let head = self.store.head().await?;
        let folder = self.index_folder.clone();
        let store = self.store.clone();
        let started = Instant::now();
        let reading = tokio::task::spawn_blocking(move || {
            loop {
                if let Some(lock) = folder.try_lock()? {
                    return Follower::new(folder, lock, store, Handle::current(), CancellationToken::new()).catch_up();
                }
                let read = folder.read();
                if read.as_ref().is_ok_and(|snapshot| snapshot.position.seq >= head.seq) || started.elapsed() > PATIENCE
                {
                    return read;
                }
                std::thread::sleep(LOCK_POLL);
            }
        });
        let snapshot = reading.await??;
        if snapshot.position.seq < head.seq {
            tracing::warn!(
                changes = head.seq - snapshot.position.seq,
                "the running server's index is behind the store"
            );
        }
        self.published.send_replace(Some(snapshot));
        Ok(())
    }
}
