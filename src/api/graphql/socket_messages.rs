//! The messages of graphql-transport-ws, and of the older graphql-ws.

use async_graphql::{Response, ServerError};
use axum::extract::ws::Message;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::errors::never_ran;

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
    /// The older protocol's `Ping`.
    #[serde(rename = "ka")]
    KeepAlive,
    /// The older protocol's answer to a wrong key.
    ConnectionError {
        payload: Value,
    },
}

impl Outgoing {
    pub fn result(id: String, response: Response, is_legacy: bool) -> Self {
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

    pub fn to_frame(&self) -> Result<Message, axum::Error> {
        serde_json::to_string(self).map(Message::text).map_err(axum::Error::new)
    }
}
