//! Cuts JSON of any supported shape, or a list of URLs, into entries, holding little more than one in memory.
//!
//! A parser finds where each value ends. Only for a value that is not valid JSON do its brackets and line
//! ends decide, so that a line which was cut off does not take the next one with it.

use std::io::{self, BufRead};

use super::lookahead::{Extent, Lookahead};
use super::wrapper::{Content, DEEPEST_WRAPPER, Object, content, examine, member};
use crate::document::Paging;
use crate::document::json::Nesting;
use crate::limits::{DOCUMENT_BYTES, JSON_DEPTH, RECORD_BYTES};

const CUT_OFF: &str = "the JSON is cut off: a bracket or quote is never closed";

/// An entry's text, or why it has none, with the line on which it starts.
pub struct Piece {
    pub line: u64,
    pub text: Result<String, BadText>,
}

pub struct BadText {
    pub cause: String,
    /// The start of the entry as JSON, from which its id may be read. Empty if more than this entry may be lost.
    pub start: String,
}

impl BadText {
    fn starting(cause: &str, text: &[u8]) -> Self {
        let start = text[..text.len().min(DOCUMENT_BYTES)].utf8_chunks().next().map_or("", |chunk| chunk.valid());
        Self { cause: cause.to_owned(), start: start.to_owned() }
    }
}

impl From<&str> for BadText {
    fn from(cause: &str) -> Self {
        Self::starting(cause, b"")
    }
}

pub fn checked_text(bytes: Vec<u8>) -> Result<String, BadText> {
    if bytes.len() > RECORD_BYTES {
        return Err(BadText::starting(&format!("the record is larger than the limit of {RECORD_BYTES} bytes"), &bytes));
    }
    String::from_utf8(bytes)
        .map_err(|error| BadText::starting("the text is not valid UTF-8; save the file as UTF-8", error.as_bytes()))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Open {
    List,
    Wrapper { is_data: bool },
}

pub struct Splitter<R> {
    input: Lookahead<R>,
    /// The lists and wrappers that the next entry lies in.
    open: Vec<Open>,
    piece_line: u64,
    paging: Paging,
}

impl<R: BufRead> Splitter<R> {
    pub fn new(input: R) -> Self {
        Self { input: Lookahead::new(input), open: Vec::new(), piece_line: 1, paging: Paging::default() }
    }

    pub fn line(&self) -> u64 {
        self.input.line()
    }

    /// What the last wrapper has said so far.
    pub fn paging(&self) -> &Paging {
        &self.paging
    }

    pub fn next_piece(&mut self) -> io::Result<Option<Piece>> {
        loop {
            let next = self.skip_filler()?;
            self.piece_line = self.line();
            let text = match (next, self.open.last().copied()) {
                (None, None) => return Ok(None),
                (None, Some(_)) => {
                    self.open.clear();
                    Some(Err("the file ends before its list is closed".into()))
                }
                (Some(b']'), Some(Open::List)) | (Some(b'}'), Some(Open::Wrapper { .. })) => {
                    self.input.consume(1);
                    self.open.pop();
                    None
                }
                (Some(_), Some(Open::Wrapper { is_data })) => self.take_member(is_data)?,
                (Some(b'['), None) => self.enter(Open::List),
                (Some(b'{'), _)
                    if examine(&mut self.input, 0, false, self.open.len().min(DEEPEST_WRAPPER))? == Object::Wrapper =>
                {
                    self.enter(Open::Wrapper { is_data: false })
                }
                (Some(b'{' | b'['), _) => Some(self.take_value()?),
                (Some(_), _) => self.take_scalar()?,
            };
            if let Some(text) = text {
                self.paging.entries += 1;
                return Ok(Some(Piece { line: self.piece_line, text }));
            }
        }
    }

    fn enter<T>(&mut self, open: Open) -> Option<T> {
        self.input.consume(1);
        self.open.push(open);
        None
    }

    /// Also passes the marks that pad a file or part its records. Gives the next byte unread.
    fn skip_filler(&mut self) -> io::Result<Option<u8>> {
        self.take_until(|byte| !byte.is_ascii_whitespace() && !b",\0\x1a\x1e".contains(&byte))?;
        self.input.byte(0)
    }

    /// One field of a wrapper. It gives an entry only if the field is one.
    fn take_member(&mut self, is_data: bool) -> io::Result<Option<Result<String, BadText>>> {
        let Some(member) = member(&mut self.input, 0)? else { return self.give_up_wrappers() };
        let content = content(&mut self.input, &member, is_data, self.open.len())?;
        let starts_line = self.input.bytes()[..member.value_at].ends_with(b"\n");
        self.input.consume(member.value_at);
        match content {
            Content::List => return Ok(self.enter(Open::List)),
            Content::Object(Object::Wrapper) => return Ok(self.enter(Open::Wrapper { is_data: member.name == "data" })),
            Content::Object(_) => {
                self.piece_line = self.line();
                return self.take_value().map(Some);
            }
            Content::Other => {}
        }
        let Extent::EndsAt(end) = self.input.extent(0, RECORD_BYTES)? else {
            return self.take_value().map(|text| text.err().map(Err));
        };
        // After a cut, the next line's entry would pass for the value.
        if starts_line && self.input.byte(0)? == Some(b'{') && is_left_hanging(&mut self.input, end)? {
            return self.give_up_wrappers();
        }
        if end <= DOCUMENT_BYTES
            && let Ok(value) = serde_json::from_slice(&self.input.bytes()[..end])
        {
            self.paging.note(&member.name, &value);
        }
        self.input.consume(end);
        Ok(None)
    }

    /// Goes on with the next line, unless an entry starts right here.
    fn give_up_wrappers(&mut self) -> io::Result<Option<Result<String, BadText>>> {
        self.open.clear();
        if self.input.byte(0)? != Some(b'{') {
            self.take_until(|byte| byte == b'\n')?;
        }
        Ok(Some(Err(CUT_OFF.into())))
    }

    /// Takes bytes up to the first for which `stops` holds, and keeps no more than shows that they are too many.
    fn take_until(&mut self, mut stops: impl FnMut(u8) -> bool) -> io::Result<Vec<u8>> {
        let mut taken = Vec::new();
        while self.input.byte(0)?.is_some() {
            let available = self.input.bytes();
            let stop = available.iter().position(|byte| stops(*byte));
            let length = stop.unwrap_or(available.len());
            if taken.len() <= RECORD_BYTES {
                taken.extend_from_slice(&available[..length]);
            }
            self.input.consume(length);
            if stop.is_some() {
                break;
            }
        }
        Ok(taken)
    }

    /// A URL or any other text: a line of the file, or an item of a list. `None` for a comment.
    fn take_scalar(&mut self) -> io::Result<Option<Result<String, BadText>>> {
        let is_in_list = !self.open.is_empty();
        let mut nesting = Nesting::default();
        let text = self.take_until(|byte| {
            nesting.feed(byte);
            matches!(byte, b'\n' | b'\r') || (is_in_list && !nesting.in_string && matches!(byte, b',' | b']'))
        })?;
        let comment_at =
            (0..text.len()).find(|at| text[*at] == b'#' && (*at == 0 || text[at - 1].is_ascii_whitespace()));
        let text = text[..comment_at.unwrap_or(text.len())].to_vec();
        Ok((!text.is_empty()).then(|| checked_text(text)))
    }

    fn take_value(&mut self) -> io::Result<Result<String, BadText>> {
        match self.input.extent(0, RECORD_BYTES)? {
            Extent::EndsAt(end) => {
                let text = checked_text(self.input.bytes()[..end].to_vec());
                self.input.consume(end);
                Ok(text)
            }
            Extent::TooLong => self.take_by_brackets(false),
            Extent::Broken { noticed_at } => {
                self.input.doubt_up_to(noticed_at);
                self.take_by_brackets(true)
            }
        }
    }

    /// Reads until the brackets balance. With `may_be_cut`, it also stops at a line that cannot go on with it.
    fn take_by_brackets(&mut self, may_be_cut: bool) -> io::Result<Result<String, BadText>> {
        let mut text = Vec::new();
        let mut nesting = Nesting::default();
        let mut open_brackets = Vec::new();
        let mut spans_lines = false;
        loop {
            let line = self.take_until(|byte| {
                nesting.feed(byte);
                open_brackets.truncate(nesting.depth);
                if open_brackets.len() < nesting.depth.min(JSON_DEPTH) {
                    open_brackets.push(byte);
                }
                byte == b'\n' || nesting.depth == 0
            })?;
            let Some(stop) = self.input.byte(0)? else { return Ok(Err(CUT_OFF.into())) };
            let expects_value = match line.trim_ascii_end().last() {
                Some(b',') => open_brackets.last() == Some(&b'['),
                last => matches!(last, Some(b':' | b'[')),
            };
            if text.len() <= RECORD_BYTES {
                text.extend(line.into_iter().chain([stop]));
            }
            self.input.consume(1);
            if nesting.depth == 0 {
                return Ok(checked_text(text));
            }
            self.take_until(|byte| !byte.is_ascii_whitespace())?;
            let next = self.input.byte(0)?.unwrap_or_default();
            // A line of JSON Lines may have been cut where a value is expected.
            let goes_on = b"\"}],".contains(&next) || (spans_lines && expects_value);
            if may_be_cut && !goes_on {
                // At the end of the file, any number of entries may have gone with the rest of this one.
                return Ok(Err(BadText::starting(CUT_OFF, if next == b'{' { &text } else { b"" })));
            }
            spans_lines = true;
        }
    }
}

/// Whether neither a comma nor a brace follows the value that ends here, so that its object cannot go on.
fn is_left_hanging(input: &mut Lookahead<impl BufRead>, mut position: usize) -> io::Result<bool> {
    while position < RECORD_BYTES && input.byte(position)?.is_some_and(|byte| byte.is_ascii_whitespace()) {
        position += 1;
    }
    Ok(!matches!(input.byte(position)?, Some(b',' | b'}')))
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
            pieces("{\"a\":1}\r\n\r\n{\"b\":\"}\"}\nhttps://a.test/x,y\n"),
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
    fn valid_json_is_read_whatever_its_layout() {
        let entry = r#"{"chainId":1,"agentId":2,"rawJson":{"services":[{"name":"A2A"},{"data":[{"id":1}]}]}}"#;
        let mut rng = fastrand::Rng::with_seed(14);
        for wrapped in [
            format!("{entry}{entry}"),
            format!("[{entry},{entry}]"),
            format!(r#"{{"m":{{"a":1}},"items":[{entry},{entry}],"x":{{}}}}"#),
        ] {
            for _ in 0..200 {
                let mut space = || *rng.choice(&["", "", "\n", "\n  ", "\r\n\t"]).unwrap();
                let spaced = |letter: char| {
                    if "{}[]:,".contains(letter) { format!("{}{letter}{}", space(), space()) } else { letter.into() }
                };
                let text: String = wrapped.chars().map(spaced).collect();
                let found: Vec<String> =
                    pieces(&text).iter().map(|piece| piece.split_once(':').unwrap().1.to_owned()).collect();
                assert_eq!(found, [entry, entry], "{text}");
            }
        }
    }

    #[test]
    fn a_wrapper_is_told_from_an_entry_in_any_order_of_fields() {
        for entry in [r#"{"data":{"name":"n"},"chain":"base","id":7}"#, r#"{"items":[{"id":1}],"skills":[]}"#] {
            assert_eq!(pieces(entry), [format!("1:{entry}")]);
        }
        for wrapper in [
            r#"{"name":"export","Results":[{"token_id":1}]}"#,
            r#"{"success":true,"data":{"token_id":1}}"#,
            r#"{"data":{"agents":{"edges":[{"cursor":"c","node":{"token_id":1}}]},"_meta":{"block":{}}}}"#,
            r#"[{"items":[]},{"items":[{"token_id":1}]}]"#,
        ] {
            assert_eq!(pieces(wrapper), [r#"1:{"token_id":1}"#], "{wrapper}");
        }
    }

    #[test]
    fn a_wrapper_that_is_cut_anywhere_never_consumes_the_next_line() {
        let wrapper = r#"{"ok":true,"data":{"items":[{"id":1}],"total":1},"page":1}"#;
        let line = r#"{"id":2}"#;
        for end in 1..wrapper.len() {
            let found = pieces(&format!("{}\n{line}\n", &wrapper[..end]));
            assert!(
                found.contains(&format!("2:{line}")) && found.iter().any(|piece| piece.ends_with('!')),
                "cut at {end}: {found:?}"
            );
        }
    }

    #[test]
    fn a_broken_entry_of_many_lines_takes_no_other_with_it_however_it_is_indented() {
        for indent in ["", "  "] {
            for end in ["\"c\": ,\n},", "\"c\": 1,"] {
                let text = format!("[\n{{\n\"a\": [\n{{}},\n{{}}\n],\n{end}\n{{\"b\":2}}\n]")
                    .replace('\n', &format!("\n{indent}"));
                let found = pieces(&text);
                assert!(found.len() == 2 && found[1].ends_with(r#":{"b":2}"#), "{text}: {found:?}");
            }
        }
    }

    #[test]
    fn a_list_that_is_cut_off_keeps_its_whole_entries_and_says_so() {
        assert_eq!(pieces("[{\"a\":1},\n{\"b\":2}"), ["1:{\"a\":1}", "2:{\"b\":2}", "2:!"]);
    }
}
