//! Settings from flags, which override `AGENTDEX_*` variables, which override the file.

use std::path::PathBuf;

use anyhow::{Context, anyhow};
use clap::Args;
use clap::builder::BoolishValueParser;

use crate::document::json::decode_text;
use crate::settings::variables::{Variables, split_list};
use crate::settings::{LogFormat, Network, Settings, SourceSettings};

/// Secrets are taken as plain strings and read here, because clap's own errors would quote them.
#[derive(Args)]
#[command(next_help_heading = "Settings")]
pub struct Flags {
    /// A TOML file with these and the finer settings
    #[arg(long, global = true, env = "AGENTDEX_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// The folder for the index and the SQLite file [default: ./agentdex-data]
    #[arg(long, global = true, env = "AGENTDEX_DATA", value_name = "DIR")]
    data: Option<PathBuf>,
    /// Use PostgreSQL in place of SQLite
    #[arg(long, global = true, env = "AGENTDEX_DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: Option<String>,
    /// Where to serve [default: 127.0.0.1:4000]
    #[arg(long, global = true, env = "AGENTDEX_LISTEN", value_name = "ADDR")]
    listen: Option<String>,
    /// Request nothing from addresses that agents supplied
    #[arg(long, global = true, env = "AGENTDEX_NO_FETCH", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = BoolishValueParser::new(), value_name = "BOOL")]
    no_fetch: Option<bool>,
    /// Let fetches reach this private range (repeatable)
    #[arg(long, global = true, env = "AGENTDEX_ALLOW_NETWORK", value_delimiter = ',', value_name = "CIDR")]
    allow_network: Vec<Network>,
    /// An IPFS gateway's base URL, in place of the public ones (repeatable)
    #[arg(
        long,
        global = true,
        env = "AGENTDEX_IPFS_GATEWAY",
        hide_env_values = true,
        value_delimiter = ',',
        value_name = "URL"
    )]
    ipfs_gateway: Vec<String>,
    /// An Arweave gateway's base URL, in place of the public one (repeatable)
    #[arg(
        long,
        global = true,
        env = "AGENTDEX_ARWEAVE_GATEWAY",
        hide_env_values = true,
        value_delimiter = ',',
        value_name = "URL"
    )]
    arweave_gateway: Vec<String>,
    /// Pull from another catalogue: graphql, subgraph, mcp-registry or file (repeatable). For `search`, `export` and `remove`, a bare NAME picks a source
    #[arg(long, global = true, env = "AGENTDEX_SOURCE", hide_env_values = true, value_name = "KIND=URL")]
    source: Vec<String>,
    /// Follow this chain; repeat an id for failover. For `search`, `export` and `remove`, a bare ID picks a chain; for `import`, it is the chain of rows that name none
    #[arg(
        long,
        global = true,
        env = "AGENTDEX_CHAIN",
        hide_env_values = true,
        value_delimiter = ',',
        value_name = "ID=RPC_URL"
    )]
    chain: Vec<String>,
    /// Require a key for reading, and accept this one (repeatable)
    #[arg(long, global = true, env = "AGENTDEX_READ_KEY", hide_env_values = true, value_name = "KEY")]
    read_key: Vec<String>,
    /// Accept this key for registry writes and for reading (repeatable)
    #[arg(long, global = true, env = "AGENTDEX_WRITE_KEY", hide_env_values = true, value_name = "KEY")]
    write_key: Vec<String>,
    /// Let anyone register through the registry protocols
    #[arg(long, global = true, env = "AGENTDEX_OPEN_REGISTRATION", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = BoolishValueParser::new(), value_name = "BOOL")]
    open_registration: Option<bool>,
    /// Also search by meaning; downloads a 23 MB model once
    #[arg(long, global = true, env = "AGENTDEX_SEMANTIC", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = BoolishValueParser::new(), value_name = "BOOL")]
    semantic: Option<bool>,
    /// Search by meaning with the ONNX model in this folder
    #[arg(long, global = true, env = "AGENTDEX_MODEL", value_name = "DIR")]
    model: Option<PathBuf>,
    /// How to write logs; RUST_LOG sets their level [default: text]
    #[arg(long, global = true, env = "AGENTDEX_LOG_FORMAT", value_name = "FORMAT")]
    log_format: Option<LogFormat>,
}

/// The chains and sources that were named without a URL.
#[derive(Default)]
pub struct Picked {
    pub chains: Vec<i64>,
    pub sources: Vec<String>,
}

fn urls(flag: &str, given: &[String]) -> anyhow::Result<Vec<url::Url>> {
    given.iter().map(|url| url.parse().map_err(|error| anyhow!("{flag} is not a URL: {error}"))).collect()
}

fn replace_if_given<T>(setting: &mut Vec<T>, given: Vec<T>) {
    if !given.is_empty() {
        *setting = given;
    }
}

/// Only a variable is split at commas. A flag is one value, so that no fragment of a key becomes a key too.
fn values(given: Vec<String>, variable: &str) -> Vec<String> {
    match std::env::var(variable) {
        Ok(list) if given == [list.as_str()] => list.split(',').map(str::to_owned).collect(),
        _ => given,
    }
}

impl Flags {
    /// A secret that no flag gives may come from a file.
    fn read_secret_files(&mut self, variables: &mut Variables) -> anyhow::Result<()> {
        self.database_url = self.database_url.take().or(variables.file_of("AGENTDEX_DATABASE_URL")?);
        for (name, list) in [
            ("AGENTDEX_READ_KEY", &mut self.read_key),
            ("AGENTDEX_WRITE_KEY", &mut self.write_key),
            ("AGENTDEX_CHAIN", &mut self.chain),
            ("AGENTDEX_IPFS_GATEWAY", &mut self.ipfs_gateway),
            ("AGENTDEX_ARWEAVE_GATEWAY", &mut self.arweave_gateway),
            ("AGENTDEX_SOURCE", &mut self.source),
        ] {
            if let Some(text) = variables.file_of(name)?.filter(|_| list.is_empty()) {
                list.extend(split_list(&text));
                anyhow::ensure!(!list.is_empty(), "the file that {name}_FILE names holds only commas");
            }
        }
        Ok(())
    }

    pub fn resolve(mut self) -> anyhow::Result<(Settings, Picked)> {
        let command = Self::augment_args(clap::Command::new("agentdex"));
        let of_flags = command.get_arguments().filter_map(|flag| Some(flag.get_env()?.to_str()?.to_owned()));
        let mut variables = Variables::from_environment(of_flags);
        self.read_secret_files(&mut variables)?;
        let mut settings = match &self.config {
            Some(path) => {
                let read = std::fs::read(path)
                    .map_err(anyhow::Error::from)
                    .and_then(|bytes| Settings::from_toml(&decode_text(&bytes)));
                read.with_context(|| format!("settings file {}", path.display()))?
            }
            None => Settings::default(),
        };
        variables.apply(&mut settings)?;
        variables.refuse_mistyped()?;
        settings.data = self.data.unwrap_or(settings.data);
        settings.database_url = self.database_url.or(settings.database_url);
        settings.listen = self.listen.unwrap_or(settings.listen);
        settings.no_fetch = self.no_fetch.unwrap_or(settings.no_fetch);
        settings.open_registration = self.open_registration.unwrap_or(settings.open_registration);
        settings.semantic = self.semantic.unwrap_or(settings.semantic);
        settings.model = self.model.or(settings.model);
        settings.log_format = self.log_format.unwrap_or(settings.log_format);
        replace_if_given(&mut settings.allow_network, self.allow_network);
        replace_if_given(&mut settings.read_key, values(self.read_key, "AGENTDEX_READ_KEY"));
        replace_if_given(&mut settings.write_key, values(self.write_key, "AGENTDEX_WRITE_KEY"));
        replace_if_given(&mut settings.ipfs_gateway, urls("--ipfs-gateway", &self.ipfs_gateway)?);
        replace_if_given(&mut settings.arweave_gateway, urls("--arweave-gateway", &self.arweave_gateway)?);

        let mut picked = Picked::default();
        let mut overridden = Vec::new();
        for flag in values(self.source, "AGENTDEX_SOURCE") {
            match flag.split_once('=') {
                Some((kind, url)) if settings.source.iter().any(|known| known.kind == kind && known.url == url) => {}
                Some((kind, url)) => settings.source.push(SourceSettings {
                    kind: kind.to_owned(),
                    url: url.to_owned(),
                    ..SourceSettings::default()
                }),
                None => picked.sources.push(flag),
            }
        }
        for flag in &self.chain {
            let (id, url) = flag.split_once('=').map_or((flag.as_str(), None), |(id, url)| (id, Some(url)));
            let id: i64 =
                id.trim().parse().map_err(|_| anyhow!("--chain takes ID=RPC_URL, with a number as the id"))?;
            let Some(url) = url else {
                picked.chains.push(id);
                continue;
            };
            let chain = settings.chain_with_id(id);
            if !overridden.contains(&id) {
                chain.rpc_url.clear();
                overridden.push(id);
            }
            chain
                .rpc_url
                .push(url.parse().map_err(|error| anyhow!("--chain {id}: the RPC URL is not a URL: {error}"))?);
        }
        settings.validate().map(|()| (settings, picked))
    }
}
