//! Unpacks an answer that came in a compression which was not asked for.
//!
//! These decoders keep windows of many megabytes, so they run in one go, and never for hundreds of answers at once.

use std::io::{self, Read};

use reqwest::{Response, header};
use ruzstd::decoding::StreamingDecoder;

use super::error::FetchError;
use crate::text::printable::excerpt;

/// The most that HTTP allows for zstd.
const LARGEST_ZSTD_WINDOW: u64 = 8 << 20;
/// Brotli's first seven bits, where they announce a window of up to a gigabyte. HTTP does not allow that.
const LARGE_BROTLI_WINDOW: u8 = 0x11;

/// The client takes the header away when it unpacks gzip.
pub fn leftover_encoding(response: &Response) -> Option<String> {
    let encoding = response.headers().get(header::CONTENT_ENCODING)?.to_str().ok()?.trim().to_ascii_lowercase();
    // Some servers name their character set here.
    ["br", "zstd", "deflate", "x-gzip", "compress", "dcb", "dcz"].contains(&encoding.as_str()).then_some(encoding)
}

/// Up to `limit` bytes.
pub fn unpack(encoding: &str, packed: &[u8], limit: usize) -> Result<Vec<u8>, FetchError> {
    let mut plain = Vec::new();
    match decoder(encoding, packed).and_then(|decoder| decoder.take(limit as u64).read_to_end(&mut plain)) {
        Ok(_) => Ok(plain),
        Err(_) => Err(FetchError::Unusable(format!(
            "the answer is compressed as `{}`, which was not asked for and cannot be unpacked",
            excerpt(encoding)
        ))),
    }
}

fn decoder<'a>(encoding: &str, packed: &'a [u8]) -> io::Result<Box<dyn Read + 'a>> {
    Ok(match encoding {
        "br" if packed.first().is_some_and(|byte| byte & 0x7f != LARGE_BROTLI_WINDOW) => {
            Box::new(brotli_decompressor::Decompressor::new(packed, 4096))
        }
        "zstd" => {
            Box::new(StreamingDecoder::new_with_max_window_size(packed, LARGEST_ZSTD_WINDOW).map_err(io::Error::other)?)
        }
        "deflate" => Box::new(flate2::read::ZlibDecoder::new(packed)),
        "x-gzip" => Box::new(flate2::read::GzDecoder::new(packed)),
        _ => return Err(io::ErrorKind::Unsupported.into()),
    })
}
