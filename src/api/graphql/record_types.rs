//! The output types of metadata, feedback and validations.

use async_graphql::{ID, SimpleObject};

use super::engine::lists::List;
use crate::agent::{AgentKey, ChainRecord, FeedbackResponse, RecordBody};
use crate::document::{AgentUri, json};

/// A chain record as GraphQL shows it.
pub trait Shown: async_graphql::OutputType + Sized {
    /// `None` for a record of another kind.
    fn new(agent: &AgentKey, record: ChainRecord) -> Option<Self>;

    /// The size of its unbounded texts.
    fn text_bytes(&self) -> usize;
}

pub fn filled(text: String) -> Option<String> {
    Some(text).filter(|text| !text.is_empty())
}

fn length(texts: &[&Option<String>]) -> usize {
    texts.iter().copied().flatten().map(String::len).sum()
}

/// Only a document that is inside its URI is known: these URIs are never fetched.
pub fn inline_document(uri: &str) -> Option<String> {
    if let AgentUri::Inline(text) = AgentUri::read(uri) { Some(text) } else { None }
}

/// An on-chain key/value entry of an agent.
#[derive(SimpleObject)]
pub struct AgentMetadata {
    /// `CHAIN:AGENTID:KEY`.
    entry_id: ID,
    /// Agent id, hyphen, key.
    #[graphql(
        deprecation = "Use `entryId`. This lacks the chain, so a client's cache would mix up different chains' entries."
    )]
    id: String,
    /// The agent's chain.
    chain_id: i64,
    /// The agent's token id.
    agent_id: String,
    /// The key.
    key: String,
    /// The bytes in 0x hex.
    value: Option<String>,
    /// The bytes read as lossy UTF-8, without trailing NULs.
    value_text: Option<String>,
    /// The keccak-256 of the key.
    indexed_key: Option<String>,
}

impl Shown for AgentMetadata {
    fn new(agent: &AgentKey, record: ChainRecord) -> Option<Self> {
        let RecordBody::Metadata(entry) = record.body else { return None };
        Some(Self {
            entry_id: format!("{agent}:{}", entry.key).into(),
            id: format!("{}-{}", agent.id, entry.key),
            chain_id: agent.chain_id,
            agent_id: agent.id.to_string(),
            value: Some(entry.value.to_string()),
            value_text: Some(entry.text()),
            key: entry.key,
            indexed_key: Some(entry.indexed_key),
        })
    }

    fn text_bytes(&self) -> usize {
        self.entry_id.len() + self.id.len() + length(&[&self.value, &self.value_text])
    }
}

/// A reputation entry left for an agent.
#[derive(SimpleObject)]
pub struct RepFeedback {
    /// `CHAIN:AGENTID:CLIENT:INDEX`.
    id: ID,
    /// The agent's chain.
    chain_id: i64,
    /// The agent's token id.
    agent_id: String,
    /// Who gave it.
    client_address: String,
    /// Its number among this client's feedback for this agent, from 1, in decimal.
    feedback_index: String,
    /// `value / 10^valueDecimals`, rounded; null beyond 32 bits.
    score: Option<i64>,
    /// The exact signed value, in decimal.
    value: String,
    /// The decimal places of `value`.
    value_decimals: u8,
    /// What the value measures, such as `starred` or `uptime`.
    tag1: String,
    /// A second label.
    tag2: String,
    /// The endpoint that it is about.
    endpoint: Option<String>,
    /// Where its details are.
    feedback_uri: Option<String>,
    /// The hash of those details.
    feedback_hash: String,
    /// The details when they are inside the URI; otherwise null.
    feedback_json: Option<String>,
    /// The `comment` in `feedbackJson`, or null.
    comment: Option<String>,
    /// `score` when it is from 0 to 100; otherwise null.
    rating_pct: Option<i64>,
    /// The transaction that gave it.
    tx_hash: Option<String>,
    /// Its block.
    block_number: Option<i64>,
    /// Its block's time, in Unix seconds.
    timestamp: Option<i64>,
    /// Whether its author withdrew it.
    is_revoked: Option<bool>,
    /// The responses appended to it.
    response_count: Option<i64>,
    /// The first of those responses, oldest first. Anyone may respond, so only a limited number are kept.
    responses: List<RepFeedbackResponse>,
}

/// An answer to a reputation entry, by the agent's owner or anyone else.
#[derive(SimpleObject)]
pub struct RepFeedbackResponse {
    /// Who gave it.
    responder: String,
    /// Where its text is.
    response_uri: Option<String>,
    /// Its block's time, in Unix seconds.
    timestamp: i64,
}

impl From<FeedbackResponse> for RepFeedbackResponse {
    fn from(response: FeedbackResponse) -> Self {
        Self { responder: response.responder, response_uri: filled(response.uri), timestamp: response.event.time }
    }
}

impl Shown for RepFeedback {
    fn new(agent: &AgentKey, ChainRecord { event, body }: ChainRecord) -> Option<Self> {
        let RecordBody::Feedback(feedback) = body else { return None };
        let score =
            Some(feedback.score().round()).filter(|score| score.abs() <= f64::from(i32::MAX)).map(|score| score as i64);
        let details = inline_document(&feedback.uri);
        Some(Self {
            id: format!("{agent}:{}:{}", feedback.client, feedback.index).into(),
            chain_id: agent.chain_id,
            agent_id: agent.id.to_string(),
            client_address: feedback.client,
            feedback_index: feedback.index.to_string(),
            score,
            value: feedback.value.to_string(),
            value_decimals: feedback.decimals,
            tag1: feedback.tag1,
            tag2: feedback.tag2,
            endpoint: filled(feedback.endpoint),
            feedback_uri: filled(feedback.uri),
            feedback_hash: feedback.hash,
            comment: details
                .as_deref()
                .and_then(|text| Some(json::parse(text).ok()?.get("comment")?.as_str()?.to_owned())),
            feedback_json: details,
            rating_pct: score.filter(|score| (0..=100).contains(score)),
            tx_hash: event.tx_hash,
            block_number: Some(event.block),
            timestamp: Some(event.time),
            is_revoked: Some(feedback.is_revoked),
            response_count: Some(feedback.responses),
            responses: feedback.first_responses.into_iter().map(Into::into).collect(),
        })
    }

    fn text_bytes(&self) -> usize {
        let of_response = |response: &RepFeedbackResponse| response.responder.len() + length(&[&response.response_uri]);
        self.tag1.len()
            + self.tag2.len()
            + self.responses.items().iter().map(of_response).sum::<usize>()
            + length(&[&self.endpoint, &self.feedback_uri, &self.feedback_json, &self.comment])
    }
}

/// A request that a validator check an agent's work, with its latest response.
#[derive(SimpleObject)]
pub struct ValidationRequest {
    /// `CHAIN:REQUESTHASH`.
    id: ID,
    /// The agent's chain.
    chain_id: i64,
    /// The agent's token id.
    agent_id: String,
    /// Who was asked.
    validator_address: String,
    /// Where the request's details are.
    request_uri: Option<String>,
    /// The details when they are inside the URI; otherwise null.
    request_json: Option<String>,
    /// Names the request in its registry.
    request_hash: Option<String>,
    /// The latest response, from 0 to 100; null while there is none.
    response: Option<u8>,
    /// Where that response's details are.
    response_uri: Option<String>,
    /// The hash of those details.
    response_hash: Option<String>,
    /// That response's label.
    tag: Option<String>,
    /// The transaction that made the request.
    tx_hash: Option<String>,
    /// Its block.
    block_number: Option<i64>,
    /// Its block's time, in Unix seconds.
    timestamp: Option<i64>,
    /// The same as `timestamp`, so that every sync gives the same answer.
    created_at: Option<i64>,
    /// The time of the latest response, or else of the request.
    updated_at: Option<i64>,
}

impl Shown for ValidationRequest {
    fn new(agent: &AgentKey, ChainRecord { event, body }: ChainRecord) -> Option<Self> {
        let RecordBody::Validation(validation) = body else { return None };
        Some(Self {
            id: format!("{}:{}", agent.chain_id, validation.request_hash).into(),
            chain_id: agent.chain_id,
            agent_id: agent.id.to_string(),
            validator_address: validation.validator,
            request_json: inline_document(&validation.request_uri),
            request_uri: filled(validation.request_uri),
            request_hash: Some(validation.request_hash),
            response: validation.response,
            response_uri: filled(validation.response_uri),
            response_hash: filled(validation.response_hash),
            tag: filled(validation.tag),
            tx_hash: event.tx_hash,
            block_number: Some(event.block),
            timestamp: Some(event.time),
            created_at: Some(event.time),
            updated_at: Some(validation.updated_at),
        })
    }

    fn text_bytes(&self) -> usize {
        length(&[&self.request_uri, &self.request_json, &self.response_uri, &self.tag])
    }
}
