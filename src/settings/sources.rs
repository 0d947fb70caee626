//! Which other catalogues to pull from.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use strum::{EnumString, IntoStaticStr, VariantNames};
use url::{Position, Url};

use super::table::table;
use super::{http_url, is_usable_key};
use crate::text::digest::digest;

const LONGEST_NAME: usize = 200;

table!(SourceSettings {
    kind: String = String::new(),
    /// Kept as text, since it may hold a key.
    url: String = String::new(),
    name: Option<String> = None,
    /// Sent as a Bearer token.
    key: Option<String> = None,
    interval_seconds: u32 = 3600,
    /// For the entries of a file that name no chain.
    chain: Option<i64> = None,
});

#[derive(Clone, Copy, PartialEq, Eq, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum SourceKind {
    Graphql,
    Subgraph,
    McpRegistry,
    File,
}

#[derive(Clone)]
pub enum SourceAddress {
    Web(Url),
    /// Only a `file` source has one.
    Path(PathBuf),
}

/// A source with its defaults filled in.
#[derive(Clone)]
pub struct Source {
    pub name: String,
    pub kind: SourceKind,
    pub address: SourceAddress,
    /// Changes whenever a checkpoint could mean something else.
    pub address_digest: i64,
    pub key: Option<String>,
    pub interval_seconds: i64,
    pub chain_id: Option<i64>,
}

impl SourceSettings {
    pub fn resolve(&self) -> anyhow::Result<Source> {
        let kind: SourceKind = (self.kind.trim().parse().ok())
            .with_context(|| format!("a source's kind must be one of {}", SourceKind::VARIANTS.join(", ")))?;
        let address = match kind {
            SourceKind::File if !self.url.contains("://") => {
                SourceAddress::Path(std::path::absolute(&self.url).context("a source needs a `url` or a path")?)
            }
            _ => SourceAddress::Web(http_url("source.url", &self.url)?),
        };
        let name = self.name.clone().unwrap_or_else(|| default_name(kind, &address));
        let is_plain = |letter: char| !letter.is_control() && !matches!(letter, '=' | ',');
        ensure!(
            (1..=LONGEST_NAME).contains(&name.chars().count()) && name.chars().all(is_plain),
            "a source's `name` must have 1 to {LONGEST_NAME} characters, and no comma or equals sign"
        );
        ensure!(
            self.key.iter().all(is_usable_key),
            "a source's `key` must be printable ASCII without spaces, and not empty"
        );
        ensure!(self.interval_seconds > 0, "a source's `interval_seconds` must be above 0");
        Ok(Source {
            name,
            kind,
            address,
            address_digest: digest(format!("{} {:?} {}", <&str>::from(kind), self.chain, self.url)) as i64,
            key: self.key.clone(),
            interval_seconds: self.interval_seconds.into(),
            chain_id: self.chain,
        })
    }
}

/// A path or a query may hold a key, so a few digits of its digest stand for it.
fn default_name(kind: SourceKind, address: &SourceAddress) -> String {
    let (place, rest) = match address {
        SourceAddress::Web(url) => {
            (url[Position::BeforeHost..Position::AfterPort].into(), url[Position::BeforePath..].into())
        }
        SourceAddress::Path(path) => (path.file_name().unwrap_or_default().to_string_lossy(), path.to_string_lossy()),
    };
    let place: String = place.chars().filter(|letter| !matches!(letter, '=' | ',')).take(LONGEST_NAME / 2).collect();
    let is_usual = matches!(&*rest, "/" | "/graphql" | "/v0.1/servers");
    let mark = if is_usual { String::new() } else { format!("-{:06x}", digest(rest.as_bytes()) >> 40) };
    format!("{}:{place}{mark}", <&str>::from(kind))
}
