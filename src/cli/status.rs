//! `status`, and the lines that `index` shares with it.

use super::Invocation;
use super::format::Format;
use crate::agent::chain_name;
use crate::catalogue::{ChainStatus, EmbeddingProgress, FailureGroup, SourceStatus};
use crate::platform::clock::rfc3339;
use crate::text::printable::printable;

pub fn chain_line(chain: &ChainStatus) -> String {
    let block = |block: Option<i64>| block.map_or("none".to_owned(), |block| block.to_string());
    let mut line = format!(
        "chain {} ({}): indexed block {}, head {}, {}",
        chain.chain_id,
        chain_name(chain.chain_id),
        block(chain.indexed_block),
        block(chain.head_block),
        chain.state.name()
    );
    line.extend((chain.skipped_logs > 0).then(|| format!(", {} logs skipped", chain.skipped_logs)));
    line.extend(chain.polled_at.map(|time| format!(", polled at {}", rfc3339(time * 1000))));
    let reason = chain.reason.as_ref().filter(|_| chain.reason != chain.error);
    line.extend(reason.map(|reason| format!("; {}", printable(reason))));
    line.extend(chain.error.as_deref().map(|error| format!("; last error: {}", printable(error))));
    line
}

pub fn source_line(source: &SourceStatus) -> String {
    let success = source.last_success_at.map_or("never".to_owned(), |time| rfc3339(time * 1000));
    let mut line = format!("source {}: {} agents, last success {success}", source.name, source.agents);
    line.extend((!source.is_pulled).then_some("; no longer pulled"));
    line.extend(source.is_overdue.then_some("; a pull is overdue"));
    let command = SourceStatus::accepting_command(&source.name);
    if source.withheld_removals > 0 && !source.warning.as_ref().is_some_and(|warning| warning.contains(&command)) {
        line.push_str(&format!("; {} removals are withheld until `{command}`", source.withheld_removals));
    }
    line.extend(source.warning.as_ref().map(|warning| format!("; {warning}")));
    line.extend(source.error.as_ref().map(|error| format!("; last error: {error}")));
    printable(&line)
}

pub fn embedding_line(progress: &EmbeddingProgress) -> String {
    let EmbeddingProgress { model, embedded_texts, pending_texts, error, .. } = progress;
    let error = error.as_ref().map(|error| format!("; last error: {error}")).unwrap_or_default();
    printable(&format!("embedding ({model}): {embedded_texts} texts done, {pending_texts} waiting{error}"))
}

pub async fn status(run: &mut Invocation<'_>, lists_failures: bool, format: Format) -> anyhow::Result<()> {
    let catalogue = run.existing_catalogue().await?;
    catalogue.index_once().await?;
    let status = catalogue.status(&*catalogue.snapshot().await?).await?;
    if format.json {
        let mut summary = serde_json::to_value(&status)?;
        if lists_failures {
            summary["failures"] = serde_json::to_value(&status.failures)?;
        }
        return run.print_json(&summary);
    }
    let oldest =
        status.oldest_due_fetch_at.map(|due| format!(", the oldest since {}", rfc3339(due * 1000))).unwrap_or_default();
    writeln!(
        run.output,
        "agents: {}\nfetches due: {}{oldest}\nfetches failing: {}\nchanges not searchable yet: {}",
        status.agents, status.pending_fetches, status.failing_fetches, status.index_lag
    )?;
    if let Some(embedding) = &status.embedding {
        writeln!(run.output, "{}", embedding_line(&embedding.progress))?;
    }
    status.chains.iter().try_for_each(|chain| writeln!(run.output, "{}", chain_line(chain)))?;
    status.sources.iter().try_for_each(|source| writeln!(run.output, "{}", source_line(source)))?;
    for FailureGroup { host, cause, fetches } in status.failures.iter().filter(|_| lists_failures) {
        writeln!(run.output, "{fetches:>8}  {cause:<20} {}", printable(host))?;
    }
    Ok(())
}
