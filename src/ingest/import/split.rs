//! Cuts a stream of any supported shape into entries, without holding more than one in memory.
//!
//! JSON Lines, arrays, pretty-printed objects and GraphQL answers are all read by one scanner. It
//! follows brackets, and uses indentation to notice where a truncated entry gives way to the next.

use std::io::{self, BufRead};

use serde_json::Value;

use crate::document::json::Nesting;
use crate::limits::RECORD_BYTES;

/// A GraphQL answer's list of agents starts within this many bytes and levels.
const MAX_ENVELOPE_BYTES: usize = 64 << 10;
const MAX_ENVELOPE_DEPTH: usize = 3;

/// An entry's text, or why it has none, with the line on which it starts.
pub struct Piece {
    pub line: u64,
    pub text: Result<String, String>,
}

enum Place {
    TopLevel,
    /// In a list of entries, which lies this many objects deep.
    List {
        depth: usize,
    },
}

enum Ending {
    Complete,
    Truncated,
    /// What was read is the start of a GraphQL answer, up to its list of agents.
    OpensList {
        depth: usize,
    },
}

pub struct Splitter<R> {
    input: R,
    line: u64,
    /// Of the current line.
    indent: usize,
    is_at_line_start: bool,
    place: Place,
    /// What stands before the list being read, since an answer may go on with another.
    envelope: Vec<u8>,
    text: Vec<u8>,
}

impl<R: BufRead> Splitter<R> {
    pub fn new(input: R) -> Self {
        Self {
            input,
            line: 1,
            indent: 0,
            is_at_line_start: true,
            place: Place::TopLevel,
            envelope: Vec::new(),
            text: Vec::new(),
        }
    }

    pub fn line(&self) -> u64 {
        self.line
    }

    pub fn next_piece(&mut self) -> io::Result<Option<Piece>> {
        loop {
            // Also passes the marks that joining files, or padding one, leaves between entries.
            let next = self.skip(|byte| matches!(byte, b',' | 0 | 0x1a | 0x1e | 0xef | 0xbb | 0xbf))?;
            let line = self.line;
            self.text.clear();
            let ending = match (next, &self.place) {
                (None, Place::TopLevel) => return Ok(None),
                (None, Place::List { .. }) => {
                    self.place = Place::TopLevel;
                    return Ok(Some(Piece { line, text: Err("the file ends before its list is closed".to_owned()) }));
                }
                (Some(b'['), Place::TopLevel) => {
                    self.input.consume(1);
                    Ending::OpensList { depth: 0 }
                }
                (Some(b']'), &Place::List { depth }) => {
                    self.input.consume(1);
                    self.place = Place::TopLevel;
                    self.text = [&self.envelope, &b"[]"[..]].concat();
                    match if depth == 0 { Ending::Complete } else { self.scan(depth)? } {
                        Ending::Complete => continue,
                        other => other,
                    }
                }
                (Some(b'{' | b'['), _) => self.scan(0)?,
                (Some(_), _) => self.scan_scalar()?,
            };
            let text = match ending {
                Ending::OpensList { depth } => {
                    self.place = Place::List { depth };
                    self.envelope = std::mem::take(&mut self.text);
                    continue;
                }
                Ending::Truncated => Err("the JSON is cut off: a bracket or quote is never closed".to_owned()),
                Ending::Complete if self.text.len() > RECORD_BYTES => {
                    Err(format!("the record is larger than the limit of {RECORD_BYTES} bytes"))
                }
                Ending::Complete => str::from_utf8(&self.text)
                    .map(str::to_owned)
                    .map_err(|_| "the text is not valid UTF-8; save the file as UTF-8".to_owned()),
            };
            return Ok(Some(Piece { line, text }));
        }
    }

    /// Passes white space and whatever else `is_filler` accepts, and gives the next byte unread.
    fn skip(&mut self, is_filler: impl Fn(u8) -> bool) -> io::Result<Option<u8>> {
        while let Some(&byte) = self.input.fill_buf()?.first() {
            match byte {
                b'\n' => (self.line, self.indent, self.is_at_line_start) = (self.line + 1, 0, true),
                b' ' | b'\t' => self.indent += usize::from(self.is_at_line_start),
                _ if byte == b'\r' || is_filler(byte) => {}
                _ => {
                    self.is_at_line_start = false;
                    return Ok(Some(byte));
                }
            }
            self.input.consume(1);
            self.keep_space(byte);
        }
        Ok(None)
    }

    fn keep_space(&mut self, byte: u8) {
        if self.text.len() <= RECORD_BYTES {
            self.text.push(byte);
        }
    }

    /// Takes bytes up to the first for which `stops` holds, and gives that one unread.
    fn take_until(&mut self, mut stops: impl FnMut(u8) -> bool) -> io::Result<Option<u8>> {
        loop {
            let available = self.input.fill_buf()?;
            let end = available.iter().position(|byte| stops(*byte));
            let (taken, stop) = (end.unwrap_or(available.len()), end.map(|end| available[end]));
            if self.text.len() <= RECORD_BYTES {
                self.text.extend_from_slice(&available[..taken]);
            }
            self.input.consume(taken);
            if stop.is_some() || taken == 0 {
                return Ok(stop);
            }
        }
    }

    /// A URL or any other text: a line of the file, or an item of a list.
    fn scan_scalar(&mut self) -> io::Result<Ending> {
        let is_in_list = matches!(self.place, Place::List { .. });
        let mut nesting = Nesting::default();
        self.take_until(|byte| {
            nesting.feed(byte);
            matches!(byte, b'\n' | b'\r') || (is_in_list && !nesting.in_string && matches!(byte, b',' | b']'))
        })?;
        Ok(Ending::Complete)
    }

    /// Reads until the brackets balance, `depth` of them being open already.
    fn scan(&mut self, depth: usize) -> io::Result<Ending> {
        let may_be_answer = matches!(self.place, Place::TopLevel);
        let own_indent = if depth == 0 { self.indent } else { 0 };
        let mut is_unindented = depth > 0;
        let mut nesting = Nesting::default();
        nesting.depth = depth;
        loop {
            let stop = self.take_until(|byte| {
                nesting.feed(byte);
                let opens_list =
                    byte == b'[' && may_be_answer && !nesting.in_string && nesting.depth <= MAX_ENVELOPE_DEPTH + 1;
                byte == b'\n' || nesting.depth == 0 || opens_list
            })?;
            match stop {
                None => return Ok(Ending::Truncated),
                Some(b'\n') => {
                    let is_lone_brace = self.text.len() < 8 && self.text.trim_ascii() == b"{";
                    let Some(next) = self.skip(|_| false)? else { return Ok(Ending::Truncated) };
                    is_unindented |= is_lone_brace && next == b'"' && self.indent <= own_indent;
                    if !is_unindented && self.indent <= own_indent && !b"\"}],".contains(&next) {
                        return Ok(Ending::Truncated);
                    }
                }
                Some(bracket) => {
                    self.input.consume(1);
                    if bracket == b'[' && opens_agent_list(&self.text, nesting.depth - 1) {
                        return Ok(Ending::OpensList { depth: nesting.depth - 1 });
                    }
                    self.text.push(bracket);
                    if nesting.depth == 0 {
                        return Ok(Ending::Complete);
                    }
                }
            }
        }
    }
}

/// Whether a list that starts after `start`, inside `depth` objects, holds a GraphQL answer's agents.
fn opens_agent_list(start: &[u8], depth: usize) -> bool {
    let key = start.trim_ascii_end().strip_suffix(b":").unwrap_or_default().trim_ascii_end();
    let is_named_agents = key.ends_with(b"\"agents\"");
    let is_in_data = start.get(1..).is_some_and(|inside| inside.trim_ascii_start().starts_with(b"\"data\""));
    if start.len() > MAX_ENVELOPE_BYTES || !(is_named_agents || (is_in_data && depth == 2)) {
        return false;
    }
    let closed = [start, b"[]", "}".repeat(depth).as_bytes()].concat();
    let Ok(Value::Object(envelope)) = serde_json::from_slice(&closed) else { return false };
    !["chainId", "agentId", "rawJson", "name", "description", "type", "services", "endpoints", "skills"]
        .iter()
        .any(|key| envelope.contains_key(*key))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each piece as `line:text` without white space, or `line:!` for a fault.
    fn pieces(text: &str) -> Vec<String> {
        let mut splitter = Splitter::new(io::BufReader::with_capacity(3, text.as_bytes()));
        let shown = |piece: Piece| {
            format!("{}:{}", piece.line, piece.text.unwrap_or("!".into()).replace(char::is_whitespace, ""))
        };
        std::iter::from_fn(|| splitter.next_piece().unwrap()).map(shown).collect()
    }

    #[test]
    fn every_shape_gives_its_entries() {
        assert_eq!(
            pieces("{\"a\":1}\r\n\r\n\u{feff}{\"b\":\"}\"}\nhttps://a.test/x,y\n"),
            ["1:{\"a\":1}", "3:{\"b\":\"}\"}", "4:https://a.test/x,y"]
        );
        assert_eq!(
            pieces("[\n {\n  \"a\": [\n   {}\n  ]\n },\n \"u,]\", 7\n]"),
            ["2:{\"a\":[{}]}", "7:\"u,]\"", "7:7"]
        );
        assert_eq!(pieces("{\n\"a\": [\n{\n\"b\": 1\n}\n]\n}"), ["1:{\"a\":[{\"b\":1}]}"]);
        assert_eq!(
            pieces(r#"{"data":{"s":{"total":2,"agents":[{"a":1},{"b":[2]}],"hasMore":false}}}{"c":3}"#),
            ["1:{\"a\":1}", "1:{\"b\":[2]}", "1:{\"c\":3}"]
        );
        assert_eq!(pieces(r#"{"data": {"searchAgents": [{"a":1}]}}"#), ["1:{\"a\":1}"]);
        assert_eq!(pieces(r#"{"name":"swarm","agents":[{"a":1}]}"#), [r#"1:{"name":"swarm","agents":[{"a":1}]}"#]);
    }

    #[test]
    fn every_list_of_agents_in_an_answer_is_read() {
        for answer in [
            r#"{"data":{"one":{"agents":[{"a":1}],"total":1},"two":{"agents":[{"b":2}]}},"errors":[{"c":3}]}"#,
            r#"{"data":{"one":[{"a":1}],"none":[],"two":[{"b":2}]}}"#,
        ] {
            assert_eq!(pieces(answer), ["1:{\"a\":1}", "1:{\"b\":2}"], "{answer}");
        }
    }

    #[test]
    fn a_line_cut_anywhere_never_consumes_the_next() {
        let line = r#"{"chainId":1,"rawJson":{"name":"a\"b\\","services":[{"name":"A2A"}]}}"#;
        for end in 1..line.len() {
            assert_eq!(
                pieces(&format!("{}\n{line}\n", &line[..end])),
                ["1:!".to_owned(), format!("2:{line}")],
                "cut at {end}"
            );
        }
    }

    #[test]
    fn a_list_that_is_cut_off_keeps_its_whole_entries_and_says_so() {
        assert_eq!(pieces("[{\"a\":1},\n{\"b\":2}"), ["1:{\"a\":1}", "2:{\"b\":2}", "2:!"]);
    }
}
