//! Writes through the registry protocols, and who may make them.

use super::Catalogue;
use super::error::{Kind, RequestError, Result};
use crate::agent::{Agent, AgentKey, Author, Listing, Origin, TrustLevel};
use crate::document::assemble;
use crate::store::{Effect, SavedListing, Txn};
use crate::text::printable::{excerpt, printable};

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

pub struct Written {
    pub agent: Agent,
    pub expires_at_ms: Option<i64>,
    /// False if the index took too long to catch up. The write is durable either way.
    pub is_searchable: bool,
}

impl Catalogue {
    /// Makes one write durable and searchable. A refused write changes nothing.
    pub async fn write_listing(&self, author: Author, key: AgentKey, write: ListingWrite) -> Result<Written> {
        let store = self.store.clone();
        let max_open_agents = self.settings.registry.max_open_agents;
        let request = Request { author, key: key.clone(), max_open_agents, now_ms: store.clock().now_ms() };
        // A task of its own, so that a caller who hangs up does not cut the transaction short.
        let storing = tokio::spawn(async move {
            let mut txn = store.begin().await?;
            txn.author = Some(request.author.clone());
            let saved = request.apply(&mut txn, write).await?;
            let last_written = txn.commit().await?;
            log_write(&request.author, &request.key, saved.effect);
            Result::<_>::Ok((saved, last_written))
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
    author: Author,
    key: AgentKey,
    max_open_agents: u64,
    now_ms: i64,
}

impl Request {
    async fn apply(&self, txn: &mut Txn<'_>, write: ListingWrite) -> Result<SavedListing> {
        let mut edit = txn.load_listing(&self.key).await?;
        let current = edit.current.take();
        self.check_permitted(&write, current.as_ref())?;
        if self.author == Author::Anyone && edit.presence.is_none() {
            check_room(txn, self.max_open_agents).await?;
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
            (_, Some(listing)) if !self.author.may_change_work_of(&listing.author()) => {
                Err(not_yours(&id, &listing.author()))
            }
            (ListingWrite::Create(listing) | ListingWrite::Put { listing, .. }, _)
                if self.author.team().is_some() && listing.trust_level == Some(TrustLevel::Trusted) =>
            {
                Err(Kind::Forbidden
                    .because("a team cannot call its agent `trusted`; that takes one of the operator's keys"))
            }
            _ => Ok(()),
        }
    }

    fn successor(&self, listing: Listing, current: Option<Listing>) -> Listing {
        let owner = self.author.succeeding(current.as_ref().map(Listing::author).as_ref());
        Listing { protected: owner != Author::Anyone, team: owner.team().cloned(), ..listing }
            .succeeding(current.as_ref(), self.now_ms)
    }
}

pub(super) fn not_yours(id: &str, owner: &Author) -> RequestError {
    Kind::Forbidden.because(match owner {
        Author::Team(team) => format!("agent `{id}` belongs to the team {team}, so changing it needs that team's write key"),
        _ => format!("agent `{id}` was registered with a key or in the settings, so changing it needs a write key of the operator's"),
    })
}

/// For a write without a key that would add an agent.
pub(super) async fn check_room(txn: &Txn<'_>, cap: u64) -> Result<()> {
    if txn.count_listings().await? < cap {
        return Ok(());
    }
    Err(Kind::Forbidden.because(format!("the registry holds its limit of {cap} agents (`registry.max_open_agents`)")))
}

/// Open registration has too many writes to log each by default.
pub(super) fn log_write(author: &Author, key: &AgentKey, effect: Option<Effect>) {
    let Some(effect) = effect else { return };
    let agent = printable(&key.to_string());
    match author {
        Author::Anyone => tracing::debug!(agent, ?effect, "a write without a key"),
        _ => tracing::info!(author = author.name(), agent, ?effect, "a write with a key"),
    }
}

fn with_status(listing: Option<Listing>, status: Option<String>) -> Option<Listing> {
    match status {
        Some(_) => listing.map(|listing| Listing { status, status_outdated: false, ..listing }),
        None => listing,
    }
}
