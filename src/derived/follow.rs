//! Following the log: which agents must something derived look at next?
//!
//! A follower applies each batch and keeps the batch's bookmark together with the result. Without a
//! usable bookmark it is given every stored agent, and then the log from where that scan began.

use tokio_util::sync::CancellationToken;

use crate::agent::{AgentKey, Sources};
use crate::store::{Bookmark, Result, Scan, Store, Txn};

const ENTRIES_PER_BATCH: i64 = 1000;

/// An agent as it is now.
pub struct Revision {
    pub key: AgentKey,
    /// JSON, or `None` if the agent was removed.
    pub sources: Option<String>,
    /// The follower may have been given this agent before.
    pub replaces_earlier: bool,
}

impl Revision {
    pub fn parse(&self) -> Result<Option<Sources>> {
        Ok(self.sources.as_deref().map(serde_json::from_str).transpose()?)
    }
}

pub struct Batch {
    /// What was derived so far no longer counts. Such a batch has no revisions.
    pub starts_over: bool,
    /// Every stored agent has now been given once.
    pub ends_scan: bool,
    pub revisions: Vec<Revision>,
    /// Where the follower stands after this batch.
    pub bookmark: Bookmark,
    pub has_more: bool,
}

pub async fn next_batch(store: &Store, version: i64, bookmark: Option<&Bookmark>) -> Result<Batch> {
    let batch = match bookmark.filter(|bookmark| bookmark.version == version) {
        None => start_over(store, version).await?,
        Some(bookmark @ Bookmark { scan: Some(scan), .. }) => scan_on(store, bookmark, scan).await?,
        Some(bookmark) => read_log(store, bookmark).await?,
    };
    store.check_format().await?;
    Ok(batch)
}

/// Something that is derived into the store itself, by whichever process gets to it.
pub trait StoreFollower {
    /// What a batch comes to. It is worked out before the write lock is taken.
    type Work;

    fn bookmark_name(&self) -> String;
    fn version(&self) -> i64;
    /// Whether a bookmark of this version is a later release's.
    fn is_newer(&self, version: i64) -> bool {
        version > self.version()
    }

    fn prepare(&self, batch: &Batch) -> Result<Self::Work>;
    async fn apply(&self, txn: &mut Txn<'_>, work: Self::Work) -> Result<()>;

    /// Each batch commits with its bookmark, so the work goes on after a crash, in any process.
    async fn catch_up(&self, store: &Store, stop: &CancellationToken) -> Result<()> {
        let name = self.bookmark_name();
        let version = self.version();
        while !stop.is_cancelled() {
            let bookmark = store.bookmark(&name).await?;
            // A newer release sees to it, and follows the log to redo what this one writes.
            if bookmark.as_ref().is_some_and(|bookmark| self.is_newer(bookmark.version)) {
                break;
            }
            let batch = next_batch(store, version, bookmark.as_ref()).await?;
            if bookmark.as_ref() == Some(&batch.bookmark) {
                break;
            }
            if batch.starts_over && batch.bookmark.position.seq > 0 {
                tracing::info!(name, "going through every stored agent");
            }
            let work = self.prepare(&batch)?;
            let mut txn = store.begin().await?;
            // Otherwise another process has done this batch meanwhile.
            if txn.bookmark(&name).await? == bookmark {
                self.apply(&mut txn, work).await?;
                txn.put_bookmark(&name, &batch.bookmark).await?;
            }
            txn.commit().await?;
        }
        Ok(())
    }
}

async fn start_over(store: &Store, version: i64) -> Result<Batch> {
    let bookmark = Bookmark { version, position: store.head().await?, scan: Some(Scan::default()) };
    Ok(Batch { starts_over: true, ends_scan: false, revisions: Vec::new(), bookmark, has_more: true })
}

async fn scan_on(store: &Store, bookmark: &Bookmark, scan: &Scan) -> Result<Batch> {
    let agents = store.scan(None, scan.last_read.as_ref()).await?;
    let scan = agents.last().map(|last| Scan { last_read: Some(last.key.clone()) });
    // An agent that changed during the scan comes from the log afterwards, and only from there.
    let unchanged = agents.into_iter().filter(|agent| agent.seq <= bookmark.position.seq);
    let revisions =
        unchanged.map(|agent| Revision { key: agent.key, sources: Some(agent.sources), replaces_earlier: false });
    Ok(Batch {
        starts_over: false,
        ends_scan: scan.is_none(),
        revisions: revisions.collect(),
        bookmark: Bookmark { scan, ..*bookmark },
        has_more: true,
    })
}

async fn read_log(store: &Store, bookmark: &Bookmark) -> Result<Batch> {
    let Some(page) = store.changes_after(bookmark.position, ENTRIES_PER_BATCH, false).await? else {
        return start_over(store, bookmark.version).await;
    };
    let position = page.entries.last().map_or(bookmark.position, |entry| entry.position);
    let revisions = page.entries.into_iter().map(|entry| Revision {
        key: entry.key,
        sources: entry.after,
        replaces_earlier: !entry.is_new,
    });
    Ok(Batch {
        starts_over: false,
        ends_scan: false,
        revisions: revisions.collect(),
        bookmark: Bookmark { version: bookmark.version, position, scan: None },
        has_more: page.is_full,
    })
}
