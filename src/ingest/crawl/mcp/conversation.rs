//! JSON-RPC calls to one MCP server, over streamable HTTP or the older SSE transport.

use std::collections::BTreeMap;
use std::time::Duration;

use reqwest::{Method, Response, StatusCode, header};
use serde_json::{Value, json};
use url::Url;

use super::events::Events;
use super::not_mcp;
use crate::document::json;
use crate::ingest::crawl::client::{GuardedClient, Outgoing, Route, has_media_type};
use crate::ingest::crawl::error::FetchError;
use crate::ingest::crawl::visit::Visit;

const EVENT_STREAM: &str = "text/event-stream";
const GOODBYE_TIME: Duration = Duration::from_secs(2);
const MOST_COOKIES: usize = 8;
const LONGEST_COOKIE_BYTES: usize = 1024;

pub struct Conversation<'a> {
    client: &'a GuardedClient,
    pub visit: &'a Visit,
    url: Url,
    version: Option<String>,
    is_stateless: bool,
    session: Option<String>,
    /// A balancer finds the session's server by them. They last for this conversation alone.
    cookies: BTreeMap<String, String>,
    /// Under the SSE transport, every answer comes through this.
    stream: Option<Events<'a>>,
    last_id: u64,
    first_took: Option<Duration>,
}

impl<'a> Conversation<'a> {
    pub fn new(client: &'a GuardedClient, url: Url, visit: &'a Visit) -> Self {
        Self {
            client,
            visit,
            url,
            version: None,
            is_stateless: false,
            session: None,
            cookies: BTreeMap::new(),
            stream: None,
            last_id: 0,
            first_took: None,
        }
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    /// Until the first answer began.
    pub fn took(&self) -> Duration {
        self.first_took.unwrap_or_default()
    }

    pub fn speak(&mut self, version: &str) {
        self.version = Some(version.to_owned());
    }

    pub fn speak_stateless(&mut self, version: &str) {
        self.speak(version);
        self.is_stateless = true;
    }

    /// Sends a GET. Gives the document that it brings, or `None` if it has opened the SSE transport.
    pub async fn open(&mut self) -> Result<Option<Value>, FetchError> {
        let mut response = self.send(Method::GET, None).await?;
        if !response.status().is_success() {
            return Err(self.client.status_error(&response));
        }
        let answered_at = response.url().clone();
        if !has_media_type(&response, EVENT_STREAM) {
            self.url = answered_at;
            return self.read_json(response).await.map(Some);
        }
        // The stream stays open beside the calls, which would wait for ever for its place at the host.
        response.extensions_mut().clear();
        let mut stream = Events::new(response, &self.visit.room).await?;
        let endpoint = loop {
            match stream.next().await? {
                event if event.event == "endpoint" => break self.url.join(event.data.trim()).ok(),
                _ => {}
            }
        };
        let elsewhere =
            || FetchError::Unusable("the SSE stream names no address for calls on its own origin".to_owned());
        self.url = endpoint.filter(|endpoint| endpoint.origin() == answered_at.origin()).ok_or_else(elsewhere)?;
        self.stream = Some(stream);
        Ok(None)
    }

    pub async fn notify(&mut self, method: &str) -> Result<(), FetchError> {
        self.send(Method::POST, Some(json!({"jsonrpc": "2.0", "method": method}))).await.map(drop)
    }

    /// Gives the result.
    pub async fn call(&mut self, method: &str, params: Value) -> Result<Value, FetchError> {
        self.last_id += 1;
        let call = json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params});
        let response = self.send(Method::POST, Some(call)).await?;
        let mut answer = if !response.status().is_success() {
            return Err(self.refusal(response).await);
        } else if let Some(stream) = &mut self.stream {
            drop(response);
            stream.answer_to(self.last_id).await?
        } else if has_media_type(&response, EVENT_STREAM) {
            Events::new(response, &self.visit.room).await?.answer_to(self.last_id).await?
        } else {
            self.read_json(response).await?
        };
        match answer.get_mut("result") {
            Some(result) => Ok(result.take()),
            // Its text may change each time, and is left out so that one fault gives one message.
            None => Err(answer["error"]["code"].as_i64().map_or_else(not_mcp, FetchError::Rpc)),
        }
    }

    /// From 2026-07-28 on, an unknown method comes with HTTP 404.
    async fn refusal(&self, response: Response) -> FetchError {
        let error = self.client.status_error(&response);
        if !matches!(response.status(), StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND)
            || !has_media_type(&response, "application/json")
        {
            return error;
        }
        let answer = self.read_json(response).await.unwrap_or_default();
        answer["error"]["code"].as_i64().filter(|_| answer.get("jsonrpc").is_some()).map_or(error, FetchError::Rpc)
    }

    /// A server that cannot end a session, or is slow to, lets it expire.
    pub async fn end(mut self) {
        if self.session.is_some() {
            let visit = self.visit;
            visit.stopwatch.aside(GOODBYE_TIME, self.send(Method::DELETE, None)).await;
        }
    }

    async fn send(&mut self, method: Method, body: Option<Value>) -> Result<Response, FetchError> {
        let called = body.as_ref().and_then(|call| call["method"].as_str()).filter(|_| self.is_stateless);
        let cookies: Vec<String> = self.cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let headers = [
            ("accept", Some(format!("application/json, {EVENT_STREAM}"))),
            ("mcp-protocol-version", self.version.clone()),
            ("mcp-method", called.map(str::to_owned)),
            ("mcp-session-id", self.session.clone()),
            ("cookie", Some(cookies.join("; ")).filter(|text| !text.is_empty())),
        ];
        let headers = headers.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        let started = self.visit.stopwatch.elapsed();
        let response = self
            .client
            .send(self.url.clone(), &Outgoing { method, headers, body }, Route::Anywhere, self.visit)
            .await?;
        self.first_took.get_or_insert(self.visit.stopwatch.elapsed() - started);
        self.learn_from(&response);
        Ok(response)
    }

    fn learn_from(&mut self, response: &Response) {
        // The session and the cookies belong to the origin that gave them.
        if response.url().origin() != self.url.origin() {
            self.url = response.url().clone();
            self.cookies.clear();
        }
        let texts = |name: &str| response.headers().get_all(name).into_iter().filter_map(|value| value.to_str().ok());
        if self.session.is_none() && !self.is_stateless {
            self.session = texts("mcp-session-id").next().map(str::to_owned);
        }
        for cookie in texts(header::SET_COOKIE.as_str()) {
            let pair = cookie
                .split(';')
                .next()
                .filter(|pair| pair.len() <= LONGEST_COOKIE_BYTES)
                .and_then(|pair| pair.split_once('='));
            if let Some((name, value)) =
                pair.filter(|(name, _)| self.cookies.len() < MOST_COOKIES || self.cookies.contains_key(*name))
            {
                self.cookies.insert(name.to_owned(), value.to_owned());
            }
        }
    }

    async fn read_json(&self, response: Response) -> Result<Value, FetchError> {
        Ok(json::parse(&self.visit.room.read_text(response).await?)?)
    }
}
