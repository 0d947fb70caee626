//! Keeps the sums of feedback in step with the feedback itself.
//!
//! It is told only which entries came and went, and does the same work for a reorg as for an event.
//! That work grows with the number of changes, and not with what the agent has already.

use std::collections::{BTreeMap, HashMap};

use sea_orm::sea_query::{Expr, ExprTrait};
use sea_orm::{ColumnTrait, EntityTrait, Order, QueryFilter, QueryOrder, QuerySelect};

use super::entities::{chain_records, reviewers, tag_totals};
use super::keys::stored_key;
use super::{Edits, Result, StoreError, Txn, bulk};
use crate::agent::{
    AgentKey, ChainRecord, Feedback, LISTED_REVIEWERS, Ratings, RecordBody, RecordKind, ReviewerPlace, Sources,
    TagTotal, Total,
};
use crate::text::digest::digest;

/// Stands for all reviewers in `tag_totals`.
pub(super) const EVERYONE: &str = "";

/// What some changes of feedback add to each sum.
#[derive(Default)]
pub(super) struct FeedbackChanges {
    /// By agent and reviewer.
    ratings: BTreeMap<AgentKey, BTreeMap<String, Total>>,
    /// By agent, reviewer and tag.
    tags: BTreeMap<(AgentKey, String, String), Total>,
}

impl FeedbackChanges {
    /// Any record may be given. Only feedback that is not revoked counts.
    pub fn add(&mut self, agent: &AgentKey, record: Option<&ChainRecord>) {
        if let Some(feedback) = in_force(record) {
            self.count(agent, feedback, Total::of(feedback));
        }
    }

    pub fn remove(&mut self, agent: &AgentKey, record: Option<&ChainRecord>) {
        if let Some(feedback) = in_force(record) {
            self.count(agent, feedback, Total::of(feedback).negated());
        }
    }

    fn count(&mut self, agent: &AgentKey, feedback: &Feedback, change: Total) {
        if feedback.is_rating() {
            self.ratings.entry(agent.clone()).or_default().entry(feedback.client.clone()).or_default().add(change);
        }
        for reviewer in [EVERYONE, &feedback.client] {
            self.tags.entry((agent.clone(), reviewer.to_owned(), feedback.tag1.clone())).or_default().add(change);
        }
    }
}

pub(super) fn in_force(record: Option<&ChainRecord>) -> Option<&Feedback> {
    match &record?.body {
        RecordBody::Feedback(feedback) if !feedback.is_revoked => Some(feedback),
        _ => None,
    }
}

fn reviewer_row(agent: &AgentKey, reviewer: &str) -> reviewers::Model {
    reviewers::Model {
        agent_id: agent.id.to_string(),
        chain_id: agent.chain_id,
        reviewer: reviewer.to_owned(),
        ..Default::default()
    }
}

/// One agent's ratings while its reviewers change.
struct Recount<'a> {
    ratings: &'a mut Ratings,
    /// How many reviewers come before the old middle.
    before_middle: i64,
    /// The new places of the reviewers that changed.
    changed: Vec<ReviewerPlace>,
}

impl Recount<'_> {
    fn change(&mut self, reviewer: &str, old_mean: Option<f64>, new_mean: Option<f64>) {
        for (mean, step) in [(old_mean, -1), (new_mean, 1)] {
            let Some(mean) = mean else { continue };
            let place = ReviewerPlace { mean, reviewer: reviewer.to_owned() };
            self.ratings.reviewer_count += step;
            if self.ratings.middle.as_ref().is_some_and(|middle| place < *middle) {
                self.before_middle += step;
            }
            if step > 0 {
                self.changed.push(place);
            }
        }
        let listed = &mut self.ratings.listed_reviewers;
        if new_mean.is_none() {
            listed.retain(|other| other != reviewer);
        } else if listed.len() < LISTED_REVIEWERS && !listed.iter().any(|other| other == reviewer) {
            listed.push(reviewer.to_owned());
        }
    }
}

impl Txn<'_> {
    /// Like [`Self::edit_each`], and adds up the feedback. `keys` must have every agent whose feedback changed.
    pub(super) async fn tally_and_edit(
        &mut self,
        mut changes: FeedbackChanges,
        mut keys: Vec<AgentKey>,
        mut edit: impl FnMut(&AgentKey, &mut Sources),
    ) -> Result<()> {
        self.tally_tags(changes.tags).await?;
        while let Some(mut edits) = self.load_next(&mut keys).await? {
            let of_batch = edits.iter_mut().filter_map(|(key, _)| changes.ratings.remove_entry(key)).collect();
            self.tally_ratings(of_batch, &mut edits).await?;
            edits.iter_mut().for_each(|(key, sources)| edit(key, sources));
            self.save(edits).await?;
        }
        Ok(())
    }

    async fn tally_ratings(
        &self,
        changes: BTreeMap<AgentKey, BTreeMap<String, Total>>,
        edits: &mut Edits,
    ) -> Result<()> {
        let wanted = changes
            .iter()
            .flat_map(|(agent, by_reviewer)| by_reviewer.keys().map(|reviewer| reviewer_row(agent, reviewer)));
        let mut stored: HashMap<(String, String), Total> = HashMap::new();
        for row in bulk::find_like::<reviewers::Entity>(&self.db, &Vec::from_iter(wanted)).await? {
            stored.insert(
                (format!("{}:{}", row.chain_id, row.agent_id), row.reviewer),
                serde_json::from_str(&row.total)?,
            );
        }

        let mut written = Vec::new();
        let mut deleted = Vec::new();
        let mut recounts = Vec::new();
        for (agent, sources) in edits.iter_mut() {
            let Some(by_reviewer) = changes.get(agent) else { continue };
            let before_middle = sources.ratings.middle_index();
            let mut recount = Recount { ratings: &mut sources.ratings, before_middle, changed: Vec::new() };
            for (reviewer, change) in by_reviewer {
                let old = stored.remove(&(agent.to_string(), reviewer.clone())).unwrap_or_default();
                let mut new = old;
                new.add(*change);
                recount.ratings.total.add(*change);
                recount.change(reviewer, old.mean(), new.mean());
                match new.mean() {
                    Some(mean) => written.push(reviewers::Model {
                        mean,
                        total: serde_json::to_string(&new)?,
                        ..reviewer_row(agent, reviewer)
                    }),
                    None => deleted.push(reviewer_row(agent, reviewer)),
                }
            }
            recounts.push((agent, recount));
        }
        bulk::delete(&self.db, &deleted).await?;
        bulk::upsert(&self.db, &written).await?;
        for (agent, recount) in recounts {
            self.find_median(agent, recount).await?;
        }
        Ok(())
    }

    async fn find_median(&self, agent: &AgentKey, recount: Recount<'_>) -> Result<()> {
        let Recount { ratings, before_middle, mut changed } = recount;
        let wanted = ratings.middle_index();
        // The reviewer in the middle, and the next one.
        let from_middle = match &ratings.middle {
            Some(old) if (changed.len() as i64) < ratings.reviewer_count => {
                if wanted >= before_middle {
                    self.reviewers_from(agent, old, Order::Asc, wanted - before_middle).await?
                } else {
                    let earlier = self.reviewers_from(agent, old, Order::Desc, before_middle - wanted - 1).await?;
                    let middle = earlier
                        .first()
                        .ok_or_else(|| StoreError::Unreadable(format!("the reviewers of {agent} do not add up")))?;
                    self.reviewers_from(agent, middle, Order::Asc, 0).await?
                }
            }
            _ => {
                changed.sort_by(|left, right| {
                    left.mean.total_cmp(&right.mean).then_with(|| left.reviewer.cmp(&right.reviewer))
                });
                changed.into_iter().skip(wanted as usize).take(2).collect()
            }
        };
        let upper = if ratings.reviewer_count % 2 == 0 { from_middle.last() } else { from_middle.first() };
        ratings.median = from_middle.first().zip(upper).map(|(lower, upper)| lower.mean.midpoint(upper.mean));
        ratings.middle = from_middle.into_iter().next();
        Ok(())
    }

    /// Two reviewers, after passing over `skip`: upwards from a place, or downwards from just below it.
    async fn reviewers_from(
        &self,
        agent: &AgentKey,
        place: &ReviewerPlace,
        order: Order,
        skip: i64,
    ) -> Result<Vec<ReviewerPlace>> {
        use reviewers::Column;
        let columns = Expr::tuple([Expr::col(Column::Mean), Expr::col(Column::Reviewer)]);
        let values = Expr::tuple([Expr::val(place.mean), Expr::val(place.reviewer.clone())]);
        let rows = reviewers::Entity::find()
            .filter(ColumnTrait::eq(&Column::AgentId, agent.id.to_string()))
            .filter(ColumnTrait::eq(&Column::ChainId, agent.chain_id))
            .filter(if order == Order::Asc { columns.gte(values) } else { columns.lt(values) })
            .order_by(Column::Mean, order.clone())
            .order_by(Column::Reviewer, order)
            .offset(skip.unsigned_abs())
            .limit(2);
        Ok(rows
            .all(&self.db)
            .await?
            .into_iter()
            .map(|row| ReviewerPlace { mean: row.mean, reviewer: row.reviewer })
            .collect())
    }

    async fn tally_tags(&self, changes: BTreeMap<(AgentKey, String, String), Total>) -> Result<()> {
        let row_of = |(agent, reviewer, tag): &(AgentKey, String, String)| tag_totals::Model {
            agent_id: agent.id.to_string(),
            chain_id: agent.chain_id,
            reviewer: reviewer.clone(),
            tag_digest: digest(tag) as i64,
            ..Default::default()
        };
        let wanted: Vec<tag_totals::Model> = changes.keys().map(row_of).collect();
        let found = bulk::find_like::<tag_totals::Entity>(&self.db, &wanted).await?;
        let stored: HashMap<_, _> = found
            .iter()
            .map(|row| ((&row.agent_id, row.chain_id, &row.reviewer, row.tag_digest), &row.total))
            .collect();
        let mut written = Vec::new();
        let mut deleted = Vec::new();
        for (((_, _, tag), mut total), row) in changes.into_iter().zip(&wanted) {
            if let Some(text) = stored.get(&(&row.agent_id, row.chain_id, &row.reviewer, row.tag_digest)) {
                total.add(serde_json::from_str::<TagTotal>(text)?.total);
            }
            match total.count {
                0 => deleted.push(row.clone()),
                entries => written.push(tag_totals::Model {
                    entries,
                    total: serde_json::to_string(&TagTotal { tag, total })?,
                    ..row.clone()
                }),
            }
        }
        bulk::delete(&self.db, &deleted).await?;
        bulk::upsert(&self.db, &written).await
    }

    /// For a catalogue that was stored before there were sums.
    pub(super) async fn tally_stored_feedback(&mut self) -> Result<()> {
        let all_feedback = chain_records::Entity::find()
            .filter(ColumnTrait::eq(&chain_records::Column::Kind, RecordKind::Feedback.name()));
        let mut last = None;
        loop {
            let mut rows = bulk::page_after(&self.db, all_feedback.clone(), last.as_ref(), 2000).await?;
            let mut changes = FeedbackChanges::default();
            for row in &rows {
                changes.add(&stored_key(row.chain_id, &row.agent_id)?, Some(&serde_json::from_str(&row.body)?));
            }
            let keys = changes.ratings.keys().cloned().collect();
            self.tally_and_edit(changes, keys, |_, _| {}).await?;
            last = rows.pop();
            if last.is_none() {
                return Ok(());
            }
        }
    }
}
