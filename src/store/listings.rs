//! The listings of the registry protocols, and the leases that keep their agents alive.

use std::collections::HashMap;

use sea_orm::{ColumnTrait, EntityTrait, PaginatorTrait, QueryFilter, QuerySelect};

use super::entities::presences;
use super::keys::stored_key;
use super::{Edits, Effect, Result, Store, Txn, bulk};
use crate::agent::{AgentKey, Health, Listing, Origin, Sources};

/// For this long after an agent was heard from, its own report outranks a probe.
const REPORT_TRUSTED_MS: i64 = 60_000;

/// When a registered agent was last heard from, and how long it stays without being heard from again.
#[derive(Clone, Copy, Debug, Default)]
pub struct Presence {
    pub seen_at_ms: i64,
    pub ttl_ms: Option<i64>,
}

impl Presence {
    pub fn expires_at_ms(&self) -> Option<i64> {
        self.ttl_ms.map(|ttl_ms| self.seen_at_ms.saturating_add(ttl_ms))
    }

    fn from_row(row: &presences::Model) -> Self {
        Self { seen_at_ms: row.seen_at_ms, ttl_ms: row.ttl_ms }
    }
}

/// A registered agent, loaded for changing.
pub struct ListingEdit {
    key: AgentKey,
    edits: Edits,
    /// `None` if the agent is not registered, or its lease has ended.
    pub current: Option<Listing>,
    pub presence: Option<Presence>,
}

/// What a write of a listing left behind.
pub struct SavedListing {
    /// `None` if nothing changed but the lease.
    pub effect: Option<Effect>,
    pub sources: Sources,
    pub presence: Presence,
}

impl Txn<'_> {
    pub async fn load_listing(&self, key: &AgentKey) -> Result<ListingEdit> {
        let presence = presences::Entity::find_by_id(key.id.to_string()).one(&self.db).await?;
        let presence = presence.as_ref().map(Presence::from_row);
        let expires_at_ms = presence.and_then(|presence| presence.expires_at_ms());
        let has_lapsed = expires_at_ms.is_some_and(|end| end <= self.store.clock.now_ms());
        let mut edits = self.load_next(&mut vec![key.clone()]).await?.unwrap_or_default();
        let current = edits.get(key).and_then(|sources| sources.listing.take()).filter(|_| !has_lapsed);
        Ok(ListingEdit { key: key.clone(), edits, current, presence })
    }

    /// Stores the listing with a lease from now, or with `None` removes it.
    pub async fn save_listing(
        &mut self,
        mut edit: ListingEdit,
        listing: Option<Listing>,
        ttl_ms: Option<i64>,
    ) -> Result<SavedListing> {
        let presence = Presence { seen_at_ms: self.store.clock.now_ms(), ttl_ms };
        if listing.is_some() {
            let row = presences::Model {
                agent_id: edit.key.id.to_string(),
                seen_at_ms: presence.seen_at_ms,
                ttl_ms,
                expires_at_ms: presence.expires_at_ms(),
            };
            bulk::upsert(&self.db, &[row]).await?;
        }
        let mut sources = Sources::default();
        if let Some(edited) = edit.edits.get(&edit.key) {
            edited.listing = listing;
            sources.clone_from(edited);
        }
        Ok(SavedListing { effect: self.save(edit.edits).await?.pop(), sources, presence })
    }

    /// Registers an agent without a lease, in place of whatever has its key.
    pub async fn put_listing(&mut self, key: &AgentKey, listing: Listing) -> Result<Option<Effect>> {
        let edit = self.load_listing(key).await?;
        let listing = listing.succeeding(edit.current.as_ref(), self.store.clock.now_ms());
        Ok(self.save_listing(edit, Some(listing), None).await?.effect)
    }

    /// Counts a published agent among the listings, or ceases to, so that one limit holds for both.
    pub async fn count_as_listing(&self, key: &AgentKey, counts: bool) -> Result<()> {
        let row = [presences::Model {
            agent_id: key.id.to_string(),
            seen_at_ms: self.store.clock.now_ms(),
            ..Default::default()
        }];
        match (key.chain_id, counts) {
            (0, true) => bulk::upsert(&self.db, &row).await,
            (0, false) => bulk::delete(&self.db, &row).await,
            _ => Ok(()),
        }
    }

    pub async fn count_listings(&self) -> Result<u64> {
        Ok(presences::Entity::find().count(&self.db).await?)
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

impl Store {
    /// Removes the agents whose lease has ended.
    pub async fn expire_leases(&self) -> Result<()> {
        let lapsed =
            presences::Entity::find().filter(presences::Column::ExpiresAtMs.lte(self.clock.now_ms())).limit(1000);
        while lapsed.clone().one(&self.reader).await?.is_some() {
            let mut txn = self.begin().await?;
            let rows = lapsed.clone().all(&txn.db).await?;
            let keys = rows.iter().map(|row| stored_key(0, &row.agent_id));
            txn.edit_each(keys.collect::<Result<_>>()?, |_, sources| sources.listing = None).await?;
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
        rows.iter().map(|row| Ok((stored_key(0, &row.agent_id)?, Presence::from_row(row)))).collect()
    }
}
