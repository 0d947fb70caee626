//! A loopback server that answers by a test's function, and remembers each call. It has no `robots.txt`.

use std::sync::Arc;

use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::host::listen;

#[derive(Clone)]
pub struct Call {
    /// The JSON-RPC method, or else the HTTP one.
    pub method: String,
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Call {
    pub fn result(&self, result: Value) -> Option<Response> {
        reply(Json(json!({"jsonrpc": "2.0", "id": self.body["id"], "result": result})))
    }

    pub fn error(&self, code: i64) -> Option<Response> {
        reply(Json(json!({"jsonrpc": "2.0", "id": self.body["id"], "error": {"code": code, "message": "no"}})))
    }
}

pub fn reply(response: impl IntoResponse) -> Option<Response> {
    Some(response.into_response())
}

pub fn status(code: u16) -> Option<Response> {
    reply(StatusCode::from_u16(code).unwrap())
}

pub struct Scripted {
    origin: String,
    calls: Arc<Mutex<Vec<Call>>>,
    _task: AbortOnDropHandle<std::io::Result<()>>,
}

impl Scripted {
    /// Where `script` gives nothing, the server stays silent.
    pub async fn start(script: impl Fn(&Call) -> Option<Response> + Send + Sync + 'static) -> Self {
        let (calls, script) = (Arc::<Mutex<Vec<Call>>>::default(), Arc::new(script));
        let seen = calls.clone();
        let handler = async move |verb: Method, uri: Uri, headers: HeaderMap, body: String| {
            if uri.path() == "/robots.txt" {
                return StatusCode::NOT_FOUND.into_response();
            }
            let body: Value = serde_json::from_str(&body).unwrap_or_default();
            let method = body["method"].as_str().unwrap_or(verb.as_str()).to_owned();
            let call = Call { method, path: uri.path().to_owned(), headers, body };
            seen.lock().push(call.clone());
            match script(&call) {
                Some(response) => response,
                None => std::future::pending().await,
            }
        };
        let (origin, task) = listen(Router::new().fallback(handler)).await;
        Self { origin, calls, _task: task }
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.origin)
    }

    pub fn call_count(&self) -> usize {
        self.calls.lock().len()
    }

    /// Those since the last time.
    pub fn take_calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.calls.lock())
    }

    pub fn take_methods(&self) -> Vec<String> {
        self.take_calls().into_iter().map(|call| call.method).collect()
    }
}
