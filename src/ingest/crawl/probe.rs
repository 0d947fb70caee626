//! Asks an address whether it answers. An A2A agent is asked for a task that does not exist, which
//! shows the protocol and starts no work. No message is ever sent.

use std::time::Duration;

use reqwest::{Method, Response, StatusCode};
use serde_json::{Value, json};
use url::Url;

use super::client::{GuardedClient, Outgoing, Route, has_media_type};
use super::error::FetchError;
use super::visit::Visit;
use crate::agent::{Health, TargetKind, Wall};
use crate::document::json;
use crate::store::Validators;

/// Some task stores refuse an id that is no UUID.
const NO_SUCH_TASK: &str = "00000000-0000-4000-8000-000000000000";
const TASK_NOT_FOUND: i64 = -32001;
pub const METHOD_NOT_FOUND: i64 = -32601;

/// What a probe got back.
#[derive(Clone, Debug)]
pub struct Reply {
    /// The same for as long as the address does not change, since it is stored with its agents.
    pub text: String,
    pub wall: Option<Wall>,
    pub health: Health,
    /// Until the answer began.
    pub took: Duration,
    /// What an MCP server calls itself.
    pub server_name: Option<String>,
}

impl Reply {
    pub fn online(text: impl Into<String>, took: Duration) -> Self {
        Self { text: text.into(), wall: None, health: Health::Online, took, server_name: None }
    }

    /// Fails with the error, unless that is a wall.
    pub fn of_wall(error: FetchError, took: Duration) -> Result<Self, FetchError> {
        let Some(wall) = error.wall() else { return Err(error) };
        let wanted = if wall == Wall::Login { "a login" } else { "a payment" };
        Ok(Self { wall: Some(wall), ..Self::online(format!("{}: it asks for {wanted}", error.cause()), took) })
    }
}

/// An API may well refuse a bare GET and be in good health.
pub async fn ask_endpoint(client: &GuardedClient, url: Url, visit: &Visit) -> Result<Reply, FetchError> {
    let (response, took) = timed(client, url, &Outgoing::get(&Validators::default()), visit).await?;
    let error = client.status_error(&response);
    let is_ailing = response.status().is_server_error() && response.status() != StatusCode::NOT_IMPLEMENTED;
    if is_ailing || error.wall().is_some() || error.health() == Health::Unknown {
        return Reply::of_wall(error, took);
    }
    Ok(Reply::online("an HTTP answer", took))
}

pub async fn ask_for_task(
    client: &GuardedClient,
    mut url: Url,
    kind: TargetKind,
    visit: &Visit,
) -> Result<Reply, FetchError> {
    let is_1_0 = matches!(kind, TargetKind::A2aJsonRpc | TargetKind::A2aRest);
    let is_rest = matches!(kind, TargetKind::A2aRest | TargetKind::A2a03Rest);
    let mut headers = vec![("accept", "application/json".to_owned())];
    headers.extend(is_1_0.then(|| ("a2a-version", "1.0".to_owned())));
    let outgoing = if is_rest {
        let tasks = if is_1_0 { "tasks" } else { "v1/tasks" };
        url.set_path(&format!("{}/{tasks}/{NO_SUCH_TASK}", url.path().trim_end_matches('/')));
        Outgoing { method: Method::GET, headers, body: None }
    } else {
        let method = if is_1_0 { "GetTask" } else { "tasks/get" };
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": {"id": NO_SUCH_TASK}});
        Outgoing { method: Method::POST, headers, body: Some(call) }
    };
    let (response, took) = timed(client, url, &outgoing, visit).await?;
    let (status, error) = (response.status(), client.status_error(&response));
    if error.wall().is_some() || error.health() == Health::Unknown {
        return Reply::of_wall(error, took);
    }
    let body = if has_media_type(&response, "text/html") {
        Value::Null
    } else {
        json::parse(&visit.room.read_text(response).await?).unwrap_or_default()
    };
    match if is_rest { rest_reply(status, &body) } else { json_rpc_reply(status, &body) } {
        Some(text) => Ok(Reply::online(text, took)),
        None if status.is_success() => {
            Err(FetchError::Unusable("the answer is not A2A, so the address seems wrong".to_owned()))
        }
        None => Err(error),
    }
}

async fn timed(
    client: &GuardedClient,
    url: Url,
    outgoing: &Outgoing,
    visit: &Visit,
) -> Result<(Response, Duration), FetchError> {
    let started = visit.stopwatch.elapsed();
    let response = client.send(url, outgoing, Route::Anywhere, visit).await?;
    Ok((response, visit.stopwatch.elapsed() - started))
}

/// `None` for an answer that shows no agent at work.
fn json_rpc_reply(status: StatusCode, body: &Value) -> Option<String> {
    let is_json_rpc = body.get("jsonrpc").or(body.get("id")).is_some();
    Some(match body["error"]["code"].as_i64().filter(|_| is_json_rpc) {
        Some(TASK_NOT_FOUND) => format!("the error {TASK_NOT_FOUND}: there is no such task, as expected"),
        // An agent that is written by hand may take only messages.
        Some(METHOD_NOT_FOUND) => format!("the error {METHOD_NOT_FOUND}: it speaks JSON-RPC, but keeps no tasks"),
        _ if status.is_server_error() => return None,
        Some(code) => format!("the JSON-RPC error {code}"),
        None if is_json_rpc && body.get("result").is_some() => "a JSON-RPC result".to_owned(),
        None => return None,
    })
}

/// Each SDK and version words the missing task in its own way.
fn rest_reply(status: StatusCode, body: &Value) -> Option<String> {
    let text = body.to_string().replace(NO_SUCH_TASK, "").to_ascii_lowercase();
    let letters = text.replace(|letter: char| !letter.is_ascii_alphabetic(), "");
    if letters.contains("tasknotfound") || text.contains(&TASK_NOT_FOUND.to_string()) {
        Some("there is no such task, as expected".to_owned())
    } else if status.is_client_error() && text.contains("a2a-protocol.org") {
        Some(format!("an A2A error with HTTP {}", status.as_u16()))
    } else {
        (status.is_success() && body["id"] == NO_SUCH_TASK).then(|| "a task".to_owned())
    }
}
