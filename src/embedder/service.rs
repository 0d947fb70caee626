//! An OpenAI-compatible `/v1/embeddings` service. No error from here holds its URL or its key.

use std::time::{Duration, Instant};

use anyhow::Context;
use futures_util::future::try_join_all;
use parking_lot::Mutex;
use reqwest::{Client, StatusCode};
use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::vector::{EmbedError, MAX_DIMENSIONS, normalized};
use crate::platform::clock::Clock;
use crate::platform::web;
use crate::settings::EmbeddingSettings;
use crate::text::printable::shortened;

const REQUESTS_AT_ONCE: usize = 4;
const MAX_TEXTS_AT_ONCE: usize = 4096;
const TEXTS_TIME_LIMIT: Duration = Duration::from_secs(120);
/// A search would rather go by words than wait longer.
const QUERY_TIME_LIMIT: Duration = Duration::from_secs(2);
/// After a search has waited in vain, the next ones do not wait at all for this long.
const QUERY_REST: Duration = Duration::from_secs(5);
/// Room for a vector of the largest size, written out in JSON.
const BYTES_PER_VECTOR: usize = 32 * MAX_DIMENSIONS;

pub struct Service {
    pub model: String,
    client: Client,
    url: Url,
    key: Option<String>,
    dimensions: Option<usize>,
    batch_size: usize,
    last_query_timeout: Mutex<Option<Instant>>,
}

#[derive(Deserialize)]
struct Answer {
    data: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl Service {
    pub fn from_settings(settings: &EmbeddingSettings) -> anyhow::Result<Option<Self>> {
        let Some(mut url) = settings.service_url()? else { return Ok(None) };
        let path = url.path().trim_end_matches('/').to_owned();
        if !path.ends_with("/embeddings") {
            url.set_path(&format!("{}/embeddings", if path.is_empty() { "/v1" } else { &path }));
        }
        Ok(Some(Self {
            model: settings.model.clone().context("`embedding.url` needs `embedding.model`")?,
            client: web::operator_client(|builder| builder)?,
            url,
            key: settings.key.clone(),
            dimensions: settings.dimensions,
            batch_size: settings.batch_size,
            last_query_timeout: Mutex::default(),
        }))
    }

    /// The URL is no part of it, so that a service may move.
    pub fn identity(&self) -> String {
        format!("service {} {}", self.model, self.dimensions.unwrap_or(0))
    }

    pub fn texts_at_once(&self) -> usize {
        (self.batch_size * REQUESTS_AT_ONCE).min(MAX_TEXTS_AT_ONCE)
    }

    pub async fn embed_texts(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, EmbedError> {
        Ok(try_join_all(texts.chunks(self.batch_size).map(|batch| self.embed_batch(batch))).await?.concat())
    }

    /// A text that the service refuses while it takes the others is given up, so that it holds up nothing.
    async fn embed_batch(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let refusal = match self.request(texts, TEXTS_TIME_LIMIT).await {
            Err(refusal @ EmbedError::Refused(_)) => refusal,
            answered => return answered,
        };
        if self.request(&["test".to_owned()], TEXTS_TIME_LIMIT).await.is_err() {
            return Err(refusal);
        }
        let mut vectors = Vec::new();
        for text in texts.chunks(1) {
            match self.request(text, TEXTS_TIME_LIMIT).await {
                Ok(vector) => vectors.extend(vector),
                Err(EmbedError::Refused(_)) => vectors.push(Vec::new()),
                Err(error) => return Err(error),
            }
        }
        Ok(vectors)
    }

    pub async fn embed_query(&self, text: &str) -> Result<Vec<f32>, EmbedError> {
        if self.last_query_timeout.lock().is_some_and(|at| at.elapsed() < QUERY_REST) {
            return Err(too_slow(QUERY_TIME_LIMIT));
        }
        let started = Instant::now();
        let vectors = self.request(&[text.to_owned()], QUERY_TIME_LIMIT).await;
        if vectors.is_err() && started.elapsed() >= QUERY_TIME_LIMIT {
            *self.last_query_timeout.lock() = Some(Instant::now());
        }
        Ok(vectors?.concat())
    }

    async fn request(&self, texts: &[String], time_limit: Duration) -> Result<Vec<Vec<f32>>, EmbedError> {
        let mut body = json!({"model": self.model, "input": texts});
        if let Some(dimensions) = self.dimensions {
            body["dimensions"] = dimensions.into();
        }
        let mut request = self.client.post(self.url.clone()).json(&body).timeout(time_limit);
        if let Some(key) = &self.key {
            request = request.bearer_auth(key);
        }
        let unreachable = |error: reqwest::Error| {
            if error.is_timeout() {
                too_slow(time_limit)
            } else {
                EmbedError::Service(format!("cannot be reached: {}", web::root_cause(&error.without_url())))
            }
        };
        let response = request.send().await.map_err(unreachable)?;
        let status = response.status();
        let wait = web::retry_after(response.headers(), &Clock::default());
        let body = web::read_body(response, BYTES_PER_VECTOR * texts.len()).await.map_err(unreachable)?;
        let body = body.ok_or_else(|| EmbedError::Service("gave an answer that is too large".to_owned()))?;
        match status {
            _ if status.is_success() => read_vectors(&body, texts.len()),
            StatusCode::TOO_MANY_REQUESTS => Err(EmbedError::Throttled(wait)),
            StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE | StatusCode::UNPROCESSABLE_ENTITY => {
                Err(EmbedError::Refused(self.without_secrets(&String::from_utf8_lossy(&body))))
            }
            _ => Err(EmbedError::Service(format!("answered HTTP {status}"))),
        }
    }

    fn without_secrets(&self, message: &str) -> String {
        let message = self.key.iter().fold(message.to_owned(), |message, key| message.replace(key, "…"));
        shortened(&web::without_secrets(&self.url, &message), 200)
    }
}

fn too_slow(time_limit: Duration) -> EmbedError {
    EmbedError::Service(format!("did not answer within {time_limit:?}"))
}

fn read_vectors(body: &[u8], count: usize) -> Result<Vec<Vec<f32>>, EmbedError> {
    let malformed = |what: &str| EmbedError::Service(format!("gave an answer that {what}"));
    let Answer { mut data } =
        serde_json::from_slice(body).map_err(|_| malformed("has no `data` with an `embedding` for each text"))?;
    if data.len() != count {
        return Err(malformed(&format!("has {} vectors for {count} texts", data.len())));
    }
    let is_usable = |item: &Item| {
        (1..=MAX_DIMENSIONS).contains(&item.embedding.len())
            && item.embedding.len() == data[0].embedding.len()
            && item.embedding.iter().all(|component| component.is_finite())
    };
    if !data.iter().all(is_usable) {
        return Err(malformed(&format!(
            "does not have vectors of one size, from 1 to {MAX_DIMENSIONS} finite numbers"
        )));
    }
    data.sort_by_key(|item| item.index);
    Ok(data.into_iter().map(|item| normalized(item.embedding)).collect())
}
