//! An operator's jobs on the whole catalogue.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::TempPath;

use super::{Block, Catalogue, Part, SQLITE_FILE};
use crate::agent::AgentKey;
use crate::platform::clock::Clock;
use crate::settings::Settings;
use crate::store::Store;

impl Catalogue {
    /// A blocked agent is stored too.
    pub async fn is_stored(&self, key: &AgentKey) -> Result<bool> {
        Ok(self.store.sources(key).await?.is_some())
    }

    /// Gives how many of the agents had that part, as do the other ways to remove.
    pub async fn remove_agents(&self, agents: &[AgentKey], part: Part) -> Result<usize> {
        Ok(self.store.remove_agents(agents, part).await?)
    }

    pub async fn remove_from_chain(&self, chain_id: i64, part: Part) -> Result<usize> {
        Ok(self.store.remove_from_chain(chain_id, part).await?)
    }

    pub async fn remove_source(&self, source: &str) -> Result<usize> {
        Ok(self.store.remove_source(source).await?)
    }

    pub async fn remove_missing(&self, source: &str) -> Result<usize> {
        Ok(self.store.remove_missing(source).await?)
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
        Ok(self.store.finish_sweep().await.map(drop)?)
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

    /// Gives the number of agents, and where the replaced catalogue now is.
    pub async fn restore(settings: &Settings, backup: &Path, clock: Clock) -> Result<(u64, Option<PathBuf>)> {
        ensure!(settings.database_url.is_none(), "`restore` is for SQLite; restore PostgreSQL with pg_restore");
        Ok(Store::restore(backup, &settings.data.join(SQLITE_FILE), clock).await?)
    }

    /// Gives the number of agents copied.
    pub async fn copy_to(&self, destination: &Self) -> Result<u64> {
        Ok(self.store.copy_to(&destination.store).await?)
    }
}
