//! The command line's shape.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use super::flags::Flags;
use super::format::Format;
use super::skills::SkillsCommand;
use crate::agent::{AgentKey, CopyGroup};

/// Finds AI agents by what they can do.
#[derive(Parser)]
#[command(name = "agentdex", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub flags: Flags,
}

#[derive(Subcommand)]
pub enum Command {
    /// Serve the APIs and keep the catalogue fresh
    Serve {
        /// Use a temporary catalogue of sample agents
        #[arg(long)]
        demo: bool,
    },
    /// Read files, folders or standard input (-) into the catalogue; touches no network
    Import {
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// Keep what a record does not mention; this is the default
        #[arg(long)]
        merge: bool,
        /// Let each record replace the agent's earlier import as a whole
        #[arg(long, conflicts_with = "merge")]
        replace: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Catch up with the chains, pull the sources, do the fetches that are due, and exit
    Index {
        /// Refetch everything, due or not, and walk every source in full
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Hand a URL or a document to a running server, with the key in --write-key. Exits with 1 for a bad one, 3 if the key may not, and 4 if the server cannot now
    Publish(PublishArguments),
    /// Write the agents as JSON Lines or CSV that `import` reads back; this is not a backup
    Export(ExportArguments),
    /// Remove agents by id, with --chain ID what was read from a chain, or with --source NAME what a source gave
    Remove(Removal),
    /// Hide agents by id, host, owner or copy group, through any later import or resync; without arguments, list the blocks
    Block(Blocks),
    /// Lift blocks
    Unblock(Blocks),
    /// Search the catalogue
    Search(SearchArguments),
    /// Exit with 0 if the server at --listen is ready, and otherwise with 1
    Health {
        /// Ask only whether it is running
        #[arg(long)]
        live: bool,
    },
    /// Show counts, the fetch backlog and each chain's state
    Status {
        /// Also list the failing fetches, by host and cause
        #[arg(long)]
        failures: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Explain how a registration or card file would be read
    Check {
        /// A file, or - for standard input
        file: PathBuf,
        #[command(flatten)]
        format: Format,
    },
    /// Write a consistent copy of a SQLite catalogue, also while it is being served
    Backup {
        /// The new file
        file: PathBuf,
    },
    /// Put a backup in the place of the SQLite catalogue, which nothing may be using
    Restore {
        /// A file that `backup` wrote
        file: PathBuf,
    },
    /// Copy the whole SQLite catalogue in --data to the empty PostgreSQL database at --database-url
    Copy,
    /// Talk to an AgentChat discovery server
    #[command(subcommand)]
    Skills(SkillsCommand),
    /// Print the GraphQL schema
    Schema {
        /// The schema of /subgraphs/CHAIN_ID, in place of that of /graphql
        #[arg(long)]
        subgraph: bool,
    },
    /// Print shell completions
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct PublishArguments {
    /// The URL of an agent, a card or an MCP server; a file; or - for standard input
    #[arg(value_name = "URL_OR_FILE")]
    pub agent: String,
    /// Take back the agent whose CHAIN:AGENTID is given in its place
    #[arg(long)]
    pub remove: bool,
    /// The server [default: public_url, or else --listen]
    #[arg(long, value_name = "URL")]
    pub server: Option<String>,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct Removal {
    #[arg(value_name = "CHAIN:AGENTID")]
    pub agents: Vec<AgentKey>,
    /// Take only what was imported, from these agents or from all of --chain ID
    #[arg(long)]
    pub imported: bool,
    /// Take only the agents that --source NAME no longer lists, and whose removal was withheld
    #[arg(long)]
    pub missing: bool,
}

#[derive(Args)]
pub struct Blocks {
    /// An agent as CHAIN:AGENTID, or a host name
    #[arg(value_name = "AGENT_OR_HOST")]
    pub targets: Vec<String>,
    /// A host, with its subdomains (repeatable)
    #[arg(long)]
    pub host: Vec<String>,
    /// Every agent that this account holds or controls, on any chain or as CHAIN:0x… (repeatable)
    #[arg(long, value_name = "ADDRESS")]
    pub owner: Vec<String>,
    /// Every copy of an agent, now and later; `search --json` shows the id (repeatable)
    #[arg(long, value_name = "ID")]
    pub copy_group: Vec<CopyGroup>,
}

#[derive(Args, Default, PartialEq)]
pub struct Filters {
    /// Words to find in everything that an agent declares
    pub words: Vec<String>,
    /// Rank by relevance without needing every word, as for a plain sentence; with --semantic, by meaning too
    #[arg(long)]
    pub best_match: bool,
    /// Show one agent for each group of copies
    #[arg(long)]
    pub collapse_copies: bool,
    /// Show one agent for each publisher
    #[arg(long)]
    pub collapse_hosts: bool,
    /// Only agents with an address that a caller could reach
    #[arg(long)]
    pub callable: bool,
    /// Only agents in this state
    #[arg(long, value_parser = ["online", "degraded", "offline", "unknown"], ignore_case = true)]
    pub health: Option<String>,
    /// Only agents whose health has been the same for this many days
    #[arg(long, value_name = "DAYS")]
    pub same_health_days: Option<u32>,
    /// Only agents whose owner, addresses and skills have been the same for this many days
    #[arg(long, value_name = "DAYS")]
    pub unchanged_days: Option<u32>,
    /// Only agents that were first seen within this many days
    #[arg(long, value_name = "DAYS")]
    pub new_within_days: Option<u32>,
    /// An A2A skill, as in a2aSkills_in: any one of them is enough (repeatable)
    #[arg(long, value_name = "ID")]
    pub skill: Vec<String>,
    /// The same for skills of every source, as in skills_in (repeatable)
    #[arg(long, value_name = "ID")]
    pub any_skill: Vec<String>,
    /// A skill whose id or name has all these words, as in skills_match (repeatable)
    #[arg(long, value_name = "WORDS")]
    pub skill_match: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum ExportFormat {
    Jsonl,
    Csv,
}

#[derive(Args)]
pub struct ExportArguments {
    #[command(flatten)]
    pub filters: Filters,
    /// The most agents to write [default: all]
    #[arg(long, visible_alias = "first")]
    pub limit: Option<usize>,
    /// Matches to pass over
    #[arg(long, default_value_t = 0)]
    pub skip: usize,
    /// How to write them
    #[arg(long, default_value = "jsonl")]
    pub format: ExportFormat,
}

#[derive(Args)]
pub struct SearchArguments {
    #[command(flatten)]
    pub filters: Filters,
    /// List the skills that match the words best, in place of agents
    #[arg(long, requires = "words")]
    pub skills: bool,
    /// The most agents to show
    #[arg(long, visible_alias = "first", default_value_t = 20)]
    pub limit: usize,
    /// Matches to pass over
    #[arg(long, default_value_t = 0)]
    pub skip: usize,
    #[command(flatten)]
    pub format: Format,
}
