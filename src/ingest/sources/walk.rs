//! One pass over a source: stores what it lists, and keeps track of whether that was everything.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::error::{PullError, Result, bad_page};
use crate::agent::{AgentKey, Imported, Listing, Sources};
use crate::digest::digest;
use crate::document::{Entry, EntryContext, Notice, json, read_entry};
use crate::ingest::import::{Item, settle_url};
use crate::store::{Edits, Store, StoreError, Txn};

/// A source that keeps promising more, but brings nothing new, is going in circles.
const MOST_PAGES_WITHOUT_NEWS: u32 = 10;

/// How a walk ended.
pub struct Ending {
    /// It asked for every agent, and not only for changes.
    pub is_whole: bool,
    /// What the next walk needs to ask only for changes.
    pub checkpoint: Option<Value>,
}

pub struct Walk<'a> {
    store: &'a Store,
    source: &'a str,
    holder: i64,
    /// Digests of the keys that were listed, at eight bytes each.
    listed: HashSet<u64>,
    /// Digests of the keys under which listed agents are stored, where that is another.
    respelled: HashSet<u64>,
    /// Entries that are no agents, or could not be read.
    other_entries: u64,
    cursors: HashSet<u64>,
    listed_at_last_news: usize,
    pages_without_news: u32,
    /// Why an agent that was not listed may still exist.
    doubt: Option<String>,
    first_refusal: Option<String>,
}

fn digest_of(key: &AgentKey) -> u64 {
    digest(key.to_string())
}

impl<'a> Walk<'a> {
    pub fn new(store: &'a Store, source: &'a str, holder: i64) -> Self {
        Self {
            store,
            source,
            holder,
            listed: HashSet::new(),
            respelled: HashSet::new(),
            other_entries: 0,
            cursors: HashSet::new(),
            listed_at_last_news: 0,
            pages_without_news: 0,
            doubt: None,
            first_refusal: None,
        }
    }

    pub fn now(&self) -> i64 {
        self.store.clock().now()
    }

    pub fn doubt(&mut self, reason: String) {
        self.doubt.get_or_insert(reason);
    }

    pub fn has_doubt(&self) -> bool {
        self.doubt.is_some()
    }

    /// Under offset paging, an agent that moves between pages is missed, and another comes twice.
    pub fn expect_total(&mut self, total: u64) {
        let found = self.listed.len() as u64 + self.other_entries;
        if found < total {
            self.doubt(format!("the pages had {found} of the source's {total} agents"));
        }
    }

    /// To be called before each further page.
    pub fn turn_page(&mut self, cursor: &str) -> Result<()> {
        let has_news = self.listed.len() > self.listed_at_last_news;
        self.pages_without_news = if has_news { 0 } else { self.pages_without_news + 1 };
        self.listed_at_last_news = self.listed.len();
        if !self.cursors.insert(digest(cursor)) || self.pages_without_news >= MOST_PAGES_WITHOUT_NEWS {
            return Err(PullError::Lasting(
                "the source's cursor loops: its pages keep coming with nothing new".to_owned(),
            ));
        }
        Ok(())
    }

    /// Stores a page of an API, all of whose entries have an identity. Gives the entries.
    pub async fn store_page<'v>(&mut self, list: &'v Value, name: &str) -> Result<&'v [Value]> {
        let entries = list.as_array().ok_or_else(|| bad_page(format!("it has no list `{name}`")))?;
        let item = |entry: &Value| match read_entry(&entry.to_string(), &EntryContext::default())? {
            Entry::Record { key, imported, .. } => Ok(Item::Record(key, imported)),
            Entry::Notice(notice) => Ok(Item::Notice(notice)),
            _ => Err("the entry has no usable id".to_owned()),
        };
        self.store_items(entries.iter().map(item).collect()).await.map(|()| entries.as_slice())
    }

    pub async fn store_items(&mut self, items: Vec<Result<Item, String>>) -> Result<()> {
        let items: Vec<_> = items.into_iter().map(|item| item.and_then(as_record)).collect();
        let keys: Vec<AgentKey> = items.iter().flatten().flat_map(Item::keys).collect();
        let mut txn = self.store.begin().await?;
        txn.held_pull(self.source, self.holder).await?;
        let mut edits = txn.load(keys).await?;
        for item in items {
            match item.as_ref().map(Item::keys).unwrap_or_default().first() {
                Some(key) => drop(self.listed.insert(digest_of(key))),
                None => self.other_entries += 1,
            }
            let refusal = match item {
                Ok(item) => self.apply(item, &txn, &mut edits).await?,
                Err(cause) => Some(cause),
            };
            if let Some(cause) = refusal {
                self.doubt(format!("an entry could not be used: {cause}"));
                self.first_refusal.get_or_insert(cause);
            }
        }
        txn.save(edits).await?;
        Ok(txn.commit().await.map(drop)?)
    }

    /// Gives the reason if the item is refused.
    async fn apply(&mut self, item: Item, txn: &Txn<'_>, edits: &mut Edits) -> Result<Option<String>> {
        let (key, record) = match item {
            Item::Record(key, record) => (key, record),
            Item::Url { spellings, imported } => settle_url(spellings, imported, edits),
            Item::Claimant { claim, registry, fallback, imported } => {
                let is_free = |held: &mut Sources| {
                    !held.has_identity() || held.pulled_from(self.source).is_some_and(|own| own.file == imported.file)
                };
                match edits.get(&claim).is_some_and(is_free) {
                    true => (claim, Imported { registry: Some(registry), ..imported }),
                    false => (fallback, imported),
                }
            }
            Item::Notice(Notice::Deleted { key, version }) => {
                let is_meant = |own: &Imported| version.is_none() || version == stored_version(own);
                if let Some(sources) =
                    edits.get(&key).filter(|sources| sources.pulled_from(self.source).is_some_and(is_meant))
                {
                    sources.set_pulled(self.source, None);
                }
                return Ok(None);
            }
            Item::Listing(..) | Item::Notice(_) => return Ok(None),
        };
        if !self.listed.contains(&digest_of(&key)) {
            self.respelled.insert(digest_of(&key));
        }
        let Some(sources) = edits.get(&key).filter(|sources| sources.pulled_from(self.source) != Some(&record)) else {
            return Ok(None);
        };
        // A source never binds a chain to a registry, which would keep the operator from following another.
        if let Some(named) = record.registry.clone()
            && let Some(bound) = txn.bound_registry(key.chain_id).await?.filter(|bound| *bound != named)
        {
            return Ok(Some(StoreError::RegistryConflict { chain_id: key.chain_id, bound, named }.to_string()));
        }
        sources.set_pulled(self.source, Some(record));
        Ok(None)
    }

    /// Removes the agents that a complete walk lacked. Gives a warning if the walk may have missed some.
    pub async fn finish(self, ending: &Ending) -> Result<Option<String>> {
        if let Some(cause) = self.first_refusal.filter(|_| self.listed.is_empty()) {
            return Err(bad_page(cause));
        }
        if self.doubt.is_some() || !ending.is_whole {
            return Ok(self.doubt.map(|reason| format!("nothing was removed, since {reason}")));
        }
        let mut page = self.store.pulled_keys(self.source, None).await?;
        if self.listed.is_empty() && !page.is_empty() {
            return Err(PullError::Lasting(format!(
                "the source suddenly lists no agent, so nothing was removed; if that is right, run `agentdex remove --source {}`",
                self.source
            )));
        }
        while let Some(last) = page.last().cloned() {
            page.retain(|key| !self.listed.contains(&digest_of(key)) && !self.respelled.contains(&digest_of(key)));
            if !page.is_empty() {
                let mut txn = self.store.begin().await?;
                txn.held_pull(self.source, self.holder).await?;
                txn.forget_pulled(self.source, page).await?;
                txn.commit().await?;
            }
            page = self.store.pulled_keys(self.source, Some(&last)).await?;
        }
        Ok(None)
    }
}

fn stored_version(record: &Imported) -> Option<String> {
    Some(json::parse(record.registration.as_ref()?).ok()?["version"].as_str()?.to_owned())
}

/// An RTFS id belongs to the registry protocol, so a source's RTFS card is kept as a record under a `file:` id.
fn as_record(item: Item) -> Result<Item, String> {
    let Item::Listing(key, Listing { name, description, version, capabilities, endpoints, tags, .. }) = item else {
        return Ok(item);
    };
    let skills: Vec<&String> = capabilities.iter().map(|capability| &capability.name).collect();
    let services: Vec<Value> =
        endpoints.iter().map(|endpoint| json!({"name": endpoint.protocol, "endpoint": endpoint.url})).collect();
    let registration = json!({"name": name, "description": description, "version": version, "skills": skills, "services": services, "tags": tags});
    let key = AgentKey::off_chain("file", &key.id.to_string()).map_err(|error| error.to_string())?;
    Ok(Item::Record(key, Imported { registration: Some(registration.to_string()), ..Imported::default() }))
}
