//! Hides agents. A block is kept apart from the agents, so it outlives them.

use std::collections::HashSet;

use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter};

use super::entities::blocks;
use super::{Result, Store, bulk};
use crate::agent::{Account, AgentKey, CopyGroup, Sources};
use crate::document;

const AGENT: &str = "agent";
const HOST: &str = "host";
const OWNER: &str = "owner";
const COPY_GROUP: &str = "copy-group";

#[derive(Clone, Debug)]
pub enum Block {
    Agent(AgentKey),
    /// A lower-case host name, which covers its subdomains.
    Host(String),
    /// A token's holder or that holder's controller, on one chain or on all.
    Owner(Account),
    CopyGroup(CopyGroup),
}

impl Block {
    pub(super) fn row(&self) -> blocks::Model {
        let (kind, name) = match self {
            Self::Agent(key) => (AGENT, key.to_string()),
            Self::Host(host) => (HOST, host.clone()),
            Self::Owner(Account { chain_id: None, address }) => (OWNER, address.clone()),
            Self::Owner(Account { chain_id: Some(chain_id), address }) => (OWNER, format!("{chain_id}:{address}")),
            Self::CopyGroup(group) => (COPY_GROUP, group.to_string()),
        };
        blocks::Model { kind: kind.to_owned(), name }
    }
}

#[derive(Default)]
pub(super) struct Blocks {
    agents: HashSet<String>,
    hosts: HashSet<String>,
    owners: HashSet<String>,
    copy_groups: HashSet<String>,
}

impl Blocks {
    /// Those that could cover these agents.
    pub async fn load(db: &impl ConnectionTrait, keys: impl Iterator<Item = &AgentKey>) -> Result<Self> {
        if blocks::Entity::find().one(db).await?.is_none() {
            return Ok(Self::default());
        }
        let names: Vec<String> = keys.map(AgentKey::to_string).collect();
        let of_agents = blocks::Entity::find().filter(blocks::Column::Kind.eq(AGENT));
        let of_agents = bulk::find_in(db, of_agents, blocks::Column::Name, &names).await?;
        Ok(Self {
            agents: of_agents.into_iter().map(|row| row.name).collect(),
            hosts: names_of_kind(db, HOST).await?,
            owners: names_of_kind(db, OWNER).await?,
            copy_groups: names_of_kind(db, COPY_GROUP).await?,
        })
    }

    pub fn cover(&self, key: &AgentKey, sources: &Sources) -> bool {
        if !self.agents.is_empty() && self.agents.contains(&key.to_string()) {
            return true;
        }
        if !sources.has_source() || (self.hosts.is_empty() && self.owners.is_empty() && self.copy_groups.is_empty()) {
            return false;
        }
        let agent = document::assemble(key, sources).agent;
        let endpoints = agent.claims.endpoints.iter().map(|endpoint| &endpoint.url);
        let interfaces = agent.claims.interfaces.iter().map(|interface| &interface.url);
        let mut urls = endpoints.chain(interfaces).chain(sources.fetched.iter().map(|entry| &entry.target.address));
        let is_blocked_owner =
            |account: &String| self.owners.contains(account) || self.owners.contains(&Account::parse(account).address);
        urls.any(|url| is_on_host(url, &self.hosts))
            || agent.owner.iter().chain(&agent.owner_controller).any(is_blocked_owner)
            || [agent.copy_group, CopyGroup::by_letters(&agent.claims, &agent.hosts)]
                .iter()
                .any(|group| self.copy_groups.contains(&group.to_string()))
    }
}

/// Whether the URL's host is one of `hosts` or below one.
pub fn is_on_host(url: &str, hosts: &HashSet<String>) -> bool {
    let Some(url) = (!hosts.is_empty()).then(|| url::Url::parse(url).ok()).flatten() else { return false };
    let host = url.host_str().map(|host| host.trim_end_matches('.'));
    std::iter::successors(host, |host| Some(host.split_once('.')?.1)).any(|host| hosts.contains(host))
}

async fn names_of_kind(db: &impl ConnectionTrait, kind: &str) -> Result<HashSet<String>> {
    let rows = blocks::Entity::find().filter(blocks::Column::Kind.eq(kind)).all(db).await?;
    Ok(rows.into_iter().map(|row| row.name).collect())
}

impl Store {
    pub async fn blocked_hosts(&self) -> Result<HashSet<String>> {
        names_of_kind(&self.reader, HOST).await
    }

    /// Every block, as its kind and name.
    pub async fn blocks(&self) -> Result<Vec<(String, String)>> {
        let rows = blocks::Entity::find().all(&self.reader).await?;
        Ok(rows.into_iter().map(|row| (row.kind, row.name)).collect())
    }

    /// Sets or lifts blocks, and gives the number of agents that this hid or brought back.
    pub async fn set_blocks(&self, blocks: &[Block], is_blocked: bool) -> Result<usize> {
        let mut txn = self.begin().await?;
        let mut named = Vec::new();
        let mut needs_sweep = false;
        for block in blocks {
            if is_blocked {
                bulk::upsert(&txn.db, &[block.row()]).await?
            } else {
                bulk::delete(&txn.db, &[block.row()]).await?
            }
            match block {
                Block::Agent(key) => named.push(key.clone()),
                Block::Host(_) | Block::Owner(_) | Block::CopyGroup(_) => needs_sweep = true,
            }
        }
        let changed = txn.replan(named).await?;
        if needs_sweep {
            txn.begin_sweep().await?;
        }
        txn.commit().await?;
        Ok(changed + if needs_sweep { self.finish_sweep().await? } else { 0 })
    }
}
