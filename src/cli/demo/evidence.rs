//! What the demo's agents show for themselves, so that each check has each of its results.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ed25519_dalek::{Signer, SigningKey};
use serde_json::{Value, json};

/// Anyone can sign with it: it only shows how a signature is reported.
const DEMO_KEY: [u8; 32] = [7; 32];
const KEY_ID: &str = "demo";

/// What an agent does about one check.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Showing {
    Rightly,
    Wrongly,
    Nothing,
}

pub struct Evidence {
    pub back_reference: Showing,
    pub domain: Showing,
    pub signature: Showing,
}

impl Evidence {
    /// As among real agents, most show nothing and a few get it wrong.
    pub fn of_agent(index: usize) -> Self {
        let showing = |cycle: usize| match index % (2 * cycle) {
            place if place % cycle == 0 => Showing::Rightly,
            place if place == cycle + 2 => Showing::Wrongly,
            _ => Showing::Nothing,
        };
        Self { back_reference: showing(3), domain: showing(4), signature: showing(5) }
    }
}

pub fn key_set() -> Value {
    let public = SigningKey::from_bytes(&DEMO_KEY).verifying_key();
    json!({"keys": [{"kty": "OKP", "crv": "Ed25519", "kid": KEY_ID, "x": URL_SAFE_NO_PAD.encode(public)}]})
}

pub fn sign(card: &mut Value) {
    let protected = URL_SAFE_NO_PAD.encode(json!({"alg": "EdDSA", "typ": "JOSE", "kid": KEY_ID}).to_string());
    let payload = URL_SAFE_NO_PAD.encode(serde_json_canonicalizer::to_vec(card).unwrap_or_default());
    let signature = SigningKey::from_bytes(&DEMO_KEY).sign(format!("{protected}.{payload}").as_bytes());
    card["signatures"] = json!([{"protected": protected, "signature": URL_SAFE_NO_PAD.encode(signature.to_bytes())}]);
}
