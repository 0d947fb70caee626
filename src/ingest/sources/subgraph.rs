//! Pulls from an agent0 ERC-8004 subgraph.

use serde_json::{Value, json};

use super::error::{PullError, Result, bad_page};
use super::optional::Optional;
use super::remote::{PageSize, Remote};
use super::walk::{Ending, Walk};
use crate::document::json;

const PAGE_SIZE: usize = 1000;
const OVERLAP_SECONDS: i64 = 3600;
const TOKEN_FIELDS: &str = "id chainId agentId agentURI owner agentWallet createdAt updatedAt totalFeedback";
const REGISTRATION_FIELDS: &str = "cid name description image active x402Support supportedTrusts did \
    a2aEndpoint mcpEndpoint webEndpoint a2aSkills oasfSkills oasfDomains mcpTools mcpPrompts mcpResources";

/// What this deployment has not refused so far.
struct Dialect {
    /// Without them, a registration is fetched from its URI.
    registration: Option<Optional>,
    arguments: Optional,
    meta: Optional,
}

impl Dialect {
    fn query(&self, first: usize, conditions: &str) -> String {
        let registration = self.registration.iter().map(|fields| format!("registrationFile {{ {} }}", fields.text()));
        format!(
            "{{ agents(first: {first}, orderBy: id, orderDirection: asc, where: {{{conditions}}} {}) {{ {TOKEN_FIELDS} {} }} \
             _meta {{ hasIndexingErrors {} }} }}",
            self.arguments.text(),
            String::from_iter(registration),
            self.meta.text()
        )
    }

    /// False if there is nothing left to do without.
    fn adapt_to(&mut self, message: &str) -> bool {
        self.arguments.leave_out(message)
            || self.meta.leave_out(message)
            || self.registration.as_mut().is_some_and(|fields| fields.leave_out(message))
            || self.registration.take().is_some()
    }
}

fn text_in(object: &str, path: &[&str]) -> String {
    json::member(object, path).trim_matches('"').to_owned()
}

/// `highest_block` is the newest that any earlier pull has seen.
pub async fn walk(
    remote: &Remote,
    walk: &mut Walk<'_>,
    checkpoint: Option<Value>,
    highest_block: Option<i64>,
) -> Result<Ending> {
    walk.is_public = true;
    let since = checkpoint.as_ref().and_then(Value::as_i64);
    let changes = since.map(|time| format!(", updatedAt_gte: \"{time}\"")).unwrap_or_default();
    let mut dialect = Dialect {
        registration: Some(Optional::new(REGISTRATION_FIELDS.split_whitespace())),
        // Without this, graph-node withholds all data after an indexing error.
        arguments: Optional::new(["subgraphError: allow"]),
        meta: Optional::new(["block { number }"]),
    };
    let size = PageSize::new(PAGE_SIZE);
    let started_at = walk.now();
    let mut last_id = String::new();
    let mut newest_change = None;
    let mut newest_block = highest_block;
    let mut lags = false;
    loop {
        let conditions = format!("id_gt: {}{changes}", json!(last_id));
        let data = match remote.page(&size, |first| remote.query(dialect.query(first, &conditions))).await {
            Err(PullError::UnknownField(message)) if dialect.adapt_to(&message) => continue,
            answer => answer?,
        };
        if json::member(&data, &["_meta", "hasIndexingErrors"]) == "true" {
            walk.tally.mark_incomplete("the subgraph has indexing errors");
        }
        let block: Option<i64> = text_in(&data, &["_meta", "block", "number"]).parse().ok();
        if let Some((block, highest)) = block.zip(highest_block).filter(|(block, highest)| block < highest) {
            walk.tally.mark_incomplete(format!("the subgraph is at block {block}, and was at block {highest} before"));
            lags = true;
        }
        if let Some(block) = block.filter(|_| block > newest_block) {
            walk.note_block(block).await?;
            newest_block = Some(block);
        }
        let agents = json::member(&data, &["agents"]);
        walk.store_page(agents, "agents").await?;
        // An indexer may give fewer than were asked for, so only an empty page is the end.
        let Some(last) = json::parts(agents).last() else { break };
        let times = json::parts(agents).filter_map(|agent| text_in(agent.get(), &["updatedAt"]).parse::<i64>().ok());
        newest_change = newest_change.max(times.max());
        last_id =
            serde_json::from_str(json::member(last.get(), &["id"])).map_err(|_| bad_page("an agent has no `id`"))?;
        walk.tally.turn_page(&last_id)?;
    }
    if lags {
        return Ok(Ending { is_whole: false, checkpoint });
    }
    // The subgraph's own times count, since it may lag. An agent on an early page may have changed during the walk.
    let margin = walk.now() - started_at + OVERLAP_SECONDS;
    let next_since = newest_change.map(|time| time.min(started_at).saturating_sub(margin).max(0)).max(since);
    Ok(Ending { is_whole: since.is_none(), checkpoint: next_since.map(Value::from) })
}
