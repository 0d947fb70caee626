//! Which counts of feedback and validations hold: the chain's or the imported ones?

use crate::agent::{Imported, Scores, Sources};

/// A chain that was followed from a later block has seen only a part, so larger imported counts stand.
pub fn scores(sources: &Sources, record: &Imported) -> Option<Scores> {
    let imported = record.scores.as_deref();
    let Some(chain) = &sources.chain else { return imported.cloned() };
    let mut scores = imported.cloned().unwrap_or_default();
    let knows_more =
        |seen: i64, imported: Option<i64>| chain.is_complete() || imported.is_none_or(|count| seen > count);

    if knows_more(chain.reputation.count, scores.feedback_count) {
        let imported_mean = scores.feedback_average_score.filter(|_| !chain.is_complete());
        scores.feedback_count = Some(chain.reputation.count);
        scores.feedback_average_score = sources.ratings.total.mean().or(imported_mean);
    }
    let imported_validations =
        [scores.validation_requested_count, scores.validation_completed_count, scores.validation_pending_count];
    if knows_more(chain.validations_requested, imported_validations.into_iter().flatten().max()) {
        scores.validation_requested_count = Some(chain.validations_requested);
        scores.validation_completed_count = Some(chain.validations_completed);
        scores.validation_pending_count = Some(chain.validations_requested - chain.validations_completed);
    }
    Some(scores)
}

/// The median rating and the number of reviewers, by the same rule.
pub fn rating(sources: &Sources, record: &Imported) -> (Option<f64>, i64) {
    let is_complete = sources.chain.as_ref().is_some_and(|chain| chain.is_complete());
    match record.reputation {
        Some(imported) if !is_complete && i64::from(imported.reviewer_count) > sources.ratings.reviewer_count => {
            (Some(imported.rating), imported.reviewer_count.into())
        }
        _ => (sources.ratings.median, sources.ratings.reviewer_count),
    }
}
