//! Re-reads one agent at once: its token, its registration, its cards and its health.

use std::collections::HashSet;

use futures_util::future::join_all;

use super::Ingest;
use super::crawl::Turn;
use crate::agent::{AgentKey, Health, Probe, Target, TargetKind};
use crate::platform::clock::rfc3339;
use crate::store::{LEASE_SECONDS, Result, random_tag};

/// How re-reading one agent went.
#[derive(Default)]
pub struct Refresh {
    pub is_found: bool,
    /// Why its token could not be read.
    pub chain_error: Option<String>,
    pub document_errors: Vec<String>,
    pub has_fetched: bool,
}

impl Ingest {
    pub async fn refresh(&self, key: &AgentKey) -> Result<Refresh> {
        let chain = self.chains.iter().find(|chain| chain.id() == key.chain_id);
        let mut refresh = Refresh::default();
        if let Some(chain) = chain {
            refresh.chain_error =
                chain.refresh(key).await.err().map(|error| format!("chain {}: {error}", key.chain_id));
        }
        let holder = random_tag();
        let mut done = HashSet::<Target>::new();
        loop {
            self.store.spread_answers(Some(key)).await?;
            let Some(sources) = self.store.sources(key).await?.filter(|sources| sources.is_shown()) else {
                return Ok(refresh);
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
                let statuses =
                    [("registration", agent.registration), ("card", agent.card), ("MCP server", agent.mcp_server)];
                refresh.document_errors.extend(
                    statuses.into_iter().filter_map(|(what, status)| Some(format!("{what}: {}", status.error?))),
                );
                let is_a2a = |probe: &Probe| probe.target.as_ref().is_some_and(|target| target.kind.is_a2a_probe());
                let failing = agent.probes.into_iter().filter(|probe| is_a2a(probe) && probe.health != Health::Online);
                refresh
                    .document_errors
                    .extend(failing.filter_map(|probe| Some(format!("address to call: {}", probe.answer?))));
                return Ok(Refresh { is_found: true, ..refresh });
            };
            let targets: Vec<Target> = left.into_iter().filter(|target| target.kind == kind).cloned().collect();
            match (kind, chain, &self.fetcher) {
                (TargetKind::Controller, Some(chain), _) if refresh.chain_error.is_none() => {
                    let jobs = self.store.claim_now(&targets, holder).await?;
                    self.store.complete(&chain.look_up_controllers(jobs).await, holder).await?;
                }
                (TargetKind::Controller, _, _) | (_, _, None) => {}
                (_, _, Some(fetcher)) => {
                    let jobs = self.store.claim_now(&targets, holder).await?;
                    // Several gateways, each with its own time limit, can outlast a lease.
                    self.store.extend_leases(&targets, holder, 4 * LEASE_SECONDS).await?;
                    fetcher.hosts().load(&self.store).await?;
                    let answers =
                        join_all(jobs.into_iter().map(async |job| fetcher.run(job, Turn::AtOnce).await.0)).await;
                    fetcher.hosts().save(&self.store).await?;
                    self.store.complete(&answers, holder).await?;
                    refresh.has_fetched = true;
                    if let Some(due_at) =
                        answers.iter().find(|answer| answer.memory.is_none()).and_then(|put_off| put_off.due_at)
                    {
                        let until = rfc3339(due_at * 1000);
                        refresh.document_errors.push(format!(
                            "{}: the host asked for a pause, or cannot be reached from here, until {until}",
                            kind.name()
                        ));
                    }
                }
            }
            done.extend(targets);
        }
    }
}
