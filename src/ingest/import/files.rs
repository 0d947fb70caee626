//! Finds the files to import, and opens each as UTF-8 text whatever it was saved as.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::ProgressBar;

use super::split::{Piece, Splitter};
use crate::document::{Entry, read_entry};
use crate::limits;

const EXTENSIONS: [&str; 8] = ["json", "jsonl", "ndjson", "gz", "yaml", "yml", "rtfs", "txt"];
const BUFFER_BYTES: usize = 256 << 10;

pub fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// The path itself, or the importable files below it, in order.
pub fn expand(path: &Path) -> io::Result<Vec<PathBuf>> {
    if is_standard_input(path) || !fs::metadata(path)?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut entries = fs::read_dir(path)?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    let mut files = Vec::new();
    for entry in entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
        let path = entry.path();
        if entry.file_type()?.is_dir() {
            files.extend(expand(&path)?);
        } else if path.extension().is_some_and(|found| EXTENSIONS.iter().any(|known| found.eq_ignore_ascii_case(known)))
        {
            files.push(path);
        } else {
            tracing::info!(?path, "passed over, as its extension is not one that agents come in");
        }
    }
    Ok(files)
}

/// The first two bytes, and a reader that still gives them.
fn peek(mut input: Box<dyn Read>) -> io::Result<(Vec<u8>, Box<dyn Read>)> {
    let mut start = Vec::new();
    input.by_ref().take(2).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(input))))
}

fn open_text(path: &Path, progress: &ProgressBar) -> io::Result<impl BufRead + use<>> {
    let raw: Box<dyn Read> = if is_standard_input(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let (mut start, mut input) = peek(Box::new(progress.wrap_read(raw)))?;
    if start == [0x1f, 0x8b] {
        (start, input) = peek(Box::new(flate2::read::MultiGzDecoder::new(input)))?;
    }
    let encoding = match start[..] {
        [1..=255, 0] => Some(encoding_rs::UTF_16LE),
        [0, 1..=255] => Some(encoding_rs::UTF_16BE),
        _ => None,
    };
    let decoded = DecodeReaderBytesBuilder::new().encoding(encoding).utf8_passthru(true).strip_bom(true).build(input);
    Ok(BufReader::with_capacity(BUFFER_BYTES, decoded))
}

/// An entry or the reason why it is none, with its line and size.
pub struct ReadEntry {
    pub line: u64,
    pub bytes: usize,
    pub entry: Result<Entry, String>,
}

/// A file's entries. A fault in reading the file itself is the last of them.
pub fn read_entries(path: &Path, progress: &ProgressBar) -> Box<dyn Iterator<Item = ReadEntry>> {
    let unreadable =
        |line, error: io::Error| ReadEntry { line, bytes: 0, entry: Err(format!("cannot read the file: {error}")) };
    let opened = open_text(path, progress).and_then(sniff_yaml);
    let mut splitter = match opened {
        Ok((false, input)) => Some(Splitter::new(input)),
        Ok((true, input)) => {
            return Box::new(std::iter::once(ReadEntry { line: 1, bytes: 0, entry: read_yaml(input) }));
        }
        Err(error) => return Box::new(std::iter::once(unreadable(1, error))),
    };
    Box::new(std::iter::from_fn(move || match splitter.as_mut()?.next_piece().transpose()? {
        Ok(Piece { line, text }) => {
            let bytes = text.as_ref().map_or(0, String::len);
            Some(ReadEntry { line, bytes, entry: text.and_then(|text| read_entry(&text)) })
        }
        Err(error) => Some(unreadable(splitter.take()?.line(), error)),
    }))
}

/// Whether the first line that is not a comment opens an RTFS card, and a reader that still gives it.
fn sniff_yaml(mut input: impl BufRead) -> io::Result<(bool, impl BufRead)> {
    let mut start = Vec::new();
    let is_yaml = loop {
        let line_start = start.len();
        input.by_ref().take(4096).read_until(b'\n', &mut start)?;
        let line = start[line_start..].trim_ascii();
        let is_preamble = line.is_empty() || line.starts_with(b"#") || line == b"---";
        if !is_preamble || start.len() == line_start || start.len() > BUFFER_BYTES {
            break line.starts_with(b"agent_card:");
        }
    };
    Ok((is_yaml, Cursor::new(start).chain(input)))
}

fn read_yaml(input: impl Read) -> Result<Entry, String> {
    let mut text = String::new();
    input
        .take(limits::DOCUMENT_BYTES as u64 + 1)
        .read_to_string(&mut text)
        .map_err(|error| format!("cannot read the file: {error}"))?;
    if text.len() > limits::DOCUMENT_BYTES {
        return Err(crate::document::DocumentError::TooLarge.to_string());
    }
    let document: serde_json::Value = serde_saphyr::from_str(&text)
        .map_err(|error| format!("not valid YAML: {}", error.to_string().lines().next().unwrap_or_default()))?;
    document.get("agent_card").cloned().map(Entry::Rtfs).ok_or_else(|| "the YAML has no `agent_card`".to_owned())
}
