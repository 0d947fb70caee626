//! What the server sends under graphql-transport-ws, and under the older graphql-ws.

use async_graphql::ServerError;
use axum::extract::ws::{Message, Utf8Bytes};
use serde::Serialize;
use serde_json::{Value, json};

use crate::api::graphql::engine::answer::Answer;
use crate::api::output::Output;
use crate::catalogue::error::{Kind, Result};

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Outgoing {
    ConnectionAck,
    /// An answer, as JSON already.
    #[serde(skip)]
    Next(Utf8Bytes),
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
    /// The older protocol's `Ping`.
    #[serde(rename = "ka")]
    KeepAlive,
    /// The older protocol's answer to a wrong key.
    ConnectionError {
        payload: Value,
    },
}

impl Outgoing {
    /// The older protocol sends every kind of error as data.
    pub fn answer(id: String, answer: Answer, is_legacy: bool, output: Output) -> Self {
        let kind = if is_legacy { "data" } else { "next" };
        match answer {
            Answer::Refused(errors) if !is_legacy => Self::Error { id, payload: errors },
            answer => Self::Next(write_message(output, kind, &id, answer).unwrap_or_else(|error| {
                let payload = json!({"data": null, "errors": [ServerError::from(error)]});
                json!({"type": kind, "id": id, "payload": payload}).to_string().into()
            })),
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
            Self::Next(text) => Ok(Message::Text(text)),
            message => serde_json::to_string(&message).map(Message::text).map_err(axum::Error::new),
        }
    }
}

fn write_message(mut output: Output, kind: &str, id: &str, answer: Answer) -> Result<Utf8Bytes> {
    output.push(format!(r#"{{"type":"{kind}","id":{},"payload":"#, Value::from(id)).as_bytes())?;
    answer.write(&mut output)?;
    output.push(b"}")?;
    output.joined()?.try_into().map_err(|_| Kind::Internal.because("the response is not UTF-8"))
}
