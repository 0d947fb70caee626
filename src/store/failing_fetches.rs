//! Which agents lie behind a group of failing fetches?

use std::collections::HashMap;

use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect, QueryTrait};

use super::entities::{fetch_links, fetches};
use super::fetches::{memory_of, target_of};
use super::keys::stored_key;
use super::{Result, Store, bulk};
use crate::agent::{AgentKey, Target};

const ROWS_PER_READ: usize = 16;

/// One agent's link to one fetch. Failing fetches are listed in this order.
#[derive(Clone, Debug)]
pub struct FetchPlace {
    pub fetch_id: i64,
    pub agent: AgentKey,
}

#[derive(Clone, Debug)]
pub struct FailingFetch {
    pub place: FetchPlace,
    pub target: Target,
    pub error: Option<String>,
}

impl Store {
    /// An address that several agents name is listed once for each of them.
    pub async fn failing_fetches(
        &self,
        host: &str,
        cause: &str,
        after: Option<&FetchPlace>,
        limit: usize,
    ) -> Result<Vec<FailingFetch>> {
        // PostgreSQL refuses a NUL, and no stored name has one.
        if host.contains('\0') || cause.contains('\0') {
            return Ok(Vec::new());
        }
        let hosts = [host.to_owned(), format!("{host}{}", Target::RETRIES)];
        let failing = fetches::Entity::find()
            .filter(fetches::Column::Host.is_in(hosts))
            .filter(fetches::Column::Cause.eq(cause))
            .select_only()
            .column(fetches::Column::Id);
        let links = fetch_links::Entity::find().filter(fetch_links::Column::FetchId.in_subquery(failing.into_query()));
        let last = after.map(|place| fetch_links::Model {
            fetch_id: place.fetch_id,
            chain_id: place.agent.chain_id,
            agent_id: place.agent.id.to_string(),
            is_behind: false,
        });
        let links = bulk::page_after(&self.scanner, links, last.as_ref(), limit as u64).await?;

        let mut ids: Vec<i64> = links.iter().map(|link| link.fetch_id).collect();
        ids.dedup();
        let mut failures: HashMap<i64, (Target, Option<String>)> = HashMap::new();
        // A row holds its last good document, so only a few are read at a time.
        for chunk in ids.chunks(ROWS_PER_READ) {
            for row in bulk::find_in(&self.scanner, fetches::Entity::find(), fetches::Column::Id, chunk).await? {
                failures.insert(row.id, (target_of(&row.target)?, memory_of(&row)?.outcome.error));
            }
        }
        let mut found = Vec::new();
        for link in links {
            let Some((target, error)) = failures.get(&link.fetch_id).cloned() else { continue };
            let place = FetchPlace { fetch_id: link.fetch_id, agent: stored_key(link.chain_id, &link.agent_id)? };
            found.push(FailingFetch { place, target, error });
        }
        Ok(found)
    }
}
