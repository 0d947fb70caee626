//! Asks an MCP server whether it is there, and for its tools. It never calls one.

mod conversation;
mod events;

use std::collections::HashSet;
use std::time::Duration;

use serde_json::{Value, json};
use url::Url;

use self::conversation::Conversation;
use super::client::GuardedClient;
use super::error::FetchError;
use super::probe::{METHOD_NOT_FOUND, Reply};
use super::visit::Visit;
use crate::agent::Health;
use crate::document::ToolList;
use crate::store::McpWay;
use crate::text::digest::digest;
use crate::text::printable::shortened;

/// From this version on, there is no handshake.
const STATELESS_VERSION: &str = "2026-07-28";
const HANDSHAKE_VERSION: &str = "2025-06-18";
const CARD_ENDING: &str = "/server-card";
const MAX_PAGES: usize = 200;

pub struct Asked {
    pub way: McpWay,
    pub reply: Reply,
    /// `None` if they were not wanted, or are behind a wall.
    pub tools: Option<ToolList>,
}

pub struct Server<'a> {
    pub client: &'a GuardedClient,
    pub url: Url,
    pub visit: &'a Visit,
}

impl Server<'_> {
    /// Tries each way, beginning with the one that worked last.
    pub async fn list_tools(&self, last_way: Option<McpWay>) -> Result<Asked, FetchError> {
        match (self.try_each_way(last_way).await, self.url.as_str().strip_suffix(CARD_ENDING)) {
            // Such a card lies directly below its server, which may be there without it.
            (Err(error), Some(server)) if error.has_status(&[404]) => {
                let (reply, tools) = described(&json!({"remotes": [{"url": server}]}), &self.url)?;
                Ok(Asked { way: McpWay::Get, reply, tools })
            }
            (asked, _) => asked,
        }
    }

    async fn try_each_way(&self, last_way: Option<McpWay>) -> Result<Asked, FetchError> {
        let path = self.url.path().to_ascii_lowercase();
        let is_document = [".json", CARD_ENDING].iter().any(|ending| path.ends_with(ending));
        let mut ways =
            if is_document { vec![McpWay::Get] } else { vec![McpWay::Stateless, McpWay::Handshake, McpWay::Get] };
        ways.sort_by_key(|way| Some(*way) != last_way);
        let mut walled = None;
        let mut failures = Vec::new();
        for way in ways {
            match self.ask(way, true).await {
                // A host that keeps its server behind a login may still describe it in the open.
                Ok(asked) if asked.reply.wall.is_some() => walled = walled.or(Some(asked)),
                Ok(asked) => return Ok(asked),
                // An older server may hang, or crash its worker, on a request that comes before the handshake.
                Err(error) if error.concerns_address() || (way != McpWay::Stateless && error.concerns_host()) => {
                    return walled
                        .filter(|_| !matches!(error, FetchError::NoRoom | FetchError::Paused { .. }))
                        .ok_or(error);
                }
                Err(error) => failures.push((way, error)),
            }
        }
        // Most servers want the handshake, so its failure says the most, unless another way has worked.
        let telling = failures.into_iter().min_by_key(|(way, _)| (Some(*way) != last_way, *way != McpWay::Handshake));
        walled.ok_or_else(|| telling.map_or_else(not_mcp, |(_, error)| error))
    }

    /// Each way has the time of one fetch.
    pub async fn ask(&self, way: McpWay, wants_tools: bool) -> Result<Asked, FetchError> {
        let mut talk = Conversation::new(self.client, self.url.clone(), self.visit);
        let asking = async {
            match way {
                McpWay::Stateless => without_handshake(&mut talk, wants_tools).await,
                McpWay::Handshake => with_handshake(&mut talk, "", wants_tools).await,
                McpWay::Get => match talk.open().await? {
                    Some(document) => described(&document, talk.url()),
                    None => with_handshake(&mut talk, " over SSE", wants_tools).await,
                },
            }
        };
        let answer = self.visit.stopwatch.in_time(asking).await;
        let took = talk.took();
        talk.end().await;
        match answer {
            Ok((reply, tools)) => Ok(Asked { way, reply: Reply { took, ..reply }, tools }),
            Err(error) => Ok(Asked { way, reply: Reply::of_wall(error, took)?, tools: None }),
        }
    }
}

type Answer = (Reply, Option<ToolList>);

/// A server card, or another JSON document with `tools`. Nobody can call it, so it says nothing of health.
fn described(document: &Value, url: &Url) -> Result<Answer, FetchError> {
    let reply =
        Reply { health: Health::Unknown, ..Reply::online("a document that describes a server", Duration::ZERO) };
    Ok((reply, Some(ToolList::described(document, url)?)))
}

async fn without_handshake(talk: &mut Conversation<'_>, wants_tools: bool) -> Result<Answer, FetchError> {
    talk.speak_stateless(STATELESS_VERSION);
    let reply = Reply::online(format!("MCP {STATELESS_VERSION}"), Duration::ZERO);
    let params = json!({"_meta": {
        "io.modelcontextprotocol/protocolVersion": STATELESS_VERSION,
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": client_info(),
    }});
    if !wants_tools {
        return match talk.call("server/discover", params).await {
            Ok(_) | Err(FetchError::Rpc(METHOD_NOT_FOUND)) => Ok((reply, None)),
            Err(error) => Err(error),
        };
    }
    match read_pages(talk, params.clone()).await {
        Err(FetchError::Rpc(METHOD_NOT_FOUND)) if has_no_tools(&talk.call("server/discover", params).await?) => {
            Ok((reply, Some(ToolList::default())))
        }
        listed => Ok((reply, Some(listed?))),
    }
}

async fn with_handshake(talk: &mut Conversation<'_>, transport: &str, wants_tools: bool) -> Result<Answer, FetchError> {
    let params = json!({"protocolVersion": HANDSHAKE_VERSION, "capabilities": {}, "clientInfo": client_info()});
    let server = talk.call("initialize", params).await?;
    let is_plain = |version: &&str| version.len() <= 32 && version.bytes().all(|byte| byte.is_ascii_graphic());
    let version = server["protocolVersion"].as_str().filter(is_plain).unwrap_or(HANDSHAKE_VERSION);
    talk.speak(version);
    let about = &server["serverInfo"];
    let server_name = about["title"].as_str().or(about["name"].as_str()).map(|name| shortened(name, 200));
    let reply = Reply { server_name, ..Reply::online(format!("MCP {version}{transport}"), Duration::ZERO) };
    if !wants_tools {
        return Ok((reply, None));
    }
    talk.notify("notifications/initialized").await?;
    match read_pages(talk, json!({})).await {
        Err(FetchError::Rpc(_) | FetchError::Unusable(_)) if has_no_tools(&server) => {
            Ok((reply, Some(ToolList::default())))
        }
        listed => Ok((reply, Some(listed?))),
    }
}

fn has_no_tools(server: &Value) -> bool {
    server["capabilities"].is_object() && server["capabilities"].get("tools").is_none()
}

async fn read_pages(talk: &mut Conversation<'_>, mut params: Value) -> Result<ToolList, FetchError> {
    let mut list = ToolList::default();
    let mut cursors = HashSet::new();
    while !list.is_cut_short() {
        let page = match talk.call("tools/list", params.clone()).await {
            // An empty cursor is a cursor, but older servers mean the end by it, and may refuse it.
            Err(error) if params["cursor"] == "" && !error.concerns_host() => break,
            page => page?,
        };
        list.add_page(&page)?;
        talk.visit.room.make(list.bytes())?;
        let Some(cursor) = page["nextCursor"].as_str().filter(|cursor| cursors.insert(digest(cursor))) else { break };
        if cursors.len() == MAX_PAGES {
            list.cut_short();
        }
        params["cursor"] = cursor.into();
    }
    Ok(list)
}

fn client_info() -> Value {
    json!({"name": "agentdex", "version": env!("CARGO_PKG_VERSION")})
}

fn not_mcp() -> FetchError {
    FetchError::Unusable("the answer is not MCP: it has no JSON-RPC `result`".to_owned())
}
