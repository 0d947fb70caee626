//! Over which bytes may a card have been signed? The specification and the official SDKs disagree,
//! and some signers follow neither.

use serde_json::Value;
use strum::VariantArray;

use crate::document::json::Object;

#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub enum PayloadForm {
    /// Every field as served. It is tried first, since it covers the most.
    Raw,
    /// The fields of A2A 1.0, without those that hold their default.
    Specification,
    /// The same, and then without every empty value.
    Sdk,
    /// The fields of A2A 0.3, without defaults and empty values, as Python writes JSON.
    OlderPython,
}

impl PayloadForm {
    pub fn description(self) -> &'static str {
        match self {
            Self::Raw => "the whole card",
            Self::Specification => "the specification's form of the card",
            Self::Sdk => "the official SDKs' form of the card",
            Self::OlderPython => "the 0.3 Python SDK's form of the card",
        }
    }

    /// What is signed: canonical JSON by RFC 8785, or Python's, which sorts keys and escapes all but ASCII.
    pub fn bytes(self, card: &Object) -> Option<Vec<u8>> {
        let mut payload = self.payload(card);
        if self != Self::OlderPython {
            return serde_json_canonicalizer::to_vec(&payload).ok();
        }
        payload.sort_all_objects();
        let escaped =
            |unit: u16| if unit < 0x7f { char::from(unit as u8).to_string() } else { format!("\\u{unit:04x}") };
        Some(payload.to_string().encode_utf16().map(escaped).collect::<String>().into_bytes())
    }

    pub fn payload(self, card: &Object) -> Value {
        match self {
            Self::Raw => card
                .iter()
                .filter(|(name, _)| *name != "signatures")
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect(),
            Self::Specification => known_fields(card, CARD),
            Self::Sdk => without_empties(known_fields(card, CARD)).unwrap_or_default(),
            Self::OlderPython => {
                let mut card = card.clone();
                card.retain(|name, value| {
                    !OLDER_DEFAULTS.iter().any(|(field, default)| name == field && value == default)
                });
                without_empties(known_fields(&card, OLDER_CARD)).unwrap_or_default()
            }
        }
    }
}

/// One of the protocol's messages.
struct Message {
    /// Required and `optional` fields, which stay whatever they hold.
    kept: &'static [&'static str],
    /// Fields that go when they hold their default.
    dropped_at_default: &'static [&'static str],
    /// Those of the fields that hold further messages.
    inner: &'static [(&'static str, Inner)],
}

enum Inner {
    /// One message, or a list of them.
    Message(&'static Message),
    /// Messages under names that the card chooses.
    Map(&'static Message),
}

const fn flat(kept: &'static [&'static str], dropped_at_default: &'static [&'static str]) -> Message {
    Message { kept, dropped_at_default, inner: &[] }
}

const CARD: &Message = &Message {
    kept: &[
        "name",
        "description",
        "supportedInterfaces",
        "version",
        "capabilities",
        "defaultInputModes",
        "defaultOutputModes",
        "skills",
        "documentationUrl",
        "iconUrl",
        "provider",
    ],
    dropped_at_default: &["securitySchemes", "securityRequirements"],
    inner: &[
        ("supportedInterfaces", Inner::Message(&flat(&["url", "protocolBinding", "protocolVersion"], &["tenant"]))),
        ("provider", Inner::Message(&flat(&["url", "organization"], &[]))),
        ("capabilities", Inner::Message(CAPABILITIES)),
        ("skills", Inner::Message(SKILL)),
        ("securitySchemes", Inner::Map(SECURITY_SCHEME)),
        ("securityRequirements", Inner::Message(SECURITY_REQUIREMENT)),
    ],
};

const CAPABILITIES: &Message = &Message {
    kept: &["streaming", "pushNotifications", "extendedAgentCard"],
    dropped_at_default: &["extensions"],
    inner: &[("extensions", Inner::Message(&flat(&["params"], &["uri", "description", "required"])))],
};

const SKILL: &Message = &Message {
    kept: &["id", "name", "description", "tags"],
    dropped_at_default: &["examples", "inputModes", "outputModes", "securityRequirements"],
    inner: &[("securityRequirements", Inner::Message(SECURITY_REQUIREMENT))],
};

const SECURITY_REQUIREMENT: &Message =
    &Message { kept: &[], dropped_at_default: &["schemes"], inner: &[("schemes", Inner::Map(&flat(&[], &["list"])))] };

const SECURITY_SCHEME: &Message = &Message {
    kept: &[
        "apiKeySecurityScheme",
        "httpAuthSecurityScheme",
        "oauth2SecurityScheme",
        "openIdConnectSecurityScheme",
        "mtlsSecurityScheme",
    ],
    dropped_at_default: &[],
    inner: &[
        ("apiKeySecurityScheme", Inner::Message(&flat(&["location", "name"], &["description"]))),
        ("httpAuthSecurityScheme", Inner::Message(&flat(&["scheme"], &["description", "bearerFormat"]))),
        ("oauth2SecurityScheme", Inner::Message(OAUTH2)),
        ("openIdConnectSecurityScheme", Inner::Message(&flat(&["openIdConnectUrl"], &["description"]))),
        ("mtlsSecurityScheme", Inner::Message(&flat(&[], &["description"]))),
    ],
};

const OAUTH2: &Message = &Message {
    kept: &["flows"],
    dropped_at_default: &["description", "oauth2MetadataUrl"],
    inner: &[("flows", Inner::Message(FLOWS))],
};

const FLOWS: &Message = &Message {
    kept: &["authorizationCode", "clientCredentials", "deviceCode", "implicit", "password"],
    dropped_at_default: &[],
    inner: &[
        (
            "authorizationCode",
            Inner::Message(&flat(&["authorizationUrl", "tokenUrl", "scopes"], &["refreshUrl", "pkceRequired"])),
        ),
        ("clientCredentials", Inner::Message(&flat(&["tokenUrl", "scopes"], &["refreshUrl"]))),
        ("deviceCode", Inner::Message(&flat(&["deviceAuthorizationUrl", "tokenUrl", "scopes"], &["refreshUrl"]))),
        ("implicit", Inner::Message(&flat(&[], &["authorizationUrl", "refreshUrl", "scopes"]))),
        ("password", Inner::Message(&flat(&[], &["tokenUrl", "refreshUrl", "scopes"]))),
    ],
};

const OLDER_DEFAULTS: [(&str, &str); 2] = [("protocolVersion", "0.3.0"), ("preferredTransport", "JSONRPC")];

const OLDER_CARD: &Message = &Message {
    kept: &[
        "name",
        "description",
        "url",
        "version",
        "protocolVersion",
        "preferredTransport",
        "additionalInterfaces",
        "capabilities",
        "defaultInputModes",
        "defaultOutputModes",
        "skills",
        "documentationUrl",
        "iconUrl",
        "provider",
        "security",
        "securitySchemes",
        "supportsAuthenticatedExtendedCard",
    ],
    dropped_at_default: &[],
    inner: &[
        ("additionalInterfaces", Inner::Message(&flat(&["url", "transport"], &[]))),
        ("provider", Inner::Message(&flat(&["url", "organization"], &[]))),
        (
            "capabilities",
            Inner::Message(&flat(&["streaming", "pushNotifications", "stateTransitionHistory", "extensions"], &[])),
        ),
        (
            "skills",
            Inner::Message(&flat(
                &["id", "name", "description", "tags", "examples", "inputModes", "outputModes", "security"],
                &[],
            )),
        ),
        (
            "securitySchemes",
            Inner::Map(&flat(
                &[
                    "description",
                    "in",
                    "name",
                    "scheme",
                    "bearerFormat",
                    "flows",
                    "oauth2MetadataUrl",
                    "openIdConnectUrl",
                ],
                &[],
            )),
        ),
    ],
};

fn known_fields(object: &Object, message: &Message) -> Value {
    let stays = |name: &str, value: &Value| {
        (message.kept.contains(&name) && !value.is_null())
            || (message.dropped_at_default.contains(&name) && !is_empty(value) && *value != false)
    };
    let fields = object.iter().filter(|(name, value)| stays(name, value)).map(|(name, value)| {
        let value = match (message.inner.iter().find(|(known, _)| known == name), value) {
            (Some((_, Inner::Map(inner))), Value::Object(by_name)) => {
                by_name.iter().map(|(name, value)| (name.clone(), known_fields_of(value, inner))).collect()
            }
            (Some((_, Inner::Message(inner))), _) => known_fields_of(value, inner),
            _ => value.clone(),
        };
        (name.clone(), value)
    });
    fields.collect()
}

fn known_fields_of(value: &Value, message: &Message) -> Value {
    match value {
        Value::Object(object) => known_fields(object, message),
        Value::Array(items) => items.iter().map(|item| known_fields_of(item, message)).collect(),
        other => other.clone(),
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// Works from the leaves up, so an object of empty values goes too.
fn without_empties(value: Value) -> Option<Value> {
    let value = match value {
        Value::Array(items) => items.into_iter().filter_map(without_empties).collect(),
        Value::Object(fields) => {
            fields.into_iter().filter_map(|(name, value)| Some((name, without_empties(value)?))).collect()
        }
        other => other,
    };
    (!is_empty(&value)).then_some(value)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_forms_differ_on_empty_default_and_unknown_values() {
        let card = json!({
            "name": "n", "description": "", "url": "https://old.example", "signatures": [], "securitySchemes": {},
            "capabilities": {"streaming": false, "extensions": [{"uri": "u", "required": false, "params": {"zero": 0, "no": false, "blank": ""}}]},
            "skills": [{"id": "s", "tags": [], "examples": []}],
            "securityRequirements": [{"schemes": {"key": {"list": []}}}],
        });
        let payload = |form: PayloadForm| form.payload(card.as_object().unwrap());
        assert_eq!(
            payload(PayloadForm::Specification),
            json!({
                "name": "n", "description": "", "skills": [{"id": "s", "tags": []}], "securityRequirements": [{"schemes": {"key": {}}}],
                "capabilities": {"streaming": false, "extensions": [{"uri": "u", "params": {"zero": 0, "no": false, "blank": ""}}]},
            })
        );
        assert_eq!(
            payload(PayloadForm::Sdk),
            json!({"name": "n", "skills": [{"id": "s"}], "capabilities": {"streaming": false, "extensions": [{"uri": "u", "params": {"zero": 0, "no": false}}]}})
        );
        assert_eq!(
            (payload(PayloadForm::Raw).get("signatures"), &payload(PayloadForm::Raw)["url"]),
            (None, &card["url"])
        );
    }
}
