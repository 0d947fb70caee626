//! Reading requests to any API, within the limits and with errors that name the field.

use std::collections::HashMap;
use std::error::Error;

use axum::body::Bytes;
use axum::extract::ws::WebSocketUpgrade;
use axum::http::Uri;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_tungstenite::tungstenite;

use crate::catalogue::budget::{Lane, Permit};
use crate::catalogue::error::{Result, bad_input};
use crate::document::json;
use crate::settings::ServerSettings;
use crate::text::printable::shortened;

/// The page size of the protocols that name none.
pub const DEFAULT_LIMIT: usize = 1000;

pub fn parse_body(body: &[u8]) -> Result<Value> {
    parse("body", body)
}

/// A large frame is parsed off the threads that serve requests.
pub async fn parse_frame(permit: &Permit, frame: Bytes) -> Result<Value> {
    match Lane::of_text(frame.len()) {
        Lane::Quick => parse("frame", &frame),
        Lane::Slow => permit.in_lane(Lane::Slow).compute(move |_| parse("frame", &frame)).await,
    }
}

fn parse(name: &str, bytes: &[u8]) -> Result<Value> {
    let text = str::from_utf8(bytes).map_err(|_| bad_input(format!("the {name} is not valid UTF-8")))?;
    json::parse(text).map_err(|error| bad_input(format!("the {name} cannot be read: {error}")))
}

/// Reads `value`, which errors call `name`. Null fields count as absent.
pub fn decode<T: DeserializeOwned>(name: &str, value: &Value) -> Result<T> {
    let Value::Object(fields) = value else { return Err(bad_input(format!("`{name}` must be an object"))) };
    let present = fields.iter().filter(|(_, value)| !value.is_null()).map(|(key, value)| (key.clone(), value.clone()));
    serde_path_to_error::deserialize(Value::Object(present.collect())).map_err(|error| {
        let path = error.path().to_string();
        bad_input(shortened(&format!("`{}`: {}", if path == "." { name } else { &path }, error.inner()), 400))
    })
}

/// The parameters of a URL's query that are not blank.
pub fn parameters(uri: &Uri) -> HashMap<String, String> {
    let pairs = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    pairs
        .filter(|(_, value)| !value.trim().is_empty())
        .map(|(name, value)| (name.into(), value.trim().to_owned()))
        .collect()
}

/// A page size where the protocol has a limit of its own. More than that gives a full page.
pub fn capped_size(name: &str, given: Option<&str>, default: usize, most: usize) -> Result<usize> {
    let Some(given) = given else { return Ok(default) };
    let size = given.parse::<usize>().ok().filter(|size| *size > 0);
    size.map(|size| size.min(most))
        .ok_or_else(|| bad_input(format!("`{name}` must be a whole number from 1, got `{}`", shortened(given, 40))))
}

/// Unix seconds from RFC 3339, or from a date. A `+` that was not escaped has become a space.
pub fn time(name: &str, given: &str) -> Result<i64> {
    let spellings = [given.replace(' ', "+"), format!("{given}T00:00:00Z")];
    let time = spellings.iter().find_map(|text| text.parse::<jiff::Timestamp>().ok());
    time.map(|time| time.as_second()).ok_or_else(|| {
        bad_input(format!("`{name}` must be a time such as 2026-01-31T12:00:00Z, got `{}`", shortened(given, 60)))
    })
}

pub fn limit_socket(upgrade: WebSocketUpgrade, server: &ServerSettings) -> WebSocketUpgrade {
    let limit = server.max_body_bytes;
    upgrade.max_message_size(limit).max_frame_size(limit).read_buffer_size(4096).write_buffer_size(0)
}

/// The close frame for a socket whose last frame could not be read.
pub fn close_for(error: &axum::Error, server: &ServerSettings) -> axum::extract::ws::Message {
    match error.source().and_then(|cause| cause.downcast_ref()) {
        Some(tungstenite::Error::Capacity(_)) => {
            close(1009, &format!("the frame is larger than the limit of {} bytes", server.max_body_bytes))
        }
        _ => close(1002, "the frame is malformed"),
    }
}

pub fn close(code: u16, reason: &str) -> axum::extract::ws::Message {
    let reason = reason[..reason.floor_char_boundary(120)].into();
    axum::extract::ws::Message::Close(Some(axum::extract::ws::CloseFrame { code, reason }))
}

pub fn offset(name: &str, given: Option<i64>) -> Result<usize> {
    usize::try_from(given.unwrap_or(0))
        .map_err(|_| bad_input(format!("`{name}` must not be negative, got {}", given.unwrap_or(0))))
}

/// A lease's length in milliseconds. Anything beyond a century is cut to one.
pub fn ttl_ms(name: &str, seconds: Option<f64>, default_seconds: f64) -> Result<i64> {
    let seconds = seconds.unwrap_or(default_seconds);
    if seconds >= 1.0 {
        Ok((seconds.min(3.2e9) * 1000.0) as i64)
    } else {
        Err(bad_input(format!("`{name}` must be at least 1 second, got {seconds}")))
    }
}
