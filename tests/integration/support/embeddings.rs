//! An OpenAI-compatible embedding service that knows a few topics, and remembers what it was sent.

use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use axum::{Json, Router};
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::{host, items};

/// Each topic is one dimension. A text with none of them gets a last one.
const TOPICS: [&[&str]; 4] = [
    &["umbrella", "forecast", "rain"],
    &["levy", "taxes", "accountant"],
    &["ferry", "voyage", "travel"],
    &["vote", "ballot"],
];

#[derive(Default)]
pub struct State {
    pub texts: Vec<String>,
    pub is_down: bool,
    /// A request with a text that has this word gets this status.
    pub refused_word: Option<(&'static str, StatusCode)>,
    /// A request with more gets 413.
    pub most_texts: Option<usize>,
    /// Given to the next requests, one each.
    pub failures: Vec<(StatusCode, &'static str)>,
    pub requests: usize,
}

pub struct EmbeddingService {
    url: String,
    state: Arc<Mutex<State>>,
    _task: AbortOnDropHandle<std::io::Result<()>>,
}

/// The model named `mirrored` has its dimensions the other way round.
fn embed(model: &Value, text: &str) -> Vec<usize> {
    let text = text.to_lowercase();
    let mut vector: Vec<usize> =
        TOPICS.iter().map(|words| words.iter().map(|word| text.matches(word).count()).sum()).collect();
    vector.push(usize::from(vector.iter().all(|count| *count == 0)));
    if model == "mirrored" {
        vector.reverse();
    }
    vector
}

fn answer(state: &mut State, headers: &HeaderMap, request: &Value) -> Result<Json<Value>, (StatusCode, &'static str)> {
    let texts: Vec<&str> = items(&request["input"]).iter().map(|text| text.as_str().unwrap()).collect();
    state.requests += 1;
    if let Some(failure) = state.failures.pop() {
        return Err(failure);
    }
    if state.most_texts.is_some_and(|most| texts.len() > most) {
        return Err((StatusCode::PAYLOAD_TOO_LARGE, "too many texts"));
    }
    if state.is_down {
        return Err((StatusCode::BAD_GATEWAY, "no upstream"));
    }
    if headers["authorization"] != "Bearer sekrit" {
        return Err((StatusCode::UNAUTHORIZED, "wrong key"));
    }
    if let Some((_, status)) = state.refused_word.filter(|(word, _)| texts.iter().any(|text| text.contains(word))) {
        return Err((status, "bad text"));
    }
    state.texts.extend(texts.iter().map(|text| (*text).to_owned()));
    let data = texts
        .iter()
        .enumerate()
        .rev()
        .map(|(index, text)| json!({"index": index, "embedding": embed(&request["model"], text)}));
    Ok(Json(json!({"data": data.collect::<Vec<_>>()})))
}

impl EmbeddingService {
    pub async fn start() -> Self {
        let state: Arc<Mutex<State>> = Arc::default();
        let shared = state.clone();
        let handler = move |headers: HeaderMap, Json(request): Json<Value>| {
            std::future::ready(answer(&mut shared.lock(), &headers, &request))
        };
        let (url, task) = host::listen(Router::new().route("/v1/embeddings", post(handler))).await;
        Self { url, state, _task: task }
    }

    pub fn settings(&self, model: &str) -> String {
        format!("[embedding]\nurl = '{}/v1'\nmodel = '{model}'\nkey = 'sekrit'\n", self.url)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// The texts that arrived since the last call, sorted.
    pub fn take_texts(&self) -> Vec<String> {
        let mut texts = std::mem::take(&mut self.state().texts);
        texts.sort();
        texts
    }
}
