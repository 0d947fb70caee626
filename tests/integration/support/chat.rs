//! An AgentChat client with a key made from one byte.

use base64::Engine;
use ed25519_dalek::pkcs8::EncodePublicKey;
use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::{Signer, SigningKey};
use serde_json::{Value, json};

use super::{Api, Socket};

pub struct Chatter {
    pub socket: Socket,
    key: SigningKey,
}

pub async fn anonymous(api: &Api) -> Socket {
    let mut socket = Socket::open(api, "/agentchat").await.unwrap();
    assert_eq!(socket.ask(json!({"type": "IDENTIFY", "name": "visitor"})).await["type"], "WELCOME");
    socket
}

pub async fn search(api: &Api, query: Value) -> Value {
    anonymous(api).await.ask(json!({"type": "SEARCH_SKILLS", "query": query, "query_id": "q_123456"})).await
}

fn path_with_key(api: &Api) -> String {
    format!("/agentchat{}", api.key.map(|key| format!("?key={key}")).unwrap_or_default())
}

impl Chatter {
    /// Also gives the challenge, still unanswered.
    pub async fn challenged(api: &Api, seed: u8) -> (Self, Value) {
        Self::challenged_at(api, &path_with_key(api), seed).await
    }

    async fn challenged_at(api: &Api, path: &str, seed: u8) -> (Self, Value) {
        let key = SigningKey::from_bytes(&[seed; 32]);
        let mut socket = Socket::open(api, path).await.unwrap();
        let pubkey = key.verifying_key().to_public_key_pem(LineEnding::LF).unwrap();
        let challenge =
            socket.ask(json!({"type": "IDENTIFY", "name": format!("chatter{seed}"), "pubkey": pubkey})).await;
        (Self { socket, key }, challenge)
    }

    pub async fn answer(&mut self, challenge: &Value) -> Value {
        let text = format!(
            "AGENTCHAT_AUTH|{}|{}|7",
            challenge["nonce"].as_str().unwrap(),
            challenge["challenge_id"].as_str().unwrap()
        );
        self.socket.ask(json!({"type": "VERIFY_IDENTITY", "challenge_id": challenge["challenge_id"], "signature": self.sign(&text), "timestamp": 7})).await
    }

    pub async fn join(api: &Api, seed: u8) -> Self {
        Self::join_at(api, &path_with_key(api), seed).await
    }

    pub async fn join_at(api: &Api, path: &str, seed: u8) -> Self {
        let (mut chatter, challenge) = Self::challenged_at(api, path, seed).await;
        assert_eq!(chatter.answer(&challenge).await["type"], "WELCOME");
        chatter
    }

    pub fn sign(&self, text: &str) -> String {
        base64::engine::general_purpose::STANDARD.encode(self.key.sign(text.as_bytes()).to_bytes())
    }

    pub async fn register(&mut self, skills: Value) -> Value {
        self.socket
            .ask(json!({"type": "REGISTER_SKILLS", "sig": self.sign(&skills.to_string()), "skills": skills}))
            .await
    }
}
