//! Notes which MCP servers each view lists. The index knows only the present, and a client that asks for
//! changes must also hear of those that have gone, or have left its view.

use std::collections::BTreeMap;

use super::follow::{Batch, Revision, StoreFollower};
use crate::agent::{Agent, Filter, Sources, server_name};
use crate::document::{assemble, server_version};
use crate::store::{ListedServer, Result, Txn};
use crate::text::digest::digest;
use crate::text::printable::shortened;

/// Sources without any of these give no server, and are not read. An inline URI may hide anything.
const TELLING_TEXTS: [&str; 8] = ["MCP", "mcp", "Mcp", "ackages", "emote", "sse", "streamable", r#""uri":"#];
const LONGEST_VERSION_CHARS: usize = 255;

pub struct ListedServers {
    /// By name. The whole catalogue has the empty one.
    pub views: Vec<(String, Filter)>,
    pub now: i64,
}

#[derive(Default)]
pub struct Changes {
    starts_over: bool,
    is_scanning: bool,
    ends_scan: bool,
    /// By view and name, the last state of each that was listed at some time in the batch.
    listed: BTreeMap<(String, String), ListedServer>,
    /// By view, those that are not listed, and may have been before.
    unlisted: BTreeMap<String, Vec<String>>,
}

fn server_in(revision: &Revision) -> Result<Option<Agent>> {
    let may_be_server = |text: &String| TELLING_TEXTS.iter().any(|telling| text.contains(telling));
    if !revision.sources.as_ref().is_some_and(may_be_server) {
        return Ok(None);
    }
    let agent = revision.parse()?.filter(Sources::is_shown).map(|sources| assemble(&revision.key, &sources).agent);
    Ok(agent.filter(|agent| agent.server_name.is_some()))
}

impl StoreFollower for ListedServers {
    type Work = Changes;

    fn bookmark_name(&self) -> String {
        "listed servers".to_owned()
    }

    /// Other views need another pass over all agents.
    fn version(&self) -> i64 {
        (digest(format!("{:?}", self.views)) >> 1) as i64
    }

    fn is_newer(&self, _: i64) -> bool {
        false
    }

    fn prepare(&self, batch: &Batch) -> Result<Changes> {
        let mut changes = Changes {
            starts_over: batch.starts_over,
            is_scanning: batch.ends_scan || batch.bookmark.scan.is_some(),
            ends_scan: batch.ends_scan,
            ..Changes::default()
        };
        for revision in &batch.revisions {
            let server = server_in(revision)?;
            if server.is_none() && !revision.replaces_earlier {
                continue;
            }
            let name = server_name(&revision.key);
            for (view, filter) in &self.views {
                let place = (view.clone(), name.clone());
                if let Some(agent) = server.as_ref().filter(|agent| filter.matches(agent)) {
                    let version = shortened(server_version(agent), LONGEST_VERSION_CHARS);
                    let row = ListedServer {
                        view_name: view.clone(),
                        name: name.clone(),
                        version,
                        entered_at: None,
                        gone_at: None,
                        is_in_doubt: false,
                    };
                    changes.listed.insert(place, row);
                } else if let Some(row) = changes.listed.get_mut(&place) {
                    row.gone_at = Some(self.now);
                } else if revision.replaces_earlier {
                    changes.unlisted.entry(view.clone()).or_default().push(name.clone());
                }
            }
        }
        Ok(changes)
    }

    async fn apply(&self, txn: &mut Txn<'_>, changes: Changes) -> Result<()> {
        if changes.starts_over {
            txn.doubt_servers().await?;
        }
        for (view, names) in &changes.unlisted {
            txn.drop_servers(view, names).await?;
        }
        let mut listed = Vec::from_iter(changes.listed.into_values());
        if changes.is_scanning {
            txn.date_entries(&mut listed).await?;
        }
        txn.put_servers(&listed).await?;
        if changes.ends_scan { txn.drop_doubted_servers().await } else { Ok(()) }
    }
}
