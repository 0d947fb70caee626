//! Reads CSV and TSV as spreadsheets save them.

use std::collections::VecDeque;
use std::io::{self, Chain, Read, Take};

use csv::{ByteRecord, Reader, ReaderBuilder};

use super::columns::Columns;
use super::split::{BadText, Piece, checked_text};
use crate::document::{Role, field_named};
use crate::limits::{CELLS_PER_ROW, RECORD_BYTES};

/// Follows the file. If a cell ends with it, that cell's quote was never closed.
const END_MARK: &[u8] = b"\n\0";
const READ_AHEAD_BYTES: usize = 16 << 20;

fn reader<R: Read>(input: R, separator: u8) -> Reader<R> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(input)
}

fn texts(row: &ByteRecord) -> Vec<String> {
    // Where files were joined, the next header starts with a byte order mark.
    row.iter().map(|cell| String::from_utf8_lossy(cell).trim_start_matches('\u{feff}').trim().to_owned()).collect()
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

/// A row that is waiting for its turn.
struct Row {
    line: u64,
    cells: Result<Vec<String>, BadText>,
    bytes: usize,
    /// The file ends without a line break after it.
    is_open_ended: bool,
}

pub struct Table<R> {
    rows: Reader<Take<Chain<Tail<R>, &'static [u8]>>>,
    columns: Option<Columns>,
    lines_above: u64,
    has_ended: bool,
    /// Rows that were read ahead, for the sake of a date that only later rows can settle.
    waiting: VecDeque<Row>,
    waiting_bytes: usize,
    is_at_open_end: bool,
}

/// Notes where its input ends, and with which byte.
struct Tail<R> {
    input: R,
    length: u64,
    last_byte: u8,
}

impl<R: Read> Read for Tail<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let length = self.input.read(into)?;
        self.length += length as u64;
        self.last_byte = into[..length].last().copied().unwrap_or(self.last_byte);
        Ok(length)
    }
}

impl<R: Read> Table<R> {
    /// `input` starts with the header.
    pub fn new(input: R, separator: u8, lines_above: u64) -> Self {
        Self {
            rows: reader(Tail { input, length: 0, last_byte: 0 }.chain(END_MARK).take(0), separator),
            columns: None,
            lines_above,
            has_ended: false,
            waiting: VecDeque::new(),
            waiting_bytes: 0,
            is_at_open_end: false,
        }
    }

    pub fn line(&self) -> u64 {
        self.lines_above + self.rows.position().line()
    }

    /// Whether the last piece was a row that the end of the file may have cut short.
    pub fn is_at_open_end(&self) -> bool {
        self.is_at_open_end
    }

    pub fn next_piece(&mut self) -> io::Result<Option<Piece>> {
        while self.should_read_on()
            && let Some(row) = self.read_row()?
        {
            self.waiting_bytes += row.bytes;
            self.waiting.push_back(row);
        }
        let Some(row) = self.waiting.pop_front() else { return Ok(None) };
        self.waiting_bytes -= row.bytes;
        self.is_at_open_end = row.is_open_ended;
        let columns = self.columns.get_or_insert_default();
        let text = row.cells.and_then(|cells| {
            if row.is_open_ended && cells.len() < columns.names.len() {
                return Err("the last row lacks cells and a line break, so the file seems cut off".into());
            }
            columns.object(&cells).map_err(|cause| BadText { cause, start: columns.leading_ids(&cells) })
        });
        Ok(Some(Piece { line: row.line, text }))
    }

    fn should_read_on(&self) -> bool {
        match (self.waiting.front(), &self.columns) {
            (None, _) => true,
            (Some(Row { cells: Ok(cells), .. }), Some(columns)) => {
                self.waiting_bytes < READ_AHEAD_BYTES && columns.has_ambiguous_date(cells)
            }
            _ => false,
        }
    }

    fn read_row(&mut self) -> io::Result<Option<Row>> {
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
                return Ok(Some(Row { line, cells: Err(reason.as_str().into()), bytes: 0, is_open_ended: false }));
            }
            if row.len() > CELLS_PER_ROW {
                let reason = format!("the row has more than the limit of {CELLS_PER_ROW} cells");
                return Ok(Some(Row { line, cells: Err(reason.as_str().into()), bytes: 0, is_open_ended: false }));
            }
            let cells = texts(&row);
            let mut filled = cells.iter().filter(|cell| !cell.is_empty() && *cell != "\0");
            let is_remark = filled.next().is_none_or(|first| first.starts_with('#') && filled.next().is_none());
            match &mut self.columns {
                None => self.columns = Some(Columns::new(cells)),
                Some(columns) if !is_remark && cells != columns.names => {
                    columns.learn_day_orders(&cells);
                    let (tail, _) = self.rows.get_ref().get_ref().get_ref();
                    let is_open_ended = self.rows.position().byte() > tail.length && !b"\r\n".contains(&tail.last_byte);
                    let bytes = row.as_slice().len() + cells.len() * size_of::<String>();
                    let cells = match checked_text(row.as_slice().to_vec()) {
                        Ok(_) => Ok(cells),
                        Err(bad) => Err(BadText { start: columns.leading_ids(&cells), ..bad }),
                    };
                    return Ok(Some(Row { line, cells, bytes, is_open_ended }));
                }
                Some(_) => {}
            }
        }
        Ok(None)
    }
}
