//! `serve --demo`: a temporary catalogue, filled by really importing and crawling sample agents.

mod calls;
mod evidence;
mod past;
mod samples;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::http::{StatusCode, Uri};
use indicatif::ProgressBar;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use self::samples::Samples;
use super::ingest::ChainBars;
use crate::agent::DAY_SECONDS;
use crate::catalogue::Catalogue;
use crate::platform::clock::Clock;
use crate::platform::loopback::Listening;
use crate::settings::{Network, Settings};

pub struct Demo {
    agents: u64,
    _folder: tempfile::TempDir,
    _hosts: [AbortOnDropHandle<()>; 2],
}

/// Points the settings at a new temporary catalogue, so that no real one is touched.
pub async fn prepare(settings: &mut Settings, clock: &Clock) -> anyhow::Result<Demo> {
    let folder = tempfile::Builder::new().prefix("agentdex-demo-").tempdir()?;
    (settings.data, settings.database_url) = (folder.path().to_owned(), None);
    settings.allow_network.push(Network(std::net::IpAddr::from(Ipv4Addr::LOCALHOST).into()));

    let plain = Listening::plain().await?;
    let secure = Listening::secure().await?;
    let certificate = folder.path().join("demo-host.pem");
    std::fs::write(&certificate, secure.certificate_pem.as_deref().unwrap_or_default())?;
    settings.fetch.ca_file = Some(certificate);
    let today = Samples::new(&plain.origin, &secure.origin, clock.now());
    let served = Arc::new(Mutex::new(Samples::default()));
    let site = served.clone();
    let site = Router::new()
        .fallback(move |uri: Uri, body: Bytes| std::future::ready(answer(&site.lock(), uri.path(), &body)));
    let hosts = [plain.serve(site.clone()), secure.serve(site)];

    // The server follows any chains afterwards, and these hosts need no sparing, so that the demo starts at once.
    let mut own_settings = Settings { chain: Vec::new(), ..settings.clone() };
    own_settings.fetch.per_host_per_second = 0;
    let earlier_settings = Settings {
        source: Vec::new(),
        semantic: false,
        model: None,
        embedding: Default::default(),
        ..own_settings.clone()
    };
    let mut agents = 0;
    for (days_ago, samples) in past::earlier_days(&today) {
        *served.lock() = samples;
        agents += take_in(&served, &earlier_settings, Clock::stopped_at(clock.now() - days_ago * DAY_SECONDS)).await?;
    }
    *served.lock() = today;
    agents += take_in(&served, &own_settings, clock.clone()).await?;
    Ok(Demo { agents, _folder: folder, _hosts: hosts })
}

fn answer(samples: &Samples, path: &str, body: &[u8]) -> Result<String, StatusCode> {
    if body.is_empty() {
        return samples.hosted.get(path).cloned().ok_or(StatusCode::NOT_FOUND);
    }
    if !samples.answering.contains(path) {
        return Err(StatusCode::BAD_GATEWAY);
    }
    calls::reply_to(body).ok_or(StatusCode::NOT_FOUND)
}

/// Imports and crawls what is being served. Gives how many agents are new.
async fn take_in(served: &Mutex<Samples>, settings: &Settings, clock: Clock) -> anyhow::Result<u64> {
    let file = settings.data.join("samples.json");
    std::fs::write(&file, serde_json::to_vec(&served.lock().records)?)?;
    let catalogue = Catalogue::open(settings.clone(), clock).await?;
    let summary = catalogue
        .import(vec![file], Default::default(), &ProgressBar::hidden(), &|message| super::complain(&message))
        .await?;
    catalogue.run_round(false, &ChainBars::default(), &CancellationToken::new()).await?;
    catalogue.close().await?;
    Ok(summary.added)
}

impl Demo {
    pub fn introduction(&self, address: SocketAddr, needs_key: bool) -> String {
        let key = if needs_key { " -H 'Authorization: Bearer YOUR_KEY'" } else { "" };
        let query = r#"{ searchAgentsGraph(where: {a2aSkills_in: [\"governance_and_trust/membership/add_member\"]}) { total agents { agentId agentName } } }"#;
        format!(
            "\nThe demo has {} sample agents. Explore them at http://{address}/ or ask who can add a member:\n\n  \
             curl http://{address}/graphql -H 'Content-Type: application/json'{key} -d '{{\"query\": \"{query}\"}}'\n\n",
            self.agents
        )
    }
}
