//! `import` and `index`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use futures_util::future::join_all;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::arguments::Format;
use super::{Invocation, complain};
use crate::ingest::crawl::{Crawler, Tally};
use crate::ingest::{Refresher, import};
use crate::printable::printable;

/// It draws only on a terminal.
fn progress_bar(length: u64, template: &str) -> ProgressBar {
    ProgressBar::new(length)
        .with_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()))
}

pub async fn import(run: &mut Invocation<'_>, paths: &[PathBuf], format: Format) -> anyhow::Result<bool> {
    let mut files = Vec::new();
    for path in paths {
        let found = import::expand(path).with_context(|| format!("cannot read {}", path.display()))?;
        anyhow::ensure!(!found.is_empty(), "{} holds no file to import", path.display());
        files.extend(found);
    }
    let bytes: Option<u64> = files.iter().map(|file| file.metadata().ok().map(|file| file.len())).sum();
    let progress = progress_bar(
        bytes.unwrap_or(0),
        if bytes.is_some() { "importing {wide_bar} {bytes}/{total_bytes} {eta}" } else { "importing {bytes}" },
    );
    let store = run.store().await?;
    let imported = import::import(&store, files, &progress, &|message| progress.suspend(|| complain(&message))).await;
    progress.finish_and_clear();
    let summary =
        imported.context("the import stopped; what it stored so far is kept, and running it again is safe")?;
    store.prune_log(run.settings.index.change_retention_seconds.into()).await?;
    store.close().await?;
    if format.json {
        run.print_json(&summary)?
    } else {
        writeln!(run.output, "{summary}")?
    }
    Ok(summary.rejected == 0)
}

pub async fn index(
    run: &mut Invocation<'_>,
    refetch_all: bool,
    format: Format,
    stop: &CancellationToken,
) -> anyhow::Result<bool> {
    let Refresher { store, fetcher, chains } = Refresher::new(&run.settings, run.store().await?).await?;
    if refetch_all && fetcher.is_some() {
        store.make_all_due().await?;
    }
    let bars = MultiProgress::new();
    let synced = join_all(chains.iter().map(async |chain| {
        let bar = bars
            .add(progress_bar(0, "chain {prefix} {wide_bar} block {pos}/{len}").with_prefix(chain.id().to_string()));
        let show = |block: i64, head: i64| {
            bar.update(|state| (state.set_len(head.unsigned_abs()), state.set_pos(block.unsigned_abs())).0)
        };
        let outcome = chain.catch_up(&show, stop).await;
        bar.finish_and_clear();
        outcome.err().map(|error| format!("error: chain {}: {}", chain.id(), printable(&error.to_string())))
    }));
    let failures: Vec<String> = synced.await.into_iter().flatten().collect();
    failures.iter().for_each(|failure| complain(failure));

    let Tally { succeeded, failed } = match fetcher {
        Some(fetcher) => {
            Crawler::new(store.clone(), fetcher, &run.settings.fetch, Arc::default())
                .run(Some(run.clock.now()), stop)
                .await?
        }
        None => Tally::default(),
    };
    store.expire_leases().await?;
    store.prune_log(run.settings.index.change_retention_seconds.into()).await?;
    let mut statuses = store.chain_statuses().await?;
    statuses.retain(|status| chains.iter().any(|chain| chain.id() == status.chain_id));
    let (agents, pending) = (store.count_agents().await?, store.backlog().await?.due);
    store.close().await?;
    if format.json {
        run.print_json(&json!({"fetched": succeeded, "failed": failed, "pendingFetches": pending, "agents": agents, "chains": statuses}))?;
    } else {
        writeln!(run.output, "{succeeded} fetched, {failed} failed, {pending} still due; {agents} agents stored")?;
        statuses.iter().try_for_each(|status| writeln!(run.output, "{}", super::query::chain_line(status)))?;
    }
    Ok(failures.is_empty() && !stop.is_cancelled())
}
