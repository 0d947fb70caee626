//! The background work of `serve`. A task that fails is logged, counted and started again.

use std::fs::File;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::api::App;
use crate::index::{Follower, IndexError, IndexFolder};

const RESTART_PAUSE: Duration = Duration::from_secs(1);
const SWEEP_INTERVAL: Duration = Duration::from_millis(250);
const TIDY_INTERVAL: Duration = Duration::from_secs(60);
const LOCK_POLL: Duration = Duration::from_millis(50);

fn set_dead(app: &App, task: &str, reason: Option<String>) {
    let mut dead_tasks = app.dead_tasks.lock();
    match reason {
        Some(reason) => dead_tasks.insert(task.to_owned(), reason),
        None => dead_tasks.remove(task),
    };
}

/// Runs a task until `stop`. An error is waited out, since searches go on without the database;
/// a panic also fails `/ready` until the task runs again.
pub async fn supervise<F: Future<Output = anyhow::Result<()>>>(
    app: Arc<App>,
    task: String,
    stop: CancellationToken,
    start: impl Fn() -> F,
) {
    let mut last_failure = None;
    while !stop.is_cancelled() {
        set_dead(&app, &task, None);
        let started = std::time::Instant::now();
        let failure = match AssertUnwindSafe(start()).catch_unwind().await {
            Ok(Ok(())) if stop.is_cancelled() => return,
            Ok(Ok(())) => "it ended".to_owned(),
            Ok(Err(error)) => format!("{error:#}"),
            Err(_) => {
                set_dead(&app, &task, Some("it panicked".to_owned()));
                "it panicked".to_owned()
            }
        };
        app.metrics.count_restart(&task);
        if last_failure.as_ref() != Some(&failure) || started.elapsed() > TIDY_INTERVAL {
            tracing::error!(task, error = ?failure, "a background task failed and will be started again");
        }
        last_failure = Some(failure);
        stop.run_until_cancelled(tokio::time::sleep(RESTART_PAUSE)).await;
    }
}

pub async fn follow_log(app: Arc<App>, folder: IndexFolder, stop: CancellationToken) -> anyhow::Result<()> {
    // A `search` may be catching the index up.
    let lock: File = loop {
        match folder.try_lock().inspect_err(|error| set_dead(&app, "index", Some(error.to_string())))? {
            Some(lock) => break lock,
            None if stop.is_cancelled() => return Ok(()),
            None => tokio::time::sleep(LOCK_POLL).await,
        }
    };
    let (runtime, (finished, ended)) = (Handle::current(), tokio::sync::oneshot::channel());
    std::thread::Builder::new().name("index".to_owned()).spawn(move || {
        yield_to_requests();
        let last_failure = std::cell::RefCell::new(None);
        let report = |failure: Option<&IndexError>| {
            let reason = failure.map(ToString::to_string);
            if let Some(reason) = reason.as_ref().filter(|_| *last_failure.borrow() != reason) {
                tracing::error!(error = ?reason, "the index cannot follow the store");
            }
            set_dead(&app, "index", reason.clone().filter(|_| !matches!(failure, Some(IndexError::Store(_)))));
            last_failure.replace(reason);
        };
        Follower::new(folder, lock, app.catalogue.store.clone(), runtime, stop).run(&app.catalogue.published, report);
        let _ = finished.send(());
    })?;
    // The sender is dropped unused only when the thread panics.
    ended.await.map_err(|_| std::panic::resume_unwind(Box::new("the index thread panicked")))
}

/// Lowers this thread's priority, and that of the threads which tantivy starts from it.
fn yield_to_requests() {
    #[cfg(target_os = "linux")]
    if let Err(error) = rustix::process::nice(5) {
        tracing::debug!(%error, "cannot lower the index thread's priority");
    }
}

pub async fn expire_leases(app: Arc<App>) -> anyhow::Result<()> {
    while app.stop.run_until_cancelled(tokio::time::sleep(SWEEP_INTERVAL)).await.is_some() {
        app.catalogue.store.expire_leases().await?;
    }
    Ok(())
}

pub async fn tidy(app: Arc<App>) -> anyhow::Result<()> {
    let retention = app.settings.index.change_retention_seconds;
    let interval = TIDY_INTERVAL.min(Duration::from_secs(retention.max(1).into()));
    while app.stop.run_until_cancelled(tokio::time::sleep(interval)).await.is_some() {
        app.access.forget_idle_callers();
        app.stop.run_until_cancelled(app.catalogue.store.prune_log(retention.into())).await.transpose()?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use super::*;
    use crate::clock::Clock;
    use crate::ingest::Refresher;
    use crate::settings::Settings;
    use crate::store::Store;

    #[tokio::test]
    async fn a_task_that_panics_counts_as_dead_until_it_runs_again() {
        let folder = tempfile::tempdir().unwrap();
        let settings = Settings { data: folder.path().to_owned(), ..Settings::default() };
        let store = Store::open(&settings.location(), Clock::default(), 3600).await.unwrap();
        let app = Arc::new(App::new(settings, Refresher { store, fetcher: None, chains: Vec::new() }));
        let (starts, stop) = (AtomicU32::new(0), CancellationToken::new());
        let task = supervise(app.clone(), "fragile".to_owned(), stop.clone(), || async {
            assert!(starts.fetch_add(1, Ordering::Relaxed) > 0, "the first run fails");
            stop.cancel();
            Ok(())
        });
        let mut task = std::pin::pin!(task);
        assert!(task.as_mut().now_or_never().is_none());
        assert!(app.dead_tasks.lock().contains_key("fragile"));
        task.await;
        assert_eq!((starts.load(Ordering::Relaxed), app.dead_tasks.lock().len()), (2, 0));
    }
}
