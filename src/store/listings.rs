//! Writes from the registry protocols, and the leases that keep their agents alive.

use std::collections::HashMap;

use sea_orm::{ColumnTrait, EntityTrait, PaginatorTrait, QueryFilter, QuerySelect};

use super::agents::stored_key;
use super::entities::presences;
use super::{Edits, Effect, Result, Store, Txn, bulk};
use crate::agent::{AgentKey, Health, Listing, Origin, Sources};

/// For this long after an agent was heard from, its own report outranks a probe.
const REPORT_TRUSTED_MS: i64 = 60_000;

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
pub enum Refusal {
    Exists,
    NotFound,
    /// A keyless write to an agent that was registered with a key or in the settings.
    Protected,
    Full(u64),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Presence {
    pub seen_at_ms: i64,
    pub expires_at_ms: Option<i64>,
}

impl Txn<'_> {
    /// Applies one write and gives the agent's sources after it. A refused write changes nothing.
    /// `keyless_cap` is set for a caller without a key: the most registered agents there may be.
    pub async fn write_listing(
        &mut self,
        key: &AgentKey,
        write: ListingWrite,
        keyless_cap: Option<u64>,
    ) -> Result<Result<(Effect, Sources, Presence), Refusal>> {
        let now_ms = self.store.clock.now_ms();
        let agent_id = key.id.to_string();
        let presence = presences::Entity::find_by_id(&agent_id).one(&self.db).await?;
        let has_lapsed = presence.as_ref().and_then(|row| row.expires_at_ms).is_some_and(|end| end <= now_ms);
        let mut edits = self.load([key.clone()]).await?;
        let Some(sources) = edits.get(key) else { return Ok(Err(Refusal::NotFound)) };
        let current = sources.listing.take().filter(|_| !has_lapsed);
        let is_forbidden = keyless_cap.is_some() && current.as_ref().is_some_and(|listing| listing.protected);

        // The settings own a static agent, so its own announcement only tells how it is.
        let is_static = current.as_ref().is_some_and(|listing| listing.origin == Origin::Static);
        let write = match write {
            ListingWrite::Put { listing, .. } if is_static && listing.origin != Origin::Static => {
                ListingWrite::Report(listing.status)
            }
            other => other,
        };
        let (listing, ttl_ms) = match (write, current) {
            (ListingWrite::Create(_), Some(_)) => return Ok(Err(Refusal::Exists)),
            (ListingWrite::Report(_) | ListingWrite::Remove, None) => return Ok(Err(Refusal::NotFound)),
            _ if is_forbidden => return Ok(Err(Refusal::Protected)),
            (ListingWrite::Remove, Some(_)) => (None, None),
            (ListingWrite::Create(listing), None) => (Some(replacement(listing, None, now_ms)), None),
            (ListingWrite::Put { listing, ttl_ms }, current) => (Some(replacement(listing, current, now_ms)), ttl_ms),
            (ListingWrite::Report(status), Some(mut listing)) => {
                if status.is_some() {
                    (listing.status, listing.status_outdated) = (status, false);
                }
                (Some(listing), presence.as_ref().and_then(|row| row.ttl_ms))
            }
        };
        if let Some(cap) = keyless_cap.filter(|_| presence.is_none())
            && presences::Entity::find().count(&self.db).await? >= cap
        {
            return Ok(Err(Refusal::Full(cap)));
        }
        let presence = Presence { seen_at_ms: now_ms, expires_at_ms: ttl_ms.map(|ttl| now_ms.saturating_add(ttl)) };
        if listing.is_some() {
            let row = presences::Model { agent_id, seen_at_ms: now_ms, ttl_ms, expires_at_ms: presence.expires_at_ms };
            bulk::upsert(&self.db, &[row]).await?;
        }
        sources.listing = listing;
        let written = sources.clone();
        let effect = self.save(edits).await?.pop().unwrap_or(Effect::Unchanged);
        Ok(Ok((effect, written, presence)))
    }

    /// Lets probes decide the health of the agents whose own report is old and contradicted.
    pub(super) async fn outdate_reports(&self, edits: &mut Edits) -> Result<()> {
        for (key, sources) in edits.iter_mut() {
            let probed = Health::overall(sources.fetched.iter().map(|entry| entry.outcome.health));
            let Some(listing) = sources.listing.as_mut().filter(|listing| !listing.status_outdated) else { continue };
            let reported = listing.status.as_deref().and_then(Health::named);
            if probed != Health::Unknown && reported.is_some_and(|reported| reported != probed) {
                let presence = presences::Entity::find_by_id(key.id.to_string()).one(&self.db).await?;
                let now_ms = self.store.clock.now_ms();
                listing.status_outdated = presence.is_none_or(|row| now_ms - row.seen_at_ms > REPORT_TRUSTED_MS);
            }
        }
        Ok(())
    }
}

/// A repeated registration keeps its time, so that renewing a lease changes nothing in the log.
fn replacement(mut listing: Listing, current: Option<Listing>, now_ms: i64) -> Listing {
    listing.registered_at_ms = now_ms;
    let Some(current) = current else { return listing };
    if listing.status.is_none() {
        (listing.status, listing.status_outdated) = (current.status.clone(), current.status_outdated);
    }
    let repeated = Listing { registered_at_ms: current.registered_at_ms, ..listing.clone() };
    if repeated == current { repeated } else { listing }
}

impl Store {
    /// Removes the agents whose lease has ended.
    pub async fn expire_leases(&self) -> Result<()> {
        let lapsed =
            presences::Entity::find().filter(presences::Column::ExpiresAtMs.lte(self.clock.now_ms())).limit(1000);
        while lapsed.clone().one(&self.reader).await?.is_some() {
            let mut txn = self.begin().await?;
            let rows = lapsed.clone().all(&txn.db).await?;
            let keys = rows.iter().map(|row| stored_key(0, &row.agent_id));
            let mut edits = txn.load(keys.collect::<Result<Vec<_>>>()?).await?;
            edits.iter_mut().for_each(|(_, sources)| sources.listing = None);
            txn.save(edits).await?;
            bulk::delete(&txn.db, &rows).await?;
            txn.commit().await?;
        }
        Ok(())
    }

    /// The agents under a protocol's prefix that have no TTL.
    pub async fn agents_without_lease(&self, protocol: Origin) -> Result<Vec<AgentKey>> {
        let unleased = presences::Entity::find().filter(presences::Column::ExpiresAtMs.is_null());
        let rows = unleased
            .filter(presences::Column::AgentId.starts_with(format!("{}:", protocol.name())))
            .all(&self.reader)
            .await?;
        rows.iter().map(|row| stored_key(0, &row.agent_id)).collect()
    }

    pub async fn presences(&self, keys: &[&AgentKey]) -> Result<HashMap<AgentKey, Presence>> {
        let ids: Vec<String> = keys.iter().map(|key| key.id.to_string()).collect();
        let rows = bulk::find_in(&self.reader, presences::Entity::find(), presences::Column::AgentId, &ids).await?;
        let presence =
            |row: &presences::Model| Presence { seen_at_ms: row.seen_at_ms, expires_at_ms: row.expires_at_ms };
        rows.iter().map(|row| Ok((stored_key(0, &row.agent_id)?, presence(row)))).collect()
    }
}
