//! Gives each entry of a file the key under which it is stored.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::agent::{AgentKey, Imported, Listing};
use crate::document::{Bare, Entry, read_rtfs_card};

pub enum Item {
    Record(AgentKey, Imported),
    /// Stored under the identity that it claims if that is free, and otherwise under `fallback`.
    Claimant {
        claim: AgentKey,
        registry: String,
        fallback: AgentKey,
        imported: Imported,
    },
    Listing(AgentKey, Listing),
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
    pub fn of_file(path: &Path, is_single: bool) -> Self {
        let path = if super::files::is_standard_input(path) { None } else { path.canonicalize().ok() };
        Self {
            is_single: is_single && path.is_some(),
            is_pipe: path.is_none(),
            file: short_hash(&path.unwrap_or_default().to_string_lossy()),
            occurrences: HashMap::new(),
            claimed: HashSet::new(),
        }
    }

    pub fn identify(&mut self, entry: Entry) -> Result<Item, String> {
        let key = |prefix, name: &str| AgentKey::off_chain(prefix, name).map_err(|error| error.to_string());
        match entry {
            Entry::Record(key, imported) => Ok(Item::Record(key, imported)),
            Entry::Url(url) => {
                let key = key("url", &url).or_else(|_| key("url", &short_hash(&url)))?;
                Ok(Item::Record(key, Imported { uri: Some(url), ..Imported::default() }))
            }
            Entry::Rtfs(card) => {
                let (id, listing) = read_rtfs_card(&card)?;
                Ok(Item::Listing(key("rtfs", &id)?, Listing { protected: true, ..listing }))
            }
            Entry::Bare(Bare { mut imported, claim, label }) => {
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
