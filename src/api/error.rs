//! The one error vocabulary, which each API translates into its own shape.

use std::time::Duration;

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};

use crate::index::IndexError;
use crate::store::StoreError;

pub type Result<T, E = ApiError> = std::result::Result<T, E>;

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
pub struct ApiError {
    pub kind: Kind,
    pub message: String,
}

impl Kind {
    pub fn because(self, message: impl Into<String>) -> ApiError {
        ApiError { kind: self, message: message.into() }
    }

    pub fn status(self) -> StatusCode {
        match self {
            Self::BadInput | Self::OverLimit => StatusCode::BAD_REQUEST,
            Self::BodyTooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Unauthenticated => StatusCode::UNAUTHORIZED,
            Self::Forbidden => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::Conflict => StatusCode::CONFLICT,
            Self::TimedOut | Self::SlowSubscriber => StatusCode::REQUEST_TIMEOUT,
            Self::CursorExpired => StatusCode::GONE,
            Self::RateLimited(_) => StatusCode::TOO_MANY_REQUESTS,
            Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        }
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

    /// `body` with this kind's status and the headers that go with it.
    pub fn respond(self, body: impl IntoResponse) -> Response {
        let mut response = (self.status(), body).into_response();
        let headers = response.headers_mut();
        match self {
            Self::RateLimited(wait) => {
                headers.insert(header::RETRY_AFTER, (wait.as_secs_f64().ceil() as u64).max(1).into())
            }
            Self::Unavailable => headers.insert(header::RETRY_AFTER, 1.into()),
            Self::Unauthenticated => {
                headers.insert(header::WWW_AUTHENTICATE, header::HeaderValue::from_static("Bearer"))
            }
            _ => None,
        };
        response
    }
}

pub fn bad_input(message: impl Into<String>) -> ApiError {
    Kind::BadInput.because(message)
}

/// One line of plain text.
impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        self.kind.respond(crate::printable::printable(&self.message) + "\n")
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        tracing::warn!(%error, "the database failed a request");
        let is_full = ["disk is full", "No space left"].iter().any(|phrase| error.to_string().contains(phrase));
        Kind::Unavailable.because(if is_full {
            "the database's disk is full"
        } else {
            "the database is unavailable; try again shortly"
        })
    }
}

impl From<IndexError> for ApiError {
    fn from(error: IndexError) -> Self {
        tracing::error!(%error, "the index failed a request");
        Kind::Internal.because("the index could not be read")
    }
}
