//! An operator's jobs on the whole catalogue.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempPath;

use super::{Block, Catalogue};
use crate::agent::{AgentKey, Search, Sources};
use crate::document::{assemble, export_record};

const EXPORT_PAGE: usize = 1000;

fn exported(key: &AgentKey, sources: &Sources) -> Option<Value> {
    (key.protocol().is_none() && sources.is_shown()).then(|| export_record(sources, &assemble(key, sources)))
}

impl Catalogue {
    /// Gives `write` the import record of each agent that is shown and belongs to no registry protocol.
    pub async fn export(&self, chain_id: Option<i64>, mut write: impl FnMut(Value) -> Result<()>) -> Result<()> {
        let mut page = self.store.scan(chain_id, None).await?;
        while let Some(last) = page.last() {
            for stored in &page {
                exported(&stored.key, &stored.parse()?).into_iter().try_for_each(&mut write)?;
            }
            page = self.store.scan(chain_id, Some(&last.key)).await?;
        }
        Ok(())
    }

    /// The same for the matches of a search, in its order. `search.first` is the most that are taken.
    pub async fn export_matches(&self, mut search: Search, mut write: impl FnMut(Value) -> Result<()>) -> Result<()> {
        let snapshot = self.snapshot().await?;
        while search.first > 0 {
            let page =
                self.search_in(&snapshot, Search { first: search.first.min(EXPORT_PAGE), ..search.clone() }).await?;
            for hit in &page.hits {
                let key = hit.key()?;
                let sources = self.store.sources(&key).await?.unwrap_or_default();
                exported(&key, &sources).into_iter().try_for_each(&mut write)?;
            }
            let left = if page.has_more { search.first - page.hits.len() } else { 0 };
            search = Search { first: left, skip: 0, after: page.end, ..search };
        }
        Ok(())
    }

    /// A blocked agent is stored too.
    pub async fn is_stored(&self, key: &AgentKey) -> Result<bool> {
        Ok(self.store.sources(key).await?.is_some())
    }

    /// Gives how many agents were removed.
    pub async fn remove(&self, agents: &[AgentKey], chain_ids: &[i64], sources: &[String]) -> Result<usize> {
        let mut removed = self.store.remove_agents(agents).await?;
        for chain_id in chain_ids {
            removed += self.store.remove_chain(*chain_id).await?;
        }
        for source in sources {
            removed += self.store.remove_source(source).await?;
        }
        Ok(removed)
    }

    /// Every block, as its kind and name.
    pub async fn blocks(&self) -> Result<Vec<(String, String)>> {
        Ok(self.store.blocks().await?)
    }

    /// Sets or lifts blocks, and gives the number of agents that this hid or brought back.
    pub async fn set_blocks(&self, blocks: &[Block], is_blocked: bool) -> Result<usize> {
        Ok(self.store.set_blocks(blocks, is_blocked).await?)
    }

    /// Finishes what an interrupted `block` or `unblock` began.
    pub async fn finish_blocking(&self) -> Result<()> {
        Ok(self.store.finish_block_sweep().await.map(drop)?)
    }

    /// The copy is `FILE.partial` until it is whole and on disk. That file goes if this future is
    /// dropped; after a kill it stays in plain sight, and the next backup to `FILE` replaces it.
    pub async fn back_up(&self, file: &Path) -> Result<()> {
        ensure!(!file.exists(), "{} exists already", file.display());
        let path = std::path::absolute(file.with_added_extension("partial"))?;
        let unfinished = File::options().create(true).append(true).open(&path);
        let unfinished = unfinished.with_context(|| format!("cannot write {}", path.display()))?;
        ensure!(unfinished.try_lock().is_ok(), "another backup is writing {}", path.display());
        let _journal = TempPath::try_from_path(path.with_extension("partial-journal"))?;
        let path = TempPath::try_from_path(path)?;
        unfinished.set_len(0)?;
        // The catalogue holds whatever agents registered, so the copy is for its owner alone.
        #[cfg(unix)]
        unfinished.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        self.store.back_up(&path).await?;
        unfinished.sync_all()?;
        Ok(path.persist_noclobber(file)?)
    }

    /// Gives the number of agents copied.
    pub async fn copy_to(&self, destination: &Self) -> Result<u64> {
        Ok(self.store.copy_to(&destination.store).await?)
    }
}
