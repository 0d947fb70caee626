//! What the resolvers of one request share.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use async_graphql::context::DataContext;
use async_graphql::{Response, ServerError};
use tokio::sync::{Mutex, OnceCell};

use super::errors::{code, failed, with_codes};
use super::subscription::Watch;
use crate::agent::Search;
use crate::api::App;
use crate::api::access::Caller;
use crate::api::output::response_too_large;
use crate::catalogue::budget::{Held, check_job};
use crate::catalogue::error::{Kind, RequestError, Result};
use crate::catalogue::{Page, Snapshot, check_weight};
use crate::limits;

/// How much of each limit is used up. The requests of a batch share one.
#[derive(Default)]
pub struct Usage {
    pub cost: AtomicU64,
    pub argument_bytes: AtomicU64,
    pub reputation_lookups: AtomicUsize,
    filter_weight: AtomicUsize,
    embedded_texts: parking_lot::Mutex<HashSet<String>>,
    /// The response's size by the texts that fields are about to give.
    foreseen_bytes: AtomicUsize,
    /// Its size by the JSON of its lists. That includes the keys, but comes later.
    written_bytes: AtomicUsize,
    is_too_large: AtomicBool,
}

pub struct Scope {
    pub app: Arc<App>,
    pub caller: Caller,
    pub usage: Arc<Usage>,
    /// Fields ask the store one after another, so that one request takes one connection.
    pub store_turn: Mutex<()>,
    /// Set for a subscription.
    pub watch: OnceLock<Arc<Watch>>,
    /// The memory of the response's values. Its lists count their own.
    values: Held,
    /// Pinned at first use, so that every alias sees the same agents.
    snapshot: OnceCell<Arc<Snapshot>>,
}

impl Scope {
    pub fn new(app: Arc<App>, caller: Caller, usage: Arc<Usage>) -> Self {
        Self {
            app,
            caller,
            usage,
            store_turn: Mutex::default(),
            watch: OnceLock::new(),
            values: Held::nothing(),
            snapshot: OnceCell::new(),
        }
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
        if let Some(text) = self.app.catalogue.text_to_embed(&search) {
            let (mut texts, limit) = (self.usage.embedded_texts.lock(), limits::EMBEDDED_TEXTS_PER_REQUEST);
            if texts.len() == limit && !texts.contains(text) {
                let reason = format!("the request searches by meaning for more than the limit of {limit} texts");
                return Err(Kind::OverLimit.because(reason));
            }
            texts.insert(text.to_owned());
        }
        self.app.catalogue.search_in(self.snapshot().await?, search).await
    }

    fn limit(&self) -> usize {
        self.app.settings().server.max_response_bytes
    }

    /// Fails once the response is lost, so that its remaining fields are not even read.
    pub fn check(&self) -> Result<()> {
        if self.usage.is_too_large.load(Ordering::Relaxed) {
            Err(response_too_large(self.limit()))
        } else {
            check_job()
        }
    }

    fn check_size(&self, bytes: usize) -> Result<()> {
        if bytes > self.limit() {
            self.usage.is_too_large.store(true, Ordering::Relaxed);
        }
        self.check()
    }

    /// Counts text towards the response's size and the memory budget, before it is built.
    pub fn charge(&self, bytes: usize) -> Result<()> {
        self.check_size(self.usage.foreseen_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes)?;
        self.values.add(bytes)
    }

    /// The same for the text of one item of a list, which counts only until it has been written.
    pub fn hold(&self, bytes: usize) -> Result<Held> {
        self.check_size(bytes).and_then(|()| Held::of(bytes))
    }

    pub fn count_written(&self, bytes: usize) -> Result<()> {
        self.check_size(self.usage.written_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes)
    }

    /// One list alone may have outgrown the limit.
    pub fn note_failed_write(&self, error: &RequestError) {
        self.usage.is_too_large.fetch_or(error.kind == Kind::OverLimit, Ordering::Relaxed);
    }

    /// Each event of a subscription is a response of its own.
    pub fn begin_next_response(&self) {
        let Usage { reputation_lookups, foreseen_bytes, written_bytes, is_too_large, .. } = &*self.usage;
        for count in [reputation_lookups, foreseen_bytes, written_bytes] {
            count.store(0, Ordering::Relaxed);
        }
        is_too_large.store(false, Ordering::Relaxed);
        self.values.release();
    }

    /// GraphQL goes on after a nullable field fails, so a response that ran over a limit still
    /// holds all that fitted. It is dropped for the one error.
    pub fn finish(&self, mut response: Response) -> Response {
        if let Err(refusal) = check_job() {
            return failed(refusal);
        }
        if let Err(too_large) = self.check() {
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
