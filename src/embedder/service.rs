//! An OpenAI-compatible `/v1/embeddings` service. No error from here holds its URL or its key.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::Context;
use futures_util::future::{join_all, try_join_all};
use parking_lot::Mutex;
use reqwest::Client;
use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::vector::{EmbedError, MAX_DIMENSIONS, for_each_text, normalized};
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
    /// It falls when the service turns out to take fewer texts at once.
    batch_size: AtomicUsize,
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
            batch_size: settings.batch_size.into(),
            last_query_timeout: Mutex::default(),
        }))
    }

    /// The URL is no part of it, so that a service may move.
    pub fn identity(&self) -> String {
        format!("service {} {}", self.model, self.dimensions.unwrap_or(0))
    }

    pub fn texts_at_once(&self) -> usize {
        (self.batch_size.load(Ordering::Relaxed) * REQUESTS_AT_ONCE).min(MAX_TEXTS_AT_ONCE)
    }

    pub async fn embed_texts(&self, texts: &[String]) -> Vec<Result<Vec<f32>, EmbedError>> {
        let batches = texts.chunks(self.batch_size.load(Ordering::Relaxed));
        join_all(batches.map(|batch| self.embed_batch(batch))).await.concat()
    }

    /// A refusal is about these texts, and no outage, if the service takes another.
    async fn embed_batch(&self, texts: &[String]) -> Vec<Result<Vec<f32>, EmbedError>> {
        match self.request(texts, TEXTS_TIME_LIMIT).await {
            Err(EmbedError::Refused(_)) if self.takes_a_plain_text().await => self.embed_in_halves(texts).await,
            answer => for_each_text(answer, texts.len()),
        }
    }

    async fn takes_a_plain_text(&self) -> bool {
        self.request(&["test".to_owned()], TEXTS_TIME_LIMIT).await.is_ok()
    }

    /// Bisects a refused batch. A text that is refused alone, twice, is given up, so that it holds up nothing.
    async fn embed_in_halves(&self, texts: &[String]) -> Vec<Result<Vec<f32>, EmbedError>> {
        if texts.len() == 1 {
            return match self.request(texts, TEXTS_TIME_LIMIT).await {
                Err(EmbedError::Refused(_)) if self.takes_a_plain_text().await => vec![Ok(Vec::new())],
                answer => for_each_text(answer, 1),
            };
        }
        let half = texts.len().div_ceil(2);
        let mut vectors = Vec::new();
        for part in texts.chunks(half) {
            vectors.extend(match self.request(part, TEXTS_TIME_LIMIT).await {
                Err(EmbedError::Refused(_)) => Box::pin(self.embed_in_halves(part)).await,
                answer => for_each_text(answer, part.len()),
            });
        }
        // No text was at fault. So it was their number.
        let are_all_taken = vectors.iter().all(|vector| vector.as_ref().is_ok_and(|vector| !vector.is_empty()));
        if are_all_taken {
            self.batch_size.fetch_min(half, Ordering::Relaxed);
        }
        vectors
    }

    pub async fn embed_queries(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, EmbedError> {
        if self.last_query_timeout.lock().is_some_and(|at| at.elapsed() < QUERY_REST) {
            return Err(too_slow(QUERY_TIME_LIMIT));
        }
        let started = Instant::now();
        let batches = texts.chunks(self.batch_size.load(Ordering::Relaxed));
        let vectors = try_join_all(batches.map(|batch| self.request(batch, QUERY_TIME_LIMIT))).await;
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
        if status.is_success() {
            return read_vectors(&body, texts.len());
        }
        let text = String::from_utf8_lossy(&body);
        let reason = format!("HTTP {status}: {}", self.without_secrets(&text));
        Err(match status.as_u16() {
            // Waiting does not help an account that has run out of money.
            429 if !text.contains("insufficient_quota") => EmbedError::Throttled(wait),
            // llama.cpp and Ollama answer 500 to a text that they cannot take.
            400 | 413 | 422 | 500 => EmbedError::Refused(reason),
            _ => EmbedError::Service(format!("answered {reason}")),
        })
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
