//! JSON-RPC to one node. No error from here holds the node's URL or the secrets in it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use reqwest::Client;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use url::Url;

use super::provider_errors::{RpcError, classify};
use crate::platform::clock::Clock;
use crate::platform::metrics::Metrics;
use crate::platform::web;

const MAX_ANSWER_BYTES: usize = 64 << 20;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const CALLS_PER_BATCH: usize = 100;
const UNBATCHED_CALLS_IN_FLIGHT: usize = 8;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// Longer throttling fails the call, so that it shows in the chain's state and another node can take over.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
const THROTTLED_RETRIES: u32 = 3;

pub type Call = (&'static str, Value);
pub type Reply = Result<Box<RawValue>, RpcError>;

#[derive(Deserialize)]
struct Envelope {
    #[serde(default)]
    id: Value,
    result: Option<Box<RawValue>>,
    error: Option<Value>,
}

pub struct Rpc {
    client: Client,
    url: Url,
    clock: Clock,
    chain_id: i64,
    metrics: Arc<Metrics>,
    calls_sent: AtomicU64,
    batching: Mutex<Batching>,
}

/// A refused batch may be a proxy's one bad moment, so batches are tried again, ever more rarely.
#[derive(Default)]
struct Batching {
    refusals: u32,
    /// How many calls go one by one before the next attempt.
    single_calls_left: usize,
}

impl Batching {
    fn is_due(&mut self, calls: usize) -> bool {
        let is_due = self.single_calls_left == 0;
        self.single_calls_left = self.single_calls_left.saturating_sub(calls);
        is_due
    }

    fn refused(&mut self) {
        self.single_calls_left = CALLS_PER_BATCH << (2 * self.refusals.min(6));
        self.refusals += 1;
    }
}

pub fn parse<T: DeserializeOwned>(reply: Reply) -> Result<T, RpcError> {
    let malformed = |error: serde_json::Error| {
        RpcError::Failed(format!(
            "the node's answer is malformed: {}",
            crate::text::printable::excerpt(&error.to_string())
        ))
    };
    serde_json::from_str(reply?.get()).map_err(malformed)
}

impl Rpc {
    pub fn new(client: Client, url: Url, clock: Clock, chain_id: i64, metrics: Arc<Metrics>) -> Self {
        Self { client, url, clock, chain_id, metrics, calls_sent: 0.into(), batching: Mutex::default() }
    }

    pub fn calls_sent(&self) -> u64 {
        self.calls_sent.load(Ordering::Relaxed)
    }

    /// Providers charge for each call of a batch, and for refused ones too.
    fn request(&self, id: usize, (method, params): &Call) -> Value {
        self.calls_sent.fetch_add(1, Ordering::Relaxed);
        self.metrics.count_rpc_call(self.chain_id, method);
        json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
    }

    pub async fn call(&self, call: &Call) -> Reply {
        let mut attempt = 0;
        loop {
            let reply = self.post(&self.request(0, call)).await.and_then(|body| {
                let envelope = serde_json::from_slice(&body)
                    .map_err(|_| RpcError::Failed("the node's answer is not JSON-RPC".to_owned()))?;
                self.open(envelope, None)
            });
            let reply = reply.map_err(|error| match error {
                // Only a request for logs can be over any other limit than the rate.
                RpcError::OverSomeLimit(message) if call.0 != "eth_getLogs" => {
                    RpcError::Throttled { message, wait: None }
                }
                error => error,
            });
            match reply {
                Err(RpcError::Throttled { wait, .. }) if attempt < THROTTLED_RETRIES && is_short(wait) => {
                    pause(wait, attempt).await
                }
                reply => return reply,
            }
            attempt += 1;
        }
    }

    /// One reply for each call, in order. Batches are used while the node takes them; a
    /// load balancer then sends a whole batch to one backend.
    pub async fn call_all(&self, calls: &[Call]) -> Vec<Reply> {
        let mut replies: Vec<Reply> = Vec::with_capacity(calls.len());
        for chunk in calls.chunks(CALLS_PER_BATCH) {
            // A node that is down is not asked again for every remaining call.
            if let Some(Err(error @ (RpcError::Failed(_) | RpcError::Throttled { .. }))) = replies.last() {
                replies.resize(calls.len(), Err(error.clone()));
                break;
            }
            let is_batched = chunk.len() > 1 && self.batching.lock().is_due(chunk.len());
            let batch = if is_batched { self.batch(chunk).await } else { Err(None) };
            match batch {
                Ok(answered) => replies.extend(answered),
                Err(Some(error)) => replies.extend(chunk.iter().map(|_| Err(error.clone()))),
                Err(None) => {
                    let singles: Vec<_> = chunk.iter().map(|call| self.call(call)).collect();
                    let singles: Vec<Reply> = stream::iter(singles).buffered(UNBATCHED_CALLS_IN_FLIGHT).collect().await;
                    replies.extend(singles);
                }
            }
        }
        replies
    }

    /// Fails with `None` when the calls should be made one by one.
    async fn batch(&self, calls: &[Call]) -> Result<Vec<Reply>, Option<RpcError>> {
        let body = calls.iter().enumerate().map(|(id, call)| self.request(id, call)).collect();
        let mut envelopes: Vec<Envelope> = match self.post(&body).await {
            Ok(body) => serde_json::from_slice(&body).unwrap_or_default(),
            Err(RpcError::Throttled { wait, .. }) if is_short(wait) => {
                pause(wait, 0).await;
                return Err(None);
            }
            Err(RpcError::Rejected(_) | RpcError::Disabled(_) | RpcError::BatchRefused(_)) => Vec::new(),
            Err(RpcError::TooLarge { .. }) if calls.len() > 2 => Vec::new(),
            Err(RpcError::TooLarge { .. } | RpcError::OverSomeLimit(_)) => return Err(None),
            Err(error) => return Err(Some(error)),
        };
        envelopes.sort_by_key(|envelope| envelope.id.as_u64());
        let is_whole =
            envelopes.len() == calls.len() && envelopes.iter().enumerate().all(|(id, envelope)| envelope.id == id);
        let replies: Vec<Reply> = envelopes.into_iter().map(|envelope| self.open(envelope, None)).collect();
        let objects_to_batch = |reply: &Reply| matches!(reply, Err(RpcError::BatchRefused(_)));
        if !is_whole || replies.iter().any(objects_to_batch) {
            self.batching.lock().refused();
            return Err(None);
        }
        self.batching.lock().refusals = 0;
        if replies.iter().any(|reply| matches!(reply, Err(RpcError::Throttled { .. } | RpcError::OverSomeLimit(_)))) {
            Err(None)
        } else {
            Ok(replies)
        }
    }

    async fn post(&self, body: &Value) -> Result<Vec<u8>, RpcError> {
        let failed = |error: reqwest::Error| {
            if error.is_timeout() {
                RpcError::Failed(format!("the node did not answer within {REQUEST_TIMEOUT:?}"))
            } else {
                RpcError::Failed(format!(
                    "cannot reach the node: {}",
                    self.without_secrets(&web::root_cause(&error.without_url()).to_string())
                ))
            }
        };
        let response =
            self.client.post(self.url.clone()).json(body).timeout(REQUEST_TIMEOUT).send().await.map_err(failed)?;
        let status = response.status();
        let wait = web::retry_after(response.headers(), &self.clock);
        let too_large = || RpcError::TooLarge {
            message: format!("its answer is over {MAX_ANSWER_BYTES} bytes"),
            suggested_blocks: None,
        };
        let body = web::read_body(response, MAX_ANSWER_BYTES).await.map_err(failed)?.ok_or_else(too_large)?;
        if status.is_success() && wait.is_none() {
            return Ok(body);
        }
        match serde_json::from_slice(&body).map(|envelope| self.open(envelope, wait)) {
            Ok(Err(error)) if status.as_u16() != 429 => Err(error),
            _ if status.is_success() => Ok(body),
            _ => match classify(status.as_u16().into(), &self.without_secrets(&String::from_utf8_lossy(&body)), wait) {
                RpcError::Rejected(message) if status.is_server_error() => {
                    Err(RpcError::Failed(format!("the node failed: {message}")))
                }
                error => Err(error),
            },
        }
    }

    fn open(&self, envelope: Envelope, wait: Option<Duration>) -> Reply {
        let Some(error) = envelope.error else { return Ok(envelope.result.unwrap_or_default()) };
        let hinted = error
            .pointer("/data/rate/backoff_seconds")
            .and_then(Value::as_f64)
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let texts: Vec<&str> =
            [&error, &error["message"], &error["data"]].iter().filter_map(|part| part.as_str()).collect();
        Err(classify(
            error["code"].as_i64().unwrap_or_default(),
            &self.without_secrets(&texts.join(" ")),
            wait.or(hinted),
        ))
    }

    fn without_secrets(&self, text: &str) -> String {
        web::without_secrets(&self.url, text)
    }
}

fn is_short(asked: Option<Duration>) -> bool {
    asked.is_none_or(|asked| asked <= LONGEST_PAUSE)
}

async fn pause(asked: Option<Duration>, attempt: u32) {
    tokio::time::sleep(asked.unwrap_or(FIRST_PAUSE * (1 << attempt))).await;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refused_batches_are_tried_again_ever_more_rarely() {
        let mut batching = Batching::default();
        for expected in [10, 40, 160] {
            batching.refused();
            assert_eq!((0..).take_while(|_| !batching.is_due(10)).count(), expected);
        }
    }
}
