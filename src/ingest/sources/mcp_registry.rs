//! Pulls from the official MCP registry's API.

use serde_json::Value;
use url::Url;

use super::error::{Result, bad_page};
use super::remote::Remote;
use super::walk::{Ending, Walk};
use crate::clock::rfc3339;

const PAGE_SIZE: &str = "100";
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
    let (since, next_since) = (checkpoint.as_ref().and_then(Value::as_i64), walk.now() - OVERLAP_SECONDS);
    let mut first_page = list_url(&remote.url);
    first_page.query_pairs_mut().append_pair("version", "latest").append_pair("limit", PAGE_SIZE);
    first_page.query_pairs_mut().extend_pairs(since.map(|time| ("updated_since", rfc3339(time * 1000))));
    let mut url = first_page.clone();
    loop {
        let page = remote.get(&url).await?;
        walk.store_page(&page["servers"], "servers").await?;
        let cursor = match &page["metadata"]["nextCursor"] {
            Value::String(cursor) if !cursor.is_empty() => cursor,
            Value::String(_) | Value::Null => break,
            _ => return Err(bad_page("its `nextCursor` is no text")),
        };
        walk.turn_page(cursor)?;
        url = first_page.clone();
        url.query_pairs_mut().append_pair("cursor", cursor);
    }
    Ok(Ending { is_whole: since.is_none(), checkpoint: Some(next_since.into()) })
}
