//! Bounds the memory of answers. Any number of small ones may be on their way, but only a few large ones.

use std::sync::{Arc, OnceLock};

use reqwest::Response;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::compression::{leftover_encoding, unpack};
use super::error::FetchError;
use crate::document::json;

const SMALL_ANSWER_BYTES: usize = 32 << 10;
const LARGE_ANSWERS: usize = 32;

#[derive(Clone)]
pub struct Places(Arc<Semaphore>);

impl Default for Places {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(LARGE_ANSWERS)))
    }
}

/// The room of one job. It lasts until the job's answer is stored.
pub struct Room {
    places: Places,
    /// Of one answer.
    pub limit: usize,
    place: OnceLock<OwnedSemaphorePermit>,
}

impl Room {
    pub fn new(places: &Places, limit: usize) -> Self {
        Self { places: places.clone(), limit, place: OnceLock::new() }
    }

    /// It never waits, since that time would count against the host.
    pub fn make(&self, bytes: usize) -> Result<(), FetchError> {
        if bytes > self.limit {
            return Err(FetchError::Unusable(format!("the document is larger than the limit of {} bytes", self.limit)));
        }
        if bytes > SMALL_ANSWER_BYTES && self.place.get().is_none() {
            let place = self.places.0.clone().try_acquire_owned().map_err(|_| FetchError::NoRoom)?;
            self.place.get_or_init(|| place);
        }
        Ok(())
    }

    pub async fn wait_for_large(&self) {
        if self.place.get().is_none()
            && let Ok(place) = self.places.0.clone().acquire_owned().await
        {
            self.place.get_or_init(|| place);
        }
    }

    pub async fn read_text(&self, mut response: Response) -> Result<String, FetchError> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            self.make(body.len() + chunk.len())?;
            body.extend_from_slice(&chunk);
        }
        if let Some(encoding) = leftover_encoding(&response) {
            body = unpack(&encoding, &body, self.limit + 1)?;
            self.make(body.len())?;
        }
        Ok(json::decode_text(&body))
    }
}
