//! What the resolvers of one request share.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use async_graphql::context::DataContext;
use async_graphql::parser::types::SelectionSet;
use async_graphql::registry::Registry;
use async_graphql::{Response, ServerError, Value};
use tokio::sync::{Mutex, OnceCell};

use super::answer::Answer;
use super::completion::complete;
use super::errors::code;
use super::flatten::TYPE_KEY;
use super::writing::write_value;
use crate::agent::Search;
use crate::api::App;
use crate::api::access::Caller;
use crate::api::graphql::subscription::Watch;
use crate::api::output::{Output, response_too_large};
use crate::catalogue::budget::{Permit, Reservation};
use crate::catalogue::error::{Kind, RequestError, Result};
use crate::catalogue::{Page, Snapshot, check_weight};
use crate::limits;
use crate::limits::STORE_LOOKUPS;

/// How much of each limit is used up. The requests of a batch share one.
#[derive(Default)]
pub struct Usage {
    pub cost: AtomicU64,
    pub argument_bytes: AtomicU64,
    store_lookups: AtomicUsize,
    /// Set once the response is too large or has been refused memory. Nothing more of it is then read.
    pub fatal_error: OnceLock<RequestError>,
    searches: AtomicUsize,
    filter_weight: AtomicUsize,
    embedded_texts: parking_lot::Mutex<HashSet<String>>,
    /// The response's size by the texts that fields are about to give.
    foreseen_bytes: AtomicUsize,
    /// Its size by the JSON of its lists. That includes the keys, but comes later.
    written_bytes: AtomicUsize,
}

pub struct Scope {
    pub app: Arc<App>,
    pub caller: Caller,
    pub usage: Arc<Usage>,
    /// Fields ask the store one after another, so that one request takes one connection.
    pub store_turn: Mutex<()>,
    /// What a subscription's resolver hands to the engine.
    pub watch: OnceLock<Arc<Watch>>,
    /// The memory of the response's values. Its lists count their own.
    values: Reservation,
    /// Pinned at first use, so that every alias sees the same agents.
    snapshot: OnceCell<Arc<Snapshot>>,
}

impl Scope {
    pub fn new(app: Arc<App>, caller: Caller, usage: Arc<Usage>) -> Self {
        Self {
            values: caller.permit.reservation(),
            app,
            caller,
            usage,
            store_turn: Mutex::default(),
            watch: OnceLock::new(),
            snapshot: OnceCell::new(),
        }
    }

    pub fn of<'a>(ctx: &impl DataContext<'a>) -> &'a Arc<Self> {
        ctx.data_unchecked()
    }

    /// A lookup in the store is far dearer than a field's price says, so a request gets only so many.
    pub async fn lookup_turn(&self) -> Result<tokio::sync::MutexGuard<'_, ()>> {
        if self.usage.store_lookups.fetch_add(1, Ordering::Relaxed) >= STORE_LOOKUPS {
            let fields = "`tags`, `reviewers`, `history` or `uptime`";
            return Err(
                Kind::OverLimit.because(format!("a request may look up {fields} at most {STORE_LOOKUPS} times"))
            );
        }
        let turn = self.store_turn.lock().await;
        // The response may have outgrown its limit during the wait.
        self.check()?;
        Ok(turn)
    }

    pub fn permit(&self) -> &Permit {
        &self.caller.permit
    }

    pub fn output(&self) -> Output {
        self.app.output(self.permit())
    }

    pub async fn snapshot(&self) -> Result<&Arc<Snapshot>> {
        self.snapshot.get_or_try_init(|| self.app.catalogue.snapshot()).await
    }

    pub fn add_weight(&self, weight: usize) -> Result<()> {
        check_weight(self.usage.filter_weight.fetch_add(weight, Ordering::Relaxed) + weight)
    }

    pub fn add_embedded_text(&self, text: &str) -> Result<()> {
        let limit = limits::EMBEDDED_TEXTS_PER_REQUEST;
        let mut texts = self.usage.embedded_texts.lock();
        if texts.len() == limit && !texts.contains(text) {
            let reason = format!("the request searches by meaning for more than the limit of {limit} texts");
            return Err(Kind::OverLimit.because(reason));
        }
        texts.insert(text.to_owned());
        Ok(())
    }

    pub async fn search(&self, search: Search) -> Result<Page> {
        self.check()?;
        self.add_weight(search.filter.weight())?;
        if let Some(text) = self.app.catalogue.text_to_embed(&search) {
            self.add_embedded_text(text)?;
        }
        let page = self.app.catalogue.search_in(self.permit(), self.snapshot().await?, search).await?;
        // The first search's matches are free, so that a plain search is never refused.
        if self.usage.searches.fetch_add(1, Ordering::Relaxed) > 0 {
            self.fatal(self.values.add(page.bytes()))?;
        }
        Ok(page)
    }

    /// A failure of this step ends the whole response, and not only its field.
    pub fn fatal<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.map_err(|error| self.usage.fatal_error.get_or_init(|| error).clone())
    }

    pub fn check(&self) -> Result<()> {
        self.usage.fatal_error.get().cloned().map_or(Ok(()), Err)
    }

    fn check_size(&self, bytes: usize) -> Result<()> {
        let limit = self.app.settings().server.max_response_bytes;
        if bytes > limit { self.fatal(Err(response_too_large(limit))) } else { self.check() }
    }

    pub fn reserve(&self, bytes: usize) -> Result<Reservation> {
        self.fatal(self.permit().reserve(bytes))
    }

    /// Counts text towards the response's size and the memory budget, before it is built.
    pub fn charge(&self, bytes: usize) -> Result<()> {
        self.check_size(self.usage.foreseen_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes)?;
        self.fatal(self.values.add(bytes))
    }

    /// The same for the text of one item of a list, which counts only until it has been written.
    pub fn charge_item(&self, bytes: usize) -> Result<Reservation> {
        self.check_size(bytes)?;
        self.reserve(bytes)
    }

    pub fn count_written(&self, bytes: usize) -> Result<()> {
        self.check_size(self.usage.written_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes)
    }

    /// Completes and writes what async-graphql has resolved.
    pub fn answer(&self, response: Response, selections: &SelectionSet, types: &Registry) -> Answer {
        let Response { mut data, errors, .. } = response;
        if !errors.is_empty() {
            complete(&mut data, "", selections, types);
        }
        // A client should try again if an outage has left it with nothing.
        let is_outage = errors.iter().any(|error| error.extensions == code(Kind::Unavailable.code()));
        let has_data = match &data {
            Value::Object(fields) if is_outage => {
                fields.iter().any(|(key, value)| key != TYPE_KEY && *value != Value::Null)
            }
            other => *other != Value::Null,
        };
        let mut output = self.output();
        match self.check().and_then(|()| self.fatal(write_value(&mut output, data, selections))) {
            Ok(_) => Answer::executed(has_data.then_some(output), errors),
            Err(fatal) => {
                let first_report = errors.into_iter().find(|error| error.message == fatal.message);
                Answer::executed(None, vec![first_report.unwrap_or_else(|| ServerError::from(fatal))])
            }
        }
    }
}
