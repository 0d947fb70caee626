//! The one way out: every request to an address that an agent supplied is made here.

use std::time::Duration;

use anyhow::{Context, ensure};
use reqwest::header::{self, HeaderMap};
use reqwest::{Certificate, Client, ClientBuilder, Method, Proxy, Response, StatusCode};
use url::{Host, Url};

use super::error::FetchError;
use super::guard::AddressGuard;
use super::hosts::Hosts;
use super::room::Room;
use crate::document::web_url;
use crate::limits;
use crate::platform::clock::Clock;
use crate::platform::web;
use crate::settings::Settings;
use crate::store::Validators;

const MAX_VALIDATOR_BYTES: usize = 512;
const ARWEAVE_ID_CHARS: usize = 43;

#[derive(Clone, Debug, Default)]
pub struct Answer {
    /// `None` when the host said that nothing has changed.
    pub body: Option<String>,
    pub validators: Validators,
    pub max_age: Option<Duration>,
    /// The origin that answered, if it is not the one that was asked.
    pub redirected_to: Option<String>,
}

/// Where a request may end up.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route<'a> {
    Anywhere,
    /// Only the origin that is asked may answer.
    OwnOrigin,
    /// The URL was built from this configured gateway, which is trusted with any address.
    Gateway(&'a Url),
}

/// A request, to be sent again after each redirect.
pub struct Outgoing {
    pub method: Method,
    pub headers: Vec<(&'static str, String)>,
    pub body: Option<serde_json::Value>,
}

impl Outgoing {
    pub fn get(known: &Validators) -> Self {
        let mut headers = vec![("accept", "application/json, */*;q=0.5".to_owned())];
        // A server that speaks two versions of A2A gives no card without it.
        headers.push(("a2a-version", "1.0".to_owned()));
        headers.extend(known.etag.clone().map(|etag| ("if-none-match", etag)));
        headers.extend(known.last_modified.clone().map(|time| ("if-modified-since", time)));
        Self { method: Method::GET, headers, body: None }
    }
}

pub struct GuardedClient {
    guard: AddressGuard,
    guarded: Client,
    for_gateways: Client,
    has_proxy: bool,
    pub hosts: Hosts,
    clock: Clock,
}

impl GuardedClient {
    pub fn new(settings: &Settings, clock: Clock) -> anyhow::Result<Self> {
        let guard = AddressGuard::new(&settings.allow_network);
        let mut authorities = Vec::new();
        if let Some(path) = &settings.fetch.ca_file {
            let context = || format!("cannot read certificates from `fetch.ca_file`, {}", path.display());
            authorities =
                Certificate::from_pem_bundle(&std::fs::read(path).with_context(context)?).with_context(context)?;
            ensure!(!authorities.is_empty(), context());
        }
        let trusting = |builder: ClientBuilder| builder.tls_certs_merge(authorities.clone());
        // A crawl meets thousands of hosts, and must not keep a socket to each for long.
        let brief = |builder| trusting(builder).pool_idle_timeout(Duration::from_secs(2));
        let proxy = settings.fetch.proxy_url()?.map(Proxy::all).transpose()?;
        let guarded = web::client(|builder| match &proxy {
            Some(proxy) => brief(builder).proxy(proxy.clone()),
            None => brief(builder).dns_resolver(guard.clone()),
        })?;
        let for_gateways = web::operator_client(trusting)?;
        Ok(Self { guard, guarded, for_gateways, has_proxy: proxy.is_some(), hosts: Hosts::new(clock.clone()), clock })
    }

    pub async fn get(
        &self,
        url: &Url,
        known: &Validators,
        route: Route<'_>,
        room: &Room,
    ) -> Result<Answer, FetchError> {
        let response = self.send(url.clone(), &Outgoing::get(known), route).await?;
        let origin = response.url().origin();
        let redirected_to = (origin != url.origin()).then(|| origin.ascii_serialization());
        let validators = validators(response.headers());
        let max_age = max_age(response.headers());
        if response.status() == StatusCode::NOT_MODIFIED && *known != Validators::default() {
            let etag = validators.etag.or_else(|| known.etag.clone());
            let last_modified = validators.last_modified.or_else(|| known.last_modified.clone());
            return Ok(Answer { body: None, validators: Validators { etag, last_modified }, max_age, redirected_to });
        }
        if !response.status().is_success() {
            return Err(self.status_error(&response));
        }
        Ok(Answer { body: Some(room.read_text(response).await?), validators, max_age, redirected_to })
    }

    /// Asks only whether something answers. An API may well refuse a bare GET and be in good health.
    pub async fn probe(&self, url: &Url) -> Result<(), FetchError> {
        let response = self.send(url.clone(), &Outgoing::get(&Validators::default()), Route::Anywhere).await?;
        let is_ailing = response.status().is_server_error() && response.status() != StatusCode::NOT_IMPLEMENTED;
        if is_ailing || response.status() == StatusCode::TOO_MANY_REQUESTS {
            Err(self.status_error(&response))
        } else {
            Ok(())
        }
    }

    pub fn status_error(&self, response: &Response) -> FetchError {
        FetchError::Status { status: response.status(), retry_after: web::retry_after(response.headers(), &self.clock) }
    }

    /// Gives the first answer that is no redirect, whatever its status.
    pub async fn send(&self, mut url: Url, outgoing: &Outgoing, route: Route<'_>) -> Result<Response, FetchError> {
        let mut gateway = if let Route::Gateway(gateway) = route { Some(gateway) } else { None };
        for _ in 0..=limits::REDIRECTS {
            gateway = gateway.filter(|gateway| serves_content(gateway, &url));
            // An address in the URL never reaches the resolver.
            let is_permitted = match url.host() {
                Some(Host::Ipv4(address)) => self.guard.permits(address.into()),
                Some(Host::Ipv6(address)) => self.guard.permits(address.into()),
                Some(Host::Domain(name)) if self.has_proxy && gateway.is_none() => self.guard.may_permit(name).await,
                _ => true,
            };
            if let Some(until) = self.hosts.pause_end(&url) {
                return Err(FetchError::Paused { until });
            }
            let client = match gateway {
                None if self.hosts.is_blocked(url.as_str()) => return Err(FetchError::Blocked),
                Some(_) => &self.for_gateways,
                None if is_permitted => &self.guarded,
                None => return Err(FetchError::Refused),
            };
            let mut request = client.request(outgoing.method.clone(), url.clone());
            for (name, value) in &outgoing.headers {
                request = request.header(*name, value);
            }
            if let Some(body) = &outgoing.body {
                request = request.json(body);
            }
            let response = request.send().await?;
            let status = response.status();
            let wait = web::retry_after(response.headers(), &self.clock);
            if status == StatusCode::TOO_MANY_REQUESTS || (wait.is_some() && status.as_u16() >= 400) {
                self.hosts.pause(&url, wait);
            }
            let is_redirect = matches!(response.status().as_u16(), 301..=303 | 307 | 308);
            let Some(location) = response.headers().get(header::LOCATION).filter(|_| is_redirect) else {
                return Ok(response);
            };
            let next = url
                .join(&String::from_utf8_lossy(location.as_bytes()))
                .ok()
                .and_then(|next| web_url(next.as_str()).ok());
            let next = next.ok_or_else(|| {
                FetchError::Unusable("redirected to something that is not an http or https URL".to_owned())
            })?;
            if route == Route::OwnOrigin && next.origin() != url.origin() {
                return Err(FetchError::Unusable("redirected to another origin, whose word does not count".to_owned()));
            }
            url = next;
        }
        Err(FetchError::Unusable(format!("redirected more than the limit of {} times", limits::REDIRECTS)))
    }
}

/// IPFS content can carry redirects of its own, so trust in a gateway covers only its content URLs.
fn serves_content(gateway: &Url, url: &Url) -> bool {
    let (Some(own_host), Some(host)) = (gateway.host_str(), url.host_str()) else { return false };
    let below_gateway = url.path().strip_prefix(gateway.path().trim_end_matches('/')).unwrap_or_default();
    let (first, rest) = match below_gateway.strip_prefix('/') {
        Some(path) => path.split_once('/').unwrap_or((path, "")),
        None => ("", ""),
    };
    let is_arweave_id = first.len() == ARWEAVE_ID_CHARS
        && first.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    let is_content = match host.strip_suffix(own_host) {
        Some("") => is_arweave_id || (matches!(first, "ipfs" | "ipns") && !rest.is_empty()),
        // Gateways give each piece of content an origin of its own.
        Some(below) => {
            below.ends_with(".ipfs.") || below.ends_with(".ipns.") || (below.ends_with('.') && is_arweave_id)
        }
        None => false,
    };
    is_content && url.port_or_known_default() == gateway.port_or_known_default()
}

pub fn validators(headers: &HeaderMap) -> Validators {
    let text =
        |name| Some(headers.get(name)?.to_str().ok().filter(|text| text.len() <= MAX_VALIDATOR_BYTES)?.to_owned());
    Validators { etag: text(header::ETAG), last_modified: text(header::LAST_MODIFIED) }
}

/// Many platforms send `max-age=0` with every file, so that is no advice.
fn max_age(headers: &HeaderMap) -> Option<Duration> {
    let lists = headers.get_all(header::CACHE_CONTROL).iter().filter_map(|value| value.to_str().ok());
    lists.flat_map(|list| list.split(',')).find_map(|directive| {
        let (_, seconds) = directive.trim().split_once('=').filter(|(name, _)| name.eq_ignore_ascii_case("max-age"))?;
        seconds.trim_matches('"').parse().ok().filter(|seconds| *seconds > 0).map(Duration::from_secs)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gateway_is_trusted_only_with_its_content() {
        let gateway = "http://gateway.test:8080".parse().unwrap();
        let id = "a".repeat(ARWEAVE_ID_CHARS);
        for (url, expected) in [
            ("gateway.test:8080/ipfs/Qm/a.json", true),
            ("gateway.test:8080/ipns/name", true),
            ("name.ipns.gateway.test:8080/", true),
            (&format!("gateway.test:8080/{id}"), true),
            (&format!("sandbox.gateway.test:8080/{id}/a.json"), true),
            ("gateway.test:8080/api/v0/id", false),
            ("gateway.test:8080/ipfs/../api", false),
            ("gateway.test:5001/ipfs/Qm", false),
            (&format!("othergateway.test:8080/{id}"), false),
        ] {
            assert_eq!(serves_content(&gateway, &format!("http://{url}").parse().unwrap()), expected, "{url}");
        }
    }
}
