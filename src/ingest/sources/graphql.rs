//! Pulls from another agentdex, or from an Agentic Trust discovery server.

use serde_json::Value;

use super::error::{PullError, Result, bad_page};
use super::remote::Remote;
use super::walk::{Ending, Walk};

const PAGE_SIZE: usize = 200;
/// What both servers have. `agentCardReadAt` is left out, since it would rewrite every agent at every pull.
const FIELDS: &str = "chainId agentId agentName agentAccount agentIdentityOwnerAccount eoaAgentIdentityOwnerAccount \
    eoaAgentAccount agentCategory agentUri createdAtBlock createdAtTime updatedAtTime type description image a2aEndpoint \
    did mcp x402support active supportedTrust rawJson agentCardJson feedbackCount feedbackAverageScore \
    validationPendingCount validationCompletedCount validationRequestedCount initiatedAssociationCount \
    approvedAssociationCount atiOverallScore atiOverallConfidence atiVersion atiComputedAt atiBundleJson trustLedgerScore \
    trustLedgerBadgeCount trustLedgerOverallRank trustLedgerCapabilityRank metadata { key valueText }";

pub async fn walk(remote: &Remote, walk: &mut Walk<'_>) -> Result<Ending> {
    match by_cursor(remote, walk).await {
        Err(PullError::UnknownField(_)) => by_offset(remote, walk).await?,
        walked => walked?,
    }
    Ok(Ending { is_whole: true, checkpoint: None })
}

fn has_more(page: &Value) -> Result<bool> {
    page["hasMore"].as_bool().ok_or_else(|| bad_page("it has no `hasMore`"))
}

/// An agent of a registry protocol lives by its lease on that server, so it is not taken.
async fn by_cursor(remote: &Remote, walk: &mut Walk<'_>) -> Result<()> {
    let mut cursor = Value::Null;
    loop {
        let arguments =
            format!("where: {{origin_in: [CHAIN, IMPORT]}}, first: {PAGE_SIZE}, after: {cursor}, orderDirection: ASC");
        let selection = format!("hasMore endCursor agents {{ {FIELDS} agentRegistry a2aSkills health }}");
        let data = remote.query(&format!("{{ searchAgentsGraph({arguments}) {{ {selection} }} }}")).await?;
        let page = &data["searchAgentsGraph"];
        walk.store_page(&page["agents"], "agents").await?;
        if !has_more(page)? {
            return Ok(());
        }
        cursor = page["endCursor"].clone();
        walk.turn_page(cursor.as_str().ok_or_else(|| bad_page("it has more, but no `endCursor`"))?)?;
    }
}

async fn by_offset(remote: &Remote, walk: &mut Walk<'_>) -> Result<()> {
    let (mut skip, mut highest_total) = (0, 0);
    loop {
        let selection = format!("total hasMore agents {{ {FIELDS} }}");
        let data = remote
            .query(&format!("{{ searchAgentsGraph(first: {PAGE_SIZE}, skip: {skip}) {{ {selection} }} }}"))
            .await?;
        let page = &data["searchAgentsGraph"];
        skip += walk.store_page(&page["agents"], "agents").await?.len();
        highest_total = highest_total.max(page["total"].as_u64().ok_or_else(|| bad_page("it has no `total`"))?);
        if !has_more(page)? {
            walk.expect_total(highest_total);
            return Ok(());
        }
        walk.turn_page(&skip.to_string())?;
    }
}
