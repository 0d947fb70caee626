//! Why a fetch failed, and what that says about the agent.

use std::time::Duration;

use reqwest::StatusCode;

use super::guard::Refused;
use crate::agent::Health;
use crate::document::DocumentError;
use crate::platform::web;
use crate::text::printable::shortened;

/// The messages are stored with the agent, so one fault must always give the same text.
#[derive(Clone, Debug, thiserror::Error)]
pub enum FetchError {
    #[error("{}", Refused)]
    Refused,
    #[error("no complete answer within the limit of {0:?}")]
    TimedOut(Duration),
    #[error("cannot be reached: {0}")]
    Unreachable(String),
    #[error("the host answered HTTP {status}")]
    Status { status: StatusCode, retry_after: Option<Duration> },
    #[error("it speaks only MCP's retired SSE transport, so its tools are not known")]
    RetiredTransport,
    #[error("it redirected to a host that is blocked here")]
    Blocked,
    /// Nothing was sent.
    #[error("the host asked for a pause")]
    Paused { until: i64 },
    /// The job is done again once there is room.
    #[error("too many large answers are on their way")]
    NoRoom,
    #[error("no card was found; looked at {}", .places.join(", "))]
    NoCard { places: Vec<String>, wants_login: bool },
    /// The fault of one among several addresses.
    #[error("{url}: {error}")]
    At { url: String, error: Box<FetchError> },
    #[error("{0}")]
    Unusable(String),
}

impl From<DocumentError> for FetchError {
    fn from(error: DocumentError) -> Self {
        Self::Unusable(error.to_string())
    }
}

impl From<reqwest::Error> for FetchError {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let cause = web::root_cause(&error);
        // Certificate errors go on to state the current time.
        let text = cause.to_string();
        let text = shortened(text.split(": verification time").next().unwrap_or_default(), 200);
        if cause.is::<Refused>() { Self::Refused } else { Self::Unreachable(text) }
    }
}

impl FetchError {
    /// What the failure says about the agent.
    pub fn health(&self) -> Health {
        match self {
            Self::Refused | Self::Blocked | Self::Paused { .. } | Self::NoRoom => Health::Unknown,
            Self::At { error, .. } => error.health(),
            Self::NoCard { wants_login: true, .. } => Health::Online,
            Self::RetiredTransport => Health::Online,
            Self::TimedOut(_) | Self::Unreachable(_) => Health::Offline,
            Self::Status { status, .. } if matches!(status.as_u16(), 401 | 403) => Health::Online,
            Self::Status { status, .. } if status.is_server_error() => Health::Offline,
            Self::Status { .. } | Self::NoCard { .. } | Self::Unusable(_) => Health::Degraded,
        }
    }

    /// A few words by which failures are grouped.
    pub fn cause(&self) -> String {
        match self {
            Self::Status { status, .. } => return format!("HTTP {}", status.as_u16()),
            Self::At { error, .. } => return error.cause(),
            Self::Refused => "private address",
            Self::TimedOut(_) => "time-out",
            Self::Unreachable(_) => "unreachable",
            Self::RetiredTransport => "retired transport",
            Self::Blocked => "blocked redirect",
            Self::Paused { .. } | Self::NoRoom => "paused",
            Self::NoCard { .. } => "no card",
            Self::Unusable(_) => "bad content",
        }
        .to_owned()
    }

    pub fn is_throttling(&self) -> bool {
        matches!(self, Self::Paused { .. } | Self::NoRoom) || self.has_status(&[429]) || self.retry_after().is_some()
    }

    /// Whether the host answered at all.
    pub fn is_answer(&self) -> bool {
        match self {
            Self::At { error, .. } => error.is_answer(),
            other => matches!(other, Self::Status { .. } | Self::NoCard { .. }),
        }
    }

    /// How much it says about the content, and not just about whoever was asked for it.
    pub fn weight(&self) -> u8 {
        match self {
            Self::Paused { .. } => 0,
            Self::Status { .. } if self.is_throttling() => 1,
            Self::Unreachable(_) => 2,
            Self::Status { .. } if !self.has_status(&[404, 410, 504]) => 3,
            Self::TimedOut(_) => 4,
            Self::Status { .. } | Self::NoCard { .. } => 5,
            Self::Refused | Self::Blocked | Self::RetiredTransport | Self::At { .. } | Self::Unusable(_) => 6,
            Self::NoRoom => 7,
        }
    }

    pub fn retry_after(&self) -> Option<Duration> {
        if let Self::Status { retry_after, .. } = self { *retry_after } else { None }
    }

    pub fn has_status(&self, codes: &[u16]) -> bool {
        matches!(self, Self::Status { status, .. } if codes.contains(&status.as_u16()))
    }

    /// Whether asking the same host for another path is pointless or unwelcome.
    pub fn concerns_host(&self) -> bool {
        match self {
            Self::Refused
            | Self::TimedOut(_)
            | Self::Unreachable(_)
            | Self::RetiredTransport
            | Self::Paused { .. }
            | Self::NoRoom => true,
            Self::Status { status, retry_after } => retry_after.is_some() || matches!(status.as_u16(), 429 | 502..=504),
            Self::Blocked | Self::NoCard { .. } | Self::At { .. } | Self::Unusable(_) => false,
        }
    }
}
