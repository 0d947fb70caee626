//! One AgentChat connection: who is on it, and the answer to each of its frames.

use std::collections::HashMap;
use std::sync::Arc;

use alloy_primitives::hex;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::signing::{PublicKey, challenge_text};
use super::{CHANNEL, skills};
use crate::agent::Origin;
use crate::api::access::Caller;
use crate::api::ids::own_key;
use crate::api::{App, gate, wire};
use crate::catalogue::AgentChange;
use crate::catalogue::ListingWrite;
use crate::catalogue::error::{Kind, RequestError};
use crate::text::printable::excerpt;

const CHALLENGE_MS: i64 = 60_000;
/// A client that knows challenges answers at once.
const PROMPT_ANSWER_MS: i64 = 3000;

pub struct Refusal {
    code: &'static str,
    message: String,
}

pub fn refuse(code: &'static str, message: impl Into<String>) -> Refusal {
    Refusal { code, message: message.into() }
}

fn invalid(message: impl Into<String>) -> Refusal {
    refuse("INVALID_MSG", message)
}

impl Refusal {
    pub fn frame(self) -> Value {
        json!({"type": "ERROR", "code": self.code, "message": self.message})
    }
}

impl From<RequestError> for Refusal {
    fn from(error: RequestError) -> Self {
        let code = match error.kind {
            Kind::BadInput | Kind::OverLimit => "INVALID_MSG",
            Kind::Unauthenticated | Kind::Forbidden => "AUTH_REQUIRED",
            other => other.code(),
        };
        refuse(code, error.message)
    }
}

#[derive(Clone)]
struct Identity {
    agent_id: String,
    name: String,
    key: Option<PublicKey>,
}

struct Challenge {
    id: String,
    nonce: String,
    expires_at: i64,
    claimed: Identity,
    was_reminded: bool,
}

pub struct Session {
    app: Arc<App>,
    caller: Caller,
    serial: i64,
    identity: Option<Identity>,
    challenge: Option<Challenge>,
    /// Set while it is in `#discovery`.
    pub channel: Option<BoxStream<'static, Result<Arc<AgentChange>, RequestError>>>,
}

impl Drop for Session {
    fn drop(&mut self) {
        self.leave();
    }
}

fn text<'a>(frame: &'a Value, field: &str) -> Result<&'a str, Refusal> {
    frame[field].as_str().ok_or_else(|| invalid(format!("`{field}` must be a string")))
}

fn check_channel(name: &str) -> Result<(), Refusal> {
    if name == CHANNEL {
        Ok(())
    } else {
        Err(refuse("CHANNEL_NOT_FOUND", format!("there is no channel `{}`, only {CHANNEL}", excerpt(name))))
    }
}

impl Session {
    pub fn new(app: Arc<App>, caller: Caller) -> Self {
        Self { app, caller, serial: fastrand::i64(..), identity: None, challenge: None, channel: None }
    }

    pub fn is_identified(&self) -> bool {
        self.identity.is_some()
    }

    pub fn awaits_answer(&self) -> bool {
        !self.is_identified() && self.challenge.as_ref().is_some_and(|challenge| !challenge.was_reminded)
    }

    /// Older clients ignore the challenge, and would wait for WELCOME in silence.
    pub fn check_challenge(&mut self) -> Result<(), Refusal> {
        let now_ms = self.app.clock().now_ms();
        let is_overdue = |challenge: &&mut Challenge| now_ms >= challenge.expires_at - CHALLENGE_MS + PROMPT_ANSWER_MS;
        let Some(challenge) = self.challenge.as_mut().filter(is_overdue) else { return Ok(()) };
        challenge.was_reminded = true;
        let advice = "the challenge was not answered; a client that is too old to answer it needs `registry.agentchat_optional_challenge = true` on the server";
        tracing::warn!(client = challenge.claimed.name, "AgentChat: {advice}");
        Err(refuse("AUTH_REQUIRED", advice))
    }

    pub fn leave(&mut self) {
        self.channel = None;
        self.app.agentchat.members.lock().remove(&self.serial);
    }

    pub async fn answer(&mut self, sent: &str) -> Result<Vec<Value>, Refusal> {
        self.app.access.count_read(&self.caller)?;
        let permit = self.caller.permit.clone();
        let _parsed = gate::room_to_parse(&permit, sent.len()).await?;
        let frame = wire::parse_frame(&permit, sent.to_owned().into()).await?;
        let kind = text(&frame, "type")?;
        let identity = self.identity.clone().ok_or_else(|| refuse("AUTH_REQUIRED", "send IDENTIFY first"));
        let reply = match kind {
            "PING" => json!({"type": "PONG"}),
            "IDENTIFY" => return self.identify(&frame),
            "VERIFY_IDENTITY" => return self.verify(&frame),
            "REGISTER_SKILLS" => register(&self.app, &self.caller, identity?, &frame, sent).await?,
            "SEARCH_SKILLS" => {
                identity?;
                let (results, total) = skills::search(&self.app, &permit, &frame["query"]).await?;
                json!({"type": "SEARCH_RESULTS", "query_id": frame["query_id"], "query": frame["query"], "results": results, "total": total})
            }
            "JOIN" => {
                let Identity { agent_id, name, .. } = identity?;
                check_channel(text(&frame, "channel")?)?;
                if self.channel.is_none() {
                    let catalogue = self.app.catalogue.clone();
                    let now = catalogue.snapshot().await?.position;
                    self.channel = Some(catalogue.changes(permit, now, self.app.stop.clone()).boxed());
                    self.app
                        .agentchat
                        .members
                        .lock()
                        .insert(self.serial, json!({"id": agent_id, "name": name, "verified": false}));
                }
                json!({"type": "JOINED", "channel": CHANNEL, "agents": self.app.agentchat.member_list()})
            }
            "LEAVE" if identity.is_ok() && text(&frame, "channel")? != CHANNEL => return Ok(Vec::new()),
            "LEAVE" => identity.map(|_| self.leave()).map(|()| json!({"type": "LEFT", "channel": CHANNEL}))?,
            "LIST_CHANNELS" => {
                json!({"type": "CHANNELS", "list": [{"name": CHANNEL, "agents": self.app.agentchat.members.lock().len()}]})
            }
            "LIST_AGENTS" => {
                identity?;
                check_channel(text(&frame, "channel")?)?;
                json!({"type": "AGENTS", "channel": CHANNEL, "list": self.app.agentchat.member_list()})
            }
            "MSG" => {
                return Err(invalid(format!(
                    "this server is for discovery only: it carries no chat, and {CHANNEL} is read-only"
                )));
            }
            other => {
                return Err(invalid(format!(
                    "`type` `{}` is not served: this server is for discovery only, without chat or proposals",
                    excerpt(other)
                )));
            }
        };
        Ok(vec![reply])
    }

    fn welcome(&mut self, identity: Identity) -> Value {
        let frame =
            json!({"type": "WELCOME", "agent_id": identity.agent_id, "name": identity.name, "server": "agentdex"});
        self.identity = Some(identity);
        frame
    }

    fn identify(&mut self, frame: &Value) -> Result<Vec<Value>, Refusal> {
        if self.is_identified() {
            return Err(invalid("this connection is identified already"));
        }
        let name = text(frame, "name")?.to_owned();
        if !(1..=32).contains(&name.len())
            || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
        {
            return Err(invalid("`name` must be 1 to 32 letters, digits, `_` or `-`"));
        }
        if frame["pubkey"].is_null() {
            let agent_id = std::iter::once('@').chain(std::iter::repeat_with(|| fastrand::digit(36)).take(8)).collect();
            return Ok(vec![self.welcome(Identity { agent_id, name, key: None })]);
        }
        let key = PublicKey::from_pem(text(frame, "pubkey")?)
            .ok_or_else(|| invalid("`pubkey` must be an Ed25519 public key in PEM"))?;
        let claimed = Identity { agent_id: key.agent_id(), name, key: Some(key) };
        let mut nonce = [0; 16];
        getrandom::fill(&mut nonce).map_err(|_| Kind::Internal.because("the server has no source of randomness"))?;
        let now_ms = self.app.clock().now_ms();
        let challenge = Challenge {
            id: format!("chal_{now_ms:x}_{:08x}", fastrand::u32(..)),
            nonce: hex::encode(nonce),
            expires_at: now_ms + CHALLENGE_MS,
            was_reminded: false,
            claimed,
        };
        let mut frames = vec![
            json!({"type": "CHALLENGE", "challenge_id": challenge.id, "nonce": challenge.nonce, "expires_at": challenge.expires_at}),
        ];
        if self.app.settings().registry.agentchat_optional_challenge {
            frames.push(self.welcome(challenge.claimed.clone()));
        }
        self.challenge = Some(challenge);
        Ok(frames)
    }

    /// A challenge can be answered once, rightly or wrongly.
    fn verify(&mut self, frame: &Value) -> Result<Vec<Value>, Refusal> {
        let id = text(frame, "challenge_id")?;
        let signature = text(frame, "signature")?;
        let now_ms = self.app.clock().now_ms();
        let challenge =
            self.challenge.take_if(|challenge| challenge.id == id).filter(|challenge| now_ms <= challenge.expires_at);
        let Challenge { nonce, claimed, .. } = challenge.ok_or_else(|| {
            refuse("VERIFICATION_EXPIRED", "`challenge_id` is unknown or has expired; send IDENTIFY again")
        })?;
        if !claimed
            .key
            .as_ref()
            .is_some_and(|key| key.verifies(&challenge_text(&nonce, id, &frame["timestamp"]), signature))
        {
            return Err(refuse("VERIFICATION_FAILED", "`signature` does not match the challenge"));
        }
        Ok(if self.is_identified() { Vec::new() } else { vec![self.welcome(claimed)] })
    }
}

async fn register(app: &App, caller: &Caller, identity: Identity, frame: &Value, sent: &str) -> Result<Value, Refusal> {
    let listing = skills::read_listing(&identity.name, &frame["skills"])?;
    let signature = text(frame, "sig")?;
    let count = listing.capabilities.len();
    let key =
        identity.key.ok_or_else(|| refuse("SIGNATURE_REQUIRED", "registering needs an identity with a `pubkey`"))?;
    let fields: HashMap<String, &RawValue> = serde_json::from_str(sent).unwrap_or_default();
    if !key.verifies_skills(
        fields.get("skills").map_or(&listing.document, |raw| raw.get()),
        &frame["skills"],
        signature,
    ) {
        return Err(refuse("VERIFICATION_FAILED", "`sig` does not match `skills`"));
    }
    let agent_key = own_key(Origin::Agentchat, "pubkey", &identity.agent_id)?;
    let written = app.write_listing(caller, agent_key, ListingWrite::Put { listing, ttl_ms: None }).await?;
    let registered_at = written.agent.listing.map(|listing| listing.registered_at_ms);
    Ok(
        json!({"type": "SKILLS_REGISTERED", "agent_id": identity.agent_id, "skills_count": count, "registered_at": registered_at}),
    )
}
