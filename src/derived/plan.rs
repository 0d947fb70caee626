//! Keeps the fetch queue in step with what this release reads from each stored agent.
//!
//! A write plans its own agents. This finds the agents that another release planned.

use tokio_util::sync::CancellationToken;

use super::follow::{Revision, next_batch};
use crate::agent::AgentKey;
use crate::document::{PLAN_VERSION, plan};
use crate::store::{PLAN, Result, Store};

/// Each batch commits with its bookmark, so the work goes on after a crash, in any process.
pub async fn catch_up(store: &Store, stop: &CancellationToken) -> Result<()> {
    while !stop.is_cancelled() {
        let bookmark = store.bookmark(PLAN).await?;
        // A newer release sees to the plan, and follows the log to replan what this one writes.
        if bookmark.as_ref().is_some_and(|bookmark| bookmark.version > PLAN_VERSION) {
            break;
        }
        let batch = next_batch(store, PLAN_VERSION, bookmark.as_ref()).await?;
        if bookmark.as_ref() == Some(&batch.bookmark) {
            break;
        }
        if batch.starts_over {
            tracing::info!("planning the fetches of every stored agent again");
        }
        let outdated = outdated(batch.revisions)?;
        let mut txn = store.begin().await?;
        // Otherwise another process has done this batch meanwhile.
        if txn.bookmark(PLAN).await? == bookmark {
            txn.replan(outdated).await?;
            txn.put_bookmark(PLAN, &batch.bookmark).await?;
        }
        txn.commit().await?;
    }
    Ok(())
}

/// The agents whose stored targets are not the ones that their sources lead to.
fn outdated(revisions: Vec<Revision>) -> Result<Vec<AgentKey>> {
    let mut keys = Vec::new();
    for revision in revisions {
        let Some(sources) = revision.parse()? else { continue };
        let stored_targets = sources.fetched.iter().map(|entry| &entry.target);
        if !stored_targets.eq(&plan(&revision.key, &sources).targets) {
            keys.push(revision.key);
        }
    }
    Ok(keys)
}
