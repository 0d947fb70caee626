//! Which counts of feedback and validations hold: the chain's or the imported ones?

use crate::agent::{Scores, Sources};

/// A chain that was followed from a later block has seen only a part, so larger imported counts stand.
pub fn scores(sources: &Sources) -> Option<Scores> {
    let imported = sources.record().and_then(|imported| imported.scores.as_deref());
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
