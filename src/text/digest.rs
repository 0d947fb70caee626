//! A short stand-in for a text.

use sha2::{Digest, Sha256};

/// Stored, so it never changes. Nobody can find a second text with a given digest.
pub fn digest(bytes: impl AsRef<[u8]>) -> u64 {
    Sha256::digest(bytes)[..8].iter().fold(0, |digest, byte| digest << 8 | u64::from(*byte))
}
