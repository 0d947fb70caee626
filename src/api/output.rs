//! A JSON response body that refuses to grow past the limit.

use std::convert::Infallible;
use std::io::{self, Write};

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde::ser::{Error as _, SerializeSeq};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use crate::catalogue::error::{Kind, RequestError, Result};

/// A large body is kept in pieces, since one buffer would need three times its size while it doubles.
const PIECE_BYTES: usize = 4 << 20;

pub fn response_too_large(limit: usize) -> RequestError {
    Kind::OverLimit.because(format!(
        "the response would be larger than the limit of {limit} bytes; ask for fewer agents or fields"
    ))
}

pub struct Output {
    full_pieces: Vec<Vec<u8>>,
    last_piece: Vec<u8>,
    length: usize,
    limit: usize,
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.length + bytes.len() > self.limit {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        if self.last_piece.len() + bytes.len() > PIECE_BYTES {
            self.begin_piece();
        }
        self.length += bytes.len();
        self.last_piece.extend_from_slice(bytes);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Output {
    pub fn new(limit: usize) -> Self {
        Self { full_pieces: Vec::new(), last_piece: Vec::with_capacity(8192), length: 0, limit }
    }

    pub fn append(&mut self, value: &impl Serialize) -> Result<()> {
        serde_json::to_writer(&mut *self, value).map_err(|error| {
            if error.is_io() { response_too_large(self.limit) } else { Kind::Internal.because(error.to_string()) }
        })
    }

    pub fn punctuate(&mut self, mark: u8) -> Result<()> {
        self.write_all(&[mark]).map_err(|_| response_too_large(self.limit))
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    #[cold]
    fn begin_piece(&mut self) {
        self.full_pieces.push(std::mem::replace(&mut self.last_piece, Vec::with_capacity(PIECE_BYTES)));
    }
}

impl IntoResponse for Output {
    fn into_response(self) -> Response {
        let json = [(header::CONTENT_TYPE, "application/json")];
        if self.full_pieces.is_empty() {
            return (json, self.last_piece).into_response();
        }
        let pieces = self.full_pieces.into_iter().chain([self.last_piece]).map(Ok::<_, Infallible>);
        let body = Body::from_stream(futures_util::stream::iter(pieces));
        (json, [(header::CONTENT_LENGTH, self.length)], body).into_response()
    }
}

pub fn render(row: impl Serialize) -> Result<Box<RawValue>> {
    serde_json::value::to_raw_value(&row).map_err(|error| Kind::Internal.because(error.to_string()))
}

/// Makes and writes one row at a time, so that a page is never in memory but as its JSON.
pub fn write_rows<S: Serializer>(to: S, rows: impl Iterator<Item = Result<impl Serialize>>) -> Result<S::Ok, S::Error> {
    let mut list = to.serialize_seq(None)?;
    for row in rows {
        list.serialize_element(&row.map_err(|error| S::Error::custom(error.message))?)?;
    }
    list.end()
}
