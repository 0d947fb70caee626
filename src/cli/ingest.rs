//! `import` and `index`.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Context;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::format::Format;
use super::{Invocation, complain};
use crate::catalogue::{Catalogue, RoundReport};
use crate::ingest::crawl::Tally;
use crate::ingest::{ChainProgress, import};
use crate::text::printable::printable;

/// It draws only on a terminal.
fn progress_bar(length: u64, template: &str) -> ProgressBar {
    ProgressBar::new(length)
        .with_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()))
}

pub async fn import(
    run: &mut Invocation<'_>,
    paths: &[PathBuf],
    replaces: bool,
    format: Format,
) -> anyhow::Result<bool> {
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
    let catalogue = run.catalogue().await?;
    let options = import::Options { replaces, chain_id: run.picked.chains.first().copied() };
    let imported =
        catalogue.import(files, options, &progress, &|message| progress.suspend(|| complain(&message))).await;
    progress.finish_and_clear();
    let summary = imported?;
    catalogue.close().await?;
    if format.json {
        run.print_json(&summary)?
    } else {
        writeln!(run.output, "{summary}")?
    }
    Ok(summary.rejected == 0)
}

#[derive(Default)]
pub struct ChainBars {
    all: MultiProgress,
    by_chain: Mutex<HashMap<i64, ProgressBar>>,
}

impl ChainProgress for ChainBars {
    fn reached(&self, chain_id: i64, block: i64, head: i64) {
        let mut by_chain = self.by_chain.lock();
        let bar = by_chain.entry(chain_id).or_insert_with(|| {
            self.all
                .add(progress_bar(0, "chain {prefix} {wide_bar} block {pos}/{len}").with_prefix(chain_id.to_string()))
        });
        bar.set_length(head.unsigned_abs());
        bar.set_position(block.unsigned_abs());
    }
}

pub async fn index(
    run: &mut Invocation<'_>,
    refetch_all: bool,
    format: Format,
    stop: &CancellationToken,
) -> anyhow::Result<bool> {
    let follows_something = !run.settings.chain.is_empty() || !run.settings.source.is_empty();
    let report = if Catalogue::exists(&run.settings) || follows_something {
        let catalogue = run.catalogue().await?;
        let bars = ChainBars::default();
        let report = catalogue.run_round(refetch_all, &bars, stop).await;
        bars.all.clear()?;
        let report = report?;
        catalogue.close().await?;
        report
    } else {
        // A job that runs in the wrong folder must not make an empty catalogue there.
        let folder = run.settings.data.display();
        complain(&format!("warning: there is no catalogue in {folder} and nothing to follow; check --data"));
        RoundReport::default()
    };
    let RoundReport {
        round,
        stored_agents: agents,
        pending_fetches: pending,
        followed_chains: statuses,
        pulled_sources,
        embedding,
    } = report;
    let Tally { succeeded, failed } = round.fetches;
    round.warnings.iter().for_each(|warning| complain(&format!("warning: {}", printable(warning))));
    round.failures.iter().for_each(|failure| complain(&format!("error: {}", printable(failure))));
    if format.json {
        let mut summary = json!({"fetched": succeeded, "failed": failed, "pendingFetches": pending, "agents": agents, "chains": statuses});
        if !pulled_sources.is_empty() {
            summary["sources"] = json!(pulled_sources);
        }
        if let Some(embedding) = embedding {
            summary["embedding"] = json!(embedding);
        }
        run.print_json(&summary)?;
    } else {
        writeln!(run.output, "{succeeded} fetched, {failed} failed, {pending} still due; {agents} agents stored")?;
        embedding
            .iter()
            .try_for_each(|progress| writeln!(run.output, "{}", super::status::embedding_line(progress)))?;
        statuses.iter().try_for_each(|status| writeln!(run.output, "{}", super::status::chain_line(status)))?;
        pulled_sources.iter().try_for_each(|status| writeln!(run.output, "{}", super::status::source_line(status)))?;
    }
    Ok(round.failures.is_empty() && !stop.is_cancelled())
}
