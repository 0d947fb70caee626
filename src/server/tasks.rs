//! The background work of `serve`. A task that fails is logged, counted and started again.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio_util::sync::CancellationToken;

use crate::api::App;

const RESTART_PAUSE: Duration = Duration::from_secs(1);
/// A failure that repeats within this time is logged once.
const QUIET_TIME: Duration = Duration::from_secs(60);
const FORGETTING_INTERVAL: Duration = Duration::from_secs(60);
/// A request for deletions catches up by itself, so this only keeps ahead of the log's pruning.
const LISTING_INTERVAL: Duration = Duration::from_secs(10);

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
        app.catalogue.metrics.count_restart(&task);
        if last_failure.as_ref() != Some(&failure) || started.elapsed() > QUIET_TIME {
            tracing::error!(task, error = ?failure, "a background task failed and will be started again");
        }
        last_failure = Some(failure);
        stop.run_until_cancelled(tokio::time::sleep(RESTART_PAUSE)).await;
    }
}

pub async fn keep_indexing(app: Arc<App>, stop: CancellationToken) -> anyhow::Result<()> {
    app.catalogue.clone().keep_indexing(stop, move |reason| set_dead(&app, "index", reason)).await
}

pub async fn note_listed_servers(app: Arc<App>) -> anyhow::Result<()> {
    while !app.stop.is_cancelled() {
        app.note_listed_servers().await?;
        app.stop.run_until_cancelled(tokio::time::sleep(LISTING_INTERVAL)).await;
    }
    Ok(())
}

pub async fn forget_idle_callers(app: Arc<App>) -> anyhow::Result<()> {
    while app.stop.run_until_cancelled(tokio::time::sleep(FORGETTING_INTERVAL)).await.is_some() {
        app.access.forget_idle_callers();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use super::*;
    use crate::catalogue::Catalogue;
    use crate::platform::clock::Clock;
    use crate::settings::Settings;

    #[tokio::test]
    async fn a_task_that_panics_counts_as_dead_until_it_runs_again() {
        let folder = tempfile::tempdir().unwrap();
        let settings = Settings { data: folder.path().to_owned(), ..Settings::default() };
        let app = Arc::new(
            App::new(Catalogue::open(settings, Clock::default()).await.unwrap(), ([127, 0, 0, 1], 0).into()).unwrap(),
        );
        let starts = AtomicU32::new(0);
        let stop = CancellationToken::new();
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
