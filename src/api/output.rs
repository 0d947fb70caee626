//! JSON on its way to a client. It refuses to grow past the limit, and its memory counts against the budget
//! until the last of it has been sent.

use std::convert::Infallible;
use std::io::{self, Write};

use axum::body::{Body, Bytes};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use crate::catalogue::budget::{Permit, Reservation};
use crate::catalogue::error::{Kind, RequestError, Result};

const FIRST_CAPACITY: usize = 512;
/// A large body is kept in pieces, since one buffer would need three times its size while it doubles.
const PIECE_BYTES: usize = 64 << 10;

pub fn response_too_large(limit: usize) -> RequestError {
    Kind::OverLimit.because(format!(
        "the response would be larger than the limit of {limit} bytes; ask for fewer agents or fields"
    ))
}

struct Piece {
    bytes: Vec<u8>,
    reservation: Reservation,
}

impl Piece {
    fn empty(permit: &Permit) -> Self {
        Self { bytes: Vec::new(), reservation: permit.reservation() }
    }

    fn grow_to(&mut self, capacity: usize) -> Result<()> {
        self.reservation.add(capacity - self.bytes.capacity())?;
        self.bytes.reserve_exact(capacity - self.bytes.len());
        Ok(())
    }
}

impl AsRef<[u8]> for Piece {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

pub struct Output {
    permit: Permit,
    full_pieces: Vec<Bytes>,
    last_piece: Piece,
    length: usize,
    limit: usize,
    /// Why a write failed, which `io::Error` could not say.
    failure: Option<RequestError>,
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.push(bytes).map_err(|failure| {
            self.failure = Some(failure);
            io::ErrorKind::Other.into()
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Output {
    pub fn new(permit: &Permit, limit: usize) -> Self {
        Self {
            permit: permit.clone(),
            full_pieces: Vec::new(),
            last_piece: Piece::empty(permit),
            length: 0,
            limit,
            failure: None,
        }
    }

    pub fn append(&mut self, value: &impl Serialize) -> Result<()> {
        let written = serde_json::to_writer(&mut *self, value);
        written.map_err(|error| self.failure.take().unwrap_or_else(|| Kind::Internal.because(error.to_string())))
    }

    /// Adds text that is JSON already.
    #[inline]
    pub fn push(&mut self, json: &[u8]) -> Result<()> {
        let last = &self.last_piece.bytes;
        if self.length + json.len() > self.limit || last.len() + json.len() > last.capacity() {
            self.make_room(json.len())?;
        }
        self.length += json.len();
        self.last_piece.bytes.extend_from_slice(json);
        Ok(())
    }

    /// Adds a piece of another output. A large one is not copied.
    pub fn push_piece(&mut self, piece: Bytes) -> Result<()> {
        if piece.len() < PIECE_BYTES / 2 || self.length + piece.len() > self.limit {
            return self.push(&piece);
        }
        self.end_piece();
        self.length += piece.len();
        self.full_pieces.push(piece);
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.length
    }

    pub fn pieces(&self) -> impl Iterator<Item = &[u8]> {
        self.full_pieces.iter().map(AsRef::as_ref).chain([self.last_piece.as_ref()])
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    #[cold]
    fn make_room(&mut self, more: usize) -> Result<()> {
        if self.length + more > self.limit {
            return Err(response_too_large(self.limit));
        }
        let last = &self.last_piece.bytes;
        let needed = last.len() + more;
        if needed <= PIECE_BYTES {
            return self.last_piece.grow_to(needed.max(4 * last.capacity()).clamp(FIRST_CAPACITY, PIECE_BYTES));
        }
        self.end_piece();
        self.last_piece.grow_to(more.max(PIECE_BYTES))
    }

    fn end_piece(&mut self) {
        if !self.last_piece.bytes.is_empty() {
            self.full_pieces
                .push(Bytes::from_owner(std::mem::replace(&mut self.last_piece, Piece::empty(&self.permit))));
        }
    }

    pub fn into_pieces(mut self) -> Vec<Bytes> {
        self.end_piece();
        self.full_pieces
    }

    /// All of it in one buffer.
    pub fn joined(self) -> Result<Bytes> {
        if self.full_pieces.is_empty() {
            return Ok(Bytes::from_owner(self.last_piece));
        }
        let mut whole = Piece::empty(&self.permit);
        whole.grow_to(self.length)?;
        self.into_pieces().into_iter().for_each(|piece| whole.bytes.extend_from_slice(&piece));
        Ok(Bytes::from_owner(whole))
    }
}

impl IntoResponse for Output {
    fn into_response(self) -> Response {
        let json = [(header::CONTENT_TYPE, "application/json")];
        let length = self.length;
        if self.full_pieces.is_empty() {
            return (json, Body::from(Bytes::from_owner(self.last_piece))).into_response();
        }
        let pieces = self.into_pieces().into_iter().map(Ok::<_, Infallible>);
        let body = Body::from_stream(futures_util::stream::iter(pieces));
        (json, [(header::CONTENT_LENGTH, length)], body).into_response()
    }
}
