//! Keeps the fetch queue in step with what this release reads from each stored agent.
//!
//! A write plans its own agents. This finds the agents that another release planned.

use super::follow::{Batch, StoreFollower};
use crate::agent::AgentKey;
use crate::document::{PLAN_VERSION, plan};
use crate::store::{PLAN, Result, Txn};

pub struct FetchPlan;

impl StoreFollower for FetchPlan {
    /// The agents whose stored targets are not the ones that their sources lead to.
    type Work = Vec<AgentKey>;

    fn bookmark_name(&self) -> String {
        PLAN.to_owned()
    }

    fn version(&self) -> i64 {
        PLAN_VERSION
    }

    fn prepare(&self, batch: &Batch) -> Result<Vec<AgentKey>> {
        let mut outdated = Vec::new();
        for revision in &batch.revisions {
            let Some(sources) = revision.parse()? else { continue };
            let stored_targets = sources.fetched.iter().map(|entry| &entry.target);
            if !stored_targets.eq(&plan(&revision.key, &sources).targets) {
                outdated.push(revision.key.clone());
            }
        }
        Ok(outdated)
    }

    async fn apply(&self, txn: &mut Txn<'_>, outdated: Vec<AgentKey>) -> Result<()> {
        txn.replan(outdated).await.map(drop)
    }
}
