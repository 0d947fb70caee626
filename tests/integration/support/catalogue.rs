//! A temporary catalogue with a stopped clock, and the ways to run agentdex on it.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use agentdex::internal::{Clock, Server, Settings, run_command};
use sea_orm::ConnectionTrait;
use serde_json::Value;
use tempfile::TempDir;

use super::Api;

pub const NOW: i64 = 1_800_000_000;

pub struct Catalogue {
    folder: TempDir,
    pub clock: Clock,
    pub database_url: Option<String>,
}

/// A new, empty database on the server at `TEST_POSTGRES_URL`.
pub async fn new_database() -> String {
    let server = std::env::var("TEST_POSTGRES_URL").expect("TEST_POSTGRES_URL must name a PostgreSQL server");
    let name = format!("test_{:x}", fastrand::u128(..));
    let connection = sea_orm::Database::connect(&server).await.unwrap();
    connection.execute_unprepared(&format!("CREATE DATABASE {name}")).await.unwrap();
    connection.close().await.unwrap();
    let mut url: url::Url = server.parse().unwrap();
    url.set_path(&name);
    url.into()
}

/// With it, the tests of large loads run at their full size.
pub fn release_binary() -> Option<String> {
    std::env::var("TEST_RELEASE_BINARY").ok()
}

impl Catalogue {
    /// Nothing is fetched unless `settings` or [`Catalogue::crawl`] says so.
    pub async fn new(settings: &str) -> Self {
        match std::env::var_os("TEST_POSTGRES_URL") {
            Some(_) => Self::on(Some(new_database().await), settings),
            None => Self::on(None, settings),
        }
    }

    /// On this PostgreSQL database, or else on SQLite.
    pub fn on(database_url: Option<String>, settings: &str) -> Self {
        let catalogue = Self { folder: TempDir::new().unwrap(), clock: Clock::stopped_at(NOW), database_url };
        catalogue.configure(settings);
        catalogue
    }

    pub async fn serving(settings: &str, records: &[Value]) -> (Self, Api) {
        let catalogue = Self::new(settings).await;
        if !records.is_empty() {
            catalogue.import(records).await;
        }
        let api = catalogue.serve().await;
        (catalogue, api)
    }

    pub fn configure(&self, settings: &str) {
        let data = self.path("data");
        let mut table: toml::Table = format!(
            "data = {data:?}\nlisten = '127.0.0.1:0'\nno_fetch = true\nipfs_gateway = []\narweave_gateway = []"
        )
        .parse()
        .unwrap();
        table.extend(self.database_url.iter().map(|url| ("database_url".to_owned(), url.as_str().into())));
        table.extend(settings.parse::<toml::Table>().unwrap());
        // One mock host stands for many, so only the tests of the rate keep it.
        let fetch = table.entry("fetch").or_insert(toml::Table::new().into()).as_table_mut().unwrap();
        fetch.entry("per_host_per_second").or_insert(0.into());
        self.write("settings.toml", table.to_string());
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Gives the file's path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self.path(name).to_str().unwrap().to_owned()
    }

    pub fn write_records(&self, name: &str, records: &[Value]) -> String {
        self.write(name, records.iter().map(|record| format!("{record}\n")).collect::<String>())
    }

    pub fn advance(&self, seconds: u64) {
        self.clock.advance(Duration::from_secs(seconds));
    }

    /// Runs a command in this process, on the stopped clock. Gives its success and its output.
    pub async fn try_run(&self, words: &[&str]) -> anyhow::Result<(bool, String)> {
        let words = words.iter().map(Into::into).chain(["--config".into(), self.path("settings.toml").into()]);
        let mut output = Vec::new();
        let succeeded = Box::pin(run_command(words, self.clock.clone(), &mut output)).await?;
        Ok((succeeded, String::from_utf8(output).unwrap()))
    }

    pub async fn run(&self, words: &[&str]) -> String {
        let (succeeded, output) = self.try_run(words).await.unwrap();
        assert!(succeeded, "{words:?} failed: {output}");
        output
    }

    pub async fn run_json(&self, words: &[&str]) -> Value {
        serde_json::from_str(&self.run(&[words, &["--json"]].concat()).await).unwrap()
    }

    pub async fn import(&self, records: &[Value]) -> Value {
        self.run_json(&["import", &self.write_records("records.jsonl", records)]).await
    }

    /// One `index` round that may reach loopback.
    pub async fn crawl(&self) -> Value {
        self.run_json(&["index", "--no-fetch=false", "--allow-network", "127.0.0.0/8"]).await
    }

    /// Does not wait for `/ready`.
    pub async fn start(&self) -> anyhow::Result<Api> {
        let settings = Settings::from_toml(&std::fs::read_to_string(self.path("settings.toml"))?)?;
        let server = Server::start(settings, self.clock.clone()).await?;
        Ok(Api::new(server.address().to_string(), Some(server)))
    }

    pub async fn serve(&self) -> Api {
        self.start().await.unwrap().ready().await
    }

    /// The real binary, on the real clock.
    pub fn command(&self, words: &[&str]) -> Command {
        self.command_through(&[], words)
    }

    /// The same, started by another program such as `prlimit`.
    pub fn command_through(&self, launcher: &[&str], words: &[&str]) -> Command {
        let binary = release_binary().unwrap_or_else(|| env!("CARGO_BIN_EXE_agentdex").to_owned());
        let line = [launcher, &[binary.as_str()], words].concat();
        let mut command = Command::new(line[0]);
        command
            .args(&line[1..])
            .env("AGENTDEX_CONFIG", self.path("settings.toml"))
            .env_remove("RUST_LOG")
            .stdin(Stdio::null());
        command
    }

    pub async fn spawn_server(&self, flags: &[&str]) -> (Process, Api) {
        self.spawn(self.command(&[&["serve"], flags].concat())).await
    }

    /// Its log goes to the file `log`.
    pub async fn spawn(&self, mut command: Command) -> (Process, Api) {
        let mut child =
            command.stdout(Stdio::piped()).stderr(std::fs::File::create(self.path("log")).unwrap()).spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        let (process, (sender, first_line)) = (Process(child), tokio::sync::oneshot::channel());
        std::thread::spawn(move || {
            let mut line = String::new();
            output.read_line(&mut line).unwrap();
            let _ = sender.send(line);
            std::io::copy(&mut output, &mut std::io::sink())
        });
        let line = first_line.await.unwrap();
        let (_, address) =
            line.trim().split_once("http://").unwrap_or_else(|| panic!("the server did not start: {}", self.log()));
        (process, Api::new(address.to_owned(), None).ready().await)
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.path("log")).unwrap()
    }

    pub async fn connect(&self) -> sea_orm::DatabaseConnection {
        let url = self
            .database_url
            .clone()
            .unwrap_or_else(|| format!("sqlite:{}", self.path("data/catalogue.sqlite").display()));
        sea_orm::Database::connect(url).await.unwrap()
    }

    pub async fn sql(&self, statement: &str) {
        let connection = self.connect().await;
        connection.execute_unprepared(statement).await.unwrap();
        connection.close().await.unwrap();
    }

    /// `selection` is a table with its conditions.
    pub async fn has_rows(&self, selection: &str) -> bool {
        let connection = self.connect().await;
        let query =
            sea_orm::Statement::from_string(connection.get_database_backend(), format!("SELECT 1 FROM {selection}"));
        let row = connection.query_one_raw(query).await.unwrap();
        connection.close().await.unwrap();
        row.is_some()
    }
}

/// Dropping it sends SIGKILL.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[derive(Debug)]
pub struct Finished {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub async fn finish(mut command: Command) -> Finished {
    let output = tokio::task::spawn_blocking(move || command.output()).await.unwrap().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Finished { code: output.status.code().unwrap(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}
