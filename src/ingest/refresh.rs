//! Re-reads one agent at once: its token, its registration and its cards.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::future::join_all;

use super::chain::ChainFollower;
use super::crawl::Fetcher;
use crate::agent::{AgentKey, Target, TargetKind};
use crate::settings::Settings;
use crate::store::{LEASE_SECONDS, Result, Store, random_tag};

pub struct Refresher {
    pub store: Store,
    /// `None` under `--no-fetch`.
    pub fetcher: Option<Arc<Fetcher>>,
    pub chains: Vec<Arc<ChainFollower>>,
}

impl Refresher {
    /// Sets up the fetcher and the chains' followers, refusing a registry that conflicts with the store's.
    pub async fn new(settings: &Settings, store: Store) -> anyhow::Result<Self> {
        let fetcher =
            (!settings.no_fetch).then(|| Fetcher::new(settings, store.clock().clone())).transpose()?.map(Arc::new);
        let mut chains = Vec::new();
        for chain in settings.chains()? {
            let follower = ChainFollower::new(chain, store.clone())?;
            follower.bind().await?;
            chains.push(Arc::new(follower));
        }
        Ok(Self { store, fetcher, chains })
    }

    /// `None` if there is no such agent; otherwise what went wrong, which may be nothing.
    pub async fn refresh(&self, key: &AgentKey) -> Result<Option<Vec<String>>> {
        let chain = self.chains.iter().find(|chain| chain.id() == key.chain_id);
        let mut failures = Vec::new();
        if let Some(chain) = chain {
            failures.extend(chain.hurry().await.err().map(|error| format!("chain {}: {error}", key.chain_id)));
        }
        let (holder, mut done) = (random_tag(), HashSet::<Target>::new());
        loop {
            let Some(sources) = self.store.sources(key).await?.filter(|sources| !sources.blocked) else {
                return Ok(None);
            };
            let is_settled = |target: &Target| {
                target.is_immutable()
                    && sources.outcome(target.kind, &target.address).is_some_and(|outcome| outcome.body.is_some())
            };
            let targets = sources.fetched.iter().map(|entry| &entry.target);
            let left: Vec<&Target> = targets.filter(|target| !done.contains(target) && !is_settled(target)).collect();
            // The registration goes first, since it says which cards there are.
            let Some(kind) = left.iter().map(|target| target.kind).min() else {
                let agent = crate::document::assemble(key, &sources).agent;
                let statuses = [("registration", agent.registration), ("card", agent.card)];
                failures.extend(
                    statuses.into_iter().filter_map(|(what, status)| Some(format!("{what}: {}", status.error?))),
                );
                return Ok(Some(failures));
            };
            let targets: Vec<Target> = left.into_iter().filter(|target| target.kind == kind).cloned().collect();
            match (kind, chain, &self.fetcher) {
                (TargetKind::Controller, Some(chain), _) => {
                    let jobs = self.store.claim_now(&targets, holder).await?;
                    self.store.complete(&chain.look_up_controllers(jobs).await, holder).await?;
                }
                (TargetKind::Controller, None, _) | (_, _, None) => {}
                (_, _, Some(fetcher)) => {
                    let jobs = self.store.claim_now(&targets, holder).await?;
                    // Several gateways, each with its own time limit, can outlast a lease.
                    self.store.extend_leases(&targets, holder, 4 * LEASE_SECONDS).await?;
                    self.store
                        .complete(&join_all(jobs.into_iter().map(|job| fetcher.run(job, false))).await, holder)
                        .await?;
                }
            }
            done.extend(targets);
        }
    }
}
