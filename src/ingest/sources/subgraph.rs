//! Pulls from an agent0 ERC-8004 subgraph.

use serde_json::{Value, json};

use super::error::{PullError, Result, bad_page};
use super::remote::Remote;
use super::walk::{Ending, Walk};

const PAGE_SIZE: usize = 1000;
const OVERLAP_SECONDS: i64 = 3600;
const TOKEN_FIELDS: &str = "id chainId agentId agentURI owner agentWallet createdAt updatedAt totalFeedback";
const REGISTRATION_FIELDS: &str = "registrationFile { name description image active x402Support supportedTrusts did \
    a2aEndpoint mcpEndpoint webEndpoint a2aSkills oasfSkills oasfDomains mcpTools mcpPrompts mcpResources }";

pub async fn walk(remote: &Remote, walk: &mut Walk<'_>, checkpoint: Option<Value>) -> Result<Ending> {
    let since = checkpoint.as_ref().and_then(Value::as_i64);
    // Deployments differ in the fields of a registration. Without them, it is fetched from its URI.
    match walk_with(remote, walk, since, REGISTRATION_FIELDS).await {
        Err(PullError::UnknownField(_)) => walk_with(remote, walk, since, "").await,
        walked => walked,
    }
}

async fn walk_with(remote: &Remote, walk: &mut Walk<'_>, since: Option<i64>, more_fields: &str) -> Result<Ending> {
    let changes = since.map(|time| format!(", updatedAt_gte: \"{time}\"")).unwrap_or_default();
    let (started_at, mut last_id, mut newest) = (walk.now(), String::new(), None);
    loop {
        let arguments = format!(
            "first: {PAGE_SIZE}, orderBy: id, orderDirection: asc, where: {{id_gt: {}{changes}}}",
            json!(last_id)
        );
        let query =
            format!("{{ agents({arguments}) {{ {TOKEN_FIELDS} {more_fields} }} _meta {{ hasIndexingErrors }} }}");
        let data = remote.query(&query).await?;
        if data["_meta"]["hasIndexingErrors"] == true {
            walk.doubt("the subgraph has indexing errors".to_owned());
        }
        let agents = walk.store_page(&data["agents"], "agents").await?;
        // An indexer may give fewer than were asked for, so only an empty page is the end.
        let Some(last) = agents.last() else { break };
        let times = agents.iter().filter_map(|agent| agent["updatedAt"].as_str()?.parse::<i64>().ok());
        newest = newest.max(times.max());
        last["id"].as_str().ok_or_else(|| bad_page("an agent has no `id`"))?.clone_into(&mut last_id);
        walk.turn_page(&last_id)?;
    }
    // The subgraph's own times count, since it may lag. An agent on an early page may have changed during the walk.
    let margin = walk.now() - started_at + OVERLAP_SECONDS;
    let next_since = newest.map(|time| time.min(started_at).saturating_sub(margin).max(0)).max(since);
    Ok(Ending { is_whole: since.is_none(), checkpoint: next_since.map(Value::from) })
}
