//! Hands agents to tantivy, and commits them together with the bookmark.

use tantivy::indexer::{IndexWriterOptions, LogMergePolicy};
use tantivy::{Index, IndexWriter};

use super::blobs::Blobs;
use super::{Result, layout};
use crate::derived::follow::{Batch, Revision};
use crate::document::assemble;
use crate::store::{Bookmark, StoreError};

const MAX_QUEUED_BYTES: usize = 64 << 20;
/// An agent on its way into the index, against the size of its documents: its row, terms and words.
const BYTES_PER_DOCUMENT_BYTE: usize = 6;
/// tantivy's own limit on the number of queued agents is enough for those up to this size.
const SMALL_AGENT_BYTES: usize = 8 << 10;
const WRITER_MEMORY_BYTES: usize = 128 << 20;

pub struct Writer {
    pub index: Index,
    writer: IndexWriter,
    blobs: Blobs,
    /// Covers everything that was handed over, committed or not.
    pub bookmark: Bookmark,
    pub has_uncommitted: bool,
    /// Of the large agents handed over since tantivy's queue was last empty.
    queued_bytes: usize,
}

impl Writer {
    pub fn new(index: Index, blobs: Blobs, bookmark: Bookmark) -> Result<Self> {
        let options = IndexWriterOptions::builder().memory_budget_per_thread(WRITER_MEMORY_BYTES).num_merge_threads(2);
        let writer = index.writer_with_options(options.build())?;
        // tantivy gives a new writer's first operation the last commit's stamp. Were that a deletion,
        // a merge of committed segments could take it for applied, and leave the agent in twice.
        writer.run([])?;
        let mut policy = LogMergePolicy::default();
        policy.set_min_num_segments(6);
        policy.set_min_layer_size(1000);
        policy.set_max_docs_before_merge(150_000);
        policy.set_del_docs_ratio_before_merge(0.3);
        writer.set_merge_policy(Box::new(policy));
        Ok(Self { index, writer, blobs, bookmark, has_uncommitted: false, queued_bytes: 0 })
    }

    pub fn apply(&mut self, batch: Batch) -> Result<()> {
        self.replace(&batch.revisions)?;
        self.has_uncommitted |= batch.bookmark != self.bookmark;
        self.bookmark = batch.bookmark;
        Ok(())
    }

    fn replace(&mut self, revisions: &[Revision]) -> Result<()> {
        for revision in revisions {
            // tantivy bounds its queue by count alone. Preparing a commit empties it and publishes nothing.
            if self.queued_bytes > MAX_QUEUED_BYTES {
                self.writer.prepare_commit()?;
                self.queued_bytes = 0;
            }
            if revision.replaces_earlier {
                self.writer.delete_term(layout::key_term(&revision.key));
            }
            let Some(sources) = revision.parse()?.filter(|sources| sources.is_shown()) else { continue };
            let assembled = assemble(&revision.key, &sources);
            self.writer.add_document(layout::to_document(&assembled, &self.blobs)?)?;
            let text_bytes = assembled.documents.bytes().max(revision.sources.as_ref().map_or(0, String::len));
            self.queued_bytes += (BYTES_PER_DOCUMENT_BYTE * text_bytes).saturating_sub(SMALL_AGENT_BYTES);
        }
        Ok(())
    }

    pub fn commit(&mut self) -> Result<()> {
        let mut commit = self.writer.prepare_commit()?;
        commit.set_payload(&serde_json::to_string(&self.bookmark).map_err(StoreError::from)?);
        commit.commit()?;
        self.has_uncommitted = false;
        self.queued_bytes = 0;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::AgentKey;
    use crate::derived::index::IndexFolder;

    fn start() -> Bookmark {
        Bookmark { version: *layout::VERSION, position: Default::default(), scan: None }
    }

    #[test]
    fn the_first_deletion_after_reopening_survives_a_merge() {
        let data = tempfile::tempdir().unwrap();
        let folder = IndexFolder::new(data.path(), 1 << 20);
        let key = |id: &str| AgentKey::new(1, id).unwrap();
        let mut open = Writer::new(folder.create().unwrap(), folder.blobs.clone(), start()).unwrap();
        open.writer.set_merge_policy(Box::new(tantivy::indexer::NoMergePolicy));
        for ids in [&["1"][..], &["2", "3", "4", "5", "6", "7", "8", "9"]] {
            for id in ids {
                let sources = Some(r#"{"imported": {}}"#.to_owned());
                open.replace(&[Revision { key: key(id), sources, replaces_earlier: false }]).unwrap();
            }
            open.writer.delete_term(layout::key_term(&key("2")));
            open.commit().unwrap();
        }
        drop(open);

        let mut open = Writer::new(folder.open().unwrap().0, folder.blobs.clone(), start()).unwrap();
        open.writer.delete_term(layout::key_term(&key("3")));
        let mut segments = open.index.searchable_segment_metas().unwrap();
        segments.sort_by_key(|segment| segment.max_doc());
        open.writer.merge(&Vec::from_iter(segments.iter().map(|segment| segment.id()))).wait().unwrap();
        open.commit().unwrap();
        assert_eq!(folder.read().unwrap().agent_count(), 7);
    }
}
