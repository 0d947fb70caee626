//! One pass over a source. What it lists is stored at once. What it lacks goes only at the end, and only
//! if nothing casts doubt on the walk.

use serde_json::{Value, json};

use super::error::{PullError, Result, bad_page};
use super::set_aside::SetAside;
use super::tally::Tally;
use crate::agent::{AgentKey, Imported, Listing, Sources};
use crate::document::{Entry, EntryContext, Notice, Refusal, json, merged, read_entry, readable_key};
use crate::ingest::import::{Item, SharedBareIds, is_same_claimant, settle_url};
use crate::limits::{ENTRIES_PER_PAGE, RECORD_BYTES};
use crate::store::{Edits, SourceStatus, Store, StoreError, Txn, batches};

/// A walk removes this many agents, or a tenth of the source's, without asking.
const REMOVALS_ALWAYS_BELIEVED: u64 = 20;
const ENTRIES_PER_TRANSACTION: usize = 1000;

/// How a walk ended.
pub struct Ending {
    /// It asked for every agent, and not only for changes.
    pub is_whole: bool,
    /// What the next walk needs to ask only for changes.
    pub checkpoint: Option<Value>,
}

pub struct Walk<'a> {
    pub store: &'a Store,
    source: &'a str,
    holder: i64,
    pub tally: Tally,
    pub bare_ids: SharedBareIds,
    /// Set while a stranger's catalogue is read, which may only add to what the walk has.
    pub only_adds: bool,
    /// The source only repeats what a chain publishes.
    pub is_public: bool,
    /// The source is a file or folder on this machine.
    pub is_local: bool,
    /// The agents that the source has marked as deleted, and of which it has no record here.
    pub withdrawn: Vec<AgentKey>,
    agents_before: u64,
    has_withheld_removals: bool,
    /// Records that lack something which the source said before.
    poorer: SetAside,
    is_at_open_end: bool,
    first_refusal: Option<String>,
    has_usable_record: bool,
    /// What was left out without casting doubt on the rest.
    remark: Option<String>,
}

impl<'a> Walk<'a> {
    pub async fn begin(store: &'a Store, source: &'a str, holder: i64) -> Result<Self> {
        let (agents_before, withheld_removals) = store.count_pulled(source).await?;
        Ok(Self {
            store,
            source,
            holder,
            tally: Tally::default(),
            bare_ids: SharedBareIds::default(),
            only_adds: false,
            is_public: false,
            is_local: false,
            withdrawn: Vec::new(),
            agents_before,
            has_withheld_removals: withheld_removals > 0,
            poorer: SetAside::default(),
            is_at_open_end: false,
            first_refusal: None,
            has_usable_record: false,
            remark: None,
        })
    }

    pub fn now(&self) -> i64 {
        self.store.clock().now()
    }

    /// Stored at once, since the agents of a walk that then fails are stored too.
    pub async fn note_block(&self, block: i64) -> Result<()> {
        Ok(self.store.update_pull(self.source, self.holder, |row| row.highest_block = Some(block)).await?)
    }

    async fn transaction(&self) -> Result<Txn<'a>> {
        let txn = self.store.begin().await?;
        txn.held_pull(self.source, self.holder).await?;
        Ok(txn)
    }

    /// Stores the JSON list of an API's page, all of whose entries have an identity. Gives their number.
    pub async fn store_page(&mut self, list: &str, name: &str) -> Result<usize> {
        if !list.starts_with('[') {
            return Err(bad_page(format!("it has no list `{name}`")));
        }
        let count = json::parts(list).take(ENTRIES_PER_PAGE + 1).count();
        if count > ENTRIES_PER_PAGE {
            return Err(bad_page(format!("it has more than the limit of {ENTRIES_PER_PAGE} entries")));
        }
        for entries in batches(json::parts(list).map(|entry| (entry.get(), entry.get().len()))) {
            self.store_items(entries.into_iter().map(identified).collect()).await?;
        }
        Ok(count)
    }

    pub async fn store_items(&mut self, items: Vec<Result<Item, Refusal>>) -> Result<()> {
        let mut waiting: Vec<_> = items.into_iter().map(|item| Ok(as_record(item?)?)).collect();
        while !waiting.is_empty() {
            self.store_first(&mut waiting).await?;
        }
        Ok(())
    }

    /// Takes as many items as fit in one transaction.
    async fn store_first(&mut self, waiting: &mut Vec<Result<Item, Refusal>>) -> Result<()> {
        let mut txn = self.transaction().await?;
        txn.keep_bare_ids(self.source, waiting.iter_mut().flatten().filter_map(Item::bare_key).collect()).await?;
        let keys_of = |item: &Result<Item, Refusal>| match item {
            Ok(item) => item.keys(),
            Err(refusal) => Vec::from_iter(refusal.key.clone()),
        };
        let (mut edits, count) = txn.load_first(waiting, keys_of).await?;
        for item in waiting.drain(..count) {
            let refusal = match item {
                Ok(item) => self.apply(item, &txn, &mut edits).await?,
                Err(refusal) => Some(refusal),
            };
            refusal.into_iter().for_each(|refusal| self.refuse(refusal));
        }
        if self.has_withheld_removals {
            let own = edits.iter_mut().filter(|(_, sources)| sources.pulled_from(self.source).is_some());
            let listed: Vec<AgentKey> =
                own.map(|(key, _)| key.clone()).filter(|key| self.tally.has_agent(key)).collect();
            txn.mark_missing(self.source, &listed, false).await?;
        }
        txn.save(edits).await?;
        Ok(txn.commit().await.map(drop)?)
    }

    /// An entry whose id can be read still shows that its agent exists.
    fn refuse(&mut self, Refusal { cause, key }: Refusal) {
        let reason = format!("an entry could not be used: {cause}");
        match key.filter(|_| !self.is_at_open_end) {
            Some(key) => drop(self.tally.note_agent(&key)),
            None => {
                self.tally.note_others(1);
                self.tally.mark_incomplete(&reason);
            }
        }
        self.is_at_open_end = false;
        self.remark.get_or_insert(reason);
        self.first_refusal.get_or_insert(cause);
    }

    async fn apply(&mut self, item: Item, txn: &Txn<'_>, edits: &mut Edits) -> Result<Option<Refusal>> {
        let (key, record) = match item {
            Item::Record(key, record) => (key, record),
            Item::Url { spellings, imported } => settle_url(spellings, imported, edits),
            Item::Claimant { claim, registry, fallback, imported } => {
                let is_own = |own: &Imported| is_same_claimant(own, &imported);
                let is_free =
                    |held: &mut Sources| !held.has_identity() || held.pulled_from(self.source).is_some_and(is_own);
                if edits.get(&claim).is_some_and(is_free) {
                    (claim, Imported { registry: Some(registry), ..imported })
                } else {
                    (fallback, imported)
                }
            }
            Item::Notice(notice) => return self.heed(notice, edits).map(|()| None),
            Item::Listing(..) => return Ok(None),
        };
        if self.only_adds && self.tally.has_agent(&key) {
            return Ok(None);
        }
        let Some(sources) = edits.get(&key) else { return Ok(None) };
        let record = Imported { is_public: self.is_public, is_local: self.is_local && !self.only_adds, ..record };
        // A source never binds a chain to a registry, which would keep the operator from following another.
        if sources.pulled_from(self.source) != Some(&record)
            && let Some(named) = record.registry.clone()
            && let Some(bound) = txn.bound_registry(key.chain_id).await?.filter(|bound| *bound != named)
        {
            let cause = StoreError::RegistryConflict { chain_id: key.chain_id, bound, named }.to_string();
            return Ok(Some(Refusal { cause, key: Some(key) }));
        }
        self.put(key, record, sources).map(|()| None)
    }

    fn heed(&mut self, notice: Notice, edits: &mut Edits) -> Result<()> {
        self.tally.note_others(u64::from(!matches!(notice, Notice::OpenEnd)));
        match notice {
            Notice::Deleted { key, version } => {
                let is_meant = |own: &Imported| version.is_none() || version == stored_version(own);
                if let Some(sources) = edits.get(&key).filter(|held| held.pulled_from(self.source).is_none_or(is_meant))
                {
                    sources.set_pulled(self.source, None);
                    self.poorer.take(&key)?;
                    self.withdrawn.push(key);
                }
            }
            Notice::OpenEnd => self.is_at_open_end = true,
            Notice::Foreign => {
                self.remark.get_or_insert_with(|| format!("in a linked catalogue, the walk {notice}"));
            }
            _ => {}
        }
        Ok(())
    }

    /// Adds what the record says. What it lacks stays until the walk has proved whole.
    fn put(&mut self, key: AgentKey, mut record: Imported, sources: &mut Sources) -> Result<()> {
        self.has_usable_record = true;
        let is_repeat = self.tally.note_agent(&key);
        let is_at_open_end = std::mem::take(&mut self.is_at_open_end);
        if let Some(stored) = sources.pulled_from(self.source).filter(|stored| is_repeat || **stored != record) {
            if is_at_open_end && *stored != record && is_stump_of(&record, stored) {
                self.tally.mark_incomplete(format!("the file seems cut off within the row of agent {key}"));
                return Ok(());
            }
            if self.tally.incomplete_because.is_some()
                && record.updated_at.is_some()
                && record.updated_at < stored.updated_at
            {
                return Ok(());
            }
            if is_repeat {
                record = merged(record, self.poorer.take(&key)?.unwrap_or_else(|| stored.clone()));
            }
            let added_up = merged(record.clone(), stored.clone());
            if added_up != record {
                self.poorer.put(key, &record)?;
                record = added_up;
            }
        }
        sources.set_pulled(self.source, Some(record));
        Ok(())
    }

    /// Takes away what the walk lacked, if it can be believed. Gives the warning, if there is one.
    pub async fn finish(mut self, ending: &mut Ending) -> Result<Option<String>> {
        // One bad entry among a few changes must not hold up the checkpoint.
        let is_of_no_use = self.tally.has_no_agent() || (ending.is_whole && !self.has_usable_record);
        if let Some(cause) = self.first_refusal.take().filter(|_| is_of_no_use) {
            return Err(bad_page(cause));
        }
        if let Some(reason) = &self.tally.incomplete_because {
            return Ok(Some(format!("nothing was removed, since {reason}")));
        }
        let absent = if ending.is_whole { self.absent_agents().await? } else { Vec::new() };
        let is_empty = self.tally.has_no_agent() && !absent.is_empty();
        let is_withheld = is_empty || absent.len() as u64 > REMOVALS_ALWAYS_BELIEVED.max(self.agents_before / 10);
        for keys in absent.chunks(ENTRIES_PER_TRANSACTION) {
            let mut txn = self.transaction().await?;
            if is_withheld {
                txn.mark_missing(self.source, keys, true).await?;
            } else {
                txn.forget_pulled(self.source, keys.to_vec()).await?;
            }
            txn.commit().await?;
        }
        if !is_withheld {
            self.store_poorer_records().await?;
            return Ok(self.remark);
        }
        // Only another whole walk can show that they are back.
        ending.checkpoint = None;
        let advice =
            format!("so nothing was removed; if that is right, run `{}`", SourceStatus::accepting_command(self.source));
        if is_empty {
            return Err(PullError::Lasting(format!("the source suddenly lists no agent, {advice}")));
        }
        Ok(Some(format!("the source suddenly lacks {} of its {} agents, {advice}", absent.len(), self.agents_before)))
    }

    async fn absent_agents(&self) -> Result<Vec<AgentKey>> {
        let mut absent = Vec::new();
        let mut page = self.store.pulled_keys(self.source, None).await?;
        while let Some(last) = page.last().cloned() {
            absent.extend(page.into_iter().filter(|key| !self.tally.has_agent(key)));
            page = self.store.pulled_keys(self.source, Some(&last)).await?;
        }
        Ok(absent)
    }

    async fn store_poorer_records(&mut self) -> Result<()> {
        loop {
            let mut keys = self.poorer.next_batch();
            if keys.is_empty() {
                return Ok(());
            }
            let mut txn = self.transaction().await?;
            let mut edits = txn.load_next(&mut keys).await?.unwrap_or_default();
            for (key, sources) in edits.iter_mut() {
                sources.set_pulled(self.source, self.poorer.take(key)?);
            }
            txn.save(edits).await?;
            txn.commit().await?;
        }
    }
}

fn identified(entry: &str) -> Result<Item, Refusal> {
    let context = EntryContext::default();
    let too_large = || Err(format!("the entry is larger than the limit of {RECORD_BYTES} bytes"));
    match if entry.len() > RECORD_BYTES { too_large() } else { read_entry(entry, &context) } {
        Ok(Entry::Record { key, imported, .. }) => Ok(Item::Record(key, imported)),
        Ok(Entry::Notice(notice)) => Ok(Item::Notice(notice)),
        Ok(_) => Err("the entry has no usable id".to_owned().into()),
        Err(cause) => Err(Refusal { cause, key: readable_key(entry, &context) }),
    }
}

/// Whether the record is the stored one with only letters missing, as when its last cell was cut.
fn is_stump_of(record: &Imported, stored: &Imported) -> bool {
    let record = Imported { warnings: Vec::new(), ..record.clone() };
    let stored = json!(stored).to_string();
    let mut whole = stored.chars();
    json!(record).to_string().chars().all(|letter| whole.any(|other| other == letter))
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
