//! A stream that can be read ahead in, so that a JSON parser can say where a value ends.

use std::io::{self, BufRead, Read};

use serde::de::IgnoredAny;
use serde_json::Deserializer;

pub enum Extent {
    EndsAt(usize),
    /// Valid as far as it was read.
    TooLong,
    Broken {
        noticed_at: usize,
    },
}

/// Positions count from the first byte that has not been consumed.
pub struct Lookahead<R> {
    input: R,
    buffer: Vec<u8>,
    start: usize,
    line: u64,
    /// How far a parse that failed had got. Up to there no value may span lines, or a file of broken
    /// lines would be parsed once for each of them.
    doubtful_bytes: usize,
}

impl<R: BufRead> Lookahead<R> {
    pub fn new(input: R) -> Self {
        Self { input, buffer: Vec::new(), start: 0, line: 1, doubtful_bytes: 0 }
    }

    pub fn line(&self) -> u64 {
        self.line
    }

    pub fn is_doubtful(&self) -> bool {
        self.doubtful_bytes > 0
    }

    pub fn doubt_up_to(&mut self, position: usize) {
        self.doubtful_bytes = self.doubtful_bytes.max(position);
    }

    /// What has been read ahead.
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    pub fn byte(&mut self, position: usize) -> io::Result<Option<u8>> {
        while position >= self.bytes().len() {
            if self.start >= self.bytes().len() {
                self.buffer.drain(..std::mem::take(&mut self.start));
            }
            let more = self.input.fill_buf()?;
            let length = more.len();
            if length == 0 {
                return Ok(None);
            }
            self.buffer.extend_from_slice(more);
            self.input.consume(length);
        }
        Ok(Some(self.bytes()[position]))
    }

    pub fn consume(&mut self, length: usize) {
        self.line += memchr::memchr_iter(b'\n', &self.bytes()[..length]).count() as u64;
        self.start += length;
        self.doubtful_bytes = self.doubtful_bytes.saturating_sub(length);
    }

    /// Of the value that starts at `position`. No more than `limit` is looked at.
    pub fn extent(&mut self, position: usize, limit: usize) -> io::Result<Extent> {
        if !self.is_doubtful() {
            // Nearly every value lies wholly in the buffer, where parsing is several times faster.
            let buffered = &self.bytes()[position..self.bytes().len().min(limit).max(position)];
            let mut values = Deserializer::from_slice(buffered).into_iter::<IgnoredAny>();
            if matches!(values.next(), Some(Ok(_))) && values.byte_offset() < buffered.len() {
                return Ok(Extent::EndsAt(position + values.byte_offset()));
            }
        }
        let mut ahead = Ahead { stream: self, position, limit };
        let mut values = Deserializer::from_reader(&mut ahead).into_iter::<IgnoredAny>();
        let value = values.next();
        let length = values.byte_offset();
        Ok(match value {
            Some(Ok(_)) => Extent::EndsAt(position + length),
            Some(Err(error)) if error.is_io() => return Err(error.into()),
            _ if ahead.position >= limit => Extent::TooLong,
            _ => Extent::Broken { noticed_at: ahead.position },
        })
    }
}

/// Reads on without consuming.
struct Ahead<'a, R> {
    stream: &'a mut Lookahead<R>,
    position: usize,
    limit: usize,
}

impl<R: BufRead> Read for Ahead<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let is_doubtful = self.stream.is_doubtful();
        let may_be_read = |byte: &u8| self.position < self.limit && !(is_doubtful && *byte == b'\n');
        let Some((byte, place)) = self.stream.byte(self.position)?.filter(may_be_read).zip(into.first_mut()) else {
            return Ok(0);
        };
        (*place, self.position) = (byte, self.position + 1);
        Ok(1)
    }
}
