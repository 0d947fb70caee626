//! What every API searches and writes through.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::sync::Semaphore;

use super::App;
use super::access::Caller;
use super::error::{Kind, Result, bad_input};
use crate::agent::{Agent, AgentKey, Facet, Filter, Number, Origin, Search, Sort, Target};
use crate::document::assemble;
use crate::index::{self, Page, Published, Snapshot};
use crate::limits;
use crate::printable::excerpt;
use crate::store::{ListingWrite, Presence, Refusal, Store};

/// How long a request waits for the index, at start or after its own write.
const INDEX_PATIENCE: Duration = Duration::from_secs(5);

pub struct Catalogue {
    pub store: Store,
    pub published: Published,
    heavy_work: Arc<Semaphore>,
}

/// Takes microseconds, so that moving it to another thread would cost more than doing it.
fn is_light(search: &Search) -> bool {
    let is_presorted = matches!(search.sort, Sort::Id | Sort::Number(Number::CreatedAt));
    is_presorted
        && search.text.is_none()
        && search.skip.saturating_add(search.first) <= 250
        && search.filter.weight() <= 20
}

impl Catalogue {
    pub fn new(store: Store) -> Self {
        let threads = 2 * std::thread::available_parallelism().map_or(1, usize::from);
        Self { store, published: Published::default(), heavy_work: Arc::new(Semaphore::new(threads)) }
    }

    pub async fn snapshot(&self) -> Result<Arc<Snapshot>> {
        let current = self.published.borrow().clone();
        let snapshot = if current.is_some() { current } else { self.snapshot_reaching(0).await };
        snapshot.ok_or_else(|| Kind::Unavailable.because("the index is still being built; try again shortly"))
    }

    /// A snapshot that holds the log entry `seq`, unless that takes too long.
    pub async fn snapshot_reaching(&self, seq: i64) -> Option<Arc<Snapshot>> {
        let mut published = self.published.subscribe();
        let has_reached =
            |snapshot: &Option<Arc<Snapshot>>| snapshot.as_ref().is_some_and(|snapshot| snapshot.position.seq >= seq);
        tokio::time::timeout(INDEX_PATIENCE, published.wait_for(has_reached)).await.ok()?.ok()?.clone()
    }

    /// Waits until everything stored by now is searchable, or marks the caller's answer as early.
    pub async fn await_searchable(&self, caller: &Caller, last_written: Option<i64>) -> Result<()> {
        let seq = match last_written {
            Some(seq) => seq,
            None => self.store.head().await?.seq,
        };
        if self.snapshot_reaching(seq).await.is_none() {
            caller.has_unsearchable_write.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    pub async fn search(&self, search: Search) -> Result<Page> {
        self.search_in(&self.snapshot().await?, search).await
    }

    pub async fn search_in(&self, snapshot: &Arc<Snapshot>, search: Search) -> Result<Page> {
        check_weight(search.filter.weight())?;
        if let Some(text) = search.text.as_ref().filter(|query| query.text.len() > limits::SEARCH_WORDS) {
            let (words, limit) = (index::words(&text.text).len(), limits::SEARCH_WORDS);
            if words > limit && text.mode == crate::agent::TextMode::AllWords {
                return Err(Kind::OverLimit.because(format!("`text` has {words} words; the limit is {limit}")));
            }
        }
        if is_light(&search) {
            return Ok(snapshot.search(&search)?);
        }
        let snapshot = snapshot.clone();
        self.compute(move || Ok(snapshot.search(&search)?)).await
    }

    /// Runs slow work off the threads that serve requests, a few jobs at a time.
    pub async fn compute<T: Send + 'static>(&self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        let turn = self.heavy_work.clone().acquire_owned().await;
        let finished = tokio::task::spawn_blocking(move || (work(), drop(turn)).0).await;
        finished.unwrap_or_else(|_| Err(Kind::Internal.because("the search failed unexpectedly")))
    }

    /// When each agent last wrote to its registry or answered a fetch, in Unix milliseconds.
    pub async fn last_seen(&self, agents: &[&Agent]) -> Result<HashMap<AgentKey, i64>> {
        let listed: Vec<&AgentKey> =
            agents.iter().filter(|agent| agent.listing.is_some()).map(|agent| &agent.key).collect();
        let was_checked = |agent: &&&Agent| agent.health != crate::agent::Health::Unknown;
        let probes: Vec<&Target> = agents.iter().filter(was_checked).flat_map(|agent| &agent.probes).collect();
        let (presences, times) = (self.store.presences(&listed).await?, self.store.fetch_times(&probes).await?);
        let seen = agents.iter().filter_map(|agent| {
            let answers = agent.probes.iter().filter_map(|probe| Some(times.get(probe)?.succeeded_at? * 1000));
            Some((
                agent.key.clone(),
                answers.chain(presences.get(&agent.key).map(|presence| presence.seen_at_ms)).max()?,
            ))
        });
        Ok(seen.collect())
    }
}

pub fn check_weight(weight: usize) -> Result<()> {
    let limit = limits::FILTER_WEIGHT;
    let message = || {
        format!(
            "the filters weigh {weight}, over the limit of {limit}: a value weighs 1, a path 5, a range 50 and a substring 500"
        )
    };
    if weight > limit { Err(Kind::OverLimit.because(message())) } else { Ok(()) }
}

pub fn check_list_length(name: &str, length: usize) -> Result<()> {
    let limit = limits::FILTER_VALUES;
    if length > limit {
        Err(Kind::OverLimit.because(format!("`{name}` has {length} values; the limit is {limit}")))
    } else {
        Ok(())
    }
}

/// The key of a protocol's own agent. `field` names the id in errors.
pub fn own_key(protocol: Origin, field: &str, id: &str) -> Result<AgentKey> {
    if id.parse::<AgentKey>().is_ok() {
        return Err(bad_input(format!(
            "`{field}` has the form CHAIN:AGENTID, which names the agents of other sources"
        )));
    }
    AgentKey::off_chain(protocol.name(), id).map_err(|error| bad_input(format!("`{field}`: {error}")))
}

/// A protocol's own agents go by their plain id, and all others by `CHAIN:AGENTID`.
pub fn shown_id(protocol: Origin, key: &AgentKey) -> String {
    let own = key.off_chain_parts().filter(|(prefix, _)| *prefix == protocol.name());
    own.map_or_else(|| key.to_string(), |(_, id)| id.to_owned())
}

/// The agent that [`shown_id`] would call `id`.
pub fn key_shown_as(protocol: Origin, id: &str) -> Option<AgentKey> {
    id.parse().ok().or_else(|| AgentKey::off_chain(protocol.name(), id).ok())
}

pub fn origin_filter(name: Option<&str>) -> Result<Filter> {
    let Some(name) = name.filter(|name| !name.is_empty()) else { return Ok(Filter::default()) };
    let names = Origin::ALL.map(Origin::name);
    match names.iter().any(|known| known.eq_ignore_ascii_case(name)) {
        true => Ok(Filter::has(Facet::Origin, name)),
        false => Err(bad_input(format!("`origin` must be one of {}; got `{}`", names.join(", "), excerpt(name)))),
    }
}

pub struct Written {
    pub agent: Agent,
    pub presence: Presence,
}

impl App {
    /// Checks access, then makes one registry write durable and searchable.
    pub async fn write_listing(&self, caller: &Caller, key: AgentKey, mut write: ListingWrite) -> Result<Written> {
        let keyless_cap = self.access.may_write(caller)?;
        if let ListingWrite::Create(listing) | ListingWrite::Put { listing, .. } = &mut write {
            listing.protected = keyless_cap.is_none();
        }
        let store = self.catalogue.store.clone();
        // A task of its own, so that a caller who hangs up does not cut the transaction short.
        let stored = tokio::spawn(async move {
            let mut txn = store.begin().await?;
            let (_, sources, presence) =
                txn.write_listing(&key, write, keyless_cap).await?.map_err(|refusal| refused(refusal, &key))?;
            let last_written = txn.commit().await?;
            Result::<_>::Ok((Written { agent: assemble(&key, &sources).agent, presence }, last_written))
        });
        let (written, last_written) =
            stored.await.map_err(|_| Kind::Internal.because("the write failed unexpectedly"))??;
        self.catalogue.await_searchable(caller, last_written).await.map(|()| written)
    }
}

fn refused(refusal: Refusal, key: &AgentKey) -> super::error::ApiError {
    let id = excerpt(key.off_chain_parts().unwrap_or_default().1);
    match refusal {
        Refusal::Exists => Kind::Conflict.because(format!("agent `{id}` already exists")),
        Refusal::NotFound => Kind::NotFound.because(format!("agent `{id}` is not registered")),
        Refusal::Protected => Kind::Forbidden.because(format!(
            "agent `{id}` was registered with a key or in the settings, so changing it needs a write key"
        )),
        Refusal::Full(cap) => Kind::Forbidden
            .because(format!("the registry holds its limit of {cap} agents (`registry.max_open_agents`)")),
    }
}
