//! The index on disk: opening it, telling whether it is sound, and the right to write it.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tantivy::directory::{Directory, META_LOCK};
use tantivy::store::Compressor;
use tantivy::{Index, IndexSettings};

use super::blobs::Blobs;
use super::caches::Caches;
use super::layout::{self, LAYOUT};
use super::tokenizer::WordTokenizer;
use super::{IndexError, Result, Snapshot};
use crate::platform::data_folder;
use crate::store::Bookmark;

/// With less than this free, a failure to write is put down to the disk.
const LITTLE_SPACE_MIB: u64 = 256;

#[derive(Clone)]
pub struct IndexFolder {
    path: PathBuf,
    caches: Arc<Caches>,
    pub(super) blobs: Blobs,
}

impl IndexFolder {
    pub fn new(data_folder: &Path, cache_bytes: u64) -> Self {
        let path = data_folder.join("index");
        Self { blobs: Blobs { folder: path.join("blobs") }, path, caches: Arc::new(Caches::new(cache_bytes)) }
    }

    /// The right to write the index, held until the file is dropped. `None` if another process has it.
    pub fn try_lock(&self) -> Result<Option<File>> {
        data_folder::make_private(&self.path)?;
        self.path.parent().map(data_folder::make_private).transpose()?;
        self.lock_if_free()
    }

    /// The log entry that the index has reached, while some process is keeping it current.
    pub fn followed_seq(&self) -> Option<i64> {
        if self.lock_if_free().ok()?.is_some() {
            return None;
        }
        let meta: serde_json::Value = serde_json::from_slice(&fs::read(self.path.join("meta.json")).ok()?).ok()?;
        Some(serde_json::from_str::<Bookmark>(meta["payload"].as_str()?).ok()?.position.seq)
    }

    fn lock_if_free(&self) -> Result<Option<File>> {
        let file = File::options().create(true).append(true).open(self.path.with_extension("lock"))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    /// tantivy often reports only that one of its threads died, so a full disk is found by looking.
    pub(super) fn with_likely_cause(&self, error: IndexError) -> IndexError {
        match (error, free_mib(&self.path)) {
            (IndexError::Tantivy(cause), Some(free_mib)) if free_mib < LITTLE_SPACE_MIB => {
                IndexError::LacksSpace { free_mib, cause }
            }
            (error, _) => error,
        }
    }

    /// What the index holds now, without writing to it.
    pub fn read(&self) -> Result<Arc<Snapshot>> {
        Ok(Arc::new(self.open()?.1))
    }

    pub(super) fn open(&self) -> Result<(Index, Snapshot)> {
        // tantivy trusts its files, and may panic on damaged ones.
        let opened = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            let index = Index::open_in_dir(&self.path)?;
            if index.schema() != LAYOUT.schema {
                return Err(IndexError::Damaged("it has another layout".to_owned()));
            }
            index.tokenizers().register(layout::TOKENIZER, WordTokenizer::default());
            let snapshot = self.snapshot(&index, &Snapshot::default())?;
            Ok((index, snapshot))
        }));
        opened.unwrap_or_else(|_| Err(IndexError::Damaged("it cannot be read".to_owned())))
    }

    pub(super) fn snapshot(&self, index: &Index, previous: &Snapshot) -> Result<Snapshot> {
        // Keeps a finished merge from deleting the files that are about to be opened.
        let _files_stay = index.directory().acquire_lock(&META_LOCK).map_err(tantivy::TantivyError::from)?;
        let meta = index.load_metas()?;
        // The follower commits its bookmark together with the documents.
        let bookmark = meta.payload.as_deref().and_then(|text| serde_json::from_str::<Bookmark>(text).ok());
        let bookmark = bookmark.filter(|bookmark| bookmark.version == *layout::VERSION);
        let bookmark =
            bookmark.ok_or_else(|| IndexError::Damaged("it is unfinished or has another layout".to_owned()))?;
        let segments = meta.segments.into_iter().map(|segment| index.segment(segment));
        Snapshot::open(segments, bookmark.position, previous, &self.caches, &self.blobs)
    }

    /// Replaces whatever is there with an empty index. Open snapshots keep their files, and the blobs stay for them.
    pub(super) fn create(&self) -> Result<Index> {
        data_folder::make_private(&self.path)?;
        for entry in fs::read_dir(&self.path)? {
            let path = entry?.path();
            if path != self.blobs.folder {
                fs::remove_file(path)?;
            }
        }
        // One row to a block, unpacked: a page's rows are scattered, and each is read alone.
        let settings = IndexSettings {
            docstore_compression: Compressor::None,
            docstore_blocksize: 1,
            docstore_compress_dedicated_thread: false,
            ..IndexSettings::default()
        };
        let index = Index::builder().schema(LAYOUT.schema.clone()).settings(settings).create_in_dir(&self.path)?;
        index.tokenizers().register(layout::TOKENIZER, WordTokenizer::default());
        Ok(index)
    }
}

#[cfg(unix)]
fn free_mib(path: &Path) -> Option<u64> {
    let disk = path.ancestors().find_map(|folder| rustix::fs::statvfs(folder).ok())?;
    Some(disk.f_bavail.saturating_mul(disk.f_frsize) >> 20)
}

#[cfg(not(unix))]
fn free_mib(_: &Path) -> Option<u64> {
    None
}
