//! Reads one entry of a file or of another catalogue: a record, a bare document or a URL.

mod ard;
mod identity;
mod mcp_server;
mod names;
mod notice;
mod paging;
mod record;
mod row;
mod values;

use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::RawValue;
use url::Url;

use self::identity::{Identity, identify};
pub use self::names::{Role, field_named, plain_name};
pub use self::notice::{Link, Notice};
pub use self::paging::Paging;
use self::record::read_record;
use self::row::Row;
pub use self::values::DayOrder;
use super::json::{self, Object};
use super::named_agents::named_agents;
use super::{AgentUri, Card, DocumentError, Registration, client_config, fields};
use crate::agent::{AgentKey, Imported};
use crate::text::printable::excerpt;

const RECORD_ONLY_KEYS: [&str; 4] = ["rawJson", "agentCardJson", "agentUri", "agentIdentityOwnerAccount"];

#[derive(Debug)]
pub enum Entry {
    Record {
        key: AgentKey,
        imported: Imported,
        leftovers: Leftovers,
    },
    /// A registration or card without an identity around it.
    Bare(Bare),
    /// The URL is the record's `uri`.
    Url(Imported),
    /// An RTFS card, from under its `agent_card` key.
    Rtfs(Value),
    /// The text of a whole catalogue, inside another.
    Catalogue(String),
    Notice(Notice),
}

#[derive(Debug)]
pub struct Bare {
    pub imported: Imported,
    /// The on-chain identity that a registration claims, and the registry it names.
    pub claim: Option<(AgentKey, String)>,
    pub leftovers: Leftovers,
}

/// The fields of an entry that gave its record no value.
#[derive(Debug, Default)]
pub struct Leftovers {
    /// The names of those that meant nothing, for a message.
    pub unread: String,
    /// Those that are set to null, which clears them in an earlier import.
    pub nulls: Vec<&'static str>,
}

/// Why an entry cannot be used.
#[derive(Debug)]
pub struct Refusal {
    pub cause: String,
    /// The agent that it is about, if that much can be read.
    pub key: Option<AgentKey>,
}

impl From<String> for Refusal {
    fn from(cause: String) -> Self {
        Self { cause, key: None }
    }
}

/// What an entry may leave unsaid.
#[derive(Clone, Default)]
pub struct EntryContext {
    pub chain_id: Option<i64>,
    /// Where the file came from, for relative URLs.
    pub base: Option<Url>,
    /// A whole card that also names its own URL is kept under that URL. `import` gives it a `file:` id.
    pub prefers_card_url: bool,
    /// Set for a stranger's catalogue, which may give nothing but ARD entries of its own.
    pub linked_by: Option<Link>,
}

/// Reads one entry, or says why it is none.
pub fn read_entry(text: &str, context: &EntryContext) -> Result<Entry, String> {
    let text = json::trim(text);
    if !text.starts_with('{') {
        let address = serde_json::from_str(text).unwrap_or_else(|_| text.to_owned());
        let not_a_url = || format!("expected a JSON object or a URL, found `{}`", excerpt(text));
        let entry = url_entry(&address, Imported::default()).ok_or_else(not_a_url)?;
        return Ok(if context.linked_by.is_some() { ard::foreign_entry() } else { entry });
    }
    json::check_value_count(text).map_err(|error| error.to_string())?;
    let repaired;
    let row = match Row::parse(text) {
        Ok(row) => row,
        Err(error) => {
            repaired = json::repair(text);
            Row::parse(&repaired).map_err(|_| DocumentError::Syntax(format!("{error} of this entry")).to_string())?
        }
    };
    if context.linked_by.is_some() {
        return if ard::recognizes(&row) { ard::read(text, context) } else { Ok(ard::foreign_entry()) };
    }
    match identify(&row, context.chain_id) {
        Identity::Found { key, registry } => {
            let leftovers = Leftovers { unread: row.unread(), nulls: row.nulls() };
            Ok(Entry::Record { imported: read_record(&row, key.chain_id, registry)?, key, leftovers })
        }
        Identity::Refused(reason) => Err(reason),
        Identity::Absent => read_unidentified(text, &row, None, context),
        Identity::Unusable(reason) => read_unidentified(text, &row, Some(reason), context),
    }
}

/// The agent that a bad entry names in its leading fields, as far as those can be read.
pub fn readable_key(start: &str, context: &EntryContext) -> Option<AgentKey> {
    // Where a second entry follows a cut on the same line, this one's id does not account for the line.
    let opening = start.split_inclusive(':').next()?;
    if start.matches(opening).nth(1).is_some() {
        return None;
    }
    let is_id = |name: &str| field_named(name).is_some_and(|field| field.is_id());
    let ids: BTreeMap<String, &RawValue> = json::members(start).filter(|(name, _)| is_id(name)).collect();
    match identify(&Row::parse(&serde_json::to_string(&ids).ok()?).ok()?, context.chain_id) {
        Identity::Found { key, .. } if context.linked_by.is_none() => Some(key),
        _ => None,
    }
}

fn url_entry(address: &str, imported: Imported) -> Option<Entry> {
    match AgentUri::read(address) {
        AgentUri::Remote(url) if !address.trim().contains(char::is_whitespace) => {
            Some(Entry::Url(Imported { uri: Some(url), ..imported }))
        }
        _ => None,
    }
}

/// `id_fault` says why the entry's id could not be used, if it has one.
fn read_unidentified(text: &str, row: &Row, id_fault: Option<String>, context: &EntryContext) -> Result<Entry, String> {
    if ard::recognizes(row) {
        return ard::read(text, context);
    }
    if mcp_server::recognizes(row) {
        return mcp_server::read(&json::parse(text).map_err(|error| error.to_string())?);
    }
    let is_whole_card = row.written("url").is_some() && row.written("name").is_some();
    let card_url = row.raw("wellKnownURI").filter(|_| context.prefers_card_url || !is_whole_card);
    if let Some(address) = card_url.and_then(json::scalar_text) {
        // The other fields are a copy of the card, which counts until the card is fetched.
        let mut imported = Imported { a2a_endpoint: None, ..read_record(row, 0, None)? };
        let copy = imported.registration.take_if(|copy| Card::read(copy).is_ok());
        imported.is_registration_of_fields &= copy.is_none();
        imported.cards.extend(copy);
        return url_entry(&address, imported).ok_or_else(|| format!("`{}` is not a card's URL", excerpt(&address)));
    }
    let is_document = ["services", "endpoints", "registrations"].iter().any(|name| row.cell(name).is_some())
        || row.cell("agentName").is_some_and(|name| !name.is_exact());
    let names_identity = ["agentId", "tokenId", "chainId"].iter().any(|name| row.raw(name).is_some());
    let no_id = || "the record has no `agentId`".to_owned();
    let id_fault = id_fault.or(names_identity.then(no_id));
    if RECORD_ONLY_KEYS.iter().any(|key| row.written(key).is_some()) || (names_identity && !is_document) {
        return Err(id_fault.unwrap_or_else(no_id));
    }
    let object = json::parse_object(text).map_err(|error| error.to_string())?;
    if let Some(card) = fields::present(&object, "agent_card") {
        return Ok(Entry::Rtfs(card.clone()));
    }
    if let Some(registrations) = client_config::registrations(&object) {
        return Ok(Entry::Catalogue(registrations));
    }
    let unread = row.unread();
    let Some(mut imported) = read_bare(text, &object, row)? else {
        let address = row.raw("url").or(row.raw("agentUri")).and_then(json::scalar_text);
        let url = address.and_then(|address| url_entry(&address, Imported::default()));
        return url.ok_or_else(|| id_fault.unwrap_or_else(|| why_no_entry(&object, &unread)));
    };
    let claim = imported.registration.iter().flat_map(|text| named_agents(text)).next();
    if let Some(reason) = id_fault.filter(|_| claim.is_none()) {
        let others = if unread.is_empty() { String::new() } else { format!(" (not read either: {unread})") };
        imported
            .warnings
            .push(format!("the entry's id could not be used, so it got an off-chain one{others}; {reason}"));
    }
    // A null in a document is the document's own, and clears nothing.
    let nulls = if imported.has_document() { Vec::new() } else { row.nulls() };
    let claim = claim.map(|named| (named.key, named.registry));
    Ok(Entry::Bare(Bare { imported, claim, leftovers: Leftovers { unread, nulls } }))
}

/// The entry is a document itself, or a row with one in a field. `None` if it is neither.
fn read_bare(text: &str, object: &Object, row: &Row) -> Result<Option<Imported>, String> {
    let holds_document = row.raw("rawJson").or(row.raw("agentCardJson")).is_some();
    let is_card = Card::recognizes(object) && !Registration::is_unmistakable(object);
    let is_itself_document = is_card || Registration::recognizes(object);
    let says_more = holds_document || (row.raw("agentUri").is_some() && !is_card && !row.has_role(Role::Document));
    Ok(if is_itself_document && !says_more {
        let (cards, registration) =
            if is_card { (vec![text.to_owned()], None) } else { (Vec::new(), Some(text.to_owned())) };
        Some(Imported { cards, registration, ..Imported::default() })
    } else if holds_document || row.raw("agentName").is_some() {
        Some(read_record(row, 0, None)?)
    } else {
        None
    })
}

fn why_no_entry(object: &Object, unread: &str) -> String {
    let no_entry = "not a record (`chainId` and `agentId`), a registration or an agent card";
    match fields::present(object, "errors") {
        Some(errors) => format!("this is a GraphQL error answer: {}", excerpt(&errors.to_string())),
        None if unread.is_empty() => no_entry.to_owned(),
        None => format!("{no_entry}; it has {unread}"),
    }
}
