//! Asks an MCP server for its tools. It never calls one.

use std::collections::HashSet;

use futures_util::{TryStreamExt, stream};
use reqwest::{Method, Response, header};
use serde_json::{Value, json};
use sse_stream::SseStream;
use url::Url;

use super::client::{GuardedClient, Outgoing, Route};
use super::error::FetchError;
use super::room::Room;
use crate::document::{ToolList, json};
use crate::store::Validators;

/// From this version on, there is no handshake.
const STATELESS_VERSION: &str = "2026-07-28";
const HANDSHAKE_VERSION: &str = "2025-06-18";
const CARD_ENDING: &str = "/server-card";
const MAX_PAGES: usize = 200;
const LOGIN_STATUSES: [u16; 3] = [401, 402, 403];

#[derive(Clone, Copy)]
enum Way {
    Stateless,
    Handshake,
    /// A server card, or another JSON document with `tools`.
    Description,
}

pub async fn list_tools(client: &GuardedClient, url: &Url, room: &Room) -> Result<ToolList, FetchError> {
    match (ask(client, url, room).await, url.as_str().strip_suffix(CARD_ENDING)) {
        // Such a card lies directly below its server, which may be there without it.
        (Err(error), Some(server)) if error.has_status(&[404]) => {
            Ok(ToolList::described(&json!({"remotes": [{"url": server}]}), url)?)
        }
        (answer, _) => answer,
    }
}

async fn ask(client: &GuardedClient, url: &Url, room: &Room) -> Result<ToolList, FetchError> {
    let is_document = [".json", CARD_ENDING].iter().any(|ending| url.path().to_ascii_lowercase().ends_with(ending));
    let ways: &[Way] =
        if is_document { &[Way::Description] } else { &[Way::Stateless, Way::Handshake, Way::Description] };
    let mut failures = Vec::new();
    for way in ways {
        let mut talk = Conversation { client, url, room, headers: Vec::new(), last_id: 0 };
        let listed = match way {
            Way::Stateless => talk.without_handshake().await,
            Way::Handshake => talk.with_handshake().await,
            Way::Description => talk.read_description().await,
        };
        match listed {
            Ok(list) => return Ok(list),
            Err(error) if error.concerns_host() => return Err(error),
            Err(error) => failures.push(error),
        }
    }
    // A host that keeps its server behind a login may still describe it in the open, so every way was tried first.
    if failures.iter().any(|error| error.has_status(&LOGIN_STATUSES)) {
        return Ok(ToolList::behind_login());
    }
    // Most servers want the handshake, so its failure says the most.
    Err(failures.swap_remove(usize::from(!is_document)))
}

struct Conversation<'a> {
    client: &'a GuardedClient,
    url: &'a Url,
    room: &'a Room,
    /// Sent with every request.
    headers: Vec<(&'static str, String)>,
    last_id: u64,
}

impl Conversation<'_> {
    async fn without_handshake(&mut self) -> Result<ToolList, FetchError> {
        self.headers =
            vec![("mcp-protocol-version", STATELESS_VERSION.to_owned()), ("mcp-method", "tools/list".to_owned())];
        let about_client = json!({
            "io.modelcontextprotocol/protocolVersion": STATELESS_VERSION,
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/clientInfo": client_info(),
        });
        self.read_pages(json!({"_meta": about_client})).await
    }

    async fn with_handshake(&mut self) -> Result<ToolList, FetchError> {
        let params = json!({"protocolVersion": HANDSHAKE_VERSION, "capabilities": {}, "clientInfo": client_info()});
        let response = self.request("initialize", params).await?;
        let session = response.headers().get("mcp-session-id").and_then(|id| Some(id.to_str().ok()?.to_owned()));
        self.headers.extend(session.clone().map(|id| ("mcp-session-id", id)));
        let listed = self.list_after_greeting(response).await;
        if session.is_some() {
            // A server that cannot end sessions lets them expire.
            let _ = self.send(Method::DELETE, None).await;
        }
        listed
    }

    async fn list_after_greeting(&mut self, greeting: Response) -> Result<ToolList, FetchError> {
        let server = self.result_in(greeting).await?;
        let is_plain = |version: &&str| version.len() <= 32 && version.bytes().all(|byte| byte.is_ascii_graphic());
        let version = server["protocolVersion"].as_str().filter(is_plain).unwrap_or(HANDSHAKE_VERSION);
        self.headers.push(("mcp-protocol-version", version.to_owned()));
        self.send(Method::POST, Some(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))).await?;
        let has_no_tools = server["capabilities"].is_object() && server["capabilities"].get("tools").is_none();
        match self.read_pages(json!({})).await {
            Err(FetchError::Unusable(_)) if has_no_tools => Ok(ToolList::default()),
            listed => listed,
        }
    }

    async fn read_description(&self) -> Result<ToolList, FetchError> {
        let response =
            self.client.send(self.url.clone(), &Outgoing::get(&Validators::default()), Route::Anywhere).await?;
        if !response.status().is_success() {
            return Err(self.client.status_error(&response));
        }
        if is_event_stream(&response) {
            return Err(FetchError::RetiredTransport);
        }
        let url = response.url().clone();
        Ok(ToolList::described(&self.read_json(response).await?, &url)?)
    }

    async fn read_pages(&mut self, mut params: Value) -> Result<ToolList, FetchError> {
        let mut list = ToolList::default();
        let mut cursors = HashSet::new();
        while !list.is_cut_short() {
            let response = self.request("tools/list", params.clone()).await?;
            let page = self.result_in(response).await?;
            list.add_page(&page)?;
            self.room.make(list.bytes())?;
            let Some(cursor) = page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()) else { break };
            if !cursors.insert(crate::text::digest::digest(cursor)) {
                break;
            }
            if cursors.len() == MAX_PAGES {
                list.cut_short();
            }
            params["cursor"] = cursor.into();
        }
        Ok(list)
    }

    async fn request(&mut self, method: &str, params: Value) -> Result<Response, FetchError> {
        self.last_id += 1;
        let response = self
            .send(Method::POST, Some(json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params})))
            .await?;
        if response.status().is_success() { Ok(response) } else { Err(self.client.status_error(&response)) }
    }

    async fn send(&self, method: Method, body: Option<Value>) -> Result<Response, FetchError> {
        let mut headers = self.headers.clone();
        headers.push(("accept", "application/json, text/event-stream".to_owned()));
        self.client.send(self.url.clone(), &Outgoing { method, headers, body }, Route::Anywhere).await
    }

    /// The result of the last request.
    async fn result_in(&self, response: Response) -> Result<Value, FetchError> {
        let mut answer = if is_event_stream(&response) {
            self.answer_in_stream(response).await?
        } else {
            self.read_json(response).await?
        };
        match answer.get_mut("result") {
            Some(result) => Ok(result.take()),
            // Its text may change each time, and is left out so that one fault gives one message.
            None => Err(FetchError::Unusable(match answer["error"]["code"].as_i64() {
                Some(code) => format!("the MCP server answered with the error {code}"),
                None => "the answer is not MCP: it has no JSON-RPC `result`".to_owned(),
            })),
        }
    }

    async fn read_json(&self, response: Response) -> Result<Value, FetchError> {
        Ok(json::parse(&self.room.read_text(response).await?)?)
    }

    /// A server may send notifications first, and may keep the stream open afterwards.
    async fn answer_in_stream(&self, response: Response) -> Result<Value, FetchError> {
        let chunks = stream::try_unfold((response, 0), |(mut response, received)| async move {
            let Some(chunk) = response.chunk().await? else { return Ok(None) };
            let received = received + chunk.len();
            self.room.make(received)?;
            Ok::<_, FetchError>(Some((chunk, (response, received))))
        });
        let mut events = std::pin::pin!(SseStream::from_bytes_stream(chunks).map_err(stream_error));
        while let Some(event) = events.try_next().await? {
            let message = json::parse(event.data.as_deref().unwrap_or_default()).unwrap_or_default();
            if message["id"] == self.last_id && message.get("method").is_none() {
                return Ok(message);
            }
        }
        Err(FetchError::Unusable("the event stream ended without an answer".to_owned()))
    }
}

fn client_info() -> Value {
    json!({"name": "agentdex", "version": env!("CARGO_PKG_VERSION")})
}

fn stream_error(error: sse_stream::Error) -> FetchError {
    let own = if let sse_stream::Error::Body(cause) = &error { cause.downcast_ref::<FetchError>() } else { None };
    own.cloned().unwrap_or_else(|| FetchError::Unusable("the event stream is malformed".to_owned()))
}

fn is_event_stream(response: &Response) -> bool {
    response
        .headers()
        .get(header::CONTENT_TYPE)
        .is_some_and(|kind| kind.as_bytes().to_ascii_lowercase().starts_with(b"text/event-stream"))
}
