//! A page of agents as the JSON of one registry protocol.

use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::App;
use super::output::response_too_large;
use crate::catalogue::budget::{Lane, Permit, Reservation};
use crate::catalogue::error::{Kind, Result};

pub fn render(row: impl Serialize) -> Result<Box<RawValue>> {
    serde_json::value::to_raw_value(&row).map_err(|error| Kind::Internal.because(error.to_string()))
}

pub struct Rows {
    rows: Vec<Arc<RawValue>>,
    _reservation: Reservation,
}

impl Rows {
    /// Makes one row at a time, so that a page is never in memory but as its JSON.
    pub async fn of<T: Send + 'static>(
        app: &App,
        permit: &Permit,
        items: Vec<T>,
        row_of: fn(&T) -> Result<Arc<RawValue>>,
    ) -> Result<Self> {
        let limit = app.settings().server.max_response_bytes;
        let permit = permit.in_lane(Lane::of_rows(items.len()));
        permit.run(Self::rendered(permit.clone(), limit, items, row_of)).await
    }

    async fn rendered<T>(
        permit: Permit,
        limit: usize,
        items: Vec<T>,
        row_of: fn(&T) -> Result<Arc<RawValue>>,
    ) -> Result<Self> {
        let reservation = permit.reservation();
        let mut rows = Vec::with_capacity(items.len());
        let mut bytes = 0;
        for item in items {
            let row = row_of(&item)?;
            bytes += row.get().len();
            if bytes > limit {
                return Err(response_too_large(limit));
            }
            reservation.add(row.get().len())?;
            rows.push(row);
            permit.pause().await;
        }
        Ok(Self { rows, _reservation: reservation })
    }
}

impl Serialize for Rows {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.rows.serialize(to)
    }
}
