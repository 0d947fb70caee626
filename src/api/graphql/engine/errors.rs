//! How the catalogue's errors are spelled in GraphQL.

use async_graphql::{ErrorExtensionValues, ServerError};

use crate::catalogue::error::RequestError;

pub const VALIDATION_FAILED: &str = "GRAPHQL_VALIDATION_FAILED";

pub fn code(code: &str) -> Option<ErrorExtensionValues> {
    let mut extensions = ErrorExtensionValues::default();
    extensions.set("code", code);
    Some(extensions)
}

impl From<RequestError> for async_graphql::Error {
    fn from(error: RequestError) -> Self {
        Self { extensions: code(error.kind.code()), ..Self::new(error.message) }
    }
}

impl From<RequestError> for ServerError {
    fn from(error: RequestError) -> Self {
        Self { extensions: code(error.kind.code()), ..Self::new(error.message, None) }
    }
}

/// Gives async-graphql's own errors a code too.
pub fn with_code(mut errors: Vec<ServerError>, default_code: &str) -> Vec<ServerError> {
    for error in errors.iter_mut().filter(|error| error.extensions.is_none()) {
        error.extensions = code(default_code);
    }
    errors
}

/// Gives an error the path of the field that is being resolved.
pub fn at_path<'a>(ctx: &'a async_graphql::ContextSelectionSet<'_>) -> impl Fn(RequestError) -> ServerError + 'a {
    |error| ctx.set_error_path(error.into())
}
