//! Reads agent URIs: decodes the inline ones, and gives the others one spelling.

use std::io::Read;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use url::Url;

use super::{DocumentError, damage, json};
use crate::limits;
use crate::text::printable::excerpt;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// Slips may lie inside each other, such as quotes after `echo -n`.
const MOST_REPAIRS: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AgentUri {
    Empty,
    /// The document's text.
    Inline(String),
    /// An http or https URL, or `ipfs://CID`, `ipns://NAME` or `ar://ID` with any path.
    Remote(String),
    /// Why it cannot be used.
    Unusable(String),
}

impl AgentUri {
    pub fn read(uri: &str) -> Self {
        Self::read_noting_repair(uri).0
    }

    /// Also says what was wrong with a URI that could be read only after a repair.
    pub fn read_noting_repair(uri: &str) -> (Self, Option<&'static str>) {
        let as_written = Self::read_as_written(uri);
        let Some((mended, slip)) = as_written.mend(uri) else { return (as_written, None) };
        let mut read = Self::read_as_written(&mended);
        let mut text = mended;
        for _ in 1..MOST_REPAIRS {
            let Some((mended, _)) = read.mend(&text) else { break };
            (read, text) = (Self::read_as_written(&mended), mended);
        }
        match read {
            Self::Unusable(_) => (as_written, None),
            usable => (usable, Some(slip)),
        }
    }

    /// `uri` is the text that this was read from.
    fn mend(&self, uri: &str) -> Option<damage::Mended> {
        match self {
            Self::Empty | Self::Remote(_) => None,
            Self::Inline(text) if text.starts_with('{') && !text.starts_with("{\\") => None,
            Self::Inline(text) => damage::unwrap(text),
            Self::Unusable(_) => damage::mend_uri(json::trim(uri)),
        }
    }

    fn read_as_written(uri: &str) -> Self {
        let uri = json::trim(uri);
        let read = if uri.is_empty() {
            Ok(Self::Empty)
        } else if uri.starts_with('{') {
            Ok(Self::Inline(uri.to_owned()))
        } else if let Some(data) = strip_prefix_nocase(uri, "data:") {
            decode_data(data).map(Self::Inline)
        } else if let Some(path) = strip_prefix_nocase(uri, "ipfs://") {
            let path = path.strip_prefix("ipfs/").unwrap_or(path);
            ipfs_address(path).map(Self::Remote).ok_or_else(|| format!("`{}` does not name an IPFS CID", excerpt(uri)))
        } else if let Some(path) = strip_prefix_nocase(uri, "ipns://") {
            ipns_address(path).map(Self::Remote).ok_or_else(|| format!("`{}` has no IPNS name", excerpt(uri)))
        } else if let Some(path) = strip_prefix_nocase(uri, "ar://") {
            let unnamed = || format!("`{}` does not name an Arweave transaction", excerpt(uri));
            arweave_address(path).map(Self::Remote).ok_or_else(unnamed)
        } else if let Some(address) = ipfs_address(uri.strip_prefix("/ipfs/").unwrap_or(uri)) {
            Ok(Self::Remote(address))
        } else {
            web_url(uri).map(|url| Self::Remote(url.into()))
        };
        read.unwrap_or_else(Self::Unusable)
    }
}

/// An address that may be fetched: http or https, of bounded length, without its fragment.
pub fn web_url(text: &str) -> Result<Url, String> {
    let parsed = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = parsed.ok_or_else(|| format!("`{}` is not an http or https URL", excerpt(text)))?;
    url.set_fragment(None);
    if url.as_str().len() > limits::URL_BYTES {
        return Err(format!("the URL is longer than the limit of {} bytes", limits::URL_BYTES));
    }
    Ok(url)
}

/// What to ask a gateway for, given a content address or another IPFS gateway's URL.
pub fn gateway_path(address: &str) -> Option<String> {
    match address.split_once("://")? {
        (namespace @ ("ipfs" | "ipns"), path) => return Some(format!("{namespace}/{path}")),
        ("ar", path) => return Some(path.to_owned()),
        _ => {}
    }
    let url = Url::parse(address).ok()?;
    let path = match url.host_str()?.split_once(".ipfs.") {
        Some((cid, _)) => format!("{cid}{}", url.path().trim_end_matches('/')),
        None => url.path().strip_prefix("/ipfs/")?.to_owned(),
    };
    gateway_path(&ipfs_address(&path)?)
}

fn strip_prefix_nocase<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

fn ipfs_address(cid_and_path: &str) -> Option<String> {
    content_address("ipfs", cid_and_path, |cid| {
        let is_v0 = cid.len() == 46 && cid.starts_with("Qm");
        let is_v1 = cid.len() >= 46 && cid.starts_with(['b', 'B', 'k', 'z', 'f']);
        (is_v0 || is_v1) && cid.bytes().all(|byte| byte.is_ascii_alphanumeric())
    })
}

/// The name is a key or a domain.
fn ipns_address(name_and_path: &str) -> Option<String> {
    content_address("ipns", name_and_path, |name| {
        name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte))
    })
}

fn arweave_address(id_and_path: &str) -> Option<String> {
    content_address("ar", id_and_path, |id| {
        id.len() == 43 && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
    })
}

/// Gateways are trusted with any address, so the path must not be able to climb out of its root.
fn content_address(scheme: &str, root_and_path: &str, is_root: fn(&str) -> bool) -> Option<String> {
    let root = root_and_path.split(['/', '?', '#']).next().filter(|root| is_root(root))?;
    let resolved = web_url(&format!("http://gateway/ipfs/{root_and_path}")).ok()?;
    let path = resolved.path().strip_prefix("/ipfs/")?;
    let decoded = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
    let stays_inside = path.split('/').next() == Some(root) && !decoded.split(['/', '\\']).any(|part| part == "..");
    stays_inside.then(|| format!("{scheme}://{}", path.trim_end_matches('/')))
}

// The data-url crate cuts at `#`, which real plain-text URIs contain.
fn decode_data(data: &str) -> Result<String, String> {
    let parts = data.split_once(',').filter(|(header, _)| !header.contains('{'));
    let (header, payload) = parts.ok_or("the data URI has no comma before its content")?;
    let is_plain_json = json::trim(payload).starts_with('{');
    if is_plain_json && json::parse(payload).is_ok() {
        return Ok(payload.to_owned());
    }
    let mut bytes: Vec<u8> = percent_encoding::percent_decode_str(payload).collect();
    if !is_plain_json && header.split(';').any(|part| part.trim().eq_ignore_ascii_case("base64")) {
        bytes.retain(|byte| !byte.is_ascii_whitespace());
        for byte in &mut bytes {
            match *byte {
                b'-' => *byte = b'+',
                b'_' => *byte = b'/',
                _ => {}
            }
        }
        bytes = BASE64.decode(&bytes).map_err(|error| format!("the data URI is not valid base64: {error}"))?;
    }
    if bytes.starts_with(&[0x1f, 0x8b]) {
        let mut unpacked = Vec::new();
        flate2::read::GzDecoder::new(bytes.as_slice())
            .take(limits::DOCUMENT_BYTES as u64 + 1)
            .read_to_end(&mut unpacked)
            .map_err(|error| format!("the data URI is not valid gzip: {error}"))?;
        bytes = unpacked;
    }
    if bytes.len() > limits::DOCUMENT_BYTES {
        return Err(DocumentError::TooLarge.to_string());
    }
    Ok(json::decode_text(&bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    const CID: &str = "QmYwAPJzv5CZsnA625s3Xf2nemtYgPpHdWEz79ojWnPbdG";

    #[test]
    fn every_inline_form_gives_the_document() {
        for (uri, document) in [
            (r#"data:application/json,{"a":"#.to_owned() + r##""#1, 100%41"}"##, r##"{"a":"#1, 100%41"}"##),
            ("data:application/json;charset=utf-8,%7B%22a%22%3A1%7D".to_owned(), r#"{"a":1}"#),
            ("data:application/json,{%22a%22:1}".to_owned(), r#"{"a":1}"#),
            ("DATA:application/json;base64,eyJhIjoxfQ".to_owned(), r#"{"a":1}"#),
            ("data:application/json;base64,eyJh\nIjoxfQ==".to_owned(), r#"{"a":1}"#),
            (r#"data:application/json;base64,{"a":1}"#.to_owned(), r#"{"a":1}"#),
            (r#" {"a":1} "#.to_owned(), r#"{"a":1}"#),
        ] {
            assert_eq!(AgentUri::read(&uri), AgentUri::Inline(document.to_owned()), "{uri}");
        }
    }

    #[test]
    fn ipfs_has_one_spelling() {
        for uri in [format!("ipfs://{CID}/a.json"), format!("ipfs://ipfs/{CID}/a.json"), format!("{CID}/a.json")] {
            assert_eq!(AgentUri::read(&uri), AgentUri::Remote(format!("ipfs://{CID}/a.json")));
        }
        assert_eq!(gateway_path(&format!("https://g.test/ipfs/{CID}/a.json")), Some(format!("ipfs/{CID}/a.json")));
        assert_eq!(gateway_path("https://g.test/ipfs/readme"), None);
    }

    #[test]
    fn an_ipfs_path_cannot_leave_its_cid() {
        for path in ["/../../api/v0/shutdown", "/%2e%2e/%2e%2e/admin", "/..%2f..%2fadmin", "\\..\\..\\admin"] {
            assert!(matches!(AgentUri::read(&format!("ipfs://{CID}{path}")), AgentUri::Unusable(_)), "{path}");
        }
    }

    #[test]
    fn a_damaged_uri_is_read_with_a_warning_only_where_it_has_one_meaning() {
        let inline = AgentUri::Inline(r#"{"a":1}"#.to_owned());
        let pinned = AgentUri::Remote(format!("ipfs://{CID}"));
        for (uri, expected, slip) in [
            ("data:application/json;base64 eyJhIjoxfQ==".to_owned(), &inline, "space"),
            (r#"data:application/json {"a":1}"#.to_owned(), &inline, "space"),
            (format!("data:application/json;base64,{}", BASE64.encode("-n {\"a\":1}\n")), &inline, "shell"),
            (format!("data:application/json;base64,{}", BASE64.encode(r#""{\"a\":1}""#)), &inline, "twice"),
            (r#"echo -n '{"a":1}'"#.to_owned(), &inline, "shell"),
            (r#""{\"a\":1}""#.to_owned(), &inline, "twice"),
            (r#"{\"a\":1}"#.to_owned(), &inline, "twice"),
            (format!("'ipfs://{CID}'"), &pinned, "quotes"),
            (format!("\"ipfs:{CID}\""), &pinned, "quotes"),
            (format!("ipfs:/{CID}"), &pinned, "slashes"),
        ] {
            let (read, repair) = AgentUri::read_noting_repair(&uri);
            assert!(read == *expected && repair.unwrap().contains(slip), "{uri}: {read:?}, {repair:?}");
        }
        for uri in ["'banana'", "ipfs:banana", "data:application/json;base64,$(cat card.json)"] {
            assert!(matches!(AgentUri::read_noting_repair(uri), (AgentUri::Unusable(_), None)), "{uri}");
        }
    }

    #[test]
    fn a_path_cannot_leave_an_ipns_name_or_an_arweave_transaction() {
        for root in ["ipns://agent.example".to_owned(), format!("ar://{}", "a".repeat(43))] {
            assert_eq!(AgentUri::read(&format!("{root}/a.json")), AgentUri::Remote(format!("{root}/a.json")));
            assert!(matches!(AgentUri::read(&format!("{root}/../../admin")), AgentUri::Unusable(_)));
        }
        assert!(
            ["ipns://..", "ipns://", "ar://graphql"]
                .iter()
                .all(|uri| matches!(AgentUri::read(uri), AgentUri::Unusable(_)))
        );
    }

    #[test]
    fn a_gzip_bomb_stops_at_the_limit() {
        let mut packer = flate2::read::GzEncoder::new(std::io::repeat(b' ').take(8 << 20), Default::default());
        let mut packed = Vec::new();
        packer.read_to_end(&mut packed).unwrap();
        let uri = format!("data:application/json;enc=gzip;base64,{}", BASE64.encode(packed));
        assert_eq!(AgentUri::read(&uri), AgentUri::Unusable(DocumentError::TooLarge.to_string()));
    }
}
