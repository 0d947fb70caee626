//! `remove`, `block`, `unblock`, `backup`, `restore` and `copy`.

use std::path::Path;

use anyhow::{Context, ensure};
use tokio_util::sync::CancellationToken;

use super::arguments::{Blocks, Removal};
use super::{Invocation, WrongUsage, complain};
use crate::agent::Account;
use crate::catalogue::{Block, Catalogue, Part};
use crate::text::printable::printable;

pub async fn remove(run: &mut Invocation<'_>, Removal { agents, imported, missing }: Removal) -> anyhow::Result<bool> {
    ensure!(
        [agents.len(), run.picked.chains.len(), run.picked.sources.len()].iter().filter(|named| **named > 0).count()
            == 1,
        WrongUsage(
            "name either agents as CHAIN:AGENTID, a chain with --chain ID, or a source with --source NAME".to_owned()
        )
    );
    let names_source = !run.picked.sources.is_empty();
    ensure!(!(imported && names_source), WrongUsage("--imported goes with agents or with --chain ID".to_owned()));
    ensure!(!missing || names_source, WrongUsage("--missing goes with --source NAME".to_owned()));
    let catalogue = run.existing_catalogue().await?;
    let mut are_all_found = true;
    for key in &agents {
        if !catalogue.is_stored(key).await? {
            complain(&format!("error: there is no agent {}", printable(&key.to_string())));
            are_all_found = false;
        }
    }
    let mut removed =
        catalogue.remove_agents(&agents, if imported { Part::Imported } else { Part::Everything }).await?;
    for chain_id in &run.picked.chains {
        let part = if imported { Part::Imported } else { Part::OnChain };
        let from_chain = catalogue.remove_from_chain(*chain_id, part).await?;
        removed += from_chain;
        if from_chain == 0 && !imported {
            complain(&format!("warning: nothing was read from chain {chain_id}; add --imported to remove its imports"));
        }
    }
    for source in &run.picked.sources {
        removed +=
            if missing { catalogue.remove_missing(source).await? } else { catalogue.remove_source(source).await? };
    }
    writeln!(run.output, "{removed} removed")?;
    Ok(are_all_found)
}

fn host_block(text: &str) -> Result<Block, WrongUsage> {
    let url = url::Url::parse(text)
        .ok()
        .filter(url::Url::has_host)
        .or_else(|| url::Url::parse(&format!("http://{text}")).ok());
    let host = url.as_ref().and_then(url::Url::host_str).map(|host| Block::Host(host.trim_end_matches('.').to_owned()));
    host.ok_or_else(|| WrongUsage(format!("`{text}` is neither an agent (CHAIN:AGENTID) nor a host name")))
}

fn owner_block(text: &str) -> Result<Block, WrongUsage> {
    let account = Some(Account::parse(text)).filter(Account::is_ethereum_address);
    account.map(Block::Owner).ok_or_else(|| WrongUsage(format!("`{text}` is not an owner, such as 0x… or 8453:0x…")))
}

fn named_block(text: &str) -> Result<Block, WrongUsage> {
    // `8453:17` would also parse as a host and a port, and `17` as an IPv4 address.
    let names_agent = text.split(':').next().is_some_and(|chain| chain.parse::<i64>().is_ok());
    owner_block(text).or_else(|_| {
        if names_agent {
            text.parse().map(Block::Agent).map_err(|error| WrongUsage(format!("`{text}`: {error}")))
        } else {
            host_block(text)
        }
    })
}

pub async fn set_blocks(run: &mut Invocation<'_>, given: Blocks, is_blocked: bool) -> anyhow::Result<()> {
    let blocks = (given.targets.iter().map(|text| named_block(text)))
        .chain(given.host.iter().map(|text| host_block(text)))
        .chain(given.owner.iter().map(|text| owner_block(text)))
        .chain(given.copy_group.iter().map(|group| Ok(Block::CopyGroup(*group))))
        .collect::<Result<Vec<_>, _>>()?;
    let nothing_named = "name an agent or a host to unblock, or use --owner or --copy-group";
    ensure!(is_blocked || !blocks.is_empty(), WrongUsage(nothing_named.to_owned()));
    let catalogue = run.catalogue().await?;
    if blocks.is_empty() {
        return catalogue
            .blocks()
            .await?
            .iter()
            .try_for_each(|(kind, name)| Ok(writeln!(run.output, "{kind} {}", printable(name))?));
    }
    let changed = catalogue.set_blocks(&blocks, is_blocked).await?;
    Ok(writeln!(run.output, "{changed} {}", if is_blocked { "hidden" } else { "shown again" })?)
}

pub async fn back_up(run: &mut Invocation<'_>, file: &Path, stop: &CancellationToken) -> anyhow::Result<()> {
    let catalogue = run.existing_catalogue().await?;
    stop.run_until_cancelled(catalogue.back_up(file))
        .await
        .context("the backup was interrupted, and left no file")??;
    Ok(writeln!(run.output, "backed up to {}", file.display())?)
}

pub async fn restore(run: &mut Invocation<'_>, file: &Path) -> anyhow::Result<()> {
    let (agents, replaced) = Catalogue::restore(&run.settings, file, run.clock.clone()).await?;
    let replaced = replaced.map(|path| format!("; the replaced catalogue is now {}", path.display()));
    Ok(writeln!(run.output, "{agents} agents restored{}", replaced.unwrap_or_default())?)
}

pub async fn copy(run: &mut Invocation<'_>) -> anyhow::Result<()> {
    let url = run
        .settings
        .database_url
        .take()
        .ok_or_else(|| WrongUsage("`copy` needs --database-url, the PostgreSQL database to fill".to_owned()))?;
    let source = run.existing_catalogue().await?;
    run.settings.database_url = Some(url);
    let copied = source.copy_to(&run.catalogue().await?).await?;
    Ok(writeln!(run.output, "{copied} agents copied")?)
}
