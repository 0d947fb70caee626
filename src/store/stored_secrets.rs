//! Hides the secrets that formats 1 and 2 served: those in an id, and those in a source's path.

use sea_orm::ColumnTrait;

use super::entities::{blocks, changes};
use super::{Block, Result, Txn, agents, bulk, log};
use crate::agent::{AgentKey, Sources};
use crate::document::{Registration, served_key};
use crate::text::secrets::key_like_folders;

/// The source's path is not stored, so every folder that looks like a key counts until the next pull.
fn note_secret_folders(sources: &mut Sources) {
    for record in sources.pulled.iter_mut().map(|pulled| &mut pulled.record) {
        let Some(Ok(registration)) = record.registration.as_deref().map(Registration::read) else { continue };
        let urls = registration.claims.endpoints.iter().map(|endpoint| &endpoint.url);
        record.secret_folders = urls.flat_map(|url| key_like_folders(url)).map(str::to_owned).collect();
    }
}

impl Txn<'_> {
    pub(super) async fn hide_stored_secrets(&mut self) -> Result<()> {
        let mut keys = Vec::new();
        let mut page = agents::scan(&self.db, Some(0), None).await?;
        while let Some(last) = page.last().map(|stored| stored.key.clone()) {
            keys.extend(page.into_iter().map(|stored| stored.key).filter(|key| key.protocol().is_none()));
            page = agents::scan(&self.db, Some(0), Some(&last)).await?;
        }
        let of_ard = keys.iter().filter(|key| key.off_chain_parts().is_some_and(|(prefix, _)| prefix == "ard"));
        self.edit_each(of_ard.cloned().collect(), |_, sources| note_secret_folders(sources)).await?;

        keys.retain(|key| served_key(key.clone()) != *key);
        for key in &keys {
            self.rename(key).await?;
        }
        if keys.is_empty() { Ok(()) } else { self.clear_log().await }
    }

    /// Moves an agent to its id without the secret. If that is taken, it gets `#2`, as in an import.
    async fn rename(&mut self, old: &AgentKey) -> Result<()> {
        let served = served_key(old.clone());
        for number in 1.. {
            let new = if number == 1 {
                served.clone()
            } else {
                super::keys::stored_key(0, &format!("{}#{number}", served.id))?
            };
            let (mut edits, _) = self.load_first(&[[old.clone(), new.clone()]], |pair| pair.to_vec()).await?;
            if edits.get(&new).is_some_and(|held| held.has_source()) {
                continue;
            }
            let mut sources = edits.get(old).map(std::mem::take).unwrap_or_default();
            if let Some(record) = &mut sources.imported {
                record.created_at.get_or_insert(sources.first_stored_at);
            }
            edits.get(&new).into_iter().for_each(|held| held.clone_from(&sources));
            let old_block = [Block::Agent(old.clone()).row()];
            if !bulk::find_like::<blocks::Entity>(&self.db, &old_block).await?.is_empty() {
                bulk::delete(&self.db, &old_block).await?;
                bulk::upsert(&self.db, &[Block::Agent(new).row()]).await?;
            }
            self.save(edits).await?;
            break;
        }
        Ok(())
    }

    /// A subscriber that resumes would be told the old ids. It gets an expired cursor, and starts again.
    async fn clear_log(&self) -> Result<()> {
        let is_past = changes::Column::Seq.lt(log::head(&self.db).await?.seq);
        log::delete_entries(&self.db, is_past).await.map(drop)
    }
}
