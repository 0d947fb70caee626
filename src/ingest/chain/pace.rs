//! How many blocks to ask a node for at once: fewer after a refusal, more while all goes well.

const FIRST_BLOCKS: i64 = 500;
const MOST_BLOCKS: i64 = 1_000_000;
/// Keeps the ranges in flight small in memory.
const WANTED_LOGS: i64 = 4000;
/// A refusal may have come from a crowded stretch and not from a fixed cap, so it is tried again.
const SUCCESSES_BEFORE_RETRYING: u32 = 16;

pub struct Pace {
    blocks: i64,
    ceiling: i64,
    successes: u32,
}

impl Default for Pace {
    fn default() -> Self {
        Self { blocks: FIRST_BLOCKS, ceiling: MOST_BLOCKS, successes: 0 }
    }
}

impl Pace {
    pub fn blocks(&self) -> i64 {
        self.blocks
    }

    pub fn answered(&mut self, blocks: i64, logs: usize) {
        self.successes += 1;
        if self.successes.is_multiple_of(SUCCESSES_BEFORE_RETRYING) {
            self.ceiling = (self.ceiling * 2).min(MOST_BLOCKS);
        }
        let fitting = blocks * WANTED_LOGS / (logs as i64).max(1);
        self.blocks = fitting.min(self.blocks.max(blocks * 2)).clamp(1, self.ceiling);
    }

    pub fn refused(&mut self, blocks: i64, suggested: Option<i64>) {
        self.ceiling = suggested.filter(|suggested| *suggested < blocks).unwrap_or(blocks / 2).max(1);
        (self.blocks, self.successes) = (self.ceiling, 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_shrinks_on_refusal_and_grows_again() {
        let mut pace = Pace::default();
        pace.refused(500, Some(10));
        assert_eq!(pace.blocks(), 10);
        pace.refused(10, Some(10));
        assert_eq!(pace.blocks(), 5);
        (0..64).for_each(|_| pace.answered(pace.blocks(), 0));
        assert_eq!(pace.blocks(), 80);
        pace.answered(80, 16_000);
        assert_eq!(pace.blocks(), 20);
    }
}
