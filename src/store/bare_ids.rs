//! Keeps the ids of the bare documents that were stored while an id came from a file's path.

use std::collections::{BTreeMap, HashMap};

use sea_orm::EntityTrait;

use super::entities::bare_ids::{Column, Entity, Model};
use super::keys::stored_key;
use super::{Result, Txn, agents, bulk};
use crate::agent::{AgentKey, Imported};
use crate::document::{BareIds, Entry, EntryContext, read_entry};

/// A bare `server.json` names its own key.
fn key_in_document(record: &Imported) -> Option<AgentKey> {
    match read_entry(record.registration.as_ref().or(record.cards.first())?, &EntryContext::default()) {
        Ok(Entry::Record { key, .. }) if key.chain_id == 0 => Some(key),
        _ => None,
    }
}

impl Txn<'_> {
    /// Notes which id each stored bare document would get from its name and address.
    pub(super) async fn note_bare_ids(&self) -> Result<()> {
        let mut ids_by_source: HashMap<String, BareIds> = HashMap::new();
        let mut stored_ids = BTreeMap::new();
        let mut page = agents::scan(&self.db, Some(0), None).await?;
        while let Some(last) = page.last() {
            for stored in page.iter().filter(|stored| stored.key.id.to_string().starts_with("file:")) {
                let sources = stored.parse()?;
                let imported = sources.imported.iter().map(|record| ("", record));
                let pulled = sources.pulled.iter().map(|pulled| (pulled.source.as_str(), &pulled.record));
                for (source, record) in imported.chain(pulled).filter(|(_, record)| record.file.is_some()) {
                    let by_content = format!("file:{}", ids_by_source.entry(source.to_owned()).or_default().of(record));
                    let own_key = key_in_document(record).filter(|_| source.is_empty());
                    let (holders, _) =
                        agents::find_first(&self.db, own_key.as_slice(), |key| vec![key.clone()]).await?;
                    let own_id = own_key.filter(|_| holders.is_empty()).map(|key| key.id.to_string());
                    for id in [by_content].into_iter().chain(own_id) {
                        stored_ids.entry((id, source.to_owned())).or_insert(stored.key.id.to_string());
                    }
                }
            }
            page = agents::scan(&self.db, Some(0), Some(&last.key)).await?;
        }
        let rows =
            stored_ids.into_iter().map(|((by_content, source), agent_id)| Model { by_content, source, agent_id });
        bulk::insert(&self.db, &Vec::from_iter(rows)).await
    }

    /// Changes the keys of bare documents to those under which they are stored. `source` is empty for an import.
    pub async fn keep_bare_ids(&self, source: &str, keys: Vec<&mut AgentKey>) -> Result<()> {
        let ids: Vec<String> = keys.iter().map(|key| key.id.to_string()).collect();
        let mut rows = bulk::find_in(&self.db, Entity::find(), Column::ByContent, &ids).await?;
        // Of several agents with one document, that of the same source comes last, and so counts.
        rows.sort_by(|one, other| (one.source == source, &other.source).cmp(&(other.source == source, &one.source)));
        let stored_ids: HashMap<String, String> = rows.into_iter().map(|row| (row.by_content, row.agent_id)).collect();
        for (key, id) in keys.into_iter().zip(&ids) {
            if let Some(stored_id) = stored_ids.get(id) {
                *key = stored_key(0, stored_id)?;
            }
        }
        Ok(())
    }
}
