//! Finds the files to import, and opens each as text.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use indicatif::ProgressBar;

const EXTENSIONS: [&str; 10] = ["json", "jsonl", "ndjson", "csv", "tsv", "gz", "yaml", "yml", "rtfs", "txt"];
/// A control character, so no text starts with it.
const GZIP_START: u8 = 0x1f;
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

/// A byte-order mark names the encoding. Without one it is UTF-8, and each entry is checked by itself.
pub fn open_text(path: &Path, progress: &ProgressBar) -> io::Result<impl BufRead + use<>> {
    let raw: Box<dyn Read> = if is_standard_input(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut raw = BufReader::new(progress.wrap_read(raw));
    let is_gzip = raw.fill_buf()?.first() == Some(&GZIP_START);
    let bytes: Box<dyn Read> = if is_gzip { Box::new(MultiGzDecoder::new(raw)) } else { Box::new(raw) };
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    Ok(BufReader::with_capacity(BUFFER_BYTES, decoded))
}
