//! `skills`: a client for AgentChat's discovery protocol.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use base64::Engine;
use clap::{Args, Subcommand};
use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{DecodePrivateKey, EncodePrivateKey, KeypairBytes};
use ed25519_dalek::{Signer, SigningKey};
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

use super::Invocation;
use super::format::Format;
use crate::api::agentchat::signing::{PublicKey, challenge_text, stringify};
use crate::settings::variables::Variables;
use crate::text::printable::printable;

const TIME_LIMIT: Duration = Duration::from_secs(15);

#[derive(Subcommand)]
pub enum SkillsCommand {
    /// Search a server's skills
    Search {
        #[command(flatten)]
        server: Address,
        /// A substring of the capability
        #[arg(long)]
        capability: Option<String>,
        /// The highest acceptable rate
        #[arg(long)]
        max_rate: Option<f64>,
        /// Only skills priced in this currency, or in none
        #[arg(long)]
        currency: Option<String>,
        /// The most skills to show
        #[arg(long, default_value_t = 10)]
        limit: u32,
        #[command(flatten)]
        format: Format,
    },
    /// Register one skill, replacing the identity's earlier ones
    Announce {
        #[command(flatten)]
        server: Address,
        /// The identity file
        #[arg(long, value_name = "FILE")]
        identity: PathBuf,
        /// The capability's name
        #[arg(long)]
        capability: String,
        /// What the skill does
        #[arg(long)]
        description: Option<String>,
        /// Its price
        #[arg(long)]
        rate: Option<f64>,
        /// The currency of the price
        #[arg(long)]
        currency: Option<String>,
    },
    /// Create an identity file with a new key
    Identity {
        /// The new file
        file: PathBuf,
        /// The name to go by
        #[arg(long, default_value = "agent")]
        name: String,
    },
}

#[derive(Args)]
pub struct Address {
    /// Such as ws://127.0.0.1:4000; without a path, /agentchat is used
    server: String,
    /// The server's API key
    #[arg(long, env = "AGENTDEX_KEY", hide_env_values = true)]
    key: Option<String>,
}

struct Connection(WebSocketStream<MaybeTlsStream<tokio::net::TcpStream>>);

impl Connection {
    async fn open(Address { server, key }: Address) -> anyhow::Result<Self> {
        let server = server.strip_prefix("http").map_or_else(|| server.clone(), |rest| format!("ws{rest}"));
        let mut url = url::Url::parse(&server)
            .ok()
            .filter(|url| matches!(url.scheme(), "ws" | "wss"))
            .context("the server must be a ws:// or wss:// URL")?;
        if url.path() == "/" {
            url.set_path("/agentchat");
        }
        let key = key.or(Variables::from_environment(std::iter::empty()).file_of("AGENTDEX_KEY")?);
        url.query_pairs_mut().extend_pairs(key.map(|key| ("key", key)));
        crate::platform::web::install_tls_provider();
        let connected = tokio::time::timeout(TIME_LIMIT, tokio_tungstenite::connect_async(url.as_str()))
            .await
            .context("the server did not answer in time")?;
        Ok(Self(
            connected.map_err(|error| anyhow!("cannot connect to {}: {error}", url.host_str().unwrap_or_default()))?.0,
        ))
    }

    /// Sends a frame, and gives the first answer of one of the wanted types.
    async fn ask(&mut self, frame: Value, wanted: &[&str]) -> anyhow::Result<Value> {
        self.0.send(Message::text(stringify(&frame))).await?;
        let answer = async {
            while let Some(message) = self.0.next().await {
                let frame: Value = serde_json::from_slice(&message?.into_data()).unwrap_or_default();
                match frame["type"].as_str() {
                    Some("ERROR") => {
                        bail!("the server answered {}: {}", shown(&frame["code"]), shown(&frame["message"]))
                    }
                    Some(kind) if wanted.contains(&kind) => return Ok(frame),
                    _ => {}
                }
            }
            bail!("the server closed the connection")
        };
        tokio::time::timeout(TIME_LIMIT, answer).await.context("the server did not answer in time")?
    }
}

fn shown(value: &Value) -> String {
    printable(&value.as_str().map_or_else(|| stringify(value), str::to_owned))
}

fn without_nulls(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    object
}

pub async fn run(run: &mut Invocation<'_>, command: SkillsCommand) -> anyhow::Result<()> {
    match command {
        SkillsCommand::Identity { file, name } => {
            let agent_id =
                create_identity(&file, &name).with_context(|| format!("cannot create {}", file.display()))?;
            Ok(writeln!(run.output, "created {} for {agent_id}", file.display())?)
        }
        SkillsCommand::Announce { server, identity, capability, description, rate, currency } => {
            let skill = without_nulls(
                json!({"capability": capability, "description": description, "rate": rate, "currency": currency}),
            );
            let answer = announce(server, &identity, json!([skill])).await?;
            Ok(writeln!(
                run.output,
                "registered {} skill(s) for {}",
                shown(&answer["skills_count"]),
                shown(&answer["agent_id"])
            )?)
        }
        SkillsCommand::Search { server, capability, max_rate, currency, limit, format } => {
            let mut connection = Connection::open(server).await?;
            connection.ask(json!({"type": "IDENTIFY", "name": "agentdex"}), &["WELCOME"]).await?;
            let query = without_nulls(
                json!({"capability": capability, "max_rate": max_rate, "currency": currency, "limit": limit}),
            );
            let answer = connection.ask(json!({"type": "SEARCH_SKILLS", "query": query}), &["SEARCH_RESULTS"]).await?;
            if format.json {
                return run.print_json(&json!({"results": answer["results"], "total": answer["total"]}));
            }
            let rows = answer["results"].as_array().map(Vec::as_slice).unwrap_or_default();
            for row in rows {
                let columns = ["agent_id", "capability", "rate", "currency", "description"]
                    .iter()
                    .filter_map(|key| row.get(key))
                    .map(shown);
                writeln!(run.output, "{}", columns.collect::<Vec<_>>().join("  "))?;
            }
            Ok(writeln!(run.output, "{} of {} skills", rows.len(), shown(&answer["total"]))?)
        }
    }
}

fn create_identity(file: &Path, name: &str) -> anyhow::Result<String> {
    let mut secret_key = [0; 32];
    getrandom::fill(&mut secret_key).map_err(|error| anyhow!("no source of randomness: {error}"))?;
    let public = PublicKey(SigningKey::from_bytes(&secret_key).verifying_key());
    // Without the public half, which is the form that Node.js reads.
    let private = KeypairBytes { secret_key, public_key: None }
        .to_pkcs8_pem(LineEnding::LF)
        .map_err(|error| anyhow!("{error}"))?;
    let folder = std::path::absolute(file)?.parent().map(Path::to_owned).unwrap_or_default();
    std::fs::create_dir_all(&folder)?;
    // A temporary file is readable by its owner alone.
    let mut unfinished = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(unfinished, "{:#}", json!({"name": name, "pubkey": public.pem(), "privkey": *private}))?;
    unfinished.persist_noclobber(file).map_err(|failure| failure.error)?;
    Ok(public.agent_id())
}

async fn announce(server: Address, identity: &Path, skills: Value) -> anyhow::Result<Value> {
    let text = std::fs::read(identity)
        .with_context(|| format!("cannot read {}; `agentdex skills identity FILE` creates one", identity.display()))?;
    let stored = crate::document::json::parse(&crate::document::json::decode_text(&text)).unwrap_or_default();
    let key = stored["privkey"].as_str().and_then(|pem| SigningKey::from_pkcs8_pem(pem).ok());
    let key = key.with_context(|| format!("{} is not JSON with an Ed25519 `privkey` in PEM", identity.display()))?;
    let sign = |text: &str| base64::engine::general_purpose::STANDARD.encode(key.sign(text.as_bytes()).to_bytes());

    let mut connection = Connection::open(server).await?;
    let identify = json!({"type": "IDENTIFY", "name": stored["name"].as_str().unwrap_or("agent"), "pubkey": PublicKey(key.verifying_key()).pem()});
    let greeting = connection.ask(identify, &["CHALLENGE", "WELCOME"]).await?;
    if let Some((nonce, id)) = greeting["nonce"].as_str().zip(greeting["challenge_id"].as_str()) {
        let timestamp = json!(crate::platform::clock::Clock::default().now_ms());
        let proof = json!({"type": "VERIFY_IDENTITY", "challenge_id": id, "signature": sign(&challenge_text(nonce, id, &timestamp)), "timestamp": timestamp});
        connection.ask(proof, &["WELCOME"]).await?;
    }
    connection
        .ask(
            json!({"type": "REGISTER_SKILLS", "sig": sign(&stringify(&skills)), "skills": skills}),
            &["SKILLS_REGISTERED"],
        )
        .await
}
