//! Following the log: which agents must something derived look at next?
//!
//! A follower applies each batch and keeps the batch's bookmark together with the result. Without a
//! usable bookmark it is given every stored agent, and then the log from where that scan began.

use crate::agent::{AgentKey, Sources};
use crate::store::{Bookmark, Result, Scan, Store};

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

async fn start_over(store: &Store, version: i64) -> Result<Batch> {
    let bookmark = Bookmark { version, position: store.head().await?, scan: Some(Scan::default()) };
    Ok(Batch { starts_over: true, revisions: Vec::new(), bookmark, has_more: true })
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
        revisions: revisions.collect(),
        bookmark: Bookmark { version: bookmark.version, position, scan: None },
        has_more: page.is_full,
    })
}
