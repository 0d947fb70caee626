//! How records of one agent add up, field by field, and how a field is cleared.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::{Card, Registration, json};
use crate::agent::{Claims, Health, Imported, Scores, Sources};
use crate::limits;

/// A document's top-level fields. The values stay text, since a uint256 would not survive parsing.
type Members = BTreeMap<String, Box<RawValue>>;

/// All the records of an agent as one.
pub fn combined_record(sources: &Sources) -> Cow<'_, Imported> {
    // From the weakest up, so that each record amends the documents of all that are below it.
    let weakest_first = Vec::from_iter(sources.records()).into_iter().rev().map(Cow::Borrowed);
    let combined =
        weakest_first.reduce(|weaker, stronger| Cow::Owned(merged(stronger.into_owned(), weaker.into_owned())));
    combined.unwrap_or_default()
}

/// `stronger`, with whatever it does not mention taken from `weaker`.
pub fn merged(stronger: Imported, weaker: Imported) -> Imported {
    let filled = |stronger: Vec<String>, weaker: Vec<String>| if stronger.is_empty() { weaker } else { stronger };
    let is_amendment = !stronger.has_document();
    let has_whole_registration = stronger.whole_registration().or(weaker.whole_registration()).is_some();
    let amended = if is_amendment { amended_registration(&stronger, &weaker) } else { stronger.registration };
    let registration = amended.or(weaker.registration);
    // Metadata outranks the documents, so it would hide an amendment too.
    let weaker_name = weaker.metadata_name.filter(|_| !(is_amendment && stronger.name.is_some()));
    let weaker_category = weaker.metadata_category.filter(|_| !(is_amendment && stronger.category.is_some()));
    Imported {
        is_registration_of_fields: registration.is_some() && !has_whole_registration,
        registration,
        file: stronger.file.or(weaker.file),
        via: &stronger.via | &weaker.via,
        is_public: stronger.is_public && weaker.is_public,
        is_local: stronger.is_local && weaker.is_local,
        secret_folders: &stronger.secret_folders | &weaker.secret_folders,
        registry: stronger.registry.or(weaker.registry),
        uri: stronger.uri.or(weaker.uri),
        card_read_at: stronger.card_read_at.or(weaker.card_read_at),
        owner: stronger.owner.or(weaker.owner),
        account: stronger.account.or(weaker.account),
        owner_controller: stronger.owner_controller.or(weaker.owner_controller),
        account_controller: stronger.account_controller.or(weaker.account_controller),
        approved: stronger.approved.or(weaker.approved),
        created_at: stronger.created_at.or(weaker.created_at),
        created_at_block: stronger.created_at_block.or(weaker.created_at_block),
        updated_at: stronger.updated_at.or(weaker.updated_at),
        last_activity_at: stronger.last_activity_at.or(weaker.last_activity_at),
        metadata_name: stronger.metadata_name.or(weaker_name),
        metadata_category: stronger.metadata_category.or(weaker_category),
        name: stronger.name.or(weaker.name),
        description: stronger.description.or(weaker.description),
        image: stronger.image.or(weaker.image),
        document_type: stronger.document_type.or(weaker.document_type),
        category: stronger.category.or(weaker.category),
        a2a_endpoint: stronger.a2a_endpoint.or(weaker.a2a_endpoint),
        did: stronger.did.or(weaker.did),
        mcp: stronger.mcp.or(weaker.mcp),
        x402: stronger.x402.or(weaker.x402),
        active: stronger.active.or(weaker.active),
        callable: stronger.callable.or(weaker.callable),
        reputation: stronger.reputation.or(weaker.reputation),
        ati_bundle: stronger.ati_bundle.or(weaker.ati_bundle),
        cards: filled(stronger.cards, weaker.cards),
        a2a_skills: filled(stronger.a2a_skills, weaker.a2a_skills),
        supported_trust: filled(stronger.supported_trust, weaker.supported_trust),
        tags: filled(stronger.tags, weaker.tags),
        example_requests: filled(stronger.example_requests, weaker.example_requests),
        tool_lists: weaker.tool_lists.into_iter().chain(stronger.tool_lists).collect(),
        health: if stronger.health == Health::Unknown { weaker.health } else { stronger.health },
        scores: merged_scores(stronger.scores, weaker.scores),
        warnings: stronger.warnings,
    }
}

/// The weaker record's registration, with the fields of a record that has no document written into it.
/// `None` if that changes nothing, so that the document keeps its own text.
fn amended_registration(amendment: &Imported, weaker: &Imported) -> Option<String> {
    let mut changes = amendment.registration.as_deref().and_then(members).unwrap_or_default();
    if weaker.registration.is_some() || !weaker.cards.is_empty() {
        changes.extend(differing_claims(amendment, weaker));
    } else if !changes.is_empty() && !weaker.a2a_skills.is_empty() {
        // A record's own `a2aSkills` count only while there is no registration.
        changes.entry("a2aSkills".to_owned()).or_insert(to_raw_value(&weaker.a2a_skills).ok()?);
    }
    if changes.is_empty() {
        return None;
    }
    let mut document = weaker.registration.as_deref().and_then(members).unwrap_or_default();
    changes.retain(|name, value| document.get(name).is_none_or(|known| known.get() != value.get()));
    if changes.is_empty() {
        return None;
    }
    document.extend(changes);
    serde_json::to_string(&document).ok().filter(|text| text.len() <= limits::DOCUMENT_BYTES)
}

fn members(document: &str) -> Option<Members> {
    let text = json::trim(document);
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&json::repair(text))).ok()
}

/// The record's own fields that a registration can also hold, under their names there.
fn own_claims(record: &Imported) -> [(&'static str, Value); 10] {
    [
        ("name", json!(record.name)),
        ("description", json!(record.description)),
        ("image", json!(record.image)),
        ("type", json!(record.document_type)),
        ("agentCategory", json!(record.category)),
        ("did", json!(record.did)),
        ("x402Support", json!(record.x402)),
        ("active", json!(record.active)),
        ("supportedTrust", json!(record.supported_trust)),
        ("a2aSkills", json!(record.a2a_skills)),
    ]
}

/// Those of the amendment's own claims that the weaker record's documents do not make already.
fn differing_claims(amendment: &Imported, weaker: &Imported) -> Members {
    let is_mentioned = |value: &Value| !value.is_null() && *value != json!([]);
    let mentioned = own_claims(amendment);
    if !mentioned.iter().any(|(_, value)| is_mentioned(value)) {
        return Members::new();
    }
    let pairs = mentioned.into_iter().zip(own_claims(&documents_as_fields(weaker)));
    let differing = pairs.filter(|((_, value), (_, known))| is_mentioned(value) && value != known);
    differing.filter_map(|((name, value), _)| Some((name.to_owned(), to_raw_value(&value).ok()?))).collect()
}

/// What a record's documents claim, as the record that would claim the same without them.
fn documents_as_fields(record: &Imported) -> Imported {
    let of_registration = record.registration.iter().flat_map(|text| Registration::read(text)).map(|read| read.claims);
    let of_cards = record.cards.iter().flat_map(|text| Card::read(text)).map(|read| read.claims);
    let claims = of_registration.chain(of_cards).reduce(Claims::or).unwrap_or_default();
    Imported {
        a2a_skills: claims.skills.into_iter().filter(|skill| skill.is_a2a()).map(|skill| skill.id).collect(),
        name: claims.name,
        description: claims.description,
        image: claims.image,
        document_type: claims.document_type,
        category: claims.category,
        did: claims.did,
        x402: claims.x402,
        active: claims.active,
        supported_trust: claims.supported_trust,
        ..Imported::default()
    }
}

fn merged_scores(stronger: Option<Box<Scores>>, weaker: Option<Box<Scores>>) -> Option<Box<Scores>> {
    let (Value::Object(mentioned), Value::Object(mut all)) = (json!(stronger), json!(weaker)) else {
        return stronger.or(weaker);
    };
    all.extend(mentioned.into_iter().filter(|(_, value)| !value.is_null()));
    serde_json::from_value(Value::Object(all)).ok()
}

/// Takes one field, by its name in the import format, from a record and from the registration in it.
pub fn clear_field(record: &mut Imported, field: &str) {
    match field {
        "agentRegistry" => record.registry = None,
        "agentUri" => record.uri = None,
        "rawJson" => record.registration = None,
        "agentCardJson" => record.cards.clear(),
        "otherAgentCardsJson" => record.cards.truncate(1),
        "agentCardReadAt" => record.card_read_at = None,
        "agentIdentityOwnerAccount" => record.owner = None,
        "agentAccount" => record.account = None,
        "eoaAgentIdentityOwnerAccount" => record.owner_controller = None,
        "eoaAgentAccount" => record.account_controller = None,
        "approvedAccount" => record.approved = None,
        "createdAtTime" => record.created_at = None,
        "createdAtBlock" => record.created_at_block = None,
        "updatedAtTime" => record.updated_at = None,
        "lastActivityAt" => record.last_activity_at = None,
        "metadata" => (record.metadata_name, record.metadata_category) = (None, None),
        "agentName" => record.name = None,
        "description" => record.description = None,
        "image" => record.image = None,
        "type" => record.document_type = None,
        "agentCategory" => record.category = None,
        "a2aEndpoint" => record.a2a_endpoint = None,
        "a2aSkills" => record.a2a_skills.clear(),
        "did" => record.did = None,
        "mcp" => record.mcp = None,
        "x402support" => record.x402 = None,
        "active" => record.active = None,
        "callable" => record.callable = None,
        "supportedTrust" => record.supported_trust.clear(),
        "tags" => record.tags.clear(),
        "exampleRequests" => record.example_requests.clear(),
        "mcpToolListsJson" => record.tool_lists.clear(),
        "health" => record.health = Health::Unknown,
        "reputation" => record.reputation = None,
        "atiBundleJson" => record.ati_bundle = None,
        score => record.scores = record.scores.take().and_then(|scores| without_score(&scores, score)),
    }
    record.registration = record.registration.take().and_then(|document| without_field(document, field));
    record.is_registration_of_fields &= record.registration.is_some();
}

fn without_score(scores: &Scores, name: &str) -> Option<Box<Scores>> {
    let mut all = json!(scores);
    all[name] = Value::Null;
    serde_json::from_value(all).ok().filter(|left| *left != Scores::default()).map(Box::new)
}

/// `None` if the document had no other field.
fn without_field(document: String, field: &str) -> Option<String> {
    let Some(mut kept) = members(&document) else { return Some(document) };
    let count = kept.len();
    kept.retain(|name, _| super::field_named(name).is_none_or(|known| known.name != field));
    if kept.len() == count {
        return Some(document);
    }
    serde_json::to_string(&kept).ok().filter(|_| !kept.is_empty())
}

/// The documents that `earlier` has and `later` lacks, by their fields' names.
pub fn lost_documents(later: &Imported, earlier: &Imported) -> Vec<&'static str> {
    let has = |record: &Imported| [record.uri.is_some(), record.registration.is_some(), !record.cards.is_empty()];
    let pairs = has(earlier).into_iter().zip(has(later));
    let names = ["`agentUri`", "`rawJson`", "`agentCardJson`"];
    names.into_iter().zip(pairs).filter(|(_, (had, has))| *had && !has).map(|(name, _)| name).collect()
}
