//! The import format: reads one entry of a file, and writes the record that `export` prints.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::fields::{self, Warnings};
use super::json::{self, Object};
use super::named_agents::named_agents;
use super::precedence::metadata_claims;
use super::{AgentUri, Assembled, Card, DocumentError, Registration};
use crate::agent::{Account, AgentKey, Claims, Health, Imported, Scores, Sources};
use crate::limits;
use crate::printable::excerpt;

type RawFields<'a> = HashMap<Cow<'a, str>, &'a RawValue>;

const DOCUMENT_KEYS: [&str; 4] = ["rawJson", "agentCardJson", "otherAgentCardsJson", "atiBundleJson"];
const RECORD_ONLY_KEYS: [&str; 4] = ["rawJson", "agentCardJson", "agentUri", "agentIdentityOwnerAccount"];
/// Unix seconds stay below this until the year 5138, so anything above is in a finer unit.
const FIRST_MILLISECOND_TIME: i64 = 100_000_000_000;

#[derive(Debug)]
pub enum Entry {
    Record(AgentKey, Imported),
    /// A registration or card without a record around it.
    Bare(Bare),
    Url(String),
    /// An RTFS card, from under its `agent_card` key.
    Rtfs(Value),
}

#[derive(Debug)]
pub struct Bare {
    pub imported: Imported,
    /// The on-chain identity that a registration claims, and the registry it names.
    pub claim: Option<(AgentKey, String)>,
    /// Tells the document from others in its file, and survives edits to its skills.
    pub label: String,
}

/// Reads one entry, or says why it is none.
pub fn read_entry(text: &str) -> Result<Entry, String> {
    let text = json::trim(text);
    if !text.starts_with('{') {
        let address = serde_json::from_str(text).unwrap_or_else(|_| text.to_owned());
        return match AgentUri::read(&address) {
            AgentUri::Remote(url) if !address.trim().contains(char::is_whitespace) => Ok(Entry::Url(url)),
            _ => Err(format!("expected a JSON object or a URL, found `{}`", excerpt(text))),
        };
    }
    let repaired;
    let raw: RawFields = match serde_json::from_str(text) {
        Ok(raw) => raw,
        Err(error) => {
            repaired = json::repair(text);
            serde_json::from_str(&repaired)
                .map_err(|_| DocumentError::Syntax(format!("{error} of this entry")).to_string())?
        }
    };
    let has = |key: &str| raw.get(key).is_some_and(|value| value.get() != "null");
    let is_document = ["services", "endpoints", "registrations", "name"].into_iter().any(has);
    if RECORD_ONLY_KEYS.into_iter().any(has) || (!is_document && (has("chainId") || has("agentId"))) {
        return read_record(&raw);
    }
    let object = json::parse_object(text).map_err(|error| error.to_string())?;
    if let Some(card) = fields::present(&object, "agent_card") {
        return Ok(Entry::Rtfs(card.clone()));
    }
    read_bare(text, &object).map(Entry::Bare)
}

fn read_bare(text: &str, object: &Object) -> Result<Bare, String> {
    let mut imported = Imported::default();
    let mut claim = None;
    if Card::recognizes(object) && !Registration::is_unmistakable(object) {
        imported.cards.push(text.to_owned());
    } else if Registration::recognizes(object) {
        imported.registration = Some(text.to_owned());
        claim = named_agents(text).into_iter().next().map(|named| (named.key, named.registry));
    } else if let Some(errors) = fields::present(object, "errors") {
        return Err(format!("this is a GraphQL error answer: {}", excerpt(&errors.to_string())));
    } else {
        return Err("not a record (`chainId` and `agentId`), a registration or an agent card".to_owned());
    }
    let names: Vec<String> =
        ["name", "agentName", "url"].iter().filter_map(|key| fields::text(object, &[key])).collect();
    let label = if names.is_empty() { Value::Object(object.clone()).to_string() } else { names.join("\n") };
    Ok(Bare { imported, claim, label })
}

/// A document given as JSON or as JSON text.
fn document_text(raw: &RawValue, field: &str, warnings: &mut Warnings) -> Option<String> {
    let text = match raw.get() {
        "null" => return None,
        quoted if quoted.starts_with('"') => json::parse(quoted).ok()?.as_str()?.to_owned(),
        inline => inline.to_owned(),
    };
    if text.len() > limits::DOCUMENT_BYTES {
        warnings.add(format!("`{field}` was dropped: {}", DocumentError::TooLarge));
        return None;
    }
    Some(text).filter(|text| !text.trim().is_empty())
}

fn read_key(raw: &RawFields) -> Result<AgentKey, String> {
    let required = |name: &str| match raw.get(name) {
        None => Err(format!("the record has no `{name}`")),
        Some(value) => json::scalar_text(value)
            .ok_or_else(|| format!("`{name}` must be a number or a string, got {}", excerpt(value.get()))),
    };
    let (chain, id) = (required("chainId")?, required("agentId")?);
    let key = AgentKey::new(chain.trim().parse().unwrap_or(-1), &id)
        .map_err(|error| format!("{error}; got chainId {} and agentId {}", excerpt(&chain), excerpt(&id)))?;
    match key.protocol() {
        Some(protocol) => Err(format!("`agentId` {} belongs to the {} protocol", excerpt(&id), protocol.name())),
        None => Ok(key),
    }
}

fn read_record(raw: &RawFields) -> Result<Entry, String> {
    let key = read_key(raw)?;
    let mut warnings = Warnings::default();
    let mut document = |field: &str| document_text(raw.get(field)?, field, &mut warnings);
    let (registration, card, ati_bundle) = (document("rawJson"), document("agentCardJson"), document("atiBundleJson"));
    let other_cards: Vec<&RawValue> =
        raw.get("otherAgentCardsJson").and_then(|list| serde_json::from_str(list.get()).ok()).unwrap_or_default();
    let other_cards = other_cards.iter().filter_map(|card| document_text(card, "otherAgentCardsJson", &mut warnings));
    let cards = card.into_iter().chain(other_cards).take(limits::CARDS_PER_AGENT).collect();

    let scalars = raw.iter().filter(|(name, _)| !DOCUMENT_KEYS.contains(&name.as_ref()));
    let object = scalars.filter_map(|(name, value)| Some((name.to_string(), json::parse(value.get()).ok()?))).collect();
    let mut record = Record { object, chain_id: key.chain_id, warnings };
    let imported = Imported {
        file: None,
        registry: record.registry()?,
        uri: record.text("agentUri"),
        registration,
        cards,
        card_read_at: record.time("agentCardReadAt"),
        owner: record.account("agentIdentityOwnerAccount"),
        account: record.account("agentAccount"),
        owner_controller: record.account("eoaAgentIdentityOwnerAccount"),
        account_controller: record.account("eoaAgentAccount"),
        created_at: record.time("createdAtTime"),
        created_at_block: record.integer("createdAtBlock"),
        updated_at: record.time("updatedAtTime"),
        metadata_name: record.metadata("agentName"),
        metadata_category: record.metadata("agentCategory"),
        name: record.text("agentName"),
        description: record.text("description"),
        image: record.text("image"),
        document_type: record.text("type"),
        category: record.text("agentCategory"),
        a2a_endpoint: record.text("a2aEndpoint"),
        a2a_skills: record.list("a2aSkills"),
        did: record.text("did"),
        mcp: record.flag("mcp"),
        x402: record.flag("x402support"),
        active: record.flag("active"),
        supported_trust: record.list("supportedTrust"),
        health: record.text("health").and_then(|name| Health::named(&name)).unwrap_or_default(),
        scores: Some(Box::new(record.scores())).filter(|scores| **scores != Scores::default()),
        ati_bundle,
        warnings: record.warnings.0,
    };
    Ok(Entry::Record(key, imported))
}

struct Record {
    object: Object,
    chain_id: i64,
    warnings: Warnings,
}

impl Record {
    /// Reads a field with `read`, and warns when it holds something that is not `expected`.
    fn field<T>(&mut self, name: &str, expected: &str, read: impl Fn(&Value) -> Option<T>) -> Option<T> {
        let value = fields::present(&self.object, name).filter(|value| *value != "")?;
        let result = read(value);
        if result.is_none() {
            self.warnings.ignored(name, value, expected);
        }
        result
    }

    fn text(&mut self, name: &str) -> Option<String> {
        // An agent URI may hold a whole document in base64.
        let limit = limits::DOCUMENT_BYTES * if name == "agentUri" { 3 } else { 1 };
        let expected = format!("text of at most {limit} bytes");
        self.field(name, &expected, |value| value.as_str().filter(|text| text.len() <= limit).map(fields::non_blank))?
    }

    fn flag(&mut self, name: &str) -> Option<bool> {
        self.field(name, "true or false", fields::boolean)
    }

    fn float(&mut self, name: &str) -> Option<f64> {
        self.field(name, "a number", number)
    }

    fn integer(&mut self, name: &str) -> Option<i64> {
        self.field(name, "a whole number", integer)
    }

    fn time(&mut self, name: &str) -> Option<i64> {
        let read = |value: &Value| {
            integer(value).or_else(|| Some(value.as_str()?.parse::<jiff::Timestamp>().ok()?.as_second()))
        };
        let time = self.field(name, "Unix seconds or an RFC 3339 time", read)?;
        if time >= FIRST_MILLISECOND_TIME {
            self.warnings.add(format!("`{name}` is in Unix seconds, but {time} looks like milliseconds"));
        }
        Some(time)
    }

    fn account(&mut self, name: &str) -> Option<String> {
        let chain_id = self.chain_id;
        self.field(name, "an address", |value| {
            let account = Account::parse(value.as_str()?);
            (1..=128).contains(&account.address.len()).then(|| account.on_chain(chain_id))
        })
    }

    fn registry(&mut self) -> Result<Option<String>, String> {
        let Some(text) = self.text("agentRegistry") else { return Ok(None) };
        let (registry, chain_id) = (Account::parse(&text), self.chain_id);
        if !registry.is_ethereum_address() || registry.chain_id.is_some_and(|named| named != chain_id) || chain_id == 0
        {
            return Err(format!("`agentRegistry` must be eip155:{chain_id}:0x…, got `{}`", excerpt(&text)));
        }
        Ok(Some(format!("eip155:{}", registry.on_chain(chain_id))))
    }

    /// A list, or a JSON array as text.
    fn list(&mut self, name: &str) -> Vec<String> {
        if let Some(Ok(list @ Value::Array(_))) = self.object.get(name).and_then(Value::as_str).map(json::parse) {
            self.object.insert(name.to_owned(), list);
        }
        let mut ids = Vec::new();
        fields::collect_ids(&self.object, &[name], &mut ids, &mut self.warnings);
        fields::deduplicate(&mut ids, name, &mut self.warnings);
        ids
    }

    fn metadata(&self, key: &str) -> Option<String> {
        let entries = self.object.get("metadata")?.as_array()?;
        fields::non_blank(entries.iter().find(|entry| entry["key"] == key)?["valueText"].as_str()?)
    }

    fn scores(&mut self) -> Scores {
        Scores {
            feedback_count: self.integer("feedbackCount"),
            feedback_average_score: self.float("feedbackAverageScore"),
            validation_pending_count: self.integer("validationPendingCount"),
            validation_completed_count: self.integer("validationCompletedCount"),
            validation_requested_count: self.integer("validationRequestedCount"),
            initiated_association_count: self.integer("initiatedAssociationCount"),
            approved_association_count: self.integer("approvedAssociationCount"),
            ati_overall_score: self.integer("atiOverallScore"),
            ati_overall_confidence: self.float("atiOverallConfidence"),
            ati_version: self.text("atiVersion"),
            ati_computed_at: self.time("atiComputedAt"),
            trust_ledger_score: self.integer("trustLedgerScore"),
            trust_ledger_badge_count: self.integer("trustLedgerBadgeCount"),
            trust_ledger_overall_rank: self.integer("trustLedgerOverallRank"),
            trust_ledger_capability_rank: self.integer("trustLedgerCapabilityRank"),
        }
    }
}

fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|number: &f64| number.is_finite())
}

fn integer(value: &Value) -> Option<i64> {
    let exact = value.as_i64().or_else(|| value.as_str()?.trim().parse().ok());
    exact.or_else(|| {
        number(value).filter(|number| number.fract() == 0.0 && number.abs() < 9e15).map(|whole| whole as i64)
    })
}

/// The record that, imported into an empty catalogue, gives this agent again.
pub fn export_record(sources: &Sources, assembled: &Assembled) -> Value {
    let Assembled { agent, documents } = assembled;
    let Claims { name, category, .. } = metadata_claims(sources);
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
    });
    if let Value::Object(fields) = &mut record {
        if let Value::Object(scores) = json!(agent.scores) {
            fields.extend(scores);
        }
        fields.retain(|_, value| !value.is_null() && value.as_array().is_none_or(|list| !list.is_empty()));
    }
    record
}
