//! What the resolvers of one request share.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use async_graphql::context::DataContext;
use async_graphql::{Response, ServerError};
use tokio::sync::{Mutex, OnceCell};

use super::errors::{code, failed, with_codes};
use crate::agent::Search;
use crate::api::App;
use crate::api::access::Caller;
use crate::api::output::response_too_large;
use crate::catalogue::error::Result;
use crate::catalogue::{Page, Snapshot, check_weight};

/// How much of each limit is used up. The requests of a batch share one.
#[derive(Default)]
pub struct Usage {
    pub cost: AtomicU64,
    pub argument_bytes: AtomicU64,
    pub reputation_lookups: AtomicUsize,
    filter_weight: AtomicUsize,
    response_bytes: AtomicUsize,
}

impl Usage {
    pub fn begin_response(&self) {
        self.response_bytes.store(0, Ordering::Relaxed);
        self.reputation_lookups.store(0, Ordering::Relaxed);
    }
}

pub struct Scope {
    pub app: Arc<App>,
    pub caller: Caller,
    pub usage: Arc<Usage>,
    /// Fields ask the store one after another, so that one request takes one connection.
    pub store_turn: Mutex<()>,
    /// Pinned at first use, so that every alias sees the same agents.
    snapshot: OnceCell<Arc<Snapshot>>,
}

impl Scope {
    pub fn new(app: Arc<App>, caller: Caller, usage: Arc<Usage>) -> Self {
        Self { app, caller, usage, store_turn: Mutex::default(), snapshot: OnceCell::new() }
    }

    pub fn of<'a>(ctx: &impl DataContext<'a>) -> &'a Arc<Self> {
        ctx.data_unchecked()
    }

    pub async fn snapshot(&self) -> Result<&Arc<Snapshot>> {
        self.snapshot.get_or_try_init(|| self.app.catalogue.snapshot()).await
    }

    pub fn add_weight(&self, weight: usize) -> Result<()> {
        check_weight(self.usage.filter_weight.fetch_add(weight, Ordering::Relaxed) + weight)
    }

    pub async fn search(&self, search: Search) -> Result<Page> {
        self.add_weight(search.filter.weight())?;
        self.app.catalogue.search_in(self.snapshot().await?, search).await
    }

    /// Counts text towards the response's size before it is built, so that the limit bounds memory too.
    pub fn charge(&self, bytes: usize) -> Result<()> {
        let limit = self.app.settings().server.max_response_bytes;
        if self.usage.response_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes > limit {
            Err(response_too_large(limit))
        } else {
            Ok(())
        }
    }

    /// GraphQL goes on after a nullable field fails, so a response that ran over the limit still
    /// holds all that fitted. It is dropped for the one error.
    pub fn finish(&self, mut response: Response) -> Response {
        if let Err(too_large) = self.charge(0) {
            let path = response
                .errors
                .into_iter()
                .find(|error| error.extensions == code(too_large.kind.code()))
                .map(|error| error.path);
            response = failed(ServerError { path: path.unwrap_or_default(), ..too_large.into() });
        }
        with_codes(response)
    }
}
