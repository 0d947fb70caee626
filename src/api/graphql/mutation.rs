//! The mutations: refreshing one agent on request, and publishing one.

use std::sync::Arc;

use async_graphql::{Context, ID, Json, Object, SimpleObject};
use serde_json::Value;

use super::Scope;
use super::agent::AgentNode;
use super::engine::lists::List;
use crate::agent::chain_name;
use crate::catalogue::Refreshed;
use crate::catalogue::error::{Result, bad_input};
use crate::document::{AgentUri, Assembled};
use crate::text::printable::excerpt;

/// How a refresh went.
#[derive(SimpleObject)]
struct IndexAgentResult {
    /// False for an unknown agent, a failed fetch, the rate limit, or if nothing could be re-read.
    success: bool,
    /// What happened, in words.
    message: String,
    /// Display names of the chains that had the agent.
    processed_chains: Vec<String>,
    /// Why a chain could not be read. The documents are fetched all the same.
    chain_errors: Vec<String>,
    /// Why a registration, card or tool list could not be fetched.
    document_errors: Vec<String>,
    /// Whether any address was asked. False under `--no-fetch`, and for an agent with nothing to fetch.
    has_fetched: bool,
}

impl IndexAgentResult {
    fn new(id: &str, refreshed: Refreshed, may_fetch: bool) -> Self {
        let Refreshed { chain_ids, chain_errors, document_errors, refusals, has_fetched, .. } = refreshed;
        let failures = [refusals, document_errors.clone()].concat().join("; ");
        let of_chains = chain_errors.join("; ");
        let (success, message) = match (!chain_ids.is_empty(), failures.is_empty(), of_chains.is_empty()) {
            (_, false, true) => (false, failures),
            (_, false, false) => (false, format!("{of_chains}; {failures}")),
            (false, true, true) => (false, format!("agent {id} was not found")),
            (false, true, false) => {
                (false, format!("agent {id} is not stored, and its chain could not be read: {of_chains}"))
            }
            (true, true, true) if may_fetch => (true, format!("agent {id} was refreshed")),
            (true, true, true) => {
                (true, format!("agent {id} was re-read, but nothing was fetched, as the server runs with --no-fetch"))
            }
            (true, true, false) if has_fetched => (
                true,
                format!("the documents of agent {id} were refreshed, but its chain could not be read: {of_chains}"),
            ),
            (true, true, false) => (false, of_chains),
        };
        let processed_chains = chain_ids.into_iter().map(chain_name).collect();
        Self { success, message, processed_chains, chain_errors, document_errors, has_fetched }
    }
}

/// An agent that has just been published.
#[derive(SimpleObject)]
struct PublishResult {
    /// With what its addresses have answered.
    agent: AgentNode,
    /// What `agentdex check` would warn of, and what could not be fetched.
    warnings: List<String>,
    /// False if it replaced what was published before. A card without an id is known by its name and address.
    is_new: bool,
}

#[derive(Default)]
pub struct Mutation;

/// Everything that can be asked of the indexer.
#[Object]
impl Mutation {
    /// Re-reads one agent now (token, registration, card), and answers once the result is searchable.
    async fn index_agent(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The token id in decimal, or the off-chain id.")] agent_id: String,
        #[graphql(desc = "The chain. Without it, every chain that is followed or has this id.")] chain_id: Option<i64>,
    ) -> Result<IndexAgentResult> {
        let Scope { app, caller, .. } = &**Scope::of(ctx);
        let refreshed = app
            .catalogue
            .refresh(&caller.permit, &agent_id, chain_id, |key| app.access.may_refresh(caller, key))
            .await?;
        caller.note_write(refreshed.is_searchable);
        Ok(IndexAgentResult::new(&excerpt(&agent_id), refreshed, !app.settings().no_fetch))
    }

    /// Adds or updates one agent, and answers once it is searchable. It takes a write key, or open registration.
    async fn publish_agent(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "Of an A2A agent or its card, of an MCP server, or of a registration.")] url: Option<String>,
        #[graphql(desc = "In place of `url`: one entry that `import` reads, as JSON or as its text.")] document: Option<
            Json<Value>,
        >,
    ) -> Result<PublishResult> {
        let Scope { app, caller, .. } = &**Scope::of(ctx);
        let author = app.access.may_publish(caller)?;
        app.check_room_for_write()?;
        let text = match (url, document.map(|document| document.0)) {
            (Some(url), None) if matches!(AgentUri::read(&url), AgentUri::Remote(_)) => {
                Value::from(vec![url.trim()]).to_string()
            }
            (Some(_), None) => return Err(bad_input("`url` is not an http, https, ipfs or ar URL")),
            (None, Some(Value::String(text))) => text,
            (None, Some(document)) => document.to_string(),
            _ => return Err(bad_input("give either `url` or `document`")),
        };
        let publication = app.catalogue.publish(&caller.permit, author, text).await?;
        caller.note_write(publication.is_searchable);
        let Assembled { agent, documents } = publication.assembled;
        let agent = AgentNode::from_feed(Arc::new(agent), Arc::new(documents), publication.seq);
        Ok(PublishResult { agent, warnings: publication.warnings.into(), is_new: publication.is_new })
    }

    /// Takes back what was published. False if nothing was; what an import or a source gave stays.
    async fn unpublish_agent(&self, ctx: &Context<'_>, #[graphql(desc = "`CHAIN:AGENTID`.")] id: ID) -> Result<bool> {
        let Scope { app, caller, .. } = &**Scope::of(ctx);
        let author = app.access.may_write(caller)?;
        app.check_room_for_write()?;
        let key = id.trim().parse().map_err(|error| bad_input(format!("`id`: {error}")))?;
        let (was_published, is_searchable) = app.catalogue.unpublish(author, key).await?;
        caller.note_write(is_searchable);
        Ok(was_published)
    }
}
