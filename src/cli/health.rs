//! `health`: asks the running server, for containers that have no other HTTP client.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};

use super::Invocation;
use crate::platform::web;
use crate::text::printable::shortened;

const TIME_LIMIT: Duration = Duration::from_secs(5);

pub async fn check(run: &mut Invocation<'_>, only_live: bool) -> anyhow::Result<()> {
    let listen = &run.settings.listen;
    let found = tokio::net::lookup_host(listen).await.ok().and_then(Iterator::min);
    let mut address = found.with_context(|| format!("`{listen}` is not an address with a port"))?;
    if address.ip().is_unspecified() {
        address.set_ip(match address {
            SocketAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
            SocketAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
        });
    }
    let url = format!("http://{address}/{}", if only_live { "health" } else { "ready" });
    let unanswered = |error: reqwest::Error| anyhow!("no server answers at {address}: {}", web::root_cause(&error));
    let response = web::client(|builder| builder.timeout(TIME_LIMIT))?.get(url).send().await.map_err(unanswered)?;
    let is_well = response.status().is_success();
    let answer = shortened(response.text().await.map_err(unanswered)?.trim(), 300);
    ensure!(is_well, "the server at {address} is not ready: {answer}");
    Ok(writeln!(run.output, "{answer}")?)
}
