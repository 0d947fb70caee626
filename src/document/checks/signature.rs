//! `CARD_SIGNATURE`: was the card signed with a key that its own origin publishes?
//!
//! A signature alone ties a card only to a key. Anyone can make a key, so one from elsewhere proves nothing.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::signature::{
    ECDSA_P256_SHA256_FIXED, ED25519, RSA_PKCS1_2048_8192_SHA256, RsaPublicKeyComponents, UnparsedPublicKey,
};
use serde_json::{Value, json};
use strum::VariantArray;

use super::signed_payload::PayloadForm;
use crate::agent::{Check, CheckResult, CheckState, FetchState, Sources, Target, TargetKind, origin_of};
use crate::document::calling::read_interfaces;
use crate::document::chosen_cards::{ChosenCard, ChosenCards};
use crate::document::json::{self, Object};
use crate::document::memo::Memo;
use crate::document::{DocumentError, fields, web_url};
use crate::limits::SIGNED_CARD_BYTES;
use crate::text::printable::{excerpt, shortened};

const KEYS_PATH: &str = "/.well-known/jwks.json";
/// These bound the work that one card can cause.
const MAX_SIGNATURES: usize = 4;
const MAX_KEYS_TRIED: usize = 4;
const MAX_KEYS_KEPT: usize = 64;
const KEY_FIELDS: [&str; 8] = ["kty", "kid", "use", "crv", "x", "y", "n", "e"];
const LONGEST_KEY_FIELD: usize = 1024;
const MIN_RSA_BYTES: usize = 256;
const COORDINATE_BYTES: usize = 32;
/// Starts a point that is given by both its coordinates.
const UNCOMPRESSED_POINT: u8 = 4;

/// The stored form of a key set: the public parts of its keys.
pub fn read_key_set(text: &str) -> Result<String, DocumentError> {
    let set = json::parse_object(text)?;
    let keys = set.get("keys").and_then(Value::as_array).ok_or(DocumentError::NotAKeySet)?;
    let public_parts = |key: &Value| -> Value {
        let text = |name: &str| key[name].as_str().filter(|text| text.len() <= LONGEST_KEY_FIELD).map(str::to_owned);
        KEY_FIELDS.into_iter().filter_map(|name| Some((name, text(name)?))).collect()
    };
    Ok(json!({"keys": keys.iter().take(MAX_KEYS_KEPT).map(public_parts).collect::<Vec<_>>()}).to_string())
}

#[derive(Clone, Copy, Debug)]
#[allow(clippy::upper_case_acronyms, reason = "messages show the names that JWS gives them")]
enum Algorithm {
    ES256,
    RS256,
    EdDSA,
}

enum PublicKey {
    Curve(UnparsedPublicKey<Vec<u8>>),
    Rsa(RsaPublicKeyComponents<Vec<u8>>),
}

impl PublicKey {
    fn verifies(&self, message: &[u8], signature: &[u8]) -> bool {
        match self {
            Self::Curve(key) => key.verify(message, signature).is_ok(),
            Self::Rsa(key) => key.verify(&RSA_PKCS1_2048_8192_SHA256, message, signature).is_ok(),
        }
    }
}

struct Signature {
    protected: String,
    value: String,
    algorithm: Algorithm,
    key_id: Option<String>,
    /// On the card's own origin.
    keys_url: String,
    /// A `jku` that was not followed.
    foreign_keys_url: Option<String>,
}

impl Signature {
    /// The reason, if it cannot be checked at all.
    fn read(entry: &Value, origin: Option<&str>) -> Result<Self, String> {
        let (Some(protected), Some(value)) = (entry["protected"].as_str(), entry["signature"].as_str()) else {
            return Err("a signature needs `protected` and `signature`".to_owned());
        };
        let header = URL_SAFE_NO_PAD
            .decode(protected)
            .ok()
            .and_then(|bytes| json::parse_object(&json::decode_text(&bytes)).ok());
        let header = header.ok_or("`protected` is not a JSON object in base64url")?;
        let algorithm = match header.get("alg").and_then(Value::as_str).unwrap_or_default() {
            "ES256" => Algorithm::ES256,
            "RS256" => Algorithm::RS256,
            "EdDSA" | "Ed25519" => Algorithm::EdDSA,
            other => {
                return Err(format!(
                    "the algorithm `{}` does not count; sign with ES256, RS256 or EdDSA",
                    excerpt(other)
                ));
            }
        };
        if header.contains_key("crit") {
            return Err("the signature needs extensions (`crit`) that are not understood".to_owned());
        }
        // Anyone on the way could put another key into an answer without TLS.
        let origin = origin.filter(|origin| origin.starts_with("https:"));
        let origin = origin.ok_or("the card has no https origin to take a key from; serve it over https")?;
        let named = fields::text(&header, &["jku"]);
        let own = named
            .as_deref()
            .and_then(|url| web_url(url).ok())
            .filter(|url| url.origin().ascii_serialization() == origin);
        Ok(Self {
            protected: protected.to_owned(),
            value: value.to_owned(),
            algorithm,
            key_id: header.get("kid").and_then(Value::as_str).map(str::to_owned),
            foreign_keys_url: named.filter(|_| own.is_none()),
            keys_url: own.map_or_else(|| format!("{origin}{KEYS_PATH}"), String::from),
        })
    }

    /// `None` for a key of another kind, one that is too weak, or one that is not for signing.
    fn usable_key(&self, key: &Value) -> Option<PublicKey> {
        let has_other_id = self.key_id.as_deref().zip(key["kid"].as_str()).is_some_and(|(wanted, id)| wanted != id);
        if has_other_id || key["use"].as_str().is_some_and(|purpose| purpose != "sig") {
            return None;
        }
        let bytes = |name: &str| URL_SAFE_NO_PAD.decode(key[name].as_str()?).ok();
        let coordinate = |name: &str| bytes(name).filter(|bytes| bytes.len() == COORDINATE_BYTES);
        let number = |name: &str| Some(Vec::from_iter(bytes(name)?.into_iter().skip_while(|byte| *byte == 0)));
        match (self.algorithm, key["kty"].as_str()?, key["crv"].as_str()) {
            (Algorithm::ES256, "EC", Some("P-256")) => {
                let point = [vec![UNCOMPRESSED_POINT], coordinate("x")?, coordinate("y")?].concat();
                Some(PublicKey::Curve(UnparsedPublicKey::new(&ECDSA_P256_SHA256_FIXED, point)))
            }
            (Algorithm::EdDSA, "OKP", Some("Ed25519")) => {
                Some(PublicKey::Curve(UnparsedPublicKey::new(&ED25519, coordinate("x")?)))
            }
            (Algorithm::RS256, "RSA", _) => {
                let modulus = number("n").filter(|modulus| modulus.len() >= MIN_RSA_BYTES)?;
                Some(PublicKey::Rsa(RsaPublicKeyComponents { n: modulus, e: number("e")? }))
            }
            _ => None,
        }
    }

    fn check(&self, card: &Object, payloads: &[(PayloadForm, String)], sources: &Sources) -> CheckResult {
        let keys_url = shortened(&self.keys_url, 200);
        let failed = |reason: String| {
            let elsewhere = self
                .foreign_keys_url
                .as_ref()
                .map(|url| format!("`jku` ({}) is on another origin, so its keys do not count; ", excerpt(url)));
            Check::CardSignature.result(CheckState::Failed, elsewhere.unwrap_or_default() + &reason)
        };
        let outcome = sources.outcome(TargetKind::Keys, &self.keys_url);
        let set = match (
            outcome.and_then(|outcome| outcome.current_body()),
            outcome.and_then(|outcome| outcome.error.as_ref()),
        ) {
            (Some(""), None) => return failed(format!("there are no keys at {keys_url}; publish the key there")),
            (Some(set), _) if !set.is_empty() => json::parse(set).unwrap_or_default(),
            (_, Some(error)) => return failed(format!("the keys at {keys_url} cannot be had: {error}")),
            (_, None) => return Check::CardSignature.pending(),
        };
        let keys: Vec<PublicKey> =
            fields::items(&set["keys"]).iter().filter_map(|key| self.usable_key(key)).take(MAX_KEYS_TRIED).collect();
        let key_name = self.key_id.as_ref().map_or_else(|| "key".to_owned(), |id| format!("key `{}`", excerpt(id)));
        if keys.is_empty() {
            return failed(format!("{keys_url} has no {:?} {key_name}; publish it there", self.algorithm));
        }
        let Some((form, _)) = payloads.iter().find(|(_, payload)| self.verifies(payload, &keys)) else {
            return failed(format!(
                "the signature does not match the card under the {key_name} from {keys_url}; sign the card again as it is served"
            ));
        };
        let evidence = format!("the {:?} {key_name} from {keys_url} signed {}", self.algorithm, form.description());
        match unsigned_address(card, *form) {
            Some(doubt) => failed(evidence + &doubt),
            None => Check::CardSignature.result(CheckState::Passed, evidence),
        }
    }

    fn verifies(&self, payload: &str, keys: &[PublicKey]) -> bool {
        let message = format!("{}.{payload}", self.protected);
        let Ok(signature) = URL_SAFE_NO_PAD.decode(&self.value) else { return false };
        keys.iter().any(|key| key.verifies(message.as_bytes(), &signature))
    }
}

/// Each form of the card as a signer would have encoded it.
fn payloads(card: &Object) -> Vec<(PayloadForm, String)> {
    let encoded = |form: &PayloadForm| Some((*form, URL_SAFE_NO_PAD.encode(form.bytes(card)?)));
    PayloadForm::VARIANTS.iter().filter_map(encoded).collect()
}

/// The forms of A2A 1.0 do not cover a 0.3 card's `url`, which someone could change after signing.
fn unsigned_address(card: &Object, form: PayloadForm) -> Option<String> {
    let signed = read_interfaces(form.payload(card).as_object()?);
    let served = read_interfaces(card);
    if served.is_empty() {
        return Some("; but the card names no address to call: list it in `supportedInterfaces`".to_owned());
    }
    let unsigned = served.into_iter().find(|interface| signed.iter().all(|known| known.url != interface.url))?;
    let url = shortened(&unsigned.url, 200);
    Some(format!("; but the address to call, {url}, lies outside what was signed: list it in `supportedInterfaces`"))
}

/// The reason for each one that cannot be checked at all.
fn signatures(card: &ChosenCard) -> Vec<Result<Signature, String>> {
    if card.text.len() > SIGNED_CARD_BYTES {
        return vec![Err(format!("the card is larger than the limit of {SIGNED_CARD_BYTES} bytes for a signed one"))];
    }
    let object = json::parse_object(&card.text).unwrap_or_default();
    let origin = card.home.as_deref().and_then(origin_of);
    let entries = object.get("signatures").map(fields::items).unwrap_or_default();
    entries.iter().take(MAX_SIGNATURES).map(|entry| Signature::read(entry, origin.as_deref())).collect()
}

fn signed_cards(cards: &ChosenCards) -> impl Iterator<Item = &ChosenCard> {
    cards.all.iter().filter(|card| card.read.is_signed)
}

pub fn targets(cards: &ChosenCards) -> impl Iterator<Item = Target> {
    let usable = signed_cards(cards).flat_map(signatures).flatten();
    usable.map(|signature| Target::new(TargetKind::Keys, signature.keys_url))
}

fn badness(result: &CheckResult) -> u8 {
    match result.state {
        CheckState::Passed | CheckState::Absent => 0,
        CheckState::Pending => 1,
        CheckState::Failed => 2,
    }
}

/// One good signature is enough for a card.
fn check_card(card: &ChosenCard, sources: &Sources) -> Option<CheckResult> {
    static RESULTS: Memo<Option<CheckResult>> = Memo::new(0);
    let signatures = signatures(card);
    let failed = |reason: &String| Check::CardSignature.result(CheckState::Failed, reason.clone());
    if signatures.iter().all(Result::is_err) {
        return signatures.first()?.as_ref().err().map(failed);
    }
    let keys = signatures.iter().flatten().map(|signature| sources.outcome(TargetKind::Keys, &signature.keys_url));
    RESULTS.get(&format!("{:?} {:?} {}", card.home, Vec::from_iter(keys), card.text), || {
        let object = json::parse_object(&card.text).ok()?;
        let payloads = payloads(&object);
        let results = signatures.iter().map(|signature| {
            signature.as_ref().map_or_else(failed, |signature| signature.check(&object, &payloads, sources))
        });
        results.min_by_key(badness)
    })
}

/// Every card must pass, since each names addresses to call.
pub fn check(sources: &Sources, cards: &ChosenCards) -> CheckResult {
    let has_unsigned_card = cards.all.iter().any(|card| !card.read.is_signed);
    match signed_cards(cards).filter_map(|card| check_card(card, sources)).max_by_key(badness) {
        Some(worst) if worst.state == CheckState::Passed && has_unsigned_card => {
            let reason = format!("{}; but another of its cards is not signed: sign that too", worst.detail());
            Check::CardSignature.result(CheckState::Failed, reason)
        }
        Some(worst) => worst,
        None if cards.status.state == FetchState::Pending => Check::CardSignature.pending(),
        None => Check::CardSignature.absent(),
    }
}
