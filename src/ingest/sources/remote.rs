//! Requests to the address that the operator gave for a source.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use reqwest::redirect::{Attempt, Policy};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, header};
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use url::Url;

use super::error::{PullError, Result, bad_page};
use crate::document::json;
use crate::limits;
use crate::platform::clock::Clock;
use crate::platform::web;
use crate::text::printable::{excerpt, shortened};

const ATTEMPTS: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_millis(200);
/// A source that asks for more is left alone until the next pull.
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const LONGEST_SILENCE: Duration = Duration::from_secs(60);
const PAGE_TIME: Duration = Duration::from_secs(300);
const PAGE_BYTES: usize = 64 << 20;
const ERROR_BYTES: usize = 64 << 10;

/// GraphQL has no codes for these, so the wording decides.
const UNKNOWN_FIELD: [&str; 5] =
    ["cannot query field", "unknown field", "unknown argument", "has no field", "not defined by type"];
const TOO_LARGE: [&str; 7] =
    ["limit_exceeded", "too large", "too big", "too expensive", "too complex", "exceeds", "must be between"];
/// The Graph's gateway answers so, with HTTP 200, while it has no indexer to ask.
const PASSING: [&str; 5] = ["bad indexers", "no indexers found", "unavailable", "timeout", "timed out"];
/// graph-node adds this to the data of a subgraph that has failed.
const INDEXING_ERROR: &str = "indexing_error";

/// How many entries to ask for. It shrinks when a page fails, and creeps back up.
pub struct PageSize {
    now: AtomicUsize,
    most: usize,
}

impl PageSize {
    pub fn new(most: usize) -> Self {
        Self { now: most.into(), most }
    }
}

pub struct Remote {
    pub url: Url,
    client: Client,
    key: Option<String>,
    clock: Clock,
}

/// This client may reach private addresses, so a source must not send it elsewhere.
fn follow_within_origin(attempt: Attempt) -> reqwest::redirect::Action {
    let stays = attempt.previous().first().is_some_and(|first| first.origin() == attempt.url().origin());
    if stays && attempt.previous().len() <= limits::REDIRECTS { attempt.follow() } else { attempt.stop() }
}

impl Remote {
    pub fn new(url: Url, key: Option<String>, clock: Clock) -> reqwest::Result<Self> {
        let client = web::operator_client(|builder| {
            builder
                .redirect(Policy::custom(follow_within_origin))
                .connect_timeout(LONGEST_SILENCE)
                .read_timeout(LONGEST_SILENCE)
        })?;
        Ok(Self { url, client, key, clock })
    }

    pub fn request(&self, method: Method, url: Url) -> RequestBuilder {
        self.key.iter().fold(self.client.request(method, url), |request, key| request.bearer_auth(key))
    }

    /// Sources quote the key back in their errors.
    pub fn without_secrets(&self, text: &str) -> String {
        self.key.iter().fold(web::without_secrets(&self.url, text), |text, key| text.replace(key, "…"))
    }

    /// A walk has hundreds of pages, and one hiccup should not cost them all.
    pub async fn patiently<T, F: Future<Output = Result<T>>>(&self, ask: impl Fn() -> F) -> Result<T> {
        for attempt in 0..ATTEMPTS - 1 {
            let backoff = FIRST_WAIT * 2_u32.pow(attempt);
            let wait = match ask().await {
                Err(PullError::Passing(_)) => backoff,
                Err(PullError::Throttled { wait, .. }) if wait <= Some(LONGEST_WAIT) => wait.unwrap_or(backoff),
                settled => return settled,
            };
            tokio::time::sleep(wait).await;
        }
        ask().await
    }

    /// The error that an answer other than a success amounts to.
    pub async fn refusal(&self, response: Response) -> PullError {
        let status = response.status();
        let wait = web::retry_after(response.headers(), &self.clock);
        if let Some(target) = response.headers().get(header::LOCATION).filter(|_| status.is_redirection()) {
            let target = target.to_str().ok().and_then(|target| self.url.join(target).ok());
            let origin = target.map(|target| target.origin().ascii_serialization()).unwrap_or_default();
            return PullError::Lasting(format!("the source redirects to {origin} or in a circle; give its final URL"));
        }
        let body = web::read_body(response, ERROR_BYTES).await.ok().flatten().unwrap_or_default();
        let body = json::parse(&self.without_secrets(&json::decode_text(&body))).unwrap_or_default();
        let detail = ["detail", "title", "message"].iter().find_map(|key| body[key].as_str());
        let answer =
            format!("HTTP {status}{}", detail.map(|detail| format!(": {}", excerpt(detail))).unwrap_or_default());
        match body["errors"].get(0).map(graphql_error) {
            _ if status == StatusCode::TOO_MANY_REQUESTS || wait.is_some() => PullError::Throttled { answer, wait },
            _ if status == StatusCode::PAYLOAD_TOO_LARGE => {
                PullError::TooLarge(format!("the source answered {answer}"))
            }
            _ if status.is_server_error() => PullError::Passing(format!("the source answered {answer}")),
            Some(error) => error,
            None if status == StatusCode::NOT_FOUND => PullError::NotFound(answer),
            None => PullError::Lasting(format!("the source answered {answer}")),
        }
    }

    /// Asks for a page of the size that the source can give.
    pub async fn page<F: Future<Output = Result<String>>>(
        &self,
        size: &PageSize,
        ask: impl Fn(usize) -> F,
    ) -> Result<String> {
        self.patiently(|| async {
            loop {
                let asked = size.now.load(Ordering::Relaxed);
                let answer = ask(asked).await;
                let next = match answer {
                    Ok(_) => (asked + asked.div_ceil(8)).min(size.most),
                    // A server error or a time-out may come of the size too.
                    Err(PullError::TooLarge(_) | PullError::Passing(_)) => asked.div_ceil(4),
                    Err(_) => asked,
                };
                size.now.store(next, Ordering::Relaxed);
                if next == asked || !matches!(answer, Err(PullError::TooLarge(_))) {
                    return answer;
                }
            }
        })
        .await
    }

    /// The answer as valid JSON text. Parsed as a whole, it could take many times its size.
    async fn json(&self, request: RequestBuilder) -> Result<String> {
        let response = request.header(header::ACCEPT, "application/json").timeout(PAGE_TIME).send().await?;
        if !response.status().is_success() {
            return Err(self.refusal(response).await);
        }
        let too_large = || PullError::TooLarge(format!("a page is larger than the limit of {PAGE_BYTES} bytes"));
        let text = json::decode_text(&web::read_body(response, PAGE_BYTES).await?.ok_or_else(too_large)?);
        let Err(error) = serde_json::from_str::<IgnoredAny>(&text) else { return Ok(text) };
        let repaired = json::repair(json::trim(&text)).to_string();
        serde_json::from_str::<IgnoredAny>(&repaired)
            .map_err(|_| bad_page(format!("it is not valid JSON: {error}")))?;
        Ok(repaired)
    }

    pub async fn get(&self, url: Url) -> Result<String> {
        self.json(self.request(Method::GET, url)).await
    }

    /// The answer's `data`. An answer with errors may lack agents, so it does not count.
    pub async fn query(&self, query: String) -> Result<String> {
        let answer = self.json(self.request(Method::POST, self.url.clone()).json(&json!({"query": query}))).await?;
        let data = json::member(&answer, &["data"]);
        let is_about_indexing =
            |error: &str| data != "null" && json::member(error, &["message"]).contains(INDEXING_ERROR);
        let mut errors = json::parts(json::member(&answer, &["errors"])).map(|error| error.get());
        match errors.find(|error| !is_about_indexing(error)) {
            Some(error) => Err(graphql_error(&json::parse(&self.without_secrets(error)).unwrap_or_default())),
            None if data == "null" => Err(bad_page("it has no `data`")),
            None => Ok(data.to_owned()),
        }
    }
}

fn graphql_error(error: &Value) -> PullError {
    let message = shortened(&error["message"].as_str().map_or_else(|| error.to_string(), str::to_owned), 300);
    let wording = format!("{message} {}", error["extensions"]["code"]).to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| wording.contains(phrase));
    let answer = format!("the source answered with an error: {message}");
    if says(&UNKNOWN_FIELD) {
        PullError::UnknownField(message)
    } else if says(&PASSING) {
        PullError::Passing(answer)
    } else if says(&TOO_LARGE) {
        PullError::TooLarge(answer)
    } else {
        PullError::Lasting(answer)
    }
}
