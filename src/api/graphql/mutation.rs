//! `indexAgent`: refreshes one agent on request.

use std::collections::BTreeSet;

use async_graphql::{Context, Object, SimpleObject};

use super::Scope;
use crate::agent::{AgentId, AgentKey, Facet, Filter, Search};
use crate::api::error::{Kind, Result};
use crate::printable::excerpt;
use crate::settings::chain_name;

const MAX_CHAINS: usize = 32;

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
        let mut chains = BTreeSet::from_iter(chain_id);
        if chain_id.is_none() {
            let with_id = Search {
                filter: Filter::has(Facet::Id, &AgentId::canonical(&agent_id)),
                first: MAX_CHAINS,
                ..Search::default()
            };
            chains.extend(app.catalogue.search(with_id).await?.hits.iter().map(|hit| hit.agent.key.chain_id));
            chains.extend(app.refresher.chains.iter().map(|chain| chain.id()));
        }
        let (mut processed_chains, mut failures) = (Vec::new(), Vec::new());
        for key in chains.into_iter().filter_map(|chain_id| AgentKey::new(chain_id, &agent_id).ok()) {
            if let Err(refusal) = app.access.may_refresh(caller, &key) {
                failures.push(refusal.message);
                continue;
            }
            let (app, chain_id) = (app.clone(), key.chain_id);
            // A task of its own, so that a caller who hangs up leaves no lease behind.
            let refreshed = tokio::spawn(async move { app.refresher.refresh(&key).await }).await;
            if let Some(faults) = refreshed.map_err(|_| Kind::Internal.because("the refresh failed unexpectedly"))?? {
                processed_chains.push(chain_name(chain_id));
                failures.extend(faults);
            }
        }
        app.catalogue.await_searchable(caller, None).await?;
        let success = failures.is_empty() && !processed_chains.is_empty();
        let id = excerpt(&agent_id);
        let message = match (success, failures.is_empty()) {
            (true, _) if app.settings.no_fetch => {
                format!("agent {id} was re-read, but nothing was fetched, as the server runs with --no-fetch")
            }
            (true, _) => format!("agent {id} was refreshed"),
            (false, true) => format!("agent {id} was not found"),
            (false, false) => failures.join("; "),
        };
        Ok(IndexAgentResult { success, message, processed_chains })
    }
}
