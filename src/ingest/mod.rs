//! The ways into the store: files, other catalogues, the settings, agents' own hosts, and chains.

pub mod chain;
pub mod crawl;
pub mod import;
mod recognition;
mod refresh;
mod sources;
pub mod static_agents;
mod tasks;

use std::sync::Arc;

use self::chain::ChainFollower;
use self::crawl::Fetcher;
use self::sources::Puller;
pub use self::tasks::{ChainProgress, Round, Task};
use crate::derived::vectors::Vectors;
use crate::platform::metrics::Metrics;
use crate::settings::Settings;
use crate::store::Store;

/// What keeps the store fresh.
pub struct Ingest {
    store: Store,
    settings: Settings,
    metrics: Arc<Metrics>,
    /// `None` under `--no-fetch`.
    fetcher: Option<Arc<Fetcher>>,
    chains: Vec<Arc<ChainFollower>>,
    sources: Vec<Arc<Puller>>,
    vectors: Option<Arc<Vectors>>,
}

impl Ingest {
    /// Sets up the fetcher and the chains' followers, refusing a registry that conflicts with the store's.
    pub async fn new(
        settings: &Settings,
        store: Store,
        metrics: Arc<Metrics>,
        vectors: Option<Arc<Vectors>>,
    ) -> anyhow::Result<Self> {
        let fetcher = (!settings.no_fetch).then(|| Fetcher::new(settings, store.clone())).transpose()?.map(Arc::new);
        let mut chains = Vec::new();
        for chain in settings.chains()? {
            let follower = ChainFollower::new(chain, store.clone(), &metrics)?;
            follower.bind().await?;
            chains.push(Arc::new(follower));
        }
        let puller = |(source, rank)| Puller::new(source, rank, store.clone(), fetcher.clone()).map(Arc::new);
        let sources: Vec<_> = settings.sources()?.into_iter().zip(1..).map(puller).collect::<Result<_, _>>()?;
        store.order_sources(sources.iter().map(|puller| puller.as_configured(None)).collect()).await?;
        Ok(Self { store, settings: settings.clone(), metrics, fetcher, chains, sources, vectors })
    }

    pub fn pulls(&self, source: &str) -> bool {
        self.sources.iter().any(|puller| puller.name() == source)
    }

    pub fn followed_chains(&self) -> impl Iterator<Item = i64> {
        self.chains.iter().map(|chain| chain.id())
    }
}
