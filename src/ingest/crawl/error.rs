//! Why a fetch failed, and what that says about the agent.

use std::io::{self, ErrorKind};
use std::time::Duration;

use reqwest::StatusCode;

use super::guard::{NoNameServer, Refused};
use crate::agent::{Health, Wall};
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
    #[error("cannot be reached: {cause}")]
    Unreachable { cause: String, stage: Stage },
    #[error("the host answered HTTP {status}{}", if *.is_challenge { " with a page that keeps robots out" } else { "" })]
    Status { status: StatusCode, retry_after: Option<Duration>, is_challenge: bool },
    #[error("the MCP server answered with the error {0}")]
    Rpc(i64),
    #[error("the host's robots.txt does not allow agentdex to ask for it")]
    Disallowed,
    #[error("it redirected to a host that is blocked here")]
    Blocked,
    /// Nothing was sent.
    #[error("the host asked for a pause")]
    Paused { until: i64 },
    #[error("it was not asked, since its host gives only errors")]
    FailingHost,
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

/// How far a request came.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Our own network, name server or proxy failed.
    NoWayOut,
    /// The host's machine turned the connection down.
    TurnedDown,
    Connecting,
    Connected,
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
        let stage = match cause.downcast_ref::<io::Error>().map(io::Error::kind) {
            _ if cause.is::<Refused>() => return Self::Refused,
            _ if cause.is::<NoNameServer>() => Stage::NoWayOut,
            Some(ErrorKind::NetworkUnreachable | ErrorKind::NetworkDown | ErrorKind::AddrNotAvailable) => {
                Stage::NoWayOut
            }
            Some(ErrorKind::ConnectionRefused) => Stage::TurnedDown,
            _ if error.is_connect() => Stage::Connecting,
            _ => Stage::Connected,
        };
        Self::Unreachable { cause: text, stage }
    }
}

impl FetchError {
    /// What the failure says about the agent.
    pub fn health(&self) -> Health {
        match self {
            Self::Refused | Self::Blocked | Self::Disallowed => Health::Unknown,
            Self::Paused { .. } | Self::FailingHost | Self::NoRoom => Health::Unknown,
            Self::Unreachable { stage: Stage::NoWayOut, .. } | Self::Status { is_challenge: true, .. } => {
                Health::Unknown
            }
            Self::At { error, .. } => error.health(),
            Self::NoCard { wants_login: true, .. } => Health::Online,
            Self::TimedOut(_) | Self::Unreachable { .. } => Health::Offline,
            Self::Status { .. } if self.wall().is_some() => Health::Online,
            Self::Status { .. } if self.has_status(&[429]) => Health::Unknown,
            Self::Status { status, .. } if status.is_server_error() => Health::Offline,
            Self::Status { .. } | Self::NoCard { .. } | Self::Rpc(_) | Self::Unusable(_) => Health::Degraded,
        }
    }

    pub fn wall(&self) -> Option<Wall> {
        match self {
            Self::Status { is_challenge: false, .. } if self.has_status(&[401, 403]) => Some(Wall::Login),
            Self::Status { .. } if self.has_status(&[402]) => Some(Wall::Payment),
            _ => None,
        }
    }

    /// A few words by which failures are grouped.
    pub fn cause(&self) -> String {
        match self {
            Self::Status { status, .. } => return format!("HTTP {}", status.as_u16()),
            Self::At { error, .. } => return error.cause(),
            Self::Refused => "private address",
            Self::TimedOut(_) => "time-out",
            Self::Unreachable { .. } => "unreachable",
            Self::Disallowed => "robots.txt",
            Self::Blocked => "blocked redirect",
            Self::Paused { .. } | Self::NoRoom => "paused",
            Self::FailingHost => "failing host",
            Self::NoCard { .. } => "no card",
            Self::Rpc(_) | Self::Unusable(_) => "bad content",
        }
        .to_owned()
    }

    pub fn is_throttling(&self) -> bool {
        let is_refusal = self.has_status(&[429]) || (self.has_status(&[503]) && self.retry_after().is_some());
        is_refusal || matches!(self, Self::Paused { .. } | Self::NoRoom)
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
            Self::Paused { .. } | Self::FailingHost => 0,
            Self::Status { .. } if self.is_throttling() => 1,
            Self::Unreachable { .. } => 2,
            Self::Status { .. } if !self.has_status(&[404, 410, 504]) => 3,
            Self::TimedOut(_) => 4,
            Self::Status { .. } | Self::NoCard { .. } => 5,
            Self::Refused | Self::Blocked | Self::Disallowed | Self::Rpc(_) | Self::At { .. } | Self::Unusable(_) => 6,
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
        matches!(self, Self::Refused | Self::TimedOut(_) | Self::Unreachable { .. })
            || self.is_throttling()
            || self.has_status(&[502, 503, 504])
    }

    /// Whether asking the same address in another way is.
    pub fn concerns_address(&self) -> bool {
        match self {
            Self::Unreachable { stage, .. } => *stage != Stage::Connected,
            _ => matches!(self, Self::Refused | Self::Blocked | Self::Disallowed) || self.is_throttling(),
        }
    }
}
