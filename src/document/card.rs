//! Reads A2A agent cards (0.2, 0.3 and 1.0), and knows where to look for them.

use serde_json::Value;
use url::{Position, Url};

use super::calling::{INTERFACE_LISTS, dropped_extensions, read_interfaces, read_provider, read_security_schemes};
use super::fields::{self, Warnings};
use super::json::{self, Object};
use super::memo::Memo;
use super::oasf;
use super::scattered::add_scattered;
use super::skills::{read_skill, read_skills};
use super::{DocumentError, Registration};
use crate::agent::{Claims, Skill, SkillSource};

const WELL_KNOWN_PATHS: [&str; 2] = ["/.well-known/agent-card.json", "/.well-known/agent.json"];

const OWN_KEYS: [&str; 6] = [
    "protocolVersion",
    "protocol_version",
    "preferredTransport",
    "preferred_transport",
    "defaultInputModes",
    "default_input_modes",
];

#[derive(Clone, Debug, Default)]
pub struct Card {
    pub claims: Claims,
    /// Where the agent takes messages, with `url` first.
    pub urls: Vec<String>,
    pub(super) is_signed: bool,
    /// It passes as a card, but is more likely a registration.
    pub(super) resembles_registration: bool,
    pub(super) warnings: Warnings,
}

impl Card {
    pub fn read(text: &str) -> Result<Self, DocumentError> {
        static LARGE: Memo<Result<Card, DocumentError>> = Memo::new(32 << 10);
        LARGE.get(text, || Self::parse(text))
    }

    fn parse(text: &str) -> Result<Self, DocumentError> {
        let object = json::parse_object(text)?;
        if oasf::is_oasf_record(&object)
            && let Some(inner) = oasf::cards(&object).first()
        {
            return Ok(Self { resembles_registration: true, ..Self::parse(inner)? });
        }
        if !Self::recognizes(&object) {
            return Err(DocumentError::NotACard);
        }
        let interfaces = read_interfaces(&object);
        let urls = fields::text(&object, &["url"])
            .into_iter()
            .chain(interfaces.iter().map(|interface| interface.url.clone()))
            .collect();
        let streaming =
            object.get("capabilities").and_then(|capabilities| fields::boolean(capabilities.get("streaming")?));
        let mut warnings = Warnings::default();
        warnings.absorb(dropped_extensions(&object));
        let mut claims = Claims {
            name: fields::text(&object, &["name"]),
            description: fields::text(&object, &["description"]),
            version: fields::text(&object, &["version"]),
            image: fields::text(&object, &["iconUrl", "icon_url"]),
            skills: card_skills(object.get("skills"), &mut warnings),
            tags: fields::texts(&object, &["tags", "keywords"]),
            example_requests: fields::texts(&object, &["exampleRequests"]),
            interfaces,
            security_schemes: read_security_schemes(&object),
            input_modes: fields::texts(&object, &["defaultInputModes", "default_input_modes"]),
            output_modes: fields::texts(&object, &["defaultOutputModes", "default_output_modes"]),
            streaming,
            provider: read_provider(&object),
            documentation_url: fields::text(&object, &["documentationUrl", "documentation_url"]),
            ..Claims::default()
        };
        add_scattered(&mut claims, &object, SkillSource::Card);
        if claims.skills.is_empty() && fields::present(&object, "skills").is_none() {
            warnings.add("the card lists no `skills`".to_owned());
        }
        Ok(Self {
            claims,
            urls,
            is_signed: object.get("signatures").is_some_and(|signatures| !fields::items(signatures).is_empty()),
            resembles_registration: Registration::is_unmistakable(&object),
            warnings,
        })
    }

    pub(super) fn recognizes(object: &Object) -> bool {
        let has = |key: &str| fields::present(object, key).is_some();
        object.get("skills").is_some_and(Value::is_array)
            || (has("name") && ["url", "capabilities"].into_iter().chain(INTERFACE_LISTS).any(has))
    }

    /// Whether a document says where A2A calls go, and has a field that only a card would have.
    pub(super) fn is_unmistakable(object: &Object) -> bool {
        let has_any = |keys: &[&str]| fields::first_present(object, keys).is_some();
        let has_own_field =
            has_any(&OWN_KEYS) || object.get("capabilities").is_some_and(|all| all.get("streaming").is_some());
        let has_skill_objects = object.get("skills").is_some_and(|skills| skills[0]["id"].is_string());
        has_any(&INTERFACE_LISTS) || (has_any(&["url"]) && (has_own_field || has_skill_objects))
    }

    /// Whether the card, found at `card_url`, says that it belongs to `endpoint`.
    /// Behind a proxy that ends TLS, a server often names itself under the other scheme.
    pub fn names_endpoint(&self, card_url: &Url, endpoint: &Url) -> bool {
        let same = |url: Url| {
            matches!(url.scheme(), "http" | "https")
                && url[Position::AfterScheme..].trim_end_matches('/')
                    == endpoint[Position::AfterScheme..].trim_end_matches('/')
        };
        self.urls.iter().filter_map(|url| card_url.join(url).ok()).any(same)
    }
}

fn card_skills(skills: Option<&Value>, warnings: &mut Warnings) -> Vec<Skill> {
    match skills {
        Some(Value::Object(by_id)) if fields::text(by_id, &["id", "name"]).is_none() => {
            warnings.add("the card's `skills` should be a list; read its keys as skill ids".to_owned());
            let keyed = by_id.iter().map(|(id, details)| {
                let mut skill = details.as_object().cloned().unwrap_or_default();
                skill.entry("id").or_insert_with(|| id.as_str().into());
                Value::Object(skill)
            });
            keyed.filter_map(|skill| read_skill(&skill, "skills", SkillSource::Card, warnings)).collect()
        }
        list => read_skills(list, "skills", SkillSource::Card, warnings),
    }
}

pub(super) fn has_well_known_name(url: &str) -> bool {
    WELL_KNOWN_PATHS.iter().any(|path| url.ends_with(path))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CardCandidate {
    pub url: Url,
    /// At the host's root a card may be another agent's, so it counts only if it names the endpoint.
    pub must_name_endpoint: bool,
}

/// The places where an endpoint's card may be, in the order to try them.
pub fn card_candidates(endpoint: &Url) -> Vec<CardCandidate> {
    let at = |path: &str, must_name_endpoint: bool| {
        let mut url = endpoint.clone();
        url.set_path(path);
        if must_name_endpoint {
            url.set_query(None);
        }
        CardCandidate { url, must_name_endpoint }
    };
    let path = endpoint.path();
    let mut candidates = vec![at(path, false)];
    if let Some(prefix) = WELL_KNOWN_PATHS.iter().find_map(|name| path.strip_suffix(name)) {
        candidates.extend(WELL_KNOWN_PATHS.map(|name| at(&format!("{prefix}{name}"), false)));
    } else if !path.to_ascii_lowercase().ends_with(".json") {
        let prefix = path.trim_end_matches('/');
        candidates.splice(..0, WELL_KNOWN_PATHS.map(|name| at(&format!("{prefix}{name}"), false)));
        // A2A's REST transport serves the card here.
        candidates.push(at(&format!("{prefix}/v1/card"), false));
        candidates.extend(WELL_KNOWN_PATHS.map(|name| at(name, true)));
    }
    let mut seen = std::collections::HashSet::new();
    candidates.retain(|candidate| seen.insert(candidate.url.clone()));
    candidates
}

/// The addresses that lead to the same card as this one, itself first.
pub fn spellings(address: &str) -> Vec<String> {
    let mut spellings = vec![address.to_owned()];
    let Ok(url) = super::web_url(address) else { return spellings };
    let path = url.path();
    let prefix = WELL_KNOWN_PATHS.iter().find_map(|name| path.strip_suffix(name)).unwrap_or(path).trim_end_matches('/');
    for ending in ["", "/"].into_iter().chain(WELL_KNOWN_PATHS) {
        let mut other = url.clone();
        other.set_path(&format!("{prefix}{ending}"));
        if !spellings.iter().any(|known| known == other.as_str()) {
            spellings.push(other.into());
        }
    }
    spellings
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(endpoint: &str) -> Vec<String> {
        let candidates = card_candidates(&endpoint.parse().unwrap());
        candidates
            .iter()
            .map(|found| format!("{}{}", found.url.path(), if found.must_name_endpoint { "?" } else { "" }))
            .collect()
    }

    #[test]
    fn candidates_follow_the_shape_of_the_endpoint() {
        assert_eq!(paths("https://a.test/x/card.json"), ["/x/card.json"]);
        assert_eq!(
            paths("https://a.test/x/.well-known/agent.json"),
            ["/x/.well-known/agent.json", "/x/.well-known/agent-card.json"]
        );
        assert_eq!(
            paths("https://a.test"),
            ["/.well-known/agent-card.json", "/.well-known/agent.json", "/", "/v1/card"]
        );
        assert_eq!(
            paths("https://a.test/x/"),
            [
                "/x/.well-known/agent-card.json",
                "/x/.well-known/agent.json",
                "/x/",
                "/x/v1/card",
                "/.well-known/agent-card.json?",
                "/.well-known/agent.json?"
            ]
        );
    }

    #[test]
    fn skills_may_be_a_string_an_object_or_a_map() {
        for (skills, expected) in [
            (r#""solo""#, vec!["solo"]),
            (r#"{"id": "one", "tags": ["t"]}"#, vec!["one"]),
            (r#"{"a": {"description": "d"}, "b": "text"}"#, vec!["a", "b"]),
            (r#"[{"name": "named"}, null, {"id": " padded "}]"#, vec!["named", "padded"]),
        ] {
            let card = Card::read(&format!(r#"{{"name": "n", "url": "u", "skills": {skills}}}"#)).unwrap();
            assert_eq!(card.claims.skills.iter().map(|skill| skill.id.as_str()).collect::<Vec<_>>(), expected);
        }
    }
}
