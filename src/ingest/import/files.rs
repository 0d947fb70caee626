//! Finds the files to import, and opens each as UTF-8 text whatever it was saved as.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::ProgressBar;

const EXTENSIONS: [&str; 10] = ["json", "jsonl", "ndjson", "csv", "tsv", "gz", "yaml", "yml", "rtfs", "txt"];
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

pub fn open_text(path: &Path, progress: &ProgressBar) -> io::Result<impl BufRead + use<>> {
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
