//! Why a fetch failed, and what that says about the agent.

use std::time::Duration;

use reqwest::StatusCode;

use super::guard::Refused;
use crate::agent::Health;
use crate::document::DocumentError;
use crate::printable::shortened;
use crate::web;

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
            Self::Refused => Health::Unknown,
            Self::RetiredTransport => Health::Online,
            Self::TimedOut(_) | Self::Unreachable(_) => Health::Offline,
            Self::Status { status, .. } if matches!(status.as_u16(), 401 | 403) => Health::Online,
            Self::Status { status, .. } if status.is_server_error() => Health::Offline,
            Self::Status { .. } | Self::Unusable(_) => Health::Degraded,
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
            Self::Refused | Self::TimedOut(_) | Self::Unreachable(_) | Self::RetiredTransport => true,
            Self::Status { status, .. } => matches!(status.as_u16(), 429 | 502..=504),
            Self::Unusable(_) => false,
        }
    }
}
