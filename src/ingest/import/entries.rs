//! Finds out which shape a text has, and reads its entries.

use std::io::{self, BufRead, Cursor, Read};

use super::split::{BadText, Piece, Splitter};
use super::table::{Table, header_separator};
use crate::document::{AgentUri, DocumentError, Entry, EntryContext, Notice, Refusal, read_entry, readable_key};
use crate::limits;

/// A title, comments and empty rows may take this much before the first entry or the header.
const PREAMBLE_BYTES: usize = 256 << 10;
const DEEPEST_CATALOGUE: usize = 4;

/// An entry or the reason why it is none, with its line and size.
pub struct ReadEntry {
    pub line: u64,
    pub bytes: usize,
    pub entry: Result<Entry, Refusal>,
}

pub type Entries = Box<dyn Iterator<Item = ReadEntry>>;

enum Shape {
    JsonOrUrls,
    Yaml,
    Table { separator: u8, header_at: usize },
}

fn one(line: u64, entry: Result<Entry, String>) -> Entries {
    Box::new(std::iter::once(ReadEntry { line, bytes: 0, entry: entry.map_err(Refusal::from) }))
}

pub fn unreadable(line: u64, error: &io::Error) -> Entries {
    one(line, Err(format!("cannot read the file: {error}")))
}

/// A fault in reading the text itself is the last of them.
pub fn read_entries(mut input: impl BufRead + 'static, context: &EntryContext) -> Entries {
    let mut start = Vec::new();
    match sniff(&mut input, &mut start) {
        Err(error) => unreadable(1, &error),
        Ok(Shape::Yaml) => one(1, read_yaml(Cursor::new(start).chain(input))),
        Ok(Shape::JsonOrUrls) => read_json(Cursor::new(start).chain(input), context.clone(), 0),
        Ok(Shape::Table { separator, header_at }) => {
            let header = start.split_off(header_at);
            let lines_above = memchr::memchr_iter(b'\n', &start).count() as u64;
            read_table(Table::new(Cursor::new(header).chain(input), separator, lines_above), context.clone())
        }
    }
}

/// Reads lines into `start` until one shows the shape.
fn sniff(input: &mut impl BufRead, start: &mut Vec<u8>) -> io::Result<Shape> {
    while start.len() < PREAMBLE_BYTES {
        let mut line_at = start.len();
        if input.by_ref().take(8192).read_until(b'\n', start)? == 0 {
            break;
        }
        if start.iter().take(2).any(|byte| *byte == 0) {
            return Err(io::Error::other("it is not UTF-8; save it as UTF-8, or as UTF-16 with a byte-order mark"));
        }
        // Old Macs end a line with a carriage return alone.
        for line in start[line_at..].split_inclusive(|byte| *byte == b'\r') {
            let text = String::from_utf8_lossy(line.trim_ascii());
            let is_url = text.contains("://") && matches!(AgentUri::read(&text), AgentUri::Remote(_));
            if text.starts_with(['{', '[']) || is_url {
                return Ok(Shape::JsonOrUrls);
            } else if text.starts_with("agent_card:") {
                return Ok(Shape::Yaml);
            } else if let Some(separator) = header_separator(line).filter(|_| !text.starts_with("# ")) {
                return Ok(Shape::Table { separator, header_at: line_at });
            }
            line_at += line.len();
        }
    }
    Ok(Shape::JsonOrUrls)
}

fn read_piece(Piece { line, text }: Piece, context: &EntryContext, depth: usize) -> Entries {
    let bytes = text.as_ref().map_or(0, String::len);
    let read = text.and_then(|text| read_entry(&text, context).map_err(|cause| BadText { cause, start: text }));
    match read.map_err(|BadText { cause, start }| Refusal { cause, key: readable_key(&start, context) }) {
        Ok(Entry::Catalogue(text)) if depth < DEEPEST_CATALOGUE => {
            let inner = read_json(Cursor::new(text), context.clone(), depth + 1);
            Box::new(inner.map(move |entry| ReadEntry { line, ..entry }))
        }
        entry => Box::new(std::iter::once(ReadEntry { line, bytes, entry })),
    }
}

fn read_json(input: impl BufRead + 'static, context: EntryContext, depth: usize) -> Entries {
    let mut unfinished = Some(Splitter::new(input));
    let parts = std::iter::from_fn(move || match unfinished.as_mut()?.next_piece() {
        Ok(Some(piece)) => Some(read_piece(piece, &context, depth)),
        Ok(None) => {
            let splitter = unfinished.take()?;
            let paging = splitter.paging().clone();
            paging.says_something().then(|| one(splitter.line(), Ok(Entry::Notice(Notice::Paging(paging)))))
        }
        Err(error) => Some(unreadable(unfinished.take()?.line(), &error)),
    });
    Box::new(parts.flatten())
}

fn read_table(table: Table<impl Read + 'static>, context: EntryContext) -> Entries {
    let mut unfinished = Some(table);
    let parts = std::iter::from_fn(move || match unfinished.as_mut()?.next_piece().transpose()? {
        Ok(piece) if unfinished.as_ref()?.is_at_open_end() => {
            let notice = one(piece.line, Ok(Entry::Notice(Notice::OpenEnd)));
            Some(Box::new(notice.chain(read_piece(piece, &context, 0))) as Entries)
        }
        Ok(piece) => Some(read_piece(piece, &context, 0)),
        Err(error) => Some(unreadable(unfinished.take()?.line(), &error)),
    });
    Box::new(parts.flatten())
}

fn read_yaml(input: impl Read) -> Result<Entry, String> {
    let mut text = String::new();
    input
        .take(limits::DOCUMENT_BYTES as u64 + 1)
        .read_to_string(&mut text)
        .map_err(|error| format!("cannot read the file: {error}"))?;
    if text.len() > limits::DOCUMENT_BYTES {
        return Err(DocumentError::TooLarge.to_string());
    }
    let document: serde_json::Value = serde_saphyr::from_str(&text)
        .map_err(|error| format!("not valid YAML: {}", error.to_string().lines().next().unwrap_or_default()))?;
    document.get("agent_card").cloned().map(Entry::Rtfs).ok_or_else(|| "the YAML has no `agent_card`".to_owned())
}
