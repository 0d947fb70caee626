//! Records that wait for the end of a walk. They lie in a temporary file, since they may be a whole source.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use crate::agent::{AgentKey, Imported};
use crate::store::batches;

#[derive(Default)]
pub struct SetAside {
    file: Option<File>,
    /// Each record's offset and length.
    places: BTreeMap<AgentKey, (u64, usize)>,
}

impl SetAside {
    pub fn put(&mut self, key: AgentKey, record: &Imported) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        let text = serde_json::to_vec(record)?;
        self.places.insert(key, (file.seek(SeekFrom::End(0))?, text.len()));
        file.write_all(&text)
    }

    pub fn take(&mut self, key: &AgentKey) -> io::Result<Option<Imported>> {
        let Some((file, (offset, length))) = self.file.as_mut().zip(self.places.remove(key)) else { return Ok(None) };
        let mut text = vec![0; length];
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(&mut text)?;
        Ok(Some(serde_json::from_slice(&text)?))
    }

    /// The keys of as many records as suit one transaction.
    pub fn next_batch(&self) -> Vec<AgentKey> {
        batches(self.places.iter().map(|(key, (_, length))| (key.clone(), *length))).next().unwrap_or_default()
    }
}
