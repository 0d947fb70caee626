//! `indexAgent`: refreshes one agent on request.

use async_graphql::{Context, Object, SimpleObject};

use super::Scope;
use crate::catalogue::error::Result;
use crate::printable::excerpt;
use crate::settings::chain_name;

/// How a refresh went.
#[derive(SimpleObject)]
struct IndexAgentResult {
    /// False for an unknown agent, a failed fetch or the rate limit.
    success: bool,
    /// What happened, in words.
    message: String,
    /// Display names of the chains that had the agent.
    processed_chains: Vec<String>,
}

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
        let refreshed = app.catalogue.refresh(&agent_id, chain_id, |key| app.access.may_refresh(caller, key)).await?;
        caller.note_write(refreshed.is_searchable);
        let failures = refreshed.failures;
        let processed_chains: Vec<String> = refreshed.chain_ids.into_iter().map(chain_name).collect();
        let success = failures.is_empty() && !processed_chains.is_empty();
        let id = excerpt(&agent_id);
        let message = match (success, failures.is_empty()) {
            (true, _) if app.settings().no_fetch => {
                format!("agent {id} was re-read, but nothing was fetched, as the server runs with --no-fetch")
            }
            (true, _) => format!("agent {id} was refreshed"),
            (false, true) => format!("agent {id} was not found"),
            (false, false) => failures.join("; "),
        };
        Ok(IndexAgentResult { success, message, processed_chains })
    }
}
