//! Keeps the data folder to its owner. The store holds the logins in what the operator supplied.

use std::io;
use std::path::Path;

/// How the names of everything that agentdex puts there begin.
#[cfg(unix)]
const OWN_NAMES: [&str; 3] = ["catalogue.", "index", "serve.lock"];

/// Creates the folder if there is none. One that also holds other people's files, such as `.`,
/// keeps its permissions, and only the catalogue's own files lose theirs.
#[cfg(unix)]
pub fn make_private(folder: &Path) -> io::Result<()> {
    use std::fs;
    use std::os::unix::fs::{DirBuilderExt, PermissionsExt};

    let close = |path: &Path| match fs::metadata(path)?.permissions().mode() {
        mode if mode & 0o077 == 0 => Ok(()),
        mode => fs::set_permissions(path, fs::Permissions::from_mode(mode & !0o077)),
    };
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let is_own =
        |entry: &fs::DirEntry| OWN_NAMES.iter().any(|own| entry.file_name().to_string_lossy().starts_with(own));
    let (own, others): (Vec<_>, Vec<_>) = fs::read_dir(folder)?.flatten().partition(is_own);
    // A mounted volume may belong to another user, who alone can change it.
    if others.is_empty() && close(folder).is_ok() {
        return Ok(());
    }
    own.iter().try_for_each(|entry| match close(&entry.path()) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        closed => closed,
    })
}

#[cfg(not(unix))]
pub fn make_private(folder: &Path) -> io::Result<()> {
    std::fs::create_dir_all(folder)
}
