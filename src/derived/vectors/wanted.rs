//! Follows the log, and queues the texts that agents have.

use std::collections::HashMap;

use crate::agent::{Agent, embedded_name, embedded_texts};
use crate::derived::follow::{Batch, StoreFollower};
use crate::document::assemble;
use crate::embedder::Embedder;
use crate::platform::clock::Clock;
use crate::store::{Result, Txn, WaitingText};
use crate::text::digest::digest;

/// Raise this whenever the same sources could give other texts.
const TEXTS_VERSION: i64 = 2;
const WEEK_SECONDS: i64 = 7 * 86_400;
/// A text that no agent has had for this long is forgotten, and so is a model that nobody has used.
const KEPT_SECONDS: i64 = 4 * WEEK_SECONDS;
/// The steps of priority are far apart, because each failure moves a text back by one.
const PRIORITY_STEP: i64 = 100;

pub fn week(clock: &Clock) -> i64 {
    clock.now() / WEEK_SECONDS
}

pub fn bookmark_name(model_id: i64) -> String {
    format!("vectors {model_id:x}")
}

pub struct WantedTexts {
    model_id: i64,
    embeds_names: bool,
    week: i64,
    now: i64,
}

pub struct Work {
    texts: Vec<WaitingText>,
    has_seen_every_agent: bool,
}

impl WantedTexts {
    pub fn new(embedder: &Embedder, clock: &Clock) -> Self {
        Self { model_id: embedder.id, embeds_names: embedder.embeds_names(), week: week(clock), now: clock.now() }
    }

    /// Callable agents come first, then those with skills. Within each, descriptions come before skills and names.
    fn texts_of(&self, agent: &Agent) -> Vec<WaitingText> {
        let usefulness = 2 * i64::from(agent.is_callable) + i64::from(!agent.claims.skills.is_empty());
        let waiting = |text: String, is_description: bool| {
            let priority = (2 * (3 - usefulness) + i64::from(!is_description)) * PRIORITY_STEP;
            WaitingText { digest: digest(&text), text, priority }
        };
        let texts = embedded_texts(&agent.claims)
            .into_iter()
            .enumerate()
            .map(|(index, embedded)| waiting(embedded.text, index == 0));
        let name = embedded_name(&agent.claims).filter(|_| self.embeds_names).map(|name| waiting(name, false));
        texts.chain(name).collect()
    }
}

impl StoreFollower for WantedTexts {
    type Work = Work;

    fn bookmark_name(&self) -> String {
        bookmark_name(self.model_id)
    }

    /// It rises each week, so that a weekly pass marks the texts that are still wanted.
    fn version(&self) -> i64 {
        TEXTS_VERSION << 32 | self.week
    }

    fn prepare(&self, batch: &Batch) -> Result<Work> {
        let mut by_digest: HashMap<u64, WaitingText> = HashMap::new();
        for revision in &batch.revisions {
            let Some(sources) = revision.parse()?.filter(|sources| sources.is_shown()) else { continue };
            for text in self.texts_of(&assemble(&revision.key, &sources).agent) {
                let priority = text.priority;
                let kept = by_digest.entry(text.digest).or_insert(text);
                kept.priority = kept.priority.min(priority);
            }
        }
        Ok(Work { texts: by_digest.into_values().collect(), has_seen_every_agent: batch.ends_scan })
    }

    async fn apply(&self, txn: &mut Txn<'_>, work: Work) -> Result<()> {
        txn.want_texts(self.model_id, work.texts).await?;
        if work.has_seen_every_agent {
            txn.forget_texts_unwanted_since(self.now - KEPT_SECONDS).await?;
        }
        Ok(())
    }
}
