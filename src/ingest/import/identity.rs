//! Gives each entry of a file the key under which it is stored.

use std::collections::{HashMap, HashSet};

use sha2::{Digest, Sha256};

use crate::agent::{AgentKey, Imported, Listing};
use crate::document::{Bare, Entry, Notice, read_rtfs_card, spellings};
use crate::store::Edits;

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
}

/// The key and the record for an [`Item::Url`]. An agent that is stored keeps its own spelling.
pub fn settle_url(mut spellings: Vec<AgentKey>, mut imported: Imported, edits: &mut Edits) -> (AgentKey, Imported) {
    let stored =
        spellings.iter().enumerate().find_map(|(place, key)| Some((place, edits.get(key)?.record()?.uri.clone())));
    let (place, uri) = stored.unwrap_or_default();
    imported.uri = uri.or(imported.uri);
    (spellings.swap_remove(place), imported)
}

/// The entries of one file.
pub struct Identities {
    file: String,
    /// A file of one document keeps its agent's id through any edit, a renaming included.
    is_single: bool,
    is_pipe: bool,
    occurrences: HashMap<String, u32>,
    claimed: HashSet<AgentKey>,
}

fn short_hash(text: &str) -> String {
    hex::encode(&Sha256::digest(text.as_bytes())[..10])
}

pub fn claim_refused(claim: &AgentKey) -> String {
    format!("the registration claims to be agent {claim}, which came from elsewhere; the claim was ignored")
}

impl Identities {
    /// `place` is what tells the file from all others. A pipe has none.
    pub fn new(place: Option<&str>, is_single: bool) -> Self {
        Self {
            is_single: is_single && place.is_some(),
            is_pipe: place.is_none(),
            file: short_hash(place.unwrap_or_default()),
            occurrences: HashMap::new(),
            claimed: HashSet::new(),
        }
    }

    pub fn identify(&mut self, entry: Entry) -> Result<Item, String> {
        let key = |prefix, name: &str| AgentKey::off_chain(prefix, name).map_err(|error| error.to_string());
        match entry {
            Entry::Record { key, imported, .. } => Ok(Item::Record(key, imported)),
            Entry::Url(imported) => {
                let key_of = |url: &String| key("url", url).or_else(|_| key("url", &short_hash(url)));
                let urls = spellings(imported.uri.as_deref().unwrap_or_default());
                Ok(Item::Url { spellings: urls.iter().map(key_of).collect::<Result<_, _>>()?, imported })
            }
            Entry::Notice(notice) => Ok(Item::Notice(notice)),
            Entry::Catalogue(_) => Err("the catalogues are nested too deeply".to_owned()),
            Entry::Rtfs(card) => {
                let (id, listing) = read_rtfs_card(&card)?;
                Ok(Item::Listing(key("rtfs", &id)?, Listing { protected: true, ..listing }))
            }
            Entry::Bare(Bare { mut imported, claim, label, .. }) => {
                let fallback = key("file", &self.name_for(&label))?;
                // Every pipe has the same path, so there only a document's name tells whose claim it is.
                imported.file = Some(if self.is_pipe { short_hash(&label) } else { self.file.clone() });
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

    fn name_for(&mut self, label: &str) -> String {
        if self.is_single {
            return self.file.clone();
        }
        let label = short_hash(label);
        let occurrence = self.occurrences.entry(label.clone()).or_default();
        *occurrence += 1;
        short_hash(&format!("{} {label} {occurrence}", self.file))
    }
}
