//! An operator's jobs on the whole catalogue.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{Block, Catalogue};
use crate::agent::AgentKey;
use crate::document::{assemble, export_record};

impl Catalogue {
    /// Gives `write` the import record of each agent that is shown and belongs to no registry protocol.
    pub async fn export(&self, chain_id: Option<i64>, mut write: impl FnMut(Value) -> Result<()>) -> Result<()> {
        let mut page = self.store.scan(chain_id, None).await?;
        while let Some(last) = page.last() {
            for stored in page.iter().filter(|stored| stored.key.protocol().is_none()) {
                let sources = stored.parse()?;
                if sources.is_shown() {
                    write(export_record(&sources, &assemble(&stored.key, &sources)))?;
                }
            }
            page = self.store.scan(chain_id, Some(&last.key)).await?;
        }
        Ok(())
    }

    /// A blocked agent is stored too.
    pub async fn is_stored(&self, key: &AgentKey) -> Result<bool> {
        Ok(self.store.sources(key).await?.is_some())
    }

    /// Gives how many agents were removed.
    pub async fn remove(&self, agents: &[AgentKey], chain_ids: &[i64]) -> Result<usize> {
        let mut removed = self.store.remove_agents(agents).await?;
        for chain_id in chain_ids {
            removed += self.store.remove_chain(*chain_id).await?;
        }
        Ok(removed)
    }

    /// Every block, as its kind and name.
    pub async fn blocks(&self) -> Result<Vec<(String, String)>> {
        Ok(self.store.blocks().await?)
    }

    /// Sets or lifts a block, and gives the number of agents that it hid or brought back.
    pub async fn set_block(&self, block: &Block, is_blocked: bool) -> Result<usize> {
        Ok(self.store.set_block(block, is_blocked).await?)
    }

    /// The copy gets its name only once it is whole and on disk.
    pub async fn back_up(&self, file: &Path) -> Result<()> {
        ensure!(!file.exists(), "{} exists already", file.display());
        let folder = std::path::absolute(file)?.parent().map(Path::to_owned).unwrap_or_default();
        let unfinished = tempfile::Builder::new()
            .prefix(".backup")
            .tempfile_in(&folder)
            .with_context(|| format!("cannot write in {}", folder.display()))?;
        self.store.back_up(unfinished.path()).await?;
        unfinished.as_file().sync_all()?;
        unfinished.persist_noclobber(file)?;
        Ok(())
    }

    /// Gives the number of agents copied.
    pub async fn copy_to(&self, destination: &Self) -> Result<u64> {
        Ok(self.store.copy_to(&destination.store).await?)
    }
}
