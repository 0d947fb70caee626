//! `export`, `remove`, `block`, `unblock`, `backup` and `copy`.

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::ensure;

use super::arguments::Blocks;
use super::{Invocation, WrongUsage, complain};
use crate::agent::AgentKey;
use crate::catalogue::Block;
use crate::printable::{printable, printable_json};

pub async fn export(run: &mut Invocation<'_>) -> anyhow::Result<()> {
    let catalogue = run.existing_catalogue().await?;
    let chains: Vec<Option<i64>> =
        if run.picked_chains.is_empty() { vec![None] } else { run.picked_chains.iter().copied().map(Some).collect() };
    let mut output = BufWriter::new(&mut *run.output);
    for chain_id in chains {
        catalogue.export(chain_id, |record| Ok(writeln!(output, "{}", printable_json(&record.to_string()))?)).await?;
    }
    Ok(output.flush()?)
}

pub async fn remove(run: &mut Invocation<'_>, agents: &[AgentKey]) -> anyhow::Result<bool> {
    ensure!(
        agents.is_empty() != run.picked_chains.is_empty(),
        WrongUsage("name either agents as CHAIN:AGENTID, or a chain with --chain ID".to_owned())
    );
    let catalogue = run.existing_catalogue().await?;
    let mut are_all_found = true;
    for key in agents {
        if !catalogue.is_stored(key).await? {
            complain(&format!("error: there is no agent {}", printable(&key.to_string())));
            are_all_found = false;
        }
    }
    let removed = catalogue.remove(agents, &run.picked_chains).await?;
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

pub async fn set_blocks(
    run: &mut Invocation<'_>,
    Blocks { targets, host }: Blocks,
    is_blocked: bool,
) -> anyhow::Result<()> {
    // `8453:17` would also parse as a host and a port, and `17` as an IPv4 address.
    let names_agent = |text: &str| text.split(':').next().is_some_and(|chain| chain.parse::<i64>().is_ok());
    let named = targets.iter().map(|text| match names_agent(text) {
        true => text.parse().map(Block::Agent).map_err(|error| WrongUsage(format!("`{text}`: {error}"))),
        false => host_block(text),
    });
    let blocks = named.chain(host.iter().map(|text| host_block(text))).collect::<Result<Vec<_>, _>>()?;
    ensure!(is_blocked || !blocks.is_empty(), WrongUsage("name an agent or a host to unblock".to_owned()));
    let catalogue = run.catalogue().await?;
    if blocks.is_empty() {
        return catalogue
            .blocks()
            .await?
            .iter()
            .try_for_each(|(kind, name)| Ok(writeln!(run.output, "{kind} {}", printable(name))?));
    }
    let mut changed = 0;
    for block in &blocks {
        changed += catalogue.set_block(block, is_blocked).await?;
    }
    Ok(writeln!(run.output, "{changed} {}", if is_blocked { "hidden" } else { "shown again" })?)
}

pub async fn back_up(run: &mut Invocation<'_>, file: &Path) -> anyhow::Result<()> {
    run.existing_catalogue().await?.back_up(file).await?;
    Ok(writeln!(run.output, "backed up to {}", file.display())?)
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
