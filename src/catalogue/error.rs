//! The one error vocabulary, which each API translates into its own shape.

use std::time::Duration;

use crate::derived::index::IndexError;
use crate::store::StoreError;

pub type Result<T, E = RequestError> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    BadInput,
    OverLimit,
    BodyTooLarge,
    Unauthenticated,
    Forbidden,
    NotFound,
    Conflict,
    TimedOut,
    CursorExpired,
    SlowSubscriber,
    RateLimited(Duration),
    Unavailable,
    Internal,
}

/// It has no `Display`, so that async-graphql cannot take it in without its code.
#[derive(Clone, Debug)]
pub struct RequestError {
    pub kind: Kind,
    pub message: String,
}

impl Kind {
    pub fn because(self, message: impl Into<String>) -> RequestError {
        RequestError { kind: self, message: message.into() }
    }

    pub fn code(self) -> &'static str {
        match self {
            Self::BadInput => "BAD_USER_INPUT",
            Self::OverLimit | Self::BodyTooLarge => "LIMIT_EXCEEDED",
            Self::Unauthenticated => "UNAUTHENTICATED",
            Self::Forbidden => "FORBIDDEN",
            Self::NotFound => "NOT_FOUND",
            Self::Conflict => "CONFLICT",
            Self::TimedOut => "TIMEOUT",
            Self::CursorExpired => "CURSOR_EXPIRED",
            Self::SlowSubscriber => "SLOW_SUBSCRIBER",
            Self::RateLimited(_) => "RATE_LIMITED",
            Self::Unavailable => "UNAVAILABLE",
            Self::Internal => "INTERNAL_SERVER_ERROR",
        }
    }
}

impl From<RequestError> for anyhow::Error {
    fn from(error: RequestError) -> Self {
        Self::msg(error.message)
    }
}

pub fn bad_input(message: impl Into<String>) -> RequestError {
    Kind::BadInput.because(message)
}

impl From<StoreError> for RequestError {
    fn from(error: StoreError) -> Self {
        tracing::warn!(%error, "the database failed a request");
        match error {
            StoreError::DiskFull => Kind::Unavailable.because("the database's disk is full"),
            StoreError::File { cause, .. } if cause.kind() == std::io::ErrorKind::StorageFull => {
                Kind::Unavailable.because("the database's disk is full")
            }
            StoreError::NoTurnToWrite(_) => Kind::Unavailable.because(error.to_string()),
            StoreError::Newer(_) => Kind::Unavailable
                .because("a newer agentdex has upgraded the database; this server must be upgraded too"),
            StoreError::Database(_)
            | StoreError::File { .. }
            | StoreError::ChainTakenOver(_)
            | StoreError::SourceTakenOver(_) => {
                Kind::Unavailable.because("the database is unavailable; try again shortly")
            }
            StoreError::Unreadable(_) => Kind::Internal.because("the database holds something unreadable; see the log"),
            StoreError::RegistryConflict { .. } | StoreError::Refused(_) => Kind::Conflict.because(error.to_string()),
        }
    }
}

impl From<IndexError> for RequestError {
    fn from(error: IndexError) -> Self {
        if matches!(error, IndexError::Cancelled) {
            return Kind::Unavailable.because(error.to_string());
        }
        tracing::error!(%error, "the index failed a request");
        Kind::Internal.because("the index could not be read")
    }
}
