//! The entities `Feedback`, `FeedbackFile` and `FeedbackResponse`.

use async_graphql::{ComplexObject, Context, ID, SimpleObject};
use serde_json::Value;

use super::agent::{Agent, uri_type};
use super::scalars::{BigDecimal, BigInt, Bytes};
use crate::agent::{self, AgentKey, RecordBody};
use crate::api::graphql::engine::charges::charge_list;
use crate::api::graphql::engine::lists::{Lazy, List};
use crate::api::graphql::record_types::{filled, inline_document};
use crate::api::graphql::{Scope, app};
use crate::catalogue::FoundRecord;
use crate::catalogue::error::Result;
use crate::document::json;

pub fn feedback_id(agent: &AgentKey, feedback: &agent::Feedback) -> String {
    format!("{agent}:{}:{}", feedback.client, feedback.index)
}

/// A reputation entry left for an agent. Times are Unix seconds.
#[derive(SimpleObject)]
#[graphql(complex)]
pub struct Feedback {
    /// `CHAIN:AGENTID:CLIENT:INDEX`.
    id: ID,
    /// Whom it is about.
    agent: Lazy<Agent>,
    /// Who gave it.
    client_address: Bytes,
    /// Its number among this client's feedback for this agent, from 1.
    feedback_index: BigInt,
    /// Its exact value.
    value: BigDecimal,
    /// What the value measures, such as `starred` or `uptime`. It may be empty.
    tag1: String,
    /// A second label.
    tag2: String,
    /// The endpoint that it is about, or null.
    endpoint: Option<String>,
    /// Where its details are, or null.
    #[graphql(name = "feedbackURI")]
    feedback_uri: Option<String>,
    /// The hash of those details.
    feedback_hash: Bytes,
    /// Whether its author withdrew it.
    is_revoked: bool,
    /// When it was given.
    created_at: BigInt,
    /// When it was withdrawn. Null if it was not, or if that was stored without its time.
    revoked_at: Option<BigInt>,
    #[graphql(skip)]
    first_responses: Vec<agent::FeedbackResponse>,
}

impl Feedback {
    /// `None` for a record of another kind.
    pub fn new(FoundRecord { key, agent, record }: FoundRecord) -> Option<Self> {
        let RecordBody::Feedback(feedback) = record.body else { return None };
        Some(Self {
            id: feedback_id(&key, &feedback).into(),
            agent: Agent::lazy(agent),
            value: BigDecimal::of_scaled(feedback.scaled_value()),
            client_address: Bytes(feedback.client),
            feedback_index: BigInt::of(feedback.index),
            tag1: feedback.tag1,
            tag2: feedback.tag2,
            endpoint: filled(feedback.endpoint),
            feedback_uri: filled(feedback.uri),
            feedback_hash: Bytes(feedback.hash),
            is_revoked: feedback.is_revoked,
            created_at: BigInt::of(record.event.time),
            revoked_at: feedback.revoked_at.map(BigInt::of),
            first_responses: feedback.first_responses,
        })
    }

    /// The size of its unbounded texts.
    pub fn text_bytes(&self) -> usize {
        let own = [&self.tag1, &self.tag2].into_iter().chain(&self.endpoint).chain(&self.feedback_uri);
        own.chain(self.first_responses.iter().map(|response| &response.uri)).map(String::len).sum()
    }
}

#[ComplexObject]
impl Feedback {
    /// `ipfs`, `https`, `http`, `data` or `unknown`. Null without a URI.
    #[graphql(name = "feedbackURIType")]
    async fn feedback_uri_type(&self) -> Option<&'static str> {
        self.feedback_uri.as_deref().map(uri_type)
    }

    /// The details when they are inside the URI. Other URIs are never fetched, and give null.
    async fn feedback_file(&self, ctx: &Context<'_>) -> Result<Option<FeedbackFile>> {
        // Once the response is too large, no more documents are unpacked.
        Scope::of(ctx).check()?;
        let Some(text) = self.feedback_uri.as_deref().and_then(inline_document) else { return Ok(None) };
        charge_list(ctx, 1, text.len())?;
        Ok(json::parse(&text).ok().filter(Value::is_object).map(|file| FeedbackFile::new(self, &file)))
    }

    /// The responses appended to it, oldest first. The first 100 are kept.
    async fn responses(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The most to return.")] first: Option<i64>,
    ) -> Result<List<FeedbackResponse>> {
        let wanted = self.first_responses.iter().take(app(ctx).catalogue.page_size("first", first, 100)?);
        // The URI has two spellings, and the rest is about as long as two ids.
        let bytes = wanted.clone().map(|response| 2 * (response.uri.len() + self.id.len())).sum();
        charge_list(ctx, wanted.len(), bytes)?;
        Ok(wanted.map(|response| FeedbackResponse::new(&self.id, response)).collect())
    }
}

/// A feedback's details. A field is null or empty where the file says nothing.
#[derive(SimpleObject)]
pub struct FeedbackFile {
    /// The feedback's id.
    id: ID,
    /// The same.
    feedback_id: String,
    /// The reviewer's words.
    text: Option<String>,
    /// The MCP tool that it is about.
    mcp_tool: Option<String>,
    /// The MCP prompt that it is about.
    mcp_prompt: Option<String>,
    /// The MCP resource that it is about.
    mcp_resource: Option<String>,
    /// The A2A skills that it is about.
    #[graphql(name = "a2aSkills")]
    a2a_skills: List<String>,
    /// The A2A context that it is about.
    #[graphql(name = "a2aContextId")]
    a2a_context_id: Option<String>,
    /// The A2A task that it is about.
    #[graphql(name = "a2aTaskId")]
    a2a_task_id: Option<String>,
    /// The OASF skills that it is about.
    oasf_skills: List<String>,
    /// The OASF domains that it is about.
    oasf_domains: List<String>,
    /// Who paid, as declared.
    proof_of_payment_from_address: Option<String>,
    /// Who was paid, as declared.
    proof_of_payment_to_address: Option<String>,
    /// The payment's chain, as declared.
    proof_of_payment_chain_id: Option<String>,
    /// The payment's transaction, as declared.
    proof_of_payment_tx_hash: Option<String>,
    /// The file's own first label.
    tag1: Option<String>,
    /// The file's own second label.
    tag2: Option<String>,
    /// The feedback's `createdAt`.
    created_at: BigInt,
}

impl FeedbackFile {
    /// The standard groups the fields by protocol, and the SDKs write them flat.
    fn new(feedback: &Feedback, file: &Value) -> Self {
        let find = |flat: &str, grouped: &str| file.get(flat).or_else(|| file.pointer(grouped)).unwrap_or(&Value::Null);
        let text = |flat, grouped| text_in(find(flat, grouped));
        let list = |flat, grouped| find(flat, grouped).as_array().into_iter().flatten().filter_map(text_in).collect();
        Self {
            id: feedback.id.clone(),
            feedback_id: feedback.id.to_string(),
            text: text("text", "/comment"),
            mcp_tool: text("mcpTool", "/mcp/tool"),
            mcp_prompt: text("mcpPrompt", "/mcp/prompt"),
            mcp_resource: text("mcpResource", "/mcp/resource"),
            a2a_skills: list("a2aSkills", "/a2a/skills"),
            a2a_context_id: text("a2aContextId", "/a2a/contextId"),
            a2a_task_id: text("a2aTaskId", "/a2a/taskId"),
            oasf_skills: list("oasfSkills", "/oasf/skills"),
            oasf_domains: list("oasfDomains", "/oasf/domains"),
            proof_of_payment_from_address: text("proofOfPaymentFromAddress", "/proofOfPayment/fromAddress"),
            proof_of_payment_to_address: text("proofOfPaymentToAddress", "/proofOfPayment/toAddress"),
            proof_of_payment_chain_id: text("proofOfPaymentChainId", "/proofOfPayment/chainId"),
            proof_of_payment_tx_hash: text("proofOfPaymentTxHash", "/proofOfPayment/txHash"),
            tag1: text_in(&file["tag1"]),
            tag2: text_in(&file["tag2"]),
            created_at: feedback.created_at.clone(),
        }
    }
}

fn text_in(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// Something that anyone has appended to a feedback.
#[derive(SimpleObject)]
pub struct FeedbackResponse {
    /// The feedback's id, then `:TXHASH:LOGINDEX`.
    id: ID,
    /// Who wrote it.
    responder: Bytes,
    /// Where it is, or null.
    response_uri: Option<String>,
    /// The same, as the Python SDK spells it.
    #[graphql(name = "responseURI")]
    response_uri_for_python: Option<String>,
    /// Its hash.
    response_hash: Bytes,
    /// When it was appended, in Unix seconds.
    created_at: BigInt,
}

impl FeedbackResponse {
    fn new(feedback_id: &str, response: &agent::FeedbackResponse) -> Self {
        let agent::FeedbackResponse { event, responder, uri, hash } = response.clone();
        Self {
            id: format!("{feedback_id}:{}:{}", event.tx_hash.unwrap_or_default(), event.log_index).into(),
            responder: Bytes(responder),
            response_uri: filled(uri.clone()),
            response_uri_for_python: filled(uri),
            response_hash: Bytes(hash),
            created_at: BigInt::of(event.time),
        }
    }
}
