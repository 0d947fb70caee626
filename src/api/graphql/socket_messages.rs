//! The messages of graphql-transport-ws, and of the older graphql-ws.

use async_graphql::{Response, ServerError};
use axum::extract::ws::{Message, Utf8Bytes};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::errors::{failed, never_ran};
use super::writing::write_response;
use crate::api::output::Output;
use crate::catalogue::error::{Kind, Result};

pub const CURRENT_PROTOCOL: &str = "graphql-transport-ws";
pub const LEGACY_PROTOCOL: &str = "graphql-ws";

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Incoming {
    ConnectionInit {
        #[serde(default)]
        payload: Value,
    },
    #[serde(alias = "start")]
    Subscribe {
        id: String,
        payload: Value,
    },
    #[serde(alias = "stop")]
    Complete {
        id: String,
    },
    Ping {
        payload: Option<Value>,
    },
    Pong,
    ConnectionTerminate,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Outgoing {
    ConnectionAck,
    Next {
        id: String,
        payload: Response,
    },
    /// It ends the operation, so no `Complete` follows.
    Error {
        id: String,
        payload: Vec<ServerError>,
    },
    Complete {
        id: String,
    },
    Ping,
    Pong {
        #[serde(skip_serializing_if = "Option::is_none")]
        payload: Option<Value>,
    },
    /// The older protocol's `Next`, which carries every kind of error.
    Data {
        id: String,
        payload: Response,
    },
    /// `Next` or `Data`, as JSON.
    #[serde(skip)]
    Written(Utf8Bytes),
    /// The older protocol's `Ping`.
    #[serde(rename = "ka")]
    KeepAlive,
    /// The older protocol's answer to a wrong key.
    ConnectionError {
        payload: Value,
    },
}

impl Outgoing {
    pub fn result(id: String, response: Response, is_legacy: bool, output: Output) -> Self {
        if response.data == async_graphql::Value::Null {
            return Self::without_data(id, response, is_legacy);
        }
        let kind = if is_legacy { "data" } else { "next" };
        match write_message(output, kind, &id, response) {
            Ok(text) => Self::Written(text),
            Err(error) => Self::without_data(id, failed(error), is_legacy),
        }
    }

    pub fn without_data(id: String, response: Response, is_legacy: bool) -> Self {
        if is_legacy {
            Self::Data { id, payload: response }
        } else if never_ran(&response) {
            Self::Error { id, payload: response.errors }
        } else {
            Self::Next { id, payload: response }
        }
    }

    pub fn ended_operation(&self) -> Option<&String> {
        match self {
            Self::Error { id, .. } | Self::Complete { id } => Some(id),
            _ => None,
        }
    }

    pub fn into_frame(self) -> Result<Message, axum::Error> {
        match self {
            Self::Written(text) => Ok(Message::Text(text)),
            message => serde_json::to_string(&message).map(Message::text).map_err(axum::Error::new),
        }
    }
}

fn write_message(mut output: Output, kind: &str, id: &str, response: Response) -> Result<Utf8Bytes> {
    output.push(format!(r#"{{"type":"{kind}","id":{},"payload":"#, Value::from(id)).as_bytes())?;
    write_response(&mut output, response)?;
    output.push(b"}")?;
    output.joined()?.try_into().map_err(|_| Kind::Internal.because("the response is not UTF-8"))
}
