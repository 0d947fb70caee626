//! A page of agents as the JSON of one registry protocol.

use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::App;
use super::output::response_too_large;
use crate::catalogue::budget::{Held, pause};
use crate::catalogue::error::{Kind, Result};

pub fn render(row: impl Serialize) -> Result<Box<RawValue>> {
    serde_json::value::to_raw_value(&row).map_err(|error| Kind::Internal.because(error.to_string()))
}

pub struct Rows {
    rows: Vec<Arc<RawValue>>,
    _held: Held,
}

impl Rows {
    /// Makes one row at a time, so that a page is never in memory but as its JSON.
    pub async fn of<T: Sync>(app: &App, items: &[T], row_of: fn(&T) -> Result<Arc<RawValue>>) -> Result<Self> {
        let limit = app.settings().server.max_response_bytes;
        let (mut rows, mut bytes, held) = (Vec::with_capacity(items.len()), 0, Held::nothing());
        for item in items {
            let row = row_of(item)?;
            bytes += row.get().len();
            if bytes > limit {
                return Err(response_too_large(limit));
            }
            held.add(row.get().len())?;
            rows.push(row);
            pause().await;
        }
        Ok(Self { rows, _held: held })
    }
}

impl Serialize for Rows {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.rows.serialize(to)
    }
}
