//! Why a pull failed.

use std::time::Duration;

use crate::store::StoreError;

pub type Result<T, E = PullError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum PullError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the source is throttling requests ({answer})")]
    Throttled { answer: String, wait: Option<Duration> },
    /// Asking again may help.
    #[error("{0}")]
    Passing(String),
    /// A smaller page may do.
    #[error("{0}")]
    TooLarge(String),
    #[error("the source answered {0}")]
    NotFound(String),
    /// A GraphQL server does not know a part of the query.
    #[error("the source refused the query: {0}")]
    UnknownField(String),
    #[error("{0}")]
    Lasting(String),
}

impl From<reqwest::Error> for PullError {
    fn from(error: reqwest::Error) -> Self {
        Self::Passing(format!("no complete answer came: {}", crate::platform::web::root_cause(&error.without_url())))
    }
}

impl From<std::io::Error> for PullError {
    fn from(error: std::io::Error) -> Self {
        Self::Lasting(format!("cannot read or keep the file: {error}"))
    }
}

pub fn bad_page(fault: impl std::fmt::Display) -> PullError {
    PullError::Lasting(format!("the source sent a bad page: {fault}"))
}
