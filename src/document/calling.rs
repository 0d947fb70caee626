//! Reads from a card how its agent is called, in the spellings of A2A 0.2, 0.3 and 1.0.

use serde_json::Value;

use super::fields;
use super::json::Object;
use crate::agent::{Interface, Provider, SecurityKind, SecurityScheme};

const MAX_INTERFACES: usize = 100;
const MAX_SECURITY_SCHEMES: usize = 32;
/// Each interface repeats its card's extensions and logins, so those are few and short.
const MAX_NEEDS: usize = 8;
const LONGEST_NAME_BYTES: usize = 200;
pub const INTERFACE_LISTS: [&str; 2] = ["supportedInterfaces", "supported_interfaces"];
const VERSION_KEYS: [&str; 2] = ["protocolVersion", "protocol_version"];
/// A 1.0 scheme is wrapped in an object under one of these names.
const WRAPPED_KINDS: [([&str; 2], SecurityKind); 5] = [
    (["apiKeySecurityScheme", "api_key_security_scheme"], SecurityKind::ApiKey),
    (["httpAuthSecurityScheme", "http_auth_security_scheme"], SecurityKind::Http),
    (["oauth2SecurityScheme", "oauth2_security_scheme"], SecurityKind::Oauth2),
    (["openIdConnectSecurityScheme", "open_id_connect_security_scheme"], SecurityKind::OpenIdConnect),
    (["mtlsSecurityScheme", "mtls_security_scheme"], SecurityKind::MutualTls),
];
const TOKEN_URL_KEYS: [&str; 4] = ["tokenUrl", "token_url", "authorizationUrl", "authorization_url"];
const METADATA_URL_KEYS: [&str; 4] =
    ["openIdConnectUrl", "open_id_connect_url", "oauth2MetadataUrl", "oauth2_metadata_url"];

/// The preferred one first. A 1.0 card may repeat an older interface in `url`, for older clients.
pub fn read_interfaces(card: &Object) -> Vec<Interface> {
    let listed = |keys: &[&str]| {
        let entries = fields::first_present(card, keys).map(fields::items).unwrap_or_default();
        entries.iter().filter_map(|entry| {
            let entry = entry.as_object()?;
            let interface = a2a_interface(
                fields::text(entry, &["url"])?,
                fields::text(entry, &["protocolBinding", "protocol_binding", "transport"]),
                fields::text(entry, &VERSION_KEYS).or_else(|| fields::text(card, &VERSION_KEYS)),
            );
            Some(Interface { tenant: fields::text(entry, &["tenant"]), ..interface })
        })
    };
    let main = fields::text(card, &["url"]).map(|url| {
        a2a_interface(
            url,
            fields::text(card, &["preferredTransport", "preferred_transport"]),
            fields::text(card, &VERSION_KEYS),
        )
    });
    let all = listed(&INTERFACE_LISTS).chain(main).chain(listed(&["additionalInterfaces", "additional_interfaces"]));
    let mut required_extensions = required_extensions(card);
    required_extensions.truncate(MAX_NEEDS);
    let logins = logins(card);
    let with_needs =
        |interface| Interface { required_extensions: required_extensions.clone(), logins: logins.clone(), ..interface };
    all.take(MAX_INTERFACES).map(with_needs).collect()
}

fn required_extensions(card: &Object) -> Vec<String> {
    let extensions =
        card.get("capabilities").map(|capabilities| fields::items(&capabilities["extensions"])).unwrap_or_default();
    let required = extensions.iter().filter(|extension| fields::boolean(&extension["required"]) == Some(true));
    required.filter_map(|extension| extension["uri"].as_str().filter(is_short).and_then(fields::non_blank)).collect()
}

pub fn dropped_extensions(card: &Object) -> Option<String> {
    (required_extensions(card).len() > MAX_NEEDS)
        .then(|| format!("dropped the required extensions beyond the limit of {MAX_NEEDS}"))
}

fn is_short(name: &&str) -> bool {
    name.len() <= LONGEST_NAME_BYTES
}

/// Any one of a card's security requirements is enough, and each names the schemes that it needs together.
fn logins(card: &Object) -> Vec<Vec<String>> {
    let Some(requirements) =
        fields::first_present(card, &["securityRequirements", "security_requirements", "security"])
    else {
        return listed_authentication(card)
            .into_iter()
            .take(MAX_NEEDS)
            .filter(|scheme| is_short(&scheme.name.as_str()))
            .map(|scheme| vec![scheme.name])
            .collect();
    };
    let names = |requirement: &Value| {
        let schemes = requirement.get("schemes").unwrap_or(requirement).as_object()?;
        Some(schemes.keys().map(String::as_str).filter(is_short).take(MAX_NEEDS).map(str::to_owned).collect())
    };
    fields::items(requirements).iter().filter_map(names).take(MAX_NEEDS).collect()
}

/// JSON-RPC is the transport of a card that names none.
fn a2a_interface(url: String, transport: Option<String>, protocol_version: Option<String>) -> Interface {
    let transport = transport.or_else(|| Some("JSONRPC".to_owned()));
    Interface { transport, protocol_version, ..Interface::new(Interface::A2A, url) }
}

pub fn read_provider(document: &Object) -> Option<Provider> {
    let provider = match document.get("provider")? {
        Value::Object(provider) => Provider {
            organization: fields::text(provider, &["organization", "name"]),
            url: fields::text(provider, &["url"]),
        },
        other => Provider { organization: fields::non_blank(other.as_str()?), url: None },
    };
    (provider.organization.is_some() || provider.url.is_some()).then_some(provider)
}

pub fn read_security_schemes(card: &Object) -> Vec<SecurityScheme> {
    let Some(Value::Object(by_name)) = fields::first_present(card, &["securitySchemes", "security_schemes"]) else {
        return listed_authentication(card);
    };
    let logins = logins(card);
    let is_required = |name: &str| logins.iter().flatten().any(|named| named == name);
    let schemes = by_name.iter().take(MAX_SECURITY_SCHEMES).filter_map(|(name, scheme)| {
        Some(SecurityScheme { is_required: is_required(name), ..read_security_scheme(name, scheme.as_object()?) })
    });
    let mut schemes: Vec<SecurityScheme> = schemes.collect();
    // A login that names an undefined scheme is still a login.
    for name in logins.iter().flatten() {
        if schemes.iter().all(|scheme| scheme.name != *name) {
            schemes.push(SecurityScheme { name: name.clone(), is_required: true, ..SecurityScheme::default() });
        }
    }
    schemes
}

fn read_security_scheme(name: &str, scheme: &Object) -> SecurityScheme {
    let inside = |keys: &[&str]| {
        // The JavaScript SDK writes a choice as `{"$case": NAME, "value": …}`.
        let choice = scheme.get("scheme").filter(|choice| keys.iter().any(|key| choice["$case"] == *key));
        choice.map(|choice| &choice["value"]).or_else(|| fields::first_present(scheme, keys))?.as_object()
    };
    let wrapped = WRAPPED_KINDS.iter().find_map(|(keys, kind)| Some((inside(keys)?, *kind)));
    let (scheme, kind) =
        wrapped.unwrap_or_else(|| (scheme, kind_named(&fields::text(scheme, &["type"]).unwrap_or_default())));
    let mut flows = scheme.get("flows").and_then(Value::as_object).into_iter().flat_map(Object::values);
    let token_url =
        flows.find_map(|flow| fields::text(flow.get("value").unwrap_or(flow).as_object()?, &TOKEN_URL_KEYS));
    SecurityScheme {
        name: name.to_owned(),
        kind,
        description: fields::text(scheme, &["description"]),
        scheme: fields::text(scheme, &["scheme"]),
        location: fields::text(scheme, &["location", "in", "in_"]),
        parameter_name: fields::text(scheme, &["name"]).filter(|_| kind == SecurityKind::ApiKey),
        url: token_url.or_else(|| fields::text(scheme, &METADATA_URL_KEYS)),
        is_required: false,
    }
}

/// The earliest cards only name their schemes, and many name one that means "no login".
fn listed_authentication(card: &Object) -> Vec<SecurityScheme> {
    let listed = card.get("authentication").and_then(|authentication| authentication.get("schemes"));
    let names = listed.map(fields::items).unwrap_or_default().iter().filter_map(Value::as_str);
    let logins = names.filter(|name| !["public", "none", ""].iter().any(|open| name.eq_ignore_ascii_case(open)));
    let schemes = logins.take(MAX_SECURITY_SCHEMES).map(|name| {
        let kind = kind_named(name);
        let scheme = (kind == SecurityKind::Http).then(|| name.to_owned());
        SecurityScheme { name: name.to_owned(), kind, scheme, is_required: true, ..SecurityScheme::default() }
    });
    schemes.collect()
}

fn kind_named(name: &str) -> SecurityKind {
    match name.to_ascii_lowercase().replace(['_', '-'], "").as_str() {
        "apikey" => SecurityKind::ApiKey,
        "http" | "bearer" | "basic" => SecurityKind::Http,
        "oauth2" => SecurityKind::Oauth2,
        "openidconnect" => SecurityKind::OpenIdConnect,
        "mutualtls" => SecurityKind::MutualTls,
        _ => SecurityKind::Other,
    }
}
