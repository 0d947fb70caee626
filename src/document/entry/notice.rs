//! What a file can hold besides agents.

use std::fmt;

use serde_json::Value;

use super::names::plain_name;
use crate::agent::AgentKey;
use crate::printable::excerpt;

#[derive(Debug)]
pub enum Notice {
    /// The agent is gone. With a version, only if that is the one that is stored.
    Deleted {
        key: AgentKey,
        version: Option<String>,
    },
    /// The URL of a further catalogue.
    Link(String),
    /// What the wrapper around the entries says.
    Paging(Paging),
    /// An entry for something that is no agent.
    PassedOver(String),
    EmptyFile,
}

/// As a warning of `import`.
impl fmt::Display for Notice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Deleted { key, .. } => write!(formatter, "passed over an entry that is marked as deleted; {key}"),
            Self::Link(url) => write!(formatter, "only a source follows a link to another catalogue; {}", excerpt(url)),
            Self::Paging(Paging { error: Some(error), .. }) => {
                write!(formatter, "the answer reports an error; {error}")
            }
            Self::Paging(_) => formatter.write_str("the file is one page of a longer list"),
            Self::PassedOver(what) => write!(formatter, "passed over {what}"),
            Self::EmptyFile => formatter.write_str("the file holds no entry"),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Paging {
    /// In this file.
    pub entries: u64,
    pub total: Option<u64>,
    pub offset: Option<u64>,
    /// It has a flag or a cursor that promises another page.
    pub promises_more: bool,
    pub error: Option<String>,
}

impl Paging {
    /// Takes in one field of a wrapper.
    pub fn note(&mut self, name: &str, value: &Value) {
        let is_set =
            !matches!(value, Value::Null | Value::Bool(false)) && *value != "" && *value != Value::Array(Vec::new());
        match (plain_name(name).as_str(), value) {
            ("total" | "totalcount", _) => self.total = value.as_u64(),
            ("offset", _) => self.offset = value.as_u64(),
            ("hasmore" | "hasnextpage" | "next" | "nextcursor" | "nextpage", _) => self.promises_more = is_set,
            ("errors" | "error", _) if is_set => self.error = Some(excerpt(&value.to_string())),
            ("success", Value::Bool(false)) => drop(self.error.get_or_insert_with(|| "`success` is false".to_owned())),
            ("meta" | "metadata" | "pagination" | "paging" | "pageinfo" | "links", Value::Object(inner)) => {
                inner.iter().for_each(|(name, value)| self.note(name, value));
            }
            _ => {}
        }
    }

    pub fn has_more(&self) -> bool {
        self.promises_more
            || self.total.is_some_and(|total| self.offset.unwrap_or(0).saturating_add(self.entries) < total)
    }
}
