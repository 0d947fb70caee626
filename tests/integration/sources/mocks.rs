//! One list of agents, served in the ways of each kind of source, with faults to switch on.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use axum::extract::Query;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use parking_lot::{Mutex, MutexGuard};
use tokio_util::task::AbortOnDropHandle;

use crate::support::*;

pub const SECRET: &str = "sekrit-token";
const PAGE_SIZE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// An Agentic Trust discovery server.
    Graphql,
    Subgraph,
    McpRegistry,
    /// A list like a2aregistry.org's.
    File,
}

pub const KINDS: [Kind; 4] = [Kind::Graphql, Kind::Subgraph, Kind::McpRegistry, Kind::File];

/// What happens to every page after the first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Throttles,
    Fails,
    SendsHtml,
    IsCutOff,
    Loops,
    Hangs,
}

#[derive(Clone)]
pub struct Listed {
    pub name: String,
    pub updated_at: i64,
    pub is_deleted: bool,
}

pub struct State {
    kind: Kind,
    pub agents: BTreeMap<u64, Listed>,
    pub fault: Option<Fault>,
    pub first_pages: usize,
    pub later_pages: usize,
    pub entries_served: usize,
    pub authorization: Option<String>,
}

/// The quoted text or the number after `name` in a GraphQL query.
fn argument<'a>(query: &'a str, name: &str) -> Option<&'a str> {
    query.split_once(name)?.1.split([',', '}', ')']).next().map(|value| value.trim().trim_matches('"'))
}

fn time(seconds: i64) -> String {
    jiff::Timestamp::from_second(seconds).unwrap().to_string()
}

impl State {
    pub fn put(&mut self, id: u64, name: &str, updated_at: i64) {
        self.agents.insert(id, Listed { name: name.to_owned(), updated_at, is_deleted: false });
    }

    fn entry(&self, id: u64, Listed { name, updated_at, is_deleted }: &Listed) -> Value {
        match self.kind {
            Kind::Graphql => {
                json!({"chainId": 1, "agentId": id.to_string(), "agentName": name, "atiOverallScore": 7, "metadata": []})
            }
            Kind::Subgraph => json!({
                "id": format!("1:{id}"), "chainId": "1", "agentId": id.to_string(), "updatedAt": updated_at.to_string(),
                "registrationFile": {"name": name, "mcpEndpoint": null, "a2aSkills": []},
            }),
            Kind::McpRegistry => json!({
                "server": {"name": format!("test.example/{id}"), "title": name, "description": "d", "version": "1.0.0"},
                "_meta": {"io.modelcontextprotocol.registry/official": {
                    "status": if *is_deleted { "deleted" } else { "active" }, "updatedAt": time(*updated_at), "isLatest": true,
                }},
            }),
            Kind::File => json!({
                "id": "00000000-0000-4000-8000-000000000001", "wellKnownURI": format!("https://{id}.invalid/.well-known/agent.json"),
                "name": name, "url": format!("https://{id}.invalid/"), "skills": [], "uptime_percentage": self.first_pages,
            }),
        }
    }

    /// `None` if the answer never comes.
    fn answer(&mut self, parameters: &HashMap<String, String>, query: &str) -> Option<Response> {
        if self.kind == Kind::Graphql && query.contains("endCursor") {
            let errors =
                json!({"errors": [{"message": "Cannot query field \"endCursor\" on type \"AgentSearchResult\"."}]});
            return Some((StatusCode::BAD_REQUEST, Json(errors)).into_response());
        }
        if self.kind == Kind::McpRegistry && parameters.is_empty() {
            // The latest version of a server that is deleted.
            return Some(StatusCode::NOT_FOUND.into_response());
        }
        assert!(
            self.kind != Kind::McpRegistry
                || parameters.contains_key("version") != parameters.contains_key("updated_since")
        );
        let since = match parameters.get("updated_since") {
            Some(text) => Some(text.parse::<jiff::Timestamp>().unwrap().as_second()),
            None => argument(query, "updatedAt_gte:").map(|text| text.parse().unwrap()),
        };
        let shows_deleted = since.is_some() && self.kind == Kind::McpRegistry;
        let is_wanted = |agent: &Listed| (shows_deleted || !agent.is_deleted) && Some(agent.updated_at) >= since;
        let all: Vec<Value> = self
            .agents
            .iter()
            .filter(|(_, agent)| is_wanted(agent))
            .map(|(id, agent)| self.entry(*id, agent))
            .collect();
        let mut start: usize = match self.kind {
            Kind::Graphql => argument(query, "skip:").unwrap().parse().unwrap(),
            Kind::Subgraph => all.partition_point(|agent| agent["id"].as_str() <= argument(query, "id_gt:")),
            Kind::McpRegistry => {
                parameters.get("cursor").map_or(0, |cursor| cursor.trim_start_matches("a/b&").parse().unwrap())
            }
            Kind::File => parameters.get("offset").map_or(0, |offset| offset.parse().unwrap()),
        };
        *(if start == 0 { &mut self.first_pages } else { &mut self.later_pages }) += 1;
        let fault = self.fault.filter(|_| start > 0);
        match fault {
            Some(Fault::Throttles) => {
                return Some((StatusCode::TOO_MANY_REQUESTS, [("retry-after", "600")]).into_response());
            }
            Some(Fault::Fails) => {
                return Some(
                    (StatusCode::BAD_GATEWAY, Json(json!({"detail": format!("no {SECRET}")}))).into_response(),
                );
            }
            Some(Fault::SendsHtml) => return Some("<html>".into_response()),
            Some(Fault::Hangs) => return None,
            Some(Fault::Loops) => start = 0,
            Some(Fault::IsCutOff) | None => {}
        }
        let end = all.len().min(start + PAGE_SIZE);
        let (page, has_more) = (&all[start..end], end < all.len());
        self.entries_served += page.len();
        let body = match self.kind {
            Kind::Graphql => {
                json!({"data": {"searchAgentsGraph": {"total": all.len(), "hasMore": has_more, "agents": page}}})
            }
            Kind::Subgraph => json!({"data": {"agents": page, "_meta": {"hasIndexingErrors": false}}}),
            Kind::McpRegistry => {
                json!({"servers": page, "metadata": {"nextCursor": has_more.then(|| format!("a/b&{end}"))}})
            }
            Kind::File => json!({"agents": page, "total": all.len(), "limit": PAGE_SIZE, "offset": start}),
        };
        let text = body.to_string();
        Some(
            text[..if fault == Some(Fault::IsCutOff) { text.len() / 2 } else { text.len() }].to_owned().into_response(),
        )
    }
}

pub struct Mock {
    url: String,
    state: Arc<Mutex<State>>,
    _task: AbortOnDropHandle<std::io::Result<()>>,
}

impl Mock {
    /// With the agents 10 to 19, which were changed a day apart.
    pub async fn start(kind: Kind) -> Self {
        let mut state = State {
            kind,
            agents: BTreeMap::new(),
            fault: None,
            first_pages: 0,
            later_pages: 0,
            entries_served: 0,
            authorization: None,
        };
        (10..20).for_each(|id| state.put(id, &format!("agent {id}"), NOW - 86_400 * (400 - id as i64)));
        let state = Arc::new(Mutex::new(state));
        let shared = state.clone();
        let serve = move |Query(parameters): Query<HashMap<String, String>>, headers: HeaderMap, body: String| {
            let request: Value = body.parse().unwrap_or_default();
            let mut state = shared.lock();
            state.authorization = headers.get("authorization").map(|value| value.to_str().unwrap().to_owned());
            let answer = state.answer(&parameters, request["query"].as_str().unwrap_or_default());
            async move {
                match answer {
                    Some(answer) => answer,
                    None => std::future::pending().await,
                }
            }
        };
        let (origin, task) = host::listen(Router::new().fallback(serve)).await;
        Self { url: format!("{origin}/{SECRET}"), state, _task: task }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub fn settings(&self, name: &str) -> String {
        let kind = match self.state().kind {
            Kind::Graphql => "graphql",
            Kind::Subgraph => "subgraph",
            Kind::McpRegistry => "mcp-registry",
            Kind::File => "file",
        };
        format!("[[source]]\nname = {name:?}\nkind = {kind:?}\nurl = {:?}\n", self.url)
    }

    /// Of the agents that are not deleted, sorted.
    pub fn names(&self) -> Value {
        sorted(
            &self.state().agents.values().filter(|agent| !agent.is_deleted).map(|agent| agent.name.clone()).collect(),
        )
    }
}
