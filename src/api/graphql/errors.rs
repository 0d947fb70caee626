//! How the catalogue's errors are spelled in GraphQL.

use async_graphql::{ErrorExtensionValues, Response, ServerError, Value};

use crate::catalogue::error::{Kind, RequestError};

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

pub fn failed(error: impl Into<ServerError>) -> Response {
    Response::from_errors(vec![error.into()])
}

/// Gives async-graphql's own errors a code too.
pub fn with_codes(mut response: Response) -> Response {
    for error in response.errors.iter_mut().filter(|error| error.extensions.is_none()) {
        error.extensions =
            code(if error.path.is_empty() { "GRAPHQL_VALIDATION_FAILED" } else { Kind::BadInput.code() });
    }
    response
}

/// An error with no path comes from before execution, and then there is no `data` at all.
pub fn never_ran(response: &Response) -> bool {
    response.data == Value::Null && response.errors.iter().all(|error| error.path.is_empty())
}

pub fn has_failed_with(response: &Response, wanted_code: &str) -> bool {
    response.data == Value::Null && response.errors.iter().any(|error| error.extensions == code(wanted_code))
}

/// Gives an error the path of the field that is being resolved.
pub fn at_path<'a>(ctx: &'a async_graphql::ContextSelectionSet<'_>) -> impl Fn(RequestError) -> ServerError + 'a {
    |error| ctx.set_error_path(error.into())
}
