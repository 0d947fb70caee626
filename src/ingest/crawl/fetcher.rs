//! Finds the document behind one target: which URLs to ask, in which order, and what counts as found.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use serde_json::json;
use tokio::sync::Semaphore;
use url::Url;

use super::client::{Answer, GuardedClient, Route};
use super::error::FetchError;
use super::gateways::Gateway;
use super::hosts::Hosts;
use super::mcp;
use super::outage::Witnesses;
use super::probe::{self, Reply};
use super::room::{Places, Room};
use super::schedule::{self, Attempted, Found};
use super::visit::{Stopwatch, Visit};
use crate::agent::{Health, Target, TargetKind};
use crate::document::{
    Card, CardCandidate, DocumentError, Registration, ToolList, card_candidates, gateway_path, read_domain_proof,
    read_key_set, web_url,
};
use crate::limits;
use crate::settings::{Credential, FetchSettings, Settings};
use crate::store::{Completed, FetchJob, FetchMemory, Store, Validators};
use crate::text::printable::{printable, shortened};
use crate::text::secrets::for_log;

/// For this long, one answer serves all the targets that lead to its URL.
const SHARING_SECONDS: i64 = 30;
const SHARING_BYTES: u64 = 32 << 20;
const NO_FILE_STATUSES: [u16; 5] = [401, 403, 404, 405, 410];
/// How long a fetch waits when our own network is down.
const OUTAGE_WAIT_SECONDS: i64 = 60;

/// A URL, what is known of its content, and the URL of the credential that is sent along.
type SharingKey = (Url, Validators, Option<Url>);

struct SharedAnswer {
    result: Result<Answer, FetchError>,
    received_at: i64,
    /// A target that asks a second time is in its next round, and gets a new answer.
    served: Mutex<HashSet<Target>>,
}

#[derive(Clone)]
struct ByBody;

impl Weighter<SharingKey, Arc<SharedAnswer>> for ByBody {
    fn weight(&self, (url, ..): &SharingKey, shared: &Arc<SharedAnswer>) -> u64 {
        let body = shared.result.as_ref().ok().and_then(|answer| answer.body.as_ref());
        (1024 + 2 * url.as_str().len() + body.map_or(0, String::len)) as u64
    }
}

#[derive(Clone, Copy)]
pub enum Turn<'a> {
    /// The job waits for one of these slots, and may use an answer that another target has just received.
    Queued(&'a Semaphore),
    /// Somebody is waiting for a new answer.
    AtOnce,
}

pub struct Fetcher {
    places: Places,
    client: GuardedClient,
    ipfs_gateways: Vec<Gateway>,
    arweave_gateways: Vec<Gateway>,
    settings: FetchSettings,
    credentials: Vec<Credential>,
    store: Store,
    witnesses: Witnesses,
    shared: Cache<SharingKey, Arc<SharedAnswer>, ByBody>,
}

impl Fetcher {
    pub fn new(settings: &Settings, store: Store) -> anyhow::Result<Self> {
        Ok(Self {
            places: Places::default(),
            client: GuardedClient::new(settings, store.clock().clone())?,
            ipfs_gateways: Gateway::all(&settings.ipfs_gateway, settings),
            arweave_gateways: Gateway::all(&settings.arweave_gateway, settings),
            settings: settings.fetch.clone(),
            credentials: settings.credentials()?,
            store,
            witnesses: Witnesses::default(),
            shared: Cache::with_weighter(10_000, SHARING_BYTES, ByBody),
        })
    }

    pub fn hosts(&self) -> &Hosts {
        &self.client.hosts
    }

    fn gateways_for(&self, target: &Target) -> &[Gateway] {
        if target.address.starts_with("ar://") { &self.arweave_gateways } else { &self.ipfs_gateways }
    }

    /// A file that a source links to.
    pub async fn linked_file(&self, url: &Url) -> Result<String, FetchError> {
        if self.hosts().is_blocked(url.as_str()) {
            return Err(FetchError::Blocked);
        }
        let visit = self.visit(limits::DOCUMENT_BYTES, None);
        visit.room.wait_for_large().await;
        let answer =
            visit.stopwatch.in_time(self.client.get(url, &Validators::default(), Route::Anywhere, &visit)).await?;
        Ok(answer.body.unwrap_or_default())
    }

    /// Set while every host that could answer for the target is paused.
    pub fn pause_end(&self, target: &Target) -> Option<i64> {
        let gateways = self.gateways_for(target).iter().filter(|_| gateway_path(&target.address).is_some());
        let own_url = web_url(&target.address).ok();
        let urls = own_url.iter().chain(gateways.map(|gateway| &gateway.url));
        urls.map(|url| self.hosts().pause_end(url)).min().flatten()
    }

    pub fn host_keeps_failing(&self, target: &Target) -> bool {
        web_url(&target.address).is_ok_and(|url| self.hosts().turns(&url).keeps_failing())
    }

    /// Does one job. Its room must be kept for as long as the answer is.
    pub async fn run(&self, job: FetchJob, turn: Turn<'_>) -> (Completed, Room) {
        let Some(credential) = self.credential_for(&job.target) else { return self.run_with(job, turn, None).await };
        match self.store.is_entrusted(&job.target).await {
            Ok(is_entrusted) => self.run_with(job, turn, Some(credential).filter(|_| is_entrusted)).await,
            // Asking without the credential would make the document look withdrawn.
            Err(_) => (
                Completed::waiting(job.target, self.store.clock().now() + OUTAGE_WAIT_SECONDS),
                Room::new(&self.places, 0),
            ),
        }
    }

    /// Asks an address that no stored agent need name, and stores nothing.
    pub async fn try_out(&self, target: Target, is_entrusted: bool) -> Completed {
        let credential = self.credential_for(&target).filter(|_| is_entrusted);
        let job = FetchJob { host: target.host(), target, memory: Default::default() };
        self.run_with(job, Turn::AtOnce, credential).await.0
    }

    /// Evidence is for the public, so it is never fetched with one.
    fn credential_for(&self, target: &Target) -> Option<&Credential> {
        let may_log_in = !self.credentials.is_empty() && (target.kind.describes_agent() || target.kind.is_probe());
        let url = may_log_in.then(|| web_url(&target.address).ok())??;
        self.credentials.iter().find(|credential| credential.covers(&url))
    }

    async fn run_with(&self, job: FetchJob, turn: Turn<'_>, credential: Option<&Credential>) -> (Completed, Room) {
        let FetchJob { target, memory, .. } = &job;
        let visit = self.visit(
            if target.kind == TargetKind::Mcp { limits::TOOL_PAGE_BYTES } else { limits::DOCUMENT_BYTES },
            credential,
        );
        let is_at_once = matches!(turn, Turn::AtOnce);
        if is_at_once && let Ok(url) = web_url(&target.address) {
            self.client.forget_robots(&url);
        }
        let is_thorough = is_at_once || self.store.clock().now() >= memory.reread_at;
        let attempt = Attempt { fetcher: self, job: &job, visit: &visit, turn, is_thorough };
        let mut result = attempt.make_with_room().await;
        // A second try normally comes a minute later. It cannot wait where there is no state yet, or somebody wants one now.
        let known = memory.outcome.health;
        let wants_verdict = target.kind.is_probe() && (is_at_once || known == Health::Unknown);
        let would_worsen = |error: &FetchError| match error.health() {
            Health::Offline => known != Health::Offline,
            Health::Degraded => known == Health::Online,
            _ => false,
        };
        let mut is_decisive =
            wants_verdict && result.as_ref().is_err_and(|error| would_worsen(error) && error.retry_after().is_none());
        if is_decisive {
            result = attempt.make_with_room().await;
        }
        // Such a host is asked too seldom to reach all its addresses, which would stay online for days.
        let is_put_off = matches!(result, Err(FetchError::Paused { .. }));
        if is_put_off && target.kind.is_probe() && known == Health::Online && self.host_keeps_failing(target) {
            (result, is_decisive) = (Err(FetchError::FailingHost), true);
        }
        if let Err(error) = &result {
            tracing::debug!(url = printable(&for_log(&target.address)), cause = error.cause(), "fetch failed");
        }
        if self.is_own_outage(&job, &result, &visit).await {
            return (Completed::waiting(job.target, self.store.clock().now() + OUTAGE_WAIT_SECONDS), visit.room);
        }
        let attempted = Attempted { result, is_thorough, is_decisive, had_credential: credential.is_some() };
        let mut done = schedule::conclude(job, attempted, &self.settings, self.store.clock().now());
        if let Some((credential, FetchMemory { outcome, server_name, .. })) = credential.zip(done.memory.as_mut()) {
            let texts =
                [&mut outcome.body, &mut outcome.error, &mut outcome.reply, &mut outcome.redirected_to, server_name];
            texts.into_iter().flatten().for_each(|text| credential.hide_in(text));
        }
        (done, visit.room)
    }

    async fn is_own_outage(&self, job: &FetchJob, result: &Result<Found, FetchError>, visit: &Visit) -> bool {
        match result {
            // A content address has no host of its own to judge.
            _ if job.target.network().is_some() => false,
            // An operator who has never had a connection is better served by the error.
            Err(error) if error.health() == Health::Unknown && job.memory.outcome.health == Health::Unknown => false,
            Err(error) if !error.is_answer() => {
                self.witnesses.show_outage(&job.target, error, &self.store, &self.client, visit).await
            }
            _ => {
                self.witnesses.note_answer(&job.target, self.store.clock().now());
                false
            }
        }
    }

    fn visit(&self, answer_bytes: usize, credential: Option<&Credential>) -> Visit {
        let stopwatch = Stopwatch::new(Duration::from_millis(self.settings.timeout_ms.into()));
        Visit { room: Room::new(&self.places, answer_bytes), stopwatch, credential: credential.cloned() }
    }
}

/// The kinds of document that one GET can bring.
#[derive(Clone, Copy)]
enum Document {
    Registration,
    Card,
}

struct Attempt<'a> {
    fetcher: &'a Fetcher,
    job: &'a FetchJob,
    visit: &'a Visit,
    turn: Turn<'a>,
    /// It seeks a card from the first location on, and asks an MCP server for its tools.
    is_thorough: bool,
}

impl Attempt<'_> {
    async fn make_with_room(&self) -> Result<Found, FetchError> {
        let result = Box::pin(self.make()).await;
        if !matches!(result, Err(FetchError::NoRoom)) {
            return result;
        }
        self.visit.room.wait_for_large().await;
        Box::pin(self.make()).await
    }

    async fn make(&self) -> Result<Found, FetchError> {
        let _slot = if let Turn::Queued(slots) = self.turn { slots.acquire().await.ok() } else { None };
        let client = &self.fetcher.client;
        match self.job.target.kind {
            TargetKind::Probe => self.probe(probe::ask_endpoint(client, self.url()?, self.visit)).await,
            kind
            @ (TargetKind::A2aJsonRpc | TargetKind::A2aRest | TargetKind::A2a03JsonRpc | TargetKind::A2a03Rest) => {
                self.probe(probe::ask_for_task(client, self.url()?, kind, self.visit)).await
            }
            TargetKind::Registration => self.document(Document::Registration).await,
            TargetKind::Card => self.document(Document::Card).await,
            TargetKind::Mcp => self.mcp_server().await,
            TargetKind::Domain => self.evidence(read_domain_proof).await,
            TargetKind::Keys => self.evidence(read_key_set).await,
            TargetKind::Controller => Err(FetchError::Unusable("a controller is looked up on its chain".to_owned())),
        }
    }

    fn url(&self) -> Result<Url, FetchError> {
        web_url(&self.job.target.address).map_err(FetchError::Unusable)
    }

    async fn probe(&self, asking: impl Future<Output = Result<Reply, FetchError>>) -> Result<Found, FetchError> {
        Ok(Found { reply: Some(self.visit.stopwatch.in_time(asking).await?), ..Found::default() })
    }

    async fn mcp_server(&self) -> Result<Found, FetchError> {
        let server = mcp::Server { client: &self.fetcher.client, url: self.url()?, visit: self.visit };
        let memory = &self.job.memory;
        let cheaply = match memory.mcp_way.filter(|_| !self.is_thorough) {
            Some(way) => Some(server.ask(way, false).await),
            None => None,
        };
        let asked = match cheaply {
            Some(Ok(asked)) if asked.reply.wall == memory.outcome.wall => asked,
            Some(Err(error)) if error.concerns_host() || error.concerns_address() => return Err(error),
            // The server has changed, or is asked in full anyway.
            _ => server.list_tools(memory.mcp_way).await?,
        };
        // The tools stay through one wall. When the next attempt agrees, they have been made private.
        let is_private = asked.reply.wall.is_some() && (memory.outcome.wall.is_some() || memory.outcome.body.is_none());
        let tools = if is_private { Some(ToolList::behind_login()) } else { asked.tools };
        let answer = Answer { body: tools.map(|list| json!(list).to_string()), ..Answer::default() };
        Ok(Found { answer: Some(answer), url: None, reply: Some(asked.reply), mcp_way: Some(asked.way), is_private })
    }

    /// A file that only its own origin may give, in the form that `read` makes of it. That there is
    /// no such file is an answer too, and is kept as an empty one.
    async fn evidence(&self, read: fn(&str) -> Result<String, DocumentError>) -> Result<Found, FetchError> {
        let url = self.url()?;
        let asked = self.fetcher.client.get(&url, &self.job.memory.validators, Route::OwnOrigin, self.visit);
        let answer = match self.visit.stopwatch.in_time(asked).await {
            Ok(answer) => Answer { body: answer.body.as_deref().map(read).transpose()?, ..answer },
            Err(error) if error.has_status(&NO_FILE_STATUSES) => {
                Answer { body: Some(String::new()), ..Answer::default() }
            }
            Err(error) => return Err(error),
        };
        Ok(Found { answer: Some(answer), ..Found::default() })
    }

    async fn document(&self, kind: Document) -> Result<Found, FetchError> {
        let target = &self.job.target;
        let mut failures = Vec::new();
        if target.network().is_none() {
            match self.visit.stopwatch.in_time(self.at_own_host(kind)).await {
                Ok(found) => return Ok(found),
                Err(error) => failures.push(error),
            }
        }
        if let Some(path) = gateway_path(&target.address) {
            let mut gateways: Vec<&Gateway> = self.fetcher.gateways_for(target).iter().collect();
            gateways.sort_by_cached_key(|gateway| gateway.wait());
            for gateway in gateways {
                if self.fetcher.hosts().pause_end(&gateway.url).is_none() {
                    gateway.take_turn().await;
                }
                match self.visit.stopwatch.in_time(self.through_gateway(kind, &gateway.url, &path)).await {
                    Ok(found) => return Ok(found),
                    Err(error) => {
                        if error.has_status(&[429]) {
                            gateway.slow_down();
                        }
                        failures.push(error);
                    }
                }
            }
        }
        let most_telling = failures.into_iter().min_by_key(|error| std::cmp::Reverse(error.weight()));
        let network = if target.address.starts_with("ar://") { "Arweave" } else { "IPFS" };
        Err(most_telling.unwrap_or_else(|| FetchError::Unusable(format!("no {network} gateway is configured"))))
    }

    /// The gateway's URL may hold a token, so it is not reported as where the document was found.
    async fn through_gateway(&self, kind: Document, gateway: &Url, path: &str) -> Result<Found, FetchError> {
        let mut url = gateway.clone();
        url.set_path(&format!("{}/{path}", gateway.path().trim_end_matches('/')));
        let answer = self.fetcher.client.get(&url, &Validators::default(), Route::Gateway(gateway), self.visit).await?;
        self.accept(kind, &CardCandidate { url, must_name_endpoint: false }, &answer)?;
        Ok(Found { answer: Some(Answer { redirected_to: None, ..answer }), ..Found::default() })
    }

    async fn at_own_host(&self, kind: Document) -> Result<Found, FetchError> {
        let memory = &self.job.memory;
        let mut candidates = match kind {
            Document::Card => card_candidates(&self.url()?),
            Document::Registration => vec![CardCandidate { url: self.url()?, must_name_endpoint: false }],
        };
        let worked_before = |candidate: &CardCandidate| memory.outcome.url.as_deref() == Some(candidate.url.as_str());
        if !self.is_thorough {
            candidates.sort_by_key(|candidate| !worked_before(candidate));
        }
        let mut failures: Vec<(&Url, FetchError)> = Vec::new();
        for candidate in &candidates {
            let known = if worked_before(candidate) { memory.validators.clone() } else { Validators::default() };
            let answer = self.get(candidate.url.clone(), known).await;
            match answer.and_then(|answer| self.accept(kind, candidate, &answer).map(|()| answer)) {
                Ok(answer) => {
                    return Ok(Found {
                        answer: Some(answer),
                        url: Some(candidate.url.to_string()),
                        ..Found::default()
                    });
                }
                Err(error) if error.concerns_host() => return Err(error),
                Err(error) if candidates.len() == 1 => return Err(error),
                Err(error) => failures.push((&candidate.url, error)),
            }
        }
        // What the host says where the card used to be counts most.
        match failures.iter().find(|(url, _)| memory.outcome.url.as_deref() == Some(url.as_str())) {
            Some((_, error)) if error.has_status(&[401, 410]) => Err(error.clone()),
            _ => Err(missing_card(failures)),
        }
    }

    fn accept(&self, kind: Document, candidate: &CardCandidate, answer: &Answer) -> Result<(), FetchError> {
        let Some(body) = &answer.body else { return Ok(()) };
        let card = match kind {
            Document::Registration => return Ok(Registration::read(body).map(drop)?),
            Document::Card => Card::read(body)?,
        };
        if candidate.must_name_endpoint && !card.names_endpoint(&candidate.url, &self.url()?) {
            return Err(FetchError::Unusable(
                "no card at the endpoint, and the card at the host's root names another `url`".to_owned(),
            ));
        }
        Ok(())
    }

    async fn get(&self, url: Url, known: Validators) -> Result<Answer, FetchError> {
        let Fetcher { client, store, shared, .. } = self.fetcher;
        let clock = store.clock();
        let key = (url, known, self.visit.credential.as_ref().map(|credential| credential.url.clone()));
        let is_spent = |answer: Arc<SharedAnswer>| {
            clock.now() - answer.received_at >= SHARING_SECONDS || answer.served.lock().contains(&self.job.target)
        };
        if matches!(self.turn, Turn::AtOnce) || shared.get(&key).is_some_and(is_spent) {
            shared.remove(&key);
        }
        let answer = match self.visit.stopwatch.apart(shared.get_value_or_guard_async(&key)).await {
            Ok(answer) => answer,
            Err(vacancy) => {
                let result = client.get(&key.0, &key.1, Route::Anywhere, self.visit).await;
                // A refusal holds for as long as the host's pause, and no longer.
                if result.as_ref().is_err_and(FetchError::is_throttling) {
                    return result;
                }
                let answer = Arc::new(SharedAnswer { result, received_at: clock.now(), served: Mutex::default() });
                let _ = vacancy.insert(answer.clone());
                answer
            }
        };
        // Decoding may have made the text longer than its bytes were.
        let bytes = answer.result.as_ref().ok().and_then(|answer| answer.body.as_ref()).map_or(0, String::len);
        self.visit.room.make(bytes.min(limits::DOCUMENT_BYTES))?;
        answer.served.lock().insert(self.job.target.clone());
        answer.result.clone()
    }
}

/// An endpoint takes calls, so its own answer to a GET says little. A broken file where a card belongs says most.
fn missing_card(failures: Vec<(&Url, FetchError)>) -> FetchError {
    let is_file = |url: &Url| url.path().to_ascii_lowercase().ends_with(".json");
    let is_fault = |url: &Url, error: &FetchError| match error {
        FetchError::Status { status, .. } => is_file(url) && status.is_server_error(),
        _ => is_file(url),
    };
    if let Some((url, error)) = failures.iter().find(|(url, error)| is_fault(url, error)) {
        return FetchError::At { url: shortened(url.as_str(), 300), error: Box::new(error.clone()) };
    }
    let place = |(url, error): &(&Url, FetchError)| {
        let answer = if let FetchError::Status { .. } = error { error.cause() } else { error.to_string() };
        format!("{} ({answer})", shortened(url.as_str(), 200))
    };
    let wants_login = failures.iter().any(|(_, error)| error.wall().is_some());
    FetchError::NoCard { places: failures.iter().map(place).collect(), wants_login }
}
