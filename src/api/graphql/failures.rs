//! `failingFetches`: the addresses and agents behind one of the groups in `status.failures`.

use async_graphql::{Context, ID, Object, SimpleObject};

use super::engine::charges::charge_list;
use super::engine::lists::List;
use super::{Scope, app};
use crate::catalogue::error::{Result, bad_input};
use crate::catalogue::{self, FetchPlace};
use crate::text::printable::excerpt;

/// An address whose last fetch failed, with one agent that leads to it.
#[derive(SimpleObject)]
struct FailingFetch {
    /// The agent, as `CHAIN:AGENTID`.
    agent_key: ID,
    /// What was sought: `registration`, `card`, `mcp`, `probe`, `domain`, `keys`, `controller`, or an A2A probe such as `a2a-jsonrpc`.
    kind: String,
    /// Where it was sought.
    address: String,
    /// Why the last attempt failed.
    error: Option<String>,
    /// Give it as `after` to go on from here.
    cursor: String,
}

impl From<catalogue::FailingFetch> for FailingFetch {
    fn from(catalogue::FailingFetch { place, target, error }: catalogue::FailingFetch) -> Self {
        Self {
            agent_key: place.agent.to_string().into(),
            kind: target.kind.name().to_owned(),
            address: target.address,
            error,
            cursor: format!("{}:{}", place.fetch_id, place.agent),
        }
    }
}

fn read_cursor(cursor: &str) -> Result<FetchPlace> {
    let read = || {
        let (fetch_id, agent) = cursor.split_once(':')?;
        Some(FetchPlace { fetch_id: fetch_id.parse().ok()?, agent: agent.parse().ok()? })
    };
    read().ok_or_else(|| bad_input(format!("`after` is not a cursor that this field gave: `{}`", excerpt(cursor))))
}

#[derive(Default)]
pub struct FailureQuery;

#[Object]
impl FailureQuery {
    /// The fetches of one group in `status.failures`, each once for every agent that leads to it.
    async fn failing_fetches(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The group's `host`.")] host: String,
        #[graphql(desc = "The group's `cause`.")] cause: String,
        #[graphql(desc = "The page size; 100 by default.")] first: Option<i64>,
        #[graphql(desc = "The last `cursor` of the page before.")] after: Option<String>,
    ) -> Result<List<FailingFetch>> {
        let first = app(ctx).catalogue.page_size("first", first, 100)?;
        let after = after.as_deref().map(read_cursor).transpose()?;
        let _turn = Scope::of(ctx).store_turn.lock().await;
        let found = app(ctx).catalogue.failing_fetches(&host, &cause, after.as_ref(), first).await?;
        let fetches: Vec<FailingFetch> = found.into_iter().map(Into::into).collect();
        let text_bytes = |fetch: &FailingFetch| {
            2 * fetch.cursor.len() + fetch.address.len() + fetch.error.as_ref().map_or(0, String::len)
        };
        charge_list(ctx, fetches.len(), fetches.iter().map(text_bytes).sum())?;
        Ok(fetches.into())
    }
}
