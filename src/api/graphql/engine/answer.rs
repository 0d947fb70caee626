//! The result of one request.

use async_graphql::ServerError;

use super::errors::{VALIDATION_FAILED, code, with_code};
use crate::api::output::Output;
use crate::catalogue::error::{Kind, Result};

pub enum Answer {
    /// Execution never began, so there is no `data` at all.
    Refused(Vec<ServerError>),
    /// `data` is JSON already, or `None` for null.
    Executed { data: Option<Output>, errors: Vec<ServerError> },
}

impl Answer {
    pub fn refused(error: impl Into<ServerError>) -> Self {
        Self::invalid(vec![error.into()])
    }

    pub fn invalid(errors: Vec<ServerError>) -> Self {
        Self::Refused(with_code(errors, VALIDATION_FAILED))
    }

    pub fn executed(data: Option<Output>, errors: Vec<ServerError>) -> Self {
        Self::Executed { data, errors: with_code(errors, Kind::BadInput.code()) }
    }

    /// Whether it has no data, and an error with this code.
    pub fn has_failed_with(&self, wanted_code: &str) -> bool {
        match self {
            Self::Executed { data: Some(_), .. } => false,
            Self::Refused(errors) | Self::Executed { errors, .. } => {
                errors.iter().any(|error| error.extensions == code(wanted_code))
            }
        }
    }

    pub fn write(self, output: &mut Output) -> Result<()> {
        match self {
            Self::Refused(errors) => {
                output.push(br#"{"errors":"#)?;
                output.append(&errors)?;
            }
            Self::Executed { data, errors } => {
                output.push(br#"{"data":"#)?;
                match data {
                    Some(data) => data.into_pieces().into_iter().try_for_each(|piece| output.push_piece(piece))?,
                    None => output.push(b"null")?,
                }
                if !errors.is_empty() {
                    output.push(br#","errors":"#)?;
                    output.append(&errors)?;
                }
            }
        }
        output.push(b"}")
    }
}
