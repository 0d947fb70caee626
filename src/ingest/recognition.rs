//! What is at a URL that somebody publishes: a card, a registration, or an MCP server?

use serde_json::json;

use super::Ingest;
use crate::agent::{Health, Imported, Target, TargetKind};
use crate::store::{FetchMemory, Result};
use crate::text::secrets::without_secrets;

/// Why nothing usable is at a URL.
pub struct Unrecognized {
    pub cause: String,
    /// Its host is down or busy, so another try may go better.
    pub may_pass: bool,
}

impl Ingest {
    /// Completes the record of a bare URL, or says why nothing usable is there. It stores nothing.
    /// `None` under `--no-fetch`.
    pub async fn recognize(
        &self,
        record: &Imported,
        is_entrusted: bool,
    ) -> Result<Option<Result<Imported, Unrecognized>>> {
        let Some((fetcher, url)) = self.fetcher.as_ref().zip(record.uri.as_ref()) else { return Ok(None) };
        fetcher.hosts().load(&self.store).await?;
        let path = url.split('?').next().unwrap_or_default().trim_end_matches('/');
        let looks_like_mcp = path.ends_with("/mcp") || path.ends_with("/sse");
        let mut kinds = [
            (TargetKind::Card, "an A2A card"),
            (TargetKind::Registration, "a registration"),
            (TargetKind::Mcp, "an MCP server"),
        ];
        kinds.rotate_right(usize::from(looks_like_mcp));
        let mut failures = Vec::new();
        let mut may_pass = false;
        let mut found = None;
        for (kind, name) in kinds {
            let Some(memory) = fetcher.try_out(Target::new(kind, url), is_entrusted).await.memory else {
                failures.push("its host has asked for a pause, or cannot be reached from here".to_owned());
                may_pass = true;
                break;
            };
            may_pass |= memory.outcome.health == Health::Offline || memory.was_told_to_slow_down();
            let FetchMemory { outcome, server_name, .. } = memory;
            match outcome.error {
                Some(error) => failures.push(format!("as {name}: {error}")),
                // A wall shows nothing of what is behind it.
                None if outcome.wall.is_some() && !looks_like_mcp => {
                    failures.push(format!("as {name}: {}", outcome.reply.unwrap_or_default()));
                }
                None => {
                    found =
                        Some(if kind == TargetKind::Mcp { server_record(url, server_name) } else { record.clone() });
                    break;
                }
            }
        }
        fetcher.hosts().save(&self.store).await?;
        let cause = without_secrets(&format!("no agent was found at the URL; {}", failures.join("; ")));
        Ok(Some(found.ok_or(Unrecognized { cause, may_pass })))
    }
}

fn server_record(url: &str, own_name: Option<String>) -> Imported {
    let address = without_secrets(url);
    let name = own_name.as_deref().unwrap_or_else(|| {
        address.split(['?', '#']).next().unwrap_or_default().rsplit("://").next().unwrap_or_default()
    });
    let registration = json!({"name": name, "services": [{"name": "MCP", "endpoint": url}]});
    Imported { registration: Some(registration.to_string()), ..Imported::default() }
}
