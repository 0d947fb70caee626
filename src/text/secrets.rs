//! Finds the logins and keys in the URLs within a text. The text may be JSON, with its escapes.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

pub const REDACTED: &str = "REDACTED";
/// How the names of parameters that hold a secret end.
const SECRET_NAMES: [&str; 12] = [
    "key",
    "token",
    "secret",
    "password",
    "passwd",
    "pwd",
    "pass",
    "auth",
    "authorization",
    "sig",
    "signature",
    "credential",
];

/// The login before a host, or the name and the value of a parameter.
static CANDIDATE: LazyLock<Regex> = LazyLock::new(|| {
    let login = r#":(?:\\*/){2}([^/\\?\#"<>\x00-\x20]+@)"#;
    let parameter = r#"(?:[?&]|&amp;|\\u0026)([A-Za-z0-9_.-]+)=((?:'*[^&\\\#"'<>\x00-\x20])+)"#;
    Regex::new(&format!("{login}|{parameter}")).expect("the pattern is fixed")
});

pub fn names_a_secret(name: &str) -> bool {
    SECRET_NAMES.iter().any(|end| name.to_ascii_lowercase().ends_with(end))
}

fn is_secret_parameter(name: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let is_placeholder = value == REDACTED || value.starts_with(['{', '$']) || value.starts_with("%7B");
    // On a chain, `token` and `key` often name a contract or an account.
    let is_public = name.starts_with("pub") || (value.starts_with("0x") && value.len() == 42);
    // Azure's function keys go by a name that short values have too.
    let is_function_key = name == "code" && value.len() >= 20;
    (is_function_key || names_a_secret(&name)) && !is_placeholder && !is_public
}

/// Where each secret is, and what takes its place.
fn places(text: &str) -> impl Iterator<Item = (Range<usize>, &'static str)> {
    let candidates = memchr::memchr2(b'@', b'=', text.as_bytes()).map(|_| CANDIDATE.captures_iter(text));
    candidates.into_iter().flatten().filter_map(|found| match (found.get(1), found.get(2).zip(found.get(3))) {
        (Some(login), _) => Some((login.range(), "")),
        (_, Some((name, value))) => {
            is_secret_parameter(name.as_str(), value.as_str()).then(|| (value.range(), REDACTED))
        }
        _ => None,
    })
}

/// A secret reads the same before and after its URL was normalised.
fn decoded(secret: &str) -> Cow<'_, str> {
    percent_encoding::percent_decode_str(secret).decode_utf8_lossy()
}

pub fn secrets_in(text: &str) -> impl Iterator<Item = Cow<'_, str>> {
    places(text).map(|(place, _)| decoded(&text[place]))
}

pub fn has_secret(text: &str) -> bool {
    places(text).next().is_some()
}

pub fn without_secrets(text: &str) -> String {
    without_secrets_but(text, |_| false)
}

pub fn without_secrets_but(text: &str, is_public: impl Fn(&str) -> bool) -> String {
    let mut served = String::with_capacity(text.len());
    let mut copied = 0;
    for (place, replacement) in places(text).filter(|(place, _)| !is_public(&decoded(&text[place.clone()]))) {
        served.extend([&text[copied..place.start], replacement]);
        copied = place.end;
    }
    served + &text[copied..]
}

/// The folders in a URL's path that look like a key, and not like a word, a version or a date.
pub fn key_like_folders(url: &str) -> impl Iterator<Item = &str> {
    let path = url.split(['?', '#']).next().unwrap_or_default();
    let folders = path.rsplit_once('/').map_or("", |(folders, _)| folders).split('/').skip(3);
    folders.filter(|folder| {
        let count = |is_wanted: fn(&u8) -> bool| folder.bytes().filter(is_wanted).count();
        let is_mixed = count(u8::is_ascii_digit) > 0 && count(u8::is_ascii_alphabetic) > 0;
        let says_so = ["key", "token", "secret"].iter().any(|word| folder.to_ascii_lowercase().contains(word));
        let is_word = folder.len() <= 7 || *folder == REDACTED;
        !is_word && (is_mixed || says_so || count(u8::is_ascii_uppercase) > 3 || count(u8::is_ascii_alphanumeric) >= 20)
    })
}

/// A URL without anything that could be a secret, whoever supplied it.
pub fn for_log(url: &str) -> String {
    key_like_folders(url).fold(without_secrets(url), |hidden, folder| without_folder(&hidden, folder))
}

/// Hides the folder only where it is part of a path, and not where it is a word.
pub fn without_folder(text: &str, folder: &str) -> String {
    ["/", "\\"]
        .iter()
        .fold(text.to_owned(), |text, end| text.replace(&format!("/{folder}{end}"), &format!("/{REDACTED}{end}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn logins_and_keys_go_and_all_else_stays() {
        for (text, served) in [
            ("https://me:p@ss@a.test/x@y", "https://a.test/x@y"),
            ("https://a.test/?key=k'tail", "https://a.test/?key=REDACTED"),
            ("https://a.test/?code=de&code=AbCdEfGhIjKlMnOpQrStUv==", "https://a.test/?code=de&code=REDACTED"),
            ("see wss://TOKEN@a.test, or me@a.test", "see wss://a.test, or me@a.test"),
            (
                "https://a.test/?v=2&API_KEY=k1&access_token=k2#top",
                "https://a.test/?v=2&API_KEY=REDACTED&access_token=REDACTED#top",
            ),
            (
                r#"{"u":"https:\/\/me:p@a.test\/?a=1\u0026sig=k"}"#,
                r#"{"u":"https:\/\/a.test\/?a=1\u0026sig=REDACTED"}"#,
            ),
        ] {
            assert_eq!(without_secrets(text), served);
            assert!(has_secret(text) && !has_secret(served), "{text}");
        }
        let address = format!("0x{}", "a".repeat(40));
        assert!(!has_secret(&format!("https://a.test/?tokenId=7&token={address}&pubkey=k&key={{KEY}}")));
    }

    #[test]
    fn a_folder_that_looks_like_a_key_is_told_from_others() {
        let url =
            "https://host12345.test/catalogues/v1beta1/2026-12-31/9f8a7b6c5d/sk_LIVE_abc/.well-known/file12345.json";
        assert_eq!(Vec::from_iter(key_like_folders(url)), ["9f8a7b6c5d", "sk_LIVE_abc"]);
        assert_eq!(key_like_folders("https://a.test/AcmeCorp/ard.json").count(), 0);
        assert_eq!(without_folder("Team2026x: /Team2026x/a", "Team2026x"), "Team2026x: /REDACTED/a");
    }
}
