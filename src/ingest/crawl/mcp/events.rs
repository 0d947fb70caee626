//! The messages in an MCP server's event stream.

use std::num::NonZeroUsize;

use axum::body::Bytes;
use reqwest::Response;
use serde_json::Value;
use sse_core::{MessageEvent, SseDecoder, SseEvent};

use crate::document::json;
use crate::ingest::crawl::compression::leftover_encoding;
use crate::ingest::crawl::error::FetchError;
use crate::ingest::crawl::room::Room;

pub struct Events<'a> {
    /// `None` once all of it has been received.
    response: Option<Response>,
    room: &'a Room,
    decoder: SseDecoder,
    unread: Bytes,
    /// Since the last answer.
    received: usize,
}

impl<'a> Events<'a> {
    pub async fn new(response: Response, room: &'a Room) -> Result<Self, FetchError> {
        let (response, unread) = match leftover_encoding(&response) {
            Some(_) => (None, room.read_text(response).await?.into()),
            None => (Some(response), Bytes::new()),
        };
        // The room sets the limit.
        Ok(Self { response, room, decoder: SseDecoder::with_limit(NonZeroUsize::MAX), unread, received: 0 })
    }

    pub async fn next(&mut self) -> Result<MessageEvent, FetchError> {
        loop {
            while let Some(event) = self.decoder.next(&mut self.unread) {
                if let Ok(SseEvent::Message(message)) = event {
                    return Ok(message);
                }
            }
            let chunk = match &mut self.response {
                Some(response) => response.chunk().await?,
                None => None,
            };
            self.unread =
                chunk.ok_or_else(|| FetchError::Unusable("the event stream ended without an answer".to_owned()))?;
            self.received += self.unread.len();
            self.room.make(self.received)?;
        }
    }

    /// A server may send notifications first, and may keep the stream open afterwards. Some give the id back as text.
    pub async fn answer_to(&mut self, id: u64) -> Result<Value, FetchError> {
        loop {
            let message = json::parse(&self.next().await?.data).unwrap_or_default();
            if (message["id"] == id || message["id"] == id.to_string().as_str()) && message.get("method").is_none() {
                self.received = 0;
                return Ok(message);
            }
        }
    }
}
