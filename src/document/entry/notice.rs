//! What a file can hold besides agents.

use std::fmt;

use super::Paging;
use crate::agent::AgentKey;
use crate::text::printable::excerpt;

#[derive(Debug)]
pub enum Notice {
    /// The agent is gone. With a version, only if that is the one that is stored.
    Deleted {
        key: AgentKey,
        version: Option<String>,
    },
    /// To a further catalogue.
    Link(Link),
    /// An entry that a linked catalogue has no right to give.
    Foreign,
    /// No line break follows the next row, so the end of the file may have cut it short.
    OpenEnd,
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
            Self::Link(link) => {
                write!(formatter, "only a source follows a link to another catalogue; {}", excerpt(&link.url))
            }
            Self::Foreign => formatter.write_str("passed over what is not one of its own ARD entries"),
            Self::OpenEnd => formatter.write_str("the last row has no line break after it"),
            Self::Paging(Paging { error: Some(error), .. }) => {
                write!(formatter, "the answer reports an error; {error}")
            }
            Self::Paging(_) => formatter.write_str("the file is one page of a longer list"),
            Self::PassedOver(what) => write!(formatter, "passed over {what}"),
            Self::EmptyFile => formatter.write_str("the file holds no entry"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Link {
    pub url: String,
    /// The domain in the link's own identifier.
    pub publisher: Option<String>,
}
