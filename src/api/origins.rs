//! Which pages may call the server, and under which names does it answer?

use std::net::{IpAddr, SocketAddr};

use axum::http::{HeaderMap, header};
use url::{Host, Url};

use crate::catalogue::error::{Kind, Result};
use crate::settings::{LOOPBACK_ORIGINS, Settings};
use crate::text::printable::excerpt;

/// VS Code's own window reads the MCP registry's API. No web page can have such an origin.
const EDITOR_SCHEME: &str = "vscode-file://";

/// What the settings make of the page that a request comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Page {
    /// No page at all, one of the server's own, or one that the settings name.
    Trusted,
    /// Only `*` lets it in, or it is an editor.
    Stranger,
}

pub struct Origins {
    listed: Vec<String>,
    public_url: Option<Url>,
    address: SocketAddr,
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => IpAddr::V6(address).to_canonical().is_loopback(),
        None => false,
    }
}

fn text(headers: &HeaderMap, name: impl header::AsHeaderName) -> Option<&str> {
    Some(headers.get(name)?.to_str().unwrap_or_default())
}

impl Origins {
    /// `address` is where the server listens.
    pub fn new(settings: &Settings, address: SocketAddr) -> Self {
        Self { listed: settings.server.cors_origins.clone(), public_url: settings.public_url.clone(), address }
    }

    fn lists(&self, origin: &str) -> bool {
        self.listed.iter().any(|listed| listed.trim_end_matches('/').eq_ignore_ascii_case(origin))
    }

    /// Any site can point a name of its own at loopback, and its pages then count as the server's own.
    pub fn check_host(&self, headers: &HeaderMap, is_from_proxy: bool) -> Result<()> {
        let Some(host) = text(headers, header::HOST).filter(|_| self.address.ip().is_loopback()) else { return Ok(()) };
        let is_known = |asked: Url| {
            let is_public = self.public_url.as_ref().is_some_and(|public| public.host() == asked.host());
            // Such a page can imitate a proxy's headers, but its browser always names the server's own port.
            let is_forwarded = is_from_proxy
                && headers.contains_key("x-forwarded-for")
                && asked.port_or_known_default() != Some(self.address.port());
            is_loopback(&asked) || is_public || is_forwarded
        };
        if Url::parse(&format!("http://{host}")).is_ok_and(is_known) {
            return Ok(());
        }
        Err(Kind::Forbidden.because(format!(
            "this server answers only to loopback names and its `public_url`, not to `{}`",
            excerpt(host)
        )))
    }

    /// A refusal also stops what CORS lets through: WebSockets, and writes whose answer the page never reads.
    pub fn page(&self, headers: &HeaderMap) -> Result<Page> {
        let Some(origin) = text(headers, header::ORIGIN) else { return Ok(Page::Trusted) };
        let is_own = origin.split_once("://").is_some_and(|(_, host)| Some(host) == text(headers, header::HOST))
            || text(headers, "sec-fetch-site") == Some("same-origin")
            || self.public_url.as_ref().is_some_and(|public| public.origin().ascii_serialization() == origin);
        let is_local = self.lists(LOOPBACK_ORIGINS) && Url::parse(origin).is_ok_and(|url| is_loopback(&url));
        if is_own || is_local || self.lists(origin) {
            Ok(Page::Trusted)
        } else if self.lists("*") || origin.starts_with(EDITOR_SCHEME) {
            Ok(Page::Stranger)
        } else {
            Err(Kind::Forbidden.because(format!("the origin `{}` is not in `server.cors_origins`", excerpt(origin))))
        }
    }
}
