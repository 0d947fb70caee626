//! What all outgoing HTTP has in common.

use std::error::Error;
use std::time::Duration;

use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{Client, ClientBuilder, Response};

use url::Url;

use crate::platform::clock::Clock;

pub const USER_AGENT: &str = concat!("agentdex/", env!("CARGO_PKG_VERSION"));

#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, which public documents do not need, and is far quicker to build"
)]
pub fn tls_provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

pub fn install_tls_provider() {
    // The only failure is that it is installed already.
    let _ = tls_provider().install_default();
}

/// A client that follows no redirect and uses no proxy, either of which would get round the guard.
pub fn client(configure: impl Fn(ClientBuilder) -> ClientBuilder) -> reqwest::Result<Client> {
    operator_client(|builder| configure(builder.no_proxy()))
}

/// For addresses that the operator chose. It follows no redirect, and respects `HTTPS_PROXY`.
pub fn operator_client(configure: impl Fn(ClientBuilder) -> ClientBuilder) -> reqwest::Result<Client> {
    install_tls_provider();
    let builder = || {
        let builder = Client::builder().user_agent(USER_AGENT);
        configure(builder.redirect(reqwest::redirect::Policy::none()))
    };
    builder().build().or_else(|error| {
        tracing::warn!(cause = %root_cause(&error), "no CA certificates could be loaded, so every https request will fail");
        builder().tls_certs_only([]).build()
    })
}

/// The innermost error. Unlike reqwest's own message, it does not hold the URL.
pub fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error)
}

/// The decompressed body, or `None` as soon as it passes `limit`.
pub async fn read_body(mut response: Response, limit: usize) -> reqwest::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}

pub fn retry_after(headers: &HeaderMap, clock: &Clock) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    text.parse().ok().map(Duration::from_secs).or_else(|| {
        let date = httpdate::parse_http_date(text).ok()?.duration_since(std::time::UNIX_EPOCH).ok()?;
        Some(date.saturating_sub(Duration::from_secs(clock.now().unsigned_abs())))
    })
}

/// Providers quote the key back in their errors.
pub fn without_secrets(url: &Url, text: &str) -> String {
    let parts = url
        .path()
        .split('/')
        .chain(url.query().unwrap_or_default().split(['&', '=']))
        .chain([url.username()])
        .chain(url.password());
    parts.filter(|part| part.len() >= 6).fold(text.to_owned(), |text, secret| text.replace(secret, "…"))
}
