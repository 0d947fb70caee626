//! The one door. Every API and every command reaches the store, the index and ingest through here.

mod admin;
pub mod budget;
mod cursor;
pub mod error;
mod export;
mod feed;
mod history;
mod indexing;
mod ingesting;
mod limits;
mod lookups;
mod meaning;
mod outage;
mod publishing;
mod record_search;
mod registry;
mod reputation;
mod search;
mod servers;
mod status;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::OnceCell;

use self::budget::Budget;
pub use self::cursor::{Order, decode_cursor, encode_cursor};
pub use self::export::Exported;
pub use self::feed::AgentChange;
pub use self::history::{DEFAULT_UPTIME_DAYS, PastEvent};
pub use self::ingesting::{Refreshed, RoundReport};
pub use self::limits::{check_list_length, check_weight};
pub use self::lookups::SignsOfLife;
pub use self::meaning::EmbeddingStatus;
pub use self::record_search::{FoundRecord, RecordSearch};
pub use self::registry::{ListingWrite, Written};
pub use self::reputation::{Rating, Reviewers};
pub use self::search::check_word_count;
pub use self::status::Status;
pub use crate::derived::index::{Hit, Page, RowFormat, Snapshot, Suggestion};
use crate::derived::index::{IndexFolder, Published};
use crate::derived::vectors::Vectors;
use crate::ingest::Ingest;
use crate::platform::clock::Clock;
use crate::platform::metrics::Metrics;
use crate::settings::Settings;
pub use crate::store::{
    Block, ChainStatus, EmbeddingProgress, FailingFetch, FailureGroup, FetchPlace, FetchTimes, ListedServer,
    LogPosition, Part, RecordOrder, RecordQuery, RecordWalk, SourceStatus, SyncState, WalkOrder,
};
use crate::store::{Location, Store};

const SQLITE_FILE: &str = "catalogue.sqlite";

pub struct Catalogue {
    pub settings: Settings,
    pub metrics: Arc<Metrics>,
    pub budget: Budget,
    store: Store,
    outage: outage::CircuitBreaker,
    index_folder: IndexFolder,
    published: Published,
    feed: feed::Feed,
    page_ends: record_search::PageEnds,
    /// Set up at first use, since most commands fetch nothing.
    ingest: OnceCell<Ingest>,
    /// Set up at first use too. It holds `None` without search by meaning.
    vectors: OnceCell<Option<Arc<Vectors>>>,
}

impl Catalogue {
    /// Creates the catalogue if there is none.
    pub async fn open(settings: Settings, clock: Clock) -> anyhow::Result<Self> {
        let location = match &settings.database_url {
            Some(url) => Location::Postgres(url.clone()),
            None => Location::Sqlite(settings.data.join(SQLITE_FILE)),
        };
        let write_timeout = Duration::from_millis(settings.write_timeout_ms.into());
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let store = Store::open(&location, clock, settings.fetch.refresh_seconds.into(), write_timeout).await?;
        let index_folder = IndexFolder::new(&settings.data, u64::from(settings.index.cache_mib) << 20);
        let watched = index_folder.clone();
        store.keep_pace_with(move || watched.followed_seq());
        Ok(Self {
            budget: Budget::new((settings.server.memory_budget_mib as usize) << 20, cores)?,
            store,
            outage: outage::CircuitBreaker::default(),
            index_folder,
            metrics: Arc::default(),
            published: Published::default(),
            feed: feed::Feed::default(),
            page_ends: record_search::PageEnds::default(),
            ingest: OnceCell::new(),
            vectors: OnceCell::new(),
            settings,
        })
    }

    /// A database that the operator named counts as a catalogue, even while it is empty.
    pub fn exists(settings: &Settings) -> bool {
        settings.database_url.is_some() || settings.data.join(SQLITE_FILE).exists()
    }

    pub fn clock(&self) -> &Clock {
        self.store.clock()
    }

    pub async fn close(&self) -> anyhow::Result<()> {
        Ok(self.store.close().await?)
    }
}
