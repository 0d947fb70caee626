//! Fits the number of connections to the limit on open files, so that idle clients cannot starve the index.

use crate::settings::Settings;

/// For the index, the database, and the clients that are being turned away.
const RESERVED_FILES: usize = 192;
/// A fetch may leave an idle connection behind.
const FILES_PER_FETCH: usize = 2;
const USUAL_LIMIT: usize = 65_536;

/// Raises the limit as far as it may, and lowers the settings that still do not fit.
pub fn fit_to_limit(settings: &mut Settings, serves: bool) {
    let connections = if serves { settings.server.max_connections } else { 0 };
    let fetches = if settings.no_fetch { 0 } else { settings.fetch.concurrency };
    let needed = RESERVED_FILES + connections + FILES_PER_FETCH * fetches;
    let limit = match rlimit::increase_nofile_limit(needed.max(USUAL_LIMIT) as u64) {
        Ok(limit) => usize::try_from(limit).unwrap_or(usize::MAX),
        Err(error) => return tracing::warn!(%error, "cannot raise the limit on open files"),
    };
    if limit >= needed {
        return;
    }
    let spare = limit.saturating_sub(RESERVED_FILES);
    let fetches = fetches.min(spare / 2 / FILES_PER_FETCH);
    settings.server.max_connections = connections.min(spare - FILES_PER_FETCH * fetches).max(1);
    if !settings.no_fetch {
        settings.fetch.concurrency = fetches.max(1);
    }
    tracing::warn!(
        limit,
        needed,
        max_connections = settings.server.max_connections,
        fetch_concurrency = settings.fetch.concurrency,
        "the limit on open files is too low for the settings, so fewer connections are allowed; raise it with `ulimit -n`"
    );
}
