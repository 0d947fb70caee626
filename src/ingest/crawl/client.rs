//! The one way out: every request to an address that an agent supplied is made here.

use std::time::Duration;

use reqwest::header::{self, HeaderMap};
use reqwest::{Client, Response, StatusCode};
use url::{Host, Url};

use super::guard::{AddressGuard, Refused};
use crate::agent::Health;
use crate::clock::Clock;
use crate::document::{DocumentError, json, web_url};
use crate::limits;
use crate::printable::shortened;
use crate::settings::Settings;
use crate::store::Validators;
use crate::web;

const MAX_VALIDATOR_BYTES: usize = 512;

#[derive(Clone, Debug)]
pub struct Answer {
    /// `None` when the host said that nothing has changed.
    pub body: Option<String>,
    pub validators: Validators,
    pub max_age: Option<Duration>,
}

/// The messages are stored with the agent, so one fault must always give the same text.
#[derive(Clone, Debug, thiserror::Error)]
pub enum FetchError {
    #[error("{}", Refused)]
    Refused,
    #[error("no complete answer within the limit of {0:?}")]
    TimedOut(Duration),
    #[error("cannot be reached: {0}")]
    Unreachable(String),
    #[error("the host answered HTTP {status}")]
    Status { status: StatusCode, retry_after: Option<Duration> },
    #[error("{0}")]
    Unusable(String),
}

impl From<DocumentError> for FetchError {
    fn from(error: DocumentError) -> Self {
        Self::Unusable(error.to_string())
    }
}

impl From<reqwest::Error> for FetchError {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let cause = web::root_cause(&error);
        // Certificate errors go on to state the current time.
        let text = cause.to_string();
        let text = shortened(text.split(": verification time").next().unwrap_or_default(), 200);
        if cause.is::<Refused>() { Self::Refused } else { Self::Unreachable(text) }
    }
}

impl FetchError {
    /// What the failure says about the agent.
    pub fn health(&self) -> Health {
        match self {
            Self::Refused => Health::Unknown,
            Self::TimedOut(_) | Self::Unreachable(_) => Health::Offline,
            Self::Status { status, .. } if matches!(status.as_u16(), 401 | 403) => Health::Online,
            Self::Status { status, .. } if status.is_server_error() => Health::Offline,
            Self::Status { .. } | Self::Unusable(_) => Health::Degraded,
        }
    }

    pub fn retry_after(&self) -> Option<Duration> {
        if let Self::Status { retry_after, .. } = self { *retry_after } else { None }
    }

    /// Whether asking the same host for another path is pointless or unwelcome.
    pub fn concerns_host(&self) -> bool {
        match self {
            Self::Refused | Self::TimedOut(_) | Self::Unreachable(_) => true,
            Self::Status { status, .. } => matches!(status.as_u16(), 429 | 502..=504),
            Self::Unusable(_) => false,
        }
    }
}

pub struct GuardedClient {
    guard: AddressGuard,
    guarded: Client,
    for_gateways: Client,
    clock: Clock,
}

impl GuardedClient {
    pub fn new(settings: &Settings, clock: Clock) -> reqwest::Result<Self> {
        let guard = AddressGuard::new(&settings.allow_network);
        // A crawl meets thousands of hosts, and must not keep a socket to each for long.
        let guarded =
            web::client(|builder| builder.dns_resolver(guard.clone()).pool_idle_timeout(Duration::from_secs(2)))?;
        Ok(Self { guard, guarded, for_gateways: web::client(|builder| builder)?, clock })
    }

    /// Gets a document. `gateway` is the configured gateway that `url` was built from, if any.
    pub async fn get(&self, url: &Url, known: &Validators, gateway: Option<&Url>) -> Result<Answer, FetchError> {
        let response = self.follow(url.clone(), known, gateway).await?;
        let (validators, max_age) = (validators(response.headers()), max_age(response.headers()));
        if response.status() == StatusCode::NOT_MODIFIED && *known != Validators::default() {
            let etag = validators.etag.or_else(|| known.etag.clone());
            let last_modified = validators.last_modified.or_else(|| known.last_modified.clone());
            return Ok(Answer { body: None, validators: Validators { etag, last_modified }, max_age });
        }
        if !response.status().is_success() {
            return Err(self.status_error(&response));
        }
        let body = web::read_body(response, limits::DOCUMENT_BYTES).await?.ok_or(DocumentError::TooLarge)?;
        Ok(Answer { body: Some(json::decode_text(&body)), validators, max_age })
    }

    /// Asks only whether something answers. An API may well refuse a bare GET and be in good health.
    pub async fn probe(&self, url: &Url) -> Result<(), FetchError> {
        let response = self.follow(url.clone(), &Validators::default(), None).await?;
        let is_ailing = response.status().is_server_error() && response.status() != StatusCode::NOT_IMPLEMENTED;
        if is_ailing || response.status() == StatusCode::TOO_MANY_REQUESTS {
            Err(self.status_error(&response))
        } else {
            Ok(())
        }
    }

    fn status_error(&self, response: &Response) -> FetchError {
        FetchError::Status { status: response.status(), retry_after: web::retry_after(response.headers(), &self.clock) }
    }

    async fn follow(
        &self,
        mut url: Url,
        known: &Validators,
        mut gateway: Option<&Url>,
    ) -> Result<Response, FetchError> {
        for _ in 0..=limits::REDIRECTS {
            gateway = gateway.filter(|gateway| serves_ipfs(gateway, &url));
            // An address in the URL never reaches the resolver.
            let is_permitted = match url.host() {
                Some(Host::Ipv4(address)) => self.guard.permits(address.into()),
                Some(Host::Ipv6(address)) => self.guard.permits(address.into()),
                _ => true,
            };
            let client = match gateway {
                Some(_) => &self.for_gateways,
                None if is_permitted => &self.guarded,
                None => return Err(FetchError::Refused),
            };
            let mut request = client.get(url.clone()).header(header::ACCEPT, "application/json, */*;q=0.5");
            for (name, value) in
                [(header::IF_NONE_MATCH, &known.etag), (header::IF_MODIFIED_SINCE, &known.last_modified)]
            {
                if let Some(value) = value {
                    request = request.header(name, value);
                }
            }
            let response = request.send().await?;
            let is_redirect = matches!(response.status().as_u16(), 301..=303 | 307 | 308);
            let Some(location) = response.headers().get(header::LOCATION).filter(|_| is_redirect) else {
                return Ok(response);
            };
            let next = url
                .join(&String::from_utf8_lossy(location.as_bytes()))
                .ok()
                .and_then(|next| web_url(next.as_str()).ok());
            url = next.ok_or_else(|| {
                FetchError::Unusable("redirected to something that is not an http or https URL".to_owned())
            })?;
        }
        Err(FetchError::Unusable(format!("redirected more than the limit of {} times", limits::REDIRECTS)))
    }
}

/// IPFS content can carry redirects of its own, so trust in a gateway covers only its content URLs.
fn serves_ipfs(gateway: &Url, url: &Url) -> bool {
    let (Some(own_host), Some(host)) = (gateway.host_str(), url.host_str()) else { return false };
    let is_path_form =
        host == own_host && url.path().starts_with(&format!("{}/ipfs/", gateway.path().trim_end_matches('/')));
    let is_subdomain_form = host.ends_with(&format!(".ipfs.{own_host}"));
    url.port_or_known_default() == gateway.port_or_known_default() && (is_path_form || is_subdomain_form)
}

fn validators(headers: &HeaderMap) -> Validators {
    let text =
        |name| Some(headers.get(name)?.to_str().ok().filter(|text| text.len() <= MAX_VALIDATOR_BYTES)?.to_owned());
    Validators { etag: text(header::ETAG), last_modified: text(header::LAST_MODIFIED) }
}

fn max_age(headers: &HeaderMap) -> Option<Duration> {
    let lists = headers.get_all(header::CACHE_CONTROL).iter().filter_map(|value| value.to_str().ok());
    lists.flat_map(|list| list.split(',')).find_map(|directive| {
        let (_, seconds) = directive.trim().split_once('=').filter(|(name, _)| name.eq_ignore_ascii_case("max-age"))?;
        seconds.trim_matches('"').parse().ok().map(Duration::from_secs)
    })
}
