//! AgentChat's identities, and the exact texts that its clients sign.

use alloy_primitives::hex;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{DecodePublicKey, EncodePublicKey};
use ed25519_dalek::{Signature, VerifyingKey};
use serde_json::Value;
use sha2::{Digest, Sha256};

#[derive(Clone)]
pub struct PublicKey(pub VerifyingKey);

impl PublicKey {
    pub fn from_pem(text: &str) -> Option<Self> {
        VerifyingKey::from_public_key_pem(text.trim()).ok().map(Self)
    }

    pub fn pem(&self) -> String {
        self.0.to_public_key_pem(LineEnding::LF).unwrap_or_default()
    }

    /// Hashes the key as we would write it, so that one key has one id however it was sent.
    pub fn agent_id(&self) -> String {
        format!("@{}", hex::encode(&Sha256::digest(self.pem())[..8]))
    }

    pub fn verifies(&self, text: &str, signature: &str) -> bool {
        let signature = STANDARD.decode(signature).ok().and_then(|bytes| Signature::from_slice(&bytes).ok());
        signature.is_some_and(|signature| self.0.verify_strict(text.as_bytes(), &signature).is_ok())
    }

    /// Accepts the list as sent or as JavaScript would write it, each plain or hashed.
    pub fn verifies_skills(&self, as_sent: &str, skills: &Value, signature: &str) -> bool {
        let hashed = |text: &str| format!("REGISTER_SKILLS|{}", hex::encode(Sha256::digest(text)));
        [as_sent, &stringify(skills)]
            .iter()
            .any(|text| self.verifies(text, signature) || self.verifies(&hashed(text), signature))
    }
}

pub fn challenge_text(nonce: &str, challenge_id: &str, timestamp: &Value) -> String {
    format!(
        "AGENTCHAT_AUTH|{nonce}|{challenge_id}|{}",
        timestamp.as_str().map_or_else(|| stringify(timestamp), str::to_owned)
    )
}

/// JavaScript's `JSON.stringify`: its number format, and integer-like keys first in ascending order.
pub fn stringify(value: &Value) -> String {
    match value {
        Value::Number(number) => ryu_js::Buffer::new().format(number.as_f64().unwrap_or_default()).to_owned(),
        Value::Array(items) => format!("[{}]", items.iter().map(stringify).collect::<Vec<_>>().join(",")),
        Value::Object(object) => {
            let mut fields: Vec<_> = object.iter().collect();
            fields.sort_by_key(|(key, _)| {
                key.parse::<u32>().ok().filter(|index| index.to_string() == **key).unwrap_or(u32::MAX)
            });
            let fields: Vec<String> = fields
                .into_iter()
                .map(|(key, value)| format!("{}:{}", Value::from(key.as_str()), stringify(value)))
                .collect();
            format!("{{{}}}", fields.join(","))
        }
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_recorded_vectors_verify_and_altered_ones_do_not() {
        let recorded: Value =
            serde_json::from_str(include_str!("../../../tests/fixtures/agentchat-frames.json")).unwrap();
        let pem = recorded["identity"]["pubkey"].as_str().unwrap();
        let key = PublicKey::from_pem(pem).unwrap();
        assert_eq!(key.agent_id(), recorded["identity"]["agent_id_f845e47"]);
        assert_eq!(PublicKey::from_pem(&pem.replace('\n', "\r\n")).unwrap().agent_id(), key.agent_id());

        let vectors = recorded["vectors"].as_array().unwrap();
        assert_eq!(vectors.len(), 3);
        for vector in vectors {
            let text = vector["signed_text"].as_str().unwrap();
            let signature = vector["sig"].as_str().unwrap();
            assert!(
                key.verifies(text, signature) && !key.verifies(&format!("{text} "), signature),
                "{}",
                vector["kind"]
            );
        }
        let skills = vectors[1]["signed_text"].as_str().unwrap();
        assert_eq!(stringify(&serde_json::from_str(skills).unwrap()), skills);
    }
}
