//! Pulls from another agentdex, or from an Agentic Trust discovery server.

use serde_json::{Value, json};

use super::error::{PullError, Result, bad_page};
use super::optional::Optional;
use super::remote::{PageSize, Remote};
use super::walk::{Ending, Walk};
use crate::document::json;

const PAGE_SIZE: usize = 200;
/// What a server without `exportAgents` may have. `agentCardReadAt` is left out, since it would rewrite every agent at every pull.
const FIELDS: &str = "agentName agentAccount agentIdentityOwnerAccount eoaAgentIdentityOwnerAccount \
    eoaAgentAccount agentCategory agentUri createdAtBlock createdAtTime updatedAtTime type description image a2aEndpoint \
    did mcp x402support active supportedTrust rawJson agentCardJson feedbackCount feedbackAverageScore \
    validationPendingCount validationCompletedCount validationRequestedCount initiatedAssociationCount \
    approvedAssociationCount atiOverallScore atiOverallConfidence atiVersion atiComputedAt atiBundleJson trustLedgerScore \
    trustLedgerBadgeCount trustLedgerOverallRank trustLedgerCapabilityRank";

/// Tries the ways to page from the fullest to the plainest.
pub async fn walk(remote: &Remote, walk: &mut Walk<'_>) -> Result<Ending> {
    let mut walked = by_export(remote, walk).await;
    for uses_cursor in [true, false] {
        if matches!(walked, Err(PullError::UnknownField(_))) {
            walked = by_search(remote, walk, uses_cursor).await;
        }
    }
    walked.map(|()| Ending { is_whole: true, checkpoint: None })
}

fn value_in(page: &str, name: &str) -> Value {
    json::parse(json::member(page, &[name])).unwrap_or_default()
}

async fn by_export(remote: &Remote, walk: &mut Walk<'_>) -> Result<()> {
    let size = PageSize::new(PAGE_SIZE);
    let puller = json!(walk.store.catalogue_id().await?);
    let mut cursor = Value::Null;
    loop {
        let query = |first| {
            format!(
                "{{ exportAgents(first: {first}, after: {cursor}, puller: {puller}) {{ endCursor passedOver records }} }}"
            )
        };
        let data = remote.page(&size, |first| remote.query(query(first))).await?;
        let page = json::member(&data, &["exportAgents"]);
        if page == "null" && cursor.is_null() {
            return Err(PullError::UnknownField("it has no `exportAgents`".to_owned()));
        }
        walk.store_page(json::member(page, &["records"]), "records").await?;
        walk.tally.note_others(value_in(page, "passedOver").as_u64().unwrap_or(0));
        cursor = value_in(page, "endCursor");
        match &cursor {
            Value::Null => return Ok(()),
            cursor => walk.tally.turn_page(&cursor.to_string())?,
        }
    }
}

/// An agent of a registry protocol lives by its lease on that server, so it is not taken.
async fn by_search(remote: &Remote, walk: &mut Walk<'_>, uses_cursor: bool) -> Result<()> {
    let of_agentdex = if uses_cursor { "agentRegistry a2aSkills health" } else { "" };
    let names = FIELDS.split_whitespace().chain(of_agentdex.split_whitespace());
    let mut fields = Optional::new(names.chain(["metadata { key valueText }"]));
    let size = PageSize::new(PAGE_SIZE);
    let mut cursor = Value::Null;
    let mut skip = 0;
    loop {
        let (place, paging) = if uses_cursor {
            (format!("where: {{origin_in: [CHAIN, IMPORT]}}, after: {cursor}, orderDirection: ASC"), "endCursor")
        } else {
            (format!("skip: {skip}"), "total")
        };
        let selection = format!("hasMore {paging} agents {{ chainId agentId {} }}", fields.text());
        let query = |first| format!("{{ searchAgentsGraph(first: {first}, {place}) {{ {selection} }} }}");
        let data = match remote.page(&size, |first| remote.query(query(first))).await {
            Err(PullError::UnknownField(message)) if fields.leave_out(&message) => continue,
            answer => answer?,
        };
        let page = json::member(&data, &["searchAgentsGraph"]);
        let said = value_in(page, paging);
        if !uses_cursor {
            walk.tally.note_total(said.as_u64().ok_or_else(|| bad_page("it has no `total`"))?);
        }
        skip += walk.store_page(json::member(page, &["agents"]), "agents").await?;
        if !value_in(page, "hasMore").as_bool().ok_or_else(|| bad_page("it has no `hasMore`"))? {
            walk.tally.check_total();
            return Ok(());
        }
        if uses_cursor {
            walk.tally.turn_page(said.as_str().ok_or_else(|| bad_page("it has more, but no `endCursor`"))?)?
        } else {
            walk.tally.turn_page(&skip.to_string())?
        }
        cursor = said;
    }
}
