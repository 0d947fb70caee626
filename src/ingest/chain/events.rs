//! Turns a registry's logs, current and v1, into one set of events.

use alloy_primitives::{Address, B256, Bytes, I256, U256};
use alloy_sol_types::SolEvent;

use super::blocks::Log;
use crate::agent::{AgentId, AgentKey, EventPlace, Feedback, Metadata, Validation};
use crate::limits;
use crate::settings::Chain;

/// Room for a document of the largest size, percent-encoded.
pub const MAX_URI_BYTES: usize = 3 * limits::DOCUMENT_BYTES + 1024;
const MAX_LABEL_BYTES: usize = 8192;
const MAX_VALUE_BYTES: usize = 128 << 10;

mod current {
    alloy_sol_types::sol! {
        event Registered(uint256 indexed agentId, string agentURI, address indexed owner);
        event URIUpdated(uint256 indexed agentId, string newURI, address indexed updatedBy);
        event MetadataSet(uint256 indexed agentId, string indexed indexedKey, string key, bytes value);
        event Transfer(address indexed from, address indexed to, uint256 indexed tokenId);
        event Approval(address indexed owner, address indexed approved, uint256 indexed tokenId);
        event NewFeedback(uint256 indexed agentId, address indexed client, uint64 index, int128 value, uint8 decimals,
            string indexed indexedTag1, string tag1, string tag2, string endpoint, string uri, bytes32 hash);
        event FeedbackRevoked(uint256 indexed agentId, address indexed client, uint64 indexed index);
        event ResponseAppended(uint256 indexed agentId, address indexed client, uint64 index, address indexed responder,
            string uri, bytes32 hash);
        event ValidationRequest(address indexed validator, uint256 indexed agentId, string uri, bytes32 indexed requestHash);
        event ValidationResponse(address indexed validator, uint256 indexed agentId, bytes32 indexed requestHash,
            uint8 response, string uri, bytes32 hash, string tag);
    }
}

mod v1 {
    alloy_sol_types::sol! {
        event UriUpdated(uint256 indexed agentId, string newUri, address indexed updatedBy);
        event NewFeedback(uint256 indexed agentId, address indexed client, uint8 score, bytes32 indexed tag1, bytes32 tag2,
            string uri, bytes32 hash);
        event ValidationResponse(address indexed validator, uint256 indexed agentId, bytes32 indexed requestHash,
            uint8 response, string uri, bytes32 hash, bytes32 tag);
    }
}

/// What the registries emit as tokens and proxies, which says nothing about an agent.
static IRRELEVANT: std::sync::LazyLock<[B256; 7]> = std::sync::LazyLock::new(|| {
    [
        "MetadataUpdate(uint256)",
        "BatchMetadataUpdate(uint256,uint256)",
        "ApprovalForAll(address,address,bool)",
        "Upgraded(address)",
        "Initialized(uint64)",
        "OwnershipTransferred(address,address)",
        "EIP712DomainChanged()",
    ]
    .map(alloy_primitives::keccak256)
});

#[derive(Clone, Debug)]
pub struct Event {
    pub agent: AgentKey,
    pub place: EventPlace,
    pub change: Change,
}

impl Event {
    /// The id that this event brings into being.
    pub fn registered_id(&self) -> Option<u64> {
        let is_birth = matches!(self.change, Change::Registered { .. } | Change::Transferred { is_mint: true, .. });
        self.agent.id.small_token().filter(|_| is_birth)
    }
}

#[derive(Clone, Debug)]
pub enum Change {
    Registered {
        uri: String,
        owner: String,
    },
    UriSet(String),
    Transferred {
        to: String,
        is_mint: bool,
    },
    /// `None` takes an approval back.
    Approved(Option<String>),
    MetadataSet(Metadata),
    FeedbackGiven(Feedback),
    /// v1 feedback, whose index is found by counting.
    UnnumberedFeedbackGiven(Feedback),
    FeedbackRevoked {
        client: String,
        index: u64,
    },
    FeedbackAnswered {
        client: String,
        index: u64,
        responder: String,
        uri: String,
        hash: String,
    },
    ValidationRequested(Validation),
    ValidationAnswered(Validation),
}

/// `Ok(None)` for a log that is known to mean nothing here.
pub fn decode(chain: &Chain, log: &Log) -> Result<Option<Event>, &'static str> {
    if log.topics.first().is_some_and(|topic| IRRELEVANT.contains(topic)) {
        return Ok(None);
    }
    let from = |registry: Option<Address>, read: fn(&Log) -> Option<(U256, Change)>| {
        registry.filter(|address| *address == log.address).and_then(|_| read(log))
    };
    let decoded = from(Some(chain.identity), identity)
        .or_else(|| from(chain.reputation, reputation))
        .or_else(|| from(chain.validation, validation));
    let (token, change) = decoded.ok_or("the event is unknown, or its data does not fit its signature")?;
    let place = EventPlace {
        block: log.block_number.0,
        log_index: log.log_index.0,
        time: log.block_timestamp.map_or(0, |time| time.0),
        tx_hash: log.transaction_hash.map(|hash| hash.to_string()),
    };
    Ok(Some(Event { agent: AgentKey { id: AgentId::Token(token), chain_id: chain.id }, place, change }))
}

fn read<E: SolEvent>(log: &Log) -> Option<E> {
    (log.topics.first() == Some(&E::SIGNATURE_HASH))
        .then(|| E::decode_raw_log(log.topics.iter().copied(), &log.data).ok())?
}

pub fn hex(address: Address) -> String {
    format!("{address:#x}")
}

pub fn cut(mut text: String, max_bytes: usize) -> String {
    text.truncate(text.floor_char_boundary(max_bytes));
    text
}

fn label(text: String) -> String {
    cut(text, MAX_LABEL_BYTES)
}

/// A v1 tag is padded text, or else a hash.
fn word_as_text(word: B256) -> String {
    let text = str::from_utf8(word.as_slice()).map(|text| text.trim_end_matches('\0'));
    text.ok().filter(|text| !text.contains(char::is_control)).map_or_else(|| word.to_string(), str::to_owned)
}

fn identity(log: &Log) -> Option<(U256, Change)> {
    if let Some(event) = read::<current::Registered>(log) {
        Some((event.agentId, Change::Registered { uri: cut(event.agentURI, MAX_URI_BYTES), owner: hex(event.owner) }))
    } else if let Some(event) = read::<current::URIUpdated>(log) {
        Some((event.agentId, Change::UriSet(cut(event.newURI, MAX_URI_BYTES))))
    } else if let Some(event) = read::<v1::UriUpdated>(log) {
        Some((event.agentId, Change::UriSet(cut(event.newUri, MAX_URI_BYTES))))
    } else if let Some(event) = read::<current::Transfer>(log) {
        Some((event.tokenId, Change::Transferred { to: hex(event.to), is_mint: event.from.is_zero() }))
    } else if let Some(event) = read::<current::Approval>(log) {
        Some((event.tokenId, Change::Approved((!event.approved.is_zero()).then(|| hex(event.approved)))))
    } else {
        let event = read::<current::MetadataSet>(log)?;
        let value = Bytes::copy_from_slice(&event.value[..event.value.len().min(MAX_VALUE_BYTES)]);
        Some((
            event.agentId,
            Change::MetadataSet(Metadata { key: label(event.key), indexed_key: event.indexedKey.to_string(), value }),
        ))
    }
}

fn reputation(log: &Log) -> Option<(U256, Change)> {
    if let Some(event) = read::<current::NewFeedback>(log) {
        let feedback = Feedback {
            client: hex(event.client),
            index: event.index,
            value: I256::try_from(event.value).ok()?,
            decimals: event.decimals,
            tag1: label(event.tag1),
            tag2: label(event.tag2),
            endpoint: label(event.endpoint),
            uri: cut(event.uri, MAX_VALUE_BYTES),
            hash: event.hash.to_string(),
            ..Feedback::default()
        };
        Some((event.agentId, Change::FeedbackGiven(feedback)))
    } else if let Some(event) = read::<v1::NewFeedback>(log) {
        let feedback = Feedback {
            client: hex(event.client),
            value: I256::try_from(event.score).ok()?,
            tag1: word_as_text(event.tag1),
            tag2: word_as_text(event.tag2),
            uri: cut(event.uri, MAX_VALUE_BYTES),
            hash: event.hash.to_string(),
            ..Feedback::default()
        };
        Some((event.agentId, Change::UnnumberedFeedbackGiven(feedback)))
    } else if let Some(event) = read::<current::FeedbackRevoked>(log) {
        Some((event.agentId, Change::FeedbackRevoked { client: hex(event.client), index: event.index }))
    } else {
        let event = read::<current::ResponseAppended>(log)?;
        let answered = Change::FeedbackAnswered {
            client: hex(event.client),
            index: event.index,
            responder: hex(event.responder),
            uri: label(event.uri),
            hash: event.hash.to_string(),
        };
        Some((event.agentId, answered))
    }
}

fn validation(log: &Log) -> Option<(U256, Change)> {
    let of_request = |validator, hash: B256| Validation {
        validator: hex(validator),
        request_hash: hash.to_string(),
        ..Validation::default()
    };
    let answered = |request, response, uri, hash: B256, tag| {
        let response_uri = cut(uri, MAX_VALUE_BYTES);
        let response_hash = hash.to_string();
        Change::ValidationAnswered(Validation { response: Some(response), response_uri, response_hash, tag, ..request })
    };
    if let Some(event) = read::<current::ValidationRequest>(log) {
        let request = Validation {
            request_uri: cut(event.uri, MAX_VALUE_BYTES),
            ..of_request(event.validator, event.requestHash)
        };
        Some((event.agentId, Change::ValidationRequested(request)))
    } else if let Some(event) = read::<current::ValidationResponse>(log) {
        Some((
            event.agentId,
            answered(
                of_request(event.validator, event.requestHash),
                event.response,
                event.uri,
                event.hash,
                label(event.tag),
            ),
        ))
    } else {
        let event = read::<v1::ValidationResponse>(log)?;
        Some((
            event.agentId,
            answered(
                of_request(event.validator, event.requestHash),
                event.response,
                event.uri,
                event.hash,
                word_as_text(event.tag),
            ),
        ))
    }
}
