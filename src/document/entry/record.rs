//! Reads a record's fields, whatever it is identified by.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::names::Role;
use super::row::Row;
use super::values::{integer, moments, number};
use crate::agent::{Account, Health, Imported, ImportedReputation, Scores};
use crate::document::fields::{self, Warnings};
use crate::document::mcp_tools::MAX_SERVERS_PER_AGENT;
use crate::document::{AgentUri, DocumentError, ToolList, json};
use crate::limits;
use crate::text::printable::excerpt;

/// Unix seconds stay below this until the year 5138, so anything above is in a finer unit.
const FIRST_MILLISECOND_TIME: i64 = 100_000_000_000;

/// `registry` is the one that the record's id names.
pub fn read_record(row: &Row, chain_id: i64, registry: Option<String>) -> Result<Imported, String> {
    let mut record = Record { row, chain_id, warnings: Warnings::default() };
    let (registration, uri_in_document) = record.registration();
    let names_mcp = record.list("supportedProtocols").iter().any(|name| name.eq_ignore_ascii_case("mcp"));
    // Where an agent has no wallet, `agentAccount` only repeats its owner.
    let has_wallet = record.flag("hasWallet") != Some(false);
    let mut imported = Imported {
        file: None,
        via: record.list("viaCatalogues").into_iter().collect(),
        is_public: false,
        is_local: false,
        secret_folders: BTreeSet::new(),
        registry: record.registry(registry)?,
        uri: record.text("agentUri").or(uri_in_document),
        registration,
        is_registration_of_fields: false,
        cards: record.cards(),
        card_read_at: record.time("agentCardReadAt"),
        owner: record.account("agentIdentityOwnerAccount"),
        account: record.account("agentAccount").filter(|_| has_wallet),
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
        a2a_endpoint: record.text("a2aEndpoint").or_else(|| record.text("wellKnownURI")),
        a2a_skills: record.list("a2aSkills"),
        did: record.text("did"),
        mcp: record.flag("mcp").or(names_mcp.then_some(true)),
        x402: record.flag("x402support"),
        active: record.flag("active"),
        supported_trust: record.list("supportedTrust"),
        tags: row.value("tags").map(|tags| fields::strings(&tags)).unwrap_or_default(),
        example_requests: record.field("exampleRequests", "a list of sentences", sentences).unwrap_or_default(),
        tool_lists: record.field("mcpToolListsJson", "lists of tools by address", tool_lists).unwrap_or_default(),
        callable: record.flag("callable"),
        approved: record.text("approvedAccount").map(|account| Account::parse(&account).address),
        last_activity_at: record.time("lastActivityAt"),
        reputation: row.value("reputation").and_then(reputation),
        health: record.text("health").and_then(|name| Health::named(&name)).unwrap_or_default(),
        scores: Some(Box::new(record.scores())).filter(|scores| **scores != Scores::default()),
        ati_bundle: row.raw("atiBundleJson").and_then(|bundle| record.document(bundle, "atiBundleJson")),
        warnings: record.warnings.0,
    };
    if imported.registration.is_none() && imported.cards.is_empty() && row.has_role(Role::Document) {
        imported.registration = document_of_fields(row, &imported);
        imported.is_registration_of_fields = imported.registration.is_some();
        if imported.registration.is_none() {
            imported.warnings.push(format!("the record's own lists were dropped: {}", DocumentError::TooLarge));
        }
    }
    Ok(imported)
}

/// For a record that has a document's fields among its own. `None` if that is too large.
fn document_of_fields(row: &Row, record: &Imported) -> Option<String> {
    let skills = Some(&record.a2a_skills).filter(|skills| !skills.is_empty());
    let own = [("name", json!(record.name)), ("description", json!(record.description)), ("a2aSkills", json!(skills))];
    let own = own.into_iter().filter(|(_, value)| !value.is_null());
    let own: Vec<(&str, Box<RawValue>)> =
        own.filter_map(|(name, value)| Some((name, to_raw_value(&value).ok()?))).collect();
    let mut document = row.document_fields();
    document.extend(own.iter().map(|(name, value)| (*name, &**value)));
    serde_json::to_string(&document).ok().filter(|text| text.len() <= limits::DOCUMENT_BYTES)
}

/// A list, a JSON array as text, or one on each line.
fn sentences(value: &Value) -> Option<Vec<String>> {
    match value {
        Value::Array(_) => Some(fields::strings(value)),
        Value::String(text) => Some(fields::strings(
            &json::parse(text).ok().filter(Value::is_array).unwrap_or_else(|| text.lines().collect()),
        )),
        _ => None,
    }
}

fn tool_lists(by_address: &Value) -> Option<BTreeMap<String, String>> {
    let lists = by_address.as_object()?.iter().take(2 * MAX_SERVERS_PER_AGENT);
    lists.map(|(address, list)| Some((address.clone(), json!(ToolList::copied(list).ok()?).to_string()))).collect()
}

/// Other exports use the name for values of their own, which are passed over.
fn reputation(value: Value) -> Option<ImportedReputation> {
    serde_json::from_value(value).ok().filter(|read: &ImportedReputation| (0.0..=100.0).contains(&read.rating))
}

/// Whether a field of no fixed meaning, such as `metadata`, holds a registration.
fn is_registration(text: &str) -> bool {
    Row::parse(text).is_ok_and(|row| ["agentName", "services", "endpoints"].iter().any(|name| row.raw(name).is_some()))
}

struct Record<'a> {
    row: &'a Row<'a>,
    chain_id: i64,
    warnings: Warnings,
}

impl Record<'_> {
    /// A document given as JSON or as JSON text.
    fn document(&mut self, raw: &RawValue, field: &str) -> Option<String> {
        let text = match raw.get() {
            "null" => return None,
            quoted if quoted.starts_with('"') => json::parse(quoted).ok()?.as_str()?.to_owned(),
            inline => inline.to_owned(),
        };
        if text.len() > limits::DOCUMENT_BYTES {
            self.warnings.add(format!("`{field}` was dropped: {}", DocumentError::TooLarge));
            return None;
        }
        Some(text).filter(|text| !text.trim().is_empty())
    }

    /// Under another name than `rawJson`, the field may hold the URI, or the URI and the document together.
    fn registration(&mut self) -> (Option<String>, Option<String>) {
        let Some(cell) = self.row.cell("rawJson") else {
            let holders = [self.row.raw("metadata"), self.row.written("data")];
            let mut texts = holders.into_iter().flatten().filter_map(|holder| self.document(holder, "metadata"));
            return (texts.find(|text| is_registration(text)), None);
        };
        let text = self.document(cell.value, "rawJson");
        let Some(written) = text.as_ref().filter(|_| !cell.is_exact()) else { return (text, None) };
        match Row::parse(written) {
            Ok(inner) if self.is_outdated(&inner) => (None, None),
            Ok(inner)
                if inner.cell("agentName").is_none() && inner.raw("rawJson").or(inner.raw("agentUri")).is_some() =>
            {
                let uri = inner.raw("agentUri").and_then(json::scalar_text);
                (inner.raw("rawJson").and_then(|document| self.document(document, "rawJson")), uri)
            }
            Err(_) if !written.starts_with('{') && !matches!(AgentUri::read(written), AgentUri::Unusable(_)) => {
                (None, text)
            }
            _ => (text.filter(|text| text != "{}"), None),
        }
    }

    /// A subgraph keeps a `registrationFile` after the URI has changed. Its `cid` is then not in the URI.
    fn is_outdated(&self, registration: &Row) -> bool {
        let Some(cid) = registration.written("cid").and_then(json::scalar_text) else { return false };
        let uri = self.row.cell("agentUri").and_then(|cell| json::scalar_text(cell.value));
        uri.is_some_and(|uri| !uri.contains(&cid))
    }

    fn cards(&mut self) -> Vec<String> {
        let others = self.row.raw("otherAgentCardsJson").and_then(|list| serde_json::from_str(list.get()).ok());
        let cards = self.row.raw("agentCardJson").into_iter().chain::<Vec<&RawValue>>(others.unwrap_or_default());
        cards.filter_map(|card| self.document(card, "agentCardJson")).take(limits::CARDS_PER_AGENT).collect()
    }

    /// Reads a field with `read`, and warns when it holds something that is not `expected`.
    fn field<T>(&mut self, name: &str, expected: &str, read: impl Fn(&Value) -> Option<T>) -> Option<T> {
        let value = self.row.value(name)?;
        let result = read(&value);
        if result.is_none() {
            self.warnings.ignored(name, &value, expected);
        }
        result
    }

    fn text(&mut self, name: &str) -> Option<String> {
        // An agent URI may hold a whole document in base64.
        let limit = limits::DOCUMENT_BYTES * if name == "agentUri" { 3 } else { 1 };
        match self.row.value(name)? {
            Value::String(text) if text.len() <= limit => fields::non_blank(&text),
            other => {
                self.warnings.ignored(name, &other, &format!("text of at most {limit} bytes"));
                None
            }
        }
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
        let readings =
            self.field(name, "Unix seconds or a date", |value| Some(moments(value)).filter(|all| !all.is_empty()))?;
        if readings.len() > 1 {
            self.warnings.ignored(
                name,
                &self.row.value(name)?,
                "written as YYYY-MM-DD, since day and month could be swapped",
            );
            return None;
        }
        let time = *readings.first()?;
        if time >= FIRST_MILLISECOND_TIME {
            self.warnings.add(format!("`{name}` is in Unix seconds; {time} looks like milliseconds"));
        }
        Some(time)
    }

    fn account(&mut self, name: &str) -> Option<String> {
        let chain_id = self.chain_id;
        self.field(name, "an address", |value| {
            let account =
                Account::parse([value, &value["address"], &value["id"]].iter().find_map(|text| text.as_str())?);
            (1..=128).contains(&account.address.len()).then(|| account.on_chain(chain_id))
        })
    }

    fn registry(&mut self, in_id: Option<String>) -> Result<Option<String>, String> {
        let Some(text) = self.text("agentRegistry").or(in_id) else { return Ok(None) };
        let registry = Account::parse(&text);
        let chain_id = self.chain_id;
        if !registry.is_ethereum_address() || registry.chain_id.is_some_and(|named| named != chain_id) || chain_id == 0
        {
            return Err(format!("`agentRegistry` must be eip155:{chain_id}:0x…, got `{}`", excerpt(&text)));
        }
        Ok(Some(format!("eip155:{}", registry.on_chain(chain_id))))
    }

    /// A list, or a JSON array as text.
    fn list(&mut self, name: &str) -> Vec<String> {
        let Some(mut value) = self.row.value(name) else { return Vec::new() };
        if let Some(Ok(list @ Value::Array(_))) = value.as_str().map(json::parse) {
            value = list;
        }
        let items = fields::items(&value).iter();
        let mut ids = items.filter_map(|item| fields::item_id(item, name, &mut self.warnings)).collect();
        fields::deduplicate(&mut ids, name, &mut self.warnings);
        ids
    }

    fn metadata(&self, key: &str) -> Option<String> {
        let entries = self.row.value("metadata")?;
        fields::non_blank(entries.as_array()?.iter().find(|entry| entry["key"] == key)?["valueText"].as_str()?)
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
