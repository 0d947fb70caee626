//! How the catalogue's errors are spelled in HTTP.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};

use crate::catalogue::error::{Kind, RequestError};

impl Kind {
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

/// One line of plain text.
impl IntoResponse for RequestError {
    fn into_response(self) -> Response {
        self.kind.respond(crate::text::printable::printable(&self.message) + "\n")
    }
}
