//! Writes the record that `export` prints.

use serde_json::{Value, json};

use super::precedence::metadata_claims;
use super::served::served_sources;
use super::{Assembled, combined_record, json};
use crate::agent::{Agent, Claims, Health, Sources};

/// Every field that a record may have, in the order of a spreadsheet's columns: the long ones last.
pub const EXPORTED_FIELDS: [&str; 53] = [
    "chainId",
    "agentId",
    "agentName",
    "description",
    "a2aSkills",
    "a2aEndpoint",
    "agentCategory",
    "mcp",
    "x402support",
    "active",
    "health",
    "agentIdentityOwnerAccount",
    "agentAccount",
    "eoaAgentIdentityOwnerAccount",
    "eoaAgentAccount",
    "agentRegistry",
    "createdAtTime",
    "createdAtBlock",
    "updatedAtTime",
    "type",
    "image",
    "did",
    "supportedTrust",
    "feedbackCount",
    "feedbackAverageScore",
    "validationPendingCount",
    "validationCompletedCount",
    "validationRequestedCount",
    "initiatedAssociationCount",
    "approvedAssociationCount",
    "atiOverallScore",
    "atiOverallConfidence",
    "atiVersion",
    "atiComputedAt",
    "trustLedgerScore",
    "trustLedgerBadgeCount",
    "trustLedgerOverallRank",
    "trustLedgerCapabilityRank",
    "agentCardReadAt",
    "tags",
    "exampleRequests",
    "callable",
    "hasWallet",
    "approvedAccount",
    "lastActivityAt",
    "reputation",
    "metadata",
    "agentUri",
    "rawJson",
    "agentCardJson",
    "otherAgentCardsJson",
    "atiBundleJson",
    "mcpToolListsJson",
];

/// What a spreadsheet has besides, for an analyst. `import` passes over these.
pub const OBSERVED_FIELDS: [&str; 8] =
    ["sources", "addresses", "skillIds", "firstSeenAt", "healthSince", "lastChangedAt", "uptime", "responseMs"];

pub fn observed_fields(agent: &Agent, uptime: Option<f64>, response_ms: Option<i64>) -> json::Object {
    let values = [
        json!(agent.sources),
        agent.claims.interfaces.iter().map(|interface| interface.url.as_str()).collect(),
        agent.claims.skills.iter().map(|skill| skill.id.as_str()).collect(),
        json!(agent.first_seen_at),
        json!(agent.health_since),
        json!(agent.last_changed_at),
        json!(uptime),
        json!(response_ms),
    ];
    let fields = OBSERVED_FIELDS.map(str::to_owned).into_iter().zip(values);
    fields.filter(|(_, value)| *value != json!([])).collect()
}

/// The record that, imported into an empty catalogue, gives this agent again.
pub fn export_record(sources: &Sources, assembled: &Assembled) -> Value {
    let Assembled { agent, documents } = assembled;
    let sources = &*served_sources(sources);
    let imported = combined_record(sources);
    let tool_list = |(address, list): &(String, String)| Some((address.clone(), serde_json::from_str(list).ok()?));
    let tool_lists: json::Object = documents.tool_lists.iter().filter_map(tool_list).collect();
    let own_examples: Vec<&String> =
        imported.example_requests.iter().filter(|example| agent.claims.example_requests.contains(example)).collect();
    let own_tags: Vec<&String> = imported.tags.iter().filter(|tag| agent.claims.tags.contains(tag)).collect();
    let Claims { name, category, .. } = metadata_claims(sources, &imported);
    let metadata: Vec<Value> = [("agentName", name), ("agentCategory", category)]
        .into_iter()
        .filter_map(|(key, text)| Some(json!({"key": key, "valueText": text?})))
        .collect();
    // An address taken from a card is not one to fetch, which it would become as a record's field.
    let is_fetched_endpoint = agent.card.target.is_some() || agent.card.error.is_some();
    let mut record = json!({
        "chainId": agent.key.chain_id,
        "agentId": agent.key.id.to_string(),
        "agentRegistry": agent.registry,
        "agentName": agent.claims.name,
        "description": agent.claims.description,
        "image": agent.claims.image,
        "type": agent.claims.document_type,
        "agentCategory": agent.claims.category,
        "agentIdentityOwnerAccount": agent.owner,
        "agentAccount": agent.account,
        "eoaAgentIdentityOwnerAccount": agent.owner_controller,
        "eoaAgentAccount": agent.account_controller,
        "createdAtTime": agent.created_at,
        "createdAtBlock": agent.created_at_block,
        "updatedAtTime": agent.updated_at,
        "a2aEndpoint": agent.a2a_endpoint.as_ref().filter(|_| is_fetched_endpoint),
        "a2aSkills": agent.a2a_skills().map(|skill| &skill.id).collect::<Vec<_>>(),
        "did": agent.claims.did,
        "mcp": agent.claims.mcp,
        "x402support": agent.claims.x402,
        "active": agent.claims.active,
        "supportedTrust": agent.claims.supported_trust,
        "health": (agent.health != Health::Unknown).then(|| agent.health.name().to_uppercase()),
        "metadata": metadata,
        "agentUri": documents.uri,
        "rawJson": documents.registration,
        "agentCardJson": documents.cards.first(),
        "otherAgentCardsJson": documents.cards.get(1..),
        "agentCardReadAt": agent.imported_card_read_at,
        "atiBundleJson": documents.ati_bundle,
        "tags": own_tags,
        "exampleRequests": own_examples,
        "callable": agent.is_callable,
        "hasWallet": (agent.account.is_some() && !agent.has_wallet).then_some(false),
        "approvedAccount": agent.approved,
        "lastActivityAt": (agent.total_feedback() > 0).then_some(agent.last_activity_at),
        "reputation": agent.rating.map(|rating| json!({"rating": rating, "reviewerCount": agent.reviewer_count})),
        "mcpToolListsJson": (!tool_lists.is_empty()).then_some(tool_lists),
    });
    if let Value::Object(fields) = &mut record {
        if let Value::Object(scores) = json!(agent.scores) {
            fields.extend(scores);
        }
        debug_assert!(fields.keys().all(|name| EXPORTED_FIELDS.contains(&name.as_str())));
        fields.retain(|_, value| !value.is_null() && value.as_array().is_none_or(|list| !list.is_empty()));
    }
    record
}
