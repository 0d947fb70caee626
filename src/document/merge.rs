//! What becomes of a stored record when another arrives for the same agent.

use serde_json::{Value, json};

use super::json;
use crate::agent::{Health, Imported, Scores};
use crate::limits;

/// `later`, with whatever it does not mention taken from `earlier`.
pub fn merged(later: Imported, earlier: Imported) -> Imported {
    let filled = |later: Vec<String>, earlier: Vec<String>| if later.is_empty() { earlier } else { later };
    let is_registration_of_fields = (earlier.is_registration_of_fields || earlier.registration.is_none())
        && (later.is_registration_of_fields || later.registration.is_none())
        && (earlier.is_registration_of_fields || later.is_registration_of_fields);
    let registration = match (later.registration, earlier.registration) {
        (Some(fields), Some(document)) if later.is_registration_of_fields => {
            overlaid(&document, &fields).or(Some(fields))
        }
        (later, earlier) => later.or(earlier),
    };
    Imported {
        registration,
        is_registration_of_fields,
        file: later.file,
        registry: later.registry.or(earlier.registry),
        uri: later.uri.or(earlier.uri),
        card_read_at: later.card_read_at.or(earlier.card_read_at),
        owner: later.owner.or(earlier.owner),
        account: later.account.or(earlier.account),
        owner_controller: later.owner_controller.or(earlier.owner_controller),
        account_controller: later.account_controller.or(earlier.account_controller),
        created_at: later.created_at.or(earlier.created_at),
        created_at_block: later.created_at_block.or(earlier.created_at_block),
        updated_at: later.updated_at.or(earlier.updated_at),
        metadata_name: later.metadata_name.or(earlier.metadata_name),
        metadata_category: later.metadata_category.or(earlier.metadata_category),
        name: later.name.or(earlier.name),
        description: later.description.or(earlier.description),
        image: later.image.or(earlier.image),
        document_type: later.document_type.or(earlier.document_type),
        category: later.category.or(earlier.category),
        a2a_endpoint: later.a2a_endpoint.or(earlier.a2a_endpoint),
        did: later.did.or(earlier.did),
        mcp: later.mcp.or(earlier.mcp),
        x402: later.x402.or(earlier.x402),
        active: later.active.or(earlier.active),
        ati_bundle: later.ati_bundle.or(earlier.ati_bundle),
        cards: filled(later.cards, earlier.cards),
        a2a_skills: filled(later.a2a_skills, earlier.a2a_skills),
        supported_trust: filled(later.supported_trust, earlier.supported_trust),
        health: if later.health == Health::Unknown { earlier.health } else { later.health },
        scores: merged_scores(later.scores, earlier.scores),
        warnings: later.warnings,
    }
}

/// A row's columns replace the fields of the same name in a document, and leave the others.
fn overlaid(document: &str, fields: &str) -> Option<String> {
    let (mut document, fields) = (json::parse_object(document).ok()?, json::parse_object(fields).ok()?);
    document.extend(fields);
    Some(Value::Object(document).to_string()).filter(|text| text.len() <= limits::DOCUMENT_BYTES)
}

fn merged_scores(later: Option<Box<Scores>>, earlier: Option<Box<Scores>>) -> Option<Box<Scores>> {
    let (Value::Object(mentioned), Value::Object(mut all)) = (json!(later), json!(earlier)) else {
        return later.or(earlier);
    };
    all.extend(mentioned.into_iter().filter(|(_, value)| !value.is_null()));
    serde_json::from_value(Value::Object(all)).ok()
}

/// The documents that `earlier` has and `later` lacks, by their fields' names.
pub fn lost_documents(later: &Imported, earlier: &Imported) -> Vec<&'static str> {
    let has = |record: &Imported| [record.uri.is_some(), record.registration.is_some(), !record.cards.is_empty()];
    let pairs = has(earlier).into_iter().zip(has(later));
    let names = ["`agentUri`", "`rawJson`", "`agentCardJson`"];
    names.into_iter().zip(pairs).filter(|(_, (had, has))| *had && !has).map(|(name, _)| name).collect()
}
