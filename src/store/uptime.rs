//! How long each address was seen to be up, and down.
//!
//! A probe that agrees with the one before only moves the end of their span, so an address that never changes takes one row.

use sea_orm::sea_query::{Expr, ExprTrait, Func};
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QuerySelect};
use serde::{Deserialize, Serialize};

use super::entities::health_spans::{Column, Entity, Model};
use super::{Result, Store, bulk};
use crate::agent::{Target, Watched};

/// The newest span of an address, which its `FetchMemory` has too. Stored as JSON.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub starts_at: i64,
    /// When the last probe ceases to count, unless another has come.
    pub ends_at: i64,
    pub is_up: bool,
}

impl Span {
    /// The span after a probe that speaks for the time from `now` to `ends_at`.
    pub fn after(earlier: Option<Self>, is_up: bool, now: i64, ends_at: i64) -> Self {
        let continued = earlier.filter(|span| span.is_up == is_up && (span.starts_at..=span.ends_at).contains(&now));
        Self { starts_at: continued.map_or(now, |span| span.starts_at), ends_at, is_up }
    }
}

/// The rows to write when an address's newest span has gone from `earlier` to `later`.
pub(super) fn span_rows(target: &Target, earlier: Option<Span>, later: Option<Span>, now: i64) -> Vec<Model> {
    let is_over = |span: &Span| later.is_none_or(|later| later.starts_at != span.starts_at);
    let cut_short = earlier
        .filter(is_over)
        .filter(|span| span.ends_at > now)
        .map(|span| Span { ends_at: Ord::max(now, span.starts_at), ..span });
    let row = |Span { starts_at, ends_at, is_up }| Model { digest: target.digest(), starts_at, ends_at, is_up };
    cut_short.into_iter().chain(later).map(row).collect()
}

impl Store {
    /// The share of the observed time from `since` on in which these addresses were up. `None` if there is none.
    pub async fn uptime(&self, addresses: &[Watched], since: i64) -> Result<Option<f64>> {
        // The present second counts, so that the first probe gives a value.
        let end_of_now = self.clock.now() + 1;
        let (mut up, mut observed) = (0, 0);
        for address in addresses {
            let (since, until) = (Ord::max(since, address.since), address.until.unwrap_or(end_of_now));
            if until <= since {
                continue;
            }
            let overlaps = Condition::all()
                .add(ColumnTrait::lt(&Column::StartsAt, until))
                .add(ColumnTrait::gt(&Column::EndsAt, since));
            let end = Expr::from(Func::least([Expr::col(Column::EndsAt), Expr::val(until)]));
            let start = Func::greatest([Expr::col(Column::StartsAt), Expr::val(since)]);
            let seconds = Expr::from(Func::sum(end.sub(start))).cast_as("BIGINT");
            let spans = Entity::find().filter(ColumnTrait::eq(&Column::Digest, address.digest)).filter(overlaps);
            let sums = spans.select_only().column(Column::IsUp).expr(seconds).group_by(Column::IsUp);
            for (is_up, seconds) in sums.into_tuple::<(bool, i64)>().all(&self.reader).await? {
                observed += seconds;
                up += if is_up { seconds } else { 0 };
            }
        }
        Ok((observed > 0).then(|| up as f64 / observed as f64))
    }

    /// Deletes the spans that ended before `cutoff`.
    pub async fn prune_spans(&self, cutoff: i64) -> Result<()> {
        let ended = Entity::find().filter(ColumnTrait::lt(&Column::EndsAt, cutoff)).limit(2000);
        while let rows = ended.clone().all(&self.reader).await?
            && !rows.is_empty()
        {
            let txn = self.begin().await?;
            bulk::delete(&txn.db, &rows).await?;
            txn.commit().await?;
        }
        Ok(())
    }
}
