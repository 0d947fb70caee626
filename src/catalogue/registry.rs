//! Writes through the registry protocols, and who may make them.

use super::Catalogue;
use super::error::{Kind, Result};
use crate::agent::{Agent, AgentKey, Listing, Origin};
use crate::document::assemble;
use crate::store::{SavedListing, Txn};
use crate::text::printable::excerpt;

#[derive(Clone, Debug)]
pub enum ListingWrite {
    /// Fails if the agent exists.
    Create(Listing),
    Put {
        listing: Listing,
        ttl_ms: Option<i64>,
    },
    /// Renews the lease, and records a status if one is given.
    Report(Option<String>),
    Remove,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writer {
    WithKey,
    /// Under open registration.
    Anyone,
}

pub struct Written {
    pub agent: Agent,
    pub expires_at_ms: Option<i64>,
    /// False if the index took too long to catch up. The write is durable either way.
    pub is_searchable: bool,
}

impl Catalogue {
    /// Makes one write durable and searchable. A refused write changes nothing.
    pub async fn write_listing(&self, writer: Writer, key: AgentKey, write: ListingWrite) -> Result<Written> {
        let store = self.store.clone();
        let max_open_agents = self.settings.registry.max_open_agents;
        let request = Request { writer, key: key.clone(), max_open_agents, now_ms: store.clock().now_ms() };
        // A task of its own, so that a caller who hangs up does not cut the transaction short.
        let storing = tokio::spawn(async move {
            let mut txn = store.begin().await?;
            let saved = request.apply(&mut txn, write).await?;
            Result::<_>::Ok((saved, txn.commit().await?))
        });
        let (saved, last_written) =
            storing.await.map_err(|_| Kind::Internal.because("the write failed unexpectedly"))??;
        Ok(Written {
            agent: assemble(&key, &saved.sources).agent,
            expires_at_ms: saved.presence.expires_at_ms(),
            is_searchable: self.becomes_searchable(last_written).await?,
        })
    }
}

struct Request {
    writer: Writer,
    key: AgentKey,
    max_open_agents: u64,
    now_ms: i64,
}

impl Request {
    async fn apply(&self, txn: &mut Txn<'_>, write: ListingWrite) -> Result<SavedListing> {
        let mut edit = txn.load_listing(&self.key).await?;
        let current = edit.current.take();
        self.check_permitted(&write, current.as_ref())?;
        let cap = self.max_open_agents;
        if self.writer == Writer::Anyone && edit.presence.is_none() && txn.count_listings().await? >= cap {
            return Err(Kind::Forbidden
                .because(format!("the registry holds its limit of {cap} agents (`registry.max_open_agents`)")));
        }

        let is_static = current.as_ref().is_some_and(|listing| listing.origin == Origin::Static);
        let current_ttl_ms = edit.presence.and_then(|presence| presence.ttl_ms);
        let (listing, ttl_ms) = match write {
            // The settings own a static agent, so its own announcement only tells how it is.
            ListingWrite::Put { listing, .. } if is_static => (with_status(current, listing.status), current_ttl_ms),
            ListingWrite::Put { listing, ttl_ms } => (Some(self.successor(listing, current)), ttl_ms),
            ListingWrite::Create(listing) => (Some(self.successor(listing, None)), None),
            ListingWrite::Report(status) => (with_status(current, status), current_ttl_ms),
            ListingWrite::Remove => (None, None),
        };
        Ok(txn.save_listing(edit, listing, ttl_ms).await?)
    }

    fn check_permitted(&self, write: &ListingWrite, current: Option<&Listing>) -> Result<()> {
        let id = excerpt(self.key.off_chain_parts().unwrap_or_default().1);
        match (write, current) {
            (ListingWrite::Create(_), Some(_)) => Err(Kind::Conflict.because(format!("agent `{id}` already exists"))),
            (ListingWrite::Report(_) | ListingWrite::Remove, None) => {
                Err(Kind::NotFound.because(format!("agent `{id}` is not registered")))
            }
            (_, Some(listing)) if listing.protected && self.writer == Writer::Anyone => Err(Kind::Forbidden.because(
                format!("agent `{id}` was registered with a key or in the settings, so changing it needs a write key"),
            )),
            _ => Ok(()),
        }
    }

    fn successor(&self, listing: Listing, current: Option<Listing>) -> Listing {
        Listing { protected: self.writer == Writer::WithKey, ..listing }.succeeding(current.as_ref(), self.now_ms)
    }
}

fn with_status(listing: Option<Listing>, status: Option<String>) -> Option<Listing> {
    match status {
        Some(_) => listing.map(|listing| Listing { status, status_outdated: false, ..listing }),
        None => listing,
    }
}
