//! Pulls from the official MCP registry's API.

use std::collections::BTreeSet;

use serde_json::Value;
use url::Url;

use super::error::{PullError, Result, bad_page};
use super::remote::{PageSize, Remote};
use super::walk::{Ending, Walk};
use crate::document::json;
use crate::platform::clock::rfc3339;

const PAGE_SIZE: usize = 100;
/// Allows for clocks that differ.
const OVERLAP_SECONDS: i64 = 600;

/// The operator may give the registry's origin, its API's root, or the list itself.
fn list_url(given: &Url) -> Url {
    let path = given.path().trim_end_matches('/');
    let missing = match path.rsplit('/').next() {
        Some("servers") => "",
        Some("v0" | "v0.1") => "/servers",
        _ => "/v0.1/servers",
    };
    let mut url = given.clone();
    url.set_path(&format!("{path}{missing}"));
    url
}

pub async fn walk(remote: &Remote, walk: &mut Walk<'_>, checkpoint: Option<Value>) -> Result<Ending> {
    // Rows are ordered by name and not by time, so the next checkpoint is taken before the first page.
    let since = checkpoint.as_ref().and_then(Value::as_i64);
    let next_since = walk.now() - OVERLAP_SECONDS;
    // `version=latest` would hide the deletion of a latest version, which is then no longer the latest.
    let wanted = since.map_or(("version", "latest".to_owned()), |time| ("updated_since", rfc3339(time * 1000)));
    let size = PageSize::new(PAGE_SIZE);
    let mut cursor = None::<String>;
    loop {
        let url = |limit: usize| {
            let mut url = list_url(&remote.url);
            url.query_pairs_mut().append_pair(wanted.0, &wanted.1).append_pair("limit", &limit.to_string());
            url.query_pairs_mut().extend_pairs(cursor.iter().map(|cursor| ("cursor", cursor)));
            url
        };
        let page = remote.page(&size, |limit| remote.get(url(limit))).await?;
        walk.store_page(json::member(&page, &["servers"]), "servers").await?;
        cursor = next_cursor(json::member(&page, &["metadata"]))?;
        let Some(cursor) = &cursor else { break };
        walk.tally.turn_page(cursor)?;
    }
    if since.is_some() {
        store_successors(remote, walk).await?;
    }
    Ok(Ending { is_whole: since.is_none(), checkpoint: Some(next_since.into()) })
}

fn next_cursor(metadata: &str) -> Result<Option<String>> {
    let mut cursors = json::members(metadata).filter(|(name, _)| name == "nextCursor" || name == "next_cursor");
    let cursor: Option<String> = serde_json::from_str(cursors.next().map_or("null", |(_, cursor)| cursor.get()))
        .map_err(|_| bad_page("its `nextCursor` is no text"))?;
    Ok(cursor.filter(|cursor| !cursor.is_empty()))
}

/// When a version is deleted, an older one becomes the latest, and that does not count as a change to it.
async fn store_successors(remote: &Remote, walk: &mut Walk<'_>) -> Result<()> {
    for key in BTreeSet::from_iter(std::mem::take(&mut walk.withdrawn)) {
        if walk.tally.has_agent(&key) {
            continue;
        }
        let id = key.id.to_string();
        let mut url = list_url(&remote.url);
        if let Ok(mut path) = url.path_segments_mut() {
            path.extend([id.strip_prefix("mcp:").unwrap_or(&id), "versions", "latest"]);
        }
        match remote.patiently(|| remote.get(url.clone())).await {
            Ok(entry) if json::member(&entry, &["server"]) != "null" => {
                walk.store_page(&format!("[{entry}]"), "servers").await?;
            }
            Ok(_) | Err(PullError::NotFound(_)) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
