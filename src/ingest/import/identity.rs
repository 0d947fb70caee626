//! Gives each entry of a file the key under which it is stored.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use semver::Version;

use crate::agent::{AgentKey, Imported, Listing, parse_version};
use crate::document::{Bare, BareIds, Entry, Notice, Registration, bare_name, read_rtfs_card, short_hash, spellings};
use crate::store::Edits;
use crate::text::secrets::{has_secret, without_secrets};

pub enum Item {
    Record(AgentKey, Imported),
    /// Stored under the identity that it claims if that is free, and otherwise under `fallback`.
    Claimant {
        claim: AgentKey,
        registry: String,
        fallback: AgentKey,
        imported: Imported,
    },
    /// Stored under whichever spelling of its URL is an agent already, and otherwise under the first.
    Url {
        spellings: Vec<AgentKey>,
        imported: Imported,
    },
    Listing(AgentKey, Listing),
    Notice(Notice),
}

impl Item {
    /// The agents that it may change.
    pub fn keys(&self) -> Vec<AgentKey> {
        match self {
            Self::Record(key, _) | Self::Notice(Notice::Deleted { key, .. }) => vec![key.clone()],
            Self::Claimant { claim, fallback, .. } => vec![claim.clone(), fallback.clone()],
            Self::Url { spellings, .. } => spellings.clone(),
            Self::Listing(..) | Self::Notice(_) => Vec::new(),
        }
    }

    /// The key that a bare document got from its name and address.
    pub fn bare_key(&mut self) -> Option<&mut AgentKey> {
        match self {
            Self::Record(key, imported) if imported.file.is_some() => Some(key),
            Self::Claimant { fallback, .. } => Some(fallback),
            _ => None,
        }
    }

    /// The same, or that of a `server.json`, which may have been imported as a bare document.
    pub fn key_from_content(&mut self) -> Option<&mut AgentKey> {
        let is_server = |key: &AgentKey| matches!(key.off_chain_parts(), Some(("mcp", _)));
        match self {
            Self::Record(key, imported) => (imported.file.is_some() || is_server(key)).then_some(key),
            other => other.bare_key(),
        }
    }
}

/// Whether a claimant is the bare document that made `earlier`: edited in its file, or moved to another.
pub fn is_same_claimant(earlier: &Imported, claimant: &Imported) -> bool {
    earlier.file == claimant.file || (earlier.file.is_some() && bare_name(earlier) == bare_name(claimant))
}

/// The key and the record for an [`Item::Url`]. An agent that is stored keeps its own spelling,
/// unless a new login comes.
pub fn settle_url(mut spellings: Vec<AgentKey>, mut imported: Imported, edits: &mut Edits) -> (AgentKey, Imported) {
    let stored = spellings
        .iter()
        .enumerate()
        .find_map(|(place, key)| Some((place, edits.get(key)?.records().next()?.uri.clone())));
    let (place, uri) = stored.unwrap_or_default();
    if !imported.uri.as_deref().is_some_and(has_secret) {
        imported.uri = uri.or(imported.uri);
    }
    (spellings.swap_remove(place), imported)
}

/// The files that are read together share these, so that no document takes the place of another.
pub type SharedBareIds = Arc<Mutex<BareIds>>;

/// The entries of one file.
pub struct Identities {
    /// A pipe has none.
    file: Option<String>,
    bare_ids: SharedBareIds,
    claimed: HashSet<AgentKey>,
    /// By the address as it is served, the number of each URL that differs from it by a secret.
    logins: HashMap<String, HashMap<String, usize>>,
    highest_versions: HashMap<AgentKey, Version>,
}

pub fn claim_refused(claim: &AgentKey) -> String {
    format!("the registration claims to be agent {claim}, which came from elsewhere; the claim was ignored")
}

impl Identities {
    /// `place` is what tells the file from all others.
    pub fn new(place: Option<&str>, bare_ids: SharedBareIds) -> Self {
        Self {
            file: place.map(short_hash),
            bare_ids,
            claimed: HashSet::new(),
            logins: HashMap::new(),
            highest_versions: HashMap::new(),
        }
    }

    /// An id has no secret in it, so that a key can be rotated. One address under several logins gets `#2`, `#3`.
    fn ending_for_login(&mut self, url: &str) -> String {
        if !has_secret(url) {
            return String::new();
        }
        let logins = self.logins.entry(without_secrets(url)).or_default();
        let next = logins.len() + 1;
        match *logins.entry(url.to_owned()).or_insert(next) {
            1 => String::new(),
            number => format!("#{number}"),
        }
    }

    /// Of an MCP server's versions in one file, the highest counts.
    fn is_older_version(&mut self, key: &AgentKey, record: &Imported) -> bool {
        let registration = record.registration.as_deref().filter(|_| matches!(key.off_chain_parts(), Some(("mcp", _))));
        let version = registration.and_then(|text| parse_version(&Registration::read(text).ok()?.claims.version?));
        let Some(version) = version else { return false };
        let highest = self.highest_versions.entry(key.clone()).or_insert_with(|| version.clone());
        *highest = version.clone().max(highest.clone());
        version < *highest
    }

    pub fn identify(&mut self, entry: Entry) -> Result<Item, String> {
        let key = |prefix, name: &str| AgentKey::off_chain(prefix, name).map_err(|error| error.to_string());
        match entry {
            Entry::Record { key, imported, .. } if self.is_older_version(&key, &imported) => {
                Ok(Item::Notice(Notice::PassedOver("a version of an MCP server that is not its latest".to_owned())))
            }
            Entry::Record { key, imported, .. } => Ok(Item::Record(key, imported)),
            Entry::Url(imported) => {
                let url = imported.uri.as_deref().unwrap_or_default();
                let ending = self.ending_for_login(url);
                let key_of =
                    |url: &String| key("url", &format!("{url}{ending}")).or_else(|_| key("url", &short_hash(url)));
                let urls = spellings(&without_secrets(url));
                Ok(Item::Url { spellings: urls.iter().map(key_of).collect::<Result<_, _>>()?, imported })
            }
            Entry::Notice(notice) => Ok(Item::Notice(notice)),
            Entry::Catalogue(_) => Err("the catalogues are nested too deeply".to_owned()),
            Entry::Rtfs(card) => {
                let (id, listing) = read_rtfs_card(&card)?;
                Ok(Item::Listing(key("rtfs", &id)?, Listing { protected: true, ..listing }))
            }
            Entry::Bare(Bare { mut imported, claim, .. }) => {
                let fallback = key("file", &self.bare_ids.lock().of(&imported))?;
                // Every pipe has the same path, so there only a document's name tells whose claim it is.
                imported.file = Some(self.file.clone().unwrap_or_else(|| bare_name(&imported)));
                match claim {
                    Some((claim, registry)) if self.claimed.insert(claim.clone()) => {
                        Ok(Item::Claimant { claim, registry, fallback, imported })
                    }
                    _ => {
                        imported.warnings.extend(claim.map(|(claim, _)| claim_refused(&claim)));
                        Ok(Item::Record(fallback, imported))
                    }
                }
            }
        }
    }
}
