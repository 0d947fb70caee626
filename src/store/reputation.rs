//! Reads the sums of feedback, for all reviewers or for those that a caller trusts.

use std::collections::{BTreeMap, BTreeSet};

use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};

use super::entities::{reviewers, tag_totals};
use super::keys::stored_key;
use super::tallying::EVERYONE;
use super::{Result, Store, Txn, bulk};
use crate::agent::{AgentKey, TagTotal, Total};

/// Anyone can make up tags, so only the commonest are read.
const MAX_TAG_ROWS: u64 = 5000;

impl Store {
    /// The mean rating of each of these reviewers who has rated the agent.
    pub async fn reviewer_means(&self, agent: &AgentKey, wanted: &[String]) -> Result<Vec<f64>> {
        use reviewers::Column;
        let of_agent = reviewers::Entity::find()
            .filter(Column::AgentId.eq(agent.id.to_string()))
            .filter(Column::ChainId.eq(agent.chain_id));
        Ok(bulk::find_in(&self.reader, of_agent, Column::Reviewer, wanted)
            .await?
            .into_iter()
            .map(|row| row.mean)
            .collect())
    }

    /// Those of the agents that one of these reviewers has rated, each with that reviewer.
    pub async fn rated_by(&self, agents: &[AgentKey], wanted: &[String]) -> Result<Vec<(AgentKey, String)>> {
        use reviewers::Column;
        let ids: BTreeSet<String> = agents.iter().map(|agent| agent.id.to_string()).collect();
        let mut found = Vec::new();
        for ids in Vec::from_iter(ids).chunks(bulk::ROWS_PER_STATEMENT) {
            let chains: BTreeSet<i64> = agents.iter().map(|agent| agent.chain_id).collect();
            let of_agents = reviewers::Entity::find()
                .filter(Column::AgentId.is_in(ids.iter().cloned()))
                .filter(Column::ChainId.is_in(chains));
            for row in bulk::find_in(&self.reader, of_agents, Column::Reviewer, wanted).await? {
                found.push((stored_key(row.chain_id, &row.agent_id)?, row.reviewer));
            }
        }
        Ok(found)
    }

    /// The agent's commonest tags, the commonest first: from these reviewers, or else from all.
    pub async fn tag_totals(&self, agent: &AgentKey, wanted: Option<&[String]>, first: usize) -> Result<Vec<TagTotal>> {
        use tag_totals::Column;
        let everyone = [EVERYONE.to_owned()];
        let of_agent = tag_totals::Entity::find()
            .filter(Column::AgentId.eq(agent.id.to_string()))
            .filter(Column::ChainId.eq(agent.chain_id));
        let limit = if wanted.is_some() { MAX_TAG_ROWS } else { first as u64 };
        let commonest = of_agent.order_by_desc(Column::Entries).order_by_asc(Column::TagDigest).limit(limit);
        let mut by_tag: BTreeMap<String, Total> = BTreeMap::new();
        for row in bulk::find_in(&self.reader, commonest, Column::Reviewer, wanted.unwrap_or(&everyone)).await? {
            let TagTotal { tag, total } = serde_json::from_str(&row.total)?;
            by_tag.entry(tag).or_default().add(total);
        }
        let mut totals: Vec<TagTotal> = by_tag.into_iter().map(|(tag, total)| TagTotal { tag, total }).collect();
        totals.sort_by_key(|tag| -tag.total.count);
        totals.truncate(first);
        Ok(totals)
    }
}

impl Txn<'_> {
    pub(super) async fn forget_reputation(&self, agent: &AgentKey) -> Result<()> {
        let id = agent.id.to_string();
        let by_reviewer = reviewers::Entity::delete_many().filter(reviewers::Column::AgentId.eq(&id));
        by_reviewer.filter(reviewers::Column::ChainId.eq(agent.chain_id)).exec(&self.db).await?;
        let by_tag = tag_totals::Entity::delete_many().filter(tag_totals::Column::AgentId.eq(&id));
        by_tag.filter(tag_totals::Column::ChainId.eq(agent.chain_id)).exec(&self.db).await?;
        Ok(())
    }
}
