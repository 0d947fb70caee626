//! `serve --demo`: a temporary catalogue, filled by really importing and crawling sample agents.

mod calls;
mod evidence;
mod samples;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::http::{StatusCode, Uri};
use indicatif::ProgressBar;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use self::samples::Samples;
use super::ingest::ChainBars;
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
    let Samples { records, hosted } = Samples::new(&plain.origin, &secure.origin, clock.now());
    let hosted = Arc::new(hosted);
    let site = Router::new().fallback(move |uri: Uri, body: Bytes| {
        let answer = calls::reply_to(&body).or_else(|| hosted.get(uri.path()).cloned());
        std::future::ready(answer.ok_or(StatusCode::NOT_FOUND))
    });
    let hosts = [plain.serve(site.clone()), secure.serve(site)];

    let file = folder.path().join("samples.json");
    std::fs::write(&file, serde_json::to_vec(&records)?)?;
    // The server follows any chains afterwards, so that the demo starts at once.
    let catalogue = Catalogue::open(Settings { chain: Vec::new(), ..settings.clone() }, clock.clone()).await?;
    let summary = catalogue
        .import(vec![file], Default::default(), &ProgressBar::hidden(), &|message| super::complain(&message))
        .await?;
    catalogue.run_round(false, &ChainBars::default(), &CancellationToken::new()).await?;
    catalogue.close().await?;
    Ok(Demo { agents: summary.added, _folder: folder, _hosts: hosts })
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
