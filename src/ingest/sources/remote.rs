//! Requests to the address that the operator gave for a source.

use std::time::Duration;

use reqwest::redirect::{Attempt, Policy};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode, header};
use serde_json::{Value, json};
use url::Url;

use super::error::{PullError, Result, bad_page};
use crate::clock::Clock;
use crate::document::json;
use crate::printable::{excerpt, shortened};
use crate::{limits, web};

const ATTEMPTS: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_millis(200);
/// A source that asks for more is left alone until the next pull.
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const LONGEST_SILENCE: Duration = Duration::from_secs(60);
const PAGE_TIME: Duration = Duration::from_secs(300);
const PAGE_BYTES: usize = 256 << 20;
const ERROR_BYTES: usize = 64 << 10;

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
        let (status, wait) = (response.status(), web::retry_after(response.headers(), &self.clock));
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
        match graphql_error(&body) {
            _ if status == StatusCode::TOO_MANY_REQUESTS || wait.is_some() => PullError::Throttled { answer, wait },
            _ if status.is_server_error() => PullError::Passing(format!("the source answered {answer}")),
            Some(error) => error,
            None => PullError::Lasting(format!("the source answered {answer}")),
        }
    }

    async fn json(&self, request: RequestBuilder) -> Result<Value> {
        let response = request.header(header::ACCEPT, "application/json").timeout(PAGE_TIME).send().await?;
        if !response.status().is_success() {
            return Err(self.refusal(response).await);
        }
        let too_large = || bad_page(format!("it is larger than the limit of {PAGE_BYTES} bytes"));
        json::parse(&json::decode_text(&web::read_body(response, PAGE_BYTES).await?.ok_or_else(too_large)?))
            .map_err(bad_page)
    }

    pub async fn get(&self, url: &Url) -> Result<Value> {
        self.patiently(|| self.json(self.request(Method::GET, url.clone()))).await
    }

    /// The answer's `data`. An answer with errors may lack agents, so it does not count.
    pub async fn query(&self, query: &str) -> Result<Value> {
        let body = json!({"query": query});
        let mut answer = self.patiently(|| self.json(self.request(Method::POST, self.url.clone()).json(&body))).await?;
        let errors = json::parse(&self.without_secrets(&json!({"errors": answer["errors"]}).to_string()));
        match graphql_error(&errors.unwrap_or_default()) {
            Some(error) => Err(error),
            None => answer.get_mut("data").map(Value::take).ok_or_else(|| bad_page("it has no `data`")),
        }
    }
}

/// GraphQL has no code for an unknown field, so the wording decides.
fn graphql_error(answer: &Value) -> Option<PullError> {
    let error = answer["errors"].get(0)?;
    let message = shortened(&error["message"].as_str().map_or_else(|| error.to_string(), str::to_owned), 300);
    let says = |words: &&str| message.to_lowercase().contains(*words);
    Some(
        match ["cannot query field", "unknown field", "unknown argument", "has no field", "not defined by type"]
            .iter()
            .any(says)
        {
            true => PullError::UnknownField(message),
            false => PullError::Lasting(format!("the source answered with an error: {message}")),
        },
    )
}
