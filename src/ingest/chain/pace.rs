//! How many blocks to ask a node for at once. A refused call is charged too, so a cap is found by
//! halving, and then tested only rarely.

use super::provider_errors::RpcError;

const FIRST_BLOCKS: i64 = 500;
const MOST_BLOCKS: i64 = 1_000_000;
/// Keeps the ranges in flight small in memory.
const WANTED_LOGS: i64 = 4000;
/// A refusal may have come from a crowded stretch and not from a fixed cap, so more is tried again
/// after this many answers. Each further refusal doubles the number.
const FIRST_PATIENCE: u32 = 32;
const MOST_PATIENCE: u32 = 1024;

pub struct Pace {
    blocks: i64,
    widest_answered: i64,
    narrowest_refused: Option<i64>,
    answers: u32,
    patience: u32,
    has_just_failed: bool,
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            blocks: FIRST_BLOCKS,
            widest_answered: 0,
            narrowest_refused: None,
            answers: 0,
            patience: FIRST_PATIENCE,
            has_just_failed: false,
        }
    }
}

impl Pace {
    pub fn blocks(&self) -> i64 {
        self.blocks
    }

    /// Whether the next range may well be refused, so that it should go alone.
    pub fn is_trying(&self) -> bool {
        self.blocks > self.widest_answered && (self.widest_answered == 0 || self.narrowest_refused.is_some())
    }

    /// The width that the node is known to keep to, if there is one.
    pub fn cap(&self) -> Option<i64> {
        self.narrowest_refused.filter(|_| self.widest_answered > 0).map(|refused| refused - 1)
    }

    pub fn answered(&mut self, blocks: i64, logs: usize) {
        self.has_just_failed = false;
        self.answers = self.answers.saturating_add(1);
        self.widest_answered = self.widest_answered.max(blocks);
        if self.narrowest_refused.is_some_and(|refused| refused <= blocks) {
            (self.narrowest_refused, self.patience) = (None, FIRST_PATIENCE);
        }
        let allowed = match self.narrowest_refused {
            None => self.blocks.max(2 * blocks),
            Some(refused) if self.answers >= self.patience => refused.max(2 * self.widest_answered),
            Some(refused) => self.below(refused).max(self.blocks.min(refused - 1)),
        };
        let fitting = if logs == 0 { MOST_BLOCKS } else { blocks * WANTED_LOGS / logs as i64 };
        self.blocks = allowed.min(fitting).clamp(1, MOST_BLOCKS);
    }

    /// Succeeds if fewer blocks are worth asking for at once. Otherwise it gives the error to act on.
    pub fn failed(&mut self, blocks: i64, error: RpcError) -> Result<(), RpcError> {
        let is_suspect = blocks > self.widest_answered || self.has_just_failed;
        self.has_just_failed = true;
        match error {
            RpcError::TooLarge { suggested_blocks, .. } if blocks > 1 => self.refused(blocks, suggested_blocks),
            // A wording that we do not know may also mean that the range was too much.
            RpcError::OverSomeLimit(_) | RpcError::Rejected(_) if blocks > 1 && is_suspect => {
                self.refused(blocks, None)
            }
            RpcError::OverSomeLimit(_) if !is_suspect => {}
            // So may a time-out, but it is too slow to find out in one go.
            RpcError::Failed(_) if blocks > 1 && is_suspect => {
                self.refused(blocks, None);
                return Err(error);
            }
            error if blocks == 1 && error.is_refusal() => {
                // The width was not the cause.
                *self = Self { blocks: 1, ..Self::default() };
                return Err(if let RpcError::OverSomeLimit(message) = error {
                    RpcError::Disabled(message)
                } else {
                    error
                });
            }
            error => return Err(error),
        }
        Ok(())
    }

    fn refused(&mut self, blocks: i64, suggested: Option<i64>) {
        if self.answers >= self.patience && self.narrowest_refused.is_some() {
            self.patience = (2 * self.patience).min(MOST_PATIENCE);
        }
        let suggested = suggested.filter(|suggested| *suggested < blocks);
        let refused = suggested.map_or(blocks, |suggested| suggested + 1).min(self.narrowest_refused.unwrap_or(blocks));
        if self.widest_answered >= refused {
            self.widest_answered = 0;
        }
        (self.narrowest_refused, self.answers) = (Some(refused), 0);
        self.blocks = if suggested.is_some() { refused - 1 } else { self.below(refused) }.max(1);
    }

    /// Halfway to a refused width, until the gain is no longer worth a call.
    fn below(&self, refused: i64) -> i64 {
        let step = (refused - self.widest_answered) / 2;
        self.widest_answered + if step > self.widest_answered / 64 { step } else { 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The calls that it takes to read `total` blocks from a node with a cap.
    fn calls_to_read(pace: &mut Pace, total: i64, cap: i64, states_cap: bool) -> i64 {
        let mut read = 0;
        let mut calls = 0;
        while read < total {
            let blocks = pace.blocks();
            calls += 1;
            if blocks <= cap {
                pace.answered(blocks, 0);
                read += blocks;
            } else {
                let refusal =
                    RpcError::TooLarge { message: String::new(), suggested_blocks: states_cap.then_some(cap) };
                pace.failed(blocks, refusal).unwrap();
            }
        }
        calls
    }

    #[test]
    fn any_cap_costs_little_more_than_one_call_for_each_range() {
        for cap in [1, 2, 10, 100, 800, 1000, 2048, 10_000, 50_000] {
            for states_cap in [true, false] {
                let calls = calls_to_read(&mut Pace::default(), 500 * cap, cap, states_cap);
                assert!(calls <= 540, "{calls} calls for 500 ranges of {cap}");
            }
        }
    }

    #[test]
    fn it_grows_again_after_a_crowded_stretch_and_shrinks_for_many_logs() {
        let mut pace = Pace::default();
        calls_to_read(&mut pace, 100, 10, true);
        assert!(calls_to_read(&mut pace, 10_000_000, MOST_BLOCKS, true) < 60);
        pace.answered(80, 16_000);
        assert_eq!(pace.blocks(), 20);
    }

    #[test]
    fn a_limit_that_even_one_block_is_over_means_no_logs() {
        let mut pace = Pace::default();
        let over_limit = || RpcError::OverSomeLimit("limit exceeded".to_owned());
        let error = std::iter::repeat_with(|| pace.failed(pace.blocks(), over_limit())).take(12).find_map(Result::err);
        assert_eq!(error, Some(RpcError::Disabled("limit exceeded".to_owned())));
    }
}
