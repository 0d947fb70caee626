//! The limits on a search, which are the same through every API.

use super::Catalogue;
use super::error::{Kind, Result};
use crate::limits;

impl Catalogue {
    /// `name` is what the caller calls the size.
    pub fn page_size(&self, name: &str, given: Option<i64>, default: usize) -> Result<usize> {
        let max = self.settings.server.max_page_size;
        let Some(given) = given else { return Ok(default.min(max)) };
        let kind = if given < 0 { Kind::BadInput } else { Kind::OverLimit };
        usize::try_from(given)
            .ok()
            .filter(|size| *size <= max)
            .ok_or_else(|| kind.because(format!("`{name}` must be between 0 and {max}, got {given}")))
    }
}

pub fn check_weight(weight: usize) -> Result<()> {
    let limit = limits::FILTER_WEIGHT;
    let message = || {
        format!(
            "the filters weigh {weight}, over the limit of {limit}: a value weighs 1, a path 5, a range 50 and a substring 500"
        )
    };
    if weight > limit { Err(Kind::OverLimit.because(message())) } else { Ok(()) }
}

pub fn check_list_length(name: &str, length: usize) -> Result<()> {
    let limit = limits::FILTER_VALUES;
    if length > limit {
        Err(Kind::OverLimit.because(format!("`{name}` has {length} values; the limit is {limit}")))
    } else {
        Ok(())
    }
}
