//! Large values of the index, each in a file that is named by its content. A card that thousands of
//! agents name then takes the disk once.

use std::collections::HashSet;
use std::fs;
use std::io::Write;
use std::path::PathBuf;

use alloy_primitives::hex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{IndexError, Result};

/// A smaller value is not worth a file.
const SMALLEST_BLOB_BYTES: usize = 32 << 10;

/// A value in postcard's form, compressed.
#[derive(Serialize, Deserialize)]
pub enum Packed {
    Here(Vec<u8>),
    InFile(String),
}

impl Packed {
    pub fn file_name(&self) -> Option<&String> {
        if let Self::InFile(name) = self { Some(name) } else { None }
    }
}

#[derive(Clone)]
pub struct Blobs {
    pub folder: PathBuf,
}

impl Blobs {
    pub fn pack(&self, value: &(impl Serialize + ?Sized)) -> Result<Packed> {
        let plain = postcard::to_stdvec(value)?;
        if plain.len() < SMALLEST_BLOB_BYTES {
            return Ok(Packed::Here(lz4_flex::compress_prepend_size(&plain)));
        }
        let name = hex::encode(&Sha256::digest(&plain)[..16]);
        let path = self.folder.join(&name);
        // Comparing also mends a damaged file when the index is rebuilt.
        if self.read(&name).ok().as_ref() != Some(&plain) {
            fs::create_dir_all(&self.folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(&lz4_flex::compress_prepend_size(&plain))?;
            file.as_file().sync_all()?;
            file.persist(path).map_err(|failure| failure.error)?;
        }
        Ok(Packed::InFile(name))
    }

    fn read(&self, name: &str) -> Result<Vec<u8>> {
        let packed =
            fs::read(self.folder.join(name)).map_err(|error| IndexError::Damaged(format!("blob {name}: {error}")))?;
        Ok(lz4_flex::decompress_size_prepended(&packed)?)
    }

    /// Adds the value's plain size to `bytes`.
    pub fn unpack<T: DeserializeOwned>(&self, packed: &Packed, bytes: &mut usize) -> Result<T> {
        let plain = match packed {
            Packed::Here(packed) => lz4_flex::decompress_size_prepended(packed)?,
            Packed::InFile(name) => self.read(name)?,
        };
        *bytes += plain.len();
        Ok(postcard::from_bytes(&plain)?)
    }

    pub fn is_sound(&self, name: &str) -> bool {
        self.read(name).is_ok_and(|plain| hex::encode(&Sha256::digest(plain)[..16]) == name)
    }

    /// Deletes the files that are not in use now, and were not at the last sweep either. A request may
    /// still be reading an earlier snapshot. Gives the files to look at again.
    pub fn sweep(&self, in_use: &HashSet<String>, unused_before: &HashSet<String>) -> HashSet<String> {
        let names = fs::read_dir(&self.folder)
            .into_iter()
            .flatten()
            .flatten()
            .flat_map(|entry| entry.file_name().into_string());
        let is_gone = |name: &String| unused_before.contains(name) && fs::remove_file(self.folder.join(name)).is_ok();
        names.filter(|name| !in_use.contains(name) && !is_gone(name)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_value_is_kept_once_and_goes_at_the_second_sweep_without_a_use() {
        let folder = tempfile::tempdir().unwrap();
        let blobs = Blobs { folder: folder.path().join("blobs") };
        let large = "x".repeat(SMALLEST_BLOB_BYTES);
        assert!(blobs.pack("small").unwrap().file_name().is_none());
        let packed = blobs.pack(&large).unwrap();
        let again = blobs.pack(&large).unwrap();
        let name = packed.file_name().unwrap();
        assert_eq!(Some(name), again.file_name());

        let own = HashSet::from([name.clone()]);
        let none = HashSet::new();
        assert_eq!((blobs.sweep(&own, &own), blobs.sweep(&none, &none)), (none.clone(), own.clone()));
        assert_eq!(blobs.unpack::<String>(&packed, &mut 0).unwrap(), large);
        assert!(blobs.sweep(&none, &own).is_empty() && !blobs.is_sound(name));
    }
}
