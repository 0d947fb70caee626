//! The MCP servers that have entered or left a view.

use std::collections::HashSet;

use tokio_util::sync::CancellationToken;

use super::budget::Permit;
use super::error::Result;
use super::{Catalogue, ListedServer};
use crate::agent::{Facet, Filter, Number, Search};
use crate::derived::StoreFollower;
use crate::derived::servers::ListedServers;

const MOST_NAMED_SERVERS: usize = 500;

impl Catalogue {
    /// Follows the log up to now. `views` are all of them, by name.
    pub async fn note_listed_servers(&self, views: Vec<(String, Filter)>, stop: &CancellationToken) -> Result<()> {
        Ok(ListedServers { views, now: self.clock().now() }.catch_up(&self.store, stop).await?)
    }

    /// The servers that were written since a time, or that have entered the view since. Where many have, it is all.
    pub async fn changed_servers(&self, view: &str, since: i64) -> Result<Filter> {
        let entered = self.store.entered_servers(view, since, MOST_NAMED_SERVERS + 1).await?;
        if entered.len() > MOST_NAMED_SERVERS {
            return Ok(Filter::default());
        }
        Ok(Filter::Any(vec![Filter::at_least(Number::StoredAt, since), Filter::has_any(Facet::ServerName, entered)]))
    }

    /// Up to `limit` that have gone since a time, after the name `after`. Also gives the name to go on from, if there are more.
    pub async fn gone_servers(
        &self,
        permit: &Permit,
        (view, filter): (&str, &Filter),
        since: i64,
        after: &str,
        limit: usize,
    ) -> Result<(Vec<ListedServer>, Option<String>)> {
        let mut gone = self.store.gone_servers(view, since, after, limit + 1).await?;
        let has_more = gone.len() > limit;
        gone.truncate(limit);
        let next = has_more.then(|| gone.last().map_or(after, |last| &last.name).to_owned());
        // An agent of another source may still be served under the same name.
        let named = Filter::has_any(Facet::ServerName, gone.iter().map(|server| &server.name));
        let search =
            Search { filter: Filter::All(vec![filter.clone(), named]), first: 2 * gone.len(), ..Search::default() };
        let mut served = HashSet::new();
        for hit in self.search(permit, search).await?.hits {
            served.extend(hit.agent()?.server_name.clone());
        }
        gone.retain(|server| !served.contains(&server.name));
        Ok((gone, next))
    }
}
