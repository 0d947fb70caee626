//! Reputation by tag and by chosen reviewers. The index has only what an agent's ratings add up to.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::error::Result;
use super::{AgentChange, Catalogue, Hit, Snapshot, check_list_length};
use crate::agent::{Account, Agent, AgentKey, Facet, Filter, Flag, Matcher, Search, TagTotal, median};

const SHOWN_TAGS: usize = 100;

/// The reviewers whom a caller trusts.
pub struct Reviewers(Vec<Account>);

impl Reviewers {
    pub fn parse(addresses: &[String]) -> Result<Self> {
        check_list_length("reviewers", addresses.len())?;
        Ok(Self(addresses.iter().map(|address| Account::parse(address)).collect()))
    }

    /// Each once.
    fn on_chain(&self, chain_id: i64) -> Vec<String> {
        let usable = self
            .0
            .iter()
            .filter(|account| account.is_ethereum_address() && account.chain_id.is_none_or(|named| named == chain_id));
        Vec::from_iter(usable.map(|account| account.address.clone()).collect::<BTreeSet<_>>())
    }
}

pub struct Rating {
    pub reviewer_count: i64,
    pub median: Option<f64>,
}

impl Catalogue {
    pub async fn rating(&self, agent: &Agent, reviewers: Option<&Reviewers>) -> Result<Rating> {
        let Some(reviewers) = reviewers.filter(|_| agent.reviewer_count > 0) else {
            return Ok(Rating { reviewer_count: agent.reviewer_count, median: agent.rating });
        };
        let means = self.store.reviewer_means(&agent.key, &reviewers.on_chain(agent.key.chain_id)).await?;
        Ok(Rating { reviewer_count: means.len() as i64, median: median(means) })
    }

    /// The commonest tag first.
    pub async fn tag_totals(&self, agent: &Agent, reviewers: Option<&Reviewers>) -> Result<Vec<TagTotal>> {
        if agent.score(|scores| scores.feedback_count).unwrap_or(0) == 0 {
            return Ok(Vec::new());
        }
        let wanted = reviewers.map(|reviewers| reviewers.on_chain(agent.key.chain_id));
        Ok(self.store.tag_totals(&agent.key, wanted.as_deref(), SHOWN_TAGS).await?)
    }

    /// The filter as it must be to test the agent of this change in memory.
    pub async fn filter_for<'a>(&self, filter: &'a Filter, change: &AgentChange) -> Result<Cow<'a, Filter>> {
        let mut sides = change.before.iter().chain(change.after.as_ref().map(|(agent, _)| &**agent));
        let mut filter = Cow::Borrowed(filter);
        if sides.any(|agent| Flag::HasUnlistedReviewers.is_set(agent)) && !named_reviewers(&filter).is_empty() {
            self.complete_for(std::slice::from_ref(&change.key), filter.to_mut()).await?;
        }
        Ok(filter)
    }

    /// The index lists only some reviewers of the few agents that have very many. This looks the others up.
    pub(super) async fn complete_reviewers(&self, snapshot: &Snapshot, filter: &mut Filter) -> Result<()> {
        if named_reviewers(filter).is_empty() {
            return Ok(());
        }
        let with_unlisted =
            Search { filter: Filter::flag(Flag::HasUnlistedReviewers, true), first: usize::MAX, ..Search::default() };
        let agents: Vec<AgentKey> = snapshot
            .search(&with_unlisted, None, &Default::default())?
            .hits
            .iter()
            .map(Hit::key)
            .collect::<Result<_, _>>()?;
        self.complete_for(&agents, filter).await
    }

    /// Makes the filter's conditions on reviewers hold for those of these agents that the reviewers have rated.
    async fn complete_for(&self, agents: &[AgentKey], filter: &mut Filter) -> Result<()> {
        let rated = self.store.rated_by(agents, &named_reviewers(filter)).await?;
        filter.replace_leaves(&|leaf| {
            let Filter::Has(Facet::Reviewer, matcher) = leaf else { return None };
            let by_this_one =
                rated.iter().filter(|(agent, reviewer)| matcher.accepts(reviewer, &agent.chain_id.to_string()));
            Some(Filter::Any(by_this_one.map(|(agent, _)| Filter::key(agent)).chain([leaf.clone()]).collect()))
        });
        Ok(())
    }
}

fn named_reviewers(filter: &Filter) -> Vec<String> {
    let mut addresses = Vec::new();
    filter.visit_leaves(&mut |leaf| {
        if let Filter::Has(Facet::Reviewer, Matcher::Key(address) | Matcher::Exact(address, _)) = leaf
            && Account::parse(address).is_ethereum_address()
        {
            addresses.push(address.clone());
        }
    });
    addresses
}
