//! The one way out: every request to an address that an agent supplied is made here.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use reqwest::header::{self, HeaderMap};
use reqwest::{Certificate, Client, ClientBuilder, Method, Proxy, RequestBuilder, Response, StatusCode};
use url::{Host, Origin, Url};

use super::error::{FetchError, Stage};
use super::guard::AddressGuard;
use super::hosts::Hosts;
use super::robots::Robots;
use super::visit::{Stopwatch, Visit};
use crate::agent::Health;
use crate::document::web_url;
use crate::limits;
use crate::platform::clock::Clock;
use crate::platform::web;
use crate::settings::Settings;
use crate::store::Validators;

const MAX_VALIDATOR_BYTES: usize = 512;
const ARWEAVE_ID_CHARS: usize = 43;
const ROBOTS_KEPT_SECONDS: i64 = 86_400;
const ROBOTS_RETRY_SECONDS: i64 = 3600;
const ROBOTS_CACHE_BYTES: u64 = 32 << 20;
const ROBOTS_TIME: Duration = Duration::from_secs(3);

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

struct KnownRobots {
    rules: Robots,
    kept_until: i64,
}

#[derive(Clone)]
struct ByRules;

impl Weighter<Origin, Arc<KnownRobots>> for ByRules {
    fn weight(&self, _: &Origin, known: &Arc<KnownRobots>) -> u64 {
        256 + known.rules.bytes as u64
    }
}

pub struct GuardedClient {
    robots: Cache<Origin, Arc<KnownRobots>, ByRules>,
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
        // A host's owner can then find out who is asking.
        let contact = settings.public_url.as_ref().map(|url| format!(" (+{url})")).unwrap_or_default();
        let user_agent = format!("{}{contact}", web::USER_AGENT);
        let trusting = |builder: ClientBuilder| builder.tls_certs_merge(authorities.clone()).user_agent(&user_agent);
        // A crawl meets thousands of hosts, and must not keep a socket to each for long.
        let brief = |builder| trusting(builder).pool_idle_timeout(Duration::from_secs(2));
        let proxy = settings.fetch.proxy_url()?.map(Proxy::all).transpose()?;
        let guarded = web::client(|builder| match &proxy {
            Some(proxy) => brief(builder).proxy(proxy.clone()),
            None => brief(builder).dns_resolver(guard.clone()),
        })?;
        let for_gateways = web::operator_client(trusting)?;
        Ok(Self {
            robots: Cache::with_weighter(10_000, ROBOTS_CACHE_BYTES, ByRules),
            guard,
            guarded,
            for_gateways,
            has_proxy: proxy.is_some(),
            hosts: Hosts::new(&settings.fetch, clock.clone()),
            clock,
        })
    }

    pub async fn get(
        &self,
        url: &Url,
        known: &Validators,
        route: Route<'_>,
        visit: &Visit,
    ) -> Result<Answer, FetchError> {
        let response = self.send(url.clone(), &Outgoing::get(known), route, visit).await?;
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
        Ok(Answer { body: Some(visit.room.read_text(response).await?), validators, max_age, redirected_to })
    }

    pub fn status_error(&self, response: &Response) -> FetchError {
        let headers = response.headers();
        // A login says how to log in, or at least speaks JSON.
        let is_bare_page = has_media_type(response, "text/html") && !headers.contains_key(header::WWW_AUTHENTICATE);
        FetchError::Status {
            status: response.status(),
            retry_after: web::retry_after(headers, &self.clock),
            is_challenge: headers.contains_key("cf-mitigated")
                || (response.status() == StatusCode::FORBIDDEN && is_bare_page),
        }
    }

    /// Gives the first answer that is no redirect, whatever its status.
    pub async fn send(
        &self,
        mut url: Url,
        outgoing: &Outgoing,
        route: Route<'_>,
        visit: &Visit,
    ) -> Result<Response, FetchError> {
        let mut gateway = if let Route::Gateway(gateway) = route { Some(gateway) } else { None };
        let own_origin = url.origin();
        for _ in 0..=limits::REDIRECTS {
            gateway = gateway.filter(|gateway| serves_content(gateway, &url));
            let request = |client: &Client| {
                let is_sent = |name: &str| name != "cookie" || url.origin() == own_origin;
                let headers = outgoing.headers.iter().filter(|(name, _)| is_sent(name));
                let request = client.request(outgoing.method.clone(), url.clone());
                let request = headers.fold(request, |request, (name, value)| request.header(*name, value));
                let credential = visit.credential.iter().filter(|credential| credential.covers(&url));
                let request = credential
                    .fold(request, |request, credential| request.header(&credential.header, &credential.value));
                outgoing.body.iter().fold(request, RequestBuilder::json)
            };
            let response = if gateway.is_some() {
                // A gateway is the operator's choice, and has a pace of its own.
                self.hosts.check_pause(&url)?;
                self.noted(&url, request(&self.for_gateways).send().await?)
            } else {
                let robots = visit.stopwatch.apart(self.robots(&url, visit)).await?;
                if !robots.rules.allows(&url) {
                    return Err(FetchError::Disallowed);
                }
                self.send_in_turn(&url, request(&self.guarded), robots.rules.crawl_delay, &visit.stopwatch).await?
            };
            let Some(next) = redirect_of(&url, &response)? else { return Ok(response) };
            if route == Route::OwnOrigin && next.origin() != own_origin {
                return Err(FetchError::Unusable("redirected to another origin, whose word does not count".to_owned()));
            }
            url = next;
        }
        Err(too_many_redirects())
    }

    /// Every request to a stranger goes through here, each hop of a redirect by itself.
    async fn send_in_turn(
        &self,
        url: &Url,
        request: RequestBuilder,
        crawl_delay: Duration,
        stopwatch: &Stopwatch,
    ) -> Result<Response, FetchError> {
        self.hosts.check_pause(url)?;
        if self.hosts.is_blocked(url.as_str()) {
            return Err(FetchError::Blocked);
        }
        // An address in the URL never reaches the resolver.
        let is_permitted = match url.host() {
            Some(Host::Ipv4(address)) => self.guard.permits(address.into()),
            Some(Host::Ipv6(address)) => self.guard.permits(address.into()),
            Some(Host::Domain(name)) if self.has_proxy => self.guard.may_permit(name).await,
            _ => true,
        };
        if !is_permitted {
            return Err(FetchError::Refused);
        }
        let place = stopwatch.apart(self.hosts.take_turn(url, crawl_delay)).await?;
        let mut response = request.send().await.map_err(|error| {
            if error.is_connect() {
                self.hosts.turns(url).note_unsent();
            }
            match FetchError::from(error) {
                FetchError::Unreachable { cause, stage: Stage::TurnedDown } if self.has_proxy => {
                    FetchError::Unreachable { cause: format!("the proxy: {cause}"), stage: Stage::NoWayOut }
                }
                error => error,
            }
        })?;
        // The host's place is given up with the response.
        response.extensions_mut().insert(Arc::new(place));
        Ok(self.noted(url, response))
    }

    fn noted(&self, url: &Url, response: Response) -> Response {
        self.hosts.note_status(url, response.status(), web::retry_after(response.headers(), &self.clock));
        response
    }

    /// The next request to this origin reads its `robots.txt` again.
    pub fn forget_robots(&self, url: &Url) {
        self.robots.remove(&url.origin());
    }

    async fn robots(&self, url: &Url, visit: &Visit) -> Result<Arc<KnownRobots>, FetchError> {
        let origin = url.origin();
        let outdated = self.robots.get(&origin).filter(|known| self.clock.now() >= known.kept_until);
        if outdated.is_some() {
            self.robots.remove(&origin);
        }
        let read = async {
            let (rules, seconds) = match self.fetch_robots(url, visit).await {
                Ok(text) => (Robots::read(&text), ROBOTS_KEPT_SECONDS),
                Err(error) if error.concerns_address() && !error.has_status(&[503]) => return Err(error),
                // A bad moment does not lift what the host has said before.
                Err(error) if error.health() == Health::Offline => {
                    (outdated.map(|known| known.rules.clone()).unwrap_or_default(), ROBOTS_RETRY_SECONDS)
                }
                Err(_) => (Robots::default(), ROBOTS_KEPT_SECONDS),
            };
            Ok(Arc::new(KnownRobots { rules, kept_until: self.clock.now() + seconds }))
        };
        self.robots.get_or_insert_async(&origin, Box::pin(read)).await
    }

    /// Asks the origin of `url` for its `robots.txt`, and fails with an answer that is no such file.
    pub async fn fetch_robots(&self, url: &Url, visit: &Visit) -> Result<String, FetchError> {
        let origin = url.origin();
        let mut url = web_url(&format!("{}/robots.txt", origin.ascii_serialization())).map_err(FetchError::Unusable)?;
        let stopwatch = Stopwatch::new(ROBOTS_TIME.min(visit.stopwatch.limit()));
        let fetch = async {
            for _ in 0..=limits::REDIRECTS {
                let response =
                    match self.send_in_turn(&url, self.guarded.get(url.clone()), Duration::ZERO, &stopwatch).await {
                        // What fails at another origin says nothing about this one.
                        Err(_) if url.origin() != origin => return Ok(String::new()),
                        response => response?,
                    };
                match redirect_of(&url, &response)? {
                    Some(next) => url = next,
                    None if !response.status().is_success() => return Err(self.status_error(&response)),
                    // Many servers give their one page or stream under every path.
                    None if ["text/html", "text/event-stream", "application/json"]
                        .iter()
                        .any(|kind| has_media_type(&response, kind)) =>
                    {
                        return Ok(String::new());
                    }
                    None => return visit.room.read_text(response).await,
                }
            }
            Err(too_many_redirects())
        };
        stopwatch.in_time(fetch).await
    }
}

pub fn has_media_type(response: &Response, media_type: &str) -> bool {
    let stated = response.headers().get(header::CONTENT_TYPE);
    stated.is_some_and(|stated| stated.as_bytes().to_ascii_lowercase().starts_with(media_type.as_bytes()))
}

fn redirect_of(url: &Url, response: &Response) -> Result<Option<Url>, FetchError> {
    let is_redirect = matches!(response.status().as_u16(), 301..=303 | 307 | 308);
    let Some(location) = response.headers().get(header::LOCATION).filter(|_| is_redirect) else { return Ok(None) };
    let next =
        url.join(&String::from_utf8_lossy(location.as_bytes())).ok().and_then(|next| web_url(next.as_str()).ok());
    next.map(Some)
        .ok_or_else(|| FetchError::Unusable("redirected to something that is not an http or https URL".to_owned()))
}

fn too_many_redirects() -> FetchError {
    FetchError::Unusable(format!("redirected more than the limit of {} times", limits::REDIRECTS))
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
