//! What an operator can set. The names here are the keys of the settings file.

mod chains;
mod sources;
mod table;
mod teams;
pub mod variables;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, anyhow, ensure};
use ipnet::IpNet;
use serde::{Deserialize, Deserializer};
use url::Url;

pub use self::chains::{Chain, ChainSettings};
pub use self::sources::{Source, SourceAddress, SourceKind, SourceSettings};
use self::table::table;
pub use self::teams::{Credential, CredentialSettings, TeamSettings};

const DEFAULT_GATEWAYS: [&str; 2] = ["https://ipfs.filebase.io", "https://gateway.pinata.cloud"];
const DEFAULT_ARWEAVE_GATEWAY: &str = "https://arweave.net";
/// In `server.cors_origins`, this stands for every page on loopback.
pub const LOOPBACK_ORIGINS: &str = "loopback";
const YEAR_SECONDS: u64 = 365 * 86_400;

table!(Settings {
    data: PathBuf = "./agentdex-data".into(),
    database_url: Option<String> = None,
    /// How long a write waits for its turn at the database.
    write_timeout_ms: u32 = 30_000,
    listen: String = "127.0.0.1:4000".into(),
    /// The server's address as its users know it.
    #[serde(deserialize_with = "public_url")]
    public_url: Option<Url> = None,
    no_fetch: bool = false,
    #[serde(deserialize_with = "parsed_list")]
    allow_network: Vec<Network> = Vec::new(),
    #[serde(deserialize_with = "parsed_list")]
    ipfs_gateway: Vec<Url> = DEFAULT_GATEWAYS.iter().filter_map(|url| url.parse().ok()).collect(),
    #[serde(deserialize_with = "parsed_list")]
    arweave_gateway: Vec<Url> = DEFAULT_ARWEAVE_GATEWAY.parse().into_iter().collect(),
    #[serde(deserialize_with = "parsed_list")]
    read_key: Vec<String> = Vec::new(),
    #[serde(deserialize_with = "parsed_list")]
    write_key: Vec<String> = Vec::new(),
    open_registration: bool = false,
    log_format: LogFormat = LogFormat::Text,
    semantic: bool = false,
    /// A folder with an embedding model, in place of the default one.
    model: Option<PathBuf> = None,
    embedding: EmbeddingSettings = EmbeddingSettings::default(),
    chain: Vec<ChainSettings> = Vec::new(),
    source: Vec<SourceSettings> = Vec::new(),
    /// `None` without a settings file. The stored static agents are then left as they are.
    static_agent: Option<Vec<StaticAgent>> = None,
    /// Each is a skill id, a list of them or a `where`. The server reads them when it starts.
    intents: BTreeMap<String, serde_json::Value> = BTreeMap::new(),
    /// Each is a `where`.
    views: BTreeMap<String, serde_json::Value> = BTreeMap::new(),
    team: Vec<TeamSettings> = Vec::new(),
    credential: Vec<CredentialSettings> = Vec::new(),
    fetch: FetchSettings = FetchSettings::default(),
    server: ServerSettings = ServerSettings::default(),
    index: IndexSettings = IndexSettings::default(),
    registry: RegistrySettings = RegistrySettings::default(),
});

table!(FetchSettings {
    refresh_seconds: u32 = 3600,
    /// The bounds within which `Cache-Control: max-age` is honoured.
    min_refresh_seconds: u32 = 300,
    max_refresh_seconds: u32 = 86_400,
    probe_seconds: u32 = 60,
    mcp_refresh_seconds: u32 = 86_400,
    /// Certificate authorities to trust besides the system's, in PEM.
    ca_file: Option<PathBuf> = None,
    expire_after_seconds: u32 = 7 * 86_400,
    timeout_ms: u32 = 10_000,
    concurrency: usize = 512,
    per_host: usize = 4,
    /// Requests to one host; 0 is no limit.
    per_host_per_second: u32 = 20,
    /// For each gateway; 0 is no limit. Without it, public gateways and those that complain get 180.
    gateway_requests_per_minute: Option<u32> = None,
    /// For the addresses that agents supply. Kept as text, since it may hold a password.
    proxy: Option<String> = None,
});

impl FetchSettings {
    pub(crate) fn proxy_url(&self) -> anyhow::Result<Option<Url>> {
        self.proxy.as_deref().map(|text| http_url("fetch.proxy", text)).transpose()
    }
}

/// The error does not quote the text, which may hold a secret.
fn http_url(setting: &str, text: &str) -> anyhow::Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.with_context(|| format!("`{setting}` must be an http or https URL"))
}

table!(ServerSettings {
    graphiql: bool = true,
    #[serde(deserialize_with = "parsed_list")]
    cors_origins: Vec<String> = vec![LOOPBACK_ORIGINS.into()],
    /// Peers whose `X-Forwarded-For` is believed.
    #[serde(deserialize_with = "parsed_list")]
    trusted_proxies: Vec<Network> = Vec::new(),
    max_body_bytes: usize = 1 << 20,
    max_page_size: usize = 10_000,
    max_response_bytes: usize = 256 << 20,
    /// What requests and subscriptions share.
    memory_budget_mib: u32 = 384,
    max_concurrent_requests: usize = 512,
    max_connections: usize = 10_000,
    client_timeout_ms: u32 = 30_000,
    /// Rates are per caller unless named otherwise; 0 turns one off.
    reads_per_second: u32 = 0,
    keyless_writes_per_second: u32 = 200,
    refreshes_per_minute: u32 = 60,
    refreshes_per_agent_per_minute: u32 = 6,
});

table!(IndexSettings { cache_mib: u32 = 300, change_retention_seconds: u32 = 86_400, history_days: u32 = 365 });

table!(EmbeddingSettings {
    /// An OpenAI-compatible service, in place of a model in this process. Kept as text, since it may hold a key.
    url: Option<String> = None,
    model: Option<String> = None,
    key: Option<String> = None,
    dimensions: Option<usize> = None,
    /// What the model expects before a search's text and before an agent's. An e5 model's are known.
    query_prefix: Option<String> = None,
    text_prefix: Option<String> = None,
    batch_size: usize = 64,
    min_similarity: f32 = 0.25,
});

impl EmbeddingSettings {
    pub(crate) fn service_url(&self) -> anyhow::Result<Option<Url>> {
        self.url.as_deref().map(|text| http_url("embedding.url", text)).transpose()
    }

    fn validate(&self) -> anyhow::Result<()> {
        ensure!(
            self.service_url()?.is_some() == self.model.is_some(),
            "`embedding.url` and `embedding.model` must be set together"
        );
        ensure!(
            self.key.iter().all(is_usable_key),
            "`embedding.key` must be printable ASCII without spaces, and not empty"
        );
        ensure!((0.0..=1.0).contains(&self.min_similarity), "`embedding.min_similarity` must be between 0 and 1");
        Ok(())
    }
}

fn is_plain_name(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

fn is_usable_key(key: impl AsRef<str>) -> bool {
    !key.as_ref().is_empty() && key.as_ref().bytes().all(|byte| byte.is_ascii_graphic())
}

table!(RegistrySettings {
    max_open_agents: u64 = 100_000,
    /// Welcomes an AgentChat client without waiting for its answer to the challenge.
    agentchat_optional_challenge: bool = false,
    udp_listen: Option<SocketAddr> = None,
    udp_group: Option<Ipv4Addr> = None,
    udp_interface: Ipv4Addr = Ipv4Addr::UNSPECIFIED,
});

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StaticAgent {
    pub id: String,
    pub name: Option<String>,
    pub version: Option<String>,
    pub description: Option<String>,
    pub capabilities: Vec<String>,
    #[serde(default)]
    pub endpoints: BTreeMap<String, String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    Text,
    Json,
}

/// A CIDR range, or one address.
#[derive(Clone, Copy, Debug)]
pub struct Network(pub IpNet);

impl FromStr for Network {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let range = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        range.map(Self).map_err(|_| "expected an address or a range such as 10.0.0.0/8")
    }
}

/// A list of strings, or one string.
fn parsed_list<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(source: D) -> Result<Vec<T>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a string or a list of strings")]
    enum Texts {
        One(String),
        Many(Vec<String>),
    }
    let texts = match Texts::deserialize(source)? {
        Texts::One(text) => vec![text],
        Texts::Many(texts) => texts,
    };
    texts.iter().map(|text| text.parse().map_err(serde::de::Error::custom)).collect()
}

fn public_url<'de, D: Deserializer<'de>>(source: D) -> Result<Option<Url>, D::Error> {
    let url = http_url("public_url", &String::deserialize(source)?).map_err(serde::de::Error::custom)?;
    if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
        return Err(serde::de::Error::custom("`public_url` is shown to everyone, so it takes no login or query"));
    }
    Ok(Some(url))
}

/// serde quotes a string that it refuses, which may be a key or a URL with one in it.
fn without_quoted_value(mut message: String) -> String {
    if let Some((start, end)) = message.find('"').zip(message.rfind('"')).filter(|(start, end)| start < end) {
        message.replace_range(start + 1..end, "…");
    }
    message
}

impl Settings {
    /// Errors give the line and the key but never quote the line, which may hold a secret.
    pub fn from_toml(text: &str) -> anyhow::Result<Self> {
        let describe = |error: &toml::de::Error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            format!("line {}: {}", before.matches('\n').count() + 1, error.message())
        };
        let parsed = toml::Deserializer::parse(text).map_err(|error| anyhow!(describe(&error)))?;
        let mut settings: Self = serde_path_to_error::deserialize(parsed)
            .map_err(|error| anyhow!("`{}`, {}", error.path(), without_quoted_value(describe(error.inner()))))?;
        settings.static_agent.get_or_insert_default();
        Ok(settings)
    }

    pub(crate) fn is_public_gateway(url: &Url) -> bool {
        let origin = url.origin().ascii_serialization();
        DEFAULT_GATEWAYS.contains(&origin.as_str()) || origin == DEFAULT_ARWEAVE_GATEWAY
    }

    pub(crate) fn validate(&self) -> anyhow::Result<()> {
        let fetch = &self.fetch;
        let server = &self.server;
        for (name, value, max) in [
            ("fetch.refresh_seconds", fetch.refresh_seconds.into(), YEAR_SECONDS),
            ("fetch.min_refresh_seconds", fetch.min_refresh_seconds.into(), fetch.max_refresh_seconds.into()),
            ("fetch.probe_seconds", fetch.probe_seconds.into(), YEAR_SECONDS),
            ("fetch.mcp_refresh_seconds", fetch.mcp_refresh_seconds.into(), YEAR_SECONDS),
            ("fetch.timeout_ms", fetch.timeout_ms.into(), 600_000),
            ("fetch.concurrency", fetch.concurrency as u64, 4096),
            ("fetch.per_host", fetch.per_host as u64, 256),
            ("server.max_body_bytes", server.max_body_bytes as u64, 1 << 30),
            ("server.max_page_size", server.max_page_size as u64, 1_000_000),
            ("server.max_response_bytes", server.max_response_bytes as u64, 1 << 32),
            ("server.memory_budget_mib", server.memory_budget_mib.into(), 1 << 20),
            ("write_timeout_ms", self.write_timeout_ms.into(), 3_600_000),
            ("server.max_concurrent_requests", server.max_concurrent_requests as u64, 1_000_000),
            ("server.max_connections", server.max_connections as u64, 1_000_000),
            ("server.client_timeout_ms", server.client_timeout_ms.into(), 3_600_000),
            ("embedding.batch_size", self.embedding.batch_size as u64, 2048),
            ("index.history_days", self.index.history_days.into(), 36_500),
            ("index.cache_mib", self.index.cache_mib.into(), 1 << 20),
        ] {
            ensure!((1..=max).contains(&value), "`{name}` must be between 1 and {max}, got {value}");
        }
        self.embedding.validate()?;
        fetch.proxy_url()?;
        ensure!(
            self.model.is_none() || self.embedding.url.is_none(),
            "set either --model or `embedding.url`, not both"
        );
        ensure!(
            self.read_key.iter().chain(&self.write_key).all(is_usable_key),
            "`read_key` and `write_key` must be printable ASCII without spaces, and not empty"
        );
        for (name, gateways) in [("ipfs_gateway", &self.ipfs_gateway), ("arweave_gateway", &self.arweave_gateway)] {
            gateways.iter().try_for_each(|url| http_url(name, url.as_str()).map(drop))?;
        }
        let is_postgres = |url: &String| url.starts_with("postgres://") || url.starts_with("postgresql://");
        ensure!(
            self.database_url.iter().all(is_postgres),
            "`database_url` must start with postgres:// or postgresql://"
        );
        let registry = &self.registry;
        ensure!(
            registry.udp_listen.is_none() || self.open_registration,
            "`registry.udp_listen` needs --open-registration, because UDP carries no key"
        );
        ensure!(
            registry.udp_listen.is_none() || self.read_key.is_empty(),
            "`registry.udp_listen` cannot be used with a read key, because UDP carries none"
        );
        if let Some(group) = registry.udp_group {
            ensure!(group.is_multicast(), "`registry.udp_group` must be a multicast address, such as 239.255.80.4");
            registry
                .udp_listen
                .filter(SocketAddr::is_ipv4)
                .context("`registry.udp_group` needs an IPv4 `registry.udp_listen`")?;
        }
        ensure!(
            self.views.keys().all(|name| is_plain_name(name)),
            "a view's name must have only letters, digits, `-` and `_`"
        );
        self.validate_teams()?;
        self.credentials()?;
        self.sources()?;
        self.chains().map(drop)
    }

    pub(crate) fn sources(&self) -> anyhow::Result<Vec<Source>> {
        let sources: Vec<Source> = self.source.iter().map(SourceSettings::resolve).collect::<anyhow::Result<_>>()?;
        for (index, Source { name, .. }) in sources.iter().enumerate() {
            let is_new = sources[..index].iter().all(|other| !other.name.eq_ignore_ascii_case(name));
            ensure!(is_new, "two sources are named {name}; give each a `name` of its own under [[source]]");
        }
        Ok(sources)
    }

    /// It is added if it is not there yet.
    pub(crate) fn chain_with_id(&mut self, id: i64) -> &mut ChainSettings {
        let place = self.chain.iter().position(|chain| chain.id == id).unwrap_or_else(|| {
            self.chain.push(ChainSettings { id, ..ChainSettings::default() });
            self.chain.len() - 1
        });
        &mut self.chain[place]
    }

    pub(crate) fn chains(&self) -> anyhow::Result<Vec<Chain>> {
        for (index, chain) in self.chain.iter().enumerate() {
            ensure!(
                self.chain[..index].iter().all(|other| other.id != chain.id),
                "chain {} is described twice; list its URLs in one `rpc_url`",
                chain.id
            );
        }
        self.chain.iter().map(|chain| chain.resolve().with_context(|| format!("chain {}", chain.id))).collect()
    }
}
