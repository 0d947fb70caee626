//! What a chain says about an agent beyond its identity. Stored as JSON: add fields with a default only.

use alloy_primitives::I256;
use alloy_primitives::hex;
use serde::{Deserialize, Serialize};

use super::AgentKey;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChainRecord {
    /// The event that created the record.
    pub event: EventPlace,
    pub body: RecordBody,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EventPlace {
    pub block: i64,
    pub log_index: i64,
    pub time: i64,
    pub tx_hash: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RecordBody {
    Metadata(Metadata),
    Feedback(Feedback),
    Validation(Validation),
    /// How often one client gave v1 feedback, whose event has no index of its own.
    FeedbackCounter(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RecordKind {
    Metadata,
    Feedback,
    Validation,
    FeedbackCounter,
}

impl RecordKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Metadata => "metadata",
            Self::Feedback => "feedback",
            Self::Validation => "validation",
            Self::FeedbackCounter => "feedback_counter",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RecordKey {
    pub agent: AgentKey,
    pub kind: RecordKind,
    /// Short ASCII that is unique within the agent and kind.
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metadata {
    pub key: String,
    /// The keccak-256 of the key, as its event's topic holds it.
    pub indexed_key: String,
    pub value: alloy_primitives::Bytes,
}

impl Metadata {
    /// A metadata record is named by this much of its key, which makes the store sort by key.
    pub const SORTED_KEY_BYTES: usize = 128;

    /// What the name of this key's record starts with.
    pub fn name_start(key: &str) -> String {
        hex::encode(&key.as_bytes()[..key.len().min(Self::SORTED_KEY_BYTES)])
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.value).trim_end_matches('\0').to_owned()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Feedback {
    pub client: String,
    pub index: u64,
    pub value: I256,
    pub decimals: u8,
    pub tag1: String,
    pub tag2: String,
    pub endpoint: String,
    pub uri: String,
    pub hash: String,
    pub is_revoked: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revoked_at: Option<i64>,
    pub responses: i64,
    /// Anyone may respond, so only a limited number are kept in full.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub first_responses: Vec<FeedbackResponse>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FeedbackResponse {
    pub event: EventPlace,
    pub responder: String,
    pub uri: String,
    pub hash: String,
}

impl Feedback {
    pub fn score(&self) -> f64 {
        format!("{}e-{}", self.value, self.decimals).parse().unwrap_or_default()
    }

    /// The score at 18 decimals. The contract allows no more; any beyond them are cut.
    pub fn scaled_value(&self) -> I256 {
        match self.decimals.checked_sub(18) {
            None => self.value.saturating_mul(I256::exp10(usize::from(18 - self.decimals))),
            Some(extra) => self.value / I256::exp10(usize::from(extra.min(70))),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Validation {
    pub validator: String,
    pub request_hash: String,
    pub request_uri: String,
    /// The latest response, 0 to 100.
    pub response: Option<u8>,
    pub response_uri: String,
    pub response_hash: String,
    pub tag: String,
    pub updated_at: i64,
}
