//! The keys of teams, and the credentials with which the crawler logs in.

use anyhow::{Context, ensure};
use reqwest::header::{HeaderName, HeaderValue};
use url::Url;

use super::table::table;
use super::{Settings, http_url, is_plain_name, is_usable_key, parsed_list};
use crate::agent::Author;

/// A shorter part of a value is too likely to occur by chance.
const SHORTEST_SECRET_BYTES: usize = 8;

table!(TeamSettings {
    name: String = String::new(),
    /// Several, while one replaces another.
    #[serde(deserialize_with = "parsed_list")]
    write_key: Vec<String> = Vec::new(),
});

table!(CredentialSettings {
    /// By which variables name it.
    name: Option<String> = None,
    url: String = String::new(),
    header: String = "Authorization".into(),
    value: String = String::new(),
});

/// A header for the addresses at or below one URL.
#[derive(Clone)]
pub struct Credential {
    pub url: Url,
    pub header: HeaderName,
    pub value: HeaderValue,
}

impl Credential {
    /// By whole origin and path segments.
    pub fn covers(&self, url: &Url) -> bool {
        let below = url.path().strip_prefix(self.url.path().trim_end_matches('/'));
        // A server may decode these into a way up and out.
        let may_climb =
            |rest: &str| ["..", "%2e", "%2f", "%5c", "%25"].iter().any(|mark| rest.to_ascii_lowercase().contains(mark));
        url.origin() == self.url.origin()
            && below.is_some_and(|rest| rest.is_empty() || (rest.starts_with('/') && !may_climb(rest)))
    }

    /// For a host that quotes what it was sent.
    pub fn hide_in(&self, text: &mut String) {
        let value = self.value.to_str().unwrap_or_default();
        for secret in value.split(' ').filter(|part| part.len() >= SHORTEST_SECRET_BYTES).chain([value]) {
            if text.contains(secret) {
                *text = text.replace(secret, "…");
            }
        }
    }
}

impl CredentialSettings {
    fn resolve(&self) -> anyhow::Result<Credential> {
        let url = http_url("credential.url", &self.url)?;
        let is_plain = url.username().is_empty() && url.password().is_none() && url.query().is_none();
        ensure!(is_plain, "`credential.url` takes no login or query; put the secret in `value`");
        let header =
            self.header.parse().ok().with_context(|| format!("the credential for {url} has no usable `header`"))?;
        let value = HeaderValue::from_str(self.value.trim())
            .ok()
            .filter(|value| value.to_str().is_ok_and(|text| !text.is_empty()));
        let mut value =
            value.with_context(|| format!("the credential for {url} needs a `value` of printable ASCII"))?;
        value.set_sensitive(true);
        Ok(Credential { url, header, value })
    }
}

impl Settings {
    /// The narrowest first.
    pub(crate) fn credentials(&self) -> anyhow::Result<Vec<Credential>> {
        let mut credentials: Vec<Credential> =
            self.credential.iter().map(CredentialSettings::resolve).collect::<anyhow::Result<_>>()?;
        credentials.sort_by_key(|credential| std::cmp::Reverse(credential.url.path().trim_end_matches('/').len()));
        Ok(credentials)
    }

    pub(super) fn validate_teams(&self) -> anyhow::Result<()> {
        let mut taken_keys: Vec<&String> = self.read_key.iter().chain(&self.write_key).collect();
        for (index, TeamSettings { name, write_key }) in self.team.iter().enumerate() {
            ensure!(is_plain_name(name), "each team needs a `name` of letters, digits, `-` and `_`");
            ensure!(
                ![Author::Operator, Author::Anyone].iter().any(|author| author.name().eq_ignore_ascii_case(name)),
                "no team may be named {name}"
            );
            ensure!(
                self.team[..index].iter().all(|other| !other.name.eq_ignore_ascii_case(name)),
                "two teams are named {name}"
            );
            ensure!(
                !write_key.is_empty() && write_key.iter().all(is_usable_key),
                "the team {name} needs a `write_key` of printable ASCII without spaces"
            );
            ensure!(
                write_key.iter().all(|key| !taken_keys.contains(&key)),
                "the team {name} has a key that is also someone else's"
            );
            taken_keys.extend(write_key);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_covers_whole_origins_and_segments() {
        let settings = CredentialSettings {
            url: "https://tools.corp.example/team/".into(),
            value: "v".into(),
            ..Default::default()
        };
        let credential = settings.resolve().unwrap();
        for (url, is_covered) in [
            ("https://TOOLS.corp.example:443/team", true),
            ("https://tools.corp.example/team/a/.well-known/agent.json?x=../", true),
            ("https://tools.corp.example/teamwork", false),
            ("https://tools.corp.example/", false),
            ("https://tools.corp.example/team/../admin", false),
            ("https://tools.corp.example/team/%2E%2E/admin", false),
            ("https://tools.corp.example/team/..%2Fadmin", false),
            ("https://tools.corp.example/team/..;/admin", false),
            ("http://tools.corp.example/team/", false),
            ("https://tools.corp.example:8443/team/", false),
            ("https://eu.tools.corp.example/team/", false),
            ("https://tools.corp.example.evil.example/team/", false),
            ("https://tools.corp.example@evil.example/team/", false),
        ] {
            assert_eq!(credential.covers(&url.parse().unwrap()), is_covered, "{url}");
        }
    }
}
