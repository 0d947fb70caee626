//! The commands. Results go to standard output, logs and progress to standard error.

mod admin;
mod arguments;
mod check;
mod demo;
mod export;
mod flags;
mod format;
mod health;
mod ingest;
mod open_files;
mod publish;
mod query;
mod serve;
mod skills;
mod status;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use tracing_subscriber::EnvFilter;

use self::arguments::{Arguments, Command};
use self::flags::Picked;
use crate::api::graphql;
use crate::api::graphql::{Engine, Intents};
use crate::api::views::View;
use crate::catalogue::Catalogue;
use crate::platform::clock::Clock;
use crate::settings::{LogFormat, Settings};
use crate::text::printable::printable;

const WRONG_USAGE: u8 = 2;
/// Slow name look-ups each hold one of these threads, and must leave some for the database.
const BLOCKING_THREADS: usize = 4608;

/// What a command works with.
struct Invocation<'a> {
    settings: Settings,
    picked: Picked,
    clock: Clock,
    output: &'a mut (dyn Write + Send),
}

/// A fault in the command line or the settings.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct WrongUsage(String);

impl Invocation<'_> {
    async fn catalogue(&self) -> anyhow::Result<Catalogue> {
        let catalogue = Catalogue::open(self.settings.clone(), self.clock.clone()).await?;
        catalogue.finish_blocking().await?;
        Ok(catalogue)
    }

    /// For the commands that only make sense on a catalogue, and must not create an empty one by a typo.
    async fn existing_catalogue(&self) -> anyhow::Result<Catalogue> {
        anyhow::ensure!(
            Catalogue::exists(&self.settings),
            "there is no catalogue in {}; name the folder with --data, or import something first",
            self.settings.data.display()
        );
        self.catalogue().await
    }

    fn print_json(&mut self, value: &impl serde::Serialize) -> anyhow::Result<()> {
        Ok(writeln!(self.output, "{}", crate::text::printable::printable_json(&serde_json::to_string(value)?))?)
    }
}

pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let runtime =
        tokio::runtime::Builder::new_multi_thread().max_blocking_threads(BLOCKING_THREADS).enable_all().build();
    let outcome = runtime.map_err(anyhow::Error::from).and_then(|runtime| {
        let outcome = runtime.block_on(execute(arguments, Clock::default(), &mut io::stdout(), true));
        // A name look-up that hangs must not keep the process alive.
        runtime.shutdown_background();
        outcome
    });
    match outcome {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error)
            if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            complain(&format!("error: {}", printable(&format!("{error:#}"))));
            match error.downcast_ref::<publish::NotPublished>() {
                Some(failure) => failure.exit_code().into(),
                None if error.is::<WrongUsage>() => WRONG_USAGE.into(),
                None => ExitCode::FAILURE,
            }
        }
    }
}

/// Unlike `eprintln!`, this does not panic when standard error is closed or full.
fn complain(message: &str) {
    let _ = writeln!(io::stderr(), "{message}");
}

/// Runs a command inside this process, and says whether it succeeded.
pub async fn run_command(
    words: impl IntoIterator<Item = OsString>,
    clock: Clock,
    output: &mut (dyn Write + Send),
) -> anyhow::Result<bool> {
    execute(Arguments::try_parse_from(std::iter::once("agentdex".into()).chain(words))?, clock, output, false).await
}

async fn execute(
    Arguments { command, flags }: Arguments,
    clock: Clock,
    output: &mut (dyn Write + Send),
    owns_process: bool,
) -> anyhow::Result<bool> {
    let (mut settings, picked) = flags.resolve().map_err(|error| WrongUsage(format!("{error:#}")))?;
    check_picks(&command, &picked)?;
    if !settings.intents.is_empty() || !settings.views.is_empty() {
        let engine = Engine::default();
        let views =
            Intents::new(&settings.intents, &engine).and_then(|intents| View::all(&settings, &intents, &engine));
        views.map_err(|error| WrongUsage(format!("{error:#}")))?;
    }
    let stop = tokio_util::sync::CancellationToken::new();
    if owns_process {
        start_logging(settings.log_format);
        if matches!(command, Command::Serve { .. } | Command::Index { .. } | Command::Backup { .. }) {
            serve::stop_on_signal(stop.clone())?;
        }
        match command {
            Command::Serve { .. } => open_files::fit_to_limit(&mut settings, true),
            Command::Index { .. } => open_files::fit_to_limit(&mut settings, false),
            _ => {}
        }
    }
    let mut run = Invocation { settings, picked, clock, output };
    match command {
        Command::Import { paths, replace, format, .. } => {
            return ingest::import(&mut run, &paths, replace, format).await;
        }
        Command::Index { all, format } => return Box::pin(ingest::index(&mut run, all, format, &stop)).await,
        Command::Remove(removal) => return admin::remove(&mut run, removal).await,
        Command::Check { file, format } => return check::check(&mut run, &file, format),
        Command::Serve { demo } => Box::pin(serve::serve(&mut run, demo, &stop)).await?,
        Command::Publish(arguments) => publish::publish(&mut run, arguments).await?,
        Command::Export(arguments) => export::export(&mut run, arguments).await?,
        Command::Block(blocks) => admin::set_blocks(&mut run, blocks, true).await?,
        Command::Unblock(blocks) => admin::set_blocks(&mut run, blocks, false).await?,
        Command::Backup { file } => admin::back_up(&mut run, &file, &stop).await?,
        Command::Restore { file } => admin::restore(&mut run, &file).await?,
        Command::Copy => admin::copy(&mut run).await?,
        Command::Search(arguments) => query::search(&mut run, arguments).await?,
        Command::Status { failures, format } => status::status(&mut run, failures, format).await?,
        Command::Health { live } => health::check(&mut run, live).await?,
        Command::Skills(command) => skills::run(&mut run, command).await?,
        Command::Schema { subgraph: false } => run.output.write_all(graphql::schema_text().as_bytes())?,
        Command::Schema { subgraph: true } => run.output.write_all(graphql::subgraph_schema_text().as_bytes())?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "agentdex", &mut script);
            run.output.write_all(&script)?;
        }
    }
    Ok(true)
}

fn check_picks(command: &Command, picked: &Picked) -> Result<(), WrongUsage> {
    let fault = match command {
        Command::Search(_) | Command::Export(_) | Command::Remove(_) => return Ok(()),
        _ if !picked.sources.is_empty() => "--source takes KIND=URL here",
        Command::Import { .. } | Command::Check { .. } => match picked.chains[..] {
            [] | [1..=i64::MAX] => return Ok(()),
            _ => "--chain takes one ID above 0 here",
        },
        _ if !picked.chains.is_empty() => "--chain takes ID=RPC_URL here",
        _ => return Ok(()),
    };
    Err(WrongUsage(fault.to_owned()))
}

fn start_logging(format: LogFormat) {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("error,agentdex=info"));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr).log_internal_errors(false);
    match format {
        LogFormat::Text => logs.with_ansi(io::stderr().is_terminal()).with_target(false).init(),
        LogFormat::Json => logs.json().flatten_event(true).with_span_list(false).init(),
    }
}
