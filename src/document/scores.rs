//! Which counts of feedback and validations hold: the chain's or the imported ones?

use alloy_primitives::I256;

use crate::agent::{ChainState, Scores};

/// A chain that was followed from a later block has seen only a part, so larger imported counts stand.
pub fn scores(chain: Option<&ChainState>, imported: Option<&Scores>) -> Option<Scores> {
    let Some(chain) = chain else { return imported.cloned() };
    let mut scores = imported.cloned().unwrap_or_default();
    let knows_more =
        |seen: i64, imported: Option<i64>| chain.is_complete() || imported.is_none_or(|count| seen > count);

    let reputation = &chain.reputation;
    if knows_more(reputation.count, scores.feedback_count) {
        let mean = reputation.sum.checked_div(I256::try_from(reputation.count).unwrap_or_default());
        let keeps_imported_mean = mean.is_none() && !chain.is_complete();
        scores.feedback_count = Some(reputation.count);
        if !keeps_imported_mean {
            // Going through decimal text rounds once, so that a lone 99.77 reads back as 99.77.
            scores.feedback_average_score = mean.and_then(|mean| format!("{mean}e-18").parse().ok());
        }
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
