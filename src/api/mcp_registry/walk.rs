//! Paging through the list of servers: those found by name, then those found by words, then the deleted ones.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::agent::{Direction, Facet, Filter, Flag, Matcher, Search, TextField, TextMode, TextQuery};
use crate::api::views::View;
use crate::api::{App, wire};
use crate::catalogue::budget::Permit;
use crate::catalogue::error::{Result, bad_input};
use crate::catalogue::{Hit, ListedServer, Order, decode_cursor, encode_cursor};
use crate::document::NO_VERSION;

pub enum Row {
    Listed(Hit),
    Deleted(ListedServer),
}

#[derive(Clone, Copy, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
enum Stage {
    #[default]
    ByName,
    ByWords,
    Deleted,
}

/// This is the cursor too. VS Code sends nothing else for a later page, and does not escape it.
#[derive(Default, Serialize, Deserialize)]
pub struct Walk {
    search: Option<String>,
    version: Option<String>,
    since: Option<i64>,
    includes_deleted: bool,
    stage: Stage,
    /// Within the stage.
    after: Option<String>,
}

fn with_version(version: &str) -> Filter {
    let has_none = (version == NO_VERSION).then(|| Filter::Has(Facet::Version, Matcher::under("")).negated());
    Filter::Any(has_none.into_iter().chain([Filter::has(Facet::Version, version)]).collect())
}

impl Walk {
    pub fn read(parameters: &HashMap<String, String>) -> Result<Self> {
        if let Some(cursor) = parameters.get("cursor") {
            let walk = URL_SAFE_NO_PAD.decode(cursor).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
            return walk.ok_or_else(|| bad_input("`cursor` is not one that this list gave"));
        }
        let since = parameters.get("updated_since").map(|time| wire::time("updated_since", time)).transpose()?;
        let includes_deleted = match parameters.get("include_deleted").map(|flag| flag.to_ascii_lowercase().parse()) {
            None => since.is_some(),
            Some(Ok(false)) if since.is_some() => {
                return Err(bad_input("`updated_since` always includes the deleted servers"));
            }
            Some(flag) => flag.map_err(|_| bad_input("`include_deleted` must be true or false"))?,
        };
        let version = parameters.get("version").filter(|version| *version != "latest").cloned();
        Ok(Self { search: parameters.get("search").cloned(), version, since, includes_deleted, ..Self::default() })
    }

    /// Gives the cursor of the page after it too.
    pub async fn next_page(
        mut self,
        app: &App,
        view: &View,
        permit: &Permit,
        limit: usize,
    ) -> Result<(Vec<Row>, Option<String>)> {
        if self.includes_deleted {
            app.note_listed_servers().await?;
        }
        let changed = match self.since {
            Some(since) => app.catalogue.changed_servers(&view.name, since).await?,
            None => Filter::default(),
        };
        let within = view.within(changed);
        let mut rows = Vec::new();
        // A text with a slash and no space is a server's name, and its words would find others.
        let has_words = self.search.as_ref().is_some_and(|text| !text.contains('/') || text.contains(' '));
        let stages = [(Stage::ByName, true), (Stage::ByWords, has_words), (Stage::Deleted, self.includes_deleted)];
        for (stage, is_wanted) in stages {
            if !is_wanted || stage < self.stage {
                continue;
            }
            let after = self.after.take().filter(|_| stage == self.stage);
            let room = limit - rows.len();
            let next = match stage {
                Stage::Deleted => self.add_deleted(app, view, permit, after, room, &mut rows).await?,
                _ => {
                    let (search, order) = self.search_for(stage, &within, after.as_deref(), room)?;
                    let page = app.catalogue.search(permit, search).await?;
                    let has_more = page.has_more || (room == 0 && page.total > 0);
                    rows.extend(page.hits.into_iter().map(Row::Listed));
                    has_more.then(|| {
                        page.end.filter(|_| room > 0).map(|end| encode_cursor(order, Direction::Descending, &end))
                    })
                }
            };
            if let Some(after) = next {
                return Ok((rows, Some(URL_SAFE_NO_PAD.encode(json!(Self { stage, after, ..self }).to_string()))));
            }
        }
        Ok((rows, None))
    }

    fn search_for(&self, stage: Stage, within: &Filter, after: Option<&str>, first: usize) -> Result<(Search, Order)> {
        let mut conditions = vec![within.clone(), Filter::flag(Flag::McpServer, true)];
        conditions.extend(self.version.iter().map(|version| with_version(version)));
        let mut text = None;
        if let Some(search) = &self.search {
            let has_name = Filter::contains_nocase(TextField::ServerName, search);
            let (condition, mode) = if stage == Stage::ByName {
                (has_name, TextMode::RankOnly)
            } else {
                (has_name.negated(), TextMode::BestMatch)
            };
            conditions.push(condition);
            text = TextQuery::new(search, mode);
        }
        let order = if text.is_some() { Order::Relevance } else { Order::AgentId };
        let after = after.map(|cursor| decode_cursor("cursor", cursor, order, Direction::Descending)).transpose()?;
        Ok((
            Search { filter: Filter::All(conditions), text, sort: order.sort(), after, first, ..Search::default() },
            order,
        ))
    }

    /// Gives where the stage goes on, if it does.
    async fn add_deleted(
        &self,
        app: &App,
        view: &View,
        permit: &Permit,
        after: Option<String>,
        room: usize,
        rows: &mut Vec<Row>,
    ) -> Result<Option<Option<String>>> {
        let (since, after) = (self.since.unwrap_or(i64::MIN), after.unwrap_or_default());
        let (gone, next) = app.catalogue.gone_servers(permit, (&view.name, &view.filter), since, &after, room).await?;
        let is_wanted = |server: &ListedServer| {
            self.search.as_ref().is_none_or(|text| server.name.to_lowercase().contains(&text.to_lowercase()))
                && self.version.as_ref().is_none_or(|version| *version == server.version)
        };
        rows.extend(gone.into_iter().filter(is_wanted).map(Row::Deleted));
        Ok(next.map(Some))
    }
}
