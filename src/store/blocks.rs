//! Hides agents and hosts. A block is kept apart from the agents, so it outlives them.

use std::collections::HashSet;

use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter};

use super::entities::blocks;
use super::{Result, Store, Txn, bulk};
use crate::agent::AgentKey;
use crate::document;

const AGENT: &str = "agent";
const HOST: &str = "host";

#[derive(Clone, Debug)]
pub enum Block {
    Agent(AgentKey),
    /// A lower-case host name, which covers its subdomains.
    Host(String),
}

pub(super) struct Blocks {
    agents: HashSet<String>,
    hosts: HashSet<String>,
}

impl Blocks {
    pub fn cover(&self, key: &AgentKey, urls: &[String]) -> bool {
        let is_blocked_itself = !self.agents.is_empty() && self.agents.contains(&key.to_string());
        is_blocked_itself || urls.iter().any(|url| is_on_host(url, &self.hosts))
    }
}

/// Whether the URL's host is one of `hosts` or below one.
pub fn is_on_host(url: &str, hosts: &HashSet<String>) -> bool {
    let Some(url) = (!hosts.is_empty()).then(|| url::Url::parse(url).ok()).flatten() else { return false };
    let host = url.host_str().map(|host| host.trim_end_matches('.'));
    std::iter::successors(host, |host| Some(host.split_once('.')?.1)).any(|host| hosts.contains(host))
}

async fn hosts(db: &impl ConnectionTrait) -> Result<HashSet<String>> {
    let rows = blocks::Entity::find().filter(blocks::Column::Kind.eq(HOST)).all(db).await?;
    Ok(rows.into_iter().map(|row| row.name).collect())
}

impl Txn<'_> {
    pub(super) async fn blocks_for(&self, keys: impl Iterator<Item = &AgentKey>) -> Result<Blocks> {
        let mut found = Blocks { agents: HashSet::new(), hosts: HashSet::new() };
        if blocks::Entity::find().one(&self.db).await?.is_some() {
            let names: Vec<String> = keys.map(AgentKey::to_string).collect();
            let of_agents = blocks::Entity::find().filter(blocks::Column::Kind.eq(AGENT));
            let rows = bulk::find_in(&self.db, of_agents, blocks::Column::Name, &names).await?;
            found = Blocks { agents: rows.into_iter().map(|row| row.name).collect(), hosts: hosts(&self.db).await? };
        }
        Ok(found)
    }
}

impl Store {
    pub async fn blocked_hosts(&self) -> Result<HashSet<String>> {
        hosts(&self.reader).await
    }

    /// Every block, as its kind and name.
    pub async fn blocks(&self) -> Result<Vec<(String, String)>> {
        let rows = blocks::Entity::find().all(&self.reader).await?;
        Ok(rows.into_iter().map(|row| (row.kind, row.name)).collect())
    }

    /// Sets or lifts a block, and gives the number of agents that it hid or brought back.
    pub async fn set_block(&self, block: &Block, is_blocked: bool) -> Result<usize> {
        let (kind, name) = match block {
            Block::Agent(key) => (AGENT, key.to_string()),
            Block::Host(host) => (HOST, host.clone()),
        };
        let row = [blocks::Model { kind: kind.to_owned(), name }];
        let mut txn = self.begin().await?;
        if is_blocked {
            bulk::upsert(&txn.db, &row).await?
        } else {
            bulk::delete(&txn.db, &row).await?
        }
        let hosts = match block {
            Block::Agent(key) => {
                let changed = txn.replan(vec![key.clone()]).await?;
                return txn.commit().await.map(|_| changed);
            }
            Block::Host(host) => HashSet::from([host.clone()]),
        };
        txn.commit().await?;

        let (mut changed, mut last) = (0, None);
        loop {
            let page = self.scan(None, last.as_ref()).await?;
            let mut affected = Vec::new();
            for stored in &page {
                if document::plan(&stored.key, &stored.parse()?).urls.iter().any(|url| is_on_host(url, &hosts)) {
                    affected.push(stored.key.clone());
                }
            }
            if !affected.is_empty() {
                let mut txn = self.begin().await?;
                changed += txn.replan(affected).await?;
                txn.commit().await?;
            }
            let Some(stored) = page.last() else { return Ok(changed) };
            last = Some(stored.key.clone());
        }
    }
}
