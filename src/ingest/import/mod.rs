//! Reads files into the store.

mod arrivals;
mod columns;
mod entries;
mod files;
mod identity;
mod lookahead;
mod remarks;
mod split;
mod table;
mod wrapper;

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;

use indicatif::ProgressBar;
use serde::Serialize;

pub use self::arrivals::{Arrival, Batches, read_file, read_file_as, read_text};
#[cfg(test)]
pub use self::entries::read_entries;
pub use self::files::expand;
use self::identity::claim_refused;
pub use self::identity::{Item, SharedBareIds, is_same_claimant, settle_url};
use self::remarks::Remarks;
use crate::agent::{AgentKey, Imported, Sources};
use crate::document::{
    EntryContext, Leftovers, Notice, clear_field, empty_agent, keep_secrets, lost_documents, merged,
};
use crate::store::{Edits, Effect, Result, Store, StoreError, Txn};

#[derive(Clone, Copy, Default)]
pub struct Options {
    /// A record takes the place of the earlier import, and does not add to it.
    pub replaces: bool,
    /// For the records that name no chain.
    pub chain_id: Option<i64>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Summary {
    pub added: u64,
    pub updated: u64,
    pub unchanged: u64,
    pub rejected: u64,
}

impl fmt::Display for Summary {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { added, updated, unchanged, rejected } = self;
        write!(formatter, "{added} added, {updated} updated, {unchanged} unchanged, {rejected} rejected")
    }
}

/// Imports the files. `report` is told of each rejected entry, and of each kind of warning.
pub async fn import(
    store: &Store,
    files: Vec<PathBuf>,
    options: Options,
    progress: &ProgressBar,
    report: &(dyn Fn(String) + Sync),
) -> Result<Summary> {
    let context = EntryContext { chain_id: options.chain_id, ..EntryContext::default() };
    let progress = progress.clone();
    let bare_ids = SharedBareIds::default();
    let mut batches =
        Batches::of(move || files.into_iter().flat_map(move |path| read_file(&path, &context, &bare_ids, &progress)));
    let mut importer = Importer { options, summary: Summary::default(), remarks: Remarks::default() };
    while let Some(mut waiting) = batches.next().await? {
        while !waiting.is_empty() {
            importer.write_first(store, &mut waiting).await?;
            // Only now, since a terminal that is not read would keep the write lock held.
            importer.remarks.take_waiting().into_iter().for_each(report);
        }
    }
    store.spread_answers(None).await?;
    importer.remarks.closing_line().into_iter().for_each(report);
    Ok(importer.summary)
}

struct Importer {
    options: Options,
    summary: Summary,
    remarks: Remarks,
}

impl Importer {
    /// Takes as many arrivals as fit in one transaction.
    async fn write_first(&mut self, store: &Store, waiting: &mut Vec<Arrival>) -> Result<()> {
        let mut txn = store.begin().await?;
        txn.enlarge_cache().await?;
        let items = waiting.iter_mut().flat_map(|arrival| &mut arrival.item);
        txn.keep_bare_ids("", items.filter_map(Item::key_from_content).collect()).await?;
        let keys_of = |arrival: &Arrival| arrival.item.as_ref().map(Item::keys).unwrap_or_default();
        let (mut edits, count) = txn.load_first(waiting, keys_of).await?;
        let mut registries = Registries::default();
        let mut effects = Vec::new();
        let mut accepted = 0;
        for Arrival { path, line, item, leftovers, .. } in waiting.drain(..count) {
            let settled = match item {
                Err(refusal) => Err(refusal.cause),
                Ok(Item::Record(key, imported)) => {
                    let conflict = registries.bind(&txn, key.chain_id, imported.registry.as_deref()).await?;
                    conflict.map_or(Ok((key, imported)), Err)
                }
                Ok(Item::Url { spellings, imported }) => Ok(settle_url(spellings, imported, &mut edits)),
                Ok(Item::Claimant { claim, registry, fallback, mut imported }) => {
                    let is_own_registry =
                        txn.bound_registry(claim.chain_id).await?.is_none_or(|bound| bound == registry);
                    if is_own_registry && edits.get(&claim).is_some_and(|held| is_free_for(held, &imported)) {
                        edits.get(&fallback).into_iter().for_each(|sources| sources.imported = None);
                        Ok((claim, Imported { registry: Some(registry), ..imported }))
                    } else {
                        imported.warnings.push(claim_refused(&claim));
                        Ok((fallback, imported))
                    }
                }
                Ok(Item::Listing(key, listing)) => {
                    effects.extend(txn.put_listing(&key, listing).await?);
                    accepted += 1;
                    continue;
                }
                Ok(Item::Notice(notice)) => {
                    warning_of(&notice).iter().for_each(|warning| self.remarks.warn(&path, line, warning));
                    continue;
                }
            };
            match settled {
                Ok((key, imported)) => {
                    accepted += 1;
                    let warnings = self.put(&mut edits, &key, imported, &leftovers);
                    warnings.iter().for_each(|warning| self.remarks.warn(&path, line, warning));
                }
                Err(cause) => {
                    self.summary.rejected += 1;
                    self.remarks.reject(&path, line, &cause);
                }
            }
        }
        effects.extend(txn.save(edits).await?);
        txn.commit().await?;
        let count = |wanted| effects.iter().filter(|effect| **effect == wanted).count() as u64;
        let added = count(Effect::Added);
        let updated = count(Effect::Updated);
        self.summary.added += added;
        self.summary.updated += updated;
        self.summary.unchanged += u64::saturating_sub(accepted, added + updated);
        Ok(())
    }

    /// Gives the warnings.
    fn put(&self, edits: &mut Edits, key: &AgentKey, mut imported: Imported, leftovers: &Leftovers) -> Vec<String> {
        let Some(sources) = edits.get(key) else { return Vec::new() };
        for stored in sources.all_records() {
            keep_secrets(&mut imported, stored);
        }
        let mut warnings = imported.warnings.clone();
        sources.imported = Some(match sources.imported.take() {
            None => imported,
            Some(earlier) if self.options.replaces => {
                let lost = lost_documents(&imported, &earlier).join(" and ");
                if !lost.is_empty() {
                    warnings.push(format!("under --replace, the record takes away the stored {lost}; agent {key}"));
                }
                imported
            }
            Some(mut earlier) => {
                let is_from_other_file =
                    imported.file.is_some() && earlier.file.is_some() && imported.file != earlier.file;
                if is_from_other_file
                    && (&imported.registration, &imported.cards) != (&earlier.registration, &earlier.cards)
                {
                    warnings.push(format!(
                        "the document updates one of the same name and address from another file; agent {key}"
                    ));
                }
                leftovers.nulls.iter().for_each(|field| clear_field(&mut earlier, field));
                merged(imported, earlier)
            }
        });
        if let Some(empty) = empty_agent(key, sources) {
            let unread = &leftovers.unread;
            let unread =
                if unread.is_empty() { String::new() } else { format!(", and these fields were not read: {unread}") };
            let cause = empty.cause.map(|cause| format!(": {cause}")).unwrap_or_default();
            warnings.push(format!("the entry gives an empty agent{unread}; agent {key}{cause}"));
        }
        warnings
    }
}

fn warning_of(notice: &Notice) -> Option<String> {
    match notice {
        Notice::OpenEnd => None,
        Notice::Paging(paging) if paging.error.is_none() && !paging.has_more(0) => {
            (paging.entries == 0).then(|| Notice::EmptyFile.to_string())
        }
        other => Some(other.to_string()),
    }
}

/// A claim may only create an agent, or change the one that it created.
fn is_free_for(held: &Sources, claimant: &Imported) -> bool {
    match &held.imported {
        Some(earlier) => is_same_claimant(earlier, claimant),
        None => !held.has_identity(),
    }
}

/// The bindings that this transaction has checked, which spares a query for each record.
#[derive(Default)]
struct Registries(HashMap<i64, String>);

impl Registries {
    /// Gives the reason if the chain is bound to another registry.
    async fn bind(&mut self, txn: &Txn<'_>, chain_id: i64, registry: Option<&str>) -> Result<Option<String>> {
        let Some(registry) = registry.filter(|named| self.0.get(&chain_id).is_none_or(|bound| bound != named)) else {
            return Ok(None);
        };
        match txn.bind_registry(chain_id, registry).await {
            Err(conflict @ StoreError::RegistryConflict { .. }) => Ok(Some(conflict.to_string())),
            bound => {
                self.0.insert(chain_id, registry.to_owned());
                bound.map(|()| None)
            }
        }
    }
}
