//! Reads CSV and TSV as spreadsheets save them. Each row becomes the JSON object that says the same.

use std::io::{self, Chain, Read, Take};

use csv::{ByteRecord, Reader, ReaderBuilder};
use serde_json::Value;

use super::split::{Piece, checked_text};
use crate::document::json::{self, Object};
use crate::document::{Role, field_named};
use crate::limits::RECORD_BYTES;
use crate::spreadsheet::without_guard;

/// Follows the file. If a cell ends with it, that cell's quote was never closed.
const END_MARK: &[u8] = b"\n\0";

fn reader<R: Read>(input: R, separator: u8) -> Reader<R> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(input)
}

fn texts(row: &ByteRecord) -> Vec<String> {
    row.iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned()).collect()
}

/// The separator with which this line is a header, if it is one.
pub fn header_separator(line: &[u8]) -> Option<u8> {
    let known_columns = |separator: u8| {
        let names = texts(&reader(line, separator).byte_records().next()?.ok()?);
        let fields: Vec<_> = names.iter().filter_map(|name| field_named(name)).collect();
        let names_agent = fields.iter().any(|field| field.role == Role::Identity || field.name == "url");
        (names_agent || fields.len() >= 2).then_some((fields.len(), names.len(), separator))
    };
    b"|\t;,".iter().copied().filter_map(known_columns).max().map(|(.., separator)| separator)
}

pub struct Table<R> {
    rows: Reader<Take<Chain<R, &'static [u8]>>>,
    header: Vec<String>,
    lines_above: u64,
    has_ended: bool,
}

impl<R: Read> Table<R> {
    /// `input` starts with the header.
    pub fn new(input: R, separator: u8, lines_above: u64) -> Self {
        Self {
            rows: reader(input.chain(END_MARK).take(0), separator),
            header: Vec::new(),
            lines_above,
            has_ended: false,
        }
    }

    pub fn line(&self) -> u64 {
        self.lines_above + self.rows.position().line()
    }

    pub fn next_piece(&mut self) -> io::Result<Option<Piece>> {
        let mut row = ByteRecord::new();
        while !self.has_ended {
            self.rows.get_mut().set_limit(RECORD_BYTES as u64);
            if !self.rows.read_byte_record(&mut row)? {
                break;
            }
            // Counted from the row's end, since its start is given before any empty lines.
            let line_breaks = memchr::memchr_iter(b'\n', row.as_slice()).count() as u64;
            let line =
                (self.line() - line_breaks - 1).max(self.lines_above + row.position().map_or(1, csv::Position::line));
            if self.rows.get_ref().limit() == 0 || row.as_slice().ends_with(END_MARK) {
                self.has_ended = true;
                let reason =
                    format!("a quote is never closed, or the row is larger than the limit of {RECORD_BYTES} bytes");
                return Ok(Some(Piece { line, text: Err(reason) }));
            }
            let cells = texts(&row);
            let mut filled = cells.iter().filter(|cell| !cell.is_empty() && *cell != "\0");
            let is_remark = filled.next().is_none_or(|first| first.starts_with('#') && filled.next().is_none());
            if self.header.is_empty() {
                self.header = cells;
            } else if !is_remark && cells != self.header {
                let text = checked_text(row.as_slice().to_vec()).and_then(|_| self.object(&cells));
                return Ok(Some(Piece { line, text }));
            }
        }
        Ok(None)
    }

    fn object(&self, cells: &[String]) -> Result<String, String> {
        if cells.iter().skip(self.header.len()).any(|cell| !cell.is_empty()) {
            let columns = self.header.len();
            return Err(format!(
                "the row has {} cells, but the header has {columns}; put quotes around text with separators",
                cells.len()
            ));
        }
        let is_id = |name: &String| {
            field_named(name).is_some_and(|field| matches!(field.name, "agentId" | "tokenId" | "chainId"))
        };
        let (has_ids, mut object) = (self.header.iter().any(is_id), Object::new());
        for (name, cell) in self.header.iter().zip(cells).filter(|(_, cell)| !cell.is_empty() && !is_null(cell)) {
            let (field, text) = (field_named(name), without_guard(cell));
            let value = if field.is_some_and(|field| field.is_list) { list(text) } else { text.into() };
            // In a sheet without ids, `url` is where to find the agent.
            let is_address = !has_ids && field.is_some_and(|field| field.name == "url");
            let name = if is_address { "wellKnownURI" } else { name };
            object.entry(name).or_insert(value);
        }
        Ok(Value::Object(object).to_string())
    }
}

/// As databases export a missing value.
fn is_null(cell: &str) -> bool {
    matches!(cell, "NULL" | "\\N")
}

/// JSON, or values with commas, semicolons, bars or line breaks between them.
fn list(text: &str) -> Value {
    json::parse(text).ok().filter(|value| value.is_array() || value.is_object()).unwrap_or_else(|| {
        let items = text.trim_matches(['[', ']', '{', '}']).split([',', ';', '|', '\n']);
        items.map(|item| item.trim().trim_matches(['\'', '"'])).filter(|item| !item.is_empty()).collect()
    })
}
